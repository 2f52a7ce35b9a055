//! The tasks that a figure is about, and which of them are independent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::summary::estimate;
use super::{MetricSheet, proportion};
use crate::language::eval::Overall;
use crate::language::plan::{Cell, CellMetric, numbered};
use crate::language::value::Value;
use crate::record::Estimate;
use crate::stats::{Bootstrap, Interval, Sample};

/// Its tasks are its *items*, numbered from 0.
pub struct TaskSample {
    /// For each item, its place in the sheet.
    pub places: Vec<usize>,
    /// For each item, the number of its unit.
    pub units: Vec<usize>,
    pub bootstrap: Bootstrap,
}

/// The values that a metric has for some results, each with its item.
pub type Values<'a> = [(usize, &'a Value)];

impl TaskSample {
    /// Every task that was run. Its items are numbered as the sheet's tasks are.
    pub fn all(sheet: &MetricSheet) -> Self {
        Self::new(sheet, (0..sheet.tasks.len()).collect())
    }

    pub fn new(sheet: &MetricSheet, places: Vec<usize>) -> Self {
        let units = numbered(places.iter().map(|place| sheet.units[*place]));
        Self { bootstrap: Bootstrap::new(&units), places, units }
    }

    pub fn unit_count(&self) -> usize {
        self.units.iter().max().map_or(0, |last| last + 1)
    }

    /// The values in the groups that are resampled.
    pub fn grouped(&self, values: &Values) -> Vec<Arc<[Value]>> {
        let bootstrap = &self.bootstrap;
        let mut groups = vec![Vec::new(); bootstrap.groups()];
        for (item, value) in values {
            groups[bootstrap.group_of(*item)].push((*value).clone());
        }
        groups.into_iter().map(Arc::from).collect()
    }

    /// The sum of the parts over the sum of the wholes, from `(item, part, whole)`. `range` is
    /// where it can lie.
    pub fn ratio(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
        range: Option<Interval>,
    ) -> Estimate {
        let sample = self.sample(terms, range);
        sample.map_or(f64::NAN.into(), |sample| estimate(sample.mean, sample.interval().ok()))
    }

    pub fn sample(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
        range: Option<Interval>,
    ) -> Option<Sample> {
        let terms = terms.into_iter();
        Sample::new(terms.map(|(item, part, whole)| (self.units[item], part, whole)), range)
    }

    /// The share of `(item, is_hit)` that are hits.
    pub fn share(&self, hits: &[(usize, bool)]) -> Estimate {
        if self.unit_count() < self.places.len() || hits.is_empty() {
            let terms = hits.iter().map(|(item, is_hit)| (*item, f64::from(*is_hit), 1.0));
            return self.ratio(terms, Some(Interval::SHARE));
        }
        let share = hits.iter().filter(|(_, is_hit)| *is_hit).count() as f64 / hits.len() as f64;
        proportion(share, self.worth(hits.iter().map(|(item, _)| *item)))
    }

    /// How many units of equal size the results of these items are worth.
    pub fn worth(&self, items: impl IntoIterator<Item = usize>) -> f64 {
        let mut sizes = vec![0.0; self.unit_count()];
        items.into_iter().for_each(|item| sizes[self.units[item]] += 1.0);
        let (total, squares) = (sizes.iter().sum::<f64>(), sizes.iter().map(|size| size * size));
        total * total / squares.sum::<f64>().max(1.0)
    }

    /// What the values are worth to a metric with an `overall`. If it weighs datasets alike,
    /// whatever their sizes, the small ones decide.
    pub fn worth_to(
        &self,
        measure: &CellMetric,
        cell: &Cell,
        sheet: &MetricSheet,
        values: &Values,
    ) -> f64 {
        let mut datasets = BTreeMap::<&str, Vec<_>>::new();
        for (item, value) in values {
            let dataset = &cell.tasks[sheet.tasks[self.places[*item]]].task.dataset;
            datasets.entry(dataset).or_default().push((*item, *value));
        }
        let worth = |values: &Values| self.worth(values.iter().map(|(item, _)| *item));
        let is_by_size = || {
            let own = |set: &Vec<(usize, &Value)>| set.iter().map(|pair| pair.1.clone()).collect();
            let groups: Vec<Arc<[Value]>> = datasets.values().map(own).collect();
            let even = vec![1.0; groups.len()];
            let uneven: Vec<_> = (0..groups.len()).map(|set| (1 + set % 2) as f64).collect();
            let mut overall = Overall::new(&cell.globals, &measure.closure, &groups).ok()?;
            let (even, uneven) = (overall.weighted(&even).ok()?, overall.weighted(&uneven).ok()?);
            let mut pairs = even.as_slice().iter().zip(uneven.as_slice());
            Some(pairs.any(|(one, other)| {
                one.as_number().zip(other.as_number()).is_some_and(|(a, b)| (a - b).abs() > 1e-12)
            }))
        };
        if datasets.len() < 2 || is_by_size() == Some(true) {
            return worth(values);
        }
        let inverses: f64 = datasets.values().map(|set| 1.0 / worth(set)).sum();
        worth(values).min((datasets.len() as f64).powi(2) / inverses)
    }
}

/// Where a plain mean of these values can lie.
pub fn range_of(measure: &CellMetric, values: &Values) -> Option<Interval> {
    let is_share = values.iter().all(|(_, value)| value.as_bool().is_some());
    if is_share { Some(Interval::SHARE) } else { measure.range }
}
