//! `cider data import`, `split` and `fetch`.

use std::collections::HashSet;
use std::fs;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};

use crate::project::{Project, repository, shared};

const WORKED: &str = r#"{"question": "What is 40 times 50?", "answer": "40 * 50\n#### 2,000"}"#;

#[test]
fn import_recognises_each_file_by_its_columns() {
    let project = Project::new()
        .file("sums.jsonl", WORKED)
        .file("quiz.csv", "\u{feff}Question;A;B;Answer\r\nWhich is red?;Mars;Venus;Mars\r\n");
    let import =
        project.run(["data", "import", "sums.jsonl", "quiz.csv", "--out", "new/all.jsonl"]);
    import.succeeds().says("wrote 2 rows to new/all.jsonl (gsm8k 1, quiz 1)");
    let rows = project.jsonl("new/all.jsonl");
    assert_eq!((&rows[0]["id"], &rows[0]["answer"]), (&json!("gsm8k_0"), &json!("2000")));
    assert_eq!((&rows[1]["choices"], &rows[1]["answer"]), (&json!(["Mars", "Venus"]), &json!("A")));
    let again = project.run(["data", "import", "new/all.jsonl"]).succeeds();
    assert_eq!(again.stdout, project.read("new/all.jsonl"));
}

#[test]
fn a_bad_row_is_named_and_nothing_is_written() {
    let project = Project::new().file("a.jsonl", "{\"question\": \"Why?\"}\n{\"answer\": 3}\n");
    let import = project.run(["data", "import", "a.jsonl", "--out", "b.jsonl"]);
    import.fails_with("a.jsonl:2:").says("`question`");
    assert!(!project.path("b.jsonl").exists());
    project.run(["data", "import", "absent.csv"]).fails_with("cannot read absent.csv");
}

#[test]
fn an_id_may_not_repeat_across_files() {
    let project = Project::new().file("a.jsonl", WORKED).file("b.jsonl", WORKED);
    project
        .run(["data", "import", "a.jsonl", "b.jsonl"])
        .fails_with("b.jsonl:1:")
        .says("a.jsonl:1");
}

#[test]
fn an_input_is_never_overwritten() {
    let project = Project::new().file("test.jsonl", WORKED);
    project.run(["data", "import", "test.jsonl", "--out", "./test.jsonl"]).exits(2);
    project.run(["data", "split", "test.jsonl", "--out", "."]).exits(2);
    assert_eq!(project.read("test.jsonl"), WORKED);
}

#[test]
fn splits_are_seeded_balanced_and_disjoint() {
    let (project, sample) = (Project::new(), repository("data/sample.jsonl"));
    let split = |seed| {
        project
            .run([
                "data", "split", &sample, "--dev", "4", "--test", "10", "--force", "--seed", seed,
            ])
            .succeeds();
        (project.jsonl("splits/dev.jsonl"), project.jsonl("splits/test.jsonl"))
    };
    let (dev, test) = split("1");
    for dataset in ["choice", "yes_no", "number", "short"] {
        let size = |rows: &[Value]| rows.iter().filter(|row| row["dataset"] == dataset).count();
        assert_eq!((size(&dev), size(&test)), (4, 10));
    }
    let ids: HashSet<_> = dev.iter().chain(&test).map(|row| &row["id"]).collect();
    assert_eq!(ids.len(), 56);
    assert_eq!(split("1").1, test);
    assert_ne!(split("2").1, test);
}

/// A stand-in for the Hub on loopback, which redirects to each file as the Hub does.
fn hub(files: Vec<(&'static str, Vec<u8>)>) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let respond = move |uri: Uri| async move {
        if let Some(file) = uri.path().trim_start_matches("/api").strip_prefix("/datasets/") {
            return Redirect::temporary(&format!("/storage/{file}")).into_response();
        }
        let file = files.into_iter().find(|(name, _)| uri.path() == format!("/storage/{name}"));
        file.map(|(_, bytes)| bytes).ok_or(StatusCode::NOT_FOUND).into_response()
    };
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, Router::new().fallback(respond)).await
        })
    });
    url
}

const MATH500: &str = "HuggingFaceH4/MATH-500/resolve/main/test.jsonl";

