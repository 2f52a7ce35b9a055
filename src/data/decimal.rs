//! Answers such as `2,5`, which are a decimal in half of the world and a list in the other half.

use std::sync::LazyLock;

use regex::Regex;

/// How a file writes a half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub const NAMES: [&str; 2] = [".", ","];

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "." => Some(Self::Point),
            "," => Some(Self::Comma),
            _ => None,
        }
    }
}

/// One number with its sign, name or unit, as in `x = -1.234,5 kg`. Lists such as `1,0,0` and
/// `3, 5` do not match.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:\s*\p{L}+ ?=)?[\s\p{Sc}+\-−≈~]*";
    let whole = r"[1-9][0-9]{0,2}(?:[. \u{a0}\u{202f}'’][0-9]{3})+|[0-9]+";
    let after = r"[eE][+\-]?[0-9]+|[^0-9,.\-][^,]{0,30}|\.";
    let pattern = format!(
        "^(?<before>{before})(?<whole>{whole})(?:,(?<fraction>[0-9]+))?(?<after>{after})?$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether an answer reads as a decimal with a comma. `1,000` is a thousand, unless the file comes
/// from a spreadsheet that `may_have_commas` as its decimal marks.
pub fn has_comma(answer: &str, may_have_commas: bool) -> bool {
    answer.contains(',')
        && answer.split(';').filter_map(|item| NUMBER.captures(item)).any(|number| {
            let Some(fraction) = number.name("fraction") else { return false };
            let whole = &number["whole"];
            let is_thousands = fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0');
            may_have_commas || !is_thousands
        })
}

/// An answer that is written with decimal commas, as it is written with points.
pub fn with_points(answer: &str) -> String {
    let convert = |item: &str| {
        let Some(number) = NUMBER.captures(item) else { return item.to_owned() };
        let whole: String = number["whole"].chars().filter(char::is_ascii_digit).collect();
        let fraction = number.name("fraction").map(|digits| format!(".{}", digits.as_str()));
        let after = number.name("after").map_or("", |after| after.as_str());
        format!("{}{whole}{}{after}", &number["before"], fraction.unwrap_or_default())
    };
    answer.split(';').map(convert).collect::<Vec<_>>().join(";")
}
