//! What the name of a column says about its content. A name can earn a column a place in a
//! proposed mapping, and only the names of the manual let a long text stay unmapped.

use std::collections::HashSet;

/// In the order of preference.
pub const QUESTIONS: &str = "question problem prompt query input instruction stem q conclusion \
    hypothesis claim statement text sentence description";
/// In the order of preference.
pub const ANSWERS: &str = "answer final_answer correct_answer right_answer gold_answer answer_key \
    answerkey final_decision ground_truth gold gold_label correct_option correct_choice correct \
    answer_idx ans answers target label labels expected key output solution response";
/// Their texts belong to the question, however short they are.
const PASSAGES: &str = "passage passages context contexts body story article paragraph paragraphs \
    document documents premise premises ctx background scenario narrative dialogue table";
/// Their texts belong to the question if they are long.
const POSSIBLE_PASSAGES: &str = "text instruction instructions task_prefix";
const OPTION_LISTS: &str = "choice endings candidates alternatives choice_list option_list \
    answer_choices answer_options possible_answers";
/// Followed by a letter or a number, as in `opt_a` and `ans1`.
const OPTION_STEMS: &str = "opt op option choice ans answer alt alternative ending candidate sol";
const WRONG_OPTIONS: &str =
    "distractor distractors incorrect_answer incorrect_answers wrong_answer wrong_answers";
const MEDIA: &str = "image images img picture photo figure diagram screenshot audio video";
/// The manual names these as metadata: the gold's reasons, the tests of code, and labels.
const METADATA: &str = "metadata solution full_solution explanation rationale test test_list \
    test_imports test_setup_code tags keywords license canary";

pub fn listed(list: &str, name: &str) -> bool {
    list.contains(name) && list.split_whitespace().any(|entry| entry == name)
}

/// The last step of a path, without the prefix that some files put on every column, as in `q_text`.
pub fn plain(path: &str) -> &str {
    let name = path.rsplit('.').next().unwrap_or(path);
    let prefixes = ["q_", "question_", "problem_"];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

pub fn is_passage(name: &str) -> bool {
    listed(PASSAGES, name)
}

pub fn is_passage_if_long(path: &str) -> bool {
    is_passage(plain(path)) || listed(POSSIBLE_PASSAGES, plain(path))
}

pub fn is_metadata(name: &str) -> bool {
    listed(METADATA, name)
}

pub fn is_media(name: &str) -> bool {
    let mut parts =
        name.split('_').map(|part| part.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    parts.clone().any(|part| listed(MEDIA, part))
        && parts.all(|part| {
            part.is_empty()
                || listed(MEDIA, part)
                || listed("url path file name filename id decoded bytes base", part)
        })
}

/// A name without the letter or digit that ends it.
fn stem(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(|letter| matches!(letter, 'a'..='j' | '0'..='9'))?;
    Some(stem.trim_end_matches('_'))
}

/// A list of options, or two or more columns of one option each.
pub fn options(names: &[&String]) -> Vec<String> {
    let is_option = |name: &str| stem(plain(name)).is_some_and(|stem| listed(OPTION_STEMS, stem));
    let mut spread: Vec<&String> = names.iter().copied().filter(|name| is_option(name)).collect();
    spread.sort();
    if spread.len() > 1 {
        return spread.into_iter().cloned().collect();
    }
    let list = names.iter().find(|name| listed(OPTION_LISTS, plain(name)));
    list.map(|name| vec![(*name).clone()]).unwrap_or_default()
}

/// The columns that hold only wrong options, as `distractor1` and `incorrect_answers` do.
pub fn wrong_options(names: &[&String]) -> Vec<String> {
    let is_wrong = |name: &str| {
        listed(WRONG_OPTIONS, name) || stem(name).is_some_and(|stem| listed(WRONG_OPTIONS, stem))
    };
    let wrong: Vec<String> = names.iter().copied().filter(|name| is_wrong(name)).cloned().collect();
    // A lone `incorrect_answer` records the usual mistake in an open question.
    let is_lone = matches!(&wrong[..], [only] if only.ends_with("_answer"));
    if is_lone { Vec::new() } else { wrong }
}

/// The longest run of columns that count up under any stem, such as `r1`, `r2` or `var_a`, `var_b`.
pub fn numbered(names: &[&String]) -> Vec<String> {
    let known: HashSet<&String> = names.iter().copied().collect();
    let from = |first: &String, places: &str| {
        let stem = first.strip_suffix(&places[..1])?;
        let all = places.chars().map(|place| format!("{stem}{place}"));
        Some(all.take_while(|name| known.contains(name)).collect::<Vec<_>>())
    };
    let starts = names.iter().flat_map(|name| {
        ["0123456789", "123456789", "abcdefghij"].map(|places| from(name, places))
    });
    starts.flatten().filter(|found| found.len() > 1).max_by_key(Vec::len).unwrap_or_default()
}
