//! A run on disk, finished or not, opened for reading. Nothing here evaluates, checks a source or
//! reads a reply.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::journal::JournalFiles;
use super::record_file::{FramePlace, IndexLine, salvage_calls};
use super::{
    CallKey, Event, FITS, Figures, INDEX, Inputs, MANIFEST, Manifest, Outline, PREDICTIONS,
    RECORDS, Record, RecordReader, Reply, RunMetadata, Setup, Trial, UNDER_WAY, damaged, files,
    read_index,
};
use crate::diagnostic::{Error, count};

pub const FIGURES: &str = "figures.json";
pub const AGGREGATE: &str = "aggregate_metrics.csv";
/// A run whose metadata does not vouch for all of these is not opened.
const CHECKED_FILES: [&str; 5] = [MANIFEST, RECORDS, INDEX, FIGURES, PREDICTIONS];
/// About this much of the compressed records is read at once.
const BYTES_AT_ONCE: u64 = 2 << 20;

/// Opens the run in a directory, whatever its format. Only `migrate` can do that, so the commands
/// hand this to what needs it.
pub type OpenRun = fn(&Path) -> Result<StoredRun, Error>;

pub struct StoredRun {
    pub directory: PathBuf,
    pub manifest: Manifest,
    pub setup: Setup,
    /// `None` if it is partial: it holds results that its directory has not published.
    pub figures: Option<Figures>,
    /// `None` if the directory is of the current format.
    pub migrated: Option<MigratedParts>,
    files: Vec<RecordReader>,
    /// In order. A result that is not finished has none.
    results: Vec<IndexedResult>,
}

/// What a run of an earlier format has beside its records.
pub struct MigratedParts {
    /// With the source upgraded.
    pub inputs: Inputs,
    /// Every stored reply, also those whose message is not known.
    pub replies: Vec<(CallKey, Arc<Reply>)>,
    /// The files of its results, for a bundle.
    pub result_files: Vec<String>,
    /// What is not recorded and could not be rebuilt, in sentences.
    pub gaps: Vec<String>,
}

struct IndexedResult {
    outline: Outline,
    file: usize,
    frame: FramePlace,
    /// Within the frame.
    line: usize,
}

impl Manifest {
    /// Those of the finished run in `directory`, without its results.
    pub fn read_setup_and_figures(&self, directory: &Path) -> Result<(Setup, Figures), Error> {
        let setup = self.read_setup(directory)?;
        let path = directory.join(FIGURES);
        let figures: Figures =
            serde_json::from_slice(&files::read(&path)?).map_err(|error| damaged(&path, error))?;
        if !figures.fit(&setup) {
            return Err(damaged(&path, "it does not fit the run's set-up"));
        }
        if let Some(cases_taken) = &figures.cases_taken {
            setup.stop_after(cases_taken.clone());
        }
        Ok((setup, figures))
    }
}

