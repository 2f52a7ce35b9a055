//! The transcripts that the report's page carries: all of a small run's, and of a large one's those
//! of the same few tasks for every method, drawn from each dataset in turn.

use crate::diagnostic::count;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use crate::diagnostic::{Error, shortened};
use crate::record::{
    Block, Browser, CellSetup, Event, Record, Section, Setup, Shard, StoredRun, Table, Trial,
};
use crate::report::transcript::ShownTranscript;
use crate::stats::Key;

const MAX_RESULTS: usize = 2500;
/// Keeps the page small enough to send.
const MAX_BYTES: usize = 4 << 20;
/// A page that cannot have every result takes less of long replies, which the run holds twice already.
const MAX_LONG_REPLY_BYTES: usize = 640 << 10;
/// What the formatted forms of the texts may add to the page.
const MAX_FORMATTED_BYTES: usize = 4 << 20;
const MAX_BYTES_OF_ONE: usize = MAX_BYTES / 4;
const EXCERPT_ROWS: usize = 10;
const EXCERPT_CHARS: usize = 100;

/// Results that come earlier in this order are kept longer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SamplePriority {
    /// Of its task among those of its dataset.
    rank: usize,
    trial: Trial,
}

/// Which results may be in the sample. That does not depend on how any of them ends.
pub struct SampleCandidates {
    /// By cell, then task or episode.
    ranks: Vec<Arc<HashMap<usize, usize>>>,
    /// By cell.
    has_episodes: Vec<bool>,
    has_all_seeds: bool,
}

/// A candidate's transcript, on its way to the sample.
pub struct SampledTranscript {
    priority: SamplePriority,
    transcript: Box<ShownTranscript>,
}

impl SampledTranscript {
    pub fn bytes(&self) -> usize {
        self.transcript.bytes()
    }
}

impl SampleCandidates {
    pub fn of(setup: &Setup) -> Self {
        let planned_results = |cell: &Arc<CellSetup>| {
            Shard::positions(setup.shard, cell.case_count()).len()
                * cell.repeat_count()
                * cell.arms.len()
        };
        let has_all_seeds = setup.cells.iter().map(planned_results).sum::<usize>() <= MAX_RESULTS;
        let results_per_task = setup.cells.len() * setup.first_cell().arms.len();
        let room = MAX_RESULTS / results_per_task;
        let mut ranks_by_list = HashMap::new();
        let mut ranks = Vec::new();
        for cell in &setup.cells {
            let known = ranks_by_list.entry((cell.tasks.as_ptr(), cell.case_count()));
            ranks.push(Arc::clone(
                known.or_insert_with(|| Arc::new(task_ranks(cell, setup.shard, room))),
            ));
        }
        let has_episodes = setup.cells.iter().map(|cell| cell.has_episodes).collect();
        Self { ranks, has_episodes, has_all_seeds }
    }

    fn priority(&self, trial: Trial) -> Option<SamplePriority> {
        let is_episode = self.has_episodes[trial.cell];
        let rank =
            *self.ranks[trial.cell].get(if is_episode { &trial.seed } else { &trial.task })?;
        (self.has_all_seeds || is_episode || trial.seed == 0)
            .then_some(SamplePriority { rank, trial })
    }

    /// `None` unless the result is a candidate.
    pub fn transcript(&self, setup: &Setup, record: &Record) -> Option<SampledTranscript> {
        let priority = self.priority(record.trial)?;
        // They would take the room of other transcripts, and the viewer has them.
        let transcript = Box::new(ShownTranscript::of(setup, record).without_terms());
        Some(SampledTranscript { priority, transcript })
    }
}

/// Of about `room` tasks, and of at least one from each dataset.
fn task_ranks(cell: &CellSetup, shard: Option<Shard>, room: usize) -> HashMap<usize, usize> {
    let mut tasks: Vec<_> = Shard::positions(shard, cell.case_count()).collect();
    if cell.has_episodes {
        return tasks.into_iter().zip(0..room.max(1)).collect();
    }
    // A study that may stop early has drawn its order already, and runs only the first.
    if cell.blocks.is_none() {
        tasks.par_sort_by_cached_key(|task| {
            Key::new("sample").text(&cell.tasks[*task].task.id).digest()
        });
    }
    let mut counts_by_dataset = HashMap::new();
    let mut ranked = Vec::new();
    for task in tasks {
        let count = counts_by_dataset.entry(&cell.tasks[task].task.dataset).or_insert(0);
        ranked.push((task, *count));
        *count += 1;
    }
    ranked.sort_by_key(|(_, rank)| *rank);
    ranked.into_iter().take(room.max(counts_by_dataset.len())).collect()
}

#[derive(Default)]
pub struct TranscriptSample {
    kept: BTreeMap<SamplePriority, Box<ShownTranscript>>,
    bytes: usize,
    long_reply_bytes: usize,
    lacks_prompts: bool,
    /// The best priority that had to be dropped. Nothing after it gets in.
    cutoff: Option<SamplePriority>,
}

