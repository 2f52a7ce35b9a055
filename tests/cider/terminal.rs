//! A terminal's tables show only what happened, under titles that a newcomer can read.

use crate::project::{Project, repository};
use crate::scene::Scene;

/// About the width of a terminal.
const MAX_WIDTH: usize = 120;

fn printed(project: &Project, command: &str, experiment: &str) -> String {
    let file = repository(&format!("experiments/{experiment}.cider"));
    project.run([command, &file]).succeeds().stdout
}

/// The titles of the table that follows a caption.
fn titles_under(text: &str, caption: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| !line.starts_with(caption));
    let header = lines.nth(1).unwrap_or_else(|| panic!("no table under {caption:?}:\n{text}"));
    header.split("  ").map(str::trim).filter(|title| !title.is_empty()).map(String::from).collect()
}

#[test]
fn a_run_shows_only_what_happened_and_its_files_keep_every_column() {
    let project = Project::new();
    let text = printed(&project, "run", "quickstart");
    let results = ["method", "n", "accuracy", "ece", "switch_rate", "calls"];
    assert_eq!(titles_under(&text, "Results"), results);
    let claims = ["claim", "verdict", "difference", "adjusted p", "tasks", "needed to settle"];
    assert_eq!(titles_under(&text, "Claims"), claims);
    assert_eq!(titles_under(&text, "Problems"), ["method", "replies", "results", "ties"]);
    let (_, problems) = text.split_once("Problems").unwrap();
    assert!(!problems.contains("single_agent") && problems.contains("are simulated"), "{text}");

    let first_row = |name| project.csv(&format!("runs/quickstart/tables/{name}.csv")).remove(0);
    assert_eq!(first_row("trouble")["tool_errors"], "0");
    assert_eq!(first_row("leaderboard")["failed"], "0");
    assert!(first_row("leaderboard").contains_key("fidelity"));
    assert!(first_row("verdicts").contains_key("p_holm"));
}

#[test]
fn the_first_experiments_fit_a_terminal() {
    let project = Project::new();
    for experiment in ["quickstart", "does_debate_help"] {
        let text = printed(&project, "plan", experiment) + &printed(&project, "run", experiment);
        // The paths of the files that a plan reads depend on the machine.
        for line in text.lines().filter(|line| !line.starts_with("Reads ")) {
            assert!(line.chars().count() <= MAX_WIDTH, "{line}");
        }
    }
}

#[test]
fn a_failed_task_gets_its_column() {
    let scene = Scene::new("use std.baselines { majority_vote, revise_alone }");
    let (output, _) = scene.turn(&["Answer: A"]).run("majority_vote, revise_alone");
    assert!(titles_under(&output.stdout, "Results").contains(&"failed".into()), "{output:?}");
}

#[test]
fn a_plan_names_only_what_the_experiment_has() {
    let project = Project::new();
    let text = printed(&project, "plan", "quickstart");
    let costs = ["method", "tasks", "seeds", "calls per task", "calls", "tokens"];
    assert_eq!(titles_under(&text, "This is the most"), costs);
    for absent in ["cell", "grading", "already cached", "note", "margin"] {
        let mut lines = text.lines().filter(|line| !line.starts_with("Reads "));
        assert!(lines.all(|line| !line.contains(absent)), "{absent} in {text}");
    }
    assert!(printed(&project, "plan", "does_debate_help").contains("For votes of the same cost: "));
}

#[test]
fn a_first_attempt_at_private_evidence_is_led_to_the_right_set_up() {
    let passages = r#"["Ida has worked in the old town of Arvo for years.", "The town of Arvo lies high up in Peru."]"#;
    let row = format!(r#"{{"question": "Where?", "answer": "Peru", "passages": {passages}}}"#);
    let source = r#"use std.evidence { local }
agents readers { reader[2] { model: simulated() } }
experiment main { data: load("tasks.jsonl"), agents: readers, evidence: shards(agents: 2), methods: [local] }
"#;
    let project = Project::new().file("tasks.jsonl", row).file("a.cider", source);
    project
        .run(["plan", "a.cider"])
        .fails_with("among the agents instead")
        .says(r#"evidence: "passages""#);

    let mapped = source.replace(r#".jsonl""#, r#".jsonl", columns: { evidence: "passages" }"#);
    project.write("a.cider", mapped);
    project.run(["plan", "a.cider"]).succeeds().prints("No evidence is marked `supporting`");
    assert!(!printed(&project, "plan", "icg_h2").contains("No evidence is marked"));
    project.run(["plan", "a.cider", "--set", "model=1"]).fails_with("declare `param model = ...`");
}
