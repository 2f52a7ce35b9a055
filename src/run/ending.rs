//! A run that has come to its end, and what is said of it then.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{Console, OVER_BUDGET, Runner, Staged};
use crate::diagnostic::{Error, ExitStatus, count};
use crate::record::Manifest;

/// All its files are in `directory`.
pub struct Ended {
    pub runner: Arc<Runner>,
    pub manifest: Manifest,
    pub staged: Staged,
    pub directory: PathBuf,
}

impl Ended {
    /// What `run --format json` prints.
    pub fn summary(&self) -> Json {
        let (study, counts) = (&self.runner.study, self.runner.broker.counts());
        let Staged { failed, findings, warnings, .. } = &self.staged;
        let mut summary = json!({
            "status": if *failed == 0 { "complete" } else { "incomplete" },
            "directory": self.directory.to_string_lossy(),
            "experiment": study.name,
            "simulated": study.is_simulated(),
            "results": study.trial_count(),
            "failed": failed,
            "calls_made": counts.made,
            "calls_reused": counts.reused,
            "usd": counts.usd,
            "warnings": warnings,
        });
        if let (Json::Object(summary), Json::Object(findings)) = (&mut summary, json!(findings)) {
            summary.extend(findings);
        }
        summary
    }

    /// Shows the results, and fails if they are not whole.
    pub fn conclude(&self, console: &impl Console) -> Result<(), Error> {
        console.print(&self.staged.text)?;
        self.require_whole(console)
    }

    pub fn require_whole(&self, console: &impl Console) -> Result<(), Error> {
        let (study, Self { staged, directory, .. }) = (&self.runner.study, self);
        staged.warnings.iter().for_each(|warning| console.warning(warning));
        let (sources, report) = (&study.program.sources, directory.join("report.html"));
        console.note(&format!(
            "the results are in {}; open {}",
            directory.display(),
            report.display()
        ));
        console.diagnostics(sources, &staged.task_faults);
        console.diagnostics(sources, &staged.metric_faults);
        if !staged.metric_faults.is_empty() {
            return Err(Error::wrong("a metric failed on some results, which are left out of it")
                .help("mend it and run again; no cached reply is paid for twice"));
        }
        if staged.failed == 0 {
            return Ok(());
        }
        for (error, times) in &staged.errors {
            console.warning(&format!("{} failed: {error}", count(*times, "result")));
        }
        let (status, help) = match staged.errors.iter().any(|(error, _)| error == OVER_BUDGET) {
            _ if staged.is_unscripted => (ExitStatus::Wrong, "add the missing lines to the script"),
            true => {
                (ExitStatus::Incomplete, "raise the `budget` and run the same command to finish")
            }
            false if !staged.task_faults.is_empty() => {
                (ExitStatus::Incomplete, "mend the errors above and run again")
            }
            false => (
                ExitStatus::Incomplete,
                "running or submitting it again tries them anew; mend first any cause that will not pass",
            ),
        };
        let results = count(study.trial_count(), "result");
        let message = format!("the run is incomplete: {} of {results} failed", staged.failed);
        Err(Error::new(status, message).help(help))
    }
}
