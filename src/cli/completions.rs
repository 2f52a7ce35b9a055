//! `cider completions`: a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, terminal};
use crate::diagnostic::Error;

#[derive(clap::Args)]
pub struct CompletionsArguments {
    /// The shell to write the script for
    shell: Shell,
}

pub fn run(arguments: CompletionsArguments) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "cider", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}
