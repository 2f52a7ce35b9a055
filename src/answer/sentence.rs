//! Sentences and clauses: where they end, and whether they assert anything.

use std::ops::Range;

use super::maths;
use super::vocabulary::{
    ALTERNATIVES, ASIDES, CONDITIONS, CONNECTIVES, COUNTED, DISTANCING, FIRST_PERSON, HEDGES,
    NEGATIONS, NOT_MINE, OTHERS, PREPOSITIONS, REASSURANCES, REJECTIONS, REPORTS, SUBORDINATORS,
    VERBS, VIEWS,
};
use super::wording::{is_one_of, prefix, suffix, words};

/// No rule looks further into one sentence.
pub const MAX_SENTENCE_BYTES: usize = 1000;

const ABBREVIATIONS: [&str; 16] = [
    "st", "mr", "mrs", "ms", "dr", "mt", "jr", "sr", "vs", "prof", "gen", "lt", "col", "capt",
    "rev", "approx",
];

/// These are abbreviations only before a number, as in "No. 6".
const NUMBERINGS: [&str; 20] = [
    "inc", "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sept", "oct", "nov", "dec", "no",
    "op", "vol", "fig", "ch", "art", "nr", "rs",
];

/// What opens an explanation or an aside.
const REMARKS: [&str; 33] = [
    " because",
    " since ",
    ", as ",
    ", which",
    ", so ",
    ", but ",
    "; ",
    " — ",
    ", with ",
    " with confidence",
    " (confidence",
    " (Confidence",
    " | Confidence",
    " Confidence",
    ", confidence",
    ", not ",
    " (not ",
    " and not ",
    " rather than ",
    " instead of ",
    ", although",
    ", though",
    ", given ",
    ", and I",
    ", i.e.",
    ", of course",
    " porque ",
    ", car ",
    " parce que ",
    ", weil ",
    ", потому ",
    "，因",
    " as my ",
];

/// Where each sentence of a line ends: the position of its last mark.
pub fn sentence_ends(line: &str) -> impl Iterator<Item = usize> {
    let marks = line.match_indices(['.', '!', '?', '。', '！', '？', '।']);
    let formulas = maths::formulas(line);
    let ends = marks.filter(|&(at, mark)| !mark.is_ascii() || ends_sentence(line, at));
    ends.map(|(at, _)| at).filter(move |at| {
        let next = formulas.partition_point(|formula| formula.end <= *at);
        !formulas.get(next).is_some_and(|formula| formula.contains(at))
    })
}

fn ends_sentence(line: &str, at: usize) -> bool {
    let after = prefix(&line[at + 1..], 16).trim_start_matches(['"', '*', '”']);
    let mut earlier = suffix(&line[..at], 32).rsplit([' ', '.']);
    let word = earlier.next().unwrap_or_default();
    // In "it is C. Iron is solid" the letter is no initial, which would follow a name or nothing.
    let follows_name = earlier.next().is_none_or(|word| {
        !word.starts_with(char::is_lowercase)
            && !word.ends_with(':')
            && !is_one_of(word, &["option"])
            || is_one_of(word, &["by"])
    });
    let is_another = after.len() > 2 && after.as_bytes()[2] == b'.';
    let initial =
        word.len() == 1 && word.starts_with(char::is_uppercase) && (follows_name || is_another);
    let numbering =
        is_one_of(word, &NUMBERINGS) && after.trim_start().starts_with(char::is_numeric);
    let starts_anew = [" It ", " He ", " She ", " They ", " The ", " This ", " However", " But "]
        .iter()
        .any(|word| after.starts_with(word));
    let abbreviated =
        initial && !starts_anew || numbering || word == "v" || is_one_of(word, &ABBREVIATIONS);
    let is_factorial = line[at..].starts_with('!')
        && line[..at].ends_with(|symbol: char| symbol.is_ascii_digit() || symbol == ')')
        && !after.trim_start().starts_with(char::is_uppercase);
    after.is_empty()
        || after.starts_with(' ') && !abbreviated && !is_factorial && !line[..at].ends_with('\\')
}

/// The sentences of a text, each with its closing mark. A line break ends one too.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for line in text.lines() {
        let mut start = 0;
        for end in sentence_ends(line).map(|end| line.ceil_char_boundary(end + 1)) {
            found.push(line[start..end].trim());
            start = end;
        }
        found.push(line[start..].trim());
    }
    found.retain(|sentence| sentence.contains(char::is_alphanumeric));
    found
}

/// A line up to the mark that ends its first sentence.
pub fn first_sentence(line: &str) -> &str {
    &line[..sentence_ends(line).next().unwrap_or(line.len())]
}

/// The unfinished sentence that a text ends in.
pub fn last_sentence(text: &str) -> &str {
    let line = suffix(text, MAX_SENTENCE_BYTES).rsplit('\n').next().unwrap_or_default();
    &line[sentence_ends(line).last().map_or(0, |end| line.ceil_char_boundary(end + 1))..]
}

/// A line up to where its explanation begins.
pub fn first_clause(line: &str) -> &str {
    let sentence = first_sentence(line);
    let is_in_brackets = |at: &usize| {
        sentence[..*at].rfind(" (") > sentence[..*at].rfind(')') && sentence[*at..].contains(')')
    };
    let end = REMARKS
        .iter()
        .filter_map(|remark| sentence.find(remark))
        .filter(|at| !is_in_brackets(at))
        .min();
    &sentence[..end.unwrap_or(sentence.len())]
}

