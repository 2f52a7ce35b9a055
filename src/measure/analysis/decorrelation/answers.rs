//! What a roster answered in private, and how far apart two answers are.

use std::sync::Arc;

use crate::diagnostic::count;
use crate::language::plan::Cell;
use crate::language::value::{Agent, Setting};
use crate::measure::MetricSheet;

/// The top of a scale probe's range, which starts at 0.
pub const SCALE_MAX: f64 = 10.0;

/// Fewer tasks without a right answer than this are not measured alone, unless they are half of all.
const MIN_PROBES: usize = 10;

pub struct PanelAnswers<'a> {
    pub setting: &'a Setting,
    pub cell: &'a Cell,
    pub sheet: &'a MetricSheet,
    /// The row whose private round this is.
    pub method: &'a str,
    pub members: Vec<PanelMember>,
    /// Those of one task stand together.
    pub trials: Vec<TrialAnswers>,
}

pub struct PanelMember {
    pub name: String,
    pub model: String,
    pub tags: Vec<String>,
}

impl PanelMember {
    pub fn new(agent: &Agent) -> Self {
        let tags = [&agent.model.tags[..], &agent.tags].concat();
        Self { name: agent.name.to_string(), model: agent.model.name.clone(), tags }
    }
}

impl PanelAnswers<'_> {
    /// That of its row, with the swept values.
    pub fn title(&self) -> String {
        let cell = &self.sheet.cell;
        cell.arm_named(self.method).map_or_else(|| self.method.into(), |arm| cell.row_title(arm))
    }
}

/// One task under one seed.
pub struct TrialAnswers {
    /// Its task's place in the sheet.
    pub place: usize,
    pub seed: u64,
    pub kind: TaskKind,
    pub has_gold: bool,
    /// Whether each member sat on this task's panel, which under `[*]` follows the deal.
    pub seated: Vec<bool>,
    /// One for each member; `None` if its call failed or was never made.
    pub votes: Vec<Option<PrivateAnswer>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskKind {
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

impl PanelAnswers<'_> {
    /// Every two members once, the earlier first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        pairs(self.members.len())
    }

    /// What names a pair in a table.
    pub fn keys(&self, one: usize, other: usize) -> [&str; 3] {
        [self.method, &self.members[one].name, &self.members[other].name]
    }

    /// The trials that distances are measured on: the ungraded ones if there are enough, or else all.
    pub fn probes(&self) -> Vec<&TrialAnswers> {
        let has_probes = self.ungraded_count().is_some();
        self.trials.iter().filter(|trial| !(has_probes && trial.has_gold)).collect()
    }

    /// Which tasks [`Self::probes`] are, in words.
    pub fn describe_probes(&self) -> String {
        let all = self.tasks().count();
        match self.ungraded_count().filter(|ungraded| *ungraded < all) {
            Some(ungraded) => format!("the {ungraded} ungraded of {all} tasks"),
            None => format!("all {}", count(all, "task")),
        }
    }

    /// How many tasks have no right answer, if they are enough to stand alone.
    fn ungraded_count(&self) -> Option<usize> {
        let ungraded = self.tasks().filter(|trial| !trial.has_gold).count();
        (ungraded >= MIN_PROBES || 2 * ungraded >= self.tasks().count()).then_some(ungraded)
    }

    /// One trial of each task.
    fn tasks(&self) -> impl Iterator<Item = &TrialAnswers> {
        self.trials.chunk_by(|one, other| one.place == other.place).map(|seeds| &seeds[0])
    }

    pub fn graded(&self) -> Vec<&TrialAnswers> {
        self.trials.iter().filter(|trial| trial.has_gold).collect()
    }
}

pub fn pairs(members: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..members).flat_map(move |one| (one + 1..members).map(move |other| (one, other)))
}

impl TrialAnswers {
    /// A member's vote, if it holds an answer.
    pub fn answered(&self, member: usize) -> Option<&PrivateAnswer> {
        self.votes[member].as_ref().filter(|vote| vote.answer.is_some())
    }
}

/// From 0 to 1, or `None` if the two cannot be compared.
pub type DistanceMeasure = fn(TaskKind, &PrivateAnswer, &PrivateAnswer) -> Option<f64>;

pub fn disagreement(kind: TaskKind, one: &PrivateAnswer, other: &PrivateAnswer) -> Option<f64> {
    Some(match kind {
        TaskKind::Scale => (one.rating? - other.rating?).abs() / SCALE_MAX,
        _ => f64::from(one.answer != other.answer),
    })
}

/// Between distributions that give the chosen option the stated confidence, and the others equal
/// parts of the rest.
pub fn total_variation(kind: TaskKind, one: &PrivateAnswer, other: &PrivateAnswer) -> Option<f64> {
    let TaskKind::Choice(options @ 2..) = kind else { return None };
    let options = options as f64;
    let (one_chosen, one_rest) = probabilities(one, options)?;
    let (other_chosen, other_rest) = probabilities(other, options)?;
    if one.answer == other.answer {
        return Some((one_chosen - other_chosen).abs());
    }
    let unchosen = (options - 2.0) * (one_rest - other_rest).abs();
    Some(((one_chosen - other_rest).abs() + (other_chosen - one_rest).abs() + unchosen) / 2.0)
}

/// Of the chosen option, and of each of the others.
fn probabilities(answer: &PrivateAnswer, options: f64) -> Option<(f64, f64)> {
    let chosen = answer.confidence?.max(1.0 / options);
    Some((chosen, (1.0 - chosen) / (options - 1.0)))
}
