//! Writes a run's files into a folder that so far holds only its inputs.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::chunk::DigestedChunk;
use crate::diagnostic::{Diagnostic, Error, cannot};
use crate::measure::{FigureMaker, TrialError};
use crate::record::{
    AGGREGATE, Checksum, ChecksummedFile, FIGURES, Figures, INDEX, MANIFEST, METADATA, Manifest,
    PREDICTIONS, RECORDS, RecordWriter, Setup, push_json_line,
};
use crate::report::sections::{ReportInput, TranscriptSample};

pub struct RunWriter<'a> {
    folder: &'a Path,
    setup: &'a Setup,
    records: RecordWriter<ChecksummedFile>,
    predictions: ChecksummedFile,
    figures: FigureMaker<'a>,
    sample: TranscriptSample,
    task_faults: Vec<Diagnostic>,
    is_unscripted: bool,
}

/// A run whose files are made, and yet to be published.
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

impl<'a> RunWriter<'a> {
    pub fn new(
        folder: &'a Path,
        setup: &'a Setup,
        figures: FigureMaker<'a>,
        fit_records: &[u8],
    ) -> Result<Self, Error> {
        if let Some(name) = setup.file_of_fits() {
            fs::write(folder.join(name), fit_records).map_err(cannot("write to", folder))?;
        }
        let create =
            |name| Checksum::create_file(&folder.join(name)).map_err(cannot("write to", folder));
        Ok(Self {
            folder,
            setup,
            records: RecordWriter::new(create(RECORDS)?, create(INDEX)?),
            predictions: create(PREDICTIONS)?,
            figures,
            sample: TranscriptSample::default(),
            task_faults: Vec::new(),
            is_unscripted: false,
        })
    }

    /// Chunks come in the run's order.
    pub fn add(&mut self, DigestedChunk { batch, parts }: DigestedChunk) -> Result<(), Error> {
        self.figures.add(parts.measurements, parts.tally, &batch.outlines);
        for transcript in parts.sampled {
            self.sample.push(transcript);
        }
        for TrialError { fault, is_transient, .. } in parts.errors {
            match fault {
                Some(fault) if self.task_faults.iter().all(|known| known.place != fault.place) => {
                    self.task_faults.push(*fault)
                }
                None if !is_transient => self.is_unscripted = true,
                _ => {}
            }
        }
        let unwritable = cannot("write to", self.folder);
        self.records.add_joining(&batch).map_err(&unwritable)?;
        self.predictions.write_all(&parts.predictions).map_err(&unwritable)
    }

    /// `metadata` is asked last, with the number of failed results, so that it can tell the time.
    pub fn finish(
        self,
        manifest: &Manifest,
        metadata: impl FnOnce(usize) -> Json,
    ) -> Result<Staged, Error> {
        let folder = self.folder;
        let unwritable = cannot("write to", folder);
        let mut checksums = BTreeMap::new();
        let (records, index) = self.records.into_files().map_err(&unwritable)?;
        for (name, file) in [(RECORDS, records), (INDEX, index), (PREDICTIONS, self.predictions)] {
            checksums.insert(name, Checksum::close_file(file).map_err(&unwritable)?);
        }

        let (figures, metric_faults) = self.figures.finish();
        let input = ReportInput::of_finished(self.setup, &figures, manifest);
        let report = input.report(&self.sample)?;
        let mut report_files = report.write_to(folder)?;
        let mut figures_json = Vec::new();
        push_json_line(&mut figures_json, &figures);
        for (name, content) in [(FIGURES, figures_json), (AGGREGATE, input.aggregate_csv().into())]
        {
            fs::write(folder.join(name), content).map_err(&unwritable)?;
        }
        report_files.push(AGGREGATE.into());
        // Those of the report tell a later command which of its files the user has changed.
        let names = report_files.clone();
        let fits = self.setup.file_of_fits();
        for name in names.iter().map(String::as_str).chain([FIGURES, MANIFEST]).chain(fits) {
            checksums.insert(name, Checksum::of_file(&folder.join(name))?);
        }

        let mut files = manifest.input_names();
        files.extend([RECORDS, INDEX, FIGURES, PREDICTIONS].map(String::from));
        files.extend(fits.map(String::from));
        files.extend(report_files.clone());
        let mut metadata = metadata(figures.failed());
        metadata["outputs"] = json!(files);
        metadata["checksums"] = json!(checksums);
        fs::write(folder.join(METADATA), format!("{metadata:#}\n")).map_err(&unwritable)?;
        files.push(METADATA.into());
        Ok(Staged {
            files,
            report_files,
            text: report.text,
            warnings: report.warnings,
            figures,
            task_faults: self.task_faults,
            is_unscripted: self.is_unscripted,
            metric_faults,
        })
    }
}
