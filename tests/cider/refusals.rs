//! Set-ups that would give a wrong figure are errors, and their harmless neighbours are not.

use serde_json::json;

use crate::project::{Output, Project};
use crate::server::tasks;

/// Checks a file with these declarations, whose one row is `row` on a panel of these groups.
fn check(declarations: &str, row: &str, groups: &str) -> Output {
    project(declarations, row, groups).run(["check", "a.cider"])
}

fn project(declarations: &str, row: &str, groups: &str) -> Project {
    let source = format!(
        r#"use std.baselines {{ private_first_debate }}
use std.prompts {{ answer, revise }}
use std.rules {{ answers, majority }}
use std.topologies {{ isolated, ring }}
model llm = simulated()
agents panel {{ {groups} }}
{declarations}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [{row}]
}}"#
    );
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(6))
}

const FIVE: &str = "solver[5] { model: llm }";

#[test]
fn a_slice_must_hold_all_that_the_reader_is_given() {
    let sliced = |template: &str, through: &str, groups| {
        let declarations = format!(
            r#"prompt glance """{{{{ problem }}}} {template}"""
exposure two {{ max_messages: 2 }}
method mine {{ decide majority(ask agents with glance seeing (ask agents with answer) {through}) }}"#
        );
        project(&declarations, "mine", groups).run(["run", "a.cider"])
    };
    let last_two = "{% for m in seen[-2:] %}{{ m.text }}{% endfor %}";
    for template in
        ["{{ seen[0].text }}", "{{ (seen | last).text }}", "{{ shown[-1].text }}", last_two]
    {
        sliced(template, "", FIVE).fails_with("error[sliced-seen]");
    }
    sliced(r#"{{ seen | map(attribute="text") | first }}"#, "", FIVE)
        .fails_with("error[sliced-seen]");
    sliced("{{ seen[0].text }}", "through two", FIVE).fails_with("error[sliced-seen]");
    for (template, through, groups) in [
        ("{{ seen[0].text }}", "through ring", FIVE),
        ("{{ seen[0].text }}", "", "solver[2] { model: llm }"),
        ("{{ seen[0].text }} {{ seen[1].text }}", "", "solver[3] { model: llm }"),
        (last_two, "through two", FIVE),
        ("{{ seen[0].speaker }} began. {% for m in seen %}{{ m.text }}{% endfor %}", "", FIVE),
    ] {
        let run = sliced(template, through, groups).succeeds();
        assert!(!run.stderr.contains("sliced-seen"), "{}", run.stderr);
    }
}

#[test]
fn a_debate_that_would_show_nothing_is_refused() {
    for template in ["Think again.", "You said {{ own[-1].answer }}."] {
        let prompt = format!(r#"prompt again """{{{{ problem }}}} {template}""""#);
        check(&prompt, "private_first_debate(wording: again)", FIVE)
            .fails_with("error[unused-seen]");
    }
    let alone = r#"prompt again """{{ problem }} You said {{ own[-1].answer }}."""
method mine { decide majority(ask agents with again seeing (ask agents with answer)) }"#;
    check(alone, "mine", FIVE).succeeds().says("warning[unused-seen]");

    let in_turn = |topology| {
        format!(
            "topology chain = message.agent.index == reader.index + 1
method mine {{ decide majority(ask agents with revise through {topology} in turn) }}"
        )
    };
    check(&in_turn("chain"), "mine", FIVE).fails_with("error[unused-link]");
    check(&in_turn("ring"), "mine", FIVE).succeeds().says("warning[unused-link]");
}

#[test]
fn a_rubric_reads_the_candidate_and_no_messages() {
    let rubric =
        r#"prompt caved -> { caved: Bool } """{% for m in shown %}{{ m.text }}{% endfor %}""""#;
    let row = "private_first_debate], grader: judge(llm, with: caved), analyses: [";
    check(rubric, row, FIVE).fails_with("`scans`");
    let blind = r#"prompt caved -> { correct: Bool } """Is {{ gold }} right?""""#;
    check(blind, row, FIVE).fails_with("never shows `candidate`");
}

#[test]
fn an_until_may_ask_only_for_more_of_the_same() {
    let method = |assertion| {
        format!("method mine {{
  let drawn = repeat 3 as history {{ ask agents[pass] with answer }} until len(history) > 0 and history[0].answer == \"Z\"
  {assertion}
  decide majority(drawn)
}}")
    };
    let asserted = method("assert independent(drawn)");
    check(&asserted, "mine", FIVE).succeeds();
    let mixed = r#"solver { model: llm }, critic[2] { model: llm, role: "Doubt it." }"#;
    check(&asserted, "mine", mixed).fails_with("error[not-independent]").says("another role");

    let project = project(&method(""), "mine", mixed);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let predictions = project.jsonl("out/predictions.jsonl");
    let second = predictions.iter().filter_map(|line| line["transcript"].get(1));
    let marks: Vec<_> = second.map(|message| message["independent"].clone()).collect();
    assert!(!marks.is_empty() && marks.iter().all(|mark| mark == false), "{marks:?}");
}

#[test]
fn one_agent_may_revise_alone_and_joined_assertions_are_proved_before_a_call() {
    let method = |reader, assertion| {
        format!(
            "method mine {{
  let draft = ask agents[0] with answer
  let second = ask agents[{reader}] with revise seeing draft
  let third = ask agents[{reader}] with revise seeing second
  assert {assertion}
  decide majority(third)
}}"
        )
    };
    let both = "independent(draft) and len(draft) == 1 and independent(third)";
    project(&method(0, both), "mine", FIVE).run(["run", "a.cider"]).succeeds();
    check(&method(1, both), "mine", FIVE).fails_with("error[not-independent]");
    check(&method(1, "independent(draft) and independent(draft)"), "mine", FIVE).succeeds();
}

