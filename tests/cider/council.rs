//! `std.council`, on scripted members.

use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::scene::{Record, Scene, assert_near};
use crate::server::{debate, tasks};

const APART: &[&str] = &["A", "B", "C"];
const TOGETHER: &[&str] = &["B", "B", "B"];
const CRITIQUES: &[&str] = &["Weak.", "Vague.", "Hasty."];

/// `turns` holds each turn's replies, in panel order. Those outside the panel answer C.
fn council(method: &str, turns: &[&[&str]]) -> Record {
    let scene = Scene::new(
        "use std.council {
          council, direct, simultaneous, complete, star, bus, ring, dynamic_star, borda, condorcet,
          by_pattern, meta_judge, escalate, retry, flag, calibrated,
        }
        agents experts { expert[2] { model: script } }",
    );
    let outsiders =
        ["meta_judge.member.0", "meta_judge.expert.0", "expert.0", "expert.1"].into_iter();
    outsiders.fold(scene, |scene, name| scene.outsider(name, "C")).turns(turns).play(method)
}

#[test]
fn peer_review_shows_others_critiques_beside_ones_own_answer() {
    let record = council("council", &[APART, CRITIQUES, TOGETHER]).decides("B", 2.0 / 3.0).calls(9);
    assert_eq!((record.given_to(3), record.given_to(6)), (vec![1, 2], vec![0, 4, 5]));
    assert_eq!(record.each("round"), json!([0, 0, 0, 1, 1, 1, 2, 2, 2]));
}

#[test]
fn each_topology_shows_whom_it_should() {
    let everyone = json!([[1, 2], [0, 2], [0, 1], [0, 4, 5], [1, 3, 5], [2, 3, 4]]);
    let topologies = [
        ("complete", everyone.clone()),
        ("star", everyone.clone()),
        ("bus", everyone),
        ("ring", json!([[2], [0], [1], [0, 5], [1, 3], [2, 4]])),
        ("dynamic_star", json!([[1, 2], [], [], [0], [1, 3], [2, 3]])),
    ];
    for (topology, expected) in topologies {
        let record = council(&format!("council({topology})"), &[APART, CRITIQUES, TOGETHER]);
        let given: Vec<_> = (3..9).map(|message| record.given_to(message)).collect();
        assert_eq!(json!(given), expected, "{topology}");
    }
}

#[test]
fn the_window_slides_and_leaves_out_ones_own() {
    let record = council("council(ring, simultaneous, max_rounds: 3)", &[APART; 4]);
    assert_eq!(
        [3, 6, 9].map(|message| record.given_to(message)),
        [vec![2], vec![2, 5], vec![5, 8]]
    );
    let record = council("council(dynamic_star, simultaneous, max_rounds: 2)", &[APART; 3]);
    assert_eq!(
        [3, 4, 6, 7].map(|it| record.given_to(it)),
        [vec![1, 2], vec![], vec![], vec![0, 3]]
    );
}

#[test]
fn agreement_or_spending_stops_a_council_even_before_its_first_cycle() {
    let method = "council(protocol: simultaneous, max_rounds: 5, agree: 0.8, rule: borda)";
    council(method, &[TOGETHER]).calls(3).decides("B", 1.0);
    council(method, &[APART, TOGETHER]).calls(6);
    council("council(budget_usd: 0.1)", &[APART]).calls(3);
}

#[test]
fn a_member_without_an_answer_stays_in_the_denominator() {
    let record = council("council(protocol: direct)", &[&["Hm.", "B", "Hm."]]);
    assert_near(&record.decides("B", 1.0 / 3.0).notes()["rule_confidence"], 1.0 / 3.0);
}

