//! A grader's verdict, in the words that graders use.

use std::sync::LazyLock;

use regex::Regex;

use super::choice::truth;
use super::open;
use super::sentence::{doubts, first_sentence, sentences};
use super::thinking::without_reasoning;
use super::vocabulary::{CONDITIONS, RETRACTIONS};
use super::wording::{WordList, is_one_of, last_words, undecorated, words};

/// The last word of a label such as "Final verdict".
static LABELS: WordList = WordList::new(
    "correct|correctness|verdict|answer|grade|result|judgment|judgement|decision|conclusion|\
     assessment|evaluation|match|equivalent",
);

/// A sentence that says whether the candidate is right, with any denial and its adjective.
static FINDING: LazyLock<Regex> = LazyLock::new(|| {
    let subject = r"(?:candidate|response|submission|prediction|student|(?:the|this|given|model|proposed|provided) answer|\bit)(?:'s)?(?: answer)?";
    let verb = r"(?: is|'s| was)(?: (?:therefore|thus|clearly|also|indeed|still))?";
    let pattern = format!(
        r"(?i){subject}{verb}( not|n't)? \**(correct|right|incorrect|wrong)\b\**(?:$|[.,;:!]| because| since| as )"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

/// After these, an opening "Yes" cannot have meant that the candidate is right.
static DENIALS: WordList = WordList::new(
    "they differ|they are different|but it is not|but is not|not the same|not equivalent|not match|*n't match",
);

/// A line such as `Verdict: no` holds over a sentence such as "The candidate is wrong", and that
/// over a first or last line that opens with `Yes` or `Incorrect`. Verdicts of one rank must agree.
pub fn read(reply: &str) -> Option<bool> {
    let reply = without_reasoning(reply);
    let lines: Vec<&str> =
        reply.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("```")).collect();
    let all = sentences(&reply);
    let labelled: Vec<(&str, bool)> =
        all.iter().filter_map(|sentence| Some((*sentence, after_label(sentence)?))).collect();
    if let Some(&(sentence, last)) = labelled.last() {
        let is_final = sentence.to_lowercase().contains("final");
        let are_alike = labelled.iter().all(|(_, other)| *other == last);
        return (is_final || are_alike).then_some(last);
    }
    let found: Vec<bool> = all.iter().filter_map(|sentence| of_sentence(sentence)).collect();
    let outer = [lines.first(), lines.last(), all.last()].into_iter().flatten();
    // In "Yes, the candidate is wrong" the first word only agrees that it is.
    let outer = outer.filter(|line| of_sentence(first_sentence(line)).is_none());
    let opening: Vec<bool> = outer.filter_map(|line| of_opening(line)).collect();
    let first = *opening.first().or(found.first())?;
    let is_taken_back = RETRACTIONS.occur_in(&reply) || first && DENIALS.occur_in(&reply);
    let are_alike = opening.iter().chain(&found).all(|other| *other == first);
    (are_alike && (!is_taken_back || !found.is_empty())).then_some(first)
}

fn after_label(sentence: &str) -> Option<bool> {
    let (label, said) = sentence.split_once(':')?;
    let is_label =
        words(label).count() <= 3 && words(label).last().is_some_and(|word| LABELS.has(word));
    // "Reference answer: yes" quotes the task.
    let quotes = words(label).last()?.eq_ignore_ascii_case("answer")
        && words(label).any(|word| !is_one_of(word, &["final", "my", "answer"]));
    of_opening(said).or_else(|| of_sentence(said)).filter(|_| is_label && !quotes)
}

fn of_sentence(sentence: &str) -> Option<bool> {
    let finding = FINDING.captures(sentence)?;
    let lead = &sentence[..finding.get(0)?.start()];
    let is_stated =
        !CONDITIONS.occur_in(lead) && !doubts(last_words(lead, 5).rsplit([',', ';']).next()?);
    let is_right = is_one_of(&finding[2], &["correct", "right"]);
    is_stated.then_some(is_right != finding.get(1).is_some())
}

fn of_opening(line: &str) -> Option<bool> {
    let said = undecorated(line.trim_start_matches(['*', '#', '[', ' ']));
    let word = said.split(['.', ',', '!', '*', ']', '(', '—']).next()?.split(" - ").next()?;
    match undecorated(word) {
        word if is_one_of(word, &["correct", "equivalent", "match", "pass"]) => Some(true),
        word if is_one_of(
            word,
            &["incorrect", "not correct", "wrong", "not equivalent", "no match", "fail"],
        ) =>
        {
            Some(false)
        }
        _ => truth(open::verdict(said)?),
    }
}
