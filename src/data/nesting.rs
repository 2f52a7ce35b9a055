//! Finds the rows inside an object: in a list, under their ids, or several levels down. Each row
//! inherits the other fields of its parents, so that no passage is lost on the way.

use serde_json::{Map, Value};

use super::cell::RecordResult;
use super::{Columns, column_name, quoted};
use crate::diagnostic::ErrorMessage;

pub type Fields = Map<String, Value>;

/// An object with one of these fields is a row, whatever else it holds.
const QUESTION_FIELDS: [&str; 3] = ["question", "problem", "task_description"];
/// A list under one of these names holds rows, even if their question has an unknown name.
const LISTS_OF_ROWS: [&str; 8] =
    ["examples", "data", "rows", "questions", "qas", "items", "instances", "records"];
/// A parent is copied into each of its rows, so a small file could otherwise fill the memory.
const MAX_INHERITED_BYTES: usize = 512 << 20;

pub struct Nesting {
    /// The path that the mapping gives as `rows`.
    path: Vec<String>,
    /// The columns that the mapping gives as `question`.
    question_columns: Vec<String>,
}

/// An object on the way to the rows.
struct Node {
    fields: Fields,
    /// Tells it from the other objects of the file, as `u1/a` does. Empty if there are none.
    place: String,
}

/// An object in its parent's list.
struct Child {
    fields: Fields,
    /// Its key, if the parent has its children under their ids.
    key: Option<String>,
    /// Its position from 1, unless it is the only child.
    number: Option<usize>,
}

/// The rows of one object of the file.
#[derive(Default)]
struct Found {
    rows: Vec<Fields>,
    inherited_bytes: usize,
}

impl Nesting {
    pub fn new(columns: &Columns) -> Self {
        let steps = columns.paths_of("rows").iter().flat_map(|path| path.split('.'));
        let first_step = |path: &String| column_name(path.split('.').next().unwrap_or(path));
        Self {
            path: steps.map(column_name).collect(),
            question_columns: columns.paths_of("question").iter().map(first_step).collect(),
        }
    }

    /// The rows of a file's objects.
    pub fn rows(
        self,
        objects: impl Iterator<Item = RecordResult>,
    ) -> impl Iterator<Item = RecordResult> {
        let mut objects = objects.zip(1..).peekable();
        let rows_of_next = move || {
            let (object, number) = objects.next()?;
            let is_alone = number == 1 && objects.peek().is_none();
            Some(self.rows_inside(object, (!is_alone).then_some(number)))
        };
        std::iter::from_fn(rows_of_next).flatten()
    }

    /// The rows inside an object, or else the object itself.
    fn rows_inside(&self, object: RecordResult, number: Option<usize>) -> Vec<RecordResult> {
        let Ok((line, fields)) = object else { return vec![object] };
        let node = Child { fields, key: None, number }.below("");
        let mut found = Found::default();
        let outcome = if self.path.is_empty() {
            self.search(Fields::new(), node, &mut found)
        } else {
            self.follow(&self.path, Fields::new(), node, &mut found)
        };
        match outcome {
            Ok(()) => found.rows.into_iter().map(|row| Ok((line, row))).collect(),
            Err(problem) => vec![Err(problem.at(line))],
        }
    }

    /// Takes the rows at the end of a path.
    fn follow(
        &self,
        path: &[String],
        inherited: Fields,
        Node { mut fields, place }: Node,
        found: &mut Found,
    ) -> Result<(), ErrorMessage> {
        let Some((step, rest)) = path.split_first() else {
            found.rows.push(merged(inherited, fields));
            return Ok(());
        };
        let key = fields.keys().find(|key| column_name(key) == *step).cloned();
        let Some(list) = key.and_then(|key| fields.shift_remove(&key)) else {
            return Err(ErrorMessage::new(format!("there is no list of rows {}", quoted(step))));
        };
        // Other lists of questions are other parts of the file, such as `train` beside `test`.
        fields.retain(|_, value| !self.holds_questions(value));
        let parent = as_parent(merged(inherited, fields));
        let children = match list {
            Value::Object(only) if !is_keyed(&only) => {
                vec![Child { fields: only, key: None, number: None }]
            }
            list => children(list)?,
        };
        found.allow_copies(&parent, &place, children.len())?;
        for child in children {
            self.follow(rest, parent.clone(), child.below(&place), found)?;
        }
        Ok(())
    }

