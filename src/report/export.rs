//! A run as flat tables, for data frames, as a file of JSON lines for each method, or as training rows.

mod by_method;
mod chat;
mod columns;
mod file;

use std::path::{Path, PathBuf};

use crate::diagnostic::{Console, Error};
use crate::record::{OutputFolder, Overwrite, Record, StoredRun};
use by_method::export_by_method;
use chat::export_chat;
use columns::ExportColumns;
use file::{TableFile, TableFormat};

/// The last is written only for a run that has any.
const TABLE_NAMES: [&str; 4] = ["results", "messages", "exposures", "rewrites"];

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ExportFormat {
    #[default]
    Parquet,
    Csv,
    /// The lines of predictions.jsonl, as raw/METHOD.jsonl
    Jsonl,
    /// Each message's prompt and reply as a training row, with its grade, in chat.jsonl
    Chat,
}

/// Gives the files that it wrote.
pub fn export(
    run: &StoredRun,
    out: &Path,
    format: ExportFormat,
    overwrite: &Overwrite,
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
    let mut outputs = OutputFolder::new(out, "export", overwrite);
    let paths = match format {
        ExportFormat::Parquet => export_tables(run, &mut outputs, TableFormat::Parquet)?,
        ExportFormat::Csv => export_tables(run, &mut outputs, TableFormat::Csv)?,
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
) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    let columns = ExportColumns::new(setup);
    let names = TABLE_NAMES.map(|name| format!("{name}.{}", format.extension()));
    let headings = columns.headings();
    let mut create =
        |table: usize| TableFile::create(outputs, &names[table], headings[table].clone(), format);
    let mut files = (0..names.len() - 1).map(&mut create).collect::<Result<Vec<_>, _>>()?;
    let mut unfinished = setup.trials().filter(|trial| run.outline(*trial).is_none()).peekable();
    let digest = |record: Record| (record.trial, columns.rows(setup, &record));
    run.read_records(setup.trials(), digest, |(trial, tables)| {
        while let Some(earlier) = unfinished.next_if(|earlier| *earlier < trial) {
            files[0].add(vec![columns.result_row(setup, earlier, None)])?;
        }
        if tables.get(files.len()).is_some_and(|rewrites| !rewrites.is_empty()) {
            files.push(create(files.len())?);
        }
        files.iter_mut().zip(tables).try_for_each(|(file, rows)| file.add(rows))
    })?;
    for trial in unfinished {
        files[0].add(vec![columns.result_row(setup, trial, None)])?;
    }
    let written = &names[..files.len()];
    files.into_iter().try_for_each(TableFile::close)?;
    Ok(written.iter().map(|name| outputs.path_of(name)).collect())
}
