//! One result in full, as text.

use serde_json::json;

use crate::diagnostic::{Console, Error, count, did_you_mean, one_of};
use crate::record::{
    Cost, Finish, GRADER_PURPOSE, LostReply, NO_ANSWER, NOT_RECORDED, Record, RecordedDecision,
    RecordedEnding, RecordedMessage, RecordedScore, RecordedTerm, RecordedTranscript, Role,
    SCAN_PURPOSE, Setup, StoredRun, Trial,
};

/// Which result to show. Where several fit, it is the first.
pub struct WantedResult {
    /// May be left out if the run has only one.
    pub task: Option<String>,
    pub method: String,
    pub dataset: Option<String>,
    pub seed: Option<u64>,
    /// Counted from 1.
    pub cell: Option<usize>,
}

pub fn explain(
    run: &StoredRun,
    wanted: &WantedResult,
    console: &impl Console,
) -> Result<String, Error> {
    let trial = wanted.find(&run.setup, console)?;
    let (_, arm, row) = run.setup.locate(trial);
    let mut text: String = run.caveats().into_iter().map(|caveat| caveat + "\n").collect();
    text += &format!("{}\n", run.setup.result_name(trial));
    if arm.is_simulated {
        text += "This method has simulated agents.\n";
    }
    let Some(record) = run.record(trial)? else {
        return Ok(text + "\nThe run has not finished this task yet.\n");
    };
    let transcript = record.transcript();
    for (number, message) in in_reading_order(transcript) {
        text += &message_heading(number, transcript);
        text += &message_prompt(message);
        text += &message_reply(message);
    }
    match &record.ending {
        RecordedEnding::Decided(decision) => {
            text += &scores(decision, transcript);
            text += &decision_and_grade(decision, row.gold.answer.as_deref());
        }
        RecordedEnding::Failed(failure) => text += &format!("\nFailed: {}\n", failure.error),
    }
    text += &judgements(&record);
    text.extend(record.cost.map(|cost| cost_line("Cost", cost)));
    text.extend(record.rewrite_cost().map(|cost| cost_line("Rewrites, counted separately", cost)));
    Ok(text)
}

/// The replies to its scans, and if it failed those of its grader, which may be the cause.
fn judgements(record: &Record) -> String {
    let mut text = String::new();
    for side in &record.side_calls {
        for message in &side.messages {
            let model = message.model_name();
            if side.purpose == SCAN_PURPOSE {
                text += &format!("\nScan {} ({model})\n", message.agent);
            } else if side.purpose == GRADER_PURPOSE && record.failure().is_some() {
                text += &format!("\nGrader ({model})\n");
            } else {
                continue;
            }
            text += &message_reply(message);
        }
    }
    text
}

/// With their numbers. What a rewrite made of a message comes right after it.
pub fn in_reading_order(transcript: RecordedTranscript<'_>) -> Vec<(usize, &RecordedMessage)> {
    let mut numbered: Vec<_> = transcript.iter().enumerate().collect();
    numbered.sort_by_key(|(number, message)| {
        message.rewrite_of.or(message.stands_for).unwrap_or(*number)
    });
    numbered
}

impl WantedResult {
    fn find(&self, setup: &Setup, console: &impl Console) -> Result<Trial, Error> {
        let method = &self.method;
        let id = self.task_id(setup)?;
        let Some(arm) = setup.first_cell().arm_named(method) else {
            let known = setup.first_cell().arms.iter().map(|arm| &arm.name);
            return Err(Error::wrong(format!("this run has no method `{method}`"))
                .help(one_of(method, known)));
        };
        let is_named = |trial: &Trial| trial.arm == arm && setup.locate(*trial).2.task.id == *id;
        let named: Vec<_> = setup.trials().filter(is_named).collect();
        if named.is_empty() {
            let guess = did_you_mean(id, setup.all_tasks().map(|row| &row.task.id));
            let help = guess.unwrap_or("predictions.jsonl has each `id`".into());
            return Err(Error::wrong(format!("this run has no task `{id}`")).help(help));
        }
        let chosen: Vec<_> =
            named.into_iter().filter(|trial| self.is_chosen(setup, *trial)).collect();
        if chosen.len() > 1 {
            console.note(&format!(
                "this is the first of {} results; choose with `--seed`, `--cell` or `--dataset`",
                chosen.len()
            ));
        }
        chosen.first().copied().ok_or_else(|| {
            Error::wrong(format!("task `{id}` has no such seed, cell or dataset"))
                .help("cells count from 1; predictions.jsonl has each `seed` and `dataset`")
        })
    }

