//! Resolves expressions and statements.

use std::sync::Arc;

use super::scope::{Found, Resolver};
use super::{Ask, Clause, Expr, Kind, Mentions, READER_SCOPE, Repeat, Statement};
use crate::diagnostic::{Code, Diagnostic, Span, deeper};
use crate::language::builtin::Typing;
use crate::language::syntax::ast::{self, EntryKind, ExprKind, Keyword, Word};
use crate::language::value::Value;

impl Resolver<'_> {
    pub fn expression(&mut self, expression: &ast::Expr) -> Expr {
        self.node(expression.span, |resolver| deeper(|| resolver.kind(expression)))
    }

    pub fn node(&mut self, span: Span, resolve: impl FnOnce(&mut Self) -> Kind) -> Expr {
        let before = self.asks;
        let kind = resolve(self);
        Expr { span, asks: self.asks > before, kind }
    }

    pub fn optional(&mut self, expression: Option<&ast::Expr>) -> Option<Expr> {
        expression.map(|expression| self.expression(expression))
    }

    fn boxed(&mut self, expression: &ast::Expr) -> Box<Expr> {
        Box::new(self.expression(expression))
    }

    fn kind(&mut self, expression: &ast::Expr) -> Kind {
        let span = expression.span;
        match &expression.kind {
            ExprKind::None => Kind::Constant(Value::None),
            ExprKind::Bool(flag) => Kind::Constant(Value::Bool(*flag)),
            ExprKind::Number(number) => Kind::Constant(Value::Number(*number)),
            ExprKind::Text(text) => Kind::Constant(Value::Text(text.value.clone())),
            ExprKind::Name(name) => self.name(name),
            ExprKind::Grouped(inner) => self.kind(inner),
            ExprKind::List(items) => {
                Kind::List(items.iter().map(|item| self.expression(item)).collect())
            }
            ExprKind::Comprehension(item, clauses) => self.nested(|resolver| {
                let clauses = clauses.iter().map(|clause| resolver.clause(clause)).collect();
                Kind::Comprehension(resolver.boxed(item), clauses)
            }),
            ExprKind::Record(pairs) => {
                self.distinct(pairs.iter().filter_map(|(name, _)| name.as_ref()), "field");
                Kind::Record(
                    pairs
                        .iter()
                        .map(|(name, value)| (name.clone(), self.expression(value)))
                        .collect(),
                )
            }
            ExprKind::Field(base, name) => Kind::Field(self.boxed(base), name.clone()),
            ExprKind::Index(base, index) => Kind::Index(self.boxed(base), self.boxed(index)),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Lambda(..) => self.report(
                Diagnostic::new(
                    Code::Misplaced,
                    span,
                    "`=>` works only as the `by:` of a built-in",
                )
                .help("declare a `fn`, or write a comprehension: `[f(x) for x in list]`"),
            ),
            ExprKind::Not(operand) => Kind::Not(self.boxed(operand)),
            ExprKind::Negate(operand) => Kind::Negate(self.boxed(operand)),
            ExprKind::Binary(operator, left, right) => {
                Kind::Binary(*operator, self.boxed(left), self.boxed(right))
            }
            ExprKind::If(test, then, otherwise) => {
                Kind::If(self.boxed(test), self.boxed(then), self.boxed(otherwise))
            }
            ExprKind::Block(entries) => self.block(entries, span),
            ExprKind::Within(..) => {
                let error = Diagnostic::new(Code::Misplaced, span, "only a claim has a margin");
                self.report(
                    error.help("write `claims: { alike: a == b on accuracy within 0.03 }`"),
                );
                Kind::Invalid
            }
            ExprKind::On(method, agents) => {
                let kind = Kind::On(self.boxed(method), self.boxed(agents));
                self.asking("`on` runs a method", span, kind)
            }
            ExprKind::Ask(ask) => {
                let kind = Kind::Ask(Arc::new(self.ask(ask, span)));
                let what =
                    if ask.is_told { "`tell` makes a message" } else { "`ask` calls a model" };
                self.asking(what, span, kind)
            }
            ExprKind::Repeat(repeat) => Kind::Repeat(Box::new(self.repeat(repeat))),
        }
    }

    fn name(&mut self, name: &Word) -> Kind {
        if self.rows.contains(&name.text) {
            return Kind::Constant(Value::Text(name.text.clone()));
        }
        match self.find(name, false) {
            Found::Local(slot) => Kind::Local(slot),
            Found::Task => Kind::Task,
            Found::Item(item) if self.keyword(item) == Keyword::Fn => {
                self.call_item(item, &[], name.span)
            }
            Found::Item(item) => Kind::Item(item),
            Found::Builtin(builtin) => self.call_builtin(builtin, &[], name.span),
            Found::Nothing => Kind::Invalid,
        }
    }

    /// Accepts something that adds to the transcript, if it stands where that may happen.
    pub fn asking(&mut self, what: &str, span: Span, kind: Kind) -> Kind {
        if self.may_ask {
            self.asks += 1;
            return kind;
        }
        let message = format!("{what}, which only the body of a method may do");
        let help =
            "do it in a `method`, and pass the messages on; a rule that has to ask is a method";
        self.report(
            Diagnostic::new(Code::Misplaced, span, message).label("not allowed here").help(help),
        )
    }

    fn clause(&mut self, clause: &ast::Clause) -> Clause {
        match clause {
            ast::Clause::For(name, list) => {
                let list = self.expression(list);
                Clause::For(self.declare(name), list)
            }
            ast::Clause::If(test) => Clause::If(self.expression(test)),
        }
    }

    fn block(&mut self, entries: &[ast::Entry], span: Span) -> Kind {
        self.nested(|resolver| match entries.split_last() {
            Some((ast::Entry { kind: EntryKind::Value(value), .. }, [])) => resolver.kind(value),
            Some((ast::Entry { kind: EntryKind::Value(value), .. }, before)) => {
                let statements = before
                    .iter()
                    .filter_map(|entry| resolver.statement(entry, "a block"))
                    .collect();
                Kind::Block(statements, resolver.boxed(value))
            }
            _ if entries
                .iter()
                .filter(|entry| resolver.statement(entry, "a block").is_none())
                .count()
                > 0 =>
            {
                Kind::Invalid
            }
            _ => resolver.report(
                Diagnostic::new(Code::MissingField, span, "this block ends without a value")
                    .help("its last line is what it gives; an empty list is `[]`"),
            ),
        })
    }

    /// A `let` or an `assert`; any other entry is reported as out of place in `place`.
    pub fn statement(&mut self, entry: &ast::Entry, place: &str) -> Option<Statement> {
        let (what, help) = match &entry.kind {
            EntryKind::Let(name, annotation, value) => {
                let (annotation, value) =
                    (annotation.as_ref().map(|it| self.annotation(it)), self.expression(value));
                return Some(Statement::Let(self.declare(name), annotation, value));
            }
            EntryKind::Assert(claim) => {
                let claim = self.expression(claim);
                return match claim.kind {
                    Kind::Builtin(builtin, mut arguments)
                        if builtin.typing == Typing::Independence =>
                    {
                        arguments.pop()?.map(Statement::Independent)
                    }
                    _ => Some(Statement::Assert(claim)),
                };
            }
            EntryKind::Score(_) => ("`score`", "it belongs in a `rule`"),
            EntryKind::Decide(_) => (
                "`decide`",
                "it is a method's last line; choose with `decide if c { a } else { b }`",
            ),
            EntryKind::Rows(_) => ("`methods:`", "it belongs in an `experiment`"),
            EntryKind::Field(..) => {
                ("a field", "these braces are a block; a record goes in braces of its own")
            }
            EntryKind::Value(_) => {
                ("a bare value", "name it with `let`; a method ends with `decide`")
            }
        };
        let error = Diagnostic::new(
            Code::Misplaced,
            entry.span,
            format!("{what} cannot stand here in {place}"),
        );
        self.report(error.help(help));
        None
    }

    fn ask(&mut self, ask: &ast::Ask, span: Span) -> Ask {
        let (prompt, arguments) = match &ask.prompt.kind {
            ExprKind::Call(callee, arguments) if !self.is_function(callee) => {
                (&**callee, &arguments[..])
            }
            _ => (&ask.prompt, &[][..]),
        };
        let (agents, prompt) = (self.expression(&ask.agents), self.expression(prompt));
        let (scope, first_read) = (self.reserve(READER_SCOPE.len()), self.reads.len());
        let may_ask = std::mem::replace(&mut self.may_ask, false);
        let arguments = self.nested(|resolver| {
            resolver.provide(&READER_SCOPE, scope);
            resolver.arguments(arguments)
        });
        self.may_ask = may_ask;
        let mentions = Mentions::of(|list| {
            let slot =
                READER_SCOPE.iter().position(|name| *name == list).map(|position| scope + position);
            slot.is_some_and(|slot| self.reads[first_read..].contains(&slot))
        });
        Ask {
            span,
            agents,
            prompt,
            arguments,
            scope,
            mentions,
            seeing: self.optional(ask.seeing.as_ref()),
            through: self.optional(ask.through.as_ref()),
            in_turn: ask.in_turn,
            using: self.optional(ask.using.as_ref()),
            kind: ask.kind.as_ref().map(|kind| kind.text.clone()),
            is_told: ask.is_told,
        }
    }

    /// Whether a call of `callee` computes a prompt, rather than binding one's arguments.
    fn is_function(&mut self, callee: &ast::Expr) -> bool {
        let ExprKind::Name(name) = &callee.kind else { return false };
        match self.find(name, true) {
            Found::Item(item) => self.keyword(item) == Keyword::Fn,
            found => matches!(found, Found::Builtin(_)),
        }
    }

    fn repeat(&mut self, repeat: &ast::Repeat) -> Repeat {
        let (times, from) = (self.expression(&repeat.times), self.optional(repeat.from.as_ref()));
        self.nested(|resolver| {
            let pass = resolver.reserve(1);
            resolver.provide(&["pass"], pass);
            let history = resolver.declare(&repeat.history);
            let (body, until) =
                (resolver.expression(&repeat.body), resolver.optional(repeat.until.as_ref()));
            Repeat { times, from, history, pass, body, until }
        })
    }
}
