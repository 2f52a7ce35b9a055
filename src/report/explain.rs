//! One result in full, as text.

use serde_json::json;

use crate::diagnostic::{Console, Error, count, did_you_mean, one_of};
use crate::record::{
    Cost, Finish, NO_ANSWER, NOT_RECORDED, RecordedDecision, RecordedEnding, RecordedMessage,
    RecordedScore, RecordedTerm, Role, Setup, StoredRun, Trial,
};

/// Which result to show. Where several fit, it is the first.
pub struct WantedResult {
    pub task: String,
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
    for (number, message) in record.messages.iter().enumerate() {
        text += &message_heading(number, &record.messages);
        text += &message_prompt(message);
        text += &message_reply(message);
    }
    match &record.ending {
        RecordedEnding::Decided(decision) => {
            text += &scores(decision, &record.messages);
            text += &decision_and_grade(decision, row.gold.answer.as_deref());
        }
        RecordedEnding::Failed(failure) => text += &format!("\nFailed: {}\n", failure.error),
    }
    text.extend(record.cost.map(cost_line));
    Ok(text)
}

impl WantedResult {
    fn find(&self, setup: &Setup, console: &impl Console) -> Result<Trial, Error> {
        let Self { method, task: id, .. } = self;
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

    fn is_chosen(&self, setup: &Setup, trial: Trial) -> bool {
        let (cell, _, row) = setup.locate(trial);
        self.dataset.as_ref().is_none_or(|dataset| *dataset == row.task.dataset)
            && self.seed.is_none_or(|seed| seed == cell.seeds[trial.seed])
            && self.cell.is_none_or(|number| number == trial.cell + 1)
    }
}

/// A message's place in the transcript, and the messages that its prompt was given.
pub fn message_heading(number: usize, transcript: &[RecordedMessage]) -> String {
    let message = &transcript[number];
    let RecordedMessage { agent, round, turn, kind, .. } = message;
    let model = message.model_name();
    let seen: Vec<_> =
        message.saw.iter().map(|seen| format!("#{seen} {}", transcript[*seen].agent)).collect();
    let seen = if seen.is_empty() { "nothing".into() } else { seen.join(", ") };
    format!("\n#{number} {agent} ({model}), round {round}, turn {turn}, {kind}\n  saw: {seen}\n")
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
    text
}

/// Indented under its title, with a bar before each line.
pub fn titled_quote(title: &str, text: &str) -> String {
    let lines: String = text.lines().map(|line| format!("    │ {line}\n")).collect();
    format!("  {title}:\n{lines}")
}

fn scores(decision: &RecordedDecision, messages: &[RecordedMessage]) -> String {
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
                    Some(format!("#{number} {}  ", messages.get(number)?.agent))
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
    let mut text = format!("\nDecision: {answer}, confidence {confidence}\n");
    if let Some((gold, is_right)) = gold.zip(decision.grade.correct) {
        let grade = if is_right { "right" } else { "wrong" };
        let by_whom = if decision.grade.is_by_grader() { ", says the grader" } else { "" };
        text += &format!("Gold: {gold}; {grade}{by_whom}\n");
    }
    if let Some(injection) = decision.injection {
        text += &format!("Injected: #{} was made wrong on purpose\n", injection.step);
    }
    if !decision.notes.is_empty() {
        text += &format!("Notes: {}\n", json!(decision.notes));
    }
    text
}

fn cost_line(Cost { calls, input_tokens, output_tokens, usd }: Cost) -> String {
    let calls = count(calls as usize, "call");
    let usd = usd.map(|usd| format!(", ${usd:.6}")).unwrap_or_default();
    format!("Cost: {calls}, {input_tokens} tokens in, {output_tokens} out{usd}\n")
}
