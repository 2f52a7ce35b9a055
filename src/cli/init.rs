//! `cider init`: a starter experiment and its data.

use std::path::{Path, PathBuf};

use super::force::Force;
use super::terminal;
use crate::diagnostic::Error;
use crate::record::OutputFolder;

const STARTER: &str = include_str!("../../experiments/quickstart.cider");
const SAMPLE: &str = include_str!("../../data/sample.jsonl");
const EXPERIMENT_FILE: &str = "experiment.cider";
const DATA_FILE: &str = "data/sample.jsonl";
const IGNORED: &str = "/runs\n/.cider-cache\n/.env\n.cider-written\n";

#[derive(clap::Args)]
pub struct InitArguments {
    /// The directory to create the files in
    #[arg(default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: InitArguments) -> Result<(), Error> {
    let InitArguments { directory, force } = arguments;
    let mut outputs = OutputFolder::for_new_files(&directory, &force.into());
    for name in [EXPERIMENT_FILE, DATA_FILE] {
        outputs.check(name, None).map_err(|error| {
            error.help("name an empty directory, as in `cider init study`, or add `--force`")
        })?;
    }
    outputs.add(EXPERIMENT_FILE, STARTER.replace("\"../data/", "\"data/"))?;
    outputs.add(DATA_FILE, SAMPLE)?;
    if !directory.join(".gitignore").exists() {
        outputs.add(".gitignore", IGNORED)?;
    }
    outputs.finish()?;
    let experiment = path_within(&directory, EXPERIMENT_FILE);
    let data = path_within(&directory, DATA_FILE);
    let experiment = experiment.display();
    let data = data.display();
    terminal::print(&format!("Wrote {experiment} and {data}. Next:\n\n  cider run {experiment}\n"))
}

/// Without a leading `./`, since it is shown.
fn path_within(directory: &Path, name: &str) -> PathBuf {
    directory.join(name).components().skip_while(|part| part.as_os_str() == ".").collect()
}
