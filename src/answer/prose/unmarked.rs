//! Replies without a marker: those that open with their answer, or conclude with it.

use super::statement::{first_line, has_marker};
use super::{FoundAnswer, Prose, choices, conclusion, given};
use crate::answer::canonical::MAX_ANSWER_BYTES;
use crate::answer::literal::Literal;
use crate::answer::refusal::is_refusal;
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, after_last_connective, doubts, is_hearsay, sentences,
};
use crate::answer::vocabulary::{ALTERNATIVES, CONCLUSIONS, CONDITIONS};
use crate::answer::wording::{WordList, is_one_of, prefix, suffix, undecorated, words};
use crate::answer::{AnswerKind, OpenAnswers, choice, label, list, open, several};

/// More words than this are a remark, not the name of something.
pub const MAX_NAME_WORDS: usize = 10;

/// Of a long reply, only this much of the end is searched for a conclusion.
const MAX_CONCLUSION_BYTES: usize = 4000;

/// What a model says before it starts to answer.
static CHATTER: WordList = WordList::new(
    "sure|okay|ok|hm*|um|uh|well,|certainly|of course|alright|all right|great question|good question|\
     interesting|let|let's|thanks|thank you|agreed|understood|got it|hello|one moment|thinking",
);

/// Drops a last line about confidence. What stands before it was not cut off.
pub(super) fn without_closing_confidence(reply: Prose) -> Prose {
    match reply.text.trim_end().rsplit_once('\n') {
        Some((body, last)) if words(last).take(3).any(|word| is_one_of(word, &["confidence"])) => {
            Prose { text: body.trim_end(), cut_off: false, ..reply }
        }
        _ => reply,
    }
}

/// Whether a clause neither denies nor offers alternatives.
pub fn is_plain(clause: &str) -> bool {
    !doubts(clause) && !ALTERNATIVES.occur_in(clause)
}

/// The choices, or else the numbers and verdicts, that a sentence names, in canonical form.
pub fn named(sentence: &str, kind: &AnswerKind) -> Vec<String> {
    let sentence = prefix(sentence, MAX_SENTENCE_BYTES);
    let tokens = sentence.split([' ', '=']).map(undecorated);
    match kind {
        AnswerKind::Choice(choices) => {
            let verdicts = tokens.filter(|token| choice::truth(token).is_some());
            let verdicts = verdicts.filter_map(|word| choice::whole(word, choices));
            let mentioned =
                choice::mentions(sentence, choices).into_iter().map(|mention| mention.index);
            mentioned.chain(verdicts).map(label).collect()
        }
        AnswerKind::Several(choices) => {
            let mentioned = choice::mentions(sentence, choices);
            let set = several::spell(mentioned.iter().map(|mention| mention.index));
            if set.is_empty() { Vec::new() } else { vec![set] }
        }
        AnswerKind::Open(_) => tokens
            .filter(|token| token.contains(char::is_numeric))
            .filter_map(|token| Some(open::bare(token, OpenAnswers::Number)?.answer))
            .collect(),
    }
}

pub fn last_named(sentence: &str, kind: &AnswerKind) -> Option<String> {
    named(sentence, kind).pop()
}

