//! Reads a row's choices, and which of them are right.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cell::{Cells, wrong_type};
use super::option_order::speaks_of_others;
use super::{cell, quoted};
use crate::answer::{AnswerKind, CurrentRules, ReadingRules, label, several};
use crate::diagnostic::ErrorMessage;
use crate::stats::Key;

/// Labels up to ZZ.
const MAX_CHOICES: usize = 702;

/// Positions among a task's choices, from 0.
pub type Positions = BTreeSet<usize>;

/// Takes the choices out of a row's cells. There are none for an open task.
pub fn read(cells: &mut Cells) -> Result<Vec<String>, ErrorMessage> {
    let name = if cells.has(&["choices"]) { "choices" } else { "options" };
    let listed = match cells.take(name) {
        Some(value) => listed(value, name)?,
        None => Vec::new(),
    };
    let from_columns = from_columns(cells)?;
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
        // Prompts add the labels.
        _ => Ok(without_labels(&choices).unwrap_or(choices)),
    }
}

fn listed(value: Value, name: &str) -> Result<Vec<String>, ErrorMessage> {
    let value = value.as_str().and_then(cell::embedded).unwrap_or(value);
    if value.is_object() {
        return by_label(value, name);
    }
    let in_one_text = value.as_str().and_then(split_at_labels);
    let items = cell::texts(value, name)?;
    // A bar in `A) |x| B) x` separates nothing.
    Ok(in_one_text.filter(|_| without_labels(&items).is_none()).unwrap_or(items))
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
fn from_columns(cells: &mut Cells) -> Result<Vec<String>, ErrorMessage> {
    let mut choices = Vec::new();
    // Most files have no such columns, and to try every style on each of their rows is slow.
    let may_be_second = |name: &String| name.ends_with(['b', '1', '2']);
    if !cells.0.keys().any(may_be_second) {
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

/// The text after the label of this position, as in `(B)5`, `B. 5` or `b ) 5`.
fn after_label(text: &str, index: usize) -> Option<&str> {
    let own = label(index);
    let text = text.trim_start_matches(['(', '（', ' ']);
    let (start, rest) = text.split_at_checked(own.len())?;
    let is_capital = start == own;
    // In `a.b` and `a:b`, a small letter is a name.
    let is_small = start == own.to_lowercase()
        && (rest.trim_start().starts_with([')', '）']) || rest.starts_with(". "));
    let marks = [')', '）', '.', '．', ':', '：', '、'];
    rest.trim_start_matches(' ').strip_prefix(marks).filter(|_| is_capital || is_small)
}

/// The choices without their labels, if each of them opens with its own.
fn without_labels(choices: &[String]) -> Option<Vec<String>> {
    let strip = |(index, choice): (usize, &String)| {
        let text = after_label(choice, index)?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    };
    choices.iter().enumerate().map(strip).collect::<Option<Vec<_>>>().filter(|all| all.len() > 1)
}

/// The choices of one text such as `A) 4 B) 5`, each with its label.
fn split_at_labels(text: &str) -> Option<Vec<String>> {
    let mut rest = text.trim();
    let first_mark = &rest[..rest.len() - after_label(rest, 0)?.len()];
    let mut choices = Vec::new();
    for letter in 'B'..='Z' {
        let small = letter.to_ascii_lowercase().to_string();
        let mark = first_mark.replace('A', &letter.to_string()).replace('a', &small);
        let mut starts = rest.match_indices(&mark).map(|(start, _)| start);
        let Some(start) = starts.find(|start| rest[..*start].ends_with(char::is_whitespace)) else {
            break;
        };
        choices.push(rest[..start].trim_end().trim_end_matches([',', ';']).to_owned());
        rest = &rest[start..];
    }
    choices.push(rest.to_owned());
    (choices.len() > 1).then_some(choices)
}

/// The choices with the right one first, from a map of text to 0 or 1, or from a struct of
/// `choices` and `labels`.
pub fn marked(targets: Value, name: &str) -> Result<Vec<String>, ErrorMessage> {
    let marked: Vec<(Value, &Value)> = match (&targets, &targets["choices"], &targets["labels"]) {
        (_, Value::Array(texts), Value::Array(marks)) => texts.iter().cloned().zip(marks).collect(),
        (Value::Object(map), ..) => {
            map.iter().map(|(text, mark)| (text.clone().into(), mark)).collect()
        }
        _ => return Err(wrong_type(name, "an object", &targets)),
    };
    let mut right = Vec::new();
    let mut wrong = Vec::new();
    for (text, mark) in marked {
        let side = if cell::boolean(mark, name)? { &mut right } else { &mut wrong };
        side.push(cell::text(text, name)?);
    }
    if right.len() != 1 {
        return Err(ErrorMessage::new(format!("`{name}` marks {} choices, not one", right.len())));
    }
    // A few rows of TruthfulQA end in an empty choice.
    right.extend(wrong.into_iter().filter(|text| !text.trim().is_empty()));
    Ok(right)
}

/// Sets the choices, of which the first is right, in an order that depends only on `key`.
pub fn set_shuffled(cells: &mut Cells, choices: Vec<String>, key: &str) {
    let mut numbered: Vec<(usize, String)> = choices.into_iter().enumerate().collect();
    Key::new("choice order").text(key).draws().shuffle(&mut numbered);
    // "All of the above" makes sense only below the others.
    numbered.sort_by_key(|(_, choice)| speaks_of_others(choice));
    cells.set("answer_index", numbered.iter().position(|(number, _)| *number == 0));
    cells.set("choices", numbered.into_iter().map(|(_, choice)| choice).collect::<Vec<_>>());
}

/// The right choices by a row's `answer` and `answer_index`, which must agree. There are none for a
/// row that is not graded.
pub fn right(
    answer: Option<Value>,
    index: Option<Value>,
    choices: &[String],
) -> Result<Positions, ErrorMessage> {
    let Some(index) = index else {
        return answer.map_or(Ok(Positions::new()), |answer| named(&answer, choices));
    };
    let by_index = at_positions(&positions(&index, "answer_index")?, choices.len())?;
    let Some(answer) = answer else { return Ok(by_index) };
    let written = super::plain_text(&answer);
    // Two choices may have the same text.
    let is_its_text = by_index.len() == 1 && by_index.iter().all(|at| choices[*at] == written);
    if is_its_text || named(&answer, choices)? == by_index {
        return Ok(by_index);
    }
    let answer = quoted(&written);
    let index = super::plain_text(&index);
    let labels = several::spell(by_index);
    Err(ErrorMessage::new(format!("`answer` is {answer}, but `answer_index` {index} is {labels}"))
        .help("`answer_index` counts from 0; one of the two is enough"))
}

/// A whole number, or a list of them, also as a text such as `0, 2`.
pub fn positions(value: &Value, name: &str) -> Result<Vec<i64>, ErrorMessage> {
    match value {
        Value::Array(items) => items.iter().map(|item| cell::integer(item, name)).collect(),
        Value::String(text) => {
            let items = text.trim_matches(['[', ']', ' ']).split([',', ';', '|']);
            items.map(|item| cell::integer(&item.into(), name)).collect()
        }
        other => Ok(vec![cell::integer(other, name)?]),
    }
}

pub fn at_positions(positions: &[i64], count: usize) -> Result<Positions, ErrorMessage> {
    let checked = |index: &i64| {
        usize::try_from(*index).ok().filter(|index| *index < count).ok_or_else(|| {
            ErrorMessage::new(format!("`answer_index` is {index}, but there are {count} choices"))
                .help("`answer_index` counts from 0; map a column that counts from 1 to `answer_number`")
        })
    };
    let mut all = Positions::new();
    for index in positions {
        if !all.insert(checked(index)?) {
            return Err(ErrorMessage::new("the answer gives the position of one choice twice")
                .help("list each right position once, or give each choice a 0 or a 1"));
        }
    }
    Ok(all)
}

/// The choices that a gold names by label or by text: one, a list, or a text such as `A, C`.
pub fn named(gold: &Value, choices: &[String]) -> Result<Positions, ErrorMessage> {
    let in_list = |items: &[Value]| {
        let mut all = Positions::new();
        for item in items.iter().map(super::plain_text) {
            // A list that was split from a sentence may end in its full stop.
            if choices.contains(&item) || ![".", "。"].contains(&item.trim()) {
                all.extend(named_in_text(&item, choices)?);
            }
        }
        Ok(all)
    };
    let text = super::plain_text(gold);
    // A choice may itself look like a list.
    if choices.contains(&text) {
        return named_in_text(&text, choices);
    }
    match (gold, cell::embedded(&text)) {
        (Value::Array(items), _) => in_list(items),
        (_, Some(Value::Array(items))) => {
            in_list(&items).or_else(|_| named_in_text(&text, choices))
        }
        _ => named_in_text(&text, choices),
    }
}

fn named_in_text(text: &str, choices: &[String]) -> Result<Positions, ErrorMessage> {
    let one = || {
        let found = CurrentRules.canonical(text, &AnswerKind::Choice(choices.into()))?;
        Some(labelled(&found, choices.len()))
    };
    let several = || {
        // Labels that are run together stand in order, so a mistyped `bad` is not A, B and D.
        let word = text.trim().as_bytes();
        let is_in_order = word.is_sorted() && word.iter().all(u8::is_ascii_uppercase);
        let is_one_word = word.iter().all(u8::is_ascii_alphabetic);
        if is_one_word && (!is_in_order || word.len() == 1) || choices.iter().any(|it| it == text) {
            return None;
        }
        let listed = text.replace('|', ", ");
        let found = CurrentRules.canonical(&listed, &AnswerKind::Several(choices.into()))?;
        Some(labelled(&found, choices.len())).filter(|positions| positions.len() > 1)
    };
    several().or_else(one).filter(|positions| !positions.is_empty()).ok_or_else(|| {
        let last = label(choices.len() - 1);
        let help = if text.trim().parse::<u64>().is_ok() {
            format!("a position could count from 0 or 1: write a label from A to {last}, or map the column to `answer_index` (from 0) or `answer_number` (from 1)")
        } else {
            format!("write a label from A to {last}, or the text of a choice")
        };
        ErrorMessage::new(format!("the answer {} is not one of the choices", quoted(text))).help(help)
    })
}

/// The positions of the labels in a gold such as `B` or `A, C`, among `count` choices.
pub fn labelled(labels: &str, count: usize) -> Positions {
    let position = |wanted: &str| (0..count).find(|index| label(*index) == wanted.trim_start());
    labels.split(',').filter_map(position).collect()
}
