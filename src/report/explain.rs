//! One result in full, by replaying it.

use std::fmt::Write;
use std::path::Path;

use crate::diagnostic::{Error, count, did_you_mean, one_of};
use crate::language::eval::Question;
use crate::language::plan::Study;
use crate::language::value::{Message, NO_ANSWER, Value};
use crate::record::{Role, Trial};
use crate::run::stored::Stored;
use crate::run::{Console, Decided, Outcome};

/// Which result. Where there are several, the first.
pub struct Wanted {
    pub task: String,
    pub method: String,
    pub dataset: Option<String>,
    pub seed: Option<u64>,
    /// Counted from 1.
    pub cell: Option<usize>,
}

pub fn explain(directory: &Path, wanted: &Wanted, console: &impl Console) -> Result<String, Error> {
    let replay = Stored::open(directory)?.replay()?;
    let (study, trial) = (&replay.runner.study, wanted.find(&replay.runner.study, console)?);
    let outcome = console.wait(replay.runner.run_trial(trial, true))?;
    let caveat = replay.caveat().map(|caveat| caveat + "\n");
    Ok(caveat.into_iter().chain([describe(study, &outcome)]).collect())
}

impl Wanted {
    fn find(&self, study: &Study, console: &impl Console) -> Result<Trial, Error> {
        let (method, id) = (&self.method, &self.task);
        let arms = study.cells.iter().take(1).flat_map(|cell| &cell.arms);
        let names = arms.map(|arm| &*arm.name);
        if names.clone().all(|name| name != method) {
            let failure = Error::wrong(format!("this run has no method `{method}`"));
            return Err(failure.help(one_of(method, names)));
        }
        let is_named = |trial: &Trial| {
            let (_, arm, row) = study.locate(*trial);
            *arm.name == **method && row.task.id == *id
        };
        let named: Vec<_> = study.trials().filter(is_named).collect();
        let is_chosen = |trial: &&Trial| {
            let (cell, _, row) = study.locate(**trial);
            self.dataset.as_ref().is_none_or(|dataset| *dataset == row.task.dataset)
                && self.seed.is_none_or(|seed| seed == cell.seeds[trial.seed])
                && self.cell.is_none_or(|number| number == trial.cell + 1)
        };
        let chosen: Vec<_> = named.iter().filter(is_chosen).collect();
        if chosen.len() > 1 {
            let (matches, options) = (chosen.len(), "`--seed`, `--cell` or `--dataset`");
            console.note(&format!("this is the first of {matches} results; choose with {options}"));
        }
        let ids = study.cells.iter().flat_map(|cell| cell.tasks.iter().map(|row| &row.task.id));
        chosen.first().copied().copied().ok_or_else(|| match named.is_empty() {
            true => Error::wrong(format!("this run has no task `{id}`"))
                .help(did_you_mean(id, ids).unwrap_or("predictions.jsonl has each `id`".into())),
            false => Error::wrong(format!("task `{id}` has no such seed, cell or dataset"))
                .help("cells count from 1; predictions.jsonl has each `seed` and `dataset`"),
        })
    }
}

fn describe(study: &Study, outcome: &Outcome) -> String {
    let (cell, arm, row) = study.locate(outcome.trial);
    let (method, seed) = (cell.qualify(&arm.name), cell.seeds[outcome.trial.seed]);
    let mut text =
        format!("{method} on task {} of {}, seed {seed}\n", row.task.id, row.task.dataset);
    if arm.is_simulated() {
        text += "This method has simulated agents.\n";
    }
    let questions = outcome.deliberation.iter().flat_map(|it| &it.transcript.questions);
    let mut questions = questions.peekable();
    for message in outcome.messages() {
        text += &heading(message, outcome.messages());
        text.extend(questions.next_if(|question| question.message.id == message.id).map(prompt));
        let Some(content) = message.content.get() else { continue };
        for used in &content.tool_calls {
            let title = format!("tool round {}: {}({})", used.round + 1, used.name, used.arguments);
            text += &quoted(&title, &used.result);
        }
        text += &quoted(if content.called { "reply" } else { "text" }, &content.text);
        text.extend(
            content
                .repair
                .as_deref()
                .map(|repair| quoted("reply to a follow-up for the answer alone", repair)),
        );
        if content.answer.is_some() || message.is_answer() {
            let (answer, confidence) =
                (content.answer.as_deref().unwrap_or(NO_ANSWER), content.confidence());
            let cut =
                if content.finish == "stop" { "".into() } else { format!(" ({})", content.finish) };
            writeln!(text, "  read as: {answer}, confidence {confidence}{cut}").ok();
        }
    }
    match &outcome.result {
        Ok(decided) => text + &verdict(study, outcome, decided),
        Err(failed) => format!("{text}\nFailed: {}\n", failed.error),
    }
}

