//! The answer in a short text, for a task without choices: a value, a name, or a sentence that
//! gives one number.

use std::sync::LazyLock;

use regex::Regex;

use super::canonical::says_something;
use super::refusal::is_refusal;
use super::sentence::{after_last_connective, asserts, doubts, is_ordinal};
use super::vocabulary::{
    ALTERNATIVES, APPROXIMATIONS, ASIDES, BOUNDS, CLOSING_VERBS, DECIMAL_COMMA, LATER_BOUNDS,
    NAME_JOINTS, RELATIONS, UNIT_ADJECTIVES, VERBS,
};
use super::wording::{is_letter, is_one_of, is_unspaced, narrow, suffix, undecorated, words};
use super::{OpenAnswers, canonical, choice, json, latex, number, unit};

/// This much of the end of a reply tells its language.
const MAX_CONTEXT_BYTES: usize = 2000;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = r"(?:[0-9]{1,3}(?:[ \u{a0}\u{202f}][0-9]{3})+(?-u:\b)|[0-9]+(?:,[0-9]{3})*)(?:\.[0-9]+)?|\.[0-9]+";
    let fraction = r"\\[dt]?frac\{[0-9]+\}\{[0-9]+\}";
    Regex::new(&format!(r"[-−–]?[$€£]?(?:{fraction}|(?:{digits})(?:/[0-9]+)?)"))
        .expect("a valid pattern")
});

/// Two unknowns, each with its value.
static ASSIGNMENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[ $])[a-z] ?= ?-?[0-9./]+\$?(?:,| and|, and) \$?[a-z] ?= ?-?[0-9./]+\$?\.?$")
        .expect("a valid pattern")
});

/// An answer in canonical form.
#[derive(Clone, Debug, PartialEq)]
pub struct CanonicalAnswer {
    pub answer: String,
    /// A number with the unit that `answer` drops.
    pub in_full: Option<String>,
}

impl CanonicalAnswer {
    pub fn new(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), in_full: None }
    }

    pub fn is_number(&self) -> bool {
        number::split(&self.answer).is_some_and(|(_, rest)| rest.is_empty())
    }
}

/// A text that is nothing but an answer, in canonical form.
pub fn bare(text: &str, answers: OpenAnswers) -> Option<CanonicalAnswer> {
    let text = text.trim();
    match answers {
        OpenAnswers::Exact | OpenAnswers::Long => {
            (!text.is_empty()).then(|| CanonicalAnswer::new(text))
        }
        OpenAnswers::Text => {
            let lower = undecorated(text).to_lowercase();
            let spaced = lower.split_whitespace().collect::<Vec<_>>().join(" ");
            Some(CanonicalAnswer::new(spaced))
                .filter(|text| says_something(&text.answer))
                .or_else(|| symbols(text))
        }
        OpenAnswers::Number => {
            value(text).filter(CanonicalAnswer::is_number).or_else(|| in_words(text))
        }
        OpenAnswers::Auto if is_title(undecorated(text)) => {
            Some(CanonicalAnswer::new(undecorated(text)))
        }
        OpenAnswers::Auto if text.contains('°') => {
            bare(text, OpenAnswers::Number).or_else(|| value(text))
        }
        OpenAnswers::Auto | OpenAnswers::Math => value(text).or_else(|| symbols(text)),
    }
}

/// An answer made of marks that would otherwise be stripped, such as `!!!`.
fn symbols(text: &str) -> Option<CanonicalAnswer> {
    (text.len() > 1 && text.chars().all(|symbol| symbol == '!')).then(|| CanonicalAnswer::new(text))
}

fn value(text: &str) -> Option<CanonicalAnswer> {
    let text = with_magnitude(undecorated(text));
    let mut canonical = CanonicalAnswer::new(canonical::open(&text)?);
    let result = text.rsplit('=').next().unwrap_or(&text).trim();
    let says_more = result.contains(|symbol| {
        is_letter(symbol) || "%°".contains(symbol) || unit::CURRENCIES.contains(&symbol)
    });
    canonical.in_full = (says_more && canonical.is_number()).then(|| result.to_owned());
    Some(canonical)
}

fn in_words(text: &str) -> Option<CanonicalAnswer> {
    let plain = latex::plain(undecorated(text));
    let (value, rest) = number::split_words(&plain).or_else(|| number::split(&plain))?;
    let is_unit = unit::can_be_dropped(rest)
        || unit::Units::named_in(rest).are_all_known()
            && !unit::holds_number(rest)
            && !unit::goes_on(rest);
    is_unit
        .then(|| CanonicalAnswer { answer: number::spell(&value), in_full: Some(text.to_owned()) })
}

