//! Each method against a plain vote that spends the same tokens.

mod table;
mod vote;

use std::sync::Arc;

use super::{Analysis, DecidedTrial, Listing, Opaque, refusal};
use crate::data::{Gold, ReplyReader};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::{Closure, Message, Setting, Value};
use crate::measure::{Outcome, cost_of};
use crate::models::{AskError, Asker};
use crate::record::Findings;
use crate::stats::Ballots;

/// Going over all subsets of a pool takes time that grows with its cube.
const MAX_SAMPLES: usize = 128;

pub struct EqualCostAnalysis;

/// The private answers drawn for one task. The trials of the first arm draw them.
struct AnswerPool(Vec<Arc<Message>>);

pub struct CostedResult {
    is_right: bool,
    tokens: f64,
    /// `None` unless this trial drew the task's pool.
    pool: Option<GradedPool>,
}

struct GradedPool {
    ballots: Ballots,
    tokens_per_answer: f64,
}

impl Analysis for EqualCostAnalysis {
    const NAME: &str = "equal_cost";
    const SIGNATURE: &str = "equal_cost(samples?: Count) -> Analysis";
    const DOC: &str = "Draws `samples` (16) private answers for each task, cycling through the experiment's agents, and compares each \
         method with a plain vote that spends the same tokens.";
    const EXAMPLE: &str = "analyses: [equal_cost(samples: 16)]";

    type Observation = CostedResult;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        if cell.tasks.iter().all(|row| row.gold.answer.is_none()) {
            let message = "`equal_cost` compares accuracies, but no task has a right answer";
            return Err(refusal(setting, message, "give the tasks an `answer`"));
        }
        Ok(())
    }

    fn side_method(setting: &Setting, cell: &Cell) -> Result<Option<Value>, EvalError> {
        let refuse = |message: &str, help| Err(refusal(setting, message, help));
        let samples = setting.get("samples").as_count();
        if samples.is_some_and(|samples| !(1..=MAX_SAMPLES).contains(&samples)) {
            let message = format!("`samples` must be from 1 to {MAX_SAMPLES}");
            return refuse(&message, "take a few more than the dearest method's calls");
        }
        if cell.analyses.iter().filter(|listed| listed.constructor == Self::NAME).count() > 1 {
            return refuse("`equal_cost` is listed twice", "keep the one with more `samples`");
        }
        if cell.grader.is_some() || cell.inject.is_some() {
            let message = "`grader` and `inject` would apply to the methods, but not to the vote";
            return refuse(message, "remove them, or add `self_consistency` as a row instead");
        }
        let Some(method) = cell.default_of(setting, "pool").and_then(Value::as_closure) else {
            return Ok(None);
        };
        let mut method = Closure::clone(method);
        if let Some((samples, first_argument)) = samples.zip(method.arguments.first_mut()) {
            *first_argument = Some(samples.into());
        }
        Ok(Some(Value::Closure(Arc::new(method))))
    }

    async fn ask(
        _: &Setting,
        decided: DecidedTrial<'_>,
        asker: &mut Asker<'_>,
    ) -> Result<Option<Opaque>, AskError> {
        let DecidedTrial { trial, cell, .. } = decided;
        if trial.arm != 0 {
            return Ok(None);
        }
        let Some(voters) = cell.side_arms.iter().find(|arm| *arm.name == *Self::NAME) else {
            return Ok(None);
        };
        let row = &cell.tasks[trial.task];
        let mut vote = asker.begin(cell, voters, row, cell.seeds[trial.seed])?;
        asker.deliberate(&mut vote, &row.gold).await?;
        Ok(Some(Box::new(AnswerPool(vote.transcript.messages))))
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<CostedResult> {
        let decided = outcome.decided()?;
        let (_, _, row) = study.locate(outcome.trial);
        let reader = &outcome.deliberation.as_ref()?.context.reader;
        let pool = decided.asked().map(|AnswerPool(answers)| GradedPool {
            ballots: count_ballots(answers, reader, &row.gold),
            tokens_per_answer: cost_of(answers).tokens() as f64 / answers.len() as f64,
        });
        Some(CostedResult {
            is_right: decided.correct?,
            tokens: outcome.cost.tokens() as f64,
            pool,
        })
    }

    fn report(study: &Study, listings: &[Listing<CostedResult>]) -> Findings {
        table::report(study, listings)
    }
}

fn count_ballots(pool: &[Arc<Message>], reader: &ReplyReader, gold: &Gold) -> Ballots {
    let mut ballots = Ballots::default();
    let mut wrong_answers = Vec::<&str>::new();
    for message in pool {
        let Some(answer) = message.content.get().and_then(|content| content.graded()) else {
            ballots.blank += 1;
            continue;
        };
        if reader.is_right(answer, gold) == Some(true) {
            ballots.right += 1;
            continue;
        }
        let is_same = |known: &&str| *known == &**answer || reader.agree(answer, known);
        match wrong_answers.iter().position(is_same) {
            Some(index) => ballots.wrong[index] += 1,
            None => {
                wrong_answers.push(answer);
                ballots.wrong.push(1);
            }
        }
    }
    ballots.wrong.sort_unstable();
    ballots
}
