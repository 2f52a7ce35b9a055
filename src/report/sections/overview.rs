//! The report's first screen: what was found, on what, with which models, and at what cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indicatif::HumanCount;

use super::leaderboard::ranked_by_accuracy;
use super::{ReportInput, idle_exposures, significance};
use crate::data::plain_text;
use crate::diagnostic::count;
use crate::record::{
    ALPHA, ArmSetup, CellFigures, CellSetup, ClaimTest, FigureRow, ModelOrigin, PairedTest,
    RunBill, Setup,
};
use crate::report::document::{DescribedMethod, Methods};

/// Of models, claims, datasets or methods. The sections below have all.
const MAX_NAMED: usize = 5;

pub fn methods(setup: &Setup) -> Methods {
    let arms = setup.first_cell().arms.iter();
    Methods(
        arms.map(|arm| DescribedMethod { name: arm.name.clone(), label: arm.label.clone() })
            .collect(),
    )
}

/// Headings, each with its sentences.
pub fn summary(input: &ReportInput, models: &[String]) -> Vec<(String, Vec<String>)> {
    let mut found = leaders(input);
    found.extend(first_few(verdicts(input), "claim"));
    let parts = [
        ("Found", found),
        ("Run", what_was_run(input)),
        ("Models", first_few(models.to_vec(), "model")),
        ("Cost", cost(input)),
    ];
    let parts = parts.into_iter().filter(|(_, sentences)| !sentences.is_empty());
    parts.map(|(heading, sentences)| (heading.into(), sentences)).collect()
}

fn first_few(mut sentences: Vec<String>, noun: &str) -> Vec<String> {
    let others = sentences.len().saturating_sub(MAX_NAMED);
    if others > 0 {
        sentences.truncate(MAX_NAMED);
        sentences.push(format!("{} below.", count(others, &format!("more {noun}"))));
    }
    sentences
}

/// As in "a, b and c".
fn in_words(names: impl IntoIterator<Item = String>) -> String {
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

/// As the report calls them.
fn arms_in_words(setup: &Setup, arms: &[usize]) -> String {
    let label = |arm: &ArmSetup| arm.label.clone().unwrap_or_else(|| arm.name.clone());
    in_words(arms.iter().map(|arm| label(&setup.first_cell().arms[*arm])))
}

fn what_was_run(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let cell = setup.first_cell();
    let methods = arms_in_words(setup, &Vec::from_iter(0..cell.arms.len()));
    let cases = setup.cases(cell).len();
    let data = if cell.has_episodes {
        format!("{} of one scenario", count(cases, "episode"))
    } else {
        let datasets = in_words(input.figures.cells[0].datasets.clone());
        format!("{} from {datasets}", count(cases, "task"))
    };
    let mut sentences = vec![format!("{methods}, on {data}.")];
    for param in cell.params.keys() {
        let mut values = Vec::new();
        for value in setup.cells.iter().map(|cell| plain_text(&cell.params[param])) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        sentences.push(format!("Swept {param}: {}.", in_words(values)));
    }
    sentences
}

fn cost(input: &ReportInput) -> Vec<String> {
    let has_model_of = |origin| input.setup.models.iter().any(|model| model.origin == origin);
    let mut sentences = Vec::from_iter(bill(input.figures.tally.bill));
    if !has_model_of(ModelOrigin::Server) && !has_model_of(ModelOrigin::Program) {
        sentences.push("Nothing: no real model was called.".into());
    }
    if has_model_of(ModelOrigin::Server) && (input.figures.failed() > 0 || input.is_partial) {
        sentences.push("Calls for results that did not end well may be missing here; ledger.jsonl has each paid call.".into());
    }
    if has_model_of(ModelOrigin::Program) {
        sentences.push("Calls to programs are not counted.".into());
    }
    sentences
}

/// `None` if there was no call.
fn bill(RunBill { calls, input_tokens, output_tokens, usd, unpriced }: RunBill) -> Option<String> {
    if calls == 0 {
        return None;
    }
    let noun = if calls == 1 { "call" } else { "distinct calls" };
    let work = format!(
        "{} {noun}, with {} tokens in and {} out",
        HumanCount(calls as u64),
        HumanCount(input_tokens),
        HumanCount(output_tokens)
    );
    let usd = if usd < 1.0 { format!("${usd:.4}") } else { format!("${usd:.2}") };
    Some(match unpriced {
        0 => format!("{usd} for {work}, whether made now or cached."),
        _ if unpriced == calls => format!("{work}; no price is known."),
        _ => format!("At least {usd} for {work}; {unpriced} of them have no price."),
    })
}

/// The rows with the highest accuracy; none if nothing was graded.
fn most_accurate<'a>(cell: &CellSetup, figures: &'a CellFigures) -> Vec<&'a FigureRow> {
    let mut rows = ranked_by_accuracy(cell, figures);
    let highest = rows.first().map(|row| row.accuracy(cell).value);
    rows.retain(|row| Some(row.accuracy(cell).value) == highest);
    rows
}

fn leaders(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let mut cells_led = BTreeMap::new();
    for row in input.cells().flat_map(|(cell, figures)| most_accurate(cell, figures)) {
        *cells_led.entry(row.arm).or_insert(0) += 1;
    }
    if cells_led.is_empty() {
        return first_figures(input)
            .unwrap_or_else(|| vec!["No result was graded, so there is no accuracy.".into()]);
    }
    if setup.cells.len() > 1 {
        return vec![leaders_across_cells(input, cells_led)];
    }
    let cell = setup.first_cell();
    let figures = &input.figures.cells[0];
    let leaders: Vec<_> = cells_led.into_keys().collect();
    let names = arms_in_words(setup, &leaders);
    let accuracy = most_accurate(cell, figures)[0].accuracy(cell).text();
    if cell.arms.len() == 1 {
        return vec![format!("The accuracy of {names} is {accuracy}.")];
    }
    let mut sentences = vec![format!("Most accurate: {names}, with {accuracy}.")];
    // Only a claim's test holds wherever a run stops.
    if !setup.may_stop_early() {
        sentences.extend(lead_by_paired_tests(setup, figures, &leaders));
    }
    sentences
}

