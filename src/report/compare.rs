//! Two runs side by side: what differs in their set-ups, and in each method's accuracy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::data::TaskRow;
use crate::diagnostic::{Error, count};
use crate::language::plan::{Cell, Study, units};
use crate::record::{Estimate, Table, TableCell};
use crate::run::Console;
use crate::run::stored::{Stored, graded};
use crate::stats::{Difference, Interval, Scores};

/// Task ids that a terminal shows of each list.
const IDS_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Comparison {
    changes: Vec<String>,
    methods: Vec<Shift>,
    /// Methods with no graded task in common with the other run.
    unpaired: Vec<String>,
    simulated: bool,
    /// Whether either run had `stop`, so that the tasks it took depended on its results.
    descriptive: bool,
}

/// One method's accuracy in the second run, less that in the first.
#[derive(Serialize)]
struct Shift {
    method: String,
    params: Map<String, Json>,
    n: usize,
    before: f64,
    after: f64,
    difference: f64,
    low: Option<f64>,
    high: Option<f64>,
    p: f64,
    gained: Vec<String>,
    lost: Vec<String>,
    /// Tasks of either run that have no graded twin in the other.
    left_out: usize,
    #[serde(skip)]
    label: String,
}

struct Side {
    study: Study,
    reader: String,
    /// By method and swept values, then by dataset and id: the grade under each seed.
    grades: HashMap<(String, String), Grades>,
}

type Grades = HashMap<(String, String), Vec<bool>>;

impl Side {
    fn open(directory: &Path, console: &impl Console) -> Result<Self, Error> {
        let stored = Stored::published(directory)?;
        let mut grades = HashMap::<_, Grades>::new();
        for record in graded(directory, console)?.predictions {
            if let (Some((dataset, id, _)), Some(correct)) = (record.trial(), record.correct) {
                let row = grades.entry((record.method.clone(), swept(&record.params))).or_default();
                row.entry((dataset.into(), id.into())).or_default().push(correct);
            }
        }
        Ok(Self { study: stored.load()?.study, reader: stored.inputs.manifest.reader, grades })
    }

    fn grades(&self, cell: &Cell, method: &str, row: &TaskRow) -> Option<&Vec<bool>> {
        let of_method = self.grades.get(&(method.into(), swept(&cell.params)))?;
        of_method.get(&(row.task.dataset.clone(), row.task.id.clone()))
    }

    fn labels(&self) -> impl Iterator<Item = String> {
        let cells = self.study.cells.iter();
        cells.flat_map(|cell| cell.arms.iter().map(|arm| cell.qualify(&arm.name)))
    }
}

fn swept(params: &Map<String, Json>) -> String {
    let sorted: BTreeMap<_, _> = params.iter().collect();
    format!("{sorted:?}")
}

pub fn compare(first: &Path, second: &Path, console: &impl Console) -> Result<Comparison, Error> {
    let (before, after) = (Side::open(first, console)?, Side::open(second, console)?);
    let mut changes = after.study.changes_from(&before.study);
    if before.reader != after.reader {
        changes.push("replies were read by different releases; `cider regrade` evens that".into());
    }
    let are_single = before.study.cells.len() == 1 && after.study.cells.len() == 1;
    let old_cells: HashMap<_, _> =
        before.study.cells.iter().map(|cell| (swept(&cell.params), cell)).collect();
    let (mut methods, mut paired) = (Vec::new(), HashSet::new());
    for new in &after.study.cells {
        let twin = old_cells.get(&swept(&new.params)).copied();
        let Some(old) = twin.or(before.study.cells.first().filter(|_| are_single)) else {
            continue;
        };
        let twins = twins(old, new);
        for arm in &new.arms {
            let Some(shift) = Shift::of(&arm.name, [(&before, old), (&after, new)], &twins) else {
                continue;
            };
            paired.extend([old, new].map(|cell| cell.qualify(&arm.name)));
            methods.push(shift);
        }
    }
    if methods.is_empty() {
        let (first, second) = (first.display(), second.display());
        let message =
            format!("{first} and {second} share no method that was graded on the same task");
        let help = "methods are paired by name and swept values, and tasks by id and question";
        let lines: Vec<_> = [help.to_owned()].into_iter().chain(changes).collect();
        return Err(Error::wrong(message).help(lines.join("\n")));
    }
    let labels = before.labels().chain(after.labels());
    let unpaired = labels.filter(|label| paired.insert(label.clone())).collect();
    let simulated = before.study.is_simulated() || after.study.is_simulated();
    let descriptive = before.study.blocks() > 0 || after.study.blocks() > 0;
    Ok(Comparison { changes, methods, unpaired, simulated, descriptive })
}

