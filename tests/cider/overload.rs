//! Servers that limit, stall or fail, and machines that are short of something.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::StatusCode;
use axum::response::IntoResponse;

use tokio::sync::watch;

use crate::project::{Output, interrupt};
use crate::server::{Request, Response, Server, project, refusal};

const MODEL: &str = r#"openai("m", url: "URL")"#;

/// Answers every request, but those that `is_held` picks only once so many have come in all.
fn holding_until(requests: usize, is_held: fn(&Request) -> bool) -> Server {
    let arrivals = watch::Sender::new(0);
    Server::start_async(move |request| {
        arrivals.send_modify(|count| *count += 1);
        let mut arrivals = arrivals.subscribe();
        async move {
            if is_held(&request) {
                arrivals.wait_for(|count| *count >= requests).await.unwrap();
            }
            request.answer().unwrap().1.into_response()
        }
    })
}

#[test]
fn a_rate_limit_spends_no_retries() {
    let server = Server::start(|request| {
        // Only the second round is limited, by when the server is known to work.
        let is_limited = request.body.contains("Because of") && request.repeats < 2;
        if is_limited { refusal(429, "slow down") } else { request.answer() }
    });
    let model = r#"openai("m", url: "URL", retries: 0)"#;
    project(&server, model, 1, "").run(["run", "a.cider"]).succeeds();
    assert_eq!(server.count(), 3 + 3 * 3);
}