/// A reply that is only an answer, or opens with a label or a verdict.
pub(super) fn opening(Prose { text, kind, cut_off }: Prose) -> Option<FoundAnswer> {
    let verdict = open::verdict(text);
    let answers = match kind {
        AnswerKind::Open(answers) => *answers,
        AnswerKind::Several(choices) => {
            let is_whole = !cut_off && text.len() <= MAX_ANSWER_BYTES;
            return is_whole.then(|| FoundAnswer::several(text, choices))?;
        }
        AnswerKind::Choice(choices) => {
            if let Some(index) = verdict.and_then(|word| choice::whole(word, choices)) {
                return Some(FoundAnswer::choice(index, verdict?));
            }
            return Some(FoundAnswer::choice(
                choices::opening_choice(text, choices, cut_off)?,
                first_line(text),
            ));
        }
    };
    if answers == OpenAnswers::Exact {
        let canonical = open::stated(text, answers, text).filter(|_| !cut_off)?;
        return Some(FoundAnswer { canonical, written: text.to_owned() });
    }
    let is_short = text.len() <= MAX_ANSWER_BYTES;
    let is_literal = is_short && Literal::read(text).is_some();
    let start = sentences(prefix(text, MAX_SENTENCE_BYTES));
    let is_alone = is_literal || is_short && start.len() <= 1;
    if let Some(word) = open::explained_verdict(text) {
        let found = FoundAnswer::new(open::bare(word, answers)?, word);
        let canonical =
            if is_alone { given::graded_whole(found, text, answers) } else { found.canonical };
        return Some(FoundAnswer::new(canonical, word));
    }
    let is_talk = CONCLUSIONS.strip_from_start(text).or(CHATTER.strip_from_start(text)).is_some();
    // "Let It Be" is a title.
    let is_title = words(text).count() > 1 && open::is_name(undecorated(text)) && is_alone;
    if is_talk && !is_title && !is_literal {
        return None;
    }
    if is_alone {
        let is_answer =
            is_literal || list::is_of_words(text) && !text.contains('?') || is_phrase(text);
        let canonical = (is_answer && !cut_off).then(|| open::stated(text, answers, text))??;
        let is_talk = text.contains(char::is_numeric)
            && text.ends_with(['.', '。', '।'])
            && open::is_sentence(text)
            && !text.contains(['\\', '=', '^']);
        return (canonical.is_number() || !is_talk).then(|| FoundAnswer::new(canonical, text));
    }
    // "Canberra. It was founded in 1913." gives its answer and then talks about it.
    let [first, second, ..] = start[..] else { return None };
    let is_praise = is_one_of(undecorated(first), &["well", "great", "good", "right"])
        || first.starts_with("Step");
    let canonical =
        open::stated(first, answers, text).filter(|_| is_phrase(first) && !is_praise)?;
    let is_answer = canonical.is_number() && !first.contains('=') && words(first).count() <= 2
        || open::is_name(undecorated(first));
    (refers_back(second) && is_answer && !first.ends_with(':') && !doubts(second))
        .then(|| FoundAnswer::new(canonical, first))
}

/// Whether a text names something, as opposed to saying something.
fn is_phrase(text: &str) -> bool {
    text.len() <= MAX_ANSWER_BYTES
        && !text.contains(['\n', '?'])
        && (words(text).count() <= MAX_NAME_WORDS
            || !text.contains(['.', ',']) && !text.contains(char::is_uppercase))
        && (is_plain(text) || open::is_name(undecorated(text)))
        && !open::has_verb(text)
        && !["I ", "It's ", "It’s "].iter().any(|start| text.starts_with(start))
        && !is_hearsay(text)
        && !has_marker(text)
        && !text.starts_with(['{', '`'])
        && text.matches('{').count() <= text.matches('}').count()
}

/// The answer that the reply's sentences assert.
pub(super) fn conclusion(Prose { text, kind, .. }: Prose) -> Option<FoundAnswer> {
    let end = suffix(text, MAX_CONCLUSION_BYTES);
    let all = sentences(end);
    // "I cannot give my own solution. However, …" goes on to answer.
    let last = *all.last().filter(|_| !is_refusal(text) || text.contains(". However, "))?;
    let closing = text.trim_end_matches(['*', '"', '`', '}', '\n', ' ']);
    let is_complete = closing.ends_with(['.', '!', '。', '।', '！', '$', ')', ']', '%'])
        || closing.ends_with(char::is_numeric) && last.contains('=')
        || last.starts_with("Total: ")
        || last.starts_with("\\end{")
        || all.len() == 1 && open::has_verb(last);
    match kind {
        AnswerKind::Choice(choices) => choices::concluded(text, &all, choices, is_complete),
        AnswerKind::Several(choices) => {
            choices::concluded_set(&all, choices).filter(|_| is_complete)
        }
        AnswerKind::Open(answers) => {
            conclusion::of_open_task(end, *answers).filter(|_| is_complete)
        }
    }
}

/// The part of a sentence that concludes: what follows its last "so" or "but", if anything does.
pub(super) fn concluding_part(sentence: &str) -> &str {
    let after = after_last_connective(sentence);
    let is_supposed = CONDITIONS.occur_in(sentence);
    if after.contains(char::is_alphanumeric) && !is_supposed { after } else { sentence }
}

pub(super) fn refers_back(sentence: &str) -> bool {
    words(sentence).next().is_some_and(|word| {
        is_one_of(
            word,
            &["it", "its", "this", "that", "he", "she", "they", "explanation", "because"],
        )
    })
}

/// The "yes" of "..., so yes."
pub(super) fn closing_verdict(sentence: &str) -> Option<&str> {
    let after = undecorated(after_last_connective(sentence).trim_start_matches([',', ' ']));
    let word = open::verdict(after).filter(|_| after.len() < undecorated(sentence).len());
    word.or_else(|| {
        Some(undecorated(sentence.rsplit_once([':', ',', '—'])?.1))
            .filter(|word| is_one_of(word, &["yes"]))
    })
}
