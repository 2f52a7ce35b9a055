//! What a terminal shows of a run: its main tables, with only what happened.

use super::{ReportInput, failures, fits, leaderboard, missing_values, trouble, verdicts};
use crate::record::Table;
use crate::report::document::sentences_in_lines;

/// `others` are the tables that follow the claims. `notices` come last, so that no reader misses them.
pub fn text(
    input: &ReportInput,
    claims: Option<Table>,
    others: Vec<Table>,
    notices: &[String],
) -> String {
    let shown = |mut table: Table| {
        failures::add_column(input, &mut table);
        table.for_terminal()
    };
    let mut parts = Vec::new();

    let results: Vec<_> = leaderboard::brief_tables(input).into_iter().map(shown).collect();
    parts.push(results.join("\n") + &lines(&missing_values::sentences(input)));

    if let Some(claims) = claims {
        parts.push(shown(counting_cases(input, claims)) + &lines(&notes_on_claims(input)));
    }
    parts.extend(others.into_iter().map(shown));
    if let Some(problems) = trouble::brief_table(input) {
        parts.push(shown(problems) + &lines(&trouble::remedies(input)));
    }
    parts.push(lines(&fits::sentences(input.setup)));
    parts.push(lines(notices));

    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn lines(texts: &[String]) -> String {
    texts.iter().map(|text| sentences_in_lines(text)).collect()
}

fn notes_on_claims(input: &ReportInput) -> Vec<String> {
    let mut notes = Vec::new();
    if input.figures.claims.iter().any(|test| verdicts::differs_from_interval(input, test)) {
        let note = "Near the threshold, the confidence interval and the test can disagree. The \
            verdict follows the test.";
        notes.push(note.into());
    }
    for claim in &input.setup.claims {
        notes.push(format!("The claim \"{}\" is that {}.", claim.name, claim.statement));
    }
    notes
}

/// The column `tasks` counts episodes in an experiment that has those.
fn counting_cases(input: &ReportInput, mut claims: Table) -> Table {
    if let Some(title) = claims.columns.iter_mut().find(|title| *title == "tasks") {
        *title = format!("{}s", input.setup.case_noun());
    }
    claims
}
