//! Proposes a mapping for a file's columns. It holds only what is sure, and the help lists the
//! other columns with a sample, for the user to decide.

use serde_json::Value;

use super::cell::{self, Cells};
use super::columns::{as_path, find};
use super::mask::Mask;
use super::unmapped::{self, Content, MAX_REPORTED, Mapped, Unmapped};
use super::{Columns, Task, choices, names, quoted};
use crate::diagnostic::quoted_list;

/// How a mapping is written where the file was named.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MappingSyntax {
    #[default]
    Language,
    CommandLine,
}

impl MappingSyntax {
    pub fn mapping(self, columns: &Columns) -> String {
        match self {
            Self::Language => format!("`{columns}`"),
            Self::CommandLine => format!("`{}`", columns.as_flags()),
        }
    }

    /// An argument of `load`, or its flag.
    pub fn setting(self, name: &str, value: &str) -> String {
        match self {
            Self::Language => format!("`{name}: \"{value}\"`"),
            Self::CommandLine => format!("`--{name} {value}`"),
        }
    }

    /// One field, to be added to a mapping.
    fn field(self, field: &str, paths: Vec<String>) -> String {
        let columns = Columns::default().with(field, paths);
        match self {
            Self::Language => format!("`{}`", columns.as_fields()),
            Self::CommandLine => self.mapping(&columns),
        }
    }
}

pub struct Proposer<'a> {
    pub syntax: MappingSyntax,
    /// The user's mapping, which a proposal adds to.
    pub given: &'a Columns,
    /// The user's mapping over that of the file's layout.
    pub in_force: &'a Columns,
    /// The paths that are accounted for without a mapping.
    pub accounted_for: &'a [String],
    /// The file's first records.
    pub samples: &'a [Cells],
    /// False for a benchmark whose own code finds its choices and its gold.
    pub is_common: bool,
}

