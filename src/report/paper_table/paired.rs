//! Tests each figure against that of one row in its column, on the results that both have.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value as Json;

use super::entry::{Entry, TestState};
use super::layout::Layout;
use crate::data::{joined_units, unit_numbers};
use crate::diagnostic::{Error, one_of};
use crate::record::{EpisodeDigest, Estimate, Record, StoredRun, Trial};
use crate::report::compare::twin_tasks;
use crate::stats::{Difference, Interval, PairedScores, UnitKind, holm, mean};

/// The decided results of one method in one cell, by task and seed.
type ArmResults = BTreeMap<(usize, u64), MeasuredResult>;

struct MeasuredResult {
    value: Json,
    digest: Option<EpisodeDigest>,
}

/// What two figures both rest on: a task, or an episode. Each list has the two sides in order.
struct SharedCase<'a> {
    tasks: [usize; 2],
    /// By seed.
    results: [Vec<(u64, &'a MeasuredResult)>; 2],
}

/// The p-values are corrected for all tests of the table.
pub fn test_against(layout: &mut Layout, baseline: &str) -> Result<(), Error> {
    let candidates = rows_named(layout, baseline)?;
    let results = read_results(layout)?;
    let results_of =
        |entry: &Entry| &results[&(entry.run.name.clone(), entry.cell_index)][entry.row.arm];
    let mut differences = Vec::new();
    for (&(column, row), entry) in &layout.entries {
        if candidates.contains(&row) || !entry.estimate().value.is_finite() {
            continue;
        }
        let rivals: Vec<_> =
            layout.entries_in(column).filter(|(other, _)| candidates.contains(other)).collect();
        let has_same_settings = |other: usize| layout.rows[other].values == layout.rows[row].values;
        let rival = rivals.iter().find(|(other, _)| rivals.len() == 1 || has_same_settings(*other));
        let compared = rival.and_then(|(_, rival)| {
            difference([entry, rival], [results_of(entry), results_of(rival)])
        });
        differences.push(((column, row), compared));
    }

    let made = differences.iter().filter_map(|(_, compared)| compared.as_ref());
    let p_values: Vec<_> = made.map(|compared| compared.p).collect();
    let mut corrected = holm(&p_values).into_iter();
    for (place, compared) in differences {
        let Some(entry) = layout.entries.get_mut(&place) else { continue };
        entry.test = compared.map_or(TestState::Impossible, |compared| TestState::Made {
            difference: Estimate::with_interval(compared.sample.mean, compared.interval.ok()),
            p: compared.p,
            holm_p: corrected.next().unwrap_or(1.0),
        });
    }
    let first = &layout.rows[candidates[0]];
    layout.baseline = Some(match candidates.len() {
        1 => layout.row_title(&first.label, first),
        _ => format!("{} in the same setting", first.label),
    });
    Ok(())
}

/// At least one. A method has several if a swept param is not among the columns.
fn rows_named(layout: &Layout, name: &str) -> Result<Vec<usize>, Error> {
    let has_name = |row: &usize| {
        let row = &layout.rows[*row];
        [&row.method, &row.label]
            .iter()
            .any(|own| *own == name || layout.row_title(own, row) == name)
    };
    let rows: Vec<_> = (0..layout.rows.len()).filter(has_name).collect();
    if rows.is_empty() {
        let methods: BTreeSet<_> = layout.rows.iter().map(|row| &row.method).collect();
        let error = Error::wrong(format!("`--against {name}` names no method in the table"));
        return Err(error.help(one_of(name, methods)));
    }
    Ok(rows)
}

/// By run and cell, then arm.
fn read_results(layout: &Layout) -> Result<HashMap<(String, usize), Vec<ArmResults>>, Error> {
    let mut results = HashMap::new();
    for entry in layout.entries.values() {
        let metric = entry.metric_setup();
        let name = &metric.name;
        if !metric.is_mean {
            let message = format!("`--against` tests plain means, and `{name}` has an `overall`");
            return Err(Error::wrong(message).help("state a claim on it in the experiment instead"));
        }
        if metric.is_unrecorded {
            let message =
                format!("{} does not hold each result's value of `{name}`", entry.run.name);
            return Err(Error::wrong(message).help("`cider regrade` makes a run that does"));
        }
        let key = (entry.run.name.clone(), entry.cell_index);
        if let std::collections::hash_map::Entry::Vacant(vacant) = results.entry(key) {
            vacant.insert(read_cell(&entry.run.run, entry.cell_index, entry.metric)?);
        }
    }
    Ok(results)
}

/// As in the run's own figures, a task that one method failed is taken from all.
fn read_cell(run: &StoredRun, cell_index: usize, metric: usize) -> Result<Vec<ArmResults>, Error> {
    let cell = &run.setup.cells[cell_index];
    let mut arms: Vec<_> = cell.arms.iter().map(|_| ArmResults::new()).collect();
    let measured = |record: &Record| {
        record.decision()?;
        let value = record.metrics.get(metric).cloned().unwrap_or_default();
        let digest = cell.has_episodes.then(|| EpisodeDigest::of(record)).flatten();
        Some((record.trial, MeasuredResult { value, digest }))
    };
    let trials = run.setup.trials().filter(|trial| trial.cell == cell_index);
    let keep = |decided: Option<(Trial, MeasuredResult)>| {
        if let Some((trial, result)) = decided {
            arms[trial.arm].insert((trial.task, cell.seeds[trial.seed]), result);
        }
        Ok(())
    };
    if cell.has_episodes {
        run.read_records(trials, |record| measured(&record), keep)?;
    } else {
        run.read_summaries(trials, measured, keep)?;
    }
    let is_common = |key: &&(usize, u64)| {
        arms.iter().all(|results| results.is_empty() || results.contains_key(key))
    };
    let common: BTreeSet<_> =
        arms.iter().flat_map(ArmResults::keys).filter(is_common).copied().collect();
    for results in &mut arms {
        results.retain(|key, result| common.contains(key) && result.number().is_some());
    }
    Ok(arms)
}

/// The first figure less the second.
fn difference(entries: [&Entry; 2], results: [&ArmResults; 2]) -> Option<Difference> {
    let cases = shared_cases(entries, results);
    let has_episodes = entries[0].cell.has_episodes;
    let units_of = |side: usize| {
        let cell = entries[side].cell;
        if has_episodes {
            let digests: Vec<_> = cases.iter().map(|case| case.results[side][0].1.digest).collect();
            return EpisodeDigest::units(&digests);
        }
        let rows: Vec<_> = cases.iter().map(|case| &cell.tasks[case.tasks[side]]).collect();
        unit_numbers(&rows, cell.cluster.as_deref())
    };
    let units = joined_units(&units_of(0), &units_of(1));
    let has_clusters = !has_episodes && entries.iter().any(|entry| entry.cell.cluster.is_some());
    let kind = UnitKind::of(&units, has_clusters);

    let has_same_seeds = has_episodes || entries[0].cell.seeds == entries[1].cell.seeds;
    let mut scores = Vec::new();
    for (case, unit) in cases.iter().zip(units) {
        let pairs = if has_same_seeds { case.by_seed() } else { Vec::from_iter(case.means()) };
        scores.extend(pairs.into_iter().map(|(first, second)| PairedScores {
            unit,
            first,
            second,
        }));
    }
    let is_share = results[0].values().all(|result| result.value.is_boolean());
    let range = if is_share { Some(Interval::SHARE) } else { entries[0].metric_setup().range };
    Difference::new(&scores, range, kind)
}

fn shared_cases<'a>(entries: [&Entry; 2], results: [&'a ArmResults; 2]) -> Vec<SharedCase<'a>> {
    let [first, second] = entries;
    if first.cell.has_episodes != second.cell.has_episodes {
        return Vec::new();
    }
    let mut cases = Vec::new();
    for twin in twin_tasks(second.cell, first.cell) {
        let tasks = [twin.after, twin.before];
        if !first.covers(&first.cell.tasks[tasks[0]])
            || !second.covers(&second.cell.tasks[tasks[1]])
        {
            continue;
        }
        let seed_ranges = if first.cell.has_episodes {
            first.cell.seeds.iter().map(|seed| (*seed, *seed)).collect()
        } else {
            vec![(0, u64::MAX)]
        };
        for (lowest, highest) in seed_ranges {
            let of_side = |side: usize| {
                let found = results[side].range((tasks[side], lowest)..=(tasks[side], highest));
                Vec::from_iter(found.map(|((_, seed), result)| (*seed, result)))
            };
            cases.push(SharedCase { tasks, results: [of_side(0), of_side(1)] });
        }
    }
    cases.retain(|case| case.results.iter().all(|side| !side.is_empty()));
    cases
}

impl SharedCase<'_> {
    fn by_seed(&self) -> Vec<(f64, f64)> {
        let [first, second] = &self.results;
        let pair = |(seed, own): &(u64, &MeasuredResult)| {
            let (_, other) = second.iter().find(|(other_seed, _)| other_seed == seed)?;
            own.number().zip(other.number())
        };
        first.iter().filter_map(pair).collect()
    }

    /// For runs with different seeds, each side's mean over its own stands in.
    fn means(&self) -> Option<(f64, f64)> {
        let [first, second] = self.results.each_ref().map(|side| {
            mean(&Vec::from_iter(side.iter().filter_map(|(_, result)| result.number())))
        });
        first.zip(second)
    }
}

impl MeasuredResult {
    fn number(&self) -> Option<f64> {
        self.value.as_f64().or(self.value.as_bool().map(f64::from))
    }
}
