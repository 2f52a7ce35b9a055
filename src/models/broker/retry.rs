//! Whether a failed attempt is tried again, and how soon. A fault of the request spends one of its
//! `retries`; a fault of the server spends only patience, since no task should fail for that.

use std::time::Duration;

use tokio::time::Instant;

use super::dispatch::Route;
use super::health::{Mark, Standing};
use super::transport::{MAX_RESPONSE_BYTES, Response, Silence};
use super::{CallError, PROOF};
use crate::models::provider::{Call, ProviderError};
use crate::stats::Key;

/// With one request in five failing, eleven attempts lose one call in fifty million.
const DEFAULT_RETRIES: u32 = 10;
/// These are billed, and a timeout is long too.
const DEFAULT_SPOILED_RETRIES: u32 = 4;
const DEFAULT_TIMEOUT_RETRIES: u32 = 2;
/// How often a request is refused for its rate, among others that pass, before it is suspect.
const UNLUCKY_REFUSALS: u32 = 6;
/// Attempts to reach a server that has never answered.
const FIRST_CONNECTIONS: u32 = 3;

pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);
/// For a server that has given nothing but errors, or nothing but refusals of the rate.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PATIENCE_IF_LIMITED: Duration = Duration::from_secs(30);

/// The first and the longest wait, in seconds.
const GLITCH_BACKOFF: (f64, f64) = (0.05, 1.0);
const OUTAGE_BACKOFF: (f64, f64) = (0.25, 4.0);

/// An attempt that gave no reply.
pub enum Setback {
    Answered { failure: ProviderError, retry_after: Option<Duration> },
    Silent(Silence),
}

impl Setback {
    /// Lets the server's headers overrule what the status suggests.
    pub fn answered(failure: ProviderError, response: &Response) -> Self {
        let failure = match (failure, response.should_retry()) {
            (fatal @ ProviderError::Fatal { .. }, _) => fatal,
            (failure, Some(false)) => ProviderError::Rejected(failure.reason().into()),
            (ProviderError::Rejected(reason), Some(true)) => ProviderError::Glitch(reason),
            (failure, _) => failure,
        };
        let in_body = if let ProviderError::Limited { wait, .. } = failure { wait } else { None };
        Self::Answered { failure, retry_after: response.retry_after().or(in_body) }
    }

    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::Answered { failure: ProviderError::Limited { .. }, .. })
    }

    /// The wait that the server named.
    pub fn asked(&self) -> Option<Duration> {
        if let Self::Answered { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl std::fmt::Display for Setback {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Answered { failure, .. } => out.write_str(failure.reason()),
            Self::Silent(Silence::Unreachable(cause)) => {
                write!(out, "cannot connect to the server ({cause})")
            }
            Self::Silent(Silence::TimedOut) => {
                out.write_str("the request timed out; raise `timeout` or lower `concurrency`")
            }
            Self::Silent(Silence::Dropped) => out.write_str("the connection was dropped"),
            Self::Silent(Silence::TooLarge) => {
                write!(out, "the response is larger than {} MiB", MAX_RESPONSE_BYTES >> 20)
            }
        }
    }
}

pub struct Pause {
    pub wait: Duration,
    /// Whether another call would fare no better in its place.
    pub keeps_slot: bool,
}

/// The failures of one request so far.
pub struct Retries<'a> {
    call: &'a Call,
    route: &'a Route,
    usual_patience: Duration,
    failures: u32,
    first_failure: Option<Instant>,
    mark: Option<Mark>,
    /// Failures between which the server replied to others.
    own_faults: u32,
    spent: u32,
    billed: u32,
}

impl<'a> Retries<'a> {
    pub fn new(call: &'a Call, route: &'a Route, usual_patience: Duration) -> Self {
        Self {
            call,
            route,
            usual_patience,
            failures: 0,
            first_failure: None,
            mark: None,
            own_faults: 0,
            spent: 0,
            billed: 0,
        }
    }

    /// The pause before the next attempt, or why there is none.
    pub fn after(&mut self, setback: &Setback) -> Result<Pause, CallError> {
        match setback {
            Setback::Answered { failure: ProviderError::Fatal { message, help }, .. } => {
                return Err(self.fatal(message, help));
            }
            Setback::Answered { failure: ProviderError::Rejected(_), .. }
            | Setback::Silent(Silence::TooLarge) => return Err(self.failed(&setback.to_string())),
            _ => {}
        }
        let standing = self.route.lane.health.note_failure(&mut self.mark);
        self.failures = self.failures.saturating_add(1);
        self.own_faults += u32::from(standing.serves_others);
        self.check_patience(setback, &standing)?;
        let is_servers_fault = self.is_servers_fault(setback, &standing);
        if !is_servers_fault {
            self.spend_retry(setback, &standing)?;
        }
        let is_busy = matches!(
            setback,
            Setback::Answered {
                failure: ProviderError::Outage(_) | ProviderError::Limited { .. },
                ..
            }
        );
        let backoff = if is_servers_fault || is_busy { OUTAGE_BACKOFF } else { GLITCH_BACKOFF };
        let keeps_slot = matches!(setback, Setback::Silent(Silence::Unreachable(_)))
            || setback.is_rate_limit() && self.failures == 1 && standing.failing_calls > 2;
        Ok(Pause { wait: self.wait(setback, backoff)?, keeps_slot })
    }