/// Each method's figure on the first metric, for a run that has no accuracy.
fn first_figures(input: &ReportInput) -> Option<Vec<String>> {
    let setup = input.setup;
    let column = input.figure_columns().into_iter().find(|column| !column.is_series)?;
    let mut sentences = Vec::new();
    for (cell, figures) in input.cells() {
        for row in figures.overall() {
            let figure = column.figure(cell, row);
            if figure.value.is_finite() {
                let method = cell.qualify(&arms_in_words(setup, &[row.arm]));
                sentences.push(format!("For {method}, {} is {}.", column.title, figure.text()));
            }
        }
    }
    (!sentences.is_empty()).then(|| first_few(sentences, "figure"))
}

fn lead_by_paired_tests(setup: &Setup, figures: &CellFigures, leaders: &[usize]) -> Option<String> {
    let leader = leaders[0];
    let is_behind = |other: &usize| {
        let is_theirs =
            |pair: &&PairedTest| pair.arms.contains(&leader) && pair.arms.contains(other);
        figures.pairs.iter().find(is_theirs).is_some_and(|pair| pair.tested.holm_p < ALPHA)
    };
    let others = (0..setup.first_cell().arms.len()).filter(|arm| !leaders.contains(arm));
    let (behind, level): (Vec<_>, Vec<_>) = others.partition(is_behind);
    let leader = arms_in_words(setup, &[leader]);
    let behind = arms_in_words(setup, &behind);
    let level = arms_in_words(setup, &level);
    match (behind.is_empty(), level.is_empty()) {
        (true, true) => None,
        (true, false) => {
            Some(format!("Paired tests cannot separate {leader} from any other method."))
        }
        (false, true) => Some(format!("By paired tests, {leader} is ahead of {behind}.")),
        (false, false) => Some(format!(
            "By paired tests, {leader} is ahead of {behind}; they cannot separate it from {level}."
        )),
    }
}

/// `cells_led` counts for each arm the cells in which none was more accurate.
fn leaders_across_cells(input: &ReportInput, cells_led: BTreeMap<usize, usize>) -> String {
    let setup = input.setup;
    if setup.first_cell().arms.len() == 1 {
        let mut accuracies = Vec::new();
        for (cell, figures) in input.cells() {
            accuracies.extend(figures.overall().map(|row| (row.accuracy(cell), cell)));
        }
        accuracies.retain(|(accuracy, _)| accuracy.value.is_finite());
        accuracies.sort_by(|(one, _), (other, _)| one.value.total_cmp(&other.value));
        let ends = [accuracies.first(), accuracies.last()].into_iter().flatten();
        let ends: Vec<_> = ends.map(|(accuracy, cell)| cell.qualify(&accuracy.text())).collect();
        return format!("Accuracy ranges from {}.", ends.join(" to "));
    }
    let mut cells_led = Vec::from_iter(cells_led);
    cells_led.sort_by_key(|(_, cells)| Reverse(*cells));
    let shares = cells_led
        .into_iter()
        .map(|(arm, cells)| format!("{} in {cells}", arms_in_words(setup, &[arm])));
    format!("Most accurate, alone or tied, of {} cells: {}.", setup.cells.len(), in_words(shares))
}

fn verdicts(input: &ReportInput) -> Vec<String> {
    let is_swept = !input.setup.first_cell().params.is_empty();
    let mut sentences = Vec::new();
    for (index, claim) in input.setup.claims.iter().enumerate() {
        let tests: Vec<_> =
            input.figures.claims.iter().filter(|test| test.claim == index).collect();
        let Some(first) = tests.first() else { continue };
        let verdict = if is_swept {
            let mut cells_by_verdict = BTreeMap::new();
            for test in &tests {
                *cells_by_verdict.entry(test.verdict.word()).or_insert(0) += 1;
            }
            in_words(
                cells_by_verdict
                    .into_iter()
                    .map(|(word, cells)| format!("{word} in {}", count(cells, "cell"))),
            )
        } else if let Some(tested) = &first.tested {
            format!("{}, at a difference of {}", first.verdict.word(), tested.difference.text())
        } else {
            first.verdict.word().into()
        };
        let remarks = remarks_on(input, &tests);
        sentences.push(format!("The claim {} is {verdict}{remarks}.", claim.statement));
    }
    sentences
}

/// The end of the sentence about one claim. It is empty if its tests have no remarks.
fn remarks_on(input: &ReportInput, tests: &[&ClaimTest]) -> String {
    let mut cells_by_remark = BTreeMap::<String, Vec<&CellSetup>>::new();
    for test in tests {
        for remark in significance::remarks(input, test) {
            cells_by_remark.entry(remark).or_default().push(&input.setup.cells[test.cell]);
        }
    }
    let mut remarks = Vec::new();
    for (remark, cells) in cells_by_remark {
        remarks.push(remark + &idle_exposures::in_cells(input, &cells));
    }
    if remarks.is_empty() {
        String::new()
    } else {
        format!("; note that {}", remarks.join(" and "))
    }
}
