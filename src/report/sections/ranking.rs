//! Says which method was the most accurate, and whether its lead is real.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::ReportInput;
use super::leaderboard::ranked_by_accuracy;
use crate::record::{
    ALPHA, CellFigures, CellSetup, ClaimVerdict, FigureRow, LabelledEstimate, Relation, Setup, Side,
};
use crate::report::document::{figures_sentence, in_words};

pub fn sentences(input: &ReportInput) -> Vec<String> {
    let mut cells = input.setup.cells.iter();
    let can_rank = cells.all(|cell| cell.arms.len() > 1 && !cell.has_uneven_rows());
    let mut sentences = if !can_rank {
        Vec::from_iter(figures_sentence("Accuracy is", &accuracies(input)))
    } else if input.setup.cells.len() == 1 {
        leaders(input)
    } else {
        leaders_across_cells(input)
    };
    if !sentences.is_empty() {
        sentences.extend(ungraded(input));
    }
    sentences.extend(first_metric(input, sentences.is_empty()));
    if sentences.is_empty() {
        sentences.push("No result was graded, so there is no accuracy.".into());
    }
    sentences
}

/// The best row of all, in a few words: by accuracy, or else by the first metric if it has a better side.
pub fn headline(input: &ReportInput) -> Option<String> {
    if input.setup.has_uneven_rows() {
        return None;
    }
    let graded = accuracies(input);
    if !graded.is_empty() {
        let best = best_row(graded, "accuracy", true)?;
        return Some(if ungraded(input).is_some() {
            best + " (some have no result)"
        } else {
            best
        });
    }
    let column = input.figure_columns().into_iter().find(|column| !column.is_series)?;
    let higher_is_better = column.higher_is_better(input.setup.first_cell())?;
    let rows = input.labelled_figures(|cell, row| column.figure(cell, row));
    best_row(rows, &column.title, higher_is_better)
}

/// Names the rows that have no accuracy.
fn ungraded(input: &ReportInput) -> Option<String> {
    let mut rows = Vec::new();
    for (cell, figures) in input.cells() {
        let lacking = figures.overall().filter(|row| !row.accuracy(cell).value.is_finite());
        rows.extend(lacking.map(|row| cell.row_title(row.arm)));
    }
    (!rows.is_empty()).then(|| format!("There is no graded result to rank for {}.", in_words(rows)))
}

fn best_row(
    mut rows: Vec<LabelledEstimate>,
    metric: &str,
    higher_is_better: bool,
) -> Option<String> {
    let values = rows.iter().map(|row| row.estimate.value);
    let best = values.reduce(if higher_is_better { f64::max } else { f64::min })?;
    rows.retain(|row| row.estimate.value == best);
    let extreme = if higher_is_better { "Highest" } else { "Lowest" };
    let names = in_words(rows.iter().map(|row| &row.label));
    Some(format!("{extreme} {metric}: {names}, {}", rows.first()?.estimate.value_in_words()))
}

fn accuracies(input: &ReportInput) -> Vec<LabelledEstimate> {
    input.labelled_figures(|cell, row| row.accuracy(cell))
}

/// The experiment's first metric. If that is accuracy, this says nothing unless no result is graded.
fn first_metric(input: &ReportInput, is_ungraded: bool) -> Option<String> {
    let cell = input.setup.first_cell();
    let accuracy = cell.report_metric("accuracy").map(|metric| &cell.metrics[metric].name);
    let columns = input.figure_columns().into_iter().filter(|column| !column.is_series);
    let candidates = columns.take(if is_ungraded { usize::MAX } else { 1 });
    candidates.filter(|column| Some(&column.metric) != accuracy).find_map(|column| {
        let figures = input.labelled_figures(|cell, row| column.figure(cell, row));
        figures_sentence(&format!("The metric {} is", column.title), &figures)
    })
}

/// The rows with the highest accuracy; none if nothing was graded.
fn most_accurate<'a>(cell: &CellSetup, figures: &'a CellFigures) -> Vec<&'a FigureRow> {
    let mut rows = ranked_by_accuracy(cell, figures);
    let highest = rows.first().map(|row| row.accuracy(cell).value);
    rows.retain(|row| Some(row.accuracy(cell).value) == highest);
    rows
}

fn titles(setup: &Setup, arms: &[usize]) -> String {
    in_words(arms.iter().map(|arm| setup.first_cell().arms[*arm].title()))
}

fn leaders(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let cell = setup.first_cell();
    let figures = &input.figures.cells[0];
    let rows = most_accurate(cell, figures);
    let Some(first) = rows.first() else { return Vec::new() };
    let leaders: Vec<_> = rows.iter().map(|row| row.arm).collect();
    let verb = if leaders.len() == 1 { "has" } else { "share" };
    let accuracy = first.accuracy(cell).in_words();
    if graded_arms(cell, figures).count() == 1 {
        return vec![format!("The accuracy of {} is {accuracy}.", titles(setup, &leaders))];
    }
    let mut sentence =
        format!("{} {verb} the highest accuracy, {accuracy}.", titles(setup, &leaders));
    // Only a claim's test holds wherever a run stops.
    if setup.may_stop_early() {
        return vec![sentence];
    }

    let (behind, level): (Vec<_>, Vec<_>) = rivals(cell, figures, &leaders)
        .into_iter()
        .partition(|other| is_ahead(input, 0, [first.arm, *other]));
    let leader = if leaders.len() == 1 { "It".into() } else { titles(setup, &[first.arm]) };
    sentence += &match (titles(setup, &behind).as_str(), titles(setup, &level).as_str()) {
        ("", "") => String::new(),
        (behind, "") => format!(" {leader} is clearly ahead of {behind}."),
        ("", level) => format!(" The lead over {level} could be noise."),
        (behind, level) => {
            format!(
                " {leader} is clearly ahead of {behind}, but its lead over {level} could be noise."
            )
        }
    };
    let mut sentences = vec![sentence];
    sentences.extend(two_corrections(input));
    sentences
}

