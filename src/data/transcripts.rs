//! Reads a file of another tool's transcripts: one JSON line for each task.

use std::collections::HashMap;

use icu_normalizer::DecomposingNormalizerBorrowed;
use serde_json::{Map, Value as Json};

use super::{Task, plain_text, read_objects};
use crate::diagnostic::{ErrorList, ErrorMessage};

const EXAMPLE: &str =
    r#"a line is {"id": "q1", "messages": [{"agent": "ann", "text": "Answer: B"}]}"#;
const MAX_ROUND: usize = 100_000;

#[derive(Default)]
pub struct ForeignTranscripts {
    /// Every speaker's name, in the order of the file.
    pub agents: Vec<String>,
    pub transcripts: Vec<ForeignTranscript>,
    /// The prompts and other entries that were left out, since they are no agent's reply.
    pub non_replies: usize,
    /// Positions in `transcripts`, by task id.
    by_id: HashMap<String, Vec<usize>>,
}

pub struct ForeignTranscript {
    pub line: usize,
    pub dataset: Option<String>,
    pub id: String,
    pub messages: Vec<ForeignMessage>,
    pub answer: ForeignAnswer,
    /// Whether the file gives the rounds. Otherwise they follow from the order of speakers.
    pub has_stated_rounds: bool,
}

pub enum ForeignAnswer {
    Missing,
    /// It is `null`.
    Abstention,
    Stated(String),
}

pub struct ForeignMessage {
    /// A position among the file's agents.
    pub agent: usize,
    pub text: String,
    /// The first round of a transcript is 0.
    pub round: usize,
    /// The positions of earlier messages; `None` if the file does not say.
    pub saw: Option<Vec<usize>>,
}

/// The most that a file may hold.
#[derive(Clone, Copy)]
pub struct TranscriptLimits {
    pub agents: usize,
    /// In one transcript.
    pub messages: usize,
}

type Fields = Map<String, Json>;

impl ForeignTranscripts {
    pub fn read(bytes: &[u8], limits: TranscriptLimits) -> Result<Self, Vec<ErrorMessage>> {
        let mut file = Self::default();
        let mut problems = ErrorList::default();
        for object in read_objects(bytes) {
            let added = object.and_then(|(line, fields)| {
                file.add(line, &fields, limits).map_err(|problem| problem.at(line))
            });
            if let Err(problem) = added {
                problems.push(problem);
            }
        }
        if problems.is_empty() { Ok(file) } else { Err(problems.finish()) }
    }

    /// A line without a `dataset` fits a task of any.
    pub fn of_task(&self, task: &Task) -> Option<&ForeignTranscript> {
        self.with_id(&task.id).find(|transcript| transcript.may_be_of(Some(&task.dataset)))
    }

    fn with_id(&self, id: &str) -> impl Iterator<Item = &ForeignTranscript> {
        self.by_id.get(id).into_iter().flatten().map(|position| &self.transcripts[*position])
    }

    fn add(
        &mut self,
        line: usize,
        fields: &Fields,
        limits: TranscriptLimits,
    ) -> Result<(), ErrorMessage> {
        let id = name_in(fields, "id")?.ok_or_else(|| missing("this line", "id"))?;
        let dataset = name_in(fields, "dataset")?;
        let twin = self.with_id(&id).find(|earlier| earlier.may_be_of(dataset.as_deref()));
        if let Some(earlier) = twin {
            let message =
                format!("line {} already has the transcript of task `{id}`", earlier.line);
            return Err(ErrorMessage::new(message).help(
                "give each method or repetition a file of its own, and each line its `dataset`",
            ));
        }
        let listed = present(fields, "messages").and_then(Json::as_array);
        let listed = listed.filter(|listed| listed.iter().any(is_reply));
        let listed = listed.ok_or_else(|| missing("this line", "messages"))?;
        if listed.len() > limits.messages {
            let message = format!("a transcript may have at most {} messages", limits.messages);
            return Err(ErrorMessage::new(message));
        }
        let messages = self.messages(listed, limits)?;
        let answer = answer_in(fields)?;
        self.by_id.entry(id.clone()).or_default().push(self.transcripts.len());
        let has_stated_rounds = listed.iter().any(|entry| has(entry, "round") && is_reply(entry));
        self.non_replies += listed.len() - messages.len();
        self.transcripts.push(ForeignTranscript {
            line,
            dataset,
            id,
            messages,
            answer,
            has_stated_rounds,
        });
        Ok(())
    }

