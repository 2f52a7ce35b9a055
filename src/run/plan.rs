//! What a run can cost at most, without calling a model.

mod fits;
mod gaps;
mod power;
mod reach;
mod rehearsal;
mod savings;

use serde_json::{Value as Json, json};

pub use gaps::gap_listing;
pub use rehearsal::Focus;

use self::savings::CacheSaving;
use super::fit::StoredFits;
use super::{PreparedRun, Runner};
use crate::diagnostic::{Error, count};
use crate::language::plan::{PlannedCost, ProgramToStart, Study};
use crate::models::CallOptions;
use crate::record::Inputs;
use crate::report::SweepTable;
use crate::report::document::in_words;

pub struct PlanSummary {
    study: Study,
    /// After sharing and the cache.
    remaining: PlannedCost,
    cache_saving: CacheSaving,
}

impl PlanSummary {
    pub fn new(prepared: PreparedRun, call_options: &CallOptions) -> Result<Self, Error> {
        let (mut runner, inputs) = runner_that_looks(prepared, call_options)?;
        let of_fits = remaining_cost_of_fits(&mut runner, &inputs)?;
        let remaining = of_fits + runner.remaining_cost()?;
        let cache_saving = CacheSaving::estimate(&runner)?;
        Ok(Self { study: runner.study, remaining, cache_saving })
    }

    pub fn text(&self) -> String {
        text(&self.study, self.remaining, &self.cache_saving)
    }

    pub fn json(&self) -> Json {
        as_json(&self.study, self.remaining, &self.cache_saving)
    }
}

fn runner_that_looks(
    prepared: PreparedRun,
    call_options: &CallOptions,
) -> Result<(Runner, Inputs), Error> {
    let broker = call_options.broker_to_look(&prepared.study, &prepared.directory)?;
    let stored = prepared.stored_replies()?;
    let lack_headers_in_keys = prepared.may_reuse_keys_without_headers();
    let mut runner = Runner::new(prepared.study, broker, stored);
    runner.earlier.lack_headers_in_keys = lack_headers_in_keys;
    Ok((runner, prepared.inputs))
}

/// The most that the fits still cost. If the cache has all of their replies, `runner` gets their values.
fn remaining_cost_of_fits(runner: &mut Runner, inputs: &Inputs) -> Result<PlannedCost, Error> {
    let worst = runner.study.worst_case_of_fits();
    let most_calls = worst.calls as u64;
    // Simulated replies are never cached, and to look for them would be to run them.
    if !runner.study.fits.iter().any(|fit| fit.calls_out()) {
        return Ok(worst.scaled_to(most_calls as f64));
    }
    let calls_left = match runner.stored_fits(inputs)? {
        StoredFits::Whole(fitted) => {
            let local = fitted.calls.local as u64;
            runner.adopt(*fitted);
            local.min(most_calls)
        }
        StoredFits::Incomplete { calls, .. } => most_calls.saturating_sub(calls.real as u64),
    };
    Ok(worst.scaled_to(calls_left as f64))
}

/// The study with the values of its fits, if those can be had without a call to a real model.
pub fn with_stored_fits(prepared: PreparedRun, call_options: &CallOptions) -> Result<Study, Error> {
    if !prepared.study.awaits_fits() {
        return Ok(prepared.study);
    }
    let (runner, inputs) = runner_that_looks(prepared, call_options)?;
    Ok(match runner.stored_fits(&inputs)? {
        StoredFits::Whole(fitted) => fitted.study,
        StoredFits::Incomplete { .. } => runner.study,
    })
}

