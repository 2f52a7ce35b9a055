//! Each method's replies and decisions that went wrong without failing their task.

use super::ReportInput;
use crate::record::{ArmTally, Event, TROUBLE_KINDS, Table, TableCell, TroubleCounts, TroubleKind};
use crate::report::SweepTable;

pub fn total(input: &ReportInput) -> TroubleCounts {
    let mut total = TroubleCounts::default();
    for tally in input.figures.cells.iter().flat_map(|figures| &figures.tallies) {
        total.add(&tally.troubles);
    }
    total
}

/// If nothing went wrong, it is only written to a file.
pub fn table(input: &ReportInput) -> Table {
    let mut titles = ["replies", "repaired", "results"].map(String::from).to_vec();
    titles.extend(TROUBLE_KINDS.iter().map(|kind| kind.name.replace(' ', "_")));
    let caption = "Problems with replies and decisions, counted for each method.";
    let mut table = SweepTable::new(input.setup, "trouble", caption, &["method"], titles);
    for (cell, figures) in input.cells() {
        for (arm, ArmTally { troubles, .. }) in cell.arms.iter().zip(&figures.tallies) {
            let mut counts =
                vec![troubles.replies, troubles.times(Event::Repaired), troubles.results];
            counts.extend(TROUBLE_KINDS.iter().map(|kind| troubles.times(kind.event)));
            table.push(&cell.params, [arm.name.as_str()], counts.into_iter().map(TableCell::from));
        }
    }
    let total = total(input);
    let had_trouble = total.found().next().is_some() || total.times(Event::Repaired) > 0;
    if had_trouble { table.table() } else { table.file() }
}

/// Only the methods and the kinds of problem that occurred. `None` if none did.
pub fn brief_table(input: &ReportInput) -> Option<Table> {
    let mut table = table(input);
    if table.files_only {
        return None;
    }
    let first_kind = table.columns.len() - TROUBLE_KINDS.len();
    // Only `results` stands between `repaired` and the kinds.
    let repaired = first_kind - 2;
    let counts_problems = |column: usize| column == repaired || column >= first_kind;
    table.rows.retain(|row| {
        let mut cells = row.iter().enumerate();
        cells.any(|(column, cell)| counts_problems(column) && *cell != TableCell::Integer(0))
    });
    Some(table.keeping_columns(|column| !counts_problems(column) || !table.is_all_zero(column)))
}

pub fn remedies(input: &ReportInput) -> Vec<String> {
    let remedy = |(kind, times): (&TroubleKind, usize)| {
        let (initial, rest) = kind.name.split_at(1);
        format!("{}{rest} ({times}): {}", initial.to_uppercase(), kind.remedy.replace('`', ""))
    };
    total(input).found().map(remedy).collect()
}
