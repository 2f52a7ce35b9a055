//! What a roster answered in private, and how far apart two answers are.

use std::sync::Arc;

use crate::diagnostic::count;
use crate::language::plan::Cell;
use crate::language::value::Agent;
use crate::measure::MetricSheet;

/// The top of a scale probe's range, which starts at 0.
pub const SCALE: f64 = 10.0;

/// Fewer tasks without a right answer than this are strays, unless they are half of all.
const MIN_PROBES: usize = 10;

pub struct Survey<'a> {
    pub cell: &'a Cell,
    pub sheet: &'a MetricSheet,
    /// The row whose private round this is.
    pub method: &'a str,
    pub members: Vec<Member>,
    /// Those of one task stand together.
    pub polls: Vec<Poll>,
}

pub struct Member {
    pub name: String,
    pub model: String,
    pub tags: Vec<String>,
}

impl From<&Agent> for Member {
    fn from(agent: &Agent) -> Self {
        let tags = [&agent.model.tags[..], &agent.tags].concat();
        Self { name: agent.name.to_string(), model: agent.model.name.clone(), tags }
    }
}

/// One task under one seed.
pub struct Poll {
    /// Its place in the sheet.
    pub task: usize,
    pub seed: u64,
    pub kind: Kind,
    pub has_gold: bool,
    /// Whether each member sat on this task's panel, which under `[*]` follows the deal.
    pub seated: Vec<bool>,
    /// One for each member; `None` if its call failed or was never made.
    pub votes: Vec<Option<PrivateAnswer>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Between this many options.
    Choice(usize),
    Scale,
    Open,
}

#[derive(Clone)]
pub struct PrivateAnswer {
    /// `None` for a refusal, an unreadable reply or a number off the scale.
    pub answer: Option<Arc<str>>,
    pub rating: Option<f64>,
    pub confidence: Option<f64>,
    pub is_right: bool,
}

impl Survey<'_> {
    /// Every two members once, the earlier first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        pairs(self.members.len())
    }

    /// What names a pair in a table.
    pub fn keys(&self, one: usize, other: usize) -> [&str; 3] {
        [self.method, &self.members[one].name, &self.members[other].name]
    }

    /// The polls that distances are measured on: the contested ones if there are enough, or else all.
    pub fn probes(&self) -> Vec<&Poll> {
        let has_probes = self.contested().is_some();
        self.polls.iter().filter(|poll| !(has_probes && poll.has_gold)).collect()
    }

    /// Which tasks [`Self::probes`] are, in words.
    pub fn basis(&self) -> String {
        let all = self.tasks().count();
        match self.contested().filter(|contested| *contested < all) {
            Some(contested) => format!("the {contested} ungraded of {all} tasks"),
            None => format!("all {}", count(all, "task")),
        }
    }

    /// How many tasks have no right answer, if they are enough to stand alone.
    fn contested(&self) -> Option<usize> {
        let contested = self.tasks().filter(|poll| !poll.has_gold).count();
        (contested >= MIN_PROBES || 2 * contested >= self.tasks().count()).then_some(contested)
    }

    /// One poll of each task.
    fn tasks(&self) -> impl Iterator<Item = &Poll> {
        self.polls.chunk_by(|a, b| a.task == b.task).map(|seeds| &seeds[0])
    }

    pub fn graded(&self) -> Vec<&Poll> {
        self.polls.iter().filter(|poll| poll.has_gold).collect()
    }
}

pub fn pairs(members: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..members).flat_map(move |one| (one + 1..members).map(move |other| (one, other)))
}

impl Poll {
    /// A member's vote, if it holds an answer.
    pub fn answered(&self, member: usize) -> Option<&PrivateAnswer> {
        self.votes[member].as_ref().filter(|vote| vote.answer.is_some())
    }
}

/// From 0 to 1, or `None` if the two cannot be compared.
pub type Distance = fn(Kind, &PrivateAnswer, &PrivateAnswer) -> Option<f64>;

pub fn disagreement(kind: Kind, one: &PrivateAnswer, other: &PrivateAnswer) -> Option<f64> {
    Some(match kind {
        Kind::Scale => (one.rating? - other.rating?).abs() / SCALE,
        _ => f64::from(one.answer != other.answer),
    })
}

/// Between distributions that give the chosen option the stated confidence, and the others equal
/// parts of the rest.
pub fn total_variation(kind: Kind, one: &PrivateAnswer, other: &PrivateAnswer) -> Option<f64> {
    let Kind::Choice(options @ 2..) = kind else { return None };
    let options = options as f64;
    let spread = |vote: &PrivateAnswer| {
        let chosen = vote.confidence?.max(1.0 / options);
        Some((chosen, (1.0 - chosen) / (options - 1.0)))
    };
    let ((chosen, rest), (other_chosen, other_rest)) = (spread(one)?, spread(other)?);
    Some(if one.answer == other.answer {
        (chosen - other_chosen).abs()
    } else {
        let unchosen = (options - 2.0) * (rest - other_rest).abs();
        ((chosen - other_rest).abs() + (other_chosen - rest).abs() + unchosen) / 2.0
    })
}
