//! What a run can cost at most, without calling a model.

mod gaps;
mod power;
mod rehearsal;

use serde_json::{Value as Json, json};

pub use gaps::gap_listing;
pub use rehearsal::Focus;

use super::{PreparedRun, Runner};
use crate::diagnostic::{Error, count};
use crate::language::plan::{PlannedCost, Study};
use crate::models::CallOptions;
use crate::models::broker::Broker;
use crate::models::store::Cache;
use crate::record::TableCell;
use crate::report::SweepTable;

pub struct PlanSummary {
    study: Study,
    /// After sharing and the cache.
    most_calls: u64,
}

impl PlanSummary {
    pub fn new(prepared: PreparedRun, call_options: &CallOptions) -> Result<Self, Error> {
        let broker =
            Broker::offline(Cache::open_existing(&call_options.cache_of(&prepared.study))?);
        let stored = prepared.stored_replies()?;
        let runner = Runner::new(prepared.study, broker, stored);
        Ok(Self { most_calls: runner.most_calls()?, study: runner.study })
    }

    pub fn text(&self) -> String {
        text(&self.study, self.most_calls)
    }

    pub fn json(&self) -> Json {
        as_json(&self.study, self.most_calls)
    }
}

/// The share of the worst case that is left to pay, taking every call to cost the same.
fn remaining(study: &Study, most_calls: u64) -> PlannedCost {
    let worst = study.worst_case();
    worst.times(most_calls as f64 / worst.calls.max(1.0))
}

fn text(study: &Study, most_calls: u64) -> String {
    let titles = ["tasks", "seeds", "calls/task", "calls", "tokens", "usd"];
    let mut rows = SweepTable::new(&study.setup, "", "", &["method"], titles);
    for cell in &study.cells {
        for arm in &cell.arms {
            let (tasks, worst) = (study.planned_tasks(cell).len(), arm.worst);
            let bounds = [arm.calls_per_task, worst.calls, worst.tokens()].map(|it| it as usize);
            let counts = [tasks, cell.seeds.len()].into_iter().chain(bounds).map(TableCell::from);
            rows.push(&cell.params, [&*arm.name], counts.chain([worst.usd().into()]));
        }
    }
    let amount = |cost: PlannedCost| {
        let usd = cost.dollars_in_words();
        format!(
            "{}, about {:.0} tokens, {usd}",
            count(cost.calls.round() as usize, "call"),
            cost.tokens()
        )
    };
    let extras = study.cells.iter().flat_map(|cell| &cell.arms).map(|it| it.worst_extra);
    let extra = extras.fold(PlannedCost::default(), |sum, extra| sum + extra);
    let (cells, results) =
        (count(study.cells.len(), "cell"), count(study.setup.trial_count(), "result"));
    let lines = [
        Some(format!("Experiment {}: {cells}, {results}. The worst case:", study.setup.name)),
        Some(rows.table().terminal() + "\n"),
        (extra.calls > 0.0).then(|| format!("Grading and analyses add: {}", amount(extra))),
        Some(format!("In all: {}", amount(study.worst_case()))),
        Some(format!("After sharing and the cache: at most {}", amount(remaining(study, most_calls)))),
        Some("Calls are a bound. Tokens and dollars are estimates, with every reply at `max_tokens`.".into()),
        study.is_simulated().then(|| "Simulated agents count as calls, and are never cached.".into()),
        gaps::summary(study),
 power::summary(study),
    ];
    let starts = study
        .starts()
        .into_iter()
        .map(|start| format!("With `--allow-commands`, this starts {start}"));
    lines.into_iter().flatten().chain(starts).map(|line| line + "\n").collect()
}

fn as_json(study: &Study, most_calls: u64) -> Json {
    let cells = study.cells.iter().map(|cell| {
        let methods = cell.arms.iter().map(|arm| {
            json!({
                "method": arm.name,
                "calls_per_task": arm.calls_per_task as u64,
                "max_calls": arm.worst.calls as u64,
                "extra_calls": arm.worst_extra.calls as u64,
                "input_tokens": arm.worst.input_tokens as u64,
                "output_tokens": arm.worst.output_tokens as u64,
                "usd": arm.worst.usd(),
                "icg": gaps::as_json(study, cell, arm),
            })
        });
        let (tasks, methods) = (study.planned_tasks(cell).len(), methods.collect::<Vec<_>>());
        json!({ "params": cell.params, "seeds": cell.seeds, "tasks": tasks, "methods": methods })
    });
    let remaining = remaining(study, most_calls);
    json!({
        "experiment": study.setup.name,
        "max_calls": most_calls,
        "calls_without_sharing": study.worst_case().calls as u64,
        "tokens": remaining.tokens() as u64,
        "usd": remaining.usd(),
        "simulated": study.is_simulated(),
        "starts": study.starts().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "cells": cells.collect::<Vec<_>>(),
        "claims": power::as_json(study),
    })
}
