//! The choice that a reply opens or concludes with, where no marker announces it.

use std::sync::LazyLock;

use regex::Regex;

use super::FoundAnswer;
use super::unmarked::{closing_verdict, concluding_part};
use crate::answer::canonical::MAX_ANSWER_BYTES;
use crate::answer::choice::Mention;
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, after_last_connective, asserts, doubts, first_clause, is_hearsay,
    is_subject_doubted, sentences, without_contrast,
};
use crate::answer::vocabulary::{
    CONCLUSIONS, CONDITIONS, LABEL_LEADS, OPTIONS, PRAISE, RETRACTIONS,
};
use crate::answer::wording::{WordList, is_one_of, last_words, prefix, suffix, undecorated, words};
use crate::answer::{choice, label};

/// A label with a few words of its own is no longer.
const MAX_LABELLED_BYTES: usize = 60;

/// A denial as short as "That is not right" can only be about the answer.
const MAX_CURT_BYTES: usize = 40;

/// After a choice, these open an opinion of it, which may be a poor one.
const JUDGING: [&str; 7] = ["is", "can", "seems", "looks", "would", "has", "does"];

/// What stands before a choice that a sentence ends by giving.
static GIVES: WordList = WordList::new(
    "is|are|be|it's|was|leaves|leaving|to|matches|so|thus|hence|therefore|:|es|est|ist|это|是|为|は",
);

/// What stands before a label that a sentence gives.
static GIVES_LABEL: WordList =
    WordList::new("is|are|be|was|corresponds to|corresponding to|matches|leaves|leaving");

static RUNNERS_UP: WordList = WordList::new("close second|an alternative|another|next");

/// What stands after a choice that a sentence approves of.
static APPROVES: WordList = WordList::new(
    "is correct|is right|is best|is true|is the correct|is the right|is the best|is the answer|\
     is the only|is the one|is the accurate|is the appropriate|would be the correct|would be the best|is the most|is the closest|is closest|is my|remains my|is our|must be correct|\
     must be right|must be the|seems correct|seems right|fits|it is|was right|es correct*|\
     es la correcta|est correct*|est la bonne|ist richtig|ist korrekt|верн*|правильн*|正确|是正确|是对|\
     が正解|が正しい|ถูกต้อง|ni sahihi|সঠিক|సరైన*|가 정답|이 정답",
);

pub(super) fn opening_choice(text: &str, choices: &[String], cut_off: bool) -> Option<usize> {
    if let Some(index) =
        (text.len() <= MAX_ANSWER_BYTES && !cut_off).then(|| choice::whole(text, choices)).flatten()
    {
        return Some(index);
    }
    let start = prefix(text, MAX_SENTENCE_BYTES);
    let labelled = choice::leading_label(start, choices).filter(|index| {
        let Some((_, rest)) = choice::split_label(start, choices.len()) else { return false };
        let remark = first_clause(
            rest.trim_start_matches(['.', ':', ' ']).lines().next().unwrap_or_default(),
        );
        // "(B) is a noble gas" and "A. Iron melts too late" weigh a choice, and do not give it.
        let is_subject = words(remark).next().is_some_and(|verb| JUDGING.contains(&verb));
        let own_text = choices[*index].to_lowercase();
        let is_weighed = remark.to_lowercase().strip_prefix(&own_text).is_some_and(doubts);
        // "a) Speed is distance over time" opens the first part of a worked solution.
        let is_finished = text.trim_end_matches(['*', '"', ')']).ends_with(['.', '!'])
            || text.len() < MAX_LABELLED_BYTES;
        let is_part = (text.trim_start_matches('(').starts_with(char::is_lowercase)
            || !is_finished)
            && (words(remark).count() > 2 || remark.is_empty() && !is_finished)
            && !remark.to_lowercase().starts_with(&own_text);
        !is_subject && !is_weighed && !is_part
    });
    let by_text = || {
        let all = sentences(start);
        choice::whole(all.first().filter(|first| all.len() > 1 && !first.ends_with(':'))?, choices)
    };
    labelled
        .filter(|_| !choice::lists_options(text, choices))
        .or_else(|| by_text().filter(|_| !start.contains('\n')))
}

/// The choice that a sentence mentions alone and without doubt.
fn sole_choice(sentence: &str, choices: &[String]) -> Option<(usize, Vec<Mention>)> {
    let mentions = choice::mentions(prefix(sentence, MAX_SENTENCE_BYTES), choices);
    let index = choice::sole(&mentions)?;
    // The words of the choice itself may be "none", "or" or "false".
    let mut rest = sentence.to_owned();
    for Mention { place, .. } in mentions.iter().filter(|mention| !mention.by_label) {
        rest.replace_range(place.clone(), &" ".repeat(place.len()));
    }
    asserts(&rest).then_some((index, mentions))
}

