//! The open answer in a text that is given as one: a JSON field, or what follows `Answer:`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::marked::{unquoted, without_fillers};
use super::name::asserted_name;
use super::statement::{self, first_line};
use super::unmarked::MAX_NAME_WORDS;
use super::{FoundAnswer, Prose, conclusion};
use crate::answer::literal::{self, Literal};
use crate::answer::memo::Memo;
use crate::answer::open::CanonicalAnswer;
use crate::answer::sentence::{doubts, first_clause, first_sentence, is_subordinate, sentences};
use crate::answer::wording::{WordList, is_letter, undecorated, words};
use crate::answer::{AnswerKind, OpenAnswers, choice, list, maths, open};

/// What follows a marker that announces no answer.
static REMARKS: WordList = WordList::new(
    "not|either|neither|correct|incorrect|wrong|unclear|that|based on|as follows|because|the same|unchanged",
);

/// The mark of an item in a list.
static BULLET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|\s)(?:[-*•]|\(?[0-9]{1,2}[.)]|\(?[a-h]\)|Part \w{1,2}:) +")
        .expect("a valid pattern")
});

/// What is compared of an answer in full: its value or name, without the sentence around it.
pub fn without_explanation(in_full: &str, answers: OpenAnswers) -> Cow<'_, str> {
    if matches!(answers, OpenAnswers::Exact | OpenAnswers::Long)
        || in_full.chars().all(char::is_alphanumeric)
    {
        return in_full.into();
    }
    in_field(in_full, answers).map_or(in_full.into(), |found| found.canonical.graded().into())
}

/// The answer, to be graded as all of `whole`, so that a gold of several parts or sentences is met.
pub(super) fn graded_whole(
    found: FoundAnswer,
    whole: &str,
    answers: OpenAnswers,
) -> CanonicalAnswer {
    let canonical = found.canonical;
    // Grading reads it again without the rest of the reply, which may have settled a decimal comma.
    let is_plain = undecorated(whole) == found.written && !found.written.contains(['.', ',']);
    let reads_alone = is_plain
        || without_marker(whole, answers).is_some_and(|alone| alone.canonical == canonical);
    if reads_alone { canonical.written_as(whole) } else { canonical }
}

pub(super) fn in_field(text: &str, answers: OpenAnswers) -> Option<FoundAnswer> {
    thread_local!(static MEMO: Memo<OpenAnswers, Option<FoundAnswer>> = Memo::new());
    MEMO.with(|memo| memo.get(text, answers, || in_field_afresh(text, answers)))
}

fn in_field_afresh(text: &str, answers: OpenAnswers) -> Option<FoundAnswer> {
    let field = Prose { text, kind: &AnswerKind::Open(answers), cut_off: false };
    let restated = if is_one_piece(text) { None } else { statement::last(field) };
    restated.map(|(found, _)| found).or_else(|| without_marker(text, answers))
}

/// The answer in a text that is given as one, and announces none itself.
pub(super) fn without_marker(text: &str, answers: OpenAnswers) -> Option<FoundAnswer> {
    let whole = || Some(FoundAnswer::new(open::stated(text, answers, text)?, text));
    if is_one_piece(text) {
        return whole();
    }
    if let Some(found) = one_by_one(text, answers) {
        return Some(found);
    }
    let is_plain = |_: &FoundAnswer| !text.contains('\n') || !doubts(text);
    conclusion::of_solution(text)
        .or_else(|| opening(text, answers, text))
        .or_else(|| whole().filter(is_plain))
}

/// Whether a text is a word or a literal, in which nothing is a marker or an explanation.
fn is_one_piece(text: &str) -> bool {
    text.is_ascii() && !text.contains([' ', '\n']) || Literal::read(text).is_some()
}

