//! Which of a clause's values is its result.

use super::{Place, Sentence, without_fillers};
use crate::answer::vocabulary::{
    ALTERNATIVES, CONCLUSIONS, LINKS, NAMINGS, PREPOSITIONS, SUBORDINATORS,
};
use crate::answer::wording::{WordList, undecorated, words};
use crate::answer::{formula, list, open};

static SOLVED: WordList = WordList::new("true when|satisfied when|holds when|true for");

/// One value, or a list of them.
pub(super) struct AssertedValue {
    pub place: Place,
    /// Whether a verb such as "is" gives it. Otherwise an equation gives only its right side.
    pub is_linked: bool,
    /// Whether the sentence writes it twice, as in "1/8 or 12.5%".
    pub is_restated: bool,
}

pub(super) fn asserted_value(
    sentence: &Sentence,
    clause: &Place,
    working: &str,
) -> Option<AssertedValue> {
    let mut linked = sentence.values_in(clause);
    let has_choice = linked.len() > 1;
    // In "it costs $9 to tile a floor that is 3 by 4", the verb only describes the floor.
    let describes =
        |value: &Place| has_choice && sentence.text[..value.start].ends_with(" that is ");
    linked.retain(|value| sentence.is_linked(value) && !describes(value));
    let subject =
        subject_of(sentence, clause).or_else(|| duration_found(sentence, clause, working));
    let is_linked = !linked.is_empty() && subject.is_none();
    let place = if let Some(subject) = subject {
        subject
    } else if is_linked {
        after_main_verb(sentence, clause, &linked)?
    } else {
        without_link(sentence, clause, working)?
    };
    with_neighbours(sentence, AssertedValue { place: place.clone(), is_linked, is_restated: false })
}

/// The 7 of "So 7 is the least n for which 2^n is 128".
fn subject_of<'a>(sentence: &'a Sentence, clause: &Place) -> Option<&'a Place> {
    let first = *sentence.values_in(clause).first()?;
    let opens = words(&sentence.text[clause.start..first.start]).all(|word| CONCLUSIONS.has(word));
    let is_named = sentence.text[first.end..].starts_with(" is the ")
        && !sentence.text[first.end..].starts_with(" is the same");
    (opens && is_named && sentence.at(first).contains(char::is_numeric)).then_some(first)
}

/// The 16 of "So the tree will be 36 feet tall in 16 years", if the working ended with it.
fn duration_found<'a>(sentence: &'a Sentence, clause: &Place, working: &str) -> Option<&'a Place> {
    let [_, last] = sentence.values_in(clause)[..] else { return None };
    let lead = &sentence.text[..last.start];
    let is_duration = lead.ends_with(" in ") || lead.ends_with(" after ");
    let is_last_result = last_arrival_at(sentence.at(last), working)? == working.rfind('=')?;
    (is_duration && is_last_result).then_some(last)
}

/// `None` for two results, as in "the length is 6 and the width is 4".
fn after_main_verb<'a>(
    sentence: &Sentence,
    clause: &Place,
    linked: &[&'a Place],
) -> Option<&'a Place> {
    let [first, .., last] = *linked else { return linked.first().copied() };
    // In "the chance that the sum is 7 is 1/6", the first verb is not the sentence's own.
    let is_nested = SUBORDINATORS.occur_in(&sentence.text[clause.start..first.start]);
    if is_nested || sentence.at(last).starts_with('=') {
        return Some(last);
    }
    let between = &sentence.text[first.end..last.start];
    (!between.contains(" and ") || SUBORDINATORS.occur_in(between)).then_some(first)
}

/// The result of a clause such as "Ann can pick 2 hats and 3 coats in 6 ways".
fn without_link<'a>(sentence: &'a Sentence, clause: &Place, working: &str) -> Option<&'a Place> {
    let values = sentence.values_in(clause);
    let lead = |value: &Place| without_fillers(&sentence.text[clause.start..value.start]);
    let is_amount = |text: &str| text.contains(char::is_numeric) || text.contains("pi");
    let amounts: Vec<&Place> =
        values.iter().copied().filter(|value| is_amount(sentence.at(value))).collect();

    let named = amounts.iter().find(|value| NAMINGS.strip_from_end(lead(value)).is_some());
    // In "2^n = 8 is true when n = 3", the condition is what was asked for.
    let solution = values.iter().find(|value| SOLVED.strip_from_end(lead(value)).is_some());
    let equation = solution.or(values.iter().find(|value| sentence.at(value).contains('=')));
    let worked_out = amounts
        .iter()
        .filter_map(|value| Some((last_arrival_at(sentence.at(value), working)?, value)))
        .max_by_key(|(at, _)| *at)
        .map(|(_, value)| value);
    if let Some(value) = named.or(equation).or(worked_out) {
        return Some(value);
    }

    let mut objects = amounts.clone();
    objects.retain(|value| PREPOSITIONS.strip_from_end(lead(value)).is_none());
    match (&amounts[..], &objects[..]) {
        ([only], _) | (_, [only]) => Some(only),
        // In "it takes 10 seconds to run 50 meters", the second amount only says what for.
        (_, [first, second, ..])
            if PREPOSITIONS.occur_in(&sentence.text[first.end..second.start]) =>
        {
            Some(first)
        }
        _ => None,
    }
}

/// Where the working last has this value after a sign `=`.
fn last_arrival_at(value: &str, working: &str) -> Option<usize> {
    let result = format!("= {}", undecorated(value).trim_start_matches(['\\', '$']));
    let is_whole = |at: &usize| {
        let after = working[at + result.len()..].trim_start_matches(['.', ',']);
        !after.starts_with(char::is_numeric)
    };
    working.rmatch_indices(&result).map(|(at, _)| at).find(is_whole)
}

/// The value with those that are listed after it. `None` if they are rivals, as in "is 4 or 5".
fn with_neighbours(sentence: &Sentence, mut value: AssertedValue) -> Option<AssertedValue> {
    const MAX_JOINT_WORDS: usize = 3;
    let lead = sentence.text[..value.place.start].trim_end_matches([':', ' ']);
    let is_plural = without_fillers(lead).ends_with(" are");
    let is_condition = lead.ends_with(" if") || lead.ends_with(" when");
    let start = value.place.start;
    let mut end = value.place.end;
    for next in sentence.values.iter().filter(|next| next.start > start) {
        let so_far = sentence.at(&value.place);
        let between = &sentence.text[end..next.start];
        let joint = without_fillers(between).trim_matches([',', ' ', '(', '*']);
        let after = &sentence.text[next.end..];
        let are_assignments = list::unknown(so_far).and(list::unknown(sentence.at(next))).is_some();
        let is_alternative = ALTERNATIVES.strip_from_end(joint).is_some()
            && words(joint).count() <= MAX_JOINT_WORDS
            && !PREPOSITIONS.occur_in(joint);
        if is_alternative && !are_assignments && !is_plural {
            let exact = formula::more_exact(open::result_of_working(so_far), sentence.at(next))?;
            if exact == sentence.at(next) {
                value.place = next.clone();
            }
            value.is_restated = true;
            end = next.end;
            continue;
        }
        let opens_clause = words(after).next().is_some_and(|word| LINKS.has(word));
        let is_listed =
            matches!(joint, "" | "and" | "or") && !between.starts_with(" (") && !opens_clause;
        if is_condition && between == ", " {
            value.place = next.clone();
            break;
        }
        if !is_listed || value.is_restated || !value.is_linked && !are_assignments {
            break;
        }
        end = next.end;
        value.place.end = end;
        value.is_linked = true;
    }
    Some(value)
}
