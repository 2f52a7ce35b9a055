//! Turns one file's records into rows, by the layout of the first.

use std::sync::Arc;

use serde_json::Value;

use super::cell::Cells;
use super::layout::PublishedLayout;
use super::load::{CONTAINERS, LoadSummary};
use super::records::RecordStream;
use super::review::Reviewer;
use super::source::FileBytes;
use super::{
    Columns, FORMATS, LoadOptions, TaskRow, cell, column_name, common, native, quoted, records,
    review, table,
};
use crate::answer::{AnswerKind, OpenAnswers, without_labels};
use crate::diagnostic::{ErrorList, ErrorMessage, count};

/// A column that this many records lack is taken to be absent from the file.
const RECORDS_SEEN_FIRST: usize = 20;
const MAX_OBJECTIONS: usize = 20;

pub struct Converter<'a> {
    options: &'a LoadOptions,
    stem: String,
    /// A benchmark that needs more than a mapping, or `common`.
    native: &'a str,
    layout: Option<&'static PublishedLayout>,
    /// The user's mapping, over the layout's.
    columns: Columns,
    has_semicolons: bool,
    /// Whether its rows may belong to several datasets.
    pub has_dataset_column: bool,
    notices: ErrorList,
    /// Signs that the file is misread. Each is kept once, with the first row that shows it.
    objections: Vec<ErrorMessage>,
    /// The first row, as long as no row has had an answer.
    first_row_without_answer: Option<TaskRow>,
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
        source: &FileBytes,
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
        let mut seen: Vec<_> = records.by_ref().take(RECORDS_SEEN_FIRST).collect();
        let mut converter = Self {
            options,
            stem: path.file_stem().and_then(|stem| stem.to_str()).unwrap_or(name).into(),
            native: named.unwrap_or("common"),
            layout: None,
            columns: options.columns.clone(),
            has_semicolons,
            has_dataset_column: options.columns.maps("dataset"),
            notices: ErrorList::default(),
            objections: Vec::new(),
            first_row_without_answer: None,
            blanks: None,
        };
        if let Some((line, first)) = seen.iter().flatten().next() {
            converter.has_dataset_column |= first.has(&["dataset"]);
            if named.is_none() {
                converter.recognise(first);
            }
            let readable: Vec<&Cells> = seen.iter().flatten().map(|(_, cells)| cells).collect();
            converter.require_columns(&readable).map_err(|problem| problem.at(*line))?;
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
            None if self.native == "common" && !given.maps("choices") => {
                // Such as `opt_a` to `opt_d`, beside an answer that is a letter.
                let options = review::options(first.0.keys());
                let is_lettered =
                    |name: &String| name.ends_with(|letter: char| letter.is_ascii_lowercase());
                let is_label = first
                    .0
                    .get("answer")
                    .and_then(Value::as_str)
                    .is_some_and(|answer| answer.trim().len() == 1);
                let has_choices = first.has(&["choices"]) || first.has(&["options"]);
                if options.len() > 1 && options.iter().all(is_lettered) && is_label && !has_choices
                {
                    drop(self.columns.add("choices", options));
                }
            }
            _ => {}
        }
        if let Some(column) = layout.and_then(|layout| layout.omitted_documents(first)) {
            let message = format!(
                "the documents in `{column}` are left out, so the questions are asked from memory"
            );
            self.notices.push(
                ErrorMessage::new(message)
                    .help("to deal them to agents, map their texts to `evidence`"),
            );
        }
        self.layout = layout;
    }

    fn reviewer(&self) -> Reviewer<'_> {
        Reviewer { dialect: self.options.dialect, columns: &self.options.columns }
    }

    /// Fails once for the whole file if a column is missing, instead of once for each row.
    fn require_columns(&self, records: &[&Cells]) -> Result<(), ErrorMessage> {
        let has_question =
            self.columns.maps("question") || records.iter().any(|cells| cells.has(&["question"]));
        if let Some(error) = self.reviewer().absent_column(records) {
            return Err(error);
        }
        match records.first() {
            Some(first) if self.native == "common" && !has_question => {
                Err(self.reviewer().not_understood(first))
            }
            _ => Ok(()),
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
        let own_answers = self.map(&mut cells)?;
        let is_text_or_position = !cells.has(&["answer_index"]);
        let answer = cells
            .0
            .get("answer")
            .filter(|answer| !answer.is_string() && is_text_or_position)
            .cloned();
        let mut row = common::row(&mut cells, index + 1, &self.stem)?;
        self.review(&row, &cells, answer, line);
        Arc::make_mut(&mut row.gold).metadata = common::metadata(cells)?;
        if let Some(answers) =
            self.options.answers.or(own_answers).filter(|_| row.task.kind.is_open())
        {
            Arc::make_mut(&mut row.task).kind = AnswerKind::Open(answers);
        }
        if row.gold.answer.is_none() && self.columns.maps_gold() {
            self.blanks.get_or_insert(BlankAnswers { first_line: line, count: 0 }).count += 1;
        }
        if index == 0 || row.gold.answer.is_some() {
            self.first_row_without_answer = row.gold.answer.is_none().then(|| row.clone());
        }
        Ok(Some(row))
    }

    /// Applies the mapping, and gives the kind of answers that the row or its layout names.
    fn map(&self, cells: &mut Cells) -> Result<Option<OpenAnswers>, ErrorMessage> {
        if !self.columns.is_empty() {
            self.columns.apply(cells)?;
            if self.native == "common" && cells.0.get("answer").is_some_and(native::is_worked) {
                native::gsm8k(cells)?;
            }
        }
        if self.columns.maps("choices") && !cells.0["choices"].is_object() {
            let choices = cells.texts("choices")?;
            cells.set("choices", without_labels(&choices).unwrap_or(choices));
        } else if let Some(choices) = self.layout.and_then(PublishedLayout::fixed_choices) {
            cells.set("choices", choices.to_vec());
        }
        let named = cells.0.get("answers").and_then(|named| OpenAnswers::named(named.as_str()?));
        if named.is_some() {
            cells.take("answers");
        }
        Ok(named.or(self.layout.map(|layout| layout.answers)))
    }

    fn review(&mut self, row: &TaskRow, unread: &Cells, answer: Option<Value>, line: usize) {
        if self.has_semicolons
            && let Some(notice) = row.gold.answer.as_deref().and_then(table::decimal_comma)
        {
            self.has_semicolons = false;
            self.notices.push(notice.at(line));
        }
        let is_shown = |name: &str| self.options.shown.iter().any(|key| column_name(key) == name);
        let mut found = self.reviewer().dropped(unread, is_shown, row);
        let may_be_ambiguous = self.native == "common"
            && self.options.answers.is_none_or(|answers| answers == OpenAnswers::Text);
        if may_be_ambiguous
            && let Some(answer) = answer
            && let Some(objection) = self.reviewer().ambiguous_gold(&answer, row)
        {
            found.push(objection);
        }
        for objection in found {
            if self.objections.len() < MAX_OBJECTIONS
                && self.objections.iter().all(|known| known.message != objection.message)
            {
                self.objections.push(objection.at(line));
            }
        }
    }

    pub fn take_summary(&mut self, records: usize) -> LoadSummary {
        let overlooked =
            self.first_row_without_answer.as_ref().filter(|_| self.objections.is_empty());
        let overlooked = overlooked.and_then(|row| self.reviewer().overlooked_answer(row));
        let mut notices = std::mem::take(&mut self.notices).finish();
        let blanks = self.blanks.take().map(|blanks| {
            let rows = count(blanks.count, "row");
            let message =
                format!("the answer is empty in {rows}, from here on, which will not be graded");
            ErrorMessage::new(message).at(blanks.first_line)
        });
        notices.extend(blanks.or(overlooked));
        LoadSummary { records, notices, objections: std::mem::take(&mut self.objections) }
    }
}
