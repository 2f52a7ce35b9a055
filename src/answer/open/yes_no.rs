//! The "Yes" or "No" that opens an answer.

use super::{has_verb, is_name, without_aside};
use crate::answer::sentence::{first_clause, first_sentence};
use crate::answer::vocabulary::{ACCEPTANCES, EMPHASIS, FILLERS};
use crate::answer::wording::{is_letter, undecorated, words};
use crate::answer::{choice, list, maths};

/// The "Yes" or "No" of a text whose rest only explains it. "No, 7" and "Yes, Minister" say more.
pub fn explained_verdict(text: &str) -> Option<&str> {
    let word = verdict(text)?;
    let rest = first_clause(
        text.split_once(word)?.1.trim_start_matches(['*', '"']).lines().next().unwrap_or_default(),
    );
    let is_part = |part: &&str| {
        let part = undecorated(without_aside(part).unwrap_or(part));
        let is_value =
            maths::values(part).len() == 1 && words(part).count() <= 2 && !part.contains('=');
        let is_word = words(part).count() == 1
            && !part.contains('=')
            && !EMPHASIS.has(part)
            && !FILLERS.has(part)
            && !part.ends_with("ly");
        !has_verb(part) && (is_value || is_word || is_name(part) && !part.starts_with("I "))
    };
    let parts = list::parts(rest.trim_start_matches([':', '-', '—', ' ']));
    (parts.is_empty() || !parts.iter().all(is_part)).then_some(word)
}

/// The "Yes" or "No" that opens a text, and is not the start of a phrase such as "No doubt".
pub fn verdict(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '"', ' ']);
    let (word, rest) = text.split_at(text.find(|symbol| !is_letter(symbol)).unwrap_or(text.len()));
    choice::truth(word)?;
    let rest = rest.trim_start_matches(['*', '"']);
    let numbered = rest.strip_prefix(". ").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let ends = rest.is_empty()
        || rest.starts_with([',', '.', '!', ';', ':', '\n', '\r', '，', '。', '、']);
    let ends = ends || [" - ", " — ", " because "].iter().any(|end| rest.starts_with(end));
    let ends = ends || rest.starts_with(" (") && !rest.starts_with(" (or ");
    let is_listed = list::parts(first_sentence(rest))
        .iter()
        .any(|next| choice::truth(undecorated(next)).is_some());
    let accepts =
        ACCEPTANCES.strip_from_start(rest.trim_start_matches([',', '.', '!', ' '])).is_some()
            && first_sentence(&text[word.len()..]).len() + 2 < rest.len();
    (ends && !numbered && !is_listed && !accepts).then_some(word)
}
