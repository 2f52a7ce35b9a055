//! Tasks with their gold kept apart: file formats, benchmarks, splits and evidence deals. Never
//! touches the disk or the network; callers pass a stream in.

mod benchmark;
mod cell;
mod choices;
mod columns;
mod common;
mod convert;
mod deal;
mod decimal;
mod gold_leak;
mod json;
mod layout;
mod load;
mod mask;
mod names;
mod native;
mod nesting;
mod option_order;
mod parquet;
mod proposal;
mod reader;
mod records;
mod review;
mod row;
mod select;
mod settings;
mod several;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod transcripts;
mod units;
mod unmapped;

pub use benchmark::{BENCHMARKS, Benchmark};
pub use cell::column_name;
pub use columns::Columns;
pub use common::to_common_row;
pub use deal::{Board, Deal, Spread, icg};
pub use decimal::DecimalMark;
pub use gold_leak::{file_leaks_gold, leaking_columns, replies_leak_gold};
pub use json::read_objects;
pub use load::{FORMATS, LoadOptions, read_rows};
pub use option_order::{Shuffler, TasksBySeed, labels_before};
pub use proposal::MappingSyntax;
pub use reader::ReplyReader;
pub use row::{Gold, Step, Task, TaskRow, Unit};
pub use select::{PassedOver, Picked, Picker, Wanted, repeated_ids, show, split};
pub use settings::{AnswerSettings, Answers};
pub use text::{decode, quoted};
pub use transcripts::{
    ForeignAnswer, ForeignMessage, ForeignTranscript, ForeignTranscripts, TranscriptLimits,
};
pub use units::{
    first_askings, group_order, joined_units, numbered, plain_text, unit_numbers, units_of_episodes,
};
