//! Takes header values out of the copies that a run keeps of its sources, its `json` files and its
//! `--set` values. Each gives way to a placeholder with the same cache key, so the run still verifies.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::ExperimentSource;
use crate::diagnostic::{Loader, StoredTasks, Stream};
use crate::language::builtin::without_header_literals;
use crate::language::plan::Study;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::HeaderValue;
use crate::record::Selection;

/// A study's texts without its header values. It loads any other file as `project` does.
#[derive(Clone)]
pub struct ConcealedTexts<'a> {
    pub source: ExperimentSource,
    /// By path. Only those that differ from the user's are here.
    pub files: HashMap<String, String>,
    project: &'a dyn Loader,
}

impl<'a> ConcealedTexts<'a> {
    pub fn of(
        study: &Study,
        source: &ExperimentSource,
        selection: &Selection,
        project: &'a dyn Loader,
    ) -> Self {
        let sources = study.program.sources.iter().filter(|source| source.is_file());
        let mut paths: Vec<_> = sources.map(|source| &source.name).collect();
        let original = Self { source: source.clone(), files: HashMap::new(), project };
        let mut concealed = original.edited(&paths, without_header_literals);

        paths.extend(study.program.fitted.iter().map(|(path, _)| path));
        let mut expected = None;
        for value in study.header_values() {
            let attempt = concealed.edited(&paths, |text| without_value(text, &value));
            if attempt.files == concealed.files
                && attempt.source.overrides == concealed.source.overrides
            {
                continue;
            }
            // The same text may also name a model or fill a prompt, and must then stay.
            let expected = expected.get_or_insert_with(|| concealed.behaviour(selection));
            if expected.is_some() && attempt.behaviour(selection) == *expected {
                concealed = attempt;
            }
        }
        concealed
    }

    fn edited(&self, paths: &[&String], edit: impl Fn(&str) -> String) -> Self {
        let mut edited = self.clone();
        for (_, value) in &mut edited.source.overrides {
            *value = edit(value);
        }
        for path in paths {
            let bytes = self.read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let new_text = edit(&text);
            if new_text != text {
                edited.files.insert(String::clone(path), new_text);
            }
        }
        edited
    }

    fn behaviour(&self, selection: &Selection) -> Option<Json> {
        Some(self.source.study(selection.clone(), self).ok()?.study.behaviour())
    }
}

/// Replaces each string that is `value`, in a source or in JSON. `--set` takes it without quotes too.
pub fn without_value(text: &str, value: &str) -> String {
    let placeholder = HeaderValue::from(value).placeholder().to_owned();
    if text == value {
        return placeholder;
    }
    let strings: Vec<_> = tokens(text).filter(|token| token.kind == TokenKind::String).collect();
    let mut concealed = text.to_owned();
    for range in strings.into_iter().rev().map(|token| token.range) {
        let is_field_name = text[range.end..].trim_start().starts_with(':');
        let string = serde_json::from_str::<String>(&text[range.clone()]);
        if !is_field_name && string.is_ok_and(|string| string == value) {
            concealed.replace_range(range, &json!(placeholder).to_string());
        }
    }
    concealed
}

impl Loader for ConcealedTexts<'_> {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        match self.files.get(path) {
            Some(text) => Ok(text.as_bytes().into()),
            None => self.project.read(path),
        }
    }

    fn open(&self, path: &str) -> Result<Box<dyn Stream>, String> {
        self.project.open(path)
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        self.project.digest(path, source)
    }

    fn tasks(&self, call: &str, paths: &[String]) -> Option<StoredTasks> {
        self.project.tasks(call, paths)
    }
}
