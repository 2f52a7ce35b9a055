//! What can go wrong with a stored file, and what to do about it.

use std::path::PathBuf;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use the {what} `{}`: {reason}", path.display())]
    Unusable { what: &'static str, path: PathBuf, reason: String },
    #[error("the {what} `{}` is damaged: {reason}", path.display())]
    Damaged { what: &'static str, path: PathBuf, reason: String },
    #[error("line {line} of the ledger `{}` is damaged, so what the budget has left is unknown", path.display())]
    Unaccounted { path: PathBuf, line: usize },
    #[error("the {what} `{}` has format version {found}, but this cider reads up to {known}", path.display())]
    Newer { what: &'static str, path: PathBuf, found: u32, known: u32 },
}

impl StoreError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Unusable { .. } => {
                "check that the directory is writable and the disk is not full"
            }
            Self::Damaged { .. } => {
                "move the file away to start from scratch; what it held will be lost"
            }
            Self::Unaccounted { .. } => {
                "restore the file, or delete it and set `budget` to what may still be spent"
            }
            Self::Newer { .. } => "upgrade cider, or use another directory",
        }
    }
}
