//! Measures the time that sandboxed code uses, so that a busy machine does not change a grade.
//!
//! The time is that on a CPU plus that spent asleep. Waiting for a free CPU does not count.

use std::fs;
use std::time::Duration;

const SAMPLE_PERIOD: Duration = Duration::from_millis(50);
/// Linux gives CPU time in these units, whatever its own clock.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Stopwatch {
    process: u32,
    cpu_seconds_before: f64,
}

/// Of a process and all its descendants.
#[derive(Default)]
struct Usage {
    cpu_seconds: f64,
    /// Whether any thread is running, or waits only for a CPU or the disk.
    is_active: bool,
}

impl Stopwatch {
    pub fn start(process: u32) -> Self {
        Self { process, cpu_seconds_before: usage(process).cpu_seconds }
    }

    /// Returns once the process and its descendants have used so many seconds.
    pub async fn reaches(&self, seconds: f64) {
        let mut seconds_asleep = 0.0;
        loop {
            tokio::time::sleep(SAMPLE_PERIOD).await;
            let usage = usage(self.process);
            if !usage.is_active {
                seconds_asleep += SAMPLE_PERIOD.as_secs_f64();
            }
            if usage.cpu_seconds - self.cpu_seconds_before + seconds_asleep >= seconds {
                return;
            }
        }
    }
}

/// Where `/proc` shows nothing, the code seems asleep, and so the wall clock is what counts.
fn usage(root: u32) -> Usage {
    let mut usage = Usage::default();
    let mut pending = vec![root.to_string()];
    while let Some(process) = pending.pop() {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
        // These four are its own user and system time, and those of its children that have ended.
        let times = fields(&status).skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok());
        usage.cpu_seconds += times.sum::<f64>() / TICKS_PER_SECOND;

        let Ok(threads) = fs::read_dir(format!("/proc/{process}/task")) else { continue };
        for thread in threads.flatten() {
            let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
            usage.is_active |= matches!(fields(&read("stat")).next(), Some("R" | "D"));
            pending.extend(read("children").split_whitespace().map(String::from));
        }
    }
    usage
}

/// Those of a `stat` file that follow the program's name, which may itself hold brackets.
fn fields(status: &str) -> impl Iterator<Item = &str> {
    status.rsplit(')').next().unwrap_or_default().split_whitespace()
}
