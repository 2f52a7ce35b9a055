//! The built-in studies over results, a file for each. An analysis keeps something small from each
//! result, and reports on all of it at the end. It makes no call, and knows no method by name.

mod aipw;
pub mod counterfactual;
mod decorrelation;
mod equal_cost;
mod icg;
mod lift;
mod panel;
mod shapley;

use std::any::Any;

use super::{MetricSheet, Summary};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::record::{Block, Section, Shard, Table, Trial};
use crate::run::Outcome;

const KINDS: &[Kind] = &[
    Kind::of::<counterfactual::Influence>(),
    Kind::of::<equal_cost::EqualCost>(),
    Kind::of::<lift::Lift>(),
    Kind::of::<shapley::Shapley>(),
    Kind::of::<aipw::Aipw>(),
    Kind::of::<decorrelation::Decorrelation>(),
    Kind::of::<icg::Gap>(),
];

trait Analysis {
    /// The name of its constructor in the language.
    const NAME: &str;
    type Observation: Send + Sync + 'static;

    /// Refuses, before any call, what it could not analyse.
    fn check(_setting: &Setting, _cell: &Cell) -> Result<(), EvalError> {
        Ok(())
    }

    /// What to keep of a result, which may be a failed one.
    fn observe(setting: &Setting, study: &Study, outcome: &Outcome) -> Option<Self::Observation>;

    /// `uses` has an element for each cell, and for each time that the experiment lists it.
    fn report(study: &Study, uses: &[Use<Self::Observation>]) -> Findings;
}

/// One listing of an analysis in one cell.
struct Use<'a, T> {
    setting: &'a Setting,
    cell: &'a Cell,
    sheet: &'a MetricSheet,
    /// In the study's order.
    observed: Vec<Observed<'a, T>>,
}

struct Observed<'a, T> {
    trial: Trial,
    /// Its task's place in the sheet, which is also its item in `Scope::all`.
    place: usize,
    value: &'a T,
}

#[derive(Default)]
pub struct Findings {
    pub sections: Vec<Section>,
    /// Printed after the results.
    pub headlines: Vec<Table>,
    /// More files for the run's directory, by relative path.
    pub files: Vec<(String, Vec<u8>)>,
    /// Why there is less to read than was asked for.
    pub warnings: Vec<String>,
}

impl Findings {
    /// One table, under its explanation.
    fn of_table(title: &str, explanation: &str, table: Table) -> Self {
        let blocks = vec![Block::Paragraph(explanation.into()), Block::Table(table.clone())];
        let sections = vec![Section { title: title.into(), blocks }];
        Self { sections, headlines: vec![table], ..Self::default() }
    }
}

fn refusal(setting: &Setting, message: impl Into<String>, help: &str) -> EvalError {
    Box::new(Diagnostic::new(Code::Value, setting.span, message).help(help))
}

type Kept = Box<dyn Any + Send + Sync>;

/// An [`Analysis`] with its type of observation hidden.
struct Kind {
    name: &'static str,
    check: fn(&Setting, &Cell) -> Result<(), EvalError>,
    observe: fn(&Setting, &Study, &Outcome) -> Option<Kept>,
    report: fn(&Observations, &Study, &[(MetricSheet, Summary)]) -> Findings,
}

impl Kind {
    const fn of<A: Analysis>() -> Self {
        Self {
            name: A::NAME,
            check: A::check,
            observe: |setting, study, outcome| Some(Box::new(A::observe(setting, study, outcome)?)),
            report: Observations::report::<A>,
        }
    }

    fn named(setting: &Setting) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == setting.constructor)
    }
}

/// What the analyses of a study cannot work with.
pub fn check(study: &Study) -> Vec<EvalError> {
    let uses = study.cells.iter().flat_map(|cell| cell.analyses.iter().map(move |it| (it, cell)));
    uses.filter_map(|(setting, cell)| (Kind::named(setting)?.check)(setting, cell).err()).collect()
}

/// What each analysis of its cell keeps of one result.
pub struct Observation(Trial, Vec<Option<Kept>>);

pub fn observe(study: &Study, outcome: &Outcome) -> Observation {
    let settings = study.cells[outcome.trial.cell].analyses.iter();
    let kept = settings.map(|it| (Kind::named(it)?.observe)(it, study, outcome));
    Observation(outcome.trial, kept.collect())
}

/// In the study's order.
#[derive(Default)]
pub struct Observations(Vec<Observation>);

impl Observations {
    pub fn push(&mut self, observation: Observation) {
        if observation.1.iter().any(Option::is_some) {
            self.0.push(observation);
        }
    }

    pub fn findings(&self, study: &Study, cells: &[(MetricSheet, Summary)]) -> Vec<Findings> {
        let is_used = |kind: &&Kind| study.cells.iter().any(|it| it.analysis(kind.name).is_some());
        KINDS.iter().filter(is_used).map(|kind| (kind.report)(self, study, cells)).collect()
    }

    fn report<A: Analysis>(&self, study: &Study, cells: &[(MetricSheet, Summary)]) -> Findings {
        let mut uses = Vec::new();
        for (index, (cell, (sheet, _))) in study.cells.iter().zip(cells).enumerate() {
            let start = self.0.partition_point(|it| it.0.cell < index);
            let listed =
                cell.analyses.iter().enumerate().filter(|(_, it)| it.constructor == A::NAME);
            for (listing, setting) in listed {
                let of_cell = self.0[start..].iter().take_while(|it| it.0.cell == index);
                let observed = of_cell.filter_map(|Observation(trial, kept)| {
                    let value = kept[listing].as_ref()?.downcast_ref()?;
                    let place = Shard::position(study.shard, trial.task);
                    Some(Observed { trial: *trial, place, value })
                });
                uses.push(Use { setting, cell, sheet, observed: observed.collect() });
            }
        }
        A::report(study, &uses)
    }
}
