//! Resolves calls.

use super::arguments::Signature;
use super::scope::{Found, Resolver};
use super::{Argument, Clause, Expr, Kind, Tally, keys};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::builtin::{Builtin, Feature};
use crate::language::syntax::ast::{self, ExprKind, Keyword};
use crate::language::value::{ItemId, Type};

impl Resolver<'_> {
    pub fn call(&mut self, callee: &ast::Expr, arguments: &[ast::Argument], span: Span) -> Kind {
        let callee = match &callee.kind {
            ExprKind::Name(name) => {
                let kind = match self.find(name, true) {
                    Found::Builtin(builtin) => return self.call_builtin(builtin, arguments, span),
                    Found::Item(item)
                        if matches!(self.keyword(item), Keyword::Fn | Keyword::Rule) =>
                    {
                        return self.call_item(item, arguments, span);
                    }
                    Found::Item(item) => Kind::Item(item),
                    Found::Local(slot) => Kind::Local(slot),
                    Found::Task => Kind::Task,
                    Found::Nothing => Kind::Invalid,
                };
                Expr { span: name.span, asks: false, kind }
            }
            _ => self.expression(callee),
        };
        let is_unknown = matches!(callee.kind, Kind::Invalid);
        let plain = arguments
            .iter()
            .filter(|it| !(is_unknown && matches!(it.value.kind, ExprKind::Lambda(..))));
        Kind::Apply(Box::new(callee), self.arguments(plain))
    }

    pub fn arguments<'n>(
        &mut self,
        arguments: impl IntoIterator<Item = &'n ast::Argument>,
    ) -> Vec<Argument> {
        arguments
            .into_iter()
            .map(|it| Argument { name: it.name.clone(), value: self.expression(&it.value) })
            .collect()
    }

    pub fn call_item(&mut self, item: ItemId, arguments: &[ast::Argument], span: Span) -> Kind {
        let declaration = &self.modules.declared[item.0].declaration;
        let parameters = declaration
            .parameters
            .iter()
            .map(|it| (&*it.name.text, it.default.is_none()))
            .collect();
        let signature = Signature { name: &declaration.name.text, parameters };
        let placed = self
            .place(&signature, arguments, span, |resolver, _, value| resolver.expression(value));
        Kind::Call(item, placed)
    }

    pub fn call_builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Kind {
        let (first_slot, first_read) = (self.slots, self.reads.len());
        let is_key = |it: &&ast::Argument| {
            it.name.as_ref().is_some_and(|name| matches!(&*name.text, "key" | "api_key"))
        };
        if let Some(key) = arguments.iter().find(is_key).filter(|_| builtin.gives == Type::Model) {
            return self.report(keys::written_key(key.value.span));
        }
        let gathered =
            if builtin.has(Feature::GathersArguments) { gather(arguments, span) } else { None };
        let parameters = builtin.parameters.iter().map(|it| (&*it.name, !it.optional)).collect();
        let signature = Signature { name: builtin.name, parameters };
        let arguments = gathered.as_ref().map_or(arguments, std::slice::from_ref);
        let placed = self.place(&signature, arguments, span, |resolver, position, value| {
            if builtin.parameters[position].takes == Type::Key {
                resolver.key(value)
            } else {
                resolver.expression(value)
            }
        });
        let kind = Kind::Builtin(builtin, placed);
        if builtin.makes_messages() {
            return self.asking(&format!("`{}` makes messages", builtin.name), span, kind);
        }
        match self.values {
            Some((values, tallies)) if is_tally(&kind, values, &self.reads[first_read..]) => {
                self.values = Some((values, tallies + 1));
                let read = self.reads[first_read..].iter().copied();
                let free = read.filter(|slot| *slot < first_slot && *slot != values).collect();
                Kind::Tally(Box::new(Tally { call: Expr { span, asks: false, kind }, free }))
            }
            _ => kind,
        }
    }

    /// One place per parameter. After a mistake, the required ones left over are invalid.
    fn place(
        &mut self,
        signature: &Signature,
        arguments: &[ast::Argument],
        span: Span,
        resolve: impl Fn(&mut Self, usize, &ast::Expr) -> Expr,
    ) -> Vec<Option<Expr>> {
        let mut placed: Vec<Option<Expr>> = signature.parameters.iter().map(|_| None).collect();
        let positions = signature
            .assign(|_| false, arguments.iter().map(|it| (it.name.as_ref(), it.value.span)));
        let is_sound = positions.iter().all(Result::is_ok);
        for (position, argument) in positions.into_iter().zip(arguments) {
            match position {
                Ok(position) => placed[position] = Some(resolve(self, position, &argument.value)),
                Err(error) => drop(self.report(*error)),
            }
        }
        if let Some(error) =
            signature.missing(|position| placed[position].is_some(), span).filter(|_| is_sound)
        {
            self.report(error);
        }
        for (place, (_, required)) in placed.iter_mut().zip(&signature.parameters) {
            *place = place.take().or_else(|| required.then(|| Self::invalid(span)));
        }
        placed
    }

    fn key(&mut self, value: &ast::Expr) -> Expr {
        self.node(value.span, |resolver| match &value.kind {
            ExprKind::Lambda(name, body) => resolver.nested(|resolver| {
                Kind::Key(resolver.declare(name), Box::new(resolver.expression(body)))
            }),
            _ => resolver.report(
                Diagnostic::new(Code::Argument, value.span, "`by` needs a key for each element")
                    .help("write it as `by: m => m.confidence`"),
            ),
        })
    }
}

/// `max(a, b)` as `max([a, b])`.
fn gather(arguments: &[ast::Argument], span: Span) -> Option<ast::Argument> {
    let is_plain =
        |it: &ast::Argument| it.name.is_none() && !matches!(it.value.kind, ExprKind::Lambda(..));
    (arguments.len() > 1 && arguments.iter().all(is_plain)).then(|| {
        let kind = ExprKind::List(arguments.iter().map(|it| it.value.clone()).collect());
        ast::Argument { name: None, value: ast::Expr { span, kind } }
    })
}

fn is_tally(call: &Kind, values: usize, reads: &[usize]) -> bool {
    let Kind::Builtin(builtin, arguments) = call else { return false };
    let [Some(list)] = &arguments[..] else { return false };
    let source = match &list.kind {
        Kind::Comprehension(_, clauses) => match clauses.first() {
            Some(Clause::For(_, source)) => source,
            _ => list,
        },
        _ => list,
    };
    builtin.aggregate().is_some()
        && matches!(source.kind, Kind::Local(slot) if slot == values)
        && reads.iter().filter(|slot| **slot == values).count() == 1
}
