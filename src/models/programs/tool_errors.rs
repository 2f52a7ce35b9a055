//! Tells a tool that is down from one that refuses a model's call. MCP reports both alike, but the
//! first says nothing about the model, and must not be graded.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::Regex;

use crate::diagnostic::shortened;
use crate::record::TOOL_ERROR;

/// A tool is taken to be down after so many errors in a row, or so many with the same words.
const MAX_ERRORS: usize = 32;
const MAX_EQUAL_ERRORS: usize = 8;
const QUOTED_CHARS: usize = 200;

static BAD_ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)validation error|invalid (argument|param|input)|required (argument|param|propert)",
    )
    .expect("the pattern is valid")
});

static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        // All that the official Python SDK says of an exception that a tool did not expect.
        r"error executing tool \S+$",
        r"connect(ion)?\s?(error|refused|reset|aborted|closed|failed|timeout)|connection attempts failed",
        r"(cannot|could not|unable to|failed to) (connect|reach|resolve (the )?host)",
        r"econnrefused|econnreset|etimedout|enotfound|eai_again|fetch failed|name resolution|getaddrinfo",
        r"timed out|timeout ?error|unreachable|temporarily unavailable|service (is )?unavailable",
        r"(backend|server|service|database|upstream|api) (is )?(down|offline|unavailable)",
        r"internal server error|bad gateway|gateway time-?out|(http|status|code)\W{0,3}(5\d\d|429|401)\b",
        r"rate.?limit|too many requests|quota exceeded|unauthori[sz]ed|(invalid|missing|expired) api.?key",
    ];
    Regex::new(&format!("(?i){}", signs.join("|"))).expect("the pattern is valid")
});

/// Whether the words of an error blame the tool or what is behind it.
pub fn is_outage(error: &str) -> bool {
    !BAD_ARGUMENTS.is_match(error) && OUTAGE.is_match(error.trim())
}

/// The errors since each tool's last result. They show an outage whose words are not known.
#[derive(Default)]
pub struct ToolHealth(Mutex<HashMap<String, ErrorStreak>>);

#[derive(Default)]
struct ErrorStreak {
    errors: usize,
    last_error: String,
    equal_errors: usize,
}

impl ToolHealth {
    /// `outcome` is the result that the model gets, or the failure of its task.
    pub fn note(&self, tool: &str, outcome: Result<&str, &str>) -> Option<String> {
        let mut streaks = self.0.lock();
        let error = match outcome {
            Ok(result) if BAD_ARGUMENTS.is_match(result) && result.starts_with(TOOL_ERROR) => {
                return None;
            }
            Ok(result) => result.strip_prefix(TOOL_ERROR),
            Err(failure) => Some(failure),
        };
        let Some(error) = error else {
            streaks.remove(tool);
            return None;
        };
        let streak = streaks.entry(tool.into()).or_default();
        streak.errors += 1;
        // A failed task is not graded, so it needs no haste.
        let is_repeated = outcome.is_ok() && streak.last_error == error;
        streak.equal_errors = if is_repeated { streak.equal_errors + 1 } else { 1 };
        streak.last_error = error.into();
        let is_down = streak.errors >= MAX_ERRORS || streak.equal_errors >= MAX_EQUAL_ERRORS;
        is_down.then(|| {
            let error = shortened(error, QUOTED_CHARS);
            format!("{tool} seems to be down: {} calls in a row failed ({error})", streak.errors)
        })
    }
}