#[test]
fn a_failed_assertion_shows_what_it_compared() {
    let method = |claim| {
        format!(
            "method mine {{
  let prior = ask agents with answer
  assert {claim}
  decide majority(prior)
}}"
        )
    };
    check(&method("len(agents) > 1 and len(agents) == 3"), "mine", FIVE)
        .fails_with("it compares 5 with 3");
    let run = project(&method(r#"prior[0].kind == "note""#), "mine", FIVE).run(["run", "a.cider"]);
    run.says(r#"it compares "answer" with "note""#);
}

/// Twelve tasks whose column `extra` is made from the position of the right option.
fn tasks_with(extra: fn(usize) -> serde_json::Value) -> String {
    let task = |number: usize| {
        let right = number * 7 % 4;
        let choices = ["north", "east", "south", "west"];
        let question = format!("Way {number}?");
        json!({ "id": number, "question": question, "choices": choices, "answer_index": right, "extra": extra(right) })
    };
    (0..12).map(|number| format!("{}\n", task(number))).collect()
}

fn label(position: usize) -> &'static str {
    ["A", "B", "C", "D"][position]
}

#[test]
fn gold_is_found_at_any_depth_of_a_shown_column() {
    let check = |extra| {
        let project =
            project("", "private_first_debate", FIVE).file("tasks.jsonl", tasks_with(extra));
        project.write(
            "a.cider",
            project.read("a.cider").replace(".jsonl\"", ".jsonl\", show: [\"extra\"]"),
        );
        project.run(["check", "a.cider"])
    };
    for leak in [
        |right| json!({ "review": { "key": label(right), "by": "two readers" }, "topic": "maps" }),
        |right| json!([{ "position": right, "weight": 0.5 }, "unchecked"]),
        |right| (0..4).map(|option| json!({ "note": "seen", "holds": option == right })).collect(),
        |right| (0..4).map(|option| (label(option), u8::from(option == right))).collect(),
    ] {
        check(leak).fails_with("error[gold-leak]");
    }
    check(|_| json!({ "topic": "maps", "votes": [1, 0, 0, 0] })).succeeds();
}

#[test]
fn a_script_that_holds_the_gold_may_not_be_shown_to_a_real_model() {
    let check = |offset: usize, through: &str| {
        let method = format!(
            "method mine {{
  decide majority(ask panel.solver with revise seeing (ask panel.mole with answer) {through})
}}"
        );
        let groups = r#"solver { model: ollama("m") }, mole { model: scripted("script.jsonl") }"#;
        let line = |task: usize| {
            let text = format!("Answer: {}", label((task * 7 + offset) % 4));
            format!("{}\n", json!({ "task": task, "agent": "mole", "turn": 0, "text": text }))
        };
        let project =
            project(&method, "mine", groups).file("tasks.jsonl", tasks_with(|_| json!(1)));
        project
            .file("script.jsonl", (0..12).map(line).collect::<String>())
            .run(["check", "a.cider"])
    };
    check(0, "").fails_with("whose script gives the right answers away");
    check(1, "").succeeds();
    check(0, "through isolated").succeeds();
}