#[test]
fn fetch_follows_the_redirect_and_keeps_what_it_has() {
    let row = json!({ "problem": "Halve 5.", "answer": "\\frac{5}{2}", "unique_id": "x" });
    let project = Project::new().env("HF_ENDPOINT", &hub(vec![(MATH500, row.to_string().into())]));
    project.run(["data", "fetch", "math500"]).succeeds().says("has 1 row, not 500");
    assert_eq!(project.jsonl("data/math500.jsonl")[0]["question"], "Halve 5.");

    let empty = hub(Vec::new());
    project.run(["data", "fetch", "math500", "--hub", &empty]).succeeds().says("kept");
    project.run(["data", "fetch", "math500", "--hub", &empty, "--force"]).fails_with("HTTP 404");
    assert_eq!(project.jsonl("data/math500.jsonl").len(), 1);
}

#[test]
fn fetch_saves_nothing_that_is_not_the_benchmark() {
    let (project, hub) = (Project::new(), hub(vec![(MATH500, "<html>Sign in</html>".into())]));
    project.run(["data", "fetch", "math500", "--hub", &hub]).fails_with("MATH-500/test.jsonl:1:");
    assert!(!project.path("data").exists());
    project.run(["data", "fetch", "math50", "--hub", &hub]).exits(2).says("math500");
}

#[test]
#[ignore = "needs ../shared"]
fn fetch_reads_all_eight_benchmarks_as_import_does() {
    let samples = [
        (
            "mmlu_pro/test.parquet",
            "TIGER-Lab/MMLU-Pro/resolve/main/data/test-00000-of-00001.parquet",
        ),
        ("gsm8k/test.parquet", "openai/gsm8k/resolve/main/main/test-00000-of-00001.parquet"),
        ("math500/test.jsonl", MATH500),
        (
            "truthfulqa_mc/validation.parquet",
            "EleutherAI/truthful_qa_mc/resolve/refs%2Fconvert%2Fparquet/multiple_choice/validation/0000.parquet",
        ),
        (
            "strategyqa/test.parquet",
            "ChilleD/StrategyQA/resolve/main/data/test-00000-of-00001-bae602f3ee37f4ca.parquet",
        ),
        (
            "medqa/phrases_no_exclude_test.jsonl",
            "GBaker/MedQA-USMLE-4-options/resolve/main/phrases_no_exclude_test.jsonl",
        ),
        (
            "medmcqa/validation.parquet",
            "openlifescienceai/medmcqa/resolve/main/data/validation-00000-of-00001.parquet",
        ),
        (
            "aime2024/aime_2024_problems.parquet",
            "Maxwell-Jia/AIME_2024/resolve/main/aime_2024_problems.parquet",
        ),
    ];
    let path = |sample| shared(&format!("datasets/{sample}"));
    let files = samples.map(|(sample, address)| (address, fs::read(path(sample)).unwrap()));
    let project = Project::new();
    project.run(["data", "fetch", "--hub", &hub(files.into())]).succeeds();
    for (sample, _) in samples {
        let (key, _) = sample.split_once('/').unwrap();
        let imported =
            project.run(["data", "import", &path(sample), "--format", key]).succeeds().stdout;
        assert!(imported.starts_with(&format!("{{\"dataset\":\"{key}\"")), "{key}");
        assert_eq!(project.read(&format!("data/{key}.jsonl")), imported);
    }
}

#[test]
fn the_probes_have_no_answers_and_the_battery_has_all() {
    let project = Project::new();
    for (name, has_answers) in [("probes", false), ("battery", true)] {
        let path = repository(&format!("data/{name}.jsonl"));
        let import = project.run(["data", "import", &path, "--out", name]).succeeds();
        assert!(!import.says("wrote 40 rows").stderr.contains("warning"));
        assert!(project.jsonl(name).iter().all(|row| row["answer"].is_string() == has_answers));
    }
    let is_consistent =
        |row: &Value| (row["metadata"]["kind"] == "scale") == row["choices"].is_null();
    assert!(project.jsonl("probes").iter().all(is_consistent));
}

