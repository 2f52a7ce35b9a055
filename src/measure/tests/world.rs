//! Simulated studies of two methods, `a` and `b`, on tasks that are hard or easy.

use std::sync::Arc;

use serde_json::json;

use super::Said;
use crate::diagnostic::Loader;
use crate::language::plan::{Cell, Study, StudyPurpose, choose, resolve};
use crate::language::value::Value;
use crate::measure::MetricSheet;
use crate::measure::analysis::all_builtins;
use crate::measure::claims::test_claims;
use crate::measure::comparison::compare_arms;
use crate::measure::summary::rows_about;
use crate::measure::task_sample::TaskSample;
use crate::record::{ClaimVerdict, Estimate, Selection};
use crate::stats::{Draws, Key};

pub struct Condition {
    pub name: &'static str,
    pub tasks: usize,
    pub seeds: usize,
    /// The chance of an event, such as a wrong answer, on an easy task and on a hard one.
    pub rates: [f64; 2],
    /// The chance that `b` fails on a hard task.
    pub failing: f64,
    /// The chance that a result has no value.
    pub unreadable: f64,
    pub clusters: Clusters,
}

/// A cluster is hard or easy as a whole.
pub enum Clusters {
    None,
    /// Of these sizes in turn.
    Sized(&'static [usize]),
}

pub const PLAIN: Condition = Condition {
    name: "160 tasks",
    tasks: 160,
    seeds: 1,
    rates: [0.2, 0.6],
    failing: 0.0,
    unreadable: 0.0,
    clusters: Clusters::None,
};

pub const SEEDS: Condition = Condition { name: "5 seeds", tasks: 50, seeds: 5, ..PLAIN };
pub const CLUSTERS: Condition = Condition {
    name: "Like clusters",
    tasks: 200,
    clusters: Clusters::Sized(&[16, 18, 20, 22, 24]),
    ..PLAIN
};

pub static LONG: Condition = Condition { name: "3,000 tasks", tasks: 3000, ..PLAIN };

pub static CONDITIONS: [Condition; 10] = [
    PLAIN,
    Condition { name: "12 tasks", tasks: 12, ..PLAIN },
    Condition { name: "Rare", tasks: 50, rates: [0.01, 0.03], ..PLAIN },
    Condition { name: "Failed", tasks: 50, failing: 0.7, ..PLAIN },
    Condition { name: "Unreadable", tasks: 50, unreadable: 0.3, ..PLAIN },
    Condition { name: "3 seeds", tasks: 25, seeds: 3, ..PLAIN },
    SEEDS,
    Condition {
        name: "Unlike clusters",
        tasks: 55,
        clusters: Clusters::Sized(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
        ..PLAIN
    },
    CLUSTERS,
    Condition { name: "Rare in clusters", rates: [0.01, 0.06], ..CLUSTERS },
];

/// One result to be made up.
pub struct PlantedTrial<'a> {
    pub draws: &'a mut Draws,
    /// The chance of an event.
    pub rate: f64,
    /// Every fifth task is of a dataset of its own.
    pub is_of_small_set: bool,
}

pub type Plant = fn(PlantedTrial) -> Value;

pub struct World {
    condition: &'static Condition,
    pub study: Study,
    pub scope: TaskSample,
    pub draws: Draws,
}

struct Files {
    source: String,
    tasks: String,
}

impl Loader for Files {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        Ok(if path.ends_with(".cider") { &self.source } else { &self.tasks }.as_bytes().into())
    }
}

