//! A cursor over what pest matched.

use std::iter::Peekable;

use super::Rule;
use super::ast::{Text, Word};
use super::scan::Piece;
use crate::diagnostic::{Code, Diagnostic, Span};

pub type Pair<'i> = pest::iterators::Pair<'i, Rule>;
pub type Built<T> = Result<T, Box<Diagnostic>>;

/// The children of a pair, without its punctuation and keywords.
pub struct Parts<'i> {
    span: Span,
    pairs: Peekable<std::vec::IntoIter<Pair<'i>>>,
}

impl<'i> Parts<'i> {
    pub fn need(&mut self) -> Built<Pair<'i>> {
        self.pairs
            .next()
            .ok_or_else(|| Box::new(Diagnostic::new(Code::Syntax, self.span, "this is unfinished")))
    }

    pub fn optional(&mut self, rule: Rule) -> Option<Pair<'i>> {
        self.pairs.next_if(|pair| pair.as_rule() == rule)
    }
}

impl<'i> Iterator for Parts<'i> {
    type Item = Pair<'i>;

    fn next(&mut self) -> Option<Pair<'i>> {
        self.pairs.next()
    }
}

/// Builds the tree of one piece.
pub struct Builder<'p> {
    pub piece: &'p Piece,
    pub depth: usize,
    pub chain: usize,
}

impl<'p> Builder<'p> {
    pub fn new(piece: &'p Piece) -> Self {
        Self { piece, depth: 0, chain: 0 }
    }

    pub fn span(&self, pair: &Pair) -> Span {
        let start = pair.as_span().start();
        self.piece.at(start..start + pair.as_str().trim_end().len())
    }

    pub fn parts<'i>(&self, pair: Pair<'i>) -> Parts<'i> {
        let span = self.span(&pair);
        let pairs: Vec<_> = pair.into_inner().filter(|pair| !is_glue(pair.as_rule())).collect();
        Parts { span, pairs: pairs.into_iter().peekable() }
    }

    /// Refuses two entries of a `{ }` that share a line with no comma between them.
    pub fn separated(&self, braces: &Pair) -> Built<()> {
        let mut previous: Option<Span> = None;
        for pair in
            braces.clone().into_inner().skip_while(|pair| pair.as_rule() != Rule::open_brace)
        {
            let span = (!is_glue(pair.as_rule())).then(|| self.span(&pair));
            if let (Some(before), Some(span)) = (previous, span) {
                let between = before.end as usize - self.piece.offset..pair.as_span().start();
                if !self.piece.text[between].contains('\n') {
                    let word = pair.as_str().split_whitespace().next().unwrap_or_default();
                    let message = format!("expected a new line or `,` before `{word}`");
                    let error = Diagnostic::new(Code::Syntax, span, message)
                        .label("this starts another entry");
                    return Err(Box::new(error.help_if(Some(super::expected::stray_word(word)))));
                }
            }
            previous = span;
        }
        Ok(())
    }

    /// A name, or a string that stands for one.
    pub fn name(&self, pair: &Pair) -> Built<Word> {
        let text = if pair.as_rule() == Rule::string {
            self.text(pair)?.value
        } else {
            pair.as_str().into()
        };
        Ok(Word { text, span: self.span(pair) })
    }

    pub fn text(&self, pair: &Pair) -> Built<Text> {
        super::text::literal(pair.as_str(), self.span(pair))
    }

    pub fn number(&self, pair: &Pair) -> Built<f64> {
        let number =
            pair.as_str().replace('_', "").parse::<f64>().ok().filter(|number| number.is_finite());
        number.ok_or_else(|| {
            let error = Diagnostic::new(Code::Syntax, self.span(pair), "this number is too large");
            Box::new(error.help("numbers reach to about 1e308"))
        })
    }
}

fn is_glue(rule: Rule) -> bool {
    use Rule as R;
    matches!(
        rule,
        R::open_paren
            | R::close_paren
            | R::open_bracket
            | R::close_bracket
            | R::open_brace
            | R::close_brace
    ) || matches!(
        rule,
        R::comma | R::colon | R::equals | R::arrow | R::kw_cider | R::kw_use | R::kw_fn
    ) || matches!(
        rule,
        R::kw_agents | R::kw_prompt | R::kw_topology | R::kw_let | R::kw_score | R::kw_methods
    ) || matches!(
        rule,
        R::kw_assert | R::kw_decide | R::kw_given | R::kw_as | R::kw_on | R::kw_in | R::kw_for
    ) || matches!(
        rule,
        R::kw_if | R::kw_else | R::kw_ask | R::kw_with | R::kw_seeing | R::kw_through
    ) || matches!(
        rule,
        R::kw_tell | R::kw_using | R::kw_repeat | R::kw_from | R::kw_until | R::kw_within
    )
}
