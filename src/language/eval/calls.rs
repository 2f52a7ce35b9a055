//! Binds arguments, and runs functions, rules and methods.

use std::sync::Arc;

use super::checkpoint::Progress;
use super::exposure::AppliedExposure;
use super::influence::LocalSources;
use super::{Evaluated, Evaluator, Globals, Interruption, Locals, fault, mismatch};
use crate::diagnostic::{Span, with_enough_stack};
use crate::language::compile::{Argument, Body, Expr, Item};
use crate::language::value::{Closure, Decision, ItemId, Sources, Value};

impl Globals {
    /// The default of a parameter of `item`. `None` if it has none, or if that needs a task.
    pub fn default_of(&self, item: ItemId, position: usize) -> Option<Value> {
        let default = self.program.item(item).parameters[position].default.as_ref()?;
        self.evaluate(item, default).ok()
    }
}

impl<'a> Evaluator<'a> {
    pub fn call(
        &mut self,
        id: ItemId,
        arguments: &[Option<Expr>],
        span: Span,
        caller: &mut Locals,
    ) -> Evaluated {
        let item = self.program.item(id);
        let mut frame = empty_frame(item);
        for (position, argument) in arguments.iter().enumerate() {
            frame[position] = match argument {
                Some(argument) => self.value(argument, caller)?,
                None => self.default(item, position, span, &mut frame)?,
            };
        }
        self.run(item, span, &mut frame)
    }

