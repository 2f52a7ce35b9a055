//! A row of an experiment: a method, its agents and its deal, and the most that it can cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cases::{TaskSize, WorstCaseCache};
use super::worst_case::{Candidates, dearest_candidate, worst_case};
use super::{Cell, PlannedCost, Recording, VotePlan, WorstCase};
use crate::data::{Deal, Spread, TaskRow, icg};
use crate::diagnostic::{Code, Diagnostic, Span, count};
use crate::language::compile::{Body, Item, Method};
use crate::language::eval::{Deliberation, EvalError, Globals, MAX_MESSAGES, TaskContext};
use crate::language::value::{Agent, Model, Name, Tool, Value};
use crate::record::Shard;

/// A method whose plan depends on the task has a case for each, and they are mostly alike.
const MAX_CASES_KEPT: usize = 64;

pub struct Arm {
    pub name: Name,
    pub span: Span,
    /// Only an example while it has `candidates`.
    pub method: Value,
    /// What its method may be, while that waits for a fit. Such a row is planned, but never run.
    pub(super) candidates: Option<Candidates>,
    pub agents: Value,
    pub deal: Option<Deal>,
    /// `None` unless its transcripts were made by another tool.
    pub recording: Option<Arc<Recording>>,
    /// `None` unless a claim or an analysis compares it with the vote of its cost.
    pub vote: Option<Box<VotePlan>>,
    /// Those of its vote too.
    pub models: Vec<Arc<Model>>,
    /// Those that its agents may call.
    pub tools: Vec<Tool>,
    /// Over all its tasks and seeds.
    pub worst: PlannedCost,
    /// What rewrites, grading, scans and analyses may add to that.
    pub worst_extra: PlannedCost,
    /// Whether any of that is for the `rewrite` of an exposure.
    pub has_rewrites: bool,
    /// Whether any of it is for an analysis that asks the agents again.
    pub has_analysis_calls: bool,
    /// The most calls of the method alone on any one task.
    pub calls_per_task: f64,
    pub(super) dearest: DearestTrial,
    /// The most calls of each trial, extras included, by seed and then task. One entry stands for all.
    calls: Vec<f64>,
    /// The most questions for any task, if one number serves for all.
    asks: Option<usize>,
    /// Otherwise those for each task, by its address.
    asks_by_task: HashMap<usize, usize>,
    /// Whether a real model may see what an adversary made up.
    pub sees_adversary: bool,
    /// The scripted agents that a real model may see, each with an ask in which it does.
    pub scripted_seen: Vec<(Arc<Agent>, Span)>,
}

/// The most that any one of a row's trials can take.
#[derive(Clone, Copy, Default)]
pub(super) struct DearestTrial {
    /// With its extras.
    pub cost: PlannedCost,
    pub asks: f64,
    pub messages: f64,
}

impl Arm {
    pub fn new(name: Name, span: Span, method: Value, agents: Value, deal: Option<Deal>) -> Self {
        Self {
            name,
            span,
            method,
            candidates: None,
            agents,
            deal,
            recording: None,
            vote: None,
            models: Vec::new(),
            tools: Vec::new(),
            worst: PlannedCost::default(),
            worst_extra: PlannedCost::default(),
            has_rewrites: false,
            has_analysis_calls: false,
            calls_per_task: 0.0,
            dearest: DearestTrial::default(),
            calls: Vec::new(),
            asks: None,
            asks_by_task: HashMap::new(),
            sees_adversary: false,
            scripted_seen: Vec::new(),
        }
    }

    /// Lets it put so many questions on any task.
    pub(super) fn within(self, asks: usize) -> Self {
        Self { asks: Some(asks), ..self }
    }

    pub fn awaits_fit(&self) -> bool {
        self.candidates.is_some()
    }

