//! Finds the strings that could become a header's value, by following names through the text. So it
//! also finds those that a run does not evaluate. It follows no function call and no operator.

use std::collections::BTreeSet;

use super::models::takes_headers;
use crate::language::syntax::{TokenKind, tokens};

/// A whole value stands after one of these, or at the start of an expression.
const BEFORE_A_VALUE: [&str; 4] = [":", "{", "?", "\n"];
const AFTER_A_VALUE: [&str; 5] = [",", "}", ")", "?", "\n"];

/// `texts` are sources, `json` files and `--set` values.
pub fn possible_header_values(texts: &[String]) -> BTreeSet<String> {
    let mut code = Vec::new();
    for text in texts {
        let all = tokens(text).filter(|token| token.kind != TokenKind::Comment);
        code.extend(all.map(|token| &text[token.range]));
        code.push("\n");
    }
    let is_argument = |at: &usize| called_around(&code[..*at]).is_some_and(takes_headers);
    let mut waiting: Vec<_> = field_values(&code, "headers").filter(is_argument).collect();
    let mut visited = BTreeSet::new();
    let mut values = BTreeSet::new();
    while let Some(start) = waiting.pop() {
        if !visited.insert(start) {
            continue;
        }
        for (before, word) in whole_values(&code[start..]) {
            match serde_json::from_str::<String>(word) {
                Ok(value) => drop(values.insert(value)),
                Err(_) if before == "." => waiting.extend(field_values(&code, word)),
                Err(_) => waiting.extend(declared_values(&code, word)),
            }
        }
    }
    values.remove("");
    values
}

/// Where the value starts after each `name:` or `"name":`.
fn field_values<'a>(code: &'a [&str], name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let pairs = code.windows(2).enumerate();
    let named = pairs.filter(move |(_, pair)| pair[0].trim_matches('"') == name && pair[1] == ":");
    named.map(|(at, _)| at + 2)
}

/// Where the value starts in each `let name = ...` or `param name = ...`.
fn declared_values<'a>(code: &'a [&str], name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let pairs = code.windows(2).enumerate();
    let named =
        pairs.filter(move |(_, pair)| matches!(pair[0], "let" | "param") && pair[1] == name);
    named.filter_map(|(at, _)| Some(at + code[at..].iter().position(|word| *word == "=")? + 1))
}

/// The name before the bracket that is open at the end of `code`.
fn called_around<'a>(code: &[&'a str]) -> Option<&'a str> {
    let mut depth = 0;
    for pair in code.windows(2).rev() {
        match pair[1] {
            ")" | "]" | "}" => depth += 1,
            "(" | "[" | "{" if depth > 0 => depth -= 1,
            "(" => return Some(pair[0]),
            "[" | "{" => return None,
            _ => {}
        }
    }
    None
}

/// The strings and names that the expression at the start of `code` may give, itself or as a field
/// of a record. Each comes with the token before it.
fn whole_values<'a>(code: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let mut open = Vec::new();
    let mut values = Vec::new();
    let mut before = ":";
    for pair in code.windows(2) {
        let word = pair[0];
        match word {
            "," | ")" | "]" | "}" if open.is_empty() => break,
            "\n" if open.is_empty() && !BEFORE_A_VALUE.contains(&before) => break,
            "(" | "[" | "{" => open.push(word),
            ")" | "]" | "}" => drop(open.pop()),
            "," | "\n" | "?" | ":" => {}
            _ => {
                let is_whole = (before == "." || BEFORE_A_VALUE.contains(&before))
                    && AFTER_A_VALUE.contains(&pair[1]);
                if is_whole && open.iter().all(|bracket| *bracket == "{") {
                    values.push((before, word));
                }
            }
        }
        before = word;
    }
    values
}
