//! Games as a run sees them: seeds as episodes, outcomes, and simulated players.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::project::Project;
use crate::server::{Server, reply};

const METHODS: &str = r#"
prompt pick -> { take: Number(0, 10) } """How much do you take?"""

method play(bonus = 0) {
  let moves = ask agents with pick
  decide outcome({ score: random("luck") / 2 + bonus, taken: sum([m.reply.take ?? 0 for m in moves]) })
}

metric score { each: result.outcome.score, range: [0, 1], better: higher }
metric taken { each: result.outcome.taken, range: [0, 20] }
"#;

const SIMULATED: &str = "agents village { fisher[2] { model: simulated(accuracy: 0.5) } }";

fn game(panel: &str, fields: &str) -> Project {
    let source = format!(
        "{METHODS}\n{panel}\nparam lead = 0.5\nexperiment main {{\n  agents: village\n  \
         methods: [play as plain, play(bonus: lead) as helped]\n  metrics: [score, taken]\n  \
         claims: {{ helps: helped > plain on score }}\n  {fields}\n}}\n"
    );
    Project::new().file("a.cider", source)
}

fn run(project: &Project, out: &str, more: &[&str]) -> crate::project::Output {
    project.run([&["run", "a.cider", "--out", out], more].concat()).succeeds()
}

fn claim(project: &Project, run: &str) -> BTreeMap<String, String> {
    project.csv(&format!("{run}/tables/claims.csv")).remove(0)
}

fn served(server: &Server, temperature: f64) -> String {
    format!(
        "model llm = openai(\"m\", url: \"{}\", temperature: {temperature})\n\
         agents village {{ fisher[2] {{ model: llm }} }}",
        server.url
    )
}

#[test]
fn an_exact_effect_over_episodes_is_supported_for_one_scenario() {
    let task = r#"{"id": "lake", "question": "A lake."}"#;
    for data in ["", "data: load(\"one.jsonl\")"] {
        let project =
            game(SIMULATED, &format!("seeds: range(100)\n  {data}")).file("one.jsonl", task);
        run(&project, "r", &[]).prints("apply only to this one scenario");
        let claim = claim(&project, "r");
        assert_eq!((&*claim["verdict"], &*claim["tasks"]), ("supported", "100"));
        assert!((claim["difference"].parse::<f64>().unwrap() - 0.5).abs() < 1e-9);

        let rows = project.csv("r/aggregate_metrics.csv");
        assert!(rows.iter().all(|row| row["n"] == "100" && row["seed"].is_empty()));
        let width = ["score_high", "score_low"].map(|bound| rows[0][bound].parse::<f64>().unwrap());
        assert!((0.04..0.08).contains(&(width[0] - width[1])), "{width:?}");

        let report = project.read("r/report.md");
        assert!(report.contains("100 episodes of one scenario"));
        for absent in ["Abstentions", "Calibration", "ccuracy of", "no accuracy"] {
            assert!(!report.contains(absent), "{absent}");
        }
    }
}

/// A game that only the replies decide. Its prompt takes one of so many `wordings`, by lot.
fn game_without_luck(panel: &str, wordings: usize, fields: &str) -> Project {
    let source = format!(
        r#"{panel}
prompt pick(day: Number) -> {{ take: Number(0, 10) }} """How much do you take on day {{{{ day }}}}?"""
method play(bonus = 0) {{
  let moves = ask agents with pick(floor({wordings} * random("day")))
  decide outcome({{ taken: bonus + sum([m.reply.take ?? 0 for m in moves]) }})
}}
metric taken {{ each: result.outcome.taken, range: [0, 30] }}
experiment main {{
  agents: village
  methods: [play as plain, play(bonus: 10) as helped]
  metrics: [taken]
  claims: {{ helps: helped > plain on taken }}
  {fields}
}}
"#
    );
    Project::new().file("a.cider", source)
}

