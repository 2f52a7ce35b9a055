//! An evaluation's outcomes as a summary table and a report with plots.

use super::SIMULATED_NOTICE;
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
    pub curves: Vec<CoverageCurve>,
}

pub struct CoverageCurve {
    pub scorer: Scorer,
    /// One per alpha.
    pub outcomes: Vec<CoverageResult>,
}

impl CoverageCurve {
    fn summary_row(&self, traces_name: &str) -> Option<Vec<TableCell>> {
        let distance = |outcome: &CoverageResult| (outcome.alpha.value() - SUMMARY_ALPHA).abs();
        let nearest =
            self.outcomes.iter().min_by(|one, other| distance(one).total_cmp(&distance(other)))?;
        Some(vec![
            TableCell::Text(traces_name.to_owned()),
            TableCell::Text(self.scorer.method.to_string()),
            TableCell::Text(self.scorer.aggregator.to_string()),
            TableCell::Number(nearest.alpha.value()),
            TableCell::Number(nearest.coverage.mean),
            TableCell::Number(nearest.coverage.sd),
            TableCell::Number(nearest.removal.mean),
            TableCell::Number(nearest.removal.sd),
        ])
    }
}

impl EvaluationFindings {
    pub fn summary(all: &[Self]) -> Table {
        let mut rows = Vec::new();
        for findings in all {
            rows.extend(
                findings.curves.iter().filter_map(|curve| curve.summary_row(&findings.name)),
            );
        }
        let columns = [
            "traces",
            "method",
            "aggregator",
            "alpha",
            "coverage",
            "coverage_std",
            "removal",
            "removal_std",
        ];
        Table {
            name: "summary".into(),
            caption:
                "Coverage and removal are means over the splits, each with its standard deviation \
                 (SD)."
                    .into(),
            columns: columns.map(String::from).into(),
            rows,
            ..Table::default()
        }
    }

    pub fn report(all: &[Self], trials: usize, seed: u64) -> Document {
        let explanation = "Coverage is the share of test traces whose predicted set of steps \
            contains the decisive error; it should be at least 1 − α. Removal is the share of a \
            trace's steps outside its set, so more is better. Bars in the plots span one \
            standard deviation over splits.";
        let blocks = vec![Block::Paragraph(explanation.into()), Block::Table(Self::summary(all))];
        let mut sections = vec![Section { title: "Summary".into(), blocks }];
        sections.extend(all.iter().map(Self::section));
        let is_simulated = all.iter().any(|findings| findings.is_simulated);
        let notices = if is_simulated { vec![SIMULATED_NOTICE.into()] } else { Vec::new() };
        Document {
            title: "Conformal error attribution".into(),
            subtitle: format!(
                "{} into calibration and test halves, seed {seed}",
                count(trials, "split")
            ),
            notices,
            is_simulated,
            sections,
            ..Document::default()
        }
    }

    /// Two plots per aggregator, with a line per method.
    fn section(&self) -> Section {
        let mut blocks =
            vec![Block::Paragraph(format!("{}.", count(self.traces, "labelled trace")))];
        for curves in
            self.curves.chunk_by(|one, other| one.scorer.aggregator == other.scorer.aggregator)
        {
            blocks
                .push(Block::Plot(self.plot(curves, "Coverage", true, |outcome| outcome.coverage)));
            blocks
                .push(Block::Plot(self.plot(curves, "Removal", false, |outcome| outcome.removal)));
        }
        Section { title: self.name.clone(), blocks }
    }

    fn plot(
        &self,
        curves: &[CoverageCurve],
        measure: &str,
        diagonal: bool,
        figure_of: fn(&CoverageResult) -> MeanAndSd,
    ) -> Plot {
        let point = |outcome: &CoverageResult| {
            let MeanAndSd { mean, sd } = figure_of(outcome);
            let y = Estimate::new(mean, (mean - sd).max(0.0), (mean + sd).min(1.0));
            Point { x: 1.0 - outcome.alpha.value(), y }
        };
        let line = |curve: &CoverageCurve| Series {
            label: curve.scorer.method.to_string(),
            points: curve.outcomes.iter().map(point).collect(),
        };
        let aggregator =
            curves.first().map(|curve| curve.scorer.aggregator.to_string()).unwrap_or_default();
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
