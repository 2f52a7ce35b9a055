//! Joins the shards of an earlier release with their results as they are, where today's rules would
//! give others. The whole is then a run of that release.

use std::sync::Arc;

use serde_json::Value as Json;

use super::chunk::ChunkBuilder;
use super::concealment::inputs_without_headers;
use super::invocation::Invocation;
use super::schedule::chunks;
use super::writer::RunWriter;
use super::{EndedRun, SecondRun};
use crate::diagnostic::Error;
use crate::measure::{FigureMaker, Measurement};
use crate::models::broker::Counts;
use crate::record::{MANIFEST, Record, RunDirectory, Setup, StoredRun, Trial, files};
use crate::report::sections::SampleCandidates;

const RESULTS_PER_CHUNK: usize = 64;
const NO_ANALYSES: &str = "An earlier release made the shards of this run, and their results are joined as they are. \
    Any analyses are left out; cider regrade makes them, under today's rules.";

pub fn join_as_stored(
    shards: &[StoredRun],
    directory: &RunDirectory,
    invocation: &Invocation,
) -> Result<EndedRun, Error> {
    let setup = joined_setup(shards)?;
    let mut inputs = inputs_without_headers(&shards[0])?;
    inputs.manifest.selection.shard = None;
    // Even the same shards, merged by their own release, have more than this would give.
    if directory.path.join(MANIFEST).exists() && !directory.overwrite.force {
        return Err(RunDirectory::taken(&directory.path, "a finished run"));
    }
    RunDirectory::check_free_for(&directory.path, &inputs.manifest, &directory.overwrite)?;
    let manifest = directory.begin(&inputs, &setup, &[])?;

    // Only for the `overall` of its metrics.
    let second = SecondRun::without_replies(&shards[0], manifest.selection.clone()).ok();
    let study = second
        .map(|second| second.runner.study)
        .filter(|study| has_the_metrics_of(&study.setup, &setup));
    let figures = FigureMaker::new(&setup, study.as_ref()).without_analyses();
    let folder = directory.under_way();
    let fit_records = match setup.file_of_fits() {
        Some(name) => files::read(&shards[0].directory.join(name))?,
        None => Vec::new(),
    };
    let mut writer = RunWriter::new(&folder, &setup, figures, &fit_records)?;
    let candidates = SampleCandidates::of(&setup);
    for trials in chunks(setup.trials(), RESULTS_PER_CHUNK) {
        let mut chunk = ChunkBuilder::new(trials.len());
        for record in records_of(&trials, shards, &setup)? {
            chunk.add(&setup, &candidates, &record, Measurement::of_record(&record));
        }
        writer.add(chunk.finish()?)?;
    }
    let counts = Counts::default();
    let staged = writer
        .finish(&manifest, |failed| invocation.metadata(&setup, &manifest, &counts, failed))?;
    let sources = study.map(|study| study.program.sources.clone()).unwrap_or_default();
    Ok(EndedRun {
        setup,
        manifest,
        staged,
        counts,
        call_warnings: Vec::new(),
        sources,
        directory: directory.path.clone(),
    })
}

/// A metric whose values one shard lacks has none in the whole.
fn joined_setup(shards: &[StoredRun]) -> Result<Setup, Error> {
    let mut setup = Setup { shard: None, ..shards[0].setup.clone() };
    for shard in shards {
        if shard.setup.shard.is_none() || !shard.setup.has_the_cells_of(&setup) {
            let message = format!(
                "the source of {} no longer runs, so its place among the shards is not known",
                shard.directory.display()
            );
            return Err(
                Error::wrong(message).help("`cider export` gives each shard's results as a table")
            );
        }
        for (cell, shards_cell) in setup.cells.iter_mut().zip(&shard.setup.cells) {
            for (metric, shards_metric) in
                Arc::make_mut(cell).metrics.iter_mut().zip(&shards_cell.metrics)
            {
                metric.is_unrecorded |= shards_metric.is_unrecorded;
            }
        }
    }
    setup.notices.push(NO_ANALYSES.into());
    Ok(setup)
}

fn has_the_metrics_of(setup: &Setup, other: &Setup) -> bool {
    fn names(setup: &Setup) -> impl Iterator<Item = &String> {
        setup.cells.iter().flat_map(|cell| &cell.metrics).map(|metric| &metric.name)
    }
    setup.has_the_cells_of(other) && names(setup).eq(names(other))
}

/// In order, without the values of metrics that are not recorded.
fn records_of(trials: &[Trial], shards: &[StoredRun], setup: &Setup) -> Result<Vec<Record>, Error> {
    let mut records = Vec::new();
    for shard in shards {
        records.extend(shard.records(trials.iter().copied())?);
    }
    records.sort_by_key(|record| record.trial);
    for record in &mut records {
        let values = record.metrics.iter_mut().zip(&setup.cells[record.trial.cell].metrics);
        for (value, _) in values.filter(|(_, metric)| metric.is_unrecorded) {
            *value = Json::Null;
        }
    }
    Ok(records)
}
