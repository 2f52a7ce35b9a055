//! A run as three flat tables, for data frames, or as a file of JSON lines for each method.

mod by_method;
mod columns;
mod file;

use std::path::{Path, PathBuf};

use crate::diagnostic::{Console, Error};
use crate::record::{Record, StoredRun, files};
use by_method::export_by_method;
use columns::ExportColumns;
use file::{TableFile, TableFormat};

const TABLE_NAMES: [&str; 3] = ["results", "messages", "exposures"];

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ExportFormat {
    #[default]
    Parquet,
    Csv,
    /// The lines of predictions.jsonl, as raw/METHOD.jsonl
    Jsonl,
}

/// Gives the files that it wrote.
pub fn export(
    run: &StoredRun,
    out: &Path,
    format: ExportFormat,
    console: &impl Console,
) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    for caveat in run.caveats() {
        console.warning(&caveat);
    }
    if setup.is_simulated() {
        console.warning("this run's agents are simulated");
    }
    if setup.may_stop_early() {
        console.warning("this run was free to stop early, so ordinary tests of it do not hold");
    }
    if let Some(shard) = setup.shard {
        console.warning(&format!("this is only shard {shard} of a run"));
    }
    match format {
        ExportFormat::Parquet => export_tables(run, out, TableFormat::Parquet),
        ExportFormat::Csv => export_tables(run, out, TableFormat::Csv),
        ExportFormat::Jsonl => export_by_method(run, out),
    }
}

fn export_tables(run: &StoredRun, out: &Path, format: TableFormat) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    let columns = ExportColumns::new(setup);
    let paths = TABLE_NAMES.map(|name| out.join(format!("{name}.{}", format.extension())));
    let mut files = Vec::new();
    for (path, headings) in paths.iter().zip(columns.headings()) {
        files.push(TableFile::create(path, headings, format)?);
    }
    let mut unfinished = setup.trials().filter(|trial| run.outline(*trial).is_none()).peekable();
    let digest = |record: Record| (record.trial, columns.rows(setup, &record));
    run.read_records(setup.trials(), digest, |(trial, tables)| {
        while let Some(earlier) = unfinished.next_if(|earlier| *earlier < trial) {
            files[0].add(vec![columns.result_row(setup, earlier, None)])?;
        }
        files.iter_mut().zip(tables).try_for_each(|(file, rows)| file.add(rows))
    })?;
    for trial in unfinished {
        files[0].add(vec![columns.result_row(setup, trial, None)])?;
    }
    let drafts: Result<Vec<_>, _> = files.into_iter().map(TableFile::close).collect();
    files::put_all_in_place(&drafts?)?;
    Ok(paths.into())
}
