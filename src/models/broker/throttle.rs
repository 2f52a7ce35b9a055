//! Finds the rate that a server allows, from its refusals alone. Reads no clock: times are seconds.
//!
//! A limiter has nothing in hand when it refuses, so what it let through between two refusals gives
//! its rate. Requests are spaced a little closer than that, and ever closer while none is refused.

/// How many requests must get through before a measurement replaces the last.
const SAMPLE: u64 = 24;
/// Sending a little too fast loses nothing, and sending too slowly does.
const HEADROOM: f64 = 1.08;
const GROWTH: f64 = 0.03;
/// A limiter refuses fewer than this share at its measured rate. More are refusals by chance.
const CHANCE_SHARE: f64 = 0.21;
/// How many requests a running measurement may be off by, before it overrules the last.
const SLACK: u64 = 4;
/// After so many refusals in a row, nothing gets through, and earlier measurements are void.
const SHUT_STREAK: u64 = 7;
/// Longer than a refusal takes to arrive.
const SETTLING_SECONDS: f64 = 0.5;
const RUNAWAY: f64 = 1.6;
const LONGEST_FIRST_GAP: f64 = 1.0;
const LONGEST_GAP: f64 = 60.0;
const LONGEST_GUESSED_PAUSE: f64 = 15.0;

#[derive(Debug, Clone, Copy, Default)]
pub struct Ticket {
    number: u64,
    sent: f64,
}

#[derive(Default)]
pub struct Throttle {
    /// Seconds between requests.
    gap: f64,
    last: Ticket,
    paused_until: f64,
    sent_since_refusal: u64,
    /// How many accepted requests the gap rests on.
    evidence: u64,
    span: Option<Span>,
    basis: Basis,
    /// The last request that went out before the last measurement took effect.
    outdated: u64,
}

/// The requests from one refusal to the latest.
#[derive(Clone, Copy)]
struct Span {
    first: Ticket,
    latest: Ticket,
    refused: u64,
    streak: u64,
    settled_gap: Option<f64>,
}

/// Where the gap came from.
#[derive(Clone, Copy, Default)]
enum Basis {
    #[default]
    Nothing,
    Measured {
        gap: f64,
        earlier_gap: f64,
    },
    /// Slowing down did not help, so this span is faster again.
    Raised,
}

impl Throttle {
    /// When the next request may go.
    pub fn due(&self) -> f64 {
        (self.last.sent + self.gap).max(self.paused_until)
    }

    pub fn send(&mut self, now: f64) -> Ticket {
        self.sent_since_refusal += 1;
        self.gap /= 1.0 + GROWTH * self.sent_since_refusal as f64 / (self.evidence + 1) as f64;
        self.last = Ticket { number: self.last.number + 1, sent: now };
        self.last
    }

    /// `asked` is the wait that the server named.
    pub fn refuse(&mut self, ticket: Ticket, now: f64, asked: Option<f64>) {
        self.sent_since_refusal = 0;
        if ticket.number <= self.outdated {
            return;
        }
        let Some(span) = &mut self.span else {
            self.span = Some(Span::starting(ticket));
            return;
        };
        if ticket.number <= span.first.number {
            return;
        }
        span.add(ticket);
        if span.streak >= SHUT_STREAK && !matches!(self.basis, Basis::Nothing) {
            self.basis = Basis::Nothing;
            *span = Span { streak: span.streak, ..Span::starting(ticket) };
        }
        let span = *span;
        let (accepted, seconds) = (span.accepted(), span.latest.sent - span.first.sent);
        if span.streak >= SHUT_STREAK {
            let pause = asked.unwrap_or(seconds.min(LONGEST_GUESSED_PAUSE));
            // A whole second is the least that `Retry-After` can say, and may be far too long.
            self.paused_until = now + if pause <= 1.0 { pause.min(seconds) } else { pause };
        }
        self.gap = match self.basis {
            _ if accepted >= SAMPLE => self.conclude(span, seconds),
            Basis::Nothing => self.estimate(accepted, seconds),
            Basis::Measured { gap, .. } => gap.max(seconds / (accepted + 1 + SLACK) as f64),
            Basis::Raised => self.gap,
        }
        .min(LONGEST_GAP);
    }

    /// The gap that a first span suggests so far.
    fn estimate(&mut self, accepted: u64, seconds: f64) -> f64 {
        self.evidence = accepted;
        let gap = seconds / (accepted + 1) as f64;
        if accepted <= SLACK || seconds < SETTLING_SECONDS {
            return if accepted == 0 { gap.min(LONGEST_FIRST_GAP) } else { gap };
        }
        // A limiter's estimate has settled by now. Refusals by chance make it run away.
        let settled = self.span.as_mut().map_or(gap, |span| *span.settled_gap.get_or_insert(gap));
        if gap < RUNAWAY * settled {
            return gap;
        }
        (self.span, self.outdated, self.basis) = (None, self.last.number, Basis::Raised);
        settled / SHUT_STREAK as f64
    }