/// `$45k` as `$45 thousand`. Without a currency, `2k` is algebra and `5m` a length.
fn with_magnitude(text: &str) -> String {
    let unsigned = text.trim_start_matches('\\').trim_start_matches(unit::CURRENCIES);
    let rest = unsigned.trim_start_matches(|symbol: char| {
        symbol.is_ascii_digit() || symbol == '.' || symbol == ','
    });
    let digits = unsigned.len() - rest.len();
    let is_money = unsigned.len() < text.len();
    let (suffix, after) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
    let scale = match suffix {
        "k" | "K" if is_money || digits > 1 => "thousand",
        "M" if is_money || digits > 1 => "million",
        "m" | "mn" if is_money => "million",
        "B" | "b" if is_money => "billion",
        _ => return text.to_owned(),
    };
    format!("{} {scale}{after}", &text[..text.len() - rest.len()])
}

/// The capitalised words after an opening number that are no unit, as in "12 Angry Men".
pub fn title_words(text: &str) -> usize {
    let Some((first, rest)) = text.split_once(' ') else { return 0 };
    let is_count = first.chars().all(|symbol| symbol.is_ascii_digit() || symbol == ',')
        || number::split_words(&first.to_lowercase()).is_some();
    let is_capital = |word: &&str| word.starts_with(char::is_uppercase);
    let is_plain = rest.chars().all(|symbol| is_letter(symbol) || " '’-:,&".contains(symbol));
    let is_joint = |word: &str| is_capital(&word) || word.len() == 1 || NAME_JOINTS.has(word);
    let is_name =
        is_count && is_plain && rest.starts_with(char::is_uppercase) && words(rest).all(is_joint);
    let names = || words(rest).filter(is_capital);
    let is_scale = |word: &str| {
        number::parse(&format!("1 {}", word.to_lowercase())) != Some(number::integer(1))
    };
    let is_measure = |word: &str| unit::is_known(word) || word == "US" || word == "Degrees";
    let is_quantity = names().next().is_some_and(is_scale)
        && names().next().is_some_and(|word| word.len() > 2)
        || names().all(is_measure) && !text.ends_with("Later");
    if is_name && !is_quantity { names().count() } else { 0 }
}

/// Such a name keeps its capitals, without which it would read as a number and its unit.
fn is_title(text: &str) -> bool {
    text.starts_with(|symbol: char| symbol.is_ascii_digit()) && title_words(text) > 1
}

/// The answer in a field, or after a marker. `context` tells how its language writes numbers.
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
    let respelled = with_decimal_point(text, context);
    let text = respelled.as_deref().unwrap_or(text);
    let text = CLOSING_VERBS.strip_from_end(undecorated(text)).unwrap_or(text);
    // "Yes, Minister" is a name.
    let is_title =
        || is_name(text) && words(text).count() > 1 && words(text).all(|word| word != "I");
    if let Some(word) = verdict(text).filter(|_| !is_title()) {
        return bare(word, answers);
    }
    let number = |text: &str| value(text).filter(CanonicalAnswer::is_number);
    let offers_two = |place: std::ops::Range<usize>| {
        number(&text[..place.start]).is_some() && text[place.end..].contains(char::is_numeric)
    };
    if text.contains(char::is_numeric) && ALTERNATIVES.places(text).into_iter().any(offers_two) {
        return None;
    }
    let whole = bare(text, answers);
    if whole.as_ref().is_some_and(CanonicalAnswer::is_number) || json::container(text).is_some() {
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
    if !is_sentence(text) || !text.contains(char::is_numeric) {
        return whole;
    }
    asserted_number(text).map(|(canonical, _)| canonical).or(whole.filter(|_| !doubts(text)))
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
    let is_offer = ALTERNATIVES.strip_from_start(aside).is_some()
        || aside.starts_with("and ")
        || ALTERNATIVES.strip_from_end(head).is_some();
    (!doubts(aside) && !is_offer).then_some(head)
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

/// `70.000` as `70000` and `2,5` as `2.5`, in a language that writes them so.
pub fn with_decimal_point(text: &str, context: &str) -> Option<String> {
    static MARKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9]+(?:[.,][0-9]+)+").expect("a valid pattern"));
    if !MARKED.is_match(text) || !DECIMAL_COMMA.occur_in(suffix(context, MAX_CONTEXT_BYTES)) {
        return None;
    }
    let respell = |found: &regex::Captures| {
        let (whole, fraction) = found[0].split_once(',').unwrap_or((&found[0], ""));
        let is_grouped =
            !whole.starts_with('0') && whole.split('.').skip(1).all(|group| group.len() == 3);
        match fraction.len() {
            0 if is_grouped => whole.replace('.', ""),
            1 | 2 if is_grouped || whole == "0" => format!("{}.{fraction}", whole.replace('.', "")),
            _ => found[0].to_owned(),
        }
    };
    Some(MARKED.replace_all(text, respell).into_owned())
}

/// The "Yes" or "No" that opens a text as its verdict.
pub fn verdict(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '"', ' ']);
    let (word, rest) = text.split_at(text.find(|symbol| !is_letter(symbol)).unwrap_or(text.len()));
    let rest = rest.trim_start_matches(['*', '"']);
    let numbered = rest.strip_prefix(". ").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let ends = rest.is_empty()
        || rest.starts_with([',', '.', '!', ';', ':', '\n', '\r', '，', '。', '、']);
    let ends = ends || [" - ", " — ", " because "].iter().any(|end| rest.starts_with(end));
    (ends && !numbered && choice::truth(word).is_some()).then_some(word)
}

