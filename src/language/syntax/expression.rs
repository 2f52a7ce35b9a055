//! Builds expressions, within fixed limits so that no later pass can run out of stack.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::ast::{
    Operator, ParsedArgument, ParsedAsk, ParsedClause, ParsedExpr, ParsedExprKind, ParsedRepeat,
};
use super::pairs::{Children, ParseResult, PestPair, TreeBuilder};
use super::{MAX_CHAIN, MAX_NESTING, Rule};
use crate::diagnostic::{Code, Diagnostic, Span};

static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    PrattParser::new()
        .op(Op::infix(Rule::or, Assoc::Left))
        .op(Op::infix(Rule::and, Assoc::Left))
        .op(Op::prefix(Rule::not))
        .op(Op::infix(Rule::comparison, Assoc::Left))
        .op(Op::infix(Rule::fallback, Assoc::Right))
        .op(Op::infix(Rule::additive, Assoc::Left))
        .op(Op::infix(Rule::multiplicative, Assoc::Left))
        .op(Op::prefix(Rule::negate))
});

impl TreeBuilder<'_> {
    pub fn expression(&mut self, pair: PestPair) -> ParseResult<ParsedExpr> {
        let rule = pair.as_rule();
        let span = self.span(&pair);
        let outer_depth = self.depth;
        let outer_chain = self.chain;
        match rule {
            Rule::operation | Rule::operand => self.chain += pair.clone().into_inner().len() - 1,
            Rule::expression => {
                let parts = pair.clone().into_inner();
                self.chain += parts.filter(|part| part.as_rule() == Rule::through).count();
            }
            Rule::conditional | Rule::ask | Rule::tell | Rule::repeat => self.depth += 1,
            _ => {}
        }
        if self.depth > MAX_NESTING || self.chain > 2 * MAX_CHAIN {
            let message = format!(
                "an expression may nest {MAX_NESTING} deep and chain {MAX_CHAIN} operators"
            );
            return Err(Box::new(
                Diagnostic::new(Code::Limit, span, message).help("name its parts with `let`"),
            ));
        }
        let expression = match rule {
            Rule::operation => self.operation(pair),
            Rule::operand => self.operand(pair),
            _ => self.construct(pair).map(|kind| ParsedExpr { span, kind }),
        };
        self.depth = outer_depth;
        self.chain = outer_chain;
        expression
    }

    fn boxed(&mut self, parts: &mut Children) -> ParseResult<Box<ParsedExpr>> {
        self.expression(parts.required()?).map(Box::new)
    }

    /// The expression of an optional clause such as `until ...`.
    pub fn clause(&mut self, parts: &mut Children, rule: Rule) -> ParseResult<Option<ParsedExpr>> {
        parts.optional(rule).map(|pair| self.expression(self.parts(pair).required()?)).transpose()
    }

    fn construct(&mut self, pair: PestPair) -> ParseResult<ParsedExprKind> {
        let rule = pair.as_rule();
        match rule {
            Rule::number => return self.number(&pair).map(ParsedExprKind::Number),
            Rule::string => return self.text(&pair).map(ParsedExprKind::Text),
            Rule::name => return self.name(&pair).map(ParsedExprKind::Name),
            Rule::literal => {
                return Ok(pair
                    .as_str()
                    .parse()
                    .map_or(ParsedExprKind::None, ParsedExprKind::Bool));
            }
            Rule::body => return self.entries(pair).map(ParsedExprKind::Block),
            Rule::record => self.separated(&pair)?,
            _ => {}
        }
        let parts = &mut self.parts(pair);
        Ok(match rule {
            Rule::grouped => ParsedExprKind::Grouped(self.boxed(parts)?),
            Rule::conditional => {
                ParsedExprKind::If(self.boxed(parts)?, self.boxed(parts)?, self.boxed(parts)?)
            }
            Rule::lambda => {
                ParsedExprKind::Lambda(self.name(&parts.required()?)?, self.boxed(parts)?)
            }
            Rule::list => self.list(parts)?,
            Rule::record => {
                let pair = |pair| {
                    let mut parts = self.parts(pair);
                    let key = parts.optional(Rule::name).or_else(|| parts.optional(Rule::string));
                    let key = key.map(|key| self.name(&key)).transpose()?;
                    let value = self.expression(parts.required()?)?;
                    let Some(margin) = parts.next() else { return Ok((key, value)) };
                    let margin = self.expression(margin)?;
                    let span = value.span.to(margin.span);
                    Ok((
                        key,
                        ParsedExpr {
                            span,
                            kind: ParsedExprKind::Within(value.into(), margin.into()),
                        },
                    ))
                };
                ParsedExprKind::Record(parts.map(pair).collect::<ParseResult<_>>()?)
            }
            Rule::ask => ParsedExprKind::Ask(Box::new(self.ask(parts)?)),
            Rule::tell => {
                ParsedExprKind::Ask(Box::new(ParsedAsk { is_told: true, ..self.ask(parts)? }))
            }
            Rule::repeat => ParsedExprKind::Repeat(Box::new(ParsedRepeat {
                times: self.expression(parts.required()?)?,
                from: self.clause(parts, Rule::from)?,
                carrying: self.clause(parts, Rule::carrying)?,
                state: self.name(&parts.required()?)?,
                body: self.expression(parts.required()?)?,
                until: None,
            })),
            _ => self.method_clauses(parts)?,
        })
    }

    /// An operation with any `through` and `on`. A `through` after the agents belongs to the method too.
    fn method_clauses(&mut self, parts: &mut Children) -> ParseResult<ParsedExprKind> {
        let mut method = self.expression(parts.required()?)?;
        let mut agents = None;
        for part in parts {
            if part.as_rule() != Rule::through {
                agents = Some(self.expression(part)?);
                continue;
            }
            let exposure = self.expression(self.parts(part).required()?)?;
            let span = method.span.to(exposure.span);
            let kind = ParsedExprKind::Through(Box::new(method), Box::new(exposure));
            method = ParsedExpr { span, kind };
        }
        Ok(match agents {
            Some(agents) => ParsedExprKind::On(Box::new(method), Box::new(agents)),
            None => method.kind,
        })
    }

    fn list(&mut self, parts: &mut Children) -> ParseResult<ParsedExprKind> {
        let mut items = Vec::new();
        let mut clauses = Vec::new();
        for pair in parts {
            if clauses.len() == MAX_NESTING {
                let message = format!("a comprehension may have at most {MAX_NESTING} clauses");
                let error = Diagnostic::new(Code::Limit, self.span(&pair), message);
                return Err(Box::new(error.help("name its parts with `let`")));
            }
            match pair.as_rule() {
                Rule::source => {
                    let mut parts = self.parts(pair);
                    clauses.push(ParsedClause::For(
                        self.name(&parts.required()?)?,
                        self.expression(parts.required()?)?,
                    ));
                }
                Rule::filter => {
                    clauses.push(ParsedClause::If(self.expression(self.parts(pair).required()?)?))
                }
                _ => items.push(self.expression(pair)?),
            }
        }
        if !clauses.is_empty()
            && let Some(item) = items.pop()
        {
            return Ok(ParsedExprKind::Comprehension(Box::new(item), clauses));
        }
        Ok(ParsedExprKind::List(items))
    }

    fn ask(&mut self, parts: &mut Children) -> ParseResult<ParsedAsk> {
        let agents = self.expression(parts.required()?)?;
        let prompt = self.expression(parts.required()?)?;
        let mut ask = ParsedAsk {
            agents,
            prompt,
            seeing: None,
            knowing: None,
            through: None,
            in_turn: false,
            using: None,
            kind: None,
            is_told: false,
        };
        for pair in parts {
            let rule = pair.as_rule();
            let span = self.span(&pair);
            let mut clause = self.parts(pair);
            let repeated = match rule {
                Rule::in_turn => std::mem::replace(&mut ask.in_turn, true),
                Rule::labelled => ask.kind.replace(self.name(&clause.required()?)?).is_some(),
                Rule::seeing => ask.seeing.replace(self.expression(clause.required()?)?).is_some(),
                Rule::knowing => {
                    ask.knowing.replace(self.expression(clause.required()?)?).is_some()
                }
                Rule::through => {
                    ask.through.replace(self.expression(clause.required()?)?).is_some()
                }
                _ => ask.using.replace(self.expression(clause.required()?)?).is_some(),
            };
            if repeated {
                let error =
                    Diagnostic::new(Code::Syntax, span, "this `ask` has the same clause twice");
                return Err(Box::new(
                    error.label("the second").help("keep one; `+` joins lists of messages"),
                ));
            }
        }
        Ok(ask)
    }

    fn operand(&mut self, pair: PestPair) -> ParseResult<ParsedExpr> {
        let mut parts = self.parts(pair);
        let mut operand = self.expression(parts.required()?)?;
        if let ParsedExprKind::Repeat(repeat) = &mut operand.kind
            && let Some(until) = self.clause(&mut parts, Rule::until)?
        {
            operand.span = operand.span.to(until.span);
            repeat.until = Some(until);
        }
        for suffix in parts {
            let rule = suffix.as_rule();
            let span = operand.span.to(self.span(&suffix));
            let base = Box::new(operand);
            let mut inside = self.parts(suffix);
            let kind = match rule {
                Rule::access => ParsedExprKind::Field(base, self.name(&inside.required()?)?),
                Rule::index => ParsedExprKind::Index(base, self.boxed(&mut inside)?),
                _ => ParsedExprKind::Call(
                    base,
                    inside.map(|pair| self.argument(pair)).collect::<ParseResult<_>>()?,
                ),
            };
            operand = ParsedExpr { span, kind };
        }
        Ok(operand)
    }

    fn argument(&mut self, pair: PestPair) -> ParseResult<ParsedArgument> {
        let mut parts = self.parts(pair);
        let name = parts.optional(Rule::name).map(|name| self.name(&name)).transpose()?;
        Ok(ParsedArgument { name, value: self.expression(parts.required()?)? })
    }

    fn operation(&mut self, pair: PestPair) -> ParseResult<ParsedExpr> {
        let source = self.source;
        let span_of = |pair: &PestPair| source.at(pair.as_span().start()..pair.as_span().end());
        PRECEDENCE
            .map_primary(|pair| self.expression(pair))
            .map_prefix(|prefix, operand| {
                let operand = Box::new(operand?);
                let span = span_of(&prefix).to(operand.span);
                let kind = if prefix.as_rule() == Rule::not {
                    ParsedExprKind::Not
                } else {
                    ParsedExprKind::Negate
                };
                Ok(ParsedExpr { span, kind: kind(operand) })
            })
            .map_infix(|left, symbol, right| {
                binary(left?, symbol.as_str(), span_of(&symbol), right?)
            })
            .parse(pair.into_inner())
    }
}

fn binary(
    left: ParsedExpr,
    symbol: &str,
    symbol_span: Span,
    right: ParsedExpr,
) -> ParseResult<ParsedExpr> {
    let known = Operator::ALL.iter().find(|(text, _)| *text == symbol);
    let operator = known.map_or(Operator::NotIn, |(_, operator)| *operator);
    if operator.compares()
        && matches!(left.kind, ParsedExprKind::Binary(first, ..) if first.compares())
    {
        let error = Diagnostic::new(Code::Syntax, symbol_span, "comparisons cannot be chained");
        return Err(Box::new(error.label("a second comparison").help("write `a < b and b < c`")));
    }
    Ok(ParsedExpr {
        span: left.span.to(right.span),
        kind: ParsedExprKind::Binary(operator, Box::new(left), Box::new(right)),
    })
}
