//! Waits for a run, showing how far it is, and leaves when it is interrupted.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::{FutureExt, maybe_done};
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;

use super::{signals, terminal};
use crate::diagnostic::{Error, ExitStatus};
use crate::record::scratch;
use crate::run::{Forecast, Runner};

const TICK: Duration = Duration::from_millis(200);
const TICKS_PER_SECOND: u64 = 5;
/// Where there is no terminal, a line is logged this often, unless `CIDER_PROGRESS_SECONDS` is set.
const SECONDS_PER_LINE: u64 = 10;
/// And one as soon as trouble has lasted this long.
const TICKS_OF_TROUBLE: u64 = 10;

/// Every reply is stored as it comes, and every call in flight is in the ledger, so there is nothing
/// to wait for after an interruption.
pub fn runtime() -> Result<Runtime, Error> {
    runtime_saying("\ninterrupted; cached replies are kept, so the same command resumes\n")
}

/// One that says `interrupt_message` when it is interrupted.
pub fn runtime_saying(interrupt_message: &'static str) -> Result<Runtime, Error> {
    let runtime = Runtime::new().map_err(|error| format!("cannot start threads: {error}"))?;
    // It listens only once it has been polled, and that must be before any work begins.
    let mut interrupt = Box::pin(maybe_done(signals::interruption()));
    runtime.block_on(async { interrupt.as_mut().now_or_never() });
    runtime.spawn(async move {
        interrupt.as_mut().await;
        if let Some(Ok(())) = interrupt.as_mut().take_output() {
            terminal::eprint(interrupt_message);
            scratch::discard_and_exit(ExitStatus::Interrupted);
        }
    });
    Ok(runtime)
}

/// Waits for `work`, which counts up to `total` as it goes.
pub fn watch<T>(
    runtime: &Runtime,
    runner: &Arc<Runner>,
    total: usize,
    work: impl AsyncFnOnce(&Arc<AtomicU64>) -> T,
) -> T {
    let done = Arc::default();
    let bar = ProgressBar::new(total as u64);
    if let Ok(style) = ProgressStyle::with_template("{bar:24} {msg}") {
        bar.set_style(style);
    }
    let ticker = runtime.spawn(tick(runner.clone(), Arc::clone(&done), bar.clone()));
    let result = runtime.block_on(work(&done));
    ticker.abort();
    // It holds the runner until it has ended.
    runtime.block_on(ticker).ok();
    bar.finish_and_clear();
    result
}

async fn tick(runner: Arc<Runner>, done: Arc<AtomicU64>, bar: ProgressBar) {
    let total = bar.length().unwrap_or(0);
    let is_logged = !io::stderr().is_terminal();
    let mut troubled_ticks = 0;
    let mut forecast = Forecast::new(&runner.study, total);
    let seconds = std::env::var("CIDER_PROGRESS_SECONDS").ok().and_then(|text| text.parse().ok());
    let ticks_per_line = seconds.unwrap_or(SECONDS_PER_LINE).clamp(1, 86_400) * TICKS_PER_SECOND;
    for ticks in 1.. {
        tokio::time::sleep(TICK).await;
        let done = done.load(Ordering::Relaxed);
        bar.set_position(done);
        let left = forecast.left(bar.elapsed(), done, runner.broker.counts().made);
        let status = match left {
            _ if done == total && !runner.study.awaits_fits() => ", writing the report".into(),
            _ if let Some(trouble) = runner.broker.wait_reason() => format!(", {trouble}"),
            None => String::new(),
            Some(left) => format!(", {:#} left", HumanDuration(left)),
        };
        let stage = if runner.study.awaits_fits() { "fitting: " } else { "" };
        let mut line = format!("{stage}{done}/{total} results, {}{status}", spending(&runner));
        for trouble in runner.troubles.lines(&runner.study.setup) {
            line += &format!("\n  {trouble}");
        }
        troubled_ticks = runner.broker.wait_reason().map_or(0, |_| troubled_ticks + 1);
        if is_logged && (ticks % ticks_per_line == 0 || troubled_ticks == TICKS_OF_TROUBLE) {
            terminal::eprint(&format!("{line}\n"));
        }
        bar.set_message(line);
    }
}

/// What this process has spent so far.
pub fn spending(runner: &Runner) -> String {
    let counts = runner.broker.counts();
    let tokens = HumanCount(counts.input_tokens.saturating_add(counts.output_tokens));
    let usd = match counts.priced_usd {
        Some(usd) if counts.has_unpriced => {
            format!(", at least ${usd:.4} (some calls have no price)")
        }
        Some(usd) => format!(", ${usd:.4}"),
        None => String::new(),
    };
    let made = HumanCount(counts.made);
    let reused = HumanCount(counts.reused);
    let calls = if counts.made == 1 { "call" } else { "calls" };
    format!("{made} {calls} made, {reused} reused, {tokens} tokens{usd}")
}
