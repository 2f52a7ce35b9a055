//! Coverage and removal over repeated splits into calibration and test halves.

use super::Alpha;
use super::method::Scorer;
use super::node_results::ScoredTrace;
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
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        Self { mean, sd: variance.sqrt() }
    }
}

/// One step of one trace.
struct RankedStep {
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
struct RankedScores {
    /// The score of each trace's error, with the trace.
    errors: Vec<(f64, usize)>,
    steps: Vec<RankedStep>,
}

impl Evaluation {
    /// One outcome per alpha, ascending, over the labelled ones among `traces`.
    pub fn run(
        &self,
        scorer: Scorer,
        traces: &[ScoredTrace],
    ) -> Result<Vec<CoverageResult>, String> {
        let ranked = RankedScores::new(scorer, traces);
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
        let mut splits = Vec::new();
        for trial in 0..self.trials {
            let mut is_test: Vec<bool> = (0..count).map(|trace| trace >= count / 2).collect();
            let key = Key::new("attribution split").number(self.seed).number(trial as u64);
            key.draws().shuffle(&mut is_test);
            splits.push(ranked.test_split(&is_test, &alphas));
        }
        let mut outcomes = Vec::new();
        for (index, alpha) in alphas.into_iter().enumerate() {
            let at_alpha = || splits.iter().map(|results| results[index]);
            outcomes.push(CoverageResult {
                alpha,
                threshold: MeanAndSd::of(at_alpha().map(|split| split.threshold)).mean,
                coverage: MeanAndSd::of(at_alpha().map(|split| split.coverage)),
                removal: MeanAndSd::of(at_alpha().map(|split| split.removal)),
                tested: count - count / 2,
            });
        }
        Ok(outcomes)
    }
}

impl RankedScores {
    fn new(scorer: Scorer, traces: &[ScoredTrace]) -> Self {
        let mut errors = Vec::new();
        let mut steps = Vec::new();
        for scored in traces {
            let scores = scorer.scores(scored);
            let trace = errors.len();
            let Some(error) = scored.mistake.and_then(|step| scores.steps.get(step)) else {
                continue;
            };
            errors.push((*error, trace));
            let share_of_trace = 1.0 / scores.steps.len() as f64;
            steps.extend(scores.entry_thresholds().enumerate().map(|(step, threshold)| {
                RankedStep {
                    threshold,
                    trace,
                    share_of_trace,
                    is_error: scored.mistake == Some(step),
                }
            }));
        }
        errors.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        steps.sort_by(|one, other| other.threshold.total_cmp(&one.threshold));
        Self { errors, steps }
    }

    /// Thresholds fall as alpha rises, so one pass over the steps serves every alpha.
    fn test_split(&self, is_test: &[bool], ascending: &[Alpha]) -> Vec<SplitResult> {
        let calibrating = self.errors.iter().filter(|(_, trace)| !is_test[*trace]);
        let calibration: Vec<f64> = calibrating.map(|(score, _)| *score).collect();
        let tested = (is_test.len() - calibration.len()) as f64;
        let mut steps = self.steps.iter().filter(|step| is_test[step.trace]).peekable();
        let mut missed = 0.0;
        let mut removed = 0.0;
        let mut results = Vec::new();
        for alpha in ascending {
            let threshold = alpha.threshold(&calibration);
            while let Some(step) = steps.next_if(|step| step.threshold > threshold) {
                missed += f64::from(step.is_error);
                removed += step.share_of_trace;
            }
            results.push(SplitResult {
                threshold,
                coverage: (tested - missed) / tested,
                removal: removed / tested,
            });
        }
        results
    }
}

/// The text of `accuracy_results.csv`.
pub fn accuracy_csv(outcomes: &[CoverageResult]) -> String {
    csv("accuracy_mean,accuracy_std,total_mean,correct_mean", outcomes, |outcome| {
        let MeanAndSd { mean, sd } = outcome.coverage;
        let total = outcome.tested;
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
    let mut text = format!("alpha,tau_star_mean,{columns}\n");
    for outcome in outcomes {
        text += &format!("{},{},{}\n", outcome.alpha.value(), outcome.threshold, cells(outcome));
    }
    text
}
