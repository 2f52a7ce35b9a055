//! Resolves calls.

use super::arguments::Signature;
use super::scope::{Resolution, Resolver};
use super::{AggregateCall, Argument, Clause, Expr, ExprNode, keys};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::builtin::{Builtin, Feature};
use crate::language::syntax::ast;
use crate::language::syntax::ast::{Keyword, ParsedExprKind};
use crate::language::value::{ItemId, Type};

impl Resolver<'_> {
    pub fn call(
        &mut self,
        callee: &ast::ParsedExpr,
        arguments: &[ast::ParsedArgument],
        span: Span,
    ) -> ExprNode {
        let callee = match &callee.kind {
            ParsedExprKind::Name(name) => {
                let kind = match self.find(name, true) {
                    Resolution::Builtin(builtin) => {
                        return self.call_builtin(builtin, arguments, span);
                    }
                    Resolution::Item(item)
                        if matches!(self.keyword(item), Keyword::Fn | Keyword::Rule) =>
                    {
                        return self.call_item(item, arguments, span);
                    }
                    Resolution::Item(item) => ExprNode::Item(item),
                    Resolution::Local(slot) => ExprNode::Local(slot),
                    Resolution::Task => ExprNode::Task,
                    Resolution::Nothing => ExprNode::Invalid,
                };
                Expr { span: name.span, asks: false, kind }
            }
            _ => self.expression(callee),
        };
        let is_unknown = matches!(callee.kind, ExprNode::Invalid);
        // An unknown callee may be a misspelt built-in, so its `x => ...` is not reported as misplaced.
        let plain = arguments.iter().filter(|argument| {
            !(is_unknown && matches!(argument.value.kind, ParsedExprKind::Lambda(..)))
        });
        ExprNode::Apply(Box::new(callee), self.arguments(plain))
    }

    pub fn arguments<'n>(
        &mut self,
        arguments: impl IntoIterator<Item = &'n ast::ParsedArgument>,
    ) -> Vec<Argument> {
        arguments
            .into_iter()
            .map(|argument| Argument {
                name: argument.name.clone(),
                value: self.expression(&argument.value),
            })
            .collect()
    }

    pub fn call_item(
        &mut self,
        item: ItemId,
        arguments: &[ast::ParsedArgument],
        span: Span,
    ) -> ExprNode {
        let declaration = &self.modules.declared[item.0].declaration;
        let parameters = declaration
            .parameters
            .iter()
            .map(|parameter| (&*parameter.name.text, parameter.default.is_none()))
            .collect();
        let signature = Signature { name: &declaration.name.text, parameters };
        let placed = self.in_parameter_order(&signature, arguments, span, |resolver, _, value| {
            resolver.expression(value)
        });
        ExprNode::Call(item, placed)
    }

    pub fn call_builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[ast::ParsedArgument],
        span: Span,
    ) -> ExprNode {
        let first_slot = self.slots;
        let first_read = self.reads.len();
        let is_key = |argument: &&ast::ParsedArgument| {
            argument.name.as_ref().is_some_and(|name| matches!(&*name.text, "key" | "api_key"))
        };
        if builtin.gives == Type::Model
            && let Some(key) = arguments.iter().find(is_key)
        {
            return self.report(keys::written_key(key.value.span));
        }
        let gathered = if builtin.has(Feature::GathersArguments) {
            gather_into_list(arguments, span)
        } else {
            None
        };
        let parameters = builtin
            .parameters
            .iter()
            .map(|parameter| (&*parameter.name, !parameter.optional))
            .collect();
        let signature = Signature { name: builtin.name, parameters };
        let arguments = gathered.as_ref().map_or(arguments, std::slice::from_ref);
        let placed =
            self.in_parameter_order(&signature, arguments, span, |resolver, position, value| {
                if builtin.parameters[position].takes == Type::Key {
                    resolver.key(value)
                } else {
                    resolver.expression(value)
                }
            });
        let kind = ExprNode::Builtin(builtin, placed);
        self.needs_fit |= builtin.needs_fit();
        if builtin.makes_messages() {
            return self.asking(&format!("`{}` makes messages", builtin.name), span, kind);
        }
        match self.values {
            Some((values, aggregates))
                if aggregates_values(&kind, values, &self.reads[first_read..]) =>
            {
                self.values = Some((values, aggregates + 1));
                let read = self.reads[first_read..].iter().copied();
                let free = read.filter(|slot| *slot < first_slot && *slot != values).collect();
                ExprNode::Aggregate(Box::new(AggregateCall {
                    call: Expr { span, asks: false, kind },
                    free,
                }))
            }
            _ => kind,
        }
    }

    /// The arguments in the order of the parameters. A required one that is missing becomes an
    /// invalid node, after its error.
    fn in_parameter_order(
        &mut self,
        signature: &Signature,
        arguments: &[ast::ParsedArgument],
        span: Span,
        resolve: impl Fn(&mut Self, usize, &ast::ParsedExpr) -> Expr,
    ) -> Vec<Option<Expr>> {
        let mut placed: Vec<Option<Expr>> = signature.parameters.iter().map(|_| None).collect();
        let positions = signature.assign(
            |_| false,
            arguments.iter().map(|argument| (argument.name.as_ref(), argument.value.span)),
        );
        let all_placed = positions.iter().all(Result::is_ok);
        for (position, argument) in positions.into_iter().zip(arguments) {
            match position {
                Ok(position) => placed[position] = Some(resolve(self, position, &argument.value)),
                Err(error) => {
                    self.report(*error);
                }
            }
        }
        if all_placed
            && let Some(error) = signature.missing(|position| placed[position].is_some(), span)
        {
            self.report(error);
        }
        for (argument, (_, is_required)) in placed.iter_mut().zip(&signature.parameters) {
            if *is_required && argument.is_none() {
                *argument = Some(Self::invalid(span));
            }
        }
        placed
    }

    fn key(&mut self, value: &ast::ParsedExpr) -> Expr {
        self.node(value.span, |resolver| match &value.kind {
            ParsedExprKind::Lambda(name, body) => resolver.nested(|resolver| {
                ExprNode::Key(resolver.declare(name), Box::new(resolver.expression(body)))
            }),
            _ => resolver.report(
                Diagnostic::new(Code::Argument, value.span, "`by` needs a key for each element")
                    .help("write it as `by: m => m.confidence`"),
            ),
        })
    }
}

