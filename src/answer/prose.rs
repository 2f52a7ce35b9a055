//! Finds the answer in a reply that is not JSON, or in an answer field that holds a sentence.

mod choices;
mod conclusion;
mod given;
mod label;
mod marked;
mod name;
mod ownership;
mod second_answer;
mod statement;
mod unmarked;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub use given::without_explanation;
pub use label::{closing_lines, labelled, labelled_text};

use super::canonical::MAX_ANSWER_BYTES;
use super::claim::Claim;
use super::open::CanonicalAnswer;
use super::refusal::is_refusal;
use super::sentence::{MAX_SENTENCE_BYTES, doubts, first_sentence, sentences};
use super::vocabulary::{CORRECTIONS, DENIALS, PEERS, RETHINKING, RETRACTIONS};
use super::wording::{WordList, prefix, undecorated};
use super::{AnswerKind, OpenAnswers, choice, label, open, several};

/// A line with which a model, having answered, starts a question of its own.
static NEW_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let heads = "q|question|example|problem|exercise|task|user|human|instruction|input|pregunta|frage|\
        вопрос|задача|问题|题目|問題|質問|คำถาม|swali|প্রশ্ন|ప్రశ్న|질문";
    let line = format!(
        r"(?:(?:next|new|another|follow-up) )?(?:{heads}) ?[0-9]*[*]* ?(?:[:：]|[.)][*]* |\r?\n)"
    );
    Regex::new(&format!(r"(?i)\n[#*\[ ]*{line}|\n(?:[0-9]+[.)] )?(?:wh(?:at|ich|o|ere|en)|how (?:many|much|long)) [^\n]*\?\r?\n")).expect("a valid pattern")
});

/// Before a single word, as in "No, 43", this corrects an answer.
static BARE_NO: WordList = WordList::new("no,|no:");

/// An answer, and the text it was read from.
#[derive(Clone)]
pub struct FoundAnswer {
    pub canonical: CanonicalAnswer,
    pub written: String,
}

impl FoundAnswer {
    fn new(canonical: CanonicalAnswer, written: &str) -> Self {
        Self { canonical, written: undecorated(written).into() }
    }

    fn choice(index: usize, written: &str) -> Self {
        Self::new(CanonicalAnswer::new(label(index)), written)
    }

    /// The set of options that is all of `written`.
    fn several(written: &str, choices: &[String]) -> Option<Self> {
        let options = several::named(written, choices)?;
        Some(Self::new(CanonicalAnswer::new(several::spell(options)), written))
    }
}

impl From<Claim> for FoundAnswer {
    fn from(claim: Claim) -> Self {
        Self::new(claim.canonical, &claim.written)
    }
}

/// A reply, or a part of one, and what is known of it.
#[derive(Clone, Copy)]
struct Prose<'a> {
    text: &'a str,
    kind: &'a AnswerKind,
    cut_off: bool,
}

/// The answer in a JSON field.
pub fn in_field(whole: &str, kind: &AnswerKind) -> Option<FoundAnswer> {
    let text = whole.trim();
    if text.len() > MAX_ANSWER_BYTES {
        return None;
    }
    let field = Prose { text, kind, cut_off: false };
    let canonical = match kind {
        AnswerKind::Open(answers @ (OpenAnswers::Exact | OpenAnswers::Long)) => {
            open::stated(text, *answers, text)
        }
        AnswerKind::Open(answers) => {
            given::in_field(text, *answers).map(|found| found.canonical.written_as(whole))
        }
        AnswerKind::Choice(choices) => {
            let whole = choice::whole(text, choices);
            if whole.is_none() && marked::names_several(text, text, choices) {
                return None;
            }
            let listed = || choice::lists_options(text, choices);
            let index = whole.or_else(|| marked::choice_in(text, choices).filter(|_| !listed()));
            let label = index.map(|index| CanonicalAnswer::new(label(index)));
            label.or_else(|| Some(read(field)?.canonical))
        }
        AnswerKind::Several(choices) => {
            FoundAnswer::several(text, choices).or_else(|| read(field)).map(|found| found.canonical)
        }
    }?;
    Some(FoundAnswer { canonical, written: text.to_owned() })
}

/// What stands of a field's answer, given the prose after its object.
pub fn reconsidered(
    found: FoundAnswer,
    after: &str,
    kind: &AnswerKind,
    cut_off: bool,
) -> Option<FoundAnswer> {
    if !after.contains(char::is_alphabetic) {
        return Some(found);
    }
    // An object ends as a line does.
    let after = format!("\n{}", prefix(after, MAX_ANSWER_BYTES).trim_start_matches(['`', '\n']));
    let Some(start) = find_reconsideration(&after).filter(|_| !asks_anew(&after)) else {
        return Some(found);
    };
    match statement::last(Prose { text: &after[start..], kind, cut_off }) {
        Some((later, rest)) => unless_retracted(later, rest, kind),
        None => unless_retracted(found, &after, kind),
    }
}

/// Whether a line of the text starts a new question.
pub fn asks_anew(text: &str) -> bool {
    NEW_QUESTION.is_match(&format!("\n{text}"))
}

