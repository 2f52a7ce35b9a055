//! `cider choose`: the most accurate method of a finished run that fits a budget per task.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::predictions::{Graded, Prediction, graded};
use super::{Failure, Format, terminal};
use crate::diagnostic::count;

/// Keeps a mean that equals the budget from being rounded over it.
const ROUNDING: f64 = 1e-9;

#[derive(clap::Args)]
pub struct Arguments {
    /// A finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The most dollars per task, on average. An unknown price never fits
    #[arg(long, value_name = "X")]
    usd: Option<f64>,
    /// The most calls per task, on average
    #[arg(long, value_name = "N")]
    calls: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One method in one cell. Costs are means per task.
#[derive(Serialize)]
struct Candidate<'a> {
    method: &'a str,
    params: &'a Map<String, Value>,
    results: usize,
    accuracy: f64,
    calls: Option<f64>,
    usd: Option<f64>,
    simulated: bool,
}

pub fn run(Arguments { run, usd, calls, format }: Arguments) -> Result<(), Failure> {
    let Graded { predictions, simulated } = graded(&run)?;
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in &predictions {
        let cell = Value::from(record.params.clone()).to_string();
        groups.entry((&record.method, cell)).or_default().push(record);
    }
    let all: Vec<_> = groups.values().filter_map(|group| Candidate::of(group, simulated)).collect();
    let within = |cost: Option<f64>, budget: Option<f64>| {
        budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ROUNDING)))
    };
    let fitting = all.iter().filter(|one| within(one.usd, usd) && within(one.calls, calls));
    let Some(best) = fitting.reduce(|best, one| if one.rank() < best.rank() { one } else { best })
    else {
        let costs: Vec<_> = all.iter().map(Candidate::describe).collect();
        return Err(Failure::wrong("no method fits this budget")
            .help(format!("the run has\n{}", costs.join("\n"))));
    };
    match format {
        Format::Json => terminal::print_json(best),
        Format::Text => terminal::print(&(best.describe() + "\n")),
    }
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

    fn describe(&self) -> String {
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
