//! Gives each seed its own order of a task's options, for `shuffle_options`.

use std::collections::HashMap;
use std::sync::Arc;

use super::choices::labelled;
use super::{Gold, Task, TaskRow};
use crate::answer::{AnswerKind, label, several};
use crate::stats::Key;

/// With these words around them, letters name other options, as in "Both A and C are true".
const WORDS_AMONG_LABELS: &str = "all and answer answers are as both but choice choices correct either \
    except false incorrect is neither nor not of only option options or right same the true wrong";
const WORDS_BEFORE_A_LABEL: &str = "answer answers choice choices option options";
const QUANTIFIERS: &str = "all any both either neither none";
/// After a quantifier, these speak of the other options, as in "None of these".
const WORDS_FOR_OTHER_OPTIONS: &str = "above answers below choices following listed options other others preceding previous them these those";

impl Task {
    /// Lets its options be shuffled, but for those whose meaning depends on their place.
    pub fn allow_shuffling(&mut self) {
        let choices = self.kind.choices();
        if choices.is_empty() {
            return;
        }
        let is_bound_to_labels = choices.iter().any(|choice| names_labels(choice, choices.len()))
            || self.kind.options().any(|(label, text)| is_listed_in(&self.question, &label, text));
        let is_fixed = |place: &usize| is_bound_to_labels || speaks_of_others(&choices[*place]);
        self.fixed_options = Some((0..choices.len()).filter(is_fixed).collect());
    }

    /// Whether it was to be shuffled, and none of its options can move.
    pub fn resists_shuffling(&self) -> bool {
        self.fixed_options.as_ref().is_some_and(|fixed| fixed.len() == self.kind.choices().len())
    }

    /// For each place, the position in the file of the option that stands there under this seed. Stored
    /// runs are read through this order, so it must never change.
    fn option_order(&self, seed: u64) -> Option<Vec<usize>> {
        let fixed = self.fixed_options.as_ref()?;
        let key = Key::new("option order").number(seed).text(&self.dataset).text(&self.id);
        let mut draws = key.draws();
        let mut order: Vec<_> = (0..self.kind.choices().len()).collect();
        // No option passes a fixed one, so "All of the above" keeps its meaning.
        for movable in order.split_mut(|position| fixed.contains(position)) {
            draws.shuffle(movable);
        }
        Some(order)
    }
}

impl TaskRow {
    /// The task as it is asked under a seed, with the gold following its option.
    fn under_seed(&self, seed: u64) -> Self {
        let Some(order) = self.task.option_order(seed) else { return self.clone() };
        let choices = self.task.kind.choices();
        let shuffled = order.iter().map(|position| choices[*position].clone()).collect();
        let kind = if self.allows_several() {
            AnswerKind::Several(shuffled)
        } else {
            AnswerKind::of(shuffled)
        };
        let new_place = |index| order.iter().position(|position| *position == index);
        let relabelled = |labels: &String| {
            several::spell(labelled(labels, choices.len()).into_iter().filter_map(new_place))
        };
        let gold = Gold {
            answer: self.gold.answer.as_ref().map(relabelled),
            answer_index: self.gold.answer_index.and_then(new_place),
            aliases: self.gold.aliases.iter().map(relabelled).collect(),
            ..Gold::clone(&self.gold)
        };
        let task = Task { kind, fixed_options: None, ..Task::clone(&self.task) };
        Self { task: Arc::new(task), gold: Arc::new(gold) }
    }
}

/// A cell's tasks as each of its seeds has them. It is empty if no options are shuffled.
pub type TasksBySeed = Arc<[Vec<TaskRow>]>;

/// Shuffles each task once for each seed, however many cells of a sweep have it.
#[derive(Default)]
pub struct Shuffler {
    /// By the task's address and the seed.
    shuffled: HashMap<(usize, u64), TaskRow>,
}

