//! The graded results of a finished run, for the commands that work on grades alone.

use super::sections::ReportInput;
use crate::diagnostic::{Console, Error, count};
use crate::record::{Outline, StoredRun};

/// Warns of whatever makes them less than they seem.
pub fn graded_outlines<'a>(
    run: &'a StoredRun,
    console: &impl Console,
) -> Result<Vec<&'a Outline>, Error> {
    run.finished_figures()?;
    let graded: Vec<_> = run.outlines().filter(|outline| outline.correct().is_some()).collect();
    if graded.is_empty() {
        return Err(Error::wrong(format!("{} holds no graded result", run.directory.display()))
            .help("this needs answers that are right or wrong; to compare scores, state a claim on them"));
    }
    warn_of_limits(run, console);
    Ok(graded)
}

/// Says what makes a run's results less than they seem.
pub fn warn_of_limits(run: &StoredRun, console: &impl Console) {
    if let Some(shard) = run.setup.shard {
        console.warning(&format!("this is only shard {shard} of a run"));
    }
    if run.failed() > 0 {
        console.warning(&format!("left out {}", count(run.failed(), "failed result")));
    }
    if run.setup.is_simulated() {
        console.warning("this run's agents are simulated");
    }
    if let Some(figures) = &run.figures {
        for warning in ReportInput::of(run, figures).idle_exposure_warnings() {
            console.warning(&warning);
        }
    }
}
