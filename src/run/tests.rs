//! A stored run outlives its reader.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use serde_json::{Map, Value};

use super::stored::{PREDICTIONS, Stored};
use super::{Console, ExperimentSource, Launch, RunRequest, Runner, Staging};
use crate::answer::{AnswerKind, Reading, ReadingRules};
use crate::diagnostic::{Diagnostic, Error, Sources};
use crate::models::CallOptions;
use crate::report::sections::AGGREGATE;

struct Quiet(tokio::runtime::Runtime);

impl Console for Quiet {
    fn print(&self, _: &str) -> Result<(), Error> {
        Ok(())
    }

    fn note(&self, _: &str) {}

    fn warning(&self, _: &str) {}

    fn diagnostics(&self, _: &Sources, _: &[Diagnostic]) {}

    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.block_on(work)
    }

    fn watch<T>(
        &self,
        _: &Arc<Runner>,
        _: usize,
        work: impl AsyncFnOnce(&Arc<AtomicU64>) -> T,
    ) -> T {
        self.0.block_on(work(&Arc::default()))
    }

    fn spending(&self, _: &Runner) {}
}

/// Disagrees with any sensible reader about everything.
struct Contrary;

impl ReadingRules for Contrary {
    fn read(&self, _: &str, _: &AnswerKind, _: bool) -> Reading {
        Reading { answer: Some("other".into()), ..Reading::default() }
    }

    fn fields(&self, _: &str, _: &[&str]) -> Option<Map<String, Value>> {
        None
    }

    fn answer_field(&self, _: &str, _: &AnswerKind) -> Option<String> {
        None
    }

    fn canonical(&self, text: &str, _: &AnswerKind) -> Option<String> {
        Some(format!("not {text}"))
    }

    fn number(&self, _: &str) -> Option<f64> {
        Some(-1.0)
    }

    fn is_right(&self, answer: &str, gold: &str, _: &AnswerKind) -> bool {
        answer != gold
    }

    fn is_refusal(&self, _: &str) -> bool {
        true
    }

    fn without_reasoning(&self, _: &str) -> String {
        String::new()
    }
}

const STUDY: &str = r#"
use std.baselines { private_first_debate }
use std.metrics { accuracy, oracle_gap }
use std.rules { majority }
agents panel {
  scripted[2] { model: scripted("replies.jsonl") }
  planted { model: simulated() }
}
prompt count -> { total: Answer, parts: Number } """{{ task.question }}"""
method declared {
  let counts = ask agents with count
  decide decision(text(number(majority(counts).answer) ?? 0), 1)
}
metric near { each: (number(result.task.answer) ?? 0) > 10 and correct("12") }
experiment main {
  data: load("tasks.jsonl")
  agents: panel
  methods: [private_first_debate, declared]
  metrics: [accuracy, oracle_gap, near]
  analyses: [lift(), decorrelation()]
}
"#;

fn finished_run(project: &Path, console: &Quiet) {
    let replies = [r#"{"answer": "12", "total": "12", "parts": "3"}"#, "So the answer is 12."];
    let line = |(agent, turn): (usize, usize)| {
        let text = replies[(agent + turn) % 2];
        serde_json::json!({ "task": "1", "agent": agent, "turn": turn, "text": text }).to_string()
    };
    fs::write(project.join("replies.jsonl"), [(0, 0), (0, 1), (1, 0), (1, 1)].map(line).join("\n"))
        .unwrap();
    fs::write(project.join("tasks.jsonl"), r#"{"id": "1", "question": "3 x 4?", "answer": "12"}"#)
        .unwrap();
    fs::write(project.join("a.cider"), STUDY).unwrap();
    let source = ExperimentSource {
        file: project.join("a.cider").display().to_string(),
        ..ExperimentSource::default()
    };
    let order =
        RunRequest { source, selection: Default::default(), out: Some(project.join("run")) };
    let ended = Launch {
        call_options: CallOptions { offline: true, ..CallOptions::default() },
        ..Launch::default()
    }
    .run(&order, console);
    assert_eq!(ended.unwrap().staged.failed, 0);
}

#[test]
fn another_reader_changes_no_stored_run() {
    let (project, console) =
        (tempfile::tempdir().unwrap(), Quiet(tokio::runtime::Runtime::new().unwrap()));
    let (run, again) = (project.path().join("run"), &project.path().join("again"));
    finished_run(project.path(), &console);
    let is_unchanged = |keeps_readings: bool| {
        let mut stored = Stored::published(&run).unwrap();
        stored.replies.readings.rules = &Contrary;
        stored.replies.readings.stored.take_if(|_| !keeps_readings);
        let staging = Staging { folder: again, keeps_journal: false, caveat: None };
        staging.run(&stored.replay().unwrap().runner, &console).unwrap();
        [PREDICTIONS, AGGREGATE, "report.md"]
            .map(|name| fs::read(run.join(name)).unwrap() == fs::read(again.join(name)).unwrap())
    };
    assert_eq!(is_unchanged(true), [true; 3]);
    assert_eq!(is_unchanged(false), [false; 3]);
}
