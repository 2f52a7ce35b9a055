//! Statements of an answer: a marker such as "the answer is" or `\boxed`, and what follows it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{FoundAnswer, Prose, second_answer, unmarked};
use crate::answer::canonical::MAX_ANSWER_BYTES;
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, after_last_connective, cites_speaker, doubts, first_clause, first_sentence,
    is_hearsay, is_not_mine, is_ordinal, last_sentence,
};
use crate::answer::vocabulary::{
    ANSWER, CONDITIONS, FILLERS, FIRST_PERSON, IS, QUALIFIER, REJECTIONS, RELATIONS,
};
use crate::answer::wording::{
    WordList, braced, is_letter, is_word_edge, prefix, suffix, undecorated, words,
};
use crate::answer::{AnswerKind, OpenAnswers, choice, open};

/// A reply that loops is searched no further back than this.
const MAX_STATEMENTS: usize = 32;

/// What announces an answer.
#[derive(Clone, Copy, PartialEq)]
enum AnswerMarker {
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
}

/// In the order of the pattern's groups.
const MARKERS: [AnswerMarker; 6] = [
    AnswerMarker::Boxed,
    AnswerMarker::Tag,
    AnswerMarker::Hashes,
    AnswerMarker::Stance,
    AnswerMarker::Answer,
    AnswerMarker::Rating,
];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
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
        r"(?:{ANSWER}|{option})(?: ?(?:{QUALIFIER}))?(?:[* ]*(?:{IS})[*]*[:：]?|{colon}| (?:[—–-]|->|→) )|(?:উত্তর|సమాధానం|జవాబు|คำตอบ|ตอบ) |(?m:^[#* ]+(?:final )?answer[* ]*$)"
    );
    let rating = format!(
        r"(?:rating|score|grade)(?: is|{colon})|{i} (?:rate|score|give) (?:this|it|the)(?: [a-z]+)?(?: as)?(?: an?)? "
    );
    Regex::new(&format!("(?i)({boxed})|({tag})|(####)|({stance})|({answer})|({rating})"))
        .expect("a valid pattern")
});

/// What follows a marker that announces no answer.
static REMARKS: WordList = WordList::new(
    "not|either|neither|correct|incorrect|wrong|unclear|that|based on|as follows|because|the same|unchanged",
);

/// After an answer, these tie it to a condition.
static PROVISOS: WordList = WordList::new("if|unless|only for|only when|only in|only with");

/// These move a statement to another case, unless it is said to be this one.
static ELSEWHERE: WordList = WordList::new("for|in the case of|in that case");
static HERE: WordList = WordList::new("this|these|reason*|final|our");

/// Before "answer", these announce how sure it is, or what it is like.
static ABOUT: WordList = WordList::new(
    "this|confidence in my|confidence in the|confidence in my final|confidence in the final|probability of the",
);

/// These hold a statement up for judgement.
static CLAIMS: WordList = WordList::new(
    "claim that the|idea that the|view that the|suggestion that the|argument that the|conclusion that the",
);

/// A marker, and where it stands.
struct AnswerStatement {
    marker: AnswerMarker,
    place: Range<usize>,
}

/// Whose answer a statement gives.
#[derive(PartialEq)]
enum Ownership {
    Own,
    /// Under a condition or a speaker's name: the reply's own only if it states no other.
    Doubtful,
    Other,
}

