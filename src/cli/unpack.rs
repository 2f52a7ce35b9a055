//! `cider unpack`: a bundle as a project, with its replies in the cache.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::terminal;
use super::verify::BundleArguments;
use crate::diagnostic::Error;
use crate::integrations::shell;
use crate::migrate::open_run;
use crate::run::{ORIGINAL, unpack};

#[derive(clap::Args)]
pub struct UnpackArguments {
    #[command(flatten)]
    bundle: BundleArguments,
    /// A new or empty directory [default: the bundle's name without its extension]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: UnpackArguments) -> Result<(), Error> {
    let UnpackArguments { bundle, out, force } = arguments;
    let out = out.unwrap_or_else(|| bundle.path.file_stem().unwrap_or_default().into());
    let command =
        shell::line(unpack(&bundle.into(), &out, &force.into(), open_run, &Terminal::new()?)?)?;
    let folder = shell::line([out.to_string_lossy()])?;
    terminal::print(&terminal::printable(&format!(
        "Unpacked. Add a rule or a metric, and score the same replies for free:\n\n  cd {folder}\n  {command}\n\n\
         The run as it was packed is in {ORIGINAL}, for `cider report` and `cider explain`.\n"
    )))
}
