//! Follows `repeat` pass by pass, and a comprehension element by element where those are known.

use super::{Planned, Planner, PlannerFrame, unbounded};
use crate::language::compile::{Clause, Expr, Repeat};
use crate::language::eval::MAX_MESSAGES;
use crate::language::plan::bound::{Bound, MessageBound, UNBOUNDED};
use crate::language::syntax::ast::Operator;
use crate::language::value::{Type, Value};

/// Of a state that nests more deeply, nothing is taken to be known.
const MAX_NESTING_OF_STATE: usize = 20;
/// Only so often is the whole state measured, since that takes a step for each of its parts.
const PASSES_BETWEEN_MEASURES: usize = 32;

impl Planner<'_> {
    pub(super) fn repeat(&mut self, repeat: &Repeat, frame: &mut PlannerFrame) -> Planned {
        let times = self.bound_of(&repeat.times, frame)?;
        let mut state = match &repeat.first {
            Some(first) => self.bound_of(first, frame)?,
            None => Bound::of_items(Vec::new()),
        };
        if let Some((_, cause)) =
            times.known().and_then(|times| Type::Count.refuses("repeat", times))
        {
            return Ok(self.fail(cause, repeat.times.span));
        }
        if times.ceiling() == UNBOUNDED {
            let asks = repeat.body.asks || repeat.until.as_ref().is_some_and(|until| until.asks);
            // In a fit, any function may run a trial.
            return if asks || self.is_in_fit() {
                Err(unbounded(repeat.times.span))
            } else {
                Ok(Bound::Unknown)
            };
        }
        let mut is_certain = times.known().is_some();
        // The states with which it may have ended before its last pass.
        let mut early_ends = Bound::Never;
        let outer_until = self.open_until;
        for pass in 0..times.ceiling() as usize {
            frame[repeat.pass] = Bound::Known(pass.into());
            frame[repeat.state] = state.clone();
            if let Some(until) = &repeat.until {
                match self
                    .conditionally(is_certain, |planner| planner.bound_of(until, frame))?
                    .truth()
                {
                    Some(true) => break,
                    Some(false) => {}
                    None => {
                        is_certain = false;
                        // Without a task, it may be the task that decides.
                        self.open_until = self.open_until.or(self.knows_task.then_some(until.span));
                    }
                }
            }
            self.steps += state.known().map_or(0, |known| known.as_slice().len());
            let value =
                self.conditionally(is_certain, |planner| planner.bound_of(&repeat.body, frame))?;
            if !repeat.is_carrying {
                state = self.or_fail(state.operate(Operator::Add, &value), repeat.body.span);
            } else if is_certain {
                state = value;
            } else {
                early_ends = early_ends.or(state.without_long_lists());
                state = value;
            }
            let last = if pass % PASSES_BETWEEN_MEASURES == PASSES_BETWEEN_MEASURES - 1 {
                usize::MAX
            } else {
                1
            };
            if repeat.is_carrying && state.nests_deeper_than(MAX_NESTING_OF_STATE, last) {
                state = Bound::Unknown;
            }
            // The limit refuses the method anyway, so the other passes need not be followed.
            if self.totals.cost.calls > MAX_MESSAGES as f64 {
                break;
            }
        }
        self.open_until = outer_until;
        if is_certain || repeat.is_carrying {
            return Ok(early_ends.or(state));
        }
        Ok(Bound::list(state.length(), state.item()))
    }

    pub(super) fn comprehension(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        frame: &mut PlannerFrame,
    ) -> Planned {
        let Some((clause, rest)) = clauses.split_first() else {
            return Ok(Bound::of_items(vec![self.bound_of(item, frame)?]));
        };
        let up_to = |times: f64, is_exact: bool, part: Bound| {
            let most = if part.length() > 0.0 { times * part.length() } else { 0.0 };
            Bound::sized(most, is_exact && part.is_exact(), part.item())
        };
        match clause {
            Clause::If(test) => match self.bound_of(test, frame)?.truth() {
                Some(true) => self.comprehension(item, rest, frame),
                Some(false) => Ok(Bound::of_items(Vec::new())),
                None => {
                    let part = self
                        .in_optional_branch(|planner| planner.comprehension(item, rest, frame))?;
                    let kept = match part.item() {
                        Bound::Message(message) => Bound::Message(
                            MessageBound { is_filtered: true, ..(*message).clone() }.into(),
                        ),
                        other => other,
                    };
                    Ok(Bound::list(part.length(), kept))
                }
            },
            Clause::For(slot, source) => {
                let list = self.bound_of(source, frame)?;
                let Some(elements) = list.known() else {
                    frame[*slot] = list.item();
                    let part = self.repeatedly(&list, source.span, |planner| {
                        planner.comprehension(item, rest, frame)
                    })?;
                    return Ok(up_to(list.length(), list.is_exact(), part));
                };
                let mut parts = Vec::new();
                for element in elements.as_slice() {
                    frame[*slot] = Bound::Known(element.clone());
                    parts.push(self.comprehension(item, rest, frame)?);
                }
                Ok(match parts.iter().map(Bound::known).collect::<Option<Vec<_>>>() {
                    Some(known) => {
                        Bound::Known(known.into_iter().flat_map(Value::as_slice).cloned().collect())
                    }
                    None => Bound::sized(
                        parts.iter().map(Bound::length).sum(),
                        parts.iter().all(Bound::is_exact),
                        Bound::any_of(parts.iter().map(Bound::item)),
                    ),
                })
            }
        }
    }
}
