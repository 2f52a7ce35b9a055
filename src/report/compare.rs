//! Two runs side by side: what differs in their set-ups, and in each method's accuracy.

mod episodes;

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::graded_outlines;
use crate::data::{TaskRow, joined_units, unit_numbers};
use crate::diagnostic::{Console, Error, count};
use crate::record::{
    CellSetup, Estimate, Event, Params, StoredRun, Table, TableCell, Trial, qualified,
};
use crate::stats::{Difference, Interval, PairedScores, UnitKind, mean};
use episodes::{EpisodeChange, episode_changes};

/// Task ids that a terminal shows of each list.
const IDS_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct RunComparison {
    changes: Vec<String>,
    methods: Vec<AccuracyChange>,
    /// In place of `methods`, if both runs are of episodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    episodes: Vec<EpisodeChange>,
    /// Methods with no graded task in common with the other run.
    unpaired: Vec<String>,
    simulated: bool,
    /// Whether either run had `stop`, so that the tasks it took depended on its results.
    descriptive: bool,
}

/// One method's accuracy in the second run, less that in the first.
#[derive(Serialize)]
struct AccuracyChange {
    method: String,
    params: Params,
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
}

/// One cell of one of the two runs.
struct GradedCell<'a> {
    cell: &'a CellSetup,
    /// By arm and task, the grade under each seed.
    grades: HashMap<(usize, usize), Vec<f64>>,
}

/// The positions of one task in the two runs.
#[derive(Clone, Copy)]
pub(super) struct TwinTasks {
    pub before: usize,
    pub after: usize,
}

pub fn compare_runs(
    before: &StoredRun,
    after: &StoredRun,
    console: &impl Console,
) -> Result<RunComparison, Error> {
    let mut comparison = RunComparison {
        changes: after.setup.changes_from(&before.setup),
        methods: Vec::new(),
        episodes: Vec::new(),
        unpaired: Vec::new(),
        simulated: before.setup.is_simulated() || after.setup.is_simulated(),
        descriptive: before.setup.may_stop_early() || after.setup.may_stop_early(),
    };
    if before.manifest.release != after.manifest.release {
        let change = "different releases of cider read the replies; use `cider regrade` to read \
            both runs the same way";
        comparison.changes.push(change.into());
    }
    let cells = || before.setup.cells.iter().chain(&after.setup.cells);
    let mut paired = HashSet::new();
    let (shared, pairing) = if cells().all(|cell| cell.has_episodes) {
        comparison.episodes = episode_changes(before, after, &mut paired, console)?;
        ("measured in the same episode", "episodes by scenario and seed")
    } else {
        comparison.methods = accuracy_changes(before, after, &mut paired, console)?;
        ("graded on the same task", "tasks by id and question")
    };
    if paired.is_empty() {
        let message = format!(
            "{} and {} share no method that was {shared}",
            before.directory.display(),
            after.directory.display()
        );
        let mut help = vec![format!("methods are paired by name and swept values, and {pairing}")];
        help.extend(comparison.changes);
        return Err(Error::wrong(message).help(help.join("\n")));
    }
    for cell in cells() {
        let labels = cell.arms.iter().map(|arm| cell.qualify(&arm.name));
        comparison.unpaired.extend(labels.filter(|label| paired.insert(label.clone())));
    }
    Ok(comparison)
}

/// Adds to `paired` each method that has a twin, with its swept values.
fn accuracy_changes(
    before: &StoredRun,
    after: &StoredRun,
    paired: &mut HashSet<String>,
    console: &impl Console,
) -> Result<Vec<AccuracyChange>, Error> {
    let cells_before = GradedCell::all(before, console)?;
    let cells_after = GradedCell::all(after, console)?;
    let have_one_cell_each = cells_before.len() == 1 && cells_after.len() == 1;
    let earlier_by_params: HashMap<_, _> =
        cells_before.iter().map(|graded| (&graded.cell.params, graded)).collect();
    let mut methods = Vec::new();
    for new in &cells_after {
        let twin = if have_one_cell_each {
            cells_before.first()
        } else {
            earlier_by_params.get(&new.cell.params).copied()
        };
        let Some(old) = twin else { continue };
        let twins = twin_tasks(old.cell, new.cell);
        for arm in &new.cell.arms {
            if let Some(change) = AccuracyChange::of(&arm.name, old, new, &twins) {
                paired.insert(old.cell.qualify(&arm.name));
                paired.insert(new.cell.qualify(&arm.name));
                methods.push(change);
            }
        }
    }
    Ok(methods)
}

