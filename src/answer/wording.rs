//! Small facts about how people and models write, shared by the readers.

use std::ops::Range;
use std::sync::OnceLock;

/// More than any entry of a table of words takes, with the letter after it.
const MAX_ENTRY_BYTES: usize = 48;

const WRAPPERS: [(&str, &str); 15] = [
    ("«", "»"),
    ("「", "」"),
    ("„", "“"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("$", "$"),
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("‘", "’"),
    ("`", "`"),
    ("*", "*"),
    ("_", "_"),
    ("<answer>", "</answer>"),
    ("<<", ">>"),
];

/// A table of lower-case words and phrases, separated by `|`. A `*` at either end of one lets it
/// match part of a word.
pub struct WordList {
    table: &'static str,
    entries: OnceLock<Vec<&'static str>>,
    phrases: OnceLock<Vec<Phrase>>,
}

/// One spelling of an entry, ready to be searched for.
struct Phrase {
    text: String,
    bytes: ByteSet,
    may_start_in_word: bool,
    may_end_in_word: bool,
}

/// Which bytes a text has, without their highest bit.
#[derive(Clone, Copy)]
struct ByteSet(u128);

impl ByteSet {
    fn of(text: &str) -> Self {
        Self(text.bytes().fold(0, |set, byte| set | 1 << (byte & 0x7f)))
    }

    fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

impl Phrase {
    /// With a straight apostrophe, and with a curly one.
    fn spellings_of(entry: &str) -> impl Iterator<Item = Self> {
        let straight = entry.trim_matches('*');
        let curly = straight.contains('\'').then(|| straight.replace('\'', "’"));
        [straight.to_owned()].into_iter().chain(curly).map(|text| Self {
            bytes: ByteSet::of(&text),
            text,
            may_start_in_word: entry.starts_with('*'),
            may_end_in_word: entry.ends_with('*'),
        })
    }
}

impl WordList {
    pub const fn new(table: &'static str) -> Self {
        Self { table, entries: OnceLock::new(), phrases: OnceLock::new() }
    }

    fn entries(&self) -> impl Iterator<Item = &'static str> {
        self.entries.get_or_init(|| self.table.split('|').collect()).iter().copied()
    }

    /// Where each entry stands in `text`, as whole words, in any case.
    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let phrases =
            self.phrases.get_or_init(|| self.entries().flat_map(Phrase::spellings_of).collect());
        let lower = lower_in_place(text);
        let bytes = ByteSet::of(&lower);
        // Most phrases are absent, and these two tests are much faster than finding where one is.
        let is_present =
            |phrase: &&Phrase| bytes.includes(phrase.bytes) && lower.contains(&phrase.text);
        let mut places = Vec::new();
        for phrase in phrases.iter().filter(is_present) {
            let found = lower.match_indices(&phrase.text).map(|(at, found)| at..at + found.len());
            places.extend(found.filter(|place| {
                (phrase.may_start_in_word || is_word_edge(&lower, place.start))
                    && (phrase.may_end_in_word || is_word_edge(&lower, place.end))
            }));
        }
        places
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    pub fn has(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        self.entries().any(|entry| entry == word)
    }

    /// What follows the longest entry that opens `text`.
    pub fn strip_from_start<'a>(&self, text: &'a str) -> Option<&'a str> {
        let opening = self.places(prefix(text, MAX_ENTRY_BYTES)).into_iter();
        let end = opening.filter(|place| place.start == 0).map(|place| place.end).max()?;
        Some(text[end..].trim_start())
    }

    /// What precedes the longest entry that ends `text`.
    pub fn strip_from_end<'a>(&self, text: &'a str) -> Option<&'a str> {
        let end = suffix(text, MAX_ENTRY_BYTES);
        let is_last = |place: &Range<usize>| end[place.end..].chars().all(is_spaced_letter);
        let start = self.places(end).into_iter().filter(is_last).map(|place| place.start).min()?;
        Some(text[..text.len() - end.len() + start].trim_end())
    }
}

/// Lower case in which every character keeps its position.
pub fn lower_in_place(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = |symbol: char| {
        symbol.to_lowercase().next().filter(|lower| lower.len_utf8() == symbol.len_utf8())
    };
    text.chars().map(|symbol| lower(symbol).unwrap_or(symbol)).collect()
}

/// A letter, or one of the marks that the words of Bengali, Telugu and Thai are built with.
pub fn is_letter(symbol: char) -> bool {
    symbol.is_alphabetic()
        || matches!(symbol, '\u{300}'..='\u{36f}' | '\u{970}'..='\u{e4e}') && !symbol.is_numeric()
}

/// Thai, Chinese, Japanese and Korean put no space between a word and what it leans on.
pub fn is_unspaced(symbol: char) -> bool {
    is_letter(symbol) && matches!(symbol, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{d7af}')
}

fn is_spaced_letter(symbol: char) -> bool {
    is_letter(symbol) && !is_unspaced(symbol)
}

/// Whether `at` is not in the middle of a word.
pub fn is_word_edge(text: &str, at: usize) -> bool {
    !(text[..at].ends_with(is_spaced_letter) && text[at..].starts_with(is_spaced_letter))
}

/// Drops Markdown, maths delimiters, quotation marks and end punctuation from around an answer.
pub fn undecorated(mut text: &str) -> &str {
    loop {
        let before = text.len();
        text = text.trim().trim_end_matches([',', ';', ':', '.', '。', '।', '，', '！']);
        // After a digit, `!` may be a factorial, but `72!` as an exclamation is far more common.
        text = text.trim_end_matches('!').trim_start_matches("**").trim_end_matches("**");
        for (open, close) in WRAPPERS {
            text =
                text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).unwrap_or(text);
        }
        if text.len() == before {
            return text;
        }
    }
}

/// The runs of letters in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|symbol: char| !is_letter(symbol)).filter(|word| !word.is_empty())
}

/// The last few words of a text.
pub fn last_words(text: &str, count: usize) -> &str {
    let start = text.trim_end().rmatch_indices(' ').nth(count - 1).map_or(0, |(at, _)| at);
    &text[start..]
}

pub fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(word))
}

/// The longest suffix of at most `bytes` bytes.
pub fn suffix(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The ASCII form of a digit in another script, or of a full-width character.
pub fn narrow(symbol: char) -> char {
    // Arabic, Persian, Devanagari, Bengali, Telugu and Thai.
    const ZEROS: [u32; 6] = [0x660, 0x6f0, 0x966, 0x9e6, 0xc66, 0xe50];
    let code = u32::from(symbol);
    let ascii = match code {
        0..0x660 => None,
        0xff01..=0xff5e => Some(code - 0xfee0),
        _ => ZEROS
            .iter()
            .find(|zero| (**zero..**zero + 10).contains(&code))
            .map(|zero| code - zero + 48),
    };
    ascii.and_then(char::from_u32).unwrap_or(symbol)
}

/// The longest prefix of at most `bytes` bytes.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The content of the braces that open `text`, and what follows them.
pub fn braced(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{')?;
    let mut depth = 0usize;
    let mut bytes = inner.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some((&inner[..at], &inner[at + 1..])),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}
