//! Summaries of a sample. Each is `None` where it is undefined, never 0.

pub fn mean(values: &[f64]) -> Option<f64> {
    if values.is_empty() {
        return None;
    }
    Some(values.iter().sum::<f64>() / values.len() as f64)
}

/// The sample standard deviation, which divides by n − 1.
pub fn sd(values: &[f64]) -> Option<f64> {
    let centre = mean(values).filter(|_| values.len() > 1)?;
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    Some((squares / (values.len() - 1) as f64).sqrt())
}

/// The third central moment, in standard deviations.
pub fn skewness(values: &[f64]) -> Option<f64> {
    let centre = mean(values)?;
    let spread = sd(values).filter(|spread| *spread > 0.0)?;
    let cubes: f64 = values.iter().map(|value| ((value - centre) / spread).powi(3)).sum();
    Some(cubes / values.len() as f64)
}

/// The non-decreasing least-squares fit to points (x, y): the first x of each step, with its height.
pub fn isotonic(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    struct PooledPoints {
        sum: f64,
        weight: f64,
        distinct: usize,
    }
    let mut points = points.to_vec();
    points.sort_by(|one, other| one.0.total_cmp(&other.0));
    let ties = || points.chunk_by(|one, other| one.0 == other.0);
    let mut pools: Vec<PooledPoints> = Vec::new();
    for tied in ties() {
        let sum = tied.iter().map(|(_, y)| y).sum();
        let mut pool = PooledPoints { sum, weight: tied.len() as f64, distinct: 1 };
        while let Some(higher) =
            pools.pop_if(|last| last.sum / last.weight > pool.sum / pool.weight)
        {
            pool.sum += higher.sum;
            pool.weight += higher.weight;
            pool.distinct += higher.distinct;
        }
        pools.push(pool);
    }
    let fits =
        pools.iter().flat_map(|pool| std::iter::repeat_n(pool.sum / pool.weight, pool.distinct));
    let mut steps: Vec<_> = ties().map(|tied| tied[0].0).zip(fits).collect();
    steps.dedup_by_key(|(_, height)| *height);
    steps
}

/// Whether two figures are the same but for rounding, or both missing.
pub fn are_close(one: f64, other: f64) -> bool {
    /// Means that were summed in another order differ by less than this share.
    const TOLERANCE: f64 = 1e-9;
    (one - other).abs() <= TOLERANCE * one.abs().max(1.0) || !one.is_finite() && !other.is_finite()
}

/// Summed in lanes, which lets the compiler use vector instructions.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    const LANES: usize = 8;
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        lanes = std::array::from_fn(|lane| lanes[lane] + left[lane] * right[lane]);
    }
    lanes.iter().sum::<f64>()
        + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f64>()
}
