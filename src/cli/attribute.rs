//! `cider attribute`: which steps of a failed trace hold its decisive error.

mod options;

use std::path::PathBuf;

use super::Format;
use super::console::Terminal;
use super::force::Force;
use super::study::at_least_one;
use crate::attribution;
use crate::attribution::{Aggregator, Alpha, ConformalMethod};
use crate::diagnostic::Error;
use options::{CalibrationArguments, EvaluatorArguments, SpendingArguments, above_zero};

const MAX_TRIALS: i64 = 1_000_000;

#[derive(clap::Subcommand)]
pub enum AttributeCommand {
    /// Score each step of each failed trace with the probability that it is the error
    Score(ScoreArguments),
    /// Measure coverage and removal over repeated splits of labelled traces
    Evaluate(EvaluateArguments),
    /// Calibrate on labelled traces, and predict which steps contain each new trace's error
    Predict(PredictArguments),
    /// Retry a run's failed tasks from the predicted step, and compare that with restarting from scratch
    Rollback(RollbackArguments),
}

pub fn run(command: AttributeCommand) -> Result<(), Error> {
    let terminal = &Terminal::new()?;
    match command {
        AttributeCommand::Score(arguments) => attribution::score(arguments.into(), terminal),
        AttributeCommand::Evaluate(arguments) => attribution::evaluate(arguments.into(), terminal),
        AttributeCommand::Predict(arguments) => {
            let as_json = arguments.format == Format::Json;
            attribution::predict(arguments.into(), as_json, terminal)
        }
        AttributeCommand::Rollback(arguments) => attribution::roll_back(arguments.into(), terminal),
    }
}

#[derive(clap::Args)]
pub struct ScoreArguments {
    /// Who&When files, trace JSON lines, folders of either, or directories of runs
    #[arg(required = true, value_name = "TRACES")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    evaluator: EvaluatorArguments,
    /// The temperature of the softmax over a trace's steps
    #[arg(long, value_name = "T", default_value_t = 1.0, value_parser = above_zero)]
    temperature: f64,
    /// The task name to use in the output file's name [default: the name of the first TRACES]
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// The folder for node_results-{task}-{backbone}-{evaluator}.jsonl
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Use only the first N traces
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    limit: Option<usize>,
    /// Show the most that it can cost, without calling a model
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    limits: SpendingArguments,
    #[command(flatten)]
    force: Force,
}

impl From<ScoreArguments> for attribution::ScoreRequest {
    fn from(arguments: ScoreArguments) -> Self {
        let ScoreArguments {
            sources,
            evaluator,
            temperature,
            task,
            out,
            limit,
            dry_run,
            limits,
            force,
        } = arguments;
        Self {
            sources,
            evaluator: evaluator.into(),
            temperature,
            task,
            out,
            limit,
            dry_run,
            limits: limits.into(),
            overwrite: force.into(),
        }
    }
}

#[derive(clap::Args)]
pub struct EvaluateArguments {
    /// `node_results` files of labelled traces
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the results
    #[arg(long, value_name = "DIR", default_value = "runs/attribution")]
    out: PathBuf,
    /// The conformal methods: vanilla, right_filter, left_filter, 2way_filter, adv_2way_filter or
    /// tree_crsvp [default: all]
    #[arg(long = "method", value_name = "M,...", value_delimiter = ',')]
    methods: Vec<ConformalMethod>,
    /// How the scores of steps are combined: sum, max, logsumexp_β, normalizedlogsumexp_β,
    /// lengthpenalized_λ or lengthpenalizedwithmax_λ
    /// [default: all]
    #[arg(long = "aggregator", value_name = "A,...", value_delimiter = ',')]
    aggregators: Vec<Aggregator>,
    /// The shares of traces that may be missed [default: 0.05 to 0.95 in steps of 0.05]
    #[arg(long = "alpha", value_name = "X,...", value_delimiter = ',')]
    alphas: Vec<Alpha>,
    /// How many times to split the traces into calibration and test halves
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_TRIALS))]
    trials: u32,
    /// The random seed of the splits
    #[arg(long, default_value_t = 42)]
    seed: u64,
    #[command(flatten)]
    force: Force,
}

impl From<EvaluateArguments> for attribution::EvaluateRequest {
    fn from(arguments: EvaluateArguments) -> Self {
        let EvaluateArguments { files, out, methods, aggregators, alphas, trials, seed, force } =
            arguments;
        Self { files, out, methods, aggregators, alphas, trials, seed, overwrite: force.into() }
    }
}

#[derive(clap::Args)]
pub struct PredictArguments {
    #[command(flatten)]
    calibrating: CalibrationArguments,
    /// A `node_results` file of new traces, scored by the same evaluator
    #[arg(long, value_name = "FILE", required_unless_present = "save")]
    traces: Option<PathBuf>,
    /// Save the calibration to this file; it can be used with any alpha
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    force: Force,
}

impl From<PredictArguments> for attribution::PredictRequest {
    fn from(arguments: PredictArguments) -> Self {
        let PredictArguments { calibrating, traces, save, force, .. } = arguments;
        Self { calibrating: calibrating.into(), traces, save, overwrite: force.into() }
    }
}

#[derive(clap::Args)]
pub struct RollbackArguments {
    /// The run's directory
    directory: PathBuf,
    /// The `node_results` file that `cider attribute score` wrote for that run
    #[arg(long, value_name = "FILE")]
    traces: PathBuf,
    #[command(flatten)]
    calibrating: CalibrationArguments,
    /// Where to write the results
    #[arg(long, value_name = "DIR", default_value = "runs/rollback")]
    out: PathBuf,
    #[command(flatten)]
    limits: SpendingArguments,
    #[command(flatten)]
    force: Force,
}

impl From<RollbackArguments> for attribution::RollbackRequest {
    fn from(arguments: RollbackArguments) -> Self {
        let RollbackArguments { directory, traces, calibrating, out, limits, force } = arguments;
        Self {
            directory,
            traces,
            calibrating: calibrating.into(),
            out,
            limits: limits.into(),
            overwrite: force.into(),
        }
    }
}
