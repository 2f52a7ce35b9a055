//! Whether an answer is the same as another, or as the gold.

use icu_normalizer::DecomposingNormalizerBorrowed;
use num_rational::BigRational;

use super::canonical::{bracketed, is_prose, split_outside_brackets};
use super::open::{title_words, without_aside};
use super::unit::Units;
use super::vocabulary::APPROXIMATIONS;
use super::wording::{is_letter, undecorated, words};
use super::{
    AnswerKind, OpenAnswers, canonical, choice, formula, latex, number, open, prose, unit,
};

/// A decimal with this many digits was printed from a floating-point number.
const FLOAT_DIGITS: usize = 15;
/// Longer lists are compared by their spelling alone.
const MAX_ITEMS: usize = 64;

/// Whether `answer`, in canonical form or with its unit, is the gold as its file writes it.
pub fn is_right(answer: &str, gold: &str, kind: &AnswerKind) -> bool {
    let answer = answer.trim();
    let gold = gold.trim();
    let AnswerKind::Open(answers) = *kind else { return answer == gold };
    if [answer, gold]
        .iter()
        .all(|text| !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return answer == gold;
    }
    // An answer keeps its `!` only where that is a factorial.
    if answer.strip_suffix('!').is_some_and(|digits| digits.parse::<u32>().is_ok()) {
        return answer == gold;
    }
    answer == gold
        || restates(answer, gold, kind)
        || match answers {
            OpenAnswers::Exact | OpenAnswers::Long => false,
            OpenAnswers::Text => same_text(answer, gold),
            OpenAnswers::Number => same_quantity(answer, gold) == Some(true),
            OpenAnswers::Math => {
                same_quantity(answer, gold).unwrap_or_else(|| same_formula(answer, gold, answers))
            }
            OpenAnswers::Auto => match (without_aside(answer), without_aside(gold)) {
                (Some(head), None) if is_named(head) && same_by_inferred_kind(head, gold) => true,
                (None, Some(head)) if is_named(head) && same_by_inferred_kind(answer, head) => true,
                _ => same_by_inferred_kind(answer, gold),
            },
        }
}

/// Whether two answers make one vote. Numbers part only over units that are known to differ, since
/// "18 people" and "18 students" answer a question alike.
pub fn agree(one: &str, other: &str, kind: &AnswerKind) -> bool {
    let may_be_numbers = matches!(
        kind,
        AnswerKind::Open(OpenAnswers::Auto | OpenAnswers::Number | OpenAnswers::Math)
    );
    let quantity = |text| Quantity::read(text).filter(|_| may_be_numbers && title_words(text) < 2);
    match (quantity(one), quantity(other)) {
        (Some(one), Some(other)) => one.value == other.value && !one.units.contradict(&other.units),
        _ => is_right(one, other, kind) && is_right(other, one, kind),
    }
}

/// Brackets after a word hold a remark, but in `2 (x + 1)` they hold a factor.
fn is_named(head: &str) -> bool {
    words(head).last().is_some_and(|word| word.len() > 1) && !head.contains(['\\', '+', '=', '^'])
}

fn same_by_inferred_kind(answer: &str, gold: &str) -> bool {
    if title_words(undecorated(gold)) > 0 {
        return same_text(answer, gold);
    }
    if let Some(verdict) = same_quantity(answer, gold) {
        return verdict;
    }
    let truths = choice::truth(undecorated(answer)).zip(choice::truth(undecorated(gold)));
    let has_words = |text: &str| words(text).any(|word| word.len() > 1) || text.contains(". ");
    let is_worded = |text: &str| {
        !text.contains(['\\', '[', '{', '^', '=', '<', '>', '*']) && !text.contains("sqrt")
    };
    let are_texts = is_worded(answer) && is_worded(gold) && (has_words(answer) || has_words(gold));
    truths.is_some_and(|(one, other)| one == other)
        || same_formula(answer, gold, OpenAnswers::Auto)
        || are_texts && same_text(answer, gold)
        || same_label(answer, gold)
}