    /// Takes the rows wherever they are.
    fn search(
        &self,
        inherited: Fields,
        Node { mut fields, place }: Node,
        found: &mut Found,
    ) -> Result<(), ErrorMessage> {
        let list = if self.is_row(&fields) {
            None
        } else if let Some(key) = self.list_of_rows(&fields) {
            fields.shift_remove(&key)
        } else if is_keyed(&fields) && (are_alike(&fields) || self.all_ask(&fields)) {
            Some(Value::Object(std::mem::take(&mut fields)))
        } else {
            None
        };
        let Some(list) = list else {
            found.rows.push(merged(inherited, fields));
            return Ok(());
        };
        let parent = as_parent(merged(inherited, fields));
        let children = children(list)?;
        found.allow_copies(&parent, &place, children.len())?;
        for child in children {
            self.search(parent.clone(), child.below(&place), found)?;
        }
        Ok(())
    }

    fn is_row(&self, fields: &Fields) -> bool {
        let has = |name: &str| fields.keys().any(|key| column_name(key) == name);
        let is_mapped = !self.question_columns.is_empty();
        QUESTION_FIELDS.into_iter().any(has)
            || is_mapped && self.question_columns.iter().all(|name| has(name))
    }

    /// The one field that holds rows. Between two of them, only the user can choose.
    fn list_of_rows(&self, fields: &Fields) -> Option<String> {
        let mut with_questions = fields.iter().filter(|(_, value)| self.holds_questions(value));
        if let Some((key, _)) = with_questions.next() {
            let is_id = is_keyed(fields) && !LISTS_OF_ROWS.contains(&&*column_name(key));
            return (with_questions.next().is_none() && !is_id).then(|| key.clone());
        }
        let is_named_list = |(key, value): &(&String, &Value)| {
            let holds_objects = match value {
                Value::Array(items) => items.first().is_some_and(Value::is_object),
                Value::Object(entries) => is_keyed(entries) && are_alike(entries),
                _ => false,
            };
            holds_objects && LISTS_OF_ROWS.contains(&&*column_name(key))
        };
        // A passage may have no questions, and then gives no rows.
        let has_no_questions = |(key, value): &(&String, &Value)| {
            value.as_array().is_some_and(Vec::is_empty)
                && ["questions", "qas"].contains(&&*column_name(key))
        };
        let list =
            fields.iter().find(is_named_list).or_else(|| fields.iter().find(has_no_questions));
        list.map(|(key, _)| key.clone())
    }

    /// Whether a value is a collection of objects that have questions, at any depth.
    fn holds_questions(&self, value: &Value) -> bool {
        let asks = |item: &Value| item.as_object().is_some_and(|fields| self.asks(fields));
        match value {
            Value::Array(items) => items.iter().any(asks),
            Value::Object(entries) => is_keyed(entries) && entries.values().any(asks),
            _ => false,
        }
    }

    fn all_ask(&self, entries: &Fields) -> bool {
        entries.values().filter_map(Value::as_object).all(|fields| self.asks(fields))
    }

    /// Whether an object has a question, at any depth.
    fn asks(&self, fields: &Fields) -> bool {
        fields.iter().any(|(key, value)| {
            let name = column_name(key);
            let is_question = QUESTION_FIELDS.contains(&&*name);
            let is_below = match value {
                Value::Object(inner) => self.asks(inner),
                other => self.holds_questions(other),
            };
            is_question || self.question_columns.contains(&name) || is_below
        })
    }
}

impl Child {
    /// Places it below its parent. A key need be unique only there, so its id is its whole place.
    fn below(self, parent_place: &str) -> Node {
        let Self { mut fields, key, number } = self;
        let own_id = fields.iter().find(|(name, _)| column_name(name) == "id");
        let own_id = own_id.map(|(_, id)| super::plain_text(id));
        let has_id = own_id.is_some();
        let number = number.filter(|_| !wraps_one_row(&fields));
        let name = key.clone().or(own_id).or(number.map(|number| number.to_string()));
        let place = match name {
            None => parent_place.to_owned(),
            Some(name) if parent_place.is_empty() => name,
            Some(name) => format!("{parent_place}/{name}"),
        };
        if let Some(key) = key {
            if has_id {
                fields.entry("row_key").or_insert(key.into());
            } else {
                fields.insert("id".into(), place.as_str().into());
            }
        }
        Node { fields, place }
    }
}

