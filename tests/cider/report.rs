//! The report of a run.

mod first_screen;

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Server, debate, project, reply, tasks};

#[test]
fn report_makes_the_same_files_again_from_the_directory_alone() {
    let server = Server::answering();
    let model = format!(r#"openai("m", url: "{}/v1", temperature: heat)"#, server.url);
    let source = debate(&model, "sweep: { heat: [0.5, 1] }") + "param heat = 1";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(8));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let plots = [
        "accuracy",
        "accuracy_by_cost",
        "accuracy_by_round",
        "reliability",
        "exposure_debate",
        "sweep_heat_accuracy",
    ];
    let others = [
        "report.html",
        "report.md",
        "report.pdf",
        "tables/error_taxonomy.csv",
        "tables/leaderboard.tex",
    ];
    let names =
        plots.map(|plot| format!("plots/{plot}.svg")).into_iter().chain(others.map(String::from));
    let paths: Vec<_> = names.map(|name| project.path(&format!("out/{name}"))).collect();
    let read = || paths.iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>();
    let (written, calls) = (read(), server.count());
    paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    std::fs::remove_dir_all(project.path(".cider-cache")).unwrap();
    project.write("a.cider", "");
    project.run(["report", "out"]).succeeds();
    assert!(read() == written && server.count() == calls);
    let page = project.read("out/report.md");
    assert!(page.contains("Small sample") && page.contains("Unequal cost"), "{page}");

    let edited = project.read("out/predictions.jsonl").replacen("\"seed\":42", "\"seed\":1", 1);
    project.write("out/predictions.jsonl", edited);
    project.run(["report", "out"]).fails_with("predictions.jsonl is damaged");
}

