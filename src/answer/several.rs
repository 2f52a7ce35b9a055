//! Answers that are a set of options, for a task on which more than one may be right.

use std::collections::BTreeSet;

use serde_json::Value;

use super::vocabulary::LABEL_LEADS;
use super::wording::{WordList, is_word_edge, lower_in_place, undecorated};
use super::{choice, json, label, latex, open};

/// What may stand between the options of a set.
static JOINERS: WordList = WordList::new(
    "and|both|only|as well as|also|plus|options|choices|answers|letters|y|et|und|и|和|与|及|と",
);
const SEPARATORS: &str = ",;:.&+/-•*$\"'`()[]{}、，；。（）【】";

/// The canonical spelling of a set of options: their labels in order, as in `A, C`.
pub fn spell(options: impl IntoIterator<Item = usize>) -> String {
    let in_order: BTreeSet<usize> = options.into_iter().collect();
    in_order.into_iter().map(label).collect::<Vec<_>>().join(", ")
}

/// The options that a text lists by label or by text, if it says nothing else.
pub fn named(text: &str, choices: &[String]) -> Option<BTreeSet<usize>> {
    let list = Some(undecorated(text)).filter(|list| list.starts_with('[') && list.ends_with(']'));
    if let Some(Value::Array(items)) = list.and_then(json::opening_value) {
        let option = |item: &Value| match item {
            Value::String(text) => choice::named(text, choices),
            other => choice::whole(&other.to_string(), choices),
        };
        return items
            .iter()
            .map(option)
            .collect::<Option<BTreeSet<_>>>()
            .filter(|all| !all.is_empty());
    }
    // A choice may itself be a list, as "salt and pepper" is.
    if let Some(index) = choice::whole(text, choices) {
        return Some(BTreeSet::from([index]));
    }
    if text.contains('\\')
        && let Some(options) = listed(&latex::plain(text).to_uppercase(), choices)
    {
        return Some(options);
    }
    listed(text, choices).or_else(|| listed(open::without_aside(text)?, choices))
}

/// The sets that have one option more or less than this one.
pub fn neighbours(set: &str, choices: &[String]) -> Vec<String> {
    let set = named(set, choices).unwrap_or_default();
    let toggled = |index| &set ^ &BTreeSet::from([index]);
    (0..choices.len()).map(toggled).filter(|options| !options.is_empty()).map(spell).collect()
}

fn listed(text: &str, choices: &[String]) -> Option<BTreeSet<usize>> {
    let is_separator = |symbol: char| symbol.is_whitespace() || SEPARATORS.contains(symbol);
    let texts: Vec<String> =
        choices.iter().map(|choice| lower_in_place(undecorated(choice))).collect();
    let lower = lower_in_place(text);
    let mut by_label = BTreeSet::new();
    let mut by_text = BTreeSet::new();
    let mut rest = text;
    while let Some(symbol) = rest.chars().next() {
        let word = &rest[..rest.bytes().take_while(u8::is_ascii_alphanumeric).count()];
        let labels = labels_in(word, choices.len());
        let worded = opening_text(&lower[text.len() - rest.len()..], &texts);
        let joined = JOINERS.strip_from_start(rest).or(LABEL_LEADS.strip_from_start(rest));
        rest = match (worded, labels, joined) {
            (Some((index, length)), labels, _) if labels.is_none() || length > word.len() => {
                by_text.insert(index);
                &rest[length..]
            }
            // `A-C` may or may not include B.
            (_, Some(_), _)
                if rest[word.len()..]
                    .strip_prefix('-')
                    .is_some_and(|next| next.starts_with(char::is_uppercase)) =>
            {
                return None;
            }
            (_, Some(labels), _) => {
                by_label.extend(labels);
                &rest[word.len()..]
            }
            (_, _, Some(after)) => after,
            _ if is_separator(symbol) => &rest[symbol.len_utf8()..],
            _ => return None,
        };
    }
    if by_label.is_empty() {
        return Some(by_text).filter(|options| !options.is_empty());
    }
    // "A) Mars" names two options unless A is Mars.
    by_text.is_subset(&by_label).then_some(by_label)
}

/// The options of one label, or of labels that are run together, as in `ACD`.
fn labels_in(word: &str, count: usize) -> Option<Vec<usize>> {
    if word.len() > 1 && word.contains(char::is_lowercase) {
        return None;
    }
    if let Some(index) = choice::index_of(word, count) {
        return Some(vec![index]);
    }
    let letters = (0..word.len()).map(|at| choice::index_of(&word[at..=at], count));
    let options: Vec<usize> = letters.collect::<Option<_>>()?;
    let are_distinct = options.iter().collect::<BTreeSet<_>>().len() == options.len();
    (!options.is_empty() && are_distinct).then_some(options)
}

/// The option whose text opens `lower`, and the length of that text. The longest one counts.
fn opening_text(lower: &str, texts: &[String]) -> Option<(usize, usize)> {
    let opens = |text: &str| {
        let after = lower.strip_prefix(text).filter(|_| !text.is_empty());
        after.is_some_and(|after| {
            let goes_on =
                after.trim_start_matches('.').starts_with(|next: char| next.is_ascii_digit());
            is_word_edge(lower, text.len()) && !goes_on
        })
    };
    let opening = texts.iter().enumerate().filter(|(_, text)| opens(text));
    opening.map(|(index, text)| (index, text.len())).max_by_key(|(_, length)| *length)
}
