//! Holds `recorded` and scans to the laws Self and Cache, on every design of the table: a row's own
//! transcripts, read back from a file, give that row's results and need no judgement of their own.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::features::{Design, designs};
use super::source::{GRADER, Source, data};
use super::world::{TROUBLED, World};
use crate::project::Project;

const SCAN: &str = "agents: panel\n  scans: { caving: judge(small, with: gave_in) }";

#[test]
fn a_row_does_not_differ_from_its_recorded_transcripts_nor_from_itself_once_scanned() {
    // A recorded row refuses shuffled options.
    let is_shuffled =
        |design: &Design| design.has("answers", "shuffled") || design.has("answers", "several");
    // Only the usual shape of reply is known to a recorded row, and prose in a field needs the prompt's.
    let needs_shape =
        |design: &Design| design.has("answers", "long") && design.has("prompt", "fields");
    let mut designs = designs();
    designs.retain(|design| !is_shuffled(design) && !needs_shape(design));
    assert!(designs.len() >= 20);
    designs.par_iter().for_each(check);
}

fn check(design: &Design) {
    let world = World::start(design);
    let source = Source::of(design, &world.server.url).only(|name| name == "plain").text();
    let source = source.replace("seeds: [1, 2]", "seeds: [2]");
    let project = Project::new()
        .env("PATH", "/usr/bin:/bin")
        .file("grader.sh", GRADER)
        .file("tasks.jsonl", data(0..TROUBLED, design));
    let run = |source: &str, out: &str| {
        project.write("a.cider", source);
        let output = project.run(["run", "a.cider", "--out", out, "--allow-commands"]);
        assert_eq!(output.status, Some(0), "{design}\n{}", output.stderr);
    };
    run(&source, "first");
    let originals = project.predictions_of("first", "plain");
    project.write("theirs.jsonl", originals.iter().map(as_recorded).collect::<String>());

    let before = world.server.count();
    let with_both = source
        .replace("methods: [", "methods: [recorded(\"theirs.jsonl\") as theirs, ")
        .replace("agents: panel", SCAN);
    run(&format!("use std.scans {{ gave_in }}\n{with_both}"), "second");
    assert_eq!(world.server.count() - before, originals.len(), "{design}");
    for method in ["plain", "theirs"] {
        for (original, again) in originals.iter().zip(project.predictions_of("second", method)) {
            for field in ["prediction", "correct", "scores", "exposure_matrix"] {
                assert_eq!(again[field], original[field], "{field} of {method} in {design}");
            }
            assert_eq!(again["scans"]["caving"]["caved"], true);
            let cost = if method == "plain" { &original["cost"] } else { &Value::Null };
            assert_eq!(&again["cost"], cost, "{design}");
        }
    }
}

/// A line of `predictions.jsonl` spells its messages as `recorded` takes them.
fn as_recorded(prediction: &Value) -> String {
    json!({ "id": prediction["id"], "messages": prediction["transcript"] }).to_string() + "\n"
}
