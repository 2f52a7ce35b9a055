//! The answer in the clause that states it, which may qualify it or be a whole sentence.

use super::phrase::prose_words;
use super::{CanonicalAnswer, bare, explained_verdict, is_name, is_sentence, value, verdict};
use crate::answer::refusal::is_refusal;
use crate::answer::sentence::{doubts, doubts_what_precedes, is_subordinate};
use crate::answer::vocabulary::{ALTERNATIVES, APPROXIMATIONS, CLOSING_VERBS, HEDGES, REJECTIONS};
use crate::answer::wording::{is_one_of, undecorated, words};
use crate::answer::{OpenAnswers, canonical, claim, decimal_comma, list, maths};

/// The answer in the clause that states it. `context` is the reply, which tells how its language
/// writes numbers and what its working arrived at.
pub fn stated(text: &str, answers: OpenAnswers, context: &str) -> Option<CanonicalAnswer> {
    if !text.starts_with('0') && text.parse::<u64>().is_ok() && !text.starts_with('+') {
        return Some(CanonicalAnswer::new(text));
    }
    let declines = || is_refusal(text) || text.starts_with("I ") && doubts(text) && !is_name(text);
    if is_placeholder(text) || answers != OpenAnswers::Exact && declines() {
        return None;
    }
    if matches!(answers, OpenAnswers::Exact | OpenAnswers::Long | OpenAnswers::Text) {
        return bare(text, answers);
    }
    let text = text.trim().trim_start_matches([',', ':']).trim_start();
    let respelled = decimal_comma::by_language(text, context);
    let text = respelled.as_deref().unwrap_or(text);
    let text = CLOSING_VERBS.strip_from_end(undecorated(text)).unwrap_or(text);
    let is_formula = maths::formulas(text)
        .first()
        .is_some_and(|formula| formula.len() == text.trim_end_matches('.').len());
    if let Some(word) = explained_verdict(text) {
        return bare(word, answers);
    }
    let number = |text: &str| value(text).filter(CanonicalAnswer::is_number);
    let claimed = || claim::of_announced(text, context).map(|claim| claim.canonical);
    let whole = bare(text, answers);
    let offers_two = |place: std::ops::Range<usize>| {
        let first = &text[..place.start];
        let is_value = number(first).is_some()
            || !canonical::is_prose(first) && first.contains(char::is_numeric);
        is_value && text[place.end..].contains(char::is_numeric)
    };
    if text.contains(char::is_numeric) && ALTERNATIVES.places(text).into_iter().any(offers_two) {
        // In maths, "-2 or 3" gives both roots, and "x < 1 or x > 2" one region.
        let is_set = answers == OpenAnswers::Math
            || text.contains(['<', '>', '≤', '≥'])
            || text.contains("\\le")
            || text.contains("\\ge");
        return claimed().or(whole.filter(|_| is_set));
    }
    if list::is_of_words(text) || whole.as_ref().is_some_and(CanonicalAnswer::is_number) {
        return whole;
    }
    let qualified = APPROXIMATIONS.strip_from_start(undecorated(text));
    let unsigned = ["minus ", "negative "].iter().find_map(|sign| text.strip_prefix(sign));
    if let Some(found) = unsigned.and_then(|digits| number(&format!("-{digits}"))) {
        return Some(found);
    }
    if let Some(found) = qualified.or(without_aside(text)).and_then(number) {
        return Some(found);
    }
    // A number in a closing bracket, or after "No,", is never the answer by itself.
    let main = text
        .strip_suffix(')')
        .and_then(|text| text.split_once(" ("))
        .map_or(text, |(main, _)| main);
    let is_worded =
        !is_formula && prose_words(main) > 0 && (is_sentence(main) || is_described_value(main));
    if !is_worded || maths::values(main).is_empty() || verdict(text).is_some() {
        return whole;
    }
    claimed().or(whole.filter(|_| !doubts(text)))
}

/// Whether a text opens with a value and goes on in words, as "4.5 to the nearest tenth" does.
/// "6 feet 2 inches" and "12 m and 30 m" go on with more of the answer.
fn is_described_value(text: &str) -> bool {
    let values = maths::values(text);
    let Some(first) = values.first() else { return false };
    let lead = text[..first.start].trim_matches(['*', ' ']);
    let opens = matches!(APPROXIMATIONS.strip_from_start(lead).unwrap_or(lead), "" | "a" | "an");
    let until = values.get(1).map_or(text.len(), |second| second.start);
    let description = text[first.end..until].trim_start_matches(['*', ' ']);
    let is_list =
        values.len() > 1 && (words(description).count() < 2 || list::parts(text).len() > 1);
    let is_unit = words(description).count() < 2
        && text[first.clone()].bytes().all(|byte| byte.is_ascii_digit());
    let describes = description.starts_with(char::is_lowercase)
        || description.strip_prefix(", ").is_some_and(is_subordinate);
    opens && !is_list && !is_unit && describes
}

/// What precedes a closing remark, unless the remark takes it back or adds to it.
pub fn without_aside(text: &str) -> Option<&str> {
    let text = undecorated(text);
    let bracketed = text.strip_suffix(')').and_then(|text| text.split_once(" ("));
    let apposed = || {
        [" - the ", " - a ", " - it ", ", a ", ", an "]
            .iter()
            .find_map(|mark| text.split_once(mark))
    };
    let (head, aside) = bracketed.or_else(apposed)?;
    // Brackets after a word hold a remark, but in `2 (x + 1)` they hold a factor and in "(A) and (C)" a label.
    let is_remark = (words(aside).any(|word| word.len() > 1)
        || words(head).last().is_some_and(|word| word.len() > 1) && aside.len() > 1)
        && !head.contains(['\\', '+', '=', '^']);
    let is_offer = ALTERNATIVES.strip_from_start(aside).is_some()
        || aside.starts_with("and ")
        || ALTERNATIVES.strip_from_end(head).is_some();
    // A longer remark may deny something else, as "7 is not even" does.
    let may_turn_down =
        words(aside).count() <= 2 || REJECTIONS.occur_in(aside) || HEDGES.occur_in(aside);
    let turns_down = may_turn_down && doubts_what_precedes(aside);
    (is_remark && !turns_down && !is_offer).then_some(head)
}

/// The blank of a form, such as `<the final answer alone>` or `[your answer]`.
pub fn is_placeholder(text: &str) -> bool {
    let text = undecorated(text);
    let bracketed =
        text.len() > 2 && matches!(text.as_bytes(), [b'<', .., b'>'] | [b'[', .., b']']);
    let names_a_blank =
        |word| is_one_of(word, &["answer", "label", "number", "text", "letter", "choice", "value"]);
    let lower = text.to_lowercase();
    matches!(text, "TBD" | "TODO" | "null")
        || bracketed && !text.contains(['"', '\'', '/']) && words(text).any(names_a_blank)
        || ["your answer", "the final answer", "the label of your", "answer here"].iter().any(
            |blank| {
                lower
                    .strip_prefix(blank)
                    .is_some_and(|rest| matches!(rest, "" | " here" | " alone" | " choice"))
            },
        )
}
