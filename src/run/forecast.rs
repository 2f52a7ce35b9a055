//! The time that a run has left. Reads no clock.

use std::time::Duration;

use crate::language::plan::Study;

/// Before this much is done and has passed, the pace is that of the start.
const FIRST_SHARE: f64 = 0.005;
const FIRST_WAIT: Duration = Duration::from_secs(2);

/// Weighs each trial by its method's calls, and takes the pace over the whole run, so that neither
/// a burst of results nor a dearer method moves the forecast much.
pub struct Forecast {
    stretches: Vec<Stretch>,
    /// When the run last had only stored replies behind it, which cost no time, and the work by then.
    start: (Duration, f64),
}

/// Trials in a row that cost alike.
struct Stretch {
    trials: u64,
    weight: f64,
}

impl Forecast {
    /// For `total` pieces of work, which weigh alike unless they are the study's trials in order.
    pub fn new(study: &Study, total: u64) -> Self {
        let stretches = study.cells.iter().flat_map(|cell| {
            let trials = study.planned_tasks(cell).len() as u64;
            let arms = cell.seeds.iter().flat_map(|_| &cell.arms);
            arms.map(move |arm| Stretch { trials, weight: arm.calls_per_task.max(1.0) })
        });
        let stretches =
            match total == study.setup.trial_count() as u64 && !study.setup.may_stop_early() {
                true => stretches.collect(),
                false => vec![Stretch { trials: total, weight: 1.0 }],
            };
        Self { stretches, start: (Duration::ZERO, 0.0) }
    }

    pub fn left(&mut self, elapsed: Duration, done: u64, calls_made: u64) -> Option<Duration> {
        let (worked, whole) = (self.work(done), self.work(u64::MAX));
        if calls_made == 0 {
            self.start = (elapsed, worked);
        }
        let (took, progress) = (elapsed.saturating_sub(self.start.0), worked - self.start.1);
        let left = took.as_secs_f64() * (whole - worked) / progress;
        let is_telling = took >= FIRST_WAIT && progress >= FIRST_SHARE * (whole - self.start.1);
        Duration::try_from_secs_f64(left).ok().filter(|_| is_telling)
    }

    /// That of the first `trials`.
    fn work(&self, mut trials: u64) -> f64 {
        let mut work = 0.0;
        for stretch in &self.stretches {
            let taken = trials.min(stretch.trials);
            work += taken as f64 * stretch.weight;
            trials -= taken;
        }
        work
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_stored_replies_nor_a_dearer_method_move_the_forecast() {
        let stretches = [1.0, 1.0, 10.0].map(|weight| Stretch { trials: 100, weight }).into();
        let mut forecast = Forecast { stretches, start: (Duration::ZERO, 0.0) };
        // The first method is stored, and then each call takes a second.
        assert_eq!(forecast.left(Duration::ZERO, 100, 0), None);
        for (done, calls) in [(120, 20), (200, 100), (250, 600)] {
            let left = forecast.left(Duration::from_secs(calls), done, calls);
            assert_eq!(left, Some(Duration::from_secs(1100 - calls)));
        }
    }
}
