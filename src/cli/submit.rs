//! `cider submit`: runs a study on Slurm.

use super::consent::Consent;
use super::console::Terminal;
use super::force::Force;
use super::study::{StudyArguments, at_least_one};
use crate::diagnostic::Error;
use crate::integrations::slurm::{Resources, Submission, submit};
use crate::models::CallOptions;

#[derive(clap::Args)]
pub struct SubmitArguments {
    #[command(flatten)]
    options: StudyArguments,
    #[command(flatten)]
    consent: Consent,
    /// How many jobs share the tasks [default: as last time, or 4]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    shards: Option<usize>,
    /// The partition of every job
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// The account of every job
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// The time limit of each job
    #[arg(long, value_name = "TIME")]
    time: Option<String>,
    /// The memory of each job
    #[arg(long, value_name = "SIZE")]
    mem: Option<String>,
    /// Another option of `sbatch`, for every job, as in `--sbatch=--qos=long`
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// An option of `sbatch` for the merge job only; that job then ignores `--sbatch`
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    merge_sbatch: Vec<String>,
    /// Print the job scripts, and submit nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: SubmitArguments) -> Result<(), Error> {
    let SubmitArguments {
        options,
        consent,
        shards,
        partition,
        account,
        time,
        mem,
        sbatch,
        merge_sbatch,
        dry_run,
        force,
    } = arguments;
    let resources = Resources {
        partition,
        account,
        time,
        mem,
        options: sbatch,
        merge_options: merge_sbatch,
        variables: Vec::new(),
    };
    let request = options.request();
    let call_options =
        CallOptions { allows_commands: consent.allow_commands, ..options.call_options() };
    let mut words = options.words();
    if consent.allow_commands {
        words.push("--allow-commands".into());
    }
    submit(
        Submission {
            request,
            call_options,
            words,
            shards,
            resources,
            dry_run,
            overwrite: force.into(),
        },
        &Terminal::new()?,
    )
}
