//! Builds expressions, within fixed limits so that no later pass can run out of stack.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::Rule;
use super::ast::{Argument, Ask, Clause, Expr, ExprKind, Operator, Repeat};
use super::pairs::{Builder, Built, Pair, Parts};
use super::{MAX_CHAIN, MAX_NESTING};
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

impl Builder<'_> {
    pub fn expression(&mut self, pair: Pair) -> Built<Expr> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let saved = (self.depth, self.chain);
        match rule {
            Rule::operation | Rule::operand => self.chain += pair.clone().into_inner().len() - 1,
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
            _ => self.construct(pair).map(|kind| Expr { span, kind }),
        };
        (self.depth, self.chain) = saved;
        expression
    }

    fn boxed(&mut self, parts: &mut Parts) -> Built<Box<Expr>> {
        self.expression(parts.need()?).map(Box::new)
    }

    /// The expression of an optional clause such as `until ...`.
    pub fn clause(&mut self, parts: &mut Parts, rule: Rule) -> Built<Option<Expr>> {
        parts.optional(rule).map(|pair| self.expression(self.parts(pair).need()?)).transpose()
    }

    fn construct(&mut self, pair: Pair) -> Built<ExprKind> {
        let rule = pair.as_rule();
        match rule {
            Rule::number => return self.number(&pair).map(ExprKind::Number),
            Rule::string => return self.text(&pair).map(ExprKind::Text),
            Rule::name => return self.name(&pair).map(ExprKind::Name),
            Rule::literal => {
                return Ok(pair.as_str().parse().map_or(ExprKind::None, ExprKind::Bool));
            }
            Rule::body => return self.entries(pair).map(ExprKind::Block),
            Rule::record => self.separated(&pair)?,
            _ => {}
        }
        let parts = &mut self.parts(pair);
        Ok(match rule {
            Rule::grouped => ExprKind::Grouped(self.boxed(parts)?),
            Rule::conditional => {
                ExprKind::If(self.boxed(parts)?, self.boxed(parts)?, self.boxed(parts)?)
            }
            Rule::lambda => ExprKind::Lambda(self.name(&parts.need()?)?, self.boxed(parts)?),
            Rule::list => self.list(parts)?,
            Rule::record => {
                let pair = |pair| {
                    let mut parts = self.parts(pair);
                    let key = parts.optional(Rule::name).or_else(|| parts.optional(Rule::string));
                    let key = key.map(|key| self.name(&key)).transpose()?;
                    let value = self.expression(parts.need()?)?;
                    let Some(margin) = parts.next() else { return Ok((key, value)) };
                    let margin = self.expression(margin)?;
                    let span = value.span.to(margin.span);
                    Ok((key, Expr { span, kind: ExprKind::Within(value.into(), margin.into()) }))
                };
                ExprKind::Record(parts.map(pair).collect::<Built<_>>()?)
            }
            Rule::ask => ExprKind::Ask(Box::new(self.ask(parts)?)),
            Rule::tell => ExprKind::Ask(Box::new(Ask { is_told: true, ..self.ask(parts)? })),
            Rule::repeat => ExprKind::Repeat(Box::new(Repeat {
                times: self.expression(parts.need()?)?,
                from: self.clause(parts, Rule::from)?,
                history: self.name(&parts.need()?)?,
                body: self.expression(parts.need()?)?,
                until: self.clause(parts, Rule::until)?,
            })),
            _ => match (self.expression(parts.need()?)?, parts.next()) {
                (method, Some(agents)) => {
                    ExprKind::On(Box::new(method), Box::new(self.expression(agents)?))
                }
                (alone, None) => alone.kind,
            },
        })
    }

    fn list(&mut self, parts: &mut Parts) -> Built<ExprKind> {
        let (mut items, mut clauses) = (Vec::new(), Vec::new());
        for pair in parts {
            if clauses.len() == MAX_NESTING {
                let message = format!("a comprehension may have at most {MAX_NESTING} clauses");
                let error = Diagnostic::new(Code::Limit, self.span(&pair), message);
                return Err(Box::new(error.help("name its parts with `let`")));
            }
            match pair.as_rule() {
                Rule::source => {
                    let mut parts = self.parts(pair);
                    clauses.push(Clause::For(
                        self.name(&parts.need()?)?,
                        self.expression(parts.need()?)?,
                    ));
                }
                Rule::filter => {
                    clauses.push(Clause::If(self.expression(self.parts(pair).need()?)?))
                }
                _ => items.push(self.expression(pair)?),
            }
        }
        Ok(match items.pop_if(|_| !clauses.is_empty()) {
            Some(item) => ExprKind::Comprehension(Box::new(item), clauses),
            None => ExprKind::List(items),
        })
    }

    fn ask(&mut self, parts: &mut Parts) -> Built<Ask> {
        let (agents, prompt) = (self.expression(parts.need()?)?, self.expression(parts.need()?)?);
        let mut ask = Ask {
            agents,
            prompt,
            seeing: None,
            through: None,
            in_turn: false,
            using: None,
            kind: None,
            is_told: false,
        };
        for pair in parts {
            let (rule, span) = (pair.as_rule(), self.span(&pair));
            let mut clause = self.parts(pair);
            let repeated = match rule {
                Rule::in_turn => std::mem::replace(&mut ask.in_turn, true),
                Rule::labelled => ask.kind.replace(self.name(&clause.need()?)?).is_some(),
                Rule::seeing => ask.seeing.replace(self.expression(clause.need()?)?).is_some(),
                Rule::through => ask.through.replace(self.expression(clause.need()?)?).is_some(),
                _ => ask.using.replace(self.expression(clause.need()?)?).is_some(),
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

    fn operand(&mut self, pair: Pair) -> Built<Expr> {
        let mut parts = self.parts(pair);
        let mut operand = self.expression(parts.need()?)?;
        for suffix in parts {
            let (rule, span) = (suffix.as_rule(), operand.span.to(self.span(&suffix)));
            let (base, mut inside) = (Box::new(operand), self.parts(suffix));
            let kind = match rule {
                Rule::access => ExprKind::Field(base, self.name(&inside.need()?)?),
                Rule::index => ExprKind::Index(base, self.boxed(&mut inside)?),
                _ => ExprKind::Call(
                    base,
                    inside.map(|pair| self.argument(pair)).collect::<Built<_>>()?,
                ),
            };
            operand = Expr { span, kind };
        }
        Ok(operand)
    }

    fn argument(&mut self, pair: Pair) -> Built<Argument> {
        let mut parts = self.parts(pair);
        let name = parts.optional(Rule::name).map(|name| self.name(&name)).transpose()?;
        Ok(Argument { name, value: self.expression(parts.need()?)? })
    }

    fn operation(&mut self, pair: Pair) -> Built<Expr> {
        let piece = self.piece;
        let span_of = |pair: &Pair| piece.at(pair.as_span().start()..pair.as_span().end());
        PRECEDENCE
            .map_primary(|pair| self.expression(pair))
            .map_prefix(|prefix, operand| {
                let operand = Box::new(operand?);
                let span = span_of(&prefix).to(operand.span);
                let kind =
                    if prefix.as_rule() == Rule::not { ExprKind::Not } else { ExprKind::Negate };
                Ok(Expr { span, kind: kind(operand) })
            })
            .map_infix(|left, symbol, right| {
                binary(left?, symbol.as_str(), span_of(&symbol), right?)
            })
            .parse(pair.into_inner())
    }
}

fn binary(left: Expr, symbol: &str, at: Span, right: Expr) -> Built<Expr> {
    let known = Operator::ALL.iter().find(|(text, _)| *text == symbol);
    let operator = known.map_or(Operator::NotIn, |(_, operator)| *operator);
    if operator.compares() && matches!(left.kind, ExprKind::Binary(first, ..) if first.compares()) {
        let error = Diagnostic::new(Code::Syntax, at, "comparisons cannot be chained");
        return Err(Box::new(error.label("a second comparison").help("write `a < b and b < c`")));
    }
    Ok(Expr {
        span: left.span.to(right.span),
        kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)),
    })
}
