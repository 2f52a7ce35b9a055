//! A cell's figures: each metric for each method, by dataset and by seed.

use rayon::prelude::*;

use super::task_sample::Values;
use super::{MetricSheet, TaskSample};
use crate::language::eval::{EvalError, Overall};
use crate::language::plan::{Cell, CellMetric};
use crate::record::Estimate;
use crate::stats::{Interval, Replicates, Resampled, Withheld, wilson};

pub struct Summary {
    /// In the order in which they first appear.
    pub datasets: Vec<String>,
    pub lines: Vec<Line>,
    pub faults: Vec<EvalError>,
}

/// One method's figures on some of the results. A line about all seeds is for comparing methods, so
/// it has only the tasks that all of them finished.
#[derive(Clone)]
pub struct Line {
    pub arm: usize,
    /// `None` for all seeds together.
    pub seed: Option<usize>,
    /// `None` for all datasets together.
    pub dataset: Option<usize>,
    /// The results that its figures are about.
    pub decided: usize,
    pub failed: usize,
    /// Results that were decided, on tasks that another method failed.
    pub set_aside: usize,
    /// One for each measure. A line about one seed has only the listed ones.
    pub figures: Vec<Figure>,
}

#[derive(Clone, Default)]
pub struct Figure {
    /// None if the metric has no value, and one for each element if it is a series.
    pub estimates: Vec<Estimate>,
    pub is_series: bool,
    /// Results, not counting failed ones, for which the metric had no value.
    pub left_out: usize,
    /// Why an estimate has no interval.
    pub withheld: Option<Withheld>,
}

impl Figure {
    fn push(&mut self, value: f64, interval: Result<Interval, Withheld>) {
        self.estimates.push(estimate(value, interval.ok()));
        self.withheld = self.withheld.or(interval.err());
    }

    /// Not a number if there is none.
    pub fn element(&self, index: usize) -> Estimate {
        self.estimates.get(index).copied().unwrap_or(f64::NAN.into())
    }
}

pub fn estimate(value: f64, interval: Option<Interval>) -> Estimate {
    Estimate { value, low: interval.map(|it| it.low), high: interval.map(|it| it.high) }
}

/// A share with Wilson's interval. Its sample is the tasks, however many seeds repeat them.
pub fn proportion(share: f64, tasks: f64) -> Estimate {
    estimate(share, Some(wilson(share * tasks, tasks)))
}

impl Summary {
    pub fn new(cell: &Cell, sheet: &MetricSheet, all: &TaskSample) -> Self {
        let mut by_dataset: Vec<(&String, Vec<usize>)> = Vec::new();
        for (place, task) in sheet.tasks.iter().enumerate() {
            let dataset = &cell.tasks[*task].task.dataset;
            match by_dataset.iter_mut().rev().find(|(known, _)| *known == dataset) {
                Some((_, places)) => places.push(place),
                None => by_dataset.push((dataset, vec![place])),
            }
        }
        let datasets = by_dataset.iter().map(|(name, _)| name.to_string()).collect();
        let is_single = by_dataset.len() == 1;
        let apart = by_dataset.into_par_iter().enumerate().filter(|_| !is_single).map(
            |(dataset, (_, places))| {
                lines(cell, sheet, &TaskSample::new(sheet, places), Some(dataset))
            },
        );
        let ((mut all, mut faults), apart) =
            rayon::join(|| lines(cell, sheet, all, None), || apart.collect::<Vec<_>>());
        if is_single {
            all.extend(all.clone().into_iter().map(|line| Line { dataset: Some(0), ..line }));
        }
        for (lines, more) in apart {
            all.extend(lines);
            faults.extend(more);
        }
        Self { datasets, lines: all, faults }
    }

    /// Each method over all seeds and datasets, in the experiment's order.
    pub fn overall(&self) -> impl Iterator<Item = &Line> + Clone {
        self.lines.iter().take_while(|line| line.seed.is_none() && line.dataset.is_none())
    }
}

/// Each method's figures on some of the tasks, over all seeds.
pub fn lines_about(cell: &Cell, sheet: &MetricSheet, scope: &TaskSample) -> Vec<Line> {
    let (mut lines, _) = lines(cell, sheet, scope, None);
    lines.retain(|line| line.seed.is_none());
    lines
}

