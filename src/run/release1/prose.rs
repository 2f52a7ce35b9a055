//! Finds the answer in a reply that is not JSON, or in an answer field that holds a sentence.

use std::sync::LazyLock;

use regex::Regex;

use super::canonical::{MAX_ANSWER_BYTES, canonical};
use super::wording::{braced, doubts, has_verb, is_one_of, prefix, undecorated, words};
use super::{choice, json, number};
use crate::answer::label;

/// A reply that loops is searched no further back than this.
const MAX_STATEMENTS: usize = 32;
/// More words than this are a remark, not the name of something.
const MAX_NAME_WORDS: usize = 10;
const MAX_SENTENCE_BYTES: usize = 1000;
const MAX_LEAD_BYTES: usize = 120;

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let subject = r"answer(?: to (?:this|the|your) (?:question|problem))?|(?:correct|best|right|my|final) (?:option|choice)";
    let verb = r"[* ]+(?:is|would be|should be|must be|will be)\b[*]*:?|[*]* ?[:=]";
    let pattern = format!(r"(?i-u)\\boxed *|\\fbox|####|<answer>|\b(?:{subject})(?:{verb})");
    Regex::new(&pattern).expect("a valid pattern")
});

static DISOWNED: LazyLock<Regex> = LazyLock::new(|| {
    let others = r"agents?(?: [0-9]+)?|they|he|she|others|peers?";
    let reports = r"says?|said|claims?|claimed|argues?|argued|thinks?|believes?|suggests?";
    let called = r"wrong|incorrect|tempting|their|agent [0-9]+(?:'|’)s(?: final)?";
    let pattern = format!(
        r"(?i)(?:^|[ *])(?:(?:{others}) (?:{reports})(?: that)?(?: the)?(?: correct| right)?|{called}) $"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = r"(?:[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|\.[0-9]+)(?:/[0-9]+)?";
    let fraction = r"\\[dt]?frac\{[0-9]+\}\{[0-9]+\}";
    let pattern = format!(r"[-−]?\$?(?:{fraction}|{digits})(?: (?:thousand|million|billion))?");
    Regex::new(&pattern).expect("a valid pattern")
});

/// An answer in canonical form, and the text it was read from.
pub struct Found {
    pub answer: String,
    pub written: String,
}

impl Found {
    fn new(written: &str, choices: &[String]) -> Option<Self> {
        Some(Self { answer: canonical(written, choices)?, written: undecorated(written).into() })
    }

    fn choice(index: usize, written: &str) -> Self {
        Self { answer: label(index), written: undecorated(written).into() }
    }

    fn is_number(&self) -> bool {
        number::parse(&self.answer).is_some()
    }
}

/// The answer in a JSON field.
pub fn in_field(text: &str, choices: &[String]) -> Option<Found> {
    let text = text.trim();
    if text.len() > MAX_ANSWER_BYTES {
        return None;
    }
    let found = if !text.contains(' ') {
        Found::new(text, choices)
    } else if choices.is_empty() {
        last_statement(text, choices, false).or_else(|| open_answer(text))
    } else {
        choice::whole(text, choices).map(|index| Found::choice(index, text)).or_else(|| {
            let listed = choice::lists_options(text, choices);
            let opening = || stated_choice(text, choices).filter(|_| !listed);
            opening().or_else(|| in_reply(text, choices, false))
        })
    }?;
    Some(Found { written: text.to_owned(), ..found })
}

/// The answer in a reply written as prose.
pub fn in_reply(text: &str, choices: &[String], cut_off: bool) -> Option<Found> {
    last_statement(text, choices, cut_off).or_else(|| {
        let (body, cut_off) = without_closing_confidence(text.trim(), cut_off);
        opening(body, choices, cut_off).or_else(|| conclusion(body, choices).filter(|_| !cut_off))
    })
}

fn last_statement(text: &str, choices: &[String], cut_off: bool) -> Option<Found> {
    let markers: Vec<_> = STATEMENT.find_iter(text).collect();
    let mut phrase = None;
    for marker in markers.iter().rev().take(MAX_STATEMENTS) {
        let rest = prefix(&text[marker.end()..], MAX_ANSWER_BYTES);
        if marker.as_str().starts_with('\\') {
            match braced(rest).and_then(|(inner, _)| Found::new(inner, choices)) {
                Some(found) => return Some(found),
                None => continue,
            }
        }
        if is_disowned(&text[..marker.start()]) {
            continue;
        }
        let line = first_line(rest);
        let clause = first_clause(line);
        if cut_off && rest.ends_with(clause) && clause.len() == line.len() && !line.ends_with(')') {
            continue;
        }
        let found =
            if choices.is_empty() { stated_open(line) } else { stated_choice(line, choices) };
        let Some(found) = found else { continue };
        let is_phrase = choices.is_empty() && !found.is_number() && found.answer.contains(' ');
        match marker.as_str() {
            // `####` also starts a Markdown heading.
            "####" if choices.is_empty() && !found.is_number() => {}
            // "The answer is an integer" must not displace a boxed value.
            _ if is_phrase && text.contains("\\boxed") => phrase = phrase.or(Some(found)),
            _ => return Some(found),
        }
    }
    let last_line = text.trim_end().lines().next_back().filter(|_| choices.is_empty() && !cut_off);
    let labelled = last_line.and_then(|line| Found::new(line.strip_prefix("A:")?, choices));
    labelled.filter(Found::is_number).or(phrase)
}

/// Whether the answer that follows is called wrong, or is reported as somebody else's.
fn is_disowned(before: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_LEAD_BYTES))..];
    let lead = near.rsplit(['.', '!', '?', ',', ';', ':', '\n']).next().unwrap_or_default();
    let joins = ["agree", "i", "my", "we", "correctly", "rightly"];
    DISOWNED.is_match(lead) && !words(lead).any(|word| is_one_of(word, &joins))
}

