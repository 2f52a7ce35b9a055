//! Tells a tool that is down from one that refuses a model's call. MCP reports both alike, but the
//! first says nothing about the model, and must not be graded.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value as Json;

use crate::diagnostic::shortened;
use crate::record::is_tool_error;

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
        r"internal server error|bad gateway|gateway time-?out|(http|status|code)\W{0,3}(5\d\d|429|40[123])\b",
        r"403 forbidden|payment required|out of credits?|insufficient (credits?|funds|balance|quota)",
        r"rate.?limit|too many requests|quota exceeded|unauthori[sz]ed|(invalid|missing|expired) api.?key",
    ];
    Regex::new(&format!("(?i){}", signs.join("|"))).expect("the pattern is valid")
});

/// Whether `result` is an error whose words blame the tool or what is behind it. The model's own
/// `arguments`, which an error may quote, do not count.
pub fn is_outage(result: &str, arguments: &Json) -> bool {
    /// A shorter argument may well be part of the tool's own words.
    const MIN_QUOTED_BYTES: usize = 8;
    if !is_tool_error(result) || BAD_ARGUMENTS.is_match(result) {
        return false;
    }
    let texts = arguments
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values().filter_map(Json::as_str));
    let quotable = texts.filter(|text| text.len() >= MIN_QUOTED_BYTES);
    let own_words = quotable.fold(result.trim().to_owned(), |words, text| words.replace(text, "_"));
    OUTAGE.is_match(&own_words)
}

/// The errors since each tool's last result. They show an outage whose words are not known.
#[derive(Default)]
pub struct ToolHealth(Mutex<HashMap<String, ErrorStreak>>);

#[derive(Default)]
struct ErrorStreak {
    /// Whether the tool has given a result to this run, now or earlier.
    has_worked: bool,
    errors: usize,
    last_error: String,
    equal_errors: usize,
}

impl ToolHealth {
    /// `outcome` is the result that the model gets, or the failure of its task. `is_retry` says that
    /// this call gave an error in an earlier attempt at the run.
    pub fn note(&self, tool: &str, outcome: Result<&str, &str>, is_retry: bool) -> Option<String> {
        let mut streaks = self.0.lock();
        let streak = streaks.entry(tool.into()).or_default();
        let error = match outcome {
            Ok(result) if !is_tool_error(result) => {
                *streak = ErrorStreak { has_worked: true, ..ErrorStreak::default() };
                return None;
            }
            Ok(error) if BAD_ARGUMENTS.is_match(error) => return None,
            Ok(error) | Err(error) => error,
        };
        // Only the errors are tried again, so they come in a row even from a tool that works.
        if is_retry && streak.has_worked {
            return None;
        }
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
