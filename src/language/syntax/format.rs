//! Lays a file out in the one style. Sets spaces, indents, blank lines and trailing commas, and
//! keeps the author's line breaks, comments and texts. Adds line breaks only just inside braces.

use std::collections::HashSet;

use super::pairs::PestPair;
use super::scan::Token;
use super::{PARSER_STACK, Rule, TokenKind, parse, run, scan, tokens};
use crate::diagnostic::{Diagnostic, FileId};

const INDENT: &str = "  ";

/// The formatted text, or the syntax errors that prevent it.
pub fn format(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    parse(file, text, &mut errors);
    if !errors.is_empty() {
        return Err(errors);
    }
    let roles = stacker::maybe_grow(PARSER_STACK / 2, PARSER_STACK, || TokenRoles::of(file, text));
    let roles = roles.map_err(|error| vec![*error])?;
    let tokens = with_braces_apart(&tokens(text).collect::<Vec<_>>());
    let mut writer = LayoutWriter { text, roles, ..LayoutWriter::default() };
    for line in tokens.split(|token| token.kind == TokenKind::Newline) {
        writer.line(line);
    }
    Ok(writer.finish())
}

/// Breaks the line after the `{` and before the `}` of each group that spans lines.
fn with_braces_apart(tokens: &[Token]) -> Vec<Token> {
    let mut open = Vec::new();
    let mut breaks = HashSet::new();
    let mut line = 0;
    for (position, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::Newline => line += 1,
            TokenKind::Mark('{') => open.push((position, line)),
            TokenKind::Mark('}') => {
                let Some((start, _)) = open.pop().filter(|(_, first)| *first < line) else {
                    continue;
                };
                if !matches!(tokens[start + 1].kind, TokenKind::Newline | TokenKind::Comment) {
                    breaks.insert(start + 1);
                }
                if tokens[position - 1].kind != TokenKind::Newline {
                    breaks.insert(position);
                }
            }
            _ => {}
        }
    }
    let newline = Token { kind: TokenKind::Newline, range: 0..0 };
    let mut broken = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        if breaks.contains(&position) {
            broken.push(newline.clone());
        }
        broken.push(token.clone());
    }
    broken
}

/// What only the grammar knows about tokens, by the offset at which they start.
#[derive(Default)]
struct TokenRoles {
    /// Takes no space before it.
    attached: HashSet<usize>,
    /// A `-` that negates.
    negations: HashSet<usize>,
    /// Opens a declaration, an entry or an element, so its line does not continue another.
    openings: HashSet<usize>,
    /// Closes a list of elements, the last of which may take a comma.
    list_ends: HashSet<usize>,
}

impl TokenRoles {
    fn of(file: FileId, text: &str) -> Result<Self, Box<Diagnostic>> {
        let mut roles = Self::default();
        for source in scan::declaration_texts(file, text)? {
            roles.openings.insert(source.offset);
            let declaration = run(Rule::declaration, &source)?;
            for pair in [declaration.clone()].into_iter().chain(declaration.into_inner().flatten())
            {
                roles.note(&pair, source.offset);
            }
        }
        Ok(roles)
    }

    fn note(&mut self, pair: &PestPair, offset: usize) {
        let start = |pair: &PestPair| offset + pair.as_span().start();
        let rule = pair.as_rule();
        let children = pair.clone().into_inner();
        match rule {
            Rule::arguments
            | Rule::index
            | Rule::parameters
            | Rule::bounds
            | Rule::access
            | Rule::question => {
                self.attached.insert(start(pair));
            }
            Rule::number | Rule::module | Rule::fallback | Rule::arrow | Rule::comparison
                if !pair.as_str().contains(' ') =>
            {
                self.attached.extend(start(pair) + 1..offset + pair.as_span().end());
            }
            Rule::group => {
                let bracket = children.clone().find(|child| child.as_rule() == Rule::open_bracket);
                self.attached.extend(bracket.as_ref().map(start));
            }
            Rule::negate => {
                self.negations.insert(start(pair));
            }
            Rule::kw_else => {
                self.openings.insert(start(pair));
            }
            _ => {}
        }
        let opens = |child: &PestPair| {
            matches!(child.as_rule(), Rule::open_paren | Rule::open_bracket | Rule::open_brace)
        };
        let inside = children.clone().skip_while(|child| !opens(child)).skip(1);
        self.openings.extend(inside.map(|child| start(&child)));
        let is_comprehension = children.clone().any(|child| child.as_rule() == Rule::source);
        if matches!(rule, Rule::arguments | Rule::parameters | Rule::rows | Rule::list)
            && !is_comprehension
        {
            self.list_ends.extend(children.last().as_ref().map(start));
        }
    }
}

