//! The form in which an evaluation harness asks for the answer, such as `ANSWER: $LETTER`. Its
//! scorer looks for that form, and a method's decision is a bare answer.

use std::sync::LazyLock;

use regex::Regex;

use crate::answer::{AnswerKind, label};

/// A label with a placeholder, as in `ANSWER: $LETTER` or `Final answer: <number>`.
static LABELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let name = r"(?:(?i:final answer)|[A-Z]{2,}|(?i:answer|grade|verdict|score|choice))";
    Regex::new(&format!(r"\b({name}): ?(?:\$([A-Z][A-Z_]+)\b|<([A-Za-z][A-Za-z_ ]*)>)")).ok()
});
const EMPTY_BOX: &str = r"\boxed{}";

pub enum AnswerLine {
    Labelled { label: String, placeholder: String },
    Boxed,
}

impl AnswerLine {
    /// The last form that `prompt` asks for. A grader's prompt first quotes the one that it grades.
    pub fn asked_for_in(prompt: &str) -> Option<Self> {
        let labelled = LABELLED.as_ref()?.captures_iter(prompt).last().and_then(|found| {
            let placeholder = found.get(2).or(found.get(3))?.as_str().to_uppercase();
            Some(Self::Labelled { label: found[1].into(), placeholder })
        });
        labelled.or(prompt.contains(EMPTY_BOX).then_some(Self::Boxed))
    }

    /// Takes the lettered options out of a question whose answer is to be a letter. As a task's
    /// choices, they let `B`, `B) plum` and `plum` count as one answer.
    pub fn take_options(&self, question: &mut String) -> AnswerKind {
        let Self::Labelled { label, placeholder } = self else { return AnswerKind::default() };
        let asks_for_an_option = !["grade", "verdict", "score"].contains(&&*label.to_lowercase())
            && placeholder.contains("LETTER");
        match split_options(question).filter(|_| asks_for_an_option) {
            Some((rest, options)) => {
                *question = rest;
                if placeholder.contains("LETTERS") {
                    AnswerKind::Several(options)
                } else {
                    AnswerKind::Choice(options)
                }
            }
            None => AnswerKind::default(),
        }
    }

    /// Agents are told to end in `Answer:`, and a second label such as `GRADE:` would contradict that.
    pub fn in_agents_terms(&self, question: String) -> String {
        let Self::Labelled { label, .. } = self else { return question };
        if label.to_lowercase().contains("answer") {
            return question;
        }
        // Only the instruction and its quoted examples change, and not the text that they are about.
        let settings = [("'", ""), ("\"", ""), ("`", ""), ("", " $"), ("", " <")];
        settings.iter().fold(question, |text, (before, after)| {
            text.replace(&format!("{before}{label}:{after}"), &format!("{before}Answer:{after}"))
        })
    }

    pub fn filled_with(&self, answer: &str) -> String {
        match self {
            Self::Labelled { label, .. } => {
                // An agent may have followed the prompt's form within its own.
                let (opening, rest) = answer.split_once(':').unwrap_or_default();
                let bare = if opening.eq_ignore_ascii_case(label) { rest.trim() } else { answer };
                format!("{label}: {bare}")
            }
            Self::Boxed if answer.contains(r"\boxed{") => answer.into(),
            Self::Boxed => format!(r"\boxed{{{answer}}}"),
        }
    }
}

/// The text without its last list of options, and those. Earlier lists belong to worked examples.
fn split_options(text: &str) -> Option<(String, Vec<String>)> {
    let lines: Vec<_> = text.lines().collect();
    let start = lines.iter().rposition(|line| option_text(line, 0).is_some())?;
    let mut starts = vec![start];
    for (position, line) in lines.iter().enumerate().skip(start + 1) {
        if option_text(line, starts.len()).is_some() {
            starts.push(position);
        }
    }
    let last = *starts.last().filter(|_| starts.len() > 1)?;
    // An option may have several lines, so only a blank line or a cue ends the last one.
    let ends_list =
        |line: &&str| line.trim().is_empty() || line.to_lowercase().starts_with("answer");
    let end = lines[last..].iter().position(ends_list).map_or(lines.len(), |length| last + length);
    let mut options = Vec::new();
    for (index, first) in starts.iter().enumerate() {
        let written = lines[*first..*starts.get(index + 1).unwrap_or(&end)].join("\n");
        options.push(option_text(&written, index)?.trim().to_owned());
    }
    let rest = [&lines[..start], &lines[end..]].concat().join("\n");
    Some((rest.trim_end().into(), options))
}

/// What follows `A) `, `(A) ` or `A. `, for the option at `index`.
fn option_text(line: &str, index: usize) -> Option<&str> {
    let rest = line.strip_prefix('(').unwrap_or(line).strip_prefix(&label(index))?;
    rest.strip_prefix(") ").or(rest.strip_prefix(". "))
}
