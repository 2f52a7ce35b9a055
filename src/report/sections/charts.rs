//! The plots of a run.

use super::details::{Bin, CHARTED_CELLS, MethodDetails};
use super::leaderboard::{accuracy, ranked};
use super::results::Results;
use super::{aggregate, section};
use crate::language::plan::{Arm, Cell};
use crate::language::value::Name;
use crate::measure::{Line, Summary, TaskSample, proportion};
use crate::record::{
    Block, LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Section, Series, Table,
};
use crate::report::SweepTable;

/// More lines than this cannot be told apart.
const SERIES_PER_PLOT: usize = 6;
const NUMBERED_CELLS: usize = 4;
const SWEPT_METRICS: usize = 2;
const MAX_SWEEP_PLOTS: usize = 24;
const MAX_HEAT_MAPS: usize = 64;
const MAX_MAPPED_AGENTS: usize = 40;

fn charted<'a>(results: &'a Results) -> impl Iterator<Item = (&'a Cell, &'a Summary)> {
    results.summaries().take(CHARTED_CELLS)
}

fn plot(name: &str, title: &str, axes: [&str; 2], kind: PlotKind) -> Block {
    Block::Plot(Plot::new(name, title, axes, kind))
}

/// Files of the first cells are numbered, and those of the others are named by their values.
fn of_cell(mut blocks: Vec<Block>, cell: &Cell, place: usize) -> Vec<Block> {
    for block in &mut blocks {
        if let Block::Plot(plot) = block {
            plot.cell = cell.label();
            if place >= NUMBERED_CELLS {
                plot.name = format!("{}_{}", plot.name, plot.cell.replace(", ", "_"));
            }
        }
    }
    blocks
}

/// As many plots as it takes to keep the series apart.
fn lines(
    (name, title, axes): (&str, &str, [&str; 2]),
    mut series: Vec<Series>,
    categories: Vec<String>,
) -> Vec<Block> {
    series.iter_mut().for_each(|it| it.points.retain(|point| point.y.value.is_finite()));
    series.retain(|it| !it.points.is_empty());
    let size = series.len().div_ceil(series.len().div_ceil(SERIES_PER_PLOT).max(1)).max(1);
    let diagonal = name == "reliability";
    let kind = |it: &[Series]| PlotKind::Lines {
        series: it.to_vec(),
        categories: categories.clone(),
        diagonal,
    };
    let parts = series.len().div_ceil(size);
    let title =
        |part: usize| if parts > 1 { format!("{title} ({part} of {parts})") } else { title.into() };
    series
        .chunks(size)
        .zip(1..)
        .map(|(series, part)| plot(name, &title(part), axes, kind(series)))
        .collect()
}

fn name(cell: &Cell, line: &Line) -> String {
    cell.arms[line.arm].name.to_string()
}

pub fn accuracies(results: &Results) -> Vec<Block> {
    let chart = |(place, (cell, summary)): (usize, (&Cell, &Summary))| {
        let row =
            |line| LabelledEstimate { label: name(cell, line), estimate: accuracy(cell, line) };
        let rows: Vec<_> = ranked(cell, summary.overall()).into_iter().map(row).collect();
        rows.first().filter(|best| best.estimate.value.is_finite())?;
        let kind = PlotKind::Intervals { rows, reference: None };
        Some(of_cell(
            vec![plot("accuracy", &cell.qualify("Accuracy"), ["accuracy", ""], kind)],
            cell,
            place,
        ))
    };
    charted(results).enumerate().filter_map(chart).flatten().collect()
}

