//! What stands around the language: importers, the reference, editors, servers and the library's
//! API. Never prints, and never exits.

pub mod deliberator;
mod guard;
pub mod import;
pub mod lsp;
pub mod mlflow;
pub mod reference;
pub mod serve;
pub mod shell;
pub mod slurm;
mod token;

pub use guard::guarded_viewer;
pub use token::Token;