/// The first line with any content, since a heading may stand above its answer.
fn first_line(text: &str) -> &str {
    let is_blank = |line: &str| line.chars().all(|c| c.is_whitespace() || "*:$\\[`".contains(c));
    let line = text.lines().find(|line| !is_blank(line)).unwrap_or_default();
    let line = line.split("</answer>").next().unwrap_or(line).trim();
    line.strip_prefix("** ").unwrap_or(line)
}

/// Where each sentence of a line ends. A full stop after an initial or a title ends none.
fn sentence_ends(line: &str) -> impl Iterator<Item = usize> {
    line.match_indices(['.', '!', '?']).map(|(at, _)| at).filter(|&at| {
        let after = line[at + 1..].trim_start_matches(['"', '*', '”']);
        let word = line[..at].rsplit([' ', '.']).next().unwrap_or_default();
        let initial = word.len() == 1 && word.starts_with(char::is_uppercase);
        let abbreviated = initial || is_one_of(word, &["st", "mr", "mrs", "dr", "mt", "jr"]);
        after.is_empty() || after.starts_with(' ') && !abbreviated && !line[..at].ends_with('\\')
    })
}

/// A line up to where its explanation begins.
fn first_clause(line: &str) -> &str {
    let sentence = &line[..sentence_ends(line).next().unwrap_or(line.len())];
    let reasons = [" because", " since ", ", as ", ", which", ", so ", ", but ", "; ", " — "];
    let asides = [", with ", " with confidence", " (confidence", " Confidence", ", confidence"];
    let end = reasons.iter().chain(&asides).filter_map(|reason| sentence.find(reason)).min();
    &sentence[..end.unwrap_or(sentence.len())]
}

fn unquoted(clause: &str) -> &str {
    let clause = undecorated(clause);
    let unpaired = clause.matches('"').count() == 1;
    if unpaired { clause.trim_start_matches('"') } else { clause }
}

fn stated_choice(line: &str, choices: &[String]) -> Option<Found> {
    let line = prefix(line, MAX_SENTENCE_BYTES);
    let clause = unquoted(first_clause(line));
    let index = choice::whole(line, choices)
        .or_else(|| choice::whole(clause, choices))
        .or_else(|| choice::leading_label(line, choices))
        .or_else(|| choice::whole(verdict(line)?, choices))
        .or_else(|| choice::mentioned(clause, choices).filter(|_| !doubts(clause)))?;
    Some(Found::choice(index, clause))
}

fn stated_open(line: &str) -> Option<Found> {
    let clause = unquoted(first_clause(line));
    let remarks = ["not", "either", "neither", "correct", "incorrect", "wrong", "unclear", "that"];
    let first = clause.split(' ').next()?;
    if remarks.contains(&first) || line.ends_with(':') && !line.contains(char::is_numeric) {
        return None;
    }
    let found = open_answer(clause)?;
    (found.is_number() || words(clause).count() <= MAX_NAME_WORDS || clause.contains(['\\', '[']))
        .then_some(found)
}