    fn is_servers_fault(&self, setback: &Setback, standing: &Standing) -> bool {
        let may_be_down = standing.has_replied && self.own_faults == 0;
        match setback {
            Setback::Silent(Silence::Unreachable(_)) => true,
            Setback::Answered { failure: ProviderError::Limited { .. }, .. } => {
                (standing.has_replied || standing.is_working) && self.own_faults < UNLUCKY_REFUSALS
            }
            Setback::Answered { failure: ProviderError::Outage(_), .. } => may_be_down,
            Setback::Answered { failure: ProviderError::Glitch(_), .. }
            | Setback::Silent(Silence::Dropped) => may_be_down && standing.fails_many(),
            _ => false,
        }
    }

    /// Stops the run once the server has failed for too long.
    fn check_patience(&mut self, setback: &Setback, standing: &Standing) -> Result<(), CallError> {
        let waited =
            self.first_failure.get_or_insert_with(Instant::now).elapsed().min(standing.failing_for);
        let stated = self.stated_patience();
        // A server that says when to come back is given that long besides.
        let outlasts = |usual| {
            waited
                >= stated.unwrap_or(usual).saturating_add(setback.asked().unwrap_or(Duration::ZERO))
        };
        let is_lost = match setback {
            Setback::Silent(Silence::Unreachable(_)) if !standing.has_answered => {
                self.failures >= FIRST_CONNECTIONS
            }
            Setback::Silent(Silence::Dropped) if !standing.has_answered => {
                self.failures > DEFAULT_RETRIES
            }
            Setback::Silent(Silence::Unreachable(_)) => outlasts(self.usual_patience),
            // Their own retries end these.
            Setback::Silent(Silence::TimedOut)
            | Setback::Answered { failure: ProviderError::Spoiled(_), .. } => false,
            _ if standing.has_replied => {
                self.is_servers_fault(setback, standing)
                    && outlasts(self.usual_patience)
                    && !(setback.is_rate_limit() && standing.is_working)
            }
            _ if standing.is_working => false,
            _ if setback.is_rate_limit() => outlasts(FIRST_PATIENCE_IF_LIMITED),
            _ => standing.fails_many() && outlasts(FIRST_PATIENCE),
        };
        if is_lost { Err(self.give_up(setback, standing)) } else { Ok(()) }
    }

    fn stated_patience(&self) -> Option<Duration> {
        let seconds = self.call.endpoint.patience?;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    fn spend_retry(&mut self, setback: &Setback, standing: &Standing) -> Result<(), CallError> {
        let (spent, usual) = match setback {
            Setback::Silent(Silence::TimedOut) => (&mut self.billed, DEFAULT_TIMEOUT_RETRIES),
            Setback::Answered { failure: ProviderError::Spoiled(_), .. } => {
                (&mut self.billed, DEFAULT_SPOILED_RETRIES)
            }
            _ => (&mut self.spent, DEFAULT_RETRIES),
        };
        let retries = self.call.endpoint.retries.unwrap_or(usual);
        *spent = spent.saturating_add(1);
        match *spent > retries {
            false => Ok(()),
            true if standing.failing_calls >= PROOF && self.own_faults == 0 => {
                Err(self.give_up(setback, standing))
            }
            true => Err(self.failed(&format!("{setback} (gave up at `retries: {retries}`)"))),
        }
    }

    fn wait(&self, setback: &Setback, (first, longest): (f64, f64)) -> Result<Duration, CallError> {
        let draw = Key::new("backoff").bytes(&self.call.key.0).number(self.failures.into());
        let jitter = draw.draws().uniform();
        let doubled = (first * 2f64.powf(f64::from(self.failures - 1))).min(longest);
        let backoff = Duration::from_secs_f64(doubled * (0.5 + jitter / 2.0));
        match setback.asked() {
            Some(asked)
                if asked
                    > self.stated_patience().unwrap_or(Duration::ZERO).max(DEFAULT_PATIENCE) =>
            {
                Err(self.fatal(
                    &format!(
                        "the server asks for a pause of {} seconds ({setback})",
                        asked.as_secs()
                    ),
                    "run the same command later to resume, or raise the model's `patience`",
                ))
            }
            // A server that keeps saying "at once" is not believed for ever.
            Some(asked) if self.failures > DEFAULT_RETRIES => Ok(asked.max(backoff)),
            Some(asked) => {
                Ok(asked.saturating_add(Duration::from_secs_f64(GLITCH_BACKOFF.0 * jitter)))
            }
            None => Ok(backoff),
        }
    }

    fn give_up(&self, setback: &Setback, standing: &Standing) -> CallError {
        let (message, check) = match setback {
            Setback::Silent(Silence::Unreachable(_)) => {
                (setback.to_string(), self.call.dialect().help_if_unreachable())
            }
            _ => (format!("every request fails ({setback})"), "check the server and its log"),
        };
        let otherwise = match standing.has_replied {
            true => "or raise the model's `patience` to wait longer",
            false => "or correct `url`",
        };
        self.fatal(&message, &format!("{check}, {otherwise}; the same command then resumes"))
    }

    fn failed(&self, reason: &str) -> CallError {
        CallError::Failed(format!("model `{}`: {reason}", self.call.model.name))
    }

    pub fn fatal(&self, message: &str, help: &str) -> CallError {
        self.route.lane.health.note_fatal_error();
        let (name, origin) = (&self.call.model.name, self.route.transport.origin());
        CallError::fatal(format!("model `{name}` at {origin}: {message}"), help)
    }
}