    fn task_id<'a>(&'a self, setup: &'a Setup) -> Result<&'a str, Error> {
        if let Some(id) = &self.task {
            return Ok(id);
        }
        let mut ids = setup.all_tasks().map(|row| row.task.id.as_str());
        let first = ids.next().unwrap_or_default();
        if ids.any(|id| id != first) {
            let error = Error::usage("this run has several tasks, so name one with `--task`");
            return Err(error.help(format!("the first is `{first}`")));
        }
        Ok(first)
    }

    fn is_chosen(&self, setup: &Setup, trial: Trial) -> bool {
        let (cell, _, row) = setup.locate(trial);
        self.dataset.as_ref().is_none_or(|dataset| *dataset == row.task.dataset)
            && self.seed.is_none_or(|seed| seed == cell.seeds[trial.seed])
            && self.cell.is_none_or(|number| number == trial.cell + 1)
    }
}

/// A message's place in the transcript, and the messages that its prompt was given.
pub fn message_heading(number: usize, transcript: RecordedTranscript) -> String {
    let Some(message) = transcript.get(number) else { return String::new() };
    let RecordedMessage { agent, round, turn, kind, .. } = message;
    if let Some(original) = message.stands_for {
        let source = message.saw.first().map(|source| format!(", copied from #{source}"));
        let source = source.unwrap_or_default();
        return format!("\n#{number} is a rewrite of #{original} {agent}, round {round}{source}\n");
    }
    let model = message.model_name();
    let purpose = message.rewrite_of.map(|original| format!(", to rewrite #{original}"));
    let purpose = purpose.unwrap_or_default();
    let mut text =
        format!("\n#{number} {agent} ({model}), round {round}, turn {turn}, {kind}{purpose}\n");
    text += &format!("  saw: {}\n", messages_seen(message, transcript));
    if !message.knew.is_empty() {
        text += &format!("  knew: {}\n", json!(message.knew));
    }
    if !message.knew_from.is_empty() {
        text += &format!("  knew from: {}\n", message.knew_from);
    }
    text
}

fn messages_seen(reader: &RecordedMessage, transcript: RecordedTranscript) -> String {
    if reader.is_exposure_unknown {
        return NOT_RECORDED.into();
    }
    let fields_by_source = reader.fields_by_source();
    let mut seen = Vec::new();
    for number in &reader.saw {
        let Some(source) = transcript.get(*number) else { continue };
        let mut text = format!("#{number} {}", source.agent);
        if let Some(original) = source.stands_for {
            text += &format!(" (for #{original})");
        }
        if let Some(fields) = fields_by_source.get(number) {
            text += &format!(" (only {})", json!(fields));
        }
        seen.push(text);
    }
    if seen.is_empty() { "nothing".into() } else { seen.join(", ") }
}

pub fn message_prompt(message: &RecordedMessage) -> String {
    let Some(request) = &message.request else {
        return if message.is_unasked {
            String::new()
        } else {
            format!("  prompt: {NOT_RECORDED}\n")
        };
    };
    let mut text =
        request.system.as_ref().map(|system| titled_quote("system", system)).unwrap_or_default();
    for turn in &request.turns {
        let title = if turn.role == Role::User { "prompt" } else { "assistant turn" };
        text += &titled_quote(title, &turn.text);
    }
    text
}

