//! `run --shard`, `cider merge` and `cider submit`.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::project::Project;
use crate::server::{Server, debate, refusal, tasks};

fn project(server: &Server, more_fields: &str) -> Project {
    let model = format!(r#"openai("m", url: "{}/v1", temperature: heat)"#, server.url);
    let source = debate(&model, more_fields) + "param heat = 1";
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(5))
}

fn shard(project: &Project, shard: &str, out: &str, more: &[&str]) -> crate::project::Output {
    project.run([&["run", "a.cider", "--shard", shard, "--out", out], more].concat())
}

#[track_caller]
pub fn assert_same_run(project: &Project, one: &str, other: &str) {
    let outputs = project.json(&format!("{one}/run_metadata.json"))["outputs"].clone();
    assert_eq!(outputs, project.json(&format!("{other}/run_metadata.json"))["outputs"]);
    for name in outputs.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        let [one, other] =
            [one, other].map(|run| std::fs::read(project.path(run).join(name)).unwrap());
        assert!(one == other, "{name} differs");
    }
}

#[test]
fn merged_shards_are_the_bytes_of_one_run() {
    let server = Server::answering();
    let fields =
        "seeds: [1, 2]\nsweep: { heat: [0.5, 1] }\nanalyses: [counterfactual(unrelated: true)]";
    let project = project(&server, fields);
    project.run(["run", "a.cider", "--out", "whole"]).succeeds();
    // With six shards of five tasks, one is empty.
    for count in [2, 6] {
        let names: Vec<_> = (0..count).map(|index| format!("s{index}-{count}")).collect();
        for (index, name) in names.iter().enumerate() {
            shard(&project, &format!("{index}/{count}"), name, &[]).succeeds().prints("only shard");
        }
        let calls = server.count();
        project
            .run(
                ["merge", "--out", "merged", "--force"]
                    .into_iter()
                    .chain(names.iter().rev().map(|it| &**it)),
            )
            .succeeds();
        assert_same_run(&project, "whole", "merged");
        assert_eq!(server.count(), calls);
    }
}

#[test]
fn merge_names_missing_repeated_foreign_and_edited_shards() {
    let server = Server::answering();
    let project = project(&server, "");
    for (which, out) in [("0/3", "a"), ("0/3", "twin"), ("1/3", "b"), ("2/3", "c"), ("1/2", "half")]
    {
        shard(&project, which, out, &[]).succeeds();
    }
    shard(&project, "2/3", "other", &["--set", "heat=2"]).succeeds();
    project
        .run(["merge", "a", "twin", "half", "other", "nowhere", "--out", "out"])
        .fails_with("missing: shard 1/3, 2/3")
        .says("shard 0/3 is repeated, in a and twin")
        .says("other does not belong to this run: its experiment differs")
        .says("half does not belong to this run: it is one of 2 shards")
        .says("nowhere holds no finished run");
    project.run(["merge", "a", "b", "c", "--out", "a"]).fails_with("a finished run");
    project.write("b/predictions.jsonl", project.read("b/predictions.jsonl").replace("q4", "q5"));
    project
        .run(["merge", "a", "b", "c", "--out", "out"])
        .fails_with("b/predictions.jsonl is damaged");
    assert!(!project.path("out/predictions.jsonl").exists());
}

#[test]
fn a_divided_budget_adds_up_to_the_whole() {
    let server = Server::answering();
    let project = project(&server, "budget: { calls: 23 }");
    let spent = ["0/3", "1/3", "2/3"].map(|which| {
        shard(&project, which, &which[..1], &["--divide-budget"]).exits(3);
        server.count()
    });
    assert_eq!(spent, [9, 18, 23]);
    project.run(["merge", "0", "1", "2", "--out", "out"]).exits(3).says("budget");
}

#[test]
#[ignore = "needs Slurm"]
fn slurm_runs_the_shards_and_then_only_those_that_are_unfinished() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let server =
        Server::start(move |it| match it.body.contains("number 1?") && !mended.load(SeqCst) {
            true => refusal(400, "This model's maximum context length is 8 tokens"),
            false => it.answer(),
        });
    let inherited = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let project = project(&server, "budget: { calls: 30 }").env("PATH", &inherited("PATH"));
    let (project, out) = (project.env("SLURM_CONF", &inherited("SLURM_CONF")), "it's 100%j $HOME");
    let submit = |more: &[&str]| project.run([&["submit", "a.cider", "--out", out], more].concat());
    let wait = || {
        let queue = || Command::new("squeue").arg("--noheader").output().unwrap().stdout;
        crate::project::wait_until(|| {
            std::thread::sleep(std::time::Duration::from_millis(500));
            queue().is_empty()
        });
    };
    submit(&["--shards", "3", "--sbatch=--hold"]).succeeds().prints("3 shards of 3");
    submit(&[]).fails_with("still queued");
    let array = project.json(&format!("{out}/slurm/jobs.json"))["array"].to_string();
    assert!(Command::new("scontrol").args(["release", &array]).status().unwrap().success());
    wait();
    assert_eq!(project.json(&format!("{out}/run_metadata.json"))["failed"], 2);
    assert_eq!(
        project.json(&format!("{out}/shards/2-of-3/run_metadata.json"))["settings"]["budget"]["calls"],
        6
    );

    assert!(project.read(&format!("{out}/slurm/shard-1.log")).contains("incomplete"));

    is_mended.store(true, SeqCst);
    let calls = server.count();
    submit(&[]).succeeds().prints("1 shard of 3");
    wait();
    assert_eq!(server.count() - calls, 6);
    submit(&[]).succeeds().prints("Nothing to do");
    project.run(["run", "a.cider", "--out", "whole"]).succeeds();
    assert_same_run(&project, "whole", out);
}

#[test]
fn an_analysis_that_needs_a_panel_accepts_an_empty_shard() {
    let source = debate("simulated()", "analyses: [decorrelation()]");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    project.run(["run", "a.cider", "--shard", "1/2"]).succeeds();
}

#[test]
fn the_merge_gets_the_options_that_a_site_demands_of_every_job() {
    use std::os::unix::fs::PermissionsExt;

    for (more, expected) in
        [(None, "--qos=long"), (Some("--merge-sbatch=--qos=short"), "--qos=short")]
    {
        let project =
            Project::new().file("a.cider", debate("simulated()", "")).file("tasks.jsonl", tasks(2));
        project.write("bin/sbatch", "#!/bin/sh\necho \"$@\" >> asked\necho 7\n");
        std::fs::set_permissions(project.path("bin/sbatch"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let path = project.path("bin");
        let project = project.env("PATH", path.to_str().unwrap());
        project
            .run(
                ["submit", "a.cider", "--sbatch=--qos=long", "--sbatch=--hold"]
                    .into_iter()
                    .chain(more),
            )
            .succeeds();
        let asked = project.read("runs/main/slurm/asked");
        let merge = asked.lines().find(|line| line.ends_with("merge.sh")).unwrap();
        let given: Vec<_> =
            merge.split(' ').filter(|word| word.contains("qos") || word.contains("hold")).collect();
        assert_eq!(given, [expected]);
    }
}
