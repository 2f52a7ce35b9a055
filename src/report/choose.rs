//! The most accurate method of a finished run that fits a budget per task, on the tasks that all
//! methods finished.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::graded_outlines;
use crate::data::{plain_text, unit_numbers};
use crate::diagnostic::{Console, Error, count, one_of};
use crate::record::{CellSetup, Estimate, Event, Outline, Override, Params, Setup, StoredRun};
use crate::stats::{Interval, Sample, UnitKind};

/// Keeps a mean that equals the budget from being rounded over it.
const ROUNDING: f64 = 1e-9;

/// What to choose among, and within which budget per task.
pub struct ChoiceRequest {
    pub max_usd: Option<f64>,
    pub max_calls: Option<f64>,
    /// All, if it is empty.
    pub methods: Vec<String>,
    /// Only the cells with these swept values.
    pub swept: Vec<Override>,
}

/// One method in one cell. Costs are means per task.
#[derive(Clone, Serialize)]
pub struct MethodChoice<'a> {
    method: &'a str,
    params: &'a Params,
    results: usize,
    accuracy: f64,
    accuracy_low: Option<f64>,
    accuracy_high: Option<f64>,
    calls: f64,
    usd: Option<f64>,
    simulated: bool,
    /// Whether the run was free to stop early.
    descriptive: bool,
}

pub fn choose<'a>(
    run: &'a StoredRun,
    request: &ChoiceRequest,
    console: &impl Console,
) -> Result<MethodChoice<'a>, Error> {
    let setup = &run.setup;
    request.check_methods(setup)?;
    let candidates = request.candidates(setup, console)?;
    let cells = request.cells(setup)?;
    let mut results_by_method = BTreeMap::<_, Vec<_>>::new();
    let method_of = |outline: &Outline| (&setup.locate(outline.trial).1.name, outline.trial.cell);
    for outline in graded_outlines(run, console)? {
        if cells.contains(&outline.trial.cell) {
            results_by_method.entry(method_of(outline)).or_default().push(outline);
        }
    }
    let task_and_seed = |outline: &Outline| {
        let (cell, _, row) = setup.locate(outline.trial);
        (&row.task.dataset, &row.task.id, cell.seeds[outline.trial.seed])
    };
    // A method that fails on hard tasks would win on the easy ones that it has left.
    let failed = run.outlines().filter(|outline| outline.has(Event::Failed));
    let failed = failed.filter(|outline| results_by_method.contains_key(&method_of(outline)));
    let left_out: HashSet<_> = failed.map(task_and_seed).collect();
    let mut choices = Vec::new();
    let mut fitting = Vec::new();
    for ((method, _), mut results) in results_by_method {
        results.retain(|outline| !left_out.contains(&task_and_seed(outline)));
        let choice = MethodChoice::of(run, &results).filter(|_| candidates.contains(&method));
        let Some(choice) = choice else { continue };
        if is_within(choice.usd, request.max_usd)
            && is_within(Some(choice.calls), request.max_calls)
        {
            fitting.push(results);
        }
        choices.push(choice);
    }
    if choices.is_empty() {
        return Err(Error::wrong("no task was finished by every method")
            .help("run the experiment again, to retry those that failed"));
    }
    best_of(run, fitting).ok_or_else(|| {
        let costs: Vec<_> = choices.iter().map(MethodChoice::describe).collect();
        Error::wrong("no method fits this budget")
            .help(format!("the run has\n{}", costs.join("\n")))
    })
}

/// Each of `methods` is one method's results. Under `stop` some end sooner than others, and such a method
/// must be the best on the tasks that it ran. If it is not, the others are compared on theirs.
fn best_of<'a>(run: &'a StoredRun, mut methods: Vec<Vec<&Outline>>) -> Option<MethodChoice<'a>> {
    let cell_of = |result: &Outline| &run.setup.cells[result.trial.cell];
    let cases_of = |results: &[&Outline]| cell_of(results[0]).cases_of_arm(results[0].trial.arm);
    loop {
        let shared_cases = methods.iter().map(|results| cases_of(results)).min()?;
        let mut ranked = Vec::new();
        for results in &methods {
            let mut shared = results.clone();
            shared.retain(|result| cell_of(result).case_of(result.trial) < shared_cases);
            ranked.extend(MethodChoice::of(run, &shared).map(|choice| (choice.rank(), results)));
        }
        let best =
            ranked.into_iter().reduce(|best, next| if next.0 < best.0 { next } else { best });
        if let Some((_, results)) = best.filter(|(_, results)| cases_of(results) == shared_cases) {
            return MethodChoice::of(run, results);
        }
        methods.retain(|results| cases_of(results) > shared_cases);
    }
}

impl ChoiceRequest {
    fn check_methods(&self, setup: &Setup) -> Result<(), Error> {
        let cell = setup.first_cell();
        let Some(unknown) = self.methods.iter().find(|name| cell.arm_named(name).is_none()) else {
            return Ok(());
        };
        let known = cell.arms.iter().map(|arm| &arm.name);
        Err(Error::wrong(format!("this run has no method `{unknown}`"))
            .help(one_of(unknown, known)))
    }

