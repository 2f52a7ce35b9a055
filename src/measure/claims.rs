//! Verdicts on the hypotheses that an experiment states.

use super::comparison::{Comparison, compare};
use super::sequential::bets;
use super::summary::estimate;
use super::{MetricSheet, MetricValues, TaskSample};
use crate::language::compile::Relation;
use crate::language::plan::{Cell, Claim, Study};
use crate::record::Trial;
use crate::stats::{Withheld, as_fixed_level, holm};

/// The chance of any false verdict among all claims and cells.
pub const ALPHA: f64 = 0.05;

pub struct Tested<'a> {
    pub cell: &'a Cell,
    pub claim: &'a Claim,
    /// `None` if there was nothing to compare.
    pub comparison: Option<Comparison>,
    /// The results of its two methods that failed.
    pub failed: usize,
    /// For the verdict that it is nearer to.
    pub p: f64,
    pub holm_p: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Supported,
    Refuted,
    /// With the number of tasks that would settle it, if the difference seen is the true one.
    Inconclusive(Option<usize>),
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Supported => "supported",
            Self::Refuted => "refuted",
            Self::Inconclusive(_) => "inconclusive",
        }
    }
}

/// The p-values, doubled, that speak for a claim and against it.
#[derive(Clone, Copy)]
struct Evidence {
    support: f64,
    refutation: f64,
}

impl Evidence {
    const NONE: Self = Self { support: 1.0, refutation: 1.0 };

    /// `beyond` gives those that speak for a difference above a value, and for one below.
    fn on(claim: &Claim, beyond: impl Fn(f64) -> [f64; 2]) -> Self {
        let [support, refutation] = beyond(-claim.margin);
        if claim.relation != Relation::Alike {
            return Self { support, refutation };
        }
        let [too_high, low_enough] = beyond(claim.margin);
        Self { support: support.max(low_enough), refutation: refutation.min(too_high) }
    }

    fn p(self) -> f64 {
        self.support.min(self.refutation)
    }
}

/// The level at which each of so many tests is sure to stand, as a test of fixed size.
pub(super) fn level_of_each(cell: &Cell, tests: usize) -> f64 {
    let alpha = ALPHA / tests as f64;
    if cell.sequence.is_some() { as_fixed_level(alpha) } else { alpha }
}

pub fn test_claims<'a, 'b>(
    cells: impl Iterator<Item = (&'a Cell, &'b MetricSheet)>,
) -> Vec<Tested<'a>> {
    let mut all = Vec::new();
    for (cell, sheet) in cells.filter(|(cell, _)| !cell.claims.is_empty()) {
        let scope = TaskSample::all(sheet);
        all.extend(cell.claims.iter().map(|claim| weigh(cell, sheet, &scope, claim)));
    }
    let p_values: Vec<_> = all.iter().map(|(_, evidence)| evidence.p()).collect();
    let judge = |((tested, evidence), holm_p): ((Tested<'a>, Evidence), f64)| {
        let verdict = match holm_p <= ALPHA {
            true if evidence.support < evidence.refutation => Verdict::Supported,
            true => Verdict::Refuted,
            false => Verdict::Inconclusive(tested.tasks_to_settle(p_values.len())),
        };
        Tested { holm_p, verdict, ..tested }
    };
    all.into_iter().zip(holm(&p_values)).map(judge).collect()
}

/// Whether every claim has a verdict after so many `blocks`, whose scores come in the study's order.
pub fn are_settled<'a>(
    study: &Study,
    blocks: usize,
    scores: impl Iterator<Item = (Trial, &'a MetricValues)>,
) -> bool {
    let tasks = |cell: &Cell| cell.sequence.as_ref().map_or(0, |order| order.tasks_in(blocks));
    let mut sheets: Vec<_> =
        study.cells.iter().map(|cell| MetricSheet::of(cell, (0..tasks(cell)).collect())).collect();
    scores.for_each(|(trial, scored)| sheets[trial.cell].push(scored.clone()));
    let p_values = study.cells.iter().zip(&sheets).flat_map(|(cell, sheet)| {
        cell.claims.iter().map(move |claim| {
            let bets = cell.sequence.as_ref().and_then(|order| bets(cell, sheet, order, claim));
            bets.map_or(1.0, |bets| Evidence::on(claim, |value| bets.p_beyond(value)).p())
        })
    });
    holm(&p_values.collect::<Vec<_>>()).into_iter().all(|p| p <= ALPHA)
}

/// A claim before its correction.
fn weigh<'a>(
    cell: &'a Cell,
    sheet: &MetricSheet,
    scope: &TaskSample,
    claim: &'a Claim,
) -> (Tested<'a>, Evidence) {
    let rows = [claim.larger, claim.smaller];
    let mut comparison = compare(cell, sheet, scope, claim.measure, rows.into());
    let evidence = match (&mut comparison, &cell.sequence) {
        (None, _) => Evidence::NONE,
        (Some(found), None) => {
            if claim.margin != 0.0 {
                found.test = found.test_of_a_margin();
            }
            Evidence::on(claim, |value| found.p_beyond(value))
        }
        (Some(found), Some(sequence)) => {
            let (bets, mean) = (bets(cell, sheet, sequence, claim), found.difference.value);
            found.difference = estimate(mean, bets.as_ref().map(|bets| bets.interval(mean)));
            found.withheld = bets.is_none().then_some(Withheld::OutOfRange);
            found.test = "betting";
            bets.map_or(Evidence::NONE, |bets| Evidence::on(claim, |value| bets.p_beyond(value)))
        }
    };
    let failed = (0..cell.seeds.len()).flat_map(|seed| rows.map(|row| sheet.failed(seed, row)));
    let tested = Tested {
        cell,
        claim,
        comparison,
        failed: failed.flatten().filter(|has_failed| **has_failed).count(),
        p: evidence.p(),
        holm_p: 1.0,
        verdict: Verdict::Inconclusive(None),
    };
    (tested, evidence)
}

impl Tested<'_> {
    fn tasks_to_settle(&self, tests: usize) -> Option<usize> {
        let (found, Claim { relation, margin, .. }) = (self.comparison.as_ref()?, self.claim);
        let is_high = *relation == Relation::Alike && found.difference.value > 0.0;
        let nearest = if is_high { *margin } else { -margin };
        let needed = found.tasks_to_settle(nearest, level_of_each(self.cell, tests))?;
        // The approximation may fall short of the tasks that have just failed to settle it.
        Some(needed.max(found.tasks + 1))
    }
}