impl Shuffler {
    pub fn tasks_by_seed(&mut self, tasks: &[TaskRow], seeds: &[u64]) -> TasksBySeed {
        if tasks.iter().all(|row| row.task.fixed_options.is_none()) {
            return TasksBySeed::default();
        }
        let mut under_seed = |row: &TaskRow, seed: u64| {
            let known = self.shuffled.entry((Arc::as_ptr(&row.task).addr(), seed));
            known.or_insert_with(|| row.under_seed(seed)).clone()
        };
        seeds.iter().map(|seed| tasks.iter().map(|row| under_seed(row, *seed)).collect()).collect()
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// As "A and C" does, and "Vitamin C" does not.
fn names_labels(option: &str, options: usize) -> bool {
    let labels: Vec<_> = (0..options).map(label).collect();
    let is_label = |word: &str| labels.iter().any(|label| label.eq_ignore_ascii_case(word));
    let words = words(option);
    // Otherwise "a + b" and "c/d" would be lists of labels.
    let is_formula = option.contains(['+', '-', '*', '/', '^', '=', '<', '>', '\\']);
    let is_only_labels = !is_formula
        && words.iter().any(|word| is_label(word))
        && words.iter().all(|word| is_label(word) || is_among(WORDS_AMONG_LABELS, word));
    let is_capital_label = |word: &str| labels.iter().any(|label| label == word);
    let is_position =
        |word: &str| word.parse().is_ok_and(|position| (1..=options).contains(&position));
    let is_by_position = matches!(&words[..], [.., end, number] if words.len() <= 3 && is_among("first last", end) && is_among("two three", number));
    let introduces_label = |pair: &[&str]| {
        is_among(WORDS_BEFORE_A_LABEL, pair[0])
            && (is_capital_label(pair[1]) || is_position(pair[1]))
    };
    let joins_labels = |three: &[&str]| {
        is_capital_label(three[0]) && is_among("and or nor", three[1]) && is_capital_label(three[2])
    };
    is_only_labels
        || is_by_position
        || words.windows(2).any(introduces_label)
        || words.windows(3).any(joins_labels)
}

/// As "All of the above" and "Neither" do.
pub fn speaks_of_others(option: &str) -> bool {
    let words = words(option);
    let Some((first, rest)) = words.split_first() else { return false };
    let is_about_options = rest.iter().any(|word| is_among(WORDS_FOR_OTHER_OPTIONS, word));
    is_among(QUANTIFIERS, first) && (rest.is_empty() || is_about_options)
        || option.to_lowercase().contains("of the above")
}

/// Whether the question itself lists an option under its label, as in "(A) Mars".
fn is_listed_in(question: &str, label: &str, option: &str) -> bool {
    labels_before(option, question).any(|found| found.eq_ignore_ascii_case(label))
}

/// Each word that stands before `option` in a text as a label would: the "B" of "B. Mars" or "(B) Mars".
pub fn labels_before<'a>(option: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let option = option.trim();
    text.match_indices(option).filter_map(move |(start, _)| {
        if option.is_empty() || text[start + option.len()..].starts_with(char::is_alphanumeric) {
            return None;
        }
        let before = text[..start].trim_end_matches([' ', '\t', '*', '"']);
        let marked = before.strip_suffix(['.', ')', ':', ']', '-', '='])?;
        let marked = marked.trim_end_matches([' ', '*', ')', ']']);
        marked.rsplit(|letter: char| !letter.is_alphanumeric()).next()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(question: &str, choices: &[&str]) -> TaskRow {
        let kind = AnswerKind::of(choices.iter().map(|choice| choice.to_string()).collect());
        let mut task = Task { id: "q".into(), question: question.into(), kind, ..Task::default() };
        task.allow_shuffling();
        let gold = Gold { answer: Some("B".into()), answer_index: Some(1), ..Gold::default() };
        TaskRow { task: task.into(), gold: gold.into() }
    }

    #[test]
    fn only_options_that_depend_on_their_place_stay() {
        let fixed =
            |last| row("Which?", &["ash", "elm", "oak", last]).task.fixed_options.clone().unwrap();
        for free in ["Vitamin C", "A dog", "Above the knee", "All mammals", "a + b", "I and II"] {
            assert!(fixed(free).is_empty(), "{free}");
        }
        for last in ["All of the above", "none of these.", "Neither", "Two of the above"] {
            assert_eq!(fixed(last), [3], "{last}");
        }
        for naming in [
            "A and C",
            "Both (a) and (b)",
            "Only B",
            "Same as B",
            "Options 1 and 2",
            "The first two",
            "A or B could be",
        ] {
            assert_eq!(fixed(naming), [0, 1, 2, 3], "{naming}");
        }
        assert!(row("Which? (A) ash (B) elm", &["ash", "elm"]).task.resists_shuffling());
    }

    #[test]
    fn the_gold_follows_its_option_and_the_orders_never_change() {
        let row = row("Which?", &["a1", "b2", "c3", "All of the above", "e5", "f6"]);
        let mut orders = Vec::new();
        for seed in 1..=4 {
            let TaskRow { task, gold } = row.under_seed(seed);
            let place = gold.answer_index.unwrap();
            assert_eq!((&*task.kind.choices()[place], &gold.answer), ("b2", &Some(label(place))));
            orders.push(task.kind.choices().iter().map(|choice| &choice[..1]).collect::<String>());
        }
        assert_eq!(orders, ["abcAfe", "bacAfe", "bcaAfe", "cabAef"]);
    }
}
