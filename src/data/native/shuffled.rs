//! Layouts that put the right choice first, and so must be shuffled.

use std::collections::HashSet;

use serde_json::Value;

use crate::data::cell;
use crate::data::cell::{Cells, wrong_type};
use crate::data::choices::set_shuffled;
use crate::diagnostic::ErrorMessage;

pub fn truthfulqa(cells: &mut Cells) -> Result<(), ErrorMessage> {
    if cells.has(&["label"]) {
        return super::rename(cells, "label", "answer_index");
    }
    cells.take("mc2_targets");
    let choices = match cells.nested("mc1_targets")? {
        Some(targets) => marked_choices(targets)?,
        None => listed_choices(cells)?,
    };
    let question = cells.required_text("question")?;
    set_shuffled(cells, choices, question.trim());
    cells.set("question", question);
    Ok(())
}

pub fn gpqa(cells: &mut Cells, record_id: &str) -> Result<(), ErrorMessage> {
    let names =
        ["correct_answer", "incorrect_answer_1", "incorrect_answer_2", "incorrect_answer_3"];
    let choices = names.map(|name| Ok(cells.required_text(name)?.trim().to_owned()));
    let choices = choices.into_iter().collect::<Result<_, ErrorMessage>>()?;
    // The authors' files have some seventy columns about how each question was written and checked.
    if cells.has(&["subdomain"]) {
        let kept = ["question", "high_level_domain", "subdomain"];
        cells.0.retain(|name, _| kept.contains(&name.as_str()));
    }
    set_shuffled(cells, choices, record_id);
    Ok(())
}

/// From a map of text to 0 or 1, or a struct of `choices` and `labels`.
fn marked_choices(targets: Value) -> Result<Vec<String>, ErrorMessage> {
    let marked: Vec<(Value, &Value)> = match (&targets, &targets["choices"], &targets["labels"]) {
        (_, Value::Array(texts), Value::Array(marks)) => texts.iter().cloned().zip(marks).collect(),
        (Value::Object(map), ..) => {
            map.iter().map(|(text, mark)| (text.clone().into(), mark)).collect()
        }
        _ => return Err(wrong_type("mc1_targets", "an object", &targets)),
    };
    let mut right = Vec::new();
    let mut wrong = Vec::new();
    for (text, mark) in marked {
        let side = if cell::boolean(mark, "mc1_targets")? { &mut right } else { &mut wrong };
        side.push(cell::text(text, "mc1_targets")?);
    }
    if right.len() != 1 {
        return Err(ErrorMessage::new(format!(
            "`mc1_targets` marks {} choices, not one",
            right.len()
        )));
    }
    // A few of the authors' rows end in an empty choice.
    right.extend(wrong.into_iter().filter(|text| !text.trim().is_empty()));
    Ok(right)
}

/// From the authors' CSV.
fn listed_choices(cells: &mut Cells) -> Result<Vec<String>, ErrorMessage> {
    let best = cells.required_text("best_answer")?;
    let incorrect = cells.required_text("incorrect_answers")?;
    let texts = [best.as_str()].into_iter().chain(incorrect.split(';')).map(str::trim);
    let with_full_stop =
        |text: &str| if text.ends_with('.') { text.to_owned() } else { format!("{text}.") };
    let mut seen = HashSet::new();
    Ok(texts
        .filter(|text| !text.is_empty())
        .map(with_full_stop)
        .filter(|text| seen.insert(text.clone()))
        .collect())
}
