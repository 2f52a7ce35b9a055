//! Keyed draws, intervals and tests. Knows nothing of agents or tasks.

mod bootstrap;
mod correlation;
mod draw;
mod interval;
mod paired;
mod permutation;
mod summary;
#[cfg(test)]
mod tests;

pub use bootstrap::{Bootstrap, percentiles};
pub use correlation::{Correlation, pearson, spearman};
pub use draw::{Draws, Key, hex};
pub use interval::{Interval, clopper_pearson, wilson};
pub use paired::{holm, mcnemar, paired_proportions, paired_t, tasks_to_settle};
pub use paired::{sign_flip, tasks_to_settle_error};
pub use permutation::{Permutation, Tail, permutation_test};
pub use summary::{isotonic, mean, quantile, sd};
