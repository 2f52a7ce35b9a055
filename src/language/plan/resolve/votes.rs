//! Finds the rows that claims and analyses compare with a vote of the same cost.

use std::sync::Arc;

use super::{Resolved, StudyResolver, refuse};
use crate::diagnostic::{Code, Span};
use crate::language::compile::Program;
use crate::language::plan::{Arm, Cell, VotePlan};
use crate::language::value::{Closure, Value};
use crate::record::SAME_COST_VOTE;

const DEFAULT_SAMPLES: usize = 32;
const MAX_SAMPLES: usize = 1024;

/// One claim's or analysis's need for the vote of one row.
struct WantedVote {
    arm: usize,
    samples: Option<usize>,
    span: Span,
    /// The name under which the standard library has its defaults.
    wanted_by: &'static str,
}

impl StudyResolver<'_> {
    pub(super) fn add_votes(&self, cell: &mut Cell) -> Resolved<()> {
        let wanted = self.wanted_votes(cell)?;
        for vote in &wanted {
            if vote.samples.is_some_and(|samples| !(1..=MAX_SAMPLES).contains(&samples)) {
                let message = format!("`samples` must be from 1 to {MAX_SAMPLES}");
                let help = "it is only an upper limit; a vote draws no more than it needs";
                return refuse(Code::Value, vote.span, message, help);
            }
            let row = &cell.arms[vote.arm];
            if row.recording.is_some() {
                let message = format!("`{}` is recorded, so no vote can match its cost", row.name);
                let help =
                    "neither its cost nor its models are known; compare it with another method";
                return refuse(Code::Value, vote.span, message, help);
            }
            if cell.inject.is_some() {
                let message = "`inject` would apply to the methods, but not to the vote".into();
                return refuse(Code::Value, vote.span, message, "run them as two experiments");
            }
        }
        for arm in 0..cell.arms.len() {
            let of_arm: Vec<_> = wanted.iter().filter(|vote| vote.arm == arm).collect();
            cell.arms[arm].vote = plan_vote(cell, &of_arm).map(Box::new);
        }
        Ok(())
    }

    fn wanted_votes(&self, cell: &Cell) -> Resolved<Vec<WantedVote>> {
        let mut wanted = Vec::new();
        for claim in &cell.claims {
            let declared =
                self.experiment.claims.iter().find(|declared| declared.name == claim.name);
            let Some(declared) = declared else { continue };
            let samples = self.optional(&declared.samples, &cell.globals)?.as_count();
            for side in claim.sides().into_iter().filter(|side| side.is_vote()) {
                let span = declared.span;
                wanted.push(WantedVote {
                    arm: side.arm(),
                    samples,
                    span,
                    wanted_by: SAME_COST_VOTE,
                });
            }
        }
        for (setting, _) in cell.analysis_plans().filter(|(_, plan)| plan.needs_votes) {
            let samples = setting.get("samples").as_count();
            for arm in 0..cell.arms.len() {
                wanted.push(WantedVote {
                    arm,
                    samples,
                    span: setting.span,
                    wanted_by: setting.constructor,
                });
            }
        }
        Ok(wanted)
    }
}

/// One vote serves all that want it. `None` if nothing does.
fn plan_vote(cell: &Cell, wanted: &[&WantedVote]) -> Option<VotePlan> {
    let first = wanted.first()?;
    let row = &cell.arms[first.arm];
    let default = |field| cell.default_of(first.wanted_by, field)?.as_closure();
    let method = with_opening_of(default("method")?, &row.method, &cell.globals.program);
    Some(VotePlan {
        samples: wanted.iter().filter_map(|vote| vote.samples).max().unwrap_or(DEFAULT_SAMPLES),
        span: first.span,
        plain_vote: Arm::new(
            row.name.clone(),
            row.span,
            method,
            row.agents.clone(),
            row.deal.clone(),
        ),
        rule: default("rule")?.clone(),
        is_for_an_analysis: wanted.iter().any(|vote| vote.wanted_by != SAME_COST_VOTE),
    })
}

/// The `plain_vote` with the prompt that a row was given as its `opening`, if it was given one.
fn with_opening_of(plain_vote: &Closure, row: &Value, program: &Program) -> Value {
    let position_in = |method: &Closure| {
        let mut parameters = program.item(method.item).parameters.iter();
        parameters.position(|parameter| &*parameter.name.text == "opening")
    };
    let given = row.as_closure().and_then(|row| row.arguments[position_in(row)?].clone());
    let mut method = plain_vote.clone();
    if let Some(position) = position_in(plain_vote) {
        method.arguments[position] = given.filter(|opening| opening.as_closure().is_some());
    }
    Value::Closure(Arc::new(method))
}
