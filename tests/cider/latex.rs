//! Real pdflatex sets every table, in a paper of one column and in one of two. `.ci/latex` installs it.

use std::process::Command;

use crate::check::cider_files;
use crate::project::{Project, files_under};

/// What TeX says of a line or a float that runs off the page, or of a letter that it leaves out.
const COMPLAINTS: [&str; 3] = ["Overfull", "Float too large", "Missing character"];

/// Sets the tables of the run `out`, and the one that `cider table` makes of it.
#[track_caller]
pub fn set_tables(project: &Project, subject: &str) {
    let first_method = project.csv("out/aggregate_metrics.csv")[0]["method"].clone();
    project.write("out/tables/paper.tex", project.run(["table", "out"]).succeeds().stdout);
    let tested = ["table", "out", "--metric=calls", "--columns=", "--against", &first_method];
    project.write("out/tables/tested.tex", project.run(tested).succeeds().stdout);
    let files = files_under(&project.path("out/tables")).into_keys();
    let inputs: String = files
        .filter(|name| name.ends_with(".tex"))
        .map(|name| format!("Text.\n\\input{{out/tables/{name}}}\n\\clearpage\n"))
        .collect();
    assert!(inputs.contains("results.tex"), "{subject}");

    let pdflatex =
        std::env::var("CIDER_TEST_PDFLATEX").expect("`.ci/latex` sets CIDER_TEST_PDFLATEX");
    for columns in ["onecolumn", "twocolumn"] {
        let preamble =
            format!("\\documentclass[{columns}]{{article}}\\usepackage{{booktabs,graphicx}}");
        project.write(
            "paper.tex",
            format!("{preamble}\n\\begin{{document}}\n{inputs}\\end{{document}}\n"),
        );
        let mut command = Command::new(&pdflatex);
        command.args(["-interaction=batchmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]);
        let status = command.current_dir(project.path("")).output().unwrap().status;
        let log = std::fs::read(project.path("paper.log")).unwrap();
        let log = String::from_utf8_lossy(&log);
        let is_clean = !COMPLAINTS.iter().any(|complaint| log.contains(complaint));
        assert!(status.success() && is_clean, "{subject}, {columns}:\n{log}");
    }
}

#[test]
#[ignore = "needs pdflatex"]
fn every_table_of_the_shipped_experiments_is_set() {
    for file in cider_files("experiments").into_iter().filter(|file| !needs_more(file)) {
        let project = Project::new();
        let limit = if file.ends_with("campaign.cider") { "1" } else { "8" };
        project.run(["run", &file, "--limit", limit, "--out", "out"]).succeeds();
        set_tables(&project, &file);
    }
}

/// These need a sandbox and TextArena, so `sandbox.rs` and `games.rs` set their tables.
fn needs_more(file: &str) -> bool {
    file.ends_with("/code.cider") || file.ends_with("/textarena.cider")
}

#[test]
#[ignore = "needs pdflatex"]
fn long_and_wide_tables_with_any_text_are_set() {
    let labels = [
        "β-Δ ω Ω ± × ≠ → ² ½ µ é ñ ç ő ß ø ą ð «x» … “y” ﬁ e\u{301} 辩论 спор 🙂",
        r"[1] * \\input{x} $ & # % _ ^ ~ < > | ?` --",
        &"an_unbroken_name".repeat(12),
    ];
    let source = format!(
        r#"use std.baselines {{ majority_vote, single_agent }}
use std.metrics {{ accuracy, agreement, brier, calls, dissent, ece, exact_match, f1, oracle_gap, tokens }}
param skill = 0.5
agents panel {{ solver[2] {{ model: simulated(accuracy: skill) }} }}
experiment main {{
  data: load("data.jsonl", limit: 8)
  agents: panel
  methods: [single_agent as a, majority_vote as b, majority_vote as c]
  metrics: [accuracy, agreement, brier, calls, dissent, ece, exact_match, f1, oracle_gap, tokens]
  labels: {{ a: "{}", b: "{}", c: "{}" }}
  sweep: {{ skill: [step / 20 for step in range(20)] }}
  shows_gold: "{}"
}}
"#,
        labels[0],
        labels[1],
        labels[2],
        labels.join(" ").repeat(3),
    );
    let project = crate::paper_table::study().file("a.cider", source);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    set_tables(&project, "any text");

    // Splitting loses no row, and every part names its rows.
    let results = project.read("out/tables/results.tex");
    let parts_down = results.matches(r"accuracy $\uparrow$").count();
    let parts = results.matches(r"\begin{tabular}").count();
    assert!(parts_down > 1 && parts > parts_down, "{results}");
    assert_eq!(results.matches(" & 0.95 & ").count(), 3 * parts / parts_down);
}
