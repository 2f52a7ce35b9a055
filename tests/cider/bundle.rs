//! `cider pack`, `verify` and `unpack`.

use std::fs;
use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::project::{Project, sha256};
use crate::server::{Server, debate, tasks};

/// A run whose files lie above the working directory, at an absolute path and behind a `--set`.
fn packed(server: &Server) -> Project {
    let project = Project::new().env("KEY", "secret-0123456789");
    let model = format!(r#"openai("m", url: "{}/v1", key_env: "KEY")"#, server.url);
    let source = debate(&model, "")
        .replace(r#""tasks.jsonl""#, &format!("[first, {:?}]", project.path("far/b.jsonl")));
    project.write(
        "code/a.cider",
        source + "param first = \"none\"\nuse \"../lib/.mine.cider\" { spare }",
    );
    project.write("lib/.mine.cider", "let spare = 1");
    project.write("here/a b.jsonl", tasks(3));
    project.write("far/b.jsonl", tasks(2));
    let mut run =
        project.command(["run", "../code/a.cider", "--set", "first=a b.jsonl", "--out", "../out"]);
    crate::project::Output::from(run.current_dir(project.path("here")).output().unwrap())
        .succeeds();
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project
}

/// Another machine: no source, data, cache or key.
fn stranger(bundle: impl AsRef<[u8]>) -> Project {
    Project::new().file("run.zip", bundle)
}

fn repacked(project: &Project) -> Project {
    project.run(["pack", "out", "--out", "run.zip", "--force"]).succeeds();
    stranger(fs::read(project.path("run.zip")).unwrap())
}

#[test]
fn a_bundle_verifies_with_nothing_else_and_no_connection() {
    let server = Server::answering();
    let (reader, calls) = (repacked(&packed(&server)), server.count());
    reader
        .run(["verify", "run.zip"])
        .succeeds()
        .prints("identical (10 results; stored replies: 30)");
    assert_eq!(server.count(), calls);
    assert_eq!(fs::read_dir(reader.path("")).unwrap().count(), 1);
}

#[test]
fn a_changed_byte_is_detected_wherever_it_is() {
    let bundle = fs::read(packed(&Server::answering()).path("run.zip")).unwrap();
    let ends = (0..12).chain(bundle.len() - 110..bundle.len()).step_by(3);
    for place in ends.chain((0..bundle.len()).step_by(bundle.len() / 20)) {
        let mut changed = bundle.clone();
        changed[place] ^= 1;
        stranger(changed).run(["verify", "run.zip"]).fails_with("run.zip");
    }
    stranger(&bundle[..bundle.len() / 2]).run(["verify", "run.zip"]).fails_with("not a bundle");
}

#[test]
fn what_the_records_and_the_source_do_not_give_is_named() {
    let project = packed(&Server::answering());
    let edits = [
        (
            "predictions.jsonl",
            r#""answer":"A""#,
            r#""answer":"C""#,
            "its predictions.jsonl is not what its records give",
        ),
        (
            "aggregate_metrics.csv",
            ",all,42,5,",
            ",all,42,50,",
            "its aggregate_metrics.csv is not what",
        ),
        ("figures.json", r#""value":3.0"#, r#""value":2.0"#, "but its records give 3"),
        ("figures.json", r#""low":0."#, r#""low":0.0"#, ".figures[0].estimates[0].low` is 0.00"),
        ("index.jsonl", r#""calls":3"#, r#""calls":1"#, "its index.jsonl is not what"),
    ];
    for (name, old, new, complaint) in edits {
        let name = format!("out/{name}");
        let original = project.read(&name);
        project.write(&name, original.replace(old, new));
        project.reseal("out");
        repacked(&project).run(["verify", "run.zip"]).exits(1).says(complaint);
        project.write(&name, original);
    }
    project.edit_input("out", "../code/a.cider", |source| {
        source.replace("seeing prior", "seeing take(prior, 1)")
    });
    repacked(&project).run(["verify", "run.zip"]).fails_with("in debate on task q0 of");
}

fn forged(entries: &[(&str, &[u8])], version: u32) -> Project {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.set_comment(format!("cider-bundle {version:04} {:64}", "")).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    bytes.truncate(bytes.len() - 64);
    stranger([&bytes[..], sha256(&bytes).as_bytes()].concat())
}

#[test]
fn a_bundle_reads_and_writes_nothing_outside_itself_and_has_a_size_limit() {
    let climber = forged(&[("../../../escaped", b"x")], 1);
    climber.run(["unpack", "run.zip"]).fails_with("no part of a run");
    assert_eq!(fs::read_dir(climber.path("")).unwrap().count(), 1);
    let bomb = forged(&[("predictions.jsonl", &vec![0; 2 << 20])], 1);
    bomb.run(["verify", "run.zip", "--max-size", "1"]).fails_with("more than 1 MiB");
    forged(&[], 4).run(["verify", "run.zip"]).fails_with("format version 4");

    // The file that the source names still exists, but the bundle no longer holds it.
    let project = packed(&Server::answering());
    project.edit_manifest("out", |manifest| {
        manifest["files"].as_object_mut().unwrap().retain(|path, _| !path.contains("mine"))
    });
    repacked(&project).run(["verify", "run.zip"]).fails_with("the run did not store it");
}

#[test]
fn a_bundle_cannot_name_the_folder_of_an_encoder() {
    let project = packed(&Server::answering());
    project
        .edit_input("out", "../code/a.cider", |source| source + "\nlet weights = encoder(\"far\")");
    repacked(&project).run(["verify", "run.zip"]).fails_with("give yours with `--encoder DIR`");
}

/// Runs the commands that `unpack` prints, after `edit` has had the project.
pub fn rescore(reader: &Project, edit: impl FnOnce()) -> crate::project::Output {
    let advice = reader.run(["unpack", "run.zip"]).succeeds().stdout;
    edit();
    let commands: Vec<_> = advice.lines().filter(|line| line.starts_with("  ")).collect();
    let script =
        commands.join(" &&").replace("  cider ", concat!(env!("CARGO_BIN_EXE_cider"), " "));
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", &script]).env_clear().current_dir(reader.path("")).output().unwrap().into()
}

#[test]
fn a_reader_can_add_a_rule_and_a_metric_for_free() {
    let server = Server::answering();
    let (reader, calls) = (repacked(&packed(&server)), server.count());
    let added = "\nmethod lone { decide majority(take(ask agents with answer, 1)) }\nmetric sure { each: result.confidence }";
    let edit = || {
        let source =
            reader.read("run/code/a.cider").replace("debate]", "debate, lone]\nmetrics: [sure]");
        reader.write("run/code/a.cider", source + added);
    };
    rescore(&reader, edit).succeeds().prints("lone").prints("sure");
    assert_eq!(reader.predictions_of("run/runs/main", "debate").len(), 5);
    assert_eq!(server.count(), calls);
    reader.run(["explain", "run/runs/original", "--task", "q1", "--method", "debate"]).succeeds();
    reader.run(["unpack", "run.zip"]).fails_with("not an empty directory");
}

#[test]
fn only_a_run_opens_a_connection_and_a_key_goes_elsewhere_only_with_consent() {
    let server = Server::answering();
    let project =
        Project::new().file("tasks.jsonl", tasks(1)).env("OPENAI_API_KEY", "secret-0123456789");
    // This address reaches the same server, but does not count as loopback.
    let url = server.url.replace("127.0.0.1", "0.0.0.0");
    project.write(
        "a.cider",
        debate(&format!(r#"openai("m", url: "{url}/v1", key_env: "OPENAI_API_KEY")"#), ""),
    );
    project.write(".env", "CIDER_TRUST_HOSTS=0.0.0.0");
    for command in [&["check"][..], &["plan"], &["plan", "--prompts"]] {
        project.run([command, &["a.cider"]].concat()).succeeds();
    }
    project.run(["run", "a.cider"]).fails_with("--trust-host");
    assert_eq!(server.count(), 0);
    project.run(["run", "a.cider", "--trust-host", "0.0.0.0"]).succeeds();
    assert_eq!(server.count(), 6);
}

#[test]
fn a_task_that_failed_stays_failed_and_the_rest_are_scored_anew() {
    let refusing = |it: &crate::server::Request| match it.body.contains("number 0?") {
        true => crate::server::refusal(400, "This model's maximum context length is 8 tokens"),
        false => it.answer(),
    };
    let server = Server::start(refusing);
    let source = debate(&format!(r#"openai("m", url: "{}/v1")"#, server.url), "");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(3));
    project.run(["run", "a.cider", "--out", "out"]).exits(3);
    project.run(["pack", "out", "--out", "a.cider"]).fails_with("a.cider already exists");
    let reader = repacked(&project);
    reader.run(["verify", "run.zip"]).succeeds();
    rescore(&reader, || ()).exits(3).says("2 of 6 results failed");
}

#[test]
fn an_earlier_release_s_source_that_the_checker_refuses_still_opens() {
    let project = packed(&Server::answering());
    project.edit_input("out", "../code/a.cider", |source| source + "\nlet unused: Number = []");
    repacked(&project).run(["verify", "run.zip"]).fails_with("type-mismatch");
    project.edit_manifest("out", |manifest| manifest["release"] = "0.2.9".into());
    project.run(["report", "out"]).succeeds();
    let reader = repacked(&project);
    reader.run(["verify", "run.zip"]).succeeds().prints("Its source no longer checks");
    reader.run(["unpack", "run.zip"]).succeeds().says("must be fixed");
}
