//! `cider lsp`: the language server, over stdin and stdout.

use crate::diagnostic::Error;
use crate::models::store::Disk;

#[derive(clap::Args)]
pub struct LspArguments {
    /// Accepted because editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
}

pub fn run(_: LspArguments) -> Result<(), Error> {
    crate::integrations::lsp::serve(|| Box::new(Disk::default()))
        .map_err(|error| Error::wrong(format!("the editor's connection failed: {error}")))
}
