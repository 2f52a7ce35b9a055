//! Verdicts on the hypotheses that an experiment states.

use std::collections::BTreeSet;

use super::MetricSheet;
use super::comparison::{Comparison, compare_arms};
use super::same_cost::VoteSummary;
use super::sequential::{bets_on, further_questions};
use super::sheet::ResultState;
use super::task_sample::TaskSample;
use crate::record::{
    ALPHA, CellSetup, Claim, ClaimTest, ClaimVerdict, Estimate, Relation, TaskBlocks,
};
use crate::stats::{BettingTest, Withheld, as_fixed_level, holm};

/// A claim's test in one cell, before it is corrected for the others.
struct UncorrectedTest<'a> {
    cell: usize,
    claim: usize,
    sheet: &'a MetricSheet,
    /// `None` if there was nothing to compare.
    comparison: Option<Comparison>,
    evidence: ClaimEvidence,
}

/// The p-values, doubled, that speak for a claim and against it.
#[derive(Clone, Copy)]
pub struct ClaimEvidence {
    support: f64,
    refutation: f64,
}

impl ClaimEvidence {
    pub const NONE: Self = Self { support: 1.0, refutation: 1.0 };

    /// `p_beyond` gives those that speak for a difference above a value, and for one below.
    fn on(claim: &Claim, p_beyond: impl Fn(f64) -> [f64; 2]) -> Self {
        let [support, refutation] = p_beyond(-claim.margin);
        if claim.relation != Relation::Alike {
            return Self { support, refutation };
        }
        let [too_high, low_enough] = p_beyond(claim.margin);
        Self { support: support.max(low_enough), refutation: refutation.min(too_high) }
    }

    /// Under `stop`, on the results so far. `None` if no further result can give it a verdict.
    pub fn so_far(sheet: &MetricSheet, claim: &Claim) -> Option<Self> {
        let bets = bets_on(sheet, claim).filter(|_| shortfall(sheet, claim).is_none())?;
        Some(Self::from_bets(claim, &bets))
    }

    fn from_bets(claim: &Claim, bets: &BettingTest) -> Self {
        Self::on(claim, |value| bets.p_beyond(value))
    }

    /// For the verdict that it is nearer to.
    pub fn p(self) -> f64 {
        self.support.min(self.refutation)
    }

    /// `holm_p` is its p-value, corrected for all claims and cells.
    pub fn verdict(self, holm_p: f64) -> ClaimVerdict {
        if holm_p > ALPHA {
            ClaimVerdict::Inconclusive
        } else if self.support < self.refutation {
            ClaimVerdict::Supported
        } else {
            ClaimVerdict::Refuted
        }
    }
}

/// The level at which each of so many tests is sure to stand, as a test of fixed size.
pub fn level_of_each(cell: &CellSetup, tests: usize) -> f64 {
    let alpha = ALPHA / tests as f64;
    if cell.blocks.is_some() { as_fixed_level(alpha) } else { alpha }
}

/// `sheets` has one for each cell.
pub fn test_claims(sheets: &[MetricSheet]) -> Vec<ClaimTest> {
    let mut tests = Vec::new();
    for (cell, sheet) in
        sheets.iter().enumerate().filter(|(_, sheet)| !sheet.cell.claims.is_empty())
    {
        let tasks = TaskSample::all(sheet);
        for (index, claim) in sheet.cell.claims.iter().enumerate() {
            let arms = claim.sides().map(|side| sheet.arm_of(side));
            let mut comparison = compare_arms(sheet, &tasks, claim.metric, arms)
                .filter(|_| shortfall(sheet, claim).is_none());
            let evidence = comparison
                .as_mut()
                .map_or(ClaimEvidence::NONE, |comparison| weigh(sheet, claim, comparison));
            tests.push(UncorrectedTest { cell, claim: index, sheet, comparison, evidence });
        }
    }
    let p_values: Vec<_> = tests.iter().map(|test| test.evidence.p()).collect();
    tests
        .iter()
        .zip(holm(&p_values))
        .map(|(test, holm_p)| test.corrected(holm_p, tests.len()))
        .collect()
}

/// Says so if a vote that the claim names may not draw enough to match its row.
fn shortfall(sheet: &MetricSheet, claim: &Claim) -> Option<String> {
    let mut votes = claim.sides().into_iter().filter(|side| side.is_vote());
    votes.find_map(|side| VoteSummary::of_arm(sheet, side.arm())?.shortfall())
}

