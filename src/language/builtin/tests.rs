use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{Bounding, Implementation, Typing};
use crate::language::value::Type;
use crate::measure::analysis::all_builtins;

/// Names of built-ins that are also names of fields, of locals or of a template's filters.
const OTHER_MEANINGS: [(&str, &[&str]); 7] = [
    ("", &["agent", "outcome", "round", "text"]),
    ("check/fields", &["len"]),
    ("check/template", &["first", "last", "max", "min", "range", "reverse", "sort"]),
    ("eval/spelling", &["join", "lower", "replace", "trim", "upper"]),
    ("plan/grader", &["correct"]),
    ("plan/resolve/ungraded", &["correct"]),
    ("value/message", &["load"]),
];

/// The Rust files under `path` with their text, but for tests and the built-ins' own files.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    let stem = path.file_stem().unwrap().to_str().unwrap();
    if ["tests", "guarantees", "builtin"].contains(&stem) {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect();
    }
    if path.extension().is_some_and(|extension| extension == "rs") {
        return vec![(path.to_owned(), fs::read_to_string(path).unwrap())];
    }
    Vec::new()
}

#[test]
fn no_code_compares_a_built_ins_name() {
    let name = r"(builtin\.name|\.constructor)\b";
    let comparison = format!(r#"{name}\s*[=!]=\s*"\w+"|(match |matches!\()[\w(.]*{name}"#);
    let comparison = Regex::new(&comparison).unwrap();
    for (path, text) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let found = comparison.find(&text).map(|found| found.as_str());
        assert_eq!(found, None, "{}: this should be a rule of the built-in", path.display());
    }
}

#[test]
fn the_language_matches_no_text_against_a_built_ins_name() {
    let in_pattern = Regex::new(r#"([=!]= |\| |\(|, )?"(\w+)"( =>| \||, _\)|\))?"#).unwrap();
    let language = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/language");
    for (path, text) in sources(&language) {
        let module = path.strip_prefix(&language).unwrap();
        let module = module.to_str().unwrap().replace('\\', "/");
        for found in in_pattern.captures_iter(&text) {
            let is_matched = ["= ", "|", "=>", ", _)"].iter().any(|mark| found[0].contains(mark));
            if !is_matched {
                continue;
            }
            let Some(builtin) = super::named(all_builtins(), &found[2]) else { continue };
            let has_other_meaning = OTHER_MEANINGS
                .iter()
                .any(|(start, names)| module.starts_with(start) && names.contains(&builtin.name));
            assert!(
                has_other_meaning || builtin.gives == Type::Analysis,
                "{module}: `{}` should be a rule of the built-in",
                &found[0]
            );
        }
    }
}

#[test]
fn a_constructor_can_be_run_before_there_is_a_task_and_is_never_left_unknown() {
    for builtin in all_builtins() {
        let is_constructor = matches!(builtin.typing, Typing::Constructor | Typing::Dataset);
        assert_eq!(
            is_constructor,
            builtin.bounding == Bounding::NeedsKnownArguments,
            "{builtin:?}"
        );
        assert!(
            !is_constructor || matches!(builtin.implementation, Implementation::Direct(_)),
            "{builtin:?}"
        );
    }
}
