//! A cell's figures: each metric for each method, by dataset and by seed.

use rayon::prelude::*;

use super::MetricSheet;
use super::sheet::ResultState;
use super::task_sample::{ItemValues, TaskSample};
use crate::language::eval::EvalError;
use crate::record::{Estimate, Figure, FigureRow, MetricSetup};
use crate::stats::{
    Interval, Replicates, Resampled, UnitCounts, Withheld, differing_units, dot, round_to_end,
};

/// Rows of figures, and the errors that their metrics ran into.
#[derive(Default)]
pub struct FigureRows {
    pub rows: Vec<FigureRow>,
    pub errors: Vec<EvalError>,
}

/// The names of the datasets in the order in which they first appear, and the rows about all of them
/// and about each.
pub fn summarise(sheet: &MetricSheet, all_tasks: &TaskSample) -> (Vec<String>, FigureRows) {
    let mut places_by_dataset: Vec<(&String, Vec<usize>)> = Vec::new();
    for place in 0..sheet.cases.len() {
        let dataset = &sheet.row(place).task.dataset;
        match places_by_dataset.iter_mut().rfind(|(known, _)| *known == dataset) {
            Some((_, places)) => places.push(place),
            None => places_by_dataset.push((dataset, vec![place])),
        }
    }
    let datasets: Vec<_> = places_by_dataset.iter().map(|(name, _)| name.to_string()).collect();
    let mut summary = rows_about(sheet, all_tasks, None);
    if datasets.len() == 1 {
        let repeated = summary.rows.clone().into_iter();
        summary.rows.extend(repeated.map(|row| FigureRow { dataset: Some(0), ..row }));
        return (datasets, summary);
    }
    let of_dataset =
        |(dataset, (_, places))| rows_about(sheet, &TaskSample::new(sheet, places), Some(dataset));
    let of_datasets: Vec<_> =
        places_by_dataset.into_par_iter().enumerate().map(of_dataset).collect();
    for FigureRows { rows, errors } in of_datasets {
        summary.rows.extend(rows);
        summary.errors.extend(errors);
    }
    (datasets, summary)
}

/// Each method's row over all seeds, and then those for each seed. An episode has no row of its own.
pub fn rows_about(sheet: &MetricSheet, tasks: &TaskSample, dataset: Option<usize>) -> FigureRows {
    let cell = &sheet.cell;
    let common = sheet.common();
    let has_one_whole_seed =
        !cell.has_episodes && cell.seeds.len() == 1 && !common[0].contains(&false);
    let mut seeds = vec![None];
    if !has_one_whole_seed && !cell.has_episodes {
        seeds.extend((0..cell.seeds.len()).map(Some));
    }
    let mut blank_rows = Vec::new();
    for seed in seeds {
        blank_rows.extend((0..cell.arms.len()).map(|arm| FigureRow {
            arm,
            seed,
            dataset,
            ..FigureRow::default()
        }));
    }
    let (mut rows, errors): (Vec<_>, Vec<_>) =
        blank_rows.into_par_iter().map(|row| fill_row(row, sheet, tasks)).unzip();
    if has_one_whole_seed {
        rows.extend(rows.clone().into_iter().map(|row| FigureRow { seed: Some(0), ..row }));
    }
    FigureRows { rows, errors: errors.concat() }
}

fn fill_row(
    mut row: FigureRow,
    sheet: &MetricSheet,
    tasks: &TaskSample,
) -> (FigureRow, Vec<EvalError>) {
    let narrowed = tasks.narrowed_to(sheet, &[row.arm]);
    let tasks = narrowed.as_ref().unwrap_or(tasks);
    let seeds = row.seed.map_or(0..sheet.seed_count(), |seed| seed..seed + 1);
    let common = sheet.common();
    let keeps_own_results = row.seed.is_some() && sheet.cell.is_of_earlier_format;
    let mut results = Vec::new();
    for seed in seeds {
        let states = sheet.states(seed, row.arm);
        for (item, place) in tasks.places.iter().enumerate() {
            match states[*place] {
                ResultState::Unfinished => {}
                ResultState::Failed => row.failed += 1,
                ResultState::Decided if !keeps_own_results && !common[seed][*place] => {
                    row.set_aside += 1
                }
                ResultState::Decided => results.push((seed, item)),
            }
        }
    }
    row.decided = results.len();

    let mut errors = Vec::new();
    for (metric, setup) in sheet.cell.metrics.iter().enumerate() {
        if row.seed.is_some() && !setup.is_listed {
            row.figures.push(Figure::default());
            continue;
        }
        let value_of = |(seed, item): &(usize, usize)| {
            (*item, &sheet.values(metric, *seed, row.arm)[tasks.places[*item]])
        };
        let values: Vec<_> =
            results.iter().map(value_of).filter(|(_, value)| !value.is_none()).collect();
        let figure = figure_of(sheet, tasks, metric, &values).unwrap_or_else(|error| {
            errors.push(error);
            Figure::default()
        });
        row.figures.push(Figure { left_out: row.decided - values.len(), ..figure });
    }
    (row, errors)
}