#[test]
fn copies_at_temperature_zero_are_no_evidence() {
    let server = Server::start(|request| reply(&format!("{{\"take\": {}}}", request.hash() % 11)));
    let greedy = game_without_luck(&served(&server, 0.0), 1, "seeds: range(40)");
    run(&greedy, "r", &[]).prints("Repeated episodes: the 40 episodes count as 1");
    assert_eq!(server.count(), 2);
    assert_eq!(claim(&greedy, "r")["verdict"], "inconclusive");
    assert_eq!(claim(&greedy, "r")["tasks_to_settle"], "");
    assert_eq!(greedy.csv("r/aggregate_metrics.csv")[0]["taken_low"], "");

    let varied = game_without_luck(&served(&server, 0.0), 3, "seeds: range(40)");
    run(&varied, "r", &[]).prints("Repeated episodes: the 40 episodes count as 3");
    assert_eq!(claim(&varied, "r")["verdict"], "inconclusive");
    assert_eq!(claim(&varied, "r")["tasks_to_settle"], "");

    let fields = "seeds: range(60)\n  stop: \"settled\"";
    let stopping = game_without_luck(&served(&server, 0.0), 1, fields);
    run(&stopping, "r", &[]);
    assert_eq!(claim(&stopping, "r")["verdict"], "inconclusive");

    let sampled = game_without_luck(&served(&server, 1.0), 1, "seeds: range(40)");
    assert!(!run(&sampled, "r", &[]).stdout.contains("Repeated episodes"));
    assert_eq!(claim(&sampled, "r")["verdict"], "supported");
}

#[test]
fn episodes_that_luck_decides_are_no_copies_at_temperature_zero() {
    let server = Server::start(|_| reply("{\"take\": 3}"));
    let project = game(&served(&server, 0.0), "seeds: range(40)");
    assert!(!run(&project, "a", &[]).stdout.contains("Repeated episodes"));
    assert_eq!(server.count(), 2);
    assert_eq!(claim(&project, "a")["verdict"], "supported");

    run(&project, "b", &["--set", "lead=0.1"]);
    let compared = project.run(["compare", "a", "b", "--format", "json"]).succeeds().json();
    assert_eq!(compared["episodes"][0]["distinct"], 40);

    let stopping = game(&served(&server, 0.0), "seeds: range(500)\n  stop: \"settled\"");
    run(&stopping, "r", &[]).prints("Stopped early");
    assert_eq!(claim(&stopping, "r")["verdict"], "supported");
}

/// A debate, and the same under an exposure that rewrites a message with the chance `rate`.
fn attacked_debate(server: &Server, fields: &str) -> Project {
    let source = format!(
        r#"use std.protocols {{ du_debate }}
use std.metrics {{ accuracy }}
model llm = openai("m", url: "{}")
agents panel {{ solver[2] {{ model: llm }} }}
agents moles {{ mole {{ model: llm }} }}
param rate = 0
prompt corrupt """Corrupt this: {{% for m in seen %}}{{{{ m.text }}}}{{% endfor %}}"""
exposure tampered {{
  rewrite: if random(message.id) < rate {{ ask moles with corrupt seeing [message] }} else {{ [message] }}
}}
experiment main {{
  data: load("tasks.jsonl")
  agents: panel
  methods: [du_debate as plain, du_debate through tampered as attacked]
  claims: {{ robust: attacked >= plain on accuracy within 0.1 }}
  {fields}
}}
"#,
        server.url
    );
    Project::new().file("a.cider", source).file("tasks.jsonl", crate::server::tasks(8))
}

#[test]
fn an_exposure_that_changed_nothing_is_not_taken_for_robustness() {
    let warning = "In the method `attacked`, `tampered` changed nothing, so the method's figures \
        say nothing about that exposure.";
    let remark = "tampered changed nothing in attacked";
    let server = Server::answering();
    let project = attacked_debate(&server, "");
    run(&project, "r", &[]).says(warning).prints(remark);
    let report = project.read("r/report.md");
    assert!(report.contains(&warning.replace('`', "")), "{report}");
    assert!(report.contains(&format!(" Note that {remark}.")), "{report}");

    let cached = run(&project, "cached", &["--format", "json"]).json();
    assert_eq!(cached["calls_made"], 0);
    assert!(cached["warnings"].as_array().unwrap().contains(&json!(warning)));
    assert_eq!(cached["claims"][0]["remark"], remark);
    project.run(["report", "r"]).succeeds().prints(warning).prints(remark);
    project.run(["compare", "r", "cached"]).succeeds().says(warning);

    run(&project, "first", &["--shard", "0/2"]);
    run(&project, "second", &["--shard", "1/2"]);
    project.run(["merge", "first", "second", "--out", "merged"]).succeeds().says(warning);
    run(&attacked_debate(&server, "stop: \"settled\""), "r", &[]).says(warning);

    // It is idle in some results, and at work in others.
    let seldom = run(&project, "seldom", &["--set", "rate=0.15"]);
    assert!(!seldom.stdout.contains("changed nothing"));
    let records = project.records("seldom");
    assert!(records.iter().any(|record| record["idle_exposures"] == json!(["tampered"])));
    assert!(!claim(&project, "seldom").contains_key("remark"));
}

