//! The line `Answer:`, with which replies are asked to end.

use super::statement::{AnswerMarker, AnswerStatement, first_line, statements};
use super::{FoundAnswer, conclusion, given};
use crate::answer::OpenAnswers;
use crate::answer::wording::words;

/// The last line that opens with `Answer:`, and all that follows it.
pub fn labelled(text: &str) -> Option<&str> {
    let opens_line = |statement: &AnswerStatement| {
        let start = text[..statement.place.start].rfind('\n').map_or(0, |at| at + 1);
        let lead = text[start..statement.place.start].trim_matches(['*', '#', '-', ' ']);
        let is_label = text[statement.place.clone()].ends_with([':', '：']);
        let is_first = lead.is_empty() || lead.eq_ignore_ascii_case("final");
        (statement.marker == AnswerMarker::Answer && is_label && is_first).then(|| &text[start..])
    };
    statements(text).iter().find_map(opens_line)
}

/// The `Answer:` and `Confidence:` lines that end a reply, in either order.
pub fn closing_lines(text: &str) -> Option<&str> {
    let is_confidence =
        |line: &str| words(line).next().is_some_and(|word| word.eq_ignore_ascii_case("confidence"));
    let before = text[..text.len() - labelled(text)?.len()].trim_end();
    let last = before.rsplit('\n').next().filter(|line| is_confidence(line));
    Some(&text[before.len() - last.map_or(0, str::len)..])
}

/// What the last line `Answer:` of a reply gives, whether or not that is an answer.
pub fn labelled_text(text: &str) -> Option<&str> {
    Some(text_after_label(labelled(text)?.split_once([':', '：'])?.1))
}

/// The text that a label `Answer:` gives: all lines down to a line `Confidence:`, or else its own.
fn text_after_label(rest: &str) -> &str {
    let rest = rest
        .strip_prefix("**")
        .filter(|rest| rest.starts_with(char::is_whitespace))
        .unwrap_or(rest);
    let closing = ["\nConfidence:", "\n**Confidence"].iter().find_map(|line| rest.find(line));
    // A label on a line of its own heads the paragraph below it.
    let stands_alone = rest.lines().next().is_some_and(|line| line.trim().is_empty());
    match closing {
        _ if rest.trim_start().starts_with("```") => first_line(rest),
        Some(end) => rest[..end].trim(),
        None if stands_alone => rest.trim().split("\n\n").next().unwrap_or_default(),
        None => first_line(rest),
    }
}

/// What a label gives is an answer even if it is a sentence, unless a whole solution follows it.
pub(super) fn labelled_answer(
    found: Option<FoundAnswer>,
    rest: &str,
    answers: OpenAnswers,
) -> Option<FoundAnswer> {
    let whole = text_after_label(rest);
    let has_more_lines = rest.trim().lines().count() > whole.lines().count() + 1;
    let concluded = conclusion::of_solution(rest);
    let is_all = !has_more_lines && !whole.ends_with(':');
    let sentence = || is_all.then(|| given::without_marker(whole, answers))?;
    let found =
        concluded.or_else(|| given::one_by_one(whole, answers)).or(found).or_else(sentence)?;
    let written = found.written.clone();
    Some(FoundAnswer { canonical: given::graded_whole(found, whole, answers), written })
}
