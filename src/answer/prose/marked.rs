//! The answer that follows a marker: in a box, in a tag, or on its line.

use serde_json::Value;

use super::label::labelled_answer;
use super::statement::{AnswerMarker, AnswerStatement, first_line};
use super::{FoundAnswer, Prose, given, second_answer, unmarked};
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, first_clause, first_sentence, is_ordinal, sentences,
};
use crate::answer::vocabulary::{CONCLUSIONS, FILLERS, RELATIONS};
use crate::answer::wording::{braced, prefix, undecorated, words};
use crate::answer::{AnswerKind, OpenAnswers, choice, claim, json, open, several};

pub(super) fn value(reply: Prose, statement: &AnswerStatement, rest: &str) -> Option<FoundAnswer> {
    let marker = &reply.text[statement.place.clone()];
    let enclosed = match statement.marker {
        AnswerMarker::Boxed => Some(braced(rest)?.0),
        AnswerMarker::Tag if marker == "[[" => Some(rest.split_once("]]")?.0)
            .filter(|inner| !inner.contains([',', '[', '\'', '"']))?
            .into(),
        AnswerMarker::Tag => ["</", "[/", "<|"]
            .iter()
            .filter_map(|close| rest.find(close))
            .min()
            .map(|end| &rest[..end]),
        _ => None,
    };
    if let Some(inner) = enclosed {
        return in_box_or_tag(reply, statement, inner);
    }
    if is_unfinished(reply, statement, rest) {
        return None;
    }
    if statement.marker == AnswerMarker::Key {
        return after_key(rest, reply.kind);
    }
    on_line(reply, statement, rest)
}

/// Whether the reply ends in the middle of this statement's answer.
pub(super) fn is_unfinished(reply: Prose, statement: &AnswerStatement, rest: &str) -> bool {
    if statement.marker == AnswerMarker::Boxed {
        return rest.starts_with('{') && braced(rest).is_none() && !rest.trim_end().contains('\n');
    }
    let line = first_line(rest);
    let is_last =
        rest.trim_end_matches(' ').ends_with(line) && first_clause(line).len() == line.len();
    reply.cut_off && is_last && !line.is_empty() && !line.ends_with(')')
}

fn in_box_or_tag(reply: Prose, statement: &AnswerStatement, inner: &str) -> Option<FoundAnswer> {
    let follows_tag = reply.text[..statement.place.start].trim_end().ends_with("</answer>");
    if follows_tag && matches!(reply.kind, AnswerKind::Several(_)) {
        return None;
    }
    let boxes = (statement.marker == AnswerMarker::Boxed)
        .then(|| second_answer::boxes_beside(reply.text, statement.place.start));
    if let Some(boxes) = boxes.filter(|boxes| boxes.iter().any(|other| *other != inner)) {
        let answers = match reply.kind {
            AnswerKind::Open(answers) => answers,
            AnswerKind::Several(choices) => {
                return FoundAnswer::several(&boxes.join(", "), choices);
            }
            AnswerKind::Choice(choices) => {
                let index = choice::named(inner, choices)?;
                let agree = boxes.iter().all(|other| choice::named(other, choices) == Some(index));
                return agree.then(|| FoundAnswer::choice(index, inner));
            }
        };
        let all = boxes.join(", ");
        return Some(FoundAnswer::new(open::bare(&all, *answers)?, &all));
    }
    // In `(\boxed{1, 2})` the box holds a point.
    let is_point = inner.contains(',') && reply.text[..statement.place.start].ends_with('(');
    if is_point && let AnswerKind::Open(answers) = reply.kind {
        let point = format!("({inner})");
        return Some(FoundAnswer::new(open::bare(&point, *answers)?, &point));
    }
    // In a box, `5!` is no exclamation.
    if reply.kind.is_open()
        && inner.strip_suffix('!').is_some_and(|digits| digits.parse::<u32>().is_ok())
    {
        return Some(FoundAnswer {
            canonical: open::CanonicalAnswer::new(inner),
            written: inner.into(),
        });
    }
    let canonical = match reply.kind {
        _ if statement.marker == AnswerMarker::Tag => super::in_field(inner, reply.kind)?.canonical,
        AnswerKind::Choice(choices) => {
            return Some(FoundAnswer::choice(choice::named(inner, choices)?, inner));
        }
        AnswerKind::Several(choices) => return FoundAnswer::several(inner, choices),
        AnswerKind::Open(answers) => {
            open::bare(inner, *answers).filter(|_| !open::is_placeholder(inner))?
        }
    };
    Some(FoundAnswer::new(canonical, inner))
}

