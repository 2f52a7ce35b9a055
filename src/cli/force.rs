//! The consent that a command needs to replace what is not its own.

use crate::record::Overwrite;

#[derive(clap::Args, Clone, Copy)]
pub struct Force {
    /// Overwrite existing output, even your own files or another run
    #[arg(long)]
    force: bool,
}

impl From<Force> for Overwrite {
    fn from(Force { force }: Force) -> Self {
        Self::new(force)
    }
}