pub fn cost_and_rounds(results: &Results) -> Section {
    let mut blocks = Vec::new();
    for (place, (cell, summary)) in charted(results).enumerate() {
        let graded = || summary.overall().filter(|line| accuracy(cell, line).value.is_finite());
        let priced = |unit: &&str| {
            let cost = |line: &Line| Some(line.figures[cell.report_metric(unit)?].element(0).value);
            let point = |line| {
                let x = cost(line).filter(|cost| cost.is_finite())?;
                Some(LabelledPoint { label: name(cell, line), x, y: accuracy(cell, line) })
            };
            let points =
                graded().map(point).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())?;
            let (title, axis) = (cell.qualify("Accuracy against cost"), format!("{unit} per task"));
            Some(plot(
                "accuracy_by_cost",
                &title,
                [&axis, "accuracy"],
                PlotKind::Scatter { points },
            ))
        };
        blocks.extend(of_cell(
            Vec::from_iter(["dollars", "tokens"].iter().find_map(priced)),
            cell,
            place,
        ));
        let Some(by_round) = cell.report_metric("accuracy_by_round") else { continue };
        let series = graded().map(|line| {
            let rounds = line.figures[by_round].estimates.iter().enumerate();
            let points = rounds.map(|(round, y)| Point { x: round as f64, y: *y }).collect();
            Series { label: name(cell, line), points }
        });
        let series: Vec<_> = series.filter(|it| it.points.len() > 1).collect();
        let rounds = series.iter().map(|it| it.points.len()).max().unwrap_or(0);
        let title = cell.qualify("Accuracy of a plain vote after each round");
        let heading = ("accuracy_by_round", &*title, ["round", "accuracy"]);
        let rounds = (0..rounds).map(|it| it.to_string()).collect();
        blocks.extend(of_cell(lines(heading, series, rounds), cell, place));
    }
    section("Cost and rounds", "A method's cost is what it would cost alone, uncached.", blocks)
}

pub fn reliability(results: &Results) -> Section {
    let mut blocks = Vec::new();
    let cells = charted(results).zip(&results.cells).zip(&results.details.methods);
    for (place, (((cell, _), (sheet, _)), methods)) in cells.enumerate() {
        let units = TaskSample::all(sheet).worth(0..sheet.tasks.len());
        let units_per_result = units / (sheet.tasks.len() * cell.seeds.len()) as f64;
        let point = |bin: &Bin| {
            let y = proportion(bin.right / bin.results, bin.results * units_per_result);
            Point { x: bin.confidence / bin.results, y }
        };
        let series = cell.arms.iter().zip(methods).map(|(arm, method)| Series {
            label: arm.name.to_string(),
            points: method.bins.iter().filter(|bin| bin.results > 0.0).map(point).collect(),
        });
        let title = cell.qualify("Reliability");
        let heading = ("reliability", &*title, ["confidence", "accuracy"]);
        blocks.extend(of_cell(lines(heading, series.collect(), Vec::new()), cell, place));
    }
    blocks.extend(uncalibrated(results).map(Block::Table));
    section("Calibration", "A method is well calibrated if it keeps to the diagonal.", blocks)
}

/// `None` if calibration left nothing out.
fn uncalibrated(results: &Results) -> Option<Table> {
    let caption = "Calibration leaves out abstentions, and decisions that rest on a confidence \
        which was not stated.";
    let (titles, all) = (["used", "abstained", "imputed"], &results.details.methods);
    all.iter().flatten().find(|method| method.abstained + method.imputed > 0)?;
    let mut rows = SweepTable::new(results.study, ("calibration", caption), &["method"], titles);
    for (cell, methods) in results.study.cells.iter().zip(all) {
        for (arm, method) in cell.arms.iter().zip(methods) {
            let used = method.bins.iter().map(|bin| bin.results).sum::<f64>() as usize;
            rows.push(cell, [&*arm.name], [used, method.abstained, method.imputed].map(Into::into));
        }
    }
    Some(rows.table())
}

pub fn exposure(results: &Results) -> Section {
    let mut blocks = Vec::new();
    for (place, ((cell, summary), methods)) in
        charted(results).zip(&results.details.methods).enumerate()
    {
        let each = cell.arms.iter().zip(methods).zip(summary.overall());
        let maps = each.filter_map(|((it, method), line)| heat_map(cell, it, method, line));
        blocks.extend(of_cell(maps.collect(), cell, place));
    }
    let hidden = blocks.drain(blocks.len().min(MAX_HEAT_MAPS)..).count();
    blocks.extend((hidden > 0).then(|| Block::Paragraph(format!("{hidden} more are not drawn."))));
    section(
        "Who saw whom",
        &format!(
            "Messages of each source given to each reader, per task, for up to \
             {MAX_MAPPED_AGENTS} agents. Each map has its own scale, and a method that shows no agent to another has none."
        ),
        blocks,
    )
}

