//! Rewrites LaTeX and Unicode maths as the plain text that a person would type.

use super::memo::Memo;
use super::wording::{braced, narrow};

/// Deeper groups are kept as written.
const MAX_NESTING: usize = 24;

const REWRITES: [(&str, &str); 7] = [
    ("{,}", ","),
    (",\\! ", ","),
    ("^{\\circ}", "°"),
    ("^\\circ", "°"),
    ("°C", "°"),
    ("°F", "°"),
    ("**", "^"),
];

/// Lower-case plain text with single spaces: `\dfrac{\sqrt3}{2}` is `sqrt(3)/2`.
pub fn plain(text: &str) -> String {
    thread_local!(static MEMO: Memo<(), String> = Memo::new());
    MEMO.with(|memo| memo.get(text, (), || plain_afresh(text)))
}

fn plain_afresh(text: &str) -> String {
    let mut text: String = text.chars().map(narrow).collect();
    for (from, to) in REWRITES {
        if text.contains(from) {
            text = text.replace(from, to);
        }
    }
    convert(&text, 0).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn convert(mut rest: &str, depth: usize) -> String {
    if depth > MAX_NESTING {
        return rest.to_owned();
    }
    let mut out = String::new();
    let mut in_matrix = false;
    while let Some(symbol) = rest.chars().next() {
        rest = &rest[symbol.len_utf8()..];
        match symbol {
            '\\' => command(&mut rest, &mut out, &mut in_matrix, depth),
            '^' | '_' if rest.starts_with('{') => {
                out.push(symbol);
                out.push_str(&bracketed_if_needed(&argument(&mut rest, depth)));
            }
            '√' if rest.starts_with('(') => out.push_str("sqrt"),
            '√' => {
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                let (number, after) = rest.split_at(digits);
                rest = after;
                let radicand = if digits > 0 { number.into() } else { argument(&mut rest, depth) };
                out.push_str(&format!("sqrt({radicand})"));
            }
            '&' if in_matrix => out.push(','),
            '−' | '–' => out.push('-'),
            '×' | '·' | '⋅' => out.push('*'),
            '÷' => out.push('/'),
            '’' => out.push('\''),
            'π' => out.push_str("pi"),
            '∞' => out.push_str("infinity"),
            _ if lowered(symbol).is_some() => {
                let length = rest.find(|next| lowered(next).is_none()).unwrap_or(rest.len());
                let power: String = [symbol]
                    .into_iter()
                    .chain(rest[..length].chars())
                    .filter_map(lowered)
                    .collect();
                rest = &rest[length..];
                out.push_str(&format!("^{}", bracketed_if_needed(&power)));
            }
            '°' | '$' => {}
            _ => out.push(symbol),
        }
    }
    out
}

/// What a superscript stands for.
fn lowered(superscript: char) -> Option<char> {
    if superscript.is_ascii() {
        return None;
    }
    let position = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().position(|known| known == superscript)?;
    "0123456789-".chars().nth(position)
}

fn command(rest: &mut &str, out: &mut String, in_matrix: &mut bool, depth: usize) {
    let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
    let length = if letters > 0 { letters } else { rest.chars().next().map_or(0, char::len_utf8) };
    let (name, after) = rest.split_at(length);
    *rest = after;
    let text = match name {
        "frac" | "dfrac" | "tfrac" | "cfrac" => {
            let top = argument(rest, depth);
            let bottom = argument(rest, depth);
            // The space keeps `2\frac{1}{2}` from becoming `21/2`.
            let gap = if out.ends_with(|symbol: char| symbol.is_ascii_digit()) { " " } else { "" };
            let sum = top.chars().skip(1).any(|symbol| "+-/±".contains(symbol));
            let top = if sum { format!("({top})") } else { top };
            format!("{gap}{top}/{}", bracketed_if_needed(&bottom))
        }
        "sqrt" => match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((degree, after)) => {
                *rest = after;
                format!("{}^(1/{degree})", bracketed_if_needed(&argument(rest, depth)))
            }
            None if rest.starts_with('(') => "sqrt".into(),
            None => format!("sqrt({})", argument(rest, depth)),
        },
        "text" | "textbf" | "textit" | "textrm" | "mbox" | "mathrm" => {
            format!(" {}", argument(rest, depth))
        }
        "boxed" | "fbox" | "mathbf" | "mathit" | "operatorname" => argument(rest, depth),
        "begin" | "end" => {
            argument(rest, depth);
            *in_matrix = name == "begin";
            if *in_matrix { "[[" } else { "]]" }.into()
        }
        "\\" if *in_matrix => "],[".into(),
        _ => symbol(name).map_or_else(|| format!("\\{name}"), str::to_owned),
    };
    out.push_str(&text);
}

fn symbol(name: &str) -> Option<&str> {
    Some(match name {
        "left" | "right" | "displaystyle" | "big" | "Big" | "degree" | "noindent" => "",
        "!" | "," | "$" | "(" | ")" | "[" | "]" => "",
        " " | "\\" | ";" | ":" | "quad" | "qquad" => " ",
        "times" | "cdot" => "*",
        "div" => "/",
        "pm" => "±",
        "cup" => "∪",
        "cap" => "∩",
        "in" => "∈",
        "le" | "leq" => "≤",
        "ge" | "geq" => "≥",
        "ne" | "neq" => "≠",
        "approx" => "≈",
        "infty" => "infinity",
        "{" | "}" | "%" | "&" | "_" | "pi" | "sin" | "cos" | "tan" | "cot" | "sec" | "csc" => name,
        "log" | "ln" => name,
        _ => return None,
    })
}

/// A braced group, a command or one character, as TeX takes them.
fn argument(rest: &mut &str, depth: usize) -> String {
    let text = rest.trim_start();
    let (inner, after) = braced(text).unwrap_or_else(|| {
        let length = match text.chars().next() {
            // An unclosed group takes the remainder, so that it is scanned only once.
            Some('{') => text.len(),
            Some('\\') => 1 + text[1..].bytes().take_while(u8::is_ascii_alphabetic).count(),
            first => first.map_or(0, char::len_utf8),
        };
        text.split_at(length)
    });
    *rest = after;
    convert(inner, depth + 1).trim().to_owned()
}

/// Brackets what would not hold together after `/` or `^`.
fn bracketed_if_needed(text: &str) -> String {
    let number = text.chars().all(|symbol| symbol.is_ascii_digit() || symbol == '.');
    let root =
        text.strip_prefix("sqrt(").is_some_and(|rest| rest.find(')') == rest.len().checked_sub(1));
    if number || root || text == "pi" || text.chars().count() == 1 {
        text.to_owned()
    } else {
        format!("({text})")
    }
}
