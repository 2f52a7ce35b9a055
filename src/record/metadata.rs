//! `run_metadata.json`: how a run went. The only file with clock times.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value as Json, json};

use super::Manifest;
use super::manifest::VERSION;
use crate::run::Runner;

pub const METADATA: &str = "run_metadata.json";

pub struct Metadata {
    started: SystemTime,
    /// The command's options that cannot change a result.
    options: Json,
}

impl Metadata {
    pub fn now(options: Json) -> Self {
        Self { started: SystemTime::now(), options }
    }

    /// The other files that the run in `directory` wrote.
    pub fn outputs(directory: &Path) -> Vec<String> {
        serde_json::from_value(stored(directory, "outputs")).unwrap_or_default()
    }

    /// Whether `directory` holds a finished run with no failed task.
    pub fn is_complete(directory: &Path) -> bool {
        stored(directory, "status") == "complete"
    }

    pub(super) fn json(
        &self,
        runner: &Runner,
        manifest: &Manifest,
        failed: usize,
        outputs: &[String],
    ) -> Json {
        let (study, counts, now) = (&runner.study, runner.broker.counts(), SystemTime::now());
        let time = |time| humantime::format_rfc3339_seconds(time).to_string();
        let cells = study.cells.iter().map(|cell| {
            let methods = cell.arms.iter().map(|it| (it.name.to_string(), it.method.to_json()));
            let methods: serde_json::Map<_, _> = methods.collect();
            let tasks = study.tasks(cell).len();
            json!({ "params": cell.params, "seeds": cell.seeds, "tasks": tasks, "methods": methods })
        });
        json!({
            "format_version": VERSION,
            "tool_version": env!("CARGO_PKG_VERSION"),
            "experiment": manifest.experiment,
            "identity": manifest.identity,
            "status": if failed == 0 { "complete" } else { "incomplete" },
            "simulated": study.is_simulated(),
            "results": study.trial_count(),
            "failed": failed,
        "stopped_early": study.stopped_after.get().is_some_and(|blocks| *blocks < study.blocks()),
            "calls_made": counts.made,
            "calls_reused": counts.reused,
            "retries": counts.retries,
            "input_tokens": counts.input_tokens,
            "output_tokens": counts.output_tokens,
            "usd": counts.usd,
            "started": time(self.started),
            "finished": time(now),
            "seconds": now.duration_since(self.started).unwrap_or_default().as_secs_f64(),
            "settings": {
                "file": manifest.entry,
                "set": manifest.overrides,
                "limit": manifest.selection.limit,
                "methods": manifest.selection.methods,
                "tasks": manifest.selection.tasks,
                "shard": manifest.selection.shard,
                "options": self.options,
                "budget": study.budget,
                "models": study.models(),
                "cells": cells.collect::<Vec<_>>(),
            },
            "sha256": { "files": manifest.files, "standard": manifest.standard },
            "outputs": outputs,
        })
    }
}

/// `null` if the run has no readable metadata.
fn stored(directory: &Path, field: &str) -> Json {
    let metadata = fs::read(directory.join(METADATA)).unwrap_or_default();
    serde_json::from_slice::<Json>(&metadata).unwrap_or_default()[field].clone()
}
