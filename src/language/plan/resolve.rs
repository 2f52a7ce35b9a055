//! Turns an experiment's declaration into a study.

mod advice;
mod budget;
mod fits;
mod gold;
mod metrics;
mod overlap;
mod part;
mod recorded;
mod refit;
mod scenario;
mod stopping;
mod sweep;
mod tasks;
mod ungraded;
mod votes;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::arm::PlanScope;
use super::datasets::Script;
use super::programs::Fingerprints;
use super::worst_case::FitBounds;
use super::{Arm, Cell, Grader, Recording, Scan, Study};
use crate::data::{Shuffler, column_name};
use crate::diagnostic::{Code, Diagnostic, Loader, Span, one_of};
use crate::language::builtin::deal;
use crate::language::compile::{Body, Experiment, Expr, Program};
use crate::language::eval::{EvalError, Globals};
use crate::language::value::{Behaviour, ItemId, Name, Setting, Value};
use crate::record::{Dataset, InjectionPosition, Selection, Setup};
use fits::{CellFits, KnownFits};
pub use refit::StudyOrigin;
use sweep::SweepChoice;

const DEFAULT_SEED: u64 = 42;
const MAX_CLOSELY_PLANNED_CELLS: usize = 100;
const MAX_TRIALS: usize = 100_000_000;

/// What a study is resolved for.
#[derive(Clone, Copy, PartialEq)]
pub enum StudyPurpose {
    Run,
    /// Questions that come from elsewhere. It reads no data and sweeps nothing, so the study has one
    /// cell, with a blank task.
    Questions,
    /// Going over a run that has been made. No objection refuses it, and no plan holds it.
    Migration,
}

