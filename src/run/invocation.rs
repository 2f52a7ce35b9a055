//! One start of a command that makes a run, and what `run_metadata.json` says of it.

use std::fs;
use std::time::SystemTime;

use serde_json::{Map, Value as Json, json};

use crate::language::plan::Study;
use crate::models::broker::Counts;
use crate::record::{FORMAT_VERSION, Manifest, RELEASE, Setup};
use crate::stats::Key;

pub struct Invocation {
    started: SystemTime,
    /// The command's options that cannot change a result.
    options: Json,
}

impl Invocation {
    pub fn now(options: Json) -> Self {
        Self { started: SystemTime::now(), options }
    }

    /// Without the list of files, and without what only the source can tell.
    pub fn metadata(
        &self,
        setup: &Setup,
        manifest: &Manifest,
        counts: &Counts,
        failed: usize,
    ) -> Json {
        let now = SystemTime::now();
        let in_words = |time| humantime::format_rfc3339_seconds(time).to_string();
        let cells = setup.cells.iter().map(|cell| {
            let methods: Map<_, _> = cell.arms.iter().map(|arm| (arm.name.clone(), json!(arm.call))).collect();
            json!({ "params": cell.params, "seeds": cell.seeds, "tasks": setup.tasks(cell).len(), "methods": methods })
        });
        json!({
            "format_version": FORMAT_VERSION,
            "tool_version": RELEASE,
            "build": build_stamp(),
            "experiment": manifest.experiment,
            "identity": manifest.identity,
            "status": if failed == 0 { "complete" } else { "incomplete" },
            "simulated": setup.is_simulated(),
            "results": setup.trial_count(),
            "failed": failed,
            "stopped_early": setup.has_stopped_early(),
            "calls_made": counts.made,
            "calls_reused": counts.reused,
            "retries": counts.retries,
            "input_tokens": counts.input_tokens,
            "output_tokens": counts.output_tokens,
            "usd": counts.usd(),
            "started": in_words(self.started),
            "finished": in_words(now),
            "seconds": now.duration_since(self.started).unwrap_or_default().as_secs_f64(),
            "settings": {
                "file": manifest.entry,
                "set": manifest.overrides,
                "limit": manifest.selection.limit,
                "methods": manifest.selection.methods,
                "tasks": manifest.selection.tasks,
                "shard": manifest.selection.shard,
                "options": self.options,
                "cells": cells.collect::<Vec<_>>(),
            },
            "sha256": { "files": manifest.files, "standard": manifest.standard },
        })
    }
}

pub fn add_settings_of(study: &Study, metadata: &mut Json) {
    metadata["settings"]["budget"] = json!(study.budget);
    metadata["settings"]["models"] = json!(study.models());
}

/// Differs between two builds of one version, whose rules may differ too.
pub fn build_stamp() -> String {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let stamp = program.map(|file| (file.len(), file.modified().ok()));
    Key::new("build").text(&format!("{stamp:?}")).hex()
}
