//! The value or name that a reply concludes with, where no marker announces it.

use super::FoundAnswer;
use super::name::{asserted_name, closing_name, closing_value};
use super::unmarked::{closing_verdict, concluding_part, refers_back};
use crate::answer::sentence::{doubts, sentences};
use crate::answer::vocabulary::{CONCLUSIONS, ENDORSEMENTS, PEERS, RETRACTIONS};
use crate::answer::wording::{WordList, words};
use crate::answer::{OpenAnswers, claim, decimal_comma, list, maths, open};

/// A conclusion is looked for no further from the end than this.
const MAX_CLOSING_SENTENCES: usize = 12;

/// A sentence that opens so remarks on what came before.
static REMARKS: WordList = WordList::new(
    "note|notice|however|also|additionally|alternatively|in fact|for example|we can also|indeed|\
     of course|please",
);

/// A sentence with one of these tests a result, so its own values are none.
static CHECKS: WordList = WordList::new(
    "to check|to verify|check:|checking,|checking the|verification:|me check|me verify|let's check|let's verify|\
     we can check|we can verify|back,|which is correct|which matches|checks out|as expected",
);

/// These turn down whatever came before.
static DISMISSALS: WordList = WordList::new("that is wrong|that's wrong|that is incorrect");

/// A sentence with one of these is about the discussion, and not about the task.
static TALK: WordList = WordList::new(
    "i|my|important|essential|crucial|always|double-check|hope|thank*|solution*|answer*|agent*|\
     reasoning|approach*|method*",
);

pub(super) fn of_open_task(text: &str, answers: OpenAnswers) -> Option<FoundAnswer> {
    let text = maths::inlined(text);
    let all = sentences(&text);
    let last = *all.last()?;
    if let Some(word) = closing_verdict(last) {
        return Some(FoundAnswer::new(open::bare(word, answers)?, word));
    }
    let is_led = CONCLUSIONS.strip_from_start(last).is_some();
    if is_led && let Some(name) = closing_value(last).or_else(|| closing_name(last)) {
        return Some(FoundAnswer::new(open::bare(name, answers)?, name));
    }
    // "It was founded in 1913" is about an answer that came before.
    let is_about_name = all.len() > 1
        && asserted_name(all[0]).is_some()
        && !all[..all.len() - 1].iter().any(|sentence| sentence.contains(char::is_numeric))
        && !is_led;
    let value = (!is_about_name && answers != OpenAnswers::Text).then(|| value(&text, &all));
    value.flatten().or_else(|| {
        let name = name(&all)?;
        Some(FoundAnswer::new(open::bare(name, answers)?, name))
    })
}

/// The value that a worked solution ends with, where one stands in an answer's place.
pub(super) fn of_solution(text: &str) -> Option<FoundAnswer> {
    let text = maths::inlined(text);
    let mut all = sentences(&text);
    all.retain(|sentence| !sentence.trim_start_matches('*').starts_with("Confidence"));
    let [first, .., last] = all[..] else { return None };
    let is_working = |sentence: &str| sentence.contains('=') && list::unknown(sentence).is_none();
    let is_solution = (open::is_sentence(first) || is_working(first))
        && (CONCLUSIONS.strip_from_start(last).is_some()
            || is_working(last) && (is_working(first) || claim::of_sentence(first, "").is_none()));
    is_solution.then(|| value(&text, &all))?
}

/// The value of the last sentence that gives one in the writer's own voice. Talk may follow it, as may
/// remarks and a review of other agents. A value in those counts only where no conclusion has one.
fn value(text: &str, all: &[&str]) -> Option<FoundAnswer> {
    let mut in_remark = None;
    let mut has_passed_a_value = false;
    let mut has_passed_only_talk = true;
    for sentence in all.iter().rev().take(MAX_CLOSING_SENTENCES) {
        let found = value_of(sentence, text);
        let retracts =
            RETRACTIONS.strip_from_start(sentence).is_some() || DISMISSALS.occur_in(sentence);
        if found.is_none() && retracts {
            return None;
        }
        let is_led = CONCLUSIONS.strip_from_start(sentence).is_some();
        if !is_led && CHECKS.occur_in(sentence) {
            continue;
        }
        let concludes = is_led || sentence.contains("answer");
        let is_remark = REMARKS.strip_from_start(sentence).is_some()
            && !sentence.contains("final answer")
            || refers_back(sentence) && !concludes;
        let is_talk = TALK.occur_in(sentence) && !sentence.contains(" no solution");
        if is_remark || !is_led && reviews_others(sentence) {
            in_remark = in_remark.or(found.filter(|_| !has_passed_a_value));
            continue;
        }
        match found {
            Some(found) if concludes => return Some(found),
            // "So the least is 8. The numbers are 8, 10 and 12." only illustrates its conclusion.
            Some(found) if illustrates(&found, sentence, all, text) => {}
            Some(found) if !has_passed_a_value && has_passed_only_talk => {
                return in_remark.or(Some(found));
            }
            // A conclusion that gives no value, such as "So there is no solution", has the last word.
            None if is_led && !is_talk => break,
            _ => {}
        }
        has_passed_a_value |= !maths::values(sentence).is_empty();
        has_passed_only_talk &= is_talk;
    }
    in_remark
}

/// Whether a list holds the value that the sentence before it concluded with.
fn illustrates(found: &FoundAnswer, sentence: &str, all: &[&str], text: &str) -> bool {
    let earlier = all.iter().take_while(|other| !std::ptr::eq(**other, sentence));
    let concluding = earlier
        .last()
        .filter(|before| CONCLUSIONS.strip_from_start(before).is_some() && before.contains(" is "));
    let concluded = concluding.and_then(|before| value_of(before, text));
    let parts = list::parts(&found.canonical.answer);
    concluded
        .is_some_and(|value| parts.len() > 1 && parts.contains(&value.canonical.answer.as_str()))
}

/// `sentence` is a slice of `text`.
fn value_of(sentence: &str, text: &str) -> Option<FoundAnswer> {
    let working = &text[..sentence.as_ptr().addr() - text.as_ptr().addr()];
    let agreed = sentence.split_once(": ").filter(|(lead, _)| lead.starts_with("I agree"));
    let sentence = agreed.map_or(sentence, |(_, agreed)| agreed);
    let respelled = decimal_comma::by_language(sentence, text);
    claim::of_sentence(respelled.as_deref().unwrap_or(sentence), working).map(FoundAnswer::from)
}

fn reviews_others(sentence: &str) -> bool {
    const MAX_SUBJECT_WORDS: usize = 6;
    let subject: Vec<&str> = words(sentence).take(MAX_SUBJECT_WORDS).collect();
    PEERS.occur_in(&subject.join(" ")) && !ENDORSEMENTS.occur_in(sentence)
}

fn name<'a>(all: &[&'a str]) -> Option<&'a str> {
    let (first, later) = all.split_first()?;
    let last = all.last()?;
    if later.is_empty() || CONCLUSIONS.strip_from_start(last).is_some() {
        return asserted_name(concluding_part(last)).filter(|_| !last.contains(char::is_numeric));
    }
    let has_rivals =
        later.iter().any(|sentence| RETRACTIONS.occur_in(sentence) || doubts(sentence));
    let has_numbers = all[..later.len()].iter().any(|sentence| sentence.contains(char::is_numeric));
    asserted_name(first).filter(|_| !has_rivals && !has_numbers && refers_back(later[0]))
}
