//! Checks each declaration by itself, so that an unused one is checked too.

use super::inferred::{Inferred, InferredClosure, InferredType};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::Span;
use crate::language::compile::{AgentGroup, Body, Expr, Item, Metric};
use crate::language::syntax::ast::{GroupSize, Keyword};
use crate::language::value::{Agent, ItemId, Type};

/// What holds of any of the metrics that a value may be.
#[derive(Default)]
pub struct MetricProperties {
    pub has_series: bool,
    pub has_overall: bool,
    pub lacks_range: bool,
}

impl Checker<'_> {
    pub fn declaration(&mut self, id: ItemId) {
        let item = self.program.item(id);
        let site = item.name.span;
        // A parameter with a type may be any value of it; one without is its default.
        let mut bound = InferredClosure { item: id, arguments: vec![None; item.parameters.len()] };
        for (position, parameter) in item.parameters.iter().enumerate() {
            let Some(annotation) = &parameter.annotation else { continue };
            let frame = &mut CheckerFrame::new(item.slots, Phase::Method);
            self.expect_optional(
                parameter.default.as_ref(),
                annotation,
                &parameter.name.text,
                frame,
            );
            // Only a caller can tell whether an agent is the reader, who may read its evidence.
            let is_reader =
                *annotation == Type::Agent && matches!(item.keyword, Keyword::Fn | Keyword::Prompt);
            let argument = if is_reader {
                InferredType::Agent { is_reader }.into()
            } else {
                Inferred::of(annotation)
            };
            bound.arguments[position] = Some((argument, site));
        }
        let closure = Inferred::from(InferredType::Closure(item.keyword, [bound.clone()].into()));
        match &item.body {
            Body::Broken | Body::Constant { .. } | Body::Panel(_) | Body::Fit(_) => {
                self.global(id);
            }
            Body::Function(_) if self.leads_to_trial(id) => {
                self.run(&bound, site, Phase::Fit);
            }
            Body::Function(_) | Body::Rule(_) => {
                self.run(&bound, site, Phase::Metric);
            }
            Body::Prompt(_) => {
                let given = Inferred::of(&Type::parse("[Message]"));
                self.render(
                    &bound,
                    &[
                        InferredType::Agent { is_reader: true }.into(),
                        given.clone(),
                        given.clone(),
                        given,
                    ],
                    site,
                    // It may be a rubric; an ask checks it again.
                    Phase::Metric,
                );
            }
            Body::Exposure(_) => {
                self.expose(&closure, &Inferred::any(), site);
            }
            Body::Method(_) => {
                self.run_method(&closure, &Inferred::of(&Type::parse("[Agent]")), site);
            }
            Body::Metric(_) => {
                self.measure(&closure, site);
            }
            Body::Experiment(experiment) => self.experiment(item, experiment),
        }
        self.made_messages.clear();
    }

    pub fn constant(
        &mut self,
        item: &Item,
        annotation: Option<&Type>,
        value: &Expr,
        replacement: Option<&Expr>,
    ) -> Inferred {
        let wanted = match item.keyword {
            Keyword::Model => &Type::Model,
            Keyword::Dataset => &Type::Dataset,
            _ => annotation.unwrap_or(&Type::Any),
        };
        let subject = format!("{} `{}`", item.keyword.word(), item.name.text);
        let frame = &mut CheckerFrame::new(item.slots, Phase::Constant);
        let default = self.expect(value, wanted, &subject, frame);
        let Some(replacement) = replacement else { return default };
        let found = self.expect(replacement, wanted, &subject, frame);
        if annotation.is_some() {
            found
        } else {
            self.fit_default(found, replacement.span, &default, &subject)
        }
    }

    pub fn panel(&mut self, id: ItemId, groups: &[AgentGroup]) -> Inferred {
        let frame = &mut CheckerFrame::new(self.program.item(id).slots, Phase::Constant);
        frame.slots[0] = InferredType::Number.into();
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
        InferredType::Panel(id).into()
    }

    pub fn measure(&mut self, metrics: &Inferred, site: Span) -> MetricProperties {
        let mut found = MetricProperties::default();
        let InferredType::Closure(_, closures) = &metrics.value_type else { return found };
        for closure in closures.iter() {
            let item = self.program.item(closure.item);
            if let Body::Metric(metric) = &item.body {
                let result = self.result_type();
                let figure =
                    self.check_call(closure, &[result], site, Phase::Metric, |checker, frame| {
                        checker.metric(metric, item, frame)
                    });
                found.has_series |= matches!(figure.value_type, InferredType::List(_));
                found.has_overall |= metric.overall.is_some();
                found.lacks_range |=
                    metric.range.is_none() && !matches!(figure.value_type, InferredType::Bool);
            }
        }
        found
    }

    fn metric(&mut self, metric: &Metric, item: &Item, frame: &mut CheckerFrame) -> Inferred {
        self.statements(&metric.statements, frame);
        let each = self.expression(&metric.each, frame).present();
        if !each.is_data() {
            let hint =
                "it is kept for every result, so pick the numbers and texts that `overall` needs";
            return self.mismatch(&each, metric.each.span, "plain data", "each", Some(hint));
        }
        let Some(overall) = &metric.overall else {
            self.fit(each.clone(), metric.each.span, &Type::Number, "a metric without `overall`");
            return if matches!(each.value_type, InferredType::Bool) {
                each
            } else {
                Inferred::of(&Type::Number)
            };
        };
        frame.slots[item.scope() + 1] = Inferred::list(each);
        frame.phase = Phase::Overall;
        let found = self.expression(overall, frame);
        let is_series = matches!(found.value_type, InferredType::List(_));
        self.fit(
            found,
            overall.span,
            &Type::parse(if is_series { "[Number?]" } else { "Number?" }),
            "overall",
        )
    }
}
