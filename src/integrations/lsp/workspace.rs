//! The documents that the editor has open, laid over the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use reqwest::Url;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::position;
use crate::diagnostic::{Diagnostic, Loader, SourceFile, Span};
use crate::language::compile::{ENTRY, Program};

pub struct Workspace {
    /// By URI.
    open: BTreeMap<String, Arc<[u8]>>,
    disk: fn() -> Box<dyn Loader>,
    /// Copies of standard modules, which an editor can only open as files.
    library: Option<TempDir>,
}

/// An open document, checked.
pub struct Document {
    uri: String,
    pub program: Arc<Program>,
    pub diagnostics: Vec<Diagnostic>,
    pub loader: Overlay,
}

impl Document {
    pub fn text(&self) -> &str {
        &self.program.sources.get(ENTRY).text
    }

    /// The program as it would be with another text.
    pub fn compile_as(&self, text: &str) -> Program {
        let path = &self.program.sources.get(ENTRY).name;
        let mut loader = self.loader.clone();
        loader.open.insert(path.clone(), text.as_bytes().into());
        crate::language::check::load(path, &[], &loader).0
    }
}

#[derive(Clone)]
pub struct Overlay {
    /// By path.
    open: BTreeMap<String, Arc<[u8]>>,
    disk: Arc<dyn Loader>,
}

impl Loader for Overlay {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.open.get(path).map_or_else(|| self.disk.read(path), |text| Ok(text.clone()))
    }
}

impl Workspace {
    pub fn new(disk: fn() -> Box<dyn Loader>) -> Self {
        Self { open: BTreeMap::new(), disk, library: None }
    }

    /// `None` closes the document.
    pub fn set(&mut self, uri: &str, text: Option<&str>) {
        match text {
            Some(text) => self.open.insert(uri.into(), text.as_bytes().into()),
            None => self.open.remove(uri),
        };
    }

    pub fn uris(&self) -> Vec<String> {
        self.open.keys().cloned().collect()
    }

    pub fn analyse(&self, uri: &str) -> Option<Document> {
        self.open.get(uri)?;
        let open = self.open.iter().map(|(uri, text)| (path(uri), text.clone())).collect();
        let loader = Overlay { open, disk: (self.disk)().into() };
        let (program, mut diagnostics) = crate::language::check::load(&path(uri), &[], &loader);
        let program = Arc::new(program);
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(crate::language::plan::unbounded_methods(&program, |_| false));
        }
        Some(Document { uri: uri.into(), program, diagnostics, loader })
    }

    pub fn location(&mut self, document: &Document, span: Span) -> Option<Value> {
        let source = document.program.sources.get(span.file);
        let uri = if span.file == ENTRY { document.uri.clone() } else { self.uri(source)? };
        Some(json!({ "uri": uri, "range": position::range(&source.text, span.range()) }))
    }

    fn uri(&mut self, source: &SourceFile) -> Option<String> {
        if !source.is_standard {
            return Url::from_file_path(&source.name).ok().map(String::from);
        }
        if self.library.is_none() {
            self.library = TempDir::with_prefix("cider-std-").ok();
        }
        let path = self.library.as_ref()?.path().join(format!("{}.cider", source.name));
        if !path.exists() {
            std::fs::write(&path, &source.text).ok()?;
        }
        Url::from_file_path(path).ok().map(String::from)
    }
}

/// A document that is not a file yet goes by its URI.
fn path(uri: &str) -> String {
    let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let path = file.and_then(|url| url.to_file_path().ok());
    path.map_or_else(|| uri.to_owned(), |path| path.to_string_lossy().into_owned())
}
