//! `cider data split`: dev and test rows from each dataset.

use std::path::PathBuf;

use super::{DataFiles, json_lines, save};
use crate::data::split;
use crate::diagnostic::Error;
use crate::record::files;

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
    /// Decides which rows go where
    #[arg(long, default_value_t = 42)]
    seed: u64,
    /// Replace a different split that is already there
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: DataSplitArguments) -> Result<(), Error> {
    let DataSplitArguments { inputs, out, dev, test, seed, force } = arguments;
    let dev_path = out.join("dev.jsonl");
    let test_path = out.join("test.jsonl");
    files::refuse_to_overwrite(&dev_path, &inputs.files)?;
    files::refuse_to_overwrite(&test_path, &inputs.files)?;
    let split = split(&inputs.read()?, dev, test, seed);
    for (path, rows) in [(&dev_path, &split.dev), (&test_path, &split.test)] {
        // Replacing it could move into dev what was held out, or into test what was tuned on.
        if !force && path.is_file() && files::read(path)? != json_lines(rows).as_bytes() {
            let error = Error::wrong(format!("{} holds a different split", path.display()));
            return Err(error.help("name another `--out`, or replace it with `--force`"));
        }
    }
    save(&dev_path, &split.dev)?;
    save(&test_path, &split.test)
}
