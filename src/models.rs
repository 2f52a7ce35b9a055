//! Gets replies from models: the providers, programs, the cache and the broker. Never looks at what a prompt
//! says, and never lets a key out.

mod asker;
pub mod broker;
mod call_options;
mod conversation;
pub mod openings;
pub mod programs;
pub mod provider;
pub mod repair;
pub mod simulated;
pub mod store;
mod tools;
mod unanswered;

pub use asker::{AskError, AskMode, Asker, CUT_SHORT, EarlierReplies, SideWork, StoredConventions};
pub use call_options::{CallOptions, DEFAULT_CACHE};
pub use conversation::{call_for, exchange, program_request};
pub use unanswered::{KEEP_GOING, why_no_answer};
