//! Finds what a question may need and no prompt would show: passages, lists of texts, tables,
//! options and images. It goes by a column's content, whatever its name or depth.

use serde_json::Value;

use super::cell::{self, Cells};
use super::{Task, column_name, names, quoted};

/// A text of this many words is a passage.
const PASSAGE_WORDS: usize = 12;
/// So is a text of this many words that ends as a sentence does.
const SENTENCE_WORDS: usize = 5;
/// So is a text of this many characters, such as code or a grid, unless it is an address.
const PASSAGE_CHARACTERS: usize = 200;
/// No more columns of a file are reported.
pub const MAX_REPORTED: usize = 30;
/// No more texts of a row are looked for in its question, which keeps the cost linear.
const MAX_SEARCHES: usize = 32;
const MEDIA_EXTENSIONS: &str = "png jpg jpeg gif webp bmp svg tif tiff wav mp3 flac ogg mp4 webm";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Passage,
    Texts,
    Table,
    Options,
    Media,
}

impl Content {
    pub fn description(self) -> &'static str {
        match self {
            Self::Passage => "a passage",
            Self::Texts => "a list of texts",
            Self::Table => "a table",
            Self::Options => "an option",
            Self::Media => "an image or a recording",
        }
    }
}

/// A column with content that reaches no prompt.
#[derive(Clone, Debug)]
pub struct Unmapped {
    pub column: String,
    /// The column, or a dotted path into it.
    pub path: String,
    pub content: Content,
    /// Quoted for a message.
    pub sample: String,
}

/// The paths whose content is accounted for, each as its steps.
#[derive(Default)]
pub struct Mapped(Vec<Vec<String>>);

impl Mapped {
    pub fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut all = Vec::new();
        for path in paths {
            all.push(path.split('.').map(column_name).collect());
            // The name of a column may have a dot in it.
            all.push(vec![column_name(path)]);
        }
        Self(all)
    }

    /// The columns among `cells` that hold more than these paths and `task` account for.
    pub fn unmapped<'a>(
        &self,
        cells: impl Iterator<Item = (&'a str, &'a Value)>,
        task: &Task,
    ) -> Vec<Unmapped> {
        let paths: Vec<&[String]> = self.0.iter().map(Vec::as_slice).collect();
        let mut search = Search { task, searches: 0 };
        let unmapped = cells.filter_map(|(column, value)| {
            let found = search.in_field(column, value, &paths)?;
            Some(Unmapped { column: column.to_owned(), ..found })
        });
        unmapped.take(MAX_REPORTED).collect()
    }

    pub fn has(&self, column: &str) -> bool {
        self.0.iter().any(|path| path[..] == [column])
    }

    /// The columns that look like the options of a task that has none. `gold` is its answer.
    pub fn unmapped_options(&self, cells: &Cells, gold: Option<&str>) -> Vec<Unmapped> {
        let is_open = |(name, value): &(&String, &Value)| is_filled(value) && !self.has(name);
        let columns: Vec<&String> = cells.0.iter().filter(is_open).map(|(name, _)| name).collect();
        let mut options = names::options(&columns);
        options.extend(names::wrong_options(&columns));
        let is_label = |gold: &str| matches!(gold.as_bytes(), [b'A'..=b'J' | b'a'..=b'j']);
        if options.is_empty() && gold.is_some_and(is_label) {
            options = names::numbered(&columns);
        }
        let unmapped = options.into_iter().map(|column| Unmapped {
            sample: sample(&cells.0[&column]),
            path: column.clone(),
            column,
            content: Content::Options,
        });
        unmapped.collect()
    }
}

struct Search<'a> {
    task: &'a Task,
    searches: usize,
}

