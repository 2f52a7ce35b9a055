//! Runs a study, and writes all its files into an empty folder.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use super::stored::{Entries, Log, PREDICTIONS, Replies};
use super::{Console, Outcome, Runner, TrialError};
use crate::data::{Note, NoteKey};
use crate::diagnostic::{Diagnostic, Error, cannot, tidy};
use crate::language::plan::Study;
use crate::measure::are_settled;
use crate::record::Trial;
use crate::record::scratch::create_folder;
use crate::report::record;
use crate::report::sections::{Candidates, Digest, Findings, Tallies, index};

const BUFFER_BYTES: usize = 1 << 17;

pub struct Staged {
    /// By relative path, in the order in which to publish them.
    pub files: Vec<String>,
    /// Those among them that make up the report.
    pub report_files: Vec<String>,
    /// The result tables, for a terminal.
    pub text: String,
    /// Each listed metric, by a path of swept values, method and name.
    pub figures: Vec<(String, f64)>,
    pub findings: Findings,
    pub warnings: Vec<String>,
    pub failed: usize,
    /// The first errors that failed tasks, and how many each failed.
    pub errors: Vec<(String, usize)>,
    /// Mistakes in the program that failed tasks.
    pub task_faults: Vec<Diagnostic>,
    /// Whether a scripted model lacked a line.
    pub is_unscripted: bool,
    pub metric_faults: Vec<Diagnostic>,
}

pub struct Staging<'a> {
    pub folder: &'a Path,
    /// Whether each trial is also noted as soon as it ends, in whatever order.
    pub keeps_journal: bool,
    /// What the report must say first.
    pub caveat: Option<String>,
}

/// What is kept of a trial.
struct Kept {
    line: Vec<u8>,
    failed: Option<TrialError>,
    digest: Digest,
    entries: Entries,
}

impl Staging<'_> {
    pub fn run(&self, runner: &Arc<Runner>, console: &impl Console) -> Result<Staged, Error> {
        let total = runner.study.trial_count();
        console.watch(runner, total, async |done| self.stage(runner, done).await)
    }

    /// `done` counts the trials that have ended.
    async fn stage(&self, runner: &Arc<Runner>, done: &Arc<AtomicU64>) -> Result<Staged, Error> {
        let (study, folder) = (&runner.study, self.folder);
        let unwritable = |error| cannot("write to", folder)(error);
        create_folder(folder).map_err(unwritable)?;
        let mut records = Records::create(study, folder).map_err(unwritable)?;
        let journal = self.keeps_journal.then(|| Log::journal(folder).map(Mutex::new));
        let (journal, shared) = (journal.transpose().map_err(unwritable)?, runner.clone());
        let candidates = Candidates::of(&runner.study);
        let digest = move |outcome: Outcome| {
            let kept = Kept {
                line: record(&shared, &outcome),
                failed: outcome.result.as_ref().err().cloned(),
                digest: Digest::new(&shared.study, &candidates, &outcome),
                entries: Entries::of(outcome),
            };
            if let Some(journal) = &journal {
                journal
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .add_finished(&kept.entries)?;
            }
            Ok(kept)
        };
        let digest = Arc::new(digest);
        // The stop decides which tasks there are to tally.
        let settled = match study.blocks() > 0 && study.stopped_after.get().is_none() {
            true => Some(until_settled(runner, done, &digest).await?),
            false => None,
        };
        let mut index = File::create(folder.join(index::FILE)).map(buffered).map_err(unwritable)?;
        index.write_all(&index::header(study)).map_err(unwritable)?;
        let (mut tallies, mut task_faults) = (Tallies::new(study), Vec::<Diagnostic>::new());
        let mut is_unscripted = false;
        let keep = |kept: io::Result<Kept>| {
            let Kept { line, failed, digest, entries } = kept.map_err(unwritable)?;
            match failed {
                Some(TrialError { fault: Some(fault), .. })
                    if task_faults.iter().all(|known| known.place != fault.place) =>
                {
                    task_faults.push(*fault)
                }
                Some(TrialError { fault: None, is_transient: false, .. }) => is_unscripted = true,
                _ => {}
            }
            index.write_all(&digest.index_line).map_err(unwritable)?;
            tallies.push(digest);
            records.add(&line, &entries).map_err(unwritable)
        };
        match settled {
            Some(all) => all.into_values().map(Ok).try_for_each(keep)?,
            None => runner.run_these(|| study.trials(), done, digest, keep).await?,
        }
        let settling = runner.clone();
        tokio::task::spawn_blocking(move || settling.broker.settle());
        index.flush().map_err(unwritable)?;
        let recorded = records.finish(study).map_err(unwritable)?;

        let results = tallies.results(self.caveat.clone());
        let report = results.report().map_err(|error| error.to_string())?;
        let mut report_files = vec![index::FILE.to_owned()];
        for (name, content) in report.files {
            let path = folder.join(&name);
            create_folder(path.parent().unwrap_or(folder)).map_err(unwritable)?;
            fs::write(&path, content).map_err(unwritable)?;
            report_files.push(name);
        }
        let mut metric_faults = results.faults().map(|fault| (**fault).clone()).collect();
        tidy(&mut metric_faults);
        Ok(Staged {
            files: [recorded, report_files.clone()].concat(),
            report_files,
            text: report.text,
            warnings: report.warnings,
            figures: results.figures(),
            findings: results.findings(),
            failed: results.failed(),
            errors: results.errors().to_vec(),
            task_faults,
            is_unscripted,
            metric_faults,
        })
    }
}

