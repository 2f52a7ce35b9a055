//! The tasks that a figure is about, and which of them are independent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::MetricSheet;
use crate::data::numbered;
use crate::language::value::Value;
use crate::record::Estimate;
use crate::stats::{Bootstrap, Interval, Sample, UnitCounts, UnitKind, round_to_end};

/// Its tasks are its *items*, numbered from 0.
pub struct TaskSample {
    /// For each item, its place in the sheet.
    pub places: Vec<usize>,
    /// For each item, the number of its unit.
    pub units: Vec<usize>,
    pub kind: UnitKind,
    pub bootstrap: Bootstrap,
}

/// The values that a metric has for some results, each with its item.
pub type ItemValues<'a> = [(usize, &'a Value)];

impl TaskSample {
    /// Every task that was run. Its items are the sheet's places.
    pub fn all(sheet: &MetricSheet) -> Self {
        Self::new(sheet, (0..sheet.cases.len()).collect())
    }

    pub fn new(sheet: &MetricSheet, places: Vec<usize>) -> Self {
        Self::about(sheet, places, 0..sheet.cell.arms.len())
    }

    /// The same items for a figure about only these arms, since the copies among another arm's episodes
    /// take nothing from it. `None` if there are no copies.
    pub fn narrowed_to(&self, sheet: &MetricSheet, arms: &[usize]) -> Option<Self> {
        let has_copies = sheet.cell.has_episodes && self.unit_count() < self.places.len();
        has_copies.then(|| Self::about(sheet, self.places.clone(), arms.iter().copied()))
    }

    fn about(sheet: &MetricSheet, places: Vec<usize>, arms: impl Iterator<Item = usize>) -> Self {
        let all_units = sheet.units_for(arms);
        let units = numbered(places.iter().map(|place| all_units[*place]));
        let kind = UnitKind::of(&units, sheet.cell.cluster.is_some() && !sheet.cell.has_episodes);
        Self { bootstrap: Bootstrap::new(&units), places, units, kind }
    }

    pub fn unit_count(&self) -> usize {
        self.units.iter().max().map_or(0, |last| last + 1)
    }