/// The answer in a reply written as prose.
pub fn in_reply(text: &str, kind: &AnswerKind, cut_off: bool) -> Option<FoundAnswer> {
    let text = text.trim();
    let reply = Prose { text, kind, cut_off };
    // A reply that asks itself questions on the way ends in a final answer.
    let asks_itself = |start: usize| {
        asks_anew(&text[..start]) && text[start..].to_lowercase().contains("final answer")
    };
    for question in NEW_QUESTION.find_iter(text).take(2) {
        let own = Prose { text: text[..question.start()].trim_end(), cut_off: false, ..reply };
        if is_refusal(own.text) {
            return None;
        }
        let is_short = !own.text.contains('\n') && !own.text.ends_with(':');
        let ends_part = |rest: &str| {
            rest.lines().filter(|line| line.contains(char::is_alphanumeric)).count() <= 2
        };
        let is_headed = !question.as_str().trim_end().ends_with('?');
        let stated = statement::last(own).filter(|(_, rest)| is_headed || ends_part(rest));
        let found = stated.and_then(|(found, rest)| unless_retracted(found, rest, kind));
        let found =
            found.or_else(|| read(own).filter(|_| is_short && !question.as_str().ends_with('\n')));
        if found.is_some() && !asks_itself(question.start()) {
            return found;
        }
    }
    read(reply)
}

/// The rules, in order: the last statement of an answer; an answer that opens the reply; the
/// sentence that concludes it. What the reply then takes back is no answer.
fn read(reply: Prose) -> Option<FoundAnswer> {
    if let Some((found, rest)) = statement::last(reply) {
        // "The answer is consistent with the others'" only comments on what the reply worked out.
        let is_comment = reply.kind.is_open()
            && found.written.starts_with(char::is_lowercase)
            && PEERS.occur_in(&found.written)
            && !found.written.contains(char::is_numeric)
            && labelled(reply.text).is_none();
        let worked_out = is_comment.then(|| unmarked::conclusion(reply)).flatten();
        if let Some(value) =
            worked_out.filter(|value| value.written.contains(char::is_numeric) && !reply.cut_off)
        {
            return Some(value);
        }
        return unless_retracted(found, rest, reply.kind);
    }
    let body = unmarked::without_closing_confidence(reply);
    match unmarked::opening(body) {
        Some(found) => unless_retracted(found, body.text, reply.kind),
        None => unmarked::conclusion(body).filter(|_| !body.cut_off),
    }
}

/// An answer that is followed by second thoughts stands only if they end with it.
fn unless_retracted(found: FoundAnswer, rest: &str, kind: &AnswerKind) -> Option<FoundAnswer> {
    let rest = prefix(rest, MAX_ANSWER_BYTES);
    // An answer's own words, such as the "no" of "at, no, up", take nothing back.
    let own = rest.find(&found.written).filter(|_| kind.is_open() && found.written.contains(' '));
    let after_own = own.map_or(rest, |at| &rest[at + found.written.len()..]);
    if second_answer::follows(&found, rest, kind) {
        return None;
    }
    if let AnswerKind::Choice(choices) = kind {
        let mut turned = sentences(rest);
        turned.retain(|sentence| sentence.starts_with("However") || sentence.starts_with("But "));
        if choices::approved(&turned, choices)
            .is_some_and(|other| other.canonical != found.canonical)
        {
            return None;
        }
    }
    let Some(start) = find_reconsideration(after_own) else { return Some(found) };
    let thoughts = unmarked::without_closing_confidence(Prose {
        text: &after_own[start..],
        kind,
        cut_off: false,
    })
    .text;
    let last = sentences(thoughts)
        .into_iter()
        .rev()
        .find_map(|sentence| Some((sentence, unmarked::last_named(sentence, kind)?)));
    match last {
        Some((sentence, named)) => {
            (named == found.canonical.answer && !doubts(sentence)).then_some(found)
        }
        None => (!doubts(thoughts)
            && !CORRECTIONS.occur_in(thoughts)
            && !matches!(kind, AnswerKind::Open(_) if !found.canonical.is_number()))
        .then_some(found),
    }
}

/// Where the text after an answer starts to think again.
fn find_reconsideration(rest: &str) -> Option<usize> {
    let rest = prefix(rest, MAX_ANSWER_BYTES);
    // "Actually" in the middle of a sentence only stresses it.
    let opens_clause = |start: &usize| {
        let before = rest[..*start].trim_end_matches([' ', '*']);
        before.ends_with(['.', '!', ',', ';', '\n', '—', '-', '…'])
            || before.to_lowercase().ends_with("but")
    };
    let tables = [&RETRACTIONS, &RETHINKING, &CORRECTIONS];
    let mut places: Vec<_> = tables.into_iter().flat_map(|table| table.places(rest)).collect();
    if open::verdict(statement::first_line(rest)).is_none() {
        let is_curt = |no: &Range<usize>| {
            let line = prefix(&rest[no.end..], MAX_SENTENCE_BYTES).lines().next();
            first_sentence(line.unwrap_or_default()).split_whitespace().count() == 1
        };
        places.extend(DENIALS.places(rest));
        places.extend(BARE_NO.places(rest).into_iter().filter(is_curt));
    }
    places.into_iter().map(|place| place.start).filter(opens_clause).min()
}
