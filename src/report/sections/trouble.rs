//! Each method's replies and decisions that went wrong without failing their task.

use super::results::Results;
use crate::record::Table;
use crate::report::SweepTable;
use crate::run::{TROUBLES, Troubles};

pub fn total(results: &Results) -> Troubles {
    let mut total = Troubles::default();
    results.details.methods.iter().flatten().for_each(|method| total.add(method.troubles));
    total
}

/// Only in a file, if nothing went wrong.
pub fn table(results: &Results) -> Table {
    let kinds = TROUBLES.iter().map(|kind| kind.name.replace(' ', "_"));
    let titles = ["replies", "repaired", "results"].map(String::from).into_iter().chain(kinds);
    let heading = ("trouble", "Trouble with replies and decisions.");
    let mut rows = SweepTable::new(results.study, heading, &["method"], titles);
    for (cell, methods) in results.study.cells.iter().zip(&results.details.methods) {
        for (arm, method) in cell.arms.iter().zip(methods) {
            let Troubles { replies, repaired, results, counts } = method.troubles;
            let counts = [replies, repaired, results].into_iter().chain(counts);
            rows.push(cell, [&*arm.name], counts.map(Into::into));
        }
    }
    let total = total(results);
    if total.found().next().is_none() && total.repaired == 0 { rows.file() } else { rows.table() }
}

pub fn remedies(results: &Results) -> Vec<String> {
    let total = total(results);
    let found = total.found();
    found
        .map(|(kind, count)| {
            format!("{} ({count}): {}", capitalised(kind.name), kind.remedy.replace('`', ""))
        })
        .collect()
}

fn capitalised(name: &str) -> String {
    let (first, rest) = name.split_at(1);
    first.to_uppercase() + rest
}