    pub fn apply(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated {
        let found = self.value(callee, frame)?;
        let closure = self.bind(&found, arguments, callee.span, frame)?;
        if !matches!(self.program.item(closure.item).body, Body::Rule(_)) {
            return Ok(Value::Closure(closure));
        }
        let (item, mut frame) = self.enter(&closure, span)?;
        self.run(item, span, &mut frame)
    }

    /// Runs a rule with `votes` as its first argument.
    pub fn apply_rule(
        &mut self,
        rule: &Closure,
        votes: Value,
        span: Span,
    ) -> Evaluated<Arc<Decision>> {
        let mut rule = rule.clone();
        if let Some(first_argument) = rule.arguments.first_mut() {
            *first_argument = Some(votes);
        }
        let (item, mut frame) = self.enter(&rule, span)?;
        match self.run(item, span, &mut frame)? {
            Value::Decision(decision) => Ok(decision),
            other => Err(mismatch(span, "a decision", &other)),
        }
    }

    pub fn bind(
        &mut self,
        callee: &Value,
        given: &[Argument],
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated<Arc<Closure>> {
        let closure = callee.as_closure().ok_or_else(|| mismatch(span, "a declaration", callee))?;
        if given.is_empty() {
            return Ok(closure.clone());
        }
        let mut bound = Closure::clone(closure);
        let written = given.iter().map(|argument| (argument.name.as_ref(), argument.value.span));
        let positions = self
            .program
            .item(bound.item)
            .signature()
            .assign(|position| bound.arguments[position].is_some(), written);
        for (position, argument) in positions.into_iter().zip(given) {
            let value = self.value(&argument.value, frame)?;
            bound.arguments[position.map_err(Interruption::Fault)?] = Some(value);
        }
        Ok(Arc::new(bound))
    }

    /// A closure's declaration, and a frame that holds its arguments and defaults.
    pub fn enter(&mut self, closure: &Closure, span: Span) -> Evaluated<(&'a Item, Vec<Value>)> {
        let item = self.program.item(closure.item);
        let mut frame = empty_frame(item);
        for (position, argument) in closure.arguments.iter().enumerate() {
            frame[position] = match argument {
                Some(argument) => argument.clone(),
                None => self.default(item, position, span, &mut frame)?,
            };
        }
        Ok((item, frame))
    }

    fn default(
        &mut self,
        item: &Item,
        position: usize,
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated {
        let parameter = &item.parameters[position];
        let missing =
            || fault(span, format!("`{}` needs `{}`", item.name.text, parameter.name.text));
        let default = parameter.default.as_ref().ok_or_else(missing)?;
        self.in_other_frame(|evaluator| evaluator.value(default, frame))
    }

    fn run(&mut self, item: &Item, span: Span, frame: &mut Locals) -> Evaluated {
        self.spend(1, span)?;
        self.in_other_frame(|evaluator| {
            with_enough_stack(|| match &item.body {
                Body::Function(body) => evaluator.value(body, frame),
                Body::Rule(rule) => evaluator.rule(rule, item.scope(), frame),
                _ => Err(fault(span, format!("`{}` cannot be called", item.name.text))),
            })
        })
    }

    /// `method through exposure`.
    pub fn through(&mut self, method: &Expr, exposure: &Expr, frame: &mut Locals) -> Evaluated {
        let found = self.value(method, frame)?;
        let closure =
            found.as_closure().ok_or_else(|| mismatch(method.span, "a method", &found))?;
        let mut wrapped = Closure::clone(closure);
        wrapped.through.push(self.value(exposure, frame)?);
        Ok(Value::Closure(Arc::new(wrapped)))
    }

    /// `method on agents`.
    pub fn run_on(
        &mut self,
        method: &Expr,
        agents: &Expr,
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated {
        let (method, method_sources) =
            self.with_sources(|evaluator| evaluator.value(method, frame))?;
        let (agents, agents_sources) =
            self.with_sources(|evaluator| evaluator.value(agents, frame))?;
        let sources = method_sources.and(&agents_sources);
        let decided = self.chosen_by(&sources, true, |evaluator| {
            evaluator.run_method(&method, agents, &sources, span)
        });
        decided.map(Value::Decision)
    }

    /// `sources` are those of the method's arguments and agents.
    pub fn run_method(
        &mut self,
        method: &Value,
        agents: Value,
        sources: &Sources,
        span: Span,
    ) -> Evaluated<Arc<Decision>> {
        let closure = method.as_closure().ok_or_else(|| mismatch(span, "a method", method))?;
        let item = self.program.item(closure.item);
        let Body::Method(body) = &item.body else { return Err(mismatch(span, "a method", method)) };
        let agents = self.agents(agents)?;
        let (visit, progress) = self.visit(true);
        let (mut frame, mut locals) = match progress {
            Some(Progress::Method { frame, sources }) => (frame, sources),
            _ => {
                let (_, mut frame) = self.enter(closure, span)?;
                frame[item.scope()] = Value::List(agents.clone());
                let mut locals = vec![LocalSources::default(); item.slots];
                locals[..=item.scope()].fill(sources.clone().into());
                (frame, locals)
            }
        };
        let start = self.start_step(visit);
        let first = self.transcript.made_so_far().len();

        let outer_count = self.outer_exposures.len();
        for exposure in closure.through.iter().rev() {
            let applied = AppliedExposure { exposure: exposure.clone(), panel: agents.clone() };
            self.outer_exposures.push(applied);
        }
        let outer_panel = std::mem::replace(&mut self.panel, agents);
        let decided = self.in_method(&mut locals, |evaluator| {
            with_enough_stack(|| evaluator.value(&body.body, &mut frame))
        });
        self.panel = outer_panel;
        self.outer_exposures.truncate(outer_count);

        match decided {
            Ok((Value::Decision(decision), sources)) => {
                Ok(self.with_messages_from(first, decision, &sources))
            }
            Ok((other, _)) => Err(mismatch(body.body.span, "a decision", &other)),
            Err(stop) => {
                Err(self.stopped(stop, start, Progress::Method { frame, sources: locals }))
            }
        }
    }

    /// A method's decision, with the messages that were made from the one at `first` on.
    fn with_messages_from(
        &self,
        first: usize,
        mut decision: Arc<Decision>,
        sources: &Sources,
    ) -> Arc<Decision> {
        let made = &self.transcript.made_so_far()[first..];
        let amended = Arc::make_mut(&mut decision);
        amended.messages = made.iter().map(Value::from).collect();
        amended.sources = amended.sources.and(sources);
        for message in made {
            amended.sources = amended.sources.and(&self.influence.sources_of(message));
        }
        decision
    }

    /// One agent, a list or a panel, as a list.
    pub fn agents(&self, agents: Value) -> Evaluated<Arc<[Value]>> {
        let agents = self.seated(agents)?;
        Ok(agents.as_list().cloned().unwrap_or_else(|| agents.as_slice().into()))
    }
}

/// This is faster than `vec![Value::None; n]`, which calls `clone` for each slot.
fn empty_frame(item: &Item) -> Vec<Value> {
    std::iter::repeat_with(Value::default).take(item.slots).collect()
}
