//! The most calls that a method can make, for hover.

use std::collections::BTreeMap;

use super::workspace::CheckedFile;
use crate::diagnostic::{Diagnostic, count};
use crate::language::eval::Globals;
use crate::language::plan::{StudyPurpose, on_stand_ins, resolve};
use crate::language::value::ItemId;
use crate::record::Selection;

/// If no experiment runs a method, its calls are shown for panels of these sizes.
const PANEL_SIZES: [usize; 2] = [3, 5];

/// A list in Markdown, or `None` if nothing can be said.
pub fn most_calls(file: &CheckedFile, method: ItemId) -> Option<String> {
    // Bounding a program that has errors might never end.
    if file.diagnostics.iter().any(Diagnostic::is_error) {
        return None;
    }
    let mut lines = in_experiments(file, method);
    if lines.is_empty() {
        lines = PANEL_SIZES.iter().filter_map(|size| on_panel(file, method, *size)).collect();
    }
    if lines.is_empty() {
        return None;
    }
    Some(format!("Worst case for one task:\n\n{}", lines.concat()))
}

/// A line for each row that runs the method, with the most calls that it makes in any cell.
fn in_experiments(file: &CheckedFile, method: ItemId) -> Vec<String> {
    let program = &file.program;
    let studies = program
        .experiments()
        .filter(|(id, _)| program.reachable([*id]).contains(&method))
        .filter_map(|(id, _)| {
            resolve(
                program,
                id,
                StudyPurpose::Run,
                Selection::default(),
                &file.loader,
                &mut Vec::new(),
            )
        });
    let mut rows = BTreeMap::<_, f64>::new();
    for study in studies {
        for arm in study.cells.iter().flat_map(|cell| &cell.arms) {
            if arm.method.as_closure().is_some_and(|closure| closure.item == method) {
                let most = rows.entry((study.setup.name.clone(), arm.name.clone())).or_default();
                *most = most.max(arm.calls_per_task);
            }
        }
    }
    rows.iter()
        .map(|((study, row), calls)| line(*calls, &format!("as `{row}` in `{study}`")))
        .collect()
}

fn on_panel(file: &CheckedFile, method: ItemId, size: usize) -> Option<String> {
    let worst = on_stand_ins(&Globals::new(file.program.clone()), method, size, false)?.ok()?;
    Some(line(worst.cost.calls, &format!("on {size} agents, with the default arguments")))
}

fn line(calls: f64, setting: &str) -> String {
    format!("- {} {setting}\n", count(calls as usize, "call"))
}
