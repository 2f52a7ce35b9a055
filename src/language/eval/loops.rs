//! Evaluates `repeat` and comprehensions.

use std::sync::Arc;

use super::checkpoint::Progress;
use super::influence::LocalSources;
use super::{Evaluated, Evaluator, Locals, fault, mismatch, too_large};
use crate::diagnostic::{Span, with_enough_stack};
use crate::language::builtin::within_list_limit;
use crate::language::compile::{Clause, Expr, Repeat};
use crate::language::value::{Size, Sources, Value};

/// How deeply the state of a `repeat` may nest. The checker sees to it wherever it knows the type.
const MAX_NESTING: usize = 1_000;
/// The state is measured only this often, since that takes a step for each of its parts.
const PASSES_BETWEEN_MEASURES: usize = 32;

/// A `repeat` between two passes.
pub struct RepeatState {
    times: usize,
    times_sources: Sources,
    /// Those of `times` and of each `until` so far.
    ending_sources: Sources,
    pass: usize,
    value: Value,
    sources: LocalSources,
    /// That of the elements that its passes have added to a history.
    added: Size,
}

/// The elements of a comprehension so far.
#[derive(Default)]
pub struct GrowingList {
    items: Vec<Value>,
    size: Size,
}

impl GrowingList {
    /// The list is refused as it grows, since the whole may not fit in memory.
    fn push(&mut self, item: Value, span: Span) -> Evaluated<()> {
        self.size.add_part(&item);
        self.size.check().map_err(|cause| too_large(span, cause))?;
        self.items.push(item);
        within_list_limit(self.items.len()).map_err(|cause| fault(span, cause))
    }
}

