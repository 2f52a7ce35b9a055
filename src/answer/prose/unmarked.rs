//! Replies without a marker: those that open with their answer, or conclude with it.

use super::statement::{first_line, has_marker};
use super::{FoundAnswer, Prose};
use crate::answer::canonical::MAX_ANSWER_BYTES;
use crate::answer::choice::Mention;
use crate::answer::refusal::is_refusal;
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, after_last_connective, asserts, doubts, first_clause, is_hearsay,
    is_ordinal, sentences, without_contrast,
};
use crate::answer::vocabulary::{
    ALTERNATIVES, ASIDES, CONCLUSIONS, CONDITIONS, FIRST_PERSON, OPTIONS, OTHERS, PRAISE,
    RETRACTIONS,
};
use crate::answer::wording::{WordList, is_one_of, prefix, suffix, undecorated, words};
use crate::answer::{AnswerKind, OpenAnswers, choice, json, label, open, several};

/// More words than this are a remark, not the name of something.
pub const MAX_NAME_WORDS: usize = 10;

/// Of a long reply, only this much of the end is searched for a conclusion.
const MAX_CONCLUSION_BYTES: usize = 4000;

/// After a choice, these open an opinion of it, which may be a poor one.
const JUDGING: [&str; 7] = ["is", "can", "seems", "looks", "would", "has", "does"];

/// What stands before a choice that a sentence ends by giving.
static GIVES: WordList = WordList::new(
    "is|are|be|it's|was|leaves|leaving|to|matches|so|thus|hence|therefore|:|es|est|ist|это|是|为|は",
);

/// What stands after a choice that a sentence approves of.
static APPROVES: WordList = WordList::new(
    "is correct|is right|is best|is true|is the correct|is the right|is the best|is the answer|\
     is the only|is the one|is the most|is the closest|is closest|is my|remains my|is our|must be correct|\
     must be right|must be the|seems correct|seems right|fits|it is|was right|es correct*|\
     es la correcta|est correct*|est la bonne|ist richtig|ist korrekt|верн*|правильн*|正确|是正确|是对|\
     が正解|が正しい|ถูกต้อง|ni sahihi|সঠিক|సరైన*|가 정답|이 정답",
);

/// What links a subject to the name that a sentence gives.
static NAMES: WordList =
    WordList::new("is|was|are|were|be|it's|by|called|named|is in|was in|located in");

/// Drops a last line about confidence. What stands before it was not cut off.
pub(super) fn without_closing_confidence(reply: Prose) -> Prose {
    match reply.text.trim_end().rsplit_once('\n') {
        Some((body, last)) if words(last).take(3).any(|word| is_one_of(word, &["confidence"])) => {
            Prose { text: body.trim_end(), cut_off: false, ..reply }
        }
        _ => reply,
    }
}

/// Whether a clause neither denies nor offers alternatives.
pub fn is_plain(clause: &str) -> bool {
    !doubts(clause) && !ALTERNATIVES.occur_in(clause)
}

/// The choices, or else the numbers and verdicts, that a sentence names, in canonical form.
pub fn named(sentence: &str, kind: &AnswerKind) -> Vec<String> {
    let sentence = prefix(sentence, MAX_SENTENCE_BYTES);
    let tokens = sentence.split([' ', '=']).map(undecorated);
    match kind {
        AnswerKind::Choice(choices) => {
            let verdicts = tokens.filter(|token| choice::truth(token).is_some());
            let verdicts = verdicts.filter_map(|word| choice::whole(word, choices));
            let mentioned =
                choice::mentions(sentence, choices).into_iter().map(|mention| mention.index);
            mentioned.chain(verdicts).map(label).collect()
        }
        AnswerKind::Several(choices) => {
            let mentioned = choice::mentions(sentence, choices);
            let set = several::spell(mentioned.iter().map(|mention| mention.index));
            if set.is_empty() { Vec::new() } else { vec![set] }
        }
        AnswerKind::Open(_) => tokens
            .filter(|token| token.contains(char::is_numeric))
            .filter_map(|token| Some(open::bare(token, OpenAnswers::Number)?.answer))
            .collect(),
    }
}

pub fn last_named(sentence: &str, kind: &AnswerKind) -> Option<String> {
    named(sentence, kind).pop()
}

