//! Stated confidence, from 0 to 1.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

static STATED: LazyLock<Regex> = LazyLock::new(|| {
    let amount = r"-?[0-9]*\.?[0-9]+(?: ?%| percent| ?/ ?[0-9]+| out of [0-9]+)?";
    let lead = r#"confidence(?: level| score)?(?: \([ -(*-~]{0,20}\))?(?:[ *"':=]|is|of|about)*"#;
    Regex::new(&format!(r"(?i-u:{lead})({amount})|([0-9.]+%) (?:confident|sure|certain)"))
        .expect("a valid pattern")
});

pub fn of_field(value: &Value) -> Option<f64> {
    match value {
        Value::Number(number) => scaled(number.as_f64()?),
        Value::String(text) => of_amount(text),
        _ => None,
    }
}

/// The last confidence stated in prose.
pub fn in_prose(text: &str) -> Option<f64> {
    let found = STATED.captures_iter(text).last()?;
    of_amount(found.get(1).or(found.get(2))?.as_str())
}

fn of_amount(text: &str) -> Option<f64> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let text = text.trim();
    let share = if let Some(percent) = text.strip_suffix('%').or(text.strip_suffix("percent")) {
        number(percent)? / 100.0
    } else if let Some((part, whole)) = text.split_once('/').or(text.split_once("out of")) {
        number(part)? / number(whole)?
    } else {
        return scaled(number(text)?);
    };
    (0.0..=1.0).contains(&share).then_some(share)
}

/// A number above 1 is a percentage. A small fraction such as 1.5 or 8.5 is on some other scale.
fn scaled(number: f64) -> Option<f64> {
    let is_ambiguous = 1.0 < number && number < 10.0 && number.fract() != 0.0;
    ((0.0..=100.0).contains(&number) && !is_ambiguous)
        .then(|| if number > 1.0 { number / 100.0 } else { number })
}
