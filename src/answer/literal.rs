//! Values as a program writes them: quoted strings, and the lists and maps that hold them. They are
//! compared exactly, since their case, spaces and order are the answer.

use super::number;

const MAX_NESTING: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Literal {
    Text(String),
    Bytes(String),
    /// A number, `true`, `false` or `null`, in canonical spelling.
    Scalar(String),
    List(Vec<Literal>),
    Tuple(Vec<Literal>),
    Set(Vec<Literal>),
    Map(Vec<(Literal, Literal)>),
}

impl Literal {
    /// The literal that is all of `text`, in Python's or JSON's spelling. Numbers alone, as in
    /// `(2, 5)`, are left to the rules for maths.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches('.');
        let text = text.trim_start_matches("**").trim_end_matches("**").trim_matches('`');
        // A test's assertion gives its right side.
        let asserted = text.strip_prefix("assert ").and_then(|claim| claim.rsplit_once(" == "));
        let mut parser = LiteralParser { rest: asserted.map_or(text, |(_, value)| value) };
        let mut items = vec![parser.value(0)?];
        while parser.eat(',') {
            items.push(parser.value(0)?);
        }
        let literal = if items.len() > 1 { Self::Tuple(items) } else { items.pop()? };
        let is_whole = parser.rest.trim_end_matches(['.', ' ']).is_empty();
        // "True" and "true, false" are verdicts, in any spelling.
        let is_marked = text.contains(['\'', '"', '[', '(', '{']);
        (is_whole && is_marked && !literal.is_maths() && !matches!(literal, Self::Scalar(_)))
            .then_some(literal)
    }

    fn is_maths(&self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.contains(char::is_numeric),
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => {
                items.iter().all(Self::is_maths)
            }
            Self::Text(_) | Self::Bytes(_) | Self::Map(_) => false,
        }
    }

    pub fn spell(&self) -> String {
        let quoted = |text: &String| serde_json::Value::from(text.as_str()).to_string();
        let listed = |items: &[Self]| items.iter().map(Self::spell).collect::<Vec<_>>().join(", ");
        match self {
            Self::Text(text) => quoted(text),
            Self::Bytes(text) => format!("b{}", quoted(text)),
            Self::Scalar(scalar) => scalar.clone(),
            Self::List(items) => format!("[{}]", listed(items)),
            Self::Tuple(items) if items.len() == 1 => format!("({},)", listed(items)),
            Self::Tuple(items) => format!("({})", listed(items)),
            Self::Set(items) => format!("{{{}}}", listed(items)),
            Self::Map(entries) => {
                let entry =
                    |(key, value): &(Self, Self)| format!("{}: {}", key.spell(), value.spell());
                format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// What it says without its quotes and brackets, if it is a string or a flat list.
    pub fn unquoted(&self) -> Option<String> {
        let plain = |literal: &Self| match literal {
            Self::Text(text) | Self::Scalar(text) => Some(text.clone()),
            _ => None,
        };
        match self {
            // `[True]` is not `True`.
            Self::List(items) if matches!(items[..], [Self::Scalar(_)]) => None,
            Self::List(items) | Self::Tuple(items) => {
                Some(items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(", "))
            }
            other => plain(other),
        }
    }

    /// Only sets and maps have no order. If the gold `is_json`, its key `"1"` may be the number 1, which
    /// JSON has no other way to write.
    pub fn equals(&self, other: &Self, is_json: bool) -> bool {
        self.sorted(is_json) == other.sorted(is_json)
    }

    fn sorted(&self, is_json: bool) -> Self {
        let each =
            |items: &[Self]| items.iter().map(|item| item.sorted(is_json)).collect::<Vec<_>>();
        match self {
            Self::List(items) => Self::List(each(items)),
            Self::Tuple(items) => Self::Tuple(each(items)),
            Self::Set(items) => {
                let mut items = each(items);
                items.sort();
                Self::Set(items)
            }
            Self::Map(entries) => {
                let entry = |(key, value): &(Self, Self)| match key {
                    Self::Scalar(number) if is_json => {
                        (Self::Text(number.clone()), value.sorted(is_json))
                    }
                    _ => (key.sorted(is_json), value.sorted(is_json)),
                };
                let mut entries: Vec<_> = entries.iter().map(entry).collect();
                entries.sort();
                Self::Map(entries)
            }
            scalar => scalar.clone(),
        }
    }
}

/// The quoted string that opens `text`, with its quotes.
pub fn opening_string(text: &str) -> Option<&str> {
    let mut parser = LiteralParser { rest: text };
    parser.string()?;
    Some(&text[..text.len() - parser.rest.len()])
}

struct LiteralParser<'a> {
    rest: &'a str,
}

impl LiteralParser<'_> {
    fn eat(&mut self, symbol: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(symbol);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Literal> {
        self.rest = self.rest.trim_start();
        if depth > MAX_NESTING {
            None
        } else if self.eat('[') {
            self.items(']', depth).map(Literal::List)
        } else if self.eat('(') {
            self.items(')', depth).map(Literal::Tuple)
        } else if self.eat('{') {
            self.set_or_map(depth)
        } else if self.rest.starts_with(['\'', '"']) {
            self.string().map(Literal::Text)
        } else if self.eat('b') {
            self.string().map(Literal::Bytes)
        } else {
            self.scalar().map(Literal::Scalar)
        }
    }

    fn items(&mut self, closing: char, depth: usize) -> Option<Vec<Literal>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(self.value(depth + 1)?);
            if !self.eat(',') {
                return self.eat(closing).then_some(items);
            }
        }
        Some(items)
    }

    fn set_or_map(&mut self, depth: usize) -> Option<Literal> {
        let mut members = Vec::new();
        let mut entries = Vec::new();
        while !self.eat('}') {
            let key = self.value(depth + 1)?;
            if self.eat(':') {
                entries.push((key, self.value(depth + 1)?));
            } else {
                members.push(key);
            }
            if !self.eat(',') && !self.rest.trim_start().starts_with('}') {
                return None;
            }
        }
        match (members.is_empty(), entries.is_empty()) {
            (true, false) => Some(Literal::Map(entries)),
            (_, true) => Some(Literal::Set(members)),
            (false, false) => None,
        }
    }

    fn scalar(&mut self) -> Option<String> {
        let end = self.rest.find([',', ':', ')', ']', '}', ' ', '\n']).unwrap_or(self.rest.len());
        let (token, rest) = self.rest.split_at(end);
        self.rest = rest;
        match token {
            "True" | "true" | "False" | "false" => Some(token.to_lowercase()),
            "None" | "null" => Some("null".into()),
            _ => {
                let (value, rest) = number::split(token)?;
                rest.is_empty().then(|| number::spell(&value))
            }
        }
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.rest.chars().next().filter(|symbol| "'\"".contains(*symbol))?;
        self.rest = &self.rest[1..];
        let mut text = String::new();
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find([quote, '\\'])?);
            text.push_str(plain);
            self.rest = &rest[1..];
            if rest.starts_with(quote) {
                return Some(text);
            }
            text.push(self.escape().unwrap_or('\\'));
        }
    }

    /// The character that a backslash stands for. An unknown escape keeps its backslash.
    fn escape(&mut self) -> Option<char> {
        let by_code = |digits: usize| {
            let code = u32::from_str_radix(self.rest.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code)?, 1 + digits))
        };
        let (symbol, length) = match self.rest.chars().next()? {
            symbol @ ('\\' | '\'' | '"') => (symbol, 1),
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            'f' => ('\u{c}', 1),
            'b' => ('\u{8}', 1),
            'x' => by_code(2)?,
            'u' => by_code(4)?,
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(symbol)
    }
}