/// The graded methods that do not lead.
fn rivals(cell: &CellSetup, figures: &CellFigures, leaders: &[usize]) -> Vec<usize> {
    graded_arms(cell, figures).filter(|arm| !leaders.contains(arm)).collect()
}

fn graded_arms(cell: &CellSetup, figures: &CellFigures) -> impl Iterator<Item = usize> {
    figures.overall().filter(|row| row.accuracy(cell).value.is_finite()).map(|row| row.arm)
}

/// Whether a test tells two methods apart. A claim about them has the last word, since it was stated
/// first. So the report never answers one question in two ways.
fn is_ahead(input: &ReportInput, cell: usize, arms: [usize; 2]) -> bool {
    differ_by_claim(input, cell, arms).unwrap_or_else(|| differ_by_paired_test(input, cell, arms))
}

fn differ_by_paired_test(input: &ReportInput, cell: usize, arms: [usize; 2]) -> bool {
    let mut pairs = input.figures.cells[cell].pairs.iter();
    let pair = pairs.find(|pair| arms.iter().all(|arm| pair.arms.contains(arm)));
    pair.is_some_and(|pair| pair.tested.holm_p < ALPHA)
}

/// `None` if no claim says whether their accuracies differ.
fn differ_by_claim(input: &ReportInput, cell: usize, arms: [usize; 2]) -> Option<bool> {
    let setup = &input.setup.cells[cell];
    let answers = input.figures.claims.iter().filter(|test| test.cell == cell).filter_map(|test| {
        let claim = &setup.claims[test.claim];
        let sides = [claim.larger, claim.smaller];
        let is_about_them = Some(claim.metric) == setup.report_metric("accuracy")
            && arms.iter().all(|arm| sides.contains(&Side::Row(*arm)));
        match (claim.relation, test.verdict) {
            _ if !is_about_them => None,
            (Relation::Exceeds, verdict) => Some(verdict != ClaimVerdict::Inconclusive),
            // A gap beyond a margin is a gap.
            (_, ClaimVerdict::Refuted) => Some(true),
            _ => None,
        }
    });
    answers.reduce(|one, other| one || other)
}

/// Says why, if a claim and the table of all pairs differ on two methods.
pub fn two_corrections(input: &ReportInput) -> Option<String> {
    if input.setup.may_stop_early() {
        return None;
    }
    let mut disputed = Vec::new();
    for (index, (cell, figures)) in input.cells().enumerate() {
        for arms in figures.pairs.iter().map(|pair| pair.arms) {
            if is_ahead(input, index, arms) != differ_by_paired_test(input, index, arms) {
                let [one, other] = arms.map(|arm| cell.arms[arm].title());
                disputed.push(cell.qualify(&format!("{one} against {other}")));
            }
        }
    }
    (!disputed.is_empty()).then(|| {
        format!(
            "For {}, rely on the claim. Its test is corrected for the number of claims, while the \
             table of paired tests is corrected for every pair of methods, so the two disagree.",
            in_words(disputed)
        )
    })
}

fn leaders_across_cells(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let mut cells_led = BTreeMap::new();
    let mut clear_leads = 0;
    for (index, (cell, figures)) in input.cells().enumerate() {
        // A method without a rival has led nothing.
        if graded_arms(cell, figures).count() < 2 {
            continue;
        }
        let leaders: Vec<_> = most_accurate(cell, figures).iter().map(|row| row.arm).collect();
        for arm in &leaders {
            *cells_led.entry(*arm).or_insert(0) += 1;
        }
        if let [leader] = leaders[..] {
            let rivals = rivals(cell, figures, &leaders);
            let is_clear = rivals.iter().all(|other| is_ahead(input, index, [leader, *other]));
            clear_leads += usize::from(is_clear);
        }
    }
    if cells_led.is_empty() {
        return Vec::from_iter(figures_sentence("Accuracy is", &accuracies(input)));
    }
    let mut cells_led = Vec::from_iter(cells_led);
    cells_led.sort_by_key(|(_, cells)| Reverse(*cells));
    let settings = setup.cells.len();
    let share = |(arm, cells): &(usize, usize)| {
        format!("for {} at {cells} of {settings} settings", titles(setup, &[*arm]))
    };
    let mut sentence =
        format!("Accuracy is highest, alone or tied, {}.", in_words(cells_led.iter().map(share)));
    if !setup.may_stop_early() {
        sentence += &match clear_leads {
            0 => " At no setting is one method clearly ahead of all the others.".to_owned(),
            some => format!(" At {some} of them, the leader is clearly ahead of all the others."),
        };
    }
    [sentence].into_iter().chain(two_corrections(input)).collect()
}
