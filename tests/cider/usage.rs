//! What every command has in common.

use crate::project::{Output, Project};

#[test]
fn wrong_usage_exits_with_2_and_suggests_a_command() {
    Project::new().run(["completion5"]).exits(2).says("completions");
}

#[test]
fn completions_name_the_command() {
    Project::new().run(["completions", "bash"]).succeeds().prints("_cider()");
}

#[test]
fn a_closed_pipe_is_not_a_crash() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::new();
    let output = project.command(["completions", "bash"]).stdout(writer).output().unwrap();
    assert_eq!(Output::from(output).succeeds().stderr, "");
}

/// What a shell would complete after `cider`, which is every command.
fn commands() -> Vec<String> {
    let script = Project::new().run(["completions", "fish"]).succeeds().stdout;
    let lines = script.lines().filter(|line| line.contains("needs_command\" -f -a"));
    let names = lines.map(|line| line.split('"').nth(3).unwrap().to_owned());
    let commands: Vec<_> = names.filter(|name| name != "help").collect();
    assert!(commands.len() >= 30, "{commands:?}");
    commands
}

fn help_of(command: &str) -> String {
    Project::new().run(command.split(' ').chain(["-h"])).succeeds().stdout
}

#[test]
fn the_help_has_every_command_in_exactly_one_group() {
    let help = Project::new().run(["--help"]).succeeds().prints("To start, run `cider init").stdout;
    let (groups, _) = help.split_once("Options:").unwrap();
    assert!(groups.contains("\nRead the results:\n  view "), "{help}");
    let entries = groups.lines().filter_map(|line| line.strip_prefix("  "));
    let mut listed: Vec<_> = entries.map(|entry| entry.split(' ').next().unwrap()).collect();
    let mut commands = commands();
    listed.sort_unstable();
    commands.sort_unstable();
    assert_eq!(listed, commands);
}

#[test]
fn every_argument_and_option_has_a_description() {
    let mut commands = commands();
    while let Some(command) = commands.pop() {
        let help = help_of(&command);
        for section in help.split("\n\n") {
            let Some((heading, entries)) = section.split_once(":\n") else { continue };
            if heading == "Commands" {
                let names = entries.lines().filter_map(|line| line.split_whitespace().next());
                let names = names.filter(|name| *name != "help");
                commands.extend(names.map(|name| format!("{command} {name}")));
            } else if ["Arguments", "Options"].contains(&heading) {
                assert_described(&command, entries);
            }
        }
    }
}

/// A description follows its option after two spaces, or in the next line.
fn assert_described(command: &str, entries: &str) {
    let parts = entries.lines().flat_map(|line| line.split("  ")).map(str::trim);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    for entry in parts.chunks(2) {
        let is_described = entry.get(1).is_some_and(|text| !text.starts_with(['[', '-', '<']));
        assert!(is_described, "`cider {command}` does not describe {entry:?}");
    }
}

#[test]
fn the_main_commands_have_an_example() {
    for command in ["init", "check", "plan", "run", "explain", "view", "compare", "table", "pack"] {
        let help = help_of(command);
        let (_, examples) = help.split_once("\nExample").unwrap();
        assert!(examples.contains(&format!("  cider {command} ")), "{help}");
    }
}

#[test]
fn verify_says_to_pack_a_run_first() {
    let project = Project::new();
    project.run(["init"]).succeeds();
    project.run(["run", "experiment.cider", "--limit", "1", "--out", "out"]).succeeds();
    project.run(["verify", "out"]).fails_with("pack it first: `cider pack out --out run.zip`");
}