fn text(study: &Study, remaining: PlannedCost, cache_saving: &CacheSaving) -> String {
    let titles = ["tasks", "seeds", "calls per task", "calls", "tokens", "dollars"];
    let caption = "This is the most that each method can cost.";
    let mut rows = SweepTable::new(&study.setup, "", caption, &["method"], titles);
    let mut extra = PlannedCost::default();
    for cell in &study.cells {
        for arm in &cell.arms {
            let figures = [
                study.planned_tasks(cell).len().into(),
                study.planned_seeds(cell).len().into(),
                (arm.calls_per_task as usize).into(),
                (arm.worst.calls as usize).into(),
                (arm.worst.tokens() as usize).into(),
                arm.worst.usd().into(),
            ];
            rows.push(&cell.params, [&*arm.name], figures);
            extra = extra + arm.worst_extra;
        }
    }
    let mut lines = vec![size(study), rows.table().for_terminal()];
    lines.extend(fits::summary(study));
    if extra.calls > 0.0 {
        lines.push(format!("For {}: {}", extra_work(study), describe_cost(extra)));
    }
    lines.push(format!("In all: {}", describe_cost(study.worst_case())));
    if remaining.calls.round() < study.worst_case().calls.round() {
        let cost = describe_cost(remaining);
        lines.push(format!("Without the calls that are shared or already cached: at most {cost}"));
    }
    lines.extend(savings::summary(study, remaining, cache_saving));
    lines.push("The number of calls is an upper bound.".into());
    lines.push(
        "Tokens and dollars are estimates, in which every reply uses all of `max_tokens`.".into(),
    );
    if study.is_simulated() {
        lines.push(
            "Calls to simulated agents are counted, but they are free and never cached.".into(),
        );
    }
    lines.extend(gaps::summary(study));
    lines.extend(power::summary(study));
    lines.push(String::new());
    lines.extend(reach::summary(study));
    for start in study.starts() {
        lines.push(format!("With `--allow-commands`, this starts {start}"));
        if let ProgramToStart::Program(program) = &start
            && !study.fingerprints.covers(program)
        {
            lines.push(
                "  Not all of its code can be found, so its replies are reused only within this \
                 run's directory."
                    .into(),
            );
        }
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn size(study: &Study) -> String {
    let results = count(study.setup.trial_count(), "result");
    let sweep = match study.cells.len() {
        1 => String::new(),
        cells => format!(", in a sweep of {cells} cells"),
    };
    format!("The experiment {} will have up to {results}{sweep}.", study.setup.name)
}

/// What makes calls besides the methods themselves, as in "grading and scans".
pub fn extra_work(study: &Study) -> String {
    let cells = || study.cells.iter();
    let arms = || cells().flat_map(|cell| &cell.arms);
    let kinds = [
        ("rewritten messages", arms().any(|arm| arm.has_rewrites)),
        ("grading", cells().any(|cell| cell.grader.is_some())),
        ("injected faults", cells().any(|cell| cell.inject.is_some())),
        ("scans", cells().any(|cell| !cell.scans.is_empty())),
        ("votes of the same cost", arms().any(|arm| arm.vote.is_some())),
        ("analyses", arms().any(|arm| arm.has_analysis_calls)),
    ];
    in_words(kinds.into_iter().filter(|(_, is_present)| *is_present).map(|(kind, _)| kind))
}

fn describe_cost(cost: PlannedCost) -> String {
    let calls = count(cost.calls.round() as usize, "call");
    format!("{calls}, about {:.0} tokens, {}", cost.tokens(), cost.dollars_in_words())
}

fn as_json(study: &Study, remaining: PlannedCost, cache_saving: &CacheSaving) -> Json {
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
        let methods: Vec<_> = methods.collect();
        let tasks = study.planned_tasks(cell).len();
        json!({ "params": cell.params, "seeds": cell.seeds, "tasks": tasks, "methods": methods })
    });
    json!({
        "experiment": study.setup.name,
        "max_calls": remaining.calls as u64,
        "calls_without_sharing": study.worst_case().calls as u64,
        "tokens": remaining.tokens().round() as u64,
        "usd": remaining.usd(),
        "savings": savings::as_json(study, remaining, cache_saving),
        "simulated": study.is_simulated(),
        "files": study.files_read(),
        "private_files": study.private_files,
        "hosts": reach::hosts(study).into_keys().collect::<Vec<_>>(),
        "starts": study.starts().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "fits": fits::as_json(study),
        "cells": cells.collect::<Vec<_>>(),
        "claims": power::as_json(study),
    })
}
