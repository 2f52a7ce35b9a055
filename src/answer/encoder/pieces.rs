//! Cuts text into the word pieces of an uncased BERT.

use std::collections::HashMap;

use icu_normalizer::DecomposingNormalizerBorrowed;
use regex::Regex;

/// A longer word is one unknown piece.
const MAX_WORD_CHARS: usize = 100;
/// Accents, and control characters other than white space.
const DROPPED: &str = r"[\p{Mn}\x{FFFD}[\p{Cc}\p{Cf}\p{Co}--\t\n\r]]";
/// Punctuation and Chinese characters, each of which is a word.
const SINGLE_CHARACTER_WORDS: &str =
    r"[:punct:]\p{P}\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2FA1F}";

pub struct Vocabulary {
    ids: HashMap<String, usize>,
    start: usize,
    end: usize,
    unknown: usize,
    dropped: Regex,
    word: Regex,
}

impl Vocabulary {
    /// From one piece per line, for a network that knows `size` pieces.
    pub fn new(lines: &str, size: usize) -> Result<Self, String> {
        let ids: HashMap<String, usize> = lines.lines().map(String::from).zip(0..size).collect();
        if ids.contains_key("The") {
            return Err("the encoder must be an uncased one".into());
        }
        let id = |piece| ids.get(piece).copied().ok_or_else(|| format!("it lacks `{piece}`"));
        let regex = |pattern: &str| Regex::new(pattern).map_err(|error| error.to_string());
        Ok(Self {
            start: id("[CLS]")?,
            end: id("[SEP]")?,
            unknown: id("[UNK]")?,
            dropped: regex(DROPPED)?,
            word: regex(&format!(r"[{SINGLE_CHARACTER_WORDS}]|[^\s{SINGLE_CHARACTER_WORDS}]+"))?,
            ids,
        })
    }

    /// `[CLS]`, at least one piece and `[SEP]`: `most` in all, so a long text loses its end.
    pub fn encode(&self, text: &str, most: usize) -> Vec<usize> {
        // Letter by letter, as the reference does, so a final Σ is σ.
        let lower: String = text.chars().flat_map(char::to_lowercase).collect();
        let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&lower);
        let plain = self.dropped.replace_all(&decomposed, "");
        let words = self.word.find_iter(if plain.trim().is_empty() { "." } else { &plain });
        let pieces =
            words.flat_map(|word| self.split_word(word.as_str()).unwrap_or(vec![self.unknown]));
        [self.start].into_iter().chain(pieces.take(most - 2)).chain([self.end]).collect()
    }

    /// Takes the longest known piece again and again.
    fn split_word(&self, word: &str) -> Option<Vec<usize>> {
        let mut rest = Some(word).filter(|word| word.chars().count() <= MAX_WORD_CHARS)?;
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            let mark = if pieces.is_empty() { "" } else { "##" };
            let known = |end| Some((end, *self.ids.get(&format!("{mark}{}", rest.get(..end)?))?));
            let (end, id) = (1..=rest.len()).rev().find_map(known)?;
            pieces.push(id);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}
