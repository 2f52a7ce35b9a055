//! The budget holds however a run ends.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::project::{Project, wait_until};
use crate::server::{Server, debate, project, tasks};

const RUN: [&str; 2] = ["run", "a.cider"];

fn spent(project: &Project, field: &str) -> f64 {
    let lines = project.jsonl("runs/main/ledger.jsonl");
    lines.iter().filter_map(|line| line[field].as_f64()).sum()
}

/// Gives the exit status.
fn end_with(signal: Signal, mut command: Command, is_time: impl FnMut() -> bool) -> Option<i32> {
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(is_time);
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn no_signal_lets_a_resumed_run_pass_its_budget() {
    let endings =
        [(Signal::SIGINT, Some(130)), (Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)];
    for (signal, status) in endings {
        let server = Server::start(|request| request.answer().filter(|_| request.number >= 36));
        let model = r#"openai("m", url: "URL", concurrency: 12)"#;
        let project = project(&server, model, 20, "budget: { calls: 40 }");
        for sent in [12, 24, 36] {
            assert_eq!(end_with(signal, project.command(RUN), || server.count() >= sent), status);
            assert_eq!(spent(&project, "calls"), sent as f64, "{signal}");
        }
        project.run(RUN).exits(3).says("the budget was reached");
        assert_eq!(server.count(), 40, "{signal}");
    }
}

#[test]
fn a_command_with_a_price_is_counted_when_cider_is_killed() {
    let model = r#"command(["/bin/sh", "-c", "read line; : > asked; /bin/sleep 6000"], price: { input: 1, output: 1 })"#;
    let source = debate(model, "").replace("solver[3]", "solver");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    let command = project.command(["run", "a.cider", "--allow-commands"]);
    end_with(Signal::SIGKILL, command, || project.path("asked").exists());
    assert_eq!(spent(&project, "calls"), 1.0);
    assert!(spent(&project, "usd") > 0.002);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_interrupts_a_run_unless_it_is_ignored() {
    for (option, status) in [("--default-signal=HUP", 130), ("--ignore-signal=HUP", 0)] {
        let may_answer = Arc::new(AtomicBool::new(false));
        let gate = may_answer.clone();
        let server = Server::start_async(move |request| {
            let gate = gate.clone();
            async move {
                while !gate.load(Ordering::Relaxed) {
                    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
                }
                axum::response::IntoResponse::into_response(request.answer().unwrap().1)
            }
        });
        let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
        let mut command = Command::new("/usr/bin/env");
        command.args([option, env!("CARGO_BIN_EXE_cider")]).args(RUN).env_clear();
        command.current_dir(project.path("")).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        server.wait_for(3);
        kill(Pid::from_raw(child.id() as i32), Signal::SIGHUP).unwrap();
        may_answer.store(status == 0, Ordering::Relaxed);
        assert_eq!(child.wait().unwrap().code(), Some(status), "{option}");
    }
}
