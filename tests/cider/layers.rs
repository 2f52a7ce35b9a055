//! Dependencies point one way, and the front end touches nothing outside itself.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::project::repository;

/// The product's code under `path`, without its tests.
fn code(path: &Path) -> Vec<(PathBuf, String)> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|stem| stem == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.into(), String::from_utf8_lossy(&fs::read(path).unwrap()).into())],
    }
}

#[test]
fn a_module_uses_only_those_that_the_architecture_lists_above_it() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|").unwrap();
    let layers: Vec<_> = row.captures_iter(&page).map(|found| found[1].to_owned()).collect();
    let depth = |name: &str| layers.iter().position(|layer| layer == name);
    let (uses, outside) = (
        Regex::new(r"crate::([a-z]\w*)").unwrap(),
        Regex::new(r"\b(fs|net|tokio|reqwest|SystemTime|Instant)::").unwrap(),
    );
    let source = repository("src");
    for (path, text) in code(Path::new(&source)) {
        let module = path.strip_prefix(&source).unwrap().with_extension("");
        let module = module.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = depth(module).unwrap_or_else(|| panic!("the page does not list `{module}`"));
        for used in uses.captures_iter(&text) {
            assert!(depth(&used[1]) <= Some(own), "{} uses `{}`", path.display(), &used[1]);
        }
        assert!(
            Some(own) > depth("plan") || module == "encoder" || !outside.is_match(&text),
            "{}",
            path.display()
        );
    }
}
