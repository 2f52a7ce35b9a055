//! Reads and writes the common row: the one layout that every file is converted to.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::cell::{Cells, wrong_type};
use super::{Gold, Step, Task, TaskRow, Unit, cell, quoted};
use crate::answer::{AnswerKind, CurrentRules, OpenAnswers, ReadingRules, label};
use crate::diagnostic::ErrorMessage;

/// Labels up to ZZ.
const MAX_CHOICES: usize = 702;

/// The row in `cells`. `number` and `dataset` stand in for a missing id and dataset.
/// The cells that no field takes are left, for [`metadata`].
pub fn row(cells: &mut Cells, number: usize, dataset: &str) -> Result<TaskRow, ErrorMessage> {
    let mut task = Task {
        question: cells.required_text("question")?.trim().to_owned(),
        dataset: cells
            .text("dataset")?
            .map_or_else(|| dataset.to_owned(), |name| name.trim().into()),
        id: cells.text("id")?.map_or_else(|| number.to_string(), |id| id.trim().into()),
        kind: AnswerKind::of(choices(cells)?),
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
    Ok(TaskRow { task: Arc::new(task), gold: Arc::new(gold) })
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
    if let AnswerKind::Open(answers) = task.kind
        && answers != OpenAnswers::Auto
    {
        row["answers"] = json!(answers);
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

fn choices(cells: &mut Cells) -> Result<Vec<String>, ErrorMessage> {
    let name = if cells.has(&["choices"]) { "choices" } else { "options" };
    let listed = match cells.0.get(name) {
        Some(Value::Object(_)) => by_label(cells.required(name)?, name)?,
        _ => cells.texts(name)?,
    };
    let from_columns = choice_columns(cells)?;
    if !listed.is_empty() && !from_columns.is_empty() {
        return Err(ErrorMessage::new(format!(
            "this row has both `{name}` and a column for each choice"
        )));
    }
    let choices = if listed.is_empty() { from_columns } else { listed };
    if let Some(index) = choices.iter().position(|choice| choice.trim().is_empty()) {
        return Err(ErrorMessage::new(format!("choice {} is empty", label(index))));
    }
    match choices.as_slice() {
        [only] => Err(ErrorMessage::new(format!("there is only one choice, {}", quoted(only)))
            .help(r#"separate choices with `|`, or write a JSON list: `["one", "two"]`"#)),
        _ if choices.len() > MAX_CHOICES => {
            Err(ErrorMessage::new(format!("there are more than {MAX_CHOICES} choices")))
        }
        _ => Ok(choices),
    }
}

/// Choices written as `{"A": "…", "B": "…"}`.
pub fn by_label(value: Value, name: &str) -> Result<Vec<String>, ErrorMessage> {
    let Value::Object(fields) = value else { return Err(wrong_type(name, "an object", &value)) };
    let Cells(fields) = Cells::new(fields)?;
    let choice = |index| match fields.get(&label(index).to_lowercase()) {
        Some(choice) => cell::text(choice.clone(), name),
        None => Err(ErrorMessage::new(format!("`{name}` has no choice {}", label(index)))
            .help("write the choices as a list, or key them A, B, C and so on")),
    };
    (0..fields.len()).map(choice).collect()
}

/// Choices in columns such as `A`, `B`, or `choice_a`, `choice_b`, or `option_1`, `option_2`.
fn choice_columns(cells: &mut Cells) -> Result<Vec<String>, ErrorMessage> {
    let mut choices = Vec::new();
    if cells.0.len() < 2 {
        return Ok(choices);
    }
    let stems = ["", "choice_", "option_", "answer_", "choice", "option"];
    let styles = stems.iter().flat_map(|stem| [(stem, None), (stem, Some(0)), (stem, Some(1))]);
    for (stem, first) in styles {
        let name = |index: usize| match first {
            None => format!("{stem}{}", label(index).to_lowercase()),
            Some(first) => format!("{stem}{}", index + first),
        };
        if !cells.has(&[&name(0)]) || !cells.has(&[&name(1)]) {
            continue;
        }
        while choices.len() <= MAX_CHOICES && cells.has(&[&name(choices.len())]) {
            choices.push(cells.text(&name(choices.len()))?.unwrap_or_default());
        }
        break;
    }
    while choices.last().is_some_and(String::is_empty) {
        choices.pop();
    }
    Ok(choices)
}

fn gold(cells: &mut Cells, choices: &[String]) -> Result<Gold, ErrorMessage> {
    let as_text = |value: Value| match value {
        Value::Array(_) | Value::Object(_) => Ok(value.to_string()),
        plain => super::cell::text(plain, "answer"),
    };
    let answer = cells.take("answer").map(as_text).transpose()?;
    let index = cells.integer("answer_index")?;
    let aliases = cells.texts("aliases")?;
    if choices.is_empty() {
        if index.is_some() {
            return Err(ErrorMessage::new("this row has an `answer_index` but no `choices`"));
        }
        return Ok(Gold { answer, aliases, ..Gold::default() });
    }
    let answer_index = right_choice(answer.as_deref(), index, choices)?;
    let alias = |alias: &String| choice_named(alias, choices).map(label);
    Ok(Gold {
        answer: answer_index.map(label),
        answer_index,
        aliases: aliases.iter().map(alias).collect::<Result<_, _>>()?,
        ..Gold::default()
    })
}

fn right_choice(
    answer: Option<&str>,
    index: Option<i64>,
    choices: &[String],
) -> Result<Option<usize>, ErrorMessage> {
    let Some(index) = index else {
        return answer.map(|answer| choice_named(answer, choices)).transpose();
    };
    let count = choices.len();
    let index = usize::try_from(index).ok().filter(|index| *index < count).ok_or_else(|| {
        ErrorMessage::new(format!("`answer_index` is {index}, but there are {count} choices"))
            .help("`answer_index` counts from 0")
    })?;
    match answer {
        Some(answer) if answer != choices[index] && choice_named(answer, choices)? != index => {
            let answer = quoted(answer);
            let label = label(index);
            Err(ErrorMessage::new(format!(
                "`answer` is {answer}, but `answer_index` {index} is {label}"
            ))
            .help("`answer_index` counts from 0; one of the two is enough"))
        }
        _ => Ok(Some(index)),
    }
}

fn choice_named(answer: &str, choices: &[String]) -> Result<usize, ErrorMessage> {
    let found = CurrentRules.canonical(answer, &AnswerKind::Choice(choices.into()));
    (0..choices.len()).find(|index| found == Some(label(*index))).ok_or_else(|| {
        let last = label(choices.len() - 1);
        let help = if answer.trim().parse::<u64>().is_ok() {
            format!("a position could count from 0 or 1: write a label from A to {last}, or map the column to `answer_index` (from 0) or `answer_number` (from 1)")
        } else {
            format!("write one label from A to {last}, or the text of a choice")
        };
        ErrorMessage::new(format!("the answer {} is not one of the choices", quoted(answer))).help(help)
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
pub fn metadata(mut cells: Cells) -> Result<Map<String, Value>, ErrorMessage> {
    let given = match cells.nested("metadata")? {
        None => Map::new(),
        Some(Value::Object(fields)) => fields,
        Some(other) => return Err(wrong_type("metadata", "an object", &other)),
    };
    let flattened = |(key, value): (String, Value)| {
        (key.strip_prefix("metadata.").map(str::to_owned).unwrap_or(key), value)
    };
    // Sized exactly, because a map that grew holds several times its content.
    let mut metadata = Map::with_capacity(given.len() + cells.0.len());
    for (key, value) in cells.0.into_iter().map(flattened).chain(given) {
        metadata.insert(key, value);
    }
    Ok(metadata)
}
