//! Published layouts that are only a mapping of columns.

use serde_json::Value;

use super::cell::Cells;
use super::columns::find;
use super::mask::Mask;
use super::{Columns, cell, choices, names};
use crate::answer::OpenAnswers;
use crate::answer::OpenAnswers::{Long, Math};

pub struct PublishedLayout {
    /// As `--column` takes them, separated by spaces.
    mapping: &'static str,
    /// The columns that a record must have besides the mapped ones, separated by spaces.
    other_columns: &'static str,
    /// A column that must hold a certain kind of value.
    test: Option<(&'static str, ValueTest)>,
    pub answers: Option<OpenAnswers>,
    /// The choices of every task, if the file does not list them.
    pub choices: &'static [&'static str],
    /// Paths to long texts that the benchmark is asked without, separated by spaces.
    pub left_out: &'static str,
    /// Columns of documents that are left out, as is usual for this benchmark.
    pub documents: &'static [&'static str],
}

type ValueTest = fn(&Value) -> bool;

const fn layout(mapping: &'static str, other_columns: &'static str) -> PublishedLayout {
    PublishedLayout {
        mapping,
        other_columns,
        test: None,
        answers: None,
        choices: &[],
        left_out: "",
        documents: &[],
    }
}

impl PublishedLayout {
    const fn only_if(self, column: &'static str, test: ValueTest) -> Self {
        Self { test: Some((column, test)), ..self }
    }

    const fn omitting(self, documents: &'static [&'static str]) -> Self {
        Self { documents, ..self }
    }

    const fn leaving_out(self, left_out: &'static str) -> Self {
        Self { left_out, ..self }
    }

    const fn with_answers(self, answers: OpenAnswers) -> Self {
        Self { answers: Some(answers), ..self }
    }

    const fn with_choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }
}

/// The first that fits is taken. A table with no header has the columns `column_1` and so on.
static LAYOUTS: &[PublishedLayout] = &[
    // SVAMP, and files like it
    layout("question=body,question answer=answer", "equation").with_answers(Math),
    layout("question=body,question answer=answer", ""),
    // AQuA
    layout("choices=options answer=correct", "question rationale"),
    // CommonsenseQA
    layout("question=question.stem choices=question.choices.text answer=answerkey", ""),
    // ARC
    layout("choices=choices.text answer=answerkey", "question"),
    // OpenBookQA
    layout("question=question_stem choices=choices.text answer=answerkey", "").leaving_out("fact1"),
    // BoolQ
    layout("question=passage,question answer=label", "")
        .only_if("label", is_boolean)
        .with_choices(&["False", "True"])
        .leaving_out("title"),
    layout("question=passage,question answer=answer", "")
        .only_if("answer", is_boolean)
        .with_choices(&["False", "True"])
        .leaving_out("title"),
    // MMLU
    layout("answer_index=answer", "question subject choices").only_if("answer", is_below_four),
    layout("question=column_1 choices=column_2,column_3,column_4,column_5 answer=column_6", "")
        .only_if("column_6", is_letter),
    // MGSM
    layout("question=column_1 answer=column_2", "").only_if("column_2", is_number),
    layout("answer=answer_number", "question equation_solution")
        .with_answers(Math)
        .leaving_out("equation_solution"),
    // HellaSwag
    layout("question=ctx choices=endings answer_index=label", "")
        .leaving_out("ctx_a ctx_b activity_label"),
    // WinoGrande
    layout("question=sentence choices=option1,option2 answer_number=answer", ""),
    // PIQA
    layout("question=goal choices=sol1,sol2 answer_index=label", ""),
    // RACE
    layout("question=article,question choices=options answer=answer", ""),
    // HotpotQA
    layout("evidence=context supporting=supporting_facts", "question answer"),
    // TriviaQA
    layout("id=question_id answer=answer.value aliases=answer.aliases", "question")
        .omitting(&["entity_pages", "search_results"]),
    layout("id=questionid answer=answer.value aliases=answer.aliases", "question")
        .omitting(&["entitypages", "searchresults"]),
    // SQuAD
    layout("question=context,question aliases=answers.text", "")
        .leaving_out("plausible_answers title"),
    // HumanEval
    layout("id=task_id question=prompt answer=canonical_solution", "test entry_point")
        .with_answers(Long),
    // MBPP, whose tests name the function that is asked for
    layout("id=task_id question=text,test_list.0 answer=code", "")
        .with_answers(Long)
        .leaving_out("challenge_test_list"),
    layout("id=task_id question=prompt,test_list.0 answer=code", "").with_answers(Long),
    // MultiPL-E
    layout("id=name question=prompt", "language tests stop_tokens")
        .with_answers(Long)
        .leaving_out("tests stop_tokens original"),
    // AGIEval, with options and without
    layout("question=passage,question answer=label", "options other").only_if("label", is_labels),
    layout("question=passage,question answer=answer", "options label other").with_answers(Math),
    // OlympiadBench
    layout("question=context,question answer=final_answer", "is_multiple_answer")
        .with_answers(Math),
    // MuSR
    layout("question=context,question answer_index=answer", "choices intermediate_trees")
        .leaving_out("intermediate_trees intermediate_data"),
    // FOLIO
    layout("question=premises,conclusion answer=label", "premises_fol conclusion_fol")
        .with_choices(&["True", "False", "Uncertain"])
        .leaving_out("premises_fol conclusion_fol"),
    // PubMedQA
    layout("question=contexts,question answer=final_decision", "meshes long_answer")
        .with_choices(&["yes", "no", "maybe"])
        .leaving_out("labels meshes long_answer"),
    // HiddenBench
    layout(
        "question=description,shared_information evidence=hidden_information \
         choices=possible_answers answer=correct_answer",
        "",
    ),
    // BIG-bench, and BIG-Bench Hard
    layout("question=input choices=target_scores", "").leaving_out("target"),
    layout("question=input answer=target", ""),
    // MATH, and any other set of problems
    layout("question=problem answer=answer", "solution level").with_answers(Math),
    layout("question=problem answer=answer", ""),
    layout("question=problem answer=solution", "type")
        .only_if("solution", is_boxed)
        .with_answers(Math),
];

