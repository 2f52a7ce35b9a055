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

fn name_of(call: &str) -> &str {
    call.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next().unwrap_or("")
}

impl StepEvaluator {
    pub fn name(&self) -> &str {
        name_of(&self.evaluator)
    }

    /// Its tasks are the traces, in order.
    pub fn study<'a>(&self, traces: impl Iterator<Item = &'a Trace>) -> Result<Study, Error> {
        let module =
            self.from.as_ref().map_or("std.attribution".into(), |it| json!(it).to_string());
        let (name, seed) = (self.name(), self.seed);
        let program = format!(
            "use {module} {{ {name} }}\n\
             param model = simulated()\n\
             param evaluator: Method = {name}\n\
             agents judges {{ judge {{ model: model }} }}\n\
             experiment scoring {{\n  data: load(\"{DATA}\", format: \"jsonl\")\n  agents: judges\n  \
             methods: [evaluator]\n  seeds: [{seed}]\n}}\n"
        );
        let files = Files { program, data: rows(traces), disk: Disk::default() };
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
    let row = |Trace { question, steps, mistake, .. }: &Trace| {
        // Samples are keyed by id, so an id from the content finds its replies in any company.
        let content = Key::new("trace").text(&json!([question, steps]).to_string()).hex();
        let copy = copies.entry(content.clone()).and_modify(|it| *it += 1).or_default();
        let (id, answer) = (format!("{content}-{copy}"), mistake.map(|step| step.to_string()));
        let row = json!({
            "dataset": "traces", "id": id, "question": question, "steps": steps, "answer": answer,
        });
        format!("{row}\n")
    };
    traces.map(row).collect()
}

/// The score that a decision gives each of `steps` steps.
pub fn step_values(decision: &Decision, steps: usize) -> Result<Vec<f64>, String> {
    let entry = |it: &Value| Some((it.get("answer")?.to_string(), it.get("score")?.as_number()?));
    let scores: HashMap<_, _> = decision.ranking.iter().filter_map(entry).collect();
    let value = |step: usize| {
        let lacking = || format!("the evaluator gave step {step} no score; decide with `by_step`");
        scores.get(&step.to_string()).copied().ok_or_else(lacking)
    };
    (0..steps).map(value).collect()
}

struct Files {
    program: String,
    data: String,
    disk: Disk,
}

impl Loader for Files {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        match path {
            PROGRAM => Ok(self.program.as_bytes().into()),
            DATA => Ok(self.data.as_bytes().into()),
            _ => self.disk.read(path),
        }
    }
}
