//! The form in which an evaluation harness asks for the answer, such as `ANSWER: $LETTER`. Its
//! scorer looks for that form, and a method's decision is a bare answer.

use super::instruction::{asks_for_a_box, labels_in_instruction, last_form};
use crate::answer::{AnswerKind, label};

/// What stands before and after an option's label. A question's own lists more often have the later ones.
const OPTION_STYLES: [OptionStyle; 3] = [("", ") "), ("(", ") "), ("", ". ")];
const LETTERS: usize = 26;

type OptionStyle = (&'static str, &'static str);

pub enum AnswerLine {
    Labelled { label: String, placeholder: String },
    Boxed,
}

impl AnswerLine {
    pub fn asked_for_in(prompt: &str) -> Option<Self> {
        let labelled = last_form(prompt).map(|form| Self::Labelled {
            label: form.label.into(),
            placeholder: form.placeholder.to_uppercase(),
        });
        labelled.or_else(|| asks_for_a_box(prompt).then_some(Self::Boxed))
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
    pub fn in_agents_terms(&self, mut question: String) -> String {
        let Self::Labelled { label, .. } = self else { return question };
        if label.to_lowercase().contains("answer") {
            return question;
        }
        for place in labels_in_instruction(&question) {
            question.replace_range(place, "Answer");
        }
        question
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
    let (style, starts) =
        OPTION_STYLES.into_iter().find_map(|style| Some((style, last_list(&lines, style)?)))?;
    let start = *starts.first()?;
    let last = *starts.last()?;
    // Inspect goes on from Z with 1, where a task has AA. Such a list stays in the question.
    let is_numbered = |line: &&str| after_label(line, "1", style).is_some();
    if starts.len() == LETTERS && lines[last..].iter().any(is_numbered) {
        return None;
    }
    // An option may have several lines, so only a blank line or a cue ends the last one.
    let ends_list =
        |line: &&str| line.trim().is_empty() || line.to_lowercase().starts_with("answer");
    let end = lines[last..].iter().position(ends_list).map_or(lines.len(), |length| last + length);
    let mut options = Vec::new();
    for (index, first) in starts.iter().enumerate() {
        let written = lines[*first..*starts.get(index + 1).unwrap_or(&end)].join("\n");
        options.push(after_label(&written, &label(index), style)?.trim().to_owned());
    }
    let rest = [&lines[..start], &lines[end..]].concat().join("\n");
    Some((rest.trim_end().into(), options))
}

/// The line at which each option of the last list in this style starts.
fn last_list(lines: &[&str], style: OptionStyle) -> Option<Vec<usize>> {
    let opens_option = |line: &str, index| after_label(line, &label(index), style).is_some();
    let start = lines.iter().rposition(|line| opens_option(line, 0))?;
    let mut starts = vec![start];
    for (position, line) in lines.iter().enumerate().skip(start + 1) {
        if opens_option(line, starts.len()) {
            starts.push(position);
        }
    }
    (starts.len() > 1).then_some(starts)
}

fn after_label<'a>(line: &'a str, label: &str, (before, after): OptionStyle) -> Option<&'a str> {
    line.strip_prefix(before)?.strip_prefix(label)?.strip_prefix(after)
}
