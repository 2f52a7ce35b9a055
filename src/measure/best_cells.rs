//! Finds the cell of a sweep in which each method did best, and tests whether its lead is real.

use super::MetricSheet;
use crate::data::{TaskRow, joined_units};
use crate::record::{ALPHA, BestCell, CellFigures, Estimate, MetricSetup};
use crate::stats::{Difference, Interval, PairedScores, UnitKind};

/// `sheets` and `figures` have one for each cell.
pub fn best_cells(sheets: &[MetricSheet], figures: &[CellFigures]) -> Vec<BestCell> {
    let groups = comparable_cells(sheets);
    let arms = sheets[0].cell.arms.len();
    // The best cell is picked after the results are seen, so any pair could have been the one tested.
    let pairs: usize = groups.iter().map(|group| group.len() * (group.len() - 1) / 2).sum();
    let level = ALPHA / (pairs * arms).max(1) as f64;

    let mut all = Vec::new();
    for group in groups {
        let Some(metric) = ranking_metric(&sheets[group[0]], &figures[group[0]]) else { continue };
        let higher_is_better = metric.higher_is_better.unwrap_or(true);
        let sign = if higher_is_better { 1.0 } else { -1.0 };
        for arm in 0..arms {
            let figure_in = |cell: &usize| {
                let index = sheets[*cell].cell.metric_named(&metric.name)?;
                let figure = figures[*cell].overall().nth(arm)?.figures[index].element(0);
                figure.value.is_finite().then_some((*cell, figure))
            };
            let mut ranking: Vec<(usize, Estimate)> = group.iter().filter_map(figure_in).collect();
            ranking.sort_by(|(_, one), (_, other)| {
                (sign * other.value).total_cmp(&(sign * one.value))
            });
            let [(best, _), _, ..] = ranking[..] else { continue };

            let is_behind = |other: &usize| {
                let lead = difference([&sheets[best], &sheets[*other]], arm, metric);
                lead.is_some_and(|lead| sign * lead.sample.mean > 0.0 && lead.p <= level)
            };
            let others = ranking[1..].iter().map(|(cell, _)| *cell);
            // A test of fixed size does not hold where a run may stop.
            let can_be_tested = sheets[best].cell.blocks.is_none();
            let behind = can_be_tested.then(|| others.filter(is_behind).collect());
            all.push(BestCell {
                arm,
                metric: metric.name.clone(),
                higher_is_better,
                ranking,
                behind,
            });
        }
    }
    all
}

/// The cells in groups that have the same tasks and seeds. Other data is not a better setting.
fn comparable_cells(sheets: &[MetricSheet]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (cell, sheet) in sheets.iter().enumerate() {
        match groups.iter_mut().find(|group| are_paired(&sheets[group[0]], sheet)) {
            Some(group) => group.push(cell),
            None => groups.push(vec![cell]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

fn are_paired(one: &MetricSheet, other: &MetricSheet) -> bool {
    let is_same = |(one, other): (&TaskRow, &TaskRow)| {
        let [one, other] = [&one.task, &other.task];
        one.id == other.id && one.dataset == other.dataset && one.question == other.question
    };
    let [tasks, other_tasks] = [&one.cell.tasks, &other.cell.tasks];
    one.cell.seeds == other.cell.seeds
        && tasks.len() == other_tasks.len()
        && (tasks.as_ptr() == other_tasks.as_ptr() || tasks.iter().zip(&**other_tasks).all(is_same))
}

/// The first metric if it says which way is better, or else accuracy, or else any. Only a plain mean of
/// numbers will do.
fn ranking_metric<'a>(sheet: &'a MetricSheet, figures: &CellFigures) -> Option<&'a MetricSetup> {
    let metrics = &sheet.cell.metrics;
    let first = metrics.first().and_then(|metric| metric.higher_is_better).map(|_| 0);
    let listed = (0..metrics.len()).filter(|index| metrics[*index].is_listed);
    let mut candidates =
        first.into_iter().chain(sheet.cell.report_metric("accuracy")).chain(listed);
    let can_rank = |index: &usize| {
        let mut own = figures.overall().map(|row| &row.figures[*index]);
        metrics[*index].is_mean
            && own.any(|figure| !figure.is_series && figure.element(0).value.is_finite())
    };
    candidates.find(can_rank).map(|index| &metrics[index])
}

/// One method's scores in the first cell minus those in the second, on the results that both have.
fn difference(sheets: [&MetricSheet; 2], arm: usize, metric: &MetricSetup) -> Option<Difference> {
    let [one, other] = sheets;
    let index = one.cell.metric_named(&metric.name)?;
    let other_index = other.cell.metric_named(&metric.name)?;
    let units = joined_units(&one.units_for([arm]), &other.units_for([arm]));
    let mut scores = Vec::new();
    let mut is_share = true;
    for seed in 0..one.seed_count() {
        let pairs = one.values(index, seed, arm).iter().zip(other.values(other_index, seed, arm));
        for (place, (value, other_value)) in pairs.enumerate() {
            let is_compared = one.common()[seed][place] && other.common()[seed][place];
            let numbers = value.as_number().zip(other_value.as_number());
            if let Some((first, second)) = numbers.filter(|_| is_compared) {
                is_share &= value.as_bool().is_some();
                scores.push(PairedScores { unit: units[place], first, second });
            }
        }
    }
    let has_clusters = one.cell.cluster.is_some() && !one.cell.has_episodes;
    let range = if is_share { Some(Interval::SHARE) } else { metric.range };
    Difference::new(&scores, range, UnitKind::of(&units, has_clusters))
}
