//! The value that a sentence asserts, among those that it mentions. A conclusion repeats its
//! question's numbers and words: "So the least remainder when 47 is divided by 10 is 7."

mod affirmation;
mod clause;
mod selection;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::open::{self, CanonicalAnswer};
use super::sentence::{MAX_SENTENCE_BYTES, is_ordinal};
use super::vocabulary::{APPROXIMATIONS, CONCLUSIONS, FILLERS, LINKS, UNIT_ADJECTIVES, VERBS};
use super::wording::{is_letter, narrow, undecorated, words};
use super::{maths, number, unit};
use selection::AssertedValue;

/// A stretch of a sentence, in bytes.
type Place = Range<usize>;

/// A value, and how the sentence writes it.
pub struct Claim {
    pub canonical: CanonicalAnswer,
    pub written: String,
}

/// The value that a sentence asserts. `working` is the text before it.
pub fn of_sentence(sentence: &str, working: &str) -> Option<Claim> {
    if sentence.len() > MAX_SENTENCE_BYTES || sentence.contains(['?', '？']) {
        return None;
    }
    let text: String = sentence.trim_end_matches('!').chars().map(narrow).collect();
    let text = with_count_in_digits(text.replace("-\\$", "-$"));
    let text = without_inner_asides(text);
    let mut values = maths::values(&text);
    values.retain(|value| !is_part_of_name(&text, value));
    let sentence = Sentence { text: &text, values };
    let clause = clause::main(&sentence)?;
    let value = selection::asserted_value(&sentence, &clause, working)?;
    affirmation::is_affirmed(&sentence, &clause, &value.place).then(|| read(&sentence, &value))?
}

/// The same for what follows "the answer is", which concludes whatever its wording.
pub fn of_announced(text: &str, working: &str) -> Option<Claim> {
    let text = text.strip_prefix("that ").unwrap_or(text);
    let opens_with_value = maths::values(text).first().is_some_and(|value| {
        let lead = without_fillers(&text[..value.start]);
        let is_subject = words(&text[value.end..]).next().is_some_and(|word| LINKS.has(word));
        lead.is_empty() && !is_subject
    });
    let lead = if opens_with_value { "So it is" } else { "So" };
    of_sentence(&format!("{lead} {text}"), working)
}

/// "There are four ways" as "There are 4 ways". Elsewhere a number in words is seldom the result.
fn with_count_in_digits(text: String) -> String {
    static COUNT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\bthere (?:are|is|were|will be) (?:only |exactly |a total of )?")
            .expect("a valid pattern")
    });
    let Some(lead) = COUNT.find(&text) else { return text };
    match number::split_words(&text[lead.end()..]) {
        Some((count, rest)) if rest.starts_with(' ') => {
            format!("{}{}{rest}", &text[..lead.end()], number::spell(&count))
        }
        _ => text,
    }
}

/// Drops the "(mod 6)" of "the remainder of 71 (mod 6) is 5", which would part the subject from its verb.
fn without_inner_asides(text: String) -> String {
    static ASIDE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" \([a-z]{2,}[^()\\]*\)( [a-z])").expect("a valid pattern"));
    let Some(verb) = LINKS.places(&text).into_iter().map(|place| place.end).max() else {
        return text;
    };
    format!("{}{}", ASIDE.replace_all(&text[..verb], "$1"), &text[verb..])
}

/// In "Agent 2" and in "Player 3 is right" the number counts nothing.
fn is_part_of_name(text: &str, value: &Place) -> bool {
    let before = &text[..value.start];
    if !text[value.clone()].bytes().all(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let word = before.strip_suffix(' ').and_then(|before| before.rsplit(' ').next());
    let follows_name = word.is_some_and(|word| {
        word.starts_with(|symbol: char| symbol.is_ascii_uppercase())
            && word.ends_with(|symbol: char| symbol.is_ascii_lowercase())
            && !CONCLUSIONS.has(word)
    });
    let counts_nothing = words(&text[value.end..]).next().is_none_or(|word| VERBS.has(word));
    is_ordinal(before) || follows_name && counts_nothing
}

/// A text without the "indeed", "approximately" or "a" that ends it.
fn without_fillers(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches([' ', '*', '"', '`']);
        let shorter = FILLERS.strip_from_end(text).or(APPROXIMATIONS.strip_from_end(text));
        match shorter {
            Some(shorter) => text = shorter,
            None => return text,
        }
    }
}

