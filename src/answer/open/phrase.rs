//! Whether a text is a sentence or a name.

use crate::answer::sentence::doubts;
use crate::answer::vocabulary::{NAME_JOINTS, VERBS};
use crate::answer::wording::{is_unspaced, words};
use crate::answer::{canonical, maths};

/// Whether the text says something, as "Ida sold 7 kites" does and "Apollo 13" does not.
pub fn is_sentence(text: &str) -> bool {
    if has_verb(text)
        || prose_words(text) > 2
            && (text.ends_with('.') || text.contains(['$', '\\']))
            && !is_name(text)
    {
        return true;
    }
    let Some(at) = text.find(char::is_numeric) else { return false };
    let (before, after) = text.split_at(at);
    let is_plain = |word: &str| {
        !word.starts_with(char::is_uppercase) && word.len() > 2 && !NAME_JOINTS.has(word)
    };
    let is_led = words(before).skip(1).any(is_plain)
        || before.chars().filter(|symbol| is_unspaced(*symbol)).count() > 1;
    let is_prose = !text.contains(['\\', '^', '=', '[']);
    let counts = words(after).next().is_some() || before.starts_with(char::is_uppercase);
    is_prose && (is_led && counts || doubts(before) && !is_name(text))
}

/// How many words of a text stand outside its formulas. The `xy` and `\cdot` of algebra are none.
pub(super) fn prose_words(text: &str) -> usize {
    let mut outside = text.to_owned();
    for formula in maths::formulas(text).into_iter().rev() {
        outside.replace_range(formula, " ");
    }
    let is_word = |token: &&str| {
        !token.contains(['\\', '{', '}'])
            && words(token).any(|word| word.len() > 1 && !canonical::is_function(word))
    };
    outside.split(' ').filter(is_word).count()
}

/// Whether every word is capitalised, but for the small ones.
pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text
            .split_whitespace()
            .all(|word| !word.starts_with(char::is_lowercase) || NAME_JOINTS.has(word))
}

/// A capitalised verb is part of a title, as in "Love Is Blind".
pub fn has_verb(text: &str) -> bool {
    VERBS.places(text).into_iter().any(|place| text[place].starts_with(char::is_lowercase))
}
