//! A run's inputs as a project that stands alone: each file at a path within it, whatever path it
//! was read from, and each path in the sources pointing there.

use std::collections::BTreeMap;

use serde_json::json;

use crate::diagnostic::{Error, Loader, UNNAMED_ROOT, beside};
use crate::language::syntax::tokens;
use crate::record::{Inputs, Override};

/// Stands for each folder above which a path climbed.
const UNNAMED_FOLDER: &str = "study";

pub struct ProjectLayout {
    pub entry: String,
    pub overrides: Vec<Override>,
    /// By relative path. None climbs, and none is hidden.
    pub files: Vec<(String, Vec<u8>)>,
}

/// Each file's path within the project, by the path that it was read from.
type NewPaths<'a> = BTreeMap<&'a String, String>;

impl ProjectLayout {
    pub fn new(inputs: &Inputs) -> Result<Self, Error> {
        let manifest = &inputs.manifest;
        // A data file that was too large to keep has a place too, though nothing is put there.
        let data_paths = manifest.tasks.iter().flat_map(|tasks| &tasks.paths);
        let new_paths = new_paths(&manifest.entry, manifest.files.keys().chain(data_paths));
        let mut files = Vec::new();
        for path in manifest.files.keys() {
            let new_path = &new_paths[path];
            let bytes = inputs.read(path)?;
            let content = match str::from_utf8(&bytes) {
                Ok(text) if manifest.is_source(path) => {
                    repoint(text, path, new_path, &new_paths).into()
                }
                _ => bytes.to_vec(),
            };
            files.push((new_path.clone(), content));
        }
        let mut overrides = Vec::new();
        for (name, value) in &manifest.overrides {
            let as_path = new_paths.get(&beside("", value)).cloned();
            overrides.push((
                name.clone(),
                as_path.unwrap_or_else(|| repoint(value, "", "", &new_paths)),
            ));
        }
        let entry = new_paths
            .get(&manifest.entry)
            .ok_or_else(|| format!("the run did not store {}", manifest.entry))?;
        Ok(Self { entry: entry.clone(), overrides, files })
    }
}

/// Absolute and relative paths are two trees. Each is cut at its deepest common folder.
fn new_paths<'a>(entry: &str, paths: impl Iterator<Item = &'a String>) -> NewPaths<'a> {
    let (beside_entry, others): (Vec<_>, Vec<_>) =
        paths.partition(|path| is_absolute(path) == is_absolute(entry));
    let mut new_paths = NewPaths::new();
    for (paths, root) in [(beside_entry, ""), (others, "elsewhere/")] {
        let climbs = |path: &&String| path.split('/').filter(|part| *part == "..").count();
        let most_climbs = paths.iter().map(climbs).max().unwrap_or(0);
        let all_parts: Vec<_> =
            paths.iter().map(|path| parts_without_climbing(path, most_climbs)).collect();
        let is_common_folder = |depth: &usize| {
            all_parts
                .iter()
                .all(|parts| depth + 1 < parts.len() && parts[*depth] == all_parts[0][*depth])
        };
        let common =
            (0..all_parts.first().map_or(0, Vec::len)).take_while(is_common_folder).count();
        for (path, parts) in paths.into_iter().zip(&all_parts) {
            let names: Vec<_> = parts[common..].iter().map(|part| harmless(part)).collect();
            new_paths.insert(path, format!("{root}{}", names.join("/")));
        }
    }
    new_paths
}

/// Or was, before it was packed.
fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.starts_with(UNNAMED_ROOT)
}

/// The path as seen from `climbs` folders further up.
fn parts_without_climbing(path: &str, climbs: usize) -> Vec<&str> {
    let mut parts = vec![UNNAMED_FOLDER; climbs];
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    parts
}

/// A name that is neither hidden, nor an option, nor more than one name on any system.
fn harmless(name: &str) -> String {
    let name = name.replace(|letter: char| letter.is_control() || "/\\:".contains(letter), "_");
    if name.starts_with(['.', '-']) { format!("_{name}") } else { name }
}

/// Rewrites each string that names a stored file, if it would no longer lead to it from `new_path`.
fn repoint(text: &str, path: &str, new_path: &str, new_paths: &NewPaths) -> String {
    let mut repointed = text.to_owned();
    let ranges: Vec<_> = tokens(text).map(|token| token.range).collect();
    for range in ranges.into_iter().rev() {
        if let Ok(named) = serde_json::from_str::<String>(&text[range.clone()])
            && let Some(target) = new_paths.get(&beside(path, &named))
            && beside(new_path, &named) != *target
        {
            let relative = "../".repeat(new_path.matches('/').count()) + target;
            repointed.replace_range(range, &json!(relative).to_string());
        }
    }
    repointed
}
