//! Compares two runs of one scenario. Episodes are paired by seed, on each listed metric that is a mean.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::Value as Json;

use super::twin_tasks;
use crate::data::joined_units;
use crate::diagnostic::{Console, Error};
use crate::record::{
    CellSetup, EpisodeDigest, Estimate, MetricSetup, Params, Record, StoredRun, Table, TableCell,
    qualified,
};
use crate::report::graded::warn_of_limits;
use crate::stats::{Difference, Interval, PairedScores, UnitKind};

/// One method's mean of a metric in the second run, less that in the first.
#[derive(Serialize)]
pub struct EpisodeChange {
    method: String,
    params: Params,
    metric: String,
    n: usize,
    /// Episodes that are copies of each other count once.
    distinct: usize,
    before: f64,
    after: f64,
    difference: f64,
    low: Option<f64>,
    high: Option<f64>,
    p: f64,
}

/// A result that was decided.
struct Episode {
    metrics: Vec<Json>,
    digest: Option<EpisodeDigest>,
}

struct PlayedCell<'a> {
    cell: &'a CellSetup,
    /// By arm, then by the seed itself.
    episodes: Vec<BTreeMap<u64, Episode>>,
}

/// Adds to `paired` each method that has a twin, with its swept values.
pub fn episode_changes(
    before: &StoredRun,
    after: &StoredRun,
    paired: &mut HashSet<String>,
    console: &impl Console,
) -> Result<Vec<EpisodeChange>, Error> {
    let cells_before = PlayedCell::all(before, console)?;
    let cells_after = PlayedCell::all(after, console)?;
    let have_one_cell_each = cells_before.len() == 1 && cells_after.len() == 1;
    let mut changes = Vec::new();
    for new in &cells_after {
        let is_twin = |old: &&PlayedCell| {
            (have_one_cell_each || old.cell.params == new.cell.params)
                && !twin_tasks(old.cell, new.cell).is_empty()
        };
        let Some(old) = cells_before.iter().find(is_twin) else { continue };
        let means = new.cell.metrics.iter().filter(|metric| metric.is_listed && metric.is_mean);
        for arm in &new.cell.arms {
            for change in
                means.clone().filter_map(|mean| EpisodeChange::of(&arm.name, mean, old, new))
            {
                paired.extend([old.cell.qualify(&arm.name), new.cell.qualify(&arm.name)]);
                changes.push(change);
            }
        }
    }
    Ok(changes)
}

impl<'a> PlayedCell<'a> {
    fn all(run: &'a StoredRun, console: &impl Console) -> Result<Vec<Self>, Error> {
        run.finished_figures()?;
        warn_of_limits(run, console);
        let mut cells = Vec::new();
        for cell in &run.setup.cells {
            cells
                .push(Self { cell, episodes: cell.arms.iter().map(|_| BTreeMap::new()).collect() });
        }
        let episode_of = |record: Record| {
            record.decision()?;
            let digest = EpisodeDigest::of(&record);
            Some((record.trial, Episode { metrics: record.metrics, digest }))
        };
        run.read_records(run.setup.trials(), episode_of, |decided| {
            if let Some((trial, episode)) = decided {
                let played = &mut cells[trial.cell];
                played.episodes[trial.arm].insert(played.cell.seeds[trial.seed], episode);
            }
            Ok(())
        })?;
        Ok(cells)
    }
}

impl Episode {
    fn value(&self, metric: usize) -> Option<f64> {
        let value = self.metrics.get(metric)?;
        value.as_f64().or(value.as_bool().map(f64::from))
    }
}

impl EpisodeChange {
    fn of(method: &str, metric: &MetricSetup, old: &PlayedCell, new: &PlayedCell) -> Option<Self> {
        let old_metric = old.cell.metric_named(&metric.name)?;
        let new_metric = new.cell.metric_named(&metric.name)?;
        let old_episodes = &old.episodes[old.cell.arm_named(method)?];
        let mut scores = Vec::new();
        let mut old_digests = Vec::new();
        let mut new_digests = Vec::new();
        let mut is_share = true;
        for (seed, episode) in &new.episodes[new.cell.arm_named(method)?] {
            let Some(twin) = old_episodes.get(seed) else { continue };
            let Some((first, second)) = episode.value(new_metric).zip(twin.value(old_metric))
            else {
                continue;
            };
            is_share &= episode.metrics[new_metric].is_boolean();
            scores.push(PairedScores { unit: 0, first, second });
            old_digests.push(twin.digest);
            new_digests.push(episode.digest);
        }
        let units =
            joined_units(&EpisodeDigest::units(&old_digests), &EpisodeDigest::units(&new_digests));
        for (pair, unit) in scores.iter_mut().zip(units) {
            pair.unit = unit;
        }
        let range = if is_share { Some(Interval::SHARE) } else { metric.range };
        let difference = Difference::new(&scores, range, UnitKind::Task)?;
        let Estimate { value, low, high } =
            Estimate::with_interval(difference.sample.mean, difference.interval.ok());
        let n = scores.len();
        Some(Self {
            method: method.into(),
            params: new.cell.params.clone(),
            metric: metric.name.clone(),
            n,
            distinct: difference.sample.counts.units,
            before: scores.iter().map(|pair| pair.second).sum::<f64>() / n as f64,
            after: scores.iter().map(|pair| pair.first).sum::<f64>() / n as f64,
            difference: value,
            low,
            high,
            p: difference.p,
        })
    }
}

pub fn table(changes: &[EpisodeChange]) -> Table {
    let caption = "Results are paired by episode, and the 95% confidence interval applies only to \
        this one scenario. The p-values are not corrected for multiple tests.";
    let titles = ["method", "metric", "episodes", "distinct", "A", "B", "B − A", "p"];
    let mut table = Table::new("", caption, titles);
    for change in changes {
        table.rows.push(vec![
            qualified(&change.method, &change.params).into(),
            change.metric.as_str().into(),
            change.n.into(),
            change.distinct.into(),
            change.before.into(),
            change.after.into(),
            Estimate { value: change.difference, low: change.low, high: change.high }.into(),
            TableCell::PValue(change.p),
        ]);
    }
    table
}
