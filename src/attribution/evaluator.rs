//! An evaluator, its model and some traces as a study, which then runs like any other.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::trace::Trace;
use crate::diagnostic::{Error, Loader};
use crate::language::plan::Study;
use crate::language::value::{Decision, Value};
use crate::models::store::Disk;
use crate::record::Selection;
use crate::run::ExperimentSource;
use crate::stats::Key;

const PROGRAM: &str = "<attribute score>";
const DATA: &str = "<traces>";

pub struct StepEvaluator {
    pub evaluator: String,
    pub from: Option<String>,
    pub model: String,
    pub seed: u32,
}

impl StepEvaluator {
    /// Without its arguments.
    pub fn name(&self) -> &str {
        let ends_name = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        self.evaluator.split(ends_name).next().unwrap_or("")
    }

    /// Its tasks are the traces, in order.
    pub fn study<'a>(&self, traces: impl Iterator<Item = &'a Trace>) -> Result<Study, Error> {
        let module = match &self.from {
            Some(path) => json!(path).to_string(),
            None => "std.attribution".to_owned(),
        };
        let name = self.name();
        let seed = self.seed;
        let program = format!(
            "use {module} {{ {name} }}\n\
             param model = simulated()\n\
             param evaluator: Method = {name}\n\
             agents judges {{ judge {{ model: model }} }}\n\
             experiment scoring {{\n  data: load(\"{DATA}\", format: \"jsonl\")\n  agents: judges\n  \
             methods: [evaluator]\n  seeds: [{seed}]\n}}\n"
        );
        let files = ScoringFiles { program, data: rows(traces), disk: Disk::default() };
        let overrides = [("model", &self.model), ("evaluator", &self.evaluator)];
        let overrides = overrides.map(|(name, value)| (name.into(), value.clone())).into();
        let source = ExperimentSource {
            file: PROGRAM.into(),
            experiment: Some("scoring".into()),
            overrides,
        };
        Ok(source.study(Selection::default(), &files)?.study)
    }
}

/// A task's own right answer is left out altogether. The error's step is the gold of this study.
fn rows<'a>(traces: impl Iterator<Item = &'a Trace>) -> String {
    let mut copies = HashMap::<String, usize>::new();
    let mut rows = String::new();
    for Trace { question, steps, mistake, .. } in traces {
        // Samples are keyed by id, so an id from the content finds its cached replies,
        // whichever traces are scored with it.
        let content = Key::new("trace").text(&json!([question, steps]).to_string()).hex();
        let copy = copies.entry(content.clone()).and_modify(|copy| *copy += 1).or_default();
        let id = format!("{content}-{copy}");
        let answer = mistake.map(|step| step.to_string());
        let row = json!({
            "dataset": "traces", "id": id, "question": question, "steps": steps, "answer": answer,
        });
        rows += &format!("{row}\n");
    }
    rows
}

/// The score that a decision gives each of `steps` steps.
pub fn step_values(decision: &Decision, steps: usize) -> Result<Vec<f64>, String> {
    let mut scores = HashMap::new();
    for entry in decision.ranking.iter() {
        let score = entry.get("score").and_then(Value::as_number);
        if let Some(step) = entry.get("answer")
            && let Some(score) = score
        {
            scores.insert(step.to_string(), score);
        }
    }
    let mut values = Vec::new();
    for step in 0..steps {
        let Some(score) = scores.get(&step.to_string()) else {
            return Err(format!("the evaluator gave step {step} no score; decide with `by_step`"));
        };
        values.push(*score);
    }
    Ok(values)
}

/// Serves the generated program and data from memory, and every other file from disk.
struct ScoringFiles {
    program: String,
    data: String,
    disk: Disk,
}

impl Loader for ScoringFiles {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        match path {
            PROGRAM => Ok(self.program.as_bytes().into()),
            DATA => Ok(self.data.as_bytes().into()),
            _ => self.disk.read(path),
        }
    }
}
