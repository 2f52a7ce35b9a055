//! Numbers that are written with a decimal comma: `2,5` for 2.5, and `70.000` for 70000.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::vocabulary::DECIMAL_COMMA;
use super::wording::suffix;

/// This much of the end of a reply tells its language.
const MAX_CONTEXT_BYTES: usize = 2000;
const GROUP_DIGITS: usize = 3;

static MARKED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+(?:[.,][0-9]+)+").expect("a valid pattern"));

/// The text with decimal points, if the reply is in a language that writes commas. A model may
/// still write a thousand as `1,000` there.
pub fn by_language(text: &str, reply: &str) -> Option<String> {
    let applies = MARKED.is_match(text) && DECIMAL_COMMA.occur_in(suffix(reply, MAX_CONTEXT_BYTES));
    applies.then(|| respelled(text, GROUP_DIGITS - 1))
}

/// The text with decimal points, for a task that is known to use commas.
pub fn always(text: &str) -> String {
    respelled(&text.replace("{,}", ","), usize::MAX)
}

fn respelled(text: &str, max_decimals: usize) -> String {
    let respell = |found: &Captures| {
        let (whole, decimals) = found[0].split_once(',').unwrap_or((&found[0], ""));
        let mut groups = whole.split('.').skip(1);
        let is_grouped = whole == "0"
            || !whole.starts_with('0') && groups.all(|group| group.len() == GROUP_DIGITS);
        if !is_grouped || decimals.contains([',', '.']) || decimals.len() > max_decimals {
            return found[0].to_owned();
        }
        let whole = whole.replace('.', "");
        match decimals.len() {
            0 => whole,
            // With a further zero, `1.125` cannot be taken for a thousand again.
            GROUP_DIGITS => format!("{whole}.{decimals}0"),
            _ => format!("{whole}.{decimals}"),
        }
    };
    MARKED.replace_all(text, respell).into_owned()
}
