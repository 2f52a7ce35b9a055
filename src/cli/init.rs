//! `cider init`: a starter experiment and its data.

use std::path::{Path, PathBuf};

use super::terminal;
use crate::diagnostic::Error;
use crate::record::files;

const STARTER: &str = include_str!("../../experiments/quickstart.cider");
const SAMPLE: &str = include_str!("../../data/sample.jsonl");
const IGNORED: &str = "/runs\n/.cider-cache\n/.env\n";

#[derive(clap::Args)]
pub struct InitArguments {
    /// Where to write them
    #[arg(default_value = ".")]
    directory: PathBuf,
}

pub fn run(arguments: InitArguments) -> Result<(), Error> {
    let InitArguments { directory } = arguments;
    let experiment = path_within(&directory, "experiment.cider");
    let data = path_within(&directory, "data/sample.jsonl");
    let ignore = path_within(&directory, ".gitignore");
    if let Some(taken) = [&experiment, &data].into_iter().find(|path| path.exists()) {
        let error = Error::wrong(format!("{} already exists", taken.display()));
        return Err(error.help("name an empty directory, as in `cider init study`"));
    }
    files::write(&experiment, STARTER.replace("\"../data/", "\"data/"))?;
    files::write(&data, SAMPLE)?;
    if !ignore.exists() {
        files::write(&ignore, IGNORED)?;
    }
    let experiment = experiment.display();
    let data = data.display();
    terminal::print(&format!("Wrote {experiment} and {data}. Next:\n\n  cider run {experiment}\n"))
}

/// Without a leading `./`, since it is shown.
fn path_within(directory: &Path, name: &str) -> PathBuf {
    directory.join(name).components().skip_while(|part| part.as_os_str() == ".").collect()
}
