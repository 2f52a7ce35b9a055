//! The list of analyses, and the one place through which the rest of the program reaches them.

use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;

use super::{
    Analysis, DecidedTrial, Listing, Observed, Opaque, aipw, counterfactual, decorrelation,
    equal_cost, icg, lift, shapley,
};
use crate::language::builtin::{
    Bounding, Builtin, Definition, Implementation, Typing, builtins_with,
};
use crate::language::plan::{AnalysisPlan, Cell, Study};
use crate::language::value::{Setting, SettingKind};
use crate::measure::{MetricSheet, Outcome};
use crate::models::{AskError, Asker};
use crate::record::{Findings, Trial};

/// In the order of their findings in a report.
const ANALYSES: &[RegisteredAnalysis] = &[
    RegisteredAnalysis::of::<counterfactual::CounterfactualAnalysis>(),
    RegisteredAnalysis::of::<equal_cost::EqualCostAnalysis>(),
    RegisteredAnalysis::of::<lift::LiftAnalysis>(),
    RegisteredAnalysis::of::<shapley::ShapleyAnalysis>(),
    RegisteredAnalysis::of::<aipw::AipwAnalysis>(),
    RegisteredAnalysis::of::<decorrelation::DecorrelationAnalysis>(),
    RegisteredAnalysis::of::<icg::IcgAnalysis>(),
];

type Asking<'a> = BoxFuture<'a, Result<Option<Opaque>, AskError>>;

/// An [`Analysis`] with its type of observation hidden.
struct RegisteredAnalysis {
    name: &'static str,
    constructor: Definition,
    ask: for<'a> fn(&'a Setting, DecidedTrial<'a>, &'a mut Asker<'_>) -> Asking<'a>,
    observe: fn(&Setting, &Study, &Outcome) -> Option<Opaque>,
    report: fn(&Observations, &Study, &[MetricSheet]) -> Findings,
}

impl RegisteredAnalysis {
    const fn of<A: Analysis + 'static>() -> Self {
        let constructor = Definition {
            signature: A::SIGNATURE,
            doc: A::DOC,
            example: A::EXAMPLE,
            implementation: Implementation::Direct(|arguments| {
                let plan = AnalysisPlan {
                    check: A::check,
                    grades_messages: A::GRADES_MESSAGES,
                    needs_votes: A::NEEDS_VOTES,
                    cost_per_trial: A::cost_per_trial,
                };
                Ok(arguments.setting(SettingKind::Analysis(plan)))
            }),
            typing: Typing::Constructor,
            bounding: Bounding::NeedsKnownArguments,
            features: &[],
        };
        Self {
            name: A::NAME,
            constructor,
            ask: |setting, trial, asker| Box::pin(A::ask(setting, trial, asker)),
            observe: |setting, study, outcome| Some(Box::new(A::observe(setting, study, outcome)?)),
            report: Observations::report::<A>,
        }
    }

    fn has_made(&self, setting: &Setting) -> bool {
        setting.constructor == self.name
    }

    fn first_listing<'a>(&self, cell: &'a Cell) -> Option<&'a Arc<Setting>> {
        cell.analyses.iter().find(|setting| self.has_made(setting))
    }
}

/// The language's built-ins, with the constructors of the analyses.
pub fn all_builtins() -> &'static [Builtin] {
    static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
        let constructors: Vec<_> = ANALYSES.iter().map(|analysis| analysis.constructor).collect();
        builtins_with(&constructors)
    });
    &ALL
}

/// Lets each analysis of the cell make its own calls, which are marked with its name.
pub async fn ask_for_analyses(
    trial: DecidedTrial<'_>,
    asker: &mut Asker<'_>,
) -> Result<Vec<Opaque>, AskError> {
    let mut asked = Vec::new();
    for analysis in ANALYSES {
        if let Some(setting) = analysis.first_listing(trial.cell) {
            asker.purpose = Some(analysis.name);
            asked.extend((analysis.ask)(setting, trial, asker).await?);
        }
    }
    asker.purpose = None;
    Ok(asked)
}

/// What the analyses of its cell keep of one result.
pub struct Observation {
    trial: Trial,
    by_listing: Vec<Option<Opaque>>,
}

/// `None` if none of them keeps anything.
pub fn observe(study: &Study, outcome: &Outcome) -> Option<Observation> {
    let observe_for = |setting: &Arc<Setting>| {
        let analysis = ANALYSES.iter().find(|analysis| analysis.has_made(setting))?;
        (analysis.observe)(setting, study, outcome)
    };
    let by_listing: Vec<_> =
        study.cells[outcome.trial.cell].analyses.iter().map(observe_for).collect();
    by_listing
        .iter()
        .any(Option::is_some)
        .then_some(Observation { trial: outcome.trial, by_listing })
}

/// In the study's order.
#[derive(Default)]
pub struct Observations(Vec<Observation>);

impl Observations {
    pub fn extend(&mut self, observation: Option<Observation>) {
        self.0.extend(observation);
    }

    pub fn findings(&self, study: &Study, sheets: &[MetricSheet]) -> Vec<Findings> {
        let is_listed = |analysis: &&RegisteredAnalysis| {
            study.cells.iter().any(|cell| analysis.first_listing(cell).is_some())
        };
        ANALYSES
            .iter()
            .filter(is_listed)
            .map(|analysis| (analysis.report)(self, study, sheets))
            .collect()
    }

    fn report<A: Analysis>(&self, study: &Study, sheets: &[MetricSheet]) -> Findings {
        let mut listings = Vec::new();
        for (index, (cell, sheet)) in study.cells.iter().zip(sheets).enumerate() {
            let start = self.0.partition_point(|observation| observation.trial.cell < index);
            let end = self.0.partition_point(|observation| observation.trial.cell <= index);
            let common = sheet.common();
            for (listing, setting) in cell
                .analyses
                .iter()
                .enumerate()
                .filter(|(_, setting)| setting.constructor == A::NAME)
            {
                let observed =
                    self.0[start..end].iter().filter_map(|Observation { trial, by_listing }| {
                        let value = by_listing[listing].as_ref()?.downcast_ref()?;
                        let (seed, place) = sheet.locate(*trial);
                        let is_shown = !A::COMPARES_ROWS || common[seed][place];
                        is_shown.then_some(Observed { trial: *trial, seed, place, value })
                    });
                listings.push(Listing { setting, cell, sheet, observed: observed.collect() });
            }
        }
        A::report(study, &listings)
    }
}
