//! Converts one run's directory, result by result, into a temporary file of records.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::bill::{KnownCall, bill_of};
use super::figures::FigureRestorer;
use super::predictions::{PredictionHead, StoredMessage, StoredPrediction, read_predictions};
use super::rebuild::{rebuild, restore_wording};
use super::replies::ReplyLog;
use super::rules::StoredRules;
use super::setup::setup_by_reading;
use super::source::{stored_study, upgraded};
use super::tables::StoredTables;
use crate::diagnostic::{Error, cannot, count};
use crate::language::plan::Study;
use crate::measure::{FigureMaker, Measurement};
use crate::models::broker::Broker;
use crate::models::{AskMode, StoredConventions};
use crate::record::{
    AGGREGATE, CallKey, CellSetup, EARLIER_REPLIES, Inputs, MANIFEST, METADATA, Manifest,
    MigratedParts, ModelOrigin, ModelSetup, NOT_RECORDED, PREDICTIONS, Record, RecordBatchBuilder,
    RecordReader, RecordWriter, RecordedEnding, Setup, StoredReplies, StoredRun, Trial, UNDER_WAY,
    damaged, read_index, salvage_replies,
};
use crate::run::{Recorder, Runner};

/// Results that are converted side by side.
const AT_ONCE: usize = 256;
const RESULTS_PER_BATCH: usize = 16;

/// All that the directory holds, but for the transcripts.
struct EarlierFiles {
    inputs: Inputs,
    log: ReplyLog,
    /// Empty unless it was published.
    heads: Vec<PredictionHead>,
    /// `None` unless it was published.
    tables: Option<StoredTables>,
    /// Whether its journals hold results that it has not published.
    is_partial: bool,
}

struct ResultConverter<'a> {
    setup: &'a Setup,
    log: &'a ReplyLog,
    rules: Arc<StoredRules>,
    /// `None` if the source cannot be evaluated any more.
    runner: Option<&'a Runner>,
}

struct ConvertedResult {
    record: Record,
    measurement: Measurement,
    is_rebuilt: bool,
}

/// The temporary files, and what is gathered on the way.
struct ConvertedRun<'a> {
    writer: RecordWriter<File>,
    figures: FigureMaker<'a>,
    not_rebuilt: usize,
    /// Of each call that a record holds.
    calls: HashMap<CallKey, KnownCall>,
}

pub fn convert(directory: &Path) -> Result<StoredRun, Error> {
    let mut earlier = EarlierFiles::read(directory)?;
    let inputs = upgraded(&earlier.inputs);
    let rules = Arc::new(earlier.take_rules());
    let runner = stored_study(&inputs).filter(|study| earlier.is_a_run_of(&study.setup));
    let runner = runner.map(|study| earlier.runner(study, &rules)).transpose()?;
    let mut setup = match &runner {
        Some(runner) => runner.study.setup.clone(),
        None => earlier.setup_by_reading(directory)?,
    };

    let converter =
        ResultConverter { setup: &setup, log: &earlier.log, rules, runner: runner.as_ref() };
    let ConvertedRun { writer, figures, not_rebuilt, calls } =
        converter.convert_all(directory, earlier.tables.is_some())?;
    let mut figures = figures.finish().0;
    let study = runner.as_ref().map(|runner| &runner.study);
    figures.tally.bill = bill_of(&earlier.log, &calls, study);
    if let Some(tables) = earlier.tables.as_ref().filter(|_| !earlier.is_partial) {
        let restorer = FigureRestorer { directory, tables, is_all_rebuilt: not_rebuilt == 0 };
        restorer.restore(&mut setup, &mut figures);
        if tables.others.is_empty() {
            setup.notices.push(format!(
                "This run stored only the figures of {AGGREGATE}. All others were computed again \
                 from its results."
            ));
        }
    }

    let mut run = StoredRun::new(directory, earlier.inputs.manifest, setup);
    let (records, index) = read_back(writer).map_err(cannot("write to", &std::env::temp_dir()))?;
    run.add_records(RecordReader::of(records, directory), read_index(directory, &index)?);
    if !earlier.is_partial {
        run.figures = Some(figures);
    }
    let lost = earlier.log.journalled.iter().filter(|trial| run.outline(**trial).is_none()).count();
    let gaps = gaps_in(&run.setup, not_rebuilt, lost);
    // A newer attempt may have been killed before it replaced this run.
    earlier.log.replies.extend(salvage_replies(directory));
    let result_files = [EARLIER_REPLIES, PREDICTIONS, AGGREGATE, METADATA].map(String::from).into();
    run.migrated = Some(MigratedParts {
        inputs,
        replies: earlier.log.replies.into_iter().collect(),
        result_files,
        gaps,
    });
    Ok(run)
}

/// The file of records, and the content of their index.
fn read_back(writer: RecordWriter<File>) -> io::Result<(File, Vec<u8>)> {
    let (records, mut index_file) = writer.into_files()?;
    let mut index = Vec::new();
    index_file.rewind()?;
    index_file.read_to_end(&mut index)?;
    Ok((records, index))
}

