//! The files that the editor has open, laid over the disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use lsp_types::{Location, TextDocumentPositionParams, Uri};
use reqwest::Url;
use tempfile::TempDir;

use super::position;
use crate::diagnostic::{Diagnostic, Loader, SourceFile, Span};
use crate::language::compile::{ENTRY, Program};
use crate::measure::analysis::all_builtins;

pub struct Workspace {
    /// By URI.
    open: BTreeMap<String, OpenFile>,
    disk: fn() -> Box<dyn Loader>,
    /// Copies of standard modules, which an editor can only open as files.
    library: Option<TempDir>,
}

struct OpenFile {
    uri: Uri,
    text: Arc<[u8]>,
}

/// An open file, with what the checker made of it.
pub struct CheckedFile {
    uri: Uri,
    pub program: Arc<Program>,
    pub diagnostics: Vec<Diagnostic>,
    pub loader: Overlay,
}

impl CheckedFile {
    pub fn text(&self) -> &str {
        &self.program.sources.get(ENTRY).text
    }

    /// The program as it would be with another text.
    pub fn compile_as(&self, text: &str) -> Program {
        let path = &self.program.sources.get(ENTRY).name;
        let mut loader = self.loader.clone();
        loader.open.insert(path.clone(), text.as_bytes().into());
        crate::language::check::load(path, &[], &loader, all_builtins()).0
    }
}

/// Reads a file from the editor if it is open there, and otherwise from the disk.
#[derive(Clone)]
pub struct Overlay {
    /// By path.
    open: BTreeMap<String, Arc<[u8]>>,
    disk: Arc<dyn Loader>,
}

impl Loader for Overlay {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        match self.open.get(path) {
            Some(text) => Ok(text.clone()),
            None => self.disk.read(path),
        }
    }
}

impl Workspace {
    pub fn new(disk: fn() -> Box<dyn Loader>) -> Self {
        Self { open: BTreeMap::new(), disk, library: None }
    }

    pub fn set_text(&mut self, uri: Uri, text: &str) {
        self.open.insert(uri.as_str().to_owned(), OpenFile { uri, text: text.as_bytes().into() });
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(uri.as_str());
    }

    pub fn open_uris(&self) -> Vec<Uri> {
        self.open.values().map(|file| file.uri.clone()).collect()
    }

    /// Checks an open file, and gives the byte offset of a position in it.
    pub fn check_at(&self, place: &TextDocumentPositionParams) -> Option<(CheckedFile, usize)> {
        let file = self.check(&place.text_document.uri)?;
        let cursor = position::offset(file.text(), place.position);
        Some((file, cursor))
    }

    /// `None` if the file is not open.
    pub fn check(&self, uri: &Uri) -> Option<CheckedFile> {
        self.open.get(uri.as_str())?;
        let open = self.open.values().map(|file| (path(&file.uri), file.text.clone())).collect();
        let loader = Overlay { open, disk: (self.disk)().into() };
        let (program, mut diagnostics) =
            crate::language::check::load(&path(uri), &[], &loader, all_builtins());
        let program = Arc::new(program);
        if !diagnostics.iter().any(Diagnostic::is_error) {
            let mut faults = crate::language::plan::faults_of_methods(&program, |_| false);
            // Whether a slice holds all that is offered depends on the experiment's own panel.
            let has_experiment = program.experiments().next().is_some();
            faults.retain(|fault| {
                !has_experiment || fault.code != crate::diagnostic::Code::SlicedSeen
            });
            diagnostics.extend(faults);
        }
        Some(CheckedFile { uri: uri.clone(), program, diagnostics, loader })
    }

    pub fn location(&mut self, file: &CheckedFile, span: Span) -> Option<Location> {
        let source = file.program.sources.get(span.file);
        let uri = if span.file == ENTRY { file.uri.clone() } else { self.uri(source)? };
        Some(Location::new(uri, position::range(&source.text, span.range())))
    }

    fn uri(&mut self, source: &SourceFile) -> Option<Uri> {
        if !source.is_standard {
            return file_uri(Path::new(&source.name));
        }
        if self.library.is_none() {
            self.library = TempDir::with_prefix("cider-std-").ok();
        }
        let path = self.library.as_ref()?.path().join(format!("{}.cider", source.name));
        if !path.exists() {
            std::fs::write(&path, &source.text).ok()?;
        }
        file_uri(&path)
    }
}

fn file_uri(path: &Path) -> Option<Uri> {
    let mut url = String::from(Url::from_file_path(path).ok()?);
    // A URL may hold these as they are, and a URI may not.
    for letter in ['[', ']', '^', '|'] {
        url = url.replace(letter, &format!("%{:02X}", letter as u8));
    }
    url.parse().ok()
}

/// A text that has never been saved has no path, and goes by its URI.
fn path(uri: &Uri) -> String {
    let url = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file");
    match url.and_then(|url| url.to_file_path().ok()) {
        Some(path) => path.to_string_lossy().into_owned(),
        None => uri.as_str().to_owned(),
    }
}