#[test]
fn borda_and_condorcet_count_ballots_as_defined() {
    // The ballots, the winner and confidence by Borda and by Condorcet, and whether Copeland decides.
    let cases = [
        ("123 123 123 231 231", [("B", 0.7), ("A", 0.6)], false),
        ("123 231 312", [("A", 0.5), ("A", 0.5)], true),
        ("23 13 1192", [("A", 2.0 / 3.0), ("A", 1.0)], true),
    ];
    for (ballots, expected, copeland) in cases {
        let labels = |ballot: &str| ballot.chars().map(|it| format!("R{it}")).collect::<Vec<_>>();
        let as_json = |ballot| json!({ "ranking": labels(ballot) }).to_string();
        let as_text = |ballot| format!("My RANKING: {}.", labels(ballot).join(" > "));
        let spellings: [(_, Vec<_>); 3] = [
            ("", ballots.split(' ').map(as_json).collect()),
            ("", ballots.split(' ').map(as_text).collect()),
            ("(ranking: by_pattern)", ballots.split(' ').map(as_text).collect()),
        ];
        for (ranking, cast) in spellings {
            let cast: Vec<_> = cast.iter().map(String::as_str).collect();
            for (rule, (winner, confidence)) in ["borda", "condorcet"].into_iter().zip(expected) {
                let method = format!("council(protocol: direct, rule: {rule}{ranking})");
                let record = council(&method, &[&["A", "B", "C", "A", "B"][..cast.len()], &cast]);
                assert_eq!(record.0["prediction"], winner, "{method} on {ballots}");
                assert_near(&record.notes()["rule_confidence"], confidence);
                assert!(rule == "borda" || record.notes()["rule"]["copeland"] == copeland);
            }
        }
    }
}

#[test]
fn without_a_valid_ballot_a_council_abstains() {
    for rule in ["borda", "condorcet"] {
        let method = format!("council(protocol: direct, rule: {rule})");
        council(&method, &[APART, CRITIQUES]).decides(Value::Null, 0.0);
    }
}

#[test]
fn the_judge_reads_every_round_and_may_answer_anew() {
    let record = council("council(rule: meta_judge)", &[APART, CRITIQUES, TOGETHER]);
    assert_near(&record.notes()["rule_confidence"], 0.0);
    assert_eq!(record.decides("C", 1.0 / 6.0).given_to(9).len(), 9);
}

#[test]
fn only_a_split_council_escalates() {
    let escalate = "escalate(council(protocol: direct), experts)";
    council(escalate, &[APART]).decides("C", 1.0).calls(5);
    assert_eq!(council(escalate, &[&["A", "A", "B"]]).calls(3).notes()["escalated"], false);
    let retry = "retry(council(protocol: direct), council(protocol: simultaneous))";
    council(retry, &[APART, APART, TOGETHER]).decides("B", 2.0 / 3.0);
    assert_eq!(council("flag(council(protocol: direct))", &[APART]).notes()["needs_review"], true);
}

