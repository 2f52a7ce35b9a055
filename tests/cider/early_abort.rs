//! A run stops when going on is waste, and only then.

use serde_json::json;

use crate::server::{Response, Server, ok, project, refusal, reply};

const MODEL: &str = r#"openai("m", url: "URL")"#;

fn all_reasoning() -> Response {
    ok(json!({"choices": [{"message": {"content": null}, "finish_reason": "length"}]}))
}

#[test]
fn replies_that_never_hold_an_answer_stop_the_run() {
    for (response, advice) in
        [(all_reasoning(), "raise `max_tokens`"), (reply("Lovely weather."), "Lovely weather.")]
    {
        let server = Server::start(move |_| response.clone());
        let project = project(&server, MODEL, 100, "");
        project.run(["run", "a.cider"]).fails_with("hold no answer").says(advice);
        assert!((32..200).contains(&server.count()), "{}", server.count());
        project.run(["run", "a.cider", "--keep-going"]).succeeds().says("100.0%");
        project.run(["report", "runs/main"]).succeeds();
    }
}

#[test]
fn a_few_replies_lost_to_the_limit_bring_a_warning() {
    let server =
        Server::start(
            |request| if request.number % 25 == 0 { all_reasoning() } else { request.answer() },
        );
    project(&server, MODEL, 40, "").run(["run", "a.cider"]).succeeds().says("raise `max_tokens`");
}

#[test]
fn a_method_that_fails_on_every_task_stops_the_run() {
    let server = Server::answering();
    let project = project(&server, MODEL, 200, "");
    let faulty = r#"decide majority([prior[len(prior[0].text)]])"#;
    let source = project.read("a.cider").replace("[majority_vote, debate]", "[debate]");
    project.write(
        "a.cider",
        source.replace("decide majority(ask agents with revise seeing prior)", faulty),
    );
    // One call at a time, so that no later task overtakes the first ones, which decide.
    project
        .run(["run", "a.cider", "--concurrency", "1"])
        .fails_with("`debate` fails in the same way on its first 16 tasks: a.cider:");
    assert!(server.count() < 300, "{}", server.count());
}

#[test]
fn many_tasks_that_fail_for_good_do_not_keep_a_resume_from_finishing() {
    let server = Server::start(|request| match request.body.contains("Question number 1") {
        true => refusal(400, "too odd"),
        false => request.answer(),
    });
    let project = project(&server, MODEL, 20, "");
    for _ in 0..2 {
        project.run(["run", "a.cider"]).exits(3).says("22 of 40 results failed");
    }
}