/// A value, a name, or a sentence that gives one number.
fn open_answer(text: &str) -> Option<Found> {
    if let Some(word) = verdict(text) {
        return Found::new(word, &[]);
    }
    let whole = Found::new(text, &[])?;
    let is_value = |text: &str| Found::new(text, &[]).is_some_and(|found| found.is_number());
    if text.split_once(" or ").is_some_and(|(one, other)| is_value(one) && is_value(other)) {
        return None;
    }
    if whole.is_number() || json::container(text).is_some() {
        return Some(whole);
    }
    let leads = ["about ", "approximately ", "exactly ", "therefore ", "indeed ", "≈", "~"];
    let qualified = leads.iter().find_map(|lead| whole.answer.strip_prefix(lead));
    let annotated = text.strip_suffix(')').and_then(|text| Some(text.split_once(" (")?.0));
    if let Some(value) = qualified.or(annotated).filter(|value| is_value(value)) {
        return Found::new(value, &[]);
    }
    let is_long = words(text).count() > 2;
    let is_sentence = has_verb(text) || is_long && (text.ends_with('.') || text.contains('$'));
    is_sentence.then(|| asserted_number(text)).flatten().or(Some(whole))
}

/// The "Yes" or "No" that opens a text as its verdict.
fn verdict(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '"', ' ']);
    let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let rest = rest.trim_start_matches(['*', '"']);
    let numbered = rest.strip_prefix(". ").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let ends = rest.is_empty() || rest.starts_with([',', '.', '!', ';', ':', '\n', '\r']);
    let ends = ends || [" - ", " — ", " because "].iter().any(|end| rest.starts_with(end));
    (ends && !numbered && is_one_of(word, &["yes", "no", "true", "false"])).then_some(word)
}

/// The only number in a sentence, counting from its last `=`.
fn asserted_number(sentence: &str) -> Option<Found> {
    let claim = sentence.rsplit('=').next().filter(|_| !doubts(sentence))?;
    let mut numbers = NUMBER.find_iter(claim);
    let number = numbers.next().filter(|_| numbers.next().is_none())?;
    let (before, after) = (&claim[..number.start()], &claim[number.end()..]);
    let in_formula = before.ends_with(|c: char| c.is_alphanumeric() || "{^_√".contains(c))
        || after.starts_with(|c: char| c.is_alphabetic() || "^_".contains(c))
        || ["\\pi", "\\sqrt", "+"].iter().any(|symbol| claim.contains(symbol));
    Found::new(number.as_str(), &[]).filter(|_| !in_formula)
}

/// Drops a last line about confidence. What stands before it was not cut off.
fn without_closing_confidence(text: &str, cut_off: bool) -> (&str, bool) {
    match text.rsplit_once('\n') {
        Some((body, last)) if words(last).take(3).any(|w| is_one_of(w, &["confidence"])) => {
            (body.trim_end(), false)
        }
        _ => (text, cut_off),
    }
}

/// A reply that is only an answer, or opens with a label or a verdict.
fn opening(text: &str, choices: &[String], cut_off: bool) -> Option<Found> {
    if let Some(found) = verdict(text).and_then(|word| Found::new(word, choices)) {
        return Some(found);
    }
    if !choices.is_empty() {
        let whole = || choice::whole(text, choices).filter(|_| !cut_off);
        let labelled = || choice::leading_label(text, choices);
        let index = (text.len() <= MAX_ANSWER_BYTES).then(whole).flatten();
        let index = index.or_else(|| labelled().filter(|_| !choice::lists_options(text, choices)));
        return Some(Found::choice(index?, first_line(text)));
    }
    let is_name = !text.contains(['\n', '?'])
        && words(text).count() <= MAX_NAME_WORDS
        && !doubts(text)
        && !has_verb(text)
        && !text.starts_with("I ")
        && !text.starts_with(['{', '`'])
        && text.matches('{').count() <= text.matches('}').count();
    let is_answer = is_name || json::container(text).is_some();
    (is_answer && !cut_off).then(|| open_answer(text)).flatten()
}

/// A complete last sentence that asserts exactly one choice or number.
fn conclusion(text: &str, choices: &[String]) -> Option<Found> {
    let line = text.lines().next_back()?.trim_end_matches(['*', ' ']);
    let line = line.strip_suffix(['.', '!']).filter(|line| line.len() <= MAX_ANSWER_BYTES)?;
    let start = sentence_ends(line).filter(|end| end + 1 < line.len()).last();
    let sentence = line[start.map_or(0, |end| end + 1)..].trim();
    if STATEMENT.find(sentence).is_some_and(|marker| is_disowned(&sentence[..marker.start()])) {
        return None;
    }
    if choices.is_empty() {
        return asserted_number(sentence);
    }
    let rejects = words(sentence).any(|word| is_one_of(word, &["wrong", "incorrect", "no"]));
    let asserts = !doubts(sentence) && !rejects && !choice::lists_options(text, choices);
    Some(Found::choice(choice::mentioned(sentence, choices).filter(|_| asserts)?, sentence))
}
