//! `cider view`: runs in a browser.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use tokio::net::TcpListener;

use super::{progress, terminal, verify};
use crate::diagnostic::Error;
use crate::integrations::{Token, guarded_viewer};
use crate::migrate::open_run;
use crate::report::view::{BundleTrust, RunCatalog};

/// Fixed, so that links outlive the process.
const DEFAULT_PORT: u16 = 7341;

#[derive(clap::Args)]
pub struct ViewArguments {
    /// A run, a bundle, or a folder of them
    #[arg(value_name = "DIR", default_value = "runs")]
    path: PathBuf,
    /// The port to listen on; 0 picks a free one [default: 7341, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    limits: verify::BundleLimits,
}

pub fn run(arguments: ViewArguments) -> Result<(), Error> {
    let ViewArguments { path, port, limits } = arguments;
    let runtime = progress::runtime_saying("\n")?;
    let catalog = RunCatalog::new(
        path,
        BundleTrust { max_bytes: limits.max_bytes(), encoder: limits.encoder },
        open_run,
    )?;
    let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, port.unwrap_or(DEFAULT_PORT)));
    let refused = |error| Error::wrong(format!("cannot serve on {wanted}: {error}"));
    runtime.block_on(async {
        let listener = match TcpListener::bind(wanted).await {
            Err(_) if port.is_none() => TcpListener::bind((wanted.ip(), 0)).await,
            bound => bound,
        };
        let listener = listener.map_err(refused)?;
        let token = Token::of_viewer().or_else(|error| {
            terminal::warning(&format!("links will last only while this viewer runs: {error}"));
            Token::random()
        })?;
        let address = listener.local_addr().map_err(refused)?;
        terminal::print(&format!("http://{address}/{}/\n", token.reveal()))?;
        terminal::note(&format!("showing {}; Ctrl-C stops", catalog.contents()));
        axum::serve(listener, guarded_viewer(catalog, token)).await.map_err(refused)
    })
}