impl StoredRun {
    /// The run as far as it has come. Its format must be the current one.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        // A run that ends meanwhile moves its files, so a first error may say nothing.
        Self::open_once(directory).or_else(|_| Self::open_once(directory))
    }

    fn open_once(directory: &Path) -> Result<Self, Error> {
        let manifest = Manifest::of_any_run(directory)?;
        let under_way = directory.join(UNDER_WAY);
        if !directory.join(MANIFEST).exists() {
            let setup = manifest.read_setup(&under_way)?;
            let mut run = Self::new(directory, manifest, setup);
            run.add_journals(&under_way)?;
            return Ok(run);
        }
        let mut run = Self::published(directory, manifest)?;
        let is_resumed = Manifest::read(&under_way).is_ok_and(|begun| {
            begun.is_same_run(&run.manifest) && begun.setup == run.manifest.setup
        });
        let failed_before = run.failed();
        if is_resumed && failed_before > 0 {
            let mut resumed = Self::published(directory, run.manifest.clone())?;
            resumed.add_journals(&under_way)?;
            if resumed.failed() < failed_before {
                resumed.figures = None;
                run = resumed;
            }
        }
        Ok(run)
    }

    fn published(directory: &Path, manifest: Manifest) -> Result<Self, Error> {
        RunMetadata::read(directory)?.check_files(directory, &CHECKED_FILES)?;
        let (setup, figures) = manifest.read_setup_and_figures(directory)?;
        let mut run = Self::new(directory, manifest, setup);
        run.figures = Some(figures);
        let path = directory.join(INDEX);
        let index = read_index(&path, &files::read(&path)?)?;
        run.add_records(RecordReader::open(&directory.join(RECORDS))?, index);
        if run.results.len() != run.setup.trial_count() {
            let held = count(run.results.len(), "result");
            return Err(damaged(
                &path,
                format!("it has {held}, but the run has {}", run.setup.trial_count()),
            ));
        }
        Ok(run)
    }

    /// With no result yet.
    pub fn new(directory: &Path, manifest: Manifest, setup: Setup) -> Self {
        Self {
            directory: directory.into(),
            manifest,
            setup,
            figures: None,
            migrated: None,
            files: Vec::new(),
            results: Vec::new(),
        }
    }

    fn add_journals(&mut self, folder: &Path) -> Result<(), Error> {
        for journal in JournalFiles::all_in(folder) {
            // One without an index is kept only for its replies.
            if let Ok(bytes) = fs::read(&journal.index) {
                self.add_records(
                    RecordReader::open(&journal.records)?,
                    read_index(&journal.index, &bytes)?,
                );
            }
        }
        Ok(())
    }

    /// A result that the run has already is replaced.
    pub fn add_records(&mut self, reader: RecordReader, index: Vec<IndexLine>) {
        let file = self.files.len();
        self.files.push(reader);
        for IndexLine { frame, results } in index {
            for (line, mut outline) in results.into_iter().enumerate() {
                // Only a damaged index has one of another result.
                outline.summary.take_if(|summary| summary.trial != outline.trial);
                if self.setup.has_trial(outline.trial) {
                    self.results.push(IndexedResult { outline, file, frame, line });
                }
            }
        }
        self.results.sort_by_key(|result| (result.outline.trial, usize::MAX - result.file));
        self.results.dedup_by_key(|result| result.outline.trial);
    }

    /// Fails unless it has come to its end.
    pub fn finished_figures(&self) -> Result<&Figures, Error> {
        self.figures.as_ref().ok_or_else(|| {
            let message = format!("the run in {} is not finished", self.directory.display());
            Error::wrong(message).help("wait for it, or resume it with `cider run`")
        })
    }

    /// Its sources and data, for evaluating it again.
    pub fn inputs(&self) -> Result<Inputs, Error> {
        match &self.migrated {
            Some(migrated) => Ok(migrated.inputs.clone()),
            None => Inputs::read(&self.directory),
        }
    }

    /// Every reply of a real model or a program that it holds.
    pub fn replies(&self) -> Box<dyn Iterator<Item = (CallKey, Arc<Reply>)> + '_> {
        match &self.migrated {
            Some(migrated) => Box::new(migrated.replies.iter().cloned()),
            None => Box::new(salvage_replies(&self.directory)),
        }
    }

    /// What a reader must be told first: that the run is partial, and what it lacks.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.figures.is_none() {
            let decided = self.results.len() - self.failed();
            let planned = self.setup.trial_count();
            let mut caveat =
                format!("This run is partial: {decided} of {planned} results are finished");
            if self.failed() > 0 {
                caveat += &format!(", and {} failed", self.failed());
            }
            caveats.push(caveat + ".");
        }
        caveats.extend(self.migrated.iter().flat_map(|migrated| migrated.gaps.clone()));
        caveats
    }

    /// Those of the results that have ended, in order.
    pub fn outlines(
        &self,
    ) -> impl DoubleEndedIterator<Item = &Outline> + ExactSizeIterator + Clone {
        self.results.iter().map(|result| &result.outline)
    }

    pub fn failed(&self) -> usize {
        self.outlines().filter(|outline| outline.has(Event::Failed)).count()
    }

    fn find(&self, trial: Trial) -> Option<&IndexedResult> {
        let place =
            self.results.binary_search_by_key(&trial, |result| result.outline.trial).ok()?;
        Some(&self.results[place])
    }

    /// `None` if the result is not finished.
    pub fn outline(&self, trial: Trial) -> Option<&Outline> {
        Some(&self.find(trial)?.outline)
    }

    /// `None` if the result is not finished.
    pub fn record(&self, trial: Trial) -> Result<Option<Record>, Error> {
        let Some(result) = self.find(trial) else { return Ok(None) };
        Ok(self.read_from_one_frame(&[result], |_| true)?.pop())
    }

    /// The records of these trials, which are in order and few enough to hold in memory.
    pub fn records(&self, trials: impl IntoIterator<Item = Trial>) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        let keep = |record| {
            records.push(record);
            Ok(())
        };
        self.read_records(trials, |record| record, keep)?;
        Ok(records)
    }

    /// Reads the records of these trials, which are in order, and leaves out what is not finished.
    /// `digest` runs on all cores, and `keep` is given what it made, in order.
    pub fn read_records<T: Send>(
        &self,
        trials: impl IntoIterator<Item = Trial>,
        digest: impl Fn(Record) -> T + Sync,
        keep: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.read_records_if(trials, |_| true, digest, keep)
    }

    /// As [`Self::read_records`], but only those whose JSON `is_wanted`. Looking at the JSON takes
    /// far less time than parsing it.
    pub fn read_records_if<T: Send>(
        &self,
        trials: impl IntoIterator<Item = Trial>,
        is_wanted: impl Fn(&str) -> bool + Sync,
        digest: impl Fn(Record) -> T + Sync,
        keep: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let digest_frame = |results: &[&IndexedResult]| {
            let records = self.read_from_one_frame(results, &is_wanted)?;
            Ok(records.into_iter().map(&digest).collect())
        };
        self.read_frames(trials, digest_frame, keep)
    }

    /// As [`Self::read_records`], but `digest` is given only [`Record::summary`]. The index has that
    /// of a long record, so the time does not grow with the length of the replies.
    pub fn read_summaries<T: Send>(
        &self,
        trials: impl IntoIterator<Item = Trial>,
        digest: impl Fn(&Record) -> T + Sync,
        keep: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let digest_frame = |results: &[&IndexedResult]| {
            let indexed: Option<Vec<_>> =
                results.iter().map(|result| result.outline.summary.as_deref()).collect();
            if let Some(summaries) = indexed {
                return Ok(summaries.into_iter().map(&digest).collect());
            }
            let records = self.read_from_one_frame(results, |_| true)?;
            Ok(records.iter().map(|record| digest(&record.summary())).collect())
        };
        self.read_frames(trials, digest_frame, keep)
    }

    /// The finished ones among these trials, in batches whose records are few enough to hold in memory.
    pub fn batches(&self, trials: impl IntoIterator<Item = Trial>) -> Vec<Vec<Trial>> {
        let wanted = self.find_all(trials);
        let trials_in = |group: Vec<&[&IndexedResult]>| {
            group.into_iter().flatten().map(|result| result.outline.trial).collect()
        };
        groups_of_frames(&wanted).map(trials_in).collect()
    }

    fn find_all(&self, trials: impl IntoIterator<Item = Trial>) -> Vec<&IndexedResult> {
        trials.into_iter().filter_map(|trial| self.find(trial)).collect()
    }

    fn read_frames<T: Send>(
        &self,
        trials: impl IntoIterator<Item = Trial>,
        digest_frame: impl Fn(&[&IndexedResult]) -> Result<Vec<T>, Error> + Sync,
        mut keep: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for group in groups_of_frames(&self.find_all(trials)) {
            let digested: Vec<_> = group.into_par_iter().map(&digest_frame).collect();
            for of_frame in digested {
                of_frame?.into_iter().try_for_each(&mut keep)?;
            }
        }
        Ok(())
    }

    fn read_from_one_frame(
        &self,
        results: &[&IndexedResult],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Record>, Error> {
        let file = &self.files[results[0].file];
        let frame = file.frame(results[0].frame)?;
        let lines = lines_of(&frame);
        let does_not_fit = || damaged(&file.path, "a record does not fit the index");
        let mut records = Vec::with_capacity(results.len());
        for result in results {
            let Some(line) = lines.get(result.line) else { return Err(does_not_fit()) };
            let line = str::from_utf8(line).map_err(|error| damaged(&file.path, error))?;
            if !is_wanted(line) {
                continue;
            }
            let record: Record =
                serde_json::from_str(line).map_err(|error| damaged(&file.path, error))?;
            if record.trial != result.outline.trial || !record.is_consistent() {
                return Err(does_not_fit());
            }
            records.push(record);
        }
        Ok(records)
    }
}

