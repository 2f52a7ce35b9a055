//! JSON as models write it: among prose, with raw LaTeX, stray quotes, comments or a cut-off end.
//! One pass without regular expressions, so clean JSON is read at full speed.

use serde_json::{Map, Value};

use super::wording::prefix;

const MAX_NESTING: usize = 32;
const MAX_KEY_BYTES: usize = 200;
/// An integer with more digits would be rounded, so it is kept as text.
const MAX_EXACT_DIGITS: usize = 18;

/// Commands whose first letter would otherwise be read as `\n`, `\r` or `\t`.
const LATEX_COMMANDS: &str = "times text textbf textit textrm tfrac theta tan tau to triangle \
    tilde right rightarrow rho rangle rfloor rceil neq nabla notin";

/// An object found in a reply, with the fields whose values are complete.
pub struct JsonObject {
    pub fields: Map<String, Value>,
    /// The key and the beginning of a string that the reply ends in.
    pub unfinished: Option<(String, String)>,
    pub span: std::ops::Range<usize>,
}

/// The outermost objects in a text, in order.
pub fn objects(text: &str) -> impl Iterator<Item = JsonObject> {
    let mut parser = JsonParser::new(text);
    std::iter::from_fn(move || {
        loop {
            parser.rest = &parser.rest[parser.rest.find('{')?..];
            let start = text.len() - parser.rest.len();
            let (fields, _) = parser.object(0);
            let unfinished = parser.unfinished.take();
            if !fields.is_empty() || unfinished.is_some() {
                return Some(JsonObject {
                    fields,
                    unfinished,
                    span: start..text.len() - parser.rest.len(),
                });
            }
        }
    })
}

/// The value that opens `text`, if it is complete.
pub fn opening_value(text: &str) -> Option<Value> {
    let (value, complete) = JsonParser::new(text).value(0, false);
    value.filter(|_| complete)
}

struct JsonParser<'a> {
    rest: &'a str,
    unfinished: Option<(String, String)>,
}

