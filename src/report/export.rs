//! A run as flat tables, for data frames, as a file of JSON lines for each method, or as training rows.

mod by_method;
mod chat;
mod columns;
mod file;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::diagnostic::{Console, Error};
use crate::record::{OutputFolder, Overwrite, Record, StoredRun, Trial};
use by_method::export_by_method;
use chat::export_chat;
use columns::ExportColumns;
use file::{ExportRow, TableFile, TableFormat};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum ExportTable {
    Results,
    Messages,
    Exposures,
    /// Written only for a run that has any
    Rewrites,
}

impl ExportTable {
    fn name(self) -> &'static str {
        match self {
            Self::Results => "results",
            Self::Messages => "messages",
            Self::Exposures => "exposures",
            Self::Rewrites => "rewrites",
        }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ExportFormat {
    #[default]
    Parquet,
    Csv,
    /// The lines of predictions.jsonl, as raw/METHOD.jsonl
    Jsonl,
    /// Each message's prompt and reply as a training row, with its grade, in chat.jsonl
    Chat,
}

/// Gives the files that it wrote. It writes every table unless `tables` names some.
pub fn export(
    run: &StoredRun,
    out: &Path,
    format: ExportFormat,
    tables: &[ExportTable],
    overwrite: &Overwrite,
    console: &impl Console,
) -> Result<Vec<PathBuf>, Error> {
    if !tables.is_empty() && matches!(format, ExportFormat::Jsonl | ExportFormat::Chat) {
        return Err(Error::usage("`--table` needs `--format parquet` or `--format csv`"));
    }
    let setup = &run.setup;
    for caveat in run.caveats() {
        console.warning(&caveat);
    }
    if setup.is_simulated() {
        console.warning("this run's agents are simulated");
    }
    if setup.may_stop_early() {
        console.warning(
            "this run was allowed to stop early, so ordinary significance tests on it are not valid",
        );
    }
    if let Some(shard) = setup.shard {
        console.warning(&format!("this is only shard {shard} of a run"));
    }
    let mut outputs = OutputFolder::new(out, "export", overwrite);
    let paths = match format {
        ExportFormat::Parquet => export_tables(run, &mut outputs, TableFormat::Parquet, tables)?,
        ExportFormat::Csv => export_tables(run, &mut outputs, TableFormat::Csv, tables)?,
        ExportFormat::Jsonl => export_by_method(run, &mut outputs)?,
        ExportFormat::Chat => vec![export_chat(run, &mut outputs, console)?],
    };
    outputs.finish()?;
    Ok(paths)
}

fn export_tables(
    run: &StoredRun,
    outputs: &mut OutputFolder,
    format: TableFormat,
    chosen: &[ExportTable],
) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    let columns = ExportColumns::new(setup);
    let mut tables = ExportTable::value_variants().to_vec();
    tables.retain(|table| chosen.is_empty() || chosen.contains(table));
    let mut create = |table: ExportTable| {
        let name = format!("{}.{}", table.name(), format.extension());
        TableFile::create(outputs, &name, columns.headings(table), format)
    };
    let mut files = BTreeMap::new();
    for table in tables.iter().filter(|table| **table != ExportTable::Rewrites) {
        files.insert(*table, create(*table)?);
    }

    let mut unfinished = setup.trials().filter(|trial| run.outline(*trial).is_none()).peekable();
    let unfinished_row = |trial| vec![columns.result_row(setup, trial, None)];
    let rows_of = |record: &Record| {
        let rows = tables.iter().map(|table| (*table, columns.rows(*table, setup, record)));
        (record.trial, rows.filter(|(_, rows)| !rows.is_empty()).collect())
    };
    let write = |(trial, rows_by_table): (Trial, Vec<(ExportTable, Vec<ExportRow>)>)| {
        if let Some(results) = files.get_mut(&ExportTable::Results) {
            while let Some(earlier) = unfinished.next_if(|earlier| *earlier < trial) {
                results.add(unfinished_row(earlier))?;
            }
        }
        for (table, rows) in rows_by_table {
            match files.entry(table) {
                Entry::Occupied(file) => file.into_mut().add(rows)?,
                Entry::Vacant(place) => place.insert(create(table)?).add(rows)?,
            }
        }
        Ok(())
    };
    if tables == [ExportTable::Results] {
        run.read_summaries(setup.trials(), rows_of, write)?;
    } else {
        run.read_records(setup.trials(), |record| rows_of(&record), write)?;
    }
    if let Some(results) = files.get_mut(&ExportTable::Results) {
        unfinished.try_for_each(|trial| results.add(unfinished_row(trial)))?;
    }
    files.into_values().map(TableFile::close).collect()
}
