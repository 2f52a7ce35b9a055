//! Results by the values of a metadata column.

use std::collections::HashMap;

use super::MetricSheet;
use super::summary::rows_about;
use super::task_sample::TaskSample;
use crate::data::group_order;
use crate::language::compile::COLUMNS;
use crate::record::{Block, CellFigures, Section, Setup, TableCell};
use crate::report::SweepTable;
use crate::report::sections::FigureColumn;

/// A section for each column of `by`. `sheets` and `cells` have one for each cell.
pub fn breakdowns(setup: &Setup, sheets: &[MetricSheet], cells: &[CellFigures]) -> Vec<Section> {
    let mut columns: Vec<&String> = Vec::new();
    for column in setup.cells.iter().flat_map(|cell| &cell.by) {
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    let figures = FigureColumn::all(setup, cells);
    columns.into_iter().map(|column| breakdown(setup, sheets, &figures, column)).collect()
}

fn breakdown(
    setup: &Setup,
    sheets: &[MetricSheet],
    figures: &[FigureColumn],
    column: &str,
) -> Section {
    let is_taken = COLUMNS.contains(&column)
        || column == "accuracy"
        || figures.iter().any(|figure| figure.title == column);
    let title = if is_taken { format!("metadata_{column}") } else { column.to_owned() };
    let file_stem = format!("by_{}", title.replace(|letter: char| !letter.is_alphanumeric(), "_"));
    let keys = ["method", &title];
    let caption = format!("Accuracy by {column}, with 95% confidence intervals.");
    let mut brief = SweepTable::new(
        setup,
        &format!("{file_stem}_accuracy"),
        &caption,
        &keys,
        ["n", "failed", "accuracy"],
    );
    let mut titles = vec!["n", "failed"];
    titles.extend(figures.iter().flat_map(FigureColumn::titles));
    let mut full = SweepTable::new(
        setup,
        &file_stem,
        &format!("This table has every figure, by {column}."),
        &keys,
        titles,
    );

    for sheet in sheets {
        let cell = &sheet.cell;
        for (value, places) in places_by_value(sheet, column) {
            let rows = rows_about(sheet, &TaskSample::new(sheet, places), None).rows;
            for row in rows.iter().filter(|row| row.seed.is_none()) {
                let keys = [cell.arms[row.arm].name.as_str(), &value];
                let graded = cell.report_metric("accuracy").map(|metric| row.results_with(metric));
                brief.push(
                    &cell.params,
                    keys,
                    [graded.into(), row.failed.into(), row.accuracy(cell).into()],
                );
                let mut values = vec![row.decided.into(), row.failed.into()];
                values.extend(
                    figures.iter().flat_map(|figure| figure.cells(cell, row, TableCell::from)),
                );
                full.push(&cell.params, keys, values);
            }
        }
    }
    Section::new(
        &format!("By {column}"),
        "",
        vec![Block::Table(brief.table()), Block::Table(full.file())],
    )
}

fn places_by_value(sheet: &MetricSheet, column: &str) -> Vec<(String, Vec<usize>)> {
    let mut groups = HashMap::<String, Vec<usize>>::new();
    for place in 0..sheet.cases.len() {
        groups.entry(sheet.row(place).group(column)).or_default().push(place);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|(one, _), (other, _)| group_order(one, other));
    groups
}