fn after_key(rest: &str, kind: &AnswerKind) -> Option<FoundAnswer> {
    let unescaped = first_line(rest).replace("\\\"", "\"");
    let text = match unescaped.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?.0.to_owned(),
        None => json::opening_value(rest).filter(Value::is_number)?.to_string(),
    };
    super::in_field(&text, kind)
}

fn on_line(reply: Prose, statement: &AnswerStatement, rest: &str) -> Option<FoundAnswer> {
    let marker = &reply.text[statement.place.clone()];
    let line = first_line(rest);
    if *reply.kind == AnswerKind::Open(OpenAnswers::Exact) {
        // In a sentence the full stop is the sentence's; after a label it may be the answer's.
        let line =
            if marker.ends_with(':') { line } else { line.strip_suffix('.').unwrap_or(line) };
        let canonical = open::stated(line, OpenAnswers::Exact, line)
            .filter(|_| matches!(statement.marker, AnswerMarker::Answer | AnswerMarker::Tag))?;
        return Some(FoundAnswer { canonical, written: line.to_owned() });
    }
    let line = without_fillers(line);
    match (reply.kind, statement.marker) {
        (AnswerKind::Choice(choices), AnswerMarker::Stance | AnswerMarker::Rating) => {
            let clause = unquoted(first_clause(line));
            let index =
                choice::whole(clause, choices).or_else(|| choice::leading_label(line, choices));
            Some(FoundAnswer::choice(index?, clause))
        }
        (AnswerKind::Choice(choices), _) if names_several(line, rest, choices) => None,
        (AnswerKind::Choice(choices), _) => {
            Some(FoundAnswer::choice(choice_in(line, choices)?, unquoted(first_clause(line))))
        }
        (AnswerKind::Several(choices), _) => several_below(line, rest, choices),
        // In a word problem, "the total score is 352" is a step on the way to the conclusion.
        (AnswerKind::Open(_), AnswerMarker::Rating) if is_working(line, rest) => None,
        (AnswerKind::Open(answers), AnswerMarker::Rating) => {
            let mark = first_clause(line)
                .split('/')
                .next()?
                .split(" out of ")
                .next()?
                .trim_matches(['*', '[', ']']);
            Some(FoundAnswer::new(
                open::bare(mark, *answers).filter(|mark| mark.is_number())?,
                mark,
            ))
        }
        (AnswerKind::Open(answers), marker_kind) => {
            // Swahili names the thing before its number, as in "kurasa 35".
            let is_swahili = marker.to_lowercase().starts_with("jibu");
            let counted = is_swahili.then(|| claim::of_sentence(line, "")).flatten();
            let opening = || given::opening(rest, *answers, reply.text);
            let found = counted.map(FoundAnswer::from).or_else(opening);
            if marker_kind == AnswerMarker::Answer && marker.ends_with(':') {
                return labelled_answer(found, rest, *answers);
            }
            let found = found?;
            let is_plain = match marker_kind {
                AnswerMarker::Hashes => found.canonical.is_number(),
                AnswerMarker::Stance => is_position(marker, &found),
                _ => true,
            };
            is_plain.then_some(found)
        }
    }
}

fn is_working(line: &str, rest: &str) -> bool {
    let concludes_with_number = |last: &str| {
        CONCLUSIONS.strip_from_start(last).is_some() && last.contains(char::is_numeric)
    };
    first_clause(line).contains('=')
        || sentences(rest).into_iter().skip(1).any(concludes_with_number)
}

