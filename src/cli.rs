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

use clap::{Parser, Subcommand, ValueEnum};

#[derive(Parser)]
#[command(name = "cider", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a starter experiment and its data
    Init(init::InitArguments),
    /// Report what is wrong with files, without calling a model
    Check(check::CheckArguments),
    /// Show the most that a run can cost, without calling a model
    Plan(plan::PlanArguments),
    /// Work out an experiment's fits, and run none of its own tasks
    Fit(fit::FitArguments),
    /// Try each model with one call, and estimate the run from that
    Probe(probe::ProbeArguments),
    /// Run an experiment, or resume it
    Run(run::RunArguments),
    /// Show who saw what in one result, with each prompt, reply and score
    Explain(explain::ExplainArguments),
    /// Read runs in a browser, finished or not
    View(view::ViewArguments),
    /// Write a run's report again
    Report(report::ReportArguments),
    /// Show what differs between two runs, and which tasks were gained and lost
    Compare(compare::CompareArguments),
    /// Print one table for a paper, over runs or bundles
    Table(table::TableArguments),
    /// Write a run's results, messages and exposures as flat tables, or as training rows
    Export(export::ExportArguments),
    /// Read and grade a run's replies afresh, into a new run
    Regrade(regrade::RegradeArguments),
    /// Write a run, with its sources, data and replies, as one file
    Pack(pack::PackArguments),
    /// Check a bundle, and evaluate it again offline
    Verify(verify::BundleArguments),
    /// Open a bundle as a project, to score its replies anew
    Unpack(unpack::UnpackArguments),
    /// Run an experiment in shards, as a Slurm job array
    Submit(submit::SubmitArguments),
    /// Join the shards of a run
    Merge(merge::MergeArguments),
    /// List or remove cached replies
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Put one question to a method
    Ask(ask::AskArguments),
    /// Offer each method as a model, over OpenAI's chat API
    Serve(serve::ServeArguments),
    /// Name the most accurate method of a finished run that fits a budget
    Choose(choose::ChooseArguments),
    /// Fit a method's confidence to its accuracy in a finished run
    Calibrate(calibrate::CalibrateArguments),
    /// Import, split and download datasets
    #[command(subcommand)]
    Data(data::DataCommand),
    /// Print the .cider equivalent of a CIDeR or CouncilAgent configuration
    Import(import::ImportArguments),
    /// Find the step at which a failed run went wrong
    #[command(subcommand)]
    Attribute(attribute::AttributeCommand),
    /// Lay files out in the one style
    Fmt(fmt::FmtArguments),
    /// Explain a built-in, a standard declaration or a diagnostic
    Doc(doc::DocArguments),
    /// Serve an editor, by the Language Server Protocol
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
    let outcome = match Cli::parse().command {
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
