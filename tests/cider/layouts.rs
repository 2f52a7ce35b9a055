//! Files as their authors publish them: nested rows, long texts, several right options, and numbers.

use serde_json::{Value, json};

use crate::project::{Output, Project, shared};
use crate::tables::{assert_has, first_row, import, study};

const STORY: &str = "Mara keeps four goats on the hill. Two of them are brown.";

fn rows(output: Output) -> Vec<Value> {
    output.succeeds().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn json_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn field(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

/// Every flag that a refusal offers.
fn advice(refusal: &Output) -> Vec<&str> {
    let flags = refusal.stderr.split('`').filter(|part| part.starts_with("--column"));
    flags.flat_map(|flags| flags.split(' ')).collect()
}

fn assert_round_trip(rows: &[Value]) {
    assert_eq!(self::rows(import("again.jsonl", json_lines(rows), &[])), rows);
}

#[test]
fn a_long_text_is_refused_whatever_its_name_or_depth() {
    let columns = [
        (json!(STORY), "`blurb` looks like a passage"),
        (json!("玛拉在山上养了四只山羊，其中两只是棕色的。"), "`blurb` looks like a passage"),
        (json!(["four goats", "two brown"]), "`blurb` looks like a list of texts"),
        (json!("['four goats', 'two brown']"), "`blurb` looks like a list of texts"),
        (json!({"parts": [{"words": STORY}]}), "`blurb.parts.words` looks like a passage"),
        (json!("def f(x):\n    return x[::-1]"), "`blurb` looks like a passage"),
        (json!("#.\r.#"), "`blurb` looks like a passage"),
        (json!([[1, 2], [3, 4]]), "`blurb` looks like a table"),
        (json!("[[1, 2], [3, 4]]"), "`blurb` looks like a table"),
        (json!({"start": [["x", "o"]]}), "`blurb.start` looks like a table"),
        (json!("goats.png"), "`blurb` looks like an image"),
    ];
    for (blurb, cause) in columns {
        let plain = json!({"question": "One?", "answer": "1"});
        let record = json!({"question": "How many goats?", "answer": "4", "blurb": blurb});
        let file = json_lines(&[plain, record]);
        let refusal = import("a.jsonl", &file, &[]).fails_with(cause).says("a.jsonl:2");
        assert_eq!(advice(&refusal), ["--column", "metadata=blurb"]);
        assert_round_trip(&rows(import("a.jsonl", &file, &advice(&refusal))));
    }
}

#[test]
fn labels_reasons_and_repeated_texts_need_no_mapping() {
    let record = json!({
        "question": format!("{STORY} How many?"), "answer": "4", "first_part": STORY,
        "explanation": "The first sentence says that there are four.", "topic": "farm animals",
        "tags": ["easy", "goats"], "marks": [1, 2], "level": "hard\n",
        "metadata": {"draft": STORY.repeat(2)},
    });
    import("a.jsonl", record.to_string(), &[]).succeeds();
}

#[test]
fn the_rest_of_a_column_that_is_mapped_in_part_is_not_dropped() {
    let record = json!({"item": {"ask": "How many?", "story": STORY}, "answer": 4}).to_string();
    let refusal = import("a.json", &record, &["--column", "question=item.ask"]).exits(1);
    assert_eq!(advice(&refusal), ["--column", "question=item.story,item.ask"]);
    let turns = json!({"turns": ["Name a goat.", "Now name another."]}).to_string();
    import("a.json", turns, &["--column", "question=turns.0"]).fails_with("a list of texts");
    let picture = json!({"question": "Who?", "picture": "goat.png"}).to_string();
    import("a.json", picture, &["--column", "question=picture,question"]).fails_with("an image");
}

#[test]
fn a_proposal_holds_only_what_is_sure() {
    let table =
        format!("q_text,q_op1,q_op2,q_ans,remark,year\nGoats?,four,two,four,{STORY},1999\n");
    let refusal = import("a.csv", &table, &[])
        .fails_with("`--column question=q_text --column choices=q_op1,q_op2 --column answer=q_ans`")
        .says("`remark` (`Mara keeps")
        .says("`year` (`1999`)");
    let row = first_row(import("a.csv", &table, &advice(&refusal)));
    assert_has(&row, &json!({"question": "Goats?", "choices": ["four", "two"], "answer": "A"}));

    let refusal = import("a.csv", "rank,puzzle,seconds\n1,3 3 8 8,9.5\n", &[]).exits(1);
    assert_eq!(advice(&refusal), ["--column", "question=COLUMN", "--column", "answer=COLUMN"]);
    let worked = json!({"prompt": "Goats?", "solution": STORY}).to_string();
    assert!(!import("a.json", worked, &[]).exits(1).stderr.contains("answer=solution"));
}

#[test]
fn positions_are_proposed_only_if_the_rows_show_where_they_start() {
    let file =
        |golds: [u8; 2]| {
            json_lines(&golds.map(
                |gold| json!({"question": "Sky?", "options": ["red", "blue"], "answer": gold}),
            ))
        };
    import("a.jsonl", file([1, 0]), &[]).fails_with("write `--column answer_index=answer`");
    import("a.jsonl", file([1, 2]), &[]).fails_with("write `--column answer_number=answer`");
    import("a.jsonl", file([1, 1]), &[]).fails_with("if `answer` counts the choices from 0");
}

#[test]
fn nested_rows_inherit_from_their_parents() {
    let asked = |question: &str| json!({"question": question, "answer": "4"});
    let file = json!([
        {"id": "farm", "story": STORY, "questions": [asked("Goats?"), asked("Legs?")]},
        {"id": "empty", "story": "Nothing.", "questions": []},
    ]);
    let refusal =
        import("a.json", file.to_string(), &[]).fails_with("`story` looks like a passage");
    let loaded = rows(import("a.json", file.to_string(), &advice(&refusal)));
    assert_eq!(field(&loaded, "id"), json!(["1", "2"]));
    let expected =
        json!({"question": format!("{STORY}\n\nLegs?"), "metadata": {"parent_id": "farm"}});
    assert_has(&loaded[1], &expected);

    let inner =
        json!({"id": "s1", "question": "Who?", "answers": [{"text": "Mara"}, {"text": "She"}]});
    let squad =
        json!({"data": [{"title": "T", "paragraphs": [{"context": STORY, "qas": [inner]}]}]});
    let expected = json!({"id": "s1", "question": format!("{STORY}\n\nWho?"), "aliases": ["She"]});
    assert_has(&first_row(import("a.json", squad.to_string(), &[])), &expected);

    let lists = json!([[["A: Hello.", "B: Goats!"], [asked("Legs?")], "talk-1"]]).to_string();
    let row = first_row(import("a.json", lists, &["--column", "question=1,question"]));
    assert_eq!(row["question"], "A: Hello.\nB: Goats!\n\nLegs?");

    let broken = json!({"questions": [asked("Goats?"), {"answer": "4"}]});
    import("a.json", broken.to_string(), &[]).fails_with("no `question`, in row 2");
}

#[test]
fn rows_may_be_keyed_by_id_or_named_by_a_path() {
    let keyed = json!({"G-1": {"ask": "Goats?", "gold": 4}, "G-2": {"ask": "Legs?", "gold": 16}});
    let refusal = import("a.json", keyed.to_string(), &[]).exits(1);
    let loaded = rows(import("a.json", keyed.to_string(), &advice(&refusal)));
    assert_eq!(field(&loaded, "id"), json!(["G-1", "G-2"]));
    assert_eq!(field(&loaded, "answer"), json!(["4", "16"]));

    let parts = json!({"train": [{"question": "One?"}], "dev": [{"question": "Two?"}]}).to_string();
    import("a.json", &parts, &[]).fails_with("--column rows=COLUMN");
    let loaded = rows(import("a.json", &parts, &["--column", "rows=dev"]));
    assert_eq!(field(&loaded, "question"), json!(["Two?"]));
    import("a.json", &parts, &["--column", "rows=test"]).fails_with("no list of rows `test`");
}

#[test]
fn a_nested_key_is_made_unique_by_its_parent() {
    let asked = json!({"question": "Goats?", "answer": "4"});
    let parent = json!({"text": STORY, "qas": {"a": asked}});
    let named = json!({"id": "farm", "text": STORY, "qas": {"a": asked}});
    let cases = [
        (json!({"u1": parent, "u2": parent}).to_string(), json!(["u1/a", "u2/a"])),
        (json!([named, parent]).to_string(), json!(["farm/a", "2/a"])),
        (json_lines(&[parent.clone(), parent.clone()]), json!(["1/a", "2/a"])),
        (
            json!({"x": {"data": [parent, parent]}, "y": {"data": [parent]}}).to_string(),
            json!(["x/1/a", "x/2/a", "y/a"]),
        ),
        (parent.to_string(), json!(["a"])),
    ];
    for (file, ids) in cases {
        let refusal = import("a.json", &file, &[]).fails_with("`text` looks like a passage");
        assert_eq!(field(&rows(import("a.json", &file, &advice(&refusal))), "id"), ids);
    }
    let wrapped = json_lines(&[json!({"p7": asked}), json!({"p9": asked})]);
    assert_eq!(field(&rows(import("a.jsonl", wrapped, &[])), "id"), json!(["p7", "p9"]));
    let file = json!([named, parent]).to_string();
    let flags = ["--column", "rows=qas", "--column", "question=text,question"];
    assert_eq!(field(&rows(import("a.json", file, &flags)), "id"), json!(["farm/a", "2/a"]));
}

#[test]
fn a_small_file_cannot_fill_the_memory_by_inheritance() {
    let file =
        json!({"story": "x".repeat(1 << 20), "questions": vec![json!({"question": "?"}); 600]});
    import("a.json", file.to_string(), &[]).fails_with("inherit more than 512 MiB");
}

#[test]
fn a_layout_is_recognised_only_by_columns_of_its_own() {
    let cases = [
        (
            json!({"id": "k", "question": "Sky?", "choices": ["red", "blue"], "label": 1}),
            json!({"dataset": "a", "id": "k", "answer": "B"}),
        ),
        (json!({"id": "k", "problem": "1 + 1?", "answer": 2}), json!({"dataset": "a", "id": "k"})),
        (
            json!({"question": "Sky?", "opa": "red", "opb": "blue", "answer_idx": "B"}),
            json!({"dataset": "a", "choices": ["red", "blue"], "answer": "B"}),
        ),
        (
            json!({"question": "Pets?", "correct_answer": "All of these", "incorrect_answer_1": "Cats"}),
            json!({"dataset": "a", "choices": ["Cats", "All of these"], "answer": "B"}),
        ),
        (
            json!({"input": "Pets?", "target_scores": {"None of these": 1, "Rocks": 0}}),
            json!({"choices": ["Rocks", "None of these"], "answer": "B"}),
        ),
        (
            json!({"problem": "Half?", "type": "Sums", "solution": r"So $\boxed{\frac{1}{2}}$."}),
            json!({"answer": r"\frac{1}{2}", "answers": "math"}),
        ),
        (
            json!({"name": "f", "language": "lua", "prompt": "-- f", "tests": STORY, "stop_tokens": ["end"]}),
            json!({"id": "f", "question": "-- f", "answer": null, "answers": "long"}),
        ),
        (
            json!({"question": "Big?", "final_answer": ["7"], "solution": [STORY]}),
            json!({"answer": "7"}),
        ),
        (json!({"question": "Big?", "answer": 3e30}), json!({"answer": "3e+30"})),
    ];
    for (record, expected) in cases {
        let loaded = rows(import("a.jsonl", record.to_string(), &[]));
        assert_has(&loaded[0], &expected);
        assert_round_trip(&loaded);
    }
}

#[test]
fn options_are_not_labelled_twice() {
    for options in [
        json!(["(A)|x|", "(B)4"]),
        json!(["a) |x|", "b) 4"]),
        json!({"A": "A. |x|", "B": "B. 4"}),
        json!("A) |x| B) 4"),
    ] {
        let record = json!({"question": "Which?", "options": options, "answer": "B"});
        let row = first_row(import("a.jsonl", record.to_string(), &[]));
        assert_has(&row, &json!({"choices": ["|x|", "4"], "answer": "B"}));
    }
}

fn pets(gold_field: &str, gold: Value) -> Value {
    json!({"question": "Which are pets?", "choices": ["cat", "oak", "dog", "elm"], gold_field: gold})
}

#[test]
fn several_right_options_are_read_however_they_are_written() {
    let written =
        [json!(["C", "A"]), json!(["cat", "dog"]), json!("A, C"), json!("AC"), json!("cat|dog")];
    let by_position = [json!([0, 2]), json!("0, 2")].map(|gold| pets("answer_index", gold));
    for record in written.map(|gold| pets("answer", gold)).into_iter().chain(by_position) {
        let loaded =
            rows(import("a.jsonl", json_lines(&[pets("answer", json!("B")), record]), &[]));
        assert_eq!(field(&loaded, "answer"), json!(["B", "A, C"]));
        assert_eq!(field(&loaded, "answers"), json!(["several", "several"]));
        assert_round_trip(&loaded[..1]);
    }
    import("a.jsonl", pets("answer", json!("bad")).to_string(), &[]).fails_with("not one of");
    import("a.jsonl", pets("answer", json!(["A", "E"])).to_string(), &[]).fails_with("`E`");
    import("a.csv", "question,answer\nSky?,blue\n", &["--answers", "several"])
        .fails_with("have none");
}

/// A file with a row for each of `golds`.
fn with_golds(choices: &[&str], column: &str, golds: Value) -> String {
    let record = |gold| json!({"question": "Which?", "choices": choices, column: gold});
    json_lines(&Vec::from_iter(golds.as_array().unwrap().iter().map(record)))
}

#[test]
fn a_mask_marks_the_right_options() {
    let spellings = [
        json!([[1, 0, 1], [0, 1, 0]]),
        json!([[true, false, true], [false, true, false]]),
        json!([[1.0, 0.0, 1.0], ["0", "1", "0"]]),
        json!(["[True, False, True]", "0|1|0"]),
    ];
    let columns: [(&str, &[&str]); 5] = [
        ("label", &[]),
        ("answer", &[]),
        ("answer_index", &[]),
        ("answer", &["--column", "answer_index=answer"]),
        ("answer", &["--column", "answer_number=answer"]),
    ];
    for golds in spellings {
        for (column, flags) in columns {
            let file = with_golds(&["2", "1", "0"], column, golds.clone());
            assert_eq!(
                field(&rows(import("a.jsonl", file, flags)), "answer"),
                json!(["A, C", "B"])
            );
        }
    }
    let bits = with_golds(&["1, 1, 0", "1, 0, 1", "0, 0, 1"], "answer", json!(["1, 0, 1"]));
    assert_eq!(first_row(import("a.jsonl", bits, &[]))["answer"], "B");

    let faults = [
        (json!([[1, 0, 1, 0]]), "4 marks, but there are 3 choices"),
        (json!([[0, 0, 0]]), "marks no choice"),
        (json!([[2, 0, 2]]), "one choice twice"),
    ];
    for (golds, cause) in faults {
        import("a.jsonl", with_golds(&["x", "y", "z"], "label", golds), &[]).fails_with(cause);
    }
}

#[test]
fn the_other_rows_settle_a_list_that_may_be_a_mask_or_positions() {
    let load = |golds| import("a.jsonl", with_golds(&["cat", "dog"], "label", golds), &[]);
    let cases = [
        (json!([[0, 1], [1, 1]]), json!(["B", "A, B"])),
        (json!([[0, 1], [1, 0]]), json!(["B", "A"])),
        (json!([[0, 1], [1]]), json!(["A, B", "B"])),
        (json!([[false, true]]), json!(["B"])),
    ];
    for (golds, answers) in cases {
        assert_eq!(field(&rows(load(golds)), "answer"), answers);
    }
    load(json!([[0, 1]])).fails_with("or give the positions of both");
    load(json!([[0, 1], [1, 1], [0]])).fails_with("or give the positions of both");
    let three = with_golds(&["cat", "dog", "oak"], "label", json!([[0, 1]]));
    assert_eq!(first_row(import("a.jsonl", three, &[]))["answer"], "A, B");
}

#[test]
fn a_prompt_never_gives_away_how_many_options_are_right() {
    let one = pets("answer", json!("A"));
    let two = pets("answer", json!("AC"));
    let project = Project::new().file("a.jsonl", json_lines(&[one.clone(), two.clone()]));
    project.write("a.cider", study(r#"load("a.jsonl", limit: 1)"#, ""));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project
        .run(["explain", "out", "--task", "1", "--method", "single_agent"])
        .prints("one or more");

    let mut elsewhere = one.clone();
    elsewhere["dataset"] = json!("other");
    let loaded = rows(import("a.jsonl", json_lines(&[elsewhere, two.clone()]), &[]));
    assert_eq!(field(&loaded, "answers"), json!([null, "several"]));

    let late = json_lines(&[vec![one; 1000], vec![two]].concat());
    import("a.jsonl", &late, &[]).fails_with("a.jsonl:1001").says("`--answers several`");
    assert_eq!(
        first_row(import("a.jsonl", &late, &["--answers", "several"]))["answers"],
        "several"
    );
}

#[test]
fn a_set_of_right_options_follows_a_shuffle() {
    let project = Project::new()
        .file("a.jsonl", pets("answer", json!("AC")).to_string())
        .file("r.jsonl", r#"{"task": "1", "agent": 0, "turn": 0, "text": "Answer: cat, dog"}"#);
    let source = study(r#"load("a.jsonl", shuffle_options: true)"#, ", seeds: [1, 2, 3, 4]");
    project.write("a.cider", source.replace("simulated(accuracy: 1)", r#"scripted("r.jsonl")"#));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let results = project.jsonl("out/predictions.jsonl");
    assert_eq!(field(&results, "correct"), json!([true, true, true, true]));
    assert!(results.iter().any(|result| result["prediction"] != "A, C"));
}

#[test]
fn a_tolerance_comes_from_a_row_a_flag_or_load() {
    let table = "question,answer,tolerance\nPi?,3.14,0.05\nE?,2.72,\n";
    let loaded = rows(import("a.csv", table, &[]));
    assert_eq!(field(&loaded, "tolerance"), json!([0.05, null]));
    assert_round_trip(&loaded);
    assert_eq!(
        field(&rows(import("a.csv", table, &["--tolerance", "0.1"])), "tolerance"),
        json!([0.1, 0.1])
    );
    for bad in ["-0.1", "1", "NaN"] {
        import("a.csv", table, &["--tolerance", bad]).exits(2).says("at least 0 and below 1");
    }
    import("a.csv", table.replace("0.05", "5%"), &[]).fails_with("a.csv:2").says("0.01 for 1%");
    let project = Project::new().file("a.csv", table);
    project.write("a.cider", study(r#"load("a.csv", tolerance: 5)"#, ""));
    project.run(["check", "a.cider"]).fails_with("`tolerance` is 5");
}

#[test]
fn a_decimal_comma_is_refused_until_it_is_settled() {
    let file = |answers: &[Value]| {
        json_lines(&Vec::from_iter(answers.iter().map(|it| json!({"question": "?", "answer": it}))))
    };
    let clear = ["1,0,0", "3, 5", "1,000", "12,345.5", "(3,4)", "1,2-diol"].map(Value::from);
    assert_eq!(field(&rows(import("a.jsonl", file(&clear), &[])), "answer"), json!(clear));

    let doubtful =
        [json!("1.000"), json!("-2,5 kg"), json!("1.234,5"), json!("1,000"), json!(1.125)];
    let doubtful = file(&doubtful);
    import("a.jsonl", &doubtful, &[]).fails_with("a.jsonl:2").says("may be a decimal mark");
    let converted = rows(import("a.jsonl", &doubtful, &["--decimal", ","]));
    assert_eq!(field(&converted, "answer"), json!(["1000", "-2.5 kg", "1234.5", "1.000", "1.125"]));
    assert_eq!(field(&converted, "answers"), json!(vec!["decimal_comma"; 5]));
    assert_round_trip(&converted);
    assert_eq!(rows(import("b.jsonl", json_lines(&converted), &["--decimal", ","])), converted);
    for (given, kind) in [("number", "decimal_comma"), ("math", "decimal_comma"), ("text", "text")]
    {
        let flags = ["--decimal", ",", "--answers", given];
        assert_eq!(first_row(import("a.jsonl", &doubtful, &flags))["answers"], kind);
    }
    let kept = rows(import("a.jsonl", &doubtful, &["--decimal", "."]));
    assert_eq!(kept[1]["answer"], "-2,5 kg");
    assert_round_trip(&kept);

    let project = Project::new().file("math.csv", "question;answer\nHalf?;1,125\n");
    project.write("a.cider", study(r#"load("math.csv")"#, ""));
    project.run(["check", "a.cider"]).fails_with(r#"`decimal: ","`"#);
    project.write("a.cider", study(r#"load("math.csv", decimal: ",")"#, ""));
    project.run(["check", "a.cider"]).succeeds();
    project.write("a.cider", study(r#"load("math.csv", decimal: "comma")"#, ""));
    project.run(["check", "a.cider"]).fails_with("not a decimal mark");
}

#[test]
fn under_a_decimal_comma_a_reply_may_use_either_mark() {
    let replies = [("1", "2,5"), ("2", "2.5"), ("3", "1.500"), ("4", "25")].map(|(task, answer)| {
        json!({"task": task, "agent": 0, "turn": 0, "text": format!("Answer: {answer}")})
    });
    let project = Project::new()
        .file("a.csv", "question;answer\nOne?;2,5\nTwo?;2,5\nThree?;1500\nFour?;2,5\n")
        .file("r.jsonl", json_lines(&replies));
    let source = study(r#"load("a.csv", decimal: ",")"#, "");
    project.write("a.cider", source.replace("simulated(accuracy: 1)", r#"scripted("r.jsonl")"#));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let results = project.jsonl("out/predictions.jsonl");
    assert_eq!(field(&results, "correct"), json!([true, true, true, false]));
}

#[test]
fn a_maths_benchmark_is_compared_as_maths() {
    let datasets = ["math500", "MATH", "aime_2025", "gsm8k", "aftermath"];
    let file = json_lines(
        &datasets.map(|name| json!({"dataset": name, "question": "?", "answer": "3, 1"})),
    );
    let loaded = rows(import("a.jsonl", &file, &[]));
    assert_eq!(field(&loaded, "answers"), json!(["math", "math", "math", "math", null]));
    assert_round_trip(&rows(import("a.jsonl", &file, &["--answers", "auto"])));
    let roots = json!({"problem": "Roots?", "answer": "1,3", "unique_id": "x"}).to_string();
    assert_has(
        &first_row(import("a.jsonl", roots, &[])),
        &json!({"answer": "1,3", "answers": "math"}),
    );
}

#[test]
fn a_pasted_or_oddly_saved_file_is_read_or_its_fault_is_named() {
    let lines = json_lines(&[json!({"question": "One?"}), json!({"question": "Two?"})]);
    assert_eq!(
        rows(import("a.jsonl", lines.replace('\n', "\r"), &[])),
        rows(import("a.jsonl", &lines, &[]))
    );
    import("a.jsonl", format!("```json\n{lines}```\n"), &[]).fails_with("Markdown code fence");
    import("a.csv", "Here it is:\n```\nquestion\nOne?\n```\n", &[])
        .fails_with("a.csv:2")
        .says("fence");
    import("a.csv", "question\n\"Run:\n```\nls\n```\"\n", &[]).succeeds();
    import("a.json", format!("// Two rows\n{lines}"), &[]).fails_with("opens with a comment");
}

#[test]
fn an_image_cannot_be_shown() {
    let project = Project::new().file("a.cider", study(r#"load("a.jsonl", show: ["image"])"#, ""));
    let check = |image: Value| {
        project.write(
            "a.jsonl",
            json!({"question": "Who?", "answer": "Al", "image": image}).to_string(),
        );
        project.run(["check", "a.cider"])
    };
    check(json!("al.png")).fails_with("`show` would send that as text");
    check(json!({"bytes": "iVBOR", "path": null})).fails_with("`show` would send that as text");
    check(json!("A man in a hat.")).succeeds();
}

#[test]
#[ignore = "needs ../shared"]
fn each_golden_file_gives_its_right_result() {
    // A file, the proposal if it is refused at first, and then its last row.
    let cases = [
        ("nested-context.json", "question=context,question", json!({"id": "2", "answer": "B"})),
        ("passage-in-text.jsonl", "question=text,question", json!({"answer": "A"})),
        ("premises.jsonl", "question=premises,conclusion", json!({"answer": "True"})),
        ("hidden-profile.json", "", json!({"answer": "B"})),
        ("prefixed-columns.csv", "question=q_text --column choices=q_op1,", json!({"answer": "B"})),
        ("final-answer.jsonl", "", json!({"answer": "42"})),
        ("choices-and-label.jsonl", "", json!({"dataset": "choices-and-label", "id": "birds-1"})),
        ("positional-options.csv", "", json!({"answer": "D"})),
        ("several-right.jsonl", "", json!({"answer": "B", "answers": "several"})),
        ("keyed-by-id.json", "question=contexts,question", json!({"id": "102", "answer": "no"})),
        ("large-float.json", "", json!({"answer": "-6e+25"})),
        ("python-dict-metadata.csv", "", json!({"answer": "Seine"})),
    ];
    for (name, proposal, expected) in cases {
        let content = std::fs::read(shared(&format!("golden/files/{name}"))).unwrap();
        let mut output = import(name, &content, &[]);
        if !proposal.is_empty() {
            output = import(name, &content, &advice(&output.fails_with(proposal)));
        }
        assert_has(rows(output).last().unwrap(), &expected);
    }
}