#[derive(Default)]
struct LayoutWriter<'a> {
    text: &'a str,
    roles: TokenRoles,
    out: String,
    /// For each open bracket, the indent of the line that it belongs to.
    open: Vec<usize>,
    /// The last token of code, and where it ends in `out`.
    last: Option<(Token, usize)>,
    /// Comment lines, and blank ones as `""`, that wait for the indent of the code after them.
    waiting: Vec<&'a str>,
}

impl<'a> LayoutWriter<'a> {
    fn written(&self, token: &Token) -> &'a str {
        let written = &self.text[token.range.clone()];
        if token.kind == TokenKind::Comment { written.trim_end() } else { written }
    }

    fn line(&mut self, line: &[Token]) {
        let first = match line.first() {
            None => return self.waiting.push(""),
            Some(first) if first.kind == TokenKind::Comment => {
                return self.waiting.push(self.written(first));
            }
            Some(first) => first,
        };
        let inner = self.open.last().map_or(0, |outer| outer + 1);
        let mut indent = if closes(first) {
            self.end_list(first);
            self.flush(inner, true);
            inner.saturating_sub(1)
        } else {
            let indent = inner + usize::from(!self.roles.openings.contains(&first.range.start));
            self.flush(indent, false);
            indent
        };
        self.out += &INDENT.repeat(indent);
        let mut previous = None;
        for (position, token) in line.iter().enumerate() {
            if token.kind == TokenKind::Mark(',') && line.get(position + 1).is_some_and(closes) {
                continue;
            }
            if previous.is_some_and(|previous| self.is_spaced(previous, token)) {
                self.out.push(' ');
            }
            self.out += self.written(token);
            if opens(token) {
                self.open.push(indent);
            } else if closes(token) {
                indent = self.open.pop().unwrap_or(0);
            }
            if token.kind != TokenKind::Comment {
                self.last = Some((token.clone(), self.out.len()));
            }
            previous = Some(token);
        }
        self.out.push('\n');
    }

    /// Gives the last element a comma, since its list closes on a line of its own.
    fn end_list(&mut self, closer: &Token) {
        if let Some((last, end)) = &self.last
            && self.roles.list_ends.contains(&closer.range.start)
            && !opens(last)
            && last.kind != TokenKind::Mark(',')
        {
            self.out.insert(*end, ',');
        }
    }

    /// Writes the waiting lines. Blank ones are merged, and none stands just inside a bracket.
    fn flush(&mut self, indent: usize, before_closer: bool) {
        let mut lines = std::mem::take(&mut self.waiting);
        lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
        lines.pop_if(|last| last.is_empty() && before_closer);
        let at_start = self.last.as_ref().is_none_or(|(last, _)| opens(last));
        for line in lines.into_iter().skip_while(|line| line.is_empty() && at_start) {
            if !line.is_empty() {
                self.out += &INDENT.repeat(indent);
            }
            self.out += line;
            self.out.push('\n');
        }
    }

    fn is_spaced(&self, left: &Token, right: &Token) -> bool {
        use TokenKind::{Comment, Mark};
        match (left.kind, right.kind) {
            (_, Comment) => true,
            (Mark('(' | '[' | '.'), _) | (_, Mark(')' | ']' | ',' | ':')) => false,
            (Mark('{'), Mark('}')) | (Mark('='), Mark('>')) => false,
            _ => {
                !self.roles.attached.contains(&right.range.start)
                    && !self.roles.negations.contains(&left.range.start)
            }
        }
    }

    fn finish(mut self) -> String {
        self.flush(0, true);
        self.out
    }
}

fn opens(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Mark('(' | '[' | '{'))
}

fn closes(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Mark(')' | ']' | '}'))
}
