//! The messages for a file that is not understood, or that shows signs of being misread.

use serde_json::Value;

use super::cell::Cells;
use super::columns::{as_path, find};
use super::proposal::Proposer;
use super::unmapped::{MAX_REPORTED, Unmapped};
use super::{TaskRow, choices, quoted};
use crate::diagnostic::ErrorMessage;

/// Fails once for the whole file where each of its rows would.
pub fn require_columns(proposer: &Proposer) -> Result<(), ErrorMessage> {
    let Some(first) = proposer.samples.first() else { return Ok(()) };
    let is_absent = |path: &&str| proposer.samples.iter().all(|cells| find(cells, path).is_none());
    // A column that is only kept out of prompts may first appear further down.
    let is_needed = |path: &&str| !proposer.given.paths_of("metadata").iter().any(|it| it == path);
    if let Some(absent) = proposer.given.paths().filter(is_needed).find(is_absent) {
        let message = format!("there is no column {}; {}", quoted(absent), describe_columns(first));
        return Err(ErrorMessage::new(message).help(
            "a column is a name, a dotted path such as `choices.text`, or a position from 1",
        ));
    }
    if !proposer.has_question() {
        let message = format!("there is no `question` column; {}", describe_columns(first));
        return Err(ErrorMessage::new(message).help(proposer.help(&[])));
    }
    if proposer.has_positions_as_answers() {
        let message = "the answers are numbers that name no choice, unless they are positions";
        return Err(ErrorMessage::new(message).help(proposer.help(&proposer.unmapped_in_samples())));
    }
    Ok(())
}

/// The error for columns that a question may need, but that no prompt would show.
pub fn unmapped_columns(proposer: &Proposer, found: &[Unmapped]) -> Option<ErrorMessage> {
    let first = found.first()?;
    let column = quoted(as_path(&first.path));
    let content = first.content.description();
    let message = format!("{column} looks like {content}, and no prompt would show it");
    Some(ErrorMessage::new(message).help(proposer.help(found)))
}

/// The error for an `answer` that could be meant in two ways.
pub fn ambiguous_gold(proposer: &Proposer, answer: &Value, row: &TaskRow) -> Option<ErrorMessage> {
    let column = proposer.in_force.paths_of("answer").first().map_or("answer", String::as_str);
    let choices = row.task.kind.choices();
    let (what, help) = match answer {
        _ if !choices.is_empty() => {
            let is_typed = answer.is_number() || answer[0].is_number();
            if !is_typed || proposer.in_force.maps("answer") {
                return None;
            }
            let positions = choices::positions(answer, column).ok()?;
            let as_positions = choices::at_positions(&positions, choices.len()).ok()?;
            if as_positions == row.right_choices() {
                return None;
            }
            let position = proposer.mapping_with("answer_index", column);
            let text = proposer.mapping_with("answer", column);
            let help = format!("for a position from 0, write {position}; for the text, {text}");
            ("both a position and a choice's text", help)
        }
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_string) => {
            let given = proposer.given.without("answer");
            let aliases = Proposer { given: &given, ..*proposer }.mapping_with("aliases", column);
            let whole = proposer.syntax.setting("answers", "auto");
            let help = format!(
                "if each is right, write {aliases}; if the list is the answer, add {whole}"
            );
            ("a list of texts", help)
        }
        Value::Object(fields) => {
            let known =
                ["value", "text", "answer"].into_iter().find(|key| fields.contains_key(*key));
            let path = format!("{column}.{}", known.unwrap_or("FIELD"));
            let field = proposer.mapping_with("answer", &path);
            let whole = proposer.syntax.setting("answers", "auto");
            let help =
                format!("name its field, as in {field}; if the object is the answer, add {whole}");
            ("an object", help)
        }
        _ => return None,
    };
    Some(ErrorMessage::new(format!("the `answer` is {what}, which is ambiguous")).help(help))
}

/// The notice for a file without answers that has a column which may hold them.
pub fn overlooked_answer(proposer: &Proposer) -> Option<ErrorMessage> {
    proposer.gold_column().filter(|column| column != "answer")?;
    let notice = ErrorMessage::new("no row has an `answer`, so nothing will be graded");
    Some(notice.help(proposer.help(&[])))
}

fn describe_columns(cells: &Cells) -> String {
    let mut names: Vec<String> =
        cells.0.keys().take(MAX_REPORTED).map(|name| quoted(name)).collect();
    if cells.0.len() > MAX_REPORTED {
        names.push("more".into());
    }
    match cells.0.keys().next() {
        None => "the rows are empty".into(),
        Some(first) if first == "column_1" => {
            format!("the table has {} columns and no header", cells.0.len())
        }
        Some(_) => format!("the columns are {}", names.join(", ")),
    }
}
