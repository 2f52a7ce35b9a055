//! The plots of a run.

use crate::data::plain_text;

use std::sync::Arc;

use super::leaderboard::ranked_by_accuracy;
use super::{FigureColumn, ReportInput, best_settings};
use crate::record::{
    ArmTally, Block, CHARTED_CELLS, CellFigures, CellSetup, ConfidenceBin, Estimate, FigureRow,
    LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Section, Series, Table, TableCell,
};
use crate::report::SweepTable;

/// More lines than this cannot be told apart.
const SERIES_PER_PLOT: usize = 6;
/// Of a longer series, evenly spaced elements are drawn.
const MAX_POINTS: usize = 120;
const NUMBERED_CELLS: usize = 4;
const SWEPT_METRICS: usize = 2;
const MAX_SWEEP_PLOTS: usize = 24;
const MAX_HEAT_MAPS: usize = 64;
const MAX_MAPPED_AGENTS: usize = 40;

/// The plots that `draw` makes of each charted cell.
fn for_each_cell(
    input: &ReportInput,
    draw: impl Fn(&CellSetup, &CellFigures) -> Vec<Plot>,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (place, (cell, figures)) in input.cells().take(CHARTED_CELLS).enumerate() {
        for mut plot in draw(cell, figures) {
            plot.cell = cell.label();
            // The files of the first cells are numbered, and those of the others named by their values.
            if place >= NUMBERED_CELLS {
                plot.name = format!("{}_{}", plot.name, plot.cell.replace(", ", "_"));
            }
            blocks.push(Block::Plot(plot));
        }
    }
    blocks
}

/// Curves over one axis.
struct LineChart<'a> {
    name: &'a str,
    title: &'a str,
    axes: [&'a str; 2],
    series: Vec<Series>,
    /// Empty if the axis is one of numbers.
    categories: Vec<String>,
    has_diagonal: bool,
}

impl LineChart<'_> {
    /// As many as it takes to keep the series apart.
    fn plots(mut self) -> Vec<Plot> {
        for series in &mut self.series {
            series.points.retain(|point| point.y.value.is_finite());
        }
        self.series.retain(|series| !series.points.is_empty());
        let least_plots = self.series.len().div_ceil(SERIES_PER_PLOT).max(1);
        let series_per_plot = self.series.len().div_ceil(least_plots).max(1);
        let parts = self.series.len().div_ceil(series_per_plot);
        let mut plots = Vec::new();
        for (series, part) in self.series.chunks(series_per_plot).zip(1..) {
            let title = if parts > 1 {
                format!("{} ({part} of {parts})", self.title)
            } else {
                self.title.into()
            };
            let kind = PlotKind::Lines {
                series: series.to_vec(),
                categories: self.categories.clone(),
                diagonal: self.has_diagonal,
            };
            plots.push(Plot::new(self.name, &title, self.axes, kind));
        }
        plots
    }
}

/// Keeps the first `most`, and says how many more there are.
fn cut_short(blocks: &mut Vec<Block>, most: usize, ending: &str) {
    let hidden = blocks.len().saturating_sub(most);
    if hidden > 0 {
        blocks.truncate(most);
        blocks.push(Block::Paragraph(format!("{hidden} more are not drawn{ending}")));
    }
}

pub fn accuracies(input: &ReportInput) -> Vec<Block> {
    for_each_cell(input, |cell, figures| {
        let labelled = |row: &FigureRow| LabelledEstimate {
            label: cell.arms[row.arm].name.clone(),
            estimate: row.accuracy(cell),
        };
        let rows: Vec<_> = ranked_by_accuracy(cell, figures).into_iter().map(labelled).collect();
        if !rows.first().is_some_and(|best| best.estimate.value.is_finite()) {
            return Vec::new();
        }
        let kind = PlotKind::Intervals { rows, reference: None };
        vec![Plot::new("accuracy", &cell.qualify("Accuracy"), ["accuracy", ""], kind)]
    })
}

/// A plot for each series that is too long for the tables.
pub fn long_series(input: &ReportInput) -> Vec<Block> {
    let mut firsts = input.figure_columns();
    firsts.retain(|column| column.is_of_long_series() && column.element == 0);
    let mut blocks = for_each_cell(input, |cell, figures| {
        firsts.iter().flat_map(|first| series_by_element(cell, figures, &first.metric)).collect()
    });
    if !firsts.is_empty() {
        let remark = "The tables show only a few elements of a long series. The file \
            tables/metrics.csv has all of them.";
        blocks.push(Block::Paragraph(remark.into()));
    }
    blocks
}

fn series_by_element(cell: &CellSetup, figures: &CellFigures, name: &str) -> Vec<Plot> {
    let Some(metric) = cell.metric_named(name) else { return Vec::new() };
    let mut series = Vec::new();
    for row in figures.overall() {
        let estimates = &row.figures[metric].estimates;
        let step = estimates.len().div_ceil(MAX_POINTS).max(1);
        let drawn = estimates.iter().enumerate().step_by(step);
        let points = drawn.map(|(element, value)| Point { x: element as f64, y: *value }).collect();
        series.push(Series { label: cell.arms[row.arm].name.clone(), points });
    }
    let chart = LineChart {
        name: &format!("series_{name}"),
        title: &cell.qualify(name),
        axes: ["element", name],
        series,
        categories: Vec::new(),
        has_diagonal: false,
    };
    chart.plots()
}

