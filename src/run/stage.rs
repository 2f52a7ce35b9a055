//! Runs a study, and writes all its files into a folder that so far holds only its inputs.

use crate::record::FIGURES;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use serde_json::json;

use super::chunk::{ChunkDigester, DigestedChunk};
use super::invocation::Invocation;
use super::stopping::run_until_settled;
use super::{Progress, Runner};
use crate::diagnostic::{Diagnostic, Error, cannot};
use crate::language::plan::Study;
use crate::measure::{FigureMaker, TrialError};
use crate::record::{
    AGGREGATE, Checksum, ChecksummedFile, Figures, INDEX, Journal, MANIFEST, METADATA, Manifest,
    PREDICTIONS, RECORDS, RecordWriter, push_json_line,
};
use crate::report::sections::{ReportInput, SampleCandidates, TranscriptSample};

pub struct Staging<'a> {
    pub folder: &'a Path,
    pub manifest: &'a Manifest,
    pub invocation: &'a Invocation,
    /// Whether others can read each result as soon as it ends.
    pub keeps_journal: bool,
}

pub struct Staged {
    /// By relative path, with the inputs.
    pub files: Vec<String>,
    /// Those among them that make up the report.
    pub report_files: Vec<String>,
    /// The result tables, for a terminal.
    pub text: String,
    pub warnings: Vec<String>,
    pub figures: Figures,
    /// Mistakes in the program that failed tasks.
    pub task_faults: Vec<Diagnostic>,
    /// Whether a scripted model lacked a line.
    pub is_unscripted: bool,
    pub metric_faults: Vec<Diagnostic>,
}

/// Takes the run's chunks, in order.
struct ChunkCollector<'a> {
    records: RecordWriter<ChecksummedFile>,
    predictions: ChecksummedFile,
    figures: FigureMaker<'a>,
    sample: TranscriptSample,
    task_faults: Vec<Diagnostic>,
    is_unscripted: bool,
}

impl Staging<'_> {
    pub fn run(&self, runner: &Arc<Runner>, progress: &impl Progress) -> Result<Staged, Error> {
        progress.watch(runner, runner.study.setup.trial_count(), async |done| {
            let collected = self.collect(runner, done).await?;
            let settling = runner.clone();
            tokio::task::spawn_blocking(move || settling.broker.settle());
            self.finish(runner, collected)
        })
    }

    async fn collect<'r>(
        &self,
        runner: &'r Arc<Runner>,
        done: &Arc<AtomicU64>,
    ) -> Result<ChunkCollector<'r>, Error> {
        let setup = &runner.study.setup;
        let unwritable = cannot("write to", self.folder);
        let digester = ChunkDigester {
            runner: runner.clone(),
            candidates: SampleCandidates::of(setup),
            journal: self.keeps_journal.then(|| Journal::start(self.folder)).transpose()?,
        };
        let digest = Arc::new(move |outcomes| digester.digest(outcomes));
        // Where the run stops decides which tasks there are to collect.
        let mut settled_chunks = Vec::new();
        if setup.may_stop_early() {
            settled_chunks = run_until_settled(runner, done, &digest).await?;
        }
        let mut collector = ChunkCollector::new(&runner.study, self.folder).map_err(&unwritable)?;
        let mut keep = |chunk| collector.add(chunk).map_err(&unwritable);
        if setup.may_stop_early() {
            settled_chunks.into_iter().try_for_each(keep)?;
        } else {
            runner.run_trials(|| setup.trials(), done, &digest, |chunk| keep(chunk?)).await?;
        }
        Ok(collector)
    }

    fn finish(&self, runner: &Runner, collected: ChunkCollector) -> Result<Staged, Error> {
        let unwritable = cannot("write to", self.folder);
        let mut checksums = BTreeMap::new();
        let (records, index) = collected.records.into_files();
        for (name, file) in
            [(RECORDS, records), (INDEX, index), (PREDICTIONS, collected.predictions)]
        {
            checksums.insert(name, Checksum::close_file(file).map_err(&unwritable)?);
        }

        let (figures, metric_faults) = collected.figures.finish();
        let input = ReportInput::of_finished(&runner.study.setup, &figures, self.manifest);
        let report = input.report(&collected.sample)?;
        let mut report_files = report.write_to(self.folder)?;
        let mut figures_json = Vec::new();
        push_json_line(&mut figures_json, &figures);
        for (name, content) in [(FIGURES, figures_json), (AGGREGATE, input.aggregate_csv().into())]
        {
            fs::write(self.folder.join(name), content).map_err(&unwritable)?;
        }
        report_files.push(AGGREGATE.into());
        for name in [FIGURES, AGGREGATE, MANIFEST] {
            checksums.insert(name, Checksum::of_file(&self.folder.join(name))?);
        }

        let mut files = self.manifest.input_names();
        files.extend([RECORDS, INDEX, FIGURES, PREDICTIONS].map(String::from));
        files.extend(report_files.clone());
        let mut metadata = self.invocation.metadata(runner, self.manifest, figures.failed());
        metadata["outputs"] = json!(files);
        metadata["checksums"] = json!(checksums);
        fs::write(self.folder.join(METADATA), format!("{metadata:#}\n")).map_err(&unwritable)?;
        files.push(METADATA.into());
        Ok(Staged {
            files,
            report_files,
            text: report.text,
            warnings: report.warnings,
            figures,
            task_faults: collected.task_faults,
            is_unscripted: collected.is_unscripted,
            metric_faults,
        })
    }
}

impl<'a> ChunkCollector<'a> {
    fn new(study: &'a Study, folder: &Path) -> io::Result<Self> {
        let create = |name| Checksum::create_file(&folder.join(name));
        Ok(Self {
            records: RecordWriter::new(create(RECORDS)?, create(INDEX)?),
            predictions: create(PREDICTIONS)?,
            figures: FigureMaker::new(&study.setup, Some(study)),
            sample: TranscriptSample::default(),
            task_faults: Vec::new(),
            is_unscripted: false,
        })
    }

    fn add(&mut self, chunk: DigestedChunk) -> io::Result<()> {
        self.figures.add(chunk.measurements, chunk.tally, &chunk.batch.outlines);
        for transcript in chunk.sampled {
            self.sample.push(transcript);
        }
        for TrialError { fault, is_transient, .. } in chunk.errors {
            match fault {
                Some(fault) if self.task_faults.iter().all(|known| known.place != fault.place) => {
                    self.task_faults.push(*fault)
                }
                None if !is_transient => self.is_unscripted = true,
                _ => {}
            }
        }
        self.records.add(&chunk.batch)?;
        self.predictions.write_all(&chunk.predictions)
    }
}
