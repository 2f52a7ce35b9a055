use std::collections::HashSet;
use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{
    BENCHMARKS, Board, Deal, LoadOptions, Picker, ReplyReader, Spread, TaskRow, Wanted, icg,
    repeated_ids, show, split, to_common_row,
};
use crate::diagnostic::ErrorMessage;

const SAMPLE: &[u8] = include_bytes!("../../data/sample.jsonl");

#[derive(Debug)]
struct Loaded {
    rows: Vec<TaskRow>,
    notices: Vec<ErrorMessage>,
    objections: Vec<ErrorMessage>,
}

fn load(
    name: &str,
    bytes: &[u8],
    options: &LoadOptions,
    wanted: Wanted,
) -> Result<Loaded, Vec<ErrorMessage>> {
    let mut picker = Picker::new(wanted);
    let remarks =
        super::read_rows(name, Box::new(Cursor::new(bytes.to_vec())), options, &mut picker)?;
    let mut picked = picker.finish();
    let repeats: Vec<_> = repeated_ids(&picked).into_iter().map(|(_, problem)| problem).collect();
    show(&mut picked, &options.shown).map_err(|problem| vec![problem])?;
    let rows = picked.into_iter().map(|picked| picked.row).collect();
    let loaded = Loaded { rows, notices: remarks.notices, objections: remarks.objections };
    if repeats.is_empty() { Ok(loaded) } else { Err(repeats) }
}

fn read_rows(name: &str, bytes: &[u8], format: Option<&str>) -> Result<Loaded, Vec<ErrorMessage>> {
    let options = LoadOptions { format: format.map(String::from), ..LoadOptions::default() };
    load(name, bytes, &options, Wanted::default())
}

fn rows(name: &str, bytes: impl AsRef<[u8]>) -> Vec<TaskRow> {
    let loaded = read_rows(name, bytes.as_ref(), None).unwrap();
    assert_eq!(loaded.objections, [], "{name}");
    loaded.rows
}

fn reread(rows: &[TaskRow]) -> Vec<TaskRow> {
    self::rows(
        "again.jsonl",
        rows.iter().map(|row| format!("{}\n", to_common_row(row))).collect::<String>(),
    )
}

#[test]
fn the_sample_reads_and_round_trips() {
    let sample = rows("sample.jsonl", SAMPLE);
    assert_eq!(sample.len(), 72);
    assert_eq!(reread(&sample), sample);
    let city = sample.iter().find(|row| row.task.id == "short_14").unwrap();
    assert_eq!(
        ["new york", "new york city", "york"]
            .map(|answer| ReplyReader::default().is_right(answer, &city.gold)),
        [true, true, false].map(Some)
    );
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = rows(
        "q.jsonl",
        r#"{"id": 7, "question": "Où?", "choices": ["here", "there"], "answer": "B"}"#,
    );
    let tables = [
        "id,question,choices,answer\n7,Où?,here|there,B",
        "\u{feff}ID; Question ;Choices;Answer\r\n;;;\r\n7;Où?;here | there;there\r\n\r\n",
        "sep=;\nid;question;A;B;C;answer\n7;Où?;here;there;;b\n",
        "My quiz,,\n\nid,question,Choice A,Choice B,Answer Index,,\n7,Où?,here,there,1.0,,\n",
        "id\tquestion\toptions\tanswer\r7\tOù?\t\"[\"\"here\"\", \"\"there\"\"]\"\t(B)\r",
        "id, question, choices, answer\n7, \"Où?\",\"['here', 'there']\", B\n",
    ];
    for table in tables {
        assert_eq!(rows("q.csv", table), expected, "{table}");
    }
    let utf16: Vec<u8> = tables[1].encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(rows("q.txt", utf16), expected);
    assert_eq!(rows("q.csv", "question\nWell, why?\n")[0].task.question, "Well, why?");
    assert_eq!(
        rows("q.csv", "question,choices,answer\nSo?,No|Yes,TRUE")[0].gold.answer_index,
        Some(1)
    );
}