/// Whether a marker gives more than one option, or heads a list of them.
pub(super) fn names_several(line: &str, rest: &str, choices: &[String]) -> bool {
    const MIN_LISTED: usize = 3;
    let lines = rest.trim_start().lines().take(MIN_LISTED);
    let labelled = lines.filter(|line| choice::split_label(line, choices.len()).is_some());
    if rest.starts_with(['\n', '\r']) && labelled.count() == MIN_LISTED {
        return true;
    }
    // Most answers are one letter, with no option below it.
    let paragraph = rest.trim_start().split("\n\n").next().unwrap_or_default();
    line.len() > 1
        && several_below(line, paragraph, choices)
            .is_some_and(|set| set.canonical.answer.contains(','))
}

/// The options on a line. If that has only one, the lines below it may go on with the list.
fn several_below(line: &str, rest: &str, choices: &[String]) -> Option<FoundAnswer> {
    let first = options_on(line, choices).or_else(|| options_on(first_clause(line), choices))?;
    let mut listed = vec![first];
    if several::named(first, choices)?.len() == 1 {
        let below = rest.split_once(line).map_or("", |(_, below)| below).lines().skip(1);
        let filled = below.filter(|line| !line.trim().is_empty()).take(choices.len());
        listed.extend(filled.map_while(|line| options_on(line, choices)));
    }
    FoundAnswer::several(&listed.join(", "), choices)
}

/// A line that only names options, without any remark on them.
fn options_on<'a>(line: &'a str, choices: &[String]) -> Option<&'a str> {
    let line = prefix(line, MAX_SENTENCE_BYTES);
    let unexplained = line.split(", which").next()?;
    [line, unexplained].into_iter().find(|part| several::named(part, choices).is_some())
}

/// Whether what follows a stance is an answer, and not a step such as "we choose 3 of the balls".
fn is_position(marker: &str, found: &FoundAnswer) -> bool {
    let marker = marker.to_lowercase();
    let written = &found.written;
    let is_value = found.canonical.is_number() && words(written).count() <= 1;
    let is_name =
        open::is_name(written) && !written.contains(char::is_numeric) && !is_ordinal(written);
    let is_step = marker.starts_with("we") && !marker.contains("answer");
    !is_step && (is_value || is_name || choice::truth(written).is_some())
}

/// Drops "still" and "clearly", and the first half of "not B but C".
pub(super) fn without_fillers(mut line: &str) -> &str {
    let is_lower = |line: &str| !line.starts_with(char::is_uppercase);
    line = line.trim_start_matches([',', '，', '、', ' ']);
    while let Some(rest) = FILLERS
        .strip_from_start(line)
        .filter(|rest| is_lower(line) && !undecorated(rest).is_empty())
    {
        line = rest.trim_start_matches([',', ':', ' ']);
    }
    let corrected =
        line.strip_prefix("not ").and_then(|rest| first_sentence(rest).split_once(" but "));
    corrected
        .filter(|(denied, _)| denied.split(' ').count() <= 2)
        .map_or(line, |(_, instead)| instead)
}

pub(super) fn unquoted(clause: &str) -> &str {
    // A formula keeps its marks, which tell its letters from words.
    let has_formula = clause.contains("\\(");
    let clause =
        if has_formula { clause.trim_matches(['*', ' ', '.', ',']) } else { undecorated(clause) };
    let unpaired = clause.matches('"').count() == 1;
    if unpaired { clause.trim_matches('"') } else { clause }
}

/// The choice that a line after a marker gives.
pub(super) fn choice_in(line: &str, choices: &[String]) -> Option<usize> {
    let line = prefix(line, MAX_SENTENCE_BYTES);
    let clause = unquoted(first_clause(line));
    choice::whole(line, choices)
        .or_else(|| choice::whole(clause, choices))
        .or_else(|| choice::leading_label(line, choices))
        .or_else(|| choice::whole(open::verdict(line)?, choices))
        .or_else(|| {
            let mentions = choice::mentions(clause, choices);
            let before = clause[..mentions.first()?.place.start].trim_end_matches([' ', '(', '*']);
            let is_given = unmarked::is_plain(clause) && RELATIONS.strip_from_end(before).is_none();
            choice::sole(&mentions).filter(|_| is_given)
        })
}
