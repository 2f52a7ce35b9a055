//! Claims, and the tests of each pair of methods.

use std::collections::BTreeSet;

use super::ReportInput;
use super::leaderboard::ranked_by_accuracy;
use super::ranking::two_corrections;
use crate::record::{ALPHA, Block, ClaimTest, PairedTest, Section, StatedClaim, Table, TableCell};
use crate::report::SweepTable;

/// Beyond this, only the files have every pair.
const MAX_PAIRS_SHOWN: usize = 30;
/// The names of the brief table of claims, and of the full one.
pub const CLAIM_TABLES: [&str; 2] = ["verdicts", "claims"];
const STATED_BEFORE: &str = "before the results";

pub struct ClaimTables {
    /// For a glance.
    pub brief: Table,
    pub full: Table,
}

fn when_stated(input: &ReportInput, claim: &StatedClaim) -> &'static str {
    let Some(first_claims) = input.first_claims else { return STATED_BEFORE };
    if first_claims.iter().any(|first| first.digest == claim.digest) {
        STATED_BEFORE
    } else if first_claims.iter().any(|first| first.name == claim.name) {
        "changed after the results"
    } else {
        "added after the results"
    }
}

/// What has become of the claims since results were first seen.
pub fn changes_after_results(input: &ReportInput) -> Option<String> {
    let first_claims = input.first_claims?;
    let claims = &input.setup.claims;
    let mut changes = Vec::new();
    for claim in claims.iter().filter(|claim| when_stated(input, claim) != STATED_BEFORE) {
        changes.push(match first_claims.iter().find(|first| first.name == claim.name) {
            Some(first) => format!("{} was changed (it was {})", claim.name, first.statement),
            None => format!("{} was added", claim.name),
        });
    }
    for first in first_claims {
        let still_stands =
            claims.iter().any(|claim| claim.name == first.name || claim.digest == first.digest);
        let is_left_out =
            input.setup.cells.iter().any(|cell| cell.claims_left_out.contains(&first.name));
        if !still_stands && !is_left_out {
            changes.push(format!("{} was withdrawn ({})", first.name, first.statement));
        }
    }
    if changes.is_empty() {
        return None;
    }
    Some(format!(
        "After results were seen, the claim {}. Read the verdicts as exploratory.",
        changes.join("; ")
    ))
}

/// What a reader must know beside a verdict, a phrase each.
pub fn remarks(input: &ReportInput, test: &ClaimTest) -> Vec<String> {
    let cell = &input.setup.cells[test.cell];
    let claim = &cell.claims[test.claim];
    let mut remarks = Vec::from_iter(test.missing_values.clone());
    for arm in BTreeSet::from([claim.larger.arm(), claim.smaller.arm()]) {
        for exposure in input.figures.cells[test.cell].idle_exposures(arm) {
            remarks.push(format!("{exposure} changed nothing in {}", cell.arms[arm].name));
        }
    }
    remarks
}

/// `None` if the experiment makes no claim.
pub fn claims(input: &ReportInput) -> Option<ClaimTables> {
    let setup = input.setup;
    if input.figures.claims.is_empty() {
        return None;
    }
    let has_failures = input.figures.failed() > 0;
    // The brief table says when the claims were stated only if one came late.
    let has_late_claim =
        setup.claims.iter().any(|claim| when_stated(input, claim) != STATED_BEFORE);
    let mut titles = vec!["verdict", "difference", "p_holm", "tasks", "tasks_to_settle"];
    let has_remarks = input.figures.claims.iter().any(|test| !remarks(input, test).is_empty());
    if has_remarks {
        titles.insert(1, "remark");
    }
    if has_failures {
        titles.push("failed");
    }
    if has_late_claim {
        titles.push("stated");
    }
    let caption = "Claims. For a claim that a > b, or that b < a, the difference is a minus b.";
    let [brief_name, full_name] = CLAIM_TABLES;
    let mut brief = SweepTable::new(setup, brief_name, caption, &["claim"], &titles);
    titles.extend(["larger", "smaller", "metric", "p_value", "test", "no_interval", "statement"]);
    if !has_late_claim {
        titles.push("stated");
    }
    let mut full = SweepTable::new(
        setup,
        full_name,
        "This table has the details of each claim's test.",
        &["claim"],
        titles,
    );
    for test in &input.figures.claims {
        let cell = &setup.cells[test.cell];
        let claim = &cell.claims[test.claim];
        let tested = test.tested.as_ref();
        let why_untested = test.untested.as_deref().or(test.missing_values.as_deref());
        let why_untested = why_untested.unwrap_or("too few results to test");
        let stated = when_stated(input, &setup.claims[test.claim]);
        let mut values = vec![
            test.verdict.word().into(),
            tested.map_or(f64::NAN.into(), |tested| tested.difference).into(),
            tested.map(|tested| TableCell::PValue(tested.holm_p)).into(),
            tested.map_or(0, |tested| tested.tasks).into(),
            test.tasks_to_settle.into(),
        ];
        if has_remarks {
            values.insert(1, remarks(input, test).join("; ").into());
        }
        if has_failures {
            values.push(test.failed.into());
        }
        if has_late_claim {
            values.push(stated.into());
        }
        brief.push(&cell.params, [&*claim.name], values.clone());
        values.extend([
            claim.larger.name(cell).into(),
            claim.smaller.name(cell).into(),
            cell.metrics[claim.metric].name.as_str().into(),
            tested.map(|tested| TableCell::PValue(tested.p)).into(),
            tested.map_or(why_untested, |tested| &tested.test).into(),
            tested.and_then(|tested| tested.no_interval.as_deref()).into(),
            claim.statement(cell).into(),
        ]);
        if !has_late_claim {
            values.push(stated.into());
        }
        full.push(&cell.params, [&*claim.name], values);
    }
    Some(ClaimTables { brief: brief.table(), full: full.file() })
}

