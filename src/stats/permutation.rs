//! A test of whether a statistic depends on which item carries which label.

use super::Key;

/// Labellings are enumerated up to this number, and sampled beyond it.
const MAX_LABELLINGS: usize = 10_000;
/// Statistics this close differ only by rounding.
const TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq)]
pub enum Tail {
    Upper,
    /// Twice the smaller tail.
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Permutation {
    pub observed: f64,
    pub p: f64,
    /// No data could give a smaller `p` with these labels.
    pub smallest_p: f64,
    /// How many labellings had a statistic, the observed one included.
    pub labellings: usize,
    pub is_exact: bool,
}

/// `labels` are numbered from 0. `None` if they have no statistic. Labellings without one are
/// skipped. The statistic must depend on who shares a label, not on which label that is.
pub fn permutation_test(
    labels: &[usize],
    tail: Tail,
    statistic: impl Fn(&[usize]) -> Option<f64>,
) -> Option<Permutation> {
    let observed = statistic(labels)?;
    let sizes: Vec<usize> = (0..labels.len()).map(|label| occurrences(labels, label)).collect();
    let distinct = arrangements(&sizes);
    let is_exact = distinct <= MAX_LABELLINGS as f64;
    let mut current = labels.to_vec();
    let mut values = Vec::new();
    if is_exact {
        current.sort_unstable();
        values.extend(statistic(&current));
        while next_permutation(&mut current) {
            values.extend(statistic(&current));
        }
    } else {
        let mut draws = Key::new("permutation").draws();
        values.push(observed);
        for _ in 1..MAX_LABELLINGS {
            draws.shuffle(&mut current);
            values.extend(statistic(&current));
        }
    }
    let total = values.len() as f64;
    let share_as_extreme = |sign: f64| {
        values.iter().filter(|value| sign * (**value - observed) >= -TOLERANCE).count() as f64
            / total
    };
    // Groups of one size can swap labels, so that many labellings always tie with the observed one.
    let mut ties = 1.0;
    for size in 1..=labels.len() {
        for factor in 1..=occurrences(&sizes, size) {
            ties *= factor as f64;
        }
    }
    let least = if is_exact { ties / total } else { (ties / distinct).max(1.0 / total) };
    let (p, smallest_p) = match tail {
        Tail::Upper => (share_as_extreme(1.0), least),
        Tail::Both => (
            (2.0 * share_as_extreme(1.0).min(share_as_extreme(-1.0))).min(1.0),
            (2.0 * least).min(1.0),
        ),
    };
    Some(Permutation {
        observed,
        p,
        smallest_p: smallest_p.min(p),
        labellings: values.len(),
        is_exact,
    })
}

fn occurrences(values: &[usize], wanted: usize) -> usize {
    values.iter().filter(|value| **value == wanted).count()
}

/// The number of distinct labellings with groups of these sizes: the multinomial coefficient.
fn arrangements(sizes: &[usize]) -> f64 {
    let mut count = 1.0;
    let mut placed = 0.0;
    for &size in sizes {
        for within_group in 1..=size {
            placed += 1.0;
            count = count * placed / within_group as f64;
        }
    }
    count
}

/// Steps to the next arrangement in dictionary order, if there is one.
fn next_permutation(labels: &mut [usize]) -> bool {
    let Some(pivot) = labels.windows(2).rposition(|pair| pair[0] < pair[1]) else { return false };
    let larger = labels.iter().rposition(|label| *label > labels[pivot]).unwrap_or(pivot);
    labels.swap(pivot, larger);
    labels[pivot + 1..].reverse();
    true
}
