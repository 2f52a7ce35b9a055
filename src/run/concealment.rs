//! Takes header values out of the copies that a run keeps of its sources, its `json` files and its
//! `--set` values. Each gives way to a placeholder with the same cache key, so the run still verifies.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::ExperimentSource;
use crate::diagnostic::{Error, Loader, StoredTasks, Stream};
use crate::language::builtin::{possible_header_values, without_header_literals};
use crate::language::plan::Study;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::HeaderValue;
use crate::record::{Inputs, RunMetadata, Selection, StoredRun};

/// Where a model in `run_metadata.json` has them.
pub const HEADERS: &str = "/behaviour/remote/headers";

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
        let mut texts: Vec<_> = paths.iter().map(|path| original.text_of(path)).collect();
        texts.extend(source.overrides.iter().map(|(_, value)| value.clone()));
        let mut values = study.header_values();
        values.extend(possible_header_values(&texts));
        for value in values {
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
            let text = self.text_of(path);
            let new_text = edit(&text);
            if new_text != text {
                edited.files.insert(String::clone(path), new_text);
            }
        }
        edited
    }

    fn text_of(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.read(path).unwrap_or_default()).into_owned()
    }

    fn behaviour(&self, selection: &Selection) -> Option<Json> {
        Some(self.source.study(selection.clone(), self).ok()?.study.behaviour())
    }
}

/// Takes the header values that an earlier release kept in `run` out of the inputs of a run that is
/// made from it. `study` is that of its source.
pub fn conceal_inherited_headers(
    run: &StoredRun,
    study: &Study,
    inputs: &mut Inputs,
) -> Result<(), Error> {
    let stored = run.inputs()?;
    let source = ExperimentSource::of_run(&stored.manifest);
    let concealed = ConcealedTexts::of(study, &source, &inputs.manifest.selection, &stored);
    inputs.manifest.overrides = concealed.source.overrides;
    for (path, text) in concealed.files {
        inputs.replace_file(path, text.as_bytes().into());
    }
    Ok(())
}

/// The header values in a stored run's metadata, for where its source is not evaluated.
pub struct StoredHeaders(Vec<String>);

impl StoredHeaders {
    /// Only a run of an earlier release has any. One that its set-up shows too has another use, and stays.
    pub fn of(run: &StoredRun) -> Self {
        let settings = RunMetadata::read_or_empty(&run.directory).settings;
        let models = settings["models"].as_array().into_iter().flatten();
        let headers = models.filter_map(|model| model.pointer(HEADERS)?.as_object()).flatten();
        let shown = json!(run.setup).to_string();
        let values = headers.filter_map(|(_, value)| value.as_str());
        Self(values.filter(|value| !shown.contains(value)).map(String::from).collect())
    }

    pub fn conceal(&self, text: &str) -> String {
        let concealed = without_header_literals(text);
        self.0.iter().fold(concealed, |text, value| without_value(&text, value))
    }
}

/// The inputs of `run` without those values.
pub fn inputs_without_headers(run: &StoredRun) -> Result<Inputs, Error> {
    let headers = StoredHeaders::of(run);
    let mut inputs = run.inputs()?;
    for (_, value) in &mut inputs.manifest.overrides {
        *value = headers.conceal(value);
    }
    let files: Vec<_> = inputs.files().collect();
    for (path, bytes) in files {
        let is_evaluated = run.manifest.is_source(&path) || is_read_as_json(run, &path);
        if is_evaluated && let Ok(text) = str::from_utf8(&bytes) {
            inputs.replace_file(path, headers.conceal(text).as_bytes().into());
        }
    }
    Ok(inputs)
}

pub fn is_read_as_json(run: &StoredRun, path: &str) -> bool {
    run.setup.settings.contains_key(&format!("the file {path}"))
        && !run.manifest.programs.contains_key(path)
}

/// Replaces each string that is `value`, in a source or in JSON. `--set` takes it without quotes too.
fn without_value(text: &str, value: &str) -> String {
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