/// `lost` counts the results that only a journal had, and that could not be rebuilt.
fn gaps_in(setup: &Setup, not_rebuilt: usize, lost: usize) -> Vec<String> {
    let mut gaps = Vec::new();
    if not_rebuilt > 0 {
        let results = count(not_rebuilt, "result");
        gaps.push(format!(
            "An earlier release made this run, and the prompts, score terms or analyses of \
             {results} are {NOT_RECORDED}."
        ));
    }
    let metrics = setup.cells.iter().flat_map(|cell| &cell.metrics);
    let unrecorded: BTreeSet<_> = metrics
        .filter(|metric| metric.is_listed && metric.is_unrecorded)
        .map(|metric| metric.name.as_str())
        .collect();
    if !unrecorded.is_empty() {
        let names = Vec::from_iter(unrecorded).join(", ");
        gaps.push(format!(
            "The figures of {names} are as the run stored them, and their values for single \
             results are {NOT_RECORDED}."
        ));
    }
    if lost > 0 {
        let results = count(lost, "result");
        gaps.push(format!(
            "An earlier release had finished {results} more, which cannot be rebuilt from its \
             journal. Their replies are kept."
        ));
    }
    gaps
}

impl EarlierFiles {
    fn read(directory: &Path) -> Result<Self, Error> {
        let under_way = directory.join(UNDER_WAY);
        let mut log = ReplyLog::default();
        if !directory.join(MANIFEST).exists() {
            log.add_journals(&under_way)?;
            return Ok(Self {
                inputs: Inputs::read(&under_way)?,
                log,
                heads: Vec::new(),
                tables: None,
                is_partial: true,
            });
        }
        let inputs = Inputs::read(directory)?;
        log.add_finished_run(directory)?;
        let failures_published = log.failures.len();
        if failures_published > 0
            && Manifest::read(&under_way).is_ok_and(|begun| begun.is_same_run(&inputs.manifest))
        {
            log.add_journals(&under_way)?;
        }
        let heads = read_predictions(directory)?
            .map(|head| head.map(PredictionHead::shrunk))
            .collect::<Result<Vec<_>, _>>()?;
        let tables = StoredTables::read(directory)?;
        let counted = tables.result_count();
        if heads.len() != counted {
            let shorter = if heads.len() < counted { PREDICTIONS } else { AGGREGATE };
            let cause = format!(
                "{PREDICTIONS} has {}, and {AGGREGATE} counts {counted}",
                count(heads.len(), "result")
            );
            return Err(damaged(&directory.join(shorter), cause));
        }
        Ok(Self {
            inputs,
            is_partial: log.failures.len() < failures_published,
            log,
            heads,
            tables: Some(tables),
        })
    }

    fn take_rules(&mut self) -> StoredRules {
        let grade_of = |head: &PredictionHead| {
            Some(((head.prediction.as_deref()?.to_owned(), head.answer.clone()?), head.correct?))
        };
        let ungraded = self.heads.iter().filter(|head| head.metadata.grader_verdict.is_none());
        StoredRules {
            readings: std::mem::take(&mut self.log.readings),
            grades: ungraded.filter_map(grade_of).collect(),
        }
    }

    /// Whether the published results are those of this set-up, which learns where the run stopped.
    fn is_a_run_of(&self, setup: &Setup) -> bool {
        if let Some(blocks) = self.log.stopped_after.filter(|blocks| *blocks > 0) {
            // In those formats, all rows of all cells stop together.
            let taken_in = |cell: &Arc<CellSetup>| {
                let cases = cell.blocks.as_ref().map_or(0, |all| all.cases_in(blocks));
                vec![cases; cell.arms.len()]
            };
            setup.stop_after(setup.cells.iter().map(taken_in).collect());
        }
        self.tables.is_none()
            || setup.trial_count() == self.heads.len()
                && setup.trials().zip(&self.heads).all(|(trial, head)| head.is_of(setup, trial))
    }

    fn runner(&self, study: Study, rules: &Arc<StoredRules>) -> Result<Runner, Error> {
        let mut runner = Runner::new(study, Broker::offline(None), StoredReplies::default());
        runner
            .earlier
            .stored
            .add(self.log.replies.iter().map(|(key, reply)| (*key, reply.clone())))?;
        runner.earlier.conventions =
            Some(StoredConventions { rules: rules.clone(), reword: restore_wording });
        Ok(runner)
    }

    fn setup_by_reading(&self, directory: &Path) -> Result<Setup, Error> {
        let Some(tables) = &self.tables else {
            let message = format!(
                "{} holds an unfinished run of an earlier release, whose source no longer runs",
                directory.display()
            );
            return Err(Error::wrong(message)
                .help("fix the source and run it; the cache keeps what was paid for"));
        };
        let mut setup = setup_by_reading(&self.inputs, &self.heads, tables);
        if !self.log.replies.is_empty() {
            setup.models.push(ModelSetup {
                name: NOT_RECORDED.into(),
                origin: ModelOrigin::Server,
                ..ModelSetup::default()
            });
        }
        if !setup.is_consistent() || !self.is_a_run_of(&setup) {
            return Err(damaged(
                &directory.join(PREDICTIONS),
                "its results are not those of one experiment",
            ));
        }
        Ok(setup)
    }
}

