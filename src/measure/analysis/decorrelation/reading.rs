//! Reads one private reply as an answer, a rating or a refusal.

use super::answers::{PrivateAnswer, SCALE_MAX, TaskKind};
use crate::answer::AnswerKind;
use crate::data::{ReplyReader, TaskRow};
use crate::language::value::Content;
use crate::measure::TranscriptGrades;

pub fn task_kind(row: &TaskRow) -> TaskKind {
    let stated = row.gold.metadata.get("kind").and_then(|kind| kind.as_str());
    let is_scale = stated.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("scale"));
    match &row.task.kind {
        AnswerKind::Open(_) if is_scale => TaskKind::Scale,
        // Sets of options have no one chance of agreeing, as single options do.
        AnswerKind::Open(_) | AnswerKind::Several(_) => TaskKind::Open,
        AnswerKind::Choice(options) => TaskKind::Choice(options.len()),
    }
}

pub fn read_answer(
    content: &Content,
    row: &TaskRow,
    reader: &ReplyReader,
    grades: &TranscriptGrades,
) -> PrivateAnswer {
    let mut answer = content.answer.clone();
    let mut rating = None;
    if task_kind(row) == TaskKind::Scale {
        rating = read_rating(content, reader);
        if rating.is_none() {
            answer = None;
        }
    }
    let is_right = answer.as_ref().is_some_and(|answer| grades.answer(answer) == Some(true));
    if answer.is_some() && !is_right && declines(content, row, reader) {
        answer = None;
    }
    PrivateAnswer { answer, rating, confidence: content.stated_confidence, is_right }
}

/// An option is an answer, whatever it says.
fn declines(content: &Content, row: &TaskRow, reader: &ReplyReader) -> bool {
    content.written.as_deref().is_some_and(|written| reader.is_refusal(written))
        && !row.task.kind.choices().iter().any(|option| reader.is_refusal(option))
}

/// On a scale, "7/10" and "7 out of 10" mean 7.
fn read_rating(content: &Content, reader: &ReplyReader) -> Option<f64> {
    let written = content.written.as_deref()?.to_lowercase();
    let fraction = written.split_once('/').or_else(|| written.split_once("out of"));
    let number = match fraction {
        Some((part, whole)) if reader.number(whole) == Some(SCALE_MAX) => reader.number(part)?,
        Some(_) => return None,
        None => reader.number(content.answer.as_deref()?)?,
    };
    (0.0..=SCALE_MAX).contains(&number).then_some(number)
}
