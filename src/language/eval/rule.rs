//! Turns a rule's scores into a decision.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use super::expression::probability;
use super::{Evaluated, Evaluator, Locals, fault};
use crate::language::compile::{Rule, Score, Slot, Statement};
use crate::language::value::{Decision, Name, Term, Value};

/// An answer is compared by more than its spelling with only this many candidates.
const MAX_COMPARED: usize = 32;

struct Candidate {
    answer: Arc<str>,
    /// The answer as it is graded, if that is more than `answer` says.
    in_full: Option<Arc<str>>,
    /// The ways in which `answer` was written, from which those two are taken.
    spellings: Vec<Spelling>,
    /// The first of its canonical spellings in alphabetical order, which no order of the votes can change.
    least_spelling: Arc<str>,
    total: f64,
    support: usize,
}

struct Spelling {
    /// A message's own text, by which the decision finds that message again.
    answer: Arc<str>,
    in_full: Option<Arc<str>>,
    votes: usize,
}

impl Candidate {
    /// Counts a vote for a spelling. The candidate is graded by its most frequent one, and a number
    /// by one that has a unit, so that the order of the votes cannot change its grade.
    fn add_spelling(&mut self, answer: Arc<str>, in_full: Option<Arc<str>>) {
        match self.spellings.iter().position(|spelling| spelling.in_full == in_full) {
            Some(known) => self.spellings[known].votes += 1,
            None if self.spellings.len() == MAX_COMPARED => return,
            None => self.spellings.push(Spelling { answer, in_full, votes: 1 }),
        }
        let is_number = self.answer.trim_start_matches('-').starts_with(char::is_numeric);
        let best = self.spellings.iter().max_by_key(|spelling| {
            (is_number && spelling.in_full.is_some(), spelling.votes, Reverse(&spelling.in_full))
        });
        if let Some(best) = best.filter(|best| best.in_full != self.in_full) {
            self.answer = best.answer.clone();
            self.in_full = best.in_full.clone();
        }
    }
}