    /// Ends a span, and gives the gap for the next.
    fn conclude(&mut self, span: Span, seconds: f64) -> f64 {
        let (accepted, sent) = (span.accepted() as f64, (span.accepted() + span.refused) as f64);
        let (gap, basis) = match self.basis {
            Basis::Measured { earlier_gap, .. } if 1.0 - accepted / sent > CHANCE_SHARE => {
                (earlier_gap * (accepted / sent).powi(2), Basis::Raised)
            }
            _ => {
                let gap = seconds / accepted / HEADROOM;
                (gap, Basis::Measured { gap, earlier_gap: seconds / sent })
            }
        };
        (self.evidence, self.basis) = (SAMPLE, basis);
        (self.span, self.outdated) = (None, self.last.number);
        gap
    }
}

impl Span {
    fn starting(first: Ticket) -> Self {
        Self { first, latest: first, refused: 0, streak: 1, settled_gap: None }
    }

    /// Refusals may overtake each other.
    fn add(&mut self, ticket: Ticket) {
        self.refused += 1;
        self.streak = if ticket.number <= self.latest.number + 1 { self.streak + 1 } else { 1 };
        if ticket.number > self.latest.number {
            self.latest = ticket;
        }
    }

    /// A refusal comes at once, so a request that has met none is taken to be accepted.
    fn accepted(&self) -> u64 {
        (self.latest.number - self.first.number).saturating_sub(self.refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOTS: usize = 16;
    const ROUND_TRIP: f64 = 0.02;

    struct Played {
        seconds: f64,
        refused_share: f64,
    }

    /// Sends until `calls` are accepted. `server` refuses with the wait that it names, if any.
    fn play(
        calls: u32,
        latency: f64,
        mut server: impl FnMut(f64) -> Result<(), Option<f64>>,
    ) -> Played {
        let (mut throttle, mut free_at) = (Throttle::default(), [0.0f64; SLOTS]);
        let mut refusals = std::collections::VecDeque::<(f64, Ticket, Option<f64>)>::new();
        let (mut now, mut accepted, mut sent) = (0.0f64, 0, 0);
        while accepted < calls {
            free_at.sort_by(f64::total_cmp);
            let next = (now + 1e-4).max(free_at[0]).max(throttle.due());
            if let Some((at, ticket, asked)) = refusals.pop_front_if(|(at, ..)| *at <= next) {
                now = now.max(at);
                throttle.refuse(ticket, now, asked);
                continue;
            }
            (now, sent) = (next, sent + 1);
            let ticket = throttle.send(now);
            match server(now) {
                Ok(()) => (accepted, free_at[0]) = (accepted + 1, now + latency),
                Err(asked) => {
                    free_at[0] = now + ROUND_TRIP;
                    refusals.push_back((free_at[0], ticket, asked));
                }
            }
        }
        Played { seconds: now, refused_share: f64::from(sent - accepted) / f64::from(sent) }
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
                let (mut tokens, mut then) = (burst, 0.0);
                let played = play(300, latency, |now| {
                    (tokens, then) = (f64::min(burst, tokens + (now - then) * rate), now);
                    if tokens < 1.0 {
                        return Err(wait((1.0 - tokens) / rate));
                    }
                    tokens -= 1.0;
                    Ok(())
                });
                let used = (300.0 - burst) / rate / played.seconds;
                let refused = played.refused_share;
                assert!(used > 0.9 && refused < 0.25, "{rate}/s, burst {burst}: {used}, {refused}");
            }
        }
    }

    #[test]
    fn a_limit_that_resets_each_minute_is_used_to_the_full() {
        for names_the_wait in [true, false] {
            let (mut minute, mut used) = (0.0, 0);
            let played = play(3000, 0.5, |now| {
                if (now / 60.0).floor() > minute {
                    (minute, used) = ((now / 60.0).floor(), 0);
                }
                used += 1;
                if used <= 300 { Ok(()) } else { Err(names_the_wait.then(|| 60.0 - now % 60.0)) }
            });
            assert!(
                played.seconds < 660.0 && played.refused_share < 0.25,
                "{} {}",
                played.seconds,
                played.refused_share
            );
        }
    }

    #[test]
    fn refusals_by_chance_do_not_bring_the_run_to_a_crawl() {
        for share in [0.02, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5] {
            let mut draws = crate::stats::Key::new("chance").draws();
            let server = |_| if draws.uniform() < share { Err(Some(1.0)) } else { Ok(()) };
            let (seconds, unhindered) =
                (play(20_000, 0.1, server).seconds, 20_000.0 * 0.1 / SLOTS as f64);
            assert!(seconds < 4.0 * unhindered, "{share}: {seconds}");
        }
    }
}
