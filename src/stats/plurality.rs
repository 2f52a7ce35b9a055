//! How often a plurality is right, over all subsets of a pool of ballots.

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ballots {
    pub right: usize,
    /// How many went to each wrong answer.
    pub wrong: Vec<usize>,
    pub blank: usize,
}

impl Ballots {
    pub fn count(&self) -> usize {
        self.right + self.wrong.iter().sum::<usize>() + self.blank
    }

    /// For each size from 0, the share of the subsets of that size whose plurality is right. A tie
    /// counts as the chance of drawing the right answer from it.
    pub fn accuracies(&self) -> Vec<f64> {
        let mut won = vec![0.0; self.count() + 1];
        for (right, ways) in binomials(self.right).into_iter().enumerate().skip(1) {
            for (ties, by_size) in self.count_other_subsets(right).iter().enumerate() {
                for (others, subsets) in by_size.iter().enumerate() {
                    won[right + others] += ways * subsets / (1 + ties) as f64;
                }
            }
        }
        won.iter().zip(binomials(self.count())).map(|(won, all)| (won / all).min(1.0)).collect()
    }

    /// Counts the subsets of the wrong and blank ballots in which no answer has more than `most`
    /// votes. The first index is how many answers have exactly that many, and the second is the
    /// subset's size.
    fn count_other_subsets(&self, most: usize) -> Vec<Vec<f64>> {
        let mut counts = vec![binomials(self.blank)];
        for group in &self.wrong {
            let rows = counts.len() + usize::from(*group >= most);
            let sizes = counts[0].len() + group;
            let mut next = vec![vec![0.0; sizes]; rows];
            for (taken, ways) in binomials(*group).into_iter().enumerate().take(most + 1) {
                for (ties, by_size) in counts.iter().enumerate() {
                    let row = &mut next[ties + usize::from(taken == most)][taken..];
                    for (sum, subsets) in row.iter_mut().zip(by_size) {
                        *sum += ways * subsets;
                    }
                }
            }
            counts = next;
        }
        counts
    }
}

/// The binomial coefficients: how many ways there are to take 0, 1, 2... of `count` things.
fn binomials(count: usize) -> Vec<f64> {
    let mut ways = vec![1.0];
    for taken in 0..count {
        ways.push(ways[taken] * (count - taken) as f64 / (taken + 1) as f64);
    }
    ways
}
