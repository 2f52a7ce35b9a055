//! A setting: the isolated and the centralized result of each task, in one cell under one seed.

use std::collections::{BTreeMap, HashSet};

use super::{DealtResult, DealtResults};
use crate::data::{Spread, TaskRow, plain_text};
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{Interval, mean};

pub struct GapSetting<'a> {
    pub name: String,
    /// Its swept values, and its seed if there are several.
    pub title: String,
    pub tasks: Vec<ComparedTask<'a>>,
    /// Tasks that lack one of the two results, or a right answer.
    pub left_out: usize,
    pub failed: Vec<FailedComparison<'a>>,
    cell: &'a DealtResults<'a>,
}

pub struct ComparedTask<'a> {
    pub row: &'a TaskRow,
    pub isolated: &'a DealtResult,
    pub centralized: &'a DealtResult,
    /// The scores of the best isolated agent, their vote and the centralized reader.
    pub best: f64,
    pub majority: f64,
    pub central: f64,
    place: usize,
    /// Tasks that are not independent of each other share a unit.
    pub unit: usize,
}

/// A task on which one of the two results failed.
pub struct FailedComparison<'a> {
    pub row: &'a TaskRow,
    pub gap: Option<usize>,
}

pub type TaskFigure = fn(&ComparedTask) -> f64;

pub const DELTA: TaskFigure = |task| task.central - task.best;
pub const DELTA_MAJORITY: TaskFigure = |task| task.central - task.majority;

/// The figures of a stratum, by the original's names.
pub const FIGURES: [(&str, TaskFigure); 5] = [
    ("f1_a", |task| task.best),
    ("f1_b", |task| task.central),
    ("delta", DELTA),
    ("f1_a_mv", |task| task.majority),
    ("delta_mv", DELTA_MAJORITY),
];

impl ComparedTask<'_> {
    pub fn is_self_sufficient(&self) -> bool {
        self.best > 0.0
    }
}

/// Named `a1`, `a2` and so on after their deals if that tells the cells apart, and else after the
/// swept values.
pub fn all<'a>(cells: &'a [DealtResults<'a>]) -> Vec<GapSetting<'a>> {
    let by_deal: Vec<_> = cells.iter().map(deal_name).collect();
    let deals_differ = by_deal.iter().flatten().collect::<HashSet<_>>().len() == cells.len();
    let mut settings = Vec::new();
    let mut taken = HashSet::new();
    for (dealt, by_deal) in cells.iter().zip(by_deal) {
        let cell = dealt.listing.cell;
        let mut label = match by_deal {
            Some(name) if deals_differ => name,
            _ => cell.label(),
        };
        if label.is_empty() {
            label = "main".into();
        }
        for (seed, number) in cell.seeds.iter().enumerate().take(dealt.listing.sheet.seed_count()) {
            let has_seeds = dealt.listing.sheet.seed_count() > 1;
            let under_seed = if has_seeds { format!(", seed={number}") } else { String::new() };
            let title = (cell.label() + &under_seed).trim_start_matches(", ").to_owned();
            let mut name = format!("{label}{under_seed}");
            // An experiment may list the analysis twice.
            while !taken.insert(name.clone()) {
                name.push('+');
            }
            let places = 0..dealt.listing.sheet.cases.len();
            let tasks: Vec<_> =
                places.clone().filter_map(|place| compare(dealt, seed, place)).collect();
            let left_out = places.len() - tasks.len();
            let failed = places.filter_map(|place| failed_comparison(dealt, seed, place)).collect();
            settings.push(GapSetting { name, title, tasks, left_out, failed, cell: dealt });
        }
    }
    settings
}

fn deal_name(dealt: &DealtResults) -> Option<String> {
    let cell = dealt.listing.cell;
    match cell.arms[dealt.row("isolated")?].deal.as_ref().map(|deal| &deal.spread) {
        Some(Spread::PerAgent(units)) => Some(format!("a{units}")),
        None if cell.tasks.iter().all(|row| row.gold.assigned.is_none()) => Some("a1".into()),
        _ => None,
    }
}

fn compare<'a>(dealt: &DealtResults<'a>, seed: usize, place: usize) -> Option<ComparedTask<'a>> {
    let result = |role| dealt.get(seed, dealt.row(role)?, place);
    let isolated = result("isolated")?;
    let centralized = result("centralized")?;
    Some(ComparedTask {
        row: dealt.task(place),
        best: isolated.number("best")?,
        majority: isolated.number("majority")?,
        central: centralized.score()?,
        isolated,
        centralized,
        place,
        unit: dealt.listing.sheet.units[place],
    })
}

fn failed_comparison<'a>(
    dealt: &DealtResults<'a>,
    seed: usize,
    place: usize,
) -> Option<FailedComparison<'a>> {
    let isolated = dealt.row("isolated")?;
    let centralized = dealt.row("centralized")?;
    if !dealt.has_failed(seed, isolated, place) && !dealt.has_failed(seed, centralized, place) {
        return None;
    }
    Some(FailedComparison { row: dealt.task(place), gap: dealt.dealt_gap(seed, isolated, place) })
}

/// Says so if the centralized reader was not that of the original.
pub fn deviation_warning(settings: &[GapSetting]) -> Option<&'static str> {
    let deviates = |task: &ComparedTask| {
        let needed = &task.row.gold.supporting;
        !needed.is_empty() && task.centralized.shards.concat() != *needed
    };
    settings.iter().flat_map(|setting| &setting.tasks).any(deviates).then_some(
        "Warning: the centralized reader was not given just the supporting units in the dataset's \
         order, as the original's is. For that, write its row with: given shards(centralized: true)",
    )
}

impl<'a> GapSetting<'a> {
    /// Its swept values that are not numbers, such as `control=dispersion`.
    pub fn family(&self) -> String {
        let named = self.cell.listing.cell.params.iter().filter(|(_, value)| !value.is_number());
        let named = named.map(|(name, value)| format!("{name}={}", plain_text(value)));
        named.collect::<Vec<_>>().join(", ")
    }

    pub fn grouped<K: Ord>(
        &self,
        key: fn(&ComparedTask<'a>) -> K,
    ) -> BTreeMap<K, Vec<&ComparedTask<'a>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for task in &self.tasks {
            groups.entry(key(task)).or_default().push(task);
        }
        groups
    }

    pub fn strata(&self) -> BTreeMap<usize, Vec<&ComparedTask<'a>>> {
        self.grouped(|task| task.isolated.icg)
    }

    /// The mean of a difference over some of its tasks, with an interval.
    pub fn estimate(&self, tasks: &[&ComparedTask], figure: TaskFigure) -> Estimate {
        let listing = self.cell.listing;
        let sample = TaskSample::new(listing.sheet, tasks.iter().map(|task| task.place).collect());
        let terms = tasks.iter().enumerate().map(|(item, task)| (item, figure(task), 1.0));
        sample.ratio(terms, Some(Interval::CHANGE))
    }
}

pub fn average(tasks: &[&ComparedTask], figure: TaskFigure) -> f64 {
    mean(&tasks.iter().map(|task| figure(task)).collect::<Vec<_>>()).unwrap_or(f64::NAN)
}