    /// The values in the groups that are resampled.
    pub fn grouped(&self, values: &ItemValues) -> Vec<Arc<[Value]>> {
        let mut groups = vec![Vec::new(); self.bootstrap.groups()];
        for (item, value) in values {
            groups[self.bootstrap.group_of(*item)].push((*value).clone());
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
        match self.sample(terms, range) {
            Some(sample) => Estimate::with_interval(sample.mean, sample.interval().ok()),
            None => f64::NAN.into(),
        }
    }

    pub fn sample(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
        range: Option<Interval>,
    ) -> Option<Sample> {
        let by_unit = terms.into_iter().map(|(item, part, whole)| (self.units[item], part, whole));
        Sample::new(by_unit, range, self.kind)
    }

    /// The share of `(item, is_hit)` that are hits.
    pub fn share(&self, hits: &[(usize, bool)]) -> Estimate {
        let terms = hits.iter().map(|(item, is_hit)| (*item, f64::from(*is_hit), 1.0));
        let Some(sample) = self.sample(terms, Some(Interval::SHARE)) else {
            return f64::NAN.into();
        };
        let has_clusters = self.unit_count() < self.places.len();
        // Wilson's interval takes a task's seeds to agree, and is too wide if they do not.
        if has_clusters || sample.uses_t() && !sample.is_all_or_nothing() {
            return Estimate::with_interval(sample.mean, sample.interval().ok());
        }
        let share = hits.iter().filter(|(_, is_hit)| *is_hit).count() as f64 / hits.len() as f64;
        Estimate::proportion(share, self.effective_units(hits.iter().map(|(item, _)| *item)))
    }

    /// How many units of equal size the results of these items are worth.
    pub fn effective_units(&self, items: impl IntoIterator<Item = usize>) -> f64 {
        effective_units(&self.units, items)
    }

    /// What results on these items hold, for a figure that is resampled.
    pub fn counts(&self, items: &[usize], differing: usize) -> UnitCounts {
        let units = numbered(items.iter().map(|item| self.units[*item]));
        UnitCounts {
            kind: self.kind,
            results: items.len(),
            units: units.iter().max().map_or(0, |last| last + 1),
            effective: self.effective_units(items.iter().copied()),
            differing,
        }
    }

    /// The same for a metric with an `overall`, before it is known how many units differ.
    pub fn counts_for(
        &self,
        sheet: &MetricSheet,
        metric: usize,
        values: &ItemValues,
    ) -> UnitCounts {
        let items: Vec<_> = values.iter().map(|(item, _)| *item).collect();
        let effective = self.effective_units_for(sheet, metric, values);
        UnitCounts { effective, ..self.counts(&items, 0) }
    }

    /// A metric on each of the [`Self::grouped`] values alone. These show whether it rests on rare
    /// events. Groups are empty, and have `none`, where no result has a value.
    pub fn figures_by_group(
        &self,
        sheet: &MetricSheet,
        metric: usize,
        groups: &[Arc<[Value]>],
    ) -> Vec<Value> {
        let figure_of = |group: &Arc<[Value]>| {
            if group.is_empty() {
                return None;
            }
            sheet.overall(metric, std::slice::from_ref(group))?.ok()?.weighted(&[1.0]).ok()
        };
        groups.iter().map(|group| figure_of(group).unwrap_or_default()).collect()
    }

    /// One unit's figure, as it counts when asking whether units differ. That of a cluster may lie near an end
    /// of the range and still rest on many events.
    pub fn rounded(&self, figure: f64, range: Option<Interval>) -> f64 {
        match self.kind {
            UnitKind::Task => round_to_end(figure, range),
            UnitKind::Cluster => figure,
        }
    }

    /// How many units of equal size a metric with an `overall` rests on. If it weighs datasets alike,
    /// whatever their sizes, the small ones decide.
    fn effective_units_for(&self, sheet: &MetricSheet, metric: usize, values: &ItemValues) -> f64 {
        let mut by_dataset = BTreeMap::<&str, Vec<_>>::new();
        for (item, value) in values {
            let dataset = &sheet.row(self.places[*item]).task.dataset;
            by_dataset.entry(dataset).or_default().push((*item, *value));
        }
        let units_in =
            |values: &ItemValues| self.effective_units(values.iter().map(|(item, _)| *item));
        if by_dataset.len() < 2 || weighs_datasets_by_size(sheet, metric, &by_dataset) == Some(true)
        {
            return units_in(values);
        }
        let inverses: f64 = by_dataset.values().map(|values| 1.0 / units_in(values)).sum();
        units_in(values).min((by_dataset.len() as f64).powi(2) / inverses)
    }
}

/// Kish's effective sample size of these items, given each item's unit.
pub fn effective_units(units: &[usize], items: impl IntoIterator<Item = usize>) -> f64 {
    let mut sizes = vec![0.0; units.iter().max().map_or(0, |last| last + 1)];
    for item in items {
        sizes[units[item]] += 1.0;
    }
    let total: f64 = sizes.iter().sum();
    let squares: f64 = sizes.iter().map(|size| size * size).sum();
    total * total / squares.max(1.0)
}

/// Found by trying: whether doubling every other dataset moves the figure.
fn weighs_datasets_by_size(
    sheet: &MetricSheet,
    metric: usize,
    by_dataset: &BTreeMap<&str, Vec<(usize, &Value)>>,
) -> Option<bool> {
    let group_of =
        |values: &Vec<(usize, &Value)>| values.iter().map(|(_, value)| (*value).clone()).collect();
    let groups: Vec<Arc<[Value]>> = by_dataset.values().map(group_of).collect();
    let even_weights = vec![1.0; groups.len()];
    let uneven_weights: Vec<_> =
        (0..groups.len()).map(|dataset| (1 + dataset % 2) as f64).collect();
    let mut overall = sheet.overall(metric, &groups)?.ok()?;
    let even = overall.weighted(&even_weights).ok()?;
    let uneven = overall.weighted(&uneven_weights).ok()?;
    let pairs = even.as_slice().iter().zip(uneven.as_slice());
    let mut numbers = pairs.filter_map(|(even, uneven)| even.as_number().zip(uneven.as_number()));
    Some(numbers.any(|(even, uneven)| (even - uneven).abs() > 1e-12))
}
