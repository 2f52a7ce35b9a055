//! The report's first screen: what was found, on what, with which models, and at what cost.

use std::collections::BTreeMap;

use super::leaderboard::{accuracy, ranked};
use super::results::Results;
use crate::diagnostic::count;
use crate::language::plan::{Cell, Study};
use crate::measure::{ALPHA, Pair, Summary, Tested};
use crate::report::document::{Method, Methods};

/// Of models, claims, datasets or methods. The sections below have all.
const MAX_NAMED: usize = 5;

pub fn methods(study: &Study) -> Methods {
    let methods = study.cells.iter().take(1).flat_map(|cell| {
        cell.arms.iter().map(|arm| {
            let label = cell.labels.iter().find(|(name, _)| *name == arm.name);
            Method { name: arm.name.to_string(), label: label.map(|(_, label)| label.clone()) }
        })
    });
    Methods(methods.collect())
}

pub fn summary(results: &Results, models: &[String]) -> Vec<(String, Vec<String>)> {
    let found = [leaders(results), some(verdicts(&results.claims), "claim")].concat();
    let parts = [
        ("Found", found),
        ("Run", run(results)),
        ("Models", some(models.to_vec(), "model")),
        ("Cost", cost(results)),
    ];
    let parts = parts.into_iter().filter(|(_, sentences)| !sentences.is_empty());
    parts.map(|(heading, sentences)| (heading.into(), sentences)).collect()
}

fn some(mut sentences: Vec<String>, noun: &str) -> Vec<String> {
    let others = sentences.split_off(sentences.len().min(MAX_NAMED)).len();
    sentences
        .extend((others > 0).then(|| format!("{} below.", count(others, &format!("more {noun}")))));
    sentences
}