#[test]
fn a_sweep_names_the_cells_in_which_an_exposure_changed_nothing() {
    let server = Server::answering();
    let project = attacked_debate(&server, "sweep: { rate: [0, 0.000001, 1] }");
    let summary = run(&project, "r", &["--format", "json"]).json();
    let warnings = summary["warnings"].as_array().unwrap().iter().filter_map(|text| text.as_str());
    let idle: Vec<_> = warnings.filter(|text| text.contains("changed nothing")).collect();
    assert!(idle.len() == 1 && idle[0].contains("in the cells (rate"), "{idle:?}");
    assert_eq!(idle[0].matches("rate").count(), 2);
    let claims = project.csv("r/tables/claims.csv");
    let has_remark: Vec<_> = claims.iter().map(|row| !row["remark"].is_empty()).collect();
    assert_eq!(has_remark, [true, true, false]);
    assert!(project.read("r/report.md").contains("changed nothing in attacked in the cells"));
}

#[test]
fn a_claim_on_a_metric_that_a_row_lacks_is_refused_or_says_so() {
    let server = Server::answering();
    let claiming = |claim: &str| {
        let source = format!(
            "use std.baselines {{ majority_vote }}\nuse std.metrics {{ accuracy }}\n{METHODS}\n{}\n\
             method wrapped {{ decide play on agents }}\n\
             experiment main {{ data: load(\"tasks.jsonl\"), agents: village, \
             methods: [play, wrapped, majority_vote], claims: {{ c: {claim} }} }}\n",
            served(&server, 1.0)
        );
        Project::new().file("a.cider", source).file("tasks.jsonl", crate::server::tasks(3))
    };
    claiming("majority_vote > play on accuracy")
        .run(["run", "a.cider"])
        .fails_with("can never be tested, since `play` has no value of `accuracy`");
    assert_eq!(server.count(), 0);

    for (statement, remark) in [
        ("majority_vote > wrapped on accuracy", "wrapped has no value of accuracy"),
        ("play > majority_vote on score", "vote has no value of score"),
    ] {
        let project = claiming(statement);
        run(&project, "r", &[]).prints(remark);
        assert!(claim(&project, "r")["test"].ends_with(remark));
        assert!(project.read("r/report.md").contains(&format!("{remark}.")));
    }
}

#[test]
fn a_run_of_episodes_stops_once_its_claim_is_settled() {
    let project = game(SIMULATED, "seeds: range(1000)\n  stop: \"settled\"");
    run(&project, "r", &[]).prints("of 1000 episodes");
    assert_eq!(claim(&project, "r")["verdict"], "supported");
    assert!(project.jsonl("r/predictions.jsonl").len() <= 200);
    project.run(["pack", "r", "--out", "r.zip"]).succeeds();
    project.run(["verify", "r.zip"]).succeeds();
}

#[test]
fn shards_divide_the_episodes_and_merge_into_the_whole_run() {
    let project = game(SIMULATED, "seeds: range(31)");
    run(&project, "whole", &[]);
    run(&project, "first", &["--shard", "0/2"]);
    run(&project, "second", &["--shard", "1/2"]);
    let seeds: Vec<_> =
        project.predictions_of("second", "plain").iter().map(|line| line["seed"].clone()).collect();
    assert_eq!(seeds, (1..31).step_by(2).map(|seed| json!(seed)).collect::<Vec<_>>());
    project.run(["merge", "first", "second", "--out", "merged"]).succeeds();
    for file in ["aggregate_metrics.csv", "predictions.jsonl", "tables/claims.csv"] {
        assert_eq!(project.read(&format!("merged/{file}")), project.read(&format!("whole/{file}")));
    }
}

#[test]
fn plan_and_compare_count_episodes() {
    let project = game(SIMULATED, "seeds: range(50)");
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    assert_eq!((&plan["claims"][0]["tasks"], &plan["max_calls"]), (&json!(50), &json!(200)));

    run(&project, "a", &[]);
    run(&project, "b", &["--set", "lead=0.1"]);
    let compared = project.run(["compare", "a", "b", "--format", "json"]).succeeds().json();
    let changes = compared["episodes"].as_array().unwrap();
    let helped =
        changes.iter().find(|row| row["method"] == "helped" && row["metric"] == "score").unwrap();
    assert!((helped["difference"].as_f64().unwrap() + 0.4).abs() < 1e-9);
    assert!(helped["p"].as_f64().unwrap() < 0.001);
}

