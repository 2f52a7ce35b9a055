//! Published layouts that are only a mapping of columns.

use serde_json::Value;

use super::cell::Cells;
use super::columns::find;
use super::{Columns, cell};
use crate::answer::OpenAnswers;
use crate::answer::OpenAnswers::{Auto, Long};

pub struct PublishedLayout {
    pub name: &'static str,
    /// As `--column` takes them, separated by spaces.
    mapping: &'static str,
    /// The columns that a record must have besides the mapped ones, separated by spaces.
    other_columns: &'static str,
    /// A column that must hold a certain kind of value.
    test: Option<(&'static str, ValueTest)>,
    pub answers: OpenAnswers,
    /// Columns of documents that are left out, as is usual for this benchmark.
    documents: &'static [&'static str],
}

type ValueTest = fn(&Value) -> bool;

const fn layout(
    name: &'static str,
    mapping: &'static str,
    other_columns: &'static str,
) -> PublishedLayout {
    PublishedLayout { name, mapping, other_columns, test: None, answers: Auto, documents: &[] }
}

impl PublishedLayout {
    const fn only_if(self, column: &'static str, test: ValueTest) -> Self {
        Self { test: Some((column, test)), ..self }
    }

    const fn omitting(self, documents: &'static [&'static str]) -> Self {
        Self { documents, ..self }
    }

    const fn long(self) -> Self {
        Self { answers: Long, ..self }
    }
}

/// The first that fits is taken. A table with no header has the columns `column_1` and so on.
static LAYOUTS: [PublishedLayout; 24] = [
    layout("SVAMP", "question=body,question answer=answer", ""),
    layout("AQuA", "choices=options answer=correct", "question rationale"),
    layout(
        "CommonsenseQA",
        "question=question.stem choices=question.choices.text answer=answerkey",
        "",
    ),
    layout("ARC", "choices=choices.text answer=answerkey", "question"),
    layout("OpenBookQA", "question=question_stem choices=choices.text answer=answerkey", ""),
    layout("BoolQ", "question=passage,question answer=label", "").only_if("label", is_boolean),
    layout("BoolQ", "question=passage,question answer=answer", "").only_if("answer", is_boolean),
    layout("MMLU", "answer_index=answer", "question subject choices")
        .only_if("answer", is_below_four),
    layout(
        "MMLU",
        "question=column_1 choices=column_2,column_3,column_4,column_5 answer=column_6",
        "",
    )
    .only_if("column_6", is_letter),
    layout("MGSM", "question=column_1 answer=column_2", "").only_if("column_2", is_number),
    layout("MGSM", "answer=answer_number", "question equation_solution"),
    layout("HellaSwag", "question=ctx choices=endings answer_index=label", ""),
    layout("WinoGrande", "question=sentence choices=option1,option2 answer_number=answer", ""),
    layout("PIQA", "question=goal choices=sol1,sol2 answer_index=label", ""),
    layout("RACE", "question=article,question choices=options answer=answer", ""),
    layout("HotpotQA", "evidence=context supporting=supporting_facts", "question answer"),
    layout("TriviaQA", "id=question_id answer=answer.value aliases=answer.aliases", "question")
        .omitting(&["entity_pages", "search_results"]),
    layout("TriviaQA", "id=questionid answer=answer.value aliases=answer.aliases", "question")
        .omitting(&["entitypages", "searchresults"]),
    layout("SQuAD", "question=context,question aliases=answers.text", ""),
    layout("HumanEval", "id=task_id question=prompt answer=canonical_solution", "test entry_point")
        .long(),
    // The tests name the function that is asked for.
    layout("MBPP", "id=task_id question=text,test_list.0 answer=code", "").long(),
    layout("MBPP", "id=task_id question=prompt,test_list.0 answer=code", "").long(),
    layout("BIG-Bench Hard", "question=input answer=target", ""),
    layout("a set of problems", "question=problem answer=answer", ""),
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

    /// The choices of a layout whose answers are true and false.
    pub fn fixed_choices(&self) -> Option<[&'static str; 2]> {
        (self.name == "BoolQ").then_some(["False", "True"])
    }

    /// Whether a table's header with these columns is a layout's.
    pub fn has_header(names: &[String]) -> bool {
        let is_named = |path: &str| names.iter().any(|name| path.split('.').next() == Some(name));
        LAYOUTS.iter().any(|layout| {
            layout.columns().paths().count() > 1 && layout.columns().paths().all(is_named)
        })
    }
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
