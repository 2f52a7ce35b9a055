//! Source files and places in them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read, Seek};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// With a number, it stands in a bundle for a folder that was named by an absolute path.
pub const UNNAMED_ROOT: &str = "@root";
const OVERRIDE: &str = "--set ";

/// A file that is read a piece at a time.
pub trait Stream: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stream for T {}

/// Gives the bytes of a file, or the reason why it cannot.
pub trait Loader: Send + Sync {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String>;

    /// A file that may be too large to hold.
    fn open(&self, path: &str) -> Result<Box<dyn Stream>, String> {
        Ok(Box::new(Cursor::new(self.read(path)?)))
    }

    /// The SHA-256 of a file that a program's arguments name, if it is one of the project that the
    /// file `source` belongs to.
    fn digest(&self, _path: &str, _source: &str) -> Option<String> {
        None
    }

    /// The code that a program runs. A stored run finds it by `key`, which stands for the words.
    fn code(&self, _words: &[String], _source: &str, _key: &str) -> ProgramCode {
        ProgramCode::default()
    }

    /// Where the code of graders comes from, if not from here.
    fn for_graders(&self) -> Option<&dyn Loader> {
        None
    }

    /// The text of a standard module. Only the migration brings its own: the one that the run used.
    fn standard(&self, _name: &str, built_in: Option<&str>) -> Option<String> {
        built_in.map(str::to_owned)
    }

    /// The rows that a stored run loaded for `call`, a `load(...)` of `paths`.
    fn tasks(&self, _call: &str, _paths: &[String]) -> Option<StoredTasks> {
        None
    }
}

/// The files of code that a program runs, as far as they can be found.
#[derive(Default)]
pub struct ProgramCode {
    /// The SHA-256 of each.
    pub digests: BTreeSet<String>,
    /// The same, by path.
    pub files: BTreeMap<String, String>,
    /// Whether it runs no other code.
    pub is_known: bool,
}

pub struct StoredTasks {
    /// A line of JSON for each.
    pub lines: Arc<[u8]>,
    pub notes: DataNotes,
}

/// What loading found to say about some data. A run keeps it with the tasks, since it may lack the file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DataNotes {
    pub notices: Vec<String>,
    pub warnings: Vec<String>,
}

/// Resolves `path` relative to the folder of the file `from`.
pub fn beside(from: &str, path: &str) -> String {
    let from = if path.starts_with(UNNAMED_ROOT) { "" } else { from };
    let mut clean = PathBuf::new();
    for part in Path::new(from).with_file_name("_").with_file_name(path).components() {
        let can_climb = matches!(clean.components().next_back(), Some(Component::Normal(_)));
        match part {
            Component::CurDir => {}
            Component::ParentDir if can_climb => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean.to_string_lossy().into_owned()
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// Text with Unix line ends, or the line that is not text.
pub fn decode(bytes: &[u8]) -> Result<String, usize> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(1 + text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0));
    }
    Ok(text.replace("\r\n", "\n"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct FileId(pub u32);

/// Byte offsets in a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, start: usize, end: usize) -> Self {
        Self { file, start: start as u32, end: end as u32 }
    }

    pub fn to(self, other: Span) -> Self {
        Self { end: other.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Clone)]
pub struct SourceFile {
    /// The path as the user named it, or `std.NAME`.
    pub name: String,
    pub text: String,
    pub is_standard: bool,
}

impl SourceFile {
    /// The value of a `--set`, which diagnostics point into as they do into a file.
    pub fn of_override(name: &str, value: &str) -> Self {
        Self { name: format!("{OVERRIDE}{name}"), text: value.into(), is_standard: false }
    }

    /// The name of the `param`, if it is the value of a `--set`.
    pub fn overridden_param(&self) -> Option<&str> {
        self.name.strip_prefix(OVERRIDE)
    }

    /// Whether it is one of the user's files.
    pub fn is_file(&self) -> bool {
        !self.is_standard && self.overridden_param().is_none()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    pub(super) hidden: Vec<Span>,
    pub(super) masked: Vec<Span>,
}

impl Sources {
    pub fn add(&mut self, source: SourceFile) -> FileId {
        self.files.push(source);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn get(&self, file: FileId) -> &SourceFile {
        &self.files[file.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter()
    }

    pub fn text(&self, span: Span) -> &str {
        self.get(span.file).text.get(span.range()).unwrap_or_default()
    }

    /// Keeps a secret out of every rendered diagnostic.
    pub fn hide(&mut self, span: Span) {
        self.hidden.push(span);
        self.mask(span);
    }

    /// Keeps a text out of the excerpts alone. A message may hold the same words for another reason.
    pub fn mask(&mut self, span: Span) {
        self.masked.push(span);
    }

    /// Line and column from 1; a column counts characters.
    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let before = self.text(Span { start: 0, end: span.start, ..span });
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }
}
