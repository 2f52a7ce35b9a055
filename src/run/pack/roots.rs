//! Takes the absolute paths out of a bundle. Each folder under which some lie gets a numbered
//! stand-in, the same in every text, so the sources still lead to the files that the bundle holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::json;

use crate::diagnostic::{Error, UNNAMED_ROOT};
use crate::language::syntax::{TokenKind, tokens};
use crate::record::{Inputs, Manifest, StoredRun};

/// An absolute path within a text, after the character that sets it apart.
const ABSOLUTE_PATH: &str = r#"(^|[\s"'`=(\[,])(/[^\s"'`,)\]\\]+)"#;

pub struct AbsoluteRoots {
    /// None lies within another.
    folders: Vec<String>,
    /// The paths that name a model or a swept value. Records and cache keys have them, so they stay.
    paths_in_results: BTreeSet<String>,
    absolute_path: Regex,
}

impl AbsoluteRoots {
    pub fn of(run: &StoredRun, inputs: &Inputs) -> Result<Self, Error> {
        let absolute_path = Regex::new(ABSOLUTE_PATH).map_err(|error| error.to_string())?;
        let mut roots =
            Self { folders: folders_of(inputs), paths_in_results: BTreeSet::new(), absolute_path };
        let setup = &run.setup;
        let models: Vec<_> = setup.models.iter().map(|model| &model.name).collect();
        let names = json!([models, setup.programs, setup.cells]).to_string();
        let found = roots.absolute_path.captures_iter(&names).map(|found| found[2].to_owned());
        let in_results = found.filter(|path| roots.root_of(path).is_some()).collect();
        roots.paths_in_results = in_results;
        Ok(roots)
    }

    pub fn paths_in_results(&self) -> &BTreeSet<String> {
        &self.paths_in_results
    }

    /// The number of the folder with which `text` starts, and the rest.
    fn root_of<'t>(&self, text: &'t str) -> Option<(usize, &'t str)> {
        self.folders.iter().enumerate().find_map(|(index, folder)| {
            let rest = text.strip_prefix(folder)?;
            let goes_on =
                rest.starts_with(|next: char| next.is_alphanumeric() || "._-".contains(next));
            (!goes_on).then_some((index + 1, rest))
        })
    }

    pub fn in_text(&self, text: &str) -> String {
        let mut shared = String::new();
        let mut copied = 0;
        let is_free = |found: &Captures| !self.paths_in_results.contains(&found[2]);
        for found in self.absolute_path.captures_iter(text).filter(is_free) {
            // A folder's name may hold a space, so it can be longer than the match.
            if let Some(path) = found.get(2).filter(|path| path.start() >= copied)
                && let Some((number, rest)) = self.root_of(&text[path.start()..])
            {
                shared += &format!("{}{UNNAMED_ROOT}{number}", &text[copied..path.start()]);
                copied = text.len() - rest.len();
            }
        }
        shared + &text[copied..]
    }

    /// In its comments, and in the strings that are paths. Any other string may be part of a prompt.
    pub fn in_source(&self, text: &str) -> String {
        let mut shared = text.to_owned();
        let all_tokens: Vec<_> = tokens(text).collect();
        for token in all_tokens.into_iter().rev() {
            let written = &text[token.range.clone()];
            if token.kind == TokenKind::Comment || written.starts_with("\"/") {
                shared.replace_range(token.range, &self.in_text(written));
            }
        }
        shared
    }
}

/// The folders under which the run's absolute paths lie.
fn folders_of(inputs: &Inputs) -> Vec<String> {
    let read = paths_read(&inputs.manifest);
    // The files of one tree may name each other by relative paths, so they share a root.
    let mut trees = BTreeMap::<_, &Path>::new();
    for folder in read.iter().filter_map(|path| path.parent()) {
        let root = trees.entry(folder.iter().nth(1)).or_insert(folder);
        *root = root.ancestors().find(|common| folder.starts_with(common)).unwrap_or(root);
    }
    let mut folders: BTreeSet<PathBuf> = trees.into_values().map(PathBuf::from).collect();
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    for path in written_paths(inputs) {
        if read.iter().any(|file| file.starts_with(&path) && *file != path) {
            folders.insert(path.components().collect());
        } else if home.as_ref().is_some_and(|home| path.starts_with(home) && path != *home) {
            folders.extend(path.parent().map(PathBuf::from));
        }
    }
    folders.retain(|folder| folder.parent().is_some());
    let is_outermost =
        |folder: &&PathBuf| !folder.ancestors().skip(1).any(|outer| folders.contains(outer));
    folders.iter().filter(is_outermost).map(|folder| folder.to_string_lossy().into()).collect()
}

fn paths_read(manifest: &Manifest) -> Vec<&Path> {
    let data = manifest.tasks.iter().flat_map(|tasks| &tasks.paths);
    let all = manifest.files.keys().chain(manifest.programs.keys()).chain(data);
    all.map(Path::new).filter(|path| path.has_root()).collect()
}

/// The absolute paths in the sources and the `--set` values, whether or not they were read.
fn written_paths(inputs: &Inputs) -> Vec<PathBuf> {
    let manifest = &inputs.manifest;
    let mut texts: Vec<_> = manifest.overrides.iter().map(|(_, value)| value.clone()).collect();
    let mut written = texts.clone();
    let is_evaluated = |path: &str| manifest.is_source(path) || path.ends_with(".json");
    let sources = inputs.files().filter(|(path, _)| is_evaluated(path));
    texts.extend(sources.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()));
    for text in &texts {
        let strings = tokens(text).filter(|token| token.kind == TokenKind::String);
        written.extend(strings.filter_map(|token| serde_json::from_str(&text[token.range]).ok()));
    }
    written.into_iter().map(PathBuf::from).filter(|path| path.has_root()).collect()
}
