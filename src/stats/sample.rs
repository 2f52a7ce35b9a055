//! Intervals and p-values for a mean or a ratio of sums, over independent units such as tasks or
//! clusters.
//!
//! A large sample gets Student's t, with a cluster-robust error. A small one, or one of rare events,
//! is guarded: a value is ruled out only if a score test rejects it too, whose variance is
//! that of the likeliest distribution with that mean. That distribution may put weight on an end of
//! the range where nothing was seen, so rare events widen the interval. On 0s and 1s the score test
//! is Wilson's, and on their differences Tango's.

use super::interval::{boundary, critical_t, normal_quantile, student_p};
use super::student::{Spread, StudentT};
use super::{Interval, UnitCounts, UnitKind, Withheld, differing_units, round_to_end};

/// Without a known range, fewer units than this say too little about their tails.
const MIN_UNITS_WITHOUT_RANGE: usize = 10;
/// An unknown range is taken to reach this many times as far from the mean as the values seen.
const REACH: f64 = 2.0;
/// Residuals this small, beside the values, are rounding.
const ROUNDING: f64 = 1e-12;

/// What each of `count` equal units adds to the numerator and the denominator of the ratio.
#[derive(Clone, Copy)]
struct UnitSums {
    numerator: f64,
    denominator: f64,
    count: f64,
}

pub struct Sample {
    units: Vec<UnitSums>,
    range: Option<Interval>,
    pub mean: f64,
    /// The standard error.
    pub error: f64,
    /// Of the units that add to the denominator.
    pub counts: UnitCounts,
    /// `None` if the sample is guarded.
    student: Option<StudentT>,
    /// The denominator that is assumed for a unit outside the sample.
    unseen_denominator: f64,
    /// Where the mean of such a unit could lie.
    unseen_range: Interval,
}

impl Sample {
    /// The ratio of two sums, from terms `(unit, numerator, denominator)` whose units are numbered
    /// from 0. `range` is where the ratio can lie. `None` if the denominators sum to 0.
    pub fn new(
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
        range: Option<Interval>,
        kind: UnitKind,
    ) -> Option<Self> {
        let terms: Vec<_> = terms.into_iter().collect();
        let with_values = terms.iter().filter(|(_, _, denominator)| *denominator != 0.0);
        let values = with_values.map(|(unit, numerator, denominator)| {
            (*unit, round_to_end(numerator / denominator, range))
        });
        Self::with_differing(&terms, range, kind, differing_units(values))
    }

    /// The same, for a caller that knows better how many units differ.
    pub(super) fn with_differing(
        terms: &[(usize, f64, f64)],
        range: Option<Interval>,
        kind: UnitKind,
        differing: usize,
    ) -> Option<Self> {
        let units = sum_by_unit(terms);
        let sum = |term: &dyn Fn(&UnitSums) -> f64| -> f64 {
            units.iter().map(|unit| unit.count * term(unit)).sum()
        };
        let total = sum(&|unit| unit.denominator);
        let weight = sum(&|unit| unit.denominator.abs());
        let mean =
            Some(sum(&|unit| unit.numerator) / total + 0.0).filter(|mean| mean.is_finite())?;
        let residual = |unit: &UnitSums| unit.residual(mean);
        let squared_weight = sum(&|unit| unit.denominator * unit.denominator);
        let counts = UnitCounts {
            kind,
            results: terms.len(),
            units: sum(&|unit| f64::from(unit.denominator != 0.0)) as usize,
            effective: total * total / squared_weight,
            differing,
        };
        let mut spread = spread_of(&units, mean);
        // Units whose results vary may all have one mean. The results then show the spread.
        if spread.error == 0.0 && counts.allow_t() {
            let each = |&(_, numerator, denominator): &(usize, f64, f64)| UnitSums {
                numerator,
                denominator,
                count: 1.0,
            };
            spread = spread_of(&terms.iter().map(each).collect::<Vec<_>>(), mean);
        }
        let typical = squared_weight / weight;
        let reach = |side: fn(f64, f64) -> f64| {
            mean + REACH * units.iter().map(residual).fold(0.0, side) / typical
        };
        let range = range.map(|range| range.holding(mean));
        let ends =
            range.unwrap_or_else(|| Interval { low: reach(f64::min), high: reach(f64::max) });
        Some(Self {
            range,
            mean,
            error: spread.error,
            counts,
            student: StudentT::new(&spread, &counts),
            unseen_denominator: typical,
            unseen_range: ends,
            units,
        })
    }

    pub fn interval(&self) -> Result<Interval, Withheld> {
        if let Some(student) = self.student {
            return Ok(student.interval(self.mean).within(self.range));
        }
        self.check_has_interval()?;
        let critical = critical_t(self.counts.degrees_of_freedom());
        let end = |limit: Option<f64>, sign: f64| {
            let steps = (0..30).map(|power| sign * self.error * f64::from(1 << power));
            let mut further = steps.map(|step| self.mean + step);
            let outside = limit.or_else(|| further.find(|value| self.rejects(*value, critical)));
            let outside = outside.ok_or(Withheld::TooFew)?;
            Ok(boundary(self.mean, outside, |value| !self.rejects(value, critical)))
        };
        Ok(Interval {
            low: end(self.range.map(|range| range.low), -1.0)?,
            high: end(self.range.map(|range| range.high), 1.0)?,
        })
    }