/// `None` unless both are numbers.
fn same_quantity(answer: &str, gold: &str) -> Option<bool> {
    let one = Quantity::read(answer)?;
    let other = Quantity::read(gold)?;
    let is_equal = one.value == other.value
        || is_float_of(&other.value, &one.value)
        || is_float_of(&one.value, &other.value);
    Some(is_equal && one.units.agree_with(&other.units))
}

struct Quantity {
    value: BigRational,
    units: Units,
}

impl Quantity {
    fn read(text: &str) -> Option<Self> {
        let text = undecorated(text);
        let text = APPROXIMATIONS.strip_from_start(text).unwrap_or(text);
        let canonical = open::bare(text, OpenAnswers::Number)?;
        let value = number::parse(&canonical.answer)?;
        let Some(in_full) = canonical.in_full else {
            return Some(Self { value, units: Units::default() });
        };
        let plain = latex::plain(&in_full);
        let units = match number::split_words(&plain) {
            Some((_, rest)) => Units::named_in(rest),
            None => Units::named_in(&in_full),
        };
        // Without their era or half of the day, these would be other dates and times.
        let is_marked = words(&plain).any(|word| matches!(word, "bc" | "bce"));
        let value = if is_marked { -value } else { value };
        let is_algebra = number::split(&plain).is_some_and(|(_, rest)| {
            rest.len() == 1
                && !unit::can_be_dropped(rest)
                && !text.contains('°')
                && !rest.ends_with(['g', 'm', 'l', 'h'])
        });
        (!is_algebra).then_some(Self { value, units })
    }
}

/// Whether `noisy` is `exact` as a computer stores it, as 0.30000000000000004 is 0.3.
fn is_float_of(noisy: &BigRational, exact: &BigRational) -> bool {
    let canonical = number::spell(noisy);
    let digits = canonical.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
    let is_long = canonical.contains('.') && digits.count() >= FLOAT_DIGITS;
    let pair = number::approximate(noisy).zip(number::approximate(exact));
    is_long
        && pair.is_some_and(|(noisy, exact)| {
            (noisy - exact).abs() <= 1e-14 * exact.abs() || f64::from(exact as f32) == noisy
        })
}

fn same_formula(answer: &str, gold: &str, answers: OpenAnswers) -> bool {
    let Some((one, other)) = canonical::open(answer).zip(canonical::open(gold)) else {
        return false;
    };
    // By their look, `3-1` is a score, `1/2/2003` a date and `ab` a word.
    let is_formula = |text: &str| {
        let is_code =
            !text.contains(|symbol: char| !symbol.is_ascii_digit() && !"-/".contains(symbol));
        let is_number = number::parse(text).is_some();
        is_number
            || !is_code
                && text.contains(|symbol: char| symbol.is_ascii_digit() || "+-/^(".contains(symbol))
    };
    let may_evaluate = answers == OpenAnswers::Math || is_formula(&one) && is_formula(&other);
    one == other || may_evaluate && same_value(&one, &other)
}

/// Compares tuples and equations part by part, and bare lists in any order.
fn same_value(one: &str, other: &str) -> bool {
    let same_in_order = |ones: Vec<&str>, others: Vec<&str>| {
        ones.len() == others.len()
            && ones.len() <= MAX_ITEMS
            && ones.iter().zip(&others).all(|(one, other)| same_value(one.trim(), other.trim()))
    };
    if one == other || formula::agree(one, other) {
        return true;
    }
    if one.len().max(other.len()) > 4 * MAX_ITEMS {
        return false;
    }
    let ones = split_outside_brackets(one, ",");
    let mut others = split_outside_brackets(other, ",");
    if ones.len() > 1 {
        let mut pair_off = |item: &&str| {
            let partner = others.iter().position(|other| same_value(item.trim(), other.trim()));
            partner.map(|at| others.swap_remove(at)).is_some()
        };
        return !is_prose(one) && ones.iter().all(&mut pair_off) && others.is_empty();
    }
    match (bracketed(one), bracketed(other)) {
        (Some((open, ones, close)), Some((other_open, others, other_close))) => {
            (open, close) == (other_open, other_close)
                && same_in_order(
                    split_outside_brackets(ones, ","),
                    split_outside_brackets(others, ","),
                )
        }
        _ => {
            one.contains('=') && same_in_order(one.split('=').collect(), other.split('=').collect())
        }
    }
}

