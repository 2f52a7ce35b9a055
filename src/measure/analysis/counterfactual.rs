//! How much agreement exposure caused: each exposed answer against a fresh one without it.

mod agreement;
mod calls;
mod columns;
mod table;

use super::{Analysis, DecidedTrial, Listing, Opaque, refusal};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, PlannedCost, Study, WorstCase};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::models::{AskError, Asker};
use crate::record::Findings;
use agreement::ExposureEffects;
use calls::ResampledAnswer;

pub struct CounterfactualAnalysis;

impl Analysis for CounterfactualAnalysis {
    const NAME: &str = "counterfactual";
    const SIGNATURE: &str = "counterfactual(unrelated?: Bool) -> Analysis";
    const DOC: &str = "Asks each exposed agent again, with the exposure removed and with it kept, to measure how much agreement \
         the exposure caused. `unrelated: true` also asks with rationales from another task.";
    const EXAMPLE: &str = "analyses: [counterfactual(unrelated: true)]";

    type Observation = ExposureEffects;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        cell.refuse_recorded_rows("`counterfactual`", "to ask the agents again", setting.span)?;
        if cell.inject.is_some() {
            let message = "`counterfactual` would take an injected message for influence";
            return Err(refusal(setting, message, "run them as two experiments"));
        }
        Ok(())
    }

    fn cost_per_trial(setting: &Setting, method: &WorstCase) -> PlannedCost {
        if method.exposed.calls == 0.0 {
            PlannedCost::default()
        } else if calls::wants_unrelated(setting) {
            // The unrelated rationales come from the first round of another task.
            method.exposed.times(3.0) + method.cost
        } else {
            method.exposed.times(2.0)
        }
    }

    async fn ask(
        setting: &Setting,
        trial: DecidedTrial<'_>,
        asker: &mut Asker<'_>,
    ) -> Result<Option<Opaque>, AskError> {
        Ok(Some(Box::new(calls::ask(setting, trial, asker).await?)))
    }

    fn observe(_: &Setting, _: &Study, outcome: &Outcome) -> Option<ExposureEffects> {
        let resampled: &Vec<ResampledAnswer> = outcome.decided()?.asked()?;
        ExposureEffects::new(resampled, outcome)
    }

    fn report(study: &Study, listings: &[Listing<ExposureEffects>]) -> Findings {
        table::report(study, listings)
    }
}
