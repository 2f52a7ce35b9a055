//! The most accurate method of a finished run that fits a budget per task, on the tasks that all
//! methods finished.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::diagnostic::{Error, count};
use crate::run::stored::{Graded, Prediction};

/// Keeps a mean that equals the budget from being rounded over it.
const ROUNDING: f64 = 1e-9;

/// One method in one cell. Costs are means per task.
#[derive(Clone, Serialize)]
pub struct Candidate<'a> {
    method: &'a str,
    params: &'a Map<String, Value>,
    results: usize,
    accuracy: f64,
    calls: Option<f64>,
    usd: Option<f64>,
    simulated: bool,
}

pub fn choose(
    graded: &Graded,
    usd: Option<f64>,
    calls: Option<f64>,
) -> Result<Candidate<'_>, Error> {
    let Graded { predictions, failed, simulated } = graded;
    let row = |record: &Prediction| {
        (record.method.clone(), Value::from(record.params.clone()).to_string())
    };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in predictions {
        groups.entry(row(record)).or_default().push(record);
    }
    // A method that fails on hard tasks would win on the easy ones that it has left.
    let failed = failed.iter().filter(|record| groups.contains_key(&row(record)));
    let unfinished: HashSet<_> = failed.filter_map(Prediction::trial).collect();
    for group in groups.values_mut() {
        group.retain(|record| record.trial().is_none_or(|trial| !unfinished.contains(&trial)));
    }
    if groups.values().all(Vec::is_empty) {
        return Err(Error::wrong("no task was finished by every method")
            .help("run the experiment again, to retry those that failed"));
    }
    let all: Vec<_> =
        groups.values().filter_map(|group| Candidate::of(group, *simulated)).collect();
    let within = |cost: Option<f64>, budget: Option<f64>| {
        budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ROUNDING)))
    };
    let fitting = all.iter().filter(|one| within(one.usd, usd) && within(one.calls, calls));
    let Some(best) = fitting.reduce(|best, one| if one.rank() < best.rank() { one } else { best })
    else {
        let costs: Vec<_> = all.iter().map(Candidate::describe).collect();
        return Err(Error::wrong("no method fits this budget")
            .help(format!("the run has\n{}", costs.join("\n"))));
    };
    Ok(best.clone())
}

impl<'a> Candidate<'a> {
    fn of(records: &[&'a Prediction], simulated: bool) -> Option<Self> {
        let first = records.first()?;
        let mean = |part: fn(&Prediction) -> Option<f64>| {
            Some(
                records.iter().map(|record| part(record)).sum::<Option<f64>>()?
                    / records.len() as f64,
            )
        };
        Some(Self {
            method: &first.method,
            params: &first.params,
            results: records.len(),
            accuracy: mean(|record| record.correct.map(f64::from))?,
            calls: mean(|record| Some(record.cost.as_ref()?.calls)),
            usd: mean(|record| record.cost.as_ref()?.usd),
            simulated,
        })
    }

    /// Lower is better: by accuracy, then by cost.
    fn rank(&self) -> [f64; 3] {
        [-self.accuracy, self.usd.unwrap_or(f64::INFINITY), self.calls.unwrap_or(f64::INFINITY)]
    }

    pub fn describe(&self) -> String {
        let cell: String =
            self.params.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let calls = self.calls.map_or("unknown".into(), |calls| format!("{calls:.1}"));
        let usd = self.usd.map_or("an unknown price".into(), |usd| format!("${usd:.6}"));
        let results =
            count(self.results, if self.simulated { "simulated result" } else { "result" });
        let Self { method, accuracy, .. } = self;
        format!(
            "{method}{cell}: accuracy {accuracy:.3} over {results}; {calls} calls and {usd} per task"
        )
    }
}
