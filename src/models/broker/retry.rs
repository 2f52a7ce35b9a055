//! Decides whether a failed attempt is tried again, and how soon. A fault of the request uses up
//! one of its `retries`. A fault of the server does not, since no task should fail for that: the
//! call waits, and the run stops once the server has failed for longer than `patience`.

use std::time::Duration;

use tokio::time::Instant;

use super::dispatch::Route;
use super::health::{HealthReport, LastFailure};
use super::transport::{HttpResponse, MAX_RESPONSE_BYTES, TransportError};
use super::{CallError, EARLY_STOP_CALLS};
use crate::models::provider::{Call, ProviderError};
use crate::stats::Key;

/// With one request in five failing, eleven attempts lose one call in fifty million.
const DEFAULT_RETRIES: u32 = 10;
/// Fewer for a broken reply or a timeout, since each attempt is billed, and a timeout is also slow.
const DEFAULT_BROKEN_REPLY_RETRIES: u32 = 4;
const DEFAULT_TIMEOUT_RETRIES: u32 = 2;
/// If a request is refused for its rate this often while others are served, the request is at
/// fault.
const MAX_RATE_REFUSALS: u32 = 6;
/// Attempts to reach a server that has never answered.
const FIRST_CONNECTIONS: u32 = 3;

pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);
/// The patience with a server that has never replied, and gives only errors or only rate limits.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PATIENCE_IF_LIMITED: Duration = Duration::from_secs(30);

/// The first and the longest wait, in seconds.
const TRANSIENT_BACKOFF: (f64, f64) = (0.05, 1.0);
const OUTAGE_BACKOFF: (f64, f64) = (0.25, 4.0);
const FLEX_BACKOFF: (f64, f64) = (0.5, 60.0);

/// Why an attempt gave no reply.
pub enum AttemptError {
    Provider { cause: ProviderError, retry_after: Option<Duration> },
    Transport(TransportError),
}

impl AttemptError {
    /// Lets the server's headers overrule what the status suggests.
    pub fn answered(cause: ProviderError, response: &HttpResponse) -> Self {
        let cause = match (cause, response.should_retry()) {
            (known @ (ProviderError::Fatal { .. } | ProviderError::NoFlexCapacity(_)), _) => known,
            (cause, Some(false)) => ProviderError::Rejected(cause.reason().into()),
            (ProviderError::Rejected(reason), Some(true)) => ProviderError::Transient(reason),
            (cause, _) => cause,
        };
        let in_body = if let ProviderError::RateLimited { wait, .. } = cause { wait } else { None };
        Self::Provider { cause, retry_after: response.retry_after().or(in_body) }
    }

    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::Provider { cause: ProviderError::RateLimited { .. }, .. })
    }

    /// A server cannot be reached while it restarts, and then refuses calls while it loads its model.
    pub fn may_be_restart(&self) -> bool {
        matches!(self, Self::Transport(_) | Self::Provider { cause: ProviderError::Outage(_), .. })
    }

    /// The wait that the server named.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Provider { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl std::fmt::Display for AttemptError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Provider { cause, .. } => out.write_str(cause.reason()),
            Self::Transport(TransportError::Unreachable(cause)) => {
                write!(out, "cannot connect to the server ({cause})")
            }
            Self::Transport(TransportError::TimedOut) => {
                out.write_str("the request timed out; raise `timeout` or lower `concurrency`")
            }
            Self::Transport(TransportError::Dropped) => out.write_str("the connection was dropped"),
            Self::Transport(TransportError::TooLarge) => {
                write!(out, "the response is larger than {} MiB", MAX_RESPONSE_BYTES >> 20)
            }
        }
    }
}

/// The wait before the next attempt.
pub struct RetryDelay {
    pub wait: Duration,
    /// Whether the call keeps its slot while it waits, because any other call would fail too.
    pub keeps_slot: bool,
}

/// The failures of one request so far.
pub struct Retries<'a> {
    call: &'a Call,
    route: &'a Route,
    usual_patience: Duration,
    failures: u32,
    first_failure: Option<Instant>,
    last_failure: Option<LastFailure>,
    /// The failures before which the server had replied to newer requests, and so was working.
    own_faults: u32,
    /// The retries used after attempts that cost nothing.
    free_retries: u32,
    /// The retries used after attempts that may be billed.
    billed_retries: u32,
}

