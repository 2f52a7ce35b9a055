//! A message as it is stored: what was asked, what came back, how it was read, and its grade.
//!
//! These types are the stored format, so a new field needs a default that means "not recorded".

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{CallKey, Cost, Finish, MessageSet, Reply, Served, ToolUse, Turn, is_default};

/// How `none` reads in a prompt, and wherever else an answer is missing.
pub const NO_ANSWER: &str = "no answer";
/// Stands for what a run of an earlier format did not store.
pub const NOT_RECORDED: &str = "not recorded";
/// Stands in for a confidence that an agent did not state.
pub const IMPUTED_CONFIDENCE: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedMessage {
    pub agent: Arc<str>,
    /// The agent's place in its panel.
    pub agent_index: Option<usize>,
    /// The number in its anonymous label.
    pub speaker: usize,
    /// The name of the agent's model.
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_simulated: bool,
    pub round: usize,
    pub turn: usize,
    pub kind: Arc<str>,
    /// The message that it is a part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// Every message that its prompt was given, in the order shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saw: Vec<usize>,
    /// Whether it is of another tool's transcript that does not say what it saw. `saw` is then empty.
    #[serde(skip_serializing_if = "is_default")]
    pub is_exposure_unknown: bool,
    /// Those of `saw` of which it got only some fields, each with the names of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saw_fields: Vec<(usize, Arc<[Arc<str>]>)>,
    /// The values that `knowing` gave its prompt.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub knew: Map<String, Json>,
    /// The messages from whose replies those values were computed.
    #[serde(skip_serializing_if = "MessageSet::is_empty")]
    pub knew_from: MessageSet,
    /// The message of the method whose `rewrite` made this one. Only a record's `rewrites` have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewrite_of: Option<usize>,
    /// The message of the method in whose place readers got this one, under its speaker and round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<usize>,
    /// Whether another agent's reply decided that it was asked, of whom, or with what.
    pub steered: Option<bool>,
    /// Whether nothing of another agent reached it, by any way.
    pub independent: Option<bool>,
    /// Whether no model was asked for it: it was told, disclosed or split off.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unasked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<RecordedRequest>,
    /// The calls to a real model and its tools, in order. A simulated or scripted model has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<RecordedCall>,
    pub text: Arc<str>,
    #[serde(skip_serializing_if = "is_default")]
    pub finish: Finish,
    /// The reply to a follow-up that asked for the answer alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Arc<Provenance>>,
    pub reading: RecordedReading,
    /// A message with the decision's answer has the decision's grade. Notes have none.
    pub correct: Option<bool>,
    /// The same as if there were no grader.
    pub matches_gold: Option<bool>,
    /// Rounds of tools and a follow-up are included.
    pub cost: Option<Cost>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    pub turns: Vec<Turn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    pub max_tokens: u32,
}

/// One reply of a server or a program, under the key that the cache knows it by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCall {
    pub key: CallKey,
    pub reply: Arc<Reply>,
    /// Programs are not on the bill.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_program: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
}

/// What a server told about a reply.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub served: Served,
    pub reasoning: String,
    pub reasoning_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal_reason: Option<String>,
}

/// What was read in a reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedReading {
    /// In canonical form.
    pub answer: Option<Arc<str>>,
    /// The answer with the unit, case or explanation that `answer` leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_full: Option<Arc<str>>,
    /// The answer before it was made canonical.
    pub written: Option<Arc<str>>,
    /// As stated.
    pub confidence: Option<f64>,
    pub rationale: Arc<str>,
    /// The fields that its prompt declared.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Json>,
    /// Why it lacks what was asked for, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<LostReply>,
    /// Whether it ran into a limit that it was not meant to.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LostReply {
    Unreadable,
    Refused,
}

impl RecordedMessage {
    pub fn is_answer(&self) -> bool {
        &*self.kind == "answer"
    }

    pub fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or(NOT_RECORDED)
    }

    pub fn answer(&self) -> Option<&Arc<str>> {
        self.reading.answer.as_ref()
    }

    /// The answer as it is graded: `6 months`, where prompts quote `6`.
    pub fn graded_answer(&self) -> Option<&Arc<str>> {
        let answer = self.answer()?;
        Some(self.reading.in_full.as_ref().unwrap_or(answer))
    }

    /// The fields that it got of each message that it did not get whole, by that message's number.
    pub fn fields_by_source(&self) -> BTreeMap<usize, &[Arc<str>]> {
        self.saw_fields.iter().map(|(number, fields)| (*number, &**fields)).collect()
    }

    /// The model's thinking, if the server showed it apart from the text.
    pub fn reasoning(&self) -> Option<&str> {
        let provenance = self.provenance.as_ref()?;
        Some(provenance.reasoning.as_str()).filter(|reasoning| !reasoning.is_empty())
    }

    /// All that was said in it, the results of tools included.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let optional = [self.reasoning(), self.repair.as_deref()].into_iter().flatten();
        let tool_results = self.tool_calls.iter().map(|used| used.result.as_str());
        [&*self.text, &*self.reading.rationale].into_iter().chain(optional).chain(tool_results)
    }
}
