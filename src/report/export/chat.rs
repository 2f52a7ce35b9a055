//! Each message's prompt and reply as a row for fine-tuning, in OpenAI's chat format.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::diagnostic::{Console, Error, cannot, count};
use crate::record::{
    OutputFolder, Record, RecordedMessage, Setup, StoredRun, chat_messages, push_json_line,
};

const FILE_NAME: &str = "chat.jsonl";

pub fn export_chat(
    run: &StoredRun,
    outputs: &mut OutputFolder,
    console: &impl Console,
) -> Result<PathBuf, Error> {
    let setup = &run.setup;
    let path = outputs.path_of(FILE_NAME);
    let mut file = BufWriter::new(outputs.create(FILE_NAME)?);
    let rows_of = |record: Record| {
        let numbers = 0..record.messages.len();
        numbers.map(|number| training_row(setup, &record, number)).collect::<Vec<_>>()
    };
    let mut written = 0;
    let mut left_out = 0;
    run.read_records(setup.trials(), rows_of, |rows| {
        let mut lines = Vec::new();
        for row in &rows {
            match row {
                Some(row) => {
                    push_json_line(&mut lines, row);
                    written += 1;
                }
                None => left_out += 1,
            }
        }
        file.write_all(&lines).map_err(cannot("write", &path))
    })?;
    file.flush().map_err(cannot("write", &path))?;
    let cause = "a message that was told, split off or recorded by another tool has no prompt";
    if written == 0 {
        return Err(
            Error::wrong("no message of this run has both a prompt and a reply").help(cause)
        );
    }
    if left_out > 0 {
        let messages = count(left_out, "message");
        console.warning(&format!("left out {messages} without a prompt or without a reply"));
    }
    Ok(path)
}

fn training_row(setup: &Setup, record: &Record, number: usize) -> Option<Json> {
    let (cell, arm, row) = setup.locate(record.trial);
    let message = &record.messages[number];
    let request = message.request.as_ref().filter(|_| !message.text.trim().is_empty())?;
    let mut turns = chat_messages(request.system.as_deref(), &request.turns);
    turns.extend(tool_turns(message));
    turns.push(json!({ "role": "assistant", "content": message.text }));
    let injection = record.decision().and_then(|decision| decision.injection);
    // A repaired reply has no answer of its own, and must not pass for a right one.
    let has_own_answer = message.repair.is_none();
    let mut line = json!({
        "messages": turns,
        "method": arm.name,
        "dataset": row.task.dataset,
        "id": row.task.id,
        "seed": cell.seeds[record.trial.seed],
        "message": number,
        "agent": message.agent,
        "model": message.model,
        "round": message.round,
        "kind": message.kind,
        "answer": message.reading.answer.as_ref().filter(|_| has_own_answer),
        "correct": message.correct.filter(|_| has_own_answer),
        "result_correct": record.correct(),
        "status": record.status(),
        "reasoning": message.reasoning(),
        "finish": message.finish,
        "repaired": message.repair.is_some(),
        "injected": injection.is_some_and(|injection| injection.step == number),
        "simulated": message.is_simulated,
    });
    // A record without fields has no type in Parquet, so loaders of data sets refuse it.
    for (name, fields) in [("params", &cell.params), ("scans", &record.scans)] {
        if !fields.is_empty() {
            line[name] = json!(fields);
        }
    }
    Some(line)
}

/// The calls that its reply rests on, each round followed by its results.
fn tool_turns(message: &RecordedMessage) -> Vec<Json> {
    let numbered: Vec<_> = message.tool_calls.iter().enumerate().collect();
    let mut turns = Vec::new();
    for round in numbered.chunk_by(|(_, one), (_, next)| one.round == next.round) {
        let mut calls = Vec::new();
        let mut results = Vec::new();
        for (number, used) in round {
            let id = format!("call_{number}");
            let function = json!({ "name": used.name, "arguments": used.arguments.to_string() });
            calls.push(json!({ "id": id, "type": "function", "function": function }));
            results.push(json!({ "role": "tool", "tool_call_id": id, "content": used.result }));
        }
        turns.push(json!({ "role": "assistant", "content": "", "tool_calls": calls }));
        turns.extend(results);
    }
    turns
}
