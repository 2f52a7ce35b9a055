//! The most that one run of a method can cost, found by running it on guesses in place of replies.

mod asks;
mod builtins;
mod exposures;
mod faults;
mod prompts;
mod seats;

use std::rc::Rc;
use std::sync::Arc;

use super::PlannedCost;
use super::bound::{Binding, Guess, Made, UNBOUNDED};
use crate::diagnostic::{Code, Diagnostic, Span, deeper};
use crate::language::compile::{Argument, Body, Clause, Expr, Kind, Repeat, Rule, Statement};
use crate::language::eval::{EvalError, Globals, MAX_MESSAGES, TaskContext};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{Agent, ItemId, Model, Name, Type, Value};
use exposures::Links;
use seats::Seats;

/// Expressions that planning one method may visit.
const MAX_STEPS: usize = 20_000_000;
/// Those that it may visit besides, only to look for faults.
const MAX_STEPS_LOOKING: usize = 1_000_000;

#[derive(Debug, Clone, Default)]
pub struct WorstCase {
    pub cost: PlannedCost,
    /// The questions that it may put, which a run is held to.
    pub asks: f64,
    /// The part of it spent on prompts that may show another agent's message.
    pub exposed: PlannedCost,
    pub models: Vec<Arc<Model>>,
    /// Each prompt that may be sent.
    pub prompts: Vec<ItemId>,
    /// Asks that repeat a prompt to one model at temperature 0.
    pub cold_asks: Vec<Span>,
    /// What is sure to fail if it is reached, and links that are never used.
    pub findings: Vec<Diagnostic>,
    /// An ask in which a real model may see what a simulated agent made up.
    pub sees_simulated: Option<Span>,
    pub sees_adversary: bool,
    /// The fields of the task that the method read. The case holds for a task that agrees in them.
    pub read: Vec<(Name, Option<Value>)>,
    /// Whether it holds only for the task and the seed that it was worked out for.
    pub is_drawn: bool,
    /// The agents that may be asked, and have tools or a program.
    pub equipped: Vec<Arc<Agent>>,
    /// The first `assert independent`.
    pub independence_asserted: Option<Span>,
}

/// Bounds `method` on `agents`, for the task of `subject`. Unless `knows_task`, the calls are bounded
/// for every task, and a method whose calls grow with the task has no bound.
pub fn worst_case(
    globals: &Globals,
    (method, agents, span): (&Value, &Value, Span),
    context: &TaskContext,
    knows_task: bool,
) -> Result<WorstCase, EvalError> {
    let mut planner = Planner {
        globals,
        context,
        knows_task,
        row: span,
        is_sure: true,
        seats: Seats::default(),
        spent: Spent::default(),
        panel: Guess::Unknown,
        made: Guess::Never,
        made_before: Guess::Never,
        links: Links::default(),
        found: WorstCase::default(),
        cold_prompts: Vec::new(),
        steps: 0,
        steps_looking: MAX_STEPS - MAX_STEPS_LOOKING,
    };
    for agent in agents.as_slice().iter().filter_map(Value::as_agent) {
        planner.seat(agent, span)?;
    }
    planner.run_method(&Guess::Known(method.clone()), &Guess::Known(agents.clone()), span)?;
    planner.warn_of_unused_links()?;
    let Spent { cost, exposed, asks, .. } = planner.spent;
    Ok(WorstCase { cost, exposed, asks, ..planner.found })
}

struct Planner<'a> {
    globals: &'a Globals,
    context: &'a TaskContext,
    knows_task: bool,
    /// Where the method was named.
    row: Span,
    /// Whether evaluation gets here whatever is replied.
    is_sure: bool,
    seats: Seats,
    spent: Spent,
    /// The agents of the method being followed.
    panel: Guess,
    /// Any message of that method so far.
    made: Guess,
    /// Any message of the methods that led to it.
    made_before: Guess,
    links: Links,
    found: WorstCase,
    cold_prompts: Vec<(Arc<Agent>, Value)>,
    steps: usize,
    steps_looking: usize,
}

#[derive(Clone, Copy, Default)]
struct Spent {
    cost: PlannedCost,
    exposed: PlannedCost,
    asks: f64,
    messages: f64,
}

type Planned<T = Guess> = Result<T, EvalError>;
type Frame = [Guess];

