//! `cider ask`: one question to one method.

use std::path::PathBuf;

use super::{Format, progress, responder, terminal};
use crate::answer::{AnswerKind, label};
use crate::diagnostic::{Error, ExitStatus, count};
use crate::run::{Completion, CompletionError, Query};

#[derive(clap::Args)]
pub struct AskArguments {
    #[command(flatten)]
    options: responder::ResponderArguments,
    /// The question to ask
    question: String,
    /// One of the possible answers; give it once for each
    #[arg(long = "choice", value_name = "TEXT")]
    choices: Vec<String>,
    /// The method's name in the experiment [default: the first]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// The random seed; another seed gives new samples [default: the experiment's first]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The directory in which model replies are cached
    #[arg(long, value_name = "DIR", default_value = crate::models::DEFAULT_CACHE)]
    cache: PathBuf,
    /// The output format; `json` adds the rationale and the decision's notes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: AskArguments) -> Result<(), Error> {
    let AskArguments { options, question, choices, method, seed, cache, format } = arguments;
    if question.trim().is_empty() {
        return Err(Error::usage("the question is empty"));
    }
    for (index, choice) in choices.iter().enumerate() {
        if choices[..index].contains(choice) {
            return Err(Error::usage(format!("the choice `{choice}` is given twice")));
        }
    }
    let responder = options.responder(Some(&cache))?;
    let runtime = progress::runtime()?;
    let method = match method {
        Some(name) => responder.find(&name).map_err(with_exit_status)?,
        None => 0,
    };
    let query = Query { question, kind: AnswerKind::of(choices.clone()), seed };
    let completion =
        runtime.block_on(responder.complete(method, query)).map_err(with_exit_status)?;
    match format {
        Format::Json => terminal::print_json(&completion),
        Format::Text => terminal::print(&terminal::printable(&text(&completion, &choices))),
    }
}

fn with_exit_status(error: CompletionError) -> Error {
    let status = match error {
        CompletionError::UnknownMethod(_) => ExitStatus::Usage,
        CompletionError::Budget(_) => ExitStatus::Incomplete,
        CompletionError::Upstream(_) | CompletionError::Fault(_) => ExitStatus::Wrong,
    };
    Error::new(status, error.to_string())
}

fn text(completion: &Completion, choices: &[String]) -> String {
    let answer = completion.text();
    let Completion { known_confidence, method, cost, .. } = completion;
    let confidence = known_confidence.map_or("not stated".into(), |known| format!("{known:.2}"));
    let chosen = choices.iter().enumerate().find(|(index, _)| label(*index) == answer);
    let choice = chosen.map(|(_, text)| format!(". {text}")).unwrap_or_default();
    let usd = cost.usd.map_or("price unknown".into(), |usd| format!("${usd:.6}"));
    let calls = count(cost.calls as usize, "call");
    let tokens = cost.input_tokens + cost.output_tokens;
    let simulated = if completion.simulated { " (simulated)" } else { "" };
    let decided = match (&completion.answer, &completion.outcome) {
        (None, Some(outcome)) => format!("outcome: {outcome}"),
        _ => format!("answer: {answer}{choice}\nconfidence: {confidence}"),
    };
    format!("{decided}\ncost: {calls}, {tokens} tokens, {usd}\nmethod: {method}{simulated}\n")
}