struct Sentence<'a> {
    text: &'a str,
    values: Vec<Place>,
}

impl Sentence<'_> {
    fn at(&self, place: &Place) -> &str {
        &self.text[place.clone()]
    }

    fn values_in(&self, clause: &Place) -> Vec<&Place> {
        self.values.iter().filter(|value| clause.contains(&value.start)).collect()
    }

    /// Whether a verb such as "is", or a sign `=`, gives this value.
    fn is_linked(&self, value: &Place) -> bool {
        let lead = without_fillers(&self.text[..value.start]);
        // "…is all positive numbers, or (0, ∞)" says it in words first.
        let rephrases = lead.ends_with(", or")
            && self.values.first().is_none_or(|_| {
                !lead.rsplit(" is ").next().is_some_and(|said| said.contains(char::is_numeric))
            });
        rephrases || LINKS.strip_from_end(lead).is_some() || self.at(value).starts_with(['=', '≈'])
    }
}

fn read(sentence: &Sentence, value: &AssertedValue) -> Option<Claim> {
    let mut written = sentence.at(&value.place).trim_start_matches(['=', '≈', ' ']);
    if !value.is_linked {
        written = open::result_of_working(written);
    }
    let alone = Claim { canonical: open::value(written)?, written: written.to_owned() };
    let after = &sentence.text[value.place.end..];
    let half_of_day =
        [" a.m", " p.m", " AM", " PM"].into_iter().find(|half| after.starts_with(half));
    if let Some(half) = half_of_day {
        let time = format!("{written}{half}");
        return Some(Claim { canonical: open::value(&time)?, written: time });
    }
    if !alone.canonical.is_number() || value.is_restated {
        return Some(alone);
    }
    with_unit(alone, after)
}

/// The word after a number may scale it, be its unit, or make it no number, as in "5 March".
fn with_unit(alone: Claim, after: &str) -> Option<Claim> {
    let digits = undecorated(&alone.written);
    let next = after.trim_start_matches(' ');
    let with_symbols = format!("{digits} {}", undecorated(next.split(' ').next()?));
    if next.len() > 1 && !next.starts_with("A ") && open::split_symbols(&with_symbols).is_some() {
        return Some(Claim {
            canonical: alone.canonical.written_as(&with_symbols),
            written: with_symbols,
        });
    }
    let word = &next[..next.find(|symbol| !is_letter(symbol)).unwrap_or(next.len())];
    let with_word = format!("{digits}{}", &after[..after.len() - next.len() + word.len()]);
    let Some(scaled) = open::value(&with_word).filter(CanonicalAnswer::is_number) else {
        return (!unit::changes_number(word) && word != "am").then_some(alone);
    };
    if scaled.answer != alone.canonical.answer {
        return Some(Claim { canonical: scaled, written: with_word });
    }
    let noun = words(UNIT_ADJECTIVES.strip_from_start(next).unwrap_or(next)).next();
    if word.is_empty() || !noun.is_some_and(unit::is_known) {
        return Some(alone);
    }
    let is_unit = |word: &&str| {
        matches!(*word, "" | "per")
            || UNIT_ADJECTIVES.has(word)
            || unit::is_known(undecorated(word))
    };
    let mut units: Vec<&str> = after.split(' ').take_while(is_unit).collect();
    units.pop_if(|last| matches!(*last, "in" | "per"));
    let written = undecorated(&format!("{digits}{}", units.join(" "))).to_owned();
    Some(Claim { canonical: alone.canonical.written_as(&written), written })
}
