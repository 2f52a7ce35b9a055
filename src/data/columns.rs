//! Mappings from the fields of the common row to a file's own columns.

use std::fmt;

use serde_json::{Map, Value, json};

use super::cell::{Cells, wrong_type};
use super::mask::Mask;
use super::{cell, choices, column_name, quoted, unmapped};
use crate::answer::label;
use crate::diagnostic::{ErrorMessage, one_of};

const FIELDS: [&str; 15] = [
    "rows",
    "question",
    "choices",
    "wrong_choices",
    "answer",
    "answer_index",
    "answer_number",
    "aliases",
    "id",
    "dataset",
    "evidence",
    "supporting",
    "assigned",
    "steps",
    "metadata",
];

/// The fields that give the right answer. Only one of them can be mapped.
const GOLD_FIELDS: [&str; 3] = ["answer", "answer_index", "answer_number"];

/// Each field with its columns: names, dotted paths, or positions from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns(Vec<(&'static str, Vec<String>)>);

impl Columns {
    pub fn add(&mut self, field: &str, paths: Vec<String>) -> Result<(), ErrorMessage> {
        let Some(known) = FIELDS.into_iter().find(|known| *known == column_name(field)) else {
            let message = format!("a task has no field {}", quoted(field));
            return Err(ErrorMessage::new(message).help(one_of(field, FIELDS)));
        };
        let takes_several =
            ["question", "choices", "wrong_choices", "aliases", "evidence", "metadata"]
                .contains(&known);
        let refusal = match paths.len() {
            _ if self.maps(known) => "is mapped twice",
            _ if GOLD_FIELDS.contains(&known) && self.maps_gold() => {
                "says what another mapped field already says"
            }
            _ if paths.is_empty() || paths.iter().any(|path| path.trim().is_empty()) => {
                "needs a column"
            }
            2.. if !takes_several => "takes one column, not a list",
            _ => "",
        };
        if !refusal.is_empty() {
            return Err(ErrorMessage::new(format!("`{known}` {refusal}")));
        }
        self.0.push((known, paths));
        Ok(())
    }

    /// Adds a mapping written as `question=Body,Question`.
    pub fn add_written(&mut self, written: &str) -> Result<(), ErrorMessage> {
        let (field, paths) = written.split_once('=').ok_or_else(|| {
            ErrorMessage::new(format!("{} maps no column", quoted(written)))
                .help("write `question=Body,Question`")
        })?;
        self.add(field, paths.split(',').map(|path| path.trim().to_owned()).collect())
    }

    /// With one more field, unless that cannot be mapped.
    pub fn with(mut self, field: &str, columns: Vec<String>) -> Self {
        drop(self.add(field, columns.iter().map(|column| as_path(column).to_owned()).collect()));
        self
    }

    pub fn without(&self, field: &str) -> Self {
        Self(self.0.iter().filter(|(mapped, _)| *mapped != field).cloned().collect())
    }

