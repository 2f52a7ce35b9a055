//! Resolves expressions and statements.

use std::sync::Arc;

use super::scope::{Resolution, Resolver};
use super::{Ask, Clause, Expr, ExprNode, Mentions, READER_SCOPE, Repeat, Statement};
use crate::diagnostic::{Code, Diagnostic, Span, with_enough_stack};
use crate::language::builtin::Typing;
use crate::language::syntax::ast;
use crate::language::syntax::ast::{BodyEntryKind, Keyword, ParsedExprKind, Word};
use crate::language::value::Value;

impl Resolver<'_> {
    pub fn expression(&mut self, expression: &ast::ParsedExpr) -> Expr {
        self.node(expression.span, |resolver| with_enough_stack(|| resolver.kind(expression)))
    }

    pub fn node(&mut self, span: Span, resolve: impl FnOnce(&mut Self) -> ExprNode) -> Expr {
        let before = self.asks;
        let kind = resolve(self);
        Expr { span, asks: self.asks > before, kind }
    }

    pub fn optional(&mut self, expression: Option<&ast::ParsedExpr>) -> Option<Expr> {
        expression.map(|expression| self.expression(expression))
    }

    fn boxed(&mut self, expression: &ast::ParsedExpr) -> Box<Expr> {
        Box::new(self.expression(expression))
    }

    fn kind(&mut self, expression: &ast::ParsedExpr) -> ExprNode {
        let span = expression.span;
        match &expression.kind {
            ParsedExprKind::None => ExprNode::Constant(Value::None),
            ParsedExprKind::Bool(flag) => ExprNode::Constant(Value::Bool(*flag)),
            ParsedExprKind::Number(number) => ExprNode::Constant(Value::Number(*number)),
            ParsedExprKind::Text(text) => ExprNode::Constant(Value::Text(text.value.clone())),
            ParsedExprKind::Name(name) => self.name(name),
            ParsedExprKind::Grouped(inner) => self.kind(inner),
            ParsedExprKind::List(items) => {
                ExprNode::List(items.iter().map(|item| self.expression(item)).collect())
            }
            ParsedExprKind::Comprehension(item, clauses) => self.nested(|resolver| {
                let clauses = clauses.iter().map(|clause| resolver.clause(clause)).collect();
                ExprNode::Comprehension(resolver.boxed(item), clauses)
            }),
            ParsedExprKind::Record(pairs) => {
                self.distinct(pairs.iter().filter_map(|(name, _)| name.as_ref()), "field");
                ExprNode::Record(
                    pairs
                        .iter()
                        .map(|(name, value)| (name.clone(), self.expression(value)))
                        .collect(),
                )
            }
            ParsedExprKind::Field(base, name) => ExprNode::Field(self.boxed(base), name.clone()),
            ParsedExprKind::Index(base, index) => {
                ExprNode::Index(self.boxed(base), self.boxed(index))
            }
            ParsedExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ParsedExprKind::Lambda(..) => self.report(
                Diagnostic::new(
                    Code::Misplaced,
                    span,
                    "`=>` works only as the `by:` of a built-in",
                )
                .help("declare a `fn`, or write a comprehension: `[f(x) for x in list]`"),
            ),
            ParsedExprKind::Not(operand) => ExprNode::Not(self.boxed(operand)),
            ParsedExprKind::Negate(operand) => ExprNode::Negate(self.boxed(operand)),
            ParsedExprKind::Binary(operator, left, right) => {
                ExprNode::Binary(*operator, self.boxed(left), self.boxed(right))
            }
            ParsedExprKind::If(test, then, otherwise) => {
                ExprNode::If(self.boxed(test), self.boxed(then), self.boxed(otherwise))
            }
            ParsedExprKind::Block(entries) => self.block(entries, span),
            ParsedExprKind::Within(..) => {
                let error = Diagnostic::new(Code::Misplaced, span, "only a claim has a margin");
                self.report(
                    error.help("write `claims: { alike: a == b on accuracy within 0.03 }`"),
                );
                ExprNode::Invalid
            }
            ParsedExprKind::On(method, agents) => {
                let kind = ExprNode::On(self.boxed(method), self.boxed(agents));
                self.asking("`on` runs a method", span, kind)
            }
            ParsedExprKind::Through(method, exposure) => {
                ExprNode::Through(self.boxed(method), self.boxed(exposure))
            }
            ParsedExprKind::Ask(ask) => {
                let kind = ExprNode::Ask(Arc::new(self.ask(ask, span)));
                let what =
                    if ask.is_told { "`tell` makes a message" } else { "`ask` calls a model" };
                self.asking(what, span, kind)
            }
            ParsedExprKind::Repeat(repeat) => ExprNode::Repeat(Box::new(self.repeat(repeat))),
        }
    }

    fn name(&mut self, name: &Word) -> ExprNode {
        if self.rows.contains(&name.text) {
            return ExprNode::Constant(Value::Text(name.text.clone()));
        }
        match self.find(name, false) {
            Resolution::Local(slot) => ExprNode::Local(slot),
            Resolution::Task => ExprNode::Task,
            Resolution::Item(item) if self.keyword(item) == Keyword::Fn => {
                self.call_item(item, &[], name.span)
            }
            Resolution::Item(item) => ExprNode::Item(item),
            Resolution::Builtin(builtin) => self.call_builtin(builtin, &[], name.span),
            Resolution::Nothing => ExprNode::Invalid,
        }
    }

    /// Accepts something that adds to the transcript, if it stands where that may happen.
    pub fn asking(&mut self, what: &str, span: Span, kind: ExprNode) -> ExprNode {
        if self.may_ask {
            self.asks += 1;
            return kind;
        }
        let message = format!("{what}, which only the body of a method or a fit may do");
        let help =
            "do it in a `method`, and pass the messages on; a rule that has to ask is a method";
        self.report(
            Diagnostic::new(Code::Misplaced, span, message).label("not allowed here").help(help),
        )
    }

    fn clause(&mut self, clause: &ast::ParsedClause) -> Clause {
        match clause {
            ast::ParsedClause::For(name, list) => {
                let list = self.expression(list);
                Clause::For(self.declare(name), list)
            }
            ast::ParsedClause::If(test) => Clause::If(self.expression(test)),
        }
    }

    fn block(&mut self, entries: &[ast::BodyEntry], span: Span) -> ExprNode {
        self.nested(|resolver| {
            if let Some((last, before)) = entries.split_last()
                && let BodyEntryKind::Value(value) = &last.kind
            {
                if before.is_empty() {
                    return resolver.kind(value);
                }
                let statements = before
                    .iter()
                    .filter_map(|entry| resolver.statement(entry, "a block"))
                    .flatten()
                    .collect();
                return ExprNode::Block(statements, resolver.boxed(value));
            }
            // An entry that is out of place explains the missing value, so one error is enough.
            let mut has_misplaced_entry = false;
            for entry in entries {
                has_misplaced_entry |= resolver.statement(entry, "a block").is_none();
            }
            if has_misplaced_entry {
                return ExprNode::Invalid;
            }
            let error =
                Diagnostic::new(Code::MissingField, span, "this block ends without a value");
            resolver.report(error.help("its last line is what it gives; an empty list is `[]`"))
        })
    }

    /// A `let` or an `assert`; any other entry is reported as out of place in `place`.
    pub fn statement(&mut self, entry: &ast::BodyEntry, place: &str) -> Option<Vec<Statement>> {
        let (what, help) = match &entry.kind {
            BodyEntryKind::Let(name, annotation, value) => {
                let annotation = annotation.as_ref().map(|written| self.annotation(written));
                let value = self.expression(value);
                return Some(vec![Statement::Let(
                    self.declare_let(name, value.span),
                    annotation,
                    value,
                )]);
            }
            BodyEntryKind::Assert(claim) => return Some(assertions(self.expression(claim))),
            BodyEntryKind::Score(_) => ("`score`", "it belongs in a `rule`"),
            BodyEntryKind::Decide(_) => (
                "`decide`",
                "it is a method's last line; choose with `decide if c { a } else { b }`",
            ),
            BodyEntryKind::Rows(_) => ("`methods:`", "it belongs in an `experiment`"),
            BodyEntryKind::Field(..) => {
                ("a field", "these braces are a block; a record goes in braces of its own")
            }
            BodyEntryKind::Value(_) => {
                ("a bare value", "name it with `let`; a method ends with `decide`")
            }
        };
        let error = Diagnostic::new(
            Code::Misplaced,
            entry.span,
            format!("{what} is not allowed here in {place}"),
        );
        self.report(error.help(help));
        None
    }

    fn ask(&mut self, ask: &ast::ParsedAsk, span: Span) -> Ask {
        let (prompt, arguments) = match &ask.prompt.kind {
            ParsedExprKind::Call(callee, arguments) if !self.is_function(callee) => {
                (&**callee, &arguments[..])
            }
            _ => (&ask.prompt, &[][..]),
        };
        let agents = self.expression(&ask.agents);
        let prompt = self.expression(prompt);
        let scope = self.reserve(READER_SCOPE.len());
        let first_read = self.reads.len();
        let may_ask = std::mem::replace(&mut self.may_ask, false);
        let arguments = self.nested(|resolver| {
            resolver.provide(&READER_SCOPE, scope);
            resolver.arguments(arguments)
        });
        let mut captured = self.reads[first_read..].to_vec();
        captured.sort_unstable();
        captured.dedup();
        let knowing = self.nested(|resolver| {
            resolver.provide(&READER_SCOPE[..1], scope);
            resolver.optional(ask.knowing.as_ref())
        });
        self.may_ask = may_ask;
        let mentions = Mentions::of(|list| {
            let slot =
                READER_SCOPE.iter().position(|name| *name == list).map(|position| scope + position);
            slot.is_some_and(|slot| captured.contains(&slot))
        });
        Ask {
            span,
            agents,
            prompt,
            arguments,
            scope,
            mentions,
            captured,
            seeing: self.optional(ask.seeing.as_ref()),
            knowing,
            through: self.optional(ask.through.as_ref()),
            in_turn: ask.in_turn,
            using: self.optional(ask.using.as_ref()),
            kind: ask.kind.as_ref().map(|kind| kind.text.clone()),
            is_told: ask.is_told,
        }
    }

    /// Whether a call of `callee` computes a prompt, rather than binding one's arguments.
    fn is_function(&mut self, callee: &ast::ParsedExpr) -> bool {
        let ParsedExprKind::Name(name) = &callee.kind else { return false };
        match self.find(name, true) {
            Resolution::Item(item) => self.keyword(item) == Keyword::Fn,
            found => matches!(found, Resolution::Builtin(_)),
        }
    }

    fn repeat(&mut self, repeat: &ast::ParsedRepeat) -> Repeat {
        let times = self.expression(&repeat.times);
        let first = self.optional(repeat.from.as_ref().or(repeat.carrying.as_ref()));
        let is_carrying = repeat.carrying.is_some();
        self.within_repeat(|resolver| {
            let pass = resolver.reserve(1);
            resolver.provide(&["pass"], pass);
            let state = resolver.declare(&repeat.state);
            let body = resolver.expression(&repeat.body);
            let until = resolver.optional(repeat.until.as_ref());
            Repeat { times, first, is_carrying, state, pass, body, until }
        })
    }
}

/// Each `independent(...)` that `and` joins becomes a statement of its own, for the checker to prove.
fn assertions(claim: Expr) -> Vec<Statement> {
    if !asserts_independence(&claim) {
        return vec![Statement::Assert(claim)];
    }
    match claim.kind {
        ExprNode::Binary(_, left, right) => {
            [*left, *right].into_iter().flat_map(assertions).collect()
        }
        ExprNode::Builtin(_, arguments) => {
            arguments.into_iter().flatten().map(Statement::Independent).collect()
        }
        _ => Vec::new(),
    }
}

fn asserts_independence(claim: &Expr) -> bool {
    match &claim.kind {
        ExprNode::Binary(ast::Operator::And, left, right) => {
            asserts_independence(left) || asserts_independence(right)
        }
        ExprNode::Builtin(builtin, _) => builtin.typing == Typing::Independence,
        _ => false,
    }
}
