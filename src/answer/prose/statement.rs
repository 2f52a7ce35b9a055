//! Statements of an answer: a marker such as "the answer is" or `\boxed`, and what follows it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::label::labelled;
use super::marked::{is_unfinished, value};
use super::ownership::{Ownership, ownership};
use super::{FoundAnswer, Prose, unmarked};
use crate::answer::canonical::MAX_ANSWER_BYTES;
use crate::answer::sentence::{MAX_SENTENCE_BYTES, first_clause};
use crate::answer::vocabulary::{ANSWER, IS, QUALIFIER};
use crate::answer::wording::{is_word_edge, prefix};
use crate::answer::{AnswerKind, choice, open};

/// A reply that loops is searched no further back than this.
const MAX_STATEMENTS: usize = 32;

/// What announces an answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AnswerMarker {
    /// `\boxed{`
    Boxed,
    /// `<answer>` or `[[`
    Tag,
    /// `####`, which also starts a Markdown heading.
    Hashes,
    /// "I change my answer from B to", "I still go with"
    Stance,
    /// "The answer is", `Answer:`
    Answer,
    /// `Rating:`, "I rate this"
    Rating,
    /// `"answer":`, in JSON that is too broken to be an object.
    Key,
}

/// In the order of the pattern's groups.
const MARKERS: [AnswerMarker; 7] = [
    AnswerMarker::Key,
    AnswerMarker::Boxed,
    AnswerMarker::Tag,
    AnswerMarker::Hashes,
    AnswerMarker::Stance,
    AnswerMarker::Answer,
    AnswerMarker::Rating,
];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let key = r#"answer\\?" ?:"#;
    let boxed = r"\\boxed *|\\fbox";
    let tag = r"<(?:final[_ -]?)?answer>|<(?:solution|result|choice)>|\[(?:final[_ ])?answer\]|<\|begin_of_box\|>|\[\[";
    let i = r"(?:i|we)(?:'ll|'m|'d|'ve|’ll|’m| will| am| would| have| must| shall)?(?: (?:still|now|also|therefore|thus|hereby))?";
    let mine = r"(?:my|our|the) (?:[a-z]+ )?(?:answer|choice|vote|mind|position|response)(?: of| as| at|,)?";
    let changes = r"(?:chang|switch|updat|revis|correct|mov|amend)(?:e|ed|ing)?";
    let holds = r"(?:go|going|stick|sticking|stay|staying|side) with|remain with|continue to support|support|stick to|stand by|maintain|keep|keeping|settle on|vote for|opt for|choose|pick|select|say|answer";
    let agrees = r"(?:agree|concur)(?: with [^:.\n]{1,40}(?::| that it(?: is|'s)| on| answer of)| that it(?: is|'s)| on| with)";
    let stance = format!(
        r"(?:{i} {changes}|{changes} {mine})(?: {mine})?(?: from [^\n]{{1,40}}?| [0-9.,]+)? to |{i} (?:{holds})(?: {mine})? |{i} {agrees} |and go with |(?:je choisis|elijo|ich wähle|я выбираю) |(?:故|应|應|所以|因此|我|题)(?:选择|选|選)"
    );
    let option = r"(?:correct|best|right|my|final) (?:option|choice|vote|pick)|final (?:result|verdict|decision)|正确选项|(?:верный|правильный) вариант|opción correcta";
    let colon = r"[*]* ?[:：=]";
    let answer = format!(
        r"(?:{ANSWER}|{option})(?: ?(?:{QUALIFIER}))?(?:[* ]*(?:{IS})[*]*[:：]?|{colon}| (?:[—–-]|->|→) )|(?:answers|(?:correct|right|true) (?:options|choices|statements))(?: are:?|{colon})|(?:উত্তর|సమాధానం|జవాబు|คำตอบ|ตอบ) |(?m:^[#* ]+(?:final )?answer[* ]*$)"
    );
    let rating = format!(
        r"(?:rating|score|grade)(?: is|{colon})|{i} (?:rate|score|give) (?:this|it|the)(?: [a-z]+)?(?: as)?(?: an?)? "
    );
    Regex::new(&format!("(?i)({key})|({boxed})|({tag})|(####)|({stance})|({answer})|({rating})"))
        .expect("a valid pattern")
});

/// A marker, and where it stands.
pub(super) struct AnswerStatement {
    pub marker: AnswerMarker,
    pub place: Range<usize>,
}

