//! `node_results` files: an error probability for each step of each trace.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failures::RunResult;
use super::trace::{Fields, Trace, label, list, read_each};
use crate::data::Step;
use crate::diagnostic::ErrorMessage;
use crate::stats::Key;

/// The standard deviation of the noise that breaks ties between traces.
const NOISE: f64 = 0.001;
const VERSION: u32 = 1;

/// What calibration and prediction need of a trace.
#[derive(Clone, Debug, PartialEq)]
pub struct Scored {
    pub probabilities: Vec<f64>,
    /// The decisive error, if the trace is labelled.
    pub mistake: Option<usize>,
    pub noise: f64,
    /// The uniform draw that the tree method uses.
    pub u: f64,
    pub origin: Origin,
}

/// The field `cider` of a line. The original tool's files have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// A file and line, or a run's result, in words.
    pub source: String,
    /// The evaluator, its models and the temperature, in words.
    pub scoring: Option<String>,
    /// Whether the judge or the trace's agents were simulated.
    pub simulated: bool,
    pub run: Option<RunResult>,
    /// How many traces of the same input went unscored, by a failure or by `--limit`.
    pub left_out: usize,
}

impl Scored {
    /// How many traces are missing from these, as far as they say.
    pub fn left_out(traces: &[Self]) -> usize {
        traces.iter().map(|trace| trace.origin.left_out).max().unwrap_or(0)
    }

    /// From an evaluator's value for each step, by a softmax. The draws depend on the seed and on
    /// the trace's number and text, so two files do not share them.
    pub fn new(
        id: usize,
        trace: &Trace,
        values: &[f64],
        temperature: f64,
        seed: u64,
    ) -> Result<Self, String> {
        if !(temperature > 0.0 && temperature.is_finite()) {
            return Err(format!("the temperature must be above 0, not {temperature}"));
        }
        if values.len() != trace.steps.len() || !values.iter().all(|value| value.is_finite()) {
            return Err(format!(
                "trace {id} needs a number for each of its {} steps",
                trace.steps.len()
            ));
        }
        let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights = || values.iter().map(|value| ((value - highest) / temperature).exp());
        let total: f64 = weights().sum();
        let key = Key::new("trace noise").number(seed).number(id as u64).text(&trace.question);
        let mut draws = trace.steps.iter().fold(key, |key, step| key.text(&step.text)).draws();
        // Box and Muller's transform.
        let radius = (-2.0 * (1.0 - draws.uniform()).ln()).sqrt();
        Ok(Self {
            probabilities: weights().map(|weight| weight / total).collect(),
            mistake: trace.mistake,
            noise: NOISE * radius * (std::f64::consts::TAU * draws.uniform()).cos(),
            u: draws.uniform(),
            origin: Origin::default(),
        })
    }
}

/// One line of a `node_results` file.
pub fn node_result(id: usize, trace: &Trace, values: &[f64], scored: &Scored) -> Value {
    let node = |(step, value): (&Step, &f64)| json!({ "node_content": { "name": step.speaker, "content": step.text }, "logit": value });
    json!({
        "conversation_id": id,
        "question": trace.question,
        "answer": trace.answer,
        "true_fail": scored.mistake,
        "nodes_logit": trace.steps.iter().zip(values).map(node).collect::<Vec<_>>(),
        "probability": scored.probabilities,
        "score": scored.mistake.and_then(|step| scored.probabilities.get(step)),
        "noise": scored.noise,
        "u": scored.u,
        "cider_version": VERSION,
        "cider": scored.origin,
    })
}

/// Reads a `node_results` file. `seed` draws `u` for the traces that have none.
pub fn read_node_results(bytes: &[u8], seed: u64) -> Result<Vec<Scored>, Vec<ErrorMessage>> {
    let located = read_each(bytes, |fields, index| {
        let probability = |(step, value): (usize, &Value)| {
            let wrong = || format!("the `probability` of step {step} is not a number from 0 to 1");
            value
                .as_f64()
                .filter(|p| (0.0..=1.0).contains(p))
                .ok_or_else(|| ErrorMessage::new(wrong()))
        };
        let listed = list(fields, "probability")?.iter().enumerate();
        let probabilities = listed.map(probability).collect::<Result<Vec<_>, _>>()?;
        let drawn = || {
            let question = fields.get("question").and_then(Value::as_str).unwrap_or_default();
            let key = Key::new("tree draw").number(seed).number(index as u64).text(question);
            probabilities.iter().fold(key, |key, p| key.number(p.to_bits())).draws().uniform()
        };
        Ok(Scored {
            mistake: label(fields, "true_fail", probabilities.len())?,
            noise: optional_number(fields, "noise", -1.0)?.unwrap_or(0.0),
            u: optional_number(fields, "u", 0.0)?.unwrap_or_else(drawn),
            origin: origin(fields)?,
            probabilities,
        })
    });
    Ok(located?.into_iter().map(|(_, trace)| trace).collect())
}

fn origin(fields: &Fields) -> Result<Origin, ErrorMessage> {
    if let Some(version) = fields.get("cider_version").filter(|version| **version != VERSION) {
        let message = format!("this line has version {version}, and only {VERSION} is read");
        return Err(ErrorMessage::new(message).help("upgrade cider, or score the traces again"));
    }
    let origin = fields.get("cider").map(Origin::deserialize).transpose();
    Ok(origin
        .map_err(|it| ErrorMessage::new(format!("`cider` is damaged: {it}")))?
        .unwrap_or_default())
}

fn optional_number(fields: &Fields, name: &str, lowest: f64) -> Result<Option<f64>, ErrorMessage> {
    let read = |value: &Value| {
        let wrong = || ErrorMessage::new(format!("`{name}` must be one number from {lowest} to 1"));
        value.as_f64().filter(|number| (lowest..=1.0).contains(number)).ok_or_else(wrong)
    };
    fields.get(name).filter(|value| !value.is_null()).map(read).transpose()
}
