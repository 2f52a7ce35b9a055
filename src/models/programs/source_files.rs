//! Finds the code that a program runs by reading its files. Starts nothing, so that `plan` and a
//! cached run need no consent.

mod python;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diagnostic::{beside, file_name};

/// Beyond these, a program's code counts as unknown.
const MAX_FILES: usize = 2_000;
const MAX_SCANNED_BYTES: u64 = 4 << 20;
const CODE_EXTENSIONS: [&str; 15] = [
    "py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "r", "jl", "pl", "lua", "php", "jar", "awk",
];

pub struct SourceFiles {
    pub paths: Vec<String>,
    /// Whether it runs no other code than these files and Python's standard library.
    pub are_all: bool,
    /// The other files and folders that its arguments name.
    pub other_paths: Vec<String>,
}

/// `source` is the `.cider` file, in whose folder the program starts.
pub fn source_files(words: &[String], source: &str) -> SourceFiles {
    let mut search = Search {
        source,
        paths: Vec::new(),
        seen: BTreeSet::new(),
        import_roots: Vec::new(),
        are_all: true,
    };
    if !search.follow_python_command(words) {
        search.are_all = false;
    }
    let mut other_paths = Vec::new();
    for (position, word) in words.iter().enumerate() {
        // As in `--plugin=extra.py`.
        let path = search.path_of(word.rsplit('=').next().unwrap_or(word));
        let is_module = words[..position]
            .last()
            .is_some_and(|option| option.starts_with('-') && option.ends_with('m'));
        if is_code(&path) || position == 0 && is_own_executable(word, &path) {
            search.add(path);
        } else if position > 0 && !is_module && Path::new(&path).exists() {
            other_paths.push(path);
        }
    }
    let mut scanned = 0;
    while let Some(path) = search.paths.get(scanned).cloned() {
        search.scan(&path);
        scanned += 1;
    }
    SourceFiles { paths: search.paths, are_all: search.are_all, other_paths }
}

struct Search<'a> {
    source: &'a str,
    /// In the order found. Each is scanned in turn, which may add more.
    paths: Vec<String>,
    seen: BTreeSet<PathBuf>,
    /// The folders in which Python looks for modules, each ending in a slash or empty.
    import_roots: Vec<String>,
    are_all: bool,
}

impl Search<'_> {
    /// Where a path leads from the program's working directory.
    fn path_of(&self, path: &str) -> String {
        beside(self.source, path)
    }

    /// Gives whether there is such a file.
    fn add(&mut self, path: String) -> bool {
        let Some(file) = fs::canonicalize(&path).ok().filter(|file| file.is_file()) else {
            return false;
        };
        if self.paths.len() == MAX_FILES {
            self.are_all = false;
        } else if self.seen.insert(file) {
            self.paths.push(path);
        }
        true
    }

    fn scan(&mut self, path: &str) {
        let is_small = fs::metadata(path).is_ok_and(|file| file.len() <= MAX_SCANNED_BYTES);
        let text = is_small.then(|| fs::read_to_string(path).ok()).flatten();
        match text.as_deref().map(|text| text.trim_start_matches('\u{feff}')) {
            Some(text) if python::is_python_file(path, text) => self.follow_imports(path, text),
            Some(text) => self.follow_file_names(path, text),
            None => self.are_all = false,
        }
    }

    /// Takes each file of code that `text` names, as in `. ./helpers.sh`. That finds most changes,
    /// but proves nothing about what else it runs.
    fn follow_file_names(&mut self, path: &str, text: &str) {
        self.are_all = false;
        let is_in_path = |letter: char| letter.is_alphanumeric() || "./_-".contains(letter);
        let words: BTreeSet<_> = text.split(|letter| !is_in_path(letter)).collect();
        for word in words.into_iter().filter(|word| has_code_extension(word)) {
            // What stood before a leading slash may be the script's folder, as in `$HERE/a.sh`.
            self.add(beside(path, word.trim_start_matches('/')));
            self.add(self.path_of(word));
        }
    }
}

fn has_code_extension(path: &str) -> bool {
    let extension = Path::new(path).extension().unwrap_or_default();
    CODE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_code(path: &str) -> bool {
    !file_name(path).starts_with('.') && (has_code_extension(path) || shebang(path).is_some())
}

/// A compiled program that the user built, as opposed to an installed interpreter.
fn is_own_executable(word: &str, path: &str) -> bool {
    let is_installed = Path::new(path).parent().is_some_and(|folder| folder.ends_with("bin"));
    word.contains('/') && !is_installed
}

/// The first line of a script, if it names an interpreter.
fn shebang(path: &str) -> Option<String> {
    const MAX_BYTES: u64 = 256;
    if !Path::new(path).is_file() {
        return None;
    }
    let mut start = Vec::new();
    File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    line.lines().next().map(String::from)
}
