//! Finds which choice a text names: by label, by text, or as yes or no.

use std::ops::Range;

use super::canonical::open;
use super::sentence::{doubts, first_clause, is_ordinal};
use super::vocabulary::{ALTERNATIVES, CLOSING_VERBS, LABEL_LEADS, NO, YES};
use super::wording::{
    WordList, is_one_of, is_unspaced, lower_in_place, narrow, undecorated, words,
};
use super::{label, latex, number};

/// Words that may follow an answer without being part of it.
const CONNECTIVES: [&str; 6] = ["because", "since", "as", "which", "is", "with"];
/// Words after which a capital letter is a label, and not part of a name such as "vitamin C".
static BEFORE_LABEL: WordList = WordList::new(
    "is|be|it's|so|thus|hence|therefore|and|or|but|not|only|leaves|leaving|out|to|with|for|that|\
     think|believe|say|says|said|pick|picked|choose|chose|probably|likely|clearly|definitely|still|\
     es|est|ist|also|donc|ni",
);
const OPENERS: [char; 13] = ['（', '【', '「', '“', '(', '[', '{', '*', '$', '"', '\'', '`', ' '];
const CLOSERS: [char; 12] = ['）', '】', '」', '”', ')', ']', '}', '*', '$', '"', '\'', '`'];

/// The position of the choice with this label, among `count`.
pub fn index_of(label: &str, count: usize) -> Option<usize> {
    let position = label.bytes().try_fold(0usize, |sum, byte| {
        let digit = byte.is_ascii_alphabetic().then(|| byte.to_ascii_uppercase() - b'A' + 1)?;
        sum.checked_mul(26)?.checked_add(digit.into())
    })?;
    position.checked_sub(1).filter(|index| *index < count)
}

/// The choice that a bare answer names, such as `b`, `(B)`, `Mercury` or `B. Mercury`.
pub fn named(text: &str, choices: &[String]) -> Option<usize> {
    whole(text, choices).or_else(|| leading_label(text, choices))
}

/// The choice whose label or text is all of `text`.
pub fn whole(text: &str, choices: &[String]) -> Option<usize> {
    let bare = undecorated(text);
    let closed = (!bare.is_ascii()).then(|| CLOSING_VERBS.strip_from_end(bare)).flatten();
    let bare = closed.filter(|rest| !rest.is_empty()).unwrap_or(bare);
    let letters = bare.trim_start_matches(OPENERS).trim_end_matches(CLOSERS);
    let is_label = letters.len() == 1 || letters.bytes().all(|byte| byte.is_ascii_uppercase());
    let by_label = |letters: &str| index_of(letters, choices.len());
    by_label(letters)
        .filter(|_| is_label)
        .or_else(|| choices.iter().position(|choice| choice.trim() == text.trim()))
        .or_else(|| by_text(bare, choices))
        .or_else(|| by_truth(letters, choices))
        .or_else(|| by_value(bare, choices))
        .or_else(|| whole(text, &without_labels(choices)?))
        .or_else(|| by_label(latex::plain(bare).trim_matches(['(', ')', ' '])))
}

/// The choices without the labels that each of them opens with, as in `A)14`, `B)21`.
pub fn without_labels(choices: &[String]) -> Option<Vec<String>> {
    let strip = |(index, choice): (usize, &String)| {
        let rest = choice.trim_start_matches(['(', ' ']).strip_prefix(&label(index))?;
        Some(rest.strip_prefix([')', '.', ':'])?.trim().to_owned()).filter(|rest| !rest.is_empty())
    };
    choices.iter().enumerate().map(strip).collect::<Option<Vec<_>>>().filter(|all| all.len() > 1)
}

fn normalised(text: &str) -> String {
    let text = undecorated(text).to_lowercase();
    let mut words: Vec<&str> = text.split_whitespace().collect();
    if words.len() > 1 && is_one_of(words[0], &["a", "an", "the"]) {
        words.remove(0);
    }
    words.join(" ")
}

fn by_text(text: &str, choices: &[String]) -> Option<usize> {
    let text = normalised(text);
    choices.iter().position(|choice| !text.is_empty() && normalised(choice) == text)
}

/// What a word for yes or no stands for.
pub fn truth(word: &str) -> Option<bool> {
    let yes = YES.has(word);
    (yes || NO.has(word)).then_some(yes)
}

fn by_truth(text: &str, choices: &[String]) -> Option<usize> {
    let wanted = truth(text)?;
    let position =
        |value| choices.iter().position(|choice| truth(undecorated(choice)) == Some(value));
    position(!wanted).and(position(wanted))
}

