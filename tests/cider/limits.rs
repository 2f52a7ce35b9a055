//! A small file that asks for a great deal of memory or time is refused, and large honest ones are not.

use crate::project::Project;

/// `big` is a text of 8 MiB, and `row` a list of 100,000 numbers.
const LARGE_VALUES: &str = r#"
let big = repeat 20 carrying "abcdefg " as half { half + half }
let row = range(100000)
"#;
const EXPERIMENT: &str = r#"
use std.prompts { answer }
agents panel { solver { model: simulated() } }
experiment main { data: load("tasks.jsonl"), agents: panel, methods: [tried], metrics: [measured] }
"#;
const ANY_VALUE: &str = "a value may hold at most 256 MiB";

fn with_all(constants: &str, method: &str, metric: &str) -> Project {
    let method = format!("method tried {{\n let said = ask agents with answer\n {method}\n}}");
    let metric = format!("metric measured {{ {metric} }}");
    let task = |id| format!(r#"{{"id": "{id}", "question": "{id} + 1?", "answer": {}}}"#, id + 1);
    Project::new()
        .file("a.cider", format!("{LARGE_VALUES}{constants}\n{method}\n{metric}{EXPERIMENT}"))
        .file("tasks.jsonl", [1, 2, 3].map(task).join("\n"))
}

/// The method reads `huge`, since a constant that nothing reads is never worked out.
fn with_constants(constants: &str) -> Project {
    with_all(constants, "decide decision(text(len(huge)), 1)", "each: 1")
}

fn with_method_and_metric(method: &str, metric: &str) -> Project {
    with_all("", method, metric)
}

#[test]
fn a_value_that_is_too_large_is_refused_however_it_is_made() {
    for value in [
        "[big + text(i) for i in range(1000)]",
        "cycle([big], 1000)",
        "sort(range(1000), by: i => big + text(i))",
        "repeat 1000 as history { [big] }",
        "[row for i in range(1000)]",
        "repeat 1000 carrying [big] as all { all + all }",
    ] {
        let project = with_constants(&format!("let huge = {value}"));
        project.run(["check", "a.cider"]).fails_with(ANY_VALUE).says("a.cider:4:");
    }
}

#[test]
fn built_ins_keep_to_the_limits_of_texts_and_lists() {
    for (value, limit) in [
        ("text([big, big, big])", "a text may hold at most 16 MiB"),
        ("words(big)", "a list may hold at most 1000000 elements"),
        (r#"find_all(big, "[a-z]")"#, "a list may hold at most 1000000 elements"),
    ] {
        with_constants(&format!("let huge = {value}")).run(["check", "a.cider"]).fails_with(limit);
    }
}

#[test]
fn many_large_constants_are_refused_once() {
    let constants: String = (0..1000).map(|n| format!("let text{n} = big + \"{n}\"\n")).collect();
    let reads: String = (0..1000).map(|n| format!("text{n} == \"\", ")).collect();
    let constants = format!("{constants}let huge = [{reads}]");
    let refused = with_constants(&constants).run(["check", "a.cider"]);
    let refused = refused.fails_with("the constants hold over 512 MiB together");
    assert_eq!(refused.stderr.matches("error[limit]").count(), 1);
}

#[test]
fn reading_a_long_text_again_and_again_takes_steps() {
    let project = with_constants("let huge = [len(big) for i in range(1000000)]");
    project.run(["check", "a.cider"]).fails_with("this takes over 50000000 steps");
}

#[test]
fn a_method_is_refused_when_it_is_planned_or_else_when_it_runs() {
    let method = |part: &str| {
        let decision = format!("decision(text(len(cycle([big + {part}], 1000))), 1)");
        with_method_and_metric(&format!("decide {decision}"), "each: 1")
    };
    method("task.question").run(["plan", "a.cider"]).fails_with(ANY_VALUE);
    method("first(said).text").run(["run", "a.cider"]).says(ANY_VALUE);
}

#[test]
fn what_a_run_keeps_of_each_result_is_small() {
    let answering = "decide decision(first(said).answer, 1)";
    for (method, metric, limit) in [
        (answering, "each: 1, overall: range(1000000)", "a series may hold at most 10000 elements"),
        (answering, "each: range(1000000), overall: len(values)", "`each` may hold at most 2 MiB"),
        ("decide outcome({ all: range(1000000) })", "each: 1", "an outcome may hold at most 2 MiB"),
        (
            "decide { ..decision(first(said).answer, 1), notes: { all: range(1000000) } }",
            "each: 1",
            "`notes` may hold at most 2 MiB",
        ),
    ] {
        with_method_and_metric(method, metric).run(["run", "a.cider"]).says(limit);
    }
}

#[test]
fn large_values_within_the_limits_are_evaluated() {
    let method = r#"
      let pairs = [{ a: i % 20000, b: [i % 2] } for i in range(40000)]
      let swapped = [{ b: pair.b, a: pair.a } for pair in pairs]
      assert len(distinct(pairs + swapped)) == 20000
      assert len(cycle([big], 30)) == 30
      assert sum([first(row) + last(row) + len(row) for i in row]) == 100000 * 199999
      decide decision(first(said).answer, 1)"#;
    with_method_and_metric(method, "each: 1").run(["run", "a.cider"]).succeeds();
}
