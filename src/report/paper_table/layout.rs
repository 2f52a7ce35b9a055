//! Gives each figure its row and its column.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entry::{DATASET, Entry, RUN};
use super::{NamedRun, TableRequest};
use crate::diagnostic::{Error, one_of};

/// The value of each of some keys.
pub type KeyValues = Vec<Option<String>>;

pub struct Layout<'a> {
    pub metric: String,
    pub column_keys: Vec<String>,
    /// Those that tell the rows of one method apart.
    pub row_keys: Vec<String>,
    pub columns: Vec<KeyValues>,
    pub rows: Vec<TableRow>,
    /// By column, then row.
    pub entries: BTreeMap<(usize, usize), Entry<'a>>,
    /// The title of the row that the others were tested against.
    pub baseline: Option<String>,
}

pub struct TableRow {
    pub method: String,
    /// The method's label, or else its name.
    pub label: String,
    pub values: KeyValues,
}

impl<'a> Layout<'a> {
    pub fn new(runs: &'a [NamedRun], request: &TableRequest) -> Result<Self, Error> {
        let first_metric =
            runs.first().and_then(|first| first.run.setup.first_cell().metrics.first());
        let metric = request.metric.clone().or(first_metric.map(|metric| metric.name.clone()));
        let metric = metric.ok_or_else(|| Error::wrong("these runs have no metric"))?;
        let params = swept_params(runs);
        let mut column_keys = match &request.columns {
            Some(keys) => checked_keys(keys, &params)?,
            None => {
                params.iter().cloned().chain(has_datasets(runs).then(|| DATASET.into())).collect()
            }
        };
        let mut row_keys: Vec<_> =
            params.into_iter().filter(|key| !column_keys.contains(key)).collect();

        let by_dataset = column_keys.iter().any(|key| key == DATASET);
        let mut entries = Vec::new();
        for run in runs {
            entries.extend(Entry::all_of(run, &metric, by_dataset)?);
        }
        // The run is named only where nothing else tells two figures apart.
        if share_a_place(&entries, &[column_keys.clone(), row_keys.clone()].concat()) {
            if request.columns.is_some() {
                row_keys.push(RUN.into());
            } else {
                column_keys.insert(0, RUN.into());
            }
        }
        if share_a_place(&entries, &[column_keys.clone(), row_keys.clone()].concat()) {
            let error = Error::wrong("two figures would stand in one place of the table");
            return Err(error.help("name each run once, and call no swept param `run`"));
        }
        let layout = Self::of_entries(metric, column_keys, row_keys, entries);
        layout.refuse_unlike_measuring()?;
        Ok(layout)
    }

    /// Each two runs that have figures in one column.
    fn neighbours(&self) -> Vec<[&'a NamedRun; 2]> {
        let mut pairs = BTreeMap::new();
        for column in 0..self.columns.len() {
            let mut runs = self.entries_in(column).map(|(_, entry)| entry.run);
            let Some(first) = runs.next() else { continue };
            for other in runs.filter(|other| other.name != first.name) {
                pairs.insert([&first.name, &other.name], [first, other]);
            }
        }
        pairs.into_values().collect()
    }

    fn refuse_unlike_measuring(&self) -> Result<(), Error> {
        let Some(entry) = self.entries.values().next() else { return Ok(()) };
        for [one, other] in self.neighbours() {
            let metric = &entry.metric_setup().name;
            if let Some(cause) = one.run.setup.unlike_measuring(&other.run.setup, metric) {
                let message = format!(
                    "{} and {} {cause}, so one column cannot rank them",
                    one.name, other.name
                );
                return Err(
                    Error::wrong(message).help("set them side by side, with `--columns run`")
                );
            }
        }
        Ok(())
    }