/// A message's place in the transcript, and the messages that its prompt was given.
pub fn heading(message: &Message, transcript: &[std::sync::Arc<Message>]) -> String {
    let Message { id, agent, round, turn, kind, .. } = message;
    let saw = message.saw.iter().map(|id| format!("#{id} {}", transcript[*id].agent.name));
    let saw = Some(saw.collect::<Vec<_>>().join(", ")).filter(|saw| !saw.is_empty());
    format!(
        "\n#{id} {} ({}), round {round}, turn {turn}, {kind}\n  saw: {}\n",
        agent.name,
        agent.model.name,
        saw.as_deref().unwrap_or("nothing")
    )
}

pub fn prompt(question: &Question) -> String {
    let turns = question.request.turns.iter().map(|turn| {
        quoted(if turn.role == Role::User { "prompt" } else { "assistant turn" }, &turn.text)
    });
    question.request.system.iter().map(|role| quoted("system", role)).chain(turns).collect()
}

pub fn quoted(title: &str, text: &str) -> String {
    text.lines().fold(format!("  {title}:\n"), |text, line| text + "    │ " + line + "\n")
}

fn verdict(study: &Study, outcome: &Outcome, decided: &Decided) -> String {
    let (decision, sources) = (&decided.decision, &study.program.sources);
    let mut text = String::from(if decision.ranking.is_empty() { "" } else { "\nScores\n" });
    for candidate in decision.ranking.iter() {
        let field = |name| candidate.get(name).unwrap_or(&Value::None);
        let answer = field("answer").to_string();
        writeln!(text, "  {answer}: {:.4}", field("score").as_number().unwrap_or(0.0)).ok();
        for term in decision.terms.iter().filter(|term| *term.answer == *answer) {
            let message = term.message.and_then(|id| outcome.messages().get(id));
            let from = message.map(|it| format!("#{} {}  ", it.id, it.agent.name));
            let source = sources.text(term.span).split_whitespace().collect::<Vec<_>>().join(" ");
            let (points, from, at) =
                (term.points, from.unwrap_or_default(), sources.address(term.span));
            writeln!(text, "    {points:+.4}  {from}`{source}` at {at}").ok();
        }
    }
    let answer = decision.answer.as_deref().unwrap_or("none (it abstains)");
    writeln!(text, "\nDecision: {answer}, confidence {:.4}", decision.confidence).ok();
    if let (Some(gold), Some(correct)) =
        (&study.locate(outcome.trial).2.gold.answer, decided.correct)
    {
        let by = if decided.verdict.flatten().is_some() { ", says the grader" } else { "" };
        writeln!(text, "Gold: {gold}; {}{by}", if correct { "right" } else { "wrong" }).ok();
    }
    if let Some(injection) = decided.injection {
        writeln!(text, "Injected: #{} was made wrong on purpose", injection.step).ok();
    }
    if !decision.notes.is_empty() {
        writeln!(text, "Notes: {}", Value::Record(decision.notes.clone())).ok();
    }
    let spent = outcome.spent();
    let usd = spent.usd.map(|usd| format!(", ${usd:.6}")).unwrap_or_default();
    let (calls, read, written) =
        (count(spent.calls as usize, "call"), spent.input_tokens, spent.output_tokens);
    format!("{text}Cost: {calls}, {read} tokens in, {written} out{usd}\n")
}
