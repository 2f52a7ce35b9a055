//! The name that a sentence gives.

use std::sync::LazyLock;

use regex::Regex;

use super::unmarked::refers_back;
use crate::answer::literal::Literal;
use crate::answer::open;
use crate::answer::sentence::{
    asserts, doubts, first_clause, is_hearsay, is_ordinal, is_subject_doubted,
};
use crate::answer::vocabulary::{ASIDES, FIRST_PERSON, LINKS, OTHERS};
use crate::answer::wording::{WordList, is_one_of, last_words, undecorated, words};

/// What links a subject to the name that a sentence gives.
static NAMES: WordList =
    WordList::new("is|was|are|were|be|it's|by|called|named|is in|was in|located in");

/// What links a subject to the word that ends its sentence.
static CLOSING_LINKS: WordList = WordList::new("is|was|is a|is an|on a|was on|be on|be a");

/// These judge an answer, and are none.
static APPRAISALS: WordList = WordList::new(
    "correct|right|valid|accurate|consistent|true|false|complete|possible|necessary|needed|reasonable|solution|clear|important|factor|root",
);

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

/// The name or word that ends a conclusion, as in "So her 30th birthday was on a Monday" and "So f is odd".
pub fn closing_name(sentence: &str) -> Option<&str> {
    let link =
        CLOSING_LINKS.places(sentence).into_iter().max_by_key(|link| (link.end, link.len()))?;
    let name = undecorated(&sentence[link.end..]);
    let subject = &sentence[..link.start];
    let is_word = name.len() > 2 && name.chars().all(char::is_alphabetic);
    let is_appraisal = APPRAISALS.has(name) || name.ends_with("ed") && name != "undefined";
    let is_affirmed = !is_subject_doubted(subject) && !is_hearsay(subject) && !doubts(name);
    // "So Ann is taller" answers with its subject.
    let is_asked_about = subject.contains(['\\', '('])
        || subject.contains("the ")
        || words(subject).last().is_some_and(|word| word.len() == 1);
    let has_bare_number =
        subject.split(' ').any(|word| word.parse::<f64>().is_ok()) && !subject.contains('\\');
    // In "So there are 5 numbers that are odd" the word only describes what was counted.
    let describes = sentence.contains("there ")
        || name.starts_with(char::is_lowercase) && !is_asked_about
        || name.starts_with(char::is_lowercase) && (has_bare_number || subject.contains(" if "))
        || subject.trim_end().ends_with("that")
        || subject.contains(" is ")
        || sentence.contains('=') && !sentence.contains("function");
    (is_word && !is_appraisal && is_affirmed && !describes).then_some(name)
}

/// The date or quoted value that ends a conclusion, as in "So it returns 'Ab'" and "So it was on May 3, 1990".
pub fn closing_value(sentence: &str) -> Option<&str> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(?:January|February|March|April|May|June|July|August|September|October|November|December)";
        let day = "[0-9]{1,2}(?:st|nd|rd|th)?";
        let pattern = format!(
            r"(?:is|was|on|be) \**((?:{month} {day}|{day} {month})(?:,? [0-9]{{4}})?)[*.]*$"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    let after_links = LINKS.places(sentence).into_iter().map(|link| sentence[link.end..].trim());
    let literal =
        after_links.filter(|rest| Literal::read(rest).is_some()).max_by_key(|rest| rest.len());
    let value = literal.or_else(|| Some(DATE.captures(sentence)?.get(1)?.as_str()))?;
    let lead = &sentence[..sentence.rfind(value)?];
    let is_affirmed =
        !is_subject_doubted(lead) && !is_hearsay(lead) && !doubts(last_words(lead, 3));
    is_affirmed.then_some(value)
}
