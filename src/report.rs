//! Shows a stored run: tables, plots, pages, `explain`, `export`, `compare` and the viewer.

mod calibrate;
mod choose;
mod compare;
pub mod document;
pub mod explain;
mod export;
mod graded;
mod listed;
mod paper_table;
mod rewrite;
pub mod sections;
mod sweep_table;
mod transcript;
pub mod view;

pub use calibrate::calibrate;
pub use choose::{ChoiceRequest, choose};
pub use compare::compare_runs;
pub use export::{ExportFormat, ExportTable, export};
pub use graded::graded_outlines;
pub use paper_table::{NamedRun, PaperFormat, TableRequest, paper_table};
pub use rewrite::rewrite_report;
pub use sweep_table::SweepTable;