impl<'a> ResultConverter<'a> {
    fn convert_all(&self, directory: &Path, is_published: bool) -> Result<ConvertedRun<'a>, Error> {
        let temporary = std::env::temp_dir();
        let create = || tempfile::tempfile().map_err(cannot("write to", &temporary));
        let figures = FigureMaker::new(self.setup, self.runner.map(|runner| &runner.study));
        let mut converted = ConvertedRun {
            writer: RecordWriter::new(create()?, create()?),
            figures,
            not_rebuilt: 0,
            calls: HashMap::new(),
        };
        let mut predictions = is_published.then(|| read_predictions(directory)).transpose()?;
        let mut trials = self.setup.trials().peekable();
        while trials.peek().is_some() {
            let mut some = Vec::new();
            for trial in trials.by_ref().take(AT_ONCE) {
                some.push((trial, predictions.as_mut().and_then(Iterator::next).transpose()?));
            }
            let results: Vec<_> = some
                .into_par_iter()
                .filter_map(|(trial, stored)| self.convert_one(trial, stored))
                .collect();
            if !results.iter().all(|result| result.record.is_consistent()) {
                return Err(damaged(
                    &directory.join(PREDICTIONS),
                    "a message saw one that does not exist",
                ));
            }
            converted.add(results)?;
        }
        Ok(converted)
    }

    /// `None` if it is not finished.
    fn convert_one(
        &self,
        trial: Trial,
        stored: Option<StoredPrediction<StoredMessage>>,
    ) -> Option<ConvertedResult> {
        let (_, arm, row) = self.setup.locate(trial);
        let Some(runner) = self.runner else {
            let mut record = stored?.into_record(trial, row, &self.rules);
            if let RecordedEnding::Failed(failure) = &mut record.ending {
                failure.is_transient =
                    self.log.failures.values().any(|known| known.error == failure.error);
            }
            return Some(self.read_only(record));
        };
        let study = &runner.study;
        // None of these waits, since they only look at stored replies.
        if let Some(failure) = self.log.failures.get(&trial) {
            let record = self.log.failed_record(trial, failure, &arm.agents);
            let measurement = Measurement::of(study, &runner.failed_again(&record).now_or_never()?);
            return Some(ConvertedResult { record, measurement, is_rebuilt: true });
        }
        let was_failed = stored.as_ref().is_none_or(|stored| stored.error.is_some());
        if was_failed && self.log.journalled.contains(&trial) {
            // A journal holds only its replies and how they were read.
            let mut outcome = runner.run_in_mode(trial, AskMode::Look).now_or_never()?.ok()?;
            if let Some(deliberation) = &mut outcome.deliberation {
                deliberation.transcript.questions.iter_mut().for_each(restore_wording);
            }
            let measurement = Measurement::of(study, &outcome);
            let record = Recorder::default().record(study, &outcome, &measurement.values);
            return Some(ConvertedResult { record, measurement, is_rebuilt: true });
        }
        let mut record = stored?.into_record(trial, row, &self.rules);
        let Some(rebuilt) = rebuild(runner, &record).now_or_never().flatten() else {
            return Some(self.read_only(record));
        };
        let measurement = Measurement::of(study, &rebuilt.outcome);
        rebuilt.complete(
            &mut record,
            Recorder::default().record(study, &rebuilt.outcome, &measurement.values),
        );
        Some(ConvertedResult { record, measurement, is_rebuilt: rebuilt.is_whole })
    }

    /// Of its metrics, only the accuracy can be read.
    fn read_only(&self, mut record: Record) -> ConvertedResult {
        let cell = &self.setup.cells[record.trial.cell];
        if let Some(accuracy) =
            cell.report_metric("accuracy").filter(|_| record.decision().is_some())
        {
            record.metrics = vec![Json::Null; cell.metrics.len()];
            record.metrics[accuracy] = json!(record.correct());
        }
        ConvertedResult { measurement: Measurement::of_record(&record), record, is_rebuilt: false }
    }
}

impl ConvertedRun<'_> {
    fn add(&mut self, results: Vec<ConvertedResult>) -> Result<(), Error> {
        for some in results.chunks(RESULTS_PER_BATCH) {
            let mut batch = RecordBatchBuilder::default();
            for result in some {
                batch.add(&result.record);
            }
            self.writer.add(&batch.finish()?).map_err(cannot("write to", &std::env::temp_dir()))?;
        }
        for ConvertedResult { record, measurement, is_rebuilt } in results {
            self.figures.add_record(&record, measurement);
            for call in record.calls().filter(|call| call.is_program || call.usd.is_some()) {
                self.calls
                    .insert(call.key, KnownCall { is_program: call.is_program, usd: call.usd });
            }
            self.not_rebuilt += usize::from(!is_rebuilt);
        }
        Ok(())
    }
}
