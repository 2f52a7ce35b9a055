//! Draws and grades the vote that spends as much as a row, on one task.

use std::collections::HashSet;

use super::Runner;
use super::grader::TrialGrader;
use crate::language::eval::{Deliberation, Question};
use crate::language::plan::VotePlan;
use crate::language::value::Value;
use crate::measure::{Outcome, SameCostVote, Spending, VoteCosts, VoteSize, metric_values};
use crate::models::{AskError, Asker};
use crate::record::{Claim, SAME_COST_VOTE, Side, Trial};

impl Runner {
    /// `own` is what the row did on the task. A vote of k answers takes the first k that are drawn, so
    /// it begins with the row's own private answers. `None` if there is no private question to ask.
    pub(super) async fn vote(
        &self,
        trial: Trial,
        (plan, VoteSize { size, draws }): (&VotePlan, VoteSize),
        own: &Deliberation,
        grader: &mut TrialGrader<'_>,
        asker: &mut Asker<'_>,
    ) -> Result<Option<SameCostVote>, AskError> {
        let (cell, arm, row) = self.study.locate(trial);
        let opening_of = |arm| {
            let mut begun = asker.begin(cell, arm, row, cell.seeds[trial.seed])?;
            begun.advance()?;
            Ok::<_, AskError>(begun.opening())
        };
        let opening = match opening_of(arm)? {
            Some(opening) => Some(opening),
            None => opening_of(&plan.plain_vote)?,
        };
        let Some(opening) = opening else { return Ok(None) };
        let pool = own.poll(&opening, draws)?;
        let questions = &pool.transcript.questions;
        asker.purpose = Some(SAME_COST_VOTE);
        asker.answer(questions, &pool.context, &row.gold).await?;
        asker.purpose = None;

        let claimed = claimed_metrics(&self.study.cells[trial.cell].claims, trial.arm);
        let nearest_sizes = SameCostVote::nearest_sizes(size);
        let mut is_right = Vec::new();
        let mut nearest_values = Vec::new();
        for voters in 1..=draws {
            let part = pool.with_questions(questions[..voters].to_vec());
            let decision = part.apply_rule(&plan.rule, &part.transcript.messages)?;
            let decided = grader.grade(&part, decision, asker).await?;
            is_right.push(decided.correct);
            if !claimed.is_empty() && nearest_sizes.contains(&voters) {
                let outcome = Outcome::new(trial, Some(part), Ok(decided), Vec::new());
                nearest_values.push(metric_values(&self.study, &outcome).unwrap_or_default());
            }
        }

        let mut values = Vec::new();
        if nearest_sizes[1] <= draws
            && let Some((smaller, larger)) = nearest_values.first().zip(nearest_values.last())
        {
            for metric in claimed {
                values.push((metric, mix(smaller[metric].clone()?, larger[metric].clone()?, size)));
            }
        }
        let costs = VoteCosts {
            prompt: opening.prompt(),
            row: Spending::on(&own.transcript.messages),
            samples: pool.transcript.messages.chunks(1).map(Spending::on).collect(),
        };
        let copies = count_copies(&questions[..nearest_sizes[1].min(draws)]);
        Ok(Some(SameCostVote { size, ceiling: plan.samples, costs, is_right, copies, values }))
    }
}

/// The metrics on which claims compare anything with the vote of this arm.
fn claimed_metrics(claims: &[Claim], arm: usize) -> Vec<usize> {
    let names_it = |claim: &&Claim| claim.sides().contains(&Side::SameCostVote(arm));
    claims.iter().filter(names_it).map(|claim| claim.metric).collect()
}

/// A metric's value at a fractional size, from those at the two whole sizes next to it.
fn mix(smaller: Value, larger: Value, size: f64) -> Value {
    if smaller == larger {
        return smaller;
    }
    let numbers = smaller.as_number().zip(larger.as_number());
    numbers.map(|(smaller, larger)| SameCostVote::between(smaller, larger, size)).into()
}

/// The replies that repeat an earlier one word for word.
fn count_copies(questions: &[Question]) -> usize {
    let contents = questions.iter().filter_map(|question| question.message.content.get());
    let distinct: HashSet<_> = contents.map(|content| &content.text).collect();
    questions.len() - distinct.len()
}
