//! An experiment's `stop`.

use super::{Resolved, StudyResolver, refuse};
use crate::diagnostic::Code;
use crate::language::plan::Cell;
use crate::language::plan::blocks::arrange_in_blocks;
use crate::record::{StopRule, TaskBlocks};

impl StudyResolver<'_> {
    /// `None` unless the cell may stop early.
    pub(super) fn blocks(&self, cell: &mut Cell) -> Resolved<Option<TaskBlocks>> {
        let Some(written) = &self.experiment.stop else { return Ok(None) };
        let rule = cell.globals.evaluate(self.id, written)?;
        let Some(rule) = rule.as_text() else { return Ok(None) };
        let refuse = |message: &str, help| refuse(Code::Value, written.span, message.into(), help);
        let rule = match rule {
            "settled" => StopRule::Settled,
            "supported" => StopRule::Supported,
            other => {
                let help = r#"write "settled" to wait for every claim's verdict, or "supported" to end at the first claim that holds"#;
                return refuse(&format!("there is no way to stop called `{other}`"), help);
            }
        };
        // Chosen tasks are no sample, and a part cannot tell when all the claims are settled.
        if !self.selection.tasks.is_empty() || !cell.claims_left_out.is_empty() {
            return Ok(None);
        }
        if cell.claims.is_empty() {
            return refuse(
                "there is no claim to settle",
                "add `claims: { helps: a > b on accuracy }`",
            );
        }
        if cell.claims.iter().any(|claim| !cell.metrics[claim.metric].setup.is_mean) {
            return refuse(
                "a claim's metric has an `overall`",
                "claim a plain mean, or remove `stop`",
            );
        }
        if self.selection.shard.is_some() {
            return refuse(
                "a shard cannot tell when the claims are settled",
                "run it whole, or remove `stop`",
            );
        }
        Ok(Some(arrange_in_blocks(cell, rule)))
    }

    /// A run has one rule, which its report names and its identity holds.
    pub(super) fn check_stops(&self, cells: &[Cell]) -> Resolved<()> {
        let rule_of = |cell: &Cell| cell.blocks.as_ref().map(|blocks| blocks.rule);
        let differs = cells.windows(2).any(|pair| rule_of(&pair[0]) != rule_of(&pair[1]));
        match &self.experiment.stop {
            Some(written) if differs => {
                let message = "`stop` differs between the cells of the sweep".into();
                refuse(Code::Value, written.span, message, "give them all the same")
            }
            _ => Ok(()),
        }
    }
}