/// Runs block after block, and tells the study where it stopped. Files are in the study's order,
/// method by method, so nothing can be written before then.
async fn until_settled(
    runner: &Arc<Runner>,
    done: &Arc<AtomicU64>,
    digest: &Arc<impl Fn(Outcome) -> io::Result<Kept> + Send + Sync + 'static>,
) -> Result<BTreeMap<Trial, Kept>, Error> {
    let (study, mut all) = (&runner.study, BTreeMap::new());
    for blocks in 1..=study.blocks() {
        let keep = |kept: io::Result<Kept>| {
            let kept = kept.map_err(|error| format!("cannot write the run's journal: {error}"))?;
            all.insert(kept.entries.trial, kept);
            Ok::<_, Error>(())
        };
        runner
            .run_these(|| study.trials_in(blocks - 1..blocks), done, digest.clone(), keep)
            .await?;
        let scores = all.iter().map(|(trial, kept)| (*trial, kept.digest.scored()));
        if blocks == study.blocks() || are_settled(study, blocks, scores) {
            study.stopped_after.get_or_init(|| blocks);
            break;
        }
    }
    Ok(all)
}

/// All that a replay reads and grades, for its metrics and analyses too.
pub fn readings_of(
    runner: &Arc<Runner>,
    console: &impl Console,
) -> Result<Vec<(NoteKey, Note)>, Error> {
    let (shared, mut notes) = (runner.clone(), Vec::new());
    let candidates = Candidates::of(&runner.study);
    let digest = move |outcome: Outcome| {
        Digest::new(&shared.study, &candidates, &outcome);
        Entries::of(outcome).notes
    };
    let keep = |mut taken: Vec<_>| {
        notes.append(&mut taken);
        Ok::<_, Error>(())
    };
    console.wait(runner.run(&Arc::default(), digest, keep))?;
    Ok(notes)
}

/// The files that grow as trials end.
struct Records<'a> {
    folder: &'a Path,
    predictions: BufWriter<File>,
    replies: Log,
    /// Each arm's file under `raw/`.
    raw_names: Vec<String>,
    /// An arm's results come in runs, so one file is open at a time.
    raw: Option<(usize, BufWriter<File>)>,
}

impl<'a> Records<'a> {
    fn create(study: &Study, folder: &'a Path) -> io::Result<Self> {
        let mut taken = HashSet::new();
        let arms = study.cells.iter().take(1).flat_map(|cell| &cell.arms);
        let raw_names = arms.enumerate().map(|(index, arm)| {
            // Some file systems do not tell cases apart.
            match taken.insert(arm.name.to_lowercase()) {
                true => format!("raw/{}.jsonl", arm.name),
                false => format!("raw/{}-{index}.jsonl", arm.name),
            }
        });
        let raw_names: Vec<_> = raw_names.collect();
        create_folder(&folder.join("raw"))?;
        for name in raw_names.iter().map(String::as_str).chain([PREDICTIONS]) {
            fs::write(folder.join(name), "")?;
        }
        let (predictions, replies) = (append(&folder.join(PREDICTIONS))?, Log::create(folder)?);
        Ok(Self { folder, predictions, replies, raw_names, raw: None })
    }

    fn add(&mut self, line: &[u8], entries: &Entries) -> io::Result<()> {
        let trial = entries.trial;
        self.predictions.write_all(line)?;
        if let Some((_, mut finished)) = self.raw.take_if(|(open, _)| *open != trial.arm) {
            finished.flush()?;
        }
        let (_, raw) = match &mut self.raw {
            Some(open) => open,
            none => {
                none.insert((trial.arm, append(&self.folder.join(&self.raw_names[trial.arm]))?))
            }
        };
        raw.write_all(line)?;
        self.replies.add(entries)
    }

    /// The names of the files.
    fn finish(mut self, study: &Study) -> io::Result<Vec<String>> {
        self.predictions.flush()?;
        self.replies.close(study.stopped_after.get().copied())?;
        self.raw.iter_mut().try_for_each(|(_, raw)| raw.flush())?;
        Ok([Replies::FILE, PREDICTIONS]
            .map(String::from)
            .into_iter()
            .chain(self.raw_names)
            .collect())
    }
}

fn append(path: &Path) -> io::Result<BufWriter<File>> {
    File::options().append(true).create(true).open(path).map(buffered)
}

fn buffered(file: File) -> BufWriter<File> {
    BufWriter::with_capacity(BUFFER_BYTES, file)
}
