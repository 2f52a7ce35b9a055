//! Finds a prompt that shows a task's options under other labels than those by which replies are read.

use super::EvalError;
use crate::answer::AnswerKind;
use crate::data::labels_before;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::record::Turn;

/// `asks_for_label` is whether an instruction to answer with a label will follow the turns.
pub fn check_labels(
    turns: &[Turn],
    kind: &AnswerKind,
    asks_for_label: bool,
    prompt: Span,
) -> Result<(), EvalError> {
    let options: Vec<_> = kind.options().collect();
    let is_label = |word: &str| options.iter().any(|(label, _)| label.eq_ignore_ascii_case(word));
    // A template may print the options in another letter case.
    let text = turns.iter().map(|turn| turn.text.to_lowercase()).collect::<Vec<_>>().join("\n");
    let mut labelled = 0;
    let mut mislabelled = 0;
    for (label, option) in &options {
        let option = option.trim().to_lowercase();
        let mut found: Vec<_> = labels_before(&option, &text).collect();
        found.extend(text.lines().flat_map(|line| words_beside(&option, line)));
        if found.iter().any(|word| label.eq_ignore_ascii_case(word)) {
            labelled += 1;
        } else if found.into_iter().any(is_label) {
            mislabelled += 1;
        }
    }
    // A new order moves at least two options. One alone may be a quotation.
    let message = if mislabelled >= 2 {
        "this prompt shows the task's options under new labels"
    } else if labelled == 0 && asks_for_label && is_listed_in_new_order(turns, kind.choices()) {
        "this prompt lists the task's options in a new order, without their labels"
    } else {
        return Ok(());
    };
    let error = Diagnostic::new(Code::RelabelledOptions, prompt, message)
        .label("replies are read by the task's own labels, so right answers would count as wrong")
        .help("print each option with its own `label`; for another order, write `load(..., shuffle_options: true)`");
    Err(Box::new(error))
}

/// The other words of a line that holds little but this option, as in `Mars (B)` or `<option id="B">Mars</option>`.
fn words_beside<'a>(option: &str, line: &'a str) -> Vec<&'a str> {
    const MAX_WORDS: usize = 4;
    let Some((before, after)) = line.split_once(option) else { return Vec::new() };
    if before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
        return Vec::new();
    }
    let words_of = |text: &'a str| text.split(|letter: char| !letter.is_alphanumeric());
    let words = words_of(before).chain(words_of(after)).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take(MAX_WORDS + 1).collect();
    if words.len() > MAX_WORDS { Vec::new() } else { words }
}

/// Whether each option has a line of its own, perhaps after a bullet or a number, and those are out of order.
fn is_listed_in_new_order(turns: &[Turn], choices: &[String]) -> bool {
    let lines: Vec<_> = turns.iter().flat_map(|turn| turn.text.lines()).map(str::trim).collect();
    let line_of = |choice: &String| {
        let is_its_line = |line: &&str| {
            let Some(mark) = line.strip_suffix(choice.trim()) else { return false };
            mark.is_empty() || mark.ends_with(' ') && !mark.contains(char::is_alphabetic)
        };
        lines.iter().rposition(is_its_line)
    };
    let places: Option<Vec<_>> = choices.iter().map(line_of).collect();
    places.is_some_and(|places| !places.is_sorted())
}