pub fn claims_section(input: &ReportInput, tables: Option<&ClaimTables>) -> Section {
    let case = input.setup.case_noun();
    let mut introduction = format!(
        "Each claim has a two-sided test, paired by {case}, at the level {ALPHA}. The column \
         p_holm is its p-value after Holm's correction for all claims and settings. For an \
         inconclusive claim, tasks_to_settle is the number of {case}s that would settle it with \
         80% power, if the observed difference is the true one."
    );
    if input.setup.may_stop_early() {
        introduction += " The tests are anytime-valid and the intervals are confidence \
            sequences, so they are valid wherever the run stopped.";
    }
    let mut blocks = Vec::new();
    if let Some(ClaimTables { brief, full }) = tables {
        let statements =
            input.setup.claims.iter().map(|claim| format!("{}: {}", claim.name, claim.statement));
        blocks = vec![
            Block::List(statements.collect()),
            Block::Table(brief.clone()),
            Block::Table(full.clone()),
        ];
    }
    Section::new("Claims", &introduction, blocks)
}

pub fn pairs_section(input: &ReportInput) -> Section {
    let pair_count: usize = input.figures.cells.iter().map(|figures| figures.pairs.len()).sum();
    if pair_count == 0 {
        return Section::default();
    }
    let shows_all = pair_count <= MAX_PAIRS_SHOWN;
    let which = if shows_all { "" } else { ", for the pairs with the most accurate method" };
    let caption = format!(
        "The difference is the accuracy of method_a minus that of method_b{which}. A significant \
         pair is bold."
    );
    let keys = ["method_a", "method_b"];
    let mut titles = vec!["difference", "only_a", "only_b", "p_value", "p_holm"];
    let mut brief = SweepTable::new(input.setup, "differences", &caption, &keys, &titles);
    titles.extend(["tasks", "failed", "test"]);
    let mut full = SweepTable::new(
        input.setup,
        "paired_tests",
        "This table has every pair of methods.",
        &keys,
        titles,
    );
    for (cell, figures) in input.cells() {
        let most_accurate = ranked_by_accuracy(cell, figures).first().map_or(0, |row| row.arm);
        for PairedTest { arms, wins, tested } in &figures.pairs {
            let names = arms.map(|arm| cell.arms[arm].name.as_str());
            let mut values = vec![
                tested.difference.into(),
                wins[0].into(),
                wins[1].into(),
                TableCell::PValue(tested.p),
                TableCell::PValue(tested.holm_p),
            ];
            if shows_all || arms.contains(&most_accurate) {
                brief.push(&cell.params, names, values.clone());
                if tested.holm_p < ALPHA {
                    brief.embolden(&["method_a", "method_b", "difference", "p_holm"]);
                }
            }
            let failed: usize =
                figures.overall().filter(|row| arms.contains(&row.arm)).map(|row| row.failed).sum();
            values.extend([tested.tasks.into(), failed.into(), tested.test.as_str().into()]);
            full.push(&cell.params, names, values);
        }
    }
    let mut blocks = Vec::from_iter(two_corrections(input).map(Block::Paragraph));
    blocks.extend([Block::Table(brief.table()), Block::Table(full.file())]);
    Section::new(
        "Paired tests",
        "The columns only_a and only_b count the results that only one of the two methods got \
         right. The test is McNemar's exact test. With several seeds or with clusters, it is the \
         paired t test on whole tasks or clusters, or a sign-flip test if the sample is small. \
         The column p_holm is the p-value after Holm's correction for the pairs of one setting.",
        blocks,
    )
}