    /// The two-sided p-value of `value` as the true mean; 1 where there is no interval.
    pub fn p_at(&self, value: f64) -> f64 {
        if let Some(student) = self.student {
            return student.p_at(value - self.mean);
        }
        if self.check_has_interval().is_err() {
            return 1.0;
        }
        let most = ((self.mean - value).abs() / self.error).min(1e3);
        student_p(
            boundary(0.0, most, |critical| self.rejects(value, critical)),
            self.counts.degrees_of_freedom(),
        )
    }

    /// The fewest units that could rule out `value` at `alpha`. With fewer, rare events that the
    /// sample missed could explain it.
    pub fn units_to_exclude(&self, value: f64, alpha: f64) -> usize {
        let end = if self.mean > value { self.unseen_range.low } else { self.unseen_range.high };
        let units = normal_quantile(alpha / 2.0).powi(2) * (end - value) / (value - self.mean);
        units.min(self.counts.units_for_t()).ceil() as usize
    }

    /// Whether its interval and its p-values are those of Student's t alone.
    pub fn uses_t(&self) -> bool {
        self.student.is_some()
    }

    /// The same with the score test, however large it is.
    pub(super) fn guarded(self) -> Self {
        Self { student: None, ..self }
    }

    /// Whether every unit's mean is -1, 0 or 1, as when seeds only repeat one result.
    pub fn is_all_or_nothing(&self) -> bool {
        let is_whole = |unit: &UnitSums| [0.0, unit.denominator].contains(&unit.numerator.abs());
        self.units.iter().all(is_whole)
    }

    /// Each unit as one observation of the mean, whatever its size.
    pub fn observations(&self) -> Vec<f64> {
        let count: f64 = self.units.iter().map(|unit| unit.count).sum();
        let size = self.units.iter().map(|unit| unit.count * unit.denominator).sum::<f64>() / count;
        let repeated = |unit: &UnitSums| {
            let value = self.mean + (unit.numerator - self.mean * unit.denominator) / size;
            std::iter::repeat_n(value, unit.count as usize)
        };
        self.units.iter().flat_map(repeated).collect()
    }

    fn check_has_interval(&self) -> Result<(), Withheld> {
        match self.range {
            _ if self.counts.units < 2 => Err(Withheld::TooFew),
            None if self.error == 0.0 => Err(Withheld::NeverVaried),
            None if self.counts.units < MIN_UNITS_WITHOUT_RANGE => Err(Withheld::TooFew),
            _ => Ok(()),
        }
    }

    fn rejects(&self, value: f64, critical: f64) -> bool {
        if (self.mean - value).abs() <= critical * self.error {
            return false;
        }
        let excess = |unit: &UnitSums| unit.numerator - value * unit.denominator;
        let total: f64 = self.units.iter().map(|unit| unit.count * excess(unit)).sum();
        // The score statistic is the total times the likelihood's Lagrange multiplier. So it passes
        // the critical value if the likelihood still rises at this multiplier.
        let multiplier = critical * critical / total;
        let end = if total > 0.0 { self.unseen_range.low } else { self.unseen_range.high };
        let is_possible = |excess: f64| 1.0 + multiplier * excess > 0.0;
        let slope = |unit: &UnitSums| unit.count * excess(unit) / (1.0 + multiplier * excess(unit));
        is_possible((end - value) * self.unseen_denominator)
            && self.units.iter().map(excess).all(is_possible)
            && self.units.iter().map(slope).sum::<f64>() * total > 0.0
    }
}

impl UnitSums {
    fn residual(&self, mean: f64) -> f64 {
        let residual = self.numerator - mean * self.denominator;
        if residual.abs() <= ROUNDING * self.numerator.abs() { 0.0 } else { residual }
    }
}

/// The cluster-robust spread of the units' `mean`.
fn spread_of(units: &[UnitSums], mean: f64) -> Spread {
    let sum = |term: &dyn Fn(&UnitSums) -> f64| -> f64 {
        units.iter().map(|unit| unit.count * term(unit)).sum()
    };
    let count = sum(&|_| 1.0);
    let total = sum(&|unit| unit.denominator);
    let weight = sum(&|unit| unit.denominator.abs());
    let squares = sum(&|unit| unit.residual(mean).powi(2));
    let cubes = sum(&|unit| unit.residual(mean).powi(3));
    // A heavy unit pulls the mean toward itself, and so hides part of its own residual.
    let corrected_squares =
        sum(&|unit| unit.residual(mean).powi(2) / (1.0 - unit.denominator.abs() / weight));
    Spread {
        error: corrected_squares.sqrt() / total.abs(),
        plain_error: (squares * count / (count - 1.0)).sqrt() / total.abs(),
        skewness: total.signum() * cubes / squares.powf(1.5),
    }
}

/// Sums the terms of each unit, and counts the units that are alike.
fn sum_by_unit(terms: &[(usize, f64, f64)]) -> Vec<UnitSums> {
    let mut sums: Vec<[f64; 2]> = Vec::new();
    for &(unit, numerator, denominator) in terms {
        sums.resize(sums.len().max(unit + 1), [0.0; 2]);
        sums[unit] = [sums[unit][0] + numerator, sums[unit][1] + denominator];
    }
    sums.retain(|sum| *sum != [0.0; 2]);
    sums.sort_unstable_by(|one, other| {
        one[0].total_cmp(&other[0]).then(one[1].total_cmp(&other[1]))
    });
    let unit = |alike: &[[f64; 2]]| {
        let [numerator, denominator] = alike[0];
        UnitSums { numerator, denominator, count: alike.len() as f64 }
    };
    sums.chunk_by(|one, other| one == other).map(unit).collect()
}