/// `0.5` names the choice `1/2`, unless two choices have that value.
fn by_value(text: &str, choices: &[String]) -> Option<usize> {
    let value = open(text)?;
    // With a unit on both sides, dropping it would make `5 km` name the choice `5 m`.
    let has_unit = |text: &str| words(&latex::plain(text)).next().is_some();
    let measured = number::parse(&value).is_some() && has_unit(text);
    let equal = |choice: &str| open(choice).as_ref() == Some(&value);
    let fits = |choice: &str| equal(choice) && !(measured && has_unit(choice));
    only((0..choices.len()).filter(|index| fits(&choices[*index])))
}

fn only(mut indices: impl Iterator<Item = usize>) -> Option<usize> {
    let first = indices.next()?;
    indices.all(|other| other == first).then_some(first)
}

/// The label that opens `text`, unless it is turned down or another is offered with it.
pub fn leading_label(text: &str, choices: &[String]) -> Option<usize> {
    let (index, after) = split_label(text, choices.len())?;
    let rest = after.lines().next().unwrap_or_default().trim_start();
    let named = normalised(rest.trim_start_matches(['.', ':', '、', '：', ' ']));
    let is_named = |choice: &String| {
        !rest.starts_with(['-', '−']) && named.len() > 1 && normalised(choice) == named
    };
    if is_named(&choices[index]) {
        return Some(index);
    }
    // In "E. coli" the letter is an initial, and "B) Mars" names two choices unless B is Mars.
    let is_initial = |choice: &String| choice.len() > 2 && text.trim_start().starts_with(choice);
    let mut others = choices.iter().filter(|choice| **choice != choices[index]);
    let conflicts = others.any(|other| is_initial(other) || is_named(other));
    // "C is not right" goes on about the label; "C. It is not solid" starts anew.
    let own_text = normalised(&choices[index]);
    let remark = first_clause(rest).to_lowercase().replacen(&own_text, "", 1);
    let starts_anew =
        rest.starts_with(|symbol: char| symbol.is_uppercase() || ".:-–—。".contains(symbol));
    let rejected = !starts_anew && !named.starts_with(&own_text) && doubts(&remark);
    (!conflicts && !rejected && !offers_another(rest, choices)).then_some(index)
}

/// Whether what follows a label adds a second one, as `or C` and `(Mars) and D` do.
fn offers_another(rest: &str, choices: &[String]) -> bool {
    let clause = first_clause(rest);
    let joiners = ["and ", ",", "/", "&", "、", "和", "と", "y ", "et ", "und ", "и "];
    let joined = joiners.iter().filter_map(|joiner| {
        let adjacent = rest.trim_start_matches([',', ' ']).strip_prefix(joiner);
        adjacent.or(rest.strip_prefix(joiner))
    });
    let offered = ALTERNATIVES.places(clause).into_iter().map(|place| &clause[place.end..]);
    let added = clause.split(" and ").skip(1);
    let is_label = |text| {
        split_label(text, choices.len()).is_some_and(|(_, after)| !after.starts_with(" is "))
    };
    joined.chain(offered).chain(added).any(is_label)
        || ALTERNATIVES.strip_from_start(rest.trim_start_matches([',', '(', ' '])).is_some()
}

/// The label that opens `text`, among `count`, and what follows it.
pub fn split_label(text: &str, count: usize) -> Option<(usize, &str)> {
    let mut start = text.trim_start().trim_start_matches(OPENERS);
    let mut announced = false;
    if let Some(rest) = LABEL_LEADS.strip_from_start(start) {
        start = rest.trim_start_matches(OPENERS);
        announced = true;
    }
    for lead in ["\\(", "\\text{", "\\textbf{", "\\mathrm{"] {
        if let Some(rest) = start.strip_prefix(lead) {
            start = rest.trim_start_matches(OPENERS);
            announced = true;
        }
    }
    let (letters, after) =
        start.split_at(start.bytes().take_while(u8::is_ascii_alphabetic).count());
    let index = index_of(letters, count)?;
    let rest = after.strip_prefix("\\)").unwrap_or(after).trim_start_matches(CLOSERS);
    let closed = rest.len() < after.len();
    let mut following = rest.chars();
    let stands_alone = match following.next().map(narrow) {
        None | Some('\n' | '\r' | ',' | ';' | ':' | '/' | '!' | '。' | '、' | '।') => true,
        Some('.') => !following.next().is_some_and(char::is_alphanumeric),
        Some(' ') if closed || announced => true,
        // The article "A" and the pronoun "I" run on into a sentence.
        Some(' ') if letters == "A" || letters == "I" => {
            let word = rest.trim_start().split(|symbol: char| !symbol.is_alphanumeric()).next()?;
            word.is_empty() || is_one_of(word, &CONNECTIVES)
        }
        Some(' ') => {
            let word = rest.trim_start().split(|symbol: char| !symbol.is_alphanumeric()).next()?;
            !word.starts_with(char::is_lowercase) || is_one_of(word, &CONNECTIVES)
        }
        Some(symbol) => is_unspaced(symbol) || rest.starts_with(['（', '—']),
    };
    let is_capital = letters.bytes().all(|byte| byte.is_ascii_uppercase());
    let joined = rest.starts_with(" or ") || rest.starts_with(" and ");
    let is_label = is_capital || after.starts_with(')') || rest.trim().is_empty();
    (is_label && (stands_alone || joined && letters != "I")).then_some((index, rest))
}

