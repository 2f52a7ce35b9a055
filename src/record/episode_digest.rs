//! Tells which episodes are copies of each other, and so count as one.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Record, RecordedDecision};
use crate::data::units_of_episodes;
use crate::stats::Key;

#[derive(Clone, Copy)]
pub struct EpisodeDigest {
    /// The same for episodes that rest on the same replies of servers, as those at temperature 0 do.
    replies: [u8; 32],
    /// `None` if the episode failed.
    decision: Option<[u8; 32]>,
}

impl EpisodeDigest {
    /// `None` if no server was called.
    pub fn of(record: &Record) -> Option<Self> {
        let calls = record.transcript().without_copies().flat_map(|message| &message.calls);
        let mut keys = calls.filter(|call| !call.is_program).map(|call| &call.key).peekable();
        keys.peek()?;
        let replies = keys.fold(Key::new("replies"), |digest, key| digest.bytes(&key.0)).digest();
        Some(Self { replies, decision: record.decision().map(digest_of_decision) })
    }

    /// For each episode, the number of its unit. Those with the same replies share one, unless any two
    /// of them were decided differently: then the seed is at work, and each is a draw of its own.
    pub fn units(episodes: &[Option<Self>]) -> Vec<usize> {
        let mut first_decisions = HashMap::new();
        let mut varied = HashSet::new();
        for episode in episodes.iter().flatten() {
            let Some(decision) = episode.decision else { continue };
            let first = *first_decisions.entry(episode.replies).or_insert(decision);
            if decision != first {
                varied.insert(episode.replies);
            }
        }
        let mut shared_replies = Vec::new();
        for episode in episodes {
            let replies = episode.map(|episode| episode.replies);
            shared_replies.push(replies.filter(|replies| !varied.contains(replies)));
        }
        units_of_episodes(&shared_replies)
    }
}

/// The grade is left out, since a grader's noise is no part of the scenario.
fn digest_of_decision(decision: &RecordedDecision) -> [u8; 32] {
    let decided = json!([decision.answer, decision.outcome, decision.confidence, decision.notes]);
    Key::new("decision").text(&decided.to_string()).digest()
}