impl PublishedLayout {
    pub fn columns(&self) -> Columns {
        let mut columns = Columns::default();
        for written in self.mapping.split(' ') {
            columns.add_written(written).expect("the table's mappings are valid");
        }
        columns
    }

    /// The layout that a record has.
    pub fn of(cells: &Cells) -> Option<&'static Self> {
        let is_common = cells.has(&["dataset", "question"]);
        LAYOUTS.iter().find(|layout| !is_common && layout.fits(cells))
    }

    fn fits(&self, cells: &Cells) -> bool {
        let columns = self.columns();
        let mut needed = columns.paths().chain(self.other_columns.split_whitespace());
        let reads = |name: &str| columns.paths().any(|path| path.split('.').next() == Some(name));
        // A record's own `question`, and every column without a name, must be accounted for.
        let leaves_out = |name: &String| {
            (name == "question" && columns.maps("question") || name.starts_with("column_"))
                && !reads(name)
        };
        needed.all(|path| find(cells, path).is_some())
            && self.test.is_none_or(|(column, test)| cells.0.get(column).is_some_and(test))
            && !cells.0.keys().any(leaves_out)
    }

    /// The first column of documents that these cells fill.
    pub fn omitted_documents(&self, cells: &Cells) -> Option<&'static str> {
        let has_titles = |column: &&str| {
            find(cells, &format!("{column}.title")).is_some_and(|titles| titles.get(0).is_some())
        };
        self.documents.iter().copied().find(has_titles)
    }

    /// Whether a table's header with these columns is a layout's.
    pub fn has_header(names: &[String]) -> bool {
        let is_named = |path: &str| names.iter().any(|name| path.split('.').next() == Some(name));
        LAYOUTS.iter().any(|layout| {
            layout.columns().paths().count() > 1 && layout.columns().paths().all(is_named)
        })
    }
}

/// The mapping that a record of no published layout implies beyond doubt.
pub fn implied_columns(first: &Cells) -> Columns {
    let filled = |name: &str| first.0.get(name).filter(|value| !cell::is_blank(value));
    let columns: Vec<&String> = first.0.keys().collect();
    let has_list = filled("choices").is_some() || filled("options").is_some();
    let has_gold = filled("answer").is_some() || first.has(&["answer_index"]);
    let mut implied = Columns::default();

    // Such as `opt_a` to `opt_d`, beside an answer that is a letter.
    let options = names::options(&columns);
    let is_lettered = |name: &String| name.ends_with(|letter: char| letter.is_ascii_lowercase());
    let has_label = ["answer", "answer_idx"].into_iter().filter_map(filled).any(is_labels);
    let has_lettered = options.len() > 1 && options.iter().all(is_lettered) && has_label;
    if has_lettered && !has_list {
        implied = implied.with("choices", options);
    }

    let has_choices = has_list || has_lettered;
    let label = filled("label").filter(|_| has_list && !has_gold);
    let is_position = |value: &Value| choices::positions(value, "label").is_ok();
    let is_mask = |value: &Value| Mask::parse(value).is_some_and(|mask| !mask.may_be_positions);
    let (field, column) = match label {
        _ if has_choices && filled("answer_idx").is_some_and(is_labels) => ("answer", "answer_idx"),
        Some(label) if !is_position(label) || is_mask(label) => ("answer", "label"),
        // The Hub's own convention, in which classes count from 0.
        Some(_) if first.has(&["choices"]) => ("answer_index", "label"),
        _ if has_gold || has_choices => return implied,
        _ if first.has(&["correct_answer", "incorrect_answer_1"]) => {
            implied = implied.with("wrong_choices", names::wrong_options(&columns));
            ("answer", "correct_answer")
        }
        _ if filled("final_answer").is_some() => ("answer", "final_answer"),
        _ => return implied,
    };
    implied.with(field, vec![column.to_owned()])
}

/// One letter, several capitals such as `A C`, or a list of those.
fn is_labels(value: &Value) -> bool {
    let is_label_or_gap = |letter: char| letter.is_ascii_uppercase() || ", ".contains(letter);
    match value {
        Value::Array(items) => items.iter().all(is_labels),
        Value::String(text) => {
            let text = text.trim();
            let is_letter = text.len() == 1 && text.chars().all(char::is_alphabetic);
            let letters = text.bytes().filter(u8::is_ascii_uppercase);
            let is_in_order = letters.is_sorted_by(|one, next| one < next);
            is_letter || !text.is_empty() && text.chars().all(is_label_or_gap) && is_in_order
        }
        _ => false,
    }
}

fn is_boxed(value: &Value) -> bool {
    value.as_str().and_then(super::native::last_box).is_some()
}

fn is_boolean(value: &Value) -> bool {
    value.is_boolean()
        || value.as_str().is_some_and(|text| ["true", "false"].contains(&&*text.to_lowercase()))
}

fn is_below_four(value: &Value) -> bool {
    cell::integer(value, "").is_ok_and(|index| (0..4).contains(&index))
}

fn is_letter(value: &Value) -> bool {
    matches!(value.as_str(), Some("A" | "B" | "C" | "D"))
}

fn is_number(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.replace(',', "").parse::<f64>().is_ok())
}
