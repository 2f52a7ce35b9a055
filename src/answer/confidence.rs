//! Stated confidence, from 0 to 1.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::sentence::{doubts, is_hearsay, last_sentence};
use super::wording::prefix;

/// A line `Confidence:` is searched no further than this.
const MAX_LINE_BYTES: usize = 200;

static STATED: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"-?(?:[0-9]+,[0-9]{1,2}(?-u:\b)|[0-9]*\.?[0-9]+(?:e-[0-9]+)?)";
    let top = r"(?: ?/ ?| \(?out of | of | \(?on a scale (?:of|from) [01](?: to |-))[0-9]+";
    let amount = format!(r"{number}(?:%?(?: ?[-–] ?| to )[0-9][0-9.]*%?| ?%| percent|{top})?");
    let name = r"confidence(?: level| score)?(?: in (?:my|this|the)(?: final)? answer)?";
    let lead =
        format!(r#"{name}( \([ -(*-~]{{0,20}}\))?(?::[ *]*\r?\n|- |[ *"':=~$]|is|of|about)*"#);
    Regex::new(&format!(r"(?i-u:{lead})({amount})|([0-9.]+%) (?:confident|sure|certain)"))
        .expect("a valid pattern")
});

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im-u)^[-*# ]*confidence(?: level| score)?[* ]*:").expect("a valid pattern")
});

pub fn of_field(value: &Value) -> Option<f64> {
    match value {
        Value::Number(number) => scaled(number.as_f64()?),
        Value::String(text) => of_amount(text),
        _ => None,
    }
}

/// What the last line `Confidence:` says, or else the last confidence that the writer states.
pub fn in_prose(text: &str) -> Option<f64> {
    let is_own = |found: &regex::Captures| {
        let lead = last_sentence(&text[..found.get_match().start()]);
        let clause = lead.rsplit([',', ';']).next().unwrap_or_default();
        let is_peers = clause.to_lowercase().contains("agent");
        !is_hearsay(clause) && !is_peers && (found.get(3).is_none() || !doubts(clause))
    };
    let found = match LABEL.find_iter(text).last() {
        Some(label) => {
            let below = prefix(&text[label.start()..], MAX_LINE_BYTES);
            let line = below.lines().next().unwrap_or_default();
            STATED.captures(below).filter(|found| found.get_match().start() < line.len())?
        }
        None => STATED.captures_iter(text).filter(is_own).last()?,
    };
    let amount = found.get(2).or(found.get(3))?.as_str();
    match (found.get(1).and_then(|scale| top_of(scale.as_str())), amount.parse::<f64>()) {
        (Some(top), Ok(number)) => Some(number / top).filter(|share| (0.0..=1.0).contains(share)),
        _ => of_amount(amount),
    }
}

/// The text without its lines `Confidence:`, and without any confidence that it states as a number.
pub fn without_confidence(text: &str) -> String {
    let kept: Vec<_> = text.lines().filter(|line| !LABEL.is_match(line)).collect();
    STATED.replace_all(&kept.join("\n"), "").trim().to_owned()
}

/// The top of a small scale that the reply names, as in `(1-10)` or `(out of 5)`.
fn top_of(scale: &str) -> Option<f64> {
    let last =
        scale.split(|symbol: char| !symbol.is_ascii_digit()).rfind(|digits| !digits.is_empty())?;
    last.parse().ok().filter(|top| (3.0..=20.0).contains(top))
}

fn of_amount(text: &str) -> Option<f64> {
    let number = |text: &str| text.trim_matches([' ', '(']).replace(',', ".").parse::<f64>().ok();
    let text = text.trim().trim_end_matches(')');
    let on_scale = text
        .split_once("on a scale")
        .and_then(|(part, scale)| Some((part, scale.rsplit([' ', '-']).next()?)));
    let parts = ["/", "out of", " of "].iter().find_map(|mark| text.split_once(mark));
    let share = if let Some(percent) = text.strip_suffix('%').or(text.strip_suffix("percent")) {
        number(percent)? / 100.0
    } else if let Some((part, whole)) = on_scale.or(parts) {
        number(part)? / number(whole)?
    } else {
        return scaled(number(text)?);
    };
    (0.0..=1.0).contains(&share).then_some(share)
}

/// A number above 1 is a percentage. Up to 10, it may as well be on some other scale.
fn scaled(number: f64) -> Option<f64> {
    let is_ambiguous = 1.0 < number && number <= 10.0;
    ((0.0..=100.0).contains(&number) && !is_ambiguous)
        .then(|| if number > 1.0 { number / 100.0 } else { number })
}
