//! Layouts that put the right choice first, and so must be shuffled.

use std::collections::HashSet;

use crate::data::cell::Cells;
use crate::data::choices::{marked, set_shuffled};
use crate::diagnostic::ErrorMessage;

pub fn truthfulqa(cells: &mut Cells) -> Result<(), ErrorMessage> {
    if cells.has(&["label"]) {
        return super::rename(cells, "label", "answer_index");
    }
    cells.take("mc2_targets");
    let choices = match cells.nested("mc1_targets")? {
        Some(targets) => marked(targets, "mc1_targets")?,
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