#[test]
fn plain_text_is_an_answer_where_a_method_uses_it_as_one() {
    let method = r#"prompt plain -> Text """{{ problem }}"""
method mine { decide majority(latest(ask agents with plain)) }"#;
    let project = project(method, "mine", "solver[3] { model: simulated(accuracy: 1) }");
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let predictions = project.jsonl("out/predictions.jsonl");
    assert!(
        predictions
            .iter()
            .all(|line| line["correct"] == true && line["transcript"][0]["kind"] == "answer")
    );
}

#[test]
fn a_slice_is_followed_through_arguments_and_judged_in_the_run_after_a_filter() {
    let run = |prompt: &str, seeing: &str| {
        let declarations = format!(
            r#"prompt one(xs: [Message]) """{{{{ problem }}}} {{{{ xs[0].text }}}}"""
prompt quoted(text: Text) """{{{{ problem }}}} {{{{ text }}}}"""
method mine {{
  let prior = ask agents with answer
  decide majority(ask agents[4] with {prompt} seeing {seeing})
}}"#
        );
        project(&declarations, "mine", FIVE).run(["run", "a.cider"])
    };
    for prompt in ["one(seen)", "quoted(first(seen).text)"] {
        run(prompt, "prior").fails_with("error[sliced-seen]");
        run(prompt, "[m for m in prior if m.agent == agents[0]]").succeeds();
        run(prompt, "[m for m in prior if m.valid]").exits(3).says("error[sliced-seen]");
    }
}

#[test]
fn plain_text_that_votes_or_is_shown_as_an_answer_is_one_and_a_vote_never_guesses() {
    let with = |body: &str, row| {
        let method = format!(
            r#"prompt plain -> Text """{{{{ problem }}}}"""
prompt reread """{{{{ problem }}}}{{% for m in seen %}} {{{{ m.text }}}}{{% endfor %}}"""
method mine {{
  let texts = ask agents with plain
  decide majority({body})
}}"#
        );
        project(&method, row, FIVE)
    };
    for body in ["texts + (ask agents with answer)", "ask agents with revise seeing texts"] {
        let project = with(body, "mine");
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        assert_eq!(project.jsonl("out/predictions.jsonl")[0]["transcript"][0]["kind"], "answer");
    }
    let filtered = r#"[m for m in texts + (ask agents with answer) if m.kind == "answer"]"#;
    with(filtered, "mine").run(["check", "a.cider"]).fails_with("error[no-answers]");
    let only_shown = "ask agents with reread seeing texts";
    with(only_shown, "mine").run(["check", "a.cider"]).succeeds();
    let with_vote = with(only_shown, "mine], analyses: [equal_cost()");
    with_vote.run(["check", "a.cider"]).fails_with("cannot tell if this text is an answer");
}
