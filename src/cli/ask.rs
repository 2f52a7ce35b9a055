//! `cider ask`: one question to one method.

use std::path::PathBuf;

use super::{Format, progress, responder, terminal};
use crate::answer::label;
use crate::diagnostic::{Error, ExitStatus, count};
use crate::run::{Completion, CompletionError, Query};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: responder::ResponderArguments,
    /// What to ask
    question: String,
    /// One of the possible answers; give it once for each
    #[arg(long = "choice", value_name = "TEXT")]
    choices: Vec<String>,
    /// The method's name in the experiment [default: the first]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// Another seed gives fresh samples [default: the experiment's first]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where replies are kept
    #[arg(long, value_name = "DIR", default_value = crate::models::DEFAULT_CACHE)]
    cache: PathBuf,
    /// `json` adds the rationale and the decision's notes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let Arguments { options, question, choices, method, seed, cache, format } = arguments;
    if question.trim().is_empty() {
        return Err(Error::usage("the question is empty"));
    }
    if let Some(twice) = choices.iter().enumerate().find(|(at, it)| choices[..*at].contains(it)) {
        return Err(Error::usage(format!("the choice `{}` is given twice", twice.1)));
    }
    let (responder, runtime) = (options.responder(Some(&cache))?, progress::runtime()?);
    let method = method.map_or(Ok(0), |name| responder.find(&name)).map_err(failure)?;
    let query = Query { question, choices: choices.clone(), seed };
    let completion = runtime.block_on(responder.complete(method, query)).map_err(failure)?;
    match format {
        Format::Json => terminal::print_json(&completion),
        Format::Text => terminal::print(&terminal::printable(&text(&completion, &choices))),
    }
}

fn failure(refusal: CompletionError) -> Error {
    let status = match refusal {
        CompletionError::UnknownMethod(_) => ExitStatus::Usage,
        CompletionError::Budget(_) => ExitStatus::Incomplete,
        CompletionError::Upstream(_) | CompletionError::Fault(_) => ExitStatus::Wrong,
    };
    Error::new(status, refusal.to_string())
}

fn text(completion: &Completion, choices: &[String]) -> String {
    let (answer, Completion { confidence, method, cost, .. }) = (completion.text(), completion);
    let chosen = choices.iter().enumerate().find(|(at, _)| label(*at) == answer);
    let choice = chosen.map(|(_, text)| format!(". {text}")).unwrap_or_default();
    let usd = cost.usd.map_or("price unknown".into(), |usd| format!("${usd:.6}"));
    let (calls, tokens) =
        (count(cost.calls as usize, "call"), cost.input_tokens + cost.output_tokens);
    let simulated = if completion.simulated { " (simulated)" } else { "" };
    format!(
        "answer: {answer}{choice}\nconfidence: {confidence:.2}\ncost: {calls}, {tokens} tokens, {usd}\n\
         method: {method}{simulated}\n"
    )
}
