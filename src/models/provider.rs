//! What each provider is sent, and what its responses mean. Never reads the environment or opens
//! a connection: the broker does that. A provider is one file that implements [`ApiDialect`].

mod address;
mod anthropic;
mod batches;
mod call;
mod complaint;
mod dialect;
mod ending;
mod failure;
mod functions;
mod gemini;
mod json;
mod ollama;
mod openai;
mod openrouter;
#[cfg(test)]
pub mod tests;

pub use address::{base_url, join_url};
pub use batches::{BatchDialect, ResultsLocation, plain_id};
pub use call::{Call, Manner};
pub use dialect::{PROVIDERS, dialect};
pub use failure::ProviderError;
