//! The transcripts that the report's page carries: all of a small run's, and of a large one's those
//! of the same few tasks for every method, drawn from each dataset in turn.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::results::Results;
use super::{Event, Transcript, section};
use crate::diagnostic::count;
use crate::language::plan::{Cell, Study};
use crate::record::{Block, Browser, Section, Shard, Table, Trial};
use crate::report::document::shortened;
use crate::stats::Key;

const MAX_RESULTS: usize = 2500;
/// Keeps the page small enough to send.
const MAX_BYTES: usize = 4 << 20;
const MAX_BYTES_OF_ONE: usize = MAX_BYTES / 4;
const EXCERPT_ROWS: usize = 10;
const EXCERPT_CHARS: usize = 100;

/// Results that come earlier in this order are kept longer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    /// Of its task among those of its dataset.
    rank: usize,
    trial: Trial,
}

/// Which results may be in the sample. That does not depend on how any of them ends.
pub struct Candidates {
    /// By cell, then task.
    ranks: Vec<Arc<HashMap<usize, usize>>>,
    has_all_seeds: bool,
}

impl Candidates {
    pub fn of(study: &Study) -> Self {
        let planned = |cell: &Cell| study.planned_tasks(cell) * cell.seeds.len() * cell.arms.len();
        let has_all_seeds = study.cells.iter().map(planned).sum::<usize>() <= MAX_RESULTS;
        let per_task: usize = study.cells.iter().map(|cell| cell.arms.len()).sum();
        let (room, mut known) = (MAX_RESULTS / per_task.max(1), HashMap::new());
        let ranks = study.cells.iter().map(|cell| {
            let tasks = known.entry(cell.tasks.as_ptr());
            Arc::clone(tasks.or_insert_with(|| Arc::new(ranks(cell, study.shard, room))))
        });
        Self { ranks: ranks.collect(), has_all_seeds }
    }

    pub fn priority(&self, trial: Trial) -> Option<Priority> {
        let rank = *self.ranks[trial.cell].get(&trial.task)?;
        (self.has_all_seeds || trial.seed == 0).then_some(Priority { rank, trial })
    }
}

/// Of about `room` tasks, and of at least one from each dataset.
fn ranks(cell: &Cell, shard: Option<Shard>, room: usize) -> HashMap<usize, usize> {
    let mut tasks: Vec<_> = Shard::positions(shard, cell.tasks.len()).collect();
    // A study that may stop early has drawn its order already, and runs only the first.
    if cell.sequence.is_none() {
        tasks.par_sort_by_cached_key(|task| {
            Key::new("sample").text(&cell.tasks[*task].task.id).digest()
        });
    }
    let (mut counts, mut ranked) = (HashMap::new(), Vec::new());
    for task in tasks {
        let count = counts.entry(&cell.tasks[task].task.dataset).or_insert(0);
        ranked.push((task, *count));
        *count += 1;
    }
    ranked.sort_by_key(|(_, rank)| *rank);
    ranked.into_iter().take(room.max(counts.len())).collect()
}

#[derive(Default)]
pub struct Sample {
    kept: BTreeMap<Priority, Box<Transcript>>,
    bytes: usize,
    lacks_prompts: bool,
}

impl Sample {
    pub fn push(&mut self, priority: Priority, mut transcript: Box<Transcript>) {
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
        self.kept.insert(priority, transcript);
        while self.bytes > MAX_BYTES || self.kept.len() > MAX_RESULTS {
            self.bytes -= self.kept.pop_last().map_or(0, |(_, dropped)| dropped.bytes());
        }
    }
}

pub fn transcripts(results: &Results) -> Section {
    let (sample, all) = (&results.details.sample, results.study.trial_count());
    let mut kept: Vec<_> = sample.kept.iter().collect();
    kept.sort_by_key(|(priority, _)| priority.trial);
    let kept: Vec<_> = kept.into_iter().map(|(_, transcript)| &**transcript).collect();
    let which = match kept.len() == all {
        true => "The page report.html has every result".to_owned(),
        false => format!(
            "The page report.html has {} of {}, on tasks drawn from each dataset in turn",
            kept.len(),
            count(all, "result")
        ),
    };
    let prompts = if sample.lacks_prompts { ", without the prompts" } else { "" };
    let json: Vec<_> = kept.par_iter().filter_map(|it| serde_json::to_string(it).ok()).collect();
    let browser = Browser { transcripts: format!("[{}]", json.join(",")), excerpt: excerpt(&kept) };
    section(
        "Transcripts",
        &format!(
            "{which}{prompts}. The command cider view shows all in full, with the terms of each score."
        ),
        (!kept.is_empty()).then_some(Block::Browser(browser)).into_iter().collect(),
    )
}

/// A few wrong results from all over the list.
fn excerpt(kept: &[&Transcript]) -> Table {
    let wrong = kept.iter().map(|transcript| &transcript.row);
    let wrong: Vec<_> = wrong.filter(|row| row.happened.contains(&Event::Wrong)).collect();
    let rows = wrong.iter().step_by(wrong.len().div_ceil(EXCERPT_ROWS).max(1)).map(|row| {
        let [gold, prediction] =
            [&row.gold, &row.prediction].map(|it| it.as_deref().unwrap_or("(none)"));
        let method = row.title();
        let texts = [&method, &row.id, &row.question, gold, prediction];
        texts.map(|text| shortened(text, EXCERPT_CHARS).into()).to_vec()
    });
    Table {
        caption: format!("{} of the {} there that are wrong.", rows.len(), wrong.len()),
        columns: ["method", "task", "question", "gold", "prediction"].map(String::from).into(),
        rows: rows.collect(),
        ..Table::default()
    }
}