/// A reply that is only an answer, or opens with a label or a verdict.
pub(super) fn opening(Prose { text, kind, cut_off }: Prose) -> Option<FoundAnswer> {
    let verdict = open::verdict(text);
    let answers = match kind {
        AnswerKind::Open(answers) => *answers,
        AnswerKind::Several(choices) => {
            let is_whole = !cut_off && text.len() <= MAX_ANSWER_BYTES;
            return is_whole.then(|| FoundAnswer::several(text, choices))?;
        }
        AnswerKind::Choice(choices) => {
            if let Some(index) = verdict.and_then(|word| choice::whole(word, choices)) {
                return Some(FoundAnswer::choice(index, verdict?));
            }
            return Some(FoundAnswer::choice(
                opening_choice(text, choices, cut_off)?,
                first_line(text),
            ));
        }
    };
    if answers == OpenAnswers::Exact {
        let canonical = open::stated(text, answers, text).filter(|_| !cut_off)?;
        return Some(FoundAnswer { canonical, written: text.to_owned() });
    }
    if let Some(found) =
        verdict.and_then(|word| Some(FoundAnswer::new(open::bare(word, answers)?, word)))
    {
        return Some(found);
    }
    let is_alone =
        json::container(text).is_some() || sentences(prefix(text, MAX_SENTENCE_BYTES)).len() <= 1;
    if is_alone {
        let is_answer = json::container(text).is_some() || is_phrase(text);
        let canonical = (is_answer && !cut_off).then(|| open::stated(text, answers, text))??;
        let is_talk = text.contains(char::is_numeric)
            && text.ends_with(['.', '。', '।'])
            && open::is_sentence(text)
            && !text.contains(['\\', '=', '^']);
        return (canonical.is_number() || !is_talk).then(|| FoundAnswer::new(canonical, text));
    }
    // "Canberra. It was founded in 1913." gives its answer and then talks about it.
    let [first, second, ..] = sentences(prefix(text, MAX_SENTENCE_BYTES))[..] else { return None };
    let is_chatter = words(first).next().is_some_and(|word| {
        is_one_of(
            word,
            &[
                "sure",
                "okay",
                "ok",
                "hmm",
                "well",
                "certainly",
                "alright",
                "great",
                "good",
                "let",
                "right",
                "step",
            ],
        )
    });
    let canonical =
        open::stated(first, answers, text).filter(|_| is_phrase(first) && !is_chatter)?;
    let is_answer =
        canonical.is_number() && !first.contains('=') || open::is_name(undecorated(first));
    (refers_back(second) && is_answer && !first.ends_with(':') && !doubts(second))
        .then(|| FoundAnswer::new(canonical, first))
}

/// Whether a text names something, as opposed to saying something.
fn is_phrase(text: &str) -> bool {
    text.len() <= MAX_ANSWER_BYTES
        && !text.contains(['\n', '?'])
        && (words(text).count() <= MAX_NAME_WORDS
            || !text.contains(['.', ',']) && !text.contains(char::is_uppercase))
        && (is_plain(text) || open::is_name(undecorated(text)))
        && !open::has_verb(text)
        && !["I ", "It's ", "It’s "].iter().any(|start| text.starts_with(start))
        && !is_hearsay(text)
        && !has_marker(text)
        && !text.starts_with(['{', '`'])
        && text.matches('{').count() <= text.matches('}').count()
}

fn opening_choice(text: &str, choices: &[String], cut_off: bool) -> Option<usize> {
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
        !is_subject && !is_weighed
    });
    let by_text = || {
        let all = sentences(start);
        choice::whole(all.first().filter(|first| all.len() > 1 && !first.ends_with(':'))?, choices)
    };
    labelled
        .filter(|_| !choice::lists_options(text, choices))
        .or_else(|| by_text().filter(|_| !start.contains('\n')))
}

/// The answer that the reply's sentences assert.
pub(super) fn conclusion(Prose { text, kind, .. }: Prose) -> Option<FoundAnswer> {
    let all = sentences(suffix(text, MAX_CONCLUSION_BYTES));
    let last = *all.last().filter(|_| !is_refusal(text))?;
    let is_complete = last.trim_end_matches(['*', '"']).ends_with(['.', '!', '。', '।', '！'])
        || text.trim_end_matches(['*', '"', ' ']).ends_with('.')
        || all.len() == 1 && open::has_verb(last);
    match kind {
        _ if !is_complete => None,
        AnswerKind::Choice(choices) if choice::lists_options(text, choices) => {
            approved(&all, choices)
        }
        AnswerKind::Choice(choices) => concluded_choice(&all, choices),
        AnswerKind::Several(_) => None,
        AnswerKind::Open(answers) => concluded_value(&all, *answers, text),
    }
}

/// The part of a sentence that concludes: what follows its last "so" or "but", if anything does.
fn concluding_part(sentence: &str) -> &str {
    let after = after_last_connective(sentence);
    let is_supposed = CONDITIONS.occur_in(sentence);
    if after.contains(char::is_alphanumeric) && !is_supposed { after } else { sentence }
}