    /// Says so where a lead may be that of a model, and not of a method.
    pub fn unlike_models_notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for runs in self.neighbours() {
            let [one, other] = runs.map(|named| {
                let models = named.run.setup.models.iter().map(|model| model.name.as_str());
                Vec::from_iter(models.collect::<BTreeSet<_>>()).join(", ")
            });
            if one != other && !one.is_empty() && !other.is_empty() {
                notices.push(format!(
                    "{} ran on {one}, and {} on {other}.",
                    runs[0].name, runs[1].name
                ));
            }
        }
        notices
    }

    fn of_entries(
        metric: String,
        column_keys: Vec<String>,
        row_keys: Vec<String>,
        entries: Vec<Entry<'a>>,
    ) -> Self {
        let columns = grouped(entries.iter().map(|entry| values_of(entry, &column_keys)));
        let row_name = |entry: &Entry| {
            [vec![Some(entry.arm().name.clone())], values_of(entry, &row_keys)].concat()
        };
        let row_names = grouped(entries.iter().map(row_name));
        let column_positions: HashMap<_, _> = columns.iter().zip(0..).collect();
        let row_positions: HashMap<_, _> = row_names.iter().zip(0..).collect();

        let mut rows = BTreeMap::new();
        let mut placed = BTreeMap::new();
        for entry in entries {
            let row = row_positions[&row_name(&entry)];
            rows.entry(row).or_insert_with(|| TableRow {
                method: entry.arm().name.clone(),
                label: entry.arm().title().into(),
                values: values_of(&entry, &row_keys),
            });
            placed.insert((column_positions[&values_of(&entry, &column_keys)], row), entry);
        }
        let rows = rows.into_values().collect();
        Self { metric, column_keys, row_keys, columns, rows, entries: placed, baseline: None }
    }

    /// Each with its row.
    pub fn entries_in(&self, column: usize) -> impl Iterator<Item = (usize, &Entry<'a>)> + Clone {
        self.entries.range((column, 0)..(column + 1, 0)).map(|((_, row), entry)| (*row, entry))
    }

    /// `None` unless the metric says, and says so in every run.
    pub fn higher_is_better(&self) -> Option<bool> {
        let mut directions =
            self.entries.values().map(|entry| entry.metric_setup().higher_is_better);
        let first = directions.next()?;
        first.filter(|_| directions.all(|other| other == first))
    }

    /// The rows with the best figure of a column. There are none where all are level, or of unlike tasks.
    pub fn best_rows(&self, column: usize) -> Vec<usize> {
        let Some(higher_is_better) = self.higher_is_better() else { return Vec::new() };
        let sign = if higher_is_better { 1.0 } else { -1.0 };
        let merits =
            self.entries_in(column).map(|(row, entry)| (row, sign * entry.estimate().value));
        let best = merits.clone().map(|(_, merit)| merit).fold(f64::NEG_INFINITY, f64::max);
        if !merits.clone().any(|(_, merit)| merit < best) || self.has_unlike_tasks(column) {
            return Vec::new();
        }
        merits.filter(|(_, merit)| *merit == best).map(|(row, _)| row).collect()
    }

    /// As in `debate (rounds=2)`, with `name` for the method.
    pub fn row_title(&self, name: &str, row: &TableRow) -> String {
        let settings = labels(&self.row_keys, &row.values);
        let settings: Vec<_> = settings.into_iter().filter(|label| !label.is_empty()).collect();
        if settings.is_empty() { name.into() } else { format!("{name} ({})", settings.join(", ")) }
    }

    pub fn unlike_tasks_notice(&self) -> Option<String> {
        (0..self.columns.len()).any(|column| self.has_unlike_tasks(column)).then(|| {
            "Some figures in one column are about different tasks, so they cannot be ranked.".into()
        })
    }

    fn has_unlike_tasks(&self, column: usize) -> bool {
        let cases_of = |entry: &Entry| entry.cell.cases_of_arm(entry.row.arm);
        let tasks_of = |entry: &Entry<'a>| -> BTreeSet<_> {
            let tasks = entry.run.run.setup.tasks(entry.cell).map(|task| &entry.cell.tasks[task]);
            let covered = tasks.take(cases_of(entry)).filter(|row| entry.covers(row));
            covered.map(|row| (&row.task.id, &row.task.question)).collect()
        };
        let mut entries = self.entries_in(column).map(|(_, entry)| entry);
        let Some(first) = entries.next() else { return false };
        // Most columns are of one cell, and then no task need be looked at.
        let first_tasks = LazyCell::new(|| tasks_of(first));
        entries.any(|other| {
            if std::ptr::eq(other.cell, first.cell) {
                return cases_of(other) != cases_of(first);
            }
            tasks_of(other) != *first_tasks
        })
    }
}

/// `rounds=2` for a param, and the bare name of a dataset or a run. Empty for a key without a value.
pub fn labels(keys: &[String], values: &KeyValues) -> Vec<String> {
    let label = |(key, value): (&String, &Option<String>)| match value {
        None => String::new(),
        Some(value) if key == DATASET || key == RUN => value.clone(),
        Some(value) => format!("{key}={value}"),
    };
    keys.iter().zip(values).map(label).collect()
}

fn values_of(entry: &Entry, keys: &[String]) -> KeyValues {
    keys.iter().map(|key| entry.value_of(key)).collect()
}

/// Each once. Those that begin alike stand together, and otherwise they keep their order.
fn grouped(all: impl Iterator<Item = KeyValues>) -> Vec<KeyValues> {
    let mut first_seen = HashMap::<KeyValues, usize>::new();
    let mut ordered = BTreeMap::new();
    for values in all {
        let mut ranks = Vec::new();
        for length in 1..=values.len() {
            let next = first_seen.len();
            ranks.push(*first_seen.entry(values[..length].to_vec()).or_insert(next));
        }
        ordered.insert(ranks, values);
    }
    ordered.into_values().collect()
}

fn share_a_place(entries: &[Entry], keys: &[String]) -> bool {
    let mut places = BTreeSet::new();
    !entries.iter().all(|entry| places.insert((&entry.arm().name, values_of(entry, keys))))
}

fn swept_params(runs: &[NamedRun]) -> Vec<String> {
    let mut params = Vec::new();
    for param in runs.iter().flat_map(|named| named.run.setup.first_cell().params.keys()) {
        if !params.contains(param) {
            params.push(param.clone());
        }
    }
    params
}

/// Whether they have more than one.
fn has_datasets(runs: &[NamedRun]) -> bool {
    let cells = runs.iter().flat_map(|named| &named.run.figures).flat_map(|figures| &figures.cells);
    cells.flat_map(|cell| &cell.datasets).collect::<BTreeSet<_>>().len() > 1
}

fn checked_keys(keys: &[String], params: &[String]) -> Result<Vec<String>, Error> {
    let known: Vec<_> = params.iter().map(String::as_str).chain([DATASET, RUN]).collect();
    let mut checked = Vec::new();
    for key in keys.iter().map(|key| key.trim()).filter(|key| !key.is_empty()) {
        if !known.contains(&key) {
            let message =
                format!("`--columns` takes swept params, `dataset` and `run`, but not `{key}`");
            return Err(Error::wrong(message).help(one_of(key, &known)));
        }
        if !checked.iter().any(|earlier| earlier == key) {
            checked.push(key.to_owned());
        }
    }
    Ok(checked)
}
