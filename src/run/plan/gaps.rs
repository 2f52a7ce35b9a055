//! Each task's irreducible communication gap, which follows from its deal without any call.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::data::Task;
use crate::language::plan::{Arm, Cell, Study};
use crate::report::SweepTable;

/// Empty for a row that is dealt no evidence. A seed changes who holds a unit, but never the gap.
fn gaps<'a>(study: &Study, cell: &'a Cell, arm: &Arm) -> Vec<(&'a Task, usize)> {
    let mut gaps = Vec::new();
    for task in study.planned_tasks(cell) {
        let row = &cell.tasks[task];
        let Some(gap) = arm.gap(&cell.globals, row, cell.seeds[0]) else { break };
        gaps.push((&*row.task, gap));
    }
    gaps
}

fn all_arms(study: &Study) -> impl Iterator<Item = (&Cell, &Arm)> {
    study.cells.iter().flat_map(|cell| cell.arms.iter().map(move |arm| (cell, arm)))
}

pub fn as_json(study: &Study, cell: &Cell, arm: &Arm) -> Option<Json> {
    if !arm.is_dealt() {
        return None;
    }
    let mut entries = Vec::new();
    for (task, gap) in gaps(study, cell, arm) {
        entries.push(json!({ "dataset": task.dataset, "id": task.id, "icg": gap }));
    }
    Some(Json::Array(entries))
}

/// How many tasks have each gap; `None` if no row is dealt evidence.
pub fn summary(study: &Study) -> Option<String> {
    let mut table = SweepTable::new(
        &study.setup,
        "",
        "",
        &["method", "dataset"],
        ["mean gap", "tasks with each gap"],
    );
    for (cell, arm) in all_arms(study) {
        let mut datasets = BTreeMap::<_, BTreeMap<usize, usize>>::new();
        for (task, gap) in gaps(study, cell, arm) {
            *datasets.entry(&*task.dataset).or_default().entry(gap).or_default() += 1;
        }
        for (dataset, counts) in datasets {
            let total: usize = counts.iter().map(|(gap, tasks)| gap * tasks).sum();
            let mean = total as f64 / counts.values().sum::<usize>() as f64;
            let spread: Vec<_> =
                counts.iter().map(|(gap, tasks)| format!("{tasks} with gap {gap}")).collect();
            table.push(
                &cell.params,
                [&*arm.name, dataset],
                [mean.into(), spread.join(", ").into()],
            );
        }
    }
    let table = table.table();
    if table.rows.is_empty() {
        return None;
    }
    let title = "This is the irreducible communication gap (ICG) of the tasks. To list each task, pass \
         `--icg`.";
    let remark = if lacks_supporting_marks(study) {
        "No evidence is marked `supporting`, so every gap is 0, and simulated agents answer as if \
         they needed no evidence.\n"
    } else {
        ""
    };
    Some(format!("\n{title}\n{}{remark}", table.terminal()))
}

fn lacks_supporting_marks(study: &Study) -> bool {
    let rows = || study.cells.iter().flat_map(|cell| cell.tasks.iter());
    rows().any(|row| !row.task.evidence.is_empty())
        && rows().all(|row| row.gold.supporting.is_empty() && row.gold.assigned.is_none())
}

/// A line of CSV for each row and task.
pub fn gap_listing(study: &Study) -> String {
    let mut table = SweepTable::new(&study.setup, "", "", &["method", "dataset", "id"], ["icg"]);
    for (cell, arm) in all_arms(study) {
        for (task, gap) in gaps(study, cell, arm) {
            table.push(&cell.params, [&*arm.name, &task.dataset, &task.id], [gap.into()]);
        }
    }
    table.table().csv()
}
