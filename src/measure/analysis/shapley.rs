//! Each agent's Shapley share of the accuracy of a plurality of private answers.

mod table;
mod values;

use std::sync::Arc;

use super::panel::{check_rows, is_chosen, private_answers};
use super::{Analysis, Listing};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::{Name, Setting};
use crate::measure::Outcome;
use crate::record::Findings;

const MAX_ORDERS: usize = 100_000;

pub struct ShapleyAnalysis;

/// A private answer that could be read and graded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GradedVote {
    /// The position of the first agent that gave this answer to the task.
    answer: usize,
    is_right: bool,
}

/// The vote of each agent that answered a task in private.
type VotesByAgent = Vec<(Name, Option<GradedVote>)>;

impl Analysis for ShapleyAnalysis {
    const NAME: &str = "shapley";
    const SIGNATURE: &str = "shapley(rows?: [Text], orders?: Count) -> Analysis";
    const DOC: &str = "Each agent's contribution to the accuracy of a plurality of private answers, with no further call. It \
         is exact for up to six agents, and samples `orders` (512) above that.";
    const EXAMPLE: &str = "analyses: [shapley(rows: [council])]";

    type Observation = VotesByAgent;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        let orders = setting.get("orders").as_count();
        if orders.is_some_and(|orders| !(2..=MAX_ORDERS).contains(&orders)) {
            let message = format!("`orders` must be from 2 to {MAX_ORDERS}");
            return Err(Box::new(Diagnostic::new(Code::Limit, setting.span, message)));
        }
        check_rows(setting, cell, &["rows"])
    }

    fn observe(setting: &Setting, study: &Study, outcome: &Outcome) -> Option<Self::Observation> {
        let (cell, _, _) = study.locate(outcome.trial);
        let is_graded = outcome.decided()?.correct.is_some();
        if !is_graded || !is_chosen(setting, cell, outcome.trial.arm) {
            return None;
        }
        let messages: Vec<_> = private_answers(outcome).collect();
        if messages.is_empty() {
            return None;
        }
        let reader = &outcome.deliberation.as_ref()?.context.reader;
        let grade = |answer: &Arc<str>| {
            let is_same = |given: &Arc<str>| given == answer || reader.agree(given, answer);
            let first =
                messages.iter().position(|message| message.answer().is_some_and(is_same))?;
            Some(GradedVote { answer: first, is_right: outcome.is_right(answer)? })
        };
        let mut votes = Vec::new();
        for message in &messages {
            votes.push((message.agent.name.clone(), message.answer().and_then(grade)));
        }
        Some(votes)
    }

    fn report(study: &Study, listings: &[Listing<VotesByAgent>]) -> Findings {
        table::report(study, listings)
    }
}