    pub fn only(&self, field: &str) -> Self {
        Self(self.0.iter().filter(|(mapped, _)| *mapped == field).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn maps(&self, field: &str) -> bool {
        self.0.iter().any(|(mapped, _)| *mapped == field)
    }

    pub fn maps_gold(&self) -> bool {
        GOLD_FIELDS.iter().any(|field| self.maps(field))
    }

    pub fn gold_path(&self) -> Option<&str> {
        GOLD_FIELDS.iter().find_map(|field| self.paths_of(field).first()).map(String::as_str)
    }

    /// Every path into a row. That of `rows` leads to the rows, and is not among them.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let fields = self.0.iter().filter(|(field, _)| *field != "rows");
        fields.flat_map(|(_, paths)| paths).map(String::as_str)
    }

    pub fn paths_of(&self, field: &str) -> &[String] {
        self.0.iter().find(|(mapped, _)| *mapped == field).map_or(&[], |(_, paths)| paths)
    }

    /// This mapping, and `others` for the fields that it leaves open.
    pub fn over(&self, others: &Self) -> Self {
        let mut merged = self.clone();
        for (field, paths) in &others.0 {
            let is_taken = self.maps(field)
                || GOLD_FIELDS.contains(field) && self.maps_gold()
                || *field == "wrong_choices" && self.maps("choices");
            if !is_taken {
                merged.0.push((field, paths.clone()));
            }
        }
        merged
    }

    /// As the fields of the `columns` of `load`.
    pub fn as_fields(&self) -> String {
        let column = |path: &String| {
            if is_position(path) { path.clone() } else { Value::from(&**path).to_string() }
        };
        let field = |(field, paths): &(&str, Vec<String>)| match &paths[..] {
            [only] => format!("{field}: {}", column(only)),
            _ => format!("{field}: [{}]", paths.iter().map(column).collect::<Vec<_>>().join(", ")),
        };
        self.0.iter().map(field).collect::<Vec<_>>().join(", ")
    }

    /// As the arguments of `cider data import`.
    pub fn as_flags(&self) -> String {
        let flag = |(field, paths): &(&str, Vec<String>)| {
            let written = format!("{field}={}", paths.join(","));
            let is_plain =
                written.chars().all(|letter| letter.is_alphanumeric() || "=,._".contains(letter));
            format!(
                "--column {}",
                if is_plain { written } else { format!("'{}'", written.replace('\'', r"'\''")) }
            )
        };
        self.0.iter().map(flag).collect::<Vec<_>>().join(" ")
    }

    /// Rewrites a record as the cells of a common row.
    pub fn apply(&self, cells: &mut Cells) -> Result<(), ErrorMessage> {
        let mut mapped = Map::new();
        for (field, paths) in &self.0 {
            let found = || {
                paths
                    .iter()
                    .filter_map(|path| find(cells, path))
                    .filter(|value| !cell::is_blank(value))
            };
            let value = match *field {
                "question" => {
                    if let Some(file) = found().find(|part| unmapped::is_media("", part)) {
                        return Err(media_in_question(&file));
                    }
                    let parts = found().map(|part| question_part(&part));
                    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n").into()
                }
                "metadata" | "rows" => continue,
                "evidence" if paths.len() == 1 => found().next().map_or(Value::Null, units),
                "choices" if paths.len() > 1 => choice_in_each(cells, paths),
                _ if paths.len() > 1 => found().flat_map(items).collect(),
                _ => found().next().map_or(Value::Null, whole_number_as_integer),
            };
            mapped.insert((*field).to_owned(), value);
        }
        self.resolve_dependent_fields(cells, &mut mapped)?;
        let kept = self
            .paths_of("metadata")
            .iter()
            .filter_map(|path| Some((column_name(path), find(cells, path)?)));
        let kept: Map<String, Value> = kept.collect();
        let used: Vec<String> = self.paths().filter_map(|path| column_of(cells, path)).collect();
        cells.0.retain(|name, _| !used.contains(name));
        // A column that the mapping replaces is kept as metadata, under another name.
        let mut replaced: Vec<&str> = mapped.keys().map(String::as_str).collect();
        if self.maps_gold() || mapped.contains_key("answer") {
            replaced.extend(GOLD_FIELDS);
        }
        if self.maps("choices") {
            replaced.push("options");
        }
        for field in replaced {
            if let Some(own) = cells.take(field) {
                cells.set(&format!("source_{field}"), own);
            }
        }
        cells.0.extend(kept.into_iter().map(|(name, value)| (format!("metadata.{name}"), value)));
        cells.0.extend(mapped);
        shuffle_in_right_choice(cells, self)
    }

    /// The column behind a cell that [`Self::apply`] has left over. `None` if the mapping has
    /// accounted for it: as metadata, or as a gold or an id that another column replaces.
    pub fn name_in_file<'a>(&self, cell: &'a str) -> Option<&'a str> {
        match cell.strip_prefix("source_") {
            _ if cell.starts_with("metadata.") => None,
            Some(field) if GOLD_FIELDS.contains(&field) || field == "id" => None,
            Some(field) if self.maps(field) || field == "options" && self.maps("choices") => {
                Some(field)
            }
            _ => Some(cell),
        }
    }

    /// Settles the fields that depend on one another.
    fn resolve_dependent_fields(
        &self,
        cells: &Cells,
        mapped: &mut Map<String, Value>,
    ) -> Result<(), ErrorMessage> {
        if let Some(number) =
            mapped.shift_remove("answer_number").filter(|number| !number.is_null())
        {
            mapped.insert("answer_index".into(), counted_from_zero(&number)?);
        }
        // Beside `choices.text` there may be a `choices.label`, with the file's own numbers or
        // letters. The answer is then one of those, and is translated to ours.
        let stem = self.paths_of("choices").first().and_then(|path| path.strip_suffix(".text"));
        let labels = stem.and_then(|stem| find(cells, &format!("{stem}.label"))).map(items);
        if let (Some(labels), Some(answer)) = (labels, mapped.get_mut("answer")) {
            let spelled = |value: &Value| value.to_string().trim_matches(['"', ' ']).to_owned();
            if let Some(at) = labels.iter().position(|own| spelled(own) == spelled(answer)) {
                *answer = label(at).into();
            }
        }
        let is_aliased = |path: &String| column_of(cells, path).as_deref() == Some("answer");
        let lacks_answer = !cells.has(&["answer"])
            || self
                .paths_of("aliases")
                .iter()
                .any(|path| is_aliased(path) || path.starts_with("answer."));
        if self.maps("aliases") && !self.maps_gold() && lacks_answer {
            let mut aliases = Cells(Map::from_iter([("aliases".into(), mapped["aliases"].take())]))
                .list("aliases")?;
            mapped.insert(
                "answer".into(),
                if aliases.is_empty() { Value::Null } else { aliases.remove(0) },
            );
            mapped.insert("aliases".into(), aliases.into());
        }
        if let Some(titles) = mapped.shift_remove("supporting") {
            let titles: Vec<Value> =
                titles_and_bodies(titles).into_iter().map(|(title, _)| title).collect();
            let units =
                mapped.get_mut("evidence").and_then(Value::as_array_mut).into_iter().flatten();
            for unit in units.filter_map(Value::as_object_mut) {
                let is_named = unit.get("title").is_some_and(|title| titles.contains(title));
                unit.insert("supporting".into(), is_named.into());
            }
        }
        Ok(())
    }
}