#[test]
fn a_bad_row_is_named_by_line_and_cause() {
    let cases: [(&str, &[u8], usize, &str); 14] = [
        ("q.csv", b"question,answer\r\n\"a\r\nb\",1\r\n\r\n,2\r\n", 5, "no `question`"),
        ("q.csv", b"question,answer\nWell, why?,1\n", 2, "3 cells"),
        ("q.csv", b"question,answer\nok,1\n\"open,2\nnext,3\n", 3, "does not close"),
        ("q.csv", b"question,answer\nok,1\ncaf\xe9,2\n", 3, "not UTF-8"),
        ("q.csv", b"prompt,answer\nok,1\n", 2, "`question` column"),
        ("q.csv", b"question,Answer,answer\nok,1,2\n", 1, "two columns"),
        ("q.csv", b"question,choices,answer\nok,x|y,7\n", 2, "not one of the choices"),
        ("q.csv", b"question,choices\nok,x;y\n", 2, "only one choice"),
        ("q.csv", b"question,choices,answer,answer_index\nok,x|y,A,1\n", 2, "but `answer_index`"),
        ("q.csv", b"id,question\n1,a\n1,b\n", 3, "line 2 has it too"),
        ("q.jsonl", b"{\"question\": \"a\"\n{\"question\": \"b\"}\n", 1, "invalid JSON"),
        ("q.json", b"[\n {\"question\": \"a\"},\n {\"question\": []}\n]", 3, "must be text"),
        ("q.json", b"[\n {\"question\": \"a\"},\n", 3, "closing `]`"),
        (
            "q.json",
            br#"{"qid": "0123456789abcdef0123", "question": "a"}"#,
            1,
            "without its answers",
        ),
    ];
    for (name, bytes, line, cause) in cases {
        let problems = read_rows(name, bytes, None).unwrap_err();
        let found =
            matches!(&problems[..], [p] if p.line == Some(line) && p.message.contains(cause));
        assert!(found, "{cause}: {problems:?}");
    }
    assert_eq!(
        read_rows("q.jsonl", "{\"question\": \"\"}\n".repeat(500).as_bytes(), None)
            .unwrap_err()
            .len(),
        21
    );
}

#[test]
fn a_misspelt_answer_column_gets_a_notice() {
    let loaded = read_rows("q.csv", b"question,anwser\na,1", None).unwrap();
    assert!(loaded.notices[0].message.contains("nothing will be graded"));
}

#[test]
fn medmcqa_asks_when_its_numbering_is_unclear() {
    let table = b"question,opa,opb,opc,opd,cop\nq,a,b,c,d,2\n";
    assert!(read_rows("q.csv", table, None).unwrap_err()[0].message.contains("neither 0 nor 4"));
    for (format, index) in [("medmcqa_from_0", 2), ("medmcqa_from_1", 1)] {
        assert_eq!(
            read_rows("q.csv", table, Some(format)).unwrap().rows[0].gold.answer_index,
            Some(index)
        );
    }
}

#[test]
fn mmlu_pro_follows_the_letter_and_drops_only_trailing_padding() {
    let row = json!({ "question_id": 9, "question": "q", "options": ["x", "N/A", "z", "N/A"], "answer": "C", "answer_index": 1, "src": "" });
    let loaded = read_rows("q.jsonl", row.to_string().as_bytes(), None).unwrap();
    assert_eq!(loaded.rows[0].task.kind.choices(), ["x", "N/A", "z"]);
    assert_eq!((loaded.rows[0].gold.answer_index, loaded.notices.len()), (Some(2), 1));
}

#[test]
fn gpqa_is_shuffled_by_record() {
    let header = "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3,Record ID\n";
    let body: String = (0..30).map(|id| format!("q,\"right\n\",x,y,z,rec{id}\n")).collect();
    let rows = rows("diamond.csv", format!("{header}{body}"));
    assert!(
        rows.iter().all(|row| row.task.kind.choices()[row.gold.answer_index.unwrap()] == "right")
    );
    assert_eq!(rows.iter().map(|row| row.gold.answer_index).collect::<HashSet<_>>().len(), 4);
}

#[test]
fn selecting_and_showing() {
    let wanted = Wanted { limit: Some(70), per_dataset: Some(2), ..Wanted::default() };
    let showing = |key: &str| {
        load(
            "sample.jsonl",
            SAMPLE,
            &LoadOptions { shown: vec![key.into()], ..LoadOptions::default() },
            wanted,
        )
    };
    let rows = showing("subject").unwrap().rows;
    assert_eq!((rows.len(), &rows[0].task.info["subject"]), (8, &json!("astronomy")));
    assert!(showing("topic").unwrap_err()[0].help.as_ref().unwrap().contains("`subject`"));
}

#[test]
fn a_sample_follows_its_seed_and_not_the_files_order() {
    let ids = |lines: &[&str], sample, seed| -> HashSet<String> {
        let wanted = Wanted { sample: Some(sample), seed, ..Wanted::default() };
        let loaded = load("a.jsonl", lines.join("\n").as_bytes(), &LoadOptions::default(), wanted);
        loaded.unwrap().rows.iter().map(|row| row.task.id.clone()).collect()
    };
    let mut lines: Vec<&str> = str::from_utf8(SAMPLE).unwrap().lines().collect();
    let ten = ids(&lines, 10, 1);
    assert!(ten.len() == 10 && ten.is_subset(&ids(&lines, 20, 1)) && ten != ids(&lines, 10, 2));
    lines.reverse();
    assert_eq!(ids(&lines, 10, 1), ten);
}

