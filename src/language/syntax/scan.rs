//! Splits a file into declarations before parsing, so that one error does not hide the next.

use std::ops::Range;

use super::ast::{Declaration, DeclarationForm, Keyword, Word};
use super::{MAX_NESTING, MAX_SOURCE_BYTES};
use crate::diagnostic::{Code, Diagnostic, FileId, Span};

#[derive(Debug, Clone, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name, a keyword or a run of digits.
    Word,
    String,
    UnclosedString,
    Comment,
    Newline,
    /// Any other single character.
    Mark(char),
}

/// The rough tokens of any text, valid or not, without spaces.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text[start..].trim_start_matches([' ', '\t', '\r']);
        start = text.len() - rest.len();
        let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let (kind, length) = match rest.chars().next()? {
            '\n' => (TokenKind::Newline, 1),
            '#' => (TokenKind::Comment, rest.find('\n').unwrap_or(rest.len())),
            '"' => string(rest),
            first if in_word(first) => {
                (TokenKind::Word, rest.find(|letter| !in_word(letter)).unwrap_or(rest.len()))
            }
            mark => (TokenKind::Mark(mark), mark.len_utf8()),
        };
        start += length;
        Some(Token { kind, range: start - length..start })
    })
}

fn string(text: &str) -> (TokenKind, usize) {
    if let Some(inside) = text.strip_prefix("\"\"\"") {
        return match inside.find("\"\"\"") {
            Some(end) => {
                (TokenKind::String, text.len() - inside[end..].trim_start_matches('"').len())
            }
            None => (TokenKind::UnclosedString, text.len()),
        };
    }
    let mut escaped = false;
    for (offset, letter) in text.char_indices().skip(1) {
        match letter {
            '\n' => return (TokenKind::UnclosedString, offset),
            '"' if !escaped => return (TokenKind::String, offset + 1),
            _ => escaped = letter == '\\' && !escaped,
        }
    }
    (TokenKind::UnclosedString, text.len())
}

/// One declaration's text, with comments and the newlines that mean nothing blanked.
pub struct DeclarationText {
    pub file: FileId,
    pub offset: usize,
    pub text: String,
    pub doc: String,
}

impl DeclarationText {
    pub fn at(&self, range: Range<usize>) -> Span {
        Span::new(self.file, self.offset + range.start, self.offset + range.end)
    }

    pub fn span(&self) -> Span {
        self.at(0..self.text.len())
    }

    pub fn broken(&self) -> Declaration {
        let words = tokens(&self.text).filter(|token| token.kind == TokenKind::Word);
        let names = words.map(|word| Word {
            text: self.text[word.range.clone()].into(),
            span: self.at(word.range),
        });
        let wanted = if self.text.starts_with("use") { usize::MAX } else { 1 };
        Declaration {
            form: DeclarationForm::Broken(names.skip(1).take(wanted).collect()),
            ..Declaration::lost(self.span())
        }
    }
}

pub fn whole(file: FileId, text: &str) -> Result<DeclarationText, Box<Diagnostic>> {
    let tokens = tokens_within_limits(file, text)?.0;
    Ok(source(file, text, &tokens, String::new()))
}

