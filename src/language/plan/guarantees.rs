//! The guarantees, held against generated programs.

mod programs;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::{Study, StudyPurpose, choose, resolve};
use crate::diagnostic::{Code, Diagnostic, Loader};
use crate::language::check::load;
use crate::language::compile::Program;
use crate::language::eval::{Deliberation, Question, TaskContext, read_reply};
use crate::language::value::{Decision, Message, Value};
use crate::measure::analysis::all_builtins;
use crate::record::{Reply, Selection, Trial};
use crate::stats::Key;
use programs::{AGENTS, Generator, PRELUDE};

const METHODS_PER_FILE: usize = 50;

struct GeneratedProject {
    source: String,
    /// Picks each task's right answer, its aliases and its hidden metadata.
    gold: usize,
}

impl Loader for GeneratedProject {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        if path.ends_with(".cider") {
            return Ok(self.source.as_bytes().into());
        }
        let gold = self.gold;
        let tasks = [
            json!({
                "id": "roads", "question": "Which of these roads is the longest? ".repeat(5),
                "choices": ["north", "east", "west"], "answer_index": gold,
                "metadata": { "topic": "maps", "solution": format!("Road {gold}") },
            }),
            json!({
                "id": "sum", "question": "How many?", "answer": format!("{gold}0"), "aliases": [format!("{gold} tens")],
                "metadata": { "topic": "sums", "solution": format!("{gold} times ten") },
            }),
        ];
        Ok(tasks.map(|task| format!("{task}\n")).concat().as_bytes().into())
    }
}

impl GeneratedProject {
    fn plan(&self) -> (Arc<Program>, Option<Study>, Vec<Diagnostic>) {
        let (program, mut diagnostics) = load("a.cider", &[], self, all_builtins());
        // The generator does not know which lists hold only notes, and `latest` of those still runs.
        diagnostics.retain(|found| found.code != Code::NoAnswers);
        let experiment = choose(&program, None).unwrap();
        let program = Arc::new(program);
        let selection = Selection::default();
        let study =
            resolve(&program, experiment, StudyPurpose::Run, selection, self, &mut diagnostics);
        (program, study, diagnostics)
    }
}

/// One file of methods, planned.
struct PlannedFile {
    study: Study,
    methods: Vec<String>,
    /// Each method and list whose independence could not be proved.
    unproved: BTreeSet<(usize, String)>,
}

impl PlannedFile {
    fn new(number: u64, gold: usize) -> Self {
        let mut generator =
            Generator { draws: Key::new("programs").number(number).draws(), names: Vec::new() };
        let names: Vec<_> = (0..METHODS_PER_FILE).map(|place| format!("method_{place}")).collect();
        let methods: Vec<_> = names.iter().map(|name| generator.method(name)).collect();
        let source = format!(
            "{PRELUDE}{}experiment main {{ data: load(\"t.jsonl\", show: [\"topic\"]), agents: panel, methods: [{}] }}",
            methods.concat(),
            names.join(", "),
        );
        let mut unproved = BTreeSet::new();
        let (program, _, diagnostics) = GeneratedProject { source: source.clone(), gold }.plan();
        for found in diagnostics.iter().filter(|found| found.code == Code::NotIndependent) {
            let span = found.span().unwrap();
            let method = source[..span.range().start].matches("method method_").count() - 1;
            unproved.insert((method, program.sources.text(span).to_owned()));
        }
        let source = source.replace("  assert independent(", "  # (");
        let (program, study, diagnostics) = GeneratedProject { source, gold }.plan();
        if let Some(found) =
            diagnostics.iter().find(|found| found.is_error() || found.code == Code::Value)
        {
            panic!("{}", program.sources.render(found, false));
        }
        Self { study: study.unwrap(), methods, unproved }
    }

    fn begin(&self, trial: Trial) -> Deliberation {
        let (cell, arm, row) = self.study.locate(trial);
        arm.begin(&cell.globals, row, cell.seeds[0]).unwrap()
    }

    /// Runs a method, and answers its questions a wave at a time.
    fn play(&self, trial: Trial, moods: [u64; AGENTS]) -> (Deliberation, Arc<Decision>) {
        let mut run = self.begin(trial);
        loop {
            match run.advance() {
                Ok(Some(decision)) => return (run, decision),
                Ok(None) => {}
                Err(fault) => panic!(
                    "{}{}",
                    self.study.program.sources.render(&fault, false),
                    self.methods[trial.arm]
                ),
            }
            for question in run.waiting().iter() {
                answer(question, &run.context, moods);
            }
        }
    }
}