impl Evaluator<'_> {
    pub fn repeat(&mut self, repeat: &Repeat, may_ask: bool, frame: &mut Locals) -> Evaluated {
        let outer_stopping = self.influence.stopping;
        let (visit, progress) = self.visit(may_ask);
        let mut state = match progress {
            Some(Progress::Repeat(state)) => state,
            _ => self.before_first_pass(repeat, frame)?,
        };
        while state.pass < state.times {
            let start = self.start_step(visit);
            match self.one_pass(repeat, &mut state, frame) {
                Ok(true) => state.pass += 1,
                Ok(false) => break,
                Err(stop) => return Err(self.stopped(stop, start, Progress::Repeat(state))),
            }
        }
        self.influence.stopping = outer_stopping;
        self.influence.add_sources(&state.sources.whole);
        if repeat.is_carrying {
            self.influence.set_last_record(state.sources.fields, &state.ending_sources);
            self.limit_nesting(&state.value, 0, repeat.body.span)?;
        }
        Ok(state.value)
    }

    fn before_first_pass(&mut self, repeat: &Repeat, frame: &mut Locals) -> Evaluated<RepeatState> {
        let (times, times_sources) =
            self.with_sources(|evaluator| evaluator.count(&repeat.times, frame))?;
        let (value, sources) = match &repeat.first {
            Some(first) if repeat.is_carrying => self.value_for_local(first, frame)?,
            Some(first) => {
                let (list, sources) =
                    self.with_sources_apart(|evaluator| evaluator.list(first, frame))?;
                (Value::List(list), sources.into())
            }
            None => (Value::List(Arc::default()), LocalSources::default()),
        };
        if repeat.body.asks {
            self.influence.note_shaping(&times_sources);
        }
        let ending_sources = times_sources.clone();
        let added = Size::default();
        Ok(RepeatState { times, times_sources, ending_sources, pass: 0, value, sources, added })
    }

    /// Gives `false` if `until` ends the loop. The value changes only once the whole pass has succeeded.
    fn one_pass(
        &mut self,
        repeat: &Repeat,
        state: &mut RepeatState,
        frame: &mut Locals,
    ) -> Evaluated<bool> {
        self.spend(1, repeat.times.span)?;
        frame[repeat.pass] = state.pass.into();
        frame[repeat.state] = state.value.clone();
        self.influence.set_local(repeat.state, state.sources.clone());
        if let Some(until) = &repeat.until {
            let (stops, until_sources) = self.with_sources(|evaluator| {
                evaluator.chosen_by(&state.times_sources, until.asks, |evaluator| {
                    evaluator.test(until, frame)
                })
            })?;
            state.ending_sources = state.ending_sources.and(&until_sources);
            self.influence.stopping = self.influence.stopping.and(until_sources.authors);
            if repeat.body.asks {
                self.influence.note_shaping(&until_sources);
            }
            if stops {
                return Ok(false);
            }
        }
        let body = &repeat.body;
        let (value, sources) = self.chosen_by(&state.times_sources, body.asks, |evaluator| {
            evaluator.value_for_local(body, frame)
        })?;
        if repeat.is_carrying {
            if state.pass.is_multiple_of(PASSES_BETWEEN_MEASURES) {
                self.limit_nesting(&value, 0, body.span)?;
            }
            state.value = value;
            state.sources = sources;
            return Ok(true);
        }
        let added = value.as_list().ok_or_else(|| mismatch(body.span, "a list", &value))?;
        self.spend(state.value.as_slice().len() + added.len(), body.span)?;
        added.iter().for_each(|element| state.added.add_part(element));
        state.added.check().map_err(|cause| too_large(body.span, cause))?;
        frame[repeat.state] = Value::None;
        state.value = appended(std::mem::take(&mut state.value), added);
        state.sources = state.sources.whole.and(&sources.whole).into();
        Ok(true)
    }

    fn limit_nesting(&mut self, value: &Value, depth: usize, span: Span) -> Evaluated<()> {
        if depth > MAX_NESTING {
            return Err(fault(span, format!("the state may nest at most {MAX_NESTING} deep")));
        }
        self.spend(1, span)?;
        with_enough_stack(|| match value {
            Value::List(items) => {
                items.iter().try_for_each(|item| self.limit_nesting(item, depth + 1, span))
            }
            Value::Record(fields) => {
                fields.iter().try_for_each(|(_, field)| self.limit_nesting(field, depth + 1, span))
            }
            _ => Ok(()),
        })
    }

    pub fn comprehension(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        may_ask: bool,
        frame: &mut Locals,
    ) -> Evaluated {
        let (visit, progress) = self.visit(may_ask);
        let mut items = match progress {
            Some(Progress::Comprehension { items }) => items,
            _ => GrowingList::default(),
        };
        let start = self.start_step(visit);
        match self.clauses(item, clauses, may_ask, &mut items, frame) {
            Ok(()) => Ok(items.items.into()),
            Err(stop) => Err(self.stopped(stop, start, Progress::Comprehension { items })),
        }
    }

    /// `may_ask` is that of the whole comprehension.
    fn clauses(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        may_ask: bool,
        items: &mut GrowingList,
        frame: &mut Locals,
    ) -> Evaluated<()> {
        let rest_asks = item.asks || clauses.iter().skip(1).any(Clause::asks);
        match clauses.split_first() {
            None => items.push(self.value(item, frame)?, item.span),
            Some((Clause::If(test), rest)) => {
                let (holds, sources) =
                    self.with_sources(|evaluator| evaluator.test(test, frame))?;
                self.chosen_by(&sources, rest_asks, |evaluator| {
                    if holds {
                        evaluator.clauses(item, rest, may_ask, items, frame)
                    } else {
                        Ok(())
                    }
                })
            }
            Some((Clause::For(slot, list), rest)) => {
                let (visit, progress) = self.visit(may_ask);
                let (list, sources, first) = match progress {
                    Some(Progress::For { list, sources, element }) => (list, sources, element),
                    _ => {
                        let (list, sources) =
                            self.with_sources(|evaluator| evaluator.list(list, frame))?;
                        (list, sources, 0)
                    }
                };
                self.influence.set_local(*slot, sources.clone().into());
                self.chosen_by(&sources, rest_asks, |evaluator| {
                    for element in first..list.len() {
                        frame[*slot] = list[element].clone();
                        let start = evaluator.start_step(visit);
                        if let Err(stop) = evaluator.clauses(item, rest, may_ask, items, frame) {
                            let progress =
                                Progress::For { list, sources: sources.clone(), element };
                            return Err(evaluator.stopped(stop, start, progress));
                        }
                    }
                    Ok(())
                })
            }
        }
    }
}

/// Moves the elements of a history that nothing else holds, which is far quicker than cloning them.
fn appended(history: Value, added: &[Value]) -> Value {
    let Value::List(mut history) = history else { return added.to_vec().into() };
    let Some(own) = Arc::get_mut(&mut history) else {
        return [&history[..], added].concat().into();
    };
    let mut longer = Vec::with_capacity(own.len() + added.len());
    longer.resize_with(own.len(), Value::default);
    longer.swap_with_slice(own);
    longer.extend_from_slice(added);
    longer.into()
}
