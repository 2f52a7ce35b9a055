//! An evaluation's outcomes as a summary table and a report with plots.

use super::SIMULATED;
use super::evaluation::{CoverageResult, MeanAndSd};
use super::method::Scorer;
use crate::diagnostic::count;
use crate::record::{Block, Estimate, Plot, PlotKind, Point, Section, Series, Table, TableCell};
use crate::report::document::Document;

/// The summary shows the evaluated alpha that is nearest to this.
const SUMMARY_ALPHA: f64 = 0.2;

/// Everything that was measured on one file of traces.
pub struct EvaluationFindings {
    pub name: String,
    /// How many labelled traces it has.
    pub traces: usize,
    pub is_simulated: bool,
    pub curves: Vec<Curve>,
}

pub struct Curve {
    pub scorer: Scorer,
    /// One per alpha.
    pub outcomes: Vec<CoverageResult>,
}

impl EvaluationFindings {
    pub fn summary(all: &[Self]) -> Table {
        let row = |name: &str, curve: &Curve| {
            let distance = |outcome: &CoverageResult| (outcome.alpha.value() - SUMMARY_ALPHA).abs();
            let nearest = curve.outcomes.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let CoverageResult { alpha, coverage, removal, .. } = nearest?;
            let Scorer { method, aggregator } = curve.scorer;
            let names = [name.to_owned(), method.to_string(), aggregator.to_string()];
            let figures = [alpha.value(), coverage.mean, coverage.sd, removal.mean, removal.sd];
            Some(
                names
                    .map(TableCell::Text)
                    .into_iter()
                    .chain(figures.map(TableCell::Number))
                    .collect(),
            )
        };
        let rows = all.iter().flat_map(|one| one.curves.iter().filter_map(|c| row(&one.name, c)));
        let columns = "traces method aggregator alpha coverage coverage_std removal removal_std";
        Table {
            name: "summary".into(),
            caption: "Coverage and removal: means and standard deviations over splits.".into(),
            columns: columns.split(' ').map(String::from).collect(),
            rows: rows.collect(),
            ..Table::default()
        }
    }

    pub fn report(all: &[Self], trials: usize, seed: u64) -> Document {
        let terms = "Coverage is the share of test traces whose set holds the decisive error; it \
            should be at least 1 − α. Removal is the share of a trace's steps outside its set, so \
            more is better. Bars in the plots span one standard deviation over splits.";
        let blocks = vec![Block::Paragraph(terms.into()), Block::Table(Self::summary(all))];
        let summary = Section { title: "Summary".into(), blocks };
        let is_simulated = all.iter().any(|one| one.is_simulated);
        Document {
            title: "Conformal error attribution".into(),
            subtitle: format!(
                "{} into calibration and test halves, seed {seed}",
                count(trials, "split")
            ),
            notices: is_simulated.then(|| SIMULATED.into()).into_iter().collect(),
            is_simulated,
            sections: [summary].into_iter().chain(all.iter().map(Self::section)).collect(),
            ..Document::default()
        }
    }

    /// Two plots per aggregator, with a line per method.
    fn section(&self) -> Section {
        let mut blocks =
            vec![Block::Paragraph(format!("{}.", count(self.traces, "labelled trace")))];
        for curves in self.curves.chunk_by(|a, b| a.scorer.aggregator == b.scorer.aggregator) {
            blocks.push(Block::Plot(self.plot(curves, "Coverage", true, |o| o.coverage)));
            blocks.push(Block::Plot(self.plot(curves, "Removal", false, |o| o.removal)));
        }
        Section { title: self.name.clone(), blocks }
    }

    fn plot(
        &self,
        curves: &[Curve],
        measure: &str,
        diagonal: bool,
        of: fn(&CoverageResult) -> MeanAndSd,
    ) -> Plot {
        let point = |outcome: &CoverageResult| {
            let MeanAndSd { mean, sd } = of(outcome);
            let y = Estimate::new(mean, (mean - sd).max(0.0), (mean + sd).min(1.0));
            Point { x: 1.0 - outcome.alpha.value(), y }
        };
        let line = |curve: &Curve| Series {
            label: curve.scorer.method.to_string(),
            points: curve.outcomes.iter().map(point).collect(),
        };
        let aggregator =
            curves.first().map(|c| c.scorer.aggregator.to_string()).unwrap_or_default();
        let series = curves.iter().map(line).collect();
        Plot {
            cell: String::new(),
            name: format!("{measure}-{aggregator}-{}", self.name),
            title: format!("{measure} with {aggregator}"),
            note: format!("{}{}", self.name, if self.is_simulated { " (simulated)" } else { "" }),
            x_label: "Target coverage, 1 − α".into(),
            y_label: measure.into(),
            kind: PlotKind::Lines { series, categories: Vec::new(), diagonal },
        }
    }
}
