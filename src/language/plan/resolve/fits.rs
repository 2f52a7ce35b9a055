//! Plans the fits of a cell. Until a fit is worked out, a stand-in takes the place of its value.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::metrics::grades_messages;
use super::sweep::SweepChoice;
use super::tasks::undealt_evidence;
use super::{Resolved, StudyResolver, advice, refuse};
use crate::data::{Shuffler, TaskRow};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::builtin::deal;
use crate::language::compile::{Body, Expr, Fit, Program};
use crate::language::eval::{EvalError, Globals};
use crate::language::plan::arm::PlanScope;
use crate::language::plan::bound::Bound;
use crate::language::plan::fit::own_context;
use crate::language::plan::worst_case::{
    Candidates, FitBounds, PlannedTrial, TrialBound, bound_of_constant, stand_in_for_fit,
    worst_case_of_fit,
};
use crate::language::plan::{Arm, Cell, FitPlan};
use crate::language::value::{ItemId, Type, Value};

/// A fit holds the results of all its trials in memory.
const MAX_RESULTS: f64 = 1_000_000.0;

/// The fits of a whole study.
#[derive(Clone, Default)]
pub struct KnownFits {
    /// By the fit, and the swept values that it depends on.
    plans: HashMap<(ItemId, String), Arc<FitPlan>>,
    /// Those that are worked out, by the numbers of their plans.
    pub values: HashMap<usize, Value>,
    /// The addresses of a fit's tasks and of an experiment's that share none.
    pub disjoint: HashSet<[usize; 2]>,
}

pub struct CellFits {
    /// With the value of each fit, or a stand-in for it.
    pub globals: Arc<Globals>,
    pub bounds: Arc<FitBounds>,
    pub plans: Vec<Arc<FitPlan>>,
}

/// What is found while the trials of one fit are planned.
struct TrialPlanner<'a> {
    cell: &'a Cell,
    /// Stands for all the trials.
    arm: Arm,
    asks_per_task: f64,
    advice: Vec<Diagnostic>,
    sees_simulated: Option<Span>,
}