fn figure_of(
    sheet: &MetricSheet,
    tasks: &TaskSample,
    metric: usize,
    values: &ItemValues,
) -> Result<Figure, EvalError> {
    let setup = &sheet.cell.metrics[metric];
    let mut figure = Figure::default();
    if values.is_empty() {
        return Ok(figure);
    }
    if setup.is_mean
        && let Some(mean) = plain_mean(tasks, values)
    {
        let interval = check_has_varied(values, mean, setup.range)
            .and_then(|()| interval_of_mean(tasks, setup, values));
        add_estimate(&mut figure, mean, interval.map(|interval| interval.holding(mean)));
        return Ok(figure);
    }
    let groups = tasks.grouped(values);
    let Some(mut overall) = sheet.overall(metric, &groups).transpose()? else { return Ok(figure) };
    let whole = overall.weighted(tasks.bootstrap.whole())?;
    let mut resamples = Vec::new();
    for weights in tasks.bootstrap.resamples() {
        resamples.push(match weights {
            [_only_group] => whole.clone(),
            // A resample may lack what the metric needs, such as any value at all.
            _ => overall.weighted(weights).unwrap_or_default(),
        });
    }
    let counts = tasks.counts_for(sheet, metric, values);
    let by_group = tasks.figures_by_group(sheet, metric, &groups);
    figure.is_series = whole.as_list().is_some();
    for (element, value) in whole.as_slice().iter().enumerate() {
        let Some(value) = value.as_number() else {
            figure.estimates.push(f64::NAN.into());
            continue;
        };
        let resamples =
            resamples.iter().map(|resample| resample.as_slice().get(element)?.as_number());
        let replicates = Replicates { value, resamples: resamples.collect() };
        let own_figures =
            by_group.iter().filter_map(|own| own.as_slice().get(element)?.as_number());
        let rounded = own_figures.map(|own| tasks.rounded(own, setup.range));
        let counts = UnitCounts { differing: differing_units(rounded.enumerate()), ..counts };
        let interval = check_has_varied(values, value, setup.range)
            .and_then(|()| Resampled::new(&replicates, counts, setup.range).interval());
        add_estimate(&mut figure, value, interval);
    }
    Ok(figure)
}

/// A constant has no interval. But 0, or a figure near an end of its range, may be the rate of an
/// event that has not come up yet, and so it keeps one.
fn check_has_varied(
    values: &ItemValues,
    figure: f64,
    range: Option<Interval>,
) -> Result<(), Withheld> {
    let Some(ends) = range else { return Ok(()) };
    let may_be_a_rate = [0.0, ends.low, ends.high].contains(&round_to_end(figure, range));
    let is_constant = values.len() > 1 && values.iter().all(|(_, value)| *value == values[0].1);
    if is_constant && !may_be_a_rate { Err(Withheld::NeverVaried) } else { Ok(()) }
}

/// `None` if a value is not a number. It is summed as an `overall` would be, so that a metric has
/// the same figure to the last bit either way.
fn plain_mean(tasks: &TaskSample, values: &ItemValues) -> Option<f64> {
    let mut sums = vec![0.0; tasks.bootstrap.groups()];
    for (item, value) in values {
        sums[tasks.bootstrap.group_of(*item)] += value.as_number()?;
    }
    Some(dot(&sums, tasks.bootstrap.whole()) / values.len() as f64)
}

fn interval_of_mean(
    tasks: &TaskSample,
    metric: &MetricSetup,
    values: &ItemValues,
) -> Result<Interval, Withheld> {
    let hits: Option<Vec<_>> =
        values.iter().map(|(item, value)| Some((*item, value.as_bool()?))).collect();
    if let Some(hits) = hits {
        let Estimate { low, high, .. } = tasks.share(&hits);
        return low.zip(high).map(|(low, high)| Interval { low, high }).ok_or(Withheld::TooFew);
    }
    let terms = values.iter().filter_map(|(item, value)| Some((*item, value.as_number()?, 1.0)));
    tasks.sample(terms, metric.range).ok_or(Withheld::TooFew)?.interval()
}

fn add_estimate(figure: &mut Figure, value: f64, interval: Result<Interval, Withheld>) {
    figure.estimates.push(Estimate::with_interval(value, interval.ok()));
    if let Err(withheld) = interval {
        figure.no_interval.get_or_insert_with(|| withheld.reason().into());
    }
}