#[test]
fn losses_are_told_apart_by_what_became_of_the_right_answer() {
    // The vote wins each task by its first three letters; the debate decides by the last three.
    let lines = ["AABBBB", "AABABB", "AAB???"].iter().enumerate().flat_map(|(task, letters)| {
        letters.chars().enumerate().map(move |(at, letter)| {
            format!("{}\n", json!({ "task": format!("q{task}"), "agent": at % 3, "turn": at / 3, "text": letter }))
        })
    });
    let project = Project::new()
        .file("script.jsonl", lines.collect::<String>())
        .file("tasks.jsonl", tasks(3));
    project.write("a.cider", debate(r#"scripted("script.jsonl")"#, ""));
    project.run(["run", "a.cider"]).succeeds();
    let losses = project.read("runs/main/tables/error_taxonomy.csv");
    let expected = "method,loses_to,losses,never_found,abandoned,outvoted,abstained\n\
        majority_vote,debate,0,0,0,0,0\ndebate,majority_vote,3,0,1,1,1\n";
    assert_eq!(losses, expected);
}

/// Only its debate is right, with 10 + 5 tokens for each call.
fn debate_wins(more_fields: &str) -> Project {
    let server = Server::start(|request| {
        let answer = if request.body.contains("Hmm") { "A" } else { "B" };
        reply(&json!({ "answer": answer, "rationale": "Hmm." }).to_string())
    });
    let model =
        r#"openai("m-1", url: "URL/v1", temperature: 0.3, price: { input: 1000, output: 2000 })"#;
    let project = project(&server, model, 10, more_fields);
    project.write(
        "a.cider",
        project.read("a.cider").replace("model: llm", "model: llm, temperature: 0.9"),
    );
    project
        .write("a.cider", format!("use std.metrics {{ accuracy }}\n{}", project.read("a.cider")));
    project.run(["run", "a.cider"]).succeeds();
    project
}

#[test]
fn the_first_screen_says_what_was_found_with_which_model_and_at_what_cost() {
    let project = debate_wins("claims: { helps: debate > majority_vote on accuracy }");
    let page = project.read("runs/main/report.md");
    let (_, rest) = page.split_once("\n## ").unwrap();
    let first = first_screen::of(&project, "runs/main");
    for expected in [
        "Does debate have higher accuracy than majority_vote? Yes: the claim is supported.",
        "The first minus the second is +1.000 (95% confidence interval ",
        "debate has the highest accuracy, 1.000",
        "It is clearly ahead of majority_vote.",
        "One task takes from $0.0600 with majority_vote to $0.1200 with debate, at list prices.",
        "majority_vote and debate, on 10 tasks",
        "m-1: on an OpenAI-compatible server, temperature 0.9, max_tokens 2048",
        // The vote's 30 calls are the debate's first, and each call costs two cents.
        "$1.20 for 60 distinct calls, with 600 tokens in and 300 out",
    ] {
        assert!(first.contains(expected), "{expected} in {first}");
    }
    assert!(
        rest.contains("accuracy: Accuracy is the share of results that are correct.")
            && rest.contains("Higher is better.")
    );
    assert!(rest.contains("| **majority_vote** | **debate** | **-1.000**"), "{rest}");
    assert!(!project.read("runs/main/report.html").contains("127.0.0.1"));
}

#[test]
fn tables_and_plots_are_ready_for_a_paper() {
    let project = debate_wins(r#"labels: { debate: "Debate (ours) & co" }"#);
    let table = project.read("runs/main/tables/results.tex");
    assert!(table.contains(r"accuracy $\uparrow$ & calls $\downarrow$"), "{table}");
    let row = Regex::new(r"Debate \(ours\) \\& co & \\textbf\{1.000\} \{[^&]*& 6 &").unwrap();
    assert!(row.is_match(&table) && table.contains(r"& \textbf{3} &"), "{table}");
    assert_eq!(project.csv("runs/main/tables/results.csv")[1]["method"], "debate");
    assert!(project.read("runs/main/plots/accuracy.svg").contains(">Debate (ours) &amp; co<"));
    let figure = std::fs::read(project.path("runs/main/plots/accuracy.pdf")).unwrap();
    let column = regex::bytes::Regex::new(r"/MediaBox ?\[0 0 234 ").unwrap();
    assert!(column.is_match(&figure));

    // The debate leads the first plot, and is alone in the last.
    let colour = Regex::new(r##"<polyline[^>]*stroke="(#\w+)" stroke-width="1.6""##).unwrap();
    let first_colour = |plot: &str| {
        colour.captures(&project.read(&format!("runs/main/plots/{plot}.svg"))).unwrap()[1]
            .to_owned()
    };
    assert_eq!([first_colour("accuracy"), first_colour("accuracy_by_round")], ["#e07b1a"; 2]);

    let source = project.read("a.cider");
    for (labels, complaint) in [
        ("debates: \"D\"", "no method `debates` to label"),
        ("debate: \"majority_vote\"", "is the same as another method's"),
        ("debate: 3", "a label"),
    ] {
        project.write("a.cider", source.replace("debate: \"Debate (ours) & co\"", labels));
        project.run(["check", "a.cider"]).fails_with(complaint);
    }
    // A label is no part of the experiment, so the same directory takes it, with no call.
    project.write("a.cider", source.replace("(ours)", "(new)"));
    project.run(["run", "a.cider", "--offline"]).succeeds();
    assert!(project.read("runs/main/report.md").contains(r"Debate (new) \& co has the highest"));
}

#[test]
fn the_sample_of_a_large_run_has_every_dataset_and_method() {
    let rare = json!({ "dataset": "rare", "id": "r", "question": "Rare?", "answer": "1" });
    let project = Project::new().file("tasks.jsonl", format!("{}{rare}\n", tasks(1400)));
    project.write("a.cider", debate("simulated()", ""));
    project.run(["run", "a.cider"]).succeeds();
    let page = project.read("runs/main/report.html");
    let data = page.split("application/json\">").nth(1).unwrap().split("</script>").next().unwrap();
    let sample: Vec<Value> = serde_json::from_str(data).unwrap();
    let kind = |it: &Value| format!("{} {}", it["row"]["dataset"], it["row"]["method"]);
    assert_eq!(sample.iter().map(kind).collect::<BTreeSet<_>>().len(), 4);
    assert!(
        page.contains(&format!("has {} of 2802 results", sample.len())) && page.len() < 6 << 20
    );
}

#[test]
fn every_cell_of_a_sweep_has_its_charts() {
    let source = debate("simulated(accuracy: p)", "sweep: { p: [0.1, 0.2, 0.3, 0.4, 0.5, 1] }");
    let project =
        Project::new().file("a.cider", source + "param p = 1").file("tasks.jsonl", tasks(4));
    project.run(["run", "a.cider"]).succeeds();
    assert!(project.read("runs/main/plots/accuracy_4.svg").contains("(p=0.4)"));
    assert!(project.read("runs/main/plots/exposure_debate_p_1.svg").contains("(p=1)"));
    assert!(project.read("runs/main/report.md").contains(" of 6 settings"));
}

#[test]
fn a_bundle_holds_the_report_and_verify_says_if_it_is_another() {
    let project = debate_wins("");
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    assert!(!project.run(["verify", "run.zip"]).succeeds().stdout.contains("unchecked"));
    project.run(["unpack", "run.zip"]).succeeds();
    let page = project.read("runs/main/report.html");
    assert!(project.read("run/runs/original/report.html") == page);
    project.write("runs/main/report.html", page.replace("1.000", "0.999"));
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("Left unchecked: its report");
}

#[test]
fn a_model_is_described_only_by_settings_that_reach_it() {
    let source = r#"cider 2
use std.baselines { single_agent }
agents panel { solver { model: command(["/bin/sh", "say.sh", "{\"text\": \"Answer: A\"}"]) } }
experiment main {
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent]
  grader: command(["/bin/sh", "say.sh", "{\"correct\": true}"])
}"#;
    let project = Project::new()
        .file("a.cider", source)
        .file("say.sh", r#"while read -r line; do echo "$1"; done"#)
        .file("tasks.jsonl", crate::server::tasks(1));
    project.run(["run", "a.cider", "--allow-commands"]).succeeds();
    let report = project.read("runs/main/report.md");
    assert!(
        report.contains("default, replies in prose.") && report.contains(", the grader."),
        "{report}"
    );
    assert!(!report.contains("max_tokens"), "{report}");
}