fn heat_map(cell: &Cell, arm: &Arm, method: &MethodDetails, line: &Line) -> Option<Block> {
    method.exposures.first_key_value()?;
    let panel = arm.agents.as_slice().iter().filter_map(|it| Some(&it.as_agent()?.name));
    let mut agents: Vec<&Name> = Vec::new();
    for agent in panel.chain(method.exposures.keys().flat_map(|(reader, source)| [reader, source]))
    {
        if agents.len() < MAX_MAPPED_AGENTS && !agents.contains(&agent) {
            agents.push(agent);
        }
    }
    let given = |reader: &Name, source: &Name| {
        let total = method.exposures.get(&(reader.clone(), source.clone())).copied().unwrap_or(0);
        (reader != source).then(|| total as f64 / (line.decided + line.set_aside).max(1) as f64)
    };
    let values = agents.iter().map(|reader| agents.iter().map(|it| given(reader, it)).collect());
    let names: Vec<_> = agents.iter().map(|name| name.to_string()).collect();
    let kind = PlotKind::HeatMap { rows: names.clone(), columns: names, values: values.collect() };
    let (name, title) = (format!("exposure_{}", arm.name), cell.qualify(&arm.name));
    Some(plot(&name, &title, ["source", "reader"], kind))
}

/// The first metrics against each swept param, for each setting of the others.
pub fn sweeps(results: &Results) -> Section {
    let columns = aggregate::columns(results);
    let params = results.study.cells.iter().take(1).flat_map(|cell| cell.params.keys());
    let mut blocks = Vec::new();
    for column in columns.iter().filter(|column| !column.is_series).take(SWEPT_METRICS) {
        params.clone().for_each(|param| blocks.extend(curves(results, column, param)));
    }
    let hidden = blocks.drain(blocks.len().min(MAX_SWEEP_PLOTS)..).count();
    let note = format!("{hidden} more are not drawn; tables/metrics.csv has their figures.");
    blocks.extend((hidden > 0).then_some(Block::Paragraph(note)));
    section("Sweeps", "", blocks)
}

fn curves(results: &Results, column: &aggregate::Column, param: &str) -> Vec<Block> {
    let mut slices: Vec<(String, Vec<(&Cell, &Summary)>)> = Vec::new();
    for (cell, summary) in results.summaries() {
        let others = cell.params.iter().filter(|(name, _)| *name != param);
        let others = others.map(|(name, value)| format!(", {name}={}", Cell::param_text(value)));
        let others: String = others.collect();
        match slices.iter_mut().find(|(known, _)| *known == others) {
            Some((_, cells)) => cells.push((cell, summary)),
            None => slices.push((others, vec![(cell, summary)])),
        }
    }
    let chart = |(others, cells): (String, Vec<(&Cell, &Summary)>)| {
        let values = || cells.iter().map(|(cell, _)| &cell.params[param]);
        let numbers: Option<Vec<f64>> = values().map(serde_json::Value::as_f64).collect();
        let mut series: Vec<_> = (cells[0].0.arms.iter())
            .map(|arm| Series { label: arm.name.to_string(), points: Vec::new() })
            .collect();
        for (position, (cell, summary)) in cells.iter().enumerate() {
            let x = numbers.as_ref().map_or(position as f64, |numbers| numbers[position]);
            for line in summary.overall() {
                series[line.arm].points.push(Point { x, y: column.of(cell, line) });
            }
        }
        series.iter_mut().for_each(|it| it.points.sort_by(|one, other| one.x.total_cmp(&other.x)));
        let categories = values().filter(|_| numbers.is_none()).map(Cell::param_text).collect();
        let (name, title) = (
            format!("sweep_{param}_{}", column.title),
            format!("{} by {param}{others}", column.title),
        );
        lines((&name, &title, [param, &column.title]), series, categories)
    };
    slices.into_iter().filter(|(_, cells)| cells.len() > 1).flat_map(chart).collect()
}
