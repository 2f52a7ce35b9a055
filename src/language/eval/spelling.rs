//! Makes `none` read the same wherever a template turns it into text. The engine's `~` and text
//! filters would write "None", so their operands are first passed through a filter of ours.

use std::ops::Range;

use minijinja::Value;
use minijinja::machinery::{Token, tokenize};

use crate::record::NO_ANSWER;

pub const FILTER: &str = "spelt";
const FILTER_ONE: &str = "|spelt ";
const FILTER_EACH: &str = "|map('spelt') ";
const TEXT_FILTERS: [&str; 8] =
    ["capitalize", "indent", "lower", "replace", "string", "title", "trim", "upper"];

pub fn spell_none(value: Value) -> Value {
    if value.is_none() { NO_ANSWER.into() } else { value }
}

/// What is put into a template, by its offset there, in order.
#[derive(Default)]
pub struct FilterInsertions(Vec<(usize, &'static str)>);

impl FilterInsertions {
    pub fn for_template(source: &str) -> Self {
        let tokens: Vec<_> =
            tokenize(source, false, Default::default()).map_while(Result::ok).collect();
        // The depth in brackets of each `~` whose right side has not ended.
        let mut found = Vec::new();
        let mut open = Vec::new();
        let mut depth = 0;
        for window in tokens.windows(2) {
            let [(before, place), (token, _)] = window else { continue };
            let end = place.end_offset as usize;
            if ends_operand(token)
                && !matches!(before, Token::Tilde | Token::Dot)
                && open.last() == Some(&depth)
            {
                open.pop();
                found.push((end, FILTER_ONE));
            }
            match (before, token) {
                (_, Token::Tilde) => {
                    open.push(depth);
                    found.push((end, FILTER_ONE));
                }
                (_, Token::ParenOpen | Token::BracketOpen | Token::BraceOpen) => depth += 1,
                (_, Token::ParenClose | Token::BracketClose | Token::BraceClose) => depth -= 1,
                (Token::Pipe, Token::Ident("join")) => found.push((end - 1, FILTER_EACH)),
                (Token::Pipe, Token::Ident(name)) if TEXT_FILTERS.contains(name) => {
                    found.push((end - 1, FILTER_ONE))
                }
                _ => {}
            }
        }
        Self(found)
    }

    pub fn apply(&self, source: &str) -> String {
        let mut text = source.to_owned();
        for (offset, added) in self.0.iter().rev() {
            text.insert_str(*offset, added);
        }
        text
    }

    /// Where a part of the changed template stands in the written one.
    pub fn undo(&self, range: Range<usize>) -> Range<usize> {
        let written = |mut position: usize| {
            for (offset, added) in &self.0 {
                if position > *offset {
                    position = position.saturating_sub(added.len()).max(*offset);
                }
            }
            position
        };
        written(range.start)..written(range.end)
    }
}

/// Whether it binds no tighter than `~`.
fn ends_operand(token: &Token) -> bool {
    use Token::*;
    matches!(
        token,
        Tilde
            | Plus
            | Minus
            | Eq
            | Ne
            | Lt
            | Lte
            | Gt
            | Gte
            | Comma
            | Colon
            | ParenClose
            | BracketClose
            | BraceClose
            | VariableEnd
            | BlockEnd
            | Ident("if" | "else" | "and" | "or" | "not" | "in" | "is")
    )
}