    /// The method's declaration, with its `fidelity`, `source` and `deviations`.
    pub fn declaration<'a>(&self, globals: &'a Globals) -> Option<(&'a Item, &'a Method)> {
        let item = globals.program.item(self.method.as_closure()?.item);
        if let Body::Method(method) = &item.body { Some((item, method)) } else { None }
    }

    pub fn is_simulated(&self) -> bool {
        self.models.iter().any(|model| model.is_simulated())
    }

    /// The most calls for the task at `position` among those of the shard, under the seed at `seed`.
    pub fn most_calls(&self, repeat: usize, position: usize, cases: usize) -> f64 {
        self.calls.get(repeat * cases + position).or(self.calls.first()).copied().unwrap_or(0.0)
    }

    /// The method, ready to run on a task and held to its plan.
    pub fn begin(
        &self,
        globals: &Arc<Globals>,
        row: &TaskRow,
        seed: u64,
    ) -> Result<Deliberation, EvalError> {
        let (agents, context) = self.seat(globals, row, seed)?;
        if let Some(recording) = &self.recording {
            let begun = Deliberation::new(globals, &self.method, agents, context, self.span);
            return recording.replay(begun, self.span);
        }
        let planned = match self.asks.or_else(|| self.asks_by_task.get(&task_address(row)).copied())
        {
            Some(planned) => planned,
            None => {
                worst_case(globals, (&self.method, &agents, self.span), &context, true)?.asks
                    as usize
            }
        };
        Ok(Deliberation::new(globals, &self.method, agents, context, self.span).within(planned))
    }

    pub fn is_dealt(&self) -> bool {
        self.deal.is_some() || self.readers().is_some()
    }

    /// A task's irreducible communication gap, if this row is dealt evidence.
    pub fn gap(&self, globals: &Globals, row: &TaskRow, seed: u64) -> Option<usize> {
        if !self.is_dealt() {
            return None;
        }
        let (_, context) = self.seat(globals, row, seed).ok()?;
        let shards: Vec<_> = context.shards.into_iter().map(|(_, shard)| shard).collect();
        Some(icg(&row.gold.supporting, &shards))
    }

    fn readers(&self) -> Option<usize> {
        if let Value::Panel(panel) = &self.agents { panel.readers } else { None }
    }

    /// The agents for a task, each with its shard of the evidence.
    fn seat(
        &self,
        globals: &Globals,
        row: &TaskRow,
        seed: u64,
    ) -> Result<(Value, TaskContext), EvalError> {
        let mut context = TaskContext::new(&row.task, seed);
        let spread =
            if row.gold.assigned.is_some() { Spread::Assigned } else { Spread::PerAgent(1) };
        let default_deal = self.readers().map(|_| Deal { spread, distractors: 0, titles: false });
        let Some(deal) = self.deal.clone().or(default_deal) else {
            return Ok((self.agents.clone(), context));
        };
        let refuse = |message: String| Diagnostic::new(Code::Data, self.span, message);
        let shards = deal.deal(row, seed).map_err(refuse)?;
        let agents = globals.seated(&self.agents, shards.len())?;
        let holders = match (&agents, self.readers()) {
            (Value::Panel(panel), Some(group)) => &panel.agents[panel.groups[group].1.clone()],
            _ => agents.as_slice(),
        };
        if holders.len() < shards.len() {
            let shards = count(shards.len(), "shard");
            let agents = count(holders.len(), "agent");
            let error = refuse(format!(
                "the evidence of task `{}` is divided into {shards}, but this method has {agents}",
                row.task.id
            ));
            return Err(Box::new(
                error.help("write `reader[*]` in the panel, or use `shards(agents: N)`"),
            ));
        }
        let names = holders.iter().filter_map(Value::as_agent).map(|agent| agent.name.clone());
        context.shards = names.zip(shards).collect();
        context.titles = deal.titles;
        Ok((agents, context))
    }

    /// Works out the models that it may ask and the most that it can cost. Gives the different
    /// worst cases that it found.
    pub(super) fn bound(
        &mut self,
        cell: &Cell,
        scope: PlanScope,
    ) -> Result<Vec<Arc<WorstCase>>, EvalError> {
        let grid = cell.grid(scope.shard);
        let trials = grid.seeds.flat_map(|seed| {
            grid.tasks.clone().map(move |task| (cell.seeds[seed], cell.row(seed, task)))
        });
        self.bound_on(trials, cell, scope)
    }

    /// The same for these seeds and tasks.
    pub(super) fn bound_on<'r>(
        &mut self,
        trials: impl Iterator<Item = (u64, &'r TaskRow)>,
        cell: &Cell,
        scope: PlanScope,
    ) -> Result<Vec<Arc<WorstCase>>, EvalError> {
        let mut sized = Vec::new();
        for (place, (seed, row)) in trials.enumerate() {
            let size = if self.is_dealt() {
                let (_, context) = self.seat(&cell.globals, row, seed)?;
                TaskSize::of(&row.task, Some(&context))
            } else {
                TaskSize::of(&row.task, None)
            };
            sized.push((size, place, seed, row));
        }
        sized.sort_by_key(|(size, ..)| Reverse(size.bytes));
        let mut cases = WorstCaseCache::new(scope.is_coarse);
        let mut kept_cases = Vec::<Arc<WorstCase>>::new();
        let mut asks = Vec::with_capacity(sized.len());
        let mut vote_costs = HashMap::new();
        let mut idle_exposures = None::<Vec<Diagnostic>>;
        self.calls = vec![0.0; sized.len()];
        for (size, place, seed, row) in sized {
            let worst = match cases.find(&size, row) {
                Some(worst) => worst,
                None => {
                    let worst = Arc::new(self.plan(cell, row, seed, scope.has_data)?);
                    cases.keep(size, &worst);
                    self.include_case(&worst);
                    // An exposure that has work on some tasks may be idle on others.
                    idle_exposures.get_or_insert_with(|| worst.idle_exposures.clone()).retain(
                        |idle| worst.idle_exposures.iter().any(|too| too.place == idle.place),
                    );
                    self.calls_per_task = self.calls_per_task.max(worst.cost.calls);
                    self.has_rewrites |= worst.rewrites.calls > 0.0;
                    self.has_analysis_calls |= cell
                        .analysis_plans()
                        .any(|(setting, plan)| (plan.cost_per_trial)(setting, &worst).calls > 0.0);
                    let vote_cost = self.plan_vote(cell, row, seed, &worst)?;
                    vote_costs.insert(Arc::as_ptr(&worst), vote_cost);
                    let has_findings = !worst.findings.is_empty() || worst.sees_simulated.is_some();
                    let room = if has_findings { 2 * MAX_CASES_KEPT } else { MAX_CASES_KEPT };
                    if kept_cases.len() < room {
                        kept_cases.push(worst.clone());
                    }
                    worst
                }
            };
            let extra = self.extra_cost(cell, row, &worst) + vote_costs[&Arc::as_ptr(&worst)];
            self.worst = self.worst + worst.cost;
            self.worst_extra = self.worst_extra + extra;
            self.dearest = DearestTrial {
                cost: self.dearest.cost.max(worst.cost + extra),
                asks: self.dearest.asks.max(worst.asks),
                messages: self.dearest.messages.max(worst.messages),
            };
            self.calls[place] = worst.cost.calls + extra.calls;
            asks.push((task_address(row), worst.asks as usize));
        }
        if let Some(error) = idle_exposures.into_iter().flatten().next() {
            return Err(Box::new(error));
        }
        if self.calls.windows(2).all(|pair| pair[0] == pair[1]) {
            self.calls = self.calls.first().copied().into_iter().collect();
        }
        match asks.first() {
            // A question from elsewhere is planned when it comes.
            _ if !scope.has_data => {}
            Some((_, first)) if asks.iter().all(|(_, most)| most == first) => {
                self.asks = Some(*first)
            }
            _ => {
                // Of a task's seeds, the costliest comes last and stays.
                asks.sort_unstable();
                self.asks_by_task = asks.into_iter().collect();
            }
        }
        Ok(kept_cases)
    }

    /// Adds the models and tools of another row to its own.
    pub(super) fn include_arm(&mut self, other: &Self) {
        self.include_case(&WorstCase {
            models: other.models.clone(),
            sees_adversary: other.sees_adversary,
            scripted_seen: other.scripted_seen.clone(),
            ..WorstCase::default()
        });
        for tool in &other.tools {
            if !self.tools.contains(tool) {
                self.tools.push(tool.clone());
            }
        }
    }

    /// Lets it ask any number of questions, of any of its agents.
    pub(super) fn free_from_plan(&mut self) {
        self.asks = Some(usize::MAX);
        if self.models.is_empty() {
            let agents = self.agents.as_slice().iter().filter_map(Value::as_agent);
            self.models = agents.map(|agent| agent.model.clone()).collect();
        }
    }

    /// The most that drawing the vote of its cost can add to a trial. Notes the models that this asks.
    fn plan_vote(
        &mut self,
        cell: &Cell,
        row: &TaskRow,
        seed: u64,
        own: &WorstCase,
    ) -> Result<PlannedCost, EvalError> {
        let Some(vote) = &self.vote else { return Ok(PlannedCost::default()) };
        if let Some(ask) = own.unlabelled_opening {
            return Err(vote.unlabelled_opening(ask));
        }
        let plain = vote.plain_vote.plan(cell, row, seed, true)?;
        let Some(opening) = own.opening.as_ref().or(plain.opening.as_ref()) else {
            return Ok(PlannedCost::default());
        };
        let (agents, _) = self.seat(&cell.globals, row, seed)?;
        let cost = vote.cost(agents.as_slice(), opening)?;
        self.include_case(&plain);
        Ok(cost)
    }

    /// What rewrites, grading, an injection, scans and the analyses may add to one trial.
    fn extra_cost(&self, cell: &Cell, row: &TaskRow, worst: &WorstCase) -> PlannedCost {
        let mut extra = PlannedCost::default();
        if let Some(grader) = cell.grader.as_ref().filter(|grader| grader.applies_to(row)) {
            let program = &cell.globals.program;
            let grades_messages = cell.grades_messages && cell.is_up_to_grader(row);
            let of_messages = if grades_messages { worst.messages } else { 0.0 };
            // A vote decides on one of its samples, or abstains.
            let of_vote = self.vote.as_ref().map_or(0.0, |vote| vote.samples as f64 + 1.0);
            extra = grader.cost(program, row, worst).times(1.0 + of_messages + of_vote);
        }
        extra = extra + worst.rewrites;
        if cell.inject.is_some() {
            // The trial is first run and graded without the injection.
            extra = extra + (worst.cost + extra);
        }
        for scan in &cell.scans {
            extra = extra + scan.cost(&cell.globals.program, row, worst);
        }
        // An analysis that is listed twice shares its calls.
        let mut costs = BTreeMap::<_, PlannedCost>::new();
        for (setting, plan) in cell.analysis_plans() {
            let cost = costs.entry(setting.constructor).or_default();
            *cost = cost.max((plan.cost_per_trial)(setting, worst));
        }
        costs.into_values().fold(extra, |sum, cost| sum + cost)
    }

    pub(super) fn plan(
        &self,
        cell: &Cell,
        row: &TaskRow,
        seed: u64,
        has_data: bool,
    ) -> Result<WorstCase, EvalError> {
        if let Some(recording) = &self.recording {
            return Ok(recording.worst_case(&row.task));
        }
        let (agents, context) = self.seat(&cell.globals, row, seed)?;
        let globals = &cell.globals;
        let plan = |knows_task| match &self.candidates {
            Some(candidates) => {
                dearest_candidate(globals, (candidates, &agents, self.span), &context, knows_task)
            }
            None => worst_case(globals, (&self.method, &agents, self.span), &context, knows_task),
        };
        let planned = if has_data {
            plan(true)
        } else {
            // A blank task says nothing of what would fail on a real one.
            plan(false)
                .or_else(|_| plan(true).map(|worst| WorstCase { findings: Vec::new(), ..worst }))
        };
        let mut worst = planned?;
        if worst.cost.calls > MAX_MESSAGES as f64 {
            let message =
                format!("`{}` may make more than {MAX_MESSAGES} calls for one task", self.name);
            return Err(Box::new(
                Diagnostic::new(Code::Limit, self.span, message).help("use fewer agents or rounds"),
            ));
        }
        let task = if worst.read.is_empty() {
            String::new()
        } else {
            format!(", on task `{}`", row.task.id)
        };
        for finding in worst.findings.iter_mut().filter(|finding| finding.span() != Some(self.span))
        {
            finding.related.push((self.span, format!("in this row{task}")));
        }
        Ok(worst)
    }

    pub(super) fn include_case(&mut self, worst: &WorstCase) {
        for model in &worst.models {
            if !self.models.contains(model) {
                self.models.push(model.clone());
            }
        }
        for tool in worst.equipped.iter().flat_map(|agent| agent.usable_tools()) {
            if !self.tools.contains(tool) {
                self.tools.push(tool.clone());
            }
        }
        self.sees_adversary |= worst.sees_adversary;
        for seen in &worst.scripted_seen {
            if self.scripted_seen.iter().all(|(known, _)| *known != seen.0) {
                self.scripted_seen.push(seen.clone());
            }
        }
    }
}

/// Which tasks a row is bounded for, and how closely.
#[derive(Clone, Copy)]
pub(super) struct PlanScope {
    pub shard: Option<Shard>,
    pub has_data: bool,
    pub is_coarse: bool,
}

fn task_address(row: &TaskRow) -> usize {
    Arc::as_ptr(&row.task).addr()
}
