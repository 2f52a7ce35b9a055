//! From a file's bytes to rows: picks the container, then the layout.

use std::sync::Arc;

use super::cell::Cells;
use super::convert::{Converter, SAMPLE_RECORDS};
use super::several::{DECIDING_ROWS, SeveralRight};
use super::source::FileBytes;
use super::{AnswerSettings, Columns, MappingSyntax, Picked, Picker};
use crate::diagnostic::{ErrorList, ErrorMessage, Stream};

/// What `format` may be: five containers, then the layouts of a row.
pub const FORMATS: [&str; 19] = [
    "jsonl",
    "json",
    "csv",
    "tsv",
    "parquet",
    "common",
    "mmlu_pro",
    "gsm8k",
    "math500",
    "truthfulqa_mc",
    "strategyqa",
    "medqa",
    "medmcqa",
    "medmcqa_from_0",
    "medmcqa_from_1",
    "aime2024",
    "musique",
    "silo_bench",
    "gpqa",
];
pub const CONTAINERS: usize = 5;
const MAX_ROWS_PAST_LIMIT: usize = 10_000;

/// How a file is to be read.
#[derive(Clone, Default)]
pub struct LoadOptions {
    pub format: Option<String>,
    pub columns: Columns,
    pub answers: AnswerSettings,
    /// The metadata that prompts may show.
    pub shown: Vec<String>,
    /// For a file that continues another, how many records came before it.
    pub earlier_rows: usize,
    pub dialect: MappingSyntax,
}

/// What the user should know, although the file was read.
#[derive(Debug, Default)]
pub struct LoadSummary {
    /// How many records were read.
    pub records: usize,
    pub notices: Vec<ErrorMessage>,
    /// Signs that it was misread. A caller refuses the file for any of them.
    pub objections: Vec<ErrorMessage>,
}

/// Offers a file's rows to `picker` until it is full. `name` gives the extension, and the stem that
/// names the dataset by default.
pub fn read_rows(
    name: &str,
    stream: Box<dyn Stream>,
    options: &LoadOptions,
    picker: &mut Picker,
) -> Result<LoadSummary, Vec<ErrorMessage>> {
    let source = FileBytes::new(stream).map_err(|error| vec![error])?;
    let mut several = survey(name, &source, options).map_err(|error| vec![error])?;
    let (mut converter, records) =
        Converter::open(name, &source, options).map_err(|error| vec![error])?;
    let file = Arc::<str>::from(name);
    let mut last_line = 0;
    let mut pick = |converter: &mut Converter, record: Record, index: usize| {
        let (line, cells) = record?;
        // Nested rows all have the line of their parent.
        let shares_line = std::mem::replace(&mut last_line, line) == line;
        let locate = |mut error: ErrorMessage| {
            if shares_line {
                error.message += &format!(", in row {}", index + 1);
            }
            error.at(line)
        };
        let Some(mut row) = converter.row(cells, index, line).map_err(locate)? else {
            return Ok(None);
        };
        several.apply(&mut row, options.dialect).map_err(locate)?;
        Ok(Some(Picked { row, file: file.clone(), line }))
    };
    let mut errors = ErrorList::default();
    let mut count = 0;
    let mut records = records.zip(options.earlier_rows..);
    for (record, index) in records.by_ref() {
        count += 1;
        match pick(&mut converter, record, index) {
            Ok(Some(picked)) => picker.offer(picked),
            Ok(None) => {}
            Err(error) => errors.push(error),
        }
        if picker.is_full() {
            break;
        }
    }
    if count == 0 {
        errors.push(ErrorMessage::new("the file has no rows"));
    }
    if !errors.is_empty() {
        return Err(errors.finish());
    }
    let summary = converter.take_summary(count);

    // Past the limit, rows are read only to say what it leaves out, and their faults do not count.
    let has_datasets = converter.has_dataset_column;
    for (record, index) in records.by_ref().take(MAX_ROWS_PAST_LIMIT) {
        if let Ok(Some(picked)) = pick(&mut converter, record, index) {
            picker.offer(picked);
        }
        if !has_datasets && !picker.passed_over.datasets.is_empty() {
            break;
        }
    }
    picker.passed_over.has_unread_rows |= has_datasets && records.next().is_some();
    Ok(summary)
}

type Record = Result<(usize, Cells), ErrorMessage>;

/// Reads the first rows ahead, to see which datasets have several right options. Their faults are
/// left for the reading proper.
fn survey(
    name: &str,
    source: &FileBytes,
    options: &LoadOptions,
) -> Result<SeveralRight, ErrorMessage> {
    let (mut converter, records) = Converter::open(name, source, options)?;
    let mut several = SeveralRight::default();
    let mut has_faults = false;
    for (index, record) in records.take(DECIDING_ROWS).enumerate() {
        match record.and_then(|(line, cells)| converter.row(cells, index, line)) {
            Ok(Some(row)) => several.note(&row),
            Ok(None) => {}
            Err(_) => has_faults = true,
        }
        let is_open = !several.has_choices() && !converter.has_dataset_column;
        if is_open && index >= SAMPLE_RECORDS && !options.answers.allows_several() {
            break;
        }
    }
    if options.answers.allows_several() && !several.has_choices() && !has_faults {
        return Err(ErrorMessage::new("`several` is for tasks with choices, and these have none")
            .help("map their `choices`; where any of several texts is right, map `aliases`"));
    }
    Ok(several)
}
