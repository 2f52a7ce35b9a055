//! `cider data split`: dev and test rows from each dataset.

use std::path::PathBuf;

use super::{DataFiles, announce, json_lines};
use crate::data::split;
use crate::diagnostic::Error;
use crate::record::{OutputFolder, Overwrite};

#[derive(clap::Args)]
pub struct DataSplitArguments {
    #[command(flatten)]
    inputs: DataFiles,
    /// Where to write dev.jsonl and test.jsonl
    #[arg(long, value_name = "DIR", default_value = "splits")]
    out: PathBuf,
    /// The most dev rows per dataset; never more than a third of it
    #[arg(long, value_name = "N", default_value_t = 20)]
    dev: usize,
    /// The most test rows per dataset
    #[arg(long, value_name = "N", default_value_t = 100)]
    test: usize,
    /// The random seed that decides which rows go in which split
    #[arg(long, default_value_t = 42)]
    seed: u64,
    /// Replace a different split that is already there
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: DataSplitArguments) -> Result<(), Error> {
    let DataSplitArguments { inputs, out, dev, test, seed, force } = arguments;
    let split = split(&inputs.read()?, dev, test, seed);
    let parts = [("dev.jsonl", &split.dev), ("test.jsonl", &split.test)];
    // Replacing an earlier split could move into dev what was held out, or into test what was tuned on.
    let overwrite = Overwrite::new(force).reading(&inputs.files);
    let mut outputs = OutputFolder::for_new_files(&out, &overwrite);
    for (name, rows) in parts {
        outputs.add(name, json_lines(rows))?;
    }
    outputs.finish()?;
    for (name, rows) in parts {
        announce(&out.join(name), rows);
    }
    Ok(())
}
