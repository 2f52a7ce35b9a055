//! Whether a reply states an answer as its own, or only reports or supposes it.

use super::statement::{AnswerMarker, AnswerStatement};
use crate::answer::sentence::{
    MAX_SENTENCE_BYTES, after_last_connective, cites_speaker, doubts, first_clause, first_sentence,
    is_hearsay, is_not_mine, is_ordinal, last_sentence,
};
use crate::answer::vocabulary::{CONDITIONS, FIRST_PERSON, REJECTIONS};
use crate::answer::wording::{WordList, braced, prefix, suffix, words};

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
    "claim that the|idea that the|view that the|suggestion that the|argument that the|conclusion that the|\
     conclude that the|think that the|say that the",
);

/// Whose answer a statement gives.
#[derive(PartialEq)]
pub(super) enum Ownership {
    Own,
    /// Under a condition or a speaker's name: the reply's own only if it states no other.
    Doubtful,
    Other,
}

pub(super) fn ownership(
    text: &str,
    AnswerStatement { marker, place }: &AnswerStatement,
) -> Ownership {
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
    // After a label, a question of several words may be the answer, as in a translation.
    let may_be_answer = text[place.clone()].ends_with(':') && words(following).count() > 3;
    let is_question = line[following.len()..].starts_with(['?', '？']) && !may_be_answer;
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
