//! Follows the pages of the manual, as a reader would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::manual::blocks;
use crate::project::{Output, Project, files_under, repository};

fn shell(project: &Project, line: &str) -> Output {
    let programs = Path::new(env!("CARGO_BIN_EXE_cider")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", line]).current_dir(project.path("")).env_clear();
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).output().unwrap().into()
}

/// Each `$` line is run, and must print the lines under it in their order, as far as any `…`.
fn replay(project: &Project, session: &str) {
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let is_refused = expected.contains("help:") || expected.starts_with("error");
        let output = shell(project, &format!("exec 2>&1; {line}"));
        let printed = output.exits(i32::from(is_refused)).stdout;
        let mut rest = printed.as_str();
        for part in expected.lines().filter_map(|line| line.split('…').next()) {
            let Some((_, after)) = rest.split_once(part.trim_end()) else {
                panic!("`{line}` lacks {part:?}:\n{printed}")
            };
            rest = after;
        }
    }
}

fn patch(project: &Project, name: &str, diff: &str) {
    let without = |mark| {
        diff.lines().filter(|it| !it.starts_with(mark)).map(|it| &it[1..]).collect::<Vec<_>>()
    };
    let (before, after, text) =
        (without('+').join("\n"), without('-').join("\n"), project.read(name));
    assert!(text.contains(&before), "{name} lacks {before:?}");
    project.write(name, text.replace(&before, &after));
}

/// Runs `sh` and `console` blocks, saves blocks that name a file, applies `diff` blocks, and checks
/// other `cider` blocks. A command that needs a network or a server stands in a `text` block.
fn follow(project: &Project, page: &Path) {
    println!("following {}", page.display());
    for (info, content) in blocks(&fs::read_to_string(page).unwrap()) {
        match (&*info, info.split_once(' ')) {
            // The suite itself is run by `cargo`, and `.ci/run` tries the README's other command.
            ("sh", _) if content.starts_with("cargo") => {}
            ("sh", _) => drop(shell(project, &content).succeeds()),
            ("console", _) => replay(project, &content),
            ("cider", _) => {
                project.write("example.cider", content);
                project.run(["check", "example.cider"]).succeeds();
            }
            (_, Some(("diff", name))) => patch(project, name, &content),
            (_, Some((_, name))) => project.write(name, content),
            _ => {}
        }
    }
}

/// The pages in a folder of the repository, at any depth.
fn pages(folder: &str) -> Vec<PathBuf> {
    let folder = PathBuf::from(repository(folder));
    let names = files_under(&folder).into_keys().filter(|name| name.ends_with(".md"));
    let pages: Vec<_> = names.map(|name| folder.join(name)).collect();
    assert!(!pages.is_empty());
    pages
}

/// A project with the repository's experiments and data.
pub fn checkout() -> Project {
    let project = Project::new();
    for folder in ["experiments", "data"] {
        symlink(repository(folder), project.path(folder)).unwrap();
    }
    project
}

#[test]
fn the_readme_the_tutorial_and_the_concepts_can_be_followed() {
    follow(&checkout(), Path::new(&repository("README.md")));
    follow(&Project::new(), Path::new(&repository("docs/tutorial.md")));
    follow(&Project::new(), Path::new(&repository("docs/concepts.md")));
}

#[test]
fn each_guide_can_be_followed_from_an_empty_folder_and_shows_its_output() {
    for page in pages("docs/guides") {
        follow(&Project::new(), &page);
        let shows_output = |(info, content): &(String, String)| {
            info == "console" && content.lines().any(|line| !line.starts_with("$ "))
        };
        assert!(blocks(&fs::read_to_string(&page).unwrap()).iter().any(shows_output), "{page:?}");
    }
}

#[test]
fn the_examples_of_the_reference_run() {
    // The examples of these pages are parts of programs, or wrong on purpose. `manual.rs` tests them.
    let tested_apart = ["language.md", "library.md", "diagnostics.md"];
    for page in pages("docs/reference") {
        if !tested_apart.iter().any(|name| page.ends_with(name)) {
            follow(&checkout(), &page);
        }
    }
}

#[test]
fn the_examples_of_the_studies_run() {
    for page in pages("docs/studies") {
        follow(&checkout(), &page);
    }
}

#[test]
fn the_starters_advice_points_it_at_ollama() {
    let project = Project::new();
    project.run(["init"]).succeeds();
    let source = project.read("experiment.cider");
    let advice = source.lines().find_map(|line| line.split_once("run with: ")).unwrap().1;
    let plan = shell(&project, &format!("cider plan experiment.cider --format json {advice}"));
    let plan = plan.succeeds();
    assert!(plan.stderr.is_empty() && plan.json()["simulated"] == false);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let link = regex::Regex::new(r"\]\(([\w/.-]+\.\w+)(?:#([\w-]+))?\)").unwrap();
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let mut pages = pages("docs");
    for page in &pages {
        let path = page.strip_prefix(repository("")).unwrap();
        assert!(readme.contains(&format!("({})", path.display())), "{page:?}");
    }
    pages.extend(
        ["README.md", "CHANGELOG.md", "data/README.md"].map(|name| repository(name).into()),
    );
    for page in pages {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = fs::read(page.with_file_name(&found[1]))
                .unwrap_or_else(|_| panic!("{}", &found[0]));
            let headings = String::from_utf8_lossy(&target).to_lowercase().replace(' ', "-");
            assert!(
                found.get(2).is_none_or(|it| headings.contains(&format!("#-{}\n", it.as_str()))),
                "{}",
                &found[0]
            );
        }
    }
}
