//! What a run stores, and the directories and bundles that hold it. Never evaluates anything.

mod blocks;
mod bundle;
mod call_key;
mod changes;
mod checksum;
mod claim;
pub mod credentials;
mod directory;
mod episode_digest;
mod estimate;
mod figures;
pub mod files;
mod fit;
mod injection;
mod inputs;
mod journal;
mod manifest;
mod message;
mod message_set;
mod metadata;
mod omitted;
mod origin;
mod outline;
mod output;
mod plot;
mod predictions;
mod publish;
mod record_file;
mod reply;
mod result;
mod scan;
pub mod scratch;
mod section;
mod selection;
mod setup;
mod stored_replies;
mod stored_run;
mod table;
mod tally;
mod transcript;
mod trouble;
mod turn;
mod version;

pub use blocks::{StopRule, TaskBlocks};
pub use bundle::{
    Bundle, BundleEntry, EARLIER_REPLIES, STANDALONE_REPORTS, is_bundle, write_bundle,
};
pub use call_key::CallKey;
pub use changes::{STANDARD_SETTING, SettingSummary};
pub use checksum::{Checksum, ChecksummedFile};
pub use claim::{Claim, Relation, SAME_COST_VOTE, Side, StatedClaim};
pub use directory::{REGRADED, RunDirectory};
pub use episode_digest::EpisodeDigest;
pub use estimate::Estimate;
pub use figures::{
    ALPHA, BestCell, CellFigures, ClaimTest, ClaimVerdict, Figure, FigureRow, Figures, Findings,
    PairedTest, SampleSize, TestedDifference,
};
pub use fit::{FITS, FitFigure, FitRecord, FitRecords, FitSetup, FitTrial};
pub use injection::{Injection, InjectionPosition};
pub use inputs::{Dataset, Inputs, parse_tasks};
pub use journal::Journal;
pub use manifest::{FORMAT_VERSION, INPUTS, MANIFEST, Manifest, RELEASE};
pub use message::{
    IMPUTED_CONFIDENCE, LostReply, NO_ANSWER, NOT_RECORDED, Provenance, RecordedCall,
    RecordedMessage, RecordedReading, RecordedRequest,
};
pub use message_set::MessageSet;
pub use metadata::{METADATA, RunMetadata};
pub use omitted::is_default;
pub use origin::ReplyOrigin;
pub use outline::{Event, LossKind, Outline, changes_of_grade};
pub use output::{OutputFolder, Overwrite, write_output};
pub use plot::{LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Series};
pub use predictions::{PREDICTIONS, Prediction};
pub use publish::{UNDER_WAY, finish_publishing, holds_a_run, is_under_way};
pub use record_file::{
    FramePlace, INDEX, RECORDS, RecordBatch, RecordBatchBuilder, RecordReader, RecordWriter,
    push_json_line, read_index, salvage_calls,
};
pub use reply::{
    Alternative, Finish, Reply, Served, TOOL_ERROR, TokenLogprob, ToolCall, ToolUse, Usage,
    is_tool_error,
};
pub use result::{
    Cost, GRADER_PURPOSE, Grade, GraderVerdict, Record, RecordedDecision, RecordedEnding,
    RecordedFailure, RecordedScore, RecordedTerm, SideCalls,
};
pub use scan::{SCAN_PURPOSE, ScanField, ScanFieldKind, ScanSetup};
pub use section::{Block, Browser, Section};
pub use selection::{Override, Positions, Selection, Shard, TrialGrid};
pub use setup::{
    ArmSetup, CellSetup, MetricSetup, ModelOrigin, ModelSetup, Params, Setup, Trial, params_label,
    qualified,
};
pub use stored_replies::StoredReplies;
pub use stored_run::{AGGREGATE, FIGURES, MigratedParts, OpenRun, StoredRun, salvage_replies};
pub use table::{Table, TableCell};
pub use tally::{ArmTally, BatchTally, CHARTED_CELLS, ConfidenceBin, ModelTally, RunBill, Tallier};
pub use transcript::RecordedTranscript;
pub use trouble::{TROUBLE_KINDS, TroubleCounts, TroubleKind};
pub use turn::{Role, Turn, chat_messages};
pub use version::{damaged, too_new, versioned};