fn message_reply(message: &RecordedMessage) -> String {
    let mut text = String::new();
    if let Some(reason) = message.provenance.as_ref().and_then(|real| real.refusal_reason.as_ref())
    {
        text += &titled_quote("refused by the service", reason);
    }
    for used in &message.tool_calls {
        let title = format!(
            "tool round {}: {}({})",
            used.round.saturating_add(1),
            used.name,
            used.arguments
        );
        text += &titled_quote(&title, &used.result);
    }
    text += &titled_quote(if message.is_unasked { "text" } else { "reply" }, &message.text);
    if let Some(repair) = &message.repair {
        text += &titled_quote("reply to a follow-up for the answer alone", repair);
    }
    if message.answer().is_some() || message.is_answer() {
        let answer = message.reading.answer.as_deref().unwrap_or(NO_ANSWER);
        let stated = message.reading.confidence;
        let confidence = stated.map_or("not stated".into(), |confidence| confidence.to_string());
        text += &format!("  read as: {answer}, confidence {confidence}");
        if message.finish != Finish::Stop {
            text += &format!(" ({})", message.finish.name());
        }
        text.push('\n');
    }
    if message.finish != Finish::Refusal && message.reading.lost == Some(LostReply::Refused) {
        text += "  Its wording was read as a refusal.\n";
    }
    text
}

/// Indented under its title, with a bar before each line.
pub fn titled_quote(title: &str, text: &str) -> String {
    let lines: String = text.lines().map(|line| format!("    │ {line}\n")).collect();
    format!("  {title}:\n{lines}")
}

fn scores(decision: &RecordedDecision, transcript: RecordedTranscript) -> String {
    if decision.scores.is_empty() {
        return String::new();
    }
    let mut text = String::from("\nScores\n");
    for RecordedScore { answer, score, terms, .. } in &decision.scores {
        text += &format!("  {answer}: {score:.4}\n");
        let Some(terms) = terms else {
            text += &format!("    terms: {NOT_RECORDED}\n");
            continue;
        };
        for RecordedTerm { expression, place, points } in terms {
            for (points, number) in points {
                let scored = number.and_then(|number| {
                    Some(format!("#{number} {}  ", transcript.get(number)?.agent))
                });
                text += &format!(
                    "    {points:+.4}  {}`{expression}` at {place}\n",
                    scored.unwrap_or_default()
                );
            }
        }
    }
    text
}

fn decision_and_grade(decision: &RecordedDecision, gold: Option<&str>) -> String {
    let answer = decision.answer.as_deref().unwrap_or("none (it abstains)");
    let confidence = match decision.known_confidence() {
        Some(confidence) => format!("{confidence:.4}"),
        None => "unknown, since an agent stated none".into(),
    };
    let mut text = String::from("\n");
    if !decision.is_of_a_game() {
        text += &format!("Decision: {answer}, confidence {confidence}\n");
    }
    if let Some(outcome) = &decision.outcome {
        text += &format!("Outcome: {}\n", json!(outcome));
    }
    if let Some((gold, is_right)) = gold.zip(decision.grade.correct) {
        let grade = if is_right { "right" } else { "wrong" };
        let by_whom = if decision.grade.is_by_grader() { ", says the grader" } else { "" };
        text += &format!("Correct answer: {gold}; the decision is {grade}{by_whom}\n");
    }
    if let Some(injection) = decision.injection {
        text += &format!("Injected: #{} was made wrong on purpose\n", injection.step);
    }
    if !decision.notes.is_empty() {
        text += &format!("Notes: {}\n", json!(decision.notes));
    }
    text
}

fn cost_line(title: &str, Cost { calls, input_tokens, output_tokens, usd }: Cost) -> String {
    let calls = count(calls as usize, "call");
    let usd = usd.map(|usd| format!(", ${usd:.6}")).unwrap_or_default();
    format!("{title}: {calls}, {input_tokens} tokens in, {output_tokens} out{usd}\n")
}
