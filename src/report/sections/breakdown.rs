//! Results by the values of a metadata column.

use super::results::Results;
use super::{aggregate, leaderboard};
use crate::language::compile::COLUMNS;
use crate::language::plan::Cell;
use crate::measure::{Line, MetricSheet, TaskSample, lines_about};
use crate::record::{Block, Section, TableCell};
use crate::report::SweepTable;

pub fn sections(results: &Results) -> Vec<Section> {
    let mut columns: Vec<&String> = Vec::new();
    for column in results.study.cells.iter().flat_map(|cell| &cell.by) {
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    columns.into_iter().map(|column| section(results, column)).collect()
}

fn section(results: &Results, column: &str) -> Section {
    let (study, figures) = (results.study, aggregate::columns(results));
    let is_taken = COLUMNS.contains(&column)
        || column == "accuracy"
        || figures.iter().any(|figure| figure.title == column);
    let title = if is_taken { format!("metadata_{column}") } else { column.to_owned() };
    // It names a file.
    let name = format!("by_{}", title.replace(|c: char| !c.is_alphanumeric(), "_"));
    let keys = ["method", &title];
    let heading =
        (&*format!("{name}_accuracy"), &*format!("Accuracy by {column}, with 95% intervals."));
    let mut shown = SweepTable::new(study, heading, &keys, ["n", "failed", "accuracy"]);
    let titles = ["n", "failed"].into_iter().chain(figures.iter().map(|figure| &*figure.title));
    let mut all =
        SweepTable::new(study, (&name, &format!("Every figure by {column}.")), &keys, titles);
    for (cell, (sheet, _)) in study.cells.iter().zip(&results.cells) {
        for (value, line) in lines(cell, sheet, column) {
            let keys = [&*cell.arms[line.arm].name, &value];
            let counts = || [line.decided, line.failed].map(TableCell::from).into_iter();
            shown.push(cell, keys, counts().chain([leaderboard::accuracy(cell, &line).into()]));
            all.push(
                cell,
                keys,
                counts().chain(figures.iter().map(|figure| figure.of(cell, &line).into())),
            );
        }
    }
    super::section(
        &format!("By {column}"),
        "",
        vec![Block::Table(shown.table()), Block::Table(all.file())],
    )
}

/// Each method's figures for each value, over all seeds.
fn lines(cell: &Cell, sheet: &MetricSheet, column: &str) -> Vec<(String, Line)> {
    let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
    for (place, task) in sheet.tasks.iter().enumerate() {
        let value = Cell::group_of(&cell.tasks[*task], column);
        match groups.iter_mut().find(|(known, _)| *known == value) {
            Some((_, places)) => places.push(place),
            None => groups.push((value, vec![place])),
        }
    }
    let number = |value: &str| value.parse().unwrap_or(f64::INFINITY);
    groups
        .sort_by(|(one, _), (other, _)| number(one).total_cmp(&number(other)).then(one.cmp(other)));
    let of_group = |(value, places): (String, Vec<usize>)| {
        let lines = lines_about(cell, sheet, &TaskSample::new(sheet, places));
        lines.into_iter().map(move |line| (value.clone(), line))
    };
    groups.into_iter().flat_map(of_group).collect()
}
