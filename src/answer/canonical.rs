//! One readable spelling for each answer, so that equal answers are equal strings.

use super::memo::Memo;
use super::wording::{is_one_of, undecorated, words};
use super::{formula, latex, list, number, unit};

/// Anything longer is an essay, not an answer.
pub const MAX_ANSWER_BYTES: usize = 16 * 1024;
/// Deeper lists are compared as text.
const MAX_NESTING: usize = 16;
/// One rewrite can uncover another, as in `\boxed{"5."}`.
const MAX_REWRITES: usize = 8;

const FUNCTIONS: [&str; 12] =
    ["sqrt", "pi", "sin", "cos", "tan", "cot", "sec", "csc", "log", "ln", "exp", "infinity"];

/// The canonical form of an answer to a task without choices: a fixed point of `rewrite`.
pub fn open(text: &str) -> Option<String> {
    thread_local!(static MEMO: Memo<(), Option<String>> = Memo::new());
    MEMO.with(|memo| memo.get(text, (), || fixed_point(text)))
}

fn fixed_point(text: &str) -> Option<String> {
    let mut current = text.to_owned();
    for _ in 0..MAX_REWRITES {
        if current.len() > MAX_ANSWER_BYTES {
            break;
        }
        let next = rewrite(&current);
        if next == current {
            return says_something(&next).then_some(next);
        }
        current = next;
    }
    None
}

/// Whether a text is more than a blank to fill in, or stray punctuation.
pub fn says_something(text: &str) -> bool {
    text.contains(|symbol: char| !symbol.is_whitespace() && !".,:;?…-—_*/\\\"'`".contains(symbol))
}

fn rewrite(text: &str) -> String {
    if !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.to_owned();
    }
    spell(&latex::plain(undecorated(text)), 0)
}

fn spell(text: &str, depth: usize) -> String {
    let text = text.trim();
    if let Some(value) = number::parse(text) {
        return number::spell(&value);
    }
    if depth > MAX_NESTING {
        return text.to_owned();
    }
    let parts = list::parts(text);
    if parts.len() > 1 && !is_prose(text) {
        // In `x = 1, y = 2` the names say which value is which.
        let spell_part = |part: &&str| {
            if list::are_named(&parts) { compact(part) } else { spell(part, depth + 1) }
        };
        let separator = if text.contains(" or ") { " or " } else { ", " };
        return parts.iter().map(spell_part).collect::<Vec<_>>().join(separator);
    }
    if let Some((open, inner, close)) = bracketed(text) {
        let items = split_outside_brackets(inner);
        if items.len() == 1 && !inner.is_empty() && open != "[" {
            return spell(inner, depth + 1);
        }
        let items: Vec<String> = items.iter().map(|item| spell(item, depth + 1)).collect();
        return format!("{open}{}{close}", items.join(", "));
    }
    match result_of(text).filter(|_| parts.len() == 1) {
        Some(result) => spell(result, depth + 1),
        None if is_prose(unit::without_units(text)) => text.to_owned(),
        None => compact(unit::without_units(text)),
    }
}

/// The right side of `x = 7`, of `f(x) = 2x` or of working such as `6 * 12 = 72`, but not of an equation.
fn result_of(text: &str) -> Option<&str> {
    if let Some((exact, rounded)) = text.split_once('≈') {
        let has_value = exact
            .rsplit('=')
            .next()
            .is_some_and(|side| side.contains(char::is_numeric) && !list::is_name(side.trim()));
        return Some(if has_value { exact } else { rounded });
    }
    let (left, right) = text.rsplit_once(['=', '∈'])?;
    let first = left.split('=').next()?.trim();
    let is_name = list::is_name(first);
    let has_variable =
        words(&left.replace(" x ", " * ")).any(|word| word.len() == 1 && word != "a");
    let is_working = !has_variable && (number::parse(right).is_some() || !is_prose(text));
    let is_identity = || formula::agree(first, right);
    (!left.ends_with(['<', '>', '!']) && (is_name || is_working || is_identity())).then_some(right)
}

pub fn is_prose(text: &str) -> bool {
    !text.contains(['\\', '+', '*', '^', '=', '<', '>']) && words(text).any(is_word)
}

fn is_word(letters: &str) -> bool {
    letters.len() > 2 && !is_function(letters)
}

pub fn is_function(letters: &str) -> bool {
    is_one_of(letters, &FUNCTIONS)
}

/// Maths without the spaces and multiplication signs that change nothing.
fn compact(text: &str) -> String {
    let mut out = String::new();
    let mut previous = "";
    for token in text.split_whitespace() {
        let touches = |test: fn(char) -> bool| previous.ends_with(test) && token.starts_with(test);
        let ends_in_word = || words(previous).last().is_some_and(is_word);
        let wordy = || ends_in_word() || words(token).next().is_some_and(is_word);
        let joins = token == "or" || previous == "or";
        if joins
            || touches(|symbol| symbol.is_ascii_digit())
            || touches(char::is_alphanumeric) && wordy()
        {
            out.push(' ');
        }
        out.push_str(token);
        previous = token;
    }
    let mut factors = out.trim().split('*');
    let mut product = factors.next().unwrap_or_default().to_owned();
    for factor in factors {
        if product.is_empty()
            || !factor.starts_with(|symbol: char| symbol.is_alphabetic() || symbol == '(')
        {
            product.push('*');
        }
        product.push_str(factor);
    }
    product
}

fn nesting_change(byte: u8) -> isize {
    isize::from(b"([{".contains(&byte)) - isize::from(b")]}".contains(&byte))
}

/// The items of a tuple, in which every comma separates.
pub fn split_outside_brackets(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        depth += nesting_change(byte);
        if depth == 0 && byte == b',' {
            items.push(&text[start..at]);
            start = at + 1;
        }
    }
    items.push(&text[start..]);
    items
}

/// The parts of a text that is one bracketed group. The brackets may differ, as in `(1, 5]`.
pub fn bracketed(text: &str) -> Option<(&str, &str, &str)> {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += nesting_change(byte);
        depth <= 0
    })?;
    (end > 0 && end + 1 == text.len()).then(|| (&text[..1], text[1..end].trim(), &text[end..]))
}