impl StudyResolver<'_> {
    pub(super) fn plan_fits(
        &mut self,
        globals: Globals,
        chosen: &[SweepChoice],
    ) -> Resolved<CellFits> {
        let program = globals.program.clone();
        let mut fits =
            CellFits { globals: Arc::new(globals), bounds: Arc::default(), plans: Vec::new() };
        for id in self.fitted_items.clone() {
            match &program.item(id).body {
                Body::Fit(fit) => self.add_fit(id, fit, chosen, &mut fits)?,
                Body::Constant { value, replacement, .. }
                    if awaits(&program, [id], &fits.bounds) =>
                {
                    let value = replacement.as_ref().unwrap_or(value);
                    let bound = bound_of_constant(&fits.globals, &fits.bounds, id, value)?;
                    Arc::make_mut(&mut fits.bounds).insert(id, bound);
                }
                _ => {}
            }
        }
        Ok(fits)
    }

    fn add_fit(
        &mut self,
        id: ItemId,
        fit: &Fit,
        chosen: &[SweepChoice],
        fits: &mut CellFits,
    ) -> Resolved<()> {
        let key = (id, self.swept_for(id, &fits.globals.program, chosen));
        let plan = match self.fits.plans.get(&key) {
            Some(plan) => plan.clone(),
            None => Arc::new(self.plan_fit(id, fit, fits)?),
        };
        let value = match self.fits.values.get(&plan.number) {
            Some(value) => value.clone(),
            None => {
                Arc::make_mut(&mut fits.bounds).insert(id, plan.value.clone());
                plan.value.example()
            }
        };
        fits.globals = Arc::new(fits.globals.with(&[(id, value)]));
        fits.plans.push(plan.clone());
        self.fits.plans.insert(key, plan);
        Ok(())
    }

    /// Those of the `chosen` values that can change a fit, as text.
    fn swept_for(&self, fit: ItemId, program: &Program, chosen: &[SweepChoice]) -> String {
        let experiment = self.experiment;
        let named_by = |written: &Expr| program.item(self.id).uses_within(written.span);
        let settings = [&experiment.grader, &experiment.seeds, &experiment.evidence];
        let mut used =
            program.reachable(settings.into_iter().flatten().flat_map(named_by).chain([fit]));
        // The values of one swept `param` may use another.
        for _ in &experiment.sweep {
            let swept = experiment.sweep.iter().filter(|sweep| used.contains(&sweep.param));
            let behind = program.reachable(swept.flat_map(|sweep| named_by(&sweep.values)));
            used.extend(behind);
        }
        let labels = chosen.iter().filter(|(param, ..)| used.contains(param));
        json!(labels.map(|(.., label)| label).collect::<Vec<_>>()).to_string()
    }

    fn plan_fit(&mut self, id: ItemId, fit: &Fit, earlier: &CellFits) -> Resolved<FitPlan> {
        let globals = &earlier.globals;
        let name = &globals.program.item(id).name;
        let mut cell = self.cell_of_fit(id, fit, earlier)?;
        let evidence = self.optional(&self.experiment.evidence, globals)?;
        let deal = evidence.as_setting().and_then(|shards| deal(shards).ok());
        let planner = RefCell::new(TrialPlanner {
            cell: &cell,
            arm: Arm::new(name.text.clone(), name.span, Value::None, Value::None, deal),
            asks_per_task: 0.0,
            advice: Vec::new(),
            sees_simulated: None,
        });
        let context = own_context(&name.text, cell.seeds[0]);
        let plan_trial = |trial: &TrialBound| planner.borrow_mut().plan(trial);
        let given = (id, fit, cell.tasks_with_gold());
        let worst = worst_case_of_fit(globals, &earlier.bounds, given, &context, &plan_trial)?;
        if worst.results > MAX_RESULTS {
            let message = format!("the trials of a fit may have at most {MAX_RESULTS} results");
            return refuse(Code::Limit, name.span, message, "try fewer methods, or fewer tasks");
        }

        let TrialPlanner { mut arm, asks_per_task, advice, sees_simulated, .. } =
            planner.into_inner();
        arm.include_case(&worst.own);
        arm.worst = worst.own.cost + worst.own.rewrites + worst.trials;
        self.diagnostics.extend(advice);
        self.diagnostics.extend(advice::on(&worst.own, &arm, &globals.program));
        if let Some(ask) = sees_simulated {
            self.name_simulated_source(&mut cell, &arm, ask);
        }
        let kind = globals.program.fit_types.get(&id).unwrap_or(&Type::Any);
        let value = stand_in_for_fit(&worst.value, kind, longest_reply(&arm));
        cell.arms.push(arm);
        Ok(FitPlan {
            number: self.fits.plans.len(),
            item: id,
            cell,
            results: worst.results as usize,
            own_asks: worst.own.asks as usize,
            asks_per_task: asks_per_task as usize,
            value,
        })
    }

    /// The fit's tasks under the experiment's first seed and grader. It has no arm yet.
    fn cell_of_fit(&mut self, id: ItemId, fit: &Fit, earlier: &CellFits) -> Resolved<Cell> {
        let globals = &earlier.globals;
        let program = &globals.program;
        let tasks = self.tasks_of_fit(&globals.evaluate(id, &fit.data)?, fit.data.span, globals)?;
        let seeds = self.seeds(globals)?[..1].to_vec();
        let used = program.reachable([id]);
        let mut metrics =
            used.iter().filter(|id| matches!(program.item(**id).body, Body::Metric(_)));
        let mut cell = Cell {
            fits: earlier.plans.iter().filter(|plan| used.contains(&plan.item)).cloned().collect(),
            fit_bounds: earlier.bounds.clone(),
            tasks_by_seed: Shuffler::default().tasks_by_seed(&tasks, &seeds),
            grades_messages: metrics.any(|metric| grades_messages(program, *metric)),
            shows_gold: self.optional_text(&self.experiment.shows_gold, globals)?,
            ..Cell::new(globals.clone(), tasks, seeds)
        };
        cell.grader = self.grader(&cell)?;
        Ok(cell)
    }

    /// What a row's method may be. `None` unless it waits for a fit.
    pub(super) fn candidates(
        &self,
        method: &Expr,
        globals: &Globals,
        fits: &Arc<FitBounds>,
    ) -> Resolved<Option<Candidates>> {
        let program = &globals.program;
        if !awaits(program, program.item(self.id).uses_within(method.span), fits) {
            return Ok(None);
        }
        let method = bound_of_constant(globals, fits, self.id, method)?;
        Ok(Some(Candidates { method, agents: None, fits: fits.clone() }))
    }

    /// Leaves out the fits that only the rows which `--method` left out would use.
    pub(super) fn keep_needed_fits(&self, cell: &mut Cell) {
        if cell.fits.is_empty() {
            return;
        }
        let program = &cell.globals.program;
        let rows = self.experiment.rows.iter();
        let left_out: Vec<_> =
            rows.filter(|row| cell.arm_named(&row.name.text).is_none()).collect();
        let is_left_out = |place: &Span| {
            left_out.iter().any(|row| row.span.range().contains(&place.range().start))
        };
        let used = program.item(self.id).uses.iter().filter(|(_, place)| !is_left_out(place));
        let needed = program.fits_behind(used.map(|(item, _)| *item));
        cell.fits.retain(|plan| needed.contains(&plan.item));
    }
}

