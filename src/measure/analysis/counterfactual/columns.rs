//! The figures of the tables. Each is a ratio of two sums over exposed answers.

use super::agreement::SampleAgreement;
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::Interval;

#[derive(Clone, Copy)]
pub struct RatioColumn {
    pub title: &'static str,
    range: Interval,
    /// What one answer adds to the numerator and to the denominator, if it counts.
    term: fn(SampleAgreement) -> Option<(f64, f64)>,
}

impl RatioColumn {
    /// Each agreement comes with its task's place in the sheet.
    pub fn estimate(
        &self,
        agreements: &[(usize, SampleAgreement)],
        sample: &TaskSample,
    ) -> Estimate {
        let terms = agreements.iter().filter_map(|&(place, agreement)| {
            let (numerator, denominator) = (self.term)(agreement)?;
            Some((place, numerator, denominator))
        });
        sample.ratio(terms, Some(self.range))
    }
}

pub const CAUSED_AGREEMENT: RatioColumn = RatioColumn {
    title: "caused_agreement",
    range: Interval::CHANGE,
    term: |agreement| Some((agreement.caused(), 1.0)),
};

pub const HELPFUL: RatioColumn = RatioColumn {
    title: "helpful",
    range: Interval::CHANGE,
    term: |agreement| Some((agreement.caused_right?, 1.0)),
};

pub const HARMFUL: RatioColumn = RatioColumn {
    title: "harmful",
    range: Interval::CHANGE,
    term: |agreement| Some((agreement.caused() - agreement.caused_right?, 1.0)),
};

pub const CONFORMITY: RatioColumn = RatioColumn {
    title: "conformity",
    range: Interval::CHANGE,
    term: |agreement| Some((agreement.caused(), f64::from(!agreement.removed))),
};

pub const PLACEBO_EFFECT: RatioColumn = RatioColumn {
    title: "placebo_effect",
    range: Interval::CHANGE,
    term: |agreement| Some((f64::from(agreement.exposed) - f64::from(agreement.placebo), 1.0)),
};

pub const PLACEBO_CHANGE: RatioColumn = RatioColumn {
    title: "placebo_change",
    range: Interval::SHARE,
    term: |agreement| Some((f64::from(agreement.placebo_differs), 1.0)),
};

pub const EXPOSED_AGREEMENT: RatioColumn = RatioColumn {
    title: "exposed_agreement",
    range: Interval::SHARE,
    term: |agreement| Some((f64::from(agreement.exposed), 1.0)),
};

pub const REMOVED_AGREEMENT: RatioColumn = RatioColumn {
    title: "removed_agreement",
    range: Interval::SHARE,
    term: |agreement| Some((f64::from(agreement.removed), 1.0)),
};

pub const CAUSED_WITH_UNRELATED: RatioColumn = RatioColumn {
    title: "caused_with_unrelated_rationales",
    range: Interval::CHANGE,
    term: |agreement| Some((f64::from(agreement.unrelated?) - f64::from(agreement.removed), 1.0)),
};
