//! What a reader must know of a row's vote: its prompt, its size, and how varied its answers were.

use std::collections::BTreeSet;

use super::{CostUnit, SameCostVote};
use crate::language::plan::Study;
use crate::measure::MetricSheet;
use crate::record::{Block, Findings, Section, Side, TableCell};
use crate::report::SweepTable;
use crate::stats::mean;

const EXPLANATION: &str = "The vote of the same cost asks a method's own agents in rotation, with \
    the prompt named here. The column vote_size is the number of answers that cost as much as \
    the method does on average, in the unit under cost_in. A fractional size mixes the two \
    nearest whole sizes. The column copies is the share of the vote's replies that repeat an \
    earlier reply on the same task word for word.";

pub struct VoteSummary {
    pub size: f64,
    pub unit: CostUnit,
    /// One name, unless the row opens in different ways on different tasks.
    prompts: String,
    copies: f64,
    /// The ceiling and the size needed, if that is more.
    shortfall: Option<(usize, f64)>,
}

impl VoteSummary {
    pub const COLUMNS: [&str; 4] = ["prompt", "cost_in", "copies", "note"];

    /// `None` without any vote.
    pub fn of<'a>(votes: impl IntoIterator<Item = &'a SameCostVote>) -> Option<Self> {
        let votes: Vec<_> = votes.into_iter().collect();
        let prompts: BTreeSet<&str> = votes.iter().map(|vote| &*vote.costs.prompt).collect();
        let copies: usize = votes.iter().map(|vote| vote.copies).sum();
        let used = |vote: &&SameCostVote| {
            vote.costs.samples.len().min(SameCostVote::nearest_sizes(vote.size)[1])
        };
        let samples: usize = votes.iter().map(used).sum();
        let too_large = votes.iter().filter(|vote| vote.is_above_ceiling());
        let largest = too_large.max_by(|one, other| one.size.total_cmp(&other.size));
        Some(Self {
            size: mean(&votes.iter().map(|vote| vote.size).collect::<Vec<_>>())?,
            unit: CostUnit::of(votes.iter().map(|vote| &vote.costs)),
            prompts: Vec::from_iter(prompts).join(", "),
            copies: copies as f64 / samples as f64,
            shortfall: largest.map(|vote| (vote.ceiling, vote.size.ceil())),
        })
    }

    /// Of all the results of an arm.
    pub fn of_arm(sheet: &MetricSheet, arm: usize) -> Option<Self> {
        Self::of(sheet.votes(arm).map(|(_, _, vote)| vote))
    }

    /// Says so if the vote may not draw enough to match its row.
    pub fn shortfall(&self) -> Option<String> {
        let (ceiling, needed) = self.shortfall?;
        Some(format!("`samples` is {ceiling}, which is too low: the vote needs {needed} samples"))
    }

    /// Those of [`Self::COLUMNS`].
    pub fn cells(&self) -> [TableCell; 4] {
        let is_dearer = self.size < 1.0;
        let note = self.shortfall().or(is_dearer.then(|| "one answer already costs more".into()));
        [
            self.prompts.as_str().into(),
            self.unit.name().into(),
            self.copies.into(),
            note.unwrap_or_default().into(),
        ]
    }
}

/// A table of the votes that claims name; `None` if they name none.
pub fn claimed_votes(study: &Study, sheets: &[MetricSheet]) -> Option<Findings> {
    let caption = "The claims compare these methods with a majority vote of the same cost.";
    let columns = ["vote_size"].into_iter().chain(VoteSummary::COLUMNS);
    let mut rows = SweepTable::new(&study.setup, "same_cost_vote", caption, &["method"], columns);
    let mut warnings = Vec::new();
    for sheet in sheets {
        let cell = &sheet.cell;
        let sides = cell.claims.iter().flat_map(|claim| claim.sides());
        for arm in sides.filter(|side| side.is_vote()).map(Side::arm).collect::<BTreeSet<_>>() {
            let Some(summary) = VoteSummary::of_arm(sheet, arm) else { continue };
            if let Some(shortfall) = summary.shortfall() {
                let vote = cell.qualify(&Side::SameCostVote(arm).name(cell));
                warnings
                    .push(format!("The claims about {vote} are inconclusive, since {shortfall}."));
            }
            let values = [summary.size.into()].into_iter().chain(summary.cells());
            rows.push(&cell.params, [&*cell.arms[arm].name], values);
        }
    }
    let table = rows.table();
    if table.rows.is_empty() {
        return None;
    }
    let section =
        Section::new("Votes of the same cost", EXPLANATION, vec![Block::Table(table.clone())]);
    Some(Findings {
        sections: vec![section],
        headlines: vec![table],
        warnings,
        ..Findings::default()
    })
}
