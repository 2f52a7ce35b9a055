//! What counts as independent: a cluster, or else a question with all its repeats.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use super::Cell;
use crate::data::TaskRow;

/// For each of these tasks, the number of its unit, from 0 in the order of appearance.
pub fn units(cell: &Cell, tasks: &[usize]) -> Vec<usize> {
    let rows: Vec<_> = tasks.iter().map(|task| &cell.tasks[*task]).collect();
    let firsts = first_askings(&rows).into_iter();
    match &cell.cluster {
        Some(key) => {
            numbered(firsts.map(|first| rows[first].gold.metadata.get(key).map(Cell::param_text)))
        }
        None => numbered(firsts),
    }
}

/// The number of each item among the different ones, from 0 in the order of appearance.
pub fn numbered<T: Hash + Eq>(items: impl Iterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    };
    items.map(number).collect()
}

/// For each row, the first that has the same question, evidence and answer. Rows that are all one
/// question are a study of that question, so each of them counts.
pub fn first_askings(rows: &[&TaskRow]) -> Vec<usize> {
    let mut firsts = HashMap::with_capacity(rows.len());
    let found = rows
        .iter()
        .copied()
        .enumerate()
        .map(|(place, row)| *firsts.entry(Asking(row)).or_insert(place))
        .collect();
    let is_one_question = rows.windows(2).all(|two| two[0].task.question == two[1].task.question);
    if is_one_question { (0..rows.len()).collect() } else { found }
}

/// A row as a key. It is one pointer wide, since a map of all rows is held at once.
struct Asking<'a>(&'a TaskRow);

impl Asking<'_> {
    fn content(&self) -> impl Hash + Eq {
        let TaskRow { task, gold } = self.0;
        let steps = task.steps.iter().map(|step| &step.text);
        let given: Vec<_> = steps.chain(task.evidence.iter().map(|unit| &unit.text)).collect();
        (&task.question, task.kind.choices(), given, &task.info, &gold.answer)
    }
}

impl Hash for Asking<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.content().hash(state);
    }
}

impl PartialEq for Asking<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.content() == other.content()
    }
}

impl Eq for Asking<'_> {}
