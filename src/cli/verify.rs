//! `cider verify`: runs a bundle again from what it holds, and compares.

use std::path::PathBuf;

use super::console::Terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::run::verify;

#[derive(clap::Args)]
pub struct BundleArguments {
    /// The bundle: a file that `cider pack` wrote
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    #[command(flatten)]
    limits: BundleLimits,
}

#[derive(clap::Args)]
pub struct BundleLimits {
    /// Refuse a bundle whose contents are larger than this
    #[arg(long, value_name = "MiB", default_value_t = 2048)]
    max_size: u32,
    /// Your copy of the encoder, for a bundle that measures BERTScore
    #[arg(long, value_name = "DIR")]
    pub encoder: Option<PathBuf>,
}

impl BundleLimits {
    pub fn max_bytes(&self) -> u64 {
        u64::from(self.max_size) << 20
    }
}

impl From<BundleArguments> for crate::record::Bundle {
    fn from(BundleArguments { path, limits }: BundleArguments) -> Self {
        Self { path, max_bytes: limits.max_bytes(), encoder: limits.encoder }
    }
}

pub fn run(bundle: BundleArguments) -> Result<(), Error> {
    verify(&bundle.into(), open_run, &Terminal::new()?)
}
