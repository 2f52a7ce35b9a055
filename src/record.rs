//! What a run stores, and the directories and bundles that hold it. Never evaluates anything.

mod bundle;
mod call_key;
mod directory;
mod estimate;
pub mod files;
mod injection;
mod inputs;
mod manifest;
mod metadata;
mod plot;
mod reply;
pub mod scratch;
mod section;
mod selection;
mod setup;
mod table;
mod turn;
mod version;

pub use bundle::{Bundle, REPORTS, is_bundle, pack};
pub use call_key::CallKey;
pub use directory::{Directory, Occupied, PARTIAL_REPORT, move_files};
pub use estimate::Estimate;
pub use injection::{Injection, InjectionPosition};
pub use inputs::Inputs;
pub use manifest::{MANIFEST, Manifest, READER, STATISTICS};
pub use metadata::{METADATA, Metadata};
pub use plot::{LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Series};
pub use reply::{Alternative, Finish, Reply, Served, TokenLogprob, ToolCall, ToolUse, Usage};
pub use section::{Block, Browser, Section};
pub use selection::{Override, Selection, Shard};
pub use setup::{StatedClaim, Trial};
pub use table::{Table, TableCell};
pub use turn::{Role, Turn};
pub use version::versioned;
