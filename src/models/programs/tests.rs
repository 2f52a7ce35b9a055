use std::time::Duration;

use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::json;
use tokio::time::{advance, pause, resume, sleep};

use super::{ExpectedReply, ProgramError, ProgramWork, Programs};
use crate::language::value::{ExternalProgram, Provider};
use crate::models::provider::tests::{endpoint, model};

const TIMEOUT: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(5);

/// It says more than a pipe holds, so some of that has been read by the time that it hangs.
const SCRIPT: &str = r#"
while read -r line; do
  case $line in
    *hang*) yes pondering | head -n 30000 >&2; echo $$ > pid; mv pid hung; exec sleep 6000;;
    *) echo '{"text": "done"}';;
  esac
done"#;

#[tokio::test]
async fn a_program_that_hangs_is_killed_at_its_timeout_and_started_again() {
    let directory = tempfile::tempdir().unwrap();
    let program = ExternalProgram {
        env: Vec::new(),
        words: ["/bin/sh", "-c", SCRIPT].map(String::from).into(),
        source: directory.path().join("a.cider").display().to_string(),
        concurrency: 1,
        timeout: TIMEOUT.as_secs_f64(),
    };
    let programs =
        Programs::new(super::SecretVariables { hidden: Vec::new(), values: Default::default() });
    let ask = async |request: &str| {
        let work = ProgramWork::Exchange {
            model: model(&endpoint(Provider::Ollama, None)),
            program: program.clone(),
            request: json!(request),
            wants: ExpectedReply::Text,
        };
        programs.perform(&work).await
    };
    let hung = directory.path().join("hung");
    let skip_to_the_timeout = async {
        while !hung.exists() {
            sleep(POLL).await;
        }
        pause();
        advance(TIMEOUT).await;
    };
    let (result, ()) = tokio::join!(ask("hang"), skip_to_the_timeout);
    resume();
    let Err(ProgramError::Failed(message)) = result else { panic!("it did not fail") };
    assert!(message.contains("no reply within its `timeout` of 600 s"), "{message}");
    assert!(message.contains("\npondering\n"), "{message}");

    assert_eq!(ask("go on").await.ok().as_deref(), Some("done"));
    let id = Pid::from_raw(std::fs::read_to_string(hung).unwrap().trim().parse().unwrap());
    let ended = async {
        while kill(id, None).is_ok() {
            sleep(POLL).await;
        }
    };
    tokio::time::timeout(TIMEOUT, ended).await.expect("it is still running");
}
