//! Gets the result of a program call: from the cache, from an identical call under way, or from the
//! program itself.

use std::sync::Arc;

use serde_json::Value as Json;

use super::budget::one_call;
use super::{Allowance, Broker, CallError};
use crate::language::plan::ProgramToStart;
use crate::language::value::{Price, likely_tokens};
use crate::models::KEEP_GOING;
use crate::models::programs::{ProgramCall, ProgramError, ProgramWork, Programs, SecretVariables};
use crate::models::store::{Cache, Spend};
use crate::record::{Reply, ReplyOrigin, Usage};

impl From<ProgramError> for CallError {
    fn from(error: ProgramError) -> Self {
        match error {
            ProgramError::Failed(error) => Self::Failed(error),
            ProgramError::CannotStart { message, help } => Self::fatal(message, help),
        }
    }
}

impl Broker {
    /// Lets programs start. They inherit no provider's key, nor the variables in `secrets`, unless their
    /// `env` names them.
    pub fn allow_programs(&mut self, secrets: Vec<String>) {
        let hidden = self.keys.names_of_secrets(secrets);
        self.secrets = self.keys.secrets(&hidden);
        let value_of = |name: &String| {
            let secret = self.keys.secret_in(name)?;
            Some((name.clone(), secret.reveal().to_owned()))
        };
        let values = hidden.iter().filter_map(value_of).collect();
        self.programs = Some(Programs::new(SecretVariables { hidden, values }));
    }

    /// Gives a place to the results that only this run may reuse.
    pub fn use_run_cache(&mut self, cache: Cache) {
        self.run_cache = Some(cache);
    }

    /// Fails unless all of these could be started.
    pub async fn check_starts(&self, starts: &[ProgramToStart]) -> Result<(), CallError> {
        if self.offline {
            return Ok(());
        }
        self.check_consent(starts)?;
        if starts.contains(&ProgramToStart::Sandbox) {
            self.programs("a sandbox")?.check_sandbox().await?;
        }
        Ok(())
    }

    pub fn check_consent(&self, starts: &[ProgramToStart]) -> Result<(), CallError> {
        if starts.is_empty() {
            return Ok(());
        }
        let listed =
            starts.iter().map(ProgramToStart::to_string).collect::<Vec<_>>().join(", and ");
        self.programs(&listed).map(drop)
    }

    fn programs(&self, wanted: &str) -> Result<&Programs, CallError> {
        self.programs.as_ref().ok_or_else(|| {
            let message = format!("this would start {wanted}");
            CallError::fatal(
                message,
                "if you trust this file and its programs, pass `--allow-commands`",
            )
        })
    }

    /// As [`Self::call`], or with an allowance as [`Self::call_within`]. `earlier` is a stored
    /// result that is to be had anew.
    pub async fn call_program(
        &self,
        program_call: &ProgramCall,
        earlier: Option<Arc<Reply>>,
        within: Option<&Allowance>,
    ) -> Result<Arc<Reply>, CallError> {
        let cached = || self.cached_result(program_call);
        let perform = || self.perform(program_call, earlier, within);
        let count = || self.count_program_reuse(program_call);
        let stop_signal = &within.unwrap_or(&self.allowance).stop_signal;
        stop_signal.guard(self.reuse_or_make(program_call.key, cached, perform, count)).await
    }

    /// Whether a result from before this process must be had anew: a tool's error, or a result of
    /// another Python or other packages. If no program may start, every result stands.
    pub fn is_outdated(&self, program_call: &ProgramCall, reply: &Reply) -> bool {
        if self.programs.is_none() || self.offline {
            return false;
        }
        let work = &program_call.work;
        // Only the sandbox's results have facts, so most need no origin to compare with.
        let with_facts = reply.origin_with_facts();
        work.is_tool_error(&reply.text)
            || with_facts
                .is_some_and(|origin| origin.changed_fact(&self.origin_of_result(work)).is_some())
    }