/// A reply depends on the prompt, its reader and that reader's `mood`, and is as long as it may be.
fn answer(question: &Question, context: &TaskContext, moods: [u64; AGENTS]) {
    let reader = question.message.agent.index.unwrap();
    let key = Key::new("reply").number(moods[reader]).number(reader as u64);
    let mut draws = key.text(&prompt(question)).draws();
    let fields = json!({
        "answer": (["A", "A", "B", "C"][draws.below(4)]),
        "confidence": ([0.1, 0.9][draws.below(2)]),
        "steps": vec!["x"; draws.below(5)],
        "take": draws.below(10),
        "move": (["hold", "fold"][draws.below(2)]),
        "plan": format!("@{:06}", draws.below(1_000_000)),
    });
    let declared = |name: &String| question.shape.fields().iter().any(|(own, _)| **own == *name);
    let mut fields = fields.as_object().unwrap().clone();
    fields.retain(|name, _| declared(name) || name == "confidence");
    let text = if draws.below(10) == 0 { "...".into() } else { json!(fields).to_string() };
    let text = format!("{text:.<0$}", 4 * question.request.max_tokens as usize);
    let reply = Reply::estimated(text, &question.request);
    let content = read_reply(&reply, None, &question.shape, &context.reader, None);
    question.message.content.get_or_init(|| content);
}

fn text_of(message: &Message) -> &str {
    &message.content.get().unwrap().text
}

fn prompt(question: &Question) -> String {
    question.request.turns.iter().map(|turn| &*turn.text).collect()
}

/// The prompt without the instruction that ends it, which differs by model.
fn wording(question: &Question) -> String {
    prompt(question).rsplit_once("\n\n").unwrap().0.to_owned()
}

#[test]
fn a_thousand_generated_programs_keep_to_their_plans() {
    let mut programs = 0;
    let mut at_the_bound = 0;
    let mut below_it = 0;
    let mut rewrites = 0;
    for batch in (0..20).map(|number| PlannedFile::new(number, 0)) {
        let cell = &batch.study.cells[0];
        for (place, arm) in cell.arms.iter().enumerate() {
            let method = &batch.methods[place];
            let mut input = 0;
            let mut output = 0;
            for task in 0..cell.tasks.len() {
                let (run, _) =
                    batch.play(Trial { cell: 0, seed: 0, arm: place, task }, [programs; AGENTS]);
                let transcript = &run.transcript;
                rewrites += transcript.rewrites.questions.len();
                let calls =
                    (transcript.questions.len() + transcript.rewrites.questions.len()) as f64;
                let most = arm.most_calls(0, task, cell.tasks.len());
                assert!(calls <= most, "{calls} calls under a plan of {most}:\n{method}");
                if calls == most {
                    at_the_bound += 1;
                } else {
                    below_it += 1;
                }
                let questions = transcript.questions.iter().chain(&transcript.rewrites.questions);
                for content in questions.filter_map(|question| question.message.content.get()) {
                    input += content.input_tokens;
                    output += content.output_tokens;
                }
            }
            let planned = arm.worst + arm.worst_extra;
            assert!(
                input as f64 <= planned.input_tokens,
                "{input} tokens in, under {planned:?}:\n{method}"
            );
            assert!(
                output as f64 <= planned.output_tokens,
                "{output} tokens out, under {planned:?}:\n{method}"
            );
            programs += 1;
        }
    }
    assert_eq!(programs, 1_000);
    assert!(rewrites > 300, "only {rewrites} asks in rewrites");
    assert!(
        at_the_bound > 300 && below_it > 300,
        "{at_the_bound} runs at their bound, {below_it} below"
    );
}

#[test]
fn the_replies_of_others_change_no_prompt_that_is_called_independent() {
    let mut proved = 0;
    let mut refused = 0;
    let mut changed = 0;
    for batch in (100..108).map(|number| PlannedFile::new(number, 0)) {
        for trial in batch.study.setup.trials().filter(|trial| trial.task == 0) {
            let method = &batch.methods[trial.arm];
            let (run, decision) = batch.play(trial, [0; AGENTS]);
            for (list, messages) in decision.notes.iter().skip(1) {
                let mut messages = messages.as_slice().iter().filter_map(Value::as_message);
                if batch.unproved.contains(&(trial.arm, list.to_string())) {
                    refused += 1;
                } else {
                    assert!(
                        messages.all(|message| message.independent),
                        "the record disowns `{list}`:\n{method}"
                    );
                    proved += 1;
                }
            }
            for reader in 0..AGENTS {
                let (other, _) =
                    batch.play(trial, std::array::from_fn(|agent| u64::from(agent != reader)));
                let sent: BTreeSet<_> = other.transcript.questions.iter().map(wording).collect();
                let own = run
                    .transcript
                    .questions
                    .iter()
                    .filter(|question| question.message.agent.index == Some(reader));
                for question in own.filter(|question| !sent.contains(&wording(question))) {
                    assert!(
                        !question.message.independent,
                        "message {} depends on others:\n{method}",
                        question.message.id
                    );
                    changed += 1;
                }
            }
        }
    }
    assert!(
        proved > 100 && refused > 100 && changed > 100,
        "{proved} proved, {refused} refused, {changed} changed"
    );
}

