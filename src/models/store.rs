//! What must outlive a process: model replies, and the count of what was spent. Never holds a
//! prompt or a key, and never reads a format newer than its own.

mod batches;
mod cache;
mod call_locks;
mod contents;
mod disk;
mod error;
pub mod folders;
mod ledger;
#[cfg(test)]
mod tests;

pub use batches::PendingBatch;
pub use cache::Cache;
pub use call_locks::CallLock;
pub use contents::CachedModel;
pub use disk::Disk;
pub use error::StoreError;
pub use ledger::{Ledger, LedgerEntry, Spend};
