//! `cider verify`: runs a bundle again from what it holds, and compares.

use std::path::PathBuf;

use super::console::Terminal;
use crate::diagnostic::Error;
use crate::run::verify;

#[derive(clap::Args)]
pub struct Bundle {
    /// The bundle
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
pub struct Limits {
    /// Refuse a bundle that holds more than this
    #[arg(long, value_name = "MiB", default_value_t = 2048)]
    max_size: u32,
    /// Your copy of the encoder, for a bundle that measures BERTScore
    #[arg(long, value_name = "DIR")]
    pub encoder: Option<PathBuf>,
}

impl Limits {
    pub fn max_bytes(&self) -> u64 {
        u64::from(self.max_size) << 20
    }
}

impl From<Bundle> for crate::record::Bundle {
    fn from(Bundle { path, limits }: Bundle) -> Self {
        Self { path, max_bytes: limits.max_bytes(), encoder: limits.encoder }
    }
}

pub fn run(bundle: Bundle) -> Result<(), Error> {
    verify(&bundle.into(), &Terminal::new()?)
}
