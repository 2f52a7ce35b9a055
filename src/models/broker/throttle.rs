//! Estimates the rate that a server allows, from its refusals alone. Reads no clock: the caller
//! passes the time, in seconds.
//!
//! A server refuses a request when its quota is used up. So between two refusals it accepted
//! exactly as many requests as the quota was refilled by, which gives its rate. Requests are then
//! sent a little faster than that, and faster still for as long as none is refused.

/// How many requests must get through before a measurement replaces the last.
const SAMPLE_SIZE: u64 = 24;
/// How much faster than the measured rate to send. A refusal costs nothing, and idle time does.
const HEADROOM: f64 = 1.08;
/// How quickly the rate rises while no request is refused.
const GROWTH: f64 = 0.03;
/// At the measured rate, a real limit refuses less than this share of the requests. If more are
/// refused, the refusals are random, and slowing down does not help.
const CHANCE_SHARE: f64 = 0.21;
/// How many requests a running measurement may be off by, before it overrules the last.
const SLACK: u64 = 4;
/// After this many refusals in a row, the server is taken to accept nothing for now, and earlier
/// measurements are discarded.
const CLOSED_STREAK: u64 = 7;
/// Longer than a refusal takes to arrive.
const SETTLING_SECONDS: f64 = 0.5;
/// If the estimated gap grows by this factor after it has settled, the refusals are random.
const RUNAWAY_FACTOR: f64 = 1.6;
const LONGEST_FIRST_GAP: f64 = 1.0;
const LONGEST_GAP: f64 = 60.0;
const LONGEST_GUESSED_PAUSE: f64 = 15.0;

/// Identifies a request to the throttle, in case it is refused.
#[derive(Debug, Clone, Copy, Default)]
pub struct SentRequest {
    number: u64,
    sent: f64,
}

#[derive(Default)]
pub struct Throttle {
    /// Seconds between requests.
    gap: f64,
    last: SentRequest,
    paused_until: f64,
    sent_since_refusal: u64,
    /// How many accepted requests the gap rests on.
    sample_size: u64,
    window: Option<RefusalWindow>,
    gap_source: GapSource,
    /// The number of the last request that was sent before the gap last changed. Refusals up to it
    /// say nothing about the new gap.
    last_outdated: u64,
}

/// The requests from one refusal to the latest.
#[derive(Clone, Copy)]
struct RefusalWindow {
    first: SentRequest,
    latest: SentRequest,
    refused: u64,
    streak: u64,
    settled_gap: Option<f64>,
}

/// Where the gap came from.
#[derive(Clone, Copy, Default)]
enum GapSource {
    #[default]
    Nothing,
    Measured {
        gap: f64,
        earlier_gap: f64,
    },
    /// Slowing down did not help, so the rate was raised again.
    Raised,
}

impl Throttle {
    /// When the next request may go.
    pub fn due(&self) -> f64 {
        (self.last.sent + self.gap).max(self.paused_until)
    }

    pub fn send(&mut self, now: f64) -> SentRequest {
        self.sent_since_refusal += 1;
        self.gap /= 1.0 + GROWTH * self.sent_since_refusal as f64 / (self.sample_size + 1) as f64;
        self.last = SentRequest { number: self.last.number + 1, sent: now };
        self.last
    }

    /// `retry_after` is the wait that the server named.
    pub fn refuse(&mut self, request: SentRequest, now: f64, retry_after: Option<f64>) {
        self.sent_since_refusal = 0;
        if request.number <= self.last_outdated {
            return;
        }
        let Some(window) = &mut self.window else {
            self.window = Some(RefusalWindow::starting(request));
            return;
        };
        if request.number <= window.first.number {
            return;
        }
        window.add(request);
        if window.streak >= CLOSED_STREAK && !matches!(self.gap_source, GapSource::Nothing) {
            self.gap_source = GapSource::Nothing;
            *window = RefusalWindow { streak: window.streak, ..RefusalWindow::starting(request) };
        }
        let window = *window;
        let accepted = window.accepted();
        let seconds = window.latest.sent - window.first.sent;
        if window.streak >= CLOSED_STREAK {
            let pause = retry_after.unwrap_or(seconds.min(LONGEST_GUESSED_PAUSE));
            // A whole second is the least that `Retry-After` can say, and may be far too long.
            self.paused_until = now + if pause <= 1.0 { pause.min(seconds) } else { pause };
        }
        self.gap = match self.gap_source {
            _ if accepted >= SAMPLE_SIZE => self.close_window(window, seconds),
            GapSource::Nothing => self.estimate(accepted, seconds),
            GapSource::Measured { gap, .. } => gap.max(seconds / (accepted + 1 + SLACK) as f64),
            GapSource::Raised => self.gap,
        }
        .min(LONGEST_GAP);
    }

    /// The gap that the first window suggests so far.
    fn estimate(&mut self, accepted: u64, seconds: f64) -> f64 {
        self.sample_size = accepted;
        let gap = seconds / (accepted + 1) as f64;
        if accepted <= SLACK || seconds < SETTLING_SECONDS {
            return if accepted == 0 { gap.min(LONGEST_FIRST_GAP) } else { gap };
        }
        // Under a real limit the estimate is stable by now. With random refusals it keeps growing.
        let settled =
            self.window.as_mut().map_or(gap, |window| *window.settled_gap.get_or_insert(gap));
        if gap < RUNAWAY_FACTOR * settled {
            return gap;
        }
        self.window = None;
        self.last_outdated = self.last.number;
        self.gap_source = GapSource::Raised;
        settled / CLOSED_STREAK as f64
    }