/// Whether several lines open with labels, as when a reply repeats the options.
pub fn lists_options(text: &str, choices: &[String]) -> bool {
    let mut labels = text.lines().filter_map(|line| Some(split_label(line, choices.len())?.0));
    labels.next().is_some_and(|first| labels.any(|other| other != first))
}

/// A place where a sentence names a choice.
pub struct Mention {
    pub index: usize,
    pub place: Range<usize>,
    pub by_label: bool,
}

/// Where a sentence names choices, by their texts or by labels that stand alone.
pub fn mentions(sentence: &str, choices: &[String]) -> Vec<Mention> {
    let lower = lower_in_place(sentence);
    let mut found = Vec::new();
    for (index, choice) in choices.iter().enumerate() {
        let by_text = phrase_places(&lower, &normalised(choice));
        found.extend(by_text.into_iter().map(|place| Mention { index, place, by_label: false }));
        let label = label(index);
        let places = sentence.match_indices(&label).map(|(at, _)| at..at + label.len());
        let by_label = places.filter(|place| is_label_at(sentence, place));
        found.extend(by_label.map(|place| Mention { index, place, by_label: true }));
    }
    // "Type I diabetes" also holds the choice "diabetes" and the letter I, which then name nothing.
    let places: Vec<_> = found.iter().map(|mention| mention.place.clone()).collect();
    found.retain(|Mention { place, .. }| {
        !places
            .iter()
            .any(|wider| wider != place && wider.start <= place.start && place.end <= wider.end)
    });
    found.sort_by_key(|mention| mention.place.start);
    found
}

/// The choice that all these mentions name.
pub fn sole(mentions: &[Mention]) -> Option<usize> {
    only(mentions.iter().map(|mention| mention.index))
}

/// Tells a label from an initial, a unit, the article "A", the pronoun "I" and "vitamin C".
fn is_label_at(sentence: &str, place: &Range<usize>) -> bool {
    let before = &sentence[..place.start];
    let after = &sentence[place.end..];
    let touches = |symbol: char| symbol.is_alphanumeric() && !is_unspaced(symbol);
    if before.ends_with(|symbol| touches(symbol) || "°-_^\\".contains(symbol))
        || before.ends_with("N/")
        || after.starts_with(|symbol| touches(symbol) || "'’-_^".contains(symbol))
    {
        return false;
    }
    if let Some(outside) = before.strip_suffix(['(', '（']) {
        return after.starts_with([')', '）', ',']) && !outside.ends_with(touches);
    }
    let before = before.trim_end_matches(['*', ' ', '"']);
    if LABEL_LEADS.strip_from_end(before).is_some() {
        return true;
    }
    let next = after.trim_start_matches(['*', ' ']).split(' ').next().unwrap_or_default();
    let runs_on = next.starts_with(char::is_lowercase) && !is_one_of(next, &CONNECTIVES);
    let is_word = matches!(&sentence[place.clone()], "A" | "I") && runs_on;
    !is_word && (!before.ends_with(touches) || BEFORE_LABEL.strip_from_end(before).is_some())
}

fn phrase_places(text: &str, phrase: &str) -> Vec<Range<usize>> {
    // "No" and "a" are too common as words to count as a mention.
    if phrase == "no" || phrase.len() <= 1 && !phrase.starts_with(char::is_numeric) {
        return Vec::new();
    }
    let touches = |symbol: char| symbol.is_alphanumeric() && !is_unspaced(symbol);
    let stands_alone = |place: &Range<usize>| {
        let before = &text[..place.start];
        let after = &text[place.end..];
        let continues = after.strip_prefix(['.', ',']).unwrap_or(after);
        let is_counted = phrase.starts_with(char::is_numeric) && is_ordinal(before);
        !before.ends_with(|symbol| touches(symbol) || "-./".contains(symbol))
            && !continues.starts_with(|symbol| touches(symbol) || symbol == '/')
            && !is_counted
    };
    text.match_indices(phrase).map(|(at, _)| at..at + phrase.len()).filter(stands_alone).collect()
}
