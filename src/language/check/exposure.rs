//! Checks exposures, on an ask and around a method.

use std::rc::Rc;

use super::inferred::{Inferred, InferredType, Taint};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::{Body, Exposure, Expr};
use crate::language::syntax::ast::Keyword;
use crate::language::value::{Name, Type, USUAL_FIELDS, Value};

/// What an exposure is sure to do, whatever is replied.
#[derive(Default)]
pub struct ExposureEffect {
    pub admits_nothing: bool,
    /// The only fields that it can show.
    pub shown_fields: Option<Rc<[Name]>>,
}

impl ExposureEffect {
    /// As a constant, so that it is remembered with the checked call.
    fn into_constant(self, site: Span) -> Inferred {
        let names = self.shown_fields.map(|names| names.iter().cloned().collect::<Value>());
        Inferred::constant(&vec![self.admits_nothing.into(), names.into()].into(), site)
    }

    fn from_constant(constant: &Inferred) -> Self {
        let Some([admits_nothing, names]) = constant.value().map(Value::as_slice) else {
            return Self::default();
        };
        Self {
            admits_nothing: admits_nothing.as_bool() == Some(true),
            shown_fields: names_in(names),
        }
    }

    /// What holds of one that is either of two.
    fn or(self, other: Self) -> Self {
        let both = self.shown_fields.zip(other.shown_fields);
        Self {
            admits_nothing: self.admits_nothing && other.admits_nothing,
            shown_fields: both.map(|(own, others)| own.iter().chain(&*others).cloned().collect()),
        }
    }
}

impl Checker<'_> {
    /// `method through exposure`.
    pub fn through(
        &mut self,
        method: &Expr,
        exposure: &Expr,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let found = self.expression(method, frame);
        let around = self.expect(exposure, &Type::Exposure, "through", frame);
        self.expose(&around, &Inferred::any(), exposure.span);
        if !found.fits(&Type::Method) {
            let hint = "`through` follows a method, as in `debate through ring`, or is a clause of an `ask`";
            return self.mismatch(&found, method.span, "`Method`", "through", Some(hint));
        }
        found.tainted(around.deep_taint())
    }

    /// Checks an exposure on messages like `offered`.
    pub fn expose(
        &mut self,
        exposure: &Inferred,
        offered: &Inferred,
        site: Span,
    ) -> ExposureEffect {
        let InferredType::Closure(_, closures) = &exposure.value_type else {
            return ExposureEffect::default();
        };
        let message = if offered.is_vague() {
            Inferred::of(&Type::Message)
        } else {
            offered.clone().tainted(Taint::MESSAGE)
        };
        let reader = Inferred::of(&Type::Agent);
        let list = Inferred::list(message.clone());
        let scope = [
            reader.clone(),
            message,
            Inferred::list(reader),
            InferredType::Number.into(),
            list.clone(),
            list.clone(),
            list,
        ];
        let program = self.program;
        let mut effects = Vec::new();
        for closure in closures.iter() {
            let item = program.item(closure.item);
            let Body::Exposure(fields) = &item.body else {
                effects.push(ExposureEffect::default());
                continue;
            };
            let effect = self.check_call(closure, &scope, site, Phase::Method, |checker, frame| {
                checker.exposure(fields, item.keyword, &scope[1], frame).into_constant(site)
            });
            effects.push(ExposureEffect::from_constant(&effect));
        }
        effects.into_iter().reduce(ExposureEffect::or).unwrap_or_default()
    }

    fn exposure(
        &mut self,
        exposure: &Exposure,
        keyword: Keyword,
        message: &Inferred,
        frame: &mut CheckerFrame,
    ) -> ExposureEffect {
        let mut admits_nothing = false;
        if let Some(topology) = &exposure.topology {
            let found = self.expect(topology, &Type::Topology, "topology", frame);
            admits_nothing = self.expose(&found, message, topology.span).admits_nothing;
        }
        self.expect_optional(exposure.prefer.as_ref(), &Type::Number, "prefer", frame);
        self.expect_optional(exposure.shuffled.as_ref(), &Type::Bool, "shuffled", frame);
        let condition_name = if keyword == Keyword::Topology { "a topology" } else { "where" };
        let limits = [
            (&exposure.condition, "Bool", condition_name),
            (&exposure.chance, "Probability?", "chance"),
            (&exposure.max_messages, "Count?", "max_messages"),
            (&exposure.max_tokens, "Count?", "max_tokens"),
        ];
        for (limit, wanted, name) in limits {
            let Some(limit) = limit else { continue };
            let found = self.expect(limit, &Type::parse(wanted), name, frame);
            // As a number, `false` is 0 too.
            admits_nothing |= found.value().and_then(Value::as_number) == Some(0.0);
        }
        let shown_fields =
            exposure.fields.as_ref().and_then(|names| self.shown_fields(names, frame));
        if let Some(rewrite) = &exposure.rewrite {
            self.rewrite(rewrite, frame);
        }
        ExposureEffect { admits_nothing, shown_fields }
    }

    /// The names after `fields`, if they are constant. A misspelt one would hide its field without a word.
    fn shown_fields(&mut self, written: &Expr, frame: &mut CheckerFrame) -> Option<Rc<[Name]>> {
        let found = self.expect(written, &Type::parse("[Text]?"), "fields", frame);
        let (value, span) = found.constant?;
        let names = names_in(&value)?;
        let mut known = Vec::from(USUAL_FIELDS.map(Name::from));
        known.extend(self.declared_fields().map(|(name, _)| name.clone()));
        known.sort();
        known.dedup();
        if let Some(unknown) = names.iter().find(|name| !known.contains(name))
            && self.is_used_by_an_experiment(written.span)
        {
            let help = match &**unknown {
                "text" => {
                    "a message's `text` is made of the fields that are shown; name those".into()
                }
                _ => one_of(unknown, &known),
            };
            let message = format!("no prompt declares a field `{unknown}`");
            self.report(Diagnostic::new(Code::UnknownField, span, message).help(help));
            return None;
        }
        Some(names)
    }

    /// Of the declaration around `span`. An unused one may be meant for the prompts of another file.
    fn is_used_by_an_experiment(&self, span: Span) -> bool {
        let used = self.program.reachable(self.program.experiments().map(|(id, _)| id));
        let mut spans = used.into_iter().map(|id| self.program.item(id).span);
        spans.any(|used| used.file == span.file && used.range().contains(&span.range().start))
    }

    fn rewrite(&mut self, rewrite: &Expr, frame: &mut CheckerFrame) {
        let made_by_method = self.made_messages.len();
        let was_in_rewrite = std::mem::replace(&mut self.is_in_rewrite, true);
        let given = self.expression(rewrite, frame);
        self.is_in_rewrite = was_in_rewrite;
        self.made_messages.truncate(made_by_method);
        if !given.fits(&Type::Message) {
            self.fit(given, rewrite.span, &Type::parse("[Message]"), "rewrite");
        }
    }
}

fn names_in(list: &Value) -> Option<Rc<[Name]>> {
    Some(list.as_list()?.iter().filter_map(Value::as_text).map(Name::from).collect())
}
