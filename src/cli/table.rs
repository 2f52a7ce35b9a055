//! `cider table`: one table for a paper, over runs or bundles.

use std::path::{Path, PathBuf};

use super::console::Terminal;
use super::verify::BundleLimits;
use crate::diagnostic::{Console, Error};
use crate::migrate::open_run;
use crate::record::Bundle;
use crate::record::scratch::Scratch;
use crate::report::{NamedRun, PaperFormat, TableRequest, paper_table};

#[derive(clap::Args)]
pub struct TableArguments {
    /// The directories of finished runs, or bundles
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The metric to show [default: the first metric of the first run]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Groups of columns, outermost first: swept params, `dataset` or `run` [default: all that vary]
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Mark each figure that differs significantly from this method's, by corrected paired tests
    #[arg(long, value_name = "METHOD")]
    against: Option<String>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: PaperFormat,
    #[command(flatten)]
    limits: BundleLimits,
}

pub fn run(arguments: TableArguments) -> Result<(), Error> {
    let TableArguments { runs: paths, metric, columns, against, format, limits } = arguments;
    let console = Terminal::new()?;
    let mut extracted = Vec::new();
    let mut runs = Vec::new();
    for path in &paths {
        let run = if path.is_file() {
            let folder = Scratch::folder_in(&std::env::temp_dir())?;
            let encoder = limits.encoder.clone();
            Bundle { path: path.clone(), max_bytes: limits.max_bytes(), encoder }
                .extract(folder.path())?;
            let run = open_run(folder.path())?;
            extracted.push(folder);
            run
        } else {
            open_run(path)?
        };
        let is_ambiguous =
            paths.iter().filter(|other| short_name(other) == short_name(path)).count() > 1;
        let name = if is_ambiguous { path.display().to_string() } else { short_name(path) };
        runs.push(NamedRun { name, run });
    }
    console.print(&paper_table(
        &runs,
        &TableRequest { metric, columns, against, format },
        &console,
    )?)
}

fn short_name(path: &Path) -> String {
    let name = if path.is_file() { path.file_stem() } else { path.file_name() };
    name.unwrap_or(path.as_os_str()).to_string_lossy().into()
}
