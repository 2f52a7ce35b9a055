//! The methods side by side, over all seeds.

use super::aggregate::{Column, dataset_name};
use super::results::Results;
use super::{aggregate, charts};
use crate::language::plan::{Cell, Study};
use crate::measure::{Line, Summary};
use crate::record::{Block, Estimate, Section, Table, TableCell};
use crate::report::SweepTable;
use crate::stats::Withheld;

/// More figures with intervals than this do not fit across a page or a terminal.
const FIGURES_ACROSS: usize = 4;

/// The lines of a cell, the most accurate first.
pub fn ranked<'a>(cell: &Cell, lines: impl Iterator<Item = &'a Line>) -> Vec<&'a Line> {
    sorted(lines, |line| accuracy(cell, line).value)
}

/// The best first, by the experiment's first metric if that says which way is better.
fn standings<'a>(cell: &Cell, lines: impl Iterator<Item = &'a Line>) -> Vec<&'a Line> {
    let Some(is_higher) = cell.metrics.first().and_then(|it| it.higher_is_better) else {
        return ranked(cell, lines);
    };
    sorted(lines, |line| line.figures[0].element(0).value * if is_higher { 1.0 } else { -1.0 })
}

fn sorted<'a>(
    lines: impl Iterator<Item = &'a Line>,
    merit: impl Fn(&Line) -> f64,
) -> Vec<&'a Line> {
    let mut lines: Vec<_> = lines.collect();
    // `max` turns a missing figure into the lowest.
    let score = |line: &Line| merit(line).max(f64::NEG_INFINITY);
    lines.sort_by(|one, other| score(other).total_cmp(&score(one)));
    lines
}

pub fn accuracy(cell: &Cell, line: &Line) -> Estimate {
    cell.report_metric("accuracy").map_or(f64::NAN.into(), |it| line.figures[it].element(0))
}

/// A figure without an interval, as of a fixed number of calls, needs no room for one.
fn uncluttered(estimate: Estimate) -> TableCell {
    if estimate.low.is_none() { estimate.value.into() } else { estimate.into() }
}

pub fn tables(results: &Results) -> Vec<Table> {
    let columns = aggregate::columns(results);
    let parts = columns.chunks(FIGURES_ACROSS).chain(columns.is_empty().then_some(&[][..]));
    let table = |(index, columns): (usize, &[Column])| {
        let names = columns.iter().map(|column| &*column.title).collect::<Vec<_>>().join(", ");
        let (caption, counts) = match index {
            0 if results.study.blocks() > 0 => {
                ("Results, with descriptive intervals.", &["n", "failed"][..])
            }
            0 => ("Results, with 95% intervals.", &["n", "failed"][..]),
            _ => (&*format!("Results: {names}."), &["failed"][..]),
        };
        let titles = counts.iter().copied().chain(columns.iter().map(|column| &*column.title));
        let titles = titles.chain((index == 0).then_some("fidelity"));
        let mut rows =
            SweepTable::new(results.study, ("leaderboard", caption), &["method"], titles);
        for (cell, summary) in results.summaries() {
            for line in standings(cell, summary.overall()) {
                let arm = &cell.arms[line.arm];
                let mut values =
                    vec![line.decided.into(), line.failed.into()].split_off(index.min(1));
                values.extend(columns.iter().map(|column| uncluttered(column.of(cell, line))));
                values.extend((index == 0).then(|| arm.fidelity(&cell.globals).into()));
                rows.push(cell, [&*arm.name], values);
                emphasise(&mut rows, columns, cell, summary, line);
            }
        }
        rows.table()
    };
    parts.enumerate().map(table).collect()
}

/// Makes bold what is best in the last row, unless all methods are level there.
fn emphasise(
    rows: &mut SweepTable,
    columns: &[Column],
    cell: &Cell,
    summary: &Summary,
    line: &Line,
) {
    for column in columns {
        let Some(is_higher) = column.higher_is_better(cell) else { continue };
        rows.point(&column.title, is_higher);
        let merit = |line| column.of(cell, line).value * if is_higher { 1.0 } else { -1.0 };
        let (own, others) = (merit(line), || summary.overall().map(merit));
        if others().any(|other| other < own) && !others().any(|other| other > own) {
            rows.embolden(&[&column.title]);
        }
    }
}

/// The listed metrics alone, with the methods in the experiment's order.
fn for_a_paper(results: &Results) -> Table {
    let columns = aggregate::columns(results);
    let heading =
        ("results", "All metrics in one table, with 95% intervals. The best figure is bold.");
    let mut rows =
        SweepTable::new(results.study, heading, &["method"], columns.iter().map(|it| &it.title));
    for (cell, summary) in results.summaries() {
        for line in summary.overall() {
            let values = columns.iter().map(|column| uncluttered(column.of(cell, line)));
            rows.push(cell, [&*cell.arms[line.arm].name], values);
            emphasise(&mut rows, &columns, cell, summary, line);
        }
    }
    rows.file()
}

