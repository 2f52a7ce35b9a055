//! Carries out a study: gets a reply for each question, and takes each trial to its decision.
//! Never lets the order in which replies arrive reach a result.

mod asker;
mod blame;
mod conductor;
mod counterfactual;
mod grader;
mod injection;
mod opening;
mod outcome;
mod probe;
mod record;
mod replies;
mod responder;
mod rollback;
mod schedule;
mod simulated;

pub use asker::{Asker, Halt, Mode};
pub use conductor::{Conductor, OVER_BUDGET};
pub use counterfactual::Counterfactual;
pub use injection::Injection;
pub use opening::Opening;
pub use outcome::{Decided, Failed, Outcome, Spent, leader};
pub use record::record;
pub use replies::{Replies, ReplyLog};
pub use responder::{Completion, Query, Refusal, Responder};
pub use simulated::rehearse;
