//! `node_results` files: an error probability for each step of each trace.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::trace::{Trace, TraceFields, read_each, step_label, step_list};
use super::wrong_answers::RunResult;
use crate::diagnostic::ErrorMessage;
use crate::stats::Key;

/// The standard deviation of the noise that breaks ties between traces.
const NOISE_SD: f64 = 0.001;
const VERSION: u32 = 1;

/// What calibration and prediction need of a trace.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoredTrace {
    pub probabilities: Vec<f64>,
    /// The decisive error, if the trace is labelled.
    pub mistake: Option<usize>,
    pub noise: f64,
    /// The uniform draw that the tree method uses.
    pub tree_draw: f64,
    pub origin: TraceOrigin,
}

/// The field `cider` of a line. The original tool's files have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceOrigin {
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

impl ScoredTrace {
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
        let weights: Vec<_> =
            values.iter().map(|value| ((value - highest) / temperature).exp()).collect();
        let total: f64 = weights.iter().sum();
        let mut key = Key::new("trace noise").number(seed).number(id as u64).text(&trace.question);
        for step in &trace.steps {
            key = key.text(&step.text);
        }
        let mut draws = key.draws();
        // Box and Muller's transform.
        let radius = (-2.0 * (1.0 - draws.uniform()).ln()).sqrt();
        Ok(Self {
            probabilities: weights.iter().map(|weight| weight / total).collect(),
            mistake: trace.mistake,
            noise: NOISE_SD * radius * (std::f64::consts::TAU * draws.uniform()).cos(),
            tree_draw: draws.uniform(),
            origin: TraceOrigin::default(),
        })
    }
}

/// One line of a `node_results` file.
pub fn node_result(id: usize, trace: &Trace, values: &[f64], scored: &ScoredTrace) -> Value {
    let mut nodes = Vec::new();
    for (step, value) in trace.steps.iter().zip(values) {
        let content = json!({ "name": step.speaker, "content": step.text });
        nodes.push(json!({ "node_content": content, "logit": value }));
    }
    json!({
        "conversation_id": id,
        "question": trace.question,
        "answer": trace.answer,
        "true_fail": scored.mistake,
        "nodes_logit": nodes,
        "probability": scored.probabilities,
        "score": scored.mistake.and_then(|step| scored.probabilities.get(step)),
        "noise": scored.noise,
        "u": scored.tree_draw,
        "cider_version": VERSION,
        "cider": scored.origin,
    })
}

/// Reads a `node_results` file. `seed` draws `u` for the traces that have none.
pub fn read_node_results(bytes: &[u8], seed: u64) -> Result<Vec<ScoredTrace>, Vec<ErrorMessage>> {
    let traces = read_each(bytes, |fields, index| read_line(fields, index, seed))?;
    Ok(traces.into_iter().map(|(_, trace)| trace).collect())
}

fn read_line(fields: &TraceFields, index: usize, seed: u64) -> Result<ScoredTrace, ErrorMessage> {
    let mut probabilities = Vec::new();
    for (step, value) in step_list(fields, "probability")?.iter().enumerate() {
        let Some(probability) = value.as_f64().filter(|number| (0.0..=1.0).contains(number)) else {
            let message = format!("the `probability` of step {step} is not a number from 0 to 1");
            return Err(ErrorMessage::new(message));
        };
        probabilities.push(probability);
    }
    let draw_anew = || {
        let question = fields.get("question").and_then(Value::as_str).unwrap_or_default();
        let mut key = Key::new("tree draw").number(seed).number(index as u64).text(question);
        for probability in &probabilities {
            key = key.number(probability.to_bits());
        }
        key.draws().uniform()
    };
    Ok(ScoredTrace {
        mistake: step_label(fields, "true_fail", probabilities.len())?,
        noise: optional_number(fields, "noise", -1.0)?.unwrap_or(0.0),
        tree_draw: optional_number(fields, "u", 0.0)?.unwrap_or_else(draw_anew),
        origin: origin(fields)?,
        probabilities,
    })
}

fn origin(fields: &TraceFields) -> Result<TraceOrigin, ErrorMessage> {
    if let Some(version) = fields.get("cider_version").filter(|version| **version != VERSION) {
        let message = format!("this line has version {version}, and only {VERSION} is read");
        return Err(ErrorMessage::new(message).help("upgrade cider, or score the traces again"));
    }
    let Some(origin) = fields.get("cider") else { return Ok(TraceOrigin::default()) };
    TraceOrigin::deserialize(origin)
        .map_err(|error| ErrorMessage::new(format!("`cider` is damaged: {error}")))
}

fn optional_number(
    fields: &TraceFields,
    name: &str,
    lowest: f64,
) -> Result<Option<f64>, ErrorMessage> {
    let Some(value) = fields.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
    match value.as_f64() {
        Some(number) if (lowest..=1.0).contains(&number) => Ok(Some(number)),
        _ => Err(ErrorMessage::new(format!("`{name}` must be one number from {lowest} to 1"))),
    }
}
