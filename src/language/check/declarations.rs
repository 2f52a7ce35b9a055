//! Checks each declaration by itself, so that an unused one is checked too.

use super::fact::{Bound, Fact, Ty};
use super::{Checker, Frame, Place};
use crate::diagnostic::Span;
use crate::language::compile::{Body, Expr, Group, Item, Metric};
use crate::language::syntax::ast::{GroupSize, Keyword};
use crate::language::value::{Agent, ItemId, Type};

/// The type of a metric's `result`.
pub const RESULT: &str = "{task: Task, answer: Answer, written: Text?, confidence: Number, imputed: Bool, correct: Bool, \
    ranking: [{answer: Answer, score: Number, support: Number}], messages: [Message], agents: [Agent], notes: Any, grade: Any, \
    cost: {calls: Number, input_tokens: Number, output_tokens: Number, tokens: Number, usd: Number?}}";

/// What holds of any of the metrics that a value may be.
#[derive(Default)]
pub struct Measured {
    pub has_series: bool,
    pub has_overall: bool,
    pub lacks_range: bool,
}

impl Checker<'_> {
    pub fn declaration(&mut self, id: ItemId) {
        let item = self.program.item(id);
        let site = item.name.span;
        // A parameter with a type may be any value of it; one without is its default.
        let argument = |parameter: &crate::language::compile::Parameter| {
            let annotation = parameter.annotation.as_ref()?;
            let frame = &mut Frame::new(item.slots, Place::Method);
            self.expect_optional(
                parameter.default.as_ref(),
                annotation,
                &parameter.name.text,
                frame,
            );
            // Only a caller can tell whether an agent is the reader, who may read its evidence.
            let is_reader =
                *annotation == Type::Agent && matches!(item.keyword, Keyword::Fn | Keyword::Prompt);
            Some((
                if is_reader { Ty::Agent { is_reader }.into() } else { Fact::of(annotation) },
                site,
            ))
        };
        let bound = Bound { item: id, arguments: item.parameters.iter().map(argument).collect() };
        let closure = Fact::from(Ty::Closure(item.keyword, [bound.clone()].into()));
        match &item.body {
            Body::Broken | Body::Constant { .. } | Body::Panel(_) => drop(self.global(id)),
            Body::Function(_) | Body::Rule(_) => drop(self.run(&bound, site, Place::Metric)),
            Body::Prompt(_) => {
                let given = Fact::of(&Type::parse("[Message]"));
                self.render(
                    &bound,
                    &[Ty::Agent { is_reader: true }.into(), given.clone(), given.clone(), given],
                    site,
                    // It may be a rubric; an ask checks it again.
                    Place::Metric,
                );
            }
            Body::Exposure(_) => drop(self.expose(&closure, &Fact::any(), site)),
            Body::Method(_) => {
                drop(self.run_method(&closure, &Fact::of(&Type::parse("[Agent]")), site))
            }
            Body::Metric(_) => _ = self.measure(&closure, site),
            Body::Experiment(experiment) => self.experiment(item, experiment),
        }
        self.made.clear();
    }

    pub fn constant(
        &mut self,
        item: &Item,
        annotation: Option<&Type>,
        value: &Expr,
        replacement: Option<&Expr>,
    ) -> Fact {
        let wanted = match item.keyword {
            Keyword::Model => &Type::Model,
            Keyword::Dataset => &Type::Dataset,
            _ => annotation.unwrap_or(&Type::Any),
        };
        let (what, frame) = (
            format!("{} `{}`", item.keyword.word(), item.name.text),
            &mut Frame::new(item.slots, Place::Constant),
        );
        let default = self.expect(value, wanted, &what, frame);
        let Some(replacement) = replacement else { return default };
        let found = self.expect(replacement, wanted, &what, frame);
        if annotation.is_some() {
            found
        } else {
            self.fit_default(found, replacement.span, &default, &what)
        }
    }

    pub fn panel(&mut self, id: ItemId, groups: &[Group]) -> Fact {
        let frame = &mut Frame::new(self.program.item(id).slots, Place::Constant);
        frame.slots[0] = Ty::Number.into();
        for group in groups {
            if let GroupSize::Count(count) = &group.size {
                self.expect(count, &Type::Count, &group.name.text, frame);
            }
            let wanted = ["Model", "Text?", "Number?", "Number?", "[Text]", "[Tool]", "Count"];
            for ((setting, wanted), name) in group.settings.iter().zip(wanted).zip(Agent::SETTINGS)
            {
                self.expect_optional(setting.as_ref(), &Type::parse(wanted), name, frame);
            }
        }
        Ty::Panel(id).into()
    }

    pub fn measure(&mut self, metrics: &Fact, site: Span) -> Measured {
        let mut found = Measured::default();
        let Ty::Closure(_, closures) = &metrics.ty else { return found };
        for closure in closures.iter() {
            let item = self.program.item(closure.item);
            if let Body::Metric(metric) = &item.body {
                let result = Fact::of(&Type::parse(RESULT));
                let figure =
                    self.expand(closure, &[result], (site, Place::Metric), |checker, frame| {
                        checker.metric(metric, item, frame)
                    });
                found.has_series |= matches!(figure.ty, Ty::List(_));
                found.has_overall |= metric.overall.is_some();
                found.lacks_range |= metric.range.is_none() && !matches!(figure.ty, Ty::Bool);
            }
        }
        found
    }

    fn metric(&mut self, metric: &Metric, item: &Item, frame: &mut Frame) -> Fact {
        self.statements(&metric.statements, frame);
        let each = self.expression(&metric.each, frame).present();
        if !each.is_data() {
            let hint =
                "it is kept for every result, so pick the numbers and texts that `overall` needs";
            return self.mismatch(&each, metric.each.span, "plain data", "each", Some(hint));
        }
        let Some(overall) = &metric.overall else {
            self.fit(each.clone(), metric.each.span, &Type::Number, "a metric without `overall`");
            return if matches!(each.ty, Ty::Bool) { each } else { Fact::of(&Type::Number) };
        };
        frame.slots[item.scope() + 1] = Fact::list(each);
        frame.place = Place::Overall;
        let found = self.expression(overall, frame);
        let is_series = matches!(found.ty, Ty::List(_));
        self.fit(
            found,
            overall.span,
            &Type::parse(if is_series { "[Number?]" } else { "Number?" }),
            "overall",
        )
    }
}
