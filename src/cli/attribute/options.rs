//! The groups of options that the commands of `cider attribute` share.

use std::path::PathBuf;

use serde_json::json;

use crate::attribution;
use crate::attribution::{Aggregator, Alpha, ConformalMethod};
use crate::cli::consent::Consent;
use crate::cli::study::at_least_one;
use crate::models::{CallOptions, DEFAULT_CACHE};

#[derive(clap::Args)]
pub struct EvaluatorArguments {
    /// How steps are scored: llm_naive, llm_logprobs, llm_echo, agent_echo or fine_tuned, with
    /// any arguments
    #[arg(long, value_name = "METHOD", default_value = "llm_naive", value_parser = method)]
    evaluator: String,
    /// Take the evaluator from this `.cider` file, and not from `std.attribution`
    #[arg(long, value_name = "FILE")]
    from: Option<String>,
    /// The LLM judge, written as in a `.cider` file: 'ollama("qwen3:8b", context: 32768)'
    #[arg(long, value_name = "MODEL", default_value = "simulated(accuracy: 0.9)")]
    #[arg(value_parser = model)]
    model: String,
    /// The random seed of the judge's samples, and of the noise that breaks ties
    #[arg(long, default_value_t = 42)]
    seed: u32,
}

impl From<EvaluatorArguments> for attribution::StepEvaluator {
    fn from(arguments: EvaluatorArguments) -> Self {
        let EvaluatorArguments { evaluator, from, model, seed } = arguments;
        Self { evaluator, from, model, seed }
    }
}

#[derive(clap::Args)]
pub struct CalibrationArguments {
    /// A `node_results` file of labelled traces, or a saved calibration
    #[arg(long, value_name = "FILE")]
    calibration: PathBuf,
    /// The conformal method: vanilla, right_filter, left_filter, 2way_filter, adv_2way_filter or
    /// tree_crsvp [default: the
    /// saved calibration's; or adv_2way_filter to predict, and left_filter to roll back]
    #[arg(long, value_name = "M")]
    method: Option<ConformalMethod>,
    /// How the scores of steps are combined: sum, max, logsumexp_β, normalizedlogsumexp_β,
    /// lengthpenalized_λ or lengthpenalizedwithmax_λ
    /// [default: the saved calibration's, or sum]
    #[arg(long, value_name = "A")]
    aggregator: Option<Aggregator>,
    /// The share of traces whose set may miss the error
    #[arg(long, value_name = "X", default_value = "0.2")]
    alpha: Alpha,
    /// The random seed of a rollback's new samples, and of the tie-breaking number `u` of traces
    /// that have none
    #[arg(long, default_value_t = 42)]
    seed: u64,
}

impl From<CalibrationArguments> for attribution::CalibrationRequest {
    fn from(arguments: CalibrationArguments) -> Self {
        let CalibrationArguments { calibration, method, aggregator, alpha, seed } = arguments;
        Self { calibration, method, aggregator, alpha, seed }
    }
}

#[derive(clap::Args)]
pub struct SpendingArguments {
    /// The most requests to send at once
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<usize>,
    /// The directory in which model replies are cached
    #[arg(long, value_name = "DIR", default_value = DEFAULT_CACHE)]
    cache: PathBuf,
    /// Call no model: a reply that is not cached is an error
    #[arg(long)]
    offline: bool,
    /// Stop at this many uncached calls
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Stop at this many dollars; each real model needs a `price`
    #[arg(long, value_name = "X", value_parser = above_zero)]
    max_usd: Option<f64>,
    /// Allow API keys, and text from hidden files or files outside the project, to be sent to this host
    #[arg(long = "trust-host", value_name = "HOST")]
    trusted_hosts: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

impl From<SpendingArguments> for attribution::SpendingLimits {
    fn from(arguments: SpendingArguments) -> Self {
        let SpendingArguments {
            concurrency,
            cache,
            offline,
            max_calls,
            max_usd,
            trusted_hosts,
            consent,
        } = arguments;
        Self {
            call_options: CallOptions {
                cache,
                concurrency,
                offline,
                trusted_hosts,
                allows_commands: consent.allow_commands,
            },
            max_calls,
            max_usd,
        }
    }
}

fn method(text: &str) -> Result<String, String> {
    let is_named = text.trim().starts_with(|letter: char| letter.is_ascii_alphabetic());
    is_named.then(|| text.trim().into()).ok_or("it must start with the name of a method".into())
}

fn model(text: &str) -> Result<String, String> {
    let hint = || format!("name its provider too, as in 'ollama({})'", json!(text));
    text.contains('(').then(|| text.into()).ok_or_else(hint)
}

pub fn above_zero(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("it must be a number above 0".into())
}