fn same_text(answer: &str, gold: &str) -> bool {
    // "Spider-Man" is both "Spider Man" and "Spiderman".
    ["", " "].iter().any(|hyphen| {
        let one = normalised_words(answer, hyphen);
        let other = normalised_words(gold, hyphen);
        !one.is_empty() && one == other
    })
}

/// The words of a text without case, articles, punctuation and accents. Initials are one word.
fn normalised_words(text: &str, hyphen: &str) -> Vec<String> {
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize(undecorated(text));
    let symbols: Vec<char> = decomposed.to_lowercase().chars().collect();
    let mut spaced = String::new();
    for (at, &symbol) in symbols.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |at| symbols[at]);
        let after = symbols.get(at + 1).copied().unwrap_or(' ');
        match symbol {
            '\u{300}'..='\u{36f}' | '\'' | '’' => {}
            ',' if before.is_numeric()
                && after.is_numeric()
                && symbols.get(at + 3).is_some_and(|symbol| symbol.is_numeric()) => {}
            // A sign, a decimal point and the marks of `C++`, `C#` and `B-` carry meaning.
            '-' | '−'
                if before == ' ' && after.is_numeric()
                    || before != ' ' && at + 1 == symbols.len() =>
            {
                spaced.push('-')
            }
            '.' | '/' | ':' if after.is_numeric() && !is_letter(before) => spaced.push(symbol),
            '+' | '#' | '%' | '$' | '€' | '£' => spaced.push(symbol),
            '-' | '–' if !(before.is_numeric() && after.is_numeric()) => spaced.push_str(hyphen),
            '&' => spaced.push_str(" and "),
            'ß' => spaced.push_str("ss"),
            'ø' => spaced.push('o'),
            'ł' => spaced.push('l'),
            _ if is_letter(symbol) || symbol.is_numeric() => spaced.push(symbol),
            _ => spaced.push(' '),
        }
    }
    let mut kept: Vec<String> = Vec::new();
    let mut in_initials = false;
    let count = spaced.split_whitespace().count();
    for (at, word) in spaced.split_whitespace().enumerate() {
        // The last word of "vitamin A" is no article, and nor is the first of "A. A. Milne".
        let is_article = matches!(word, "a" | "an" | "the") && at + 1 < count && !in_initials;
        let is_initial = word.chars().count() == 1 && word.starts_with(char::is_alphabetic);
        match kept.last_mut() {
            _ if is_article && !(at == 0 && symbols.get(1) == Some(&'.')) => continue,
            Some(initials) if is_initial && in_initials => initials.push_str(word),
            _ => kept.push(word.to_owned()),
        }
        in_initials = is_initial;
    }
    kept
}

/// Where the options are part of the question, `(B) plum` and `B. plum` give the gold `(B)`.
fn same_label(answer: &str, gold: &str) -> bool {
    let letter = gold.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(gold);
    let is_label =
        letter.len() == 1 && letter.starts_with(|symbol: char| symbol.is_ascii_uppercase());
    let lower = letter.to_lowercase();
    let answer = answer.to_lowercase();
    let start = answer.trim_start_matches("option").trim_start_matches([' ', '(']);
    let Some(rest) = start.strip_prefix(&lower).filter(|_| is_label) else { return false };
    let names_another = ('a'..='z').any(|other| rest.contains(&format!("{other})")));
    let is_marked = rest.is_empty() || rest.starts_with([')', '.', ':']);
    is_marked
        && !names_another
        && !rest.contains(" or ")
        && !rest.contains(" is not ")
        && !rest.contains(" is wrong")
}

/// Whether the answer is what a reader makes of the gold, when that is a sentence or has a remark.
fn restates(answer: &str, gold: &str, kind: &AnswerKind) -> bool {
    let read = prose::in_field(gold, kind).map(|found| found.canonical);
    read.is_some_and(|read| read.in_full.unwrap_or(read.answer) == answer)
}
