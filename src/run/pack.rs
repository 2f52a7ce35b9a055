//! A finished run as a bundle that is safe to share. Nothing is evaluated.

mod key_search;
mod pieces;
mod roots;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::concealment::{HEADERS, StoredHeaders, is_read_as_json};
use crate::diagnostic::{Console, Error};
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::HeaderValue;
use crate::record::{
    BundleEntry, Checksum, INPUTS, Inputs, MANIFEST, METADATA, Manifest, Overwrite, StoredRun,
    damaged, files, push_json_line, write_bundle,
};
use crate::stats::hex;
use key_search::refuse_keys;
use roots::AbsoluteRoots;

/// The arguments of `load` that leave rows out, as a run spells them.
const SELECTING_ARGUMENTS: [&str; 4] = ["limit: ", "per_dataset: ", "sample: ", "hops: "];

/// Writes the bundle `out`, and gives its checksum.
pub fn pack(
    run: &StoredRun,
    out: &Path,
    allows_keys: bool,
    overwrite: &Overwrite,
    console: &impl Console,
) -> Result<String, Error> {
    let mut entries = BundleEntry::all_of(run)?;
    // Reading them checks each against its name.
    let inputs = Inputs::read(&run.directory)?;
    let left_out = partly_used_data(run);
    let mut kept = run.manifest.clone();
    kept.files.retain(|path, _| !left_out.contains(path));
    let kept_names = kept.input_names();
    entries.retain(|entry| !entry.name.starts_with(INPUTS) || kept_names.contains(&entry.name));
    if !allows_keys {
        refuse_keys(run, &inputs, &kept, &entries)?;
    }

    let roots = AbsoluteRoots::of(run, &inputs)?;
    let headers = StoredHeaders::of(run);
    let mut copy = SharedCopy { run, roots: &roots, headers, entries, new_digests: HashMap::new() };
    copy.rewrite_inputs(&inputs, &kept)?;
    copy.rewrite_manifest_and_metadata(&left_out)?;
    let checksum = write_bundle(run, &copy.entries, out, overwrite)?;
    for path in roots.paths_in_results() {
        console.warning(&format!(
            "the bundle holds the absolute path {path}, since a request or a result depends on it"
        ));
    }
    if run.failed() > 0 {
        console.warning("this run has failed tasks, which the bundle keeps as failed");
    }
    Ok(checksum)
}

/// The data files that may have rows which the run left out. The tasks that it loaded stand for them.
fn partly_used_data(run: &StoredRun) -> BTreeSet<String> {
    let Manifest { tasks, selection, .. } = &run.manifest;
    let is_selected = selection.limit.is_some() || !selection.tasks.is_empty();
    let mut paths = BTreeSet::new();
    for loaded in tasks {
        let selects = SELECTING_ARGUMENTS.iter().any(|argument| loaded.call.contains(argument));
        // A warning may be about rows that were passed over.
        if is_selected || selects || !loaded.notes.warnings.is_empty() {
            paths.extend(loaded.paths.iter().cloned());
        }
    }
    paths.retain(|path| !is_read_as_json(run, path));
    paths
}

/// The `--set` values, and the strings in them, in the sources and in the `json` files.
fn written_strings(inputs: &Inputs) -> Vec<String> {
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
    written
}

/// The files of a bundle, as they lose absolute paths and header values.
struct SharedCopy<'a> {
    run: &'a StoredRun,
    roots: &'a AbsoluteRoots,
    headers: StoredHeaders,
    entries: Vec<BundleEntry>,
    /// By the digest that an input had in the run.
    new_digests: HashMap<String, String>,
}