/// What each metric means, in the words of its declaration.
fn definitions(study: &Study) -> Vec<String> {
    let mut definitions = Vec::new();
    for cell in &study.cells {
        let claimed = cell.claims.iter().map(|claim| &cell.metrics[claim.measure]);
        for measure in cell.metrics.iter().filter(|measure| measure.is_listed).chain(claimed) {
            let better = match measure.higher_is_better {
                Some(true) => " Higher is better.",
                Some(false) => " Lower is better.",
                None => "",
            };
            let doc = study.program.item(measure.closure.item).doc.replace('`', "");
            let doc = if doc.is_empty() { "Its declaration has no description." } else { &doc };
            let definition = format!("{}: {doc}{better}", measure.name);
            definitions.extend((!definitions.contains(&definition)).then_some(definition));
        }
    }
    definitions
}

pub fn section(results: &Results, tables: &[Table]) -> Section {
    let mut blocks: Vec<_> = tables.iter().cloned().map(Block::Table).collect();
    blocks.push(Block::Paragraph(
        "The best figure is bold, whether or not its lead is significant. n counts a method's \
         results on the tasks that all methods finished, over all seeds. Seeds are repeats of the \
         same tasks, so they never count as more tasks in an interval or a test."
            .into(),
    ));
    blocks.push(Block::List(definitions(results.study)));
    blocks.extend(charts::accuracies(results));
    blocks.extend([for_a_paper(results), every_figure(results)].map(Block::Table));
    super::section("Leaderboard", "", blocks)
}

fn every_figure(results: &Results) -> Table {
    let heading = ("metrics", "Every figure over all seeds, and how many results it left out.");
    let titles = ["value", "n", "left_out", "failed", "better", "fidelity", "no_interval"];
    let mut rows =
        SweepTable::new(results.study, heading, &["method", "dataset", "metric"], titles);
    for (cell, summary) in results.summaries() {
        for line in summary.lines.iter().filter(|line| line.seed.is_none()) {
            let arm = &cell.arms[line.arm];
            for (measure, figure) in cell.metrics.iter().zip(&line.figures) {
                for element in 0..figure.estimates.len().max(1) {
                    let suffix = if figure.is_series { format!("_{element}") } else { "".into() };
                    let metric = format!("{}{suffix}", measure.name);
                    let counts = [line.decided - figure.left_out, figure.left_out, line.failed];
                    let values = [figure.element(element).into()].into_iter();
                    let values = values.chain(counts.map(TableCell::from));
                    let better =
                        measure.higher_is_better.map(|it| if it { "higher" } else { "lower" });
                    let values = values.chain([better.into(), arm.fidelity(&cell.globals).into()]);
                    let values = values.chain([figure.withheld.map(Withheld::reason).into()]);
                    rows.push(cell, [&*arm.name, dataset_name(summary, line), &metric], values);
                }
            }
        }
    }
    rows.file()
}

pub fn by_dataset(results: &Results) -> Section {
    let mut datasets: Vec<&String> = Vec::new();
    for dataset in results.summaries().flat_map(|(_, summary)| &summary.datasets) {
        if !datasets.contains(&dataset) {
            datasets.push(dataset);
        }
    }
    let table = |datasets: &[&String]| {
        let titles = datasets.iter().map(|it| it.as_str()).chain(["failed"]);
        let heading = ("by_dataset", "Accuracy on each dataset.");
        let mut rows = SweepTable::new(results.study, heading, &["method"], titles);
        for (cell, summary) in results.summaries() {
            for overall in ranked(cell, summary.overall()) {
                let line = |dataset: &&String| {
                    let key = (None, summary.datasets.iter().position(|it| it == *dataset)?);
                    let mut lines = summary.lines.iter().filter(|it| it.arm == overall.arm);
                    lines.find(|it| (it.seed, it.dataset) == (key.0, Some(key.1)))
                };
                let lines = || datasets.iter().map(line);
                let failed: usize = lines().flatten().map(|line| line.failed).sum();
                let values = lines().map(|it| it.map(|line| accuracy(cell, line)).into());
                let name = &*cell.arms[overall.arm].name;
                rows.push(cell, [name], values.chain([failed.into()]));
            }
        }
        Block::Table(rows.table())
    };
    let parts = datasets.chunks(FIGURES_ACROSS).filter(|_| datasets.len() > 1);
    super::section("By dataset", "", parts.map(table).collect())
}
