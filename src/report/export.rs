//! A run as three flat tables, for data frames.

mod columns;
mod file;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use file::Format;

use crate::diagnostic::{Error, cannot, count};
use crate::measure::Grading;
use crate::run::stored::Stored;
use crate::run::{Console, Outcome};
use columns::Columns;
use file::TableFile;

const TABLES: [&str; 3] = ["results", "messages", "exposures"];

/// Replays the run, since prompts are not stored. Gives the files that it wrote.
pub fn export(
    directory: &Path,
    out: &Path,
    format: Format,
    console: &impl Console,
) -> Result<Vec<PathBuf>, Error> {
    let replay = Stored::open(directory)?.replay()?;
    let (runner, study) = (&replay.runner, &replay.runner.study);
    replay.caveat().iter().for_each(|caveat| console.warning(caveat));
    if study.is_simulated() {
        console.warning("this run's agents are simulated");
    }
    if study.blocks() > 0 {
        console.warning("this run was free to stop early, so ordinary tests of it do not hold");
    }
    if let Some(shard) = study.shard {
        console.warning(&format!("this is only shard {shard} of a run"));
    }

    let mut example = None;
    for trial in study.trials() {
        let outcome = console.wait(runner.run_trial(trial, false))?;
        if outcome.decided().is_some() {
            example = Some(outcome);
            break;
        }
    }
    let columns = Arc::new(Columns::new(study, example.as_ref()));
    fs::create_dir_all(out).map_err(cannot("write to", out))?;
    let paths = TABLES.map(|name| out.join(format!("{name}.{}", format.extension())));
    let create = |(path, heads): (&PathBuf, _)| TableFile::create(path, heads, format);
    let mut files: Vec<_> =
        paths.iter().zip(columns.heads()).map(create).collect::<Result<_, _>>()?;

    let shared = runner.clone();
    let digest = move |outcome: Outcome| {
        let grading = Grading::of(&shared.study, &outcome);
        let unseen = outcome.messages().iter().filter(|message| grading.is_unseen(message));
        (columns.rows(&shared.study, &outcome), unseen.count())
    };
    let mut unseen = 0;
    let keep = |(tables, own): ([_; 3], usize)| {
        unseen += own;
        files.iter_mut().zip(tables).try_for_each(|(file, rows)| file.add(rows))
    };
    console
        .watch(runner, study.trial_count(), async |done| runner.run(done, digest, keep).await)?;
    TableFile::finish_all(files)?;
    if unseen > 0 {
        console.warning(&format!(
            "`correct` is empty for {} that the grader never saw, so its mean over messages is \
             biased; `matches_gold` treats all alike",
            count(unseen, "answer")
        ));
    }
    Ok(paths.into())
}