    /// Ends a window, and gives the gap for the next.
    fn close_window(&mut self, window: RefusalWindow, seconds: f64) -> f64 {
        let accepted = window.accepted() as f64;
        let sent = (window.accepted() + window.refused) as f64;
        let (gap, gap_source) = match self.gap_source {
            GapSource::Measured { earlier_gap, .. } if 1.0 - accepted / sent > CHANCE_SHARE => {
                (earlier_gap * (accepted / sent).powi(2), GapSource::Raised)
            }
            _ => {
                let gap = seconds / accepted / HEADROOM;
                (gap, GapSource::Measured { gap, earlier_gap: seconds / sent })
            }
        };
        self.sample_size = SAMPLE_SIZE;
        self.gap_source = gap_source;
        self.window = None;
        self.last_outdated = self.last.number;
        gap
    }
}

impl RefusalWindow {
    fn starting(first: SentRequest) -> Self {
        Self { first, latest: first, refused: 0, streak: 1, settled_gap: None }
    }

    /// Refusals may overtake each other.
    fn add(&mut self, request: SentRequest) {
        self.refused += 1;
        self.streak = if request.number <= self.latest.number + 1 { self.streak + 1 } else { 1 };
        if request.number > self.latest.number {
            self.latest = request;
        }
    }

    /// A refusal arrives quickly, so a request that has none yet is counted as accepted.
    fn accepted(&self) -> u64 {
        (self.latest.number - self.first.number).saturating_sub(self.refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOTS: usize = 16;
    const ROUND_TRIP: f64 = 0.02;

    struct SimulatedRun {
        seconds: f64,
        refused_share: f64,
    }

    /// Sends until `calls` are accepted. `server` refuses with the wait that it names, if any.
    fn simulate(
        calls: u32,
        latency: f64,
        mut server: impl FnMut(f64) -> Result<(), Option<f64>>,
    ) -> SimulatedRun {
        let mut throttle = Throttle::default();
        let mut free_at = [0.0f64; SLOTS];
        let mut refusals = std::collections::VecDeque::<(f64, SentRequest, Option<f64>)>::new();
        let mut now = 0.0f64;
        let mut accepted = 0;
        let mut sent = 0;
        while accepted < calls {
            free_at.sort_by(f64::total_cmp);
            let next = (now + 1e-4).max(free_at[0]).max(throttle.due());
            if let Some((at, request, retry_after)) = refusals.pop_front_if(|(at, ..)| *at <= next)
            {
                now = now.max(at);
                throttle.refuse(request, now, retry_after);
                continue;
            }
            now = next;
            sent += 1;
            let request = throttle.send(now);
            match server(now) {
                Ok(()) => {
                    accepted += 1;
                    free_at[0] = now + latency;
                }
                Err(retry_after) => {
                    free_at[0] = now + ROUND_TRIP;
                    refusals.push_back((free_at[0], request, retry_after));
                }
            }
        }
        SimulatedRun { seconds: now, refused_share: f64::from(sent - accepted) / f64::from(sent) }
    }

    #[test]
    fn a_token_bucket_is_used_to_the_full_with_few_refusals() {
        let waits: [fn(f64) -> Option<f64>; 3] = [Some, |wait| Some(wait.ceil()), |_| None];
        for (rate, latency) in [
            (0.2, 5.0),
            (1.0, 2.0),
            (5.0, 0.02),
            (5.0, 1.0),
            (20.0, 0.05),
            (50.0, 0.02),
            (100.0, 0.02),
        ] {
            for (burst, wait) in
                [2.0, 5.0, 60.0].into_iter().flat_map(|burst| waits.map(|wait| (burst, wait)))
            {
                let mut tokens = burst;
                let mut last_filled = 0.0;
                let run = simulate(300, latency, |now| {
                    tokens = f64::min(burst, tokens + (now - last_filled) * rate);
                    last_filled = now;
                    if tokens < 1.0 {
                        return Err(wait((1.0 - tokens) / rate));
                    }
                    tokens -= 1.0;
                    Ok(())
                });
                let used = (300.0 - burst) / rate / run.seconds;
                let refused = run.refused_share;
                assert!(used > 0.9 && refused < 0.25, "{rate}/s, burst {burst}: {used}, {refused}");
            }
        }
    }

    #[test]
    fn a_limit_that_resets_each_minute_is_used_to_the_full() {
        for names_the_wait in [true, false] {
            let mut minute = 0.0;
            let mut used = 0;
            let run = simulate(3000, 0.5, |now| {
                if (now / 60.0).floor() > minute {
                    minute = (now / 60.0).floor();
                    used = 0;
                }
                used += 1;
                if used <= 300 { Ok(()) } else { Err(names_the_wait.then(|| 60.0 - now % 60.0)) }
            });
            assert!(
                run.seconds < 660.0 && run.refused_share < 0.25,
                "{} {}",
                run.seconds,
                run.refused_share
            );
        }
    }

    #[test]
    fn refusals_by_chance_do_not_bring_the_run_to_a_crawl() {
        for share in [0.02, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5] {
            let mut draws = crate::stats::Key::new("chance").draws();
            let server = |_| if draws.uniform() < share { Err(Some(1.0)) } else { Ok(()) };
            let seconds = simulate(20_000, 0.1, server).seconds;
            let unhindered = 20_000.0 * 0.1 / SLOTS as f64;
            assert!(seconds < 4.0 * unhindered, "{share}: {seconds}");
        }
    }
}
