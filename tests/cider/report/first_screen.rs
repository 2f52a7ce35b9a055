//! What a report says first, and the small things that a reader trips over.

use serde_json::json;

use crate::pages::checkout;
use crate::project::Project;
use crate::server::{Server, debate, tasks};

/// The sentences before the first section, without Markdown's escapes.
pub fn of(project: &Project, run: &str) -> String {
    let page = project.read(&format!("{run}/report.md"));
    page.split_once("\n## ").unwrap().0.replace('\\', "")
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

/// Of 20 tasks, the model `right(n)` gets the first `n` right. `fields` go into the experiment.
fn planted(counts: &[usize], declarations: &str, fields: &str) -> Project {
    let project = Project::new().file("tasks.jsonl", tasks(20));
    let mut source =
        String::from("use std.baselines { single_agent }\nuse std.metrics { accuracy }\n");
    for count in counts {
        let line = |task: usize| {
            let text = if task < *count { "Answer: A" } else { "Answer: B" };
            format!(
                "{}\n",
                json!({ "task": format!("q{task}"), "agent": 0, "turn": 0, "text": text })
            )
        };
        project.write(&format!("{count}.jsonl"), (0..20).map(line).collect::<String>());
        source += &format!(
            "model right{count} = scripted(\"{count}.jsonl\")\n\
             agents with{count} {{ solver {{ model: right{count} }} }}\n"
        );
    }
    let experiment = format!("experiment main {{\n data: load(\"tasks.jsonl\")\n {fields}\n}}");
    project.write("a.cider", format!("{source}{declarations}\n{experiment}"));
    project.run(["run", "a.cider"]).succeeds();
    project
}

#[test]
fn a_claim_and_the_ranking_never_disagree() {
    // A lead of 7 tasks to none has p = 0.016: enough for one claim, and not for six pairs.
    let rows = "agents: with20\n methods: [single_agent as a, single_agent on with13 as b, \
                single_agent on with14 as c, single_agent on with15 as d]";
    let project =
        planted(&[20, 13, 14, 15], "", &format!("{rows}\n claims: {{ wins: a > b on accuracy }}"));
    assert!(project.csv("runs/main/tables/paired_tests.csv")[0]["p_holm"].starts_with("0.09"));
    assert_says(
        &of(&project, "runs/main"),
        &[
            "Does a have higher accuracy than b? Yes: the claim is supported.",
            "It is clearly ahead of b, but its lead over c and d could be noise.",
            "For a against b, rely on the claim.",
        ],
    );

    // Now it is the claims that are many, and the pairs that are few.
    let claims: Vec<_> =
        ["a > b on accuracy", "a > b on calls", "b > a on calls", "a > b on tokens"]
            .iter()
            .enumerate()
            .map(|(number, claim)| format!("c{number}: {claim}"))
            .collect();
    let rows = "agents: with20\n methods: [single_agent as a, single_agent on with13 as b]";
    let fields = format!("{rows}\n claims: {{ {} }}", claims.join(", "));
    let project = planted(&[20, 13], "use std.metrics { calls, tokens }", &fields);
    assert_says(
        &of(&project, "runs/main"),
        &[
            "than b? This run cannot tell",
            "after allowing for all 4 claims",
            "The lead over b could be noise.",
        ],
    );
}

#[test]
fn a_sweep_names_its_best_value_only_if_a_test_bears_it_out() {
    for (counts, expected) in [
        (
            [2, 20, 5],
            "the highest accuracy is 1.000 at llm=right20. That setting is clearly ahead of every other.",
        ),
        ([2, 20, 18], "clearly ahead of llm=right2, but its lead over llm=right18 could be noise."),
        // Alone, a lead of 6 tasks to none would have p = 0.03. It is the best of three pairs.
        (
            [14, 20, 16],
            "No setting stands out for single_agent. Its accuracy runs from 0.700 at llm=right14 to 1.000",
        ),
    ] {
        let models = counts.map(|count| format!("right{count}")).join(", ");
        let declarations = "param llm = right20\nagents panel { solver { model: llm } }";
        let fields =
            format!("agents: panel\n methods: [single_agent]\n sweep: {{ llm: [{models}] }}");
        let project = planted(&counts, declarations, &fields);
        assert_says(&of(&project, "runs/main"), &[expected]);
        let best = &project.csv("runs/main/tables/best_settings.csv")[0];
        assert_eq!(best["best_setting"], "llm=right20");
    }
}

#[test]
fn a_difference_that_never_varies_gets_no_false_advice() {
    let claims = "claims: { more: debate > majority_vote on calls, \
                  no_less: debate >= majority_vote on calls within 1, \
                  alike: debate == majority_vote on calls within 1 }";
    let source = format!("use std.metrics {{ calls }}\n{}", debate("simulated()", claims));
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(40));
    project.run(["run", "a.cider"]).succeeds();
    let claims = project.csv("runs/main/tables/claims.csv");
    let verdicts: Vec<_> = claims.iter().map(|claim| &claim["verdict"]).collect();
    assert_eq!(verdicts, ["supported", "supported", "inconclusive"]);
    assert_eq!(claims[2]["tasks_to_settle"], "");
    assert_says(&of(&project, "runs/main"), &["to compare with the margin: it never varied."]);
}

