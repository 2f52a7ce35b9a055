//! The planner's bound, held against the evaluator on arbitrary replies.

use crate::measure::analysis::all_builtins;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;

use super::worst_case::worst_case;
use crate::answer::AnswerKind;
use crate::data::{ReplyReader, Task};
use crate::diagnostic::Diagnostic;
use crate::language::check::tests::{SameTextLoader, damaged, seeded};
use crate::language::compile::{ENTRY, STANDARD};
use crate::language::eval::{Deliberation, EvalError, Globals, TaskContext, read_reply};
use crate::language::syntax::ast::Keyword;
use crate::record::Reply;

const REPLIES: [&str; 8] = [
    "A",
    "B",
    "",
    "No idea.",
    r#"{"answer": "C", "confidence": 0, "rationale": ""}"#,
    r#"{"answer": "A", "confidence": 1, "rationale": "Since 2 + 2 is 4, it is A."}"#,
    r#"{"answer": 4, "confidence": 0.9, "rationale": "I made an error, so 4 it is."}"#,
    r#"{"ranking": ["R2", "R9", "R1", "R2"]}"#,
];

#[derive(Debug)]
struct TestCase {
    agents: usize,
    choices: Vec<String>,
    /// Given in rotation.
    replies: Vec<&'static str>,
}

fn scenes() -> impl Strategy<Value = TestCase> {
    let choices = select(vec![Vec::new(), ["x", "y", "z"].map(String::from).to_vec()]);
    (1..6usize, choices, proptest::collection::vec(select(&REPLIES[..]), 1..14))
        .prop_map(|(agents, choices, replies)| TestCase { agents, choices, replies })
}

/// Plays each method of a program that needs no argument, asserting that it keeps to its bound.
/// A program that does not check has no outcomes.
fn outcomes(source: &str, scene: &TestCase) -> Vec<Result<(), EvalError>> {
    let panel = format!("\nagents players {{ player[{}] {{ model: simulated() }} }}", scene.agents);
    let (program, diagnostics) = crate::language::check::load(
        "a.cider",
        &[],
        &SameTextLoader(format!("{source}{panel}")),
        all_builtins(),
    );
    let players = program.scope.get("players").copied().flatten();
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Vec::new();
    }
    let Some(players) = players else {
        return Vec::new();
    };
    let globals = Arc::new(Globals::new(Arc::new(program)));
    let question = "What is 2 + 2?".into();
    let task =
        Arc::new(Task { question, kind: AnswerKind::of(scene.choices.clone()), ..Task::default() });
    let play = |id| {
        let method = globals.get(id)?;
        let agents = globals.get(players)?;
        let context = TaskContext::new(&task, 1);
        let span = globals.program.item(id).name.span;
        let worst = worst_case(&globals, (&method, &agents, span), &context, true)?;
        if let Some(finding) = worst.findings.first() {
            return Err(Box::new(finding.clone()));
        }
        let most = worst.cost.calls;
        let mut run = Deliberation::new(&globals, &method, agents, context, span);
        while run.advance()?.is_none() {
            assert!(run.transcript.questions.len() as f64 <= most, "{method} passed {most} calls");
            for question in run.waiting().iter() {
                let text = scene.replies[question.message.id % scene.replies.len()].into();
                let reply = Reply { text, ..Reply::default() };
                let content =
                    read_reply(&reply, None, &question.shape, &ReplyReader::new(&task), None);
                question.message.content.get_or_init(|| content);
            }
        }
        Ok(())
    };
    let is_ready = |id: &_| {
        let item = globals.program.item(*id);
        (item.keyword, item.span.file) == (Keyword::Method, ENTRY)
            && item.parameters.iter().all(|parameter| parameter.default.is_some())
    };
    globals.program.ids().filter(is_ready).map(play).collect()
}

/// The modules that hold methods, and a council of every other protocol and rule.
fn standard_methods() -> impl Strategy<Value = String> {
    let modules = ["std.baselines", "std.cider", "std.council"];
    let texts = STANDARD.iter().filter(|(name, _)| modules.contains(name));
    let parts = (
        select(vec!["complete", "bus", "ring", "dynamic_star"]),
        select(vec!["direct", "simultaneous", "peer_review"]),
        select(vec!["majority", "borda", "condorcet", "meta_judge"]),
    );
    let council = parts.prop_map(|(topology, protocol, rule)| {
        format!(
            "use std.council {{ council, {topology}, {protocol}, {rule} }}
            method m {{ decide council({topology}, {protocol}, {rule}, 2, agree: 0.8) on agents }}"
        )
    });
    prop_oneof![select(texts.map(|(_, text)| text.to_string()).collect::<Vec<_>>()), council]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_reply_or_panel_fails_a_standard_method(source in standard_methods(), scene in scenes()) {
        let outcomes = outcomes(&source, &scene);
        prop_assert!(!outcomes.is_empty());
        prop_assert_eq!(outcomes.into_iter().find_map(Result::err), None);
    }

    #[test]
    fn a_damaged_method_that_checks_keeps_to_its_bound(source in damaged(), scene in scenes()) {
        outcomes(&source, &scene);
    }
}
