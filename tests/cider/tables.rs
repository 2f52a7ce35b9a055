//! Other people's tables: known layouts, mappings, and the refusal of a doubtful file.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::project::{Output, Project, shared};

pub fn import(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    Project::new().file(name, content).run([&["data", "import", name], flags].concat())
}

pub fn first_row(output: Output) -> Value {
    serde_json::from_str(output.succeeds().stdout.lines().next().unwrap()).unwrap()
}

pub fn assert_has(row: &Value, expected: &Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&row[field], value, "`{field}` of {row}");
    }
}

pub fn study(load: &str, more: &str) -> String {
    format!(
        "use std.baselines {{ single_agent }}
        agents panel {{ solver[1] {{ model: simulated(accuracy: 1) }} }}
        experiment main {{ data: {load}, agents: panel, methods: [single_agent]{more} }}"
    )
}

#[test]
fn published_layouts_load_without_a_mapping() {
    let colours = ["red", "blue"];
    let cases = [
        (
            json!({"ID": "s1", "Body": "Al has 3.", "Question": "And twice?", "Answer": 6.0}),
            json!({"id": "s1", "question": "Al has 3.\n\nAnd twice?", "answer": "6"}),
        ),
        (
            json!({"question": "Sum?", "options": ["A)4", "B)5"], "rationale": "", "correct": "B"}),
            json!({"choices": ["4", "5"], "answer": "B"}),
        ),
        (
            json!({"answerKey": "B", "question": {"stem": "Sky?", "choices": [{"label": "A", "text": "red"}, {"label": "B", "text": "blue"}]}}),
            json!({"question": "Sky?", "choices": colours, "answer": "B"}),
        ),
        (
            json!({"question": "Half of 2?", "choices": {"text": ["2", "1"], "label": ["1", "2"]}, "answerKey": "2"}),
            json!({"choices": ["2", "1"], "answer": "B"}),
        ),
        (
            json!({"question": "is it wet", "passage": "It rains.", "answer": true}),
            json!({"question": "It rains.\n\nis it wet", "choices": ["False", "True"], "answer": "B"}),
        ),
        (
            json!({"question": "1 + 2?", "subject": "sums", "choices": ["1", "2", "3", "4"], "answer": 2}),
            json!({"answer": "C", "metadata": {"subject": "sums"}}),
        ),
        (
            json!({"ind": 4, "ctx_a": "The sky", "ctx": "The sky is", "endings": colours, "label": "1"}),
            json!({"question": "The sky is", "choices": colours, "answer": "B"}),
        ),
        (
            json!({"sentence": "The sky is _.", "option1": "red", "option2": "blue", "answer": "2"}),
            json!({"choices": colours, "answer": "B"}),
        ),
        (
            json!({"question": "Who?", "answer": "Al", "supporting_facts": {"title": ["T"], "sent_id": [0]},
                "context": {"title": ["S", "T"], "sentences": [["No."], ["Al", " did."]]}}),
            json!({"evidence": [{"title": "S", "text": "No.", "supporting": false}, {"title": "T", "text": "Al did.", "supporting": true}]}),
        ),
        (
            json!({"question": "Who?", "answer": "Al", "supporting_facts": [["T", 0]], "context": [["T", ["Al did."]]]}),
            json!({"evidence": [{"title": "T", "text": "Al did.", "supporting": true}]}),
        ),
        (
            json!({"question": "Who?", "question_id": "t1", "answer": {"aliases": ["Alan"], "value": "Al"}}),
            json!({"id": "t1", "answer": "Al", "aliases": ["Alan"]}),
        ),
        (
            json!({"context": "Al did.", "question": "Who?", "answers": {"text": ["Al", "Alan"], "answer_start": [0, 0]}}),
            json!({"question": "Al did.\n\nWho?", "answer": "Al", "aliases": ["Alan"]}),
        ),
        (
            json!({"task_id": "H/0", "prompt": "def f():", "canonical_solution": "  pass", "test": "", "entry_point": "f"}),
            json!({"id": "H/0", "answers": "long", "answer": "  pass"}),
        ),
        (
            json!({"canary": "x", "examples": [{"input": "Sort: b a", "target": "a b"}]}),
            json!({"question": "Sort: b a", "answer": "a b"}),
        ),
        (
            json!({"question": "Sky?", "opt_a": "red", "opt_b": "blue", "answer": "B"}),
            json!({"choices": colours}),
        ),
        (json!({"qid": 7, "question": "Sky?"}), json!({"dataset": "a", "metadata": {"qid": 7}})),
        (json!({"question": "Which band?", "answer": "!!!"}), json!({"answer": "!!!"})),
    ];
    for (record, expected) in cases {
        let row = first_row(import("a.jsonl", record.to_string(), &[]));
        assert_has(&row, &expected);
        assert_eq!(first_row(import("again.jsonl", row.to_string(), &[])), row);
    }
    assert_has(&first_row(import("a.tsv", "Eins, zwei, drei?\t4\n", &[])), &json!({"answer": "4"}));
    assert_has(
        &first_row(import("a.csv", "Sky?,red,tan,blue,pink,C\n", &[])),
        &json!({"answer_index": 2}),
    );
}