/// The fits of all cells, each once, and each after those that it uses.
pub fn needed_by(cells: &[Cell]) -> Vec<Arc<FitPlan>> {
    let plans = cells.iter().flat_map(|cell| &cell.fits);
    let by_number: BTreeMap<_, _> = plans.map(|plan| (plan.number, plan.clone())).collect();
    by_number.into_values().collect()
}

/// Whether `roots` lead to a fit that has no value yet.
fn awaits(program: &Program, roots: impl IntoIterator<Item = ItemId>, fits: &FitBounds) -> bool {
    !fits.is_empty() && program.fits_behind(roots).iter().any(|fit| fits.contains_key(fit))
}

fn longest_reply(arm: &Arm) -> f64 {
    arm.models.iter().map(|model| f64::from(model.max_tokens)).fold(0.0, f64::max)
}

impl TrialPlanner<'_> {
    fn plan(&mut self, trial: &TrialBound) -> Result<PlannedTrial, EvalError> {
        let cell = self.cell;
        let mut arm = self.arm_of(trial);
        let known_tasks = trial.tasks.known().map(Value::as_slice);
        let rows: Vec<&TaskRow> = match known_tasks {
            Some(tasks) => tasks.iter().filter_map(Value::as_graded).collect(),
            // They may be any of its own, or of a fit that it uses.
            None => {
                let earlier = cell.fits.iter().flat_map(|plan| plan.cell.first_askings());
                cell.first_askings().chain(earlier).collect()
            }
        };
        let scope = PlanScope { shard: None, has_data: true, is_coarse: false };
        for case in arm.bound_on(rows.into_iter().map(|row| (cell.seeds[0], row)), cell, scope)? {
            self.advice.extend(advice::on(&case, &arm, &cell.globals.program));
            self.sees_simulated = self.sees_simulated.or(case.sees_simulated);
        }
        if !arm.is_dealt() {
            self.advice.extend(undealt_evidence(&cell.tasks, trial.span));
        }
        self.arm.include_arm(&arm);
        self.asks_per_task = self.asks_per_task.max(arm.dearest.asks);
        let cost = match known_tasks {
            Some(_) => arm.worst + arm.worst_extra,
            None => arm.dearest.cost.times(trial.tasks.length()),
        };
        Ok(PlannedTrial { cost, messages: arm.dearest.messages, reply_tokens: longest_reply(&arm) })
    }

    fn arm_of(&self, trial: &TrialBound) -> Arm {
        let TrialBound { method, agents, span, .. } = *trial;
        let name = self.arm.name.clone();
        let mut arm =
            Arm::new(name, span, method.example(), agents.example(), self.arm.deal.clone());
        arm.candidates = Some(Candidates {
            method: method.clone(),
            agents: (!matches!(agents, Bound::Known(_))).then(|| agents.clone()),
            fits: self.cell.fit_bounds.clone(),
        });
        arm
    }
}
