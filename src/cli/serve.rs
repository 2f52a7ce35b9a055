//! `cider serve`: each method as a model, for any OpenAI client.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use tokio::net::{TcpListener, TcpSocket};

use super::study::at_least_one;
use super::{progress, responder, terminal};
use crate::diagnostic::{Error, quoted_list};
use crate::integrations::Token;
use crate::integrations::serve::{Gate, router};

const TOKEN_VARIABLE: &str = "CIDER_SERVE_TOKEN";
/// Connections not yet accepted: enough for a burst that fills the queue.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub struct ServeArguments {
    #[command(flatten)]
    options: responder::ResponderArguments,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The address to listen on. Any address other than localhost needs a token in CIDER_SERVE_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// The size of the largest request to accept
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20)]
    max_body: usize,
    /// The most requests answered at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = at_least_one)]
    max_requests: usize,
    /// The most requests that wait for their turn; more get status 429
    #[arg(long, value_name = "N", default_value_t = 512)]
    max_waiting: usize,
    /// Cache replies here, so that repeating a question with the same `seed` is free [default: no cache]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

fn address(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() }
}

pub fn run(arguments: ServeArguments) -> Result<(), Error> {
    let ServeArguments { options, port, host, max_body, max_requests, max_waiting, cache } =
        arguments;
    let own_token = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
    let own_token = Some(own_token.trim()).filter(|token| !token.is_empty());
    if own_token.is_none() && !host.is_loopback() {
        return Err(Error::usage(format!("serving on {host} needs a token")).help(format!(
            "set {TOKEN_VARIABLE} to a secret, which clients send as their API key"
        )));
    }
    let token = own_token.map(Token::new).map_or_else(Token::random, Ok)?;
    // The user's own token outlives this server, so it is kept out of logs.
    let path = if own_token.is_some() { String::new() } else { format!("/{}", token.reveal()) };
    let responder = options.responder(cache.as_deref())?;
    let wanted = SocketAddr::new(host, port);
    let refused = |error| Error::wrong(format!("cannot serve on {wanted}: {error}"));
    progress::runtime()?.block_on(async {
        let listener = listen(wanted).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        terminal::print(&format!("http://{address}{path}\n"))?;
        let methods = quoted_list(responder.methods(), "and");
        terminal::note(&format!("serving {methods}; Ctrl-C stops"));
        let gate = Gate::new(token, own_token.is_none(), max_body, max_requests, max_waiting);
        axum::serve(listener, router(responder, gate)).await.map_err(refused)
    })
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