/// `max(a, b)` as `max([a, b])`.
fn gather_into_list(arguments: &[ast::ParsedArgument], span: Span) -> Option<ast::ParsedArgument> {
    let is_plain = |argument: &ast::ParsedArgument| {
        argument.name.is_none() && !matches!(argument.value.kind, ParsedExprKind::Lambda(..))
    };
    if arguments.len() < 2 || !arguments.iter().all(is_plain) {
        return None;
    }
    let kind =
        ParsedExprKind::List(arguments.iter().map(|argument| argument.value.clone()).collect());
    Some(ast::ParsedArgument { name: None, value: ast::ParsedExpr { span, kind } })
}

/// Whether `call` aggregates the local in the slot `values`, and reads it nowhere else.
fn aggregates_values(call: &ExprNode, values: usize, reads: &[usize]) -> bool {
    let ExprNode::Builtin(builtin, arguments) = call else { return false };
    let [Some(list)] = &arguments[..] else { return false };
    let source = match &list.kind {
        ExprNode::Comprehension(_, clauses) => match clauses.first() {
            Some(Clause::For(_, source)) => source,
            _ => list,
        },
        _ => list,
    };
    builtin.aggregate().is_some()
        && matches!(source.kind, ExprNode::Local(slot) if slot == values)
        && reads.iter().filter(|slot| **slot == values).count() == 1
}