fn listed(names: impl IntoIterator<Item = String>) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    if names.len() > MAX_NAMED {
        let others = names.split_off(MAX_NAMED - 1).len();
        names.push(format!("{others} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

fn run(results: &Results) -> Vec<String> {
    let (study, methods) = (results.study, methods(results.study));
    let Some((cell, summary)) = results.summaries().next() else { return Vec::new() };
    let names = listed(cell.arms.iter().map(|arm| methods.label(&arm.name)));
    let (tasks, datasets) =
        (count(study.tasks(cell).len(), "task"), listed(summary.datasets.clone()));
    let mut sentences = vec![format!("{names}, on {tasks} from {datasets}.")];
    for param in cell.params.keys() {
        let mut values = Vec::new();
        for value in study.cells.iter().map(|cell| Cell::param_text(&cell.params[param])) {
            values.extend((!values.contains(&value)).then_some(value));
        }
        sentences.push(format!("Swept {param}: {}.", listed(values)));
    }
    sentences
}

fn cost(results: &Results) -> Vec<String> {
    let models = results.study.models();
    let bill = results.details.bill.sentence();
    let notes = [
        (!models.iter().any(|model| model.is_real()))
            .then_some("Nothing: no real model was called."),
        (models.iter().any(|model| model.is_remote()) && results.failed() > 0).then_some(
            "The calls of failed results may be missing here; ledger.jsonl has each paid call.",
        ),
        (models.iter().any(|model| model.program().is_some()))
            .then_some("Calls to programs are not counted."),
    ];
    bill.into_iter().chain(notes.into_iter().flatten().map(String::from)).collect()
}

/// The arms that have the highest accuracy; none if nothing was graded.
fn best(cell: &Cell, summary: &Summary) -> Vec<usize> {
    let lines = ranked(cell, summary.overall());
    let highest = lines.first().map(|line| accuracy(cell, line).value);
    let best = lines.iter().filter(|line| Some(accuracy(cell, line).value) == highest);
    best.map(|line| line.arm).collect()
}

fn leaders(results: &Results) -> Vec<String> {
    let methods = methods(results.study);
    let name = |arm: &usize| methods.label(&methods.0[*arm].name);
    let mut cells_led = BTreeMap::new();
    for arm in results.summaries().flat_map(|(cell, summary)| best(cell, summary)) {
        *cells_led.entry(arm).or_insert(0) += 1;
    }
    let leaders: Vec<_> = cells_led.keys().copied().collect();
    let (Some(leader), Some((cell, summary))) = (leaders.first(), results.summaries().next())
    else {
        return vec!["No result was graded, so there is no accuracy.".into()];
    };
    if results.cells.len() > 1 {
        return vec![across_cells(results, &cells_led, name)];
    }
    let line = summary.overall().find(|line| line.arm == *leader);
    let figure = line.map(|line| accuracy(cell, line).text()).unwrap_or_default();
    if cell.arms.len() == 1 {
        return vec![format!("The accuracy of {} is {figure}.", name(leader))];
    }
    let mut sentences =
        vec![format!("Most accurate: {}, with {figure}.", listed(leaders.iter().map(name)))];
    // Only a claim's test holds wherever a run stops.
    if results.study.blocks() > 0 {
        return sentences;
    }
    let is_apart = |other: &usize| {
        let is_theirs = |pair: &&Pair| [(*leader, *other), (*other, *leader)].contains(&pair.arms);
        results.pairs[0].iter().find(is_theirs).is_some_and(|pair| pair.holm_p < ALPHA)
    };
    let others = (0..cell.arms.len()).filter(|arm| !leaders.contains(arm));
    let (apart, near): (Vec<_>, Vec<_>) = others.partition(is_apart);
    let leader = name(leader);
    let [apart, near] = [apart, near].map(|arms| listed(arms.iter().map(name)));
    sentences.extend(match (apart.is_empty(), near.is_empty()) {
        (true, true) => None,
        (true, false) => {
            Some(format!("Paired tests cannot separate {leader} from any other method."))
        }
        (false, true) => Some(format!("By paired tests, {leader} is ahead of {apart}.")),
        (false, false) => Some(format!(
            "By paired tests, {leader} is ahead of {apart}; they cannot separate it from {near}."
        )),
    });
    sentences
}

fn across_cells(
    results: &Results,
    cells_led: &BTreeMap<usize, usize>,
    name: impl Fn(&usize) -> String,
) -> String {
    if results.study.cells.iter().all(|cell| cell.arms.len() == 1) {
        let figures = results.summaries().flat_map(|(cell, summary)| {
            summary.overall().map(move |line| (accuracy(cell, line), cell))
        });
        let mut figures: Vec<_> = figures.filter(|(figure, _)| figure.value.is_finite()).collect();
        figures.sort_by(|one, other| one.0.value.total_cmp(&other.0.value));
        let ends = [figures.first(), figures.last()].into_iter().flatten();
        let ends: Vec<_> = ends.map(|(figure, cell)| cell.qualify(&figure.text())).collect();
        return format!("Accuracy ranges from {}.", ends.join(" to "));
    }
    let mut cells_led: Vec<_> = cells_led.iter().collect();
    cells_led.sort_by_key(|(_, cells)| std::cmp::Reverse(**cells));
    let shares = cells_led.into_iter().map(|(arm, cells)| format!("{} in {cells}", name(arm)));
    format!("Most accurate, alone or tied, of {} cells: {}.", results.cells.len(), listed(shares))
}

fn verdicts(claims: &[Tested]) -> Vec<String> {
    let mut sentences = Vec::new();
    let first_cell = claims.iter().take_while(|tested| std::ptr::eq(tested.cell, claims[0].cell));
    for first in first_cell {
        let mut cells = BTreeMap::new();
        for tested in claims.iter().filter(|tested| tested.claim.name == first.claim.name) {
            *cells.entry(tested.verdict.word()).or_insert(0) += 1;
        }
        let verdict = match (first.cell.params.is_empty(), &first.comparison) {
            (true, Some(compared)) => {
                format!(
                    "{}, at a difference of {}",
                    first.verdict.word(),
                    compared.difference.text()
                )
            }
            (true, None) => first.verdict.word().into(),
            (false, _) => listed(
                cells
                    .into_iter()
                    .map(|(word, cells)| format!("{word} in {}", count(cells, "cell"))),
            ),
        };
        sentences.push(format!("The claim {} is {verdict}.", first.claim.statement(first.cell)));
    }
    sentences
}