impl World {
    /// `fields` are those of the experiment that name its metric and its claim.
    pub fn new(condition: &'static Condition, name: &str, fields: &str) -> Self {
        let (sizes, cluster_field) = match condition.clusters {
            Clusters::None => (&[1][..], ""),
            Clusters::Sized(sizes) => (sizes, r#"cluster: "topic""#),
        };
        let numbered_sizes = sizes.iter().cycle().enumerate();
        let clusters = numbered_sizes.flat_map(|(topic, size)| std::iter::repeat_n(topic, *size));
        let task = |(id, topic): (usize, usize)| {
            let dataset = if id % 5 == 0 { "small" } else { "large" };
            let question = format!("Question {id}?");
            let row = json!({ "dataset": dataset, "id": id, "question": question, "answer": "1", "topic": topic });
            format!("{row}\n")
        };
        let source = format!(
            r#"
            use std.baselines {{ majority_vote }}
            use std.metrics {{
              accuracy, accuracy_by_round, brier, calls, chs, conformal_threshold, ece, macro_accuracy, tokens
            }}
            metric own_ratio {{
              each: {{ hits: 1, cases: 1 }}
              overall: sum([v.hits for v in values]) / sum([v.cases for v in values])
            }}
            metric mark {{ each: 1, range: [1, 5] }}
            metric open_mark {{ each: 1 }}
            metric percent {{ each: 1, range: [0, 100] }}
            param setting = 0
            agents one {{ member {{ model: simulated() }} }}
            experiment main {{
              data: load("tasks.jsonl")
              agents: one
              methods: [majority_vote as a, majority_vote as b]
              seeds: {:?}
              {cluster_field}
              {fields}
            }}"#,
            Vec::from_iter(0..condition.seeds),
        );
        let files = Files { source, tasks: (0..condition.tasks).zip(clusters).map(task).collect() };
        let (program, mut found) =
            crate::language::check::load("a.cider", &[], &files, all_builtins());
        let id = choose(&program, None).unwrap_or_else(|_| panic!("{found:?}"));
        let study = resolve(
            &Arc::new(program),
            id,
            StudyPurpose::Run,
            Selection::default(),
            &files,
            &mut found,
        );
        let study = study.unwrap_or_else(|| panic!("{found:?}"));
        let scope = TaskSample::all(&empty_sheet(&study));
        Self { condition, study, scope, draws: Key::new(name).text(condition.name).draws() }
    }

    pub fn cell(&self) -> &Cell {
        &self.study.cells[0]
    }

    /// The mean rate on the tasks that both methods finish.
    pub fn rate(&self) -> f64 {
        let Condition { rates: [easy, hard], failing, .. } = self.condition;
        (easy + hard * (1.0 - failing)) / (2.0 - failing)
    }

    /// Each task's rate in a fresh study, and whether `b` fails on it.
    fn tasks(&mut self) -> Vec<(f64, bool)> {
        let hard: Vec<_> = (0..self.scope.unit_count()).map(|_| self.draws.chance(0.5)).collect();
        let task = |unit: &usize| {
            let fails = hard[*unit] && self.draws.chance(self.condition.failing);
            (self.condition.rates[usize::from(hard[*unit])], fails)
        };
        self.scope.units.iter().map(task).collect()
    }

    /// A fresh study's results, on the experiment's first metric.
    pub fn sheet(&mut self, plants: [Plant; 2]) -> MetricSheet {
        self.sheet_with_gap(plants, 0.0)
    }

    /// The same, where the rate of events is lower by `gap` for `a`.
    pub fn sheet_with_gap(&mut self, plants: [Plant; 2], gap: f64) -> MetricSheet {
        let tasks = self.tasks();
        let mut sheet = empty_sheet(&self.study);
        for trial in self.study.setup.trials() {
            let (rate, fails) = tasks[trial.task];
            let rate = if trial.arm == 0 { rate - gap } else { rate };
            let is_unreadable = self.draws.chance(self.condition.unreadable);
            let is_of_small_set = trial.task % 5 == 0;
            let value =
                plants[trial.arm](PlantedTrial { draws: &mut self.draws, rate, is_of_small_set });
            let value = if is_unreadable { Value::None } else { value };
            sheet.add(trial, (!fails || trial.arm == 0).then(|| vec![Ok(value)]));
        }
        sheet
    }

    /// What an analysis keeps of a fresh study: something for each result that has a value.
    pub fn observed<T>(&mut self, observe: impl Fn(&mut Draws, f64) -> T) -> Vec<(usize, T)> {
        let mut observed = Vec::new();
        for (item, (rate, fails)) in self.tasks().into_iter().enumerate() {
            for _ in 0..self.condition.seeds {
                if !fails && !self.draws.chance(self.condition.unreadable) {
                    observed.push((item, observe(&mut self.draws, rate)));
                }
            }
        }
        observed
    }

    /// The leaderboard's figure for `a`.
    pub fn figure(&mut self, plant: Plant, truth: f64) -> Said {
        let sheet = self.sheet([plant, |_| Value::None]);
        covers(rows_about(&sheet, &self.scope, None).rows[0].figures[0].element(0), truth)
    }

    pub fn difference(&mut self, plants: [Plant; 2], truth: f64) -> Said {
        let sheet = self.sheet(plants);
        let found = compare_arms(&sheet, &self.scope, 0, [0, 1]);
        found.map_or(Said::Nothing, |found| covers(found.difference, truth))
    }

    pub fn claimed_difference(&mut self, plants: [Plant; 2], truth: f64) -> Said {
        let sheet = self.sheet(plants);
        let tested = test_claims(&[sheet]).remove(0);
        tested.tested.map_or(Said::Nothing, |found| covers(found.difference, truth))
    }

    /// The experiment's claim, of which these verdicts would be false.
    pub fn claim(&mut self, plants: [Plant; 2], wrong: &[ClaimVerdict]) -> Said {
        let sheet = self.sheet(plants);
        let tested = test_claims(&[sheet]).remove(0);
        match tested.tested {
            _ if wrong.contains(&tested.verdict) => Said::Error,
            Some(found) if found.no_interval.is_none() => Said::Truth,
            _ => Said::Nothing,
        }
    }
}

pub fn covers(estimate: Estimate, truth: f64) -> Said {
    let Some((low, high)) = estimate.low.zip(estimate.high) else { return Said::Nothing };
    assert!(low < high && (low..=high).contains(&estimate.value), "{estimate:?}");
    if (low..=high).contains(&truth) { Said::Truth } else { Said::Error }
}

fn empty_sheet(study: &Study) -> MetricSheet {
    let cell = &study.setup.cells[0];
    MetricSheet::new(cell, None, (0..cell.tasks.len()).collect()).with_code(&study.cells[0])
}
