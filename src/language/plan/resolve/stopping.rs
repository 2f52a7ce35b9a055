//! `stop: "settled"`, and the pool of answers that `equal_cost` votes over.

use std::sync::Arc;

use super::{Resolved, StudyResolver, refuse};
use crate::diagnostic::Code;
use crate::language::builtin::deal;
use crate::language::plan::{Arm, Cell, Sequence};
use crate::language::value::{Closure, Value};

/// Going over all subsets of a pool takes time that grows with its cube.
const MAX_SAMPLES: usize = 128;

impl StudyResolver<'_> {
    pub(super) fn sequence(&self, cell: &mut Cell) -> Resolved<Option<Sequence>> {
        let Some(written) = &self.experiment.stop else { return Ok(None) };
        let rule = cell.globals.evaluate(self.id, written)?;
        let Some(rule) = rule.as_text() else { return Ok(None) };
        let (message, help) = if rule != "settled" {
            (format!("there is no way to stop called `{rule}`"), r#"write `stop: "settled"`"#)
        } else if !self.selection.tasks.is_empty() || !cell.claims_left_out.is_empty() {
            // Chosen tasks are no sample, and a part cannot tell when all the claims are settled.
            return Ok(None);
        } else if cell.claims.is_empty() {
            ("there is no claim to settle".into(), "add `claims: { helps: a > b on accuracy }`")
        } else if cell.claims.iter().any(|claim| !cell.metrics[claim.measure].is_mean) {
            ("a claim's metric has an `overall`".into(), "claim a plain mean, or remove `stop`")
        } else if self.selection.shard.is_some() {
            let message = "a shard cannot tell when the claims are settled".into();
            (message, "run it whole, or remove `stop`")
        } else {
            return Ok(Some(Sequence::arrange(cell)));
        };
        refuse(Code::Value, written.span, message, help)
    }

    /// Claims are corrected together, so all cells stop together.
    pub(super) fn check_stops(&self, cells: &[Cell]) -> Resolved<()> {
        let stopping = cells.iter().filter(|cell| cell.sequence.is_some()).count();
        match &self.experiment.stop {
            Some(written) if (1..cells.len()).contains(&stopping) => {
                let message = "`stop` differs between the cells of the sweep".into();
                refuse(Code::Value, written.span, message, "give them all the same")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn pool(&self, cell: &Cell) -> Resolved<Option<Arm>> {
        let mut listed = cell.analyses.iter().filter(|listed| listed.constructor == "equal_cost");
        let Some(setting) = listed.next() else { return Ok(None) };
        let refuse = |message: &str, help| refuse(Code::Value, setting.span, message.into(), help);
        let Some(method) = cell.default_of(setting, "pool").and_then(Value::as_closure) else {
            return refuse(
                "this run's standard library has no `equal_cost`",
                "name another `--out`",
            );
        };
        let samples = setting.get("samples").as_count();
        if samples.is_some_and(|samples| !(1..=MAX_SAMPLES).contains(&samples)) {
            let message = format!("`samples` must be from 1 to {MAX_SAMPLES}");
            return refuse(&message, "take a few more than the dearest method's calls");
        } else if listed.next().is_some() {
            return refuse("`equal_cost` is listed twice", "keep the one with more `samples`");
        } else if cell.grader.is_some() || cell.inject.is_some() {
            let message = "`grader` and `inject` would apply to the methods, but not to the vote";
            return refuse(message, "remove them, or add `self_consistency` as a row instead");
        }
        let mut arguments = method.arguments.to_vec();
        if let Some((samples, first)) = samples.zip(arguments.first_mut()) {
            *first = Some(samples.into());
        }
        let method = Closure { arguments, ..(**method).clone() };
        let agents = cell.globals.evaluate(self.id, &self.experiment.agents)?;
        let evidence = self.optional(&self.experiment.evidence, &cell.globals)?;
        let deal = evidence.as_setting().and_then(|shards| deal(shards).ok());
        let method = Value::Closure(Arc::new(method));
        Ok(Some(Arm::new("equal_cost".into(), setting.span, method, agents, deal)))
    }
}
