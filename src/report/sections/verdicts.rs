//! Puts each claim as a question, and answers it.

use std::collections::BTreeMap;

use super::{ReportInput, idle_exposures, significance};
use crate::diagnostic::count;
use crate::record::{
    CellSetup, Claim, ClaimTest, ClaimVerdict, Estimate, Relation, Side, StopRule,
};
use crate::report::document::in_words;

/// A sweep's cells are named if at most so many have one verdict.
const MAX_CELLS_NAMED: usize = 3;

/// One for each claim that was tested.
pub fn sentences(input: &ReportInput) -> Vec<String> {
    let mut sentences = Vec::new();
    for index in 0..input.setup.claims.len() {
        let tests: Vec<_> =
            input.figures.claims.iter().filter(|test| test.claim == index).collect();
        let Some(first) = tests.first() else { continue };
        let cell = &input.setup.cells[first.cell];
        let answer = match tests[..] {
            [only] => answer(input, only),
            _ => answer_by_cell(input, &tests),
        };
        let remarks = remarks_on(input, &tests);
        sentences.push(format!("{} {answer}{remarks}", question(cell, &cell.claims[index])));
    }
    sentences
}

fn question(cell: &CellSetup, claim: &Claim) -> String {
    let larger = side_in_words(cell, claim.larger, claim.smaller);
    let smaller = side_in_words(cell, claim.smaller, claim.larger);
    let metric = &cell.metrics[claim.metric].name;
    let margin = claim.margin;
    match claim.relation {
        Relation::Exceeds => format!("Does {larger} have higher {metric} than {smaller}?"),
        Relation::AtLeast => {
            format!("On {metric}, is {larger} above {smaller}, or less than {margin} below it?")
        }
        Relation::Alike => format!("On {metric}, are {larger} and {smaller} within {margin}?"),
    }
}

fn side_in_words(cell: &CellSetup, side: Side, other: Side) -> String {
    let row = cell.arms[side.arm()].title();
    match side {
        Side::Row(_) => row.into(),
        Side::SameCostVote(arm) if arm == other.arm() => "a majority vote of the same cost".into(),
        Side::SameCostVote(_) => format!("a majority vote that costs as much as {row}"),
    }
}

fn answer(input: &ReportInput, test: &ClaimTest) -> String {
    let mut answer = match test.verdict {
        ClaimVerdict::Supported => "Yes: the claim is supported.".to_owned(),
        ClaimVerdict::Refuted => "No: the claim is refuted.".to_owned(),
        ClaimVerdict::Inconclusive => "This run cannot tell: the claim is inconclusive.".to_owned(),
    };
    let Some(tested) = &test.tested else {
        let why = test.untested.as_ref().map(|why| format!(" It was not tested, since {why}."));
        return answer + &why.unwrap_or_default().replace('`', "");
    };
    answer += &format!(" The first minus the second is {}.", tested.difference.change_in_words());
    let claim = &input.setup.cells[test.cell].claims[test.claim];
    let is_settled = test.verdict != ClaimVerdict::Inconclusive;
    if differs_from_interval(input, test) {
        let correction = match input.figures.claims.len() {
            1 => String::new(),
            tests => format!(" after allowing for all {tests} claims"),
        };
        answer += &format!(
            " The verdict follows the significance test, not the confidence interval, and the \
             test gives p = {:.3}{correction}.",
            tested.holm_p
        );
    }
    if let Some(why) = tested.no_interval.as_ref().filter(|_| claim.margin != 0.0 && !is_settled) {
        answer += &format!(
            " That difference has no confidence interval to compare with the margin: {why}."
        );
    }
    let seems_to_lead = tested.difference.low.is_some_and(|low| low > 0.0);
    if claim.relation == Relation::AtLeast && seems_to_lead {
        answer += " Only the margin was tested here, and not whether the first is ahead.";
    }
    let cell = &input.setup.cells[test.cell];
    let has_cases_left = input.setup.cases(cell).len() < cell.case_count();
    let ends_at_support = cell.blocks.as_ref().is_some_and(|all| all.rule == StopRule::Supported);
    let is_supported = |other: &ClaimTest| other.verdict == ClaimVerdict::Supported;
    if !is_settled
        && has_cases_left
        && ends_at_support
        && input.figures.claims.iter().any(is_supported)
    {
        answer += " The run ended as soon as another claim was supported.";
    }
    if let Some(needed) = test.tasks_to_settle {
        let cases = count(needed, input.setup.case_noun());
        answer += &format!(" If that difference is real, about {cases} would settle it.");
    }
    answer
}

/// Whether a reader who went by the confidence interval would expect another verdict.
pub fn differs_from_interval(input: &ReportInput, test: &ClaimTest) -> bool {
    let Some(tested) = &test.tested else { return false };
    let claim = &input.setup.cells[test.cell].claims[test.claim];
    let is_settled = test.verdict != ClaimVerdict::Inconclusive;
    interval_would_settle(claim, tested.difference) == Some(!is_settled)
}

/// Whether the interval lies clear of every value at which the verdict would turn. `None` without one.
fn interval_would_settle(claim: &Claim, difference: Estimate) -> Option<bool> {
    let interval = difference.low?..=difference.high?;
    let has_upper_margin = claim.relation == Relation::Alike && interval.contains(&claim.margin);
    Some(!interval.contains(&-claim.margin) && !has_upper_margin)
}

fn answer_by_cell(input: &ReportInput, tests: &[&ClaimTest]) -> String {
    let answers = [
        (ClaimVerdict::Supported, "Yes"),
        (ClaimVerdict::Refuted, "No"),
        (ClaimVerdict::Inconclusive, "This run cannot tell"),
    ];
    let mut sentences = Vec::new();
    for (verdict, answer) in answers {
        let own = tests.iter().filter(|test| test.verdict == verdict);
        let cells: Vec<_> = own.map(|test| input.setup.cells[test.cell].label()).collect();
        let place = match cells.len() {
            0 => continue,
            all if all == tests.len() => "at every setting".into(),
            1..=MAX_CELLS_NAMED => {
                format!("at {}", in_words(cells.iter().map(|cell| bracketed(cell))))
            }
            some => format!("at {some} of the {} settings", tests.len()),
        };
        sentences.push(format!("{answer}: the claim is {} {place}.", verdict.word()));
    }
    sentences.join(" ")
}

/// Keeps the values of one cell together in a list.
fn bracketed(label: &str) -> String {
    if label.contains(", ") { format!("({label})") } else { label.into() }
}

/// A last sentence about one claim. It is empty if its tests have no remarks.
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
        format!(" Note that {}.", remarks.join(" and "))
    }
}
