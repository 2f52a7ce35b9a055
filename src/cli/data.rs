//! `cider data`: benchmarks into the common row.

mod fetch;
mod hub;
mod import;
mod split;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use super::terminal;
use crate::data::{
    AnswerSettings, Answers, Columns, DecimalMark, FORMATS, LoadOptions, MappingSyntax, Picker,
    TaskRow, read_rows, repeated_ids, to_common_row,
};
use crate::diagnostic::{Error, ExitStatus, Stream, count, locate};
use crate::record::{Overwrite, files, write_output};

#[derive(clap::Subcommand)]
pub enum DataCommand {
    /// Convert data files to cider's own JSON lines format
    Import(import::DataImportArguments),
    /// Split data at random (seeded) into balanced dev and test sets that share no row
    Split(split::DataSplitArguments),
    /// Download datasets from the Hugging Face Hub
    Fetch(fetch::DataFetchArguments),
}

pub fn run(command: DataCommand) -> Result<(), Error> {
    match command {
        DataCommand::Import(arguments) => import::run(arguments),
        DataCommand::Split(arguments) => split::run(arguments),
        DataCommand::Fetch(arguments) => fetch::run(arguments),
    }
}

#[derive(clap::Args)]
struct DataFiles {
    /// JSONL, JSON, CSV, TSV or Parquet files; text files may be compressed as `.gz`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The file format or benchmark layout, if it is not recognised automatically
    #[arg(long, value_parser = PossibleValuesParser::new(FORMATS))]
    format: Option<String>,
    #[command(flatten)]
    mapping: Mapping,
}

#[derive(clap::Args)]
struct Mapping {
    /// Which columns contain a field of the task, as in `question=Body,Question`
    #[arg(long, value_name = "FIELD=COLUMNS")]
    column: Vec<String>,
    /// How open answers are compared, or `several` for tasks with several correct options
    #[arg(long, value_name = "KIND", value_parser = PossibleValuesParser::new(Answers::names()))]
    answers: Option<String>,
    /// How far a number may be from the answer, as a share of it: 0.01 for 1%
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The decimal mark of the answers
    #[arg(long, value_name = "MARK", value_parser = PossibleValuesParser::new(DecimalMark::NAMES))]
    decimal: Option<String>,
}

impl Mapping {
    fn options(&self) -> Result<LoadOptions, Error> {
        let mut columns = Columns::default();
        for written in &self.column {
            columns
                .add_written(written)
                .map_err(|problem| Error::of(ExitStatus::Usage, problem))?;
        }
        let answers =
            AnswerSettings::new(self.answers.as_deref(), self.tolerance, self.decimal.as_deref())
                .map_err(|problem| Error::of(ExitStatus::Usage, problem))?;
        Ok(LoadOptions {
            columns,
            answers,
            dialect: MappingSyntax::CommandLine,
            ..LoadOptions::default()
        })
    }
}

impl DataFiles {
    /// The rows of every file, in order.
    fn read(&self) -> Result<Vec<TaskRow>, Error> {
        let options = LoadOptions { format: self.format.clone(), ..self.mapping.options()? };
        let mut picker = Picker::default();
        for path in &self.files {
            if path.is_dir() {
                let folder = path.display();
                let all = path.join("*.json");
                return Err(Error::wrong(format!("{folder} is a folder, and files are needed"))
                    .help(format!("name them, as in `cider data import {}`", all.display())));
            }
            // A pipe cannot be read twice.
            let stream: Box<dyn Stream> = if path.is_file() {
                Box::new(File::open(path).map_err(|error| Error::io("read", path, &error))?)
            } else {
                Box::new(Cursor::new(files::read(path)?))
            };
            parse(path, stream, &options, &mut picker)?;
        }
        rows_of(picker)
    }
}

/// Reads one file's rows, prints its notices, and gives the number of its records.
fn parse(
    path: &Path,
    stream: Box<dyn Stream>,
    options: &LoadOptions,
    picker: &mut Picker,
) -> Result<usize, Error> {
    let remarks = read_rows(&path.to_string_lossy(), stream, options, picker)
        .map_err(|problems| Error::in_file(path, problems))?;
    if !remarks.objections.is_empty() {
        return Err(Error::in_file(path, remarks.objections));
    }
    for notice in remarks.notices {
        let notice = locate(path, notice);
        terminal::warning(&notice.message);
        if let Some(help) = &notice.help {
            terminal::help(help);
        }
    }
    Ok(remarks.records)
}

fn rows_of(picker: Picker) -> Result<Vec<TaskRow>, Error> {
    let picked = picker.finish();
    let repeats = repeated_ids(&picked);
    if let Some(&(file, _)) = repeats.first() {
        let own = repeats.into_iter().filter(|(other, _)| *other == file);
        return Err(Error::in_file(Path::new(file), own.map(|(_, problem)| problem)));
    }
    Ok(picked.into_iter().map(|picked| picked.row).collect())
}

fn json_lines(rows: &[TaskRow]) -> String {
    rows.iter().map(|row| to_common_row(row).to_string() + "\n").collect()
}

/// Writes the rows as the output of `command`.
fn save(
    path: &Path,
    rows: &[TaskRow],
    command: &'static str,
    overwrite: &Overwrite,
) -> Result<(), Error> {
    write_output(path, json_lines(rows), command, overwrite)?;
    announce(path, rows);
    Ok(())
}

/// Says how many rows each dataset has in a file that was written.
fn announce(path: &Path, rows: &[TaskRow]) {
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    for row in rows {
        *sizes.entry(&row.task.dataset).or_default() += 1;
    }
    let sizes: Vec<_> = sizes.iter().map(|(dataset, size)| format!("{dataset} {size}")).collect();
    let sizes = if sizes.is_empty() { String::new() } else { format!(" ({})", sizes.join(", ")) };
    terminal::note(&format!("wrote {} to {}{sizes}", count(rows.len(), "row"), path.display()));
}