impl Search<'_> {
    /// `paths` are the mapped paths from the object that has this field.
    fn in_field(&mut self, key: &str, value: &Value, paths: &[&[String]]) -> Option<Unmapped> {
        if !is_filled(value) {
            return None;
        }
        let name = column_name(key);
        let below: Vec<&[String]> =
            paths.iter().filter(|path| path[0] == name).map(|path| &path[1..]).collect();
        if names::is_metadata(&name) || below.iter().any(|rest| rest.is_empty()) {
            return None;
        }
        let mut found = if names::is_media(&name) {
            unmapped(Content::Media, value)
        } else if names::is_passage(&name) && below.is_empty() && !self.is_in_task(value) {
            unmapped(Content::Passage, value)
        } else {
            self.in_value(value, &below)?
        };
        found.path = if found.path.is_empty() { name } else { format!("{name}.{}", found.path) };
        Some(found)
    }

    fn in_value(&mut self, value: &Value, paths: &[&[String]]) -> Option<Unmapped> {
        match value {
            Value::String(text) => match cell::embedded(text) {
                Some(inner) => self.in_value(&inner, paths),
                None if is_media_file(text) => Some(unmapped(Content::Media, value)),
                None if is_passage(text) && !self.is_in_task(value) => {
                    Some(unmapped(Content::Passage, value))
                }
                None => None,
            },
            Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
                let below = paths_into_item(paths, index);
                if below.iter().any(|rest| rest.is_empty()) {
                    return None;
                }
                if item.as_str().is_some_and(has_word) && !self.is_choice(item) {
                    let is_media = item.as_str().is_some_and(is_media_file);
                    let content = if is_media { Content::Media } else { Content::Texts };
                    return Some(unmapped(content, value));
                }
                let is_table_row = item.is_array() && is_filled(item) && below.is_empty();
                let inside = self.in_value(item, &below);
                inside.or_else(|| is_table_row.then(|| unmapped(Content::Table, value)))
            }),
            Value::Object(fields) => {
                let is_lettered = fields.keys().take(2).map(|key| column_name(key)).eq(["a", "b"]);
                if is_lettered && paths.is_empty() && fields.values().all(Value::is_string) {
                    return Some(unmapped(Content::Texts, value));
                }
                fields.iter().find_map(|(key, inner)| self.in_field(key, inner, paths))
            }
            _ => None,
        }
    }

    /// Whether a text only repeats a part of the question, or a choice.
    fn is_in_task(&mut self, value: &Value) -> bool {
        let Some(text) = value.as_str() else { return false };
        self.searches += 1;
        self.searches <= MAX_SEARCHES && self.task.question.contains(text.trim())
            || self.is_choice(value)
    }

    fn is_choice(&self, value: &Value) -> bool {
        let text = value.as_str().map(str::trim);
        self.task.kind.choices().iter().any(|choice| Some(choice.trim()) == text)
    }
}

/// A number in a path names one item of a list, and a name goes on into every item.
fn paths_into_item<'a>(paths: &[&'a [String]], index: usize) -> Vec<&'a [String]> {
    let into_item = |path: &&'a [String]| match path[0].parse::<usize>() {
        Ok(position) => (position == index).then(|| &path[1..]),
        Err(_) => Some(*path),
    };
    paths.iter().filter_map(into_item).collect()
}

fn unmapped(content: Content, value: &Value) -> Unmapped {
    Unmapped { column: String::new(), path: String::new(), content, sample: sample(value) }
}

pub fn sample(value: &Value) -> String {
    quoted(&super::plain_text(value))
}

pub fn is_filled(value: &Value) -> bool {
    !cell::is_blank(value) && !value.is_boolean() && !value.as_array().is_some_and(Vec::is_empty)
}

/// A list of labels or of numbers is no list of texts.
fn has_word(text: &str) -> bool {
    text.chars().filter(|letter| letter.is_alphabetic()).nth(1).is_some()
        || text.chars().any(is_unspaced)
}

/// Whether a letter belongs to a script without spaces between its words: Thai, Chinese or Japanese.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0e00}'..='\u{0eff}' | '\u{3040}'..='\u{9fff}')
}

pub fn is_passage(text: &str) -> bool {
    let text = text.trim();
    let spaced_words = text.split_whitespace().take(PASSAGE_WORDS).count();
    let words = spaced_words + text.chars().filter(|letter| is_unspaced(*letter)).count() / 2;
    let ends_sentence =
        text.trim_end_matches(['"', '”', '\'', ')']).ends_with(['.', '?', '!', '。', '？', '！']);
    let is_address = spaced_words == 1 && text.contains("://");
    // Code, a verse or a drawing may have few words.
    let has_several_lines = text.contains('\n') || text.contains('\r');
    words >= PASSAGE_WORDS
        || has_several_lines
        || words >= SENTENCE_WORDS && ends_sentence
        || text.chars().nth(PASSAGE_CHARACTERS).is_some() && !is_address
}

fn is_media_file(text: &str) -> bool {
    let text = text.trim();
    let has_extension = text.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.len() <= 4 && names::listed(MEDIA_EXTENSIONS, &extension.to_lowercase())
    });
    has_extension && text.split_whitespace().nth(1).is_none() || text.starts_with("data:image/")
}

/// Whether a value stands for an image or a recording. A figure that is described or drawn in text
/// does not.
pub fn is_media(name: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let is_one_word = text.split_whitespace().count() == 1;
            is_media_file(text) || names::is_media(name) && is_one_word
        }
        Value::Array(items) => items.iter().any(|item| is_media(name, item)),
        Value::Object(fields) => fields.values().any(|inner| is_media(name, inner)),
        _ => false,
    }
}

/// Adds the columns that are not among `known` yet.
pub fn add_new(known: &mut Vec<Unmapped>, found: Vec<Unmapped>) {
    for unmapped in found {
        if known.len() < MAX_REPORTED && known.iter().all(|it| it.column != unmapped.column) {
            known.push(unmapped);
        }
    }
}
