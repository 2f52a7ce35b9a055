//! Tells whether a column, a script or a file beside the data gives the right answers away.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::{ReplyReader, TaskRow};

/// No more tasks than this are looked at.
const MAX_TASKS: usize = 2_000;
/// A column that states the answer for this share of its tasks is a leak.
const LEAKING_SHARE: f64 = 0.8;
/// In a longer text, such as a passage, an answer counts only where a solution would state it.
const SHORT_TEXT: usize = 60;
/// An answer among this many last words of a text counts as its conclusion.
const CLOSING_WORDS: usize = 8;
/// If a column's agreement with the answers is less likely than this by chance, it encodes them.
const MAX_CHANCE: f64 = 1e-4;
/// Fewer entries of a file could agree with the answers by accident.
const MIN_ENTRIES: usize = 3;
/// Of a list within a column, only so many elements are looked at one by one.
const MAX_ELEMENTS: usize = 16;

type TaskValues<'a> = Vec<(&'a TaskRow, &'a Value)>;

/// The keys of `task.info` whose values reveal the right answers.
pub fn leaking_columns(rows: &[TaskRow]) -> Vec<&str> {
    let keys: BTreeSet<_> = rows.iter().flat_map(|row| row.task.info.keys()).collect();
    let mut leaking = Vec::new();
    for key in keys {
        let mut columns = BTreeMap::<_, TaskValues>::new();
        for row in rows {
            let Some(value) = row.task.info.get(key).filter(|value| !value.is_null()) else {
                continue;
            };
            let column = columns.entry(&row.task.dataset).or_default();
            if column.len() < MAX_TASKS {
                column.push((row, value));
            }
        }
        if columns.values().any(|column| reveals_answers_at_any_depth(column, column.len())) {
            leaking.push(key.as_str());
        }
    }
    leaking
}

/// Looks at the values whole, and then at each of their fields and elements. `tasks` is how many
/// have the column that they are parts of.
fn reveals_answers_at_any_depth(column: &[(&TaskRow, &Value)], tasks: usize) -> bool {
    // A part that few tasks have could agree with their answers by accident.
    if (column.len() as f64) < LEAKING_SHARE * tasks as f64 {
        return false;
    }
    if reveals_answers(column) || marks_right_options(column) {
        return true;
    }
    let mut parts = BTreeMap::<String, TaskValues>::new();
    for (row, value) in column {
        for (name, part) in named_parts(value) {
            parts.entry(name).or_default().push((row, part));
        }
    }
    parts.values().any(|part| reveals_answers_at_any_depth(part, tasks))
}

/// An object's fields, or a list's first elements and its last.
fn named_parts(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => {
            let first = items.iter().take(MAX_ELEMENTS).enumerate();
            let mut parts: Vec<_> = first.map(|(place, item)| (place.to_string(), item)).collect();
            parts.extend(items.last().filter(|_| items.len() > 1).map(|last| ("-1".into(), last)));
            parts
        }
        _ => Vec::new(),
    }
}

/// Whether most values have an entry for each option, with a mark such as `true` on the right one alone.
fn marks_right_options(column: &[(&TaskRow, &Value)]) -> bool {
    let mut hits = HashMap::<_, usize>::new();
    for (row, value) in column {
        for mark in marks_of_right_option(row, value).unwrap_or_default() {
            *hits.entry(mark).or_default() += 1;
        }
    }
    // If the answer's position never varies, so would any mark of that position.
    let positions: HashSet<_> = column.iter().map(|(row, _)| row.gold.answer_index).collect();
    let needed = (LEAKING_SHARE * column.len() as f64).max(MIN_ENTRIES as f64);
    positions.len() > 1 && hits.values().any(|hits| *hits as f64 >= needed)
}

/// Each field, with its value, that the entry of the right option has and no other entry shares.
fn marks_of_right_option(row: &TaskRow, value: &Value) -> Option<Vec<(String, String)>> {
    let entries: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => {
            let entry = |(label, text)| fields.get(&label).or(fields.get::<String>(text));
            row.task.kind.options().map(entry).collect::<Option<_>>()?
        }
        _ => return None,
    };
    if entries.len() != row.task.kind.choices().len() {
        return None;
    }
    let marks_of = |entry: &Value| match entry {
        Value::Object(fields) => {
            fields.iter().map(|(name, mark)| (name.clone(), text(mark))).collect()
        }
        mark => vec![(String::new(), text(mark))],
    };
    let mut marks: Vec<Vec<_>> = entries.into_iter().map(marks_of).collect();
    let right = row.gold.answer_index.filter(|index| *index < marks.len())?;
    let mut own = marks.swap_remove(right);
    own.retain(|mark| marks.iter().all(|others| !others.contains(mark)));
    Some(own)
}