    fn messages(
        &mut self,
        listed: &[Json],
        limits: TranscriptLimits,
    ) -> Result<Vec<ForeignMessage>, ErrorMessage> {
        let replies: Vec<_> =
            listed.iter().enumerate().filter(|(_, entry)| is_reply(entry)).collect();
        for name in ["round", "saw"] {
            let lacking = replies.iter().find(|(_, message)| !has(message, name));
            if let Some((position, _)) = lacking
                && replies.iter().any(|(_, message)| has(message, name))
            {
                let message = format!("message {position} has no `{name}`, but others here do");
                let help = r#"give it to all or none; a first reply has `"round": 0, "saw": []`"#;
                return Err(ErrorMessage::new(message).help(help));
            }
        }
        // The file's positions count every entry, and ours only the replies.
        let place_of =
            |position: usize| replies.binary_search_by_key(&position, |(own, _)| *own).ok();
        let mut messages = Vec::with_capacity(replies.len());
        for &(position, written) in &replies {
            let subject = format!("message {position}");
            let fields = written.as_object().ok_or_else(|| missing(&subject, "agent"))?;
            let name = name_in(fields, "agent")?.or(name_in(fields, "name")?);
            let agent = self.agent(name.ok_or_else(|| missing(&subject, "agent"))?, limits)?;
            let text = present(fields, "text").or(present(fields, "content")).and_then(text_of);
            let text = text.ok_or_else(|| missing(&subject, "text"))?;
            let in_message = |cause: String| ErrorMessage::new(format!("in {subject}, {cause}"));
            let round = round_of(present(fields, "round"), agent, &messages).map_err(in_message)?;
            let saw = present(fields, "saw").map(|saw| positions_in(saw, position));
            let saw = saw.transpose().map_err(in_message)?;
            let saw = saw.map(|positions| positions.into_iter().filter_map(place_of).collect());
            messages.push(ForeignMessage { agent, text, round, saw });
        }
        // Many tools count rounds from 1.
        let first_round = messages.iter().map(|message| message.round).min().unwrap_or(0);
        for message in &mut messages {
            message.round -= first_round;
        }
        Ok(messages)
    }

    fn agent(&mut self, name: String, limits: TranscriptLimits) -> Result<usize, ErrorMessage> {
        if let Some(position) = self.agents.iter().position(|known| *known == name) {
            return Ok(position);
        }
        if let Some(known) = self.agents.iter().find(|known| folded(known) == folded(&name)) {
            let message =
                format!("the agents `{known}` and `{name}` differ only in their spelling");
            return Err(ErrorMessage::new(message).help("spell an agent's name in one way"));
        }
        if self.agents.len() == limits.agents {
            let message = format!("a file may name at most {} agents", limits.agents);
            return Err(
                ErrorMessage::new(message).help("give an agent the same name in every line")
            );
        }
        self.agents.push(name);
        Ok(self.agents.len() - 1)
    }
}

impl ForeignTranscript {
    fn may_be_of(&self, dataset: Option<&str>) -> bool {
        self.dataset.as_deref().zip(dataset).is_none_or(|(own, other)| own == other)
    }

    /// The positions of the messages that decide if there is no `answer`: each agent's latest in the last
    /// round. A round that the file does not state may be cut short anywhere, so then all agents vote.
    pub fn votes(&self) -> Vec<usize> {
        let last_round = self.messages.iter().map(|message| message.round).max();
        let mut latest = HashMap::new();
        for (position, message) in self.messages.iter().enumerate() {
            if !self.has_stated_rounds || Some(message.round) == last_round {
                latest.insert(message.agent, position);
            }
        }
        let mut positions: Vec<_> = latest.into_values().collect();
        positions.sort_unstable();
        positions
    }

    pub fn is_exposure_known(&self) -> bool {
        self.messages.iter().all(|message| message.saw.is_some())
    }

    pub fn text_bytes(&self) -> usize {
        self.messages.iter().map(|message| message.text.len()).sum()
    }
}

