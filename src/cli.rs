//! The command line: a file per command, the terminal and the exit status.

mod ask;
mod attribute;
mod cache;
mod calibrate;
mod check;
mod choose;
mod compare;
mod completions;
mod consent;
mod console;
mod data;
mod doc;
mod error;
mod explain;
mod export;
mod fit;
mod fmt;
mod force;
mod help;
mod import;
mod init;
mod lsp;
mod merge;
mod mlflow;
mod pack;
mod plan;
mod probe;
mod program;
mod progress;
mod regrade;
mod report;
mod responder;
mod run;
mod serve;
mod signals;
mod study;
mod submit;
mod table;
mod terminal;
mod unpack;
mod verify;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

#[derive(Parser)]
#[command(name = "cider", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create a starter experiment and its sample data
    Init(init::InitArguments),
    /// Check files for errors, without calling a model
    Check(check::CheckArguments),
    /// Show the most that a run can cost, without calling a model
    Plan(plan::PlanArguments),
    /// Compute an experiment's fits (its tuned values), without running the experiment
    Fit(fit::FitArguments),
    /// Try each model with one call, and estimate the cost and time of the run
    Probe(probe::ProbeArguments),
    /// Run an experiment, or resume it
    Run(run::RunArguments),
    /// Show one result in full: each prompt, reply and score, and who saw what
    Explain(explain::ExplainArguments),
    /// Browse runs and their transcripts in a web browser, even while they run
    View(view::ViewArguments),
    /// Write a run's report again, and print its results
    Report(report::ReportArguments),
    /// Show what differs between two runs, and which tasks were gained and lost
    Compare(compare::CompareArguments),
    /// Print a results table for a paper, from one or more runs or bundles
    Table(table::TableArguments),
    /// Export a run's results, messages and exposures as tables, or as fine-tuning data
    Export(export::ExportArguments),
    /// Parse and grade a run's stored replies again, and save that as a new run
    Regrade(regrade::RegradeArguments),
    /// Pack a run, with its source files, data and replies, into one file (a bundle)
    Pack(pack::PackArguments),
    /// Check that a bundle is intact, and reproduce its results offline
    Verify(verify::BundleArguments),
    /// Unpack a bundle into a project, to score its replies with new rules or metrics
    Unpack(unpack::UnpackArguments),
    /// Run an experiment on a Slurm cluster, split into shards
    Submit(submit::SubmitArguments),
    /// Merge the shards of a run into one run
    Merge(merge::MergeArguments),
    /// List or remove cached replies
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Ask a method one question
    Ask(ask::AskArguments),
    /// Serve each method as a model, through an OpenAI-compatible chat API
    Serve(serve::ServeArguments),
    /// Choose the most accurate of a run's methods that fits a budget
    Choose(choose::ChooseArguments),
    /// Calibrate a method's confidence against its accuracy in a finished run
    Calibrate(calibrate::CalibrateArguments),
    /// Import, split and download datasets
    #[command(subcommand)]
    Data(data::DataCommand),
    /// Convert a CIDeR or CouncilAgent configuration to a .cider file
    Import(import::ImportArguments),
    /// Find the step at which a failed run went wrong
    #[command(subcommand)]
    Attribute(attribute::AttributeCommand),
    /// Format .cider files
    Fmt(fmt::FmtArguments),
    /// Explain a function, method, metric, keyword or error code
    Doc(doc::DocArguments),
    /// Start the language server (LSP) for an editor
    Lsp(lsp::LspArguments),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArguments),
}

/// The values of `--format`.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let matches = help::with_groups(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        Command::Init(arguments) => init::run(arguments),
        Command::Plan(arguments) => plan::run(arguments),
        Command::Probe(arguments) => probe::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::View(arguments) => view::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Table(arguments) => table::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Regrade(arguments) => regrade::run(arguments),
        Command::Fit(arguments) => fit::run(arguments),
        Command::Pack(arguments) => pack::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Unpack(arguments) => unpack::run(arguments),
        Command::Submit(arguments) => submit::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Cache(command) => cache::run(command),
        Command::Ask(arguments) => ask::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Choose(arguments) => choose::run(arguments),
        Command::Calibrate(arguments) => calibrate::run(arguments),
        Command::Data(command) => data::run(command),
        Command::Import(arguments) => import::run(arguments),
        Command::Attribute(command) => attribute::run(command),
        Command::Check(arguments) => check::run(arguments),
        Command::Fmt(arguments) => fmt::run(arguments),
        Command::Doc(arguments) => doc::run(arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    };
    outcome.map_or_else(error::report, |()| ExitCode::SUCCESS)
}