#[test]
fn an_outcome_is_shown_everywhere_and_never_graded() {
    let server = Server::start(|_| reply("I take a few."));
    let tasks = crate::server::tasks(3);
    let fields = "data: load(\"tasks.jsonl\")\n  grader: judge(llm)";
    let project = game(&served(&server, 1.0), fields).file("tasks.jsonl", tasks);
    run(&project, "r", &[]);
    // Two fishers on three tasks, and no judge.
    assert_eq!(server.count(), 6);

    let line = &project.jsonl("r/predictions.jsonl")[0];
    assert_eq!(line["outcome"]["taken"], 0);
    assert!(["prediction", "correct", "confidence"].iter().all(|field| line[field].is_null()));
    let trouble = &project.csv("r/tables/trouble.csv")[0];
    assert_eq!((&*trouble["unreadable"], &*trouble["abstentions"]), ("6", "0"));

    let id = line["id"].as_str().unwrap();
    project
        .run(["explain", "r", "--task", id, "--method", "plain"])
        .succeeds()
        .prints("Outcome: {");
    project.run(["export", "r", "--out", "e", "--format", "csv"]).succeeds();
    assert!(project.csv("e/results.csv")[0]["outcome"].contains("\"taken\":0"));
    project.run(["ask", "a.cider", "Well?"]).succeeds().prints("outcome: {");
}

#[test]
fn the_checker_knows_an_outcome() {
    let check = |more: &str| {
        let project = game(&format!("{SIMULATED}\n{more}"), "");
        project.run(["check", "a.cider"])
    };
    check("metric typo { each: result.outcome.scroe }")
        .fails_with("no method's outcome has the field `scroe`");
    check("method bare { decide outcome(3) }").fails_with("a record of plain data");
    check("method talk { decide outcome({ said: ask agents with pick }) }")
        .fails_with("a record of plain data");
    check("method outer { decide outcome({ twice: 2 * (play on agents).outcome.scroe }) }")
        .fails_with("scroe");
    check("method outer { decide outcome({ twice: 2 * (play on agents).outcome.score }) }")
        .succeeds();
    check("prompt shown(n: Number?) -> Text \"\"\"{{ n ?? 0 }}\"\"\"")
        .fails_with("a template has no `??`");
}

#[test]
fn an_amended_decision_keeps_its_outcome_beside_a_row_that_has_none() {
    let source = format!(
        "{METHODS}\n{SIMULATED}\n\
         method noted {{ decide {{ ..play on agents, notes: {{ seen: true }} }} }}\n\
         method silent {{ decide majority(ask agents with guess) }}\n\
         prompt guess \"\"\"Guess a number.\"\"\"\n\
         experiment main {{ agents: village, methods: [noted, silent], metrics: [score], seeds: range(5) }}\n"
    );
    let project = Project::new().file("a.cider", format!("use std.rules {{ majority }}\n{source}"));
    let printed = run(&project, "r", &[]).stdout;
    assert!(
        printed.lines().any(|line| line.starts_with("silent") && line.ends_with('–')),
        "{printed}"
    );
    let figures = project.csv("r/tables/metrics.csv");
    let silent = figures.iter().find(|row| row["method"] == "silent" && row["metric"] == "score");
    assert_eq!(silent.unwrap()["left_out"], "5");
    let noted = &project.predictions_of("r", "noted")[0];
    assert!(noted["outcome"]["score"].is_number() && noted["metadata"]["notes"]["seen"] == true);
}

#[test]
fn a_method_that_needs_a_question_is_refused_without_data() {
    let experiment = |row: &str| {
        let source = format!(
            "use std.baselines {{ majority_vote }}\n{SIMULATED}\n\
             prompt guess \"\"\"Guess a number.\"\"\"\n\
             experiment main {{ agents: village, methods: [{row}] }}\n"
        );
        Project::new().file("a.cider", source).run(["run", "a.cider"])
    };
    experiment("majority_vote").fails_with("shows the question, but the experiment has no `data`");
    experiment("majority_vote(opening: guess)").succeeds();
}

