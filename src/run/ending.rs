//! A run that has come to its end, and what is said of it then.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::writer::Staged;
use crate::diagnostic::{Console, Error, ExitStatus, Sources, count};
use crate::measure::OVER_BUDGET;
use crate::models::broker::Counts;
use crate::record::{Manifest, Setup};
use crate::report::sections::{ReportInput, fits_for_scripts};

/// All its files are in `directory`.
pub struct EndedRun {
    pub setup: Setup,
    pub manifest: Manifest,
    pub staged: Staged,
    /// What this process spent.
    pub counts: Counts,
    /// Those about how this process made its calls, which change no result.
    pub call_warnings: Vec<String>,
    /// Those that its faults point into.
    pub sources: Sources,
    pub directory: PathBuf,
}

impl EndedRun {
    pub fn report_input(&self) -> ReportInput<'_> {
        ReportInput::of_finished(&self.setup, &self.staged.figures, &self.manifest)
    }

    /// What `run --format json` prints.
    pub fn summary(&self) -> Json {
        let setup = &self.setup;
        let counts = &self.counts;
        let failed = self.staged.figures.failed();
        let warnings = [&setup.warnings[..], &self.staged.warnings, &self.call_warnings].concat();
        let mut summary = json!({
            "status": if failed == 0 { "complete" } else { "incomplete" },
            "directory": self.directory.to_string_lossy(),
            "experiment": setup.name,
            "simulated": setup.is_simulated(),
            "results": setup.trial_count(),
            "failed": failed,
            "calls_made": counts.made,
            "calls_reused": counts.reused,
            "usd": counts.usd(),
            "warnings": warnings,
        });
        summary["fits"] = fits_for_scripts(setup);
        for (name, value) in self.report_input().for_scripts() {
            summary[name] = value;
        }
        summary
    }

    /// Shows the results, and fails if they are not whole.
    pub fn conclude(&self, console: &impl Console) -> Result<(), Error> {
        console.print(&self.staged.text)?;
        self.require_whole(console)
    }

    pub fn require_whole(&self, console: &impl Console) -> Result<(), Error> {
        let Self { setup, sources, staged, directory, .. } = self;
        for warning in &staged.warnings {
            console.warning(warning);
        }
        let report = directory.join("report.html");
        console.note(&format!(
            "the results are in {}; open {}",
            directory.display(),
            report.display()
        ));

        console.diagnostics(sources, &staged.task_faults);
        console.diagnostics(sources, &staged.metric_faults);
        if !staged.metric_faults.is_empty() {
            return Err(Error::wrong("a metric failed on some results, which are left out of it")
                .help("fix it and run again; no cached reply is paid for twice"));
        }
        let failed = staged.figures.failed();
        if failed == 0 {
            return Ok(());
        }
        for (error, times) in &staged.figures.tally.errors {
            console.warning(&format!("{} failed: {error}", count(*times, "result")));
        }
        let status = if staged.is_unscripted { ExitStatus::Wrong } else { ExitStatus::Incomplete };
        let results = count(setup.trial_count(), "result");
        Err(Error::new(status, format!("the run is incomplete: {failed} of {results} failed"))
            .help(self.way_to_finish()))
    }

    fn way_to_finish(&self) -> &'static str {
        let staged = &self.staged;
        if staged.is_unscripted {
            "add the missing lines to the script"
        } else if staged.figures.tally.errors.iter().any(|(error, _)| error == OVER_BUDGET) {
            "raise the `budget` and run the same command to finish"
        } else if !staged.task_faults.is_empty() {
            "fix the errors above and run again"
        } else {
            "running or submitting it again retries them; first fix any cause that is not temporary"
        }
    }
}
