//! Enters each attempt in the ledger before it is sent, and settles it after. A server bills a
//! request even if nobody waits for its reply.

use super::model_server::ModelServer;
use super::{Broker, CallError};
use crate::models::store::{LedgerEntry, Spend};
use crate::record::CallKey;

/// If the process dies before this is settled, the attempt stays in the ledger at its worst cost.
pub struct OpenAttempt<'a> {
    broker: &'a Broker,
    /// `None` for a program.
    server: Option<&'a ModelServer>,
    /// `None` once it is settled.
    entry: Option<LedgerEntry>,
}

impl Broker {
    pub(super) fn begin_attempt<'a>(
        &'a self,
        key: &CallKey,
        worst: Spend,
        server: Option<&'a ModelServer>,
    ) -> Result<OpenAttempt<'a>, CallError> {
        let entry = self.ledger.enter(key.short(), worst)?;
        Ok(OpenAttempt { broker: self, server, entry: Some(entry) })
    }
}

impl OpenAttempt<'_> {
    pub fn settle(mut self, cost: Spend) -> Result<(), CallError> {
        match self.entry.take() {
            Some(entry) => Ok(self.broker.ledger.settle(entry, cost)?),
            None => Ok(()),
        }
    }
}

/// An attempt is dropped unsettled when another call's error stops the run.
impl Drop for OpenAttempt<'_> {
    fn drop(&mut self) {
        let Some(entry) = self.entry.take() else { return };
        if self.server.is_none_or(|server| server.health.may_be_generating()) {
            self.broker.count_unanswered(entry.worst);
        } else {
            // A failure to write is ignored: the error that cancelled this attempt is the one to
            // report.
            self.broker.ledger.settle(entry, Spend::default()).ok();
        }
    }
}