/// The places in each cell of the tasks that both have. An id alone may be just a row's number.
fn twins(old: &Cell, new: &Cell) -> Vec<[usize; 2]> {
    fn asked(row: &TaskRow) -> (&str, &str, &[String]) {
        (&row.task.id, &row.task.question, row.task.kind.choices())
    }
    let mut waiting = HashMap::<_, Vec<usize>>::new();
    for (place, row) in old.tasks.iter().enumerate() {
        waiting.entry(asked(row)).or_default().push(place);
    }
    let mut twins = Vec::new();
    for (place, row) in new.tasks.iter().enumerate() {
        if let Some(places) = waiting.get_mut(&asked(row)).filter(|places| !places.is_empty()) {
            let is_namesake = |at: &usize| old.tasks[*at].task.dataset == row.task.dataset;
            twins.push([places.remove(places.iter().position(is_namesake).unwrap_or(0)), place]);
        }
    }
    twins
}

impl Shift {
    fn of(method: &str, sides: [(&Side, &Cell); 2], twins: &[[usize; 2]]) -> Option<Self> {
        let [(before, old), (after, new)] = sides;
        let (mut places, mut means) = (Vec::new(), Vec::new());
        for [old_place, new_place] in twins.iter().copied() {
            let was = before.grades(old, method, &old.tasks[old_place]);
            if let Some((was, is)) = was.zip(after.grades(new, method, &new.tasks[new_place])) {
                places.push(new_place);
                means.push([mean(was), mean(is)]);
            }
        }
        let units = units(new, &places).into_iter().zip(&means);
        let scores: Vec<_> =
            units.map(|(unit, [was, is])| Scores { unit, first: *is, second: *was }).collect();
        let difference = Difference::new(&scores, Some(Interval::SHARE))?;
        let ids = |holds: fn(&Scores) -> bool| {
            let found = places.iter().zip(&scores).filter(|(_, scores)| holds(scores));
            found.map(|(place, _)| new.tasks[*place].task.id.clone()).collect()
        };
        let (n, interval) = (scores.len(), difference.interval.ok());
        Some(Self {
            method: method.into(),
            params: new.params.clone(),
            n,
            before: scores.iter().map(|pair| pair.second).sum::<f64>() / n as f64,
            after: scores.iter().map(|pair| pair.first).sum::<f64>() / n as f64,
            difference: difference.sample.mean,
            low: interval.map(|interval| interval.low),
            high: interval.map(|interval| interval.high),
            p: difference.p,
            gained: ids(|pair| pair.first > pair.second),
            lost: ids(|pair| pair.first < pair.second),
            left_out: old.tasks.len() + new.tasks.len() - twins.len() - n,
            label: new.qualify(method),
        })
    }

    fn row(&self) -> Vec<TableCell> {
        vec![
            self.label.clone().into(),
            self.n.into(),
            self.before.into(),
            self.after.into(),
            Estimate { value: self.difference, low: self.low, high: self.high }.into(),
            TableCell::PValue(self.p),
            self.gained.len().into(),
            self.lost.len().into(),
        ]
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        let lists = [("gained", &self.gained), ("lost", &self.lost)].into_iter();
        let lists = lists.filter(|(_, ids)| !ids.is_empty()).map(|(verb, ids)| {
            let more = if ids.len() > IDS_SHOWN { ", …" } else { "" };
            format!("{} {verb} {}{more}", self.label, ids[..ids.len().min(IDS_SHOWN)].join(", "))
        });
        lists.chain((self.left_out > 0).then(|| {
            let tasks = count(self.left_out, "task");
            format!("{} leaves out {tasks} that only one run graded, or neither", self.label)
        }))
    }
}

/// Over a task's seeds.
fn mean(grades: &[bool]) -> f64 {
    grades.iter().filter(|correct| **correct).count() as f64 / grades.len() as f64
}

impl Comparison {
    pub fn describe(&self) -> String {
        let mut lines = match self.changes.is_empty() {
            true => vec!["The set-ups are the same.".into()],
            false => vec!["From A to B:".to_owned()],
        };
        lines.extend(self.changes.iter().map(|change| format!("  {change}")));
        let titles = ["method", "tasks", "A", "B", "B − A", "p", "gained", "lost"];
        let table = Table {
            columns: titles.map(String::from).into(),
            rows: self.methods.iter().map(Shift::row).collect(),
            ..Table::default()
        };
        let caption =
            "Accuracy, paired by task, with a 95% interval. Each p stands alone, uncorrected.";
        lines.extend([String::new(), caption.into(), table.terminal(), String::new()]);
        lines.extend(self.methods.iter().flat_map(Shift::remarks));
        if !self.unpaired.is_empty() {
            lines.push(format!("Not compared, for want of a twin: {}", self.unpaired.join(", ")));
        }
        if self.descriptive {
            lines.push(
                "A run was free to stop early, so these intervals and p are descriptive.".into(),
            );
        }
        lines.extend(
            self.simulated
                .then(|| "Agents are simulated, so this says nothing of real models.".into()),
        );
        lines.join("\n").trim_end().to_owned() + "\n"
    }
}
