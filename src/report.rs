//! Shows a stored run: tables, plots, pages, `explain`, `export`, `compare` and the viewer.

mod calibrate;
mod choose;
mod compare;
pub mod document;
pub mod explain;
mod export;
mod predictions;
pub mod sections;
mod sweep_table;
pub mod view;

pub use calibrate::calibrate;
pub use choose::choose;
pub use compare::compare;
pub use export::{Format, export};
pub use predictions::record;
pub use sweep_table::SweepTable;
