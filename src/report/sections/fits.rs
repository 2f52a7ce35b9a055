//! What was fitted before the experiment: each value, the trials behind it, and what they cost.

use serde_json::{Value as Json, json};

use crate::diagnostic::{count, shortened};
use crate::record::{Block, Cost, FITS, FitFigure, FitSetup, Section, Setup, Table, TableCell};
use crate::report::document::dollars;

/// A longer value or method is cut in a sentence or a table. The section has every value whole.
const SHOWN_CHARS: usize = 120;
/// More fits than this are counted on the first screen, and not listed.
const MAX_SENTENCES: usize = 4;
/// A table with more rows is only written as a file.
const MAX_ROWS: usize = 200;

const INTRODUCTION: &str = "A fit is computed before the experiment, with its first seed, on \
    tasks that the experiment does not use. The figures of a fit's trials helped to choose the \
    value, so they do not estimate how well that value does. Use the results of the experiment \
    for that.";

pub fn section(setup: &Setup) -> Section {
    let mut blocks = Vec::new();
    for fit in &setup.fits {
        let description = format!("{} {}", origin(setup, fit), fit.description);
        blocks.push(Block::Paragraph(description.trim().into()));
        blocks.push(Block::List(vec![format!("{} = {}", fit.name, fit.written)]));
    }
    blocks.extend(cost(setup).map(Block::Paragraph));
    blocks.extend(tables(setup).into_iter().map(Block::Table));
    Section::new("Fits", INTRODUCTION, blocks)
}

/// For the first screen: each value, and what fitting cost.
pub fn sentences(setup: &Setup) -> Vec<String> {
    let mut sentences: Vec<_> = setup.fits.iter().map(|fit| sentence(setup, fit)).collect();
    if sentences.len() > MAX_SENTENCES {
        sentences =
            vec![format!("{} values were fitted on other tasks; see Fits.", sentences.len())];
    }
    sentences.extend(cost(setup));
    sentences
}

/// A candidate whose replies were lost has not had a fair trial.
pub fn warnings_of_fits(setup: &Setup) -> Vec<String> {
    let mut warnings = Vec::new();
    for fit in &setup.fits {
        let found = fit.trouble.found().map(|(kind, times)| format!("{times} {}", kind.name));
        let found: Vec<_> = found.collect();
        if !found.is_empty() {
            warnings.push(format!(
                "Problems with replies may have biased the fit `{}`: {} of {}. The replies are in \
                 {FITS}.",
                name(setup, fit),
                found.join(" and "),
                fit.trouble.replies
            ));
        }
    }
    warnings
}

/// What `cider fit` prints.
pub fn fits_for_terminal(setup: &Setup) -> String {
    let mut text = String::new();
    for table in tables(setup) {
        text += &(table.for_terminal() + "\n");
    }
    for fit in &setup.fits {
        text += &format!("{}\n{} = {}\n", origin(setup, fit), fit.name, fit.written);
    }
    text + &cost(setup).map(|cost| cost + "\n").unwrap_or_default()
}

pub fn fits_for_scripts(setup: &Setup) -> Json {
    let described = |fit: &FitSetup| {
        let mut fields = json!(fit);
        fields["cells"] = fit.cells.iter().map(|cell| json!(setup.cells[*cell].params)).collect();
        fields
    };
    setup.fits.iter().map(described).collect()
}

/// The fit's name, with the swept values that its cells share and the others do not.
fn name(setup: &Setup, fit: &FitSetup) -> String {
    let mut cells = fit.cells.iter().map(|cell| &setup.cells[*cell].params);
    let mut shared = cells.next().cloned().unwrap_or_default();
    for params in cells {
        shared.retain(|name, value| params.get(name) == Some(value));
    }
    shared
        .retain(|name, value| setup.cells.iter().any(|cell| cell.params.get(name) != Some(value)));
    crate::record::qualified(&fit.name, &shared)
}

fn origin(setup: &Setup, fit: &FitSetup) -> String {
    let tasks = count(fit.tasks, "task");
    let mut origin =
        format!("{} was fitted on {tasks} of {}", name(setup, fit), fit.datasets.join(", "));
    if !fit.trials.is_empty() {
        origin += &format!(", in {}", count(fit.trials.len(), "trial"));
    }
    origin + if fit.is_simulated { ", with simulated agents." } else { "." }
}

fn sentence(setup: &Setup, fit: &FitSetup) -> String {
    let value = shortened(&fit.written, SHOWN_CHARS);
    format!(
        "The fit {} used {}, and its value is {value}.",
        name(setup, fit),
        count(fit.tasks, "other task")
    )
}

/// `None` if no fit made a call.
fn cost(setup: &Setup) -> Option<String> {
    let asked = Cost::sum(setup.fits.iter().map(|fit| fit.cost));
    if asked.calls == 0 {
        return None;
    }
    let bill = setup.bill_of_fits();
    let spent = if bill.calls == 0 {
        format!(
            "{} and {}",
            count(asked.calls as usize, "call"),
            count(asked.tokens() as usize, "token")
        )
    } else {
        let tokens = bill.input_tokens.saturating_add(bill.output_tokens) as usize;
        let price = match bill.unpriced {
            0 => format!(", for {}", dollars(bill.usd)),
            unpriced => format!(
                ", of which {} no price",
                if unpriced == 1 { "1 has".into() } else { format!("{unpriced} have") }
            ),
        };
        format!("{} and {}{price}", count(bill.calls, "different call"), count(tokens, "token"))
    };
    Some(format!("Fitting took {spent}. That is not counted in any method's cost."))
}

fn tables(setup: &Setup) -> Vec<Table> {
    let columns = ["fit", "trial", "method", "agents", "tasks", "accuracy", "calls", "tokens"];
    let mut trials = Table::new("fit_trials", "These are the trials of each fit.", columns);
    let columns = ["fit", "trials", "metric", "n", "value"];
    let mut figures =
        Table::new("fit_figures", "These are the other figures that the fits measured.", columns);
    for fit in &setup.fits {
        let name = name(setup, fit);
        for (position, trial) in fit.trials.iter().enumerate() {
            trials.rows.push(vec![
                name.clone().into(),
                (position + 1).into(),
                shortened(&trial.method, SHOWN_CHARS).into(),
                trial.agents.into(),
                trial.tasks.into(),
                trial.accuracy.into(),
                (trial.cost.calls as usize).into(),
                (trial.cost.tokens() as usize).into(),
            ]);
        }
        for figure in fit.figures.iter().filter(|figure| !repeats_a_trial(figure, fit)) {
            let numbers: Vec<_> =
                figure.trials.iter().map(|trial| trial.saturating_add(1).to_string()).collect();
            let series = || TableCell::Text(figure.value.to_string());
            figures.rows.push(vec![
                name.clone().into(),
                shortened(&numbers.join(", "), SHOWN_CHARS).into(),
                figure.metric.clone().into(),
                figure.results.into(),
                figure.value.as_f64().map_or_else(series, TableCell::Number),
            ]);
        }
    }
    let mut tables = vec![trials, figures];
    tables.retain(|table| !table.rows.is_empty());
    for table in &mut tables {
        table.files_only = table.rows.len() > MAX_ROWS;
    }
    tables
}

/// Whether it is the accuracy of one whole trial, which the table of trials has.
fn repeats_a_trial(figure: &FitFigure, fit: &FitSetup) -> bool {
    let [position] = figure.trials[..] else { return false };
    fit.trials.get(position).is_some_and(|trial| {
        figure.metric == "accuracy"
            && trial.tasks == figure.results
            && trial.accuracy == figure.value.as_f64()
    })
}
