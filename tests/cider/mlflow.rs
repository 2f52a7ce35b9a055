//! `--mlflow`.

use crate::clients::pytest;
use crate::project::Project;
use crate::server::{Server, debate, refusal, tasks};

#[test]
fn a_tracker_that_is_down_loses_nothing() {
    let tracker = Server::start(|_| refusal(503, "down"));
    let project =
        Project::new().file("a.cider", debate("simulated()", "")).file("tasks.jsonl", tasks(3));
    let run = project.run(["run", "a.cider", "--mlflow", &tracker.url]).succeeds();
    run.says("could not log to MLflow").says("cider report runs/main --mlflow");
    assert_eq!(project.jsonl("runs/main/predictions.jsonl").len(), 6);
}

#[test]
#[ignore = "needs the Python clients"]
fn a_real_tracker_gets_parameters_metrics_and_artifacts() {
    let quiet =
        [("MLFLOW_DISABLE_TELEMETRY", "true"), ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")];
    pytest("mlflow", &quiet);
}
