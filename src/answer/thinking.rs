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
    if text.contains(['<', '◁']) || text.contains("[/") || text.contains("[T") {
        for (open, close) in THINKING {
            text = without_blocks(text, open, close);
        }
    }
    text
}

/// The part of a reply, already without its thinking, in which its answer may stand.
pub fn spoken(text: &str) -> Cow<'_, str> {
    if !text.contains(['<', '[']) {
        return text.into();
    }
    let end = TURN_ENDS.iter().filter_map(|token| text.find(token)).filter(|at| *at > 0).min();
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
    let lower = text.to_ascii_lowercase();
    let open = open.to_ascii_lowercase();
    let close = close.to_ascii_lowercase();
    if !lower.contains(&open) && !lower.contains(&close) {
        return text;
    }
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
