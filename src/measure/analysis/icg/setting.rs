//! A setting: the isolated and the centralized result of each task, in one cell under one seed.

use std::collections::{BTreeMap, HashSet};

use super::{DealtResult, DealtResults};
use crate::data::{Spread, TaskRow, plain_text};
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{Correlation, Interval, mean, pearson, spearman};

pub struct GapSetting<'a> {
    pub name: String,
    pub tasks: Vec<Compared<'a>>,
    /// Tasks that lack one of the two results, or a right answer.
    pub left_out: usize,
    /// The tasks on which one of the two failed, each with its gap.
    pub failed: Vec<(&'a TaskRow, Option<usize>)>,
    cell: &'a DealtResults<'a>,
}

pub struct Compared<'a> {
    pub row: &'a TaskRow,
    pub isolated: &'a DealtResult,
    pub centralized: &'a DealtResult,
    /// The scores of the best isolated agent, their vote and the centralized reader.
    pub best: f64,
    pub majority: f64,
    pub central: f64,
    place: usize,
    unit: usize,
}

pub type TaskFigure = fn(&Compared) -> f64;

pub const DELTA: TaskFigure = |it| it.central - it.best;
pub const DELTA_MAJORITY: TaskFigure = |it| it.central - it.majority;

/// The figures of a stratum, by the original's names.
pub const FIGURES: [(&str, TaskFigure); 5] = [
    ("f1_a", |it| it.best),
    ("f1_b", |it| it.central),
    ("delta", DELTA),
    ("f1_a_mv", |it| it.majority),
    ("delta_mv", DELTA_MAJORITY),
];

impl Compared<'_> {
    pub fn is_self_sufficient(&self) -> bool {
        self.best > 0.0
    }
}

/// Named `a1`, `a2` and so on after their deals if that tells the cells apart, and else after the
/// swept values.
pub fn all<'a>(cells: &'a [DealtResults<'a>]) -> Vec<GapSetting<'a>> {
    let by_deal: Vec<_> = cells.iter().map(deal_name).collect();
    let is_telling = by_deal.iter().flatten().collect::<HashSet<_>>().len() == cells.len();
    let (mut settings, mut taken) = (Vec::new(), HashSet::new());
    for (attempts, by_deal) in cells.iter().zip(by_deal) {
        let cell = attempts.listing.cell;
        let label = by_deal.filter(|_| is_telling).unwrap_or_else(|| cell.label());
        let label = if label.is_empty() { "main".into() } else { label };
        for (seed, number) in cell.seeds.iter().enumerate() {
            let mut name = if cell.seeds.len() > 1 {
                format!("{label}, seed={number}")
            } else {
                label.clone()
            };
            // An experiment may list the analysis twice.
            while !taken.insert(name.clone()) {
                name.push('+');
            }
            let places = 0..attempts.listing.sheet.tasks.len();
            let tasks: Vec<_> =
                places.clone().filter_map(|it| compare(attempts, seed, it)).collect();
            let left_out = places.len() - tasks.len();
            let failed = places.filter_map(|it| failure(attempts, seed, it)).collect();
            settings.push(GapSetting { name, tasks, left_out, failed, cell: attempts });
        }
    }
    settings
}

fn deal_name(attempts: &DealtResults) -> Option<String> {
    let cell = attempts.listing.cell;
    match cell.arms[attempts.row("isolated")?].deal.as_ref().map(|deal| &deal.spread) {
        Some(Spread::PerAgent(units)) => Some(format!("a{units}")),
        None if cell.tasks.iter().all(|row| row.gold.assigned.is_none()) => Some("a1".into()),
        _ => None,
    }
}

fn compare<'a>(attempts: &DealtResults<'a>, seed: usize, place: usize) -> Option<Compared<'a>> {
    let result = |part| attempts.get(seed, attempts.row(part)?, place);
    let (isolated, centralized) = (result("isolated")?, result("centralized")?);
    Some(Compared {
        row: attempts.task(place),
        best: isolated.number("best")?,
        majority: isolated.number("majority")?,
        central: centralized.score()?,
        isolated,
        centralized,
        place,
        unit: attempts.listing.sheet.units[place],
    })
}

fn failure<'a>(
    attempts: &DealtResults<'a>,
    seed: usize,
    place: usize,
) -> Option<(&'a TaskRow, Option<usize>)> {
    let rows = [attempts.row("isolated")?, attempts.row("centralized")?];
    let has_failed = rows.iter().any(|row| attempts.has_failed(seed, *row, place));
    has_failed.then(|| (attempts.task(place), attempts.dealt_gap(seed, rows[0], place)))
}

/// Says so if the centralized reader was not that of the original.
pub fn caution(settings: &[GapSetting]) -> Option<&'static str> {
    let deviates = |it: &Compared| {
        let needed = &it.row.gold.supporting;
        !needed.is_empty() && it.centralized.shards.concat() != *needed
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

    pub fn grouped<K: Ord>(&self, key: fn(&Compared<'a>) -> K) -> BTreeMap<K, Vec<&Compared<'a>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.tasks.iter().for_each(|task| groups.entry(key(task)).or_default().push(task));
        groups
    }

    pub fn strata(&self) -> BTreeMap<usize, Vec<&Compared<'a>>> {
        self.grouped(|task| task.isolated.icg)
    }

    /// The mean of a difference over some of its tasks, with an interval.
    pub fn estimate(&self, tasks: &[&Compared], figure: TaskFigure) -> Estimate {
        let listing = self.cell.listing;
        let scope = TaskSample::new(listing.sheet, tasks.iter().map(|it| it.place).collect());
        let terms = tasks.iter().enumerate().map(|(item, task)| (item, figure(task), 1.0));
        scope.ratio(terms, Some(Interval::CHANGE))
    }
}

pub fn average(tasks: &[&Compared], figure: TaskFigure) -> f64 {
    mean(&tasks.iter().map(|task| figure(task)).collect::<Vec<_>>()).unwrap_or(f64::NAN)
}

/// Of ICG with a difference in scores, over tasks.
pub struct Correlations {
    pub n: usize,
    pub pearson: Option<Correlation>,
    pub spearman: Option<Correlation>,
}

impl Correlations {
    /// `is_filtered` leaves out the self-sufficient tasks.
    pub fn new<'a>(
        tasks: impl IntoIterator<Item = &'a Compared<'a>>,
        delta: TaskFigure,
        is_filtered: bool,
    ) -> Self {
        let kept = tasks.into_iter().filter(|task| !(is_filtered && task.is_self_sufficient()));
        // Rounded, so that 1 − 1/3 and 2/3 tie in rank.
        let point = |task: &Compared| (task.isolated.icg as f64, (delta(task) * 1e12).round());
        let kept: Vec<_> = kept.collect();
        let (gaps, deltas): (Vec<_>, Vec<_>) = kept.iter().copied().map(point).unzip();
        let units: HashSet<_> = kept.iter().map(|task| task.unit).collect();
        let [pearson, spearman] = [pearson, spearman].map(|correlate| {
            let found = correlate(&gaps, &deltas)?;
            Some(Correlation { p: found.p.filter(|_| units.len() == kept.len()), ..found })
        });
        Self { n: kept.len(), pearson, spearman }
    }
}