/// The results of each frame, in groups that are read at once.
fn groups_of_frames<'a>(
    results: &'a [&'a IndexedResult],
) -> impl Iterator<Item = Vec<&'a [&'a IndexedResult]>> {
    let mut frames =
        results.chunk_by(|one, next| (one.file, one.frame) == (next.file, next.frame)).peekable();
    std::iter::from_fn(move || {
        let mut group = Vec::new();
        let mut bytes = 0_u64;
        while let Some(frame) = frames.next_if(|_| bytes < BYTES_AT_ONCE) {
            // Short or repetitive records compress far better than others, and must not fill the memory.
            let allowance = (64 << 10) + 512 * frame.len() as u64;
            bytes = bytes.saturating_add(frame[0].frame.bytes).saturating_add(allowance);
            group.push(frame);
        }
        (!group.is_empty()).then_some(group)
    })
}

fn lines_of(frame: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', frame).chain([frame.len()]) {
        lines.push(&frame[start..end]);
        start = end + 1;
    }
    lines
}

/// The replies in a directory's records and journals, as far as those can be read.
pub fn salvage_replies(directory: &Path) -> impl Iterator<Item = (CallKey, Arc<Reply>)> + use<> {
    let journals = JournalFiles::all_in(&directory.join(UNDER_WAY)).into_iter();
    let files =
        [directory.join(RECORDS), directory.join(FITS), directory.join(UNDER_WAY).join(FITS)];
    let paths = files.into_iter().chain(journals.map(|journal| journal.records));
    paths.flat_map(|path| salvage_calls(&path)).map(|call| (call.key, call.reply))
}
