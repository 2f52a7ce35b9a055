//! Takes the absolute paths out of a bundle. Each folder under which some lie gets a numbered
//! stand-in, the same in every text, so the sources still lead to the files that the bundle holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::json;

use super::pieces::Pieces;
use super::written_strings;
use crate::diagnostic::{Error, UNNAMED_ROOT, cannot};
use crate::language::syntax::{TokenKind, tokens};
use crate::record::{Inputs, Manifest, RECORDS, RunMetadata, StoredRun};

/// An absolute path within a text, after the character that sets it apart.
const ABSOLUTE_PATH: &str = r#"(^|[\s"'`=(\[,])(/[^\s"'`,)\]\\]+)"#;

pub struct AbsoluteRoots {
    /// None lies within another.
    folders: Vec<String>,
    /// The paths that are part of a request or name a result. Records and cache keys have them, so they stay.
    paths_in_results: BTreeSet<String>,
    absolute_path: Regex,
}

impl AbsoluteRoots {
    pub fn of(run: &StoredRun, inputs: &Inputs) -> Result<Self, Error> {
        let absolute_path = Regex::new(ABSOLUTE_PATH).map_err(|error| error.to_string())?;
        let mut roots =
            Self { folders: folders_of(inputs), paths_in_results: BTreeSet::new(), absolute_path };
        let settings = settings_in_requests(run);
        let written = written_strings(inputs);
        let within = written.iter().chain([&settings]).flat_map(|text| roots.paths_in(text));
        let mut candidates: BTreeSet<_> = within.chain(written.iter().cloned()).collect();
        candidates.retain(|path| roots.root_of(path).is_some());
        // A path that is joined from parts is kept by its first part, which it holds.
        roots.paths_in_results = found_in_records(run, &candidates)?;
        roots
            .paths_in_results
            .extend(candidates.into_iter().filter(|path| settings.contains(path)));
        roots.keep_folders_in_use(&inputs.manifest);
        Ok(roots)
    }

    fn paths_in(&self, text: &str) -> Vec<String> {
        self.absolute_path.captures_iter(text).map(|found| found[2].to_owned()).collect()
    }

    /// If a path that stays also leads to files that were read, their whole folder must keep its name.
    fn keep_folders_in_use(&mut self, manifest: &Manifest) {
        for file in paths_read(manifest).into_iter().filter_map(Path::to_str) {
            let leads_to_it = |path: &String| file.starts_with(path) && file != path;
            if self.paths_in_results.iter().any(leads_to_it)
                && let Some((_, rest)) = self.root_of(file)
            {
                let folder = &file[..file.len() - rest.len()];
                self.paths_in_results.retain(|path| !Path::new(path).starts_with(folder));
                self.paths_in_results.insert(folder.into());
            }
        }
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
        let must_stay =
            |rest: &str| self.paths_in_results.iter().any(|path| rest.starts_with(path));
        for found in self.absolute_path.captures_iter(text) {
            // A folder's name may hold a space, so it can be longer than the match.
            if let Some(path) = found.get(2).filter(|path| path.start() >= copied)
                && !must_stay(&text[path.start()..])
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
    for path in
        written_strings(inputs).into_iter().map(PathBuf::from).filter(|path| path.has_root())
    {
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

/// As JSON: what the run says to servers and programs besides prompts, and what names its results.
fn settings_in_requests(run: &StoredRun) -> String {
    let setup = &run.setup;
    let names: Vec<_> = setup.models.iter().map(|model| &model.name).collect();
    let settings = RunMetadata::read_or_empty(&run.directory).settings;
    let models = settings["models"].as_array().into_iter().flatten();
    let servers: Vec<_> = models.map(|model| &model["behaviour"]["remote"]).collect();
    json!([names, servers, setup.programs, setup.cells]).to_string()
}

/// Those of `paths` that a prompt or a reply holds.
fn found_in_records(run: &StoredRun, paths: &BTreeSet<String>) -> Result<BTreeSet<String>, Error> {
    let mut found = BTreeSet::new();
    if paths.is_empty() {
        return Ok(found);
    }
    let names = run.migrated.as_ref().map_or(vec![RECORDS.into()], |old| old.result_files.clone());
    for name in names.iter().filter(|name| name.contains(".jsonl")) {
        let file = run.directory.join(name);
        let mut pieces = Pieces::of(&file).map_err(cannot("read", &file))?;
        while let Some(text) = pieces.read().map_err(cannot("read", &file))? {
            found.extend(paths.iter().filter(|path| text.contains(*path)).cloned());
        }
    }
    Ok(found)
}
