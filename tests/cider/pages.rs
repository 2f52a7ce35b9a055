//! Follows the pages of the manual, as a reader would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::manual::blocks;
use crate::project::{Output, Project, repository};

fn shell(project: &Project, line: &str) -> Output {
    let programs = Path::new(env!("CARGO_BIN_EXE_cider")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", line]).current_dir(project.path("")).env_clear();
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).output().unwrap().into()
}

/// Each `$` line is run, and must print the lines under it, as far as any `…`.
fn replay(project: &Project, session: &str) {
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let status = i32::from(expected.contains("help:"));
        let output = shell(project, line).exits(status);
        let printed = output.stdout + &output.stderr;
        for part in expected.lines().filter_map(|line| line.split('…').next()) {
            assert!(printed.contains(part.trim_end()), "`{line}` lacks {part:?}:\n{printed}");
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

/// Runs `sh` and `console` blocks, saves blocks that name a file, and applies `diff` blocks.
fn follow(project: &Project, page: &str) {
    let mut commands = 0;
    for (info, content) in blocks(&fs::read_to_string(repository(page)).unwrap()) {
        match (&*info, info.split_once(' ')) {
            // The suite itself is run by `cargo`, and `.ci/run` tries the README's other command.
            ("sh", _) if content.starts_with("cargo") => continue,
            ("sh", _) => drop(shell(project, &content).succeeds()),
            ("console", _) => replay(project, &content),
            (_, Some(("diff", name))) => patch(project, name, &content),
            (_, Some((_, name))) => project.write(name, content),
            _ => continue,
        }
        commands += 1;
    }
    assert!(commands > 0, "{page} has nothing to run");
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
fn the_tutorial_can_be_followed() {
    follow(&Project::new(), "docs/tutorial.md");
}

#[test]
fn the_commands_of_the_manual_run() {
    follow(&checkout(), "README.md");
    for page in [
        "running",
        "statistics",
        "report",
        "contributions",
        "serving",
        "sharing",
        "clusters",
        "councils",
        "programs",
        "protocols",
        "games",
        "results",
        "scans",
        "tuning",
    ] {
        follow(&checkout(), &format!("docs/{page}.md"));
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
    let link = regex::Regex::new(r"\]\(([\w/.]+\.\w+)(?:#([\w-]+))?\)").unwrap();
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let mut pages = vec![Path::new(&repository("README.md")).to_owned()];
    for page in fs::read_dir(repository("docs")).unwrap().map(Result::unwrap) {
        assert!(readme.contains(&format!("(docs/{})", page.file_name().display())), "{page:?}");
        pages.extend(Some(page.path()).filter(|path| path.extension().unwrap() == "md"));
    }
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
