use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{
    AnswerKind, CurrentRules, OpenAnswers, Reading, ReadingRules, is_within_tolerance, label,
    prose, text_score,
};

fn canonical(text: &str, choices: &[String]) -> Option<String> {
    CurrentRules.canonical(text, &AnswerKind::of(choices.into()))
}

fn read(text: &str, choices: &[String], cut_off: bool) -> Reading {
    CurrentRules.read(text, &AnswerKind::of(choices.into()), cut_off)
}

fn is_right(reading: &Reading, gold: &str, kind: &AnswerKind) -> bool {
    let graded = reading.in_full.as_ref().or(reading.answer.as_ref());
    graded.is_some_and(|answer| CurrentRules.is_right(answer, gold, kind))
}

#[test]
fn grades_each_kind_of_reply() {
    let cases = [
        include_str!("cases/stated.txt"),
        include_str!("cases/whole.txt"),
        include_str!("cases/concluded.txt"),
    ];
    let mut gold = "";
    let mut kind = AnswerKind::default();
    let mut graded = 0;
    let mut missed = Vec::new();
    for line in cases
        .iter()
        .flat_map(|file| file.lines())
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (mark, text) = line.split_once(' ').unwrap();
        if mark == "=" {
            let (written, form) = text.split_once(" @ ").unwrap_or((text, "auto"));
            gold = written;
            let options = |listed: &str| listed.split(" | ").map(String::from).collect();
            kind = match (OpenAnswers::named(form), form.strip_prefix("several of ")) {
                (Some(answers), _) => AnswerKind::Open(answers),
                (_, Some(listed)) => AnswerKind::Several(options(listed)),
                (None, None) => AnswerKind::Choice(options(form)),
            };
            continue;
        }
        let reading = CurrentRules.read(&text.replace('¶', "\n"), &kind, false);
        graded += 1;
        if is_right(&reading, gold, &kind) != (mark == "+")
            || mark == "?" && reading.answer.is_some()
        {
            missed.push(format!("{line} was read as {:?}", reading.answer));
        }
    }
    assert!(graded > 300 && missed.is_empty(), "{missed:#?}");
}

#[test]
fn prose_says_where_its_closing_lines_start() {
    for end in ["Answer: 4\nConfidence: 0.5", "**Confidence:** 0.5\n\n**Final answer:** 4"] {
        let reading = read(&format!("Two and two.\n\n{end}"), &[], false);
        assert_eq!(reading.rationale[..reading.closing_at.unwrap()].trim(), "Two and two.");
        assert_eq!((reading.answer.as_deref(), reading.confidence), (Some("4"), Some(0.5)));
    }
}

#[test]
fn verdicts_are_read_in_a_graders_words() {
    let verdicts = |texts: [&str; 4]| texts.map(|text| CurrentRules.verdict(text));
    assert_eq!(
        verdicts(["true", "Yes, they agree.", "**Correct**", "Alike.\nVerdict: TRUE"]),
        [Some(true); 4]
    );
    assert_eq!(
        verdicts(["False.", "No", "Incorrect. They differ.", "correct: false"]),
        [Some(false); 4]
    );
    let right = [
        "Both name one river.\n**Final Verdict:** Correct",
        "Reference answer: no\nCandidate answer: no\nDecision: yes",
        "Sure. The candidate's answer is correct, as both give 12.",
        "Verdict: wrong\nOn a second look they agree.\nFinal verdict: correct",
    ];
    assert_eq!(verdicts(right), [Some(true); 4]);
    let wrong = [
        "Yes, I will check it. The response is incorrect.",
        "Yes, I understand the task.\nThe two differ.\nGRADE: INCORRECT",
        "The candidate is not correct. If it said 12, the candidate is right.",
        "No, the candidate is wrong.",
    ];
    assert_eq!(verdicts(wrong), [Some(false); 4]);
    assert_eq!(CurrentRules.verdict("Yes, the candidate is incorrect."), Some(false));
    assert_eq!(CurrentRules.verdict("Is the candidate correct? No."), Some(false));
    let taken_back = [
        "Yes, they differ.",
        "Yes. Wait, no.",
        "It would be wrong to say that the candidate is correct.",
        "Correct.\n\nOn reflection it does not match.",
    ];
    assert_eq!(verdicts(taken_back), [None; 4]);
    let unclear = [
        "Yes, I can grade this. Give me a moment.",
        "Yes. The candidate is wrong.",
        "Verdict: yes\nVerdict: no",
        "I cannot tell whether the candidate is correct.",
    ];
    assert_eq!(verdicts(unclear), [None; 4]);
    assert_eq!(verdicts(["Hard to say.", "Yes\nNo", "No idea", ""]), [None; 4]);
}

