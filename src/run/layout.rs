//! A run's inputs as a project that stands alone: each file at a path within it, whatever path it
//! was read from, and each path in the sources pointing there.

use std::collections::BTreeMap;

use crate::diagnostic::{Error, Loader, Sources, beside};
use crate::language::syntax::tokens;
use crate::record::{Inputs, Override};

/// Stands for each folder above which a path climbed.
const UNNAMED_FOLDER: &str = "study";

pub struct Layout {
    pub entry: String,
    pub overrides: Vec<Override>,
    /// By relative path. None climbs, and none is hidden.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Layout {
    /// `sources` are those of the program that `inputs` hold.
    pub fn new(inputs: &Inputs, sources: &Sources) -> Result<Self, Error> {
        let manifest = &inputs.manifest;
        // A data file that was too large to keep has a place too, though nothing is put there.
        let data = manifest.tasks.iter().flat_map(|tasks| &tasks.paths);
        let places = places(&manifest.entry, manifest.files.keys().chain(data));
        let mut files = Vec::new();
        for (path, place) in &places {
            let content = match sources.iter().find(|it| !it.is_standard && it.name == **path) {
                Some(source) => repoint(&source.text, (path, place), &places).into(),
                None if !manifest.files.contains_key(*path) => continue,
                None => inputs.read(path)?.to_vec(),
            };
            files.push((place.clone(), content));
        }
        let set = |(name, value): &Override| {
            let place = places.get(&beside("", value)).cloned();
            (name.clone(), place.unwrap_or_else(|| repoint(value, ("", ""), &places)))
        };
        let entry = places.get(&manifest.entry).cloned();
        let entry = entry.ok_or_else(|| format!("the run did not store {}", manifest.entry))?;
        Ok(Self { entry, overrides: manifest.overrides.iter().map(set).collect(), files })
    }
}

/// Absolute and relative paths are two trees. Each is cut at its deepest common folder.
fn places<'a>(
    entry: &str,
    paths: impl Iterator<Item = &'a String>,
) -> BTreeMap<&'a String, String> {
    let (beside_entry, others): (Vec<_>, Vec<_>) =
        paths.partition(|path| path.starts_with('/') == entry.starts_with('/'));
    let mut places = BTreeMap::new();
    for (paths, root) in [(beside_entry, ""), (others, "elsewhere/")] {
        let climbs = |path: &&String| path.split('/').filter(|part| *part == "..").count();
        let start = vec![UNNAMED_FOLDER; paths.iter().map(climbs).max().unwrap_or(0)];
        let walk = |path: &&'a String| {
            path.split('/').filter(|part| !["", "."].contains(part)).fold(
                start.clone(),
                |mut parts, part| {
                    match part {
                        ".." => parts.truncate(parts.len().saturating_sub(1)),
                        name => parts.push(name),
                    }
                    parts
                },
            )
        };
        let walked: Vec<_> = paths.iter().map(walk).collect();
        let is_common =
            |at: &usize| walked.iter().all(|it| at + 1 < it.len() && it[*at] == walked[0][*at]);
        let common = (0..walked.first().map_or(0, Vec::len)).take_while(is_common).count();
        for (path, parts) in paths.into_iter().zip(&walked) {
            let parts: Vec<_> = parts[common..].iter().map(|part| harmless(part)).collect();
            places.insert(path, format!("{root}{}", parts.join("/")));
        }
    }
    places
}

/// A name that is neither hidden, nor an option, nor more than one name on any system.
fn harmless(name: &str) -> String {
    let name = name.replace(|it: char| it.is_control() || "/\\:".contains(it), "_");
    if name.starts_with(['.', '-']) { format!("_{name}") } else { name }
}

fn from(place: &str, target: &str) -> String {
    "../".repeat(place.matches('/').count()) + target
}

/// Rewrites each string that names a stored file, if it would no longer lead to it.
fn repoint(text: &str, (path, place): (&str, &str), places: &BTreeMap<&String, String>) -> String {
    let mut result = text.to_owned();
    for token in tokens(text).collect::<Vec<_>>().into_iter().rev() {
        if let Ok(named) = serde_json::from_str::<String>(&text[token.range.clone()])
            && let Some(target) = places.get(&beside(path, &named))
            && beside(place, &named) != *target
        {
            result.replace_range(token.range, &serde_json::json!(from(place, target)).to_string());
        }
    }
    result
}
