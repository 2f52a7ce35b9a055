//! The metrics of a cell: those that it lists, and those that its claims and report need.

use std::sync::Arc;

use super::{Resolved, StudyResolver, refuse};
use crate::diagnostic::Code;
use crate::language::compile::{Body, COLUMNS, Expr};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, CellMetric, Claim};
use crate::language::value::{Closure, Value};
use crate::stats::Interval;

impl StudyResolver<'_> {
    pub(super) fn metrics(&self, cell: &mut Cell) -> Resolved<()> {
        let experiment = self.experiment;
        let globals = cell.globals.clone();
        let closures = |metrics: &Expr| {
            let metrics = globals.evaluate(self.id, metrics)?;
            Ok::<Vec<_>, EvalError>(
                metrics.as_slice().iter().filter_map(Value::as_closure).cloned().collect(),
            )
        };
        for (position, closure) in closures(&experiment.metrics)?.iter().enumerate() {
            let written = match experiment.metric_names.get(position) {
                Some(Some(name)) => name,
                _ => &closure.name,
            };
            let columns = ["", "_low", "_high"].map(|suffix| format!("{written}{suffix}"));
            let is_taken = |column: &&String| {
                COLUMNS.contains(&column.as_str()) || cell.params.contains_key(*column)
            };
            if let Some(column) = columns.iter().find(is_taken) {
                let message = format!("`{column}` is already a column of the results");
                return refuse(
                    Code::Duplicate,
                    experiment.metrics.span,
                    message,
                    "give the metric another name",
                );
            }
            let place = find_or_add_metric(cell, closure, written);
            cell.metrics[place].is_listed = true;
        }
        for claim in &experiment.claims {
            let measure = closures(&claim.metric)?
                .first()
                .map_or(0, |closure| find_or_add_metric(cell, closure, &closure.name));
            let margin = self.optional(&claim.margin, &globals)?.as_number().unwrap_or(0.0);
            let width = cell.metrics[measure].range.map_or(f64::INFINITY, Interval::width);
            if let Some(written) = &claim.margin
                && (margin <= 0.0 || margin >= width)
            {
                let message = format!(
                    "a margin is above 0 and inside the metric's range, but this is {margin}"
                );
                return refuse(
                    Code::Value,
                    written.span,
                    message,
                    "for 3 points of accuracy, write `within 0.03`",
                );
            }
            cell.claims.push(Claim {
                relation: claim.relation,
                margin,
                name: claim.name.clone(),
                larger: claim.larger,
                smaller: claim.smaller,
                measure,
            });
        }
        for closure in closures(&experiment.report_metrics)? {
            let place = find_or_add_metric(cell, &closure, &closure.name);
            cell.metrics[place].is_for_report = true;
        }
        Ok(())
    }
}

/// The position of a metric among a cell's, where it is added if it is new.
fn find_or_add_metric(cell: &mut Cell, closure: &Arc<Closure>, name: &str) -> usize {
    cell.metrics.iter().position(|known| known.closure == *closure).unwrap_or_else(|| {
        let is_taken = cell.metrics.iter().any(|known| known.name == name);
        let name =
            if is_taken { format!("{name}_{}", cell.metrics.len() + 1) } else { name.to_owned() };
        let body = &cell.globals.program.item(closure.item).body;
        let metric = if let Body::Metric(metric) = body { Some(metric) } else { None };
        cell.metrics.push(CellMetric {
            name,
            closure: closure.clone(),
            is_listed: false,
            is_for_report: false,
            higher_is_better: metric.and_then(|metric| metric.higher_is_better),
            is_mean: metric.is_some_and(|metric| metric.overall.is_none()),
            range: metric.and_then(|metric| metric.range),
        });
        cell.metrics.len() - 1
    })
}