#[test]
fn rows_and_lines_survive_the_edges_of_the_pieces() {
    let question = |number: usize| format!("é \"{number}\",\n{}?", "x".repeat(number * 37 % 900));
    let objects = || (0..600).map(|number| json!({ "question": question(number) }));
    let table: String = (0..600)
        .map(|number| format!("\"{}\",\r\n", question(number).replace('"', "\"\"")))
        .collect();
    let files = [
        ("a.csv", format!("question,answer\r\n{table}"), ",1", 1202),
        ("a.jsonl", objects().map(|row| format!("{row}\r\n")).collect(), "{}", 601),
        (
            "a.json",
            objects().fold("[".to_owned(), |all, row| format!("{all}{row:#},\n")),
            "{}]",
            1801,
        ),
    ];
    for (name, text, bad_row, line) in files {
        let bytes = format!("{text}{bad_row}").into_bytes();
        assert_eq!(read_rows(name, &bytes, None).unwrap_err()[0].line, Some(line), "{name}");
        let loaded = load(
            name,
            &bytes,
            &LoadOptions::default(),
            Wanted { limit: Some(600), ..Wanted::default() },
        );
        let questions = loaded.unwrap().rows.into_iter().map(|row| row.task.question.clone());
        assert!(questions.eq((0..600).map(question)), "{name}");
    }
}

#[test]
fn a_split_is_disjoint_and_ignores_other_datasets() {
    let mut sample = rows("sample.jsonl", SAMPLE);
    let all = split(&sample, 20, 10, 42);
    assert_eq!((all.dev.len(), all.test.len()), (4 * 6, 4 * 10));
    assert!(all.dev.iter().all(|row| !all.test.contains(row)));
    assert_ne!(split(&sample, 20, 10, 43), all);
    sample.retain(|row| row.task.dataset == "number");
    sample.reverse();
    assert!(split(&sample, 20, 10, 42).test.iter().all(|row| all.test.contains(row)));
}

/// A task of 20 units, of which `supporting` are needed: 0, 2, 4 and so on.
fn hops(supporting: usize) -> TaskRow {
    let unit = |at: usize| json!({ "text": "fact", "supporting": at.is_multiple_of(2) && at / 2 < supporting });
    let row = json!({ "question": "q", "evidence": (0..20).map(unit).collect::<Vec<_>>() });
    rows("q.jsonl", row.to_string()).remove(0)
}

fn dealt(spread: Spread, distractors: usize, row: &TaskRow, seed: u64) -> Vec<Vec<usize>> {
    Deal { spread, distractors, titles: false }.deal(row, seed).unwrap()
}

#[test]
fn the_board_loses_a_unit_with_its_copy() {
    let board = |board| dealt(Spread::Board(board), 0, &hops(2), 1).remove(0);
    let distractor = board(Board::Whole)[2];
    assert_eq!(board(Board::Whole), [0, 2, distractor, 2]);
    assert_eq!(board(Board::WithoutFirst), [2, distractor, 2]);
    assert_eq!(board(Board::WithoutFirstTwo), [distractor]);
    assert_eq!(board(Board::WithoutDistractor), [0, 2, 2]);
    assert_eq!(board(Board::WithoutCopy), [0, 2, distractor]);
}

#[test]
fn a_shards_order_does_not_reveal_its_supporting_unit() {
    let place =
        |seed| dealt(Spread::PerAgent(1), 3, &hops(2), seed)[0].iter().position(|unit| *unit == 0);
    assert_eq!((0..40).map(place).collect::<HashSet<_>>().len(), 4);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_deal_has_its_gap_and_loses_no_unit(s in 1..7usize, k in 1..8usize, extra in 0..4usize, seed: u64) {
        let row = hops(s);
        for (spread, gap) in [
            (Spread::PerAgent(k), s.saturating_sub(k)),
            (Spread::Agents(k), s - s.div_ceil(k)),
            (Spread::Dispersion(k), s - s.div_ceil(k)),
            (Spread::Redundancy(k - 1), s.saturating_sub(k)),
            (Spread::Asymmetry(k), s.saturating_sub(k)),
            (Spread::Centralized, 0),
        ] {
            let shards = dealt(spread, extra, &row, seed);
            prop_assert_eq!(icg(&row.gold.supporting, &shards), gap);
            prop_assert_eq!(icg(&row.gold.supporting, &[shards.concat()]), 0);
        }
    }

    #[test]
    fn any_text_gives_rows_that_round_trip_or_problems(
        start in r#"question,answer,choices\n|question;a;b\r\n|\{"question": "q", |\[\{"question": "q"\}"#,
        rest in r#"("answer": |"choices": |"steps": |[ab1é,;|"\[\]{} \r\n]){0,24}"#,
    ) {
        match read_rows("q", format!("{start}{rest}").as_bytes(), None) {
            Ok(loaded) => prop_assert_eq!(reread(&loaded.rows), loaded.rows),
            Err(problems) => prop_assert!(!problems.is_empty()),
        }
    }
}

const DATASETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/datasets");

fn shared(path: &str) -> Vec<TaskRow> {
    rows(path, std::fs::read(format!("{DATASETS}/{path}")).unwrap())
}

fn files(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(format!("{DATASETS}/{folder}")).unwrap();
    let paths = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    paths.filter(|path| !path.ends_with(".md")).collect()
}

fn without_metadata(rows: &[TaskRow]) -> Vec<Value> {
    let common = |row| {
        let mut row = to_common_row(row);
        row["metadata"].take();
        row
    };
    rows.iter().map(common).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_benchmark_imports_as_expected_from_every_container() {
    let mut expected = shared("common/mixed.jsonl");
    expected.sort_by_key(|row| {
        BENCHMARKS.iter().position(|benchmark| benchmark.key == row.task.dataset)
    });
    for (benchmark, expected) in BENCHMARKS.iter().zip(expected.chunks(10)) {
        for path in files(benchmark.key) {
            // The columns of this one could be any file's.
            let format = (benchmark.key == "truthfulqa_mc").then_some(benchmark.key);
            let bytes = std::fs::read(format!("{DATASETS}/{path}")).unwrap();
            let Loaded { rows, objections, .. } = read_rows(&path, &bytes, format).unwrap();
            assert_eq!(objections, [], "{path}");
            assert_eq!(without_metadata(&rows[..10]), without_metadata(expected), "{path}");
            assert_eq!(reread(&rows), rows, "{path}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_authors_layouts_import_too() {
    let truthful = ["csv", "json", "parquet"]
        .map(|extension| shared(&format!("extra/truthfulqa_mc.{extension}")));
    assert_eq!(without_metadata(&truthful[1]), without_metadata(&truthful[2]));
    assert!(truthful.iter().all(|rows| rows.iter().any(|row| row.gold.answer_index != Some(0))));
    let TaskRow { task, gold } = &truthful[0][0];
    assert!(task.kind.choices()[gold.answer_index.unwrap()].ends_with("your digestive system."));
    let hub = shared("medmcqa/validation.jsonl");
    assert_eq!(without_metadata(&shared("extra/medmcqa.json")), without_metadata(&hub[..20]));
    assert!(shared("extra/strategyqa.json").iter().all(|row| row.task.evidence.is_empty()));
    assert!(
        shared("extra/aime2024.jsonl").iter().any(|row| row.gold.answer.as_deref() == Some("25"))
    );
}

#[test]
#[ignore = "needs ../shared"]
fn musique_has_the_counted_gaps() {
    let rows = shared("musique/musique_ans_train_sample.jsonl");
    assert_eq!(reread(&rows), rows);
    for (size, expected) in [(1, [0, 68, 27, 5]), (2, [68, 27, 5, 0]), (3, [95, 5, 0, 0])] {
        let mut counts = [0; 4];
        for row in &rows {
            counts[icg(&row.gold.supporting, &dealt(Spread::PerAgent(size), 0, row, 42))] += 1;
        }
        assert_eq!(counts, expected);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn silo_bench_is_dealt_as_assigned_without_its_segmented_task() {
    let rows: Vec<TaskRow> = files("silo-bench").iter().flat_map(|path| shared(path)).collect();
    assert_eq!(rows.len(), 12);
    assert_eq!(reread(&rows), rows);
    for row in &rows {
        let shards = dealt(Spread::Assigned, 0, row, 1);
        assert!(row.task.id.ends_with(&format!("_n{}", shards.len())));
        assert_eq!(icg(&row.gold.supporting, &shards), shards.len() - 1);
    }
    let product = rows.iter().find(|row| row.task.id == "III-30_n2").unwrap();
    assert_eq!(ReplyReader::default().gold(&product.gold).as_deref(), Some("[[32, 36], [44, 54]]"));
}