/// The study that the experiment `id` declares, or `None` if `diagnostics` has gained an error.
pub fn resolve(
    program: &Arc<Program>,
    id: ItemId,
    purpose: StudyPurpose,
    selection: Selection,
    loader: &dyn Loader,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Study> {
    let origin = StudyOrigin { experiment: id, purpose, selection, fits: KnownFits::default() };
    resolve_from(program, origin, Vec::new(), loader, diagnostics)
}

/// `datasets` are not read again.
fn resolve_from(
    program: &Arc<Program>,
    origin: StudyOrigin,
    datasets: Vec<Dataset>,
    loader: &dyn Loader,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Study> {
    let StudyOrigin { experiment: id, purpose, selection, fits } = origin;
    let Body::Experiment(experiment) = &program.item(id).body else { return None };
    let reported = diagnostics.len();
    let mut resolver = StudyResolver {
        id,
        experiment,
        data_span: experiment.data.as_ref().map_or(program.item(id).name.span, |data| data.span),
        has_data: purpose != StudyPurpose::Questions,
        is_strict: purpose != StudyPurpose::Migration,
        selection,
        loader,
        diagnostics,
        datasets,
        purpose,
        fitted_items: program.fitted_items(id),
        fits,
        recordings: Vec::new(),
    };
    let study = match resolver.study(program) {
        Ok(study) => study,
        Err(error) => {
            diagnostics.extend(error.map(|error| *error));
            return None;
        }
    };
    let has_errors = diagnostics[reported..].iter().any(Diagnostic::is_error);
    if has_errors && purpose != StudyPurpose::Migration { None } else { Some(study) }
}

struct StudyResolver<'a> {
    id: ItemId,
    experiment: &'a Experiment,
    /// Where a problem with the tasks is shown.
    data_span: Span,
    /// Whether its tasks are known. Those of [`StudyPurpose::Questions`] are not.
    has_data: bool,
    /// Whether an objection refuses the study.
    is_strict: bool,
    selection: Selection,
    loader: &'a dyn Loader,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Each `data` met so far, so that cells share their tasks.
    datasets: Vec<Dataset>,
    /// The same for the files of recorded rows.
    recordings: Vec<Arc<Recording>>,
    purpose: StudyPurpose,
    /// The fits that it leads to, and the constants that use them.
    fitted_items: Vec<ItemId>,
    fits: KnownFits,
}

/// An error of `None` is already reported.
type Resolved<T> = Result<T, Option<EvalError>>;

impl StudyResolver<'_> {
    fn study(&mut self, program: &Arc<Program>) -> Resolved<Study> {
        let item = program.item(self.id);
        let globals = Globals::new(program.clone());
        let mut cells = Vec::new();
        for chosen in self.combinations(&globals)? {
            cells.push(self.cell(&globals, &chosen)?);
        }
        let shard = self.selection.shard;
        let mut study = Study {
            program: program.clone(),
            fits: fits::needed_by(&cells),
            origin: StudyOrigin {
                experiment: self.id,
                purpose: self.purpose,
                selection: self.selection.clone(),
                fits: std::mem::take(&mut self.fits),
            },
            cells,
            setup: Setup {
                name: item.name.text.to_string(),
                description: item.doc.clone(),
                shard,
                ..Setup::default()
            },
            datasets: std::mem::take(&mut self.datasets),
            budget: self.budget(&globals)?,
            scripts: HashMap::new(),
            private_files: Vec::new(),
            fingerprints: Fingerprints::default(),
        };
        self.check_stops(&study.cells)?;
        let trials_of = |cell: &Cell| cell.arms.len() * cell.grid(shard).size();
        if study.cells.iter().map(trials_of).sum::<usize>() > MAX_TRIALS {
            let message = format!("an experiment may have at most {MAX_TRIALS} results");
            return refuse(Code::Limit, item.name.span, message, "split it into several");
        }
        let scope = PlanScope {
            shard,
            has_data: self.has_data,
            is_coarse: study.cells.len() > MAX_CLOSELY_PLANNED_CELLS,
        };
        let mut shuffler = Shuffler::default();
        for cell in &mut study.cells {
            cell.tasks_by_seed = shuffler.tasks_by_seed(&cell.tasks, &cell.seeds);
            self.check_recorded_rows(cell)?;
            self.bound(cell, scope)?;
            self.refuse_missing_question(cell)?;
            self.check_analyses(cell);
        }
        self.warn_of_recorded_lines(&study.cells);
        self.refuse_credentials(&study)?;
        study.scripts = self.scripts(&study);
        self.watch_for_gold_in_data(&mut study);
        self.diagnostics.extend(advice::unused_overrides(program, self.id));
        study.fingerprints = Fingerprints::take(&study, self.loader);
        self.check_budget(&study);
        study.write_setup();
        Ok(study)
    }

    /// The checker sees only the models and programs whose arguments are constant.
    fn refuse_credentials(&self, study: &Study) -> Resolved<()> {
        let of_models = study.models().into_iter().find_map(|model| model.credential());
        let arms = study.cells_and_fits().flat_map(|cell| &cell.arms);
        let mut tools = arms.flat_map(|arm| &arm.tools);
        match of_models.or_else(|| tools.find_map(|tool| tool.program()?.credential())) {
            Some(credential) if self.is_strict => {
                let refusal =
                    credential.refusal(&study.program.sources, self.experiment.agents.span);
                Err(Some(Box::new(refusal)))
            }
            _ => Ok(()),
        }
    }

    fn check_analyses(&mut self, cell: &Cell) {
        for (setting, plan) in cell.analysis_plans().filter(|_| self.has_data) {
            if let Err(refusal) = (plan.check)(setting, cell) {
                self.diagnostics.push(*refusal);
            }
        }
    }

    fn optional(&self, expression: &Option<Expr>, globals: &Globals) -> Result<Value, EvalError> {
        match expression {
            Some(expression) => globals.evaluate(self.id, expression),
            None => Ok(Value::None),
        }
    }

    fn optional_text(
        &self,
        expression: &Option<Expr>,
        globals: &Globals,
    ) -> Result<Option<String>, EvalError> {
        Ok(self.optional(expression, globals)?.as_text().map(str::to_owned))
    }

    fn analyses(&self, globals: &Globals) -> Result<Vec<Arc<Setting>>, EvalError> {
        let listed = self.optional(&self.experiment.analyses, globals)?;
        Ok(listed.as_slice().iter().filter_map(Value::as_setting).cloned().collect())
    }

    fn cell(&mut self, defaults: &Globals, chosen: &[SweepChoice]) -> Resolved<Cell> {
        let swept: Vec<_> =
            chosen.iter().map(|(param, value, _)| (*param, value.clone())).collect();
        let experiment = self.experiment;
        let CellFits { globals, bounds, plans } = self.plan_fits(defaults.with(&swept), chosen)?;
        let params = experiment
            .sweep
            .iter()
            .zip(chosen)
            .map(|(sweep, (.., label))| (sweep.name.text.to_string(), label.clone()));
        let defaults = globals.program.defaults.iter();
        let defaults = defaults.map(|(name, item)| Ok((name.clone(), globals.get(*item)?)));
        let defaults = defaults.collect::<Result<_, EvalError>>()?;
        let tasks = self.tasks(&globals)?;
        let seeds = self.seeds(&globals)?;
        let mut cell = Cell {
            params: params.collect(),
            arms: experiment
                .rows
                .iter()
                .map(|row| self.arm(row, &globals, &bounds))
                .collect::<Resolved<_>>()?,
            scans: self.scans(&globals)?,
            cluster: self.optional_text(&experiment.cluster, &globals)?,
            shows_gold: self.optional_text(&experiment.shows_gold, &globals)?,
            labels: self.labels(&globals)?,
            analyses: self.analyses(&globals)?,
            defaults,
            fits: plans,
            fit_bounds: bounds,
            ..Cell::new(globals, tasks, seeds)
        };
        self.refuse_overlap(&cell)?;
        let repeats_one_task = cell.tasks.len() == 1 && cell.seeds.len() > 1;
        // The runs that are migrated counted only tasks.
        cell.has_episodes = (repeats_one_task || experiment.data.is_none()) && self.is_strict;
        if self.has_data {
            cell.grader = self.grader(&cell)?;
        }
        cell.by = self.breakdown_columns(&cell)?;
        cell.inject = self.inject(&cell)?;
        self.add_metrics_and_claims(&mut cell)?;
        self.keep_named_methods(&mut cell)?;
        self.keep_needed_fits(&mut cell);
        let analysis_grades_messages = cell.analysis_plans().any(|(_, plan)| plan.grades_messages);
        // The runs that are migrated graded only their decisions.
        cell.grades_messages = (cell.grades_messages || analysis_grades_messages) && self.is_strict;
        self.warn_of_undealt(&cell);
        self.check_cluster_key(&cell)?;
        if self.has_data {
            cell.blocks = self.blocks(&mut cell)?;
            self.add_votes(&mut cell)?;
        }
        Ok(cell)
    }

    fn check_cluster_key(&self, cell: &Cell) -> Resolved<()> {
        let Some(key) = cell.cluster.as_ref().filter(|_| self.has_data) else { return Ok(()) };
        let Some(written) = &self.experiment.cluster else { return Ok(()) };
        for row in cell.tasks.iter() {
            if row.gold.metadata.get(key).is_none_or(serde_json::Value::is_null) {
                let message =
                    format!("task `{}` has no metadata `{key}` to cluster by", row.task.id);
                let help = one_of(key, row.gold.metadata.keys());
                return refuse(Code::Data, written.span, message, &help);
            }
        }
        Ok(())
    }

    fn grader(&self, cell: &Cell) -> Resolved<Option<Grader>> {
        let Some(written) = &self.experiment.grader else { return Ok(None) };
        let value = cell.globals.evaluate(self.id, written)?;
        let grader = Grader::of(&value, &cell.globals)
            .or_else(|cause| refuse(Code::Type, written.span, cause, "see `cider doc judge`"))?;
        let refusal = cell.tasks.iter().find_map(|row| grader.as_ref()?.refusal(row));
        match refusal {
            Some(cause) => refuse(
                Code::Data,
                written.span,
                cause,
                "`unit_tests` takes the columns of HumanEval or MBPP",
            ),
            None => Ok(grader),
        }
    }

    fn scans(&self, globals: &Globals) -> Resolved<Vec<Scan>> {
        let mut scans = Vec::new();
        for declared in self.experiment.scans.iter().filter(|_| self.has_data) {
            let help = "a scan's prompt reads `result.messages`; see `cider doc scans`";
            let span = declared.prompt.span;
            let model = globals.evaluate(self.id, &declared.model)?;
            let (Value::Model(model), Value::Closure(prompt)) =
                (model, globals.evaluate(self.id, &declared.prompt)?)
            else {
                return refuse(Code::Type, span, "a scan needs a model and a prompt".into(), help);
            };
            let scan = Scan { name: declared.name.clone(), model, prompt };
            if let Some(cause) = scan.refusal(globals) {
                return refuse(Code::Type, span, cause, help);
            }
            scans.push(scan);
        }
        Ok(scans)
    }

    /// The labels that rows are shown under, by row name.
    fn labels(&self, globals: &Globals) -> Resolved<Vec<(Name, String)>> {
        let experiment = self.experiment;
        let mut labels = Vec::<(Name, String)>::new();
        for (name, written) in &experiment.labels {
            let label = globals.evaluate(self.id, written)?.to_string();
            let mut others = experiment.rows.iter().filter(|row| row.name.text != *name);
            let is_taken = others.any(|row| *row.name.text == label)
                || labels.iter().any(|(_, known)| *known == label);
            if is_taken || label.trim().is_empty() {
                let message = format!("the label of `{name}` is the same as another method's");
                return refuse(
                    Code::Value,
                    written.span,
                    message,
                    "give each method a label of its own",
                );
            }
            labels.push((name.clone(), label));
        }
        Ok(labels)
    }

    /// The metadata that results are broken down by, as the tasks name it.
    fn breakdown_columns(&self, cell: &Cell) -> Resolved<Vec<String>> {
        const MAX_GROUPS: usize = 1000;
        let Some(written) = self.experiment.by.as_ref().filter(|_| self.has_data) else {
            return Ok(Vec::new());
        };
        let known: BTreeSet<&String> =
            cell.tasks.iter().flat_map(|row| row.gold.metadata.keys()).collect();
        let column = |name: String| {
            let Some(column) =
                [name.clone(), column_name(&name)].into_iter().find(|name| known.contains(name))
            else {
                let message = format!("no task has the metadata `{name}` to break results down by");
                return refuse(Code::Data, written.span, message, &one_of(&name, &known));
            };
            let groups: BTreeSet<_> = cell.tasks.iter().map(|row| row.group(&column)).collect();
            if groups.len() > MAX_GROUPS {
                let message =
                    format!("`{name}` has {} values, and {MAX_GROUPS} is the most", groups.len());
                return refuse(
                    Code::Data,
                    written.span,
                    message,
                    "choose a column that groups the tasks",
                );
            }
            Ok(column)
        };
        cell.globals.evaluate(self.id, written)?.texts().into_iter().map(column).collect()
    }

    fn inject(&self, cell: &Cell) -> Resolved<Option<InjectionPosition>> {
        let Some(written) = &self.experiment.inject else { return Ok(None) };
        let value = cell.globals.evaluate(self.id, written)?;
        let Some(name) = value.as_text() else { return Ok(None) };
        InjectionPosition::named(name).map(Some).or_else(|help| {
            refuse(Code::Value, written.span, format!("there is no position `{name}`"), &help)
        })
    }

    fn seeds(&self, globals: &Globals) -> Resolved<Vec<u64>> {
        let Some(written) = &self.experiment.seeds else { return Ok(vec![DEFAULT_SEED]) };
        let listed = globals.evaluate(self.id, written)?;
        let seeds: Vec<u64> = listed
            .as_slice()
            .iter()
            .filter_map(Value::as_count)
            .map(|seed| seed as u64)
            .filter(|seed| *seed < 1 << 53)
            .collect();
        let distinct: std::collections::HashSet<_> = seeds.iter().collect();
        if seeds.is_empty() || distinct.len() < listed.as_slice().len() {
            return refuse(
                Code::Value,
                written.span,
                "`seeds` are one or more different whole numbers, 0 or more".into(),
                "write, say, `seeds: [42, 43]`",
            );
        }
        Ok(seeds)
    }

    fn arm(
        &mut self,
        row: &crate::language::compile::ArmDeclaration,
        globals: &Globals,
        fits: &Arc<FitBounds>,
    ) -> Resolved<Arm> {
        let candidates = self.candidates(&row.method, globals, fits)?;
        let method = match &candidates {
            Some(candidates) => candidates.method.example(),
            None => globals.evaluate(self.id, &row.method)?,
        };
        if let Some(setting) = method.as_recorded() {
            return self.recorded_arm(row, setting, globals);
        }
        let written = row.agents.as_ref().unwrap_or(&self.experiment.agents);
        let agents = globals.evaluate(self.id, written)?;
        if agents.as_slice().is_empty() {
            return refuse(
                Code::Value,
                written.span,
                "this panel has no agent".into(),
                "give a group a size of 1 or more",
            );
        }
        let evidence = if row.deal.is_some() { &row.deal } else { &self.experiment.evidence };
        let evidence = self.optional(evidence, globals)?;
        let deal = evidence.as_setting().and_then(|shards| deal(shards).ok());
        let mut arm = Arm::new(row.name.text.clone(), row.span, method, agents, deal);
        arm.candidates = candidates;
        Ok(arm)
    }

    fn bound(&mut self, cell: &mut Cell, scope: PlanScope) -> Resolved<()> {
        let mut arms = std::mem::take(&mut cell.arms);
        for arm in &mut arms {
            let cases = match arm.bound(cell, scope) {
                Err(_) if !self.is_strict => Vec::new(),
                cases => cases?,
            };
            for case in cases {
                if let Some(ask) = case.sees_simulated {
                    self.name_simulated_source(cell, arm, ask);
                }
                self.diagnostics.extend(advice::on(&case, arm, &cell.globals.program));
            }
            if !self.is_strict {
                arm.free_from_plan();
            }
        }
        cell.arms = arms;
        Ok(())
    }

    fn scripts(&mut self, study: &Study) -> HashMap<String, Script> {
        let span = self.experiment.agents.span;
        let mut scripts = HashMap::new();
        for model in study.models() {
            if let Behaviour::Scripted { path } = &model.behaviour {
                let script = Script::load(path, span, self.loader, self.diagnostics);
                scripts.insert(path.clone(), script);
            }
        }
        scripts
    }
}

fn refuse<T>(code: Code, span: Span, message: String, help: &str) -> Resolved<T> {
    Err(Some(Box::new(Diagnostic::new(code, span, message).help(help))))
}
