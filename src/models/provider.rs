//! What each provider is sent, and what its responses mean. Never reads the environment or opens
//! a connection: the broker does that. A provider is one file that implements [`ApiDialect`].

mod address;
mod anthropic;
mod batches;
mod call;
mod dialect;
mod error;
mod error_message;
mod finish_reason;
mod flex;
mod functions;
mod gemini;
mod json;
mod ollama;
mod openai;
mod openai_usage;
mod opening;
mod openrouter;
mod prompt_cache;
mod reasoning_echo;
mod responses;
mod schema;
#[cfg(test)]
pub mod tests;

pub use address::{base_url, is_loopback, join_url, keyed_url};
pub use batches::{BatchDialect, ResultsLocation, plain_id};
pub use call::{Call, Delivery};
pub use dialect::{PROVIDERS, dialect};
pub use error::ProviderError;
pub use opening::{Opening, Position, Prefix, PrefixKey, prefixes_of};
pub use prompt_cache::{CacheStyle, MIN_CACHED_TOKENS, WRITE_SURCHARGE};
pub use responses::is_default_for_tools;
