//! Coverage and removal over repeated splits into calibration and test halves.

use super::Alpha;
use super::method::Scorer;
use super::node_results::Scored;
use crate::stats::Key;

/// Trial `t` splits the traces the same way for every alpha, method and aggregator.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub alphas: Vec<Alpha>,
    pub trials: usize,
    pub seed: u64,
}

/// What one alpha gave over all trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CoverageResult {
    pub alpha: Alpha,
    /// The mean threshold, which is infinite if there are too few traces for this alpha.
    pub threshold: f64,
    /// The share of test traces whose set holds the error.
    pub coverage: MeanAndSd,
    /// The mean share of a test trace's steps that are outside its set.
    pub removal: MeanAndSd,
    /// The number of test traces in each trial.
    pub tested: usize,
}

/// A mean and a population standard deviation over trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeanAndSd {
    pub mean: f64,
    pub sd: f64,
}

impl MeanAndSd {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        Self { mean, sd: (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt() }
    }
}

/// One step of one trace.
struct Entry {
    /// The lowest threshold at which it is in its trace's set.
    threshold: f64,
    trace: usize,
    share_of_trace: f64,
    is_error: bool,
}

#[derive(Clone, Copy)]
struct SplitResult {
    threshold: f64,
    coverage: f64,
    removal: f64,
}

/// Scores depend on neither split nor alpha, so they are computed and sorted once.
struct Ranked {
    /// The score of each trace's error, with the trace.
    errors: Vec<(f64, usize)>,
    entries: Vec<Entry>,
}

impl Evaluation {
    /// One outcome per alpha, ascending, over the labelled ones among `traces`.
    pub fn run(&self, scorer: Scorer, traces: &[Scored]) -> Result<Vec<CoverageResult>, String> {
        let ranked = Ranked::new(scorer, traces);
        let count = ranked.errors.len();
        if count < 2 {
            return Err(format!("evaluation needs at least 2 labelled traces, and has {count}"));
        }
        if self.trials == 0 {
            return Err("evaluation needs at least 1 trial".into());
        }
        let mut alphas = self.alphas.clone();
        alphas.sort_by(|one, other| one.value().total_cmp(&other.value()));
        alphas.dedup();
        let trial = |number: usize| {
            let mut is_test: Vec<bool> = (0..count).map(|trace| trace >= count / 2).collect();
            let key = Key::new("attribution split").number(self.seed).number(number as u64);
            key.draws().shuffle(&mut is_test);
            ranked.trial(&is_test, &alphas)
        };
        let trials: Vec<Vec<SplitResult>> = (0..self.trials).map(trial).collect();
        let outcome = |(at, alpha): (usize, &Alpha)| {
            let over_trials =
                |part: fn(SplitResult) -> f64| MeanAndSd::of(trials.iter().map(|t| part(t[at])));
            CoverageResult {
                alpha: *alpha,
                threshold: over_trials(|trial| trial.threshold).mean,
                coverage: over_trials(|trial| trial.coverage),
                removal: over_trials(|trial| trial.removal),
                tested: count - count / 2,
            }
        };
        Ok(alphas.iter().enumerate().map(outcome).collect())
    }
}

impl Ranked {
    fn new(scorer: Scorer, traces: &[Scored]) -> Self {
        let (mut errors, mut entries) = (Vec::new(), Vec::new());
        for scored in traces {
            let (scores, trace) = (scorer.scores(scored), errors.len());
            let Some(error) = scored.mistake.and_then(|step| scores.steps.get(step)) else {
                continue;
            };
            errors.push((*error, trace));
            let share_of_trace = 1.0 / scores.steps.len() as f64;
            entries.extend(scores.entries().enumerate().map(|(step, threshold)| Entry {
                threshold,
                trace,
                share_of_trace,
                is_error: scored.mistake == Some(step),
            }));
        }
        errors.sort_by(|one, other| one.0.total_cmp(&other.0));
        entries.sort_by(|one, other| other.threshold.total_cmp(&one.threshold));
        Self { errors, entries }
    }

    /// Thresholds fall as alpha rises, so one pass over the steps serves every alpha.
    fn trial(&self, is_test: &[bool], ascending: &[Alpha]) -> Vec<SplitResult> {
        let calibrating = self.errors.iter().filter(|(_, trace)| !is_test[*trace]);
        let calibration: Vec<f64> = calibrating.map(|(score, _)| *score).collect();
        let tested = (is_test.len() - calibration.len()) as f64;
        let mut entries = self.entries.iter().filter(|entry| is_test[entry.trace]).peekable();
        let (mut missed, mut removed) = (0.0, 0.0);
        let at_alpha = |alpha: &Alpha| {
            let threshold = alpha.threshold(&calibration);
            while let Some(entry) = entries.next_if(|entry| entry.threshold > threshold) {
                missed += f64::from(entry.is_error);
                removed += entry.share_of_trace;
            }
            SplitResult {
                threshold,
                coverage: (tested - missed) / tested,
                removal: removed / tested,
            }
        };
        ascending.iter().map(at_alpha).collect()
    }
}

/// The text of `accuracy_results.csv`.
pub fn accuracy_csv(outcomes: &[CoverageResult]) -> String {
    csv("accuracy_mean,accuracy_std,total_mean,correct_mean", outcomes, |outcome| {
        let (MeanAndSd { mean, sd }, total) = (outcome.coverage, outcome.tested);
        format!("{mean},{sd},{total},{}", mean * total as f64)
    })
}

/// The text of `removal_results.csv`.
pub fn removal_csv(outcomes: &[CoverageResult]) -> String {
    csv("removal_rate_mean,removal_rate_std", outcomes, |outcome| {
        format!("{},{}", outcome.removal.mean, outcome.removal.sd)
    })
}

fn csv(
    columns: &str,
    outcomes: &[CoverageResult],
    cells: impl Fn(&CoverageResult) -> String,
) -> String {
    let row = |o: &CoverageResult| format!("{},{},{}\n", o.alpha.value(), o.threshold, cells(o));
    format!("alpha,tau_star_mean,{columns}\n{}", outcomes.iter().map(row).collect::<String>())
}