/// Whether these replies, one for each task, give the right answers away.
pub fn replies_leak_gold<'a>(replies: impl Iterator<Item = (&'a TaskRow, &'a str)>) -> bool {
    let mut graded = 0;
    let mut right = 0;
    for (row, reply) in replies.filter(|(row, _)| row.gold.answer.is_some()).take(MAX_TASKS) {
        let reader = ReplyReader::new(&row.task);
        let is_right = match reader.read(reply, false).answer {
            Some(answer) => reader.is_right(&answer, &row.gold) == Some(true),
            None => states_answer(&reply.into(), row, None),
        };
        graded += 1;
        right += usize::from(is_right);
    }
    right >= MIN_ENTRIES && right as f64 >= LEAKING_SHARE * graded as f64
}

/// Whether a file reveals the right answers. Its entries are matched with tasks by id, by question
/// or by their place in a list.
pub fn file_leaks_gold(content: &Value, rows: &[TaskRow]) -> bool {
    let names =
        rows.iter().flat_map(|row| [(row.task.id.as_str(), row), (row.task.question.trim(), row)]);
    let mut file = FileColumns { rows, named: names.collect(), columns: BTreeMap::new() };
    file.walk(content, String::new(), None);
    file.columns
        .values()
        .any(|column| column.len() >= MIN_ENTRIES.min(rows.len()) && reveals_answers(column))
}

struct FileColumns<'a> {
    rows: &'a [TaskRow],
    named: HashMap<&'a str, &'a TaskRow>,
    /// The values that belong to a task, by their path.
    columns: BTreeMap<String, TaskValues<'a>>,
}

impl<'a> FileColumns<'a> {
    fn walk(&mut self, value: &'a Value, path: String, owner: Option<&'a TaskRow>) {
        let named = |value: &Value| self.named.get(value.as_str()?.trim()).copied();
        match value {
            Value::Object(fields) => {
                let by_number = || self.named.get(fields.get("id")?.to_string().as_str()).copied();
                let owner = fields
                    .values()
                    .filter_map(named)
                    .max_by_key(|row| row.task.question.len())
                    .or_else(by_number)
                    .or(owner);
                for (key, field) in fields {
                    match self.named.get(key.trim()) {
                        Some(row) => self.walk(field, format!("{path}/*"), Some(row)),
                        None => self.walk(field, format!("{path}/{key}"), owner),
                    }
                }
            }
            Value::Array(items) => match items.first().and_then(named).or(owner) {
                Some(owner) if !items.iter().any(Value::is_object) => {
                    for (place, item) in items.iter().enumerate() {
                        self.walk(item, format!("{path}/{place}"), Some(owner));
                    }
                }
                _ => {
                    let is_parallel = items.len() >= self.rows.len().max(MIN_ENTRIES);
                    for (place, item) in items.iter().enumerate() {
                        self.walk(
                            item,
                            format!("{path}/"),
                            self.rows.get(place).filter(|_| is_parallel),
                        );
                    }
                }
            },
            Value::Null => {}
            _ => {
                let is_name = |row: &&TaskRow| {
                    value
                        .as_str()
                        .is_some_and(|text| text == row.task.id || text == row.task.question)
                };
                if let Some(row) = owner.filter(|row| !is_name(row)) {
                    self.columns.entry(path).or_default().push((row, value));
                }
            }
        }
    }
}

