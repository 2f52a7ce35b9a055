//! The tasks of an experiment's `data`, and what a reader of its results must know about them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::scenario::scenario_task;
use super::{Resolved, StudyResolver, refuse};
use crate::data::{PassedOver, TaskRow};
use crate::diagnostic::{Code, DataNotes, Diagnostic, Span, count};
use crate::language::eval::Globals;
use crate::language::plan::dataset::dataset_named;
use crate::language::plan::datasets::Loading;
use crate::language::plan::{Arm, Cell};
use crate::language::value::Value;
use crate::record::{Dataset, parse_tasks};

const MAX_DATASETS_NAMED: usize = 8;

impl StudyResolver<'_> {
    pub(super) fn tasks(&mut self, globals: &Globals) -> Resolved<Arc<[TaskRow]>> {
        if !self.has_data {
            return Ok([TaskRow { task: Arc::default(), gold: Arc::default() }].into());
        }
        let data = self.optional(&self.experiment.data, globals)?;
        let dataset = dataset_named(&data);
        if let Some(known) = self.datasets.iter().find(|known| known.call == dataset.call) {
            return Ok(known.rows.clone());
        }
        let mut passed_over = PassedOver::default();
        let stored = self.loader.tasks(&dataset.call, &dataset.paths);
        let (mut tasks, mut notes) = match stored {
            Some(stored) => (self.stored_tasks(&stored.lines)?, stored.notes),
            None if self.experiment.data.is_none() => (vec![scenario_task()], DataNotes::default()),
            None => {
                let limit = self.selection.limit;
                self.load_tasks((&data, self.data_span), limit, globals, &mut passed_over)?
            }
        };
        let limit = self.selection.limit.unwrap_or(usize::MAX).min(tasks.len());
        for row in tasks.drain(limit..) {
            passed_over.add(&row);
        }
        self.keep_named_tasks(&mut tasks)?;
        for notice in limit_notice(&tasks, &passed_over).into_iter().chain(shuffle_notice(&tasks)) {
            if !notes.notices.contains(&notice) {
                notes.notices.push(notice);
            }
        }
        let rows: Arc<[TaskRow]> = tasks.into();
        self.datasets.push(Dataset { rows: rows.clone(), notes, ..dataset });
        Ok(rows)
    }

    /// All of them, since `--limit` and `--task` must not change a fitted value.
    pub(super) fn tasks_of_fit(
        &mut self,
        data: &Value,
        span: Span,
        globals: &Globals,
    ) -> Resolved<Arc<[TaskRow]>> {
        let dataset = dataset_named(data);
        if let Some(known) = self.datasets.iter().find(|known| known.call == dataset.call) {
            return Ok(known.rows.clone());
        }
        let (tasks, notes) = match self.loader.tasks(&dataset.call, &dataset.paths) {
            Some(stored) => (self.stored_tasks(&stored.lines)?, stored.notes),
            None => self.load_tasks((data, span), None, globals, &mut PassedOver::default())?,
        };
        let rows: Arc<[TaskRow]> = tasks.into();
        self.datasets.push(Dataset { rows: rows.clone(), notes, ..dataset });
        Ok(rows)
    }

    fn stored_tasks(&self, lines: &[u8]) -> Resolved<Vec<TaskRow>> {
        parse_tasks(lines).or_else(|error| {
            let message = format!("the run's copy of these tasks is damaged: {error}");
            refuse(Code::Data, self.data_span, message, "get the run from its source again")
        })
    }

    fn load_tasks(
        &mut self,
        (data, span): (&Value, Span),
        limit: Option<usize>,
        globals: &Globals,
        passed_over: &mut PassedOver,
    ) -> Resolved<(Vec<TaskRow>, DataNotes)> {
        let reported = self.diagnostics.len();
        let mut loading = Loading {
            loader: self.loader,
            is_strict: self.is_strict,
            diagnostics: self.diagnostics,
            passed_over,
        };
        let tasks = loading.tasks(data, span, limit).ok_or(None)?;
        let found = self.diagnostics[reported..].iter();
        let warnings = found.map(|warning| globals.program.sources.for_a_report(warning)).collect();
        Ok((tasks, DataNotes { notices: Vec::new(), warnings }))
    }

    pub(super) fn warn_of_undealt(&mut self, cell: &Cell) {
        let asks_agents = cell.arms.iter().any(|arm| arm.recording.is_none());
        if asks_agents && !cell.arms.iter().any(Arm::is_dealt) {
            self.diagnostics.extend(undealt_evidence(&cell.tasks, self.data_span));
        }
    }
}

/// A warning if tasks that nobody is dealt have evidence.
pub(super) fn undealt_evidence(tasks: &[TaskRow], span: Span) -> Option<Diagnostic> {
    tasks.iter().find(|row| !row.task.evidence.is_empty())?;
    let message = "these tasks have evidence, but no agent is given any";
    let help = "write `reader[*]` in the panel, or `evidence: shards(agents: N)`";
    Some(Diagnostic::new(Code::DataNotice, span, message).help(help))
}

/// A file is often sorted by topic or difficulty, so its first rows are no sample of it.
fn limit_notice(tasks: &[TaskRow], passed_over: &PassedOver) -> Option<String> {
    if passed_over.datasets.is_empty() {
        return None;
    }
    let mut notice = format!(
        "A limit kept only the first rows of the data ({}), which may not be typical of the rest.",
        count(tasks.len(), "task")
    );
    let kept: BTreeSet<_> = tasks.iter().map(|row| &row.task.dataset).collect();
    let left_out = passed_over.datasets.iter().filter(|dataset| !kept.contains(dataset));
    let left_out: Vec<_> = left_out.map(String::as_str).collect();
    if !left_out.is_empty() {
        let (named, others) = left_out.split_at(left_out.len().min(MAX_DATASETS_NAMED));
        let more = match others.len() {
            0 if passed_over.has_unread_rows => ", and perhaps later ones".into(),
            0 => String::new(),
            others => format!(", and at least {others} more"),
        };
        notice += &format!(" It left out these datasets: {}{more}.", named.join(", "));
    }
    Some(notice)
}

fn shuffle_notice(tasks: &[TaskRow]) -> Option<String> {
    let unshuffled = tasks.iter().filter(|row| row.task.resists_shuffling()).count();
    (unshuffled > 0).then(|| {
        format!(
            "The options are not shuffled in {}, whose question or options name labels.",
            count(unshuffled, "task")
        )
    })
}
