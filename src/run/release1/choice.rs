//! Finds which choice a text names: by label, by text, or as yes or no.

use super::canonical::open;
use super::wording::{is_one_of, undecorated, words};
use super::{latex, number};
use crate::answer::label;

/// Words that may follow an answer without being part of it.
const CONNECTIVES: [&str; 6] = ["because", "since", "as", "which", "is", "with"];
const OPENERS: [char; 9] = ['(', '[', '{', '*', '$', '"', '\'', '`', ' '];
const CLOSERS: [char; 8] = [')', ']', '}', '*', '$', '"', '\'', '`'];

fn index_of(label: &str, count: usize) -> Option<usize> {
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
    let letters = bare.trim_start_matches(OPENERS).trim_end_matches(CLOSERS);
    let is_label = letters.len() == 1 || letters.bytes().all(|byte| byte.is_ascii_uppercase());
    let by_label = |letters: &str| index_of(letters, choices.len());
    by_label(letters)
        .filter(|_| is_label)
        .or_else(|| choices.iter().position(|choice| choice.trim() == text.trim()))
        .or_else(|| by_text(bare, choices))
        .or_else(|| by_truth(letters, choices))
        .or_else(|| by_value(bare, choices))
        .or_else(|| by_label(latex::plain(bare).trim_matches(['(', ')', ' '])))
}

fn folded(text: &str) -> String {
    let text = undecorated(text).to_lowercase();
    let mut words: Vec<&str> = text.split_whitespace().collect();
    if words.len() > 1 && is_one_of(words[0], &["a", "an", "the"]) {
        words.remove(0);
    }
    words.join(" ")
}

fn by_text(text: &str, choices: &[String]) -> Option<usize> {
    let text = folded(text);
    choices.iter().position(|choice| !text.is_empty() && folded(choice) == text)
}

fn truth(word: &str) -> Option<bool> {
    let yes = is_one_of(word, &["yes", "true"]);
    (yes || is_one_of(word, &["no", "false"])).then_some(yes)
}

fn by_truth(text: &str, choices: &[String]) -> Option<usize> {
    let wanted = truth(text)?;
    let position = |value| choices.iter().position(|c| truth(undecorated(c)) == Some(value));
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

/// The label that opens `text`, unless another is offered with it.
pub fn leading_label(text: &str, choices: &[String]) -> Option<usize> {
    let (index, rest) = split_label(text, choices.len())?;
    let rest = rest.trim_start();
    let joiners = [", or ", ", and ", "or ", "and ", ",", "/", "&"];
    let alternative = joiners.iter().find_map(|joiner| rest.strip_prefix(joiner));
    let other = alternative.and_then(|text| split_label(text, choices.len()));
    let other_is_subject = other.is_some_and(|(_, after)| after.starts_with(" is "));
    let hedged = other.is_some() && !other_is_subject || rest.starts_with("or ");
    let rejected = ["is not", "is wrong", "is incorrect"].iter().any(|no| rest.starts_with(no));
    // In "E. coli" the letter is an initial, and "B) Mars" names two choices unless B is Mars.
    let is_initial = |choice: &String| choice.len() > 2 && text.trim_start().starts_with(choice);
    let named = rest.lines().next().filter(|_| !rest.starts_with(['-', '−'])).unwrap_or_default();
    let named = folded(named.trim_start_matches(['.', ':', ' ']));
    let is_named = |choice: &String| named.len() > 1 && folded(choice) == named;
    let mut others = choices.iter().filter(|choice| **choice != choices[index]);
    let conflicts = !is_named(&choices[index]) && others.any(|it| is_initial(it) || is_named(it));
    (!hedged && !rejected && !conflicts).then_some(index)
}

fn split_label(text: &str, count: usize) -> Option<(usize, &str)> {
    let mut start = text.trim_start().trim_start_matches(OPENERS);
    let mut announced = false;
    for lead in ["option ", "choice ", "letter ", "\\(", "\\text{", "\\textbf{", "\\mathrm{"] {
        if start.get(..lead.len()).is_some_and(|word| word.eq_ignore_ascii_case(lead)) {
            start = start[lead.len()..].trim_start_matches(OPENERS);
            announced = true;
        }
    }
    let (letters, after) =
        start.split_at(start.bytes().take_while(u8::is_ascii_alphabetic).count());
    let index = index_of(letters, count)?;
    let rest = after.strip_prefix("\\)").unwrap_or(after).trim_start_matches(CLOSERS);
    let closed = rest.len() < after.len();
    let mut following = rest.chars();
    let stands_alone = match following.next() {
        None | Some('\n' | '\r' | ',' | ';' | ':' | '/' | '!') => true,
        Some('.') => !following.next().is_some_and(char::is_alphanumeric),
        Some(' ') if closed || announced => true,
        // The article "A" and the pronoun "I" run on into a sentence.
        Some(' ') if letters == "A" || letters == "I" => {
            let word = rest.trim_start().split(|c: char| !c.is_alphanumeric()).next()?;
            word.is_empty() || is_one_of(word, &CONNECTIVES)
        }
        Some(' ') => {
            let word = rest.trim_start().split(|c: char| !c.is_alphanumeric()).next()?;
            !word.starts_with(char::is_lowercase) || is_one_of(word, &CONNECTIVES)
        }
        Some(_) => false,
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

/// The one choice that a sentence mentions, by its text or as `(B)` or `option B`.
pub fn mentioned(sentence: &str, choices: &[String]) -> Option<usize> {
    let lower = sentence.to_lowercase();
    let texts: Vec<String> = choices.iter().map(|choice| folded(choice)).collect();
    let found: Vec<usize> = (0..texts.len()).filter(|i| has_phrase(&lower, &texts[*i])).collect();
    // "Type I diabetes" also holds the choice "diabetes", which is then not a second mention.
    let longest = found.iter().map(|index| &texts[*index]).max_by_key(|text| text.len());
    let within = |text: &String| longest.is_some_and(|l| l != text && has_phrase(l, text));
    let by_text = found.iter().copied().filter(|index| !within(&texts[*index]));
    let by_label = (0..choices.len()).filter(|index| {
        let label = label(*index);
        let forms = [format!("({label})"), format!("ption {label}"), format!("hoice {label}")];
        let ends_word = |at: usize| !sentence[at..].starts_with(char::is_alphanumeric);
        forms.iter().any(|form| sentence.find(form).is_some_and(|at| ends_word(at + form.len())))
            || sentence
                .trim_end_matches(['.', '*'])
                .replace('*', "")
                .ends_with(&format!("is {label}"))
    });
    only(by_text.chain(by_label))
}

fn has_phrase(text: &str, phrase: &str) -> bool {
    // "No" and "a" are too common as words to count as a mention.
    let distinctive = phrase != "no" && (phrase.len() > 1 || phrase.starts_with(char::is_numeric));
    distinctive
        && text.match_indices(phrase).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + phrase.len()..]);
            let continues = after.strip_prefix(['.', ',']).unwrap_or(after);
            !before.ends_with(|c: char| c.is_alphanumeric() || "-./".contains(c))
                && !continues.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        })
}