pub(super) fn statements(text: &str) -> Vec<AnswerStatement> {
    let places: Vec<_> = PATTERN.find_iter(text).map(|found| found.range()).collect();
    let classify = |place: &Range<usize>| {
        let groups = PATTERN.captures_at(text, place.start)?;
        let marker = MARKERS[groups.iter().skip(1).position(|group| group.is_some())?];
        let is_whole = is_word_edge(text, place.start) && is_word_edge(text, place.end);
        is_whole.then(|| AnswerStatement { marker, place: place.clone() })
    };
    places.iter().rev().take(MAX_STATEMENTS).filter_map(classify).collect()
}

pub(super) fn has_marker(text: &str) -> bool {
    statements(text)
        .iter()
        .any(|statement| matches!(statement.marker, AnswerMarker::Answer | AnswerMarker::Rating))
}

/// The last answer that the reply states as its own, and the text after its marker.
pub(super) fn last<'a>(reply: Prose<'a>) -> Option<(FoundAnswer, &'a str)> {
    let Prose { text, kind, .. } = reply;
    let mut fallback = None;
    let mut denied = Vec::new();
    for statement in statements(text) {
        let rest = prefix(&text[statement.place.end..], MAX_ANSWER_BYTES);
        let ownership = ownership(text, &statement);
        if ownership == Ownership::Other {
            continue;
        }
        let Some(found) = value(reply, &statement, rest) else {
            // The reply was about to replace whatever it had stated before.
            let is_one_of_several =
                statement.marker == AnswerMarker::Tag && matches!(kind, AnswerKind::Several(_));
            if is_unfinished(reply, &statement, rest) || is_one_of_several {
                return None;
            }
            let clause = first_clause(prefix(first_line(rest), MAX_SENTENCE_BYTES));
            if statement.marker == AnswerMarker::Answer && ownership == Ownership::Own {
                let named = unmarked::named(clause, kind);
                if !named.is_empty() && !unmarked::is_plain(clause) {
                    denied.extend(named);
                }
            }
            continue;
        };
        if denied.contains(&found.canonical.answer) {
            return None;
        }
        // "The answer is an integer" must not displace a boxed value.
        let is_phrase = !found.canonical.is_number() && found.canonical.answer.contains(' ');
        // Nor "the answer is consistent" a line `Answer: 7`.
        let before = &text[..statement.place.start];
        let is_comment = statement.marker == AnswerMarker::Answer
            && is_wording(&found, kind)
            && !text[statement.place.clone()].ends_with(':')
            && labelled(before).is_some_and(|line| {
                let (_, given) = line.split_once([':', '：']).unwrap_or_default();
                (first_line(given).contains(char::is_numeric) || given.contains("Confidence"))
                    && super::find_reconsideration(given).is_none()
            });
        let is_weak = is_comment
            || statement.marker == AnswerMarker::Rating
            || statement.marker != AnswerMarker::Boxed && is_phrase && text.contains("\\boxed");
        if ownership == Ownership::Own && !is_weak {
            return Some((found, rest));
        }
        fallback = fallback.or(Some((found, rest)));
    }
    worked_result(reply).map(|found| (found, "")).or(fallback)
}

/// Whether an open answer is plain lower-case words, and no verdict.
fn is_wording(found: &FoundAnswer, kind: &AnswerKind) -> bool {
    kind.is_open()
        && found.written.chars().all(|symbol| symbol.is_lowercase() || " -".contains(symbol))
        && choice::truth(&found.written).is_none()
}

/// The number in a last line such as `A: 18`.
fn worked_result(Prose { text, kind, cut_off }: Prose) -> Option<FoundAnswer> {
    let AnswerKind::Open(answers) = kind else { return None };
    let written = text.trim_end().lines().next_back()?.strip_prefix("A:").filter(|_| !cut_off)?;
    Some(FoundAnswer::new(
        open::bare(written, *answers).filter(|value| value.is_number())?,
        written,
    ))
}

/// The first line with any content, since a heading may stand above its answer.
pub(super) fn first_line(text: &str) -> &str {
    let is_blank = |line: &str| {
        let is_fence =
            line.strip_prefix("```").is_some_and(|tag| tag.chars().all(char::is_alphabetic));
        is_fence || line.chars().all(|symbol| symbol.is_whitespace() || "*:$\\[`".contains(symbol))
    };
    let line = text.lines().find(|line| !is_blank(line)).unwrap_or_default();
    let line = line.split("</").next().unwrap_or(line).trim();
    line.strip_prefix("** ").unwrap_or(line)
}