impl TranscriptSample {
    /// The same sample as the run itself drew.
    pub fn of(run: &StoredRun) -> Result<Self, Error> {
        /// Reading a few at a time spares most of those that the cutoff comes to rule out.
        const READ_AT_ONCE: usize = 32;
        let candidates = SampleCandidates::of(&run.setup);
        let priorities: Vec<_> =
            run.outlines().filter_map(|outline| candidates.priority(outline.trial)).collect();
        let mut sample = Self::default();
        for some in priorities.chunks(READ_AT_ONCE) {
            let wanted = some.iter().filter(|priority| sample.admits(**priority));
            let trials: Vec<_> = wanted.map(|priority| priority.trial).collect();
            let digest = |record| candidates.transcript(&run.setup, &record);
            run.read_records(trials, digest, |sampled| {
                sampled.into_iter().for_each(|sampled| sample.push(sampled));
                Ok(())
            })?;
        }
        Ok(sample)
    }

    fn admits(&self, priority: SamplePriority) -> bool {
        self.cutoff.is_none_or(|cutoff| priority < cutoff)
    }

    /// Results come in the run's order.
    pub fn push(&mut self, SampledTranscript { priority, mut transcript }: SampledTranscript) {
        if !self.admits(priority) {
            return;
        }
        // Prompts repeat the replies, so they are the first to go.
        if !self.lacks_prompts && self.bytes + transcript.bytes() > MAX_BYTES {
            self.kept.values_mut().for_each(|kept| kept.drop_prompts());
            self.bytes = self.kept.values().map(|kept| kept.bytes()).sum();
            self.lacks_prompts = true;
        }
        if self.lacks_prompts {
            transcript.drop_prompts();
            if transcript.bytes() > MAX_BYTES_OF_ONE {
                return;
            }
        }
        self.bytes += transcript.bytes();
        self.long_reply_bytes += transcript.long_reply_bytes();
        self.kept.insert(priority, transcript);
        while self.is_too_large() {
            let Some((priority, dropped)) = self.kept.pop_last() else { break };
            self.bytes -= dropped.bytes();
            self.long_reply_bytes -= dropped.long_reply_bytes();
            self.cutoff = Some(priority);
        }
    }

    fn is_too_large(&self) -> bool {
        let is_wordy_sample = self.cutoff.is_some()
            && self.long_reply_bytes > MAX_LONG_REPLY_BYTES
            && self.kept.len() > 1;
        self.bytes > MAX_BYTES || self.kept.len() > MAX_RESULTS || is_wordy_sample
    }

    pub(super) fn section(&self, setup: &Setup) -> Section {
        if self.kept.is_empty() {
            return Section::default();
        }
        let mut kept: Vec<_> = self.kept.iter().collect();
        kept.sort_by_key(|(priority, _)| priority.trial);
        let kept: Vec<_> = kept.into_iter().map(|(_, transcript)| &**transcript).collect();
        let mut introduction = if kept.len() == setup.trial_count() {
            "The page report.html has every result".to_owned()
        } else {
            let which = if setup.first_cell().has_episodes {
                "from the first episodes"
            } else {
                "on tasks drawn from each dataset in turn"
            };
            format!(
                "The page report.html has {} of {}, {which}",
                kept.len(),
                count(setup.trial_count(), "result")
            )
        };
        if self.lacks_prompts {
            introduction += ", without the prompts";
        }
        introduction += ". The command cider view shows every result in full, with how each \
            score was computed.";
        let (json, unformatted) = as_json(&kept);
        if unformatted > 0 {
            let results = count(unformatted, "result");
            introduction += &format!(" To keep the page small, it shows {results} as plain text.");
        }
        let mut list = json.join(",");
        list.insert(0, '[');
        list.push(']');
        let browser = Browser { transcripts: list.into(), excerpt: excerpt(&kept) };
        Section::new("Transcripts", &introduction, vec![Block::Browser(browser)])
    }
}

/// Each transcript, formatted while there is room, and the number that found none.
fn as_json(kept: &[&ShownTranscript]) -> (Vec<String>, usize) {
    let both_forms = |transcript: &&ShownTranscript| {
        let formatted = serde_json::to_string(&transcript.formatted()).ok();
        serde_json::to_string(transcript).ok().zip(formatted)
    };
    let mut room = MAX_FORMATTED_BYTES;
    let mut unformatted = 0;
    let mut json = Vec::new();
    for (plain, formatted) in kept.par_iter().filter_map(both_forms).collect::<Vec<_>>() {
        if let Some(left) = room.checked_sub(formatted.len().saturating_sub(plain.len())) {
            room = left;
            json.push(formatted);
        } else {
            unformatted += 1;
            json.push(plain);
        }
    }
    (json, unformatted)
}

/// A few wrong results from all over the list.
fn excerpt(kept: &[&ShownTranscript]) -> Table {
    let results = kept.iter().map(|transcript| &transcript.row);
    let wrong: Vec<_> = results.filter(|result| result.happened.contains(&Event::Wrong)).collect();
    let mut table = Table::new("", "", ["method", "task", "question", "gold", "prediction"]);
    for result in wrong.iter().step_by(wrong.len().div_ceil(EXCERPT_ROWS).max(1)) {
        let gold = result.gold.as_deref().unwrap_or("(none)");
        let prediction = result.prediction.as_deref().unwrap_or("(none)");
        let texts = [&result.title(), &result.id, &result.question, gold, prediction];
        table.rows.push(texts.map(|text| shortened(text, EXCERPT_CHARS).into()).to_vec());
    }
    table.caption = match wrong.len() {
        0 => "No result on that page is wrong.".into(),
        all => format!(
            "This table shows {} of the {all} wrong results on that page.",
            table.rows.len()
        ),
    };
    table
}