impl<'a> JsonParser<'a> {
    fn new(rest: &'a str) -> Self {
        Self { rest, unfinished: None }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn skip_separators(&mut self) {
        loop {
            self.rest = self
                .rest
                .trim_start_matches(|symbol: char| symbol.is_whitespace() || symbol == ',');
            if !self.rest.starts_with("//") && !self.rest.starts_with("# ") {
                return;
            }
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        }
    }

    /// What can be kept of a value, and whether it is complete.
    fn value(&mut self, depth: usize, in_list: bool) -> (Option<Value>, bool) {
        self.rest = self.rest.trim_start();
        match self.rest.chars().next() {
            _ if depth > MAX_NESTING => (None, false),
            Some('{') => {
                let (fields, complete) = self.object(depth);
                (Some(fields.into()), complete)
            }
            Some('[') => {
                let (items, complete) = self.list(depth);
                (Some(items.into()), complete)
            }
            Some(quote @ ('"' | '\'')) => match self.string(quote, in_list) {
                (text, true) => (Some(text.into()), true),
                (text, false) => {
                    self.unfinished = Some((String::new(), text));
                    (None, false)
                }
            },
            _ => {
                let value = self.bare(in_list);
                let complete = value.is_some();
                (value, complete)
            }
        }
    }

    fn object(&mut self, depth: usize) -> (Map<String, Value>, bool) {
        let mut fields = Map::new();
        self.eat('{');
        loop {
            self.skip_separators();
            if self.eat('}') {
                return (fields, true);
            }
            let Some((key, rest)) = split_key(self.rest) else { return (fields, false) };
            self.rest = rest;
            let (value, complete) = self.value(depth + 1, false);
            // The beginning of a list is worth keeping, but it is never an answer.
            if let Some(value) = value.filter(|_| complete || !key.eq_ignore_ascii_case("answer")) {
                fields.insert(key.to_owned(), value);
            }
            if !complete {
                if let Some((name, _)) = &mut self.unfinished {
                    key.clone_into(name);
                }
                return (fields, false);
            }
        }
    }

    fn list(&mut self, depth: usize) -> (Vec<Value>, bool) {
        let mut items = Vec::new();
        self.eat('[');
        loop {
            self.skip_separators();
            if self.eat(']') {
                return (items, true);
            }
            match self.value(depth + 1, true) {
                (Some(item), true) => items.push(item),
                _ => return (items, false),
            }
        }
    }

    fn string(&mut self, quote: char, in_list: bool) -> (String, bool) {
        let mut text = String::new();
        self.eat(quote);
        while let Some(at) =
            self.rest.bytes().position(|byte| [quote as u8, b'\\', b'\n'].contains(&byte))
        {
            let symbol = char::from(self.rest.as_bytes()[at]);
            text.push_str(&self.rest[..at]);
            self.rest = &self.rest[at + 1..];
            let indented = self.rest.trim_start_matches([' ', '\t']);
            match symbol {
                '\\' => text.push(self.escape()),
                // The closing quote was forgotten, and the next field begins.
                '\n' if indented.starts_with(quote) && split_key(indented).is_some() => {
                    return (text.trim_end().trim_end_matches(',').to_owned(), true);
                }
                _ if symbol == quote && ends_string(self.rest, in_list) => return (text, true),
                _ => text.push(symbol),
            }
        }
        text.push_str(std::mem::take(&mut self.rest));
        (text, false)
    }

    /// The character after a backslash, or the backslash itself where it starts LaTeX.
    fn escape(&mut self) -> char {
        let word = &self.rest[..self.rest.bytes().take_while(u8::is_ascii_lowercase).count()];
        let symbol = match self.rest.chars().next() {
            Some(symbol @ ('"' | '\'' | '\\' | '/')) => symbol,
            Some('u') => return self.unicode().unwrap_or('\\'),
            _ if word.len() > 1 && LATEX_COMMANDS.split(' ').any(|name| name == word) => {
                return '\\';
            }
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            _ => return '\\',
        };
        self.rest = &self.rest[1..];
        symbol
    }

    fn unicode(&mut self) -> Option<char> {
        let unit = |text: &str| u16::from_str_radix(text.get(1..5)?, 16).ok();
        let first = unit(self.rest)?;
        let second =
            self.rest[5..].strip_prefix('\\').filter(|rest| rest.starts_with('u')).and_then(unit);
        let symbol = char::decode_utf16([first, second.unwrap_or(0)]).next()?.ok()?;
        self.rest = &self.rest[if symbol.len_utf16() == 2 { 11 } else { 5 }..];
        Some(symbol)
    }

    /// A number, a constant or unquoted text. At the very end of a reply it may be incomplete.
    fn bare(&mut self, in_list: bool) -> Option<Value> {
        let bytes = self.rest.as_bytes();
        let mut depth = 0usize;
        let end = (0..bytes.len()).find(|&at| match bytes[at] {
            b'{' | b'[' | b'(' => {
                depth += 1;
                false
            }
            b'}' | b']' | b')' if depth > 0 => {
                depth -= 1;
                false
            }
            b',' => depth == 0 && (in_list || !bytes.get(at + 1).is_some_and(u8::is_ascii_digit)),
            b'/' => bytes.get(at + 1) == Some(&b'/'),
            byte => b"}]\n".contains(&byte),
        });
        let (token, rest) = self.rest.split_at(end.unwrap_or(bytes.len()));
        self.rest = rest;
        let token = Some(token.trim()).filter(|token| end.is_some() && !token.is_empty())?;
        let exact = token.len() <= MAX_EXACT_DIGITS || token.contains('.');
        Some(match token {
            "null" | "None" => Value::Null,
            "true" | "True" => true.into(),
            "false" | "False" => false.into(),
            _ => token
                .parse()
                .ok()
                .filter(|_| exact)
                .map(Value::Number)
                .unwrap_or_else(|| token.into()),
        })
    }
}

/// The key that opens `text`, quoted or not, and what follows its colon.
fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = match text.chars().next()? {
        quote @ ('"' | '\'') => {
            let end = 1 + prefix(&text[1..], MAX_KEY_BYTES).find([quote, '\n'])?;
            (&text[1..end], text[end..].strip_prefix(quote)?)
        }
        _ => {
            let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let length = text.bytes().take(MAX_KEY_BYTES).take_while(in_name).count();
            Some(text.split_at(length)).filter(|_| length > 0)?
        }
    };
    Some((key, rest.trim_start().strip_prefix(':')?))
}

/// Whether a quote followed by `rest` closes its string, or is an unescaped quote inside it.
fn ends_string(rest: &str, in_list: bool) -> bool {
    let rest = rest.trim_start();
    if in_list {
        return rest.is_empty() || rest.starts_with([',', ']']);
    }
    let next = rest.strip_prefix(',').map_or(rest, str::trim_start);
    let quoted = next.starts_with(['"', '\'']);
    let after_comma = next.len() < rest.len();
    let is_cut_key = after_comma && quoted && next.len() < MAX_KEY_BYTES && !next.contains('}');
    next.is_empty()
        || ["}", "//", "# ", "```"].iter().any(|end| next.starts_with(end))
        || (quoted || after_comma) && split_key(next).is_some()
        || is_cut_key
}
