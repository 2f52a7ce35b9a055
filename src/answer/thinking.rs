//! What surrounds a reply without being part of it: thinking, and a chat template's tokens.

use std::borrow::Cow;

const THINKING: [(&str, &str); 13] = [
    ("<think>", "</think>"),
    ("<|thinking|>", "<|/thinking|>"),
    ("<thinking_process>", "</thinking_process>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("[THINKING]", "[/THINKING]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// Thinking that has no opening tag: how it starts, and what ends it.
const UNTAGGED_THINKING: [(&str, &str); 3] = [
    ("", "assistantfinal"),
    ("Thinking...", "...done thinking."),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
];

/// Working that a prompt may ask for. It stays in the rationale, but its drafts are no answer.
const WORKING: [&str; 6] =
    ["reasoning", "reason", "analysis", "scratchpad", "reflection", "inner_monologue"];

/// What a model writes after one of these belongs to a turn that it made up.
const TURN_ENDS: [&str; 11] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|end|>",
    "<|return|>",
    "</s>",
    "<end_of_turn>",
    "<eos>",
    "<｜end▁of▁sentence｜>",
    "[END FINAL RESPONSE]",
];

/// Marks around the reply proper.
const WRAPPING: [&str; 8] = [
    "<|begin_of_solution|>",
    "<|end_of_solution|>",
    "<|START_RESPONSE|>",
    "<|END_RESPONSE|>",
    "<output>",
    "</output>",
    "<response>",
    "</response>",
];

/// The reply without its thinking. A lone closing tag drops all before it, and an unclosed block
/// drops all after it.
pub fn without_reasoning(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (start, end) in UNTAGGED_THINKING {
        if text.starts_with(start) && text.contains(end) {
            text = text.rsplit(end).next().unwrap_or_default().trim().to_owned().into();
        }
    }
    if text.contains('<') || text.contains('◁') || text.contains("[/") || text.contains("[T") {
        for (open, close) in THINKING {
            text = without_blocks(text, open, close);
        }
    }
    text
}

/// The part of a reply, already without its thinking, in which its answer may stand.
pub fn spoken(text: &str) -> Cow<'_, str> {
    if !text.contains('<') && !text.contains('[') {
        return text.into();
    }
    let ends = TURN_ENDS.iter().filter(|token| text.contains(**token));
    let end = ends.filter_map(|token| text.find(token)).filter(|at| *at > 0).min();
    let mut text = Cow::Borrowed(&text[..end.unwrap_or(text.len())]);
    for mark in WRAPPING {
        if text.contains(mark) {
            text = text.replace(mark, "\n").into();
        }
    }
    for name in WORKING {
        let rest = without_blocks(text.clone(), &format!("<{name}>"), &format!("</{name}>"));
        if !rest.is_empty() {
            text = rest;
        }
    }
    text
}

fn without_blocks<'a>(text: Cow<'a, str>, open: &str, close: &str) -> Cow<'a, str> {
    if !has_tag(&text, open) && !has_tag(&text, close) {
        return text;
    }
    let lower = text.to_ascii_lowercase();
    let open = open.to_ascii_lowercase();
    let close = close.to_ascii_lowercase();
    let mut kept = String::new();
    let mut start = 0;
    for piece in lower.split_inclusive(&close) {
        match piece.find(&open) {
            Some(at) => kept.push_str(&text[start..start + at]),
            None if piece.ends_with(&close) => kept.clear(),
            None => kept.push_str(&text[start..]),
        }
        start += piece.len();
    }
    kept.trim().to_owned().into()
}

/// In any case. A tag opens with a mark, which has no case.
fn has_tag(text: &str, tag: &str) -> bool {
    let text = text.as_bytes();
    let tag = tag.as_bytes();
    let is_tag_at =
        |at: usize| text.get(at..at + tag.len()).is_some_and(|part| part.eq_ignore_ascii_case(tag));
    memchr::memchr_iter(tag[0], text).any(is_tag_at)
}
