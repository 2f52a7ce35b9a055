//! The consent that a file needs to start programs.

#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Allow the experiment to start programs: `command`, `mcp`, `python` and `unit_tests`
    #[arg(long)]
    pub allow_commands: bool,
}
