//! Decides after each block of a study with `stop` which cells, rows and votes go on.
//!
//! Each claim's p-value holds whenever its bets end, so Holm's correction over all of them holds too,
//! however the endings depend on each other.

use super::MetricSheet;
use super::claims::ClaimEvidence;
use crate::record::{CellSetup, Claim, ClaimVerdict, Setup, Side, StopRule, Trial};
use crate::stats::holm;

pub struct Stopping<'a> {
    setup: &'a Setup,
    /// The number of the block that is to be run, from 0.
    block: usize,
    cells: Vec<CellProgress>,
}

struct CellProgress {
    claims: Vec<ClaimProgress>,
    /// For each arm, the cases that it has run.
    taken: Vec<usize>,
}

#[derive(Clone, Copy)]
struct ClaimProgress {
    evidence: ClaimEvidence,
    /// Whether more cases are run for its sake. What has ended never begins again.
    is_open: bool,
}

impl<'a> Stopping<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        let untested = ClaimProgress { evidence: ClaimEvidence::NONE, is_open: true };
        let mut cells = Vec::new();
        for cell in &setup.cells {
            cells.push(CellProgress {
                claims: vec![untested; cell.claims.len()],
                taken: vec![0; cell.arms.len()],
            });
        }
        Self { setup, block: 0, cells }
    }

    pub fn has_ended(&self) -> bool {
        !self.cells.iter().any(CellProgress::goes_on)
    }

    /// The trials of the block that is to be run, in order.
    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        let cases_of = |index: usize, cell: &CellSetup| {
            let blocks = cell.blocks.as_ref().filter(|_| self.cells[index].goes_on());
            blocks.map_or(0..0, |blocks| blocks.block(self.block)).step_by(1)
        };
        self.setup.trials_on(cases_of).filter(|trial| self.row_goes_on(trial.cell, trial.arm))
    }

    /// Whether a claim that is still open names the vote of this arm.
    pub fn needs_vote(&self, cell: usize, arm: usize) -> bool {
        self.open_claims(cell).any(|claim| claim.sides().contains(&Side::SameCostVote(arm)))
    }

    /// Weighs the claims once the block has been run. `add_results` is given a cell's position and
    /// an empty sheet, to which it adds all the cell's results so far.
    pub fn end_block(&mut self, add_results: impl Fn(usize, &mut MetricSheet)) {
        for (index, cell) in self.setup.cells.iter().enumerate() {
            let blocks = cell.blocks.as_ref().filter(|_| self.cells[index].goes_on());
            let Some(cases) = blocks.map(|blocks| blocks.cases_in(self.block + 1)) else {
                continue;
            };
            for arm in 0..cell.arms.len() {
                if self.row_goes_on(index, arm) {
                    self.cells[index].taken[arm] = cases;
                }
            }
            let mut sheet = MetricSheet::new(cell, None, (0..cases).collect());
            add_results(index, &mut sheet);
            for (claim, progress) in cell.claims.iter().zip(&mut self.cells[index].claims) {
                let evidence = ClaimEvidence::so_far(&sheet, claim);
                progress.evidence = evidence.unwrap_or(ClaimEvidence::NONE);
                progress.is_open &= evidence.is_some() && cases < cell.case_count();
            }
        }
        self.close_settled_claims();
        self.block += 1;
    }

    /// By cell and arm, the cases that were run.
    pub fn cases_taken(self) -> Vec<Vec<usize>> {
        self.cells.into_iter().map(|cell| cell.taken).collect()
    }

    fn close_settled_claims(&mut self) {
        let all_claims = self.cells.iter().flat_map(|cell| &cell.claims);
        let p_values: Vec<_> = all_claims.map(|claim| claim.evidence.p()).collect();
        let mut corrected = holm(&p_values).into_iter();
        for (cell, progress) in self.setup.cells.iter().zip(&mut self.cells) {
            let mut has_supported_claim = false;
            for (claim, holm_p) in progress.claims.iter_mut().zip(&mut corrected) {
                let verdict = claim.evidence.verdict(holm_p);
                claim.is_open &= verdict == ClaimVerdict::Inconclusive;
                has_supported_claim |= verdict == ClaimVerdict::Supported;
            }
            let rule = cell.blocks.as_ref().map(|blocks| blocks.rule);
            if has_supported_claim && rule == Some(StopRule::Supported) {
                progress.claims.iter_mut().for_each(|claim| claim.is_open = false);
            }
        }
    }

    /// A row that claims name ends with the last of them, and any other row with its cell.
    fn row_goes_on(&self, cell: usize, arm: usize) -> bool {
        let names_it = |claim: &Claim| claim.sides().iter().any(|side| side.arm() == arm);
        if self.setup.cells[cell].claims.iter().any(names_it) {
            return self.open_claims(cell).any(names_it);
        }
        self.cells[cell].goes_on()
    }

    fn open_claims(&self, cell: usize) -> impl Iterator<Item = &Claim> {
        let claims = self.setup.cells[cell].claims.iter().zip(&self.cells[cell].claims);
        claims.filter(|(_, progress)| progress.is_open).map(|(claim, _)| claim)
    }
}

impl CellProgress {
    fn goes_on(&self) -> bool {
        self.claims.iter().any(|claim| claim.is_open)
    }
}
