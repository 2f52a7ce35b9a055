//! The report's first screen: what was found, at what cost, on what, and with which models.

use std::collections::BTreeSet;

use super::{ReportInput, best_settings, cost, fits, limitations, models, ranking, verdicts};
use crate::data::plain_text;
use crate::diagnostic::count;
use crate::record::{ArmSetup, CellSetup, Estimate, FigureRow, LabelledEstimate, Setup};
use crate::report::document::{DescribedMethod, MAX_NAMED, Methods, in_words};

pub fn methods(setup: &Setup) -> Methods {
    let arms = setup.first_cell().arms.iter();
    Methods(
        arms.map(|arm| DescribedMethod { name: arm.name.clone(), label: arm.label.clone() })
            .collect(),
    )
}

impl ReportInput<'_> {
    /// Headings, each with its sentences.
    pub fn overview(&self) -> Vec<(String, Vec<String>)> {
        let parts = [
            ("Claims", verdicts::sentences(self)),
            ("Ranking", ranking::sentences(self)),
            ("Sweep", best_settings::sentences(self)),
            ("Analyses", analyses(self)),
            ("Fitted", fits::sentences(self.setup)),
            ("Cost", cost::sentences(self)),
            ("Run", what_was_run(self)),
            ("Models", first_few(models::sentences(self), "model")),
        ];
        let parts = parts.into_iter().filter(|(_, sentences)| !sentences.is_empty());
        parts.map(|(heading, sentences)| (heading.into(), sentences)).collect()
    }

    /// The best row and the bill, in one line.
    pub fn headline(&self) -> String {
        let parts: Vec<_> =
            ranking::headline(self).into_iter().chain([cost::headline(self)]).collect();
        parts.join(" · ")
    }

    /// One figure of each row in each cell, where it has one.
    pub(super) fn labelled_figures(
        &self,
        figure: impl Fn(&CellSetup, &FigureRow) -> Estimate,
    ) -> Vec<LabelledEstimate> {
        let mut all = Vec::new();
        for (cell, figures) in self.cells() {
            for row in figures.overall() {
                all.push(LabelledEstimate {
                    label: cell.row_title(row.arm),
                    estimate: figure(cell, row),
                });
            }
        }
        all.retain(|row| row.estimate.value.is_finite());
        all
    }
}

/// The sections below have the others.
pub fn first_few(mut sentences: Vec<String>, noun: &str) -> Vec<String> {
    let others = sentences.len().saturating_sub(MAX_NAMED);
    if others > 0 {
        sentences.truncate(MAX_NAMED);
        sentences.push(format!("{} below.", count(others, &format!("more {noun}"))));
    }
    sentences
}

fn analyses(input: &ReportInput) -> Vec<String> {
    let findings = input.figures.findings.iter();
    let mut sentences: Vec<_> = findings.flat_map(|findings| findings.sentences.clone()).collect();
    // Else an interval that excludes 0 would seem to overrule a test that found nothing.
    if !sentences.is_empty() {
        let stopping = if input.setup.may_stop_early() { ", or for stopping early" } else { "" };
        sentences.push(format!(
            "These are estimates, not verdicts: they do not allow for the number of comparisons{stopping}."
        ));
    }
    sentences
}

fn what_was_run(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let cell = setup.first_cell();
    let methods = in_words(cell.arms.iter().map(ArmSetup::title));
    let cases = limitations::cases_in_words(setup);
    let data = if cell.has_episodes {
        format!("{cases} of one scenario")
    } else {
        let datasets = input.figures.cells.iter().flat_map(|figures| &figures.datasets);
        format!("{cases} from {}", in_words(datasets.collect::<BTreeSet<_>>()))
    };
    let mut sentences = vec![format!("{methods}, on {data}.")];
    for param in cell.params.keys() {
        let mut values = Vec::new();
        for value in setup.cells.iter().map(|cell| plain_text(&cell.params[param])) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        sentences.push(format!("Swept {param}: {}.", in_words(values)));
    }
    sentences
}
