//! Whether a writer gives a value as their own, and as more than a bound or a possibility.

use super::{Place, Sentence, without_fillers};
use crate::answer::sentence::{
    after_last_connective, asserts, doubts, doubts_what_precedes, is_hearsay, is_subject_doubted,
};
use crate::answer::unit;
use crate::answer::vocabulary::{
    ASIDES, BOUNDS, CONCLUSIONS, CONDITIONS, ENDORSEMENTS, LATER_BOUNDS, LINKS, NAMINGS,
    PREPOSITIONS, REJECTIONS, RELATIONS, SUBORDINATORS, VERBS,
};
use crate::answer::wording::{is_letter, last_words, words};

pub(super) fn is_affirmed(sentence: &Sentence, clause: &Place, value: &Place) -> bool {
    let text = sentence.text;
    if is_bound(sentence, value) || is_incomplete(&text[value.end..]) {
        return false;
    }
    // "My first answer of 14 is correct" and "They got the correct answer of 14" take it up.
    let is_named = NAMINGS.strip_from_end(text[..value.start].trim_end()).is_some();
    if is_named && ENDORSEMENTS.occur_in(text) && !doubts(text) {
        return true;
    }
    let concludes = CONCLUSIONS.strip_from_start(text).is_some();
    let is_given = concludes || sentence.is_linked(value) || sentence.at(value).contains('=');
    let rest = text.get(value.end..clause.end).unwrap_or_default();
    let own_voice = clause.start - after_last_connective(&text[..clause.start]).len();
    let own_clause = &text[own_voice..clause.end];
    // Only in the Latin script is it known which words speak of the value.
    if text.contains(|symbol: char| is_letter(symbol) && symbol >= '\u{400}') {
        return asserts(own_clause) && !ASIDES.occur_in(own_clause);
    }
    if !is_given {
        let is_plain = asserts(&text[own_voice..value.end]) && !doubts_what_precedes(rest);
        return is_plain && !ASIDES.occur_in(own_clause);
    }
    // Further from the value, a "not", "or" or "least" belongs to the question that is restated.
    let lead = &text[clause.start..value.start];
    let subject = after_last_connective(lead);
    let is_supposed = !concludes && CONDITIONS.strip_from_start(text).is_some();
    // "So Betty originally had 40" sets no answer in the past.
    let is_reported = if concludes {
        is_hearsay(&subject.replace("originally", "").replace("initially", ""))
    } else {
        is_hearsay(subject)
    };
    !is_supposed
        && !is_reported
        && !is_subject_doubted(subject)
        && !doubts(predicate(lead))
        && !is_turned_down(nearest_words(rest))
}

/// Whether the value goes on after its number, as "3 out of 4" and "3 and a half" do.
fn is_incomplete(after: &str) -> bool {
    let is_operand =
        [" divided by ", " plus ", " minus "].iter().any(|word| after.starts_with(word));
    let joined = [" to ", " out of ", " with a remainder of "]
        .iter()
        .find_map(|joint| after.strip_prefix(joint));
    joined.is_some_and(|rest| rest.starts_with(char::is_numeric))
        || unit::goes_on(after)
        || is_operand
}

fn is_bound(sentence: &Sentence, value: &Place) -> bool {
    let before = sentence.text[..value.start].trim_end_matches([' ', '*']);
    let after = &sentence.text[value.end..];
    let is_last = words(after).next().is_none();
    // The "up to" of "adds up to" sets no limit.
    BOUNDS.strip_from_end(before).is_some()
        && !(before.ends_with("up to") && sentence.is_linked(value))
        || sentence.at(value).starts_with(['<', '>', '≤', '≥', '≠', '±'])
        || LATER_BOUNDS.occur_in(nearest_words(after))
        || is_last && RELATIONS.strip_from_end(before).is_some()
}

/// The words after a value that still speak of it.
fn nearest_words(after: &str) -> &str {
    let mut ends = SUBORDINATORS.places(after);
    ends.extend(PREPOSITIONS.places(after));
    // "At most" does.
    ends.retain(|place| &after[place.clone()] != "at");
    &after[..ends.into_iter().map(|place| place.start).min().unwrap_or(after.len())]
}

/// In "70 students did not pass", the denial speaks of the students and not of their number.
fn is_turned_down(after: &str) -> bool {
    let is_plural = |word: &str| word.ends_with('s') && !VERBS.has(word);
    let counts_something = words(after).next().is_some_and(is_plural);
    doubts_what_precedes(&after.replace("the least", "the"))
        && (!counts_something || REJECTIONS.occur_in(after))
}

/// The words before a value that could deny it: "cannot" in "cannot be 5", and none in "is 5".
fn predicate(lead: &str) -> &str {
    let lead = without_fillers(lead);
    let takes_helper = lead.ends_with(" be") || lead.ends_with(" to");
    match LINKS.strip_from_end(lead) {
        Some(before) if takes_helper => last_words(before, 2),
        Some(_) => "",
        None => last_words(lead, 4),
    }
}
