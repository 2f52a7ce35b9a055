//! Tells whether a column, or a file beside the data, gives the right answers away.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::TaskRow;

/// So many tasks tell as much as all.
const MAX_TASKS: usize = 2_000;
/// A column that states the answer for this share of its tasks is no guess at it.
const TELLING_SHARE: f64 = 0.8;
/// In a longer text, such as a passage, an answer counts only where a solution would state it.
const SHORT_TEXT: usize = 60;
const CLOSE_WORDS: usize = 8;
/// The chance below which a code's agreement with the answers is taken for no accident.
const BY_CHANCE: f64 = 1e-4;
/// Fewer entries of a file could agree with the answers by accident.
const MIN_ENTRIES: usize = 3;

type Column<'a> = Vec<(&'a TaskRow, &'a Value)>;

/// The keys of `task.info` that do.
pub fn shown_giveaways(rows: &[TaskRow]) -> Vec<&str> {
    let keys: BTreeSet<_> = rows.iter().flat_map(|row| row.task.info.keys()).collect();
    let tells = |key: &&String| {
        let mut columns = BTreeMap::<_, Column>::new();
        let values = rows.iter().filter_map(|row| Some((row, row.task.info.get(*key)?)));
        for (row, value) in values.filter(|(_, value)| !value.is_null()) {
            let column = columns.entry(&row.task.dataset).or_default();
            column.extend((column.len() < MAX_TASKS).then_some((row, value)));
        }
        columns.values().any(|column| gives_away(column))
    };
    keys.into_iter().filter(tells).map(String::as_str).collect()
}

/// Its entries are matched with tasks by id, by question or by their place in a list.
pub fn file_gives_away(content: &Value, rows: &[TaskRow]) -> bool {
    let names =
        rows.iter().flat_map(|row| [(row.task.id.as_str(), row), (row.task.question.trim(), row)]);
    let mut file = File { rows, named: names.collect(), columns: BTreeMap::new() };
    file.walk(content, String::new(), None);
    file.columns
        .values()
        .any(|column| column.len() >= MIN_ENTRIES.min(rows.len()) && gives_away(column))
}

struct File<'a> {
    rows: &'a [TaskRow],
    named: HashMap<&'a str, &'a TaskRow>,
    /// The values that belong to a task, by their path.
    columns: BTreeMap<String, Column<'a>>,
}

impl<'a> File<'a> {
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

fn gives_away(column: &[(&TaskRow, &Value)]) -> bool {
    let mut questions = HashSet::new();
    let graded = column.iter().filter(|(row, _)| {
        row.gold.answer.is_some() && questions.insert((&row.task.question, row.task.kind.choices()))
    });
    let column: Column = graded.take(MAX_TASKS).copied().collect();
    let is_most = |hits: usize| hits > 0 && hits as f64 >= TELLING_SHARE * column.len() as f64;
    let stating = column.iter().enumerate().filter(|(place, (row, value))| {
        let mut others = column.iter().cycle().skip(place + 1).take(column.len().min(SHORT_TEXT));
        let rival = others.find(|(other, _)| other.gold.answer != row.gold.answer);
        states(value, row, rival.map(|(other, _)| *other))
    });
    // One constant agrees with an answer that never varies.
    let answers: HashSet<_> = column.iter().map(|(row, _)| row.gold.answer_index).collect();
    let counts_from = |first: u64| {
        let is_place = |(row, value): &&(&TaskRow, &Value)| {
            row.gold
                .answer_index
                .is_some_and(|index| text(value).trim() == (index as u64 + first).to_string())
        };
        answers.len() > 1 && is_most(column.iter().filter(is_place).count())
    };
    is_most(stating.count()) || counts_from(0) || counts_from(1) || encodes(&column)
}

/// Whether a value names a task's answer, and not just as one among others.
fn states(value: &Value, row: &TaskRow, rival: Option<&TaskRow>) -> bool {
    let written = text(value);
    let said = words(&written);
    let choices = row.task.kind.choices();
    let option = row.gold.answer_index.and_then(|index| choices.get(index));
    let right = row.gold.answer.iter().chain(&row.gold.aliases).chain(option);
    let wrong: Vec<_> = match option {
        Some(_) => choices.iter().filter(|choice| Some(*choice) != option).collect(),
        None => rival.iter().flat_map(|rival| &rival.gold.answer).collect(),
    };
    let has_rival = wrong.iter().any(|wrong| places(&said, &words(wrong)).next().is_some());
    right.map(|answer| words(answer)).any(|answer| {
        // A label is also a word, or a letter in a formula.
        let is_label = option.is_some()
            && answer.len() == 1
            && answer[0].len() == 1
            && answer[0].starts_with(char::is_alphabetic);
        said == answer && !said.is_empty()
            || places(&said, &answer).any(|start| {
                let before =
                    &said[start.saturating_sub(if is_label { 3 } else { CLOSE_WORDS / 2 })..start];
                let is_announced = before
                    .iter()
                    .any(|word| ["answer", "boxed", "correct"].contains(&word.as_str()));
                let after = said.len() - start - answer.len();
                match is_label {
                    true => is_announced || after == 0 && !has_rival,
                    false if has_rival => is_announced || option.is_none() && after == 0,
                    false => {
                        is_announced
                            || said.len() <= SHORT_TEXT
                            || start == 0
                            || after < CLOSE_WORDS
                    }
                }
            })
    })
}

/// Whether tasks with the same value have the same answer, more often than chance allows.
fn encodes(column: &[(&TaskRow, &Value)]) -> bool {
    let (mut first, mut frequencies) = (HashMap::new(), HashMap::<_, f64>::new());
    for (row, _) in column {
        *frequencies.entry(&row.gold.answer).or_default() += 1.0 / column.len() as f64;
    }
    let (mut repeats, mut hits, mut chance) = (0.0, 0.0, 1.0);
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
        && chance < BY_CHANCE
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

fn places<'a>(text: &'a [String], part: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    let windows = text.windows(part.len().max(1)).enumerate();
    windows.filter(move |(_, window)| *window == part).map(|(start, _)| start)
}