pub fn declaration_texts(
    file: FileId,
    text: &str,
) -> Result<Vec<DeclarationText>, Box<Diagnostic>> {
    let (tokens, balanced) = tokens_within_limits(file, text)?;
    let mut starts: Vec<usize> = Vec::new();
    let mut depth = 0usize;
    for (position, token) in tokens.iter().enumerate() {
        if matches!(token.kind, TokenKind::Newline | TokenKind::Comment) {
            continue;
        }
        let before = position.checked_sub(1).map(|before| &tokens[before]);
        let opens_line = before.filter(|before| before.kind == TokenKind::Newline);
        // With a bracket missing, depth means nothing, and only the margin tells where to go on.
        let at_top = opens_line.is_some_and(|newline| {
            if balanced { depth == 0 } else { newline.range.end == token.range.start }
        });
        // What follows the version may be in a syntax that this release does not know.
        let after_version =
            matches!(starts[..], [only] if &text[tokens[only].range.clone()] == "cider");
        if starts.is_empty()
            || at_top && (after_version || opens_declaration(text, &tokens[position..]))
        {
            starts.push(position);
        }
        match token.kind {
            TokenKind::Mark('(' | '[' | '{') => depth += 1,
            TokenKind::Mark(')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let ends = starts.iter().skip(1).copied().chain([tokens.len()]);
    let cut = |(&start, end)| source(file, text, &tokens[start..end], doc(text, &tokens[..start]));
    Ok(starts.iter().zip(ends).map(cut).collect())
}

/// The tokens and whether their brackets balance, within the limits of size and nesting.
fn tokens_within_limits(file: FileId, text: &str) -> Result<(Vec<Token>, bool), Box<Diagnostic>> {
    let refuse = |range: Range<usize>, message: String| {
        let error = Diagnostic::new(Code::Limit, Span::new(file, range.start, range.end), message);
        Err(Box::new(error.help("split it into smaller parts, and name each")))
    };
    if text.len() > MAX_SOURCE_BYTES {
        return refuse(
            0..0,
            format!("a source file may hold at most {} MiB", MAX_SOURCE_BYTES >> 20),
        );
    }
    let tokens: Vec<Token> = tokens(text).collect();
    let mut depth = 0usize;
    let mut balanced = true;
    for token in &tokens {
        match token.kind {
            TokenKind::Mark('(' | '[' | '{') if depth == MAX_NESTING => {
                return refuse(
                    token.range.clone(),
                    format!("brackets may nest at most {MAX_NESTING} deep"),
                );
            }
            TokenKind::Mark('(' | '[' | '{') => depth += 1,
            TokenKind::Mark(')' | ']' | '}') if depth == 0 => balanced = false,
            TokenKind::Mark(')' | ']' | '}') => depth -= 1,
            _ => {}
        }
    }
    Ok((tokens, balanced && depth == 0))
}

fn opens_declaration(text: &str, tokens: &[Token]) -> bool {
    let [first, second, ..] = tokens else { return false };
    let word = &text[first.range.clone()];
    let next = &text[second.range.clone()];
    let continues = matches!(next, "on" | "in" | "and" | "or" | "not");
    (matches!(word, "use" | "cider") || Keyword::named(word).is_some())
        && matches!(second.kind, TokenKind::Word | TokenKind::String | TokenKind::UnclosedString)
        && (!continues || tokens.get(2).is_some_and(|third| third.kind == TokenKind::Mark('=')))
}

/// The `##` lines that end `tokens`.
fn doc(text: &str, mut tokens: &[Token]) -> String {
    let mut lines = Vec::new();
    while let [rest @ .., comment, _newline] = tokens
        && let Some(line) = text[comment.range.clone()].strip_prefix("##")
        && rest.last().is_none_or(|before| before.kind == TokenKind::Newline)
    {
        lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end());
        tokens = rest;
    }
    lines.reverse();
    lines.join("\n")
}

fn source(file: FileId, source: &str, tokens: &[Token], doc: String) -> DeclarationText {
    let offset = tokens.first().map_or(0, |token| token.range.start);
    let mut text = String::new();
    let mut open = Vec::new();
    for token in tokens {
        match token.kind {
            TokenKind::Comment => continue,
            TokenKind::Newline if matches!(open.last(), Some('(' | '[')) => continue,
            TokenKind::Mark(mark @ ('(' | '[' | '{')) => open.push(mark),
            TokenKind::Mark(')' | ']' | '}') => {
                open.pop();
            }
            _ => {}
        }
        text.extend(std::iter::repeat_n(' ', token.range.start - offset - text.len()));
        text += &source[token.range.clone()];
    }
    text.truncate(text.trim_end_matches([' ', '\n']).len());
    DeclarationText { file, offset, text, doc }
}