fn concluded_value(all: &[&str], answers: OpenAnswers, context: &str) -> Option<FoundAnswer> {
    let last = *all.last()?;
    if let Some(word) = closing_verdict(last) {
        return Some(FoundAnswer::new(open::bare(word, answers)?, word));
    }
    // "It was founded in 1913" is about an answer that came before.
    let is_about_answer = all.len() > 1
        && all.first().is_some_and(|first| asserted_name(first).is_some())
        && !all[..all.len() - 1].iter().any(|sentence| sentence.contains(char::is_numeric));
    let subject =
        if is_about_answer && CONCLUSIONS.strip_from_start(last).is_none() { all[0] } else { last };
    if subject.contains(char::is_numeric) && answers != OpenAnswers::Text {
        let respelled = open::with_decimal_point(subject, context);
        let subject = without_contrast(respelled.as_deref().unwrap_or(subject));
        let (canonical, written) = open::asserted_number(subject).or_else(|| {
            let turn = &subject[..subject.len() - concluding_part(subject).len()];
            open::asserted_number(concluding_part(subject))
                .filter(|_| CONCLUSIONS.strip_from_end(turn).is_some())
        })?;
        return Some(FoundAnswer::new(canonical, &written));
    }
    let is_conclusion = all.len() == 1 || CONCLUSIONS.strip_from_start(last).is_some();
    let rivals = all[1..].iter().any(|sentence| RETRACTIONS.occur_in(sentence) || doubts(sentence));
    let name = if is_conclusion {
        asserted_name(concluding_part(last))
    } else {
        asserted_name(all[0]).filter(|_| is_about_answer && !rivals && refers_back(all[1]))
    }?;
    Some(FoundAnswer::new(open::bare(name, answers)?, name))
}

fn refers_back(sentence: &str) -> bool {
    words(sentence).next().is_some_and(|word| {
        is_one_of(
            word,
            &["it", "its", "this", "that", "he", "she", "they", "explanation", "because"],
        )
    })
}

/// The "yes" of "..., so yes."
fn closing_verdict(sentence: &str) -> Option<&str> {
    let after = undecorated(after_last_connective(sentence).trim_start_matches([',', ' ']));
    let word = open::verdict(after).filter(|_| after.len() < undecorated(sentence).len());
    word.or_else(|| {
        Some(undecorated(sentence.rsplit_once([':', ',', '—'])?.1))
            .filter(|word| is_one_of(word, &["yes"]))
    })
}

/// The name in "The capital is Canberra" or in "Canberra is the capital".
pub fn asserted_name(sentence: &str) -> Option<&str> {
    let clause = undecorated(first_clause(sentence)).trim_start_matches([',', ' ']);
    if !open::has_verb(clause) && !clause.contains("t's ")
        || !asserts(clause)
        || sentence.ends_with('?')
    {
        return None;
    }
    let is_name = |text: &&str| {
        let is_pronoun = refers_back(text) || is_one_of(text, &["there", "here", "i"]);
        open::is_name(text.trim_start_matches("the "))
            && !is_pronoun
            && !is_ordinal(text.trim_end_matches(char::is_numeric))
    };
    let links = NAMES.places(clause);
    let link = links
        .iter()
        .filter(|link| clause[link.start..].starts_with(char::is_lowercase) || link.start == 0)
        .max_by_key(|link| link.end)?;
    let subject = undecorated(&clause[..link.start]);
    let complement = undecorated(&clause[link.end..]);
    let is_described = complement.starts_with("the ")
        && !OTHERS.occur_in(subject)
        && !FIRST_PERSON.occur_in(subject);
    let is_called =
        matches!(&clause[link.clone()], "called" | "named") && words(complement).count() <= 3;
    let is_defined = subject.starts_with("The ")
        && words(subject).count() > 3
        && words(complement).count() == 1
        && !ASIDES.occur_in(subject)
        && &clause[link.clone()] == "is";
    Some(complement)
        .filter(|name| is_called || is_defined || is_name(name))
        .or(Some(subject).filter(|name| is_described && is_name(name)))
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
        let (index, mentions) =
            sole_choice(clause, choices).filter(|_| !sentence.ends_with('?'))?;
        let last = mentions.last()?;
        let after = clause[last.place.end..].trim_start_matches([')', '*', ' ', ',']);
        let twice = mentions.iter().any(|other| other.by_label != last.by_label);
        let is_limited = |rest: &str| rest.starts_with("only") || rest.starts_with("for ");
        let is_approved = APPROVES.strip_from_start(after).is_some_and(|rest| !is_limited(rest));
        (is_approved || twice && after.starts_with("is the "))
            .then(|| FoundAnswer::choice(index, sentence))
    };
    let mut approvals = all.iter().filter_map(approve);
    let last = approvals.next_back()?;
    let is_retracted = all.iter().any(|sentence| RETRACTIONS.strip_from_start(sentence).is_some());
    (!is_retracted && approvals.all(|other| other.canonical == last.canonical)).then_some(last)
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
        let is_sorted_out = OPTIONS.occur_in(before) && !PRAISE.occur_in(before);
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
