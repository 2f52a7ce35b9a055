//! A cursor over what pest matched.

use std::iter::Peekable;

use super::Rule;
use super::ast::{TextLiteral, Word};
use super::scan::DeclarationText;
use crate::diagnostic::{Code, Diagnostic, Span};

pub type PestPair<'i> = pest::iterators::Pair<'i, Rule>;
pub type ParseResult<T> = Result<T, Box<Diagnostic>>;

/// The children of a pair, without its punctuation and keywords.
pub struct Children<'i> {
    span: Span,
    pairs: Peekable<std::vec::IntoIter<PestPair<'i>>>,
}

impl<'i> Children<'i> {
    pub fn required(&mut self) -> ParseResult<PestPair<'i>> {
        self.pairs
            .next()
            .ok_or_else(|| Box::new(Diagnostic::new(Code::Syntax, self.span, "this is unfinished")))
    }

    pub fn optional(&mut self, rule: Rule) -> Option<PestPair<'i>> {
        self.pairs.next_if(|pair| pair.as_rule() == rule)
    }
}

impl<'i> Iterator for Children<'i> {
    type Item = PestPair<'i>;

    fn next(&mut self) -> Option<PestPair<'i>> {
        self.pairs.next()
    }
}

/// Builds the tree of one declaration.
pub struct TreeBuilder<'p> {
    pub source: &'p DeclarationText,
    pub depth: usize,
    pub chain: usize,
}

impl<'p> TreeBuilder<'p> {
    pub fn new(source: &'p DeclarationText) -> Self {
        Self { source, depth: 0, chain: 0 }
    }

    pub fn span(&self, pair: &PestPair) -> Span {
        let start = pair.as_span().start();
        self.source.at(start..start + pair.as_str().trim_end().len())
    }

    pub fn parts<'i>(&self, pair: PestPair<'i>) -> Children<'i> {
        let span = self.span(&pair);
        let pairs: Vec<_> =
            pair.into_inner().filter(|pair| !is_punctuation_or_keyword(pair.as_rule())).collect();
        Children { span, pairs: pairs.into_iter().peekable() }
    }

    /// Refuses two entries of a `{ }` that share a line with no comma between them.
    pub fn separated(&self, braces: &PestPair) -> ParseResult<()> {
        let mut previous: Option<Span> = None;
        for pair in
            braces.clone().into_inner().skip_while(|pair| pair.as_rule() != Rule::open_brace)
        {
            if is_punctuation_or_keyword(pair.as_rule()) {
                previous = None;
                continue;
            }
            let span = self.span(&pair);
            if let Some(before) = previous {
                let between = before.end as usize - self.source.offset..pair.as_span().start();
                if !self.source.text[between].contains('\n') {
                    let word = pair.as_str().split_whitespace().next().unwrap_or_default();
                    let message = format!("expected a new line or `,` before `{word}`");
                    let error = Diagnostic::new(Code::Syntax, span, message)
                        .label("this starts another entry");
                    return Err(Box::new(error.help_if(Some(super::expected::stray_word(word)))));
                }
            }
            previous = Some(span);
        }
        Ok(())
    }

    /// A name, or a string that stands for one.
    pub fn name(&self, pair: &PestPair) -> ParseResult<Word> {
        let text = if pair.as_rule() == Rule::string {
            self.text(pair)?.value
        } else {
            pair.as_str().into()
        };
        Ok(Word { text, span: self.span(pair) })
    }

    pub fn text(&self, pair: &PestPair) -> ParseResult<TextLiteral> {
        super::text::literal(pair.as_str(), self.span(pair))
    }

    pub fn number(&self, pair: &PestPair) -> ParseResult<f64> {
        let number =
            pair.as_str().replace('_', "").parse::<f64>().ok().filter(|number| number.is_finite());
        number.ok_or_else(|| {
            let error = Diagnostic::new(Code::Syntax, self.span(pair), "this number is too large");
            Box::new(error.help("numbers reach to about 1e308"))
        })
    }
}

/// Whether a rule matches punctuation or a keyword, which the tree does not keep.
fn is_punctuation_or_keyword(rule: Rule) -> bool {
    use Rule::*;
    let is_bracket = matches!(
        rule,
        open_paren | close_paren | open_bracket | close_bracket | open_brace | close_brace
    );
    let is_mark = matches!(rule, comma | colon | equals | arrow | bar);
    let opens_declaration =
        matches!(rule, kw_cider | kw_use | kw_fn | kw_agents | kw_prompt | kw_topology | kw_fit);
    let opens_entry = matches!(rule, kw_let | kw_score | kw_methods | kw_assert | kw_decide);
    let is_of_ask =
        matches!(rule, kw_ask | kw_tell | kw_with | kw_seeing | kw_knowing | kw_through | kw_using);
    let is_of_control = matches!(
        rule,
        kw_if | kw_else | kw_for | kw_in | kw_repeat | kw_from | kw_carrying | kw_until
    );
    let is_of_row = matches!(rule, kw_given | kw_as | kw_on | kw_within);
    is_bracket
        || is_mark
        || opens_declaration
        || opens_entry
        || is_of_ask
        || is_of_control
        || is_of_row
}