impl SharedCopy<'_> {
    fn rewrite_inputs(&mut self, inputs: &Inputs, kept: &Manifest) -> Result<(), Error> {
        for (path, bytes) in inputs.files() {
            let Some(digest) = kept.files.get(&path) else { continue };
            let is_evaluated = kept.is_source(&path) || is_read_as_json(self.run, &path);
            let Some(text) = str::from_utf8(&bytes).ok().filter(|_| is_evaluated) else { continue };
            let shared = self.roots.in_source(&self.headers.conceal(text));
            if shared != text {
                self.replace_input(digest, shared.into());
            }
        }
        if !kept.setup.is_empty() {
            let stored = self.read_json(&format!("{INPUTS}/{}", kept.setup))?;
            let shared = self.rewritten(&stored);
            if shared != stored {
                let mut line = Vec::new();
                push_json_line(&mut line, &shared);
                self.replace_input(&kept.setup, line);
            }
        }
        Ok(())
    }

    fn rewrite_manifest_and_metadata(&mut self, left_out: &BTreeSet<String>) -> Result<(), Error> {
        let stored = self.read_json(MANIFEST)?;
        let mut manifest = stored.clone();
        if let Some(files) = manifest["files"].as_object_mut() {
            files.retain(|path, _| !left_out.contains(path));
        }
        self.conceal_overrides(&mut manifest["overrides"]);
        let manifest = self.rewritten(&manifest);

        let mut metadata = self.read_json(METADATA)?;
        if let Some(settings) = metadata.get_mut("settings") {
            self.conceal_settings(settings);
        }
        if manifest != stored {
            let text = format!("{manifest:#}\n");
            if let Some(checksum) =
                metadata.get_mut("checksums").and_then(|all| all.get_mut(MANIFEST))
            {
                *checksum = json!(Checksum::of(text.as_bytes()));
            }
            self.replace(MANIFEST, MANIFEST, text.into());
        }
        let text = format!("{:#}\n", self.rewritten(&metadata));
        self.replace(METADATA, METADATA, text.into());
        Ok(())
    }

    fn read_json(&self, name: &str) -> Result<Json, Error> {
        let path = self.run.directory.join(name);
        let fields = serde_json::from_slice(&files::read(&path)?);
        Ok(Json::Object(fields.map_err(|error| damaged(&path, error))?))
    }

    /// With no absolute path, and with the new digest of each input.
    fn rewritten(&self, json: &Json) -> Json {
        match json {
            Json::String(text) => match self.new_digests.get(text) {
                Some(digest) => json!(digest),
                None => json!(self.roots.in_text(text)),
            },
            Json::Array(items) => items.iter().map(|item| self.rewritten(item)).collect(),
            Json::Object(fields) => fields
                .iter()
                .map(|(name, value)| (self.roots.in_text(name), self.rewritten(value)))
                .collect(),
            other => other.clone(),
        }
    }

    fn replace_input(&mut self, digest: &str, content: Vec<u8>) {
        let new_digest = hex(&Sha256::digest(&content));
        self.replace(&format!("{INPUTS}/{digest}"), &format!("{INPUTS}/{new_digest}"), content);
        self.new_digests.insert(digest.into(), new_digest);
    }

    fn replace(&mut self, name: &str, new_name: &str, content: Vec<u8>) {
        self.entries.retain(|entry| entry.name != name && entry.name != new_name);
        self.entries.push(BundleEntry { name: new_name.into(), content: Some(content) });
    }

    fn conceal_overrides(&self, overrides: &mut Json) {
        for pair in overrides.as_array_mut().into_iter().flatten() {
            if let Some(Json::String(value)) = pair.get_mut(1) {
                *value = self.headers.conceal(value);
            }
        }
    }

    /// Those of `run_metadata.json`.
    fn conceal_settings(&self, settings: &mut Json) {
        if let Some(overrides) = settings.get_mut("set") {
            self.conceal_overrides(overrides);
        }
        for model in settings.get_mut("models").and_then(Json::as_array_mut).into_iter().flatten() {
            let headers = model.pointer_mut(HEADERS).and_then(Json::as_object_mut);
            for value in headers.into_iter().flat_map(|headers| headers.values_mut()) {
                *value = json!(HeaderValue::from(value.as_str().unwrap_or_default()));
            }
        }
        // They name directories that do not travel.
        if let Some(options) = settings.get_mut("options").and_then(Json::as_object_mut) {
            options.retain(|name, _| name != "merged" && name != "regraded");
        }
    }
}