/// As the `columns` of `load`.
impl fmt::Display for Columns {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "columns: {{ {} }}", self.as_fields())
    }
}

/// A column as a mapping names it: `1` for the `column_1` of a table without a header.
pub fn as_path(column: &str) -> &str {
    column.strip_prefix("column_").filter(|position| is_position(position)).unwrap_or(column)
}

pub fn is_position(path: &str) -> bool {
    path.parse::<usize>().is_ok()
}

/// The column that a path names as a whole, by its name or its position.
fn column_of(cells: &Cells, path: &str) -> Option<String> {
    let existing = |name: String| cells.0.contains_key(&name).then_some(name);
    existing(column_name(path)).or_else(|| {
        let position = path.parse::<usize>().ok()?;
        let counted = || cells.0.keys().nth(position.checked_sub(1)?).cloned();
        existing(format!("column_{position}")).or_else(counted)
    })
}

/// What a record holds at a path. A name after a list of objects is taken from each of them.
pub fn find(cells: &Cells, path: &str) -> Option<Value> {
    if let Some(column) = column_of(cells, path) {
        return cells.0.get(&column).cloned();
    }
    let (column, steps) = path.split_once('.')?;
    let steps: Vec<&str> = steps.split('.').collect();
    descend(cells.0.get(&column_name(column))?, &steps)
}

fn descend(value: &Value, steps: &[&str]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value.clone()) };
    match (value, step.parse::<usize>()) {
        (Value::Object(fields), _) => {
            descend(fields.iter().find(|(key, _)| column_name(key) == column_name(step))?.1, rest)
        }
        (Value::Array(items), Ok(index)) => descend(items.get(index)?, rest),
        (Value::Array(items), Err(_)) => items.iter().map(|item| descend(item, steps)).collect(),
        // A table holds lists and objects as JSON.
        (Value::String(text), _) => descend(&cell::embedded(text)?, steps),
        _ => None,
    }
}

/// An `answer_number` as an `answer_index`.
fn counted_from_zero(number: &Value) -> Result<Value, ErrorMessage> {
    // Positions from 1 have no 0 and no repeat, so this list can only be a mask.
    if let Some(mask) = Mask::parse(number) {
        return Ok(mask.marks.into());
    }
    let from_zero = |position: i64| {
        let index = position.checked_sub(1).filter(|index| *index >= 0);
        index.ok_or_else(|| wrong_type("answer_number", "1 or more", number))
    };
    choices::positions(number, "answer_number")?.into_iter().map(from_zero).collect()
}

fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

fn media_in_question(file: &Value) -> ErrorMessage {
    let file = unmapped::sample(file);
    ErrorMessage::new(format!("a part of the `question` is an image or a recording, {file}"))
        .help("models are sent text alone; to ask without it, name its column under `metadata`")
}

/// A part of a question. A list has an item on each line, and an object a field.
fn question_part(part: &Value) -> String {
    let line = |item: &Value| match item {
        // The row of a table.
        Value::Array(cells) => cells.iter().map(question_part).collect::<Vec<_>>().join(" | "),
        other => question_part(other),
    };
    let field = |(name, value): (&String, &Value)| format!("{name}: {}", question_part(value));
    match part {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(line).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.iter().map(field).collect::<Vec<_>>().join("\n"),
        other => super::plain_text(other).trim().to_owned(),
    }
}

/// Orders choices whose place in the file may give the right one away: the answer with its
/// `wrong_choices`, or texts that are each marked 0 or 1.
fn shuffle_in_right_choice(cells: &mut Cells, columns: &Columns) -> Result<(), ErrorMessage> {
    let is_mark = |mark: &Value| matches!(mark.as_f64(), Some(0.0 | 1.0));
    let are_marked =
        |choices: &Value| choices.as_object().is_some_and(|marks| marks.values().all(is_mark));
    let all = if columns.maps("wrong_choices") {
        [vec![cells.required_text("answer")?], cells.texts("wrong_choices")?].concat()
    } else if columns.maps("choices")
        && !columns.maps_gold()
        && cells.0.get("choices").is_some_and(are_marked)
    {
        choices::marked(cells.required("choices")?, "choices")?
    } else {
        return Ok(());
    };
    let question = cells.0.get("question").map(super::plain_text).unwrap_or_default();
    choices::set_shuffled(cells, all, question.trim());
    Ok(())
}

/// The choices, from a column each. Only empty ones at the end are dropped, so that no label moves.
fn choice_in_each(cells: &Cells, paths: &[String]) -> Value {
    let choice =
        |path: &String| find(cells, path).filter(|value| !value.is_null()).unwrap_or("".into());
    let mut choices: Vec<Value> = paths.iter().map(choice).collect();
    while choices.last().is_some_and(cell::is_blank) {
        choices.pop();
    }
    choices.into()
}

fn whole_number_as_integer(value: Value) -> Value {
    match value.as_f64() {
        Some(number) if value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15 => {
            (number as i64).into()
        }
        _ => value,
    }
}

/// Pairs of a title and its body, from `[[title, body], ...]`, from an object of two lists, or from
/// a list of titles alone.
fn titles_and_bodies(value: Value) -> Vec<(Value, Value)> {
    let pair = |item: Value| {
        let mut parts = items(item).into_iter();
        (parts.next().unwrap_or(Value::Null), parts.next().unwrap_or(Value::Null))
    };
    match value {
        Value::Object(mut fields) => {
            let titles = fields.shift_remove("title").map_or_else(Vec::new, items);
            titles
                .into_iter()
                .zip(fields.into_values().next().map_or_else(Vec::new, items))
                .collect()
        }
        Value::String(text) if text.starts_with(['{', '[']) => {
            serde_json::from_str(&text).map_or_else(|_| Vec::new(), titles_and_bodies)
        }
        other => items(other).into_iter().map(pair).collect(),
    }
}

/// Evidence as the common row has it, from titles with their sentences.
fn units(value: Value) -> Value {
    let value = match value.as_str().map(serde_json::from_str::<Value>) {
        Some(Ok(parsed)) if parsed.is_array() || parsed.is_object() => parsed,
        Some(_) => return json!([value]),
        None => value,
    };
    if !value["title"].is_array() && !value[0].is_array() {
        return value;
    }
    let unit = |(title, sentences): (Value, Value)| {
        let sentences = items(sentences);
        let sentences: Vec<&str> =
            sentences.iter().filter_map(Value::as_str).map(str::trim).collect();
        let text = sentences.join(" ");
        (!text.trim().is_empty()).then(|| json!({ "title": title, "text": text }))
    };
    titles_and_bodies(value).into_iter().filter_map(unit).collect()
}
