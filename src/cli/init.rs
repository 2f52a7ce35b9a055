//! `cider init`: a starter experiment and its data.

use std::path::PathBuf;

use super::terminal;
use crate::diagnostic::Error;
use crate::record::files;

const STARTER: &str = include_str!("../../experiments/quickstart.cider");
const SAMPLE: &str = include_str!("../../data/sample.jsonl");
const IGNORED: &str = "/runs\n/.cider-cache\n/.env\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write them
    #[arg(default_value = ".")]
    directory: PathBuf,
}

pub fn run(Arguments { directory }: Arguments) -> Result<(), Error> {
    let within =
        |name| directory.join(name).components().skip_while(|it| it.as_os_str() == ".").collect();
    let [experiment, data, ignore]: [PathBuf; 3] =
        ["experiment.cider", "data/sample.jsonl", ".gitignore"].map(within);
    if let Some(taken) = [&experiment, &data].into_iter().find(|path| path.exists()) {
        let failure = Error::wrong(format!("{} already exists", taken.display()));
        return Err(failure.help("name an empty directory, as in `cider init study`"));
    }
    files::write(&experiment, STARTER.replace("\"../data/", "\"data/"))?;
    files::write(&data, SAMPLE)?;
    if !ignore.exists() {
        files::write(&ignore, IGNORED)?;
    }
    let (experiment, data) = (experiment.display(), data.display());
    terminal::print(&format!("Wrote {experiment} and {data}. Next:\n\n  cider run {experiment}\n"))
}