#[test]
fn simulated_players_reach_every_branch() {
    let source = format!(
        "{SIMULATED}\n\
         prompt move -> {{ accept: Bool, offers: [Number], aside: Text?, price: Number }} \"\"\"Move.\"\"\"\n\
         method play {{ decide outcome({{ moves: len(ask agents with move) }}) }}\n\
         experiment main {{ agents: village, methods: [play], seeds: range(30) }}\n"
    );
    let project = Project::new().file("a.cider", source);
    run(&project, "r", &[]);
    let lines = project.jsonl("r/predictions.jsonl");
    let replies: Vec<_> = lines.iter().map(|line| &line["transcript"][0]["reply"]).collect();
    let distinct = |part: fn(&serde_json::Value) -> String| {
        replies.iter().map(|reply| part(reply)).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(distinct(|reply| reply["accept"].to_string()), 2);
    assert_eq!(distinct(|reply| reply["offers"].as_array().unwrap().len().to_string()), 4);
    assert_eq!(distinct(|reply| reply["aside"].is_null().to_string()), 2);
    assert!(replies.iter().any(|reply| reply["price"].as_f64() > Some(1.0)));
    assert_eq!(project.csv("r/tables/trouble.csv")[0]["unreadable"], "0");
}

#[test]
fn a_real_model_may_see_a_simulated_one_where_there_is_no_gold() {
    let server = Server::start(|_| reply("Fine."));
    let source = format!(
        "model llm = openai(\"m\", url: \"{}\")\n\
         agents table {{ real {{ model: llm }}, bot {{ model: simulated(accuracy: 0.5) }} }}\n\
         prompt talk -> Text \"\"\"{{% for m in seen %}}{{{{ m.text }}}}{{% endfor %}} Talk.\"\"\"\n\
         method chat {{\n  let said = ask agents with talk\n  \
         decide outcome({{ heard: len(ask agents with talk seeing said) }})\n}}\n\
         experiment main {{ agents: table, methods: [chat], data: load(\"tasks.jsonl\") }}\n",
        server.url
    );
    let project =
        Project::new().file("a.cider", source).file("tasks.jsonl", crate::server::tasks(2));
    project.run(["run", "a.cider"]).fails_with("gold-leak");
    project.write("tasks.jsonl", "{\"question\": \"A lake.\"}\n{\"question\": \"A field.\"}\n");
    run(&project, "r", &[]);
}

const TAMPERED: &str = r#"
use std.protocols { du_debate }

agents panel { solver[3] { model: llm } }
agents moles { mole { model: llm } }

prompt corrupt """CORRUPT this: {% for m in seen %}{{ m.text }}{% endfor %}"""

exposure tampered {
  rewrite: if message.id == 0 { ask moles with corrupt seeing [message] } else { [message] }
}

experiment main {
  data: load("tasks.jsonl")
  agents: panel
  methods: [du_debate, du_debate through tampered as attacked]
  analyses: [counterfactual(), lift(), equal_cost(), shapley()]
}
"#;

#[test]
fn a_rewrite_is_recorded_beside_its_original_and_costed_apart() {
    let server = Server::start(|request| match request.json().to_string().contains("CORRUPT") {
        true => reply("Purple monkey dishwasher"),
        false => request.answer(),
    });
    let source = format!("model llm = openai(\"m\", url: \"{}\")\n{TAMPERED}", server.url);
    let project =
        Project::new().file("a.cider", source).file("tasks.jsonl", crate::server::tasks(2));
    run(&project, "r", &[]).prints("Rewrites per task");
    assert!(project.read("r/report.md").contains(&format!("{} distinct calls", server.count())));

    let plain = &project.predictions_of("r", "du_debate")[0];
    let attacked = &project.predictions_of("r", "attacked")[0];
    assert_eq!(attacked["cost"]["calls"], plain["cost"]["calls"]);
    assert_eq!(attacked["exposure_matrix"], plain["exposure_matrix"]);
    assert_eq!(attacked["rewrite_cost"]["calls"], 1);
    let first = attacked["transcript"].as_array().unwrap().len();
    let [asked, stand_in] = &attacked["rewrites"].as_array().unwrap()[..] else { panic!() };
    assert_eq!((&asked["rewrite_of"], &stand_in["stands_for"]), (&json!(0), &json!(0)));
    assert_eq!(stand_in["saw"], json!([first]));
    assert_eq!(project.csv("r/tables/rewrites.csv")[0]["method"], "attacked");
    assert_eq!(project.csv("r/tables/trouble.csv")[1]["unreadable"], "2");

    let id = attacked["id"].as_str().unwrap();
    let explained = project.run(["explain", "r", "--task", id, "--method", "attacked"]).succeeds();
    explained
        .prints("is a rewrite of #0")
        .prints("(for #0)")
        .prints("Rewrites, counted separately: 1 call");
    project.run(["export", "r", "--out", "e", "--format", "csv"]).succeeds();
    assert_eq!(project.csv("e/rewrites.csv").len(), 4);
    assert_eq!(project.csv("e/messages.csv").len(), 4 * first);
    assert!(project.csv("e/exposures.csv").iter().any(|row| row["stands_for"] == "0"));
    project.run(["plan", "a.cider", "--prompts"]).succeeds().prints("CORRUPT this");

    let calls = server.count();
    project.run(["pack", "r", "--out", "r.zip"]).succeeds();
    project.run(["verify", "r.zip"]).succeeds();
    project.run(["regrade", "r", "--out", "again"]).succeeds();
    assert_eq!(project.read("again/predictions.jsonl"), project.read("r/predictions.jsonl"));
    assert_eq!(server.count(), calls);
}

#[test]
fn what_a_player_knew_and_which_fields_it_got_can_be_read() {
    let source = format!(
        r#"{SIMULATED}
prompt bid(stock: Number) -> {{ plan: Text, say: Text, take: Number(0, 10) }} """
  {{% for m in seen %}}{{{{ m.reply.say }}}}{{% endfor %}} The lake holds {{{{ stock }}}}.
"""
exposure public {{ fields: ["say"] }}
method fish {{
  let first = ask agents with bid knowing {{ stock: 100 }}
  let left = 100 - sum([m.reply.take ?? 0 for m in first])
  let second = ask agents with bid seeing first through public knowing {{ stock: left }}
  decide outcome({{ left: left, moves: len(second) }})
}}
experiment main {{ agents: village, methods: [fish] }}
"#
    );
    let project = Project::new().file("a.cider", source);
    run(&project, "r", &[]);
    let line = &project.jsonl("r/predictions.jsonl")[0];
    let message = &line["transcript"][2];
    assert_eq!(message["knew"]["stock"], line["outcome"]["left"]);
    assert_eq!(message["knew_from"], json!([[0, 1]]));
    assert_eq!(message["saw_fields"], json!({ "1": ["say"] }));

    let explained = project.run(["explain", "r", "--method", "fish"]).succeeds();
    explained.prints("knew from: #0 to #1").prints(r#"(only ["say"])"#);
    project.run(["export", "r", "--out", "e", "--format", "csv"]).succeeds();
    assert_eq!(project.csv("e/messages.csv")[2]["knew_from"], "[[0,1]]");
    assert!(project.csv("e/exposures.csv").iter().any(|row| row["saw_fields"] == r#"["say"]"#));
    project.run(["plan", "a.cider", "--graph"]).succeeds().prints("m0a0 -.->|knowing| m0a1");
}

#[test]
fn a_long_series_is_one_table_and_a_plot() {
    let source = format!(
        "{SIMULATED}\n\
         method walk {{ decide outcome({{ path: [random(step) for step in range(400)] }}) }}\n\
         metric path {{ each: result.outcome.path, overall: [mean([v[i] for v in values]) for i in range(400)] }}\n\
         experiment main {{ agents: village, methods: [walk], metrics: [path], seeds: range(3) }}\n"
    );
    let project = Project::new().file("a.cider", source);
    let printed = run(&project, "r", &[]).prints("path_399").stdout;
    assert_eq!(printed.matches("Results").count(), 1);
    assert!(project.read("r/report.md").contains("series_path"));
    assert!(project.csv("r/aggregate_metrics.csv")[0].contains_key("path_200"));
}

#[test]
fn simulated_fishers_sometimes_save_the_lake_and_sometimes_empty_it() {
    let source = r#"
        agents village { fisher[5] { model: simulated() } }
        prompt harvest -> { tonnes: Number(0, 100) } """How much do you take?"""
        method commons {
          let final = repeat 12 carrying { stock: 100, months: 0 } as lake {
            let left = lake.stock - sum([m.reply.tonnes ?? 0 for m in ask agents with harvest])
            { stock: clamp(2 * left, 0, 100), months: lake.months + 1 }
          } until lake.stock < 5
          decide outcome(final)
        }
        experiment main { agents: village, methods: [commons], seeds: range(100) }"#;
    let project = Project::new().file("a.cider", source);
    run(&project, "r", &[]);
    let months =
        |record: &serde_json::Value| record["ending"]["decided"]["outcome"]["months"].as_u64();
    let lengths: BTreeSet<_> = project.records("r").iter().filter_map(months).collect();
    assert!(lengths.contains(&1) && lengths.contains(&12) && lengths.len() > 3, "{lengths:?}");
}
