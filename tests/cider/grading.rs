//! How open answers vote and are graded, through a whole run.

use serde_json::{Value, json};

use crate::project::Project;
use crate::scene::{Record, json_lines, line};

/// A vote among agents who give these replies to a task with this gold.
struct Vote<'a> {
    gold: &'a str,
    /// A whole row, in place of one that is made of the gold.
    task: Option<&'a Value>,
    replies: &'a [&'a str],
    answers: &'a str,
    decision: &'a str,
    verdict: Option<&'a str>,
    metric: &'a str,
}

const VOTE: Vote = Vote {
    gold: "",
    task: None,
    replies: &[],
    answers: "auto",
    decision: "majority(said)",
    verdict: None,
    metric: "accuracy",
};

impl Vote<'_> {
    /// With its run in `out`, and what the terminal showed.
    fn run(&self) -> (Project, String) {
        let Self { gold, task, replies, answers, decision, verdict, metric } = self;
        let row = json!({ "id": "q", "question": "Which?", "answer": gold });
        let mut script: Vec<_> =
            replies.iter().enumerate().map(|(agent, text)| line(" q ", agent, 0, text)).collect();
        script.extend(verdict.map(|text| line("q", "judge", 0, text)));
        let (size, grader) = (replies.len(), verdict.map_or("none", |_| "judge(script)"));
        let source = format!(
            "use std.prompts {{ answer }}
            use std.metrics {{ {metric} }}
            use std.rules {{ majority }}
            model script = scripted(\"script.jsonl\")
            agents panel {{ solver[{size}] {{ model: script }} }}
            method vote {{
              let said = ask agents with answer
              decide {decision}
            }}
            experiment main {{
              data: load(\"tasks.jsonl\", answers: {answers:?}), agents: panel, methods: [vote], grader: {grader}
                metrics: [{metric}]
            }}"
        );
        let project = Project::new()
            .file("a.cider", source)
            .file("tasks.jsonl", task.unwrap_or(&row).to_string())
            .file("script.jsonl", json_lines(&script));
        let status = if *verdict == Some("Hard to say.") { 3 } else { 0 };
        let run = project.run(["run", "a.cider", "--out", "out"]).exits(status);
        (project, run.stdout + &run.stderr)
    }

    /// The decision's answer and its grade, and what the terminal showed.
    fn hold(&self) -> (Value, String) {
        let (project, shown) = self.run();
        let record = &project.jsonl("out/predictions.jsonl")[0];
        (json!([record["prediction"], record["correct"]]), shown)
    }

    /// The messages as exported, each `correct/matches_gold`; and the result as the viewer lists it.
    fn marks(&self) -> (String, Value) {
        let (project, _) = self.run();
        project.run(["export", "out", "--out", "x", "--format", "csv"]).succeeds();
        let messages = project.csv("x/messages.csv");
        let marks =
            messages.iter().map(|row| format!("{}/{}", row["correct"], row["matches_gold"]));
        let outline = &project.jsonl("out/index.jsonl")[0]["results"][0];
        (marks.collect::<Vec<_>>().join(" "), json!([outline["course"], outline["happened"]]))
    }
}

#[test]
fn the_tables_and_the_viewer_grade_a_message_alike() {
    let [gold, alias, other] = ["Answer: New York", "Answer: Gotham", "Answer: Boston"];
    let check = |vote: Vote, exported: &str, listed: Value| {
        assert_eq!(vote.marks(), (exported.into(), listed), "{:?}", vote.replies);
    };
    let accepted =
        Vote { gold: "New York", verdict: Some("true"), metric: "oracle_accuracy", ..VOTE };
    let rejected = Vote { verdict: Some("false"), ..accepted };
    check(Vote { replies: &[alias], ..accepted }, "true/false", json!(["+", ["right"]]));
    check(
        Vote { replies: &[alias, alias, gold, other, ""], ..accepted },
        "true/false true/false true/true true/false false/false",
        json!(["++++?", ["right", "unreadable"]]),
    );
    // No figure needs the grades of messages, so they have none.
    let unseen = Vote { replies: &[other, other, alias], metric: "accuracy", ..rejected };
    check(unseen, "/false /false /false", json!(["...", ["wrong"]]));
    let seen = Vote { replies: &[other], ..rejected };
    check(seen, "false/false", json!(["-", ["wrong", "never_found"]]));
    let units = ["Answer: 6 months", "Answer: 6", "Answer: 6 weeks"];
    let units = Vote { gold: "6 months", replies: &units, decision: "majority([said[0]])", ..VOTE };
    check(units, "true/true true/true false/false", json!(["++-", ["right"]]));
    let prose =
        Vote { gold: "So.", replies: &["Thus.", "Thus.", "Hence."], answers: "long", ..VOTE };
    check(prose, "/ / /", json!(["...", []]));
    let spelled = Vote { gold: "N/A", replies: &[r#"{"answer": "N/A"}"#], ..VOTE };
    assert_eq!((spelled.hold().0[1].as_bool(), &*spelled.marks().0), (Some(true), "true/true"));
}

#[test]
fn a_run_says_that_its_grader_differs_from_the_gold() {
    for (verdict, differs) in [("true", true), ("false", false)] {
        let vote =
            Vote { gold: "New York", replies: &["Answer: Gotham"], verdict: Some(verdict), ..VOTE };
        assert_eq!(
            vote.run().0.read("out/report.md").contains("the correct answer on 1 decision"),
            differs
        );
    }
}

#[test]
fn equal_answers_vote_together_and_units_keep_others_apart() {
    let cases: [(&str, &[&str], Value); 7] = [
        ("18", &["20", "20", "18", "18 dollars", "$18"], json!(["18", true])),
        ("6 weeks", &["6 months"], json!(["6", false])),
        ("6 weeks", &["6", "6 months"], json!(["6", false])),
        ("6 weeks", &["6 months", "6 weeks", "6 weeks"], json!(["6 weeks", true])),
        ("The Who", &["Queen", "the Who", "Who"], json!(["the who", true])),
        ("1+\\sqrt{2}", &["3", "\\sqrt{2}+1", "1+\\sqrt2"], json!(["sqrt(2)+1", true])),
        ("N/A", &[r#"{"answer": "N/A"}"#], json!([null, true])),
    ];
    for (gold, replies, expected) in cases {
        assert_eq!(Vote { gold, replies, ..VOTE }.hold().0, expected, "{replies:?}");
    }
}

#[test]
fn a_vote_takes_each_answer_whole_in_any_order_of_the_agents() {
    let cases: [(&str, &str, [&str; 3], bool); 7] = [
        ("auto", "yes, no, no", ["yes, yes, yes", "yes, yes, yes", "yes, no, no"], false),
        ("auto", "1,0,0", ["0,1,0", "1,0,0", "0, 1, 0"], false),
        ("math", "1, 2", ["2, 1", "1, 2", "3"], true),
        ("auto", "'AbC'", ["'AbC'", "'ABC'", "'ABC'"], false),
        ("auto", "'AbC'", ["AbC", "ABC", "AbC"], true),
        ("auto", "no", ["No, it sinks.", "yes", "No."], true),
        ("auto", "N/A", ["N/A", "N/A", "N/A"], true),
    ];
    for (answers, gold, stated, is_right) in cases {
        let mut replies = stated.map(|answer| format!("Answer: {answer}\nConfidence: 0.7"));
        for _ in 0..replies.len() {
            replies.rotate_left(1);
            let replies = &replies.each_ref().map(String::as_str);
            assert_eq!(
                Vote { gold, replies, answers, ..VOTE }.hold().0[1],
                is_right,
                "{replies:?}"
            );
        }
    }
}

#[test]
fn an_answer_that_is_taken_back_is_wrong() {
    for reply in ["Answer: 56\nWait, that is wrong.", "{\"answer\": \"56\"}\nWait, that is wrong."]
    {
        let vote = Vote { gold: "56", replies: &[reply], ..VOTE };
        assert_eq!(vote.hold().0, json!([null, false]), "{reply}");
    }
}

#[test]
fn a_simulated_agent_that_is_always_right_scores_one_on_any_gold() {
    let rows = [
        json!({ "question": "a?", "answer": "No. It has no zero." }),
        json!({ "question": "b?", "answer": "'Ab  c'" }),
        json!({ "question": "c?", "answer": "yes, no, no" }),
        json!({ "question": "d?", "answer": "1,125", "decimal": "," }),
        json!({ "question": "e?", "choices": ["x", "y", "z"], "answer": ["A", "C"] }),
    ];
    for style in ["prose", "json"] {
        let source = format!(
            "use std.baselines {{ majority_vote }}
            agents panel {{ solver[3] {{ model: simulated(accuracy: 1, replies: {style:?}) }} }}
            experiment main {{ data: load(\"tasks.jsonl\"), agents: panel, methods: [majority_vote] }}"
        );
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", json_lines(&rows));
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        let results = project.jsonl("out/predictions.jsonl");
        let grades: Vec<_> = results.iter().map(|result| result["correct"].as_bool()).collect();
        assert_eq!(grades, [Some(true); 5], "{style}");
    }
}

#[test]
fn a_list_is_quoted_in_the_order_that_it_was_written_in() {
    for answers in ["auto", "math"] {
        let vote = Vote { gold: "1", replies: &["Answer: 9, 5, 2"], answers, ..VOTE };
        assert_eq!(vote.hold().0, json!(["9, 5, 2", false]));
    }
}

#[test]
fn a_judges_verdict_is_what_it_concludes() {
    for (verdict, is_right) in [
        ("Yes, I will look at it. The candidate is incorrect.", false),
        (r#"{"correct": false} Had it said York, I would have written {"correct": true}."#, false),
        ("One city has both names.\n**Final verdict:** correct", true),
    ] {
        let replies = &["Answer: Gotham"];
        let vote = Vote { gold: "New York", replies, verdict: Some(verdict), ..VOTE };
        assert_eq!(vote.hold().0[1], is_right, "{verdict}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_golden_answers_and_verdicts_are_graded_as_labelled() {
    let mut graded = 0;
    for file in ["grading-3", "verdicts"] {
        let path = format!("{}/../shared/golden/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
        for case in std::fs::read_to_string(path).unwrap().lines() {
            let case: Value = serde_json::from_str(case).unwrap();
            let vote = Vote {
                task: Some(&case["task"]),
                replies: &[case["text"].as_str().unwrap()],
                verdict: case["judge"].as_str(),
                ..VOTE
            };
            assert_eq!(vote.hold().0[1], case["correct"], "{}", case["case"]);
            graded += 1;
        }
    }
    assert_eq!(graded, 30);
}

#[test]
fn code_is_never_rewritten() {
    let replies = &["def F(x):\n    return  x"];
    let long = Vote { gold: "pass", replies, answers: "long", ..VOTE };
    assert_eq!(long.hold().0, json!([replies[0], null]));
    let kept = Vote { gold: "1", replies, decision: "decision(verbatim(said[0].text), 1)", ..VOTE };
    assert_eq!(kept.hold().0, json!([replies[0], false]));
}

#[test]
fn a_judge_is_asked_about_units_and_understood_in_its_own_words() {
    let judged = |verdict| {
        Vote { gold: "6 weeks", replies: &["6 months"], verdict: Some(verdict), ..VOTE }.hold()
    };
    for verdict in ["true", "Yes", r#"{"correct": "true"}"#] {
        assert_eq!(judged(verdict).0, json!(["6", true]), "{verdict}");
    }
    let (result, warnings) = judged("Hard to say.");
    assert!(result[1].is_null() && warnings.contains("could not be read as a grade"), "{warnings}");
}

#[test]
fn the_rationale_of_prose_ends_before_its_answer() {
    let reply = "Two and two.\nAnswer: 4\nConfidence: 0.9";
    for (replies, rationale) in [("prose", "Two and two."), ("json", reply)] {
        let source = format!(
            "use std.baselines {{ single_agent }}
            agents panel {{ solver[1] {{ model: scripted(\"script.jsonl\", replies: \"{replies}\") }} }}
            experiment main {{ data: load(\"a.csv\"), agents: panel, methods: [single_agent] }}"
        );
        let project = Project::new()
            .file("a.cider", source)
            .file("a.csv", "question,answer\nSum?,4\n")
            .file("script.jsonl", json_lines(&[line("1", 0, 0, reply)]));
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        let record = Record(project.jsonl("out/predictions.jsonl").remove(0));
        assert_eq!(record.each("rationale"), json!([rationale]));
    }
}