#[test]
fn a_method_without_a_rival_leads_nothing() {
    let server = Server::answering();
    let model = format!(r#"openai("m", url: "{}", temperature: 1)"#, server.url);
    let source = debate(&model, "budget: { calls: 12 }");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(4));
    project.run(["run", "a.cider", "--method", "majority_vote"]).succeeds();
    project.run(["run", "a.cider", "--offline", "--allow-missing", "--out", "part"]);
    let said = of(&project, "part");
    assert_says(
        &said,
        &["The accuracy of majority_vote is", "no graded result to rank for debate."],
    );
    assert!(!said.contains("highest"), "{said}");
}

#[test]
fn other_data_is_not_a_better_setting() {
    let source = debate("simulated()", "sweep: { file: [\"tasks.jsonl\", \"more.jsonl\"] }")
        .replace("load(\"tasks.jsonl\")", "load(file)");
    let project = Project::new()
        .file("a.cider", source + "param file = \"tasks.jsonl\"")
        .file("tasks.jsonl", tasks(4))
        .file("more.jsonl", tasks(6).replace("Question", "Riddle"));
    project.run(["run", "a.cider"]).succeeds();
    assert_says(&of(&project, "runs/main"), &["No setting is named as the best", "4 to 6 tasks"]);
}

#[test]
fn every_analysis_words_its_finding() {
    let project = checkout();
    for (experiment, phrases) in [
        (
            "contributions",
            &[
                "private answers, accuracy changes by",
                "its Shapley value",
                "Using council instead of majority_vote",
            ][..],
        ),
        ("conformity", &["Seeing others' answers changes the chance"]),
        ("cofailure", &["Disagreement between two agents", "every agent gets wrong"]),
        (
            "does_debate_help",
            &[
                "than a majority vote of the same cost?",
                "For the same cost or less, nothing scored higher than",
            ],
        ),
        ("icg_h2", &["One reader with all the evidence", "for per_agent=1"]),
    ] {
        let file = format!("experiments/{experiment}.cider");
        project.run(["run", &file, "--limit", "8", "--out", experiment]).succeeds();
        let sentences = of(&project, experiment);
        assert_says(&sentences, phrases);
        // They are stored, and need no source.
        project.run(["report", experiment]).succeeds();
        assert_eq!(of(&project, experiment), sentences);
    }
    // The frontier has the colour of the text, which no method has.
    let plot = project.read("does_debate_help/plots/equal_cost.svg");
    assert!(plot.contains("stroke-text") && plot.contains("Rings mark"), "{plot}");
}

#[test]
fn small_prices_show_and_a_priced_stand_in_is_not_free() {
    let source = r#"use std.baselines { single_agent }
use std.metrics { accuracy, dollars, ece, brier, tokens }
agents cheap { solver { model: simulated(name: "cheap", price: { input: 0.01, output: 0.01 }) } }
agents dear { solver { model: simulated(name: "dear", price: { input: 200, output: 200 }) } }
experiment main {
  data: load("tasks.jsonl"), agents: cheap, metrics: [accuracy, dollars, ece, brier, tokens]
  methods: [single_agent as a, single_agent on dear as b]
}"#;
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(40));
    let printed = project.run(["run", "a.cider"]).succeeds().stdout;
    let rows = project.csv("runs/main/tables/leaderboard.csv");
    let price = |row: usize| rows[row]["dollars"].parse::<f64>().unwrap();
    let cheapest = price(0).min(price(1));
    assert!(cheapest < 1e-6 && printed.contains(&format!("{cheapest:.8}")), "{printed}");
    let total = format!("would cost ${:.4} in all", 40.0 * (price(0) + price(1)));
    assert_says(&of(&project, "runs/main"), &[&total]);
    assert!(
        rows[0].contains_key("tokens")
            && !project.path("runs/main/tables/leaderboard_2.csv").exists()
    );
}

#[test]
fn a_model_given_by_set_goes_by_its_name() {
    let server = Server::answering();
    let source = debate("chosen", "sweep: { chosen: [simulated(accuracy: 0.1), simulated()] }");
    let project = Project::new()
        .file("a.cider", source + "param chosen = simulated()")
        .file("tasks.jsonl", tasks(2));
    let set = format!(r#"chosen=openai("m", url: "{}/v1")"#, server.url);
    project.run(["run", "a.cider", "--set", &set]).succeeds();
    assert_eq!(project.csv("runs/main/tables/results.csv")[0]["chosen"], "m");
    assert!(!project.read("runs/main/report.html").contains("127.0.0.1"));
}

#[test]
fn every_argument_is_stated_with_its_default_or_its_swept_values() {
    let source = debate("simulated()", "sweep: { k: [1, 2] }")
        .replace("method debate {", "method debate(first = 1, second = \"kept\") {")
        .replace("debate]", "debate(first: k)]");
    let project =
        Project::new().file("a.cider", source + "param k = 1").file("tasks.jsonl", tasks(2));
    project.run(["run", "a.cider"]).succeeds();
    assert_says(
        &project.read("runs/main/report.md"),
        &["debate: first = 1 and 2, by setting; second = \"kept\"."],
    );
    let table = project.csv("runs/main/tables/arguments.csv");
    assert!(
        table
            .iter()
            .any(|row| row["k"] == "2" && row["argument"] == "first" && row["value"] == "2")
    );
}
