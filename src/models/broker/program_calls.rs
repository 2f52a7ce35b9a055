//! Gets the result of a program call: from the cache, from an identical call under way, or from the
//! program itself.

use std::sync::Arc;

use serde_json::Value as Json;

use super::budget::one_call;
use super::{Allowance, Broker, CallError};
use crate::language::plan::ProgramToStart;
use crate::language::value::likely_tokens;
use crate::models::programs::{ProgramCall, ProgramError, ProgramWork, Programs};
use crate::record::Reply;

impl From<ProgramError> for CallError {
    fn from(error: ProgramError) -> Self {
        match error {
            ProgramError::Failed(error) => Self::Failed(error),
            ProgramError::CannotStart { message, help } => Self::fatal(message, help),
        }
    }
}

impl Broker {
    /// Lets programs start. They inherit no provider's key, nor the variables in `secrets`.
    pub fn allow_programs(&mut self, secrets: Vec<String>) {
        let hidden = self.keys.names_of_secrets(secrets);
        self.secrets = self.keys.secrets(&hidden);
        self.programs = Some(Programs::new(hidden));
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

    /// As [`Self::call`], or with an allowance as [`Self::call_within`].
    pub async fn call_program(
        &self,
        program_call: &ProgramCall,
        within: Option<&Allowance>,
    ) -> Result<Arc<Reply>, CallError> {
        self.forget_if_outdated(program_call)?;
        let perform = || self.perform(program_call, within);
        let count = || self.count_program_reuse(program_call);
        let stop_signal = &within.unwrap_or(&self.allowance).stop_signal;
        stop_signal.guard(self.reuse_or_make(program_call.key, perform, count)).await
    }

    /// Whether the program would have to give this reply anew, since its environment has changed.
    pub fn is_outdated(&self, program_call: &ProgramCall, reply: &Reply) -> bool {
        let programs = self.programs.as_ref();
        programs.is_some_and(|programs| programs.is_outdated(&program_call.work, reply))
    }

    fn forget_if_outdated(&self, program_call: &ProgramCall) -> Result<(), CallError> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let cached = cache.get(&program_call.key)?;
        if cached.is_some_and(|reply| self.is_outdated(program_call, &reply)) {
            cache.check_writable()?;
            cache.remove(&program_call.key)?;
        }
        Ok(())
    }

    pub fn count_program_reuse(&self, program_call: &ProgramCall) {
        // Only an exchange counts as a call of a model.
        if matches!(program_call.work, ProgramWork::Exchange { .. }) {
            self.counts.lock().reused += 1;
        }
    }

    async fn perform(
        &self,
        ProgramCall { key, work }: &ProgramCall,
        within: Option<&Allowance>,
    ) -> Result<Reply, CallError> {
        let programs = self.programs("a program")?;
        if let Some(cache) = &self.cache {
            cache.check_writable()?;
        }
        let perform = async || match programs.perform(work).await {
            Ok(text) => Ok(self.redacted(text)),
            Err(ProgramError::Failed(error)) => Err(CallError::Failed(self.redacted(error))),
            Err(error) => Err(error.into()),
        };
        let mut reply = Reply::default();
        if let ProgramWork::Exchange { model, request, .. } = work {
            reply.input_tokens = likely_tokens(&request.to_string());
            reply.output_tokens = model.max_tokens.into();
            let worst = one_call(reply.usage(), reply.dollars(model.price));
            let mut reserved = vec![self.allowance.reserve(worst).await?];
            if let Some(allowance) = within {
                reserved.push(allowance.reserve(worst).await?);
            }
            reply.text = perform().await?;
            reply.output_tokens = likely_tokens(&reply.text);
            reply.is_estimated = true;
            let cost = self.pay(reply.usage(), reply.dollars(model.price))?;
            for reservation in reserved {
                reservation.settle(cost);
            }
        } else {
            reply.text = perform().await?;
        }
        match &self.cache {
            Some(cache) => Ok(cache.put(key, reply)?),
            None => Ok(reply),
        }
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
