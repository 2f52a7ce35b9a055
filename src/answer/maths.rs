//! Finds the numbers and formulas in prose.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::canonical::is_function;
use super::wording::{is_letter, prefix, words};

/// No formula is longer. An opening mark without a closing one this near is plain text.
const MAX_FORMULA_BYTES: usize = 2000;
const OPERATORS: &str = "+-−–*/^=×÷·±∪≈<>≤≥≠";

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\\$|\$\$|\$|\\\[|\\\(|\\begin\{[a-zA-Z*]+\}").expect("a valid pattern")
});

/// The marks of environments that hold lines of working.
static WORKING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(?:begin|end)\{(?:align|aligned|eqnarray|equation|gather|split)\*?\}")
        .expect("a valid pattern")
});

/// The text with each formula written as `\(…\)`, on the line of the sentence that it belongs to.
pub fn inlined(text: &str) -> Cow<'_, str> {
    if !text.contains(['$', '\\']) {
        return text.into();
    }
    let mut out = String::new();
    let mut copied = 0;
    let mut searched = 0;
    while let Some(opening) = OPENING.find_at(text, searched) {
        searched = opening.end();
        let Some((formula, end)) = delimited(text, opening.range()) else { continue };
        let before = &text[copied..opening.start()];
        let lead = before.trim_end();
        if lead.ends_with(|symbol: char| symbol.is_lowercase() || ":,".contains(symbol)) {
            out.push_str(lead);
            out.push(' ');
        } else {
            out.push_str(before);
        }
        let formula = on_one_line(formula);
        let unpunctuated = formula.trim_end_matches(['.', ',', ' ']);
        let unpunctuated = if unpunctuated.ends_with('\\') { &formula } else { unpunctuated };
        let punctuation = formula[unpunctuated.len()..].trim();
        out.extend(["\\(", unpunctuated, "\\)", punctuation]);
        // A displayed formula often has the next sentence right behind it.
        let next = text[end..].trim_start_matches(' ');
        let is_displayed = !matches!(opening.as_str(), "$" | "\\(");
        if (is_displayed || !punctuation.is_empty())
            && next.starts_with(|symbol: char| {
                symbol.is_uppercase() || is_displayed && "$\\".contains(symbol)
            })
        {
            out.push(if punctuation == "," { ' ' } else { '\n' });
        }
        copied = end;
        searched = end;
    }
    out.push_str(&text[copied..]);
    out.into()
}

/// The formula that a mark opens, and where its closing mark ends.
fn delimited(text: &str, opening: Range<usize>) -> Option<(&str, usize)> {
    let mark = &text[opening.clone()];
    let rest = prefix(&text[opening.end..], MAX_FORMULA_BYTES);
    if let Some(name) = mark.strip_prefix("\\begin") {
        let closing = format!("\\end{name}");
        let end = opening.end + rest.find(&closing)? + closing.len();
        return Some((&text[opening.start..end], end));
    }
    let length = match mark {
        "$$" => rest.match_indices("$$").find(|(at, _)| !rest[..*at].ends_with('\\'))?.0,
        "\\[" => rest.find("\\]")?,
        "\\(" => rest.find("\\)")?,
        "$" => closing_dollar(rest)?,
        _ => return None,
    };
    Some((&rest[..length], opening.end + length + mark.len()))
}

/// In "$5 and $7" both signs are currency, so neither closes a formula.
fn closing_dollar(rest: &str) -> Option<usize> {
    let line = rest.lines().next()?;
    let (at, _) = line.match_indices('$').find(|(at, _)| !line[..*at].ends_with('\\'))?;
    let is_digit = |symbol: char| symbol.is_ascii_digit();
    let is_price = line[at + 1..].starts_with(is_digit) || line[..at].ends_with([' ', '(']);
    let is_currency = line.trim_start().starts_with(is_digit) && is_price;
    (!is_currency).then_some(at)
}

/// Of several lines of working, the last holds the result.
fn on_one_line(formula: &str) -> String {
    let mut formula = formula.to_owned();
    if WORKING.is_match(&formula) {
        formula = WORKING.replace_all(&formula, "").into_owned();
        if !formula.contains("\\begin") {
            let last = formula.rsplit("\\\\").find(|row| row.contains(char::is_alphanumeric));
            formula = last.unwrap_or_default().replace('&', "");
        }
    }
    formula.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Where a line that [`inlined`] gave has its formulas, with their marks.
pub fn formulas(line: &str) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let mut searched = 0;
    while let Some(start) = line[searched..].find("\\(").map(|at| searched + at) {
        let Some(length) = line[start..].find("\\)") else { break };
        searched = start + length + "\\)".len();
        places.push(start..searched);
    }
    places
}

