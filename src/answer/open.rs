//! The answer in a short text, for a task without choices: a value, a list or a name.

mod phrase;
mod stated;
mod yes_no;

use std::sync::LazyLock;

use regex::Regex;

use super::canonical::says_something;
use super::literal::Literal;
use super::vocabulary::NAME_JOINTS;
use super::wording::{is_letter, undecorated, words};
use super::{OpenAnswers, canonical, choice, latex, number, unit};

pub use phrase::{has_verb, is_name, is_sentence};
pub use stated::{is_placeholder, stated, without_aside};
pub use yes_no::{explained_verdict, verdict};

/// A number with a unit of science, such as `65.5 kJ/mol` or `9.8 m s^-2`. Its case tells it from algebra.
static WITH_SYMBOLS: LazyLock<Regex> = LazyLock::new(|| {
    let prefixed = "[pnuµμmckMGT]?(?:mol|Pa|Hz|eV|cal|Wh|rad|bar|atm|Wb|Bq|dB|[NJWVAKCFTHLMΩgms])";
    let unit = format!(r"(?:{prefixed}|[kMGT][Bb]|h|°C)(?:\^[{{(]?[-−]?[0-9][}})]?|[⁻¹²³]+)?");
    let pattern = format!(r"^(.*?[0-9}}])( *){unit}(?: ?[/·⋅* ] ?\(?{unit}\)?)*$");
    Regex::new(&pattern).expect("a valid pattern")
});

/// An answer in canonical form.
#[derive(Clone, Debug, PartialEq)]
pub struct CanonicalAnswer {
    pub answer: String,
    /// The answer with what `answer` leaves out: its unit, its case, or its explanation.
    pub in_full: Option<String>,
}

impl CanonicalAnswer {
    pub fn new(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), in_full: None }
    }

    pub fn is_number(&self) -> bool {
        number::split(&self.answer).is_some_and(|(_, rest)| rest.is_empty())
    }

    /// The same answer, graded by this text if that says more.
    pub fn written_as(self, text: &str) -> Self {
        Self { in_full: (text != self.answer).then(|| text.to_owned()), ..self }
    }

    pub fn graded(self) -> String {
        self.in_full.unwrap_or(self.answer)
    }
}

/// A text that is nothing but an answer, in canonical form.
pub fn bare(text: &str, answers: OpenAnswers) -> Option<CanonicalAnswer> {
    let text = text.trim();
    if let Some(literal) = Literal::read(text).filter(|_| answers == OpenAnswers::Auto) {
        return Some(of_literal(&literal));
    }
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
        OpenAnswers::DecimalComma => bare(text, OpenAnswers::Auto),
        OpenAnswers::Auto if is_title(undecorated(text)) => {
            Some(CanonicalAnswer::new(undecorated(text)))
        }
        OpenAnswers::Auto if text.contains('°') => {
            bare(text, OpenAnswers::Number).or_else(|| value(text))
        }
        OpenAnswers::Math if text.starts_with("[\"") => value(&Literal::read(text)?.unquoted()?),
        OpenAnswers::Auto | OpenAnswers::Math => value(text).or_else(|| symbols(text)),
    }
}

/// A string keeps its quotes wherever they guard its case or spaces.
fn of_literal(literal: &Literal) -> CanonicalAnswer {
    let spelled = literal.spell();
    let Literal::Text(content) = literal else { return CanonicalAnswer::new(spelled) };
    let plain = canonical::open(content)
        .filter(|plain| plain == content || choice::truth(content).is_some());
    let plain = plain.filter(|plain| Literal::read(plain).is_none());
    CanonicalAnswer::new(plain.unwrap_or_else(|| spelled.clone())).written_as(&spelled)
}

/// An answer made of marks that would otherwise be stripped, such as `!!!`.
fn symbols(text: &str) -> Option<CanonicalAnswer> {
    (text.len() > 1 && text.chars().all(|symbol| symbol == '!')).then(|| CanonicalAnswer::new(text))
}

/// A number, a formula or a text, without regard to the kind of task.
pub fn value(written: &str) -> Option<CanonicalAnswer> {
    let text = with_magnitude(undecorated(written));
    let measured = split_symbols(&text).and_then(|(number, _)| canonical::open(&number));
    let canonical = measured.map(CanonicalAnswer::new).filter(CanonicalAnswer::is_number);
    let canonical = canonical.or_else(|| canonical::open(&text).map(CanonicalAnswer::new))?;
    if !canonical.is_number() {
        return Some(canonical.written_as(written.trim()));
    }
    let result = text.rsplit('=').next().unwrap_or(&text).trim();
    Some(canonical.written_as(result))
}

/// A text that ends in a unit of science, as what stands before that unit and the unit.
pub fn split_symbols(text: &str) -> Option<(String, String)> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\(?:text|mathrm)\{[~ ]*([^{}]*)\}|\\[,; ]|~").expect("a valid pattern")
    });
    let plain = MARKUP.replace_all(text, " $1");
    let parts = WITH_SYMBOLS.captures(plain.trim_end())?;
    // Without a space, `12m` and `2N` may be algebra.
    let is_unit = !parts[2].is_empty()
        || plain[parts[1].len()..].contains('/') && plain.len() > parts[1].len() + "m/s".len();
    is_unit.then(|| (parts[1].to_owned(), plain[parts[1].len()..].trim().to_owned()))
}

/// What a chain such as `x^2 + 1 = 9 + 1 = 10` arrives at.
pub fn result_of_working(working: &str) -> &str {
    let result = undecorated(working).rsplit('=').next().unwrap_or_default();
    let congruent = result.rsplit_once("\\equiv").or(result.rsplit_once('≡'));
    let remainder = congruent.and_then(|(_, rest)| rest.split(['\\', '(']).next());
    remainder.unwrap_or(result).trim()
}

fn in_words(text: &str) -> Option<CanonicalAnswer> {
    let plain = latex::plain(undecorated(text));
    let (value, rest) = number::split_words(&plain).or_else(|| number::split(&plain))?;
    let is_unit = unit::can_be_dropped(rest)
        || unit::Units::named_in(rest).are_all_known()
            && !rest.trim_start().starts_with("a^")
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
        || names().all(is_measure) && !text.ends_with("Later")
        || split_symbols(text).is_some_and(|(number, _)| number.trim() == first);
    if is_name && !is_quantity { names().count() } else { 0 }
}

/// Such a name keeps its capitals, without which it would read as a number and its unit.
fn is_title(text: &str) -> bool {
    text.starts_with(|symbol: char| symbol.is_ascii_digit()) && title_words(text) > 1
}
