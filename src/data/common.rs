//! Reads and writes the common row: the one layout that every file is converted to.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::cell::{Cells, wrong_type};
use super::settings::default_answers;
use super::{Gold, Step, Task, TaskRow, Unit, cell, choices, decimal};
use crate::answer::{AnswerKind, OpenAnswers, several};
use crate::diagnostic::ErrorMessage;

/// The row in `cells`, with these choices. `number` and `dataset` stand in for a missing id and dataset.
/// The cells that no field takes are left, for [`metadata`].
pub fn row(
    cells: &mut Cells,
    choices: Vec<String>,
    number: usize,
    dataset: &str,
) -> Result<TaskRow, ErrorMessage> {
    let mut task = Task {
        question: cells.required_text("question")?.trim().to_owned(),
        dataset: cells
            .text("dataset")?
            .map_or_else(|| dataset.to_owned(), |name| name.trim().into()),
        id: cells.text("id")?.map_or_else(|| number.to_string(), |id| id.trim().into()),
        kind: AnswerKind::of(choices),
        steps: cells.list("steps")?.into_iter().enumerate().map(step).collect::<Result<_, _>>()?,
        ..Task::default()
    };
    let mut gold = gold(cells, task.kind.choices())?;
    for item in cells.list("evidence")? {
        let (unit, supporting) = unit(item)?;
        if supporting {
            gold.supporting.push(task.evidence.len());
        }
        task.evidence.push(unit);
    }
    gold.assigned = assigned(cells, task.evidence.len())?;
    let mut row = TaskRow { task: Arc::new(task), gold: Arc::new(gold) };
    if row.right_choices().len() > 1 {
        row.allow_several();
    }
    Ok(row)
}

/// The row as JSON that reads back as the same row.
pub fn to_common_row(TaskRow { task, gold }: &TaskRow) -> Value {
    let mut row = json!({
        "dataset": task.dataset,
        "id": task.id,
        "question": task.question,
        "choices": (!task.kind.is_open()).then_some(task.kind.choices()),
        "answer": gold.answer,
        "answer_index": gold.answer_index,
        "metadata": gold.metadata,
    });
    match task.kind {
        AnswerKind::Open(OpenAnswers::Auto)
            if default_answers(&task.dataset) == OpenAnswers::Auto => {}
        AnswerKind::Open(answers) => row["answers"] = json!(answers),
        AnswerKind::Several(_) => row["answers"] = json!("several"),
        AnswerKind::Choice(_) => {}
    }
    if let Some(tolerance) = gold.tolerance {
        row["tolerance"] = json!(tolerance);
    }
    // Decimal commas were converted, so one that is left separates a list.
    if gold.answer.iter().chain(&gold.aliases).any(|answer| decimal::has_comma(answer, false)) {
        row["decimal"] = json!(".");
    }
    let unit = |(index, unit): (usize, &Unit)| {
        let supporting = gold.supporting.binary_search(&index).is_ok();
        json!({ "title": unit.title, "text": unit.text, "supporting": supporting })
    };
    let optional = [
        ("aliases", json!(gold.aliases)),
        ("evidence", task.evidence.iter().enumerate().map(unit).collect()),
        ("assigned", json!(gold.assigned)),
        ("steps", json!(task.steps)),
    ];
    for (name, value) in optional {
        if value.as_array().is_some_and(|items| !items.is_empty()) {
            row[name] = value;
        }
    }
    row
}

fn gold(cells: &mut Cells, choices: &[String]) -> Result<Gold, ErrorMessage> {
    let answer = cells.take("answer");
    let index = cells.take("answer_index");
    let aliases = cells.texts("aliases")?;
    if choices.is_empty() {
        if index.is_some() {
            return Err(ErrorMessage::new("this row has an `answer_index` but no `choices`"));
        }
        let answer = answer.as_ref().map(super::plain_text);
        return Ok(Gold { answer, aliases, ..Gold::default() });
    }
    let right = choices::right(answer, index, choices)?;
    let alias = |alias: String| Ok(several::spell(choices::named(&alias.into(), choices)?));
    Ok(Gold {
        answer: (!right.is_empty()).then(|| several::spell(right.iter().copied())),
        answer_index: right.first().copied().filter(|_| right.len() == 1),
        aliases: aliases.into_iter().map(alias).collect::<Result<_, ErrorMessage>>()?,
        ..Gold::default()
    })
}

fn step((index, value): (usize, Value)) -> Result<Step, ErrorMessage> {
    Step::read(&value, index)
}

fn unit(value: Value) -> Result<(Unit, bool), ErrorMessage> {
    let Value::Object(fields) = value else {
        return Ok((Unit { title: String::new(), text: cell::text(value, "evidence")? }, false));
    };
    let mut cells = Cells::new(fields)?;
    let text = cells
        .text("text")?
        .ok_or_else(|| ErrorMessage::new("a unit of `evidence` has no `text`"))?;
    let supporting = match cells.take("supporting").or_else(|| cells.take("is_supporting")) {
        Some(mark) => cell::boolean(&mark, "supporting")?,
        None => false,
    };
    Ok((Unit { title: cells.text("title")?.unwrap_or_default(), text }, supporting))
}

fn assigned(cells: &mut Cells, units: usize) -> Result<Option<Vec<Vec<usize>>>, ErrorMessage> {
    let Some(value) = cells.nested("assigned")? else { return Ok(None) };
    let shards: Option<Vec<Vec<usize>>> = serde_json::from_value(value.clone()).ok();
    let fits = |shards: &Vec<Vec<usize>>| shards.iter().flatten().all(|unit| *unit < units);
    match shards.filter(fits) {
        Some(shards) => Ok(Some(shards).filter(|shards| !shards.is_empty())),
        None => Err(wrong_type("assigned", "a list of positions in `evidence` per agent", &value)),
    }
}

/// The `metadata` object, and every cell that was not read.
pub fn metadata(mut cells: Cells) -> Map<String, Value> {
    let written = cells.take("metadata");
    let given = match written.map(|it| it.as_str().and_then(cell::embedded).unwrap_or(it)) {
        None => Map::new(),
        Some(Value::Object(fields)) => fields,
        Some(other) => Map::from_iter([("metadata".to_owned(), other)]),
    };
    let flattened = |(key, value): (String, Value)| {
        (key.strip_prefix("metadata.").map(str::to_owned).unwrap_or(key), value)
    };
    // Sized exactly, because a map that grew holds several times its content.
    let mut metadata = Map::with_capacity(given.len() + cells.0.len());
    for (key, value) in cells.0.into_iter().map(flattened).chain(given) {
        metadata.insert(key, value);
    }
    metadata
}
