//! Gathers what a run's figures need as its results go by, since its transcripts do not fit in memory.

use std::sync::Arc;

use super::analysis::{Observation, Observations, observe};
use super::best_cells::best_cells;
use super::breakdown::breakdowns;
use super::claims::test_claims;
use super::comparison::paired_tests;
use super::metrics::recorded_values;
use super::same_cost::claimed_votes;
use super::summary::summarise;
use super::task_sample::TaskSample;
use super::{MetricSheet, MetricValues, Outcome, SameCostVote, metric_values};
use crate::diagnostic::{Diagnostic, Error, sort_and_dedup};
use crate::language::plan::Study;
use crate::record::{
    BatchTally, CellFigures, EpisodeDigest, Figures, Outline, Record, SampleSize, Setup, StoredRun,
    Tallier, Trial,
};

/// What the figures need of one result, beside its tally.
pub struct Measurement {
    pub trial: Trial,
    pub values: MetricValues,
    pub vote: Option<Arc<SameCostVote>>,
    /// Only for an episode that called a server.
    pub episode: Option<EpisodeDigest>,
    observation: Option<Observation>,
}

impl Measurement {
    pub fn of(study: &Study, outcome: &Outcome) -> Self {
        Self {
            trial: outcome.trial,
            values: metric_values(study, outcome),
            vote: outcome.decided().and_then(|decided| decided.vote.clone()),
            episode: None,
            observation: observe(study, outcome),
        }
    }

    /// Analyses see nothing of such a result.
    pub fn of_record(record: &Record) -> Self {
        Self {
            trial: record.trial,
            values: recorded_values(record),
            vote: None,
            episode: None,
            observation: None,
        }
    }

    /// Gives a sheet what claims are tested on.
    pub fn copy_to(&self, sheet: &mut MetricSheet) {
        sheet.add(self.trial, self.values.clone());
        sheet.add_vote(self.trial, self.vote.clone());
        sheet.add_episode(self.trial, self.episode);
    }

    /// Lets the figures tell which episodes are copies of each other.
    pub fn with_digest_of(self, setup: &Setup, record: &Record) -> Self {
        if !setup.cells[self.trial.cell].has_episodes {
            return self;
        }
        Self { episode: EpisodeDigest::of(record), ..self }
    }
}

pub struct FigureMaker<'a> {
    setup: &'a Setup,
    /// The study whose analyses are made, if any.
    study: Option<&'a Study>,
    sheets: Vec<MetricSheet>,
    observations: Observations,
    tallier: Tallier,
}

impl<'a> FigureMaker<'a> {
    /// Without a `study` there are no analyses, and no figures of a metric with an `overall`.
    pub fn new(setup: &'a Setup, study: Option<&'a Study>) -> Self {
        let mut sheets = Vec::new();
        for (index, cell) in setup.cells.iter().enumerate() {
            let sheet = MetricSheet::new(cell, setup.shard, setup.cases(cell).collect());
            sheets.push(match study {
                Some(study) => sheet.with_code(&study.cells[index]),
                None => sheet,
            });
        }
        Self {
            setup,
            study,
            sheets,
            observations: Observations::default(),
            tallier: Tallier::new(setup),
        }
    }

    pub fn without_analyses(self) -> Self {
        Self { study: None, ..self }
    }

    /// Some results of one method. Results come in the run's order.
    pub fn add(&mut self, measurements: Vec<Measurement>, tally: BatchTally, outlines: &[Outline]) {
        self.tallier.add(self.setup, tally, outlines);
        for Measurement { trial, values, vote, episode, observation } in measurements {
            self.sheets[trial.cell].add(trial, values);
            self.sheets[trial.cell].add_vote(trial, vote);
            self.sheets[trial.cell].add_episode(trial, episode);
            self.observations.extend(observation);
        }
    }

    /// The same for one result.
    pub fn add_record(&mut self, record: &Record, measurement: Measurement) {
        let mut tally = BatchTally::default();
        tally.add(record);
        let measurement = measurement.with_digest_of(self.setup, record);
        self.add(vec![measurement], tally, &[Outline::of(record)]);
    }

    /// The figures, and the errors that metrics ran into.
    pub fn finish(self) -> (Figures, Vec<Diagnostic>) {
        let Self { setup, study, sheets, observations, tallier } = self;
        let (arm_tallies, mut tally) = tallier.finish();
        tally.bill = tally.bill.and(setup.bill_of_fits());
        let mut cells = Vec::new();
        let mut errors = Vec::new();
        for (sheet, tallies) in sheets.iter().zip(arm_tallies) {
            let tasks = TaskSample::all(sheet);
            let (datasets, summary) = summarise(sheet, &tasks);
            errors.extend(sheet.errors.values().cloned().chain(summary.errors).map(|error| *error));
            let pairs = paired_tests(sheet, &tasks);
            cells.push(CellFigures {
                datasets,
                rows: summary.rows,
                pairs,
                sample: sample_size(sheet, &tasks),
                tallies,
            });
        }
        sort_and_dedup(&mut errors);
        let mut findings = Vec::new();
        if let Some(study) = study {
            findings.extend(claimed_votes(study, &sheets));
            findings.extend(observations.findings(study, &sheets));
        }
        let figures = Figures {
            cases_taken: setup.cases_taken(),
            claims: test_claims(&sheets),
            breakdowns: breakdowns(setup, &sheets, &cells),
            findings,
            best_cells: if setup.has_uneven_rows() {
                Vec::new()
            } else {
                best_cells(&sheets, &cells)
            },
            cells,
            tally,
        };
        (figures, errors)
    }
}

/// The figures that follow from the records alone: no analysis, and no metric with an `overall`.
pub fn figures_from_records(run: &StoredRun) -> Result<Figures, Error> {
    let mut maker = FigureMaker::new(&run.setup, None);
    run.read_records(
        run.outlines().map(|outline| outline.trial),
        |record| record,
        |record| {
            maker.add_record(&record, Measurement::of_record(&record));
            Ok(())
        },
    )?;
    Ok(maker.finish().0)
}

fn sample_size(sheet: &MetricSheet, tasks: &TaskSample) -> SampleSize {
    let places = 0..sheet.cases.len();
    let common = sheet.common();
    let is_graded = |place: &usize| {
        sheet.row(*place).gold.answer.is_some() && common.iter().any(|of_seed| of_seed[*place])
    };
    SampleSize {
        questions: sheet.questions(places.clone()),
        graded_questions: sheet.questions(places.clone().filter(is_graded)),
        units: tasks.unit_count(),
        effective_units: tasks.effective_units(places),
    }
}