/// The one choice that the reply calls right, as in "so C is correct".
pub(super) fn approved(all: &[&str], choices: &[String]) -> Option<FoundAnswer> {
    let approve = |sentence: &&str| {
        let clause = first_clause(concluding_part(sentence));
        // "B is right and A is wrong" approves of one.
        let contrast = clause
            .split_once(" and ")
            .filter(|(first, rest)| first.contains(" is ") && doubts(rest));
        let clause = contrast.map_or(clause, |(first, _)| first);
        let (index, mentions) =
            sole_choice(clause, choices).filter(|_| !sentence.ends_with('?'))?;
        let last = mentions.last()?;
        let after = clause[last.place.end..].trim_start_matches([')', '*', ' ', ',']);
        let twice = mentions.iter().any(|other| other.by_label != last.by_label);
        let is_limited = |rest: &str| {
            ["only", "for ", "too", "as well"].iter().any(|limit| rest.starts_with(limit))
        };
        let is_approved = APPROVES.strip_from_start(after).is_some_and(|rest| !is_limited(rest));
        (is_approved || twice && after.starts_with("is the "))
            .then(|| FoundAnswer::choice(index, sentence))
    };
    let mut approvals = all.iter().filter_map(approve);
    let last = approvals.next_back()?;
    let is_retracted = all.iter().any(|sentence| RETRACTIONS.strip_from_start(sentence).is_some());
    (!is_retracted && approvals.all(|other| other.canonical == last.canonical)).then_some(last)
}

/// The choice that a reply concludes with. `is_complete` is whether its last sentence was finished.
pub(super) fn concluded(
    text: &str,
    all: &[&str],
    choices: &[String],
    is_complete: bool,
) -> Option<FoundAnswer> {
    if let Some(found) = closing_label(text, all, choices) {
        return Some(found);
    }
    if !is_complete {
        return None;
    }
    let mut last_first = all.iter().enumerate().rev();
    let labelled =
        last_first.find_map(|(at, sentence)| Some((at, given_label(sentence, choices)?)));
    if let Some((at, index)) = labelled
        && all[at + 1..].iter().all(|later| leaves_standing(later, index, choices))
    {
        return Some(FoundAnswer::choice(index, all[at]));
    }
    if choice::lists_options(text, choices) {
        approved(all, choices)
    } else {
        concluded_choice(all, choices)
    }
}

/// Whether a later sentence only explains a choice, or turns the others down.
fn leaves_standing(sentence: &str, index: usize, choices: &[String]) -> bool {
    let mentions = choice::mentions(prefix(sentence, MAX_SENTENCE_BYTES), choices);
    let others = mentions.iter().filter(|mention| mention.index != index).count();
    if RETRACTIONS.strip_from_start(sentence).is_some() {
        return false;
    }
    if doubts(sentence) && others == mentions.len() && (others > 0 || sentence.contains("other")) {
        return true;
    }
    let is_curt_denial = doubts(sentence) && sentence.len() < MAX_CURT_BYTES;
    others == 0 && !sentence.starts_with("But") && !is_curt_denial
}

/// A label that ends a reply as a sentence of its own, as in "…so it floats. (C)".
fn closing_label(text: &str, all: &[&str], choices: &[String]) -> Option<FoundAnswer> {
    static BRACKETED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"[.!]["”]?\s+(\**\([A-Z]\)[.*]*)$"#).expect("a valid pattern")
    });
    if let Some(found) = BRACKETED.captures(suffix(text, MAX_LABELLED_BYTES)) {
        return Some(FoundAnswer::choice(choice::whole(&found[1], choices)?, &found[1]));
    }
    // In a walk through the options, the last is no answer.
    let (last, earlier) = all.split_last()?;
    let is_walk =
        earlier.iter().any(|sentence| choice::split_label(sentence, choices.len()).is_some());
    let (index, rest) = choice::split_label(last, choices.len()).filter(|_| !is_walk)?;
    let rest = undecorated(rest.trim_start_matches(['.', ':', ' ']));
    let is_alone = rest.is_empty() || choice::whole(rest, choices) == Some(index);
    let follows_sentence = earlier.last()?.ends_with(['.', '!', '"', ':']);
    (is_alone && follows_sentence).then(|| FoundAnswer::choice(index, last))
}