impl<'a> Retries<'a> {
    pub fn new(call: &'a Call, route: &'a Route, usual_patience: Duration) -> Self {
        Self {
            call,
            route,
            usual_patience,
            failures: 0,
            first_failure: None,
            last_failure: None,
            own_faults: 0,
            free_retries: 0,
            billed_retries: 0,
        }
    }

    /// The pause before the next attempt, or why there is none.
    pub fn after(&mut self, error: &AttemptError) -> Result<RetryDelay, CallError> {
        match error {
            AttemptError::Provider { cause: ProviderError::Fatal { message, help }, .. } => {
                return Err(self.fatal(message, help));
            }
            AttemptError::Provider { cause: ProviderError::Rejected(_), .. }
            | AttemptError::Transport(TransportError::TooLarge) => {
                return Err(self.failed(&error.to_string()));
            }
            AttemptError::Provider { cause: ProviderError::NoFlexCapacity(_), .. } => {
                return self.after_flex_refusal(error);
            }
            _ => {}
        }
        let health = self.route.server.health.note_failure(&mut self.last_failure);
        self.failures = self.failures.saturating_add(1);
        self.own_faults += u32::from(health.serves_others);
        self.check_patience(error, &health)?;
        let is_servers_fault = self.is_servers_fault(error, &health);
        if !is_servers_fault {
            self.spend_retry(error, &health)?;
        }
        let is_busy = matches!(
            error,
            AttemptError::Provider {
                cause: ProviderError::Outage(_) | ProviderError::RateLimited { .. },
                ..
            }
        );
        let backoff = if is_servers_fault || is_busy { OUTAGE_BACKOFF } else { TRANSIENT_BACKOFF };
        let keeps_slot = matches!(error, AttemptError::Transport(TransportError::Unreachable(_)))
            || error.is_rate_limit() && self.failures == 1 && health.failing_calls > 2;
        Ok(RetryDelay { wait: self.wait(error, backoff)?, keeps_slot })
    }

    /// Spends no retry. The call keeps its slot, so that fewer calls ask while there is no room.
    fn after_flex_refusal(&mut self, error: &AttemptError) -> Result<RetryDelay, CallError> {
        self.failures = self.failures.saturating_add(1);
        let first_failure = *self.first_failure.get_or_insert_with(Instant::now);
        let last_reply = self.route.server.health.last_reply();
        let waited = last_reply.map_or(first_failure, |reply| reply.max(first_failure)).elapsed();
        if waited >= self.stated_patience().unwrap_or(self.usual_patience) {
            return Err(self.fatal(
                &format!("the flex tier has had no capacity for {} seconds ({error})", waited.as_secs()),
                "run the same command later to resume, raise the model's `patience`, or remove `tier` to pay the full price",
            ));
        }
        Ok(RetryDelay { wait: self.wait(error, FLEX_BACKOFF)?, keeps_slot: true })
    }

    fn is_servers_fault(&self, error: &AttemptError, health: &HealthReport) -> bool {
        let may_be_down = health.has_replied && self.own_faults == 0;
        match error {
            AttemptError::Transport(TransportError::Unreachable(_)) => true,
            AttemptError::Provider { cause: ProviderError::RateLimited { .. }, .. } => {
                (health.has_replied || health.is_working) && self.own_faults < MAX_RATE_REFUSALS
            }
            AttemptError::Provider { cause: ProviderError::Outage(_), .. } => may_be_down,
            AttemptError::Provider { cause: ProviderError::Transient(_), .. }
            | AttemptError::Transport(TransportError::Dropped) => {
                may_be_down && health.fails_many()
            }
            _ => false,
        }
    }

