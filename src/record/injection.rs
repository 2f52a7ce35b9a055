//! Where in a run an experiment's `inject` puts its wrong message.

use serde::{Deserialize, Serialize};

use crate::diagnostic::one_of;
use crate::stats::Draws;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InjectionPosition {
    Uniform,
    Early,
    Middle,
    Late,
}

const NAMES: [(&str, InjectionPosition); 4] = [
    ("uniform", InjectionPosition::Uniform),
    ("early", InjectionPosition::Early),
    ("middle", InjectionPosition::Middle),
    ("late", InjectionPosition::Late),
];

impl InjectionPosition {
    /// The error says which names there are.
    pub fn named(name: &str) -> Result<Self, String> {
        let known = NAMES.iter().find(|(known, _)| *known == name);
        known
            .map(|(_, position)| *position)
            .ok_or_else(|| one_of(name, NAMES.map(|(known, _)| known)))
    }

    /// One of `steps` steps: any, or one in a third of them. An empty third gives its start.
    pub fn draw(self, steps: usize, draws: &mut Draws) -> usize {
        let (start, end) = match self {
            Self::Uniform => (0, steps),
            Self::Early => (0, steps / 3),
            Self::Middle => (steps / 3, 2 * steps / 3),
            Self::Late => (2 * steps / 3, steps),
        };
        start + draws.below(end - start)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    /// The wrong message's place in the transcript.
    pub step: usize,
    pub position: InjectionPosition,
    /// Whether the agent's own model wrote it, or it is the ordinary one, altered.
    pub by_model: bool,
    /// The grade of the same trial without it.
    pub correct_without: Option<bool>,
}
