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
