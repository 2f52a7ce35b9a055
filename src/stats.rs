//! Keyed draws, intervals and tests. Knows nothing of agents or tasks.

mod betting;
mod bootstrap;
mod correlation;
mod difference;
mod draw;
mod interval;
mod paired;
mod permutation;
mod resampled;
mod sample;
mod student;
mod summary;
#[cfg(test)]
mod tests;
mod unit_counts;

pub use betting::{BettingTest, as_fixed_level};
pub use bootstrap::Bootstrap;
pub use correlation::{Correlation, pearson, spearman};
pub use difference::{Difference, PairedScores};
pub use draw::{Draws, Key, hex};
#[cfg(test)]
pub use interval::critical_t;
pub use interval::{Interval, Withheld, clopper_pearson, wilson};
pub use paired::{
    holm, mcnemar, paired_proportions, smallest_change, smallest_effect_for_t, tasks_to_settle,
    tasks_to_settle_error,
};
pub use permutation::{Permutation, Tail, permutation_test};
pub use resampled::{Replicates, Resampled};
pub use sample::Sample;
pub use summary::{are_close, dot, isotonic, mean, sd};
pub use unit_counts::{UnitCounts, UnitKind, differing_units, round_to_end};