/// Says so if a side of the claim has no value of its metric, however many results it has.
fn missing_values(sheet: &MetricSheet, claim: &Claim) -> Option<String> {
    let cell = &sheet.cell;
    // The records of an earlier format may lack values that the run had.
    if cell.is_of_earlier_format || shortfall(sheet, claim).is_some() {
        return None;
    }
    let metric = &cell.metrics[claim.metric].name;
    let mut sides = claim.sides().to_vec();
    sides.retain(|side| sheet.lacks_values(claim.metric, *side));
    let names: Vec<_> = sides.iter().map(|side| side.name(cell)).collect();
    match &names[..] {
        [] => None,
        [name] => Some(format!("{name} has no value of {metric}")),
        _ => Some(format!("{} have no value of {metric}", names.join(" and "))),
    }
}

/// Also makes the comparison say which test was used, with the interval that goes with it.
fn weigh(sheet: &MetricSheet, claim: &Claim, comparison: &mut Comparison) -> ClaimEvidence {
    if sheet.cell.blocks.is_none() {
        if claim.margin != 0.0 {
            comparison.test = comparison.test_of_a_margin();
        }
        return ClaimEvidence::on(claim, |value| comparison.p_beyond(value));
    }
    comparison.test = "betting";
    let Some(bets) = bets_on(sheet, claim) else {
        comparison.difference = comparison.difference.value.into();
        comparison.withheld = Some(Withheld::OutOfRange);
        return ClaimEvidence::NONE;
    };
    comparison.difference = Estimate::with_interval(bets.mean(), Some(bets.interval()));
    comparison.withheld = None;
    ClaimEvidence::from_bets(claim, &bets)
}

impl UncorrectedTest<'_> {
    fn corrected(&self, holm_p: f64, tests: usize) -> ClaimTest {
        let claim = &self.sheet.cell.claims[self.claim];
        let verdict = self.evidence.verdict(holm_p);
        ClaimTest {
            cell: self.cell,
            claim: self.claim,
            verdict,
            tested: self
                .comparison
                .as_ref()
                .map(|comparison| comparison.tested(self.evidence.p(), holm_p)),
            untested: shortfall(self.sheet, claim),
            missing_values: missing_values(self.sheet, claim),
            failed: self.failed_results(claim),
            tasks_to_settle: if verdict == ClaimVerdict::Inconclusive {
                self.tasks_to_settle(claim, tests)
            } else {
                None
            },
        }
    }

    /// On the cases that both its rows ran. A vote fails with its row.
    fn failed_results(&self, claim: &Claim) -> usize {
        let sheet = self.sheet;
        let arms = BTreeSet::from([claim.larger.arm(), claim.smaller.arm()]);
        let is_of_both = |case: usize| arms.iter().all(|arm| case < sheet.cell.cases_of_arm(*arm));
        let mut failed = 0;
        for seed in 0..sheet.seed_count() {
            for arm in &arms {
                for (state, case) in sheet.states(seed, *arm).iter().zip(&sheet.cases) {
                    failed += usize::from(*state == ResultState::Failed && is_of_both(*case));
                }
            }
        }
        failed
    }

    fn tasks_to_settle(&self, claim: &Claim, tests: usize) -> Option<usize> {
        let comparison = self.comparison.as_ref()?;
        // More of the same would still give no interval to hold against a margin.
        if claim.margin != 0.0 && matches!(comparison.withheld, Some(Withheld::NeverVaried)) {
            return None;
        }
        // Once episodes repeat, more seeds may add nothing but copies.
        if self.sheet.has_copies([claim.larger.arm(), claim.smaller.arm()]) {
            return None;
        }
        let is_near_upper_margin =
            claim.relation == Relation::Alike && comparison.difference.value > 0.0;
        let nearest_margin = if is_near_upper_margin { claim.margin } else { -claim.margin };
        let cell = &self.sheet.cell;
        let alpha = level_of_each(cell, tests);
        let needed = if cell.blocks.as_ref().is_some_and(TaskBlocks::has_repeats) {
            comparison.tasks + further_questions(self.sheet, claim, nearest_margin, alpha)?
        } else {
            comparison.tasks_to_settle(nearest_margin, alpha)?
        };
        // The approximation may fall short of the tasks that have just failed to settle it.
        Some(needed.max(comparison.tasks + 1))
    }
}
