//! Whoever started a piece of work, and is told how it goes. Nothing but `cli` prints by itself.

use super::{Diagnostic, Error, Sources};

pub trait Console {
    /// Shows a result, as opposed to a remark.
    fn print(&self, text: &str) -> Result<(), Error>;

    fn note(&self, message: &str);

    fn warning(&self, message: &str);

    fn diagnostics(&self, sources: &Sources, diagnostics: &[Diagnostic]);
}
