//! Turns one file's records into rows, by the layout of the first.

mod answers;

use std::sync::Arc;

use super::cell::Cells;
use super::layout::{PublishedLayout, implied_columns};
use super::load::{CONTAINERS, LoadSummary};
use super::mask::GoldStyles;
use super::proposal::Proposer;
use super::records::RecordStream;
use super::source::FileBytes;
use super::unmapped::{self, Mapped, Unmapped};
use super::{
    AnswerSettings, Columns, FORMATS, LoadOptions, TaskRow, cell, choices, common, native, quoted,
    records, review,
};
use crate::diagnostic::{ErrorList, ErrorMessage, count};

/// The records that messages go by. A column that they all lack is taken to be absent from the file.
pub const SAMPLE_RECORDS: usize = 20;

pub struct Converter<'a> {
    options: &'a LoadOptions,
    source: &'a FileBytes,
    /// The kind of file, such as `csv`.
    container: Option<String>,
    stem: String,
    /// A benchmark that needs more than a mapping, or `common`.
    native: &'a str,
    layout: Option<&'static PublishedLayout>,
    /// The user's mapping, over the layout's.
    columns: Columns,
    /// The paths that are shown, or that the layout is asked without.
    accounted_for: Vec<String>,
    /// Those, and the paths of the mapping.
    mapped: Mapped,
    samples: Vec<Cells>,
    has_semicolons: bool,
    /// Whether its rows may belong to several datasets.
    pub has_dataset_column: bool,
    notices: ErrorList,
    /// The first row's objection to an answer that could be meant in two ways.
    ambiguous_answer: Option<ErrorMessage>,
    unmapped: Vec<Unmapped>,
    first_unmapped_line: Option<usize>,
    /// Read ahead only when a row needs it.
    gold_styles: Option<GoldStyles>,
    has_answers: bool,
    blanks: Option<BlankAnswers>,
}

/// The rows whose mapped answer is empty.
struct BlankAnswers {
    first_line: usize,
    count: usize,
}

impl<'a> Converter<'a> {
    /// Picks the container, then the layout by the first records.
    pub fn open(
        name: &str,
        source: &'a FileBytes,
        options: &'a LoadOptions,
    ) -> Result<(Self, RecordStream), ErrorMessage> {
        let path = records::plain_name(name);
        let extension =
            path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        let (container, named) = match options.format.as_deref() {
            None => (extension.as_deref(), None),
            Some(format) if FORMATS[..CONTAINERS].contains(&format) => (Some(format), None),
            Some(format) if FORMATS.contains(&format) => (extension.as_deref(), Some(format)),
            Some(format) => {
                let problem = ErrorMessage::new(format!("unknown format {}", quoted(format)));
                return Err(problem.help(format!("the formats are {}", FORMATS.join(", "))));
            }
        };
        let records::Container { mut records, has_semicolons } =
            records::open(source, container, &options.columns)?;
        let mut seen: Vec<_> = records.by_ref().take(SAMPLE_RECORDS).collect();
        let mut converter = Self {
            options,
            source,
            container: container.map(str::to_owned),
            stem: path.file_stem().and_then(|stem| stem.to_str()).unwrap_or(name).into(),
            native: named.unwrap_or("common"),
            layout: None,
            columns: options.columns.clone(),
            accounted_for: Vec::new(),
            mapped: Mapped::default(),
            samples: seen.iter().flatten().map(|(_, cells)| cells.clone()).collect(),
            has_semicolons,
            has_dataset_column: options.columns.maps("dataset"),
            notices: ErrorList::default(),
            ambiguous_answer: None,
            unmapped: Vec::new(),
            first_unmapped_line: None,
            gold_styles: None,
            has_answers: false,
            blanks: None,
        };
        let first = seen.iter().flatten().next();
        let first_line = first.map_or(1, |(line, _)| *line);
        if let Some((_, first)) = first {
            converter.has_dataset_column |= first.has(&["dataset"]);
            if named.is_none() {
                converter.recognise(first);
            }
        }
        if converter.native == "medmcqa" {
            // Its column `cop` holds the right option. A 0 or a 4 shows what that counts from.
            let cop = |(_, cells): &(usize, Cells)| cell::integer(cells.0.get("cop")?, "cop").ok();
            let mut right_options: Vec<i64> = seen.iter().flatten().filter_map(cop).collect();
            let mut is_settled = right_options.contains(&0) || right_options.contains(&4);
            while !is_settled && let Some(record) = records.next() {
                if let Some(right_option) = record.as_ref().ok().and_then(cop) {
                    right_options.push(right_option);
                }
                is_settled = matches!(right_options.last(), Some(0 | 4));
                seen.push(record);
            }
            converter.native = native::medmcqa_layout(&right_options)?;
        }
        converter.account_for_columns();
        review::require_columns(&converter.proposer()).map_err(|problem| problem.at(first_line))?;
        Ok((converter, Box::new(seen.into_iter().chain(records))))
    }

