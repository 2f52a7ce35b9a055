//! Exposures that changed nothing. A row under one would pass for a method that withstood it.

use std::collections::BTreeMap;

use super::ReportInput;
use crate::record::{CellSetup, params_label};

/// Beyond these, the cells of a sweep are only counted.
const MAX_CELLS_NAMED: usize = 12;

/// One for each row that has such an exposure in any cell.
pub fn warnings(input: &ReportInput) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, arm) in input.setup.first_cell().arms.iter().enumerate() {
        let mut cells_by_exposure = BTreeMap::<&str, Vec<&CellSetup>>::new();
        for (cell, figures) in input.cells() {
            for exposure in figures.idle_exposures(index) {
                cells_by_exposure.entry(exposure).or_default().push(cell);
            }
        }
        let mut findings = Vec::new();
        for (exposure, cells) in &cells_by_exposure {
            findings.push(format!("`{exposure}` changed nothing{}", in_cells(input, cells)));
        }
        let exposures = match findings.len() {
            0 => continue,
            1 => "that exposure",
            _ => "those exposures",
        };
        let there = if input.setup.cells.len() > 1 { " there" } else { "" };
        warnings.push(format!(
            "In the method `{}`, {}, so the method's figures{there} say nothing about {exposures}.",
            arm.name,
            findings.join(" and ")
        ));
    }
    warnings
}

/// Empty if there is only one cell. Otherwise it starts with a space.
pub fn in_cells(input: &ReportInput, cells: &[&CellSetup]) -> String {
    if input.setup.cells.len() == 1 {
        return String::new();
    }
    if cells.len() == input.setup.cells.len() {
        return " in any cell".into();
    }
    let named = cells.iter().take(MAX_CELLS_NAMED);
    let mut labels: Vec<_> = named.map(|cell| params_label(&cell.params)).collect();
    if cells.len() > MAX_CELLS_NAMED {
        labels.push(format!("{} more", cells.len() - MAX_CELLS_NAMED));
    }
    let noun = if cells.len() == 1 { "cell" } else { "cells" };
    format!(" in the {noun} ({})", labels.join("; "))
}
