//! The part of an experiment that `--method` and `--task` name.

use std::collections::HashSet;

use super::{Resolved, StudyResolver, refuse};
use crate::data::TaskRow;
use crate::diagnostic::{Code, Diagnostic, Span, did_you_mean, one_of};
use crate::language::plan::Cell;
use crate::language::value::{Name, Value};
use crate::record::Claim;

impl StudyResolver<'_> {
    pub(super) fn keep_named_tasks(&self, tasks: &mut Vec<TaskRow>) -> Resolved<()> {
        let named: HashSet<_> = self.selection.tasks.iter().collect();
        if named.is_empty() {
            return Ok(());
        }
        let ids: HashSet<_> = tasks.iter().map(|row| &row.task.id).collect();
        if let Some(unknown) = self.selection.tasks.iter().find(|id| !ids.contains(id)) {
            let first = tasks.first().map(|row| format!("the first is `{}`", row.task.id));
            let help = did_you_mean(unknown, tasks.iter().map(|row| &row.task.id)).or(first);
            let message = format!("`--task {unknown}` names none of these tasks");
            let span = self.data_span;
            return refuse(Code::UnknownName, span, message, &help.unwrap_or_default());
        }
        tasks.retain(|row| named.contains(&row.task.id));
        Ok(())
    }

    /// Leaves out the other rows, and says which claims and analyses go with them.
    pub(super) fn keep_named_methods(&mut self, cell: &mut Cell) -> Resolved<()> {
        let named = &self.selection.methods;
        let experiment = cell.globals.program.item(self.id);
        let span = experiment.name.span;
        if named.is_empty() {
            return Ok(());
        }
        if let Some(unknown) = named.iter().find(|name| cell.arm_named(name).is_none()) {
            let message = format!("`--method {unknown}` names no method of this experiment");
            let help = one_of(unknown, cell.arms.iter().map(|arm| &arm.name));
            return refuse(Code::UnknownName, span, message, &help);
        }
        let all: Vec<_> = cell.arms.iter().map(|arm| arm.name.clone()).collect();
        let is_kept = |name: &Name| named.iter().any(|own| **own == **name);
        cell.arms.retain(|arm| is_kept(&arm.name));

        for claim in std::mem::take(&mut cell.claims) {
            if let Some(larger) = cell.arm_named(&all[claim.larger.arm()])
                && let Some(smaller) = cell.arm_named(&all[claim.smaller.arm()])
            {
                let larger = claim.larger.of_arm(larger);
                let smaller = claim.smaller.of_arm(smaller);
                cell.claims.push(Claim { larger, smaller, ..claim });
            } else {
                self.diagnostics.push(left_out("claim", &claim.name, span));
                cell.claims_left_out.push(claim.name.to_string());
            }
        }
        let others: Vec<_> = all.iter().filter(|name| !is_kept(name)).collect();
        for analysis in std::mem::take(&mut cell.analyses) {
            let defaults = cell.defaults.iter().filter(|(name, _)| **name == *analysis.constructor);
            let is_named = defaults.map(|(_, value)| value).any(|value| names_any(value, &others));
            if is_named || names_any(&analysis.arguments, &others) {
                self.diagnostics.push(left_out("analysis", analysis.constructor, analysis.span))
            } else {
                cell.analyses.push(analysis)
            }
        }
        Ok(())
    }
}

fn names_any(value: &Value, rows: &[&Name]) -> bool {
    match value {
        Value::Text(text) => rows.contains(&text),
        Value::List(items) => items.iter().any(|item| names_any(item, rows)),
        Value::Record(fields) => fields.iter().any(|(_, field)| names_any(field, rows)),
        _ => false,
    }
}

fn left_out(kind: &str, name: &str, span: Span) -> Diagnostic {
    let message =
        format!("the {kind} `{name}` is left out, since `--method` leaves out one of its methods");
    Diagnostic::new(Code::DataNotice, span, message)
        .help("name each of its methods with `--method`")
}