/// The answer that opens a text. `context` is the reply.
pub(super) fn opening(text: &str, answers: OpenAnswers, context: &str) -> Option<FoundAnswer> {
    let whole = |text: &str| Some(FoundAnswer::new(open::stated(text, answers, context)?, text));
    if let Some(literal) =
        opening_literal(first_line(text)).filter(|_| answers == OpenAnswers::Auto)
    {
        return whole(literal);
    }
    let text = maths::inlined(text);
    if let Some(items) = bulleted(&text) {
        return whole(&items);
    }
    let line = without_fillers(first_line(&text));
    let sentence = first_sentence(line);
    if is_list(sentence) {
        return whole(unquoted(sentence));
    }
    let clause = unquoted(first_clause(line));
    let main = open::without_aside(clause).unwrap_or(clause);
    let has_value = !maths::values(main).is_empty();
    // "The answer is that there are 6" does give one.
    let says_that = clause.starts_with("that ") && has_value;
    let is_remark = clause.starts_with(char::is_lowercase)
        && REMARKS.strip_from_start(clause).is_some()
        && !says_that
        && clause != "neither";
    let is_heading = line.ends_with(':') && !line.contains(char::is_numeric);
    let is_foreign = clause.starts_with(|symbol| is_letter(symbol) && !symbol.is_ascii());
    let is_hedged = line[sentence.len()..].starts_with(". Or ");
    if is_remark || is_heading || is_hedged || is_foreign && doubts(clause) {
        return None;
    }
    if let Some(name) =
        asserted_name(main).filter(|_| !has_value && open::verdict(clause).is_none())
    {
        return Some(FoundAnswer::new(open::bare(name, answers)?, clause));
    }
    let found = whole(clause)?;
    let kept = found.canonical.in_full.as_deref().unwrap_or(clause);
    if found.canonical.is_number() || undecorated(kept) != undecorated(clause) {
        return Some(found);
    }
    // A sentence that gives no one value, or is too long to be a name, only explains.
    let explains = open::has_verb(main) && (has_value || words(main).count() > MAX_NAME_WORDS);
    let denies = has_value
        && doubts(main)
        && !open::is_name(main)
        && !list::is_of_words(main)
        && open::verdict(main).is_none();
    (!explains && !denies).then_some(found)
}

/// The literal that a line opens with, if no more than an explanation follows it.
fn opening_literal(line: &str) -> Option<&str> {
    if Literal::read(line).is_some() {
        return Some(line);
    }
    let line = line.trim_start_matches(['`', '*']);
    let string = literal::opening_string(line)?;
    let rest = line[string.len()..].trim_start_matches(['`', '*']);
    (first_clause(rest).trim_matches([',', ' ']).is_empty() || rest.starts_with(" ("))
        .then_some(string)
}

/// A list with no commas: a word or number on each line, or "Yes. No. No."
pub(super) fn one_by_one(text: &str, answers: OpenAnswers) -> Option<FoundAnswer> {
    let items: Vec<&str> = sentences(text).into_iter().map(undecorated).collect();
    if items.len() < 2 {
        return None;
    }
    let are_verdicts = items.iter().all(|item| choice::truth(item).is_some());
    let are_words = items.iter().all(|item| !item.contains(' '));
    let is_value = |item: &&str| {
        maths::values(item)
            .first()
            .is_some_and(|value| value.start == 0 && words(&item[value.end..]).count() <= 1)
    };
    let are_lines =
        items.len() == text.lines().count() && (are_words || items.iter().all(is_value));
    if !are_verdicts && !are_lines {
        return None;
    }
    let listed = items.join(", ");
    Some(FoundAnswer::new(open::bare(&listed, answers)?, &listed))
}

/// Items that stand under bullets or numbers, joined by commas.
fn bulleted(text: &str) -> Option<String> {
    let text = text.trim_start_matches(['*', ':']).trim_start();
    let block = text.split("\n\n").next()?;
    let is_numbered = block.trim_start_matches('(').starts_with(['1']);
    let lines: Vec<&str> = block
        .lines()
        .take_while(|line| BULLET.find(line).is_some_and(|mark| mark.start() == 0))
        .collect();
    let items: Vec<&str> = match lines[..] {
        [line] if is_numbered => BULLET.split(line).skip(1).collect(),
        _ => lines.iter().filter_map(|line| Some(&line[BULLET.find(line)?.end()..])).collect(),
    };
    let items: Vec<&str> = items.into_iter().map(undecorated).collect();
    (items.len() > 1 && items.iter().all(|item| is_item(item))).then(|| items.join(", "))
}

/// Whether a sentence only lists things, so that no comma or semicolon in it opens an explanation.
fn is_list(sentence: &str) -> bool {
    let parts = list::parts(sentence);
    parts.len() > 1 && parts.iter().all(|part| is_item(part))
}

fn is_item(part: &str) -> bool {
    const MAX_WORDS: usize = 6;
    let part = undecorated(part);
    if !part.contains(' ') {
        return true;
    }
    let opens_remark = first_clause(&format!(", {part}")).is_empty()
        || part.starts_with(char::is_lowercase) && is_subordinate(part);
    let is_short = words(part).count() <= MAX_WORDS || !maths::values(part).is_empty();
    is_short
        && !opens_remark
        && !open::has_verb(part)
        && !doubts(part)
        && first_clause(part) == part
}
