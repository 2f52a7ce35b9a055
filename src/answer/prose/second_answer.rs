//! A second answer that stands right beside the first.

use std::sync::LazyLock;

use regex::Regex;

use super::FoundAnswer;
use super::statement::first_line;
use crate::answer::sentence::{MAX_SENTENCE_BYTES, first_sentence};
use crate::answer::vocabulary::SUCCESSIONS;
use crate::answer::wording::{braced, prefix, suffix, undecorated};
use crate::answer::{AnswerKind, OpenAnswers, choice, label, list, open};

/// What joins two boxes into one answer, as in `\boxed{1} and y = \boxed{2}`.
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    let space = r"[\s$\\()\[\]]*";
    let joint = r"(?:,|,? ?(?:\\text\{ ?)?(?:and|or)(?: ?\})?)";
    Regex::new(&format!("^{space}{joint}?{space}(?:[a-z] ?= ?)?$")).expect("a valid pattern")
});

/// The contents of the box at `start`, and of those that are listed with it.
pub(super) fn boxes_beside(text: &str, start: usize) -> Vec<&str> {
    let from = start - suffix(&text[..start], MAX_SENTENCE_BYTES).len();
    let near = prefix(&text[from..], 2 * MAX_SENTENCE_BYTES);
    let mut listed = Vec::new();
    let mut end = 0;
    for (at, marker) in near.match_indices("\\boxed") {
        let Some((inner, after)) = braced(near[at + marker.len()..].trim_start()) else { continue };
        if !near.get(end..at).is_some_and(|between| JOINT.is_match(between)) {
            if from + at > start {
                break;
            }
            listed.clear();
        }
        listed.push(inner);
        end = near.len() - after.len();
    }
    listed
}

/// Whether a later sentence calls a further option right, as "C is also correct" does.
fn adds_option(found: &FoundAnswer, text: &str, choices: &[String]) -> bool {
    static ALSO_RIGHT: LazyLock<Regex> = LazyLock::new(|| {
        let right = "(?:correct|right|true)";
        Regex::new(&format!(
            r"\b([A-Z])\)? is (?:also {right}|{right} (?:too|as well))(?:$|[.!\n])"
        ))
        .expect("a valid pattern")
    });
    ALSO_RIGHT.captures_iter(text).any(|added| {
        let is_option = choice::index_of(&added[1], choices.len()).is_some();
        is_option && !found.canonical.answer.contains(&added[1])
    })
}

/// Whether the text that gives an answer ends in another, as `B -> C` and `42; 43` do.
pub(super) fn follows(found: &FoundAnswer, text: &str, kind: &AnswerKind) -> bool {
    let text = prefix(text, MAX_SENTENCE_BYTES);
    let line = first_line(text);
    let sentence = first_sentence(line);
    if !kind.is_open() && adds_option(found, text, kind.choices()) {
        return true;
    }
    // What a list holds is part of the answer.
    if kind.is_open() && list::parts(&found.written).len() > 1 {
        return false;
    }
    let is_other = |text: &str| {
        let text = undecorated(text);
        let other = match kind {
            AnswerKind::Choice(choices) => choice::whole(text, choices).map(label),
            AnswerKind::Several(_) | AnswerKind::Open(OpenAnswers::Exact | OpenAnswers::Long) => {
                None
            }
            AnswerKind::Open(answers) => open::bare(text, *answers)
                .filter(|other| {
                    if found.canonical.is_number() {
                        other.is_number()
                    } else {
                        open::is_name(text) && !found.written.contains(text)
                    }
                })
                .map(|other| other.answer),
        };
        other.is_some_and(|other| other != found.canonical.answer)
    };
    let joint = SUCCESSIONS.places(sentence).into_iter().map(|place| place.end).max();
    let next_line = text.split_once(line).map_or("", |(_, below)| first_line(below));
    let second_label = || {
        let AnswerKind::Choice(choices) = kind else { return None };
        let (index, after) = choice::split_label(sentence, choices.len())?;
        let after = undecorated(after.trim_start_matches([' ', '+']));
        let is_own_text = undecorated(&choices[index]).eq_ignore_ascii_case(after);
        let (_, rest) = choice::split_label(after, choices.len())?;
        (rest.is_empty() && !is_own_text).then_some(after)
    };
    let (listed, below) = match kind {
        AnswerKind::Choice(choices) if !choices.iter().any(|choice| choice.contains(',')) => {
            let is_label = undecorated(next_line).len() == 1;
            (sentence.split_once(',').map(|(_, rest)| rest), is_label.then_some(next_line))
        }
        // A number on the next line may be a confidence.
        _ => (None, None),
    };
    let succeeding = joint.map(|end| &sentence[end..]);
    let offered = [succeeding, next_line.strip_prefix("or "), second_label(), listed, below];
    offered.into_iter().flatten().any(is_other)
}
