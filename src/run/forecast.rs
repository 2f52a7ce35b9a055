//! The time that a run has left. Reads no clock.

use std::time::Duration;

use crate::language::plan::Study;

/// Before this much is done and has passed, the pace says too little for a forecast.
const MIN_SHARE_DONE: f64 = 0.005;
const MIN_ELAPSED: Duration = Duration::from_secs(2);

/// Weighs each trial by its method's calls, and takes the pace over the whole run, so that neither
/// a burst of results nor a dearer method moves the forecast much.
pub struct Forecast {
    groups: Vec<TrialGroup>,
    /// When the run last had only stored replies behind it, which cost no time.
    start_time: Duration,
    /// The work that was done by then.
    start_work: f64,
}

/// Trials in a row that cost alike.
struct TrialGroup {
    trials: u64,
    weight: f64,
}

impl Forecast {
    /// For `total` pieces of work, which weigh alike unless they are the study's trials in order.
    pub fn new(study: &Study, total: u64) -> Self {
        let mut groups = Vec::new();
        if total == study.setup.trial_count() as u64 && !study.setup.may_stop_early() {
            for cell in &study.cells {
                let trials = study.planned_tasks(cell).len() as u64;
                for _seed in study.planned_seeds(cell) {
                    for arm in &cell.arms {
                        groups.push(TrialGroup { trials, weight: arm.calls_per_task.max(1.0) });
                    }
                }
            }
        } else {
            groups.push(TrialGroup { trials: total, weight: 1.0 });
        }
        Self { groups, start_time: Duration::ZERO, start_work: 0.0 }
    }

    pub fn left(&mut self, elapsed: Duration, done: u64, calls_made: u64) -> Option<Duration> {
        let work_done = self.work(done);
        let total_work = self.work(u64::MAX);
        if calls_made == 0 {
            self.start_time = elapsed;
            self.start_work = work_done;
        }
        let took = elapsed.saturating_sub(self.start_time);
        let progress = work_done - self.start_work;
        if took < MIN_ELAPSED || progress < MIN_SHARE_DONE * (total_work - self.start_work) {
            return None;
        }
        let seconds_left = took.as_secs_f64() * (total_work - work_done) / progress;
        Duration::try_from_secs_f64(seconds_left).ok()
    }

    /// The work of the first `trials`.
    fn work(&self, mut trials: u64) -> f64 {
        let mut work = 0.0;
        for group in &self.groups {
            let taken = trials.min(group.trials);
            work += taken as f64 * group.weight;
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
        let groups = [1.0, 1.0, 10.0].map(|weight| TrialGroup { trials: 100, weight }).into();
        let mut forecast = Forecast { groups, start_time: Duration::ZERO, start_work: 0.0 };
        // The first method is stored, and then each call takes a second.
        assert_eq!(forecast.left(Duration::ZERO, 100, 0), None);
        for (done, calls) in [(120, 20), (200, 100), (250, 600)] {
            let left = forecast.left(Duration::from_secs(calls), done, calls);
            assert_eq!(left, Some(Duration::from_secs(1100 - calls)));
        }
    }
}