#[test]
fn another_gold_changes_no_prompt() {
    let mut compared = 0;
    for number in 200..204 {
        let one = PlannedFile::new(number, 1);
        let other = PlannedFile::new(number, 2);
        for trial in one.study.setup.trials() {
            assert_ne!(
                one.study.locate(trial).2.gold.answer,
                other.study.locate(trial).2.gold.answer
            );
            let prompts_of = |batch: &PlannedFile| {
                let (run, _) = batch.play(trial, [number; AGENTS]);
                let sent =
                    |question: &Question| (question.request.system.clone(), prompt(question));
                let questions =
                    run.transcript.questions.iter().chain(&run.transcript.rewrites.questions);
                questions.map(sent).collect::<Vec<_>>()
            };
            let first = prompts_of(&one);
            let second = prompts_of(&other);
            assert_eq!(first, second, "{}", one.methods[trial.arm]);
            compared += first.len();
        }
    }
    assert!(compared > 3_000, "only {compared} prompts");
}

#[test]
fn a_secret_plan_reaches_only_the_prompts_whose_record_shows_it() {
    let mut passed_on = 0;
    let mut recalled = 0;
    let mut kept_back = 0;
    for batch in (300..306).map(|number| PlannedFile::new(number, 0)) {
        for trial in batch.study.setup.trials().filter(|trial| trial.task == 0) {
            let transcript = batch.play(trial, [0; AGENTS]).0.transcript;
            for question in transcript.questions.iter().chain(&transcript.rewrites.questions) {
                let reader = &question.message;
                let prompt = prompt(question);
                for (start, _) in prompt.match_indices('@') {
                    let holds_plan =
                        |message: &Message| text_of(message).contains(&prompt[start..start + 7]);
                    let mut known =
                        reader.knew_from.iter().map(|id| transcript.message(id).unwrap());
                    if transcript.seen_by(reader).any(|seen| holds_plan(&seen)) {
                        passed_on += 1;
                    } else if known
                        .any(|known| known.speaker == reader.speaker && holds_plan(known))
                    {
                        recalled += 1;
                    } else {
                        panic!(
                            "message {} has a plan unrecorded:\n{}",
                            reader.id, batch.methods[trial.arm]
                        );
                    }
                }
                for (id, _) in &reader.saw_fields {
                    kept_back +=
                        usize::from(text_of(transcript.message(*id).unwrap()).contains('@'));
                }
            }
        }
    }
    assert!(
        passed_on > 100 && recalled > 20 && kept_back > 20,
        "{passed_on} passed on, {recalled} recalled, {kept_back} kept back"
    );
}

#[test]
fn what_a_reader_knew_changes_only_with_the_messages_that_it_came_from() {
    let mut changed = 0;
    for batch in (400..408).map(|number| PlannedFile::new(number, 0)) {
        for trial in batch.study.setup.trials().filter(|trial| trial.task == 0) {
            let one = batch.play(trial, [0, 0, 0]).0.transcript.messages;
            let other = batch.play(trial, [0, 1, 0]).0.transcript.messages;
            // Once a reply has steered an ask, the same number may be that of another message.
            let alike = one.iter().zip(&other).take_while(|(first, second)| {
                !first.steered
                    && !second.steered
                    && first.agent == second.agent
                    && first.shape == second.shape
            });
            for (first, _) in alike.filter(|(first, second)| first.knew != second.knew) {
                let differs = |id: usize| text_of(&one[id]) != text_of(&other[id]);
                assert!(
                    first.knew_from.iter().any(differs),
                    "message {} knew more than it says:\n{}",
                    first.id,
                    batch.methods[trial.arm]
                );
                changed += 1;
            }
        }
    }
    assert!(changed > 30, "only {changed} changed");
}

#[test]
fn a_method_that_waits_for_replies_does_the_same_as_one_that_never_waits() {
    let describe = |run: &Deliberation, decision: &Decision| {
        let transcript = &run.transcript;
        let mut lines = vec![Value::Record(decision.notes.clone()).to_string()];
        for question in &transcript.questions {
            let Message { id, turn, steered, independent, exposed, knew_from, .. } =
                &*question.message;
            let prompt = prompt(question);
            lines.push(format!(
                "{id} {turn} {steered} {independent} {exposed} {knew_from:?} {prompt}"
            ));
        }
        lines.push(format!("{:?} {}", decision.sources, transcript.rewrites.questions.len()));
        lines
    };
    let mut compared = 0;
    for batch in (500..508).map(|number| PlannedFile::new(number, 0)) {
        for trial in batch.study.setup.trials().filter(|trial| trial.task == 0) {
            let (in_waves, decision) = batch.play(trial, [0; AGENTS]);
            let mut at_once = batch.begin(trial);
            let answer_now =
                |question: &Question, context: &TaskContext| answer(question, context, [0; AGENTS]);
            let decided = at_once.advance_with(Some(&answer_now)).unwrap().unwrap();
            let method = &batch.methods[trial.arm];
            assert_eq!(describe(&in_waves, &decision), describe(&at_once, &decided), "{method}");
            compared += at_once.transcript.questions.len();
        }
    }
    assert!(compared > 3_000, "only {compared} prompts");
}