impl Proposer<'_> {
    /// The help for a file that is refused. `found` is what its rows have left unmapped.
    pub fn help(&self, found: &[Unmapped]) -> String {
        let mut additions = Columns::default();
        let question = self.question();
        let mut found = found.to_vec();
        if !self.has_question() {
            found = self.unmapped_in_samples();
        }
        let passages = found.iter().filter(|found| is_sure_passage(found));
        let is_list =
            |found: &&Unmapped| self.values(&found.column).iter().any(|value| value.is_array());
        let list_of_passages = passages.clone().find(is_list);
        let as_evidence =
            list_of_passages.map(|found| self.syntax.field("evidence", vec![found.path.clone()]));
        let mut parts: Vec<String> = passages.map(|found| found.path.clone()).collect();
        parts.retain(|path| !question.contains(path));
        if !question.is_empty() && (!parts.is_empty() || !self.has_question()) {
            parts.extend(question.iter().cloned());
            additions = additions.with("question", parts);
        }
        if self.is_common {
            additions = self.with_choices(additions, &found);
            additions = self.with_gold(additions);
        }

        let proposed = additions.over(self.given);
        let mapping = self.syntax.mapping(&proposed);
        let is_placed = |path: &str| proposed.paths().any(|mapped| is_same_column(mapped, path));
        found.retain(|found| !is_placed(&found.path) && !is_placed(&found.column));
        let mut sentences = Vec::new();
        if question.is_empty() {
            sentences.push(self.ask_for_question());
            additions = Columns::default();
            found.clear();
        } else if !additions.is_empty() {
            let verb = if found.is_empty() { "write" } else { "start from" };
            sentences.push(format!("{verb} {mapping}"));
            if let Some(field) = as_evidence {
                sentences
                    .push(format!("to divide the passages among the agents instead, use {field}"));
            }
        }
        sentences.extend(self.ask_about(&found));
        if !question.is_empty() {
            sentences.extend(self.ask_about_gold(&additions));
        }
        sentences.extend(self.other_columns(&additions.over(self.in_force), &found));
        sentences.join("; ")
    }

    /// The user's mapping with one field changed.
    pub fn mapping_with(&self, field: &str, column: &str) -> String {
        let addition = Columns::default().with(field, vec![column.to_owned()]);
        self.syntax.mapping(&addition.over(self.given))
    }

    pub fn has_question(&self) -> bool {
        !self.is_common || self.in_force.maps("question") || self.has_column("question")
    }

    fn has_column(&self, name: &str) -> bool {
        self.samples.iter().any(|cells| cells.has(&[name]))
    }

    /// The columns of the first record.
    fn columns(&self) -> Vec<&String> {
        self.samples.first().map(|cells| cells.0.keys().collect()).unwrap_or_default()
    }

    /// What the samples hold in a column, without the blanks.
    fn values(&self, path: &str) -> Vec<Value> {
        let all = self.samples.iter().filter_map(|cells| find(cells, path));
        all.filter(|value| !cell::is_blank(value)).collect()
    }

    fn are_all_texts(&self, column: &str, test: impl Fn(&str) -> bool) -> bool {
        let values = self.values(column);
        !values.is_empty() && values.iter().all(|value| value.as_str().is_some_and(&test))
    }

    /// The columns that have one of these names, in the order of the names.
    fn named(&self, list: &str) -> Vec<&String> {
        let columns = self.columns();
        let with_name = |name: &str| columns.iter().copied().find(|it| names::plain(it) == name);
        list.split_whitespace().filter_map(with_name).collect()
    }

    /// The columns of the question, or none if that is not sure.
    fn question(&self) -> Vec<String> {
        if self.in_force.maps("question") {
            return self.in_force.paths_of("question").to_vec();
        }
        if self.has_column("question") {
            return vec!["question".into()];
        }
        let mut named = self.named(names::QUESTIONS).into_iter();
        if let Some(column) = named.find(|column| self.are_all_texts(column, |_| true)) {
            return vec![column.clone()];
        }
        let mut asking = self.columns();
        asking
            .retain(|column| self.are_all_texts(column, |text| text.trim().ends_with(['?', '？'])));
        if let [only] = asking[..] { vec![only.clone()] } else { Vec::new() }
    }

    /// What the samples leave unmapped, for a file that gave no rows to look at.
    pub fn unmapped_in_samples(&self) -> Vec<Unmapped> {
        // The rows would have taken these as fields.
        let fields = ["choices", "options", "answer", "aliases", "evidence", "steps", "id"];
        let accounted_for = self.accounted_for.iter().map(String::as_str);
        let mapped = Mapped::new(self.in_force.paths().chain(accounted_for).chain(fields));
        let mut found: Vec<Unmapped> = Vec::new();
        for cells in self.samples {
            let mut cells = cells.clone();
            // Only the taking of their cells matters here.
            drop(choices::read(&mut cells));
            let columns = cells.0.iter().map(|(name, value)| (name.as_str(), value));
            unmapped::add_new(&mut found, mapped.unmapped(columns, &Task::default()));
        }
        found
    }

    /// The choices of each sample, if these fields were mapped too.
    fn sample_choices(&self, additions: &Columns) -> Vec<Vec<String>> {
        let mapping = additions.over(self.in_force).only("choices");
        let read = |cells: &Cells| {
            let mut cells = cells.clone();
            mapping.apply(&mut cells).ok()?;
            choices::read(&mut cells).ok()
        };
        self.samples.iter().map(|cells| read(cells).unwrap_or_default()).collect()
    }

    fn has_choices(&self, additions: &Columns) -> bool {
        self.sample_choices(additions).iter().any(|choices| !choices.is_empty())
    }

    /// Whether the first golds can only be positions, although they are read as labels or texts.
    pub fn has_positions_as_answers(&self) -> bool {
        let column = self.in_force.gold_path().unwrap_or("answer");
        let no_additions = Columns::default();
        self.may_map_gold()
            && self.has_choices(&no_additions)
            && self.gold_field(column, &no_additions) != Some("answer")
    }

    /// A mapping to `answer` can be improved on, if its column turns out to hold positions.
    fn may_map_gold(&self) -> bool {
        let is_settled = ["answer_index", "answer_number", "aliases", "wrong_choices"]
            .iter()
            .any(|field| self.in_force.maps(field));
        self.is_common && !is_settled && !self.has_column("answer_index")
    }

    fn is_read_as_answer(&self, column: &str) -> bool {
        self.in_force.gold_path().unwrap_or("answer") == column
    }

    fn with_choices(&self, additions: Columns, found: &[Unmapped]) -> Columns {
        let is_mapped = self.in_force.maps("choices") || self.in_force.maps("wrong_choices");
        if is_mapped || self.has_choices(&additions) {
            return additions;
        }
        let mut columns = self.columns();
        columns.retain(|column| !self.in_force.paths().any(|path| path == *column));
        let wrong = names::wrong_options(&columns);
        if !wrong.is_empty() {
            return additions.with("wrong_choices", wrong);
        }
        let mut options = names::options(&columns);
        if options.is_empty() {
            let numbered = found.iter().filter(|found| found.content == Content::Options);
            options = numbered.map(|found| found.column.clone()).collect();
        }
        additions.with("choices", options)
    }

    /// The column that holds the gold, by its name.
    pub fn gold_column(&self) -> Option<String> {
        if let Some(mapped) = self.in_force.gold_path() {
            return Some(mapped.to_owned());
        }
        let question = self.question();
        let is_free = |column: &&String| {
            !question.contains(column) && !self.in_force.paths().any(|path| path == *column)
        };
        let mut candidates = self.named(names::ANSWERS);
        let is_misspelt = |column: &&String| {
            column.len() < 10
                && strsim::damerau_levenshtein(column, "answer") <= 2
                && !column.starts_with("answer")
        };
        candidates.extend(self.columns().into_iter().filter(is_misspelt));
        // Without a header, the only column beside the question is its answer.
        if self.has_column("column_1") && self.columns().len() == 2 && !question.is_empty() {
            candidates.extend(self.columns());
        }
        let is_gold = |column: &&String| {
            let values = self.values(column);
            let may_be_worked = ["solution", "response"].contains(&names::plain(column));
            let is_worked = |value: &Value| unmapped::is_passage(&super::plain_text(value));
            let has_worked_solution = may_be_worked && values.iter().any(is_worked);
            let is_unfit = has_worked_solution || values.iter().any(Value::is_object);
            !values.is_empty() && !is_unfit
        };
        candidates.into_iter().filter(is_free).find(is_gold).cloned()
    }

    fn with_gold(&self, additions: Columns) -> Columns {
        let Some(column) = self.gold_column().filter(|_| self.may_map_gold()) else {
            return additions;
        };
        match self.gold_field(&column, &additions) {
            Some("answer") if self.is_read_as_answer(&column) => additions,
            Some(field) => additions.with(field, vec![column]),
            None => additions,
        }
    }

    /// The field that a column of golds belongs in, if that is sure. Whole numbers may be positions
    /// from 0, positions from 1, or the texts of choices.
    fn gold_field(&self, column: &str, additions: &Columns) -> Option<&'static str> {
        let mut has_numbers_only = true;
        let mut has_masks_only = true;
        let mut are_texts = true;
        let mut has_zero = false;
        let mut has_last = false;
        for (cells, choices) in self.samples.iter().zip(self.sample_choices(additions)) {
            let Some(gold) = find(cells, column).filter(|gold| !cell::is_blank(gold)) else {
                continue;
            };
            // A mask is read under any field, and says nothing of where positions start.
            if Mask::over(&gold, &choices).is_some() {
                continue;
            }
            has_masks_only = false;
            let last = choices.len() as i64;
            let numbers = choices::positions(&gold, column).unwrap_or_default();
            has_numbers_only &= !numbers.is_empty();
            if choices.is_empty() {
                continue;
            }
            has_numbers_only &= numbers.iter().all(|number| (0..=last).contains(number));
            are_texts &= choices::named(&gold, &choices).is_ok();
            has_zero |= numbers.contains(&0);
            has_last |= numbers.contains(&last);
        }
        if !has_numbers_only || are_texts && self.is_read_as_answer(column) {
            return Some("answer");
        }
        if !self.has_choices(additions) {
            // The number of a class means nothing to an agent that is shown no classes.
            return (!column.contains("label")).then_some("answer");
        }
        match (are_texts, has_zero, has_last) {
            _ if has_masks_only => Some("answer"),
            (false, true, false) => Some("answer_index"),
            (false, false, true) => Some("answer_number"),
            _ => None,
        }
    }

    fn ask_for_question(&self) -> String {
        let holds_rows =
            |column: &&String| self.values(column).iter().any(|list| list[0].is_object());
        let example = |field| self.syntax.field(field, vec!["COLUMN".into()]);
        let mut help = format!(
            "say which column is which, as in {} and {}",
            example("question"),
            example("answer")
        );
        if self.columns().iter().any(holds_rows) {
            help += &format!("; if a column holds the rows, name it as in {}", example("rows"));
        }
        help
    }

    fn ask_about(&self, found: &[Unmapped]) -> Vec<String> {
        if found.is_empty() {
            return Vec::new();
        }
        let paths = |are_media: bool| {
            let of_kind = found.iter().filter(|it| (it.content == Content::Media) == are_media);
            Some(quoted_list(of_kind.map(|it| as_path(&it.path)), "or"))
                .filter(|list| !list.is_empty())
        };
        let mut sentences = Vec::new();
        if let Some(media) = paths(true) {
            sentences.push(format!("models are sent text alone, so no agent can see {media}"));
        }
        if let Some(texts) = paths(false) {
            let fields = "`question`, `choices` or `evidence`";
            sentences.push(format!("if agents need {texts}, map it to {fields}"));
        }
        let mut kept = self.given.paths_of("metadata").to_vec();
        kept.extend(found.iter().map(|found| found.column.clone()));
        let metadata = self.syntax.field("metadata", kept);
        sentences.push(format!("name what they can do without under `metadata`, as in {metadata}"));
        sentences
    }

    /// For a gold that the proposal leaves open.
    fn ask_about_gold(&self, additions: &Columns) -> Option<String> {
        if additions.maps_gold() || !self.may_map_gold() {
            return None;
        }
        let field = |field, column: &str| self.syntax.field(field, vec![column.into()]);
        match self.gold_column() {
            Some(column) if self.gold_field(&column, additions).is_some() => None,
            Some(column) if self.has_choices(additions) => Some(format!(
                "if `{column}` counts the choices from 0, add {}; if from 1, add {}",
                field("answer_index", &column),
                field("answer_number", &column)
            )),
            _ if self.has_column("answer") => None,
            _ => Some(format!("if a column holds the answers, add {}", field("answer", "COLUMN"))),
        }
    }

    /// The columns that a mapping leaves open, each with a sample.
    fn other_columns(&self, mapping: &Columns, found: &[Unmapped]) -> Option<String> {
        let describe = |path: &str, sample: &str| format!("{} ({sample})", quoted(as_path(path)));
        let mut listed: Vec<String> =
            found.iter().map(|found| describe(&found.path, &found.sample)).collect();
        let fields = ["question", "choices", "options", "answer", "answer_index", "id", "dataset"];
        let is_open = |column: &&String| {
            !fields.contains(&column.as_str())
                && !mapping.paths().any(|path| is_same_column(path, column))
                && !found.iter().any(|found| found.column == **column)
        };
        let mut first = self.samples.first()?.clone();
        // Columns that are read as choices need no mapping.
        drop(choices::read(&mut first));
        let others = first.0.keys().filter(is_open).filter_map(|column| {
            let sample = unmapped::sample(self.values(column).first()?);
            Some(describe(column, &sample))
        });
        listed.extend(others.take(MAX_REPORTED));
        (!listed.is_empty()).then(|| format!("the other columns are {}", listed.join(", ")))
    }
}

fn is_sure_passage(found: &Unmapped) -> bool {
    matches!(found.content, Content::Passage | Content::Texts | Content::Table)
        && names::is_passage_if_long(&found.path)
}

/// Whether a mapping's path names this column. A table without a header has `column_1` for `1`.
fn is_same_column(path: &str, column: &str) -> bool {
    super::column_name(path) == column || as_path(column) == path
}
