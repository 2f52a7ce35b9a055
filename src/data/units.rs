//! What counts as independent evidence: a cluster of tasks, or else a question with all its repeats.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use serde_json::Value as Json;

use super::TaskRow;

/// For each of these tasks, the number of its unit, from 0 in the order of appearance. `cluster`
/// names the metadata by which tasks belong together.
pub fn unit_numbers(rows: &[&TaskRow], cluster: Option<&str>) -> Vec<usize> {
    let firsts = first_askings(rows).into_iter();
    match cluster {
        Some(column) => {
            numbered(firsts.map(|first| rows[first].gold.metadata.get(column).map(plain_text)))
        }
        None => numbered(firsts),
    }
}

/// For each episode, the number of its unit. Those with the same digest of replies share one.
pub fn units_of_episodes(digests: &[Option<[u8; 32]>]) -> Vec<usize> {
    numbered(digests.iter().enumerate().map(|(episode, digest)| digest.ok_or(episode)))
}

/// The units in which two tasks are together if they are in either of these.
pub fn joined_units(one: &[usize], other: &[usize]) -> Vec<usize> {
    // A union-find over the units of `one`.
    let mut parents: Vec<usize> = (0..one.len()).collect();
    let root_of = |parents: &mut [usize], mut unit: usize| {
        while parents[unit] != unit {
            parents[unit] = parents[parents[unit]];
            unit = parents[unit];
        }
        unit
    };
    let mut first_met = HashMap::new();
    for (unit, other_unit) in one.iter().zip(other) {
        let first = *first_met.entry(other_unit).or_insert(*unit);
        let root = root_of(&mut parents, *unit);
        parents[root] = root_of(&mut parents, first);
    }
    numbered(one.iter().map(|unit| root_of(&mut parents, *unit)))
}

/// The number of each item among the different ones, from 0 in the order of appearance.
pub fn numbered<T: Hash + Eq>(items: impl Iterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number_of = |item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    };
    items.map(number_of).collect()
}

/// For each row, the first that has the same question, evidence and answer. Rows that are all one
/// question are a study of that question, so each of them counts.
pub fn first_askings(rows: &[&TaskRow]) -> Vec<usize> {
    let is_one_question =
        rows.windows(2).all(|pair| pair[0].task.question == pair[1].task.question);
    if is_one_question {
        return (0..rows.len()).collect();
    }
    let mut firsts = HashMap::with_capacity(rows.len());
    let numbered_rows = rows.iter().enumerate();
    numbered_rows.map(|(place, row)| *firsts.entry(QuestionKey(row)).or_insert(place)).collect()
}

/// A text as it is, and any other value as JSON.
pub fn plain_text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The order of the values that results are grouped by: numbers first, and then other texts.
pub fn group_order(one: &str, other: &str) -> std::cmp::Ordering {
    let as_number = |value: &str| value.parse().unwrap_or(f64::INFINITY);
    as_number(one).total_cmp(&as_number(other)).then(one.cmp(other))
}

impl TaskRow {
    /// Its value in a column of the metadata, as results are grouped by it.
    pub fn group(&self, column: &str) -> String {
        let value = self.gold.metadata.get(column).filter(|value| !value.is_null());
        value.map(plain_text).filter(|text| !text.is_empty()).unwrap_or_else(|| "(none)".into())
    }
}

/// A row as a key. It is one pointer wide, since a map of all rows is held at once.
struct QuestionKey<'a>(&'a TaskRow);

impl QuestionKey<'_> {
    fn content(&self) -> impl Hash + Eq {
        let TaskRow { task, gold } = self.0;
        let steps = task.steps.iter().map(|step| &step.text);
        let given: Vec<_> = steps.chain(task.evidence.iter().map(|unit| &unit.text)).collect();
        // The order of the options, and so the label of the right one, makes no other question.
        let right = self.0.right_choices().into_iter();
        let mut answer: Vec<_> = right.filter_map(|index| task.kind.choices().get(index)).collect();
        answer.sort_unstable();
        if answer.is_empty() {
            answer.extend(&gold.answer);
        }
        (&task.question, task.kind.sorted_choices(), given, &task.info, answer)
    }
}

impl Hash for QuestionKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.content().hash(state);
    }
}

impl PartialEq for QuestionKey<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.content() == other.content()
    }
}

impl Eq for QuestionKey<'_> {}
