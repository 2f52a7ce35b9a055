//! Deals a task's evidence to agents, each of which gets a shard of it. Dealing reads from the gold
//! which units support the answer, but the shards do not reveal that.

use std::collections::HashSet;

use serde::Serialize;

use super::{Task, TaskRow};
use crate::stats::{Draws, Key};

/// Bounds the memory that a mistyped count can take.
const MAX_AGENTS: usize = 10_000;
/// Stands for a made-up distractor, on the board of a task that has none of its own.
const UNRELATED: usize = usize::MAX;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deal {
    pub spread: Spread,
    /// How many units that the answer does not need each agent also gets, while they last.
    pub distractors: usize,
    /// Whether prompts may show the units' titles. It does not change the shards.
    pub titles: bool,
}

/// Who gets which supporting unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Spread {
    /// Runs of this many units, to as many agents as that takes.
    PerAgent(usize),
    /// Shuffled, then in turn to exactly this many agents.
    Agents(usize),
    /// In turn to this many agents, or to one per unit if there are fewer units.
    Dispersion(usize),
    /// One unit per agent, and each also to this many of the next agents.
    Redundancy(usize),
    /// The first agent holds this many units, and the others one each.
    Asymmetry(usize),
    /// As the dataset assigns them.
    Assigned,
    /// All to one reader, in the file's order.
    Centralized,
    /// One reader gets every supporting unit, a distractor and a copy of the last supporting unit.
    Board(Board),
}

/// What is taken off the bottleneck board. Removing a unit removes its copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Board {
    Whole,
    WithoutFirst,
    WithoutFirstTwo,
    WithoutDistractor,
    WithoutCopy,
}

impl Deal {
    /// Each agent's shard, as positions in the task's evidence. There is always at least one shard.
    pub fn deal(&self, row: &TaskRow, seed: u64) -> Result<Vec<Vec<usize>>, String> {
        let task = &row.task;
        let gold = &row.gold;
        let mut draws = Key::new("deal").number(seed).text(&task.dataset).text(&task.id).draws();
        // Where no unit is marked, all count as supporting.
        let (mut supporting_units, mut others): (Vec<usize>, Vec<usize>) = (0..task.evidence.len())
            .partition(|unit| {
                gold.supporting.is_empty() || gold.supporting.binary_search(unit).is_ok()
            });
        let count = supporting_units.len();
        let mut shards = match self.spread {
            Spread::PerAgent(0)
            | Spread::Agents(0)
            | Spread::Dispersion(0)
            | Spread::Asymmetry(0) => {
                return Err(
                    "an evidence assignment needs at least one agent, and one unit per agent"
                        .into(),
                );
            }
            Spread::Agents(agents) if agents > MAX_AGENTS => {
                return Err(format!("evidence can be divided among at most {MAX_AGENTS} agents"));
            }
            Spread::PerAgent(size) => {
                if size > 1 {
                    draws.shuffle(&mut supporting_units);
                }
                supporting_units.chunks(size).map(<[usize]>::to_vec).collect()
            }
            Spread::Agents(agents) => {
                draws.shuffle(&mut supporting_units);
                draws.shuffle(&mut others);
                round_robin(&supporting_units, agents)
            }
            Spread::Dispersion(agents) => round_robin(&supporting_units, agents.min(count)),
            Spread::Redundancy(copies) => {
                let copies = copies.min(count.saturating_sub(1));
                let held_by = |agent| {
                    (0..=copies)
                        .map(|back| supporting_units[(agent + count - back) % count])
                        .collect()
                };
                (0..count).map(held_by).collect()
            }
            Spread::Asymmetry(size) => {
                let (first, rest) = supporting_units.split_at(size.min(count));
                [first].into_iter().chain(rest.chunks(1)).map(<[usize]>::to_vec).collect()
            }
            Spread::Assigned => {
                let unassigned =
                    || format!("task `{}` does not assign its evidence to agents", task.id);
                let shards = gold.assigned.clone().ok_or_else(unassigned)?;
                let held: HashSet<&usize> = shards.iter().flatten().collect();
                others.retain(|unit| !held.contains(unit));
                shards
            }
            Spread::Centralized => vec![supporting_units],
            Spread::Board(board) => {
                return Ok(vec![board.lay_out(&supporting_units, &others, &mut draws)]);
            }
        };
        if shards.is_empty() {
            shards.push(Vec::new());
        }
        let agents = shards.len();
        for (agent, shard) in shards.iter_mut().enumerate() {
            shard.sort_unstable();
            let before = shard.len();
            shard.extend(others.iter().skip(agent).step_by(agents).take(self.distractors));
            // Otherwise the supporting units would always stand first.
            if shard.len() > before {
                draws.shuffle(shard);
            }
        }
        Ok(shards)
    }
}

impl Task {
    /// The title and text of the unit at a position in a shard.
    pub fn unit(&self, position: usize) -> (&str, &str) {
        let unrelated = ("Note", "The corridor was repainted in a paler shade last spring.");
        self.evidence.get(position).map_or(unrelated, |unit| (&unit.title, &unit.text))
    }
}

impl Board {
    pub const ALL: [Self; 5] = [
        Self::Whole,
        Self::WithoutFirst,
        Self::WithoutFirstTwo,
        Self::WithoutDistractor,
        Self::WithoutCopy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole",
            Self::WithoutFirst => "without_first",
            Self::WithoutFirstTwo => "without_first_two",
            Self::WithoutDistractor => "without_distractor",
            Self::WithoutCopy => "without_copy",
        }
    }

    fn lay_out(
        self,
        supporting_units: &[usize],
        others: &[usize],
        draws: &mut Draws,
    ) -> Vec<usize> {
        let removed = match self {
            Self::WithoutFirst => 1,
            Self::WithoutFirstTwo => 2,
            _ => 0,
        };
        let kept = supporting_units.get(removed..).unwrap_or_default();
        let distractor = others.get(draws.below(others.len())).unwrap_or(&UNRELATED);
        let mut board = kept.to_vec();
        if self != Self::WithoutDistractor {
            board.push(*distractor);
        }
        if self != Self::WithoutCopy
            && let Some(last) = kept.last()
        {
            board.push(*last);
        }
        board
    }
}

fn round_robin(units: &[usize], agents: usize) -> Vec<Vec<usize>> {
    (0..agents).map(|agent| units.iter().skip(agent).step_by(agents).copied().collect()).collect()
}

/// The irreducible communication gap: the supporting units that the best-placed agent lacks.
pub fn icg(supporting: &[usize], shards: &[Vec<usize>]) -> usize {
    let supporting_units: HashSet<&usize> = supporting.iter().collect();
    let held = |shard: &Vec<usize>| {
        shard.iter().filter(|unit| supporting_units.contains(unit)).collect::<HashSet<_>>().len()
    };
    supporting_units.len() - shards.iter().map(held).max().unwrap_or(0)
}