/// Whether a text opens as a clause that only qualifies another: with "when", "in", "using" or "rounded".
pub fn is_subordinate(text: &str) -> bool {
    let word = text.split([' ', ',']).next().unwrap_or_default();
    let is_participle = word.len() > 4
        && (word.ends_with("ing") || word.ends_with("ed") && word.starts_with(char::is_lowercase));
    SUBORDINATORS.has(word) || PREPOSITIONS.has(word) || is_participle && words(text).count() > 2
}

/// The part of a sentence after its last "but" or "so".
pub fn after_last_connective(sentence: &str) -> &str {
    &sentence[CONNECTIVES.places(sentence).into_iter().map(|place| place.end).max().unwrap_or(0)..]
}

/// Whether the text negates, hedges or turns something down.
pub fn doubts(text: &str) -> bool {
    let text = prefix(text, MAX_SENTENCE_BYTES);
    let reassurances = REASSURANCES.places(text);
    let mut places =
        [&NEGATIONS, &HEDGES, &REJECTIONS].into_iter().flat_map(|table| table.places(text));
    places.any(|place| !reassurances.iter().any(|phrase| phrase.contains(&place.start)))
}

/// The same for the words after a value, where "bad" in "8 bad pears" only describes the pears.
pub fn doubts_what_precedes(text: &str) -> bool {
    let text = text.trim_start();
    let mut opening = text.split(' ');
    let describes = opening
        .next()
        .is_some_and(|word| !NEGATIONS.occur_in(word) && !HEDGES.has(word) && !VERBS.has(word))
        && opening.next().is_some_and(|noun| {
            !VIEWS.has(noun)
                && !PREPOSITIONS.has(noun)
                && !matches!(noun, "one" | "value" | "total")
        });
    doubts(if describes { text.split_once(' ').map_or("", |(_, rest)| rest) } else { text })
}

/// Whether a clause turns down its own subject, as "The wrong total" and "It is false that" do. What
/// follows an "of" or a "that" only describes it.
pub fn is_subject_doubted(clause: &str) -> bool {
    let mut ends = SUBORDINATORS.places(clause);
    ends.extend(PREPOSITIONS.places(clause));
    let subject =
        &clause[..ends.into_iter().map(|place| place.start).min().unwrap_or(clause.len())];
    doubts(&subject.replace("least", ""))
        || ASIDES.occur_in(subject) && !subject.contains("agree") && !subject.contains("convinced")
}

/// Whether the text tells what somebody else holds, or what the writer once held.
pub fn is_hearsay(text: &str) -> bool {
    let reported = OTHERS.occur_in(text) && REPORTS.occur_in(text);
    let is_anothers = |view: Range<usize>| is_not_mine(&text[..view.start]);
    let is_cited = VIEWS.places(text).into_iter().any(is_anothers) && !text.contains("agree");
    reported && !FIRST_PERSON.occur_in(text) || is_cited || DISTANCING.occur_in(text)
}

/// Whether the text does nothing but report a numbered speaker, as "Agent 2 got" does.
pub fn cites_speaker(text: &str) -> bool {
    let number = text.find(char::is_numeric);
    let is_speaker =
        |name: &str| words(name).count() == 1 && is_ordinal(name) && OTHERS.occur_in(name);
    number.is_some_and(|at| is_speaker(&text[..at]))
        && is_hearsay(text)
        && !CONNECTIVES.occur_in(text)
}

/// Whether the words before "answer" make it another's, or an earlier one.
pub fn is_not_mine(before: &str) -> bool {
    let owner = before.trim_end().trim_end_matches("final").trim_end_matches("correct");
    let is_the_tasks =
        owner.trim_end().ends_with("problem's") || owner.trim_end().ends_with("question's");
    NOT_MINE.strip_from_end(owner.trim_end()).is_some() && !is_the_tasks
}

/// A sentence without a closing contrast, such as ", not 54".
pub fn without_contrast(sentence: &str) -> &str {
    let starts =
        [", not ", " and not ", " rather than ", " instead of "].map(|mark| sentence.find(mark));
    let is_short = |start: &usize| sentence[*start..].split_whitespace().count() <= 4;
    &sentence[..starts.into_iter().flatten().filter(is_short).min().unwrap_or(sentence.len())]
}

/// Whether a sentence plainly states something, in the writer's own voice.
pub fn asserts(sentence: &str) -> bool {
    sentence.len() <= MAX_SENTENCE_BYTES
        && !sentence.contains(['?', '？'])
        && !doubts(sentence)
        && !ALTERNATIVES.occur_in(sentence)
        && !CONDITIONS.occur_in(sentence)
        && !is_hearsay(sentence)
}

/// Whether a number after this text says who spoke or when, as in "Agent 2".
pub fn is_ordinal(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '#', '_', '*']);
    let listed = before.strip_suffix(" and").or(before.strip_suffix(',')).map(|earlier| {
        earlier.trim_end_matches(|symbol: char| {
            symbol.is_ascii_digit() || symbol == ',' || symbol == ' '
        })
    });
    COUNTED.strip_from_end(before).is_some()
        || listed.is_some_and(|earlier| {
            earlier.ends_with('s') && COUNTED.strip_from_end(earlier).is_some()
        })
}