/// A chat log also holds prompts, results of tools, and the word with which AutoGen ends. Many tools
/// give other agents the role `user`, so with a name of its own that is a reply.
fn is_reply(entry: &Json) -> bool {
    let word = |name: &str| entry[name].as_str().map(|text| text.trim().to_lowercase());
    let speaker = word("agent").or(word("name"));
    let is_named = has(entry, "agent") || has(entry, "name");
    let is_prompt = match word("role").as_deref() {
        Some("system" | "developer" | "tool" | "function") => true,
        Some("user" | "human") => !is_named || matches!(speaker.as_deref(), Some("user" | "human")),
        _ => false,
    };
    let text = entry["text"].as_str().or(entry["content"].as_str());
    !is_prompt && text.map(str::trim) != Some("TERMINATE")
}

fn has(entry: &Json, name: &str) -> bool {
    !entry[name].is_null()
}

fn present<'a>(fields: &'a Fields, name: &str) -> Option<&'a Json> {
    fields.get(name).filter(|value| !value.is_null())
}

fn missing(subject: &str, name: &str) -> ErrorMessage {
    ErrorMessage::new(format!("{subject} has no `{name}`")).help(EXAMPLE)
}

/// Trimmed, as a dataset's own ids are.
fn name_in(fields: &Fields, name: &str) -> Result<Option<String>, ErrorMessage> {
    match present(fields, name) {
        Some(Json::Array(_) | Json::Object(_)) => {
            Err(ErrorMessage::new(format!("`{name}` is a text or a number")).help(EXAMPLE))
        }
        value => {
            let text = value.map(|value| plain_text(value).trim().to_owned());
            Ok(text.filter(|text| !text.is_empty()))
        }
    }
}

/// A name without what a slip of the hand changes: case, a final period and Unicode's other forms.
fn folded(name: &str) -> String {
    DecomposingNormalizerBorrowed::new_nfkd().normalize(name.trim_end_matches('.')).to_lowercase()
}

/// A text, or OpenAI's list of parts that are all texts.
fn text_of(content: &Json) -> Option<String> {
    match content {
        Json::Array(parts) => {
            let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
            Some(texts?.join("\n"))
        }
        other => Some(plain_text(other)),
    }
}

fn answer_in(fields: &Fields) -> Result<ForeignAnswer, ErrorMessage> {
    Ok(match fields.get("answer") {
        None => ForeignAnswer::Missing,
        Some(Json::Null) => ForeignAnswer::Abstention,
        Some(Json::String(text)) if text.trim().is_empty() => ForeignAnswer::Abstention,
        Some(Json::Array(_) | Json::Object(_)) => {
            return Err(ErrorMessage::new("`answer` is a text or a number, or `null` for none"));
        }
        Some(Json::Bool(flag)) => ForeignAnswer::Stated(if *flag { "yes" } else { "no" }.into()),
        Some(answer) => ForeignAnswer::Stated(plain_text(answer)),
    })
}

/// Unless it is `stated`, a round ends when one of its speakers speaks again.
fn round_of(
    stated: Option<&Json>,
    agent: usize,
    earlier: &[ForeignMessage],
) -> Result<usize, String> {
    let own_round = earlier.iter().rfind(|message| message.agent == agent).map(|own| own.round);
    let Some(stated) = stated else {
        let current = earlier.last().map_or(0, |last| last.round);
        return Ok(current + usize::from(own_round == Some(current)));
    };
    let round = whole_number(stated).filter(|round| *round <= MAX_ROUND);
    let round = round.ok_or(format!("`round` is not a whole number from 0 to {MAX_ROUND}"))?;
    if own_round.is_some_and(|own_round| round < own_round) {
        return Err("`round` is below that of its agent's message before".into());
    }
    Ok(round)
}

fn positions_in(saw: &Json, own_position: usize) -> Result<Vec<usize>, String> {
    let misshapen = || "`saw` is not a list of positions, counted from 0".to_owned();
    let mut positions = Vec::new();
    let mut is_listed = vec![false; own_position];
    for written in saw.as_array().ok_or_else(misshapen)? {
        let position = whole_number(written).ok_or_else(misshapen)?;
        match is_listed.get_mut(position) {
            None => {
                return Err(format!(
                    "`saw` has {position}, which is no earlier message; positions count from 0"
                ));
            }
            Some(true) => return Err(format!("`saw` has {position} twice")),
            Some(is_listed) => *is_listed = true,
        }
        positions.push(position);
    }
    Ok(positions)
}

/// Data frames write 1 as `1.0`, and spreadsheets as `"1"`.
fn whole_number(value: &Json) -> Option<usize> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}
