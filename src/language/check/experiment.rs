//! Checks an experiment, once for each value that its sweep gives a `param`.

use super::declarations::MetricProperties;
use super::inferred::Inferred;
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::{Body, Experiment, Expr, ExprNode, Item, Sweep};
use crate::language::value::Type;

const BUDGET: &str = "calls: Count?, tokens: Count?, usd: Number?";
/// Later values of a sweep are checked when the run is planned.
const VALUES_CHECKED: usize = 32;

impl Checker<'_> {
    pub fn experiment(&mut self, item: &Item, experiment: &Experiment) {
        self.experiment_cell(item, experiment);
        for sweep in &experiment.sweep {
            for value in self.swept_values(item, sweep) {
                let globals = std::mem::take(&mut self.globals);
                let checked_calls = std::mem::take(&mut self.checked_calls);
                self.globals.insert(sweep.param, value);
                self.experiment_cell(item, experiment);
                self.globals = globals;
                self.checked_calls = checked_calls;
            }
        }
    }

    fn swept_values(&mut self, item: &Item, sweep: &Sweep) -> Vec<Inferred> {
        let frame = &mut CheckerFrame::new(item.slots, Phase::Constant);
        let values: Vec<_> = match &sweep.values.kind {
            ExprNode::List(values) => {
                values.iter().map(|value| (self.expression(value, frame), value.span)).collect()
            }
            _ => {
                let (element, _) = self.element_and_list(&sweep.values, "a sweep", frame);
                vec![(element, sweep.values.span)]
            }
        };
        let default = self.global(sweep.param);
        let subject = format!("param `{}`", sweep.name.text);
        let fit = |(value, span)| match &self.program.item(sweep.param).body {
            Body::Constant { annotation: Some(annotation), .. } => {
                self.fit(value, span, annotation, &subject)
            }
            _ => self.fit_default(value, span, &default, &subject),
        };
        let mut values: Vec<_> = values.into_iter().map(fit).collect();
        values.truncate(VALUES_CHECKED);
        values
    }

    fn experiment_cell(&mut self, item: &Item, experiment: &Experiment) {
        let frame = &mut CheckerFrame::new(item.slots, Phase::Constant);
        if let Some(data) = &experiment.data {
            self.one_or_more(data, Type::Dataset, "data", frame);
        }
        self.one_or_more(&experiment.agents, Type::Agent, "agents", frame);
        for row in &experiment.rows {
            let method = self.expect(&row.method, &Type::Method, "a row", frame);
            if let Some(agents) = &row.agents {
                self.one_or_more(agents, Type::Agent, "on", frame);
            }
            self.expect_optional(row.deal.as_ref(), &Type::Deal, "given", frame);
            self.run_method(&method, &Inferred::of(&Type::parse("[Agent]")), row.method.span);
        }
        self.scan_replies = Some(self.scans(&experiment.scans, frame));
        let listed =
            if let ExprNode::List(metrics) = &experiment.metrics.kind { &metrics[..] } else { &[] };
        for metric in listed {
            let found = self.expect(metric, &Type::Metric, "a measure", frame);
            self.measure(&found, metric.span);
        }
        for claim in &experiment.claims {
            let metric = &claim.metric;
            let found = self.expect(metric, &Type::Metric, "a measure", frame);
            let measured = self.measure(&found, metric.span);
            if measured.has_series {
                let error = Diagnostic::new(
                    Code::Type,
                    metric.span,
                    "a claim needs one number, but this metric is a series",
                );
                self.report(error.help("write a metric that gives the one element that you mean"));
            } else if experiment.stop.is_some() {
                self.require_sequential_testable(&measured, metric);
            }
        }
        for claim in &experiment.claims {
            self.expect_optional(claim.samples.as_ref(), &Type::Count, "samples", frame);
            self.expect_optional(claim.margin.as_ref(), &Type::Number, "a margin", frame);
        }
        if listed.is_empty() {
            let metrics =
                self.expect(&experiment.metrics, &Type::parse("[Metric]"), "metrics", frame);
            self.measure(&metrics.item().unwrap_or_else(Inferred::any), experiment.metrics.span);
        }
        self.scan_replies = None;
        let plain = [
            (&experiment.seeds, "[Number]", "seeds"),
            (&experiment.grader, "Grader?", "grader"),
            (&experiment.cluster, "Text?", "cluster"),
            (&experiment.by, "[Text]", "by"),
            (&experiment.inject, "Text?", "inject"),
            (&experiment.stop, "Text?", "stop"),
            (&experiment.shows_gold, "Text?", "shows_gold"),
            (&experiment.evidence, "Deal", "evidence"),
            (&experiment.analyses, "[Analysis]", "analyses"),
        ];
        for (value, wanted, name) in plain {
            self.expect_optional(value.as_ref(), &Type::parse(wanted), name, frame);
        }
        for (_, label) in &experiment.labels {
            self.expect(label, &Type::Text, "a label", frame);
        }
        if let Some(budget) = &experiment.budget {
            let limits = self.expect(budget, &Type::Record(Vec::new()), "budget", frame);
            self.settings(&limits, budget, "a budget", BUDGET);
        }
    }

    /// The sequential test behind `stop` takes one task at a time, and needs bounds on its value.
    fn require_sequential_testable(&mut self, measured: &MetricProperties, metric: &Expr) {
        let (lack, help) = match measured {
            MetricProperties { has_overall: true, .. } => (
                "this one has an `overall`",
                "claim a plain mean such as `accuracy`, or remove `stop`",
            ),
            MetricProperties { lacks_range: true, .. } => (
                "this one states no `range`",
                "give it one, as in `range: [0, 1]`, or remove `stop`",
            ),
            _ => return,
        };
        let message = format!("`stop` needs claims on means of bounded values, but {lack}");
        self.report(Diagnostic::new(Code::Type, metric.span, message).help(help));
    }

    pub fn one_or_more(
        &mut self,
        value: &Expr,
        wanted: Type,
        subject: &str,
        frame: &mut CheckerFrame,
    ) {
        let found = self.expression(value, frame);
        let is_list = found.is_list() || wanted == Type::Agent && !found.fits(&wanted);
        let wanted = if is_list { Type::List(Box::new(wanted)) } else { wanted };
        self.fit(found, value.span, &wanted, subject);
    }
}
