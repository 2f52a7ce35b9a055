//! When two names or phrases are the same.

use icu_normalizer::DecomposingNormalizerBorrowed;

use super::wording::{is_letter, undecorated};

pub fn same_text(answer: &str, gold: &str) -> bool {
    // "Spider-Man" is both "Spider Man" and "Spiderman".
    ["", " "].iter().any(|hyphen| {
        let one = normalised_words(answer, hyphen);
        let other = normalised_words(gold, hyphen);
        !one.is_empty() && one == other
    })
}

/// The words of a text without case, articles, punctuation and accents. Initials are one word.
fn normalised_words(text: &str, hyphen: &str) -> Vec<String> {
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize(undecorated(text));
    let symbols: Vec<char> = decomposed.to_lowercase().chars().collect();
    let mut spaced = String::new();
    for (at, &symbol) in symbols.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |at| symbols[at]);
        let after = symbols.get(at + 1).copied().unwrap_or(' ');
        match symbol {
            '\u{300}'..='\u{36f}' | '\'' | '’' => {}
            ',' if before.is_numeric()
                && after.is_numeric()
                && symbols.get(at + 3).is_some_and(|symbol| symbol.is_numeric()) => {}
            // A sign, a decimal point and the marks of `C++`, `C#` and `B-` carry meaning.
            '-' | '−'
                if before == ' ' && after.is_numeric()
                    || before != ' ' && at + 1 == symbols.len() =>
            {
                spaced.push('-')
            }
            '.' | '/' | ':' if after.is_numeric() && !is_letter(before) => spaced.push(symbol),
            // In "A, B" neither letter is an article or an initial.
            ',' | ';' => spaced.push_str(" , "),
            '+' | '#' | '%' | '$' | '€' | '£' => spaced.push(symbol),
            '-' | '–' if !(before.is_numeric() && after.is_numeric()) => spaced.push_str(hyphen),
            '&' => spaced.push_str(" and "),
            'ß' => spaced.push_str("ss"),
            'ø' => spaced.push('o'),
            'ł' => spaced.push('l'),
            _ if is_letter(symbol) || symbol.is_numeric() => spaced.push(symbol),
            _ => spaced.push(' '),
        }
    }
    let mut kept: Vec<String> = Vec::new();
    let mut in_initials = false;
    let mut all = spaced.split_whitespace().enumerate().peekable();
    while let Some((at, word)) = all.next() {
        // The last word of "vitamin A" is no article, and nor is the first of "A. A. Milne".
        let leads_noun = all
            .peek()
            .is_some_and(|(_, next)| !matches!(*next, "," | "and" | "or") && next.len() > 1);
        let is_article = matches!(word, "a" | "an" | "the")
            && (leads_noun || word == "the" && all.peek().is_some())
            && !in_initials;
        let is_initial = word.chars().count() == 1 && word.starts_with(char::is_alphabetic);
        match kept.last_mut() {
            _ if is_article && !(at == 0 && symbols.get(1) == Some(&'.')) => continue,
            _ if word == "," => {}
            Some(initials) if is_initial && in_initials => initials.push_str(word),
            _ => kept.push(word.to_owned()),
        }
        in_initials = is_initial;
    }
    kept
}