/// Whether the text says something, as "Ida sold 7 kites" does and "Apollo 13" does not.
pub fn is_sentence(text: &str) -> bool {
    if has_verb(text)
        || words(text).count() > 2 && (text.ends_with('.') || text.contains('$')) && !is_name(text)
    {
        return true;
    }
    let Some(at) = text.find(char::is_numeric) else { return false };
    let (before, after) = text.split_at(at);
    let is_plain = |word: &str| {
        !word.starts_with(char::is_uppercase) && word.len() > 2 && !NAME_JOINTS.has(word)
    };
    let is_led = words(before).skip(1).any(is_plain)
        || before.chars().filter(|symbol| is_unspaced(*symbol)).count() > 1;
    let is_prose = !text.contains(['\\', '^', '=', '[']);
    let counts = words(after).next().is_some() || before.starts_with(char::is_uppercase);
    is_prose && (is_led && counts || doubts(before) && !is_name(text))
}

/// Whether every word is capitalised, but for the small ones.
pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text
            .split_whitespace()
            .all(|word| !word.starts_with(char::is_lowercase) || NAME_JOINTS.has(word))
}

/// A capitalised verb is part of a title, as in "Love Is Blind".
pub fn has_verb(text: &str) -> bool {
    VERBS.places(text).into_iter().any(|place| text[place].starts_with(char::is_lowercase))
}

/// The only number that a sentence asserts, counting from its last `=`, and how it is written.
pub fn asserted_number(sentence: &str) -> Option<(CanonicalAnswer, String)> {
    let claim: String = sentence.rsplit('=').next()?.chars().map(narrow).collect();
    let claim = claim.replace("-\\$", "-$");
    let mut numbers =
        NUMBER.find_iter(&claim).filter(|number| !is_ordinal(&claim[..number.start()]));
    let number = numbers.next().filter(|_| numbers.next().is_none() && asserts(sentence))?;
    let before = &claim[..number.start()];
    let after = &claim[number.end()..];
    let touches = |symbol: char| symbol.is_alphanumeric() && symbol < '\u{980}';
    let in_formula = before.ends_with(|symbol: char| touches(symbol) || "{^_√".contains(symbol))
        || after.starts_with(['^', '_'])
        || ["\\pi", "π", "\\sqrt", "+"].iter().any(|symbol| claim.contains(symbol));
    let is_bound = BOUNDS.strip_from_end(before.trim_end_matches([' ', '*', '$', '\\'])).is_some()
        || LATER_BOUNDS.occur_in(after);
    // In "Player 3 is right" the number is part of a name.
    let follows_name =
        before.strip_suffix(' ').and_then(|before| before.rsplit(' ').next()).is_some_and(|word| {
            word.starts_with(|symbol: char| symbol.is_ascii_uppercase())
                && word.ends_with(|symbol: char| symbol.is_ascii_lowercase())
        });
    let counts_nothing =
        words(after).next().is_none_or(|word| VERBS.has(word)) && before.len() > "So ".len();
    let is_relative =
        words(after).next().is_none() && RELATIONS.strip_from_end(before.trim_end()).is_some();
    let is_unfinished = after.starts_with(|symbol: char| symbol.is_numeric() || symbol == '‰')
        || unit::goes_on(after);
    if in_formula
        || is_relative
        || is_unfinished
        || ASSIGNMENTS.is_match(sentence)
        || is_bound
        || follows_name && counts_nothing
        || ASIDES.occur_in(after_last_connective(sentence))
    {
        return None;
    }
    // The word after the number may scale it, or be its unit.
    let next = after.trim_start_matches(' ');
    let length =
        next.find(|symbol| !is_letter(symbol) && !"%°".contains(symbol)).unwrap_or(next.len());
    let with_word = &claim[number.start()..claim.len() - next.len() + length];
    let alone = value(number.as_str())?;
    let is_qualified = UNIT_ADJECTIVES
        .strip_from_start(next)
        .and_then(|rest| words(rest).next())
        .is_some_and(unit::is_known);
    match value(with_word).filter(CanonicalAnswer::is_number) {
        Some(scaled) if scaled.answer != alone.answer => Some((scaled, with_word.to_owned())),
        Some(_) if unit::is_known(&next[..length]) || is_qualified => {
            let known = |word: &&str| {
                matches!(*word, "" | "per")
                    || UNIT_ADJECTIVES.has(word)
                    || unit::is_known(undecorated(word))
            };
            let units: Vec<&str> = after.split(' ').take_while(known).collect();
            let written =
                undecorated(&format!("{}{}", number.as_str(), units.join(" "))).to_owned();
            Some((CanonicalAnswer { in_full: Some(written.clone()), ..alone }, written))
        }
        None if after.starts_with(touches) || unit::changes_number(&next[..length]) => None,
        _ => Some((alone, number.as_str().to_owned())),
    }
}
