//! What differs between two set-ups, and between two records of one result.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{CellSetup, Record, Setup};
use crate::data::TaskRow;
use crate::diagnostic::count;

/// The value of a setting. One that is too long to show, or may be secret, has only a digest.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingSummary {
    Shown(String),
    Digest(String),
}

/// Begins the name of a setting that is the standard library's, and so differs between releases.
pub const STANDARD_SETTING: &str = "the standard ";

impl Setup {
    /// Each change from `earlier`, such as "seeds: [42] → [1]".
    pub fn changes_from(&self, earlier: &Setup) -> Vec<String> {
        let before = earlier.all_settings();
        let mut changes = Vec::new();
        for (name, after) in self.all_settings() {
            match (before.get(&name), &after) {
                (Some(before), _) if *before == after => {
                    if name == "data" && !self.has_the_tasks_of(earlier) {
                        changes.push("data changed".into());
                    }
                }
                (Some(SettingSummary::Shown(before)), SettingSummary::Shown(after)) => {
                    changes.push(format!("{name}: {before} → {after}"));
                }
                (Some(_), _) => changes.push(format!("{name} changed")),
                (None, _) => {}
            }
        }
        changes
    }

    /// What makes a figure of `metric` mean something else in the other, if anything does.
    pub fn unlike_measuring(&self, other: &Setup, metric: &str) -> Option<String> {
        let has_same = |name: &&str| self.settings.get(*name) == other.settings.get(*name);
        if !["grader", "the grading"].iter().all(has_same) {
            return Some("have different graders".into());
        }
        let (own, others) =
            self.metric_digests.get(metric).zip(other.metric_digests.get(metric))?;
        (own != others).then(|| format!("define `{metric}` differently"))
    }

    /// Whether each trial of one is the same method, task and seed in the other.
    pub fn has_the_trials_of(&self, other: &Setup) -> bool {
        self.shard == other.shard && self.has_the_cells_of(other)
    }

    /// The same, whatever shards they are.
    pub fn has_the_cells_of(&self, other: &Setup) -> bool {
        fn task_name(row: &TaskRow) -> (&str, &str, Option<&str>) {
            (&row.task.dataset, &row.task.id, row.gold.answer.as_deref())
        }
        let are_alike = |(one, other): (&Arc<CellSetup>, &Arc<CellSetup>)| {
            one.params == other.params
                && one.seeds == other.seeds
                && one.arms.iter().map(|arm| &arm.name).eq(other.arms.iter().map(|arm| &arm.name))
                && one.tasks.iter().map(task_name).eq(other.tasks.iter().map(task_name))
        };
        self.cells.len() == other.cells.len() && self.cells.iter().zip(&other.cells).all(are_alike)
    }

    /// In whatever order, since `stop` draws one.
    fn has_the_tasks_of(&self, other: &Setup) -> bool {
        fn sorted(setup: &Setup) -> Vec<&TaskRow> {
            let mut tasks: Vec<_> = setup.all_tasks().collect();
            tasks.sort_by_key(|row| (&row.task.dataset, &row.task.id));
            tasks.dedup();
            tasks
        }
        sorted(self) == sorted(other)
    }

    fn all_settings(&self) -> BTreeMap<String, SettingSummary> {
        let cell = self.first_cell();
        let labels: Vec<_> = self.cells.iter().map(|cell| cell.label()).collect();
        let methods: Vec<_> = cell.arms.iter().map(|arm| arm.name.as_str()).collect();
        let tasks: HashSet<_> =
            self.all_tasks().map(|row| (&row.task.dataset, &row.task.id)).collect();
        let own = [
            ("sweep", labels.join("; ")),
            ("shard", self.shard.map_or("none".into(), |shard| shard.to_string())),
            ("data", count(tasks.len(), "task")),
            ("methods", methods.join(", ")),
            ("seeds", json!(cell.seeds).to_string()),
        ];
        let mut settings = self.settings.clone();
        for (name, value) in own {
            settings.insert(name.into(), SettingSummary::Shown(value));
        }
        settings
    }
}

/// One thing that is different in a result that was decided again.
pub struct ResultChange {
    /// As in `correct` or `#2 answer`.
    pub what: String,
    pub before: Json,
    pub after: Json,
}

impl Record {
    /// How its status, grade, decision and readings differ from those of `earlier`.
    pub fn changes_from(&self, earlier: &Record) -> Vec<ResultChange> {
        let mut changes = Vec::new();
        let mut compare = |what: String, before: Json, after: Json| {
            if before != after {
                changes.push(ResultChange { what, before, after });
            }
        };
        for ((what, before), (_, after)) in earlier.headline().into_iter().zip(self.headline()) {
            compare(what.into(), before, after);
        }
        if self.decision().is_some() && earlier.decision().is_some() {
            compare("messages".into(), json!(earlier.messages.len()), json!(self.messages.len()));
            compare("rewrites".into(), json!(earlier.rewrites.len()), json!(self.rewrites.len()));
        }
        for (name, before) in &earlier.scans {
            if let Some(after) = self.scans.get(name) {
                compare(format!("scan {name}"), before.clone(), after.clone());
            }
        }
        let of_method = earlier.messages.iter().zip(&self.messages).enumerate();
        let of_rewrites = (self.messages.len()..).zip(earlier.rewrites.iter().zip(&self.rewrites));
        for (number, (before, after)) in of_method.chain(of_rewrites) {
            // Another reply is the consequence of a change, and what is read in it is no correction.
            if before.text != after.text {
                compare(format!("#{number} text"), json!(before.text), json!(after.text));
                continue;
            }
            let before = &before.reading;
            let after = &after.reading;
            compare(format!("#{number} answer"), json!(before.answer), json!(after.answer));
            compare(
                format!("#{number} confidence"),
                json!(before.confidence),
                json!(after.confidence),
            );
            compare(format!("#{number} reply"), json!(before.fields), json!(after.fields));
        }
        changes
    }

    /// The first listed metric that both set-ups have, and whose value differs from that in `earlier`.
    pub fn changed_metric<'a>(
        &self,
        setup: &Setup,
        earlier: &Record,
        earlier_setup: &'a Setup,
    ) -> Option<&'a str> {
        let cell = &setup.cells[self.trial.cell];
        let earlier_metrics =
            earlier_setup.cells[earlier.trial.cell].metrics.iter().zip(&earlier.metrics);
        for (metric, before) in
            earlier_metrics.filter(|(metric, _)| metric.is_listed && !metric.is_unrecorded)
        {
            let after =
                cell.metric_named(&metric.name).and_then(|position| self.metrics.get(position));
            if after.is_some_and(|after| after != before) {
                return Some(&metric.name);
            }
        }
        None
    }

    fn headline(&self) -> [(&'static str, Json); 6] {
        let decision = self.decision();
        [
            ("status", json!(self.status())),
            ("correct", json!(self.correct())),
            ("prediction", json!(decision.map(|decision| &decision.answer))),
            ("outcome", json!(decision.map(|decision| &decision.outcome))),
            ("confidence", json!(decision.map(|decision| decision.confidence))),
            ("grade", json!(decision.map(|decision| &decision.grade.details))),
        ]
    }
}