    pub fn cached_result(&self, program_call: &ProgramCall) -> Result<Option<Reply>, CallError> {
        let key = &program_call.key;
        for cache in self.run_cache.iter().chain(&self.cache) {
            let Some(reply) = cache.get(key)? else { continue };
            let belongs_there = self
                .cache_for(program_call, &reply)
                .is_some_and(|right_cache| std::ptr::eq(right_cache, cache));
            let is_fresh = || self.refused_tool_calls.lock().contains(key);
            if belongs_there && (!self.is_outdated(program_call, &reply) || is_fresh()) {
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    /// A result goes to the cache that all runs share only if it is sure to hold for them.
    fn cache_for(&self, program_call: &ProgramCall, reply: &Reply) -> Option<&Cache> {
        if program_call.is_key_whole && !program_call.work.is_tool_error(&reply.text) {
            self.cache.as_ref()
        } else {
            self.run_cache.as_ref()
        }
    }

    fn origin_of_result(&self, work: &ProgramWork) -> ReplyOrigin {
        let environment = self.programs.as_ref().and_then(|programs| programs.environment_of(work));
        let facts = environment.map(|digest| ("environment".into(), digest.into()));
        ReplyOrigin {
            model: work.name(),
            facts: facts.into_iter().collect(),
            ..ReplyOrigin::default()
        }
    }

    /// A stored result shows that its tool has worked.
    pub fn note_stored_result(&self, program_call: &ProgramCall, reply: &Reply) {
        if let Some(programs) = &self.programs {
            programs.note_outcome(&program_call.work, Ok(&reply.text), false);
        }
    }

    pub fn count_program_reuse(&self, program_call: &ProgramCall) {
        // Only an exchange counts as a call of a model.
        if matches!(program_call.work, ProgramWork::Exchange { .. }) {
            self.counts.lock().reused += 1;
        }
    }

    async fn perform(
        &self,
        program_call: &ProgramCall,
        earlier: Option<Arc<Reply>>,
        within: Option<&Allowance>,
    ) -> Result<Reply, CallError> {
        let ProgramCall { key, work, .. } = program_call;
        if let Some(cache) = &self.cache {
            cache.check_writable()?;
        }
        let mut reply = match work {
            ProgramWork::Exchange { model, request, .. } => {
                let usage = Usage {
                    input_tokens: likely_tokens(&request.to_string()),
                    output_tokens: model.max_tokens.into(),
                };
                self.exchange_line(program_call, usage, model.price, within).await?
            }
            _ => match (self.run_program(work, earlier.is_some(), within).await, earlier) {
                // An outage during the retry must not undo a result that was sound.
                (Err(CallError::Failed(_)), Some(earlier))
                    if work.is_refused_call(&earlier.text) =>
                {
                    Arc::unwrap_or_clone(earlier)
                }
                (text, _) => Reply { text: text?, ..Reply::default() },
            },
        };
        reply.origin = Some(Arc::new(self.origin_of_result(work)));
        // Another process may have stored a result meanwhile. The first one holds for both.
        if let Some(stored) = self.cached_result(program_call)? {
            return Ok(stored);
        }
        if let Some(cache) = self.cache_for(program_call, &reply) {
            cache.replace(key, &reply)?;
            if work.is_tool_error(&reply.text) {
                self.refused_tool_calls.lock().insert(*key);
            }
        }
        Ok(reply)
    }

    /// A line to a `command`, which is budgeted as a model's call is. It uses at most `most`.
    async fn exchange_line(
        &self,
        ProgramCall { key, work, .. }: &ProgramCall,
        most: Usage,
        price: Option<Price>,
        within: Option<&Allowance>,
    ) -> Result<Reply, CallError> {
        let dollars = |usage: Usage| Some(price?.of(usage.input_tokens, usage.output_tokens));
        let worst = one_call(most, dollars(most));
        let mut reservations = Vec::new();
        for allowance in within.into_iter().chain([&self.allowance]) {
            reservations.push(allowance.reserve(worst).await?);
        }
        let attempt = self.begin_attempt(key, worst, None)?;
        let reply = self.run_program(work, false, within).await.map(|text| Reply {
            input_tokens: most.input_tokens,
            output_tokens: likely_tokens(&text),
            is_estimated: true,
            text,
            ..Reply::default()
        });
        let cost = match &reply {
            Ok(reply) => {
                let usd = dollars(reply.usage());
                self.count(reply.usage(), usd);
                one_call(reply.usage(), usd)
            }
            // A program with a price may have paid for its work before it failed.
            Err(CallError::Failed(_)) if worst.usd > 0.0 => {
                self.count_unanswered(worst);
                worst
            }
            Err(_) => Spend::default(),
        };
        attempt.settle(cost)?;
        for reservation in reservations {
            reservation.settle(cost);
        }
        reply
    }

    async fn run_program(
        &self,
        work: &ProgramWork,
        is_retry: bool,
        within: Option<&Allowance>,
    ) -> Result<String, CallError> {
        let programs = self.programs("a program")?;
        let outcome = match programs.perform(work).await {
            Ok(text) => Ok(self.redacted(text)),
            Err(ProgramError::Failed(error)) => Err(self.redacted(error)),
            Err(error) => return Err(error.into()),
        };
        if within.is_none()
            && self.stops_early()
            && let Some(message) =
                programs.note_outcome(work, outcome.as_deref().map_err(String::as_str), is_retry)
        {
            let help =
                format!("fix it and run again, which retries its failed calls; {KEEP_GOING}");
            return Err(CallError::fatal(message, help));
        }
        outcome.map_err(CallError::Failed)
    }

    /// A program can read `.env` for itself, and may then print a key.
    fn redacted(&self, text: String) -> String {
        let mut text = Json::String(text);
        for secret in &self.secrets {
            secret.redact(&mut text);
        }
        text.as_str().unwrap_or("").to_owned()
    }
}