impl<'a> GradedCell<'a> {
    fn all(run: &'a StoredRun, console: &impl Console) -> Result<Vec<Self>, Error> {
        let mut cells: Vec<_> =
            run.setup.cells.iter().map(|cell| Self { cell, grades: HashMap::new() }).collect();
        for outline in graded_outlines(run, console)? {
            let Trial { cell, arm, task, .. } = outline.trial;
            cells[cell]
                .grades
                .entry((arm, task))
                .or_default()
                .push(f64::from(outline.has(Event::Right)));
        }
        Ok(cells)
    }

    /// `None` if any seed failed, since the mean of the others would look like a change.
    fn grades_of(&self, arm: usize, task: usize) -> Option<&[f64]> {
        let grades = self.grades.get(&(arm, task))?;
        (self.cell.has_episodes || grades.len() == self.cell.seeds.len()).then_some(grades)
    }
}

/// The tasks that both cells have. An id alone may be just a row's number.
pub(super) fn twin_tasks(old: &CellSetup, new: &CellSetup) -> Vec<TwinTasks> {
    fn what_is_asked(row: &TaskRow) -> (&str, &str, Vec<&String>) {
        (&row.task.id, &row.task.question, row.task.kind.sorted_choices())
    }
    let mut unmatched = HashMap::<_, Vec<usize>>::new();
    for (position, row) in old.tasks.iter().enumerate() {
        unmatched.entry(what_is_asked(row)).or_default().push(position);
    }
    let mut twins = Vec::new();
    for (after, row) in new.tasks.iter().enumerate() {
        let Some(alike) = unmatched.get_mut(&what_is_asked(row)).filter(|alike| !alike.is_empty())
        else {
            continue;
        };
        let of_same_dataset =
            alike.iter().position(|before| old.tasks[*before].task.dataset == row.task.dataset);
        twins.push(TwinTasks { before: alike.remove(of_same_dataset.unwrap_or(0)), after });
    }
    twins
}

impl AccuracyChange {
    fn of(method: &str, old: &GradedCell, new: &GradedCell, twins: &[TwinTasks]) -> Option<Self> {
        let old_arm = old.cell.arm_named(method)?;
        let new_arm = new.cell.arm_named(method)?;
        let mut old_rows = Vec::new();
        let mut rows = Vec::new();
        let mut by_seed = Vec::new();
        for twin in twins {
            if let Some(both) =
                old.grades_of(old_arm, twin.before).zip(new.grades_of(new_arm, twin.after))
            {
                old_rows.push(&old.cell.tasks[twin.before]);
                rows.push(&new.cell.tasks[twin.after]);
                by_seed.push(both);
            }
        }
        let means = |(before, after): &(&[f64], &[f64])| mean(before).zip(mean(after));
        let grades: Vec<_> = by_seed.iter().filter_map(means).collect();
        // Tasks that either run takes to belong together are one unit.
        let units = joined_units(
            &unit_numbers(&old_rows, old.cell.cluster.as_deref()),
            &unit_numbers(&rows, new.cell.cluster.as_deref()),
        );
        let kind = UnitKind::of(&units, old.cell.cluster.is_some() || new.cell.cluster.is_some());
        // Seed is paired with seed, as within a run. Where their numbers differ, each task's mean stands in.
        let seeds = by_seed.first()?.0.len();
        let have_equal_seeds =
            by_seed.iter().all(|(before, after)| before.len() == seeds && after.len() == seeds);
        let mut scores = Vec::new();
        for (task, unit) in units.into_iter().enumerate() {
            let scored = |(before, after)| PairedScores { unit, first: after, second: before };
            let (before, after) = by_seed[task];
            if have_equal_seeds {
                scores.extend(before.iter().copied().zip(after.iter().copied()).map(scored));
            } else {
                scores.push(scored(grades[task]));
            }
        }
        let difference = Difference::new(&scores, Some(Interval::SHARE), kind)?;
        let ids_where = |holds: fn(f64, f64) -> bool| {
            let found =
                rows.iter().zip(&grades).filter(|(_, (before, after))| holds(*before, *after));
            found.map(|(row, _)| row.task.id.clone()).collect()
        };
        let n = grades.len();
        let Estimate { value, low, high } =
            Estimate::with_interval(difference.sample.mean, difference.interval.ok());
        Some(Self {
            method: method.into(),
            params: new.cell.params.clone(),
            n,
            before: grades.iter().map(|(before, _)| before).sum::<f64>() / n as f64,
            after: grades.iter().map(|(_, after)| after).sum::<f64>() / n as f64,
            difference: value,
            low,
            high,
            p: difference.p,
            gained: ids_where(|before, after| after > before),
            lost: ids_where(|before, after| after < before),
            left_out: old.cell.tasks.len() + new.cell.tasks.len() - twins.len() - n,
        })
    }

