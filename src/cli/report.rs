//! `cider report`: writes a run's report again, from what it stored.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::mlflow::Tracking;
use crate::diagnostic::{Console, Error};
use crate::integrations::mlflow::LoggedRun;
use crate::measure::figures_from_records;
use crate::migrate::open_run;
use crate::report::rewrite_report;
use crate::report::sections::ReportInput;

#[derive(clap::Args)]
pub struct ReportArguments {
    /// The run's directory
    directory: PathBuf,
    #[command(flatten)]
    tracking: Tracking,
    #[command(flatten)]
    force: Force,
}

pub fn run(ReportArguments { directory, tracking, force }: ReportArguments) -> Result<(), Error> {
    let terminal = Terminal::new()?;
    let run = open_run(&directory)?;
    let figures = match &run.figures {
        Some(figures) => figures,
        None => &figures_from_records(&run)?,
    };
    let report = rewrite_report(&run, figures, &force.into(), &terminal)?;
    let input = ReportInput::of(&run, figures);
    tracking.log(
        &LoggedRun {
            directory: &directory,
            manifest: &run.manifest,
            input,
            report_files: &report.file_names(),
        },
        &terminal,
    );
    terminal.print(&report.text)?;
    terminal.note(&format!("wrote {}", directory.join("report.html").display()));
    Ok(())
}