impl Evaluator<'_> {
    pub fn rule(&mut self, rule: &Rule, scope: Slot, frame: &mut Locals) -> Evaluated {
        let mut candidates = Vec::new();
        let mut terms = Vec::new();
        for statement in &rule.statements {
            match statement {
                Statement::Score(score) => self.score(score, &mut candidates, &mut terms, frame)?,
                other => self.statement(other, frame)?,
            }
        }
        restore_distinguishing_units(&mut candidates);
        #[cfg(test)]
        if crate::has_other_rules() {
            candidates.reverse();
        }
        for candidate in &mut candidates {
            let Some(adjust) = &rule.adjust else { break };
            let locals =
                [candidate.answer.clone().into(), candidate.total.into(), candidate.support.into()];
            frame[scope..][..locals.len()].clone_from_slice(&locals);
            let total = self.number(adjust, frame)?;
            let points = total - candidate.total;
            terms.push(Term {
                span: adjust.span,
                answer: candidate.answer.clone(),
                points,
                message: None,
            });
            candidate.total = total;
        }
        self.rank_candidates(&mut candidates);
        let ranking: Arc<[Value]> = candidates
            .iter()
            .map(|ranked| candidate(&ranked.answer, ranked.total, ranked.support))
            .collect();
        let confidence = match (candidates.first(), &rule.confidence) {
            (Some(_), Some(confidence)) => {
                frame[scope + 3] = Value::List(ranking.clone());
                probability("confidence", &self.value(confidence, frame)?, confidence.span)?
            }
            (Some(best), None) if best.total > 0.0 => {
                best.total
                    / candidates.iter().map(|candidate| candidate.total.max(0.0)).sum::<f64>()
            }
            _ => 0.0,
        };
        let answer = candidates.first().map(|best| best.answer.clone());
        Ok(Value::Decision(Arc::new(Decision {
            answer,
            confidence,
            ranking,
            terms,
            ..Decision::default()
        })))
    }

    /// Puts the best first. A tie goes by a lot that depends only on the seed, the task and the tied
    /// answers, so it favours no agent, and two methods with the same tie agree.
    fn rank_candidates(&self, candidates: &mut [Candidate]) {
        candidates.sort_by(|a, b| coarse(b.total).total_cmp(&coarse(a.total)));
        let Some(context) = self.context.filter(|_| !self.program.is_of_earlier_format) else {
            return;
        };
        let lot =
            |candidate: &Candidate| context.key("tie").text(&candidate.least_spelling).digest();
        for tied in candidates.chunk_by_mut(|a, b| coarse(a.total) == coarse(b.total)) {
            tied.sort_by_cached_key(lot);
        }
    }

    fn score(
        &mut self,
        score: &Score,
        candidates: &mut Vec<Candidate>,
        terms: &mut Vec<Term>,
        frame: &mut Locals,
    ) -> Evaluated<()> {
        for item in self.list(&score.list, frame)?.iter() {
            frame[score.item] = item.clone();
            if let Some(filter) = &score.filter
                && !self.test(filter, frame)?
            {
                continue;
            }
            let answer = self.value(&score.answer, frame)?;
            let Some(answer) = self.answer(&answer, score.answer.span)? else { continue };
            let points = self.number(&score.points, frame)?;
            self.spend(candidates.len(), score.list.span)?;
            let index = self.candidate_index(answer, item, candidates);
            let candidate = &mut candidates[index];
            let message = item.as_message().or_else(|| item.get("message")?.as_message());
            terms.push(Term {
                span: score.points.span,
                answer: candidate.answer.clone(),
                points,
                message: message
                    .filter(|message| message.rewrite.is_none())
                    .map(|message| message.id),
            });
            candidate.total += points;
            candidate.support += 1;
            if !candidate.total.is_finite() {
                return Err(fault(score.points.span, "the total is too large for a number"));
            }
        }
        Ok(())
    }

    /// The candidate that an answer votes for, which is added if it is new. `18` joins `18 dollars`
    /// and `Beatles` joins `the Beatles`, but `6 weeks` stands apart from `6 months`.
    fn candidate_index(
        &self,
        answer: Arc<str>,
        voter: &Value,
        candidates: &mut Vec<Candidate>,
    ) -> usize {
        let context = self.context.filter(|context| context.task.kind.is_open());
        let context = context.filter(|_| !self.verbatim.contains(&answer));
        let own = voter.as_message().filter(|message| message.answer() == Some(&answer));
        let source =
            || own.map_or_else(|| self.transcript.source_of(&answer), |own| own.content.get());
        let in_full = context.and_then(|_| source()?.in_full.clone());
        let agrees = |known: &Candidate| {
            let theirs = known.in_full.as_ref().unwrap_or(&known.answer);
            context.is_some_and(|context| {
                context.reader.agree(in_full.as_ref().unwrap_or(&answer), theirs)
            })
        };
        let is_same = |known: &Candidate| {
            known.answer == answer
                && (known.in_full.is_none()
                    || in_full.is_none()
                    || known.in_full == in_full
                    || agrees(known))
        };
        let index = candidates.iter().position(is_same);
        let index = index.or_else(|| candidates.iter().take(MAX_COMPARED).position(agrees));
        let index = index.unwrap_or_else(|| {
            candidates.push(Candidate {
                answer: answer.clone(),
                in_full: in_full.clone(),
                spellings: Vec::new(),
                least_spelling: answer.clone(),
                total: 0.0,
                support: 0,
            });
            candidates.len() - 1
        });
        let known = &mut candidates[index];
        if answer < known.least_spelling {
            known.least_spelling = answer.clone();
        }
        if context.is_some() && known.answer == answer {
            known.add_spelling(answer, in_full);
        }
        index
    }
}

/// Gives their units back to candidates that differ in nothing else.
fn restore_distinguishing_units(candidates: &mut [Candidate]) {
    let with_units = candidates.iter().filter(|candidate| candidate.in_full.is_some());
    let numbers: Vec<Arc<str>> = with_units.map(|candidate| candidate.answer.clone()).collect();
    for Candidate { answer, in_full, least_spelling, .. } in candidates {
        if let Some(in_full) = in_full
            && numbers.iter().filter(|number| *number == answer).count() > 1
        {
            *answer = in_full.clone();
            *least_spelling = in_full.clone();
        }
    }
}

/// An entry of a decision's `ranking`.
pub fn candidate(answer: &Arc<str>, score: f64, support: usize) -> Value {
    static NAMES: LazyLock<[Name; 3]> =
        LazyLock::new(|| ["answer", "score", "support"].map(Name::from));
    Value::Record(
        NAMES.iter().cloned().zip([answer.clone().into(), score.into(), support.into()]).collect(),
    )
}

/// Whether the winner of a ranking was decided by lot.
pub fn is_tied(decision: &Decision) -> bool {
    let score = |candidate: &Value| candidate.get("score").and_then(Value::as_number).map(coarse);
    let [first, second, ..] = &decision.ranking[..] else { return false };
    decision.answer.is_some() && score(first) == score(second)
}

/// A score without its last bits, so that the order of a sum cannot break a tie.
fn coarse(score: f64) -> f64 {
    const DROPPED: u32 = 12;
    f64::from_bits(((score + 0.0).to_bits() + (1 << (DROPPED - 1))) >> DROPPED << DROPPED)
}