    fn label(&self) -> String {
        qualified(&self.method, &self.params)
    }

    fn row(&self) -> Vec<TableCell> {
        vec![
            self.label().into(),
            self.n.into(),
            self.before.into(),
            self.after.into(),
            Estimate { value: self.difference, low: self.low, high: self.high }.into(),
            TableCell::PValue(self.p),
            self.gained.len().into(),
            self.lost.len().into(),
        ]
    }

    fn remarks(&self) -> Vec<String> {
        let label = self.label();
        let mut remarks = Vec::new();
        for (verb, ids) in [("gained", &self.gained), ("lost", &self.lost)] {
            if !ids.is_empty() {
                let first = ids[..ids.len().min(IDS_SHOWN)].join(", ");
                let more = if ids.len() > IDS_SHOWN { ", …" } else { "" };
                remarks.push(format!("{label} {verb} {first}{more}"));
            }
        }
        if self.left_out > 0 {
            let tasks = count(self.left_out, "task");
            remarks
                .push(format!("{label} leaves out {tasks} that only one run graded, or neither"));
        }
        remarks
    }
}

fn accuracy_table(changes: &[AccuracyChange]) -> Table {
    let caption = "Accuracy is paired by task, with a 95% confidence interval. The p-values are not \
         corrected for multiple tests.";
    let titles = ["method", "tasks", "A", "B", "B − A", "p", "gained", "lost"];
    let mut table = Table::new("", caption, titles);
    table.rows = changes.iter().map(AccuracyChange::row).collect();
    table
}

impl RunComparison {
    pub fn describe(&self) -> String {
        let opening = if self.changes.is_empty() {
            "The set-ups are the same."
        } else {
            "These settings changed from run A to run B:"
        };
        let mut lines = vec![opening.to_owned()];
        lines.extend(self.changes.iter().map(|change| format!("  {change}")));
        let table = if self.episodes.is_empty() {
            accuracy_table(&self.methods)
        } else {
            episodes::table(&self.episodes)
        };
        lines.extend([String::new(), table.for_terminal()]);
        lines.extend(self.methods.iter().flat_map(AccuracyChange::remarks));
        if !self.unpaired.is_empty() {
            lines.push(format!(
                "These methods are not compared, because the other run has no match for them: {}",
                self.unpaired.join(", ")
            ));
        }
        if self.descriptive {
            lines.push(
                "A run was allowed to stop early, so these confidence intervals and p-values are \
                 descriptive."
                    .into(),
            );
        }
        if self.simulated {
            lines.push(
                "Agents are simulated, so these figures say nothing about real models.".into(),
            );
        }
        lines.join("\n").trim_end().to_owned() + "\n"
    }
}
