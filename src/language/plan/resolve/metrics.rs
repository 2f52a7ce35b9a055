//! The metrics of a cell: those that it lists, and those that its claims and report need.

use std::sync::Arc;

use super::{Resolved, StudyResolver, refuse, ungraded};
use crate::diagnostic::Code;
use crate::language::builtin::Typing;
use crate::language::compile::{Body, COLUMNS, ClaimDeclaration, Expr, NameTarget, Program};
use crate::language::plan::Cell;
use crate::language::plan::setup::without_ticks;
use crate::language::plan::study::CellMetric;
use crate::language::syntax::tokens;
use crate::language::value::{Closure, ItemId, Value};
use crate::record::{Claim, MetricSetup};
use crate::stats::Interval;

/// The fields of `result` that can hold other answers than the decision's.
const HOLDERS_OF_ANSWERS: [&str; 4] = ["messages", "ranking", "notes", "outcome"];

impl StudyResolver<'_> {
    pub(super) fn add_metrics_and_claims(&self, cell: &mut Cell) -> Resolved<()> {
        self.add_listed_metrics(cell)?;
        for claim in &self.experiment.claims {
            self.add_claim(claim, cell)?;
        }
        // The metrics that every report adds are no reason to pay a grader.
        cell.grades_messages = cell.metrics.iter().any(|metric| metric.grades_messages);
        for closure in self.metrics_in(&self.experiment.report_metrics, cell)? {
            let position = find_or_add(cell, &closure, &closure.name);
            cell.metrics[position].setup.report_name = Some(closure.name.to_string());
        }
        Ok(())
    }

    fn metrics_in(&self, written: &Expr, cell: &Cell) -> Resolved<Vec<Arc<Closure>>> {
        let listed = cell.globals.evaluate(self.id, written)?;
        Ok(listed.as_slice().iter().filter_map(Value::as_closure).cloned().collect())
    }

    fn add_listed_metrics(&self, cell: &mut Cell) -> Resolved<()> {
        let experiment = self.experiment;
        for (index, closure) in self.metrics_in(&experiment.metrics, cell)?.iter().enumerate() {
            let given_name = experiment.metric_names.get(index).and_then(Option::as_ref);
            let name = given_name.unwrap_or(&closure.name);
            for suffix in ["", "_low", "_high"] {
                let column = format!("{name}{suffix}");
                if COLUMNS.contains(&column.as_str()) || cell.params.contains_key(&column) {
                    let message = format!("`{column}` is already a column of the results");
                    return refuse(
                        Code::Duplicate,
                        experiment.metrics.span,
                        message,
                        "give the metric another name",
                    );
                }
            }
            let position = find_or_add(cell, closure, name);
            cell.metrics[position].setup.is_listed = true;
        }
        Ok(())
    }

    fn add_claim(&self, claim: &ClaimDeclaration, cell: &mut Cell) -> Resolved<()> {
        let closure = self.metrics_in(&claim.metric, cell)?.into_iter().next();
        let metric = closure.map_or(0, |closure| find_or_add(cell, &closure, &closure.name));
        let margin = self.optional(&claim.margin, &cell.globals)?.as_number().unwrap_or(0.0);
        let width = cell.metrics[metric].setup.range.map_or(f64::INFINITY, Interval::width);
        if let Some(written) = &claim.margin
            && (margin <= 0.0 || margin >= width)
        {
            let message =
                format!("a margin is above 0 and inside the metric's range, but this is {margin}");
            return refuse(
                Code::Value,
                written.span,
                message,
                "for 3 points of accuracy, write `within 0.03`",
            );
        }
        let names_a_vote = [claim.larger, claim.smaller].iter().any(|side| side.is_vote());
        if names_a_vote && !cell.metrics[metric].setup.is_mean {
            let message =
                "a claim about a vote of the same cost needs a metric that is a plain mean";
            return refuse(
                Code::Type,
                claim.metric.span,
                message.into(),
                "claim one such as `accuracy`",
            );
        }
        if names_a_vote && reads_scans(&cell.globals.program, cell.metrics[metric].closure.item) {
            let message = "this metric reads a scan, and a vote of the same cost is not scanned";
            let help = "add a method such as `majority_vote`, and compare with that";
            return refuse(Code::Type, claim.metric.span, message.into(), help);
        }
        ungraded::refuse_claim(claim, metric, cell)?;
        cell.claims.push(Claim {
            name: claim.name.clone(),
            larger: claim.larger,
            smaller: claim.smaller,
            metric,
            relation: claim.relation,
            margin,
        });
        Ok(())
    }
}

/// The position of a metric among a cell's.
fn find_or_add(cell: &mut Cell, closure: &Arc<Closure>, name: &str) -> usize {
    if let Some(position) = cell.metrics.iter().position(|known| known.closure == *closure) {
        return position;
    }
    let is_taken = cell.metrics.iter().any(|known| known.setup.name == name);
    let item = cell.globals.program.item(closure.item);
    let mut setup = MetricSetup {
        name: if is_taken { format!("{name}_{}", cell.metrics.len() + 1) } else { name.to_owned() },
        description: without_ticks(&item.doc),
        ..MetricSetup::default()
    };
    if let Body::Metric(metric) = &item.body {
        setup.higher_is_better = metric.higher_is_better;
        setup.is_mean = metric.overall.is_none();
        setup.range = metric.range;
    }
    let grades_messages = grades_messages(&cell.globals.program, closure.item);
    cell.metrics.push(CellMetric { closure: closure.clone(), grades_messages, setup });
    cell.metrics.len() - 1
}

/// Whether a metric, with all that it calls, both grades an answer and can reach one that is not the
/// decision's.
pub(super) fn grades_messages(program: &Program, metric: ItemId) -> bool {
    let mut grades = false;
    let mut reaches_answers = false;
    for item in program.reachable([metric]) {
        let span = program.item(item).span;
        grades |= program.references.iter().any(|(used, target)| {
            let is_within = used.file == span.file && span.range().contains(&used.range().start);
            is_within && matches!(target, NameTarget::Builtin(builtin) if builtin.typing == Typing::NeedsGold)
        });
        let source = program.sources.text(span);
        reaches_answers |=
            tokens(source).any(|token| HOLDERS_OF_ANSWERS.contains(&&source[token.range]));
    }
    grades && reaches_answers
}

fn reads_scans(program: &Program, metric: ItemId) -> bool {
    program.reachable([metric]).into_iter().any(|item| {
        let source = program.sources.text(program.item(item).span);
        tokens(source).any(|token| source[token.range] == *"scans")
    })
}
