//! Makes the calls of one fit: its trials and its own asks. Its code waits for each in turn, and the
//! tasks of a trial run side by side.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{FutureExt, StreamExt, stream};
use tokio::runtime::Handle;

use super::FitResults;
use super::stop::FitStop;
use crate::data::{Gold, TaskRow};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::{
    FitHost, FittedValue, Globals, Question, TaskContext, TrialRequest, TrialResult,
};
use crate::language::plan::{Arm, FitPlan, as_written};
use crate::measure::{Outcome, result_value};
use crate::models::{AskError, AskMode, Asker};
use crate::record::{Cost, FitRecord, FitTrial, RunBill, Trial, TroubleCounts};
use crate::run::Runner;
use crate::run::grader::TrialGrader;
use crate::run::recording::{recorded_with_rewrites, side_calls};
use crate::stats::mean;

/// An outcome has a place in the run, which one of a fit does not use.
const NO_PLACE: Trial = Trial { cell: 0, seed: 0, arm: 0, task: 0 };

pub struct Fitter<'a> {
    runner: &'a Runner,
    plan: &'a FitPlan,
    /// With the values of the fits that it uses.
    globals: Arc<Globals>,
    mode: AskMode<'a>,
    done: &'a AtomicU64,
    results: RefCell<&'a mut FitResults>,
    log: RefCell<FitLog>,
    stop: RefCell<Option<Box<FitStop>>>,
}

/// What one fit has done so far.
pub struct FitLog {
    pub trials: Vec<FitTrial>,
    pub cost: Cost,
    pub bill: RunBill,
    pub trouble: TroubleCounts,
}

impl<'a> Fitter<'a> {
    pub fn new(
        runner: &'a Runner,
        plan: &'a FitPlan,
        mode: AskMode<'a>,
        done: &'a AtomicU64,
        results: &'a mut FitResults,
    ) -> Self {
        let value_of =
            |used: &Arc<FitPlan>| Some((used.item, results.values.get(&used.number)?.clone()));
        let used: Vec<_> = plan.cell.fits.iter().filter_map(value_of).collect();
        let log = FitLog {
            trials: Vec::new(),
            cost: Cost::sum([]),
            bill: RunBill::default(),
            trouble: TroubleCounts::default(),
        };
        Self {
            runner,
            plan,
            globals: Arc::new(plan.cell.globals.with(&used)),
            mode,
            done,
            results: RefCell::new(results),
            log: RefCell::new(log),
            stop: RefCell::default(),
        }
    }

    pub fn work_out(self) -> Result<(FittedValue, FitLog), Box<FitStop>> {
        let mut own = self.plan.begin(&self.globals);
        let fitted = own.work_out(self.plan.item, self.plan.cell.tasks_with_gold(), &self);
        if let Some(stop) = self.stop.take() {
            return Err(stop);
        }
        let fitted = match fitted {
            Ok(Some(fitted)) => fitted,
            Ok(None) => return Err(self.stopped(None, AskError::Missing(Vec::new()))),
            Err(fault) => return Err(self.stopped(None, fault.into())),
        };
        let (messages, rewrites) = recorded_with_rewrites(&own, None);
        if !messages.is_empty() {
            let task = &own.context.task;
            let dataset = task.dataset.clone();
            let id = task.id.clone();
            self.keep(FitRecord { dataset, id, messages, rewrites, ..FitRecord::default() });
        }
        Ok((fitted, self.log.into_inner()))
    }

    fn stopped(&self, place: Option<String>, error: AskError) -> Box<FitStop> {
        Box::new(FitStop { fit: self.plan.name().clone(), span: self.plan.span(), place, error })
    }

    fn stop(&self, place: Option<String>, error: AskError) {
        self.stop.replace(Some(self.stopped(place, error)));
    }

    fn has_stopped(&self) -> bool {
        self.stop.borrow().is_some()
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, AskError>>) -> Result<T, AskError> {
        if self.mode.may_call() {
            return tokio::task::block_in_place(|| Handle::current().block_on(work));
        }
        // A look never waits, so it needs no runtime.
        work.now_or_never().unwrap_or(Err(AskError::Missing(Vec::new())))
    }

    fn count_calls(&self, asker: &Asker) {
        let calls = &mut self.results.borrow_mut().calls;
        calls.real += asker.real_calls;
        calls.local += asker.local_calls;
    }

    fn keep(&self, record: FitRecord) {
        let mut results = self.results.borrow_mut();
        let mut log = self.log.borrow_mut();
        let record = FitRecord { fit: results.setups.len(), ..record };
        log.cost = Cost::sum([log.cost, record.cost()]);
        for message in record.transcript().without_copies() {
            log.trouble.add_reply(message);
        }
        for call in record.calls().filter(|call| !call.is_program) {
            if results.billed.insert(call.key) {
                log.bill.add(call.reply.usage(), call.usd);
            }
        }
        results.records.add(&record);
    }