#[test]
fn an_example_after_a_reply_does_not_replace_its_fields() {
    let field = |text| CurrentRules.fields(text, &["score"]).map(|fields| fields["score"].clone());
    assert_eq!(field(r#"{"score": 2} A full proof would have got {"score": 5}."#), Some(json!(2)));
    assert_eq!(field(r#"{"score": 2} No, I missed a step. {"score": 5}"#), Some(json!(5)));
}

#[test]
fn a_tolerance_is_a_share_of_the_gold() {
    let is_near = |answer, gold| is_within_tolerance(answer, gold, &AnswerKind::default(), 0.01);
    for (answer, gold) in [
        ("101", "100"),
        ("-99", "-100"),
        ("1.41", r"\sqrt{2}"),
        ("0.333", "1/3"),
        ("3.14", r"\pi"),
        ("1.61 × 10⁻¹⁹", "1.6e-19"),
        ("6.02e23", "6e23"),
        ("about 9.81 m/s^2", "9.8"),
        ("[1.005, 2]", "[1, 2.01]"),
        ("3.01, 5", "3, 5"),
    ] {
        assert!(is_near(answer, gold), "{answer} for {gold}");
    }
    for (answer, gold) in [
        ("101.1", "100"),
        ("0.001", "0"),
        ("100 km", "100 m"),
        ("5, 3.01", "3, 5"),
        ("1.001x", "x"),
    ] {
        assert!(!is_near(answer, gold), "{answer} for {gold}");
    }
}

#[test]
fn one_vote_holds_one_answer() {
    let agree = |one, other, answers| CurrentRules.agree(one, other, &AnswerKind::Open(answers));
    assert!(agree("No, it sinks.", "no", OpenAnswers::Auto));
    assert!(agree("Ida sold 7 kites on Monday.", "7", OpenAnswers::Auto));
    assert!(agree("x = 3 or x = -2", "-2, 3", OpenAnswers::Auto));
    assert!(agree("3, -2", "-2, 3", OpenAnswers::Math));
    assert!(!agree("3, -2", "-2, 3", OpenAnswers::Auto));
    assert!(agree("No, composite", "no", OpenAnswers::Auto));
    assert!(!agree("5 W", "5 kW", OpenAnswers::Auto));
    assert!(!agree("yes, no", "yes, yes", OpenAnswers::Auto));
    assert!(!agree("'AbC'", "'ABC'", OpenAnswers::Auto));
}

fn planets() -> Vec<String> {
    ["Venus", "Mercury", "Mars", "Earth"].map(String::from).into()
}

#[test]
fn equal_values_have_one_readable_spelling() {
    let groups: [(&str, &[&str]); 16] = [
        ("2.5", &["2.50", "5/2", r"2\frac{1}{2}", "$2.50 a day", r"\boxed{\dfrac52}", "x = 2.5"]),
        ("1/3", &[r"\frac{2}{6}", r"$\tfrac13$"]),
        ("-40", &["−40", "-40°C", "-$40"]),
        ("3000000", &["3,000,000", "3e6", r"3 \times 10^{6}", "3 million", r"3,\!000,\!000"]),
        ("new york", &["New  York.", "**New York**", r"\text{New York}"]),
        ("5 march", &["5 March"]),
        ("5sqrt(2)", &[r"5 \sqrt2", "5*sqrt(2)", "5√2", r"5\sqrt{2}\text{ cm}"]),
        ("3pi/2", &[r"\frac{3\pi}{2}", "3π/2"]),
        ("(1, 0.5]", &[r"\left( 1, \frac12 \right]"]),
        ("3, -2", &["3,-2", "x = 3, x = -2"]),
        ("y=2, x=1", &["y = 2, x = 1"]),
        ("2x-y+1=0", &["2x - y + 1 = 0"]),
        ("[100, 200]", &["[100,200]", "[ 100.0, 200 ]"]),
        ("[[1, 2], [3, 4]]", &[r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"]),
        (r#"{"b": ["X"], "a": true}"#, &["{'b': ['X'], 'a': True}"]),
        ("2x", &["2 x", r"2 \cdot x"]),
    ];
    for (expected, spellings) in groups {
        for spelling in spellings.iter().chain([&expected]) {
            assert_eq!(canonical(spelling, &[]).as_deref(), Some(expected), "{spelling}");
        }
    }
}

#[test]
fn labels_go_on_after_z() {
    assert_eq!([0, 25, 26, 701].map(label), ["A", "Z", "AA", "ZZ"]);
    let choices: Vec<String> = (0..30).map(|number| format!("item {number}")).collect();
    assert_eq!(canonical("item 27", &choices).as_deref(), Some("AB"));
    assert_eq!(canonical("(AB)", &choices).as_deref(), Some("AB"));
}

#[test]
fn a_unit_is_not_dropped_to_match_a_choice() {
    let choices = ["5 m", "7 m"].map(String::from);
    assert_eq!(canonical("5", &choices).as_deref(), Some("A"));
    assert_eq!(canonical("5 km", &choices), None);
}

#[test]
fn reads_every_part_of_a_json_reply() {
    let text = r#"<think>Mars?</think>{"Answer": "mercury", "confidence": "85%", "rationale": "It is "near".\n\u00e9 \frac"}"#;
    let expected = Reading {
        answer: Some("B".into()),
        written: Some("mercury".into()),
        confidence: Some(0.85),
        rationale: "It is \"near\".\né \\frac".into(),
        ..Reading::default()
    };
    assert_eq!(read(text, &planets(), false), expected);
}

#[test]
fn confidence_in_prose_is_the_writers_own_and_read_whole() {
    let cases = [
        ("Confidence: 0,85", Some(0.85)),
        ("Confidence: 1e-3", Some(0.001)),
        ("Confidence: 9 (out of 10)", Some(0.9)),
        ("Confidence: 4 of 5", Some(0.8)),
        ("Confidence: 9 on a scale of 1 to 10", Some(0.9)),
        ("Confidence:\n0.8", Some(0.8)),
        ("Confidence - 0.6", Some(0.6)),
        ("Confidence: ~0.6", Some(0.6)),
        ("Confidence in my answer: 0.6", Some(0.6)),
        ("Confidence: 0.9\n\nAgent 2 had confidence 0.3.", Some(0.9)),
        ("Confidence: 0.9\nI am not 100% sure.", Some(0.9)),
        ("I am 90% sure.", Some(0.9)),
        ("I am not 100% sure.", None),
        ("Agent 1 has confidence 0.2.", None),
        ("Confidence: 0.2\nConfidence: high", None),
        ("Confidence: 70-80%", None),
    ];
    for (ending, expected) in cases {
        let reading = read(&format!("Answer: 4\n{ending}"), &[], false);
        assert_eq!(reading.confidence, expected, "{ending}");
    }
}

#[test]
fn confidence_is_scaled_or_refused() {
    let cases = [
        ("85", Some(0.85)),
        ("8.5", None),
        ("8", None),
        ("1", Some(1.0)),
        ("\"3/4\"", Some(0.75)),
        ("140", None),
        ("-1", None),
    ];
    for (written, expected) in cases {
        let text = format!(r#"{{"answer": 1, "confidence": {written}}}"#);
        assert_eq!(read(&text, &[], false).confidence, expected, "{written}");
    }
    assert_eq!(read("Answer: 3\n**Confidence:** 70%", &[], false).confidence, Some(0.7));
    for stated in ["(1-10): 9", "(out of 5): 4.5", "(0-100): 90", "(0 to 1): 0.9", "(1-10): 90%"] {
        assert_eq!(
            read(&format!("Confidence {stated}"), &[], false).confidence,
            Some(0.9),
            "{stated}"
        );
    }
}

#[test]
fn never_guesses() {
    let hedges = ["I think so.", "Answer: B or C", "It is not Mars.", "A. Venus\nB. Mercury"];
    for text in hedges.into_iter().chain([r#"{"rationale": "The answer is B."}"#]) {
        assert_eq!(read(text, &planets(), false).answer, None, "{text}");
    }
    for text in
        ["The answer is 12", r#"{"answer": 12"#, r#"{"answer": "12"#, r#"{"answer": [1, 2,"#]
    {
        assert_eq!(read(text, &[], true).answer, None, "{text}");
    }
}

#[test]
fn an_answer_that_a_reply_only_quotes_or_rejects_is_not_its_own() {
    let cases = [
        ("Answer: B\nThe incorrect answer is C.", Some("B")),
        ("Final answer: B\n\nA common wrong answer is A.", Some("B")),
        ("My answer is B. Agent 2 says the answer is A, which is wrong.", Some("B")),
        ("Answer: B. Agent 3's answer is C.", Some("B")),
        ("I agree with Agent 2's answer: A", Some("A")),
        ("Agent 2 says so, and the answer is A.", Some("A")),
        ("Agent 1 claims that the answer is D.", None),
        ("B) Mercury", Some("B")),
        ("B) Mars", None),
    ];
    for (text, expected) in cases {
        assert_eq!(read(text, &planets(), false).answer.as_deref(), expected, "{text}");
    }
    let germs = ["T cells", "Yeast", "E. coli", "Mould", "Algae"].map(String::from);
    let reading = read(r#"{"answer": "E. coli infection"}"#, &germs, false);
    assert_ne!(reading.answer.as_deref(), Some("E"));
}

#[test]
fn an_unclosed_formula_is_unreadable() {
    assert_eq!(read(r"Halving gives \boxed{\sqrt{7", &[], false).answer, None);
}

#[test]
fn names_keep_their_numbers_and_initials() {
    for name in ["Apollo 13", "G. Stanley Hall", "4 July 1776", "Treaty of Paris of 1783"] {
        for text in [json!({ "answer": name }).to_string(), format!("The answer is {name}.")] {
            assert_eq!(read(&text, &[], false).answer, Some(name.to_lowercase()), "{text}");
        }
    }
}

#[test]
fn a_cut_off_list_keeps_its_complete_elements() {
    let fields = CurrentRules.fields(r#"{"x": 1} then {"Facts": ["one", "two", "thr"#, &["facts"]);
    assert_eq!(fields.map(Value::from), Some(json!({ "facts": ["one", "two"] })));
    assert_eq!(CurrentRules.fields(r#"{"x": 1}"#, &["facts"]), None);
}

#[test]
fn numbers_are_parsed_with_their_trimmings() {
    let parsed = ["1,200 km", "3/4", "-1/3", "1/0", "many"].map(|text| CurrentRules.number(text));
    assert_eq!(parsed, [Some(1200.0), Some(0.75), Some(-1.0 / 3.0), None, None]);
}

#[test]
fn repetitive_replies_are_unreadable_without_overflow() {
    for piece in [
        "{",
        "{\"a\":",
        "[",
        "\\boxed{",
        "\\frac{",
        "<think>",
        "{\"",
        "answer is ",
        "(",
        "{a:\"\" ",
    ] {
        let text = piece.repeat(200_000 / piece.len());
        assert_eq!(read(&text, &planets(), false).answer, None, "{piece}");
        assert_eq!(read(&text, &[], true).answer, None, "{piece}");
    }
}

#[test]
fn text_scores_count_overlap() {
    assert_eq!(text_score::em("The U.S.A.", "usa"), 1.0);
    assert_eq!(text_score::f1("red fox", "red hen"), 0.5);
    assert_eq!(text_score::rouge_l("b a", "a b"), 0.5);
    assert_eq!(text_score::rouge2("b a", "a b"), 0.0);
}

fn messy_text() -> impl Strategy<Value = String> {
    let pieces = r#"\\frac|\\sqrt|\\boxed|\\text|\\u00|answer is |\{"answer": |</?think>|yes| or "#;
    let pattern =
        format!(r#"({pieces}|[-0-9]|[ABxe ]|[\[\]{{}}()"'\\,.:=^*/$\n]|[é√π−İ]){{0,14}}"#);
    proptest::string::string_regex(&pattern).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases.max(2000),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_is_read_is_canonical(text in messy_text(), cut_off: bool) {
        for choices in [Vec::new(), planets()] {
            let answers = [canonical(&text, &choices), read(&text, &choices, cut_off).answer];
            for answer in answers.into_iter().flatten() {
                prop_assert_eq!(canonical(&answer, &choices), Some(answer));
            }
        }
    }

    #[test]
    fn a_reply_cut_anywhere_gives_a_confidence_in_range(
        parts in proptest::collection::vec(prop_oneof![messy_text(), "(?s).{0,6}"], 4),
        end: proptest::sample::Index,
    ) {
        let [before, answer, confidence, after] = &parts[..] else { unreachable!() };
        let text = format!(r#"{before}{{"answer": "{answer}", "confidence": {confidence}}}{after}"#);
        let text = &text[..text.floor_char_boundary(end.index(text.len() + 1))];
        for choices in [Vec::new(), planets(), parts.clone()] {
            let confidence = read(text, &choices, true).confidence;
            prop_assert!(confidence.is_none_or(|share| (0.0..=1.0).contains(&share)));
        }
    }

    #[test]
    fn valid_json_keeps_its_answer_and_rationale(answer: i32, rationale in messy_text()) {
        let rationale = rationale.replace("think>", "think ");
        let text = json!({ "rationale": rationale, "answer": answer }).to_string();
        let reading = read(&text, &[], false);
        prop_assert_eq!((reading.answer, reading.rationale), (Some(answer.to_string()), rationale));
    }

    #[test]
    fn a_gold_that_is_read_equals_itself(gold in messy_text(), word in "[A-Za-z ]{0,9}") {
        let gold = format!("{word} {gold}");
        for answers in [OpenAnswers::Auto, OpenAnswers::Math, OpenAnswers::Text, OpenAnswers::Exact] {
            let kind = AnswerKind::Open(answers);
            if let Some(found) = prose::in_field(&gold, &kind) {
                let graded = found.canonical.graded();
                prop_assert!(CurrentRules.is_right(&graded, &gold, &kind), "{answers:?} read {graded:?}");
            }
        }
    }

    #[test]
    fn lists_are_equal_only_part_by_part(
        gold in proptest::collection::vec("yes|no|[0-9]|[A-D]|'[xX] ?'", 1..4),
        answer in proptest::collection::vec("yes|no|[01]|[AB]|'[xX] ?'", 1..4),
    ) {
        for (parts, expected) in [(&gold, true), (&answer, answer == gold)] {
            let reading = read(&format!("Answer: {}\nConfidence: 0.5", parts.join(", ")), &[], false);
            prop_assert_eq!(is_right(&reading, &gold.join(", "), &AnswerKind::default()), expected, "{:?}", parts);
        }
    }

    #[test]
    fn fractions_are_equal_when_their_values_are(top in -99..99, bottom in 1..99, factor in 1..9) {
        let scaled = format!(r"\frac{{{}}}{{{}}}", top * factor, bottom * factor);
        let spelled = canonical(&format!("{top}/{bottom}"), &[]);
        prop_assert_eq!(&canonical(&scaled, &[]), &spelled);
        prop_assert_ne!(canonical(&format!("{}/{bottom}", top + 1), &[]), spelled);
    }
}

fn shared(path: &str) -> Vec<Value> {
    let path = format!("{}/../shared/{path}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The reading of a reply to a common row, and whether it is right.
fn grade(task: &Value, reply: &Value) -> (Reading, bool) {
    let choices: Vec<String> = serde_json::from_value(task["choices"].clone()).unwrap_or_default();
    let is_maths = task["dataset"].as_str().is_some_and(|name| name.starts_with("math"));
    let kind = if is_maths { AnswerKind::Open(OpenAnswers::Math) } else { AnswerKind::of(choices) };
    let cut_off = reply["finish_reason"] == "length";
    let reading = CurrentRules.read(reply["text"].as_str().unwrap(), &kind, cut_off);
    let correct = is_right(&reading, task["answer"].as_str().unwrap(), &kind);
    (reading, correct)
}

#[test]
#[ignore = "needs ../shared"]
fn grades_every_golden_case() {
    let mut missed = Vec::new();
    for case in ["golden/grading.jsonl", "golden/grading-2.jsonl", "golden/grading-3.jsonl"]
        .into_iter()
        .flat_map(shared)
    {
        let (reading, correct) = grade(&case["task"], &case);
        if case["correct"] != correct
            || case.get("answer").is_some_and(|answer| *answer != json!(reading.answer))
        {
            missed.push(format!("{} read as {:?}", case["text"], reading.answer));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
#[ignore = "needs ../shared"]
fn reads_a_small_models_replies_as_labelled() {
    let cases = shared("golden/replies-real.jsonl");
    let agrees = |case: &&Value| {
        let (reading, _) = grade(&case["task"], case);
        case["answer"] == json!(reading.answer) && case["confidence"].as_f64() == reading.confidence
    };
    let agreed = cases.iter().filter(agrees).count();
    println!("{agreed} of {}", cases.len());
    assert!(agreed * 100 >= cases.len() * 85);
}

#[test]
#[ignore = "needs ../shared"]
fn agrees_with_publishers_marks() {
    let mut agreed = 0;
    let mut total = 0;
    for folder in ["gsm8k-openai", "gsm8k-zeroeval", "math500-zeroeval", "mmlu-pro"] {
        let file = |name| shared(&format!("datasets/recorded/{folder}/{name}.jsonl"));
        let tasks = file("tasks");
        for (reply, mark) in file("replies").iter().zip(file("marks")) {
            assert_eq!((&reply["task"], &reply["agent"]), (&mark["task"], &mark["agent"]));
            let task = tasks.iter().find(|task| task["id"] == reply["task"]).unwrap();
            let (reading, correct) = grade(task, reply);
            total += 1;
            if mark["correct"] == correct {
                agreed += 1;
            } else {
                println!("{folder} {mark} was read as {:?}", reading.answer);
            }
        }
    }
    println!("{agreed} of {total}");
    assert!(agreed >= 2461 && total == 2470);
}

#[test]
#[ignore = "needs ../shared"]
fn math500_golds_equal_themselves_however_they_are_stated() {
    for task in shared("datasets/math500/test.jsonl") {
        let gold = task["answer"].as_str().unwrap();
        let stated = [format!(r"So $\boxed{{{gold}}}$."), format!("The answer is ${gold}$.")];
        for text in stated.into_iter().chain([json!({ "answer": gold }).to_string()]) {
            assert!(grade(&task, &json!({ "text": text })).1, "{text}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn text_scores_match_the_reference_packages() {
    use crate::answer::text_score::*;
    let names = ["em", "f1", "rouge1", "rouge2", "rougeL", "bleu1", "bleu4"];
    for case in shared("golden/text-metrics.jsonl") {
        for (name, score) in names.into_iter().zip([em, f1, rouge1, rouge2, rouge_l, bleu1, bleu4])
        {
            let references = case["aliases"].as_array().unwrap().iter().chain([&case["answer"]]);
            let prediction = case["prediction"].as_str().unwrap();
            let best = references
                .map(|reference| score(prediction, reference.as_str().unwrap()))
                .fold(0.0, f64::max);
            assert!((best - case[name].as_f64().unwrap()).abs() < 1e-9, "{name} of {case}");
        }
    }
}