impl Found {
    fn allow_copies(
        &mut self,
        parent: &Fields,
        place: &str,
        copies: usize,
    ) -> Result<(), ErrorMessage> {
        // A field takes this much memory besides its text.
        const FIELD_BYTES: usize = 100;
        let size =
            |(key, value): (&String, &Value)| FIELD_BYTES + key.len() + value.to_string().len();
        let bytes = place.len() + parent.iter().map(size).sum::<usize>();
        self.inherited_bytes = self.inherited_bytes.saturating_add(bytes.saturating_mul(copies));
        if self.inherited_bytes <= MAX_INHERITED_BYTES {
            return Ok(());
        }
        let most = MAX_INHERITED_BYTES >> 20;
        let message = format!("the rows of this object inherit more than {most} MiB from it");
        Err(ErrorMessage::new(message)
            .help("save one row to a line, with the fields that it needs"))
    }
}

/// Whether an object could be rows under their ids.
fn is_keyed(fields: &Fields) -> bool {
    !fields.is_empty() && fields.values().all(Value::is_object)
}

/// Whether an object is nothing but one row under its id, as each line of a file may be. It is no
/// parent, so it adds nothing to that id.
fn wraps_one_row(fields: &Fields) -> bool {
    let is_row = |value: &Value| value.as_object().is_some_and(|inner| !is_keyed(inner));
    fields.len() == 1 && fields.values().all(is_row)
}

/// Whether the first two entries have most of their fields in common, as rows have.
fn are_alike(entries: &Fields) -> bool {
    let mut rows = entries.values().filter_map(Value::as_object);
    let (Some(first), Some(second)) = (rows.next(), rows.next()) else { return false };
    let shared = first.keys().filter(|key| second.contains_key(*key)).count();
    2 * shared > first.len()
}

/// The objects of a list, or of an object that has them under their ids.
fn children(list: Value) -> Result<Vec<Child>, ErrorMessage> {
    let entries: Vec<(Option<String>, Value)> = match list {
        Value::Array(items) => items.into_iter().map(|item| (None, item)).collect(),
        Value::Object(keyed) => keyed.into_iter().map(|(key, item)| (Some(key), item)).collect(),
        other => vec![(None, other)],
    };
    let has_several = entries.len() > 1;
    let mut children = Vec::new();
    for ((key, item), number) in entries.into_iter().zip(1..) {
        children.push(Child { fields: object(item)?, key, number: has_several.then_some(number) });
    }
    Ok(children)
}

/// An object, or a list whose items are named as the columns of a table without a header are.
pub fn object_or_list(value: Value) -> Result<Fields, ErrorMessage> {
    let Value::Array(items) = value else { return object(value) };
    Ok(items.into_iter().zip(1..).map(|(item, place)| (format!("column_{place}"), item)).collect())
}

pub fn object(value: Value) -> Result<Fields, ErrorMessage> {
    match value {
        Value::Object(fields) => Ok(fields),
        other => {
            let found = quoted(&other.to_string());
            Err(ErrorMessage::new(format!("expected a JSON object, found {found}")))
        }
    }
}

/// What rows inherit. A parent's `id` and `dataset` are not theirs, and a `canary` marks the file.
fn as_parent(fields: Fields) -> Fields {
    let inherited = |(key, value): (String, Value)| match &*column_name(&key) {
        "canary" => None,
        name @ ("id" | "dataset") => Some((format!("parent_{name}"), value)),
        name => Some((name.to_owned(), value)),
    };
    fields.into_iter().filter_map(inherited).collect()
}

/// Where a parent and its row share a name, the parent's field becomes `parent_NAME`.
fn merged(mut inherited: Fields, own: Fields) -> Fields {
    if inherited.is_empty() {
        return own;
    }
    for (key, value) in own {
        let mut name = column_name(&key);
        let mut displaced = inherited.insert(name.clone(), value);
        while let Some(value) = displaced {
            name = format!("parent_{name}");
            displaced = inherited.insert(name.clone(), value);
        }
    }
    inherited
}