    async fn decide(&self, arm: &Arm, row: &TaskRow) -> Result<Outcome, AskError> {
        let cell = &self.plan.cell;
        let mut asker = self.runner.asker(self.mode);
        let mut deliberation = arm.begin(&self.globals, row, cell.seeds[0])?;
        let decided = async {
            let decision = asker.deliberate(&mut deliberation, &row.gold).await?;
            let mut grader = TrialGrader::of_task(&self.runner.study, cell, row);
            grader.grade(&deliberation, decision, &mut asker).await
        };
        let decided = decided.await;
        self.count_calls(&asker);
        self.done.fetch_add(1, Ordering::Relaxed);
        Ok(Outcome::new(NO_PLACE, Some(deliberation), Ok(decided?), asker.side_work))
    }

    /// What became of each task that was begun, with its position, in order.
    fn decide_all(&self, arm: &Arm, tasks: &[TaskRow]) -> Vec<(usize, Result<Outcome, AskError>)> {
        if !self.mode.may_call() {
            return tasks.iter().map(|row| self.wait(self.decide(arm, row))).enumerate().collect();
        }
        // After a failure no task is begun, but those under way are paid for and so go on.
        let has_failed = &Cell::new(false);
        let decide = async |(position, row)| {
            let outcome = self.decide(arm, row).await;
            has_failed.set(has_failed.get() || outcome.is_err());
            (position, outcome)
        };
        let begun = stream::iter(tasks.iter().enumerate().take_while(|_| !has_failed.get()));
        let all = begun.map(decide).buffer_unordered(self.runner.trials_at_once()).collect();
        let mut outcomes: Vec<_> = self.wait(all.map(Ok)).unwrap_or_default();
        outcomes.sort_by_key(|(position, _)| *position);
        outcomes
    }

    /// Records an outcome, and gives what metrics need of it.
    fn result_of(&self, trial: usize, row: &TaskRow, outcome: Outcome) -> Option<TrialResult> {
        let decided = outcome.decided()?;
        let deliberation = outcome.deliberation.as_ref()?;
        let value = result_value(row, deliberation, decided);
        let (messages, rewrites) = recorded_with_rewrites(deliberation, None);
        self.keep(FitRecord {
            trial: Some(trial),
            dataset: row.task.dataset.clone(),
            id: row.task.id.clone(),
            answer: decided.decision.answer.clone(),
            correct: decided.correct,
            messages,
            rewrites,
            side_calls: side_calls(&outcome, &deliberation.context.reader),
            ..FitRecord::default()
        });
        let grades = decided.grades.clone();
        let deliberation = outcome.deliberation?;
        let mut transcript = deliberation.transcript;
        // The prompts take most of the memory, and no metric reads them.
        transcript.questions = Vec::new();
        Some(TrialResult { value, context: deliberation.context, grades, transcript })
    }

    fn keep_to_plan(&self, request: &TrialRequest) -> Result<(), AskError> {
        let earlier: usize = self.log.borrow().trials.iter().map(|trial| trial.tasks).sum();
        if earlier + request.tasks.len() <= self.plan.results {
            return Ok(());
        }
        let error =
            Diagnostic::new(Code::Unbounded, request.span, "this trial would exceed the plan")
                .help("nothing more was sent; please report this as a bug in `cider`");
        Err(Box::new(error).into())
    }
}

impl FitHost for Fitter<'_> {
    fn answer(&self, question: &Question, context: &TaskContext) {
        if self.has_stopped() {
            return;
        }
        let mut asker = self.runner.asker(self.mode);
        let questions = std::slice::from_ref(question);
        let answered = self.wait(asker.answer(questions, context, &Gold::default()));
        self.count_calls(&asker);
        if let Err(error) = answered {
            self.stop(None, error);
        }
    }

    fn trial(&self, request: TrialRequest) -> Option<Vec<TrialResult>> {
        if self.has_stopped() {
            return None;
        }
        self.keep_to_plan(&request).map_err(|error| self.stop(None, error)).ok()?;
        let number = self.log.borrow().trials.len();
        let mut results = Vec::new();
        let mut grades = Vec::new();
        let mut costs = Vec::new();
        for (position, outcome) in self.decide_all(&self.plan.arm_for(&request), &request.tasks) {
            let row = &request.tasks[position];
            let place = || format!("trial {}, on task `{}`", number + 1, row.task.id);
            let outcome = outcome.map_err(|error| self.stop(Some(place()), error)).ok()?;
            grades.extend(outcome.decided()?.correct.map(f64::from));
            costs.push(outcome.cost);
            results.push(self.result_of(number, row, outcome)?);
        }
        self.log.borrow_mut().trials.push(FitTrial {
            method: as_written(&request.method, &self.globals.program),
            agents: request.agents.as_slice().len(),
            tasks: request.tasks.len(),
            accuracy: mean(&grades),
            cost: Cost::sum(costs),
        });
        Some(results)
    }
}
