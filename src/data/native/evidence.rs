//! Layouts whose tasks come with evidence. Each function says whether its row is kept.

use serde_json::{Value, json};

use crate::data::cell;
use crate::data::cell::{Cells, missing, wrong_type};
use crate::diagnostic::ErrorMessage;

fn object(value: Value, name: &str) -> Result<Cells, ErrorMessage> {
    match value {
        Value::Object(fields) => Cells::new(fields),
        other => Err(wrong_type(name, "a list of objects", &other)),
    }
}

pub fn musique(
    cells: &mut Cells,
    notify: &mut dyn FnMut(ErrorMessage),
) -> Result<bool, ErrorMessage> {
    if cells.take("answerable").is_some_and(|answerable| answerable == false) {
        notify(ErrorMessage::new("this question is marked unanswerable, and is left out"));
        return Ok(false);
    }
    let mut units = Vec::new();
    for paragraph in cells.list("paragraphs")? {
        let mut paragraph = object(paragraph, "paragraphs")?;
        let unit = json!({
            "title": paragraph.text("title")?,
            "text": paragraph.required_text("paragraph_text")?,
            "supporting": paragraph.take("is_supporting"),
        });
        units.push((paragraph.integer("idx")?, unit));
    }
    units.sort_by_key(|(idx, _)| *idx);
    cells.set("evidence", units.into_iter().map(|(_, unit)| unit).collect::<Vec<_>>());
    let aliases = cells.texts("answer_aliases")?;
    cells.set("aliases", aliases);
    Ok(true)
}

pub fn silo_bench(
    cells: &mut Cells,
    notify: &mut dyn FnMut(ErrorMessage),
) -> Result<bool, ErrorMessage> {
    let expected = cells.required("expected_output")?;
    let segmented = |value: &Value| value["is_segmented"] == true;
    if segmented(&expected) || cells.0.get("metadata").is_some_and(segmented) {
        notify(ErrorMessage::new(
            "this task expects a different answer from each agent, and is left out",
        ));
        return Ok(false);
    }
    let answer = expected["per_agent_values"].get(0).filter(|answer| !answer.is_null());
    let answer = answer.ok_or_else(|| missing("expected_output.per_agent_values"))?;
    let agents = cells.list("agent_configs")?;
    let last = agents.len().checked_sub(1).ok_or_else(|| missing("agent_configs"))?;
    let mut units = Vec::new();
    for (position, agent) in agents.into_iter().enumerate() {
        let mut agent = object(agent, "agent_configs")?;
        let id = agent
            .take("agent_id")
            .map_or(Ok(position as i64), |id| cell::integer(&id, "agent_id"))?;
        let shard = agent.0.get("input_shard").ok_or_else(|| missing("input_shard"))?;
        // The position is in the text, because order matters and titles may be hidden.
        let text = format!("Data of agent {id} (agents are numbered 0 to {last}): {shard}");
        units.push(json!({ "title": format!("Agent {id}"), "text": text, "supporting": true }));
    }
    let question = cells
        .required_text("task_description")?
        .replace("{agent_id}", "(see the evidence)")
        .replace("{input_shard}", "(the data in the evidence)")
        .replace("{max_id}", &last.to_string());
    cells.0.retain(|name, _| {
        ["case_id", "case_name", "paradigm", "metadata"].contains(&name.as_str())
    });
    cells.set("question", question);
    cells.set("answer", answer.clone());
    cells.set("evidence", units);
    cells.set("assigned", (0..=last).map(|unit| vec![unit]).collect::<Vec<_>>());
    Ok(true)
}