    /// Stops the run once the server has failed for too long.
    fn check_patience(
        &mut self,
        error: &AttemptError,
        health: &HealthReport,
    ) -> Result<(), CallError> {
        let waited =
            self.first_failure.get_or_insert_with(Instant::now).elapsed().min(health.failing_for);
        let stated = self.stated_patience();
        // If the server names a wait, that is added to the patience.
        let named_wait = error.retry_after().unwrap_or(Duration::ZERO);
        let has_waited_longer_than =
            |usual| waited >= stated.unwrap_or(usual).saturating_add(named_wait);
        let should_stop = match error {
            AttemptError::Transport(TransportError::Unreachable(_)) if !health.has_answered => {
                self.failures >= FIRST_CONNECTIONS
            }
            AttemptError::Transport(TransportError::Dropped) if !health.has_answered => {
                self.failures > DEFAULT_RETRIES
            }
            AttemptError::Transport(TransportError::Unreachable(_)) => {
                has_waited_longer_than(self.usual_patience)
            }
            // These are limited by `retries` instead.
            AttemptError::Transport(TransportError::TimedOut)
            | AttemptError::Provider { cause: ProviderError::BrokenReply(_), .. } => false,
            _ if health.has_replied => {
                self.is_servers_fault(error, health)
                    && has_waited_longer_than(self.usual_patience)
                    && !(error.is_rate_limit() && health.is_working)
            }
            _ if health.is_working => false,
            _ if error.is_rate_limit() => has_waited_longer_than(FIRST_PATIENCE_IF_LIMITED),
            _ => health.fails_many() && has_waited_longer_than(FIRST_PATIENCE),
        };
        if should_stop { Err(self.give_up(error, health)) } else { Ok(()) }
    }

    fn stated_patience(&self) -> Option<Duration> {
        let seconds = self.call.endpoint.patience?;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    fn spend_retry(
        &mut self,
        error: &AttemptError,
        health: &HealthReport,
    ) -> Result<(), CallError> {
        let (used, usual) = match error {
            AttemptError::Transport(TransportError::TimedOut) => {
                (&mut self.billed_retries, DEFAULT_TIMEOUT_RETRIES)
            }
            AttemptError::Provider { cause: ProviderError::BrokenReply(_), .. } => {
                (&mut self.billed_retries, DEFAULT_BROKEN_REPLY_RETRIES)
            }
            _ => (&mut self.free_retries, DEFAULT_RETRIES),
        };
        let retries = self.call.endpoint.retries.unwrap_or(usual);
        *used = used.saturating_add(1);
        if *used <= retries {
            return Ok(());
        }
        if health.failing_calls >= EARLY_STOP_CALLS && self.own_faults == 0 {
            return Err(self.give_up(error, health));
        }
        Err(self.failed(&format!("{error} (gave up at `retries: {retries}`)")))
    }

    fn wait(
        &self,
        error: &AttemptError,
        (first, longest): (f64, f64),
    ) -> Result<Duration, CallError> {
        let draw = Key::new("backoff").bytes(&self.call.key.0).number(self.failures.into());
        let jitter = draw.draws().uniform();
        let doubled = (first * 2f64.powf(f64::from(self.failures - 1))).min(longest);
        let backoff = Duration::from_secs_f64(doubled * (0.5 + jitter / 2.0));
        let longest_pause = self.stated_patience().unwrap_or(Duration::ZERO).max(DEFAULT_PATIENCE);
        match error.retry_after() {
            Some(retry_after) if retry_after > longest_pause => Err(self.fatal(
                &format!(
                    "the server asks for a pause of {} seconds ({error})",
                    retry_after.as_secs()
                ),
                "run the same command later to resume, or raise the model's `patience`",
            )),
            // After many failures, the backoff applies even if the server asks for a shorter wait.
            Some(retry_after) if self.failures > DEFAULT_RETRIES => Ok(retry_after.max(backoff)),
            Some(retry_after) => {
                Ok(retry_after
                    .saturating_add(Duration::from_secs_f64(TRANSIENT_BACKOFF.0 * jitter)))
            }
            None => Ok(backoff),
        }
    }

    fn give_up(&self, error: &AttemptError, health: &HealthReport) -> CallError {
        let (message, check) = match error {
            AttemptError::Transport(TransportError::Unreachable(_)) => {
                (error.to_string(), self.call.dialect().help_if_unreachable())
            }
            _ => (format!("every request fails ({error})"), "check the server and its log"),
        };
        let otherwise = if health.has_replied {
            "or raise the model's `patience` to wait longer"
        } else {
            "or correct `url`"
        };
        self.fatal(&message, &format!("{check}, {otherwise}; the same command then resumes"))
    }

    fn failed(&self, reason: &str) -> CallError {
        CallError::Failed(format!("model `{}`: {reason}", self.call.model.name))
    }

    pub fn fatal(&self, message: &str, help: &str) -> CallError {
        self.route.server.health.note_fatal_error();
        let name = &self.call.model.name;
        let origin = self.route.transport.origin();
        CallError::fatal(format!("model `{name}` at {origin}: {message}"), help)
    }
}
