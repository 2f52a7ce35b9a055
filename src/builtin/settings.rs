//! The constructors of datasets, graders and analyses, which a later stage carries out.

use std::sync::Arc;

use super::Run::Constructor;
use super::{Arguments, Entry, Outcome};
use crate::value::{Setting, Value};

pub const TABLE: &[Entry] = &[
    (
        "load(path: Path, format?: Text?, limit?: Count?, per_dataset?: Count?, show?: [Text], \
         hops?: Count?) -> Dataset",
        "The tasks of a file, or of a list of files. `show` makes the named metadata readable as `task.info`. \
         `hops` keeps only the tasks with that many supporting units of evidence.",
        r#"load("questions.jsonl", limit: 100, show: ["subject"])"#,
        Constructor(setting),
    ),
    (
        "judge(model: Model) -> Grader",
        "Has a model compare open-ended answers with the gold, after the decision.",
        "grader: judge(strong)",
        Constructor(setting),
    ),
    (
        "counterfactual(unrelated?: Bool) -> Analysis",
        "Asks each exposed agent again, with the exposure removed and with it kept, to measure how much agreement \
         the exposure caused. `unrelated: true` also asks with rationales from another task.",
        "analyses: [counterfactual(unrelated: true)]",
        Constructor(setting),
    ),
];

pub(super) fn setting(arguments: &Arguments) -> Outcome {
    let names = arguments.builtin.parameters.iter().map(|parameter| parameter.name.clone());
    Ok(Value::Setting(Arc::new(Setting {
        constructor: arguments.builtin.name,
        arguments: Value::Record(names.zip(arguments.values.iter().cloned()).collect()),
        span: arguments.span,
    })))
}