#[test]
fn nothing_is_replaced_or_rounded_in_silence() {
    let project = Project::new().file("all.jsonl", crate::server::tasks(30));
    let split = |more: &[&str]| project.run([&["data", "split", "all.jsonl"], more].concat());
    split(&[]).succeeds();
    split(&[]).succeeds();
    split(&["--seed", "1"]).fails_with("dev.jsonl already exists");
    split(&["--seed", "1", "--force"]).succeeds();
    project.run(["data", "import", "all.jsonl", "--out", "all.CSV"]).exits(2).says(".jsonl");
    project.write("big.jsonl", r#"{"question": "?", "answer": 12345678901234567890123}"#);
    project.run(["data", "import", "big.jsonl"]).succeeds().prints("12345678901234567890123");
}

#[test]
#[ignore = "needs ../shared"]
fn fetch_takes_any_dataset_by_config_and_split() {
    let shard = |number| format!("https://elsewhere.invalid/datasets/o/sums/{number}.parquet");
    let listing = json!({ "main": { "test": [shard(0), shard(1)], "train": [] }, "more": {} });
    let rows = fs::read(shared("datasets/gsm8k/test.parquet")).unwrap();
    let hub = hub(vec![
        ("o/sums/parquet", listing.to_string().into()),
        ("o/sums/0.parquet", rows.clone()),
        ("o/sums/1.parquet", rows),
    ]);
    let project = Project::new().env("HF_ENDPOINT", &hub);
    let fetch = |flags: &[&str]| project.run([&["data", "fetch", "o/sums"], flags].concat());
    fetch(&[]).exits(2).says("`--config` with `main` or `more`");
    fetch(&["--config", "main", "--split", "tset"]).fails_with("no split `tset`");
    fetch(&["--config", "main", "--split", "test"]).succeeds();
    let rows = project.jsonl("data/sums_main_test.jsonl");
    let (first, second) = rows.split_at(rows.len() / 2);
    assert_eq!(first[0]["question"], second[0]["question"]);
    assert_eq!(second[0]["id"], format!("gsm8k_{}", first.len()));
    project.run(["data", "fetch", "o/absent"]).fails_with("HTTP 404");
}

/// A Parquet file of one row, whose texts are plain bytes and whose `answer` is a `ClassLabel`.
fn class_label_file(question: &str) -> Vec<u8> {
    use parquet::data_type::{ByteArrayType, Int64Type};
    use parquet::file::metadata::KeyValue;
    use parquet::file::writer::SerializedFileWriter;

    let schema = "message row { required binary question; required int64 answer; }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let answer = json!({ "_type": "ClassLabel", "names": ["sad", "glad"] });
    let described = json!({ "info": { "features": { "answer": answer } } }).to_string();
    file.append_key_value_metadata(KeyValue::new("huggingface".into(), described));
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&[question.into()], None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&[1], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn parquet_bytes_are_text_and_a_class_label_is_its_name() {
    let project = Project::new().file("moods.parquet", class_label_file("Which mood is this?"));
    project.run(["data", "import", "moods.parquet", "--out", "moods.jsonl"]).succeeds();
    let row = &project.jsonl("moods.jsonl")[0];
    assert_eq!((&row["question"], &row["answer"]), (&json!("Which mood is this?"), &json!("glad")));
}

#[test]
fn fetch_never_keeps_another_owners_rows_and_warns_of_a_partial_split() {
    let listing =
        |path: &str| json!({ "default": { "train": [format!("/datasets/{path}")] } }).to_string();
    let hub = hub(vec![
        ("alice/math/parquet", listing("alice/math/train/0.parquet").into()),
        ("alice/math/train/0.parquet", class_label_file("By Alice?")),
        ("bob/math/parquet", listing("bob/math/partial-train/0.parquet").into()),
        ("bob/math/partial-train/0.parquet", class_label_file("By Bob?")),
    ]);
    let project = Project::new().env("HF_ENDPOINT", &hub);
    project.run(["data", "fetch", "alice/math"]).succeeds();
    project.run(["data", "fetch", "alice/math"]).succeeds().says("kept");
    project.run(["data", "fetch", "bob/math"]).fails_with("other rows than those of bob/math");
    assert!(project.read("data/math_train.jsonl").contains("Alice"));
    project.run(["data", "fetch", "bob/math", "--force"]).succeeds().says("only the start");
    assert!(project.read("data/math_train.jsonl").contains("Bob"));
    project.run(["data", "fetch", "alice/math"]).fails_with("other rows than those of alice/math");
}

#[test]
fn fetch_sends_the_token_to_the_hub_and_not_to_where_it_redirects() {
    let storage = crate::server::Server::start(|_| {
        Some((200, json!({ "problem": "1 + 1?", "answer": "2" }).to_string()))
    });
    let target = storage.url.clone();
    let hub = crate::server::Server::start_async(move |_| {
        std::future::ready(Redirect::temporary(&target).into_response())
    });
    let project =
        Project::new().env("HF_ENDPOINT", &hub.url).file(".env", "HF_TOKEN=made-up-token");
    project.run(["data", "fetch", "math500"]).succeeds();
    assert_eq!(hub.requests()[0].headers["authorization"], "Bearer made-up-token");
    assert!(!storage.requests()[0].headers.contains_key("authorization"));
}
