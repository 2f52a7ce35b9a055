//! Gets a reply for each call: from the cache, from an identical call in flight, or from the
//! server, within every limit. Never looks at what a prompt says, and never lets a key out.

mod attempts;
mod batch;
mod budget;
mod demand;
mod dispatch;
mod error;
mod exchange;
mod health;
mod in_flight;
mod keys;
mod model_server;
mod program_calls;
mod prompt_cache;
mod rate_limiter;
mod retry;
mod send;
mod served_models;
mod server_facts;
#[cfg(test)]
mod tests;
mod throttle;
mod transport;
mod weights_file;

pub use budget::{Allowance, Budget};
pub use dispatch::{Broker, Counts, Settings, raise_open_file_limit};
pub use error::CallError;
pub use health::EARLY_STOP_CALLS;
pub use keys::{HEADER_VARIABLE, Keys, is_familiar, origin};
pub use served_models::model_changed;
pub use transport::{client_builder, innermost_cause};
