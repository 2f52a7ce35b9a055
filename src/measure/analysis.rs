//! The built-in studies over results. Each has a folder, which owns its settings, its extra calls,
//! their cost and its tables. It keeps something small from each result, reports on all of it at the
//! end, and knows no method by name.

mod aipw;
mod counterfactual;
mod decorrelation;
mod equal_cost;
mod icg;
mod lift;
mod panel;
mod registry;
mod shapley;

use std::any::Any;

pub use registry::{Observation, Observations, all_builtins, ask_for_analyses, observe};

use super::sheet::ResultState;
use super::{MetricSheet, Outcome};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::{Deliberation, EvalError};
use crate::language::plan::{Cell, PlannedCost, Study, WorstCase};
use crate::language::value::Setting;
use crate::models::{AskError, Asker};
use crate::record::{Block, Estimate, Findings, LabelledEstimate, Section, Table, Trial};

/// Something whose type only one analysis knows.
type Opaque = Box<dyn Any + Send + Sync>;

trait Analysis {
    /// The name of its constructor in the language.
    const NAME: &str;
    const SIGNATURE: &str;
    const DOC: &str;
    const EXAMPLE: &str;

    /// Whether it asks if the answers of single messages are right, so that a grader must see them.
    const GRADES_MESSAGES: bool = true;
    /// Whether it compares every row with the vote of its cost.
    const NEEDS_VOTES: bool = false;
    /// Whether it is shown only the tasks that every row finished, as the leaderboard is. One that is
    /// shown all accounts for failures itself.
    const COMPARES_ROWS: bool = true;

    type Observation: Send + Sync + 'static;

    /// Refuses, before any call, what it could not analyse.
    fn check(_setting: &Setting, _cell: &Cell) -> Result<(), EvalError> {
        Ok(())
    }

    /// The most that [`Self::ask`] adds to a trial.
    fn cost_per_trial(_setting: &Setting, _method: &WorstCase) -> PlannedCost {
        PlannedCost::default()
    }

    /// Makes its own calls about a trial. What it gives is in [`Decided::asked`].
    fn ask(
        _setting: &Setting,
        _trial: DecidedTrial,
        _asker: &mut Asker,
    ) -> impl Future<Output = Result<Option<Opaque>, AskError>> + Send {
        async { Ok(None) }
    }

    /// What to keep of a result, which may be a failed one.
    fn observe(setting: &Setting, study: &Study, outcome: &Outcome) -> Option<Self::Observation>;

    /// `listings` has an element for each cell, and for each time that the experiment lists it.
    fn report(study: &Study, listings: &[Listing<Self::Observation>]) -> Findings;
}

/// A trial whose method has come to its decision.
#[derive(Clone, Copy)]
pub struct DecidedTrial<'a> {
    pub trial: Trial,
    pub cell: &'a Cell,
    pub deliberation: &'a Deliberation,
}

/// One listing of an analysis in one cell.
struct Listing<'a, T> {
    setting: &'a Setting,
    cell: &'a Cell,
    sheet: &'a MetricSheet,
    /// In the study's order.
    observed: Vec<Observed<'a, T>>,
}

impl<T> Listing<'_, T> {
    /// A figure under the title of the row that it is about.
    fn of_row(&self, arm: usize, estimate: Estimate) -> LabelledEstimate {
        LabelledEstimate { label: self.sheet.cell.row_title(arm), estimate }
    }

    /// How many results of an arm failed.
    fn failed(&self, arm: usize) -> usize {
        let states = (0..self.sheet.seed_count()).flat_map(|seed| self.sheet.states(seed, arm));
        states.filter(|state| **state == ResultState::Failed).count()
    }
}

struct Observed<'a, T> {
    trial: Trial,
    /// The seed under which the sheet keeps it.
    seed: usize,
    /// Its task's place in the sheet, which is also its item in [`TaskSample::all`].
    place: usize,
    value: &'a T,
}

/// One table, under its explanation.
fn one_table(title: &str, explanation: &str, table: Table, sentences: Vec<String>) -> Findings {
    let section = Section::new(title, explanation, vec![Block::Table(table.clone())]);
    Findings { sentences, sections: vec![section], headlines: vec![table], ..Findings::default() }
}

fn refusal(setting: &Setting, message: impl Into<String>, help: &str) -> EvalError {
    Box::new(Diagnostic::new(Code::Value, setting.span, message).help(help))
}
