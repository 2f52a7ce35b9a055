//! Gathers what a report needs as results go by, since a run's transcripts do not fit in memory.

use super::details::{Details, Sighting};
use super::{Candidates, Outline, aggregate, index};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::measure::analysis::{Observation, Observations};
use crate::measure::{
    MetricSheet, MetricValues, Pair, Summary, TaskSample, Tested, analysis, pairs, score,
    test_claims,
};
use crate::record::Trial;
use crate::run::Outcome;

/// All that is kept of one result.
pub struct Digest {
    trial: Trial,
    scored: MetricValues,
    observation: Observation,
    sighting: Sighting,
    pub index_line: Vec<u8>,
}

impl Digest {
    pub fn scored(&self) -> &MetricValues {
        &self.scored
    }

    pub fn new(study: &Study, candidates: &Candidates, outcome: &Outcome) -> Self {
        Self {
            trial: outcome.trial,
            scored: score(study, outcome),
            observation: analysis::observe(study, outcome),
            sighting: Sighting::new(study, candidates, outcome),
            index_line: index::line(&Outline::of(study, outcome)),
        }
    }
}

pub struct Tallies<'a> {
    study: &'a Study,
    sheets: Vec<MetricSheet>,
    observations: Observations,
    details: Details,
}

pub struct Results<'a> {
    pub(super) study: &'a Study,
    pub(super) cells: Vec<(MetricSheet, Summary)>,
    pub(super) pairs: Vec<Vec<Pair>>,
    pub(super) claims: Vec<Tested<'a>>,
    pub(super) observations: Observations,
    pub(super) details: Details,
    /// What the report must say first.
    pub(super) caveat: Option<String>,
}

impl<'a> Tallies<'a> {
    pub fn new(study: &'a Study) -> Self {
        let sheets = study.cells.iter().map(|cell| MetricSheet::new(study, cell)).collect();
        Self { study, sheets, observations: Observations::default(), details: Details::new(study) }
    }

    /// Results come in the study's order.
    pub fn push(&mut self, digest: Digest) {
        self.sheets[digest.trial.cell].push(digest.scored);
        self.observations.push(digest.observation);
        self.details.push(digest.trial, digest.sighting);
    }

    pub fn results(self, caveat: Option<String>) -> Results<'a> {
        let Self { study, sheets, observations, details } = self;
        let summarise = |(cell, sheet): (&Cell, MetricSheet)| {
            let all = TaskSample::all(&sheet);
            let (summary, pairs) = (Summary::new(cell, &sheet, &all), pairs(cell, &sheet, &all));
            ((sheet, summary), pairs)
        };
        let (cells, pairs): (Vec<_>, _) = study.cells.iter().zip(sheets).map(summarise).unzip();
        let claims = test_claims(study.cells.iter().zip(cells.iter().map(|(sheet, _)| sheet)));
        Results { study, cells, pairs, claims, observations, details, caveat }
    }
}

impl Results<'_> {
    pub(super) fn summaries(&self) -> impl Iterator<Item = (&Cell, &Summary)> + Clone {
        self.study.cells.iter().zip(self.cells.iter().map(|(_, summary)| summary))
    }

    /// Each listed metric over all seeds, its bounds and the failures, by a path of swept values,
    /// method and name.
    pub fn figures(&self) -> Vec<(String, f64)> {
        let (columns, mut figures) = (aggregate::columns(self), Vec::new());
        for (cell, summary) in self.summaries() {
            let part = |(name, value)| format!("{name}={}/", Cell::param_text(value));
            let swept: String = cell.params.iter().map(part).collect();
            for line in summary.overall() {
                let method = format!("{swept}{}", cell.arms[line.arm].name);
                figures.push((format!("{method}/failed"), line.failed as f64));
                for (title, it) in columns.iter().map(|it| (&it.title, it.of(cell, line))) {
                    let ends = [("", Some(it.value)), ("_low", it.low), ("_high", it.high)];
                    figures.extend(ends.into_iter().filter_map(|(end, value)| {
                        Some((format!("{method}/{title}{end}"), value.filter(|it| it.is_finite())?))
                    }));
                }
            }
        }
        figures
    }

    /// The errors of metrics.
    pub fn faults(&self) -> impl Iterator<Item = &EvalError> {
        self.cells.iter().flat_map(|(sheet, summary)| {
            sheet.faults.iter().map(|(_, fault)| fault).chain(&summary.faults)
        })
    }

    /// Each of the first errors that failed tasks, and how many it failed.
    pub fn errors(&self) -> &[(String, usize)] {
        &self.details.errors
    }

    pub fn failed(&self) -> usize {
        self.summaries().flat_map(|(_, summary)| summary.overall()).map(|line| line.failed).sum()
    }
}
