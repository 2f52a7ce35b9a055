//! The places at which a prompt may stop being the same as other prompts, and so may be marked for a
//! provider's cache.

use serde_json::json;

use crate::data::Task;
use crate::language::value::{Endpoint, Model, Request, likely_tokens};
use crate::record::Role;
use crate::stats::Key;

/// Room for the label and the line break before an option's text.
const MAX_LABEL_BYTES: usize = 8;

pub type PrefixKey = [u8; 32];

/// A prompt from its start to some place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prefix {
    /// Equal for calls that can share an entry in the provider's cache.
    pub key: PrefixKey,
    /// An estimate.
    pub tokens: u64,
    pub end: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Counted from 0, with the system prompt first if there is one.
    pub message: usize,
    /// A byte of its text, or [`Self::END`].
    pub offset: usize,
}

impl Position {
    pub const END: usize = usize::MAX;
}

/// The prefixes of a call that are long enough to be cached.
#[derive(Debug, Clone, Default)]
pub struct Opening {
    /// The shortest first.
    pub prefixes: Vec<Prefix>,
    /// How many of them a later call of the same method is expected to share.
    pub shared_later: usize,
}

/// The prefixes that end before the task's message, before its question, after its options, and with
/// each of the user's messages from there on. The shortest is first.
pub fn prefixes_of(
    request: &Request,
    model: &Model,
    endpoint: &Endpoint,
    task: &Task,
) -> Vec<Prefix> {
    let system = request.system.iter().map(|text| ("system", text.as_str()));
    let role_of = |role| if role == Role::User { "user" } else { "assistant" };
    let turns = request.turns.iter().map(|turn| (role_of(turn.role), turn.text.as_str()));
    let messages: Vec<_> = system.chain(turns).collect();

    let mut key = key_of_settings(request, model, endpoint);
    let mut tokens = 0;
    let mut prefixes = Vec::new();
    let mut has_found_task = false;
    for (message, (role, text)) in messages.into_iter().enumerate() {
        let mut offsets = Vec::new();
        if role == "user"
            && !has_found_task
            && let Some(lines) = lines_of_task(text, task)
        {
            has_found_task = true;
            // Examples before the task are shared as a whole, or not at all.
            prefixes.drain(..prefixes.len().saturating_sub(1));
            offsets = splits_at(text, lines);
        }
        offsets.push(Position::END);
        key = key.text(role);
        let mut start = 0;
        for offset in offsets {
            let piece = &text[start..offset.min(text.len())];
            start += piece.len();
            key = key.text(piece);
            tokens += likely_tokens(piece);
            // OpenAI takes no mark on the model's own messages.
            if role != "assistant" && !piece.trim().is_empty() {
                let end = Position { message, offset };
                prefixes.push(Prefix { key: key.clone().digest(), tokens, end });
            }
        }
    }
    prefixes
}

/// Of all that providers put before the messages, or keep their caches apart by.
fn key_of_settings(request: &Request, model: &Model, endpoint: &Endpoint) -> Key {
    let tools: Vec<_> = request.functions.iter().map(|function| &function.name).collect();
    let Endpoint { url, api, reasoning, extra, key_env, .. } = endpoint;
    let settings =
        json!([tools, request.must_answer, request.schema, url, api, reasoning, extra, key_env]);
    Key::new("prefix").text(&model.name).text(&settings.to_string())
}

/// The start of the line that has the question, and the end of the line that has it or its last option.
fn lines_of_task(text: &str, task: &Task) -> Option<[usize; 2]> {
    let question = task.question.trim();
    let start = text.find(question).filter(|_| !question.is_empty())?;
    let mut end = start + question.len();
    for choice in task.kind.choices() {
        // An option as short as "A" may be found in its own label.
        end = end_of_line(text, end);
        match text[end..].find(choice.as_str()) {
            Some(gap) if gap <= MAX_LABEL_BYTES => end += gap + choice.len(),
            _ => break,
        }
    }
    let line_start = text[..start].rfind('\n').map_or(0, |line_break| line_break + 1);
    Some([line_start, end_of_line(text, end)])
}

fn end_of_line(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}

/// Those of `offsets` that leave no blank piece, which Anthropic refuses.
fn splits_at(text: &str, offsets: [usize; 2]) -> Vec<usize> {
    let is_blank = |piece: &str| piece.trim().is_empty();
    let is_inside = |offset: &usize| !is_blank(&text[..*offset]) && !is_blank(&text[*offset..]);
    offsets.into_iter().filter(is_inside).collect()
}