/// The label that a sentence gives after its verb, as in "The statement that corrects this is (C)".
fn given_label(sentence: &str, choices: &[String]) -> Option<usize> {
    let sentence = prefix(sentence, MAX_SENTENCE_BYTES);
    let mentions = choice::mentions(sentence, choices);
    let lead_of = |mention: &Mention| {
        let lead = sentence[..mention.place.start].trim_end_matches(['(', '*', '"', ' ']);
        let lead =
            LABEL_LEADS.strip_from_end(lead).filter(|rest| !rest.ends_with("the")).unwrap_or(lead);
        let lead =
            lead.strip_suffix(" answer").filter(|rest| !rest.ends_with("the")).unwrap_or(lead);
        lead.trim_end_matches([' ', '*', ':'])
    };
    let concludes = CONCLUSIONS.strip_from_start(sentence).is_some();
    let is_given = |mention: &&Mention| {
        let is_only_one = concludes
            && sentence[mention.place.end..].starts_with(')')
            && choice::sole(&mentions).is_some();
        mention.by_label && (is_only_one || GIVES_LABEL.strip_from_end(lead_of(mention)).is_some())
    };
    let mut given = mentions.iter().filter(is_given);
    let mention = given.next().filter(|first| given.all(|other| other.index == first.index))?;
    let lead = after_last_connective(lead_of(mention));
    // What was turned down before "which leaves" is the other options.
    let lead = if lead.ends_with("leaves") || lead.ends_with("leaving") { "" } else { lead };
    let rest = &sentence[mention.place.start..];
    let marked = format!("({}", rest.trim_start_matches('('));
    let index =
        choice::leading_label(rest, choices).or_else(|| choice::leading_label(&marked, choices));
    let index = index.or_else(|| {
        (choice::sole(&mentions) == Some(mention.index) && asserts(first_clause(rest)))
            .then_some(mention.index)
    })?;
    let is_sorted_out =
        OPTIONS.occur_in(lead) && !PRAISE.occur_in(lead) && !concludes || RUNNERS_UP.occur_in(lead);
    let is_supposed =
        CONDITIONS.strip_from_start(sentence).is_some() || CONDITIONS.occur_in(last_words(lead, 4));
    let is_affirmed = !is_subject_doubted(lead)
        && (lead.ends_with(" is") || !doubts(last_words(lead, 3)))
        && !is_hearsay(lead)
        && !sentence.ends_with('?');
    (is_affirmed && !is_sorted_out && !is_supposed).then_some(index)
}

/// The set of options in a last sentence such as "So A and C are correct".
pub(super) fn concluded_set(all: &[&str], choices: &[String]) -> Option<FoundAnswer> {
    let (last, earlier) = all.split_last()?;
    // A walk through the options, which approves of one at a time, has no one conclusion.
    let approves =
        |sentence: &&str| sentence.contains(" is correct") || sentence.contains(" is right");
    let sentence = concluding_part(last).trim_start_matches([',', ' ']);
    let clause = first_clause(sentence).split(", while ").next()?;
    if earlier.iter().any(approves) && !clause.contains(" are ") {
        return None;
    }
    let (subject, complement) = clause.rsplit_once(" are ").or(clause.rsplit_once(" is "))?;
    let is_praised = |text| PRAISE.occur_in(text) && !doubts(text);
    let as_subject = FoundAnswer::several(subject, choices).filter(|_| is_praised(complement));
    let is_affirmed =
        !is_subject_doubted(subject) && !is_hearsay(subject) && !CONDITIONS.occur_in(subject);
    as_subject.or_else(|| FoundAnswer::several(complement, choices).filter(|_| is_affirmed))
}

fn concluded_choice(all: &[&str], choices: &[String]) -> Option<FoundAnswer> {
    let (last, earlier) = all.split_last()?;
    if let Some(index) = closing_verdict(last).and_then(|word| choice::whole(word, choices)) {
        return Some(FoundAnswer::choice(index, last));
    }
    let given = |clause: &str| {
        let (index, mentions) = sole_choice(clause, choices)?;
        let before = clause[..mentions[0].place.start].trim_end_matches(['(', '*', '$', '"', ' ']);
        let before =
            ["option", "choice", "Option", "the", "a", "an"].iter().fold(before, |text, lead| {
                text.strip_suffix(lead)
                    .filter(|rest| rest.is_empty() || rest.ends_with(' '))
                    .unwrap_or(text)
                    .trim_end()
            });
        let ends = !clause[mentions.last()?.place.end..].contains(char::is_alphanumeric);
        let is_given =
            ends && (GIVES.strip_from_end(before).is_some() || undecorated(before).is_empty());
        // A label needs such a frame, since "I struck off C" has no end of wordings.
        let is_worded = mentions.iter().all(|mention| !mention.by_label);
        let is_only = || {
            earlier.iter().all(|sentence| {
                choice::mentions(prefix(sentence, MAX_SENTENCE_BYTES), choices)
                    .iter()
                    .all(|other| other.index == index)
            })
        };
        let concludes = CONCLUSIONS.strip_from_start(last).is_some();
        // "Oak is irrelevant" and "Forget oak" speak of a choice without giving it.
        let after = &clause[mentions.last()?.place.end..];
        let is_judged = words(after).next().is_some_and(|verb| is_one_of(verb, &JUDGING))
            && !after.starts_with(" is the ");
        let is_stated = !is_judged && (!ends || words(before).count() > 1);
        let is_sorted_out =
            OPTIONS.occur_in(before) && !PRAISE.occur_in(before) || RUNNERS_UP.occur_in(before);
        (!is_sorted_out && (is_given || is_worded && (concludes || is_stated && is_only())))
            .then_some(index)
    };
    let is_turned =
        CONCLUSIONS.strip_from_end(&last[..last.len() - concluding_part(last).len()]).is_some();
    let plain = without_contrast(last);
    let index = given(plain).or_else(|| given(concluding_part(plain)).filter(|_| is_turned));
    let approval = approved(all, choices);
    match (index, approval) {
        (Some(index), Some(approval)) => {
            Some(approval).filter(|found| found.canonical.answer == label(index))
        }
        (index, approval) => approval.or(index.map(|index| FoundAnswer::choice(index, last))),
    }
}