fn reveals_answers(column: &[(&TaskRow, &Value)]) -> bool {
    let mut questions = HashSet::new();
    let graded = column.iter().filter(|(row, _)| {
        row.gold.answer.is_some() && questions.insert((&row.task.question, row.task.kind.choices()))
    });
    let column: TaskValues = graded.take(MAX_TASKS).copied().collect();
    let is_most = |hits: usize| hits > 0 && hits as f64 >= LEAKING_SHARE * column.len() as f64;
    let stating = column.iter().enumerate().filter(|(place, (row, value))| {
        let mut others = column.iter().cycle().skip(place + 1).take(column.len().min(SHORT_TEXT));
        let other_task = others.find(|(other, _)| other.gold.answer != row.gold.answer);
        states_answer(value, row, other_task.map(|(other, _)| *other))
    });
    // If the answer's position never varies, any constant column would agree with it.
    let answers: HashSet<_> = column.iter().map(|(row, _)| row.gold.answer_index).collect();
    let counts_from = |first: u64| {
        let is_place = |(row, value): &&(&TaskRow, &Value)| {
            row.gold
                .answer_index
                .is_some_and(|index| text(value).trim() == (index as u64 + first).to_string())
        };
        answers.len() > 1 && is_most(column.iter().filter(is_place).count())
    };
    is_most(stating.count()) || counts_from(0) || counts_from(1) || encodes_answers(&column)
}

/// Whether a value names a task's answer, and not just as one among others. `other_task` has
/// another answer, which stands for a wrong one if the task has no choices.
fn states_answer(value: &Value, row: &TaskRow, other_task: Option<&TaskRow>) -> bool {
    let written = text(value);
    let value_words = words(&written);
    let choices = row.task.kind.choices();
    let option = row.gold.answer_index.and_then(|index| choices.get(index));
    let right = row.gold.answer.iter().chain(&row.gold.aliases).chain(option);
    let wrong: Vec<_> = match option {
        Some(_) => choices.iter().filter(|choice| Some(*choice) != option).collect(),
        None => other_task.iter().flat_map(|other_task| &other_task.gold.answer).collect(),
    };
    let names_wrong_answer =
        wrong.iter().any(|wrong| occurrences(&value_words, &words(wrong)).next().is_some());
    right.map(|answer| words(answer)).any(|answer| {
        // A label is also a word, or a letter in a formula.
        let is_label = option.is_some()
            && answer.len() == 1
            && answer[0].len() == 1
            && answer[0].starts_with(char::is_alphabetic);
        value_words == answer && !value_words.is_empty()
            || occurrences(&value_words, &answer).any(|start| {
                let before = &value_words
                    [start.saturating_sub(if is_label { 3 } else { CLOSING_WORDS / 2 })..start];
                let is_announced = before
                    .iter()
                    .any(|word| ["answer", "boxed", "correct"].contains(&word.as_str()));
                let after = value_words.len() - start - answer.len();
                if is_announced {
                    true
                } else if is_label {
                    after == 0 && !names_wrong_answer
                } else if names_wrong_answer {
                    option.is_none() && after == 0
                } else {
                    value_words.len() <= SHORT_TEXT || start == 0 || after < CLOSING_WORDS
                }
            })
    })
}

/// Whether tasks with the same value have the same answer, more often than chance allows.
fn encodes_answers(column: &[(&TaskRow, &Value)]) -> bool {
    let mut first = HashMap::new();
    let mut frequencies = HashMap::<_, f64>::new();
    for (row, _) in column {
        *frequencies.entry(&row.gold.answer).or_default() += 1.0 / column.len() as f64;
    }
    let mut repeats = 0.0;
    let mut hits = 0.0;
    let mut chance = 1.0;
    for (row, value) in column {
        if let Some(earlier) = first.insert(text(value), &row.gold.answer) {
            repeats += 1.0;
            if *earlier == row.gold.answer {
                hits += 1.0;
                chance *= frequencies[earlier];
            }
        }
    }
    let commonest = frequencies.values().copied().fold(0.0, f64::max);
    2.0 * repeats >= column.len() as f64
        && repeats - hits <= 0.05 * (1.0 - commonest) * repeats
        && chance < MAX_CHANCE
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => fields.values().map(text).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// In lower case, with a number's commas and the zeros that end its decimals dropped.
fn words(text: &str) -> Vec<String> {
    let pieces =
        text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '.' | ','));
    let word = |piece: &str| {
        let word = piece.trim_matches(['.', ',']).replace(',', "").to_lowercase();
        if word.contains('.') {
            word.trim_end_matches('0').trim_end_matches('.').into()
        } else {
            word
        }
    };
    pieces.map(word).filter(|word| !word.is_empty()).collect()
}

fn occurrences<'a>(text: &'a [String], part: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    let windows = text.windows(part.len().max(1)).enumerate();
    windows.filter(move |(_, window)| *window == part).map(|(start, _)| start)
}
