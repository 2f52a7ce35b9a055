//! The only way to stdout and stderr. `println!` would crash on a closed pipe.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use crate::diagnostic::Error;

/// Writes to stdout, adding no line break. A reader that has left is not an error.
pub fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::wrong(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes one line of JSON to stdout.
pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string(value).map_err(|error| error.to_string())?;
    print(&(json + "\n"))
}

/// Writes to stderr, adding no line break. If that fails, there is nowhere left to say so.
pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn error(message: &str) {
    labelled("error", "1;31", message);
}

pub fn warning(message: &str) {
    labelled("warning", "1;33", message);
}

pub fn note(message: &str) {
    labelled("note", "1", message);
}

pub fn help(message: &str) {
    labelled("  help", "1;36", message);
}

/// Whether colour and progress bars belong on this stream.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// For text that quotes data or models, which must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

fn labelled(label: &str, style: &str, message: &str) {
    let message = printable(message);
    if has_colour(&io::stderr()) {
        eprint(&format!("\x1b[{style}m{label}\x1b[0m: {message}\n"));
    } else {
        eprint(&format!("{label}: {message}\n"));
    }
}
