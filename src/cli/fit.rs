//! `cider fit`: works out an experiment's fits, and runs none of its own tasks.

use super::consent::Consent;
use super::console::Terminal;
use super::study::StudyArguments;
use crate::diagnostic::{Console, Error};
use crate::models::CallOptions;
use crate::record::RunDirectory;
use crate::report::sections::{fits_for_terminal, warnings_of_fits};
use crate::run::Launch;

#[derive(clap::Args)]
pub struct FitArguments {
    #[command(flatten)]
    options: StudyArguments,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(FitArguments { options, consent }: FitArguments) -> Result<(), Error> {
    let request = options.request();
    if request.selection.shard.is_some() || options.batch {
        return Err(Error::usage("a fit cannot be computed with `--shard` or `--batch`"));
    }
    let console = Terminal::new()?;
    let prepared = request.prepare(&console)?;
    if !prepared.study.awaits_fits() {
        return Err(Error::wrong(format!(
            "experiment `{}` uses no fit",
            prepared.study.setup.name
        )));
    }
    let call_options =
        CallOptions { allows_commands: consent.allow_commands, ..options.call_options() };
    let launch = Launch { call_options, ..Launch::default() };
    let directory = RunDirectory::lock(&prepared.directory, &launch.overwrite)?;
    let setup = launch.fit(prepared, &directory, &console)?;
    for warning in warnings_of_fits(&setup) {
        console.warning(&warning);
    }
    console.print(&fits_for_terminal(&setup))
}