pub fn cost_and_rounds(input: &ReportInput) -> Section {
    let blocks = for_each_cell(input, |cell, figures| {
        let graded: Vec<_> =
            figures.overall().filter(|row| row.accuracy(cell).value.is_finite()).collect();
        let by_cost =
            ["dollars", "tokens"].iter().find_map(|unit| accuracy_by_cost(cell, &graded, unit));
        by_cost.into_iter().chain(accuracy_by_round(cell, &graded)).collect()
    });
    Section::new(
        "Cost and rounds",
        "A method's cost is what it would cost if it ran alone and nothing were cached.",
        blocks,
    )
}

/// `None` unless every method's cost is known in this unit.
fn accuracy_by_cost(cell: &CellSetup, rows: &[&FigureRow], unit: &str) -> Option<Plot> {
    let mut points = Vec::new();
    for row in rows {
        let cost = row.report_figure(cell, unit).value;
        points.push(LabelledPoint {
            label: cell.arms[row.arm].name.clone(),
            x: cost,
            y: row.accuracy(cell),
        });
    }
    if points.is_empty() || points.iter().any(|point| !point.x.is_finite()) {
        return None;
    }
    let title = cell.qualify("Accuracy against cost");
    let axes = [&format!("{unit} per task"), "accuracy"];
    Some(Plot::new("accuracy_by_cost", &title, axes, PlotKind::Scatter { points }))
}

fn accuracy_by_round(cell: &CellSetup, rows: &[&FigureRow]) -> Vec<Plot> {
    let Some(metric) = cell.report_metric("accuracy_by_round") else { return Vec::new() };
    let mut series = Vec::new();
    for row in rows {
        let by_round = row.figures[metric].estimates.iter().enumerate();
        let points: Vec<_> =
            by_round.map(|(round, accuracy)| Point { x: round as f64, y: *accuracy }).collect();
        if points.len() > 1 {
            series.push(Series { label: cell.arms[row.arm].name.clone(), points });
        }
    }
    let rounds = series.iter().map(|series| series.points.len()).max().unwrap_or(0);
    let chart = LineChart {
        name: "accuracy_by_round",
        title: &cell.qualify("Accuracy of a majority vote after each round"),
        axes: ["round", "accuracy"],
        series,
        categories: (0..rounds).map(|round| round.to_string()).collect(),
        has_diagonal: false,
    };
    chart.plots()
}

pub fn reliability(input: &ReportInput) -> Section {
    let mut blocks = for_each_cell(input, |cell, figures| {
        let results = input.setup.cases(cell).len() * cell.repeat_count();
        let units_per_result = figures.sample.effective_units / results as f64;
        let point = |bin: &ConfidenceBin| Point {
            x: bin.confidence / bin.results,
            y: Estimate::proportion(bin.right / bin.results, bin.results * units_per_result),
        };
        let series = cell.arms.iter().zip(&figures.tallies).map(|(arm, tally)| Series {
            label: arm.name.clone(),
            points: tally
                .confidence_bins
                .iter()
                .filter(|bin| bin.results > 0.0)
                .map(point)
                .collect(),
        });
        let chart = LineChart {
            name: "reliability",
            title: &cell.qualify("Reliability"),
            axes: ["confidence", "accuracy"],
            series: series.collect(),
            categories: Vec::new(),
            has_diagonal: true,
        };
        chart.plots()
    });
    blocks.extend(left_out_of_calibration(input).map(Block::Table));
    Section::new(
        "Calibration",
        "A method is well calibrated if its points lie on the diagonal.",
        blocks,
    )
}

/// `None` if calibration left nothing out.
fn left_out_of_calibration(input: &ReportInput) -> Option<Table> {
    let mut tallies = input.figures.cells.iter().flat_map(|figures| &figures.tallies);
    if tallies.all(|tally| tally.abstained == 0 && tally.imputed == 0) {
        return None;
    }
    let caption = "Calibration leaves out abstentions, and decisions that rest on a confidence \
                   which was not stated.";
    let titles = ["used", "abstained", "imputed"];
    let mut table = SweepTable::new(input.setup, "calibration", caption, &["method"], titles);
    for (cell, figures) in input.cells() {
        for (arm, tally) in cell.arms.iter().zip(&figures.tallies) {
            let used: f64 = tally.confidence_bins.iter().map(|bin| bin.results).sum();
            let counts = [used as usize, tally.abstained, tally.imputed];
            table.push(&cell.params, [arm.name.as_str()], counts.map(TableCell::from));
        }
    }
    Some(table.table())
}