fn statements(text: &str) -> Vec<AnswerStatement> {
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

/// The last line that opens with `Answer:`, and all that follows it.
pub fn labelled(text: &str) -> Option<&str> {
    let opens_line = |statement: &AnswerStatement| {
        let start = text[..statement.place.start].rfind('\n').map_or(0, |at| at + 1);
        let lead = text[start..statement.place.start].trim_matches(['*', '#', '-', ' ']);
        let is_label = text[statement.place.clone()].ends_with([':', '：']);
        let is_first = lead.is_empty() || lead.eq_ignore_ascii_case("final");
        (statement.marker == AnswerMarker::Answer && is_label && is_first).then(|| &text[start..])
    };
    statements(text).iter().find_map(opens_line)
}

/// The `Answer:` and `Confidence:` lines that end a reply, in either order.
pub fn closing_lines(text: &str) -> Option<&str> {
    let is_confidence =
        |line: &str| words(line).next().is_some_and(|word| word.eq_ignore_ascii_case("confidence"));
    let before = text[..text.len() - labelled(text)?.len()].trim_end();
    let last = before.rsplit('\n').next().filter(|line| is_confidence(line));
    Some(&text[before.len() - last.map_or(0, str::len)..])
}

fn ownership(text: &str, AnswerStatement { marker, place }: &AnswerStatement) -> Ownership {
    let sentence = last_sentence(&text[..place.start]);
    let lead = after_last_connective(sentence);
    let clause =
        lead.rsplit([',', ';', ':', '，']).next().unwrap_or_default().trim_end_matches([' ', '*']);
    // With the marker before it, the `B.` of "the answer is B." is seen to be no initial.
    let line = prefix(&text[place.start..], MAX_SENTENCE_BYTES).lines().next().unwrap_or_default();
    let following = first_sentence(line);
    let heading = text[..place.start].trim_end().strip_suffix(':').map(last_sentence);
    if lead.trim().is_empty() && heading.is_some_and(cites_speaker) {
        return Ownership::Other;
    }
    if matches!(marker, AnswerMarker::Boxed | AnswerMarker::Tag | AnswerMarker::Hashes) {
        let verdict = braced(&text[place.end..])
            .and_then(|(_, after)| after.trim_start_matches(['$', ' ']).strip_prefix("is "));
        if cites_speaker(clause) || verdict.is_some_and(|verdict| doubts(prefix(verdict, 12))) {
            return Ownership::Other;
        }
        return if is_hearsay(clause) && !clause.contains(['=', '\\']) {
            Ownership::Doubtful
        } else {
            Ownership::Own
        };
    }
    let agrees = FIRST_PERSON.occur_in(clause) && clause.contains("agree");
    let is_anothers = is_not_mine(clause) && *marker == AnswerMarker::Answer && !agrees;
    let is_reported = is_hearsay(clause) || lead.to_lowercase().contains("according to");
    let is_question = line[following.len()..].starts_with(['?', '？']);
    let is_disavowed = following
        .split_once(", which")
        .is_some_and(|(_, remark)| REJECTIONS.occur_in(prefix(remark, 20)))
        || following.contains("according to Agent");
    let is_supposed = CONDITIONS
        .strip_from_end(clause.trim_end_matches("the").trim_end().trim_end_matches(" that"))
        .is_some();
    let is_about = *marker == AnswerMarker::Answer && ABOUT.strip_from_end(clause).is_some();
    let lower = clause.trim_start_matches([' ', '*']).to_lowercase();
    let is_confidence =
        lower.ends_with("confidence") || is_about && lower.starts_with("confidence");
    let is_denied = CLAIMS.strip_from_end(clause).is_some_and(doubts);
    if is_anothers
        || is_reported
        || is_question
        || is_disavowed
        || is_confidence
        || is_supposed
        || is_denied
        || doubts(nearest_words(clause))
    {
        return Ownership::Other;
    }
    let is_conditional = CONDITIONS.occur_in(lead) || PROVISOS.occur_in(first_clause(following));
    let is_hypothetical =
        text[place.clone()].contains("would") || text[place.clone()].contains("'d");
    let is_elsewhere = ELSEWHERE.occur_in(lead) && !HERE.occur_in(lead);
    let speaker = sentence
        .split_once(':')
        .map(|(name, _)| name.trim_end_matches(|symbol: char| !symbol.is_alphabetic()));
    let is_quoted = sentence.trim_start().starts_with('>')
        || speaker.is_some_and(is_ordinal) && !sentence.to_lowercase().contains("step");
    if is_conditional && is_hypothetical {
        return Ownership::Other;
    }
    // "For magnets, the answer would be A" is about another question.
    let is_doubtful = is_conditional
        || is_elsewhere
        || is_quoted
        || is_about
        || is_hearsay(lead)
        || is_hypothetical && lead.contains(',') && lead.len() == sentence.len();
    if is_doubtful { Ownership::Doubtful } else { Ownership::Own }
}

/// The last few words, in which "I don't think the" stands but "since it is not even" does not.
fn nearest_words(clause: &str) -> &str {
    let start = clause.rmatch_indices(' ').nth(3).map_or(0, |(at, _)| at);
    let near = &clause[start..];
    // Without spaces there is no telling where the clause before ends.
    if near.is_ascii() || near.contains(' ') { near } else { suffix(near, 9) }
}

/// The first line with any content, since a heading may stand above its answer.
pub(super) fn first_line(text: &str) -> &str {
    let is_blank = |line: &str| {
        line.chars().all(|symbol| symbol.is_whitespace() || "*:$\\[`".contains(symbol))
    };
    let line = text.lines().find(|line| !is_blank(line)).unwrap_or_default();
    let line = line.split("</").next().unwrap_or(line).trim();
    line.strip_prefix("** ").unwrap_or(line)
}

fn value(reply: Prose, statement: &AnswerStatement, rest: &str) -> Option<FoundAnswer> {
    let marker = &reply.text[statement.place.clone()];
    let enclosed = match statement.marker {
        AnswerMarker::Boxed => Some(braced(rest)?.0),
        AnswerMarker::Tag if marker == "[[" => {
            Some(rest.split_once("]]")?.0).filter(|inner| !inner.contains([',', '[']))?.into()
        }
        AnswerMarker::Tag => ["</", "[/", "<|"]
            .iter()
            .filter_map(|close| rest.find(close))
            .min()
            .map(|end| &rest[..end]),
        _ => None,
    };
    if let Some(inner) = enclosed {
        let boxes = (statement.marker == AnswerMarker::Boxed)
            .then(|| second_answer::boxes_beside(reply.text, statement.place.start));
        if let Some(boxes) = boxes.filter(|boxes| boxes.iter().any(|other| *other != inner)) {
            let answers = match reply.kind {
                AnswerKind::Open(answers) => answers,
                AnswerKind::Several(choices) => {
                    return FoundAnswer::several(&boxes.join(", "), choices);
                }
                AnswerKind::Choice(choices) => {
                    let index = choice::named(inner, choices)?;
                    let agree =
                        boxes.iter().all(|other| choice::named(other, choices) == Some(index));
                    return agree.then(|| FoundAnswer::choice(index, inner));
                }
            };
            let all = boxes.join(", ");
            return Some(FoundAnswer::new(open::bare(&all, *answers)?, &all));
        }
        // In a box, `5!` is no exclamation.
        if reply.kind.is_open()
            && inner.strip_suffix('!').is_some_and(|digits| digits.parse::<u32>().is_ok())
        {
            return Some(FoundAnswer {
                canonical: open::CanonicalAnswer::new(inner),
                written: inner.into(),
            });
        }
        let canonical = match reply.kind {
            _ if statement.marker == AnswerMarker::Tag => {
                super::in_field(inner, reply.kind)?.canonical
            }
            AnswerKind::Choice(choices) => {
                return Some(FoundAnswer::choice(choice::named(inner, choices)?, inner));
            }
            AnswerKind::Several(choices) => return FoundAnswer::several(inner, choices),
            AnswerKind::Open(answers) => {
                open::bare(inner, *answers).filter(|_| !open::is_placeholder(inner))?
            }
        };
        return Some(FoundAnswer::new(canonical, inner));
    }
    let line = first_line(rest);
    let is_unfinished =
        rest.trim_end_matches(' ').ends_with(line) && first_clause(line).len() == line.len();
    if reply.cut_off && is_unfinished && !line.ends_with(')') {
        return None;
    }
    if *reply.kind == AnswerKind::Open(OpenAnswers::Exact) {
        // In a sentence the full stop is the sentence's; after a label it may be the answer's.
        let line =
            if marker.ends_with(':') { line } else { line.strip_suffix('.').unwrap_or(line) };
        let canonical = open::stated(line, OpenAnswers::Exact, line)
            .filter(|_| matches!(statement.marker, AnswerMarker::Answer | AnswerMarker::Tag))?;
        return Some(FoundAnswer { canonical, written: line.to_owned() });
    }
    let line = without_fillers(line);
    match (reply.kind, statement.marker) {
        (AnswerKind::Choice(choices), AnswerMarker::Stance | AnswerMarker::Rating) => {
            let clause = unquoted(first_clause(line));
            let index =
                choice::whole(clause, choices).or_else(|| choice::leading_label(line, choices));
            Some(FoundAnswer::choice(index?, clause))
        }
        (AnswerKind::Choice(choices), _) => {
            Some(FoundAnswer::choice(choice_in(line, choices)?, unquoted(first_clause(line))))
        }
        (AnswerKind::Several(choices), _) => FoundAnswer::several(line, choices)
            .or_else(|| FoundAnswer::several(first_clause(line), choices)),
        (AnswerKind::Open(answers), AnswerMarker::Rating) => {
            let mark = first_clause(line)
                .split('/')
                .next()?
                .split(" out of ")
                .next()?
                .trim_matches(['*', '[', ']']);
            Some(FoundAnswer::new(
                open::bare(mark, *answers).filter(|mark| mark.is_number())?,
                mark,
            ))
        }
        (AnswerKind::Open(answers), marker_kind) => {
            // Swahili names the thing before its number, as in "kurasa 35".
            let counted = marker
                .to_lowercase()
                .starts_with("jibu")
                .then(|| open::asserted_number(line))
                .flatten();
            let counted = counted.map(|(canonical, written)| FoundAnswer::new(canonical, &written));
            let found = counted.or_else(|| open_in(line, *answers, reply.text))?;
            let is_plain = match marker_kind {
                AnswerMarker::Hashes => found.canonical.is_number(),
                AnswerMarker::Stance => is_position(marker, &found),
                _ => true,
            };
            is_plain.then_some(found)
        }
    }
}

/// Whether what follows a stance is an answer, and not a step such as "we choose 3 of the balls".
fn is_position(marker: &str, found: &FoundAnswer) -> bool {
    let marker = marker.to_lowercase();
    let written = &found.written;
    let is_value = found.canonical.is_number() && words(written).count() <= 1;
    let is_name =
        open::is_name(written) && !written.contains(char::is_numeric) && !is_ordinal(written);
    let is_step = marker.starts_with("we") && !marker.contains("answer");
    !is_step && (is_value || is_name || choice::truth(written).is_some())
}

/// Drops "still" and "clearly", and the first half of "not B but C".
fn without_fillers(mut line: &str) -> &str {
    let is_lower = |line: &str| !line.starts_with(char::is_uppercase);
    line = line.trim_start_matches([',', '，', '、', ' ']);
    while let Some(rest) = FILLERS
        .strip_from_start(line)
        .filter(|rest| is_lower(line) && !undecorated(rest).is_empty())
    {
        line = rest.trim_start_matches([',', ':', ' ']);
    }
    let corrected =
        line.strip_prefix("not ").and_then(|rest| first_sentence(rest).split_once(" but "));
    corrected
        .filter(|(denied, _)| denied.split(' ').count() <= 2)
        .map_or(line, |(_, instead)| instead)
}

fn unquoted(clause: &str) -> &str {
    let clause = undecorated(clause);
    let unpaired = clause.matches('"').count() == 1;
    if unpaired { clause.trim_matches('"') } else { clause }
}

/// The choice that a line after a marker gives.
pub(super) fn choice_in(line: &str, choices: &[String]) -> Option<usize> {
    let line = prefix(line, MAX_SENTENCE_BYTES);
    let clause = unquoted(first_clause(line));
    choice::whole(line, choices)
        .or_else(|| choice::whole(clause, choices))
        .or_else(|| choice::leading_label(line, choices))
        .or_else(|| choice::whole(open::verdict(line)?, choices))
        .or_else(|| {
            let mentions = choice::mentions(clause, choices);
            let before = clause[..mentions.first()?.place.start].trim_end_matches([' ', '(', '*']);
            let is_given = unmarked::is_plain(clause) && RELATIONS.strip_from_end(before).is_none();
            choice::sole(&mentions).filter(|_| is_given)
        })
}

fn open_in(line: &str, answers: OpenAnswers, context: &str) -> Option<FoundAnswer> {
    let clause = unquoted(first_clause(line));
    let is_remark =
        clause.starts_with(char::is_lowercase) && REMARKS.strip_from_start(clause).is_some();
    let is_heading = line.ends_with(':') && !line.contains(char::is_numeric);
    if is_remark
        || is_heading
        || clause.starts_with(|symbol| is_letter(symbol) && !symbol.is_ascii()) && doubts(clause)
    {
        return None;
    }
    if let Some(name) =
        unmarked::asserted_name(clause).filter(|_| !clause.contains(char::is_numeric))
    {
        return Some(FoundAnswer::new(open::bare(name, answers)?, clause));
    }
    let canonical = open::stated(clause, answers, context)?;
    let is_explanation = open::has_verb(clause) && words(clause).count() > unmarked::MAX_NAME_WORDS;
    // It denies a number, or gives several.
    let is_unclear = clause.contains(char::is_numeric)
        && (open::is_sentence(clause) || doubts(clause) && !open::is_name(clause))
        && !clause.contains(['=', '^']);
    (canonical.is_number() || clause.contains(['\\', '[']) || !is_explanation && !is_unclear)
        .then(|| FoundAnswer::new(canonical, clause))
}
