//! Resamples of tasks or clusters. A resample is a weight for each group of items, so that every
//! figure over the same items is computed on the same resamples.

use std::sync::OnceLock;

use super::Key;

pub const RESAMPLES: usize = 1000;
/// More units than this are pooled at random into this many groups, which bounds time and memory.
const MAX_GROUPS: usize = 1024;

pub struct Bootstrap {
    group_of: Vec<usize>,
    /// The weights of the sample itself, which are all 1.
    whole: Vec<f64>,
    /// The weights of all resamples, one after another. They are drawn when first needed.
    resamples: OnceLock<Vec<f64>>,
}

impl Bootstrap {
    /// `units[item]` is the number, from 0, of the unit that is resampled: the item or its cluster.
    pub fn new(units: &[usize]) -> Self {
        let count = units.iter().max().map_or(1, |last| last + 1);
        let groups = count.min(MAX_GROUPS);
        let mut places = Vec::from_iter(0..count);
        Key::new("bootstrap").draws().shuffle(&mut places);
        Self {
            group_of: units.iter().map(|unit| places[*unit] % groups).collect(),
            whole: vec![1.0; groups],
            resamples: OnceLock::new(),
        }
    }

    pub fn groups(&self) -> usize {
        self.whole.len()
    }

    pub fn group_of(&self, item: usize) -> usize {
        self.group_of[item]
    }

    pub fn whole(&self) -> &[f64] {
        &self.whole
    }

    pub fn resamples(&self) -> impl Iterator<Item = &[f64]> {
        let groups = self.groups();
        let draw = || {
            let mut weights = vec![0.0; groups * RESAMPLES];
            // Every group is drawn equally often in all, so that chance does not pass for a bias.
            let mut drawn: Vec<u16> = (0..groups as u16).cycle().take(weights.len()).collect();
            Key::new("resamples").draws().shuffle(&mut drawn);
            for (resample, drawn) in weights.chunks_mut(groups).zip(drawn.chunks(groups)) {
                for group in drawn {
                    resample[usize::from(*group)] += 1.0;
                }
            }
            weights
        };
        self.resamples.get_or_init(draw).chunks(groups)
    }
}
