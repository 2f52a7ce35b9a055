//! Works out the fits of a study, which then has their values in place of stand-ins.

mod stop;
mod trials;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::{Progress, Runner};
use crate::diagnostic::{Error, Loader, count};
use crate::language::eval::FittedValue;
use crate::language::plan::{FitPlan, Study, as_written};
use crate::language::value::Value;
use crate::models::AskMode;
use crate::models::broker::Broker;
use crate::models::store::Cache;
use crate::record::{CallKey, FitFigure, FitRecords, FitSetup, StoredReplies};
use stop::FitStop;
use trials::{FitLog, Fitter};

/// What the fits of a study have come to so far.
struct FitResults {
    /// By the numbers of their plans.
    values: HashMap<usize, Value>,
    setups: Vec<FitSetup>,
    records: FitRecords,
    billed: HashSet<CallKey>,
    calls: FitCalls,
}

/// The calls that fits have had answered.
#[derive(Clone, Copy, Default)]
pub struct FitCalls {
    pub real: usize,
    /// Those of simulated and scripted models.
    pub local: usize,
}

/// How far stored replies take the fits of a study.
pub enum StoredFits {
    Whole(Box<FittedStudy>),
    Incomplete { calls: FitCalls, error: Error },
}

pub struct FittedStudy {
    pub study: Study,
    records: Vec<u8>,
    pub calls: FitCalls,
}

impl Runner {
    /// Makes the calls that the fits need. `loader` has the files that the study was made from.
    pub fn fitted(self, loader: &dyn Loader, progress: &impl Progress) -> Result<Self, Error> {
        if !self.study.awaits_fits() {
            return Ok(self);
        }
        self.refuse_what_cannot_be_called(loader, progress)?;
        let calls = self.study.worst_case_of_fits().calls as usize;
        if calls > 0 {
            let fits = count(self.study.fits.len(), "fit");
            progress.note(&format!("computing {fits}, in at most {}", count(calls, "call")));
        }
        let runner = Arc::new(self);
        let results = runner.study.fits.iter().map(|fit| fit.results).sum();
        let worked_out =
            progress.watch(&runner, results, async |done| runner.work_out(AskMode::Call, done));
        let (results, stop) = worked_out?;
        if let Some(stop) = stop {
            progress.spending(&runner);
            return Err(stop.into_error(&runner.study));
        }
        let mut runner = Arc::into_inner(runner).ok_or("the fits are still in use".to_owned())?;
        runner.adopt(results.into_study(&runner.study, loader)?);
        Ok(runner)
    }

    /// A missing key or consent should be told before the fits are paid for.
    fn refuse_what_cannot_be_called(
        &self,
        loader: &dyn Loader,
        progress: &impl Progress,
    ) -> Result<(), Error> {
        for model in self.study.models() {
            self.broker.preflight_for_run(model)?;
        }
        let starts = self.study.starts();
        if !starts.is_empty()
            && let Err(refusal) = progress.wait(self.broker.check_starts(&starts))
            && let StoredFits::Incomplete { .. } = self.stored_fits(loader)?
        {
            return Err(refusal.into());
        }
        Ok(())
    }

    /// Makes no call.
    pub fn stored_fits(&self, loader: &dyn Loader) -> Result<StoredFits, Error> {
        let (results, stop) = self.work_out(AskMode::Look, &AtomicU64::default())?;
        Ok(match stop {
            Some(stop) => {
                StoredFits::Incomplete { calls: results.calls, error: stop.into_error(&self.study) }
            }
            None => StoredFits::Whole(Box::new(results.into_study(&self.study, loader)?)),
        })
    }

    /// Takes the values of the fits from stored replies, and fails if those do not reach.
    pub fn fit_from_stored(&mut self, loader: &dyn Loader) -> Result<(), Error> {
        if !self.study.awaits_fits() {
            return Ok(());
        }
        match self.stored_fits(loader)? {
            StoredFits::Whole(fitted) => self.adopt(*fitted),
            StoredFits::Incomplete { error, .. } => return Err(error),
        }
        Ok(())
    }

    pub fn adopt(&mut self, fitted: FittedStudy) {
        self.study = fitted.study;
        self.fit_records = fitted.records;
    }

    /// Goes as far as it can, and says what stopped it, if anything did.
    fn work_out(
        &self,
        mode: AskMode,
        done: &AtomicU64,
    ) -> Result<(FitResults, Option<FitStop>), Error> {
        let mut results = FitResults {
            values: HashMap::new(),
            setups: Vec::new(),
            records: FitRecords::new().map_err(cannot_compress)?,
            billed: HashSet::new(),
            calls: FitCalls::default(),
        };
        for plan in &self.study.fits {
            match Fitter::new(self, plan, mode, done, &mut results).work_out() {
                Ok((fitted, log)) => {
                    results.setups.push(setup_of(&self.study, plan, &fitted, log));
                    results.values.insert(plan.number, fitted.value);
                }
                Err(stop) => return Ok((results, Some(*stop))),
            }
        }
        Ok((results, None))
    }
}

impl FitResults {
    fn into_study(self, study: &Study, loader: &dyn Loader) -> Result<FittedStudy, Error> {
        let fitted = study.with_fitted(self.values, self.setups, loader);
        Ok(FittedStudy {
            study: fitted.map_err(|errors| Error::in_program(&study.program.sources, errors))?,
            records: self.records.finish().map_err(cannot_compress)?,
            calls: self.calls,
        })
    }
}

/// For a study that answers questions. It pays for no fit, since nobody has asked for that.
pub fn with_cached_fits(study: Study, cache: &Path, loader: &dyn Loader) -> Result<Study, Error> {
    if !study.awaits_fits() {
        return Ok(study);
    }
    let broker = Broker::offline(Cache::open_existing(cache)?);
    let mut runner = Runner::new(study, broker, StoredReplies::default());
    runner.fit_from_stored(loader)?;
    Ok(runner.study)
}

fn setup_of(study: &Study, plan: &FitPlan, fitted: &FittedValue, log: FitLog) -> FitSetup {
    let program = &study.program;
    let uses_it =
        |cell: &usize| study.cells[*cell].fits.iter().any(|own| own.number == plan.number);
    let datasets: BTreeSet<_> = plan.cell.tasks.iter().map(|row| &row.task.dataset).collect();
    let figures = fitted.figures.iter().map(|figure| FitFigure {
        metric: as_written(&figure.metric, program),
        trials: figure.trials.clone(),
        results: figure.results,
        value: figure.value.to_json(),
    });
    FitSetup {
        name: plan.name().to_string(),
        description: program.item(plan.item).doc.replace('`', ""),
        cells: (0..study.cells.len()).filter(uses_it).collect(),
        tasks: plan.cell.tasks.len(),
        datasets: datasets.into_iter().cloned().collect(),
        written: as_written(&fitted.value, program),
        value: fitted.value.to_json(),
        trials: log.trials,
        figures: figures.collect(),
        cost: log.cost,
        bill: log.bill,
        trouble: log.trouble,
        is_simulated: plan.is_simulated(),
    }
}

fn cannot_compress(error: std::io::Error) -> Error {
    Error::wrong(format!("cannot compress the records of the fits: {error}"))
}
