//! Answers of several parts: where the parts are, and whether their order is free.

use std::sync::LazyLock;

use regex::Regex;

use super::canonical::bracketed;
use super::latex;
use super::literal::Literal;
use super::wording::undecorated;

/// What separates two parts. Longer spellings come first.
const SEPARATORS: [&str; 9] = [", and ", ", or ", "; and ", " and ", " or ", ";", ",", "\n", "、"];

/// An answer as it is compared with another, part by part.
pub struct List {
    pub parts: Vec<String>,
    pub is_braced: bool,
    /// Whether it is written as the solutions of an equation, whose order says nothing.
    pub are_solutions: bool,
    /// Whether each part names its own unknown.
    pub is_named: bool,
}

impl List {
    /// Braces around it are dropped, and so are the `brackets` that open with this one.
    pub fn read(text: &str, brackets: Option<&str>) -> Self {
        let plain = latex::plain(undecorated(text));
        let members = plain.split_once('∈').map_or(plain.as_str(), |(_, set)| set.trim());
        let enclosed =
            bracketed(members).filter(|(open, ..)| *open == "{" || Some(*open) == brackets);
        let written = parts(enclosed.map_or(plain.as_str(), |(_, inner, _)| inner));
        let with_each_sign = |part: &&str| match part.split_once('±') {
            Some((before, after)) => vec![format!("{before}+{after}"), format!("{before}-{after}")],
            None => vec![(*part).to_owned()],
        };
        Self {
            parts: written.iter().flat_map(with_each_sign).collect(),
            is_braced: enclosed.is_some_and(|(open, ..)| open == "{"),
            are_solutions: are_solutions(&written),
            is_named: are_named(&written),
        }
    }

    /// Beside the list `A, C`, the word `AC` is a list too. Beside `x = 1, y = 2`, so is `(1, 2)`.
    pub fn spelled_like(self, other: &Self) -> Self {
        let [only] = &self.parts[..] else { return self };
        let is_letter = |part: &String| matches!(part.trim_matches(['(', ')']).as_bytes(), [letter] if letter.is_ascii_alphabetic());
        let parts = match bracketed(only) {
            _ if other.parts.len() < 2 => return self,
            Some(("(", inner, ")")) if other.is_named => {
                parts(inner).into_iter().map(String::from).collect()
            }
            _ if other.parts.iter().all(is_letter) => {
                only.chars().filter(|symbol| !" ()&+".contains(*symbol)).map(String::from).collect()
            }
            _ => return self,
        };
        Self { parts, ..self }
    }
}

/// The parts of `A, C, and D` or `12 m; 30 m`. A text that is no list is its only part.
pub fn parts(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let groups_digits = has_thousands(text);
    for (at, symbol) in text.char_indices() {
        // The marks of a formula are no brackets, and `\,` is a space.
        let is_escaped = text[..at].ends_with('\\');
        if !is_escaped || "{}".contains(symbol) {
            depth += isize::from("([{".contains(symbol)) - isize::from(")]}".contains(symbol));
        }
        let may_separate = matches!(symbol, ',' | ';' | ' ' | '\n' | '、');
        if !may_separate || depth > 0 || at < start || is_escaped {
            continue;
        }
        let rest = &text[at..];
        let is_in_number = symbol == ',' && groups_digits && opens_group(&rest[1..]);
        let separator = SEPARATORS.iter().find(|separator| rest.starts_with(*separator));
        if let Some(separator) = separator.filter(|_| !is_in_number) {
            parts.push(text[start..at].trim());
            start = at + separator.len();
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

/// Whether a text only lists single words, numbers or strings, so that it is no sentence.
pub fn is_of_words(text: &str) -> bool {
    let parts = parts(text);
    parts.len() > 1 && parts.iter().all(|part| !part.contains(' ') || Literal::read(part).is_some())
}

/// Whether every comma that touches a digit on its right is a thousands mark.
fn has_thousands(text: &str) -> bool {
    let mut pieces = text.split(',').skip(1);
    pieces.all(|piece| !piece.starts_with(char::is_numeric) || opens_group(piece))
}

fn opens_group(text: &str) -> bool {
    text.starts_with("\\!") || text.bytes().take_while(u8::is_ascii_digit).count() == 3
}

/// The unknown that a part such as `x = 3` or `y_1 = 2` gives a value for.
pub fn unknown(part: &str) -> Option<&str> {
    let name = part.split_once('=')?.0.trim_matches(['$', ' ']).trim_start_matches("\\(");
    is_name(name).then_some(name)
}

/// What stands before a part's `=`, without spaces.
pub fn left_side(part: &str) -> Option<String> {
    Some(part.split_once('=')?.0.replace(' ', ""))
}

/// Whether the left side of an equation only names its value, as `x_1`, `f^(-1)(x)` and `(a, b)` do.
pub fn is_name(side: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let symbol = r"\\?\p{L}+(?:_[{(]?\w+[})]?)?'*";
        let call = r"(?:\^[{(]-1[})])?\([^=]*\)";
        let pattern = format!(r"^(?:{symbol}(?:{call})?|\( *{symbol}(?:, *{symbol})+ *\))$");
        Regex::new(&pattern).expect("a valid pattern")
    });
    NAME.is_match(side)
}

/// Whether the parts are the solutions of an equation, as in `x = -2 or x = 3` and `±1, 4`.
fn are_solutions(parts: &[&str]) -> bool {
    let Some(first) = parts.first() else { return false };
    let is_for_it = |part: &&str| !part.contains('=') || unknown(part) == unknown(first);
    let has_both_signs = |part: &&str| part.contains('±') || part.contains("\\pm");
    unknown(first).is_some() && parts.iter().all(is_for_it) || parts.iter().any(has_both_signs)
}

/// Whether each part names its own unknown, as in `x = 1, y = 2`.
pub fn are_named(parts: &[&str]) -> bool {
    parts.len() > 1 && parts.iter().all(|part| part.contains('=')) && !are_solutions(parts)
}
