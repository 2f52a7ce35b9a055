//! Dependencies point one way, and the front end touches nothing outside itself.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::project::repository;

/// The product's code under `path`, without its tests.
fn code(path: &Path) -> Vec<(PathBuf, String)> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|stem| stem == "tests" || stem == "guarantees") => {
            Vec::new()
        }
        Ok(entries) => entries.flat_map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.into(), String::from_utf8_lossy(&fs::read(path).unwrap()).into())],
    }
}

/// Each module that the architecture lists, in its order, as `folder` or `folder/module`.
fn listed_modules() -> Vec<String> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let (row, name) = (r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|", r"`(\w+)`");
    let [row, name] = [row, name].map(|pattern| Regex::new(pattern).unwrap());
    let mut modules = Vec::new();
    for found in row.captures_iter(&page) {
        modules.push(found[1].to_owned());
        let inner = name.captures_iter(&found[2]);
        modules.extend(inner.map(|inner| format!("{}/{}", &found[1], &inner[1])));
    }
    modules
}

/// The code that may write without an `OutputFolder`, since it writes only where the program's own
/// files are: a run's, the cache, the user's token, a temporary folder, or the file given to `fmt`.
const WRITERS: &str = "record/ models/store/ run/writer.rs run/regrade.rs run/unpack.rs \
    report/rewrite.rs integrations/token.rs integrations/lsp/workspace.rs cli/fmt.rs";

#[test]
fn commands_write_the_user_s_folders_only_through_an_output_folder() {
    let writes = r"\b(fs::(write|rename|copy|hard_link|remove_\w+)|File::(create\w*|options)|OpenOptions|DraftFile|persist\w*)\b";
    let writes = Regex::new(writes).unwrap();
    let source = repository("src");
    for (path, text) in code(Path::new(&source)) {
        let name = path.strip_prefix(&source).unwrap().to_str().unwrap();
        if name.ends_with(".rs") && !WRITERS.split(' ').any(|writer| name.starts_with(writer)) {
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(writes.find(product).map(|found| found.as_str()), None, "in {name}");
            let uses_files = product.contains("record::files") || product.contains(" files};");
            assert!(!(uses_files && product.contains("files::write(")), "in {name}");
        }
    }
}

#[test]
fn a_module_uses_only_those_that_the_architecture_lists_before_it() {
    let modules = listed_modules();
    let place = |folder: &str, inner: &str| {
        let find = |name: &str| modules.iter().position(|module| module == name);
        find(&format!("{folder}/{inner}")).or(find(folder))
    };
    let uses = Regex::new(r"crate::([a-z]\w*)(?:::(\w+))?").unwrap();
    let outside = Regex::new(r"\b(fs|net|tokio|reqwest|SystemTime|Instant)::").unwrap();
    let source = repository("src");
    for (path, text) in code(Path::new(&source)) {
        let module = path.strip_prefix(&source).unwrap().with_extension("");
        let mut parts = module.iter().map(|part| part.to_str().unwrap());
        let (folder, inner) = (parts.next().unwrap(), parts.next().unwrap_or(""));
        if ["lib", "main"].contains(&folder) {
            continue;
        }
        let own = place(folder, inner).unwrap_or_else(|| panic!("the page lacks `{folder}`"));
        // What the page does not order within its folder may use all of that folder.
        let is_ordered = modules[own] != folder;
        for used in uses.captures_iter(&text).filter(|used| is_ordered || &used[1] != folder) {
            let other = place(&used[1], used.get(2).map_or("", |inner| inner.as_str()));
            assert!(other <= Some(own), "{} uses `{}`", path.display(), &used[0]);
        }
        let is_pure = Some(own) < place("models", "")
            && inner != "encoder"
            && !["record", "report"].contains(&folder);
        assert!(!is_pure || !outside.is_match(&text), "{} reaches outside", path.display());
    }
}