    fn recognise(&mut self, first: &Cells) {
        let given = &self.options.columns;
        if !given.maps("question") && !given.maps("choices") && !given.maps_gold() {
            self.native = native::recognise(first);
        }
        let layout = PublishedLayout::of(first).filter(|_| self.native == "common");
        match layout {
            Some(layout) => self.columns = given.over(&layout.columns()),
            None if self.native == "common" => self.columns = given.over(&implied_columns(first)),
            None => {}
        }
        if let Some(column) = layout.and_then(|layout| layout.omitted_documents(first)) {
            let message = format!(
                "the documents in `{column}` are left out, so the questions are asked from memory"
            );
            self.notices.push(
                ErrorMessage::new(message)
                    .help("to divide them among agents, map their texts to `evidence`"),
            );
        }
        self.layout = layout;
    }

    fn account_for_columns(&mut self) {
        let mut paths: Vec<&str> = native::left_out(self.native).split_whitespace().collect();
        if let Some(layout) = self.layout {
            paths.extend(layout.left_out.split_whitespace());
            paths.extend(layout.documents);
        }
        paths.extend(self.options.shown.iter().map(String::as_str));
        self.accounted_for = paths.iter().map(|path| (*path).to_owned()).collect();
        self.mapped = Mapped::new(self.columns.paths().chain(paths));
    }

    fn proposer(&self) -> Proposer<'_> {
        Proposer {
            syntax: self.options.dialect,
            given: &self.options.columns,
            in_force: &self.columns,
            accounted_for: &self.accounted_for,
            samples: &self.samples,
            is_common: self.native == "common",
        }
    }

    /// `None` for a row that is left out.
    pub fn row(
        &mut self,
        cells: Cells,
        index: usize,
        line: usize,
    ) -> Result<Option<TaskRow>, ErrorMessage> {
        let mut notify = |notice: ErrorMessage| self.notices.push(notice.at(line));
        let Some(mut cells) =
            native::rewrite(self.native, cells, (&self.stem, index), &mut notify)?
        else {
            return Ok(None);
        };
        self.map(&mut cells)?;
        let own = AnswerSettings::of_row(&mut cells)?;
        let choices = choices::read(&mut cells)?;
        self.read_mask(&mut cells, &choices)?;
        let written_answer = self.written_answer(&mut cells);
        let names_dataset = cells.has(&["dataset"]);
        let mut row = common::row(&mut cells, choices, index + 1, &self.stem)?;
        if self.options.answers.allows_several() || own.allows_several() {
            row.allow_several();
        }
        if row.task.kind.is_open() {
            self.set_comparison(&mut row, &own);
            // A number in JSON has a point, whatever the texts beside it have.
            if written_answer.as_ref().is_none_or(|answer| !answer.is_number()) {
                self.settle_decimals(&mut row, &own, names_dataset, line);
            }
        }
        if let Some(answer) = written_answer {
            self.look_for_ambiguity(&answer, &row, line);
        }
        self.look_for_unmapped(&cells, &row, line);
        Arc::make_mut(&mut row.gold).metadata = common::metadata(cells);
        self.has_answers |= row.gold.answer.is_some();
        if row.gold.answer.is_none() && self.columns.maps_gold() {
            self.blanks.get_or_insert(BlankAnswers { first_line: line, count: 0 }).count += 1;
        }
        Ok(Some(row))
    }

    fn map(&self, cells: &mut Cells) -> Result<(), ErrorMessage> {
        if !self.columns.is_empty() {
            self.columns.apply(cells)?;
            if self.native == "common" && cells.0.get("answer").is_some_and(native::is_worked) {
                native::gsm8k(cells)?;
            }
        }
        if self.columns.gold_path() == Some("solution") && !self.options.columns.maps_gold() {
            native::unbox(cells)?;
        }
        if let Some(layout) = self.layout
            && !layout.choices.is_empty()
            && !self.columns.maps("choices")
        {
            cells.set("choices", layout.choices);
        }
        Ok(())
    }

    /// `unread` holds the cells that become metadata.
    fn look_for_unmapped(&mut self, unread: &Cells, row: &TaskRow, line: usize) {
        let mut found = Vec::new();
        if row.task.kind.is_open() {
            found = self.mapped.unmapped_options(unread, row.gold.answer.as_deref());
        }
        let cells = unread
            .0
            .iter()
            .filter_map(|(name, value)| Some((self.columns.name_in_file(name)?, value)));
        found.extend(self.mapped.unmapped(cells, &row.task));
        if !found.is_empty() {
            self.first_unmapped_line.get_or_insert(line);
        }
        unmapped::add_new(&mut self.unmapped, found);
    }

    pub fn take_summary(&mut self, records: usize) -> LoadSummary {
        let proposer = self.proposer();
        let unmapped = review::unmapped_columns(&proposer, &self.unmapped);
        let unmapped =
            unmapped.map(|error| ErrorMessage { line: self.first_unmapped_line, ..error });
        let objections: Vec<_> =
            unmapped.into_iter().chain(self.ambiguous_answer.clone()).collect();
        let may_overlook = !self.has_answers && objections.is_empty();
        let overlooked = may_overlook.then(|| review::overlooked_answer(&proposer)).flatten();
        let mut notices = std::mem::take(&mut self.notices).finish();
        let blanks = self.blanks.take().map(|blanks| {
            let rows = count(blanks.count, "row");
            let message =
                format!("the answer is empty in {rows}, from here on, which will not be graded");
            ErrorMessage::new(message).at(blanks.first_line)
        });
        notices.extend(blanks.or(overlooked));
        LoadSummary { records, notices, objections }
    }
}
