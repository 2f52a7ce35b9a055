//! The signals that interrupt a command: Ctrl-C, a scheduler's SIGTERM, and a closed terminal's SIGHUP.

use std::io;

#[cfg(unix)]
pub async fn interruption() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    // Listening would undo `nohup`, and the run would end with the user's login.
    if !may_ignore_hangups() {
        kinds.push(SignalKind::hangup());
    }
    let mut signals = kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>()?;
    let arrivals = signals.iter_mut().map(|signal| Box::pin(signal.recv()));
    futures_util::future::select_all(arrivals).await;
    Ok(())
}

#[cfg(not(unix))]
pub async fn interruption() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Only Linux tells, in a mask whose lowest bit is SIGHUP.
#[cfg(unix)]
fn may_ignore_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_none_or(|ignored| ignored & 1 == 1)
}
