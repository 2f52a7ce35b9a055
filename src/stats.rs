//! Keyed draws, intervals and tests. Knows nothing of agents or tasks.

mod draw;

pub use draw::{Draws, Key, hex};