#[test]
fn the_mapping_in_a_message_can_be_pasted() {
    let files = [
        ("a.csv", "Item,Prompt,Key\n1,Sky?,blue\n2,Sea?,blue\n", "`item`, `prompt`, `key`", "Sky?"),
        ("a.csv", "Sky?;blue\nSea?;blue\n", "2 columns and no header", "Sky?"),
        (
            "a.csv",
            "question,story,answer\nSky?,Day.,blue\n",
            "looks like a passage",
            "Day.\n\nSky?",
        ),
        (
            "a.jsonl",
            r#"{"question": "Sky?", "answer": ["blue", "azure"]}"#,
            "a list of texts",
            "Sky?",
        ),
        ("a.jsonl", r#"{"question": "Sky?", "answer": {"text": "blue"}}"#, "an object", "Sky?"),
        (
            "a.jsonl",
            r#"{"question": "Sky?", "image": "1.png", "answer": "blue"}"#,
            "an image",
            "Sky?",
        ),
    ];
    for (name, content, cause, question) in files {
        let message = import(name, content, &[]).fails_with(cause).stderr;
        assert_eq!(message.matches("error").count(), 1, "{message}");
        let flags = message.split('`').find(|part| part.starts_with("--column")).unwrap();
        let row = first_row(import(name, content, &flags.split(' ').collect::<Vec<_>>()));
        assert_has(&row, &json!({ "question": question, "answer": "blue" }));
    }
}

#[test]
fn a_letter_for_a_gold_finds_its_options_under_any_name() {
    for [one, two] in [["a1", "a2"], ["r_0", "r_1"], ["variant_a", "variant_b"]] {
        let table = |gold: &str| format!("question,{one},{two},answer\nSky?,red,blue,{gold}\n");
        import("a.csv", table("B"), &[]).fails_with(&format!("--column choices={one},{two}"));
        import("a.csv", table("blue"), &[]).succeeds();
    }
}

#[test]
fn columns_are_names_paths_or_positions() {
    let record =
        json!({"q": {"stem": "Sky?"}, "picks": ["red", "blue"], "keys": [2], "answer": "why"});
    let flags = [
        "--column",
        "question=q.stem",
        "--column",
        "choices=picks",
        "--column",
        "answer_number=keys.0",
    ];
    let row = first_row(import("a.json", record.to_string(), &flags));
    assert_has(&row, &json!({"question": "Sky?", "answer": "B"}));
    let row = first_row(import(
        "a.csv",
        "blue,Sky\n",
        &["--column", "question=2", "--column", "answer=1"],
    ));
    assert_has(&row, &json!({"question": "Sky", "answer": "blue", "metadata": {}}));
    import("a.json", record.to_string(), &["--column", "question=stem"])
        .fails_with("no column `stem`")
        .says("`picks`");
    import("a.json", record.to_string(), &["--column", "questoin=q"]).exits(2).says("`question`");
}

#[test]
fn a_study_reads_a_known_layout_and_refuses_a_dropped_passage() {
    let record = json!({"question": "1 + 2?", "subject": "sums", "choices": ["1", "2", "3", "4"], "answer": 2});
    for load in [r#"load("a.jsonl")"#, r#"load("a.jsonl", columns: { answer_index: "answer" })"#] {
        let project =
            Project::new().file("a.jsonl", record.to_string()).file("a.cider", study(load, ""));
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        assert_eq!(project.jsonl("out/predictions.jsonl")[0]["prediction"], "C");
    }

    Project::new()
        .file("a.csv", "question,context,answer\nSky?,Day.,blue\n")
        .file("a.cider", study(r#"load("a.csv")"#, ""))
        .run(["check", "a.cider"])
        .fails_with("looks like a passage");
}

#[test]
fn a_limit_reads_no_further_in_a_packed_file() {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    (0..30_000).for_each(|number| {
        writeln!(packer, r#"{{"question": "{number}?", "answer": 1}}"#).unwrap()
    });
    let packed = packer.finish().unwrap();
    let project = Project::new().file("a.jsonl.gz", &packed[..packed.len() / 2]);
    project.write("a.cider", study(r#"load("a.jsonl.gz", limit: 3)"#, ""));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    assert_eq!(project.jsonl("out/predictions.jsonl")[2]["dataset"], "a");
    project.write("a.cider", study(r#"load("a.jsonl.gz", sample: 3)"#, ""));
    project.run(["check", "a.cider"]).fails_with("cannot be read");
}

#[test]
fn results_are_broken_down_by_metadata() {
    let table = "question,answer,Grade Level\na?,1,10\nb?,2,9\nc?,3,10\nd?,4,\n";
    let project = Project::new().file("a.csv", table);
    project.write("a.cider", study(r#"load("a.csv")"#, r#", by: ["Grade Level"]"#));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let rows = project.csv("out/tables/by_grade_level.csv");
    let counts: Vec<_> = rows.iter().map(|row| (&*row["grade_level"], &*row["n"])).collect();
    assert_eq!(counts, [("9", "1"), ("10", "2"), ("(none)", "1")]);
    assert!(project.read("out/report.md").contains("By grade"));
    project.write("a.cider", study(r#"load("a.csv")"#, r#", by: ["grade_levl"]"#));
    project.run(["check", "a.cider"]).fails_with("`grade_level`");
}

#[test]
#[ignore = "needs ../shared"]
fn more_benchmarks_load_as_published() {
    let files = [
        ("svamp.json", 12, "Each pack of dvds", "51"),
        ("aqua.json", 12, "A car", "A"),
        ("commonsense_qa.jsonl", 12, "A revolving door", "A"),
        ("bbh_date_understanding.json", 12, "Today is", "(B)"),
        ("bbh_word_sorting.json", 12, "Sort", "syndrome therefrom"),
        ("boolq.jsonl", 12, "Ghost in the Shell --", "A"),
        ("mgsm_de.tsv", 12, "Janets", "18"),
        ("mgsm_zh.tsv", 12, "珍妮特", "18"),
        ("HumanEval.jsonl.gz", 164, "from typing", "    for idx"),
    ];
    for (name, rows, question, answer) in files {
        let output =
            Project::new().run(["data", "import", &shared(&format!("datasets/more/{name}"))]);
        assert_eq!((output.stdout.lines().count(), &*output.stderr), (rows, ""), "{name}");
        let row = first_row(output);
        let starts = |field: &str, start| row[field].as_str().unwrap().starts_with(start);
        assert!(starts("question", question) && starts("answer", answer), "{row}");
    }
}