    /// The methods to choose among. A recorded row would pass for one that costs nothing.
    fn candidates<'a>(
        &self,
        setup: &'a Setup,
        console: &impl Console,
    ) -> Result<Vec<&'a String>, Error> {
        let arms = setup.first_cell().arms.iter();
        let named = arms.filter(|arm| self.methods.is_empty() || self.methods.contains(&arm.name));
        let (recorded, runnable): (Vec<_>, Vec<_>) =
            named.partition(|arm| arm.recorded_in.is_some());
        for arm in recorded {
            console.warning(&format!(
                "left out `{}`, which is recorded and has no known cost",
                arm.name
            ));
        }
        if runnable.is_empty() {
            return Err(Error::wrong("there is no method to choose that can be run"));
        }
        Ok(runnable.into_iter().map(|arm| &arm.name).collect())
    }

    /// The cells to choose among. They must have the same tasks, or the easiest data would win.
    fn cells(&self, setup: &Setup) -> Result<BTreeSet<usize>, Error> {
        let is_wanted = |cell: &CellSetup| {
            let has = |(name, value): &Override| {
                cell.params.get(name).is_some_and(|own| plain_text(own) == *value)
            };
            self.swept.iter().all(has)
        };
        let cells: BTreeSet<_> =
            (0..setup.cells.len()).filter(|cell| is_wanted(&setup.cells[*cell])).collect();
        let Some(first) = cells.first().map(|cell| &setup.cells[*cell]) else {
            let labels: Vec<_> = setup.cells.iter().map(|cell| cell.label()).collect();
            let help = match labels.concat().as_str() {
                "" => "it sweeps nothing, so leave out `--set`".into(),
                _ => format!("its cells are\n{}", labels.join("\n")),
            };
            return Err(Error::wrong("no cell of this run has these values").help(help));
        };
        let questions_of = |cell: &CellSetup| -> BTreeSet<_> {
            cell.tasks.iter().map(|row| (row.task.id.clone(), row.task.question.clone())).collect()
        };
        let questions = questions_of(first);
        let has_other_tasks = |cell: &&CellSetup| {
            cell.tasks.as_ptr() != first.tasks.as_ptr() && questions_of(cell) != questions
        };
        let Some(other) = cells.iter().map(|cell| &*setup.cells[*cell]).find(has_other_tasks)
        else {
            return Ok(cells);
        };
        let differing =
            first.params.iter().filter(|(name, value)| other.params.get(*name) != Some(value));
        let options: Vec<_> =
            differing.map(|(name, value)| format!("--set {name}={}", plain_text(value))).collect();
        Err(Error::wrong(
            "the cells of this run have different tasks, so their accuracies cannot be ranked",
        )
        .help(format!("choose within one dataset, as in `{}`", options.join(" "))))
    }
}

/// An unknown cost fits no budget.
fn is_within(cost: Option<f64>, budget: Option<f64>) -> bool {
    budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ROUNDING)))
}

/// That of one method's `results`. It is the report's, unless another cell's failures took some away.
fn accuracy_of(run: &StoredRun, results: &[&Outline]) -> Option<Estimate> {
    let trial = results.first()?.trial;
    let cell = &run.setup.cells[trial.cell];
    let mut rows = run.figures.as_ref()?.cells[trial.cell].overall();
    if let Some(row) = rows.find(|row| row.arm == trial.arm)
        && cell
            .report_metric("accuracy")
            .is_some_and(|metric| row.results_with(metric) == results.len())
    {
        return Some(row.accuracy(cell));
    }
    let units = unit_numbers(&Vec::from_iter(cell.tasks.iter()), cell.cluster.as_deref());
    let term =
        |result: &&Outline| (units[result.trial.task], f64::from(result.has(Event::Right)), 1.0);
    let kind = UnitKind::of(&units, cell.cluster.is_some());
    let sample = Sample::new(results.iter().map(term), Some(Interval::SHARE), kind)?;
    Some(Estimate::with_interval(sample.mean, sample.interval().ok()))
}

impl<'a> MethodChoice<'a> {
    fn of(run: &'a StoredRun, results: &[&Outline]) -> Option<Self> {
        let (cell, arm, _) = run.setup.locate(results.first()?.trial);
        let total = results.len() as f64;
        let accuracy = accuracy_of(run, results)?;
        let calls: f64 = results.iter().map(|result| result.calls as f64).sum();
        let usd: Option<f64> = results.iter().map(|result| result.usd).sum();
        Some(Self {
            method: &arm.name,
            params: &cell.params,
            results: results.len(),
            accuracy: accuracy.value,
            accuracy_low: accuracy.low,
            accuracy_high: accuracy.high,
            calls: calls / total,
            usd: usd.map(|usd| usd / total),
            simulated: run.setup.is_simulated(),
            descriptive: run.setup.may_stop_early(),
        })
    }

    /// Lower is better: by accuracy, then by cost.
    fn rank(&self) -> [f64; 3] {
        let right = (self.accuracy * self.results as f64).round();
        [-right / self.results as f64, self.usd.unwrap_or(f64::INFINITY), self.calls]
    }

    pub fn describe(&self) -> String {
        let Self { method, calls, .. } = self;
        let cell: String =
            self.params.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let accuracy =
            Estimate { value: self.accuracy, low: self.accuracy_low, high: self.accuracy_high };
        let mark = if self.descriptive { " (descriptive)" } else { "" };
        let usd = self.usd.map_or("an unknown price".into(), |usd| format!("${usd:.6}"));
        let results =
            count(self.results, if self.simulated { "simulated result" } else { "result" });
        format!(
            "{method}{cell}: accuracy {}{mark} over {results}; {calls:.1} calls and {usd} per task",
            accuracy.text()
        )
    }
}
