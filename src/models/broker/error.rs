//! Why a call has no reply, and the signal that stops all the others.

use tokio::sync::SetOnce;

use crate::diagnostic::Error;
use crate::models::store::StoreError;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum CallError {
    /// Fails the task that made the call, and no other.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Budget(String),
    #[error("the reply is not in the cache, and the run is offline")]
    Offline,
    /// Stops the run.
    #[error("{message}")]
    Fatal { message: String, help: String },
}

impl CallError {
    pub(super) fn fatal(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Fatal { message: message.into(), help: help.into() }
    }
}

impl From<StoreError> for CallError {
    fn from(error: StoreError) -> Self {
        Self::fatal(error.to_string(), error.help())
    }
}

/// Spreads the first fatal error to all the work that it guards.
#[derive(Default)]
pub struct StopSignal(SetOnce<CallError>);

impl StopSignal {
    pub async fn guard<T>(
        &self,
        work: impl Future<Output = Result<T, CallError>>,
    ) -> Result<T, CallError> {
        let result = tokio::select! {
            biased;
            error = self.0.wait() => return Err(error.clone()),
            result = work => result,
        };
        if let Err(error @ CallError::Fatal { .. }) = &result {
            self.raise(error);
        }
        result
    }

    pub fn raise(&self, error: &CallError) {
        self.0.set(error.clone()).ok();
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Fatal { message, help } => Self::wrong(message).help(help),
            other => Self::wrong(other.to_string()),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        CallError::from(error).into()
    }
}