#[test]
fn an_escalated_council_gets_a_judge_of_its_own() {
    let method = "escalate(council(protocol: direct, rule: meta_judge), experts)";
    council(method, &[APART]).decides("C", 1.0).calls(7);
    let source = "use std.council { council, escalate, meta_judge }
        agents weak { s[3] { model: simulated(accuracy: 0.3) } }
        agents strong { t[3] { model: simulated(accuracy: 0.99) } }
        experiment main {
          data: load(\"tasks.jsonl\"), agents: weak
          methods: [escalate(council(rule: meta_judge), strong, below: 2)]
        }";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    project.run(["run", "a.cider"]).succeeds();
    assert_eq!(project.jsonl("runs/main/predictions.jsonl")[0]["cost"]["calls"], 20);
}

#[test]
fn two_agents_of_one_name_are_refused_before_any_call_if_they_can_meet() {
    let scene = Scene::new(
        "use std.council { council, direct, escalate }
        use std.baselines { majority_vote as vote }
        agents twins { member[2] { model: script, role: \"Other.\" } }
        agents same { member[2] { model: script } }
        fn judge(role: Text, name = \"judge\") = [agent(script, name: name, role: role)]
        method beside { decide vote on judge(\"x\", \"member.0\") }
        method afterwards {
          let early = if (vote on agents).confidence < 1 { vote on judge(\"x\") } else { vote on agents }
          decide vote on judge(\"y\")
        }
        method apart {
          let is_split = (vote on agents).confidence < 1
          let early = if is_split { vote on judge(\"x\") } else { vote on judge(\"y\") }
          decide if is_split { vote on judge(\"x\") } else { vote on judge(\"y\") }
        }",
    );
    let scene = scene.turns(&[APART, TOGETHER]).outsider("judge", "C");
    for method in ["escalate(council(protocol: direct), twins)", "beside", "afterwards"] {
        let (_, project) = scene.run(method);
        project.run(["check", "a.cider"]).fails_with("two different agents are both named");
    }
    scene.play("escalate(council(protocol: direct), same)").decides("B", 1.0);
    scene.run("apart").1.run(["check", "a.cider"]).succeeds();
}

#[test]
fn a_lone_answer_has_only_its_share_under_a_ballot_rule() {
    for rule in ["borda", "condorcet"] {
        let method = format!("council(protocol: direct, rule: {rule})");
        let record = council(&method, &[&["Hm.", "B", "Hm.", "Hm.", "Hm."]]).calls(5);
        assert_near(&record.decides("B", 0.2).notes()["rule_confidence"], 0.2);
    }
}

#[test]
fn ballots_are_read_as_models_write_them() {
    let ballots = [
        r#"{"ranking":["r2","r1"]}"#,
        r#"{"ranking":["R2: B","R1: A"]}"#,
        r#"{"ranking":"R2 > R1"}"#,
        "**Ranking:** R2 > R1 > R3",
        "### Ranking\n`r2` (B) > **R1** (A). R3 is wrong.",
    ];
    for ballot in ballots {
        let turns = [APART, &[ballot, ballot, "No idea."]];
        let record = council("council(protocol: direct, rule: borda)", &turns);
        assert_eq!(record.notes()["rule"]["valid_ballots"], 2, "{ballot}");
        record.scores(&[("B", 4.0), ("A", 2.0), ("C", 0.0)]);
    }
}

#[test]
fn wrappers_combine_freely_and_keep_a_fidelity() {
    let (plain, steps) = ("council(protocol: direct)", "[{ confidence: 0, accuracy: 1 }]");
    let retried = format!("retry({plain}, council(protocol: direct, rule: condorcet))");
    let methods = [
        format!("flag({retried})"),
        format!("flag(escalate({retried}, experts))"),
        format!("retry(flag({retried}), {plain})"),
        format!("calibrated(flag({retried}), {steps})"),
    ];
    for method in methods {
        let record = council(&method, &[APART, TOGETHER]).decides("B", 1.0);
        let notes = ["escalated", "needs_review", "rule_confidence"].map(|it| &record.notes()[it]);
        assert_eq!(notes.map(Value::to_string)[..2], ["true", "false"], "{method}");
        assert_near(notes[2], 1.0);
        assert_eq!(record.0["metadata"]["fidelity"], "adapted");
    }
}

#[test]
fn an_agreement_that_cannot_be_reached_is_refused() {
    let scene = Scene::new("use std.council { council }").turn(APART);
    scene.run("council(agree: 80)").0.fails_with("]: `agree` of `council` is a probability");
}

#[test]
fn a_calibrated_confidence_is_that_of_the_step_reached() {
    let steps = "[{ confidence: 0.5, accuracy: 0.25 }, { confidence: 1, accuracy: 0.9 }]";
    let method = format!("calibrated(council(protocol: direct), {steps})");
    council(&method, &[APART]).decides("A", 0.25);
    council(&method, &[TOGETHER]).decides("B", 0.9);
}

#[test]
fn a_finished_run_chooses_a_method_and_calibrates_a_council() {
    let project = Project::new();
    let example = repository("experiments/council.cider");
    project.run(["run", &example, "--out", "out", "--limit", "24"]).succeeds();
    let choice = project.run(["choose", "out", "--calls", "3"]).succeeds();
    choice.prints("majority_vote: accuracy").says("simulated");
    project.run(["calibrate", "out", "--method", "council", "--out", "fit.json"]).succeeds();

    let source = "use std.council { calibrated, council }";
    let scene = Scene::new(source).turns(&[TOGETHER, CRITIQUES, TOGETHER]);
    let top = project.json("fit.json")["steps"].as_array().unwrap().last().unwrap().clone();
    let record =
        scene.play(&format!("calibrated(council, json({:?}).steps)", project.path("fit.json")));
    record.decides("B", top["accuracy"].as_f64().unwrap());
}

#[test]
fn simulated_members_cast_valid_ballots() {
    let rows =
        "council(rule: borda) as json, council(rule: condorcet(ranking: by_pattern)) as text";
    let source = debate("simulated(accuracy: 0.4)", "").replace("majority_vote, debate", rows);
    let source = source + "use std.council { borda, by_pattern, condorcet, council }";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(8));
    project.run(["run", "a.cider"]).succeeds();
    let records = project.jsonl("runs/main/predictions.jsonl");
    assert!(records.iter().filter(|record| record["cost"]["calls"] == 12).count() > 4);
    assert!(records.iter().all(|record| record["prediction"].is_string()));
}
