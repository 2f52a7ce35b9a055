//! What a command leaves on the disk when it is interrupted, or fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::project::{Project, files_under, interrupt, wait_until};
use crate::server::{Server, debate, project, tasks};

/// Milliseconds after a command's first file. Most are early, where it is still making folders.
const MOMENTS: [u64; 12] = [0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128];

/// Starts `words` with all its output, temporary or not, going to `target`.
fn start(project: &Project, words: &str, target: &Project) -> Child {
    let target = target.path("");
    let words = words.split(' ').map(|word| word.replace("TARGET", target.to_str().unwrap()));
    let mut command = project.command(words);
    command.env("TMPDIR", &target).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Interrupts it, unless it is done. Gives its exit status.
fn stop(child: &mut Child) -> i32 {
    let status = match child.try_wait().unwrap() {
        Some(ended) => ended.code(),
        None => interrupt(child),
    };
    assert!(matches!(status, Some(0 | 130)), "{status:?}");
    status.unwrap()
}

fn names(folder: &Project) -> BTreeSet<OsString> {
    folder.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect()
}

fn packed(task_count: usize) -> Project {
    let project = Project::new()
        .file("a.cider", debate("simulated()", ""))
        .file("tasks.jsonl", tasks(task_count));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project
}

fn leaves_all_or_nothing(words: &str) {
    let (project, whole) = (packed(400), Project::new());
    assert!(start(&project, words, &whole).wait().unwrap().success());

    let is_cleared_at = |moment| {
        let target = Project::new();
        let mut child = start(&project, words, &target);
        while names(&target).is_empty() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(moment));
        let is_cleared = stop(&mut child) == 130 && names(&target).is_empty();
        if !is_cleared {
            assert_eq!(names(&target), names(&whole), "after {moment} ms");
        }
        is_cleared
    };
    // Either ending is right at any moment. On a busy machine the command may finish before each
    // Ctrl-C, so it is run again until one has come in time.
    if !MOMENTS.map(is_cleared_at).contains(&true) {
        wait_until(|| is_cleared_at(0));
    }
}

#[test]
fn verify_leaves_no_temporary_files() {
    leaves_all_or_nothing("verify run.zip");
}

#[test]
fn unpack_leaves_its_project_or_nothing() {
    leaves_all_or_nothing("unpack run.zip --out TARGET/project");
}

#[test]
fn export_leaves_all_its_tables_or_none() {
    leaves_all_or_nothing("export out --out TARGET");
}

#[test]
fn unpack_leaves_a_folder_that_it_was_given_full_or_empty() {
    leaves_all_or_nothing("unpack run.zip --out TARGET");
}

#[test]
fn a_failed_unpack_removes_nothing_of_the_users() {
    let project = packed(2).file("mine/a.cider", "mine");
    project.run(["unpack", "run.zip", "--out", "new/../mine"]).fails_with("not an empty directory");
    assert_eq!(project.read("mine/a.cider"), "mine");

    fs::create_dir(project.path("empty")).unwrap();
    symlink("empty", project.path("link")).unwrap();
    for out in ["empty", "link", "newer/../empty"] {
        project.run(["unpack", "a.cider", "--out", out]).exits(1);
        assert_eq!(project.path("link").read_dir().unwrap().count(), 0);
    }
    project.run(["unpack", "a.cider", "--out", "far/below"]).exits(1);
    assert!(!project.path("far").exists());
}

#[test]
fn an_interrupted_unpack_keeps_what_the_user_added_meanwhile() {
    let project = packed(400);
    let is_interrupted = || {
        let target = Project::new();
        let mut child = start(&project, "unpack run.zip --out TARGET", &target);
        while names(&target).is_empty() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        target.write("notes.txt", "mine");
        let status = match child.try_wait().unwrap() {
            Some(ended) => ended.code(),
            None => interrupt(&mut child),
        };
        assert_eq!(target.read("notes.txt"), "mine");
        status == Some(130)
    };
    wait_until(is_interrupted);
}

#[test]
fn an_export_touches_only_its_tables_and_replaces_all_or_none() {
    const EXPORT: [&str; 6] = ["export", "out", "--out", "tables", "--format", "csv"];
    let project = packed(2).file("tables/results.csv.partial", "mine");
    project.run(EXPORT).succeeds();
    assert_eq!(project.read("tables/results.csv.partial"), "mine");

    project.write("tables/results.csv", "earlier");
    fs::remove_file(project.path("tables/messages.csv")).unwrap();
    fs::create_dir(project.path("tables/messages.csv")).unwrap();
    project.run(EXPORT).fails_with("messages.csv");
    assert_eq!(project.read("tables/results.csv"), "earlier");
}

#[test]
fn results_that_cannot_all_be_moved_in_leave_the_earlier_ones() {
    let project = packed(2);
    fs::remove_dir_all(project.path("out/plots")).unwrap();
    project.write("out/plots", "mine");
    let manifest = project.read("out/inputs/manifest.json");
    project.write("a.cider", format!("\n{}", project.read("a.cider")));
    project.run(["run", "a.cider", "--out", "out"]).fails_with("plots");
    assert_eq!(project.read("out/inputs/manifest.json"), manifest);
}

#[test]
fn a_resume_never_writes_into_the_copies_that_the_run_relies_on() {
    let server = Server::start(|_| None);
    let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
    server.interrupt_at(3, project.command(["run", "a.cider"]));
    let inputs = project.path("runs/main/.partial/inputs");
    let copies = files_under(&inputs);
    for name in copies.keys() {
        fs::hard_link(inputs.join(name), project.path(name)).unwrap();
    }
    server.interrupt_at(6, project.command(["run", "a.cider"]));
    assert!(!copies.is_empty() && files_under(&inputs) == copies);
    for name in copies.keys() {
        let links = project.path(name).metadata().unwrap().nlink();
        assert_eq!(links, 1, "{name} was written in place");
    }
}

#[test]
fn another_experiment_is_never_charged_in_silence_for_an_interrupted_one() {
    let interrupted = |out: &[&str]| {
        let server = Server::start(|request| request.answer().filter(|_| request.number >= 3));
        let project = project(&server, r#"openai("m", url: "URL")"#, 1, "budget: { calls: 6 }");
        let words = [&["run", "a.cider"], out].concat();
        server.interrupt_at(3, project.command(&words));
        project.write("a.cider", project.read("a.cider").replace(r#""m""#, r#""other""#));
        project.run(words)
    };
    interrupted(&[]).succeeds().says("which is now in runs/main.1");
    interrupted(&["--out", "out"]).fails_with("an unfinished run");
    interrupted(&["--out", "out", "--force"]).exits(3).says("the budget counts their cost");
}

#[test]
fn results_that_replace_others_leave_none_of_their_tables() {
    const CLAIM: &str = "claims: { better: debate > majority_vote on accuracy }";
    const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];
    let project = Project::new().file("tasks.jsonl", tasks(4));
    let predictions =
        || project.path("out/predictions.jsonl").metadata().ok().map(|file| file.ino());
    for _ in 0..5 {
        project.write(
            "a.cider",
            format!("use std.metrics {{ accuracy }}\n{}", debate("simulated()", CLAIM)),
        );
        project.run(RUN).succeeds();
        assert!(project.path("out/tables/claims.csv").exists());

        project.write("a.cider", debate("simulated()", ""));
        let (earlier, mut command) = (predictions(), project.command(RUN));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while predictions() == earlier && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        stop(&mut child);
        assert!(!project.path("out/tables/claims.csv").exists());
    }
}
