//! The constructors of datasets, judges and recorded rows, which a later stage carries out.

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing};
use crate::language::value::SettingKind;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "load(path: Path, format?: Text?, limit?: Count?, per_dataset?: Count?, show?: [Text], \
         hops?: Count?, columns?: Any, answers?: Text?, sample?: Count?, seed?: Count?, \
         shuffle_options?: Bool, tolerance?: Number?, decimal?: Text?) -> Dataset",
        doc: "The tasks of a file, or of a list of files. `show` makes the named metadata readable \
             as `task.info`. `hops` keeps only the tasks with that many supporting units of \
             evidence. `columns` maps the fields of a task to the file's columns. `answers` says \
             when two open answers are equal, or with \"several\" that more than one option may \
             be right. `sample` draws that many tasks at random, by `seed` (42). \
             `shuffle_options` gives each of the experiment's seeds its own order of a task's \
             options. `tolerance` is how far a number may be from the answer, as a share of it. \
             `decimal` is the answers' decimal mark.",
        example: r#"load("questions.jsonl", limit: 100, show: ["subject"])"#,
        implementation: Implementation::Direct(dataset),
        typing: Typing::Dataset,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "judge(model: Model, with?: Prompt, always?: Bool) -> Grader",
        doc: "An LLM judge. After the decision, the model compares an open-ended answer with the \
             correct answer. It is asked about answers that already match only with `always`. \
             `with` names a rubric, which is asked of every answer and may read `gold` and \
             `candidate`. Its reply is `result.grade`, and a field `correct` of it is the \
             verdict. Under `scans`, `with` names a prompt that reads `result`, and its reply is \
             `result.scans.NAME`.",
        example: "grader: judge(strong)",
        implementation: Implementation::Direct(judge),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "recorded(path: Path) -> Method",
        doc: "Another tool's transcripts, as an entry of `methods` that makes no call. The file \
             has a JSON line for each task, with its `id` and its `messages`, each with `agent` \
             and `text`. A line may add `dataset` and `answer`, and a message `round` and `saw`. \
             Without `answer`, the last round votes.",
        example: r#"methods: [debate, recorded("debates.jsonl") as theirs]"#,
        implementation: Implementation::Direct(recorded),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
];

fn dataset(arguments: &CallArguments) -> CallResult {
    Ok(arguments.setting(SettingKind::Dataset))
}

fn judge(arguments: &CallArguments) -> CallResult {
    Ok(arguments.setting(SettingKind::Judge))
}

fn recorded(arguments: &CallArguments) -> CallResult {
    arguments.text(0)?;
    Ok(arguments.setting(SettingKind::Recorded))
}