pub fn exposure(input: &ReportInput) -> Section {
    let mut blocks = for_each_cell(input, |cell, figures| {
        figures.overall().filter_map(|row| heat_map(cell, row, &figures.tallies[row.arm])).collect()
    });
    cut_short(&mut blocks, MAX_HEAT_MAPS, ".");
    let mut introduction = format!(
        "Each map counts the messages of each source that were shown to each reader, per {}, for \
         up to {MAX_MAPPED_AGENTS} agents. Each map has its own scale, and a method that shows \
         no agent to another has none.",
        input.setup.case_noun()
    );
    if input.setup.first_cell().arms.iter().any(|arm| arm.recorded_in.is_some()) {
        introduction += " Recorded transcripts count only where their file says who saw what, so \
            a missing map does not mean that they were private.";
    }
    Section::new("Who saw whom", &introduction, blocks)
}

fn heat_map(cell: &CellSetup, row: &FigureRow, tally: &ArmTally) -> Option<Plot> {
    if tally.exposures.is_empty() {
        return None;
    }
    let arm = &cell.arms[row.arm];
    let pairs = tally
        .exposures
        .iter()
        .flat_map(|(reader, by_source)| by_source.keys().flat_map(move |source| [reader, source]));
    let mut agents: Vec<&Arc<str>> = Vec::new();
    for agent in arm.agents.iter().chain(pairs) {
        if agents.len() < MAX_MAPPED_AGENTS && !agents.contains(&agent) {
            agents.push(agent);
        }
    }
    let results = row.decided.saturating_add(row.set_aside).max(1) as f64;
    let per_task = |reader: &Arc<str>, source: &Arc<str>| {
        let shown = tally.exposures.get(reader).and_then(|by_source| by_source.get(source));
        (reader != source).then(|| shown.copied().unwrap_or(0) as f64 / results)
    };
    let values =
        agents.iter().map(|reader| agents.iter().map(|source| per_task(reader, source)).collect());
    let names: Vec<_> = agents.iter().map(|name| name.to_string()).collect();
    let kind = PlotKind::HeatMap { rows: names.clone(), columns: names, values: values.collect() };
    Some(Plot::new(
        &format!("exposure_{}", arm.name),
        &cell.qualify(&arm.name),
        ["source", "reader"],
        kind,
    ))
}

/// The first metrics against each swept param, for each setting of the others.
pub fn sweeps(input: &ReportInput) -> Section {
    let columns = input.figure_columns();
    let mut blocks = Vec::new();
    for column in columns.iter().filter(|column| !column.is_series).take(SWEPT_METRICS) {
        for param in input.setup.first_cell().params.keys() {
            for slice in slices_along(input, param).iter().filter(|slice| slice.cells.len() > 1) {
                blocks.extend(slice.plots(column, param).into_iter().map(Block::Plot));
            }
        }
    }
    cut_short(&mut blocks, MAX_SWEEP_PLOTS, "; tables/metrics.csv has their figures.");
    blocks.splice(0..0, best_settings::blocks(input));
    Section::new("Sweeps", "", blocks)
}

/// The cells of a sweep that differ in only one param.
struct SweepSlice<'a> {
    /// The other params' values, each after a comma.
    others: String,
    cells: Vec<(&'a CellSetup, &'a CellFigures)>,
}

fn slices_along<'a>(input: &ReportInput<'a>, param: &str) -> Vec<SweepSlice<'a>> {
    let mut slices: Vec<SweepSlice> = Vec::new();
    for (cell, figures) in input.cells() {
        let others = cell.params.iter().filter(|(name, _)| *name != param);
        let others: String =
            others.map(|(name, value)| format!(", {name}={}", plain_text(value))).collect();
        match slices.iter_mut().find(|slice| slice.others == others) {
            Some(slice) => slice.cells.push((cell, figures)),
            None => slices.push(SweepSlice { others, cells: vec![(cell, figures)] }),
        }
    }
    slices
}

impl SweepSlice<'_> {
    fn plots(&self, column: &FigureColumn, param: &str) -> Vec<Plot> {
        let values: Vec<_> = self.cells.iter().map(|(cell, _)| &cell.params[param]).collect();
        let numbers: Option<Vec<f64>> = values.iter().map(|value| value.as_f64()).collect();
        let arms = self.cells[0].0.arms.iter();
        let mut series: Vec<_> =
            arms.map(|arm| Series { label: arm.name.clone(), points: Vec::new() }).collect();
        for (position, (cell, figures)) in self.cells.iter().enumerate() {
            let x = numbers.as_ref().map_or(position as f64, |numbers| numbers[position]);
            for row in figures.overall() {
                series[row.arm].points.push(Point { x, y: column.figure(cell, row) });
            }
        }
        for curve in &mut series {
            curve.points.sort_by(|one, other| one.x.total_cmp(&other.x));
        }
        let categories = if numbers.is_some() {
            Vec::new()
        } else {
            values.into_iter().map(plain_text).collect()
        };
        let chart = LineChart {
            name: &format!("sweep_{param}_{}", column.title),
            title: &format!("{} by {param}{}", column.title, self.others),
            axes: [param, &column.title],
            series,
            categories,
            has_diagonal: false,
        };
        let mut plots = chart.plots();
        for plot in &mut plots {
            plot.cell = self.others.trim_start_matches(", ").into();
        }
        plots
    }
}
