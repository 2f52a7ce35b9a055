//! Bootstrap intervals and p-values for a figure that is not a mean.
//!
//! The interval is Student's on the resamples' spread, widened in two ways. Resamples show only
//! what the sample held, so in a small sample, or one of rare events, a figure with a known range
//! gets room for events that were not seen. And a figure such as a calibration error is biased at
//! any sample size, so it gets room on the side away from its bias.

use super::interval::{boundary, critical_t, student_p};
use super::student::{Spread, StudentT};
use super::summary::skewness;
use super::{Interval, UnitCounts, Withheld, mean, sd};

/// Without a known range, fewer units than this say too little.
const MIN_UNITS_WITHOUT_RANGE: f64 = 20.0;
/// The bootstrap underestimates bias, so its estimate is multiplied by this. For an absolute value
/// at 0 it finds 41% of the bias on average, and less in the most extreme samples.
const BIAS_FACTOR: f64 = 4.0;
/// It finds least when a bin holds one result, so the factor grows as units get fewer. At this many
/// units it is doubled.
const SPARSE_UNITS: f64 = 12.0;
/// In a large sample, a bias below this share of the resamples' spread costs no coverage. A ratio has one.
const NEGLIGIBLE_BIAS: f64 = 0.06;
/// If this share of the resamples ties for the lowest or highest value, the figure rests on four
/// events or fewer.
const TIED_SHARE: f64 = 0.01;
/// The resamples may overstate the plain standard error by this factor, by chance alone.
const RESAMPLING_NOISE: f64 = 1.05;

/// A figure on the sample, and on each resample that gives it a value.
pub struct Replicates {
    pub value: f64,
    pub resamples: Vec<Option<f64>>,
}

pub struct Resampled {
    pub value: f64,
    pub error: f64,
    pub counts: UnitCounts,
    /// `None` if the figure gets room for events that were not seen.
    student: Option<StudentT>,
    /// How far a bias may have moved the value up, and down.
    bias: [f64; 2],
    range: Option<Interval>,
    /// What one unseen event can change, times the units.
    span: f64,
    withheld: Option<Withheld>,
}

impl Replicates {
    fn bias(&self, counts: &UnitCounts) -> [f64; 2] {
        let values: Vec<_> = self.resamples.iter().flatten().copied().collect();
        let shift = mean(&values).unwrap_or(self.value) - self.value;
        if counts.allow_t() && shift.abs() < NEGLIGIBLE_BIAS * sd(&values).unwrap_or(0.0) {
            return [0.0; 2];
        }
        let bias = BIAS_FACTOR * (1.0 + SPARSE_UNITS / counts.effective) * shift;
        [bias.max(0.0), (-bias).max(0.0)]
    }
}

impl Resampled {
    pub fn new(figure: &Replicates, counts: UnitCounts, range: Option<Interval>) -> Self {
        let units = counts.effective;
        let values: Vec<_> = figure.resamples.iter().flatten().copied().collect();
        let share_tied_at = |side: fn(f64, f64) -> f64| {
            let end = values.iter().copied().reduce(side).unwrap_or(0.0);
            let tied = values.iter().filter(|value| (*value - end).abs() <= 1e-12 * end.abs());
            tied.count() as f64 / values.len() as f64
        };
        let withheld = match range {
            _ if units < 1.5 || values.len() < 2 => Some(Withheld::TooFew),
            Some(_) => None,
            None if share_tied_at(f64::min) == 1.0 => Some(Withheld::NeverVaried),
            None if units < MIN_UNITS_WITHOUT_RANGE && !counts.are_many_clusters() => {
                Some(Withheld::TooFew)
            }
            None => (share_tied_at(f64::min).max(share_tied_at(f64::max)) >= TIED_SHARE)
                .then_some(Withheld::TooRare),
        };
        let error = sd(&values).unwrap_or(0.0) * (units / (units - 1.0)).sqrt();
        let spread = Spread {
            error,
            plain_error: error / RESAMPLING_NOISE,
            skewness: skewness(&values).unwrap_or(0.0),
        };
        Self {
            value: figure.value,
            error,
            counts,
            student: StudentT::new(&spread, &counts),
            bias: figure.bias(&counts),
            range: range.map(|range| range.holding(figure.value)),
            span: range.map_or(0.0, Interval::width),
            withheld,
        }
    }

    /// The first figure minus the second, on the same resamples. `range` is that of each.
    pub fn difference(
        [first, second]: &[Replicates; 2],
        counts: UnitCounts,
        range: Option<Interval>,
    ) -> Self {
        let pairs = first.resamples.iter().zip(&second.resamples);
        let resamples = pairs.map(|(one, other)| Some((*one)? - (*other)?)).collect();
        let gap = Replicates { value: first.value - second.value, resamples };
        // The two biases may be unlike, so they are not trusted to cancel.
        let one = first.bias(&counts);
        let other = second.bias(&counts);
        Self {
            bias: [one[0] + other[1], one[1] + other[0]],
            span: range.map_or(0.0, Interval::width),
            ..Self::new(&gap, counts, range.map(Interval::of_differences))
        }
    }

    pub fn interval(&self) -> Result<Interval, Withheld> {
        if let Some(reason) = self.withheld {
            return Err(reason);
        }
        let unbiased = match self.student {
            Some(student) => student.interval(self.value),
            None => {
                let half = self.half_width(critical_t(self.counts.degrees_of_freedom()));
                Interval { low: self.value - half, high: self.value + half }
            }
        };
        let low = unbiased.low - self.bias[0];
        let high = unbiased.high + self.bias[1];
        Ok(Interval { low, high }.within(self.range))
    }

    /// The two-sided p-value of `value` as the true figure; 1 where there is no interval.
    pub fn p_at(&self, value: f64) -> f64 {
        let distance = (self.value - value).abs() - self.bias[usize::from(value > self.value)];
        if self.withheld.is_some() || distance <= 0.0 {
            return 1.0;
        }
        if let Some(student) = self.student {
            return student.p_at(distance.copysign(value - self.value));
        }
        let critical = boundary(0.0, 1e3, |critical| self.half_width(critical) < distance);
        student_p(critical, self.counts.degrees_of_freedom())
    }

    /// Where nothing varied, this is the width of Wilson's interval for no events.
    fn half_width(&self, critical: f64) -> f64 {
        let square = critical * critical;
        (critical * self.error).hypot(self.span * square / (self.counts.effective + square))
    }
}