/// The lines about one scope, and the errors of their metrics.
fn lines(
    cell: &Cell,
    sheet: &MetricSheet,
    scope: &TaskSample,
    dataset: Option<usize>,
) -> (Vec<Line>, Vec<EvalError>) {
    let (seeds, common) = (cell.seeds.len(), sheet.common());
    let is_repeat = seeds == 1 && common.iter().flatten().all(|is_common| *is_common);
    let apart = (0..seeds).map(Some).filter(|_| !is_repeat);
    let of_seed = |seed| (0..cell.arms.len()).map(move |arm| (seed, arm));
    let wanted: Vec<_> = [None].into_iter().chain(apart).flat_map(of_seed).collect();
    let line = |&(seed, arm): &(Option<usize>, usize)| {
        let (mut results, mut failed, mut set_aside) = (Vec::new(), 0, 0);
        for at in seed.map_or(0..seeds, |seed| seed..seed + 1) {
            for (item, place) in scope.places.iter().enumerate() {
                match sheet.failed(at, arm)[*place] {
                    true => failed += 1,
                    false if seed.is_none() && !common[at][*place] => set_aside += 1,
                    false => results.push((at, item)),
                }
            }
        }
        let (decided, mut faults) = (results.len(), Vec::new());
        let figures = cell.metrics.iter().enumerate().map(|(index, measure)| {
            if seed.is_some() && !measure.is_listed {
                return Figure::default();
            }
            let value = |(seed, item): &(usize, usize)| {
                (*item, &sheet.values(index, *seed, arm)[scope.places[*item]])
            };
            let values: Vec<_> =
                results.iter().map(value).filter(|(_, value)| !value.is_none()).collect();
            let figure = figure(cell, sheet, scope, measure, &values);
            let figure = figure.map_err(|fault| faults.push(fault)).unwrap_or_default();
            Figure { left_out: decided - values.len(), ..figure }
        });
        let figures = figures.collect();
        (Line { arm, seed, dataset, decided, failed, set_aside, figures }, faults)
    };
    let (mut lines, faults): (Vec<_>, Vec<Vec<_>>) = wanted.par_iter().map(line).unzip();
    if is_repeat {
        lines.extend(lines.clone().into_iter().map(|line| Line { seed: Some(0), ..line }));
    }
    (lines, faults.concat())
}

fn figure(
    cell: &Cell,
    sheet: &MetricSheet,
    scope: &TaskSample,
    measure: &CellMetric,
    values: &Values,
) -> Result<Figure, EvalError> {
    let mut figure = Figure::default();
    if values.is_empty() {
        return Ok(figure);
    }
    if measure.is_mean {
        return mean(cell, scope, measure, values);
    }
    let groups = scope.grouped(values);
    let mut overall = Overall::new(&cell.globals, &measure.closure, &groups)?;
    let whole = overall.weighted(scope.bootstrap.whole())?;
    // A resample may lack what the metric needs, such as any value at all.
    let resamples = scope.bootstrap.resamples();
    let resamples: Vec<_> =
        resamples.map(|weights| overall.weighted(weights).unwrap_or_default()).collect();
    let units = scope.worth_to(measure, cell, sheet, values);
    figure.is_series = whole.as_list().is_some();
    for (element, value) in whole.as_slice().iter().enumerate() {
        let Some(value) = value.as_number() else {
            figure.estimates.push(f64::NAN.into());
            continue;
        };
        let again = resamples.iter().map(|again| again.as_slice().get(element)?.as_number());
        let replicates = Replicates { value, resamples: again.collect() };
        figure.push(value, Resampled::new(&replicates, units, measure.range).interval());
    }
    Ok(figure)
}

fn mean(
    cell: &Cell,
    scope: &TaskSample,
    measure: &CellMetric,
    values: &Values,
) -> Result<Figure, EvalError> {
    // The value is summed as it always was, so that a stored figure stays the same to the last bit.
    let groups = scope.grouped(values);
    let mut overall = Overall::new(&cell.globals, &measure.closure, &groups)?;
    let value = overall.weighted(scope.bootstrap.whole())?.as_number().unwrap_or(f64::NAN);
    let hits = values.iter().map(|(item, value)| Some((*item, value.as_bool()?)));
    let interval = match hits.collect::<Option<Vec<_>>>() {
        Some(hits) => {
            let Estimate { low, high, .. } = scope.share(&hits);
            low.zip(high).map(|(low, high)| Interval { low, high }).ok_or(Withheld::TooFew)
        }
        None => {
            let terms = values.iter().filter_map(|(item, x)| Some((*item, x.as_number()?, 1.0)));
            let sample = scope.sample(terms, measure.range);
            sample.ok_or(Withheld::TooFew).and_then(|sample| sample.interval())
        }
    };
    let mut figure = Figure::default();
    figure.push(value, interval.map(|interval| interval.holding(value)));
    Ok(figure)
}
