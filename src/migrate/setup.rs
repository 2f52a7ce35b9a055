//! The set-up of a run whose source cannot be evaluated any more, from its results and tables alone.

use crate::diagnostic::Loader;

use std::collections::HashMap;
use std::sync::Arc;

use super::predictions::PredictionHead;
use super::tables::{CsvTable, StoredTables};
use crate::data::{Gold, Task, TaskRow};
use crate::record::{
    ArmSetup, CellSetup, Inputs, MetricSetup, ModelOrigin, ModelSetup, NOT_RECORDED, Params, Setup,
    parse_tasks,
};

/// The columns of `aggregate_metrics.csv` that are neither a param nor a metric.
const OTHER_COLUMNS: [&str; 7] =
    ["method", "dataset", "seed", "n", "failed", "fidelity", "simulated"];

pub fn setup_by_reading(inputs: &Inputs, heads: &[PredictionHead], tables: &StoredTables) -> Setup {
    let manifest = &inputs.manifest;
    let mut stored_rows = HashMap::new();
    for tasks in &manifest.tasks {
        let stored = inputs.tasks(&tasks.call, &tasks.paths);
        let rows = stored.and_then(|stored| parse_tasks(&stored.lines).ok());
        for row in rows.unwrap_or_default() {
            stored_rows.insert((row.task.dataset.clone(), row.task.id.clone()), row);
        }
    }
    let cells = heads.chunk_by(|head, next| head.params == next.params);
    let mut setup = Setup {
        name: manifest.experiment.clone(),
        cells: cells.map(|heads| Arc::new(cell_by_reading(heads, &stored_rows, tables))).collect(),
        ..Setup::default()
    };
    if heads.iter().any(|head| head.metadata.simulated) {
        setup.models.push(ModelSetup {
            name: "simulated".into(),
            origin: ModelOrigin::Simulated,
            ..ModelSetup::default()
        });
    }
    // The other shards' tasks are not known, so its own stand for all.
    if let Some(shard) = manifest.selection.shard {
        setup.notices.push(format!("This is only shard {shard} of the tasks."));
    }
    setup
}

fn cell_by_reading(
    heads: &[PredictionHead],
    stored_rows: &HashMap<(String, String), TaskRow>,
    tables: &StoredTables,
) -> CellSetup {
    let by_seed: Vec<_> = heads.chunk_by(|head, next| head.seed == next.seed).collect();
    let by_method: Vec<_> = by_seed[0].chunk_by(|head, next| head.method == next.method).collect();
    let row_of = |head: &PredictionHead| {
        let stored = stored_rows.get(&(head.dataset.clone(), head.id.clone()));
        stored
            .filter(|row| row.gold.answer == head.answer)
            .cloned()
            .unwrap_or_else(|| bare_row(head))
    };
    CellSetup {
        params: heads[0].params.clone(),
        seeds: by_seed.iter().map(|heads| heads[0].seed).collect(),
        tasks: by_method[0].iter().map(row_of).collect(),
        arms: by_method
            .iter()
            .map(|heads| arm_by_reading(&heads[0], tables.get("methods")))
            .collect(),
        metrics: metrics_by_reading(&heads[0].params, tables),
        has_grader: heads.iter().any(|head| head.metadata.grader_verdict.is_some()),
        is_of_earlier_format: true,
        ..CellSetup::default()
    }
}

/// Format 1 kept a task's question only in the user's own file.
fn bare_row(head: &PredictionHead) -> TaskRow {
    let task = Task {
        dataset: head.dataset.clone(),
        id: head.id.clone(),
        question: NOT_RECORDED.into(),
        ..Task::default()
    };
    TaskRow {
        task: Arc::new(task),
        gold: Arc::new(Gold { answer: head.answer.clone(), ..Gold::default() }),
    }
}

fn arm_by_reading(head: &PredictionHead, methods: Option<&CsvTable>) -> ArmSetup {
    let row =
        methods.and_then(|table| table.rows().find(|row| row.text("method") == Some(&head.method)));
    let text = |column| Some(row?.text(column)?.to_owned());
    ArmSetup {
        name: head.method.clone(),
        call: head.method.clone(),
        description: text("description").unwrap_or_default(),
        fidelity: head.metadata.fidelity.clone(),
        source: text("source"),
        deviations: text("deviations"),
        is_simulated: head.metadata.simulated,
        ..ArmSetup::default()
    }
}

/// Each element of a series counts as a metric of its own.
fn metrics_by_reading(params: &Params, tables: &StoredTables) -> Vec<MetricSetup> {
    let is_param = |title: &str| params.contains_key(title.strip_prefix("param_").unwrap_or(title));
    let listed: Vec<_> = tables
        .aggregate
        .figure_titles()
        .filter(|title| !OTHER_COLUMNS.contains(title) && !is_param(title))
        .collect();
    let every_figure: Vec<_> = tables.get("metrics").into_iter().flat_map(CsvTable::rows).collect();
    let mut names = listed.clone();
    for name in every_figure.iter().filter_map(|row| row.text("metric")).chain(["accuracy"]) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let metric_named = |name: &str| {
        let row = every_figure.iter().find(|row| row.text("metric") == Some(name));
        MetricSetup {
            name: name.into(),
            is_listed: listed.contains(&name),
            report_name: Some(name.into()),
            higher_is_better: row
                .and_then(|row| row.text("better"))
                .map(|better| better == "higher"),
            is_mean: name == "accuracy",
            ..MetricSetup::default()
        }
    };
    names.into_iter().map(metric_named).collect()
}