impl Planner<'_> {
    fn guess(&mut self, expression: &Expr, frame: &mut Frame) -> Planned {
        let span = expression.span;
        self.steps += 1;
        if self.steps > MAX_STEPS {
            let error = Diagnostic::new(
                Code::Limit,
                span,
                format!("planning this takes over {MAX_STEPS} steps"),
            );
            return Err(Box::new(error.help("repeat less often, or loop over shorter lists")));
        }
        Ok(match &expression.kind {
            Kind::Constant(value) => Guess::Known(value.clone()),
            Kind::Local(slot) => frame[*slot].clone(),
            Kind::Task => Guess::Known(Value::Task(self.context.task.clone())),
            Kind::Item(id) => Guess::Known(
                self.globals.seated(&self.globals.get(*id)?, self.context.shards.len())?,
            ),
            Kind::List(items) => Guess::of_items(
                items.iter().map(|item| self.guess(item, frame)).collect::<Planned<_>>()?,
            ),
            Kind::Comprehension(item, clauses) => self.gather(item, clauses, frame)?,
            Kind::Record(pairs) => self.record(pairs, frame)?,
            Kind::Field(base, name) => {
                let base = self.guess(base, frame)?;
                self.field(&base, name)
            }
            Kind::Index(base, index) => {
                let element = self.guess(base, frame)?.element(&self.guess(index, frame)?);
                self.or_fail(element, span)
            }
            Kind::Call(item, arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|it| it.as_ref().map(|it| self.guess(it, frame)).transpose());
                let binding = (*item, arguments.collect::<Planned<_>>()?);
                self.run(&binding, Guess::Unknown)?
            }
            Kind::Apply(callee, arguments) => self.apply(callee, arguments, frame)?,
            Kind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, span, frame)?,
            Kind::Not(operand) => self
                .guess(operand, frame)?
                .truth()
                .map_or(Guess::Unknown, |it| Guess::Known((!it).into())),
            Kind::Negate(operand) => {
                let negated = Guess::Known(0.0.into())
                    .operate(Operator::Subtract, &self.guess(operand, frame)?);
                self.or_fail(negated, span)
            }
            Kind::Binary(operator, left, right) => {
                self.binary(*operator, (left, right), span, frame)?
            }
            Kind::If(test, then, otherwise) => match self.guess(test, frame)?.truth() {
                Some(holds) => self.guess(if holds { then } else { otherwise }, frame)?,
                None => {
                    self.either([then, otherwise], |planner, branch| planner.guess(branch, frame))?
                }
            },
            Kind::Block(statements, value) => {
                self.statements(statements, frame)?;
                self.guess(value, frame)?
            }
            Kind::On(method, agents) => {
                let (method, agents) = (self.guess(method, frame)?, self.guess(agents, frame)?);
                self.run_method(&method, &agents, span)?
            }
            Kind::Ask(ask) => self.ask(ask, frame)?,
            Kind::Repeat(repeat) => self.repeat(repeat, frame)?,
            Kind::Invalid | Kind::Key(..) | Kind::Tally(_) => Guess::Unknown,
        })
    }

    fn field(&mut self, base: &Guess, word: &Word) -> Guess {
        let name = &word.text;
        match base {
            Guess::Known(Value::Task(_)) if self.knows_task => {
                let value = self.context.field(name);
                if self.found.read.iter().all(|(read, _)| read != name) {
                    self.found.read.push((name.clone(), value.clone()));
                }
                value.map_or(Guess::Unknown, Guess::Known)
            }
            Guess::Known(Value::None) => {
                self.fail(format!("`none` has no field `{name}`"), word.span)
            }
            Guess::Message(_) if &**name == "saw" => {
                Guess::list(self.spent.messages, self.any_message())
            }
            _ => base.field(name),
        }
    }

    fn any_message(&self) -> Guess {
        self.made_before.clone().or(self.made.clone())
    }

    /// Adds up to `count` such messages to the transcript.
    fn make(&mut self, count: f64, is_exact: bool, made: Made) -> Guess {
        let message = if count > 0.0 { Guess::Message(Rc::new(made)) } else { Guess::Never };
        self.spent.messages += count;
        self.made = self.made.clone().or(message.clone());
        Guess::sized(count, is_exact, message)
    }

    /// One of several ways is taken: the dearest counts.
    fn either<T>(
        &mut self,
        ways: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut take: impl FnMut(&mut Self, T) -> Planned,
    ) -> Planned {
        let (before, mut worst, mut result) = (self.spent, self.spent, Guess::Never);
        let ways = ways.into_iter();
        let is_sure = ways.len() == 1;
        for way in ways {
            self.spent = before;
            let taken = |planner: &mut Self| take(planner, way);
            result = result.or(if is_sure { taken(self) } else { self.perhaps(taken) }?);
            let Spent { cost, exposed, asks, messages } = self.spent;
            worst = Spent {
                cost: worst.cost.max(cost),
                exposed: worst.exposed.max(exposed),
                asks: worst.asks.max(asks),
                messages: worst.messages.max(messages),
            };
        }
        self.spent = worst;
        Ok(result)
    }

    /// Counts `once` for each element that `list` may have.
    fn repeatedly(
        &mut self,
        list: &Guess,
        span: Span,
        once: impl FnOnce(&mut Self) -> Planned,
    ) -> Planned {
        let (before, times) = (self.spent, list.length());
        if times == 0.0 {
            return Ok(Guess::Never);
        }
        self.spent = Spent { messages: before.messages, ..Spent::default() };
        let result = self.reached(list.is_exact(), once)?;
        let (Spent { cost, exposed, asks, messages }, made) =
            (self.spent, self.spent.messages - before.messages);
        if times == UNBOUNDED && made > 0.0 {
            return Err(unbounded(span));
        }
        let messages = if made > 0.0 { before.messages + made * times } else { messages };
        self.spent = Spent {
            cost: before.cost + cost.times(times),
            exposed: before.exposed + exposed.times(times),
            asks: before.asks + if made > 0.0 { asks * times } else { 0.0 },
            messages,
        };
        Ok(result)
    }

    fn binary(
        &mut self,
        operator: Operator,
        (left, right): (&Expr, &Expr),
        span: Span,
        frame: &mut Frame,
    ) -> Planned {
        let left = self.guess(left, frame)?;
        let settles = |side: &Guess| match operator {
            Operator::And | Operator::Or => side.truth() == Some(operator == Operator::Or),
            _ => {
                operator == Operator::Fallback && side.known().is_some_and(|value| !value.is_none())
            }
        };
        if settles(&left) {
            return Ok(left);
        }
        let short_circuits = matches!(operator, Operator::And | Operator::Or | Operator::Fallback);
        let right = self.reached(!short_circuits || left.known().is_some(), |planner| {
            planner.guess(right, frame)
        })?;
        Ok(match operator {
            Operator::And | Operator::Or | Operator::Fallback if left.known().is_some() => right,
            Operator::Fallback => left.or(right),
            Operator::And | Operator::Or if settles(&right) => right,
            Operator::And | Operator::Or => Guess::Unknown,
            _ => self.or_fail(left.operate(operator, &right), span),
        })
    }

    fn gather(&mut self, item: &Expr, clauses: &[Clause], frame: &mut Frame) -> Planned {
        let Some((clause, rest)) = clauses.split_first() else {
            return Ok(Guess::of_items(vec![self.guess(item, frame)?]));
        };
        let up_to = |times: f64, is_exact: bool, part: Guess| {
            let most = if part.length() > 0.0 { times * part.length() } else { 0.0 };
            Guess::sized(most, is_exact && part.is_exact(), part.item())
        };
        match clause {
            Clause::If(test) => match self.guess(test, frame)?.truth() {
                Some(true) => self.gather(item, rest, frame),
                Some(false) => Ok(Guess::of_items(Vec::new())),
                None => Ok(up_to(1.0, false, self.perhaps(|it| it.gather(item, rest, frame))?)),
            },
            Clause::For(slot, source) => {
                let list = self.guess(source, frame)?;
                let Some(elements) = list.known() else {
                    frame[*slot] = list.item();
                    let part = self.repeatedly(&list, source.span, |planner| {
                        planner.gather(item, rest, frame)
                    })?;
                    return Ok(up_to(list.length(), list.is_exact(), part));
                };
                let mut parts = Vec::new();
                for element in elements.as_slice() {
                    frame[*slot] = Guess::Known(element.clone());
                    parts.push(self.gather(item, rest, frame)?);
                }
                Ok(match parts.iter().map(Guess::known).collect::<Option<Vec<_>>>() {
                    Some(known) => {
                        Guess::Known(known.into_iter().flat_map(Value::as_slice).cloned().collect())
                    }
                    None => Guess::sized(
                        parts.iter().map(Guess::length).sum(),
                        parts.iter().all(Guess::is_exact),
                        Guess::any_of(parts.iter().map(Guess::item)),
                    ),
                })
            }
        }
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], frame: &mut Frame) -> Planned {
        let (mut fields, mut is_open) = (Vec::<(Name, Guess)>::new(), false);
        for (name, value) in pairs {
            let value = self.guess(value, frame)?;
            let mut added = match name {
                Some(name) => vec![(name.text.clone(), value.clone())],
                None => value.fields().unwrap_or_default(),
            };
            // Such a spread may replace any field before it, or leave it as it is.
            if name.is_none() && value.is_open() {
                is_open = true;
                for (name, earlier) in fields.drain(..) {
                    if let Some((_, later)) = added.iter_mut().find(|(new, _)| *new == name) {
                        *later = later.clone().or(earlier);
                    }
                }
            }
            fields.retain(|(name, _)| added.iter().all(|(new, _)| new != name));
            fields.extend(added);
        }
        if !is_open {
            return Ok(Guess::of_fields(fields));
        }
        // It may be a decision, which does not keep these as they are given.
        fields.retain(|(name, _)| !matches!(&**name, "answer" | "confidence"));
        Ok(Guess::Record { fields: fields.into(), is_open })
    }

    /// Gives the most contributions that the `score` lines among them can make.
    fn statements(&mut self, statements: &[Statement], frame: &mut Frame) -> Planned<f64> {
        let mut scored = 0.0;
        for statement in statements {
            match statement {
                Statement::Let(slot, _, value) => frame[*slot] = self.guess(value, frame)?,
                Statement::Independent(messages) => {
                    self.found.independence_asserted.get_or_insert(messages.span);
                    if messages.asks {
                        self.guess(messages, frame)?;
                    }
                }
                Statement::Assert(claim) => {
                    if self.guess(claim, frame)?.truth() == Some(false) {
                        self.fail("this assertion does not hold".into(), claim.span);
                    }
                }
                Statement::Score(score) => {
                    let list = self.guess(&score.list, frame)?;
                    scored += list.length();
                    frame[score.item] = list.item();
                    match &score.filter {
                        _ if list.length() == 0.0 => {}
                        Some(filter) if self.look_over(filter, frame).truth() == Some(false) => {}
                        filter => {
                            self.reached(filter.is_none(), |planner| {
                                planner.look_over(&score.points, frame)
                            });
                        }
                    }
                }
            }
        }
        Ok(scored)
    }

    fn repeat(&mut self, repeat: &Repeat, frame: &mut Frame) -> Planned {
        let times = self.guess(&repeat.times, frame)?;
        let mut history = repeat
            .from
            .as_ref()
            .map_or(Ok(Guess::of_items(Vec::new())), |from| self.guess(from, frame))?;
        if let Some((_, cause)) =
            times.known().and_then(|times| Type::Count.refuses("repeat", times))
        {
            return Ok(self.fail(cause, repeat.times.span));
        }
        if times.ceiling() == UNBOUNDED {
            return if repeat.body.asks || repeat.until.as_ref().is_some_and(|until| until.asks) {
                Err(unbounded(repeat.times.span))
            } else {
                Ok(Guess::Unknown)
            };
        }
        let mut is_certain = times.known().is_some();
        for pass in 0..times.ceiling() as usize {
            (frame[repeat.pass], frame[repeat.history]) =
                (Guess::Known(pass.into()), history.clone());
            match repeat
                .until
                .as_ref()
                .map(|until| self.reached(is_certain, |planner| planner.guess(until, frame)))
                .transpose()?
                .map(|stop| stop.truth())
            {
                Some(Some(true)) => break,
                Some(None) => is_certain = false,
                _ => {}
            }
            self.steps += history.known().map_or(0, |known| known.as_slice().len());
            let added = self.reached(is_certain, |planner| planner.guess(&repeat.body, frame))?;
            history = self.or_fail(history.operate(Operator::Add, &added), repeat.body.span);
            // The limit refuses the method anyway, so the other passes need not be followed.
            if self.spent.cost.calls > MAX_MESSAGES as f64 {
                break;
            }
        }
        Ok(if is_certain { history } else { Guess::list(history.length(), history.item()) })
    }

    fn apply(&mut self, callee: &Expr, arguments: &[Argument], frame: &mut Frame) -> Planned {
        let callee = self.guess(callee, frame)?;
        let given = arguments
            .iter()
            .map(|argument| self.guess(&argument.value, frame))
            .collect::<Planned<Vec<_>>>()?;
        let (program, Some(mut bindings)) = (&self.globals.program, callee.bindings()) else {
            return Ok(Guess::Unknown);
        };
        for (item, bound) in &mut bindings {
            let written =
                arguments.iter().map(|argument| (argument.name.as_ref(), argument.value.span));
            let positions =
                program.item(*item).signature().assign(|at| bound[at].is_some(), written);
            for (position, argument) in positions.into_iter().zip(&given) {
                bound[position?] = Some(argument.clone());
            }
        }
        if bindings.iter().any(|(item, _)| matches!(program.item(*item).body, Body::Rule(_))) {
            return self.either(&bindings, |planner, rule| planner.run(rule, Guess::Unknown));
        }
        Ok(Guess::Closures(bindings.into()))
    }

    fn run_method(&mut self, method: &Guess, agents: &Guess, span: Span) -> Planned {
        let agents = self.agent_list(agents, span)?;
        self.either(&method.bindings().ok_or_else(|| unbounded(span))?, |planner, method| {
            let before = planner.spent.messages;
            let all_made = planner.any_message();
            let panel = std::mem::replace(&mut planner.panel, agents.clone());
            let made_before = std::mem::replace(&mut planner.made_before, all_made);
            let outer = std::mem::replace(&mut planner.made, Guess::Never);
            let decided = planner.run(method, agents.clone())?;
            let messages = Guess::list(planner.spent.messages - before, planner.made.clone());
            (planner.panel, planner.made_before) = (panel, made_before);
            planner.made = outer.or(planner.made.clone());
            let [ranking, notes] = ["ranking", "notes"].map(|name| (name, decided.field(name)));
            Ok(Guess::with_fields([ranking, notes, ("messages", messages)]))
        })
    }

    /// A frame that holds a declaration's arguments and defaults.
    fn enter(&mut self, (id, arguments): &Binding) -> Planned<Vec<Guess>> {
        let item = self.globals.program.item(*id);
        let mut frame = vec![Guess::Unknown; item.slots];
        for (position, (argument, parameter)) in arguments.iter().zip(&item.parameters).enumerate()
        {
            frame[position] = match (argument, &parameter.default) {
                (None, Some(default)) => self.guess(default, &mut frame)?,
                _ => argument.clone().unwrap_or(Guess::Never),
            };
        }
        Ok(frame)
    }

    /// Runs a function, a rule or, on `agents`, a method.
    fn run(&mut self, binding: &Binding, agents: Guess) -> Planned {
        let (item, mut frame) = (self.globals.program.item(binding.0), self.enter(binding)?);
        frame[item.scope()] = agents;
        deeper(|| match &item.body {
            Body::Function(body) => self.guess(body, &mut frame),
            Body::Method(method) => self.guess(&method.body, &mut frame),
            Body::Rule(rule) => self.rule(rule, &mut frame),
            _ => Ok(Guess::Unknown),
        })
    }

    fn rule(&mut self, rule: &Rule, frame: &mut Frame) -> Planned {
        let candidates = self.statements(&rule.statements, frame)?;
        for part in rule.adjust.iter().chain(&rule.confidence).filter(|_| candidates > 0.0) {
            self.look_over(part, frame);
        }
        Ok(decision(candidates))
    }
}

fn decision(candidates: f64) -> Guess {
    Guess::with_fields([
        ("ranking", Guess::list(candidates, Guess::Unknown)),
        ("messages", Guess::of_items(Vec::new())),
        ("notes", Guess::of_fields(Vec::new())),
    ])
}

fn unbounded(span: Span) -> EvalError {
    let error = Diagnostic::new(
        Code::Unbounded,
        span,
        "the calls that this leads to cannot be bounded before the run",
    );
    Box::new(
        error
            .label("only a reply can tell")
            .help("give a list a ceiling with `take(list, 5)`, and choose among constants"),
    )
}
