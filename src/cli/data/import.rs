//! `cider data import`: data files as one file of common rows.

use std::path::PathBuf;

use super::{DataFiles, json_lines, save};
use crate::cli::force::Force;
use crate::cli::terminal;
use crate::diagnostic::Error;
use crate::record::Overwrite;

#[derive(clap::Args)]
pub struct DataImportArguments {
    #[command(flatten)]
    inputs: DataFiles,
    /// Where to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: DataImportArguments) -> Result<(), Error> {
    let DataImportArguments { inputs, out, force } = arguments;
    let Some(out) = out else { return terminal::print(&json_lines(&inputs.read()?)) };
    let extension = out.extension().unwrap_or_default();
    if ["csv", "tsv", "parquet"].iter().any(|other| extension.eq_ignore_ascii_case(other)) {
        return Err(
            Error::usage("imported data is written as JSON lines").help("end `--out` in `.jsonl`")
        );
    }
    let overwrite = Overwrite::from(force).reading(&inputs.files);
    save(&out, &inputs.read()?, "data import", &overwrite)
}
