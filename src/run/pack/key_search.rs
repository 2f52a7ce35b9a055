//! Looks for keys in everything that a bundle would hold.

use std::io;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value as Json;

use super::pieces::Pieces;
use super::{is_read_as_json, written_strings};
use crate::diagnostic::{Error, ErrorMessage, cannot};
use crate::language::syntax::{TokenKind, tokens};
use crate::models::broker::Keys;
use crate::record::credentials::{TextKind, find_keys, is_credential_name, line_of_first_key};
use crate::record::{BundleEntry, Inputs, METADATA, Manifest, RunMetadata, StoredRun};

const HELP: &str = "move the key to the environment or `.env`, and run again; \
    if it is no secret, pass `--allow-keys`";

/// `kept` is the run's manifest without the files that stay behind.
pub fn refuse_keys(
    run: &StoredRun,
    inputs: &Inputs,
    kept: &Manifest,
    entries: &[BundleEntry],
) -> Result<(), Error> {
    let mut findings = Vec::new();
    for (path, line) in &kept.withheld {
        findings.push(format!("{path}:{line}: this looks like a key"));
    }
    let settings = RunMetadata::read_or_empty(&run.directory).settings;
    let servers = settings["models"].as_array().into_iter().flatten();
    let servers: Vec<_> = servers.map(|model| &model["behaviour"]["remote"]).collect();
    // Only an earlier release let such a header through.
    let headers = servers.iter().filter_map(|server| server["headers"].as_object()).flatten();
    for (name, _) in headers.filter(|(name, _)| is_credential_name(name)) {
        findings.push(format!("{METADATA}: the header `{name}` holds a credential"));
    }

    let keys = Keys::from_environment();
    // Any string of a source may name a variable, in the `env` of an agent, a tool or a grader.
    let variables = [variables_named_by(&servers), written_strings(inputs)].concat();
    let secrets = keys.likely_secrets(&variables);
    let search_entry = |BundleEntry { name, .. }: &BundleEntry| -> Result<_, Error> {
        let path = run.directory.join(name);
        let (shown, kind) = describe(run, kept, name);
        let found = search(&path, kind, &secrets).map_err(cannot("read", &path))?;
        Ok(found.map(|(line, what)| format!("{shown}:{line}: this {what}")))
    };
    for finding in entries.par_iter().map(search_entry).collect::<Vec<_>>() {
        findings.extend(finding?);
    }
    for (name, value) in &kept.overrides {
        if !find_keys(value, TextKind::Source).is_empty() {
            findings.push(format!("`--set {name}` looks like a key"));
        }
    }
    if findings.is_empty() {
        return Ok(());
    }
    let messages = findings.into_iter().map(|finding| format!("{finding}, and bundles get shared"));
    Err(Error::from(messages.map(ErrorMessage::new).collect::<Vec<_>>()).help(HELP))
}

fn variables_named_by(servers: &[&Json]) -> Vec<String> {
    let mut names = Vec::new();
    for server in servers {
        let of_headers = server["header_envs"].as_object().into_iter().flat_map(|all| all.values());
        let own = of_headers.chain([&server["key_env"]]).filter_map(Json::as_str);
        names.extend(own.map(String::from));
    }
    names
}

/// The name by which the user knows an entry, and what kind of text it is.
fn describe<'a>(run: &StoredRun, kept: &'a Manifest, name: &'a str) -> (&'a str, TextKind) {
    let is_named = |digest: &String| name.ends_with(digest.as_str());
    if let Some((path, _)) = kept.files.iter().find(|(_, digest)| is_named(digest)) {
        let is_data = kept.tasks.iter().any(|tasks| tasks.paths.contains(path));
        let is_setting = kept.programs.contains_key(path) || is_read_as_json(run, path);
        let kind = if kept.is_source(path) {
            TextKind::Source
        } else if is_setting && !is_data {
            TextKind::Program
        } else {
            TextKind::Data
        };
        return (path, kind);
    }
    let mut task_lists = kept.cell_tasks.iter().chain(kept.tasks.iter().map(|tasks| &tasks.sha256));
    match name {
        METADATA => (name, TextKind::Program),
        _ if task_lists.any(is_named) => ("the run's tasks", TextKind::Data),
        _ => (name, TextKind::Data),
    }
}

/// The line of the first key, and what is wrong there. `secrets` are variables with their values.
fn search(
    path: &Path,
    kind: TextKind,
    secrets: &[(&str, &str)],
) -> io::Result<Option<(usize, String)>> {
    let mut pieces = Pieces::of(path)?;
    let mut lines_before = 0;
    while let Some(text) = pieces.read()? {
        for (variable, secret) in secrets {
            if let Some((before, _)) = text.split_once(secret) {
                let line = lines_before + before.matches('\n').count() + 1;
                return Ok(Some((line, format!("holds the value of `{variable}`"))));
            }
        }
        let in_comment =
            || if kind == TextKind::Source { line_of_key_in_comment(&text) } else { None };
        if let Some(line) = line_of_first_key(text.as_bytes(), kind).or_else(in_comment) {
            return Ok(Some((lines_before + line, "looks like a key".into())));
        }
        lines_before += memchr::memchr_iter(b'\n', text.as_bytes()).count();
    }
    Ok(None)
}

/// Settings that are commented out are never evaluated, so nothing else has looked at them.
fn line_of_key_in_comment(source: &str) -> Option<usize> {
    let mut comments = tokens(source).filter(|token| token.kind == TokenKind::Comment);
    let comment = comments
        .find(|token| !find_keys(&source[token.range.clone()], TextKind::Program).is_empty())?;
    Some(source[..comment.range.start].matches('\n').count() + 1)
}
