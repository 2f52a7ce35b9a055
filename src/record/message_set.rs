//! A set of messages of one result, by their numbers.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// It is kept as runs of consecutive numbers. The state of a game comes from nearly every earlier move,
/// so plain lists would grow with the square of its length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageSet {
    /// The first and the last number of each run, in order. No two runs touch. `None` if it is empty.
    runs: Option<Arc<[[usize; 2]]>>,
}

impl MessageSet {
    pub fn of(number: usize) -> Self {
        Self { runs: Some([[number, number]].into()) }
    }

    pub fn is_empty(&self) -> bool {
        self.runs().is_empty()
    }

    /// The first and the last number of each run of consecutive numbers.
    pub fn runs(&self) -> &[[usize; 2]] {
        self.runs.as_deref().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.runs().iter().flat_map(|[first, last]| *first..=*last)
    }

    /// Whether its runs are in order, and within `numbers`. A record may come from a stranger.
    pub fn lies_within(&self, numbers: Range<usize>) -> bool {
        let runs = self.runs();
        let is_within = |[first, last]: &[usize; 2]| {
            first <= last && numbers.contains(first) && numbers.contains(last)
        };
        runs.iter().all(is_within) && runs.windows(2).all(|pair| pair[0][1] < pair[1][0])
    }

    pub fn union(&self, other: &Self) -> Self {
        let (Some(own), Some(others)) = (&self.runs, &other.runs) else {
            return if self.is_empty() { other.clone() } else { self.clone() };
        };
        if Arc::ptr_eq(own, others) {
            return self.clone();
        }
        let mut runs = [&own[..], &others[..]].concat();
        // This sort merges two sorted halves in linear time.
        runs.sort();
        Self::joining(runs)
    }

    /// Joins those of some sorted runs that touch or overlap.
    fn joining(mut runs: Vec<[usize; 2]>) -> Self {
        runs.dedup_by(|next, kept| {
            let touches = next[0] <= kept[1] + 1;
            if touches {
                kept[1] = kept[1].max(next[1]);
            }
            touches
        });
        Self { runs: (!runs.is_empty()).then(|| runs.into()) }
    }
}

/// As in `#0 to #5, #8`.
impl std::fmt::Display for MessageSet {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let in_words = |[first, last]: &[usize; 2]| {
            if first == last { format!("#{first}") } else { format!("#{first} to #{last}") }
        };
        out.write_str(&self.runs().iter().map(in_words).collect::<Vec<_>>().join(", "))
    }
}

impl FromIterator<usize> for MessageSet {
    fn from_iter<I: IntoIterator<Item = usize>>(numbers: I) -> Self {
        let mut runs: Vec<_> = numbers.into_iter().map(|number| [number, number]).collect();
        runs.sort();
        Self::joining(runs)
    }
}