/// Where a sentence has its values: formulas with their marks, and runs such as `3 * pi` or `(2, 5)`.
pub fn values(sentence: &str) -> Vec<Range<usize>> {
    let sentence = prefix(sentence, MAX_FORMULA_BYTES);
    let tokens = tokens(sentence);
    let text_of = |index: usize| tokens.get(index).map_or("", |place| &sentence[place.clone()]);
    let mut values: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    for (index, place) in tokens.iter().enumerate() {
        let token = text_of(index);
        let previous = index.checked_sub(1).map_or("", text_of);
        let is_operand = is_operator(previous) || is_operator(text_of(index + 1));
        let is_times = token == "x" && is_open && is_mathematical(text_of(index + 1));
        let is_maths = is_mathematical(token) || is_times || is_variable(token) && is_operand;
        if !is_maths {
            is_open = false;
            continue;
        }
        match values.last_mut() {
            Some(run) if is_open && goes_on(sentence, run, place) => run.end = place.end,
            _ => values.push(place.clone()),
        }
        is_open = true;
    }
    let trimmed = values.into_iter().map(|place| without_punctuation(sentence, place));
    trimmed.filter(|place| is_value(&sentence[place.clone()])).collect()
}

/// The pieces between spaces and between letters of scripts that write none. A formula is one piece.
fn tokens(sentence: &str) -> Vec<Range<usize>> {
    let is_gap = |symbol: char| {
        let is_foreign = symbol >= '\u{400}' && (is_letter(symbol) || "。、।".contains(symbol));
        symbol.is_whitespace() || is_foreign
    };
    let mut formulas = formulas(sentence).into_iter().peekable();
    let mut tokens: Vec<Range<usize>> = Vec::new();
    for (at, symbol) in sentence.char_indices() {
        formulas.next_if(|formula| formula.end <= at);
        let is_in_formula = formulas.peek().is_some_and(|formula| formula.contains(&at));
        let end = at + symbol.len_utf8();
        match tokens.last_mut() {
            _ if is_gap(symbol) && !is_in_formula => {}
            Some(token) if token.end == at => token.end = end,
            _ => tokens.push(at..end),
        }
    }
    tokens
}

fn is_operator(token: &str) -> bool {
    token.chars().count() == 1 && OPERATORS.contains(token)
}

fn is_variable(token: &str) -> bool {
    let bare = token.trim_matches(['(', ')', '.', ',']);
    bare.chars().count() == 1 && bare.starts_with(char::is_alphabetic)
}

/// Tells `2x+1`, `$4/day` and `pi` from `3rd`, `2-door` and `well-known`.
fn is_mathematical(token: &str) -> bool {
    if token.contains('\\') {
        return !token.contains("\\)-") && !token.contains("\\)th");
    }
    if token.contains("'s") {
        return false;
    }
    let bare = token.trim_matches(['(', ')', '.', ',', '*']);
    let amount = bare.split('/').next().unwrap_or_default();
    let is_word = |letters: &str| {
        matches!(letters, "st" | "nd" | "rd" | "th") || letters.len() > 2 && !is_function(letters)
    };
    let has_value = bare.contains(|symbol: char| symbol.is_numeric() || "π√∞".contains(symbol));
    is_operator(token) || (has_value || words(bare).any(is_function)) && !words(amount).any(is_word)
}

/// Whether a token belongs to the run before it. A comma ends a run, but not inside brackets.
fn goes_on(sentence: &str, run: &Range<usize>, token: &Range<usize>) -> bool {
    let so_far = &sentence[run.clone()];
    let is_in_brackets =
        so_far.matches(['(', '[', '{']).count() > so_far.matches([')', ']', '}']).count();
    let is_aside = sentence[token.start..].starts_with('(') && so_far.ends_with(char::is_numeric);
    let is_adjacent = sentence[run.end..token.start].trim().is_empty();
    is_adjacent && (is_in_brackets || !so_far.ends_with([',', ';', ':']) && !is_aside)
}

/// A run without the punctuation, Markdown and unpaired brackets at its ends.
fn without_punctuation(sentence: &str, place: Range<usize>) -> Range<usize> {
    let mut run = &sentence[place.clone()];
    let mut start = place.start;
    loop {
        let opened = run.matches(['(', '[']).count();
        let closed = run.matches([')', ']']).count();
        let mut rest = run.strip_prefix("- ").unwrap_or(run);
        rest = rest.trim_start_matches(['*', '"', '`', ' ', ',', ':', '#']);
        rest = rest.strip_prefix('(').filter(|_| opened > closed).unwrap_or(rest);
        start += run.len() - rest.len();
        rest = rest.trim_end_matches(['.', ',', ';', ':', '*', '"', '`', ' ']);
        rest = rest.strip_suffix(')').filter(|_| closed > opened).unwrap_or(rest);
        if rest.len() == run.len() {
            return start..start + run.len();
        }
        run = rest;
    }
}

fn is_value(run: &str) -> bool {
    run.contains(|symbol: char| symbol.is_numeric() || "\\π".contains(symbol)) || run == "pi"
}
