//! The clause of a sentence that holds its result.

use super::{Place, Sentence};
use crate::answer::sentence::is_subordinate;
use crate::answer::vocabulary::{CONNECTIVES, LINKS};
use crate::answer::wording::words;

const CLAUSE_OPENINGS: [&str; 10] = [
    ", ",
    "; ",
    " (",
    " because ",
    " since ",
    " so ",
    " but ",
    " instead of ",
    " rather than ",
    " and not ",
];

/// The first main clause that has a value, counting from the last "so" or "but" that has one after it.
pub(super) fn main(sentence: &Sentence) -> Option<Place> {
    let mut main = None;
    let mut subordinate = None;
    let mut is_after_turn = false;
    for clause in clauses(sentence) {
        let text = sentence.at(&clause).trim_start_matches([',', ';', ' ', '*']);
        let text = text.strip_prefix("and ").unwrap_or(text);
        let after_turn = CONNECTIVES.strip_from_start(text);
        // After a list, "and the smallest is 1" picks from it.
        let follows_list = main.as_ref().is_some_and(|main| is_listing(sentence, main));
        is_after_turn |=
            after_turn.is_some() || follows_list || text.starts_with("we can conclude");
        let text = after_turn.unwrap_or(text);
        let Some(first) = sentence.values_in(&clause).first().copied() else { continue };
        let is_aside = text.starts_with('(') && first.start > clause.start + 1;
        let goes_on = text.starts_with("which ") && carries_working_on(sentence, &clause);
        if !goes_on && (is_aside || is_subordinate(text)) {
            subordinate = Some(clause);
        } else if goes_on || is_after_turn || main.is_none() {
            main = Some(clause);
            is_after_turn = false;
        }
    }
    main.or(subordinate)
}

/// "…, which simplifies to 1/12" gives the result, where "…, which is 0.08" only rounds it.
fn carries_working_on(sentence: &Sentence, clause: &Place) -> bool {
    const MAX_UNIT_WORDS: usize = 2;
    let [value] = sentence.values_in(clause)[..] else { return false };
    let lead = sentence.text[clause.start..value.start].trim_end();
    let rest = sentence.text.get(value.end..clause.end).unwrap_or_default();
    LINKS.strip_from_end(lead).is_some()
        && words(rest).count() <= MAX_UNIT_WORDS
        && !sentence.at(value).contains(['.', '%'])
}

fn is_listing(sentence: &Sentence, clause: &Place) -> bool {
    let text = sentence.at(clause);
    text.contains(" are ")
        && !text.contains("here are ")
        && sentence.text[clause.end..].starts_with(", and ")
        && sentence.values_in(clause).len() > 1
}

fn clauses(sentence: &Sentence) -> Vec<Place> {
    let mut starts = vec![0, sentence.text.len()];
    for opening in CLAUSE_OPENINGS {
        for (at, _) in sentence.text.match_indices(opening) {
            let is_in_value = sentence.values.iter().any(|value| value.contains(&(at + 1)));
            let is_in_list = opening == ", " && is_between_values(sentence, at);
            // "So that" and a comma before the verb leave the subject unfinished.
            let goes_on =
                [" so that ", ", is "].iter().any(|words| sentence.text[at..].starts_with(words));
            if !is_in_value && !is_in_list && !goes_on {
                starts.push(at);
            }
        }
    }
    starts.sort_unstable();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Whether a comma is one of those in "2, 3, and 6".
fn is_between_values(sentence: &Sentence, comma: usize) -> bool {
    let rest = &sentence.text[comma + ", ".len()..];
    let next =
        sentence.text.len() - rest.trim_start_matches("and ").trim_start_matches("or ").len();
    sentence.values.iter().any(|value| value.end == comma)
        && sentence.values.iter().any(|value| value.start == next)
}