#[test]
fn an_outage_spends_no_retries_and_shows_the_servers_words() {
    for status in [500, 502, 503] {
        let is_over = Arc::new(AtomicBool::new(false));
        let over = is_over.clone();
        let server = Server::start(move |request| match request.number < 30 || over.load(SeqCst) {
            true => request.answer(),
            false => refusal(status, "back in a moment"),
        });
        let project = project(&server, r#"openai("m", url: "URL", retries: 2)"#, 40, "");
        let mut command = project.command(["run", "a.cider"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("waiting") && line.contains("back in a moment")));
        is_over.store(true, SeqCst);
        let rest: Vec<_> = lines.collect();
        assert!(child.wait().unwrap().success(), "{rest:?}");
    }
}

#[test]
fn an_outage_that_outlasts_patience_stops_the_run() {
    let server = Server::start(|request| match request.number < 30 {
        true => request.answer(),
        false => refusal(502, "gone fishing"),
    });
    let project = project(&server, r#"openai("m", url: "URL", patience: 1)"#, 40, "");
    project.run(["run", "a.cider"]).fails_with("gone fishing").says("`patience`");
}

#[test]
fn a_request_that_always_breaks_the_server_fails_only_its_task() {
    let server = Server::start(|request| match request.body.contains("number 0?") {
        true => refusal(502, "it crashed"),
        false => request.answer(),
    });
    let project = project(&server, r#"openai("m", url: "URL", retries: 1)"#, 40, "");
    project.run(["run", "a.cider"]).exits(3).says("2 of 80 results failed").says("it crashed");
}

#[test]
fn a_request_above_the_whole_limit_is_not_sent_again() {
    for words in ["Request too large for m on tokens per min", "TPM: Limit 6000, Requested 7000"] {
        let server = Server::start(move |_| refusal(429, words));
        project(&server, MODEL, 2, "")
            .run(["run", "a.cider"])
            .exits(3)
            .says(words)
            .says("lower `max_tokens`");
        assert!(server.count() <= 12);
    }
}

#[test]
fn a_low_limit_on_open_files_lowers_the_concurrency() {
    let server = holding_until(24, |_| true);
    let project = project(&server, MODEL, 40, "");
    let script = r#"ulimit -n 80 && exec "$0" run a.cider --concurrency 256"#;
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", script, env!("CARGO_BIN_EXE_cider")])
        .current_dir(project.path(""))
        .env_clear();
    Output::from(shell.output().unwrap()).succeeds().says("only 24 requests").says("ulimit -n");
    // Each call is entered before it is sent, and settled after.
    assert_eq!(project.jsonl("runs/main/ledger.jsonl").len(), 1 + 2 * server.count());
}

#[test]
fn a_locked_cache_loses_no_reply_and_does_not_block_ctrl_c() {
    let server = Server::answering();
    let project = project(&server, MODEL, 4, "");
    project.run(["run", "a.cider", "--limit", "1"]).succeeds();
    let holder = rusqlite::Connection::open(project.path(".cider-cache/calls.sqlite")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let start = || {
        let mut command = project.command(["run", "a.cider"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("unlock the cache")));
        (child, lines)
    };
    let (mut child, _lines) = start();
    // The first run made six calls, and this one fills its eight slots.
    server.wait_for(6 + 8);
    assert_eq!(interrupt(&mut child), Some(130));

    let before = server.count();
    let (mut child, _lines) = start();
    holder.execute_batch("COMMIT").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(server.count() - before, 18);
}

#[test]
fn one_slow_call_holds_up_no_other() {
    const TASKS: usize = 4300;
    let server = holding_until(TASKS, |request| request.body.contains("number 0?"));
    let project = project(&server, r#"openai("m", url: "URL", retries: 0)"#, TASKS, "");
    let source = project.read("a.cider").replace("solver[3]", "solver[1]");
    project.write("a.cider", source.replace("[majority_vote, debate]", "[majority_vote]"));
    project.run(["run", "a.cider"]).succeeds();
}

fn calls_to(server: &Server) -> usize {
    server.requests().iter().filter(|request| !request.body.is_empty()).count()
}

/// Refuses every call at once, but for the first. That one gets `first` once as many have come as
/// may go out before the run must stop. Any later call is answered.
fn slow_at_first(first: fn(&Request) -> Response, slots: usize) -> Server {
    let arrivals = watch::Sender::new(0);
    Server::start_async(move |request| {
        let mut number = 0;
        arrivals.send_modify(|count| {
            *count += usize::from(!request.body.is_empty());
            number = *count;
        });
        let mut arrivals = arrivals.subscribe();
        async move {
            let mut response = refusal(400, "nein");
            if number == 1 && !request.body.is_empty() {
                arrivals.wait_for(|count| *count >= 31 + slots).await.unwrap();
                response = first(&request);
            } else if number > 31 + slots {
                response = request.answer();
            }
            let (status, body) = response.unwrap();
            (StatusCode::from_u16(status).unwrap(), body).into_response()
        }
    })
}

#[test]
fn quick_refusals_stop_the_run_after_32_and_those_in_flight() {
    let model = r#"openai("m", url: "URL", concurrency: 16)"#;
    for server in [
        slow_at_first(|_| refusal(400, "nein"), 16),
        Server::start(|_| refusal(400, "nein")),
        Server::start(|_| refusal(400, "no `seed`, please")),
    ] {
        project(&server, model, 400, "")
            .run(["run", "a.cider"])
            .fails_with("32 calls were rejected");
        assert!((32..32 + 16).contains(&calls_to(&server)), "{}", calls_to(&server));
    }
}

#[test]
fn quick_refusals_do_not_stop_a_run_whose_replies_are_only_slower() {
    let server = slow_at_first(Request::answer, 16);
    let project = project(&server, r#"openai("m", url: "URL", concurrency: 16)"#, 100, "");
    let run = project.run(["run", "a.cider"]);
    assert!(!run.stderr.contains("rejected"), "{}", run.stderr);
    assert!(calls_to(&server) > 32 + 16);
}

#[test]
fn a_spending_limit_stops_the_run_at_once() {
    let server = Server::start(|request| match request.number < 40 {
        true => request.answer(),
        false => refusal(400, "You have reached your specified workspace API usage limits."),
    });
    let model = r#"anthropic("m", url: "URL", concurrency: 1)"#;
    project(&server, model, 400, "").run(["run", "a.cider"]).fails_with("no credit or quota left");
    assert!(server.count() <= 42, "{}", server.count());
}
