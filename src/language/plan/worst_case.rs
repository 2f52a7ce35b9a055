//! The most that one run of a method can cost, found by abstract interpretation: the method is run on
//! bounds in place of values, with every reply unknown, and of two branches the dearer counts.

mod asks;
mod builtins;
mod exposures;
mod faults;
mod fits;
mod independence;
mod knowing;
mod loops;
mod prompts;
mod rewrites;
mod speakers;

use std::sync::Arc;

use super::PlannedCost;
use super::bound::{Bound, ClosureBound, MessageBound, UNBOUNDED};
use crate::diagnostic::{Code, Diagnostic, Span, with_enough_stack};
use crate::language::compile::{Argument, Body, Expr, ExprNode, Rule, Statement};
use crate::language::eval::{EvalError, Globals, TaskContext, failed_assertion};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{Agent, ItemId, Model, Name, Shape, Value};
use exposures::LinkUsage;
pub use fits::{
    Candidates, FitBounds, PlannedTrial, TrialBound, bound_of_constant, dearest_candidate,
    stand_in_for_fit, worst_case_of_fit,
};
use independence::PrivatePrompt;
use rewrites::{OuterExposure, PlannedRewrites};
use speakers::Speakers;

/// Expressions that planning one method may visit.
const MAX_STEPS: usize = 20_000_000;
/// Expressions that it may visit besides, only to look for faults.
const MAX_INSPECTION_STEPS: usize = 1_000_000;

#[derive(Debug, Clone, Default)]
pub struct WorstCase {
    pub cost: PlannedCost,
    /// What the `rewrite` of its exposures may cost besides.
    pub rewrites: PlannedCost,
    /// The questions that it and its rewrites may put, which a run is held to.
    pub asks: f64,
    /// The messages that it may make, with those that take no call.
    pub messages: f64,
    /// The length of its messages, if another tool made them.
    pub recorded_tokens: f64,
    /// Its first ask, if that is private and gives answers.
    pub opening: Option<PlannedOpening>,
    /// Its first ask, if that is private and nothing tells whether its plain text is an answer.
    pub unlabelled_opening: Option<Span>,
    /// The part of it spent on prompts that may show another agent's message.
    pub exposed: PlannedCost,
    pub models: Vec<Arc<Model>>,
    /// Each prompt that may be sent.
    pub prompts: Vec<ItemId>,
    /// Asks that repeat a prompt to one model at temperature 0.
    pub cold_asks: Vec<Span>,
    /// What is sure to fail if it is reached, and links that are never used.
    pub findings: Vec<Diagnostic>,
    /// An error for each exposure around a method that has no message to act on.
    pub idle_exposures: Vec<Diagnostic>,
    /// An ask in which a real model may see what a simulated agent made up.
    pub sees_simulated: Option<Span>,
    pub sees_adversary: bool,
    /// The scripted agents that a real model may see, each with an ask in which it does.
    pub scripted_seen: Vec<(Arc<Agent>, Span)>,
    /// The fields of the task that the method read. The case holds for a task that agrees in them.
    pub read: Vec<(Name, Option<Value>)>,
    /// Whether it holds only for the task and the seed that it was worked out for.
    pub depends_on_seed: bool,
    /// The agents that may be asked, and have tools or a program.
    pub equipped: Vec<Arc<Agent>>,
    /// The first `assert independent`.
    pub independence_asserted: Option<Span>,
}

/// The most that one agent reads and writes in a method's opening ask.
#[derive(Debug, Clone)]
pub struct PlannedOpening {
    pub agents: Vec<Arc<Agent>>,
    /// Without the agent's role.
    pub input_tokens: f64,
    pub output_tokens: f64,
    /// That of `using`.
    pub temperature: Option<f64>,
}

/// Bounds `method` on `agents`, for the task of `context`. Unless `knows_task`, the calls are bounded
/// for every task, and a method whose calls grow with the task has no bound.
pub fn worst_case(
    globals: &Globals,
    (method, agents, span): (&Value, &Value, Span),
    context: &TaskContext,
    knows_task: bool,
) -> Result<WorstCase, EvalError> {
    let fits = FitBounds::new();
    let planner = Planner::new(globals, &fits, context, knows_task, span);
    planner.worst_case(&Bound::Known(method.clone()), &Bound::Known(agents.clone()))
}

impl<'a> Planner<'a> {
    fn new(
        globals: &'a Globals,
        fits: &'a FitBounds,
        context: &'a TaskContext,
        knows_task: bool,
        row: Span,
    ) -> Self {
        Self {
            globals,
            context,
            knows_task,
            row,
            fits,
            plan_trial: None,
            is_sure: true,
            speakers: Speakers::default(),
            totals: RunningTotals::default(),
            panel: Bound::Unknown,
            made: Bound::Never,
            made_before: Bound::Never,
            links: LinkUsage::default(),
            outer_exposures: Vec::new(),
            planned_rewrites: Vec::new(),
            imitated_shape: None,
            is_in_rewrite: false,
            result: WorstCase::default(),
            cold_prompts: Vec::new(),
            sure_prompts: Vec::new(),
            open_until: None,
            steps: 0,
            inspection_steps: MAX_STEPS - MAX_INSPECTION_STEPS,
        }
    }

    fn worst_case(mut self, method: &Bound, agents: &Bound) -> Result<WorstCase, EvalError> {
        let known_agents = agents.known().map_or(&[][..], Value::as_slice);
        for agent in known_agents.iter().filter_map(Value::as_agent) {
            self.add_speaker(agent, self.row)?;
        }
        self.run_method(method, agents, self.row)?;
        self.into_worst_case()
    }

    fn into_worst_case(mut self) -> Result<WorstCase, EvalError> {
        self.report_unused_links()?;
        let RunningTotals { cost, exposed, rewrites, asks, messages, .. } = self.totals;
        Ok(WorstCase { cost, exposed, rewrites, asks, messages, ..self.result })
    }
}

struct Planner<'a> {
    globals: &'a Globals,
    context: &'a TaskContext,
    knows_task: bool,
    /// Where the method was named.
    row: Span,
    fits: &'a FitBounds,
    /// `None` unless a fit is being followed.
    plan_trial: Option<fits::PlanTrial<'a>>,
    /// Whether evaluation gets here whatever is replied.
    is_sure: bool,
    speakers: Speakers,
    totals: RunningTotals,
    /// The agents of the method being followed.
    panel: Bound,
    /// Any message of that method so far.
    made: Bound,
    /// Any message of the methods that led to it.
    made_before: Bound,
    links: LinkUsage,
    /// Those around the methods being followed. Messages pass through the last one first.
    outer_exposures: Vec<OuterExposure>,
    planned_rewrites: Vec<PlannedRewrites>,
    /// In a rewrite, the fields that a prompt without a shape may be asked for.
    imitated_shape: Option<Arc<Shape>>,
    is_in_rewrite: bool,
    result: WorstCase,
    cold_prompts: Vec<(Arc<Agent>, Value)>,
    /// Those that have been sent on the way here, whatever was replied.
    sure_prompts: Vec<PrivatePrompt>,
    /// An `until` that replies decide, if one has led here.
    open_until: Option<Span>,
    steps: usize,
    inspection_steps: usize,
}

/// The most that has been spent and made on the way to the expression being followed.
#[derive(Clone, Copy, Default)]
struct RunningTotals {
    cost: PlannedCost,
    exposed: PlannedCost,
    rewrites: PlannedCost,
    asks: f64,
    messages: f64,
    /// What the trials of a fit cost.
    trials: PlannedCost,
    /// The results that they give.
    results: f64,
}

type Planned<T = Bound> = Result<T, EvalError>;
type PlannerFrame = [Bound];

impl Planner<'_> {
    fn bound_of(&mut self, expression: &Expr, frame: &mut PlannerFrame) -> Planned {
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
        let bound = self.bound_of_any_size(expression, frame)?;
        if let Some(value) = bound.known().filter(|_| expression.kind.makes_a_value()) {
            let steps = value.steps_to_make();
            self.steps += steps.map_err(|cause| Diagnostic::new(Code::Limit, span, cause))?;
        }
        Ok(bound)
    }

    fn bound_of_any_size(&mut self, expression: &Expr, frame: &mut PlannerFrame) -> Planned {
        let span = expression.span;
        Ok(match &expression.kind {
            ExprNode::Constant(value) => Bound::Known(value.clone()),
            ExprNode::Local(slot) => frame[*slot].clone(),
            ExprNode::Task => Bound::Known(Value::Task(self.context.task.clone())),
            ExprNode::Item(id) if let Some(bound) = self.fits.get(id) => bound.clone(),
            ExprNode::Item(id) => Bound::Known(
                self.globals.seated(&self.globals.get(*id)?, self.context.shards.len())?,
            ),
            ExprNode::List(items) => Bound::of_items(
                items.iter().map(|item| self.bound_of(item, frame)).collect::<Planned<_>>()?,
            ),
            ExprNode::Comprehension(item, clauses) => self.comprehension(item, clauses, frame)?,
            ExprNode::Record(pairs) => self.record(pairs, frame)?,
            ExprNode::Field(base, name) => {
                let base = self.bound_of(base, frame)?;
                self.field(&base, name)
            }
            ExprNode::Index(base, index) => {
                let element = self.bound_of(base, frame)?.element(&self.bound_of(index, frame)?);
                self.or_fail(element, span)
            }
            ExprNode::Call(item, arguments) => {
                let mut given = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    given.push(match argument {
                        Some(argument) => Some(self.bound_of(argument, frame)?),
                        None => None,
                    });
                }
                let name = self.globals.program.item(*item).name.text.clone();
                let called =
                    ClosureBound { item: *item, name, arguments: given, through: Vec::new() };
                self.run(&called, Bound::Unknown)?
            }
            ExprNode::Apply(callee, arguments) => self.apply(callee, arguments, frame)?,
            ExprNode::Builtin(builtin, arguments) => {
                self.builtin(builtin, arguments, span, frame)?
            }
            ExprNode::Not(operand) => match self.bound_of(operand, frame)?.truth() {
                Some(holds) => Bound::Known((!holds).into()),
                None => Bound::Unknown,
            },
            ExprNode::Negate(operand) => {
                let negated = Bound::Known(0.0.into())
                    .operate(Operator::Subtract, &self.bound_of(operand, frame)?);
                self.or_fail(negated, span)
            }
            ExprNode::Binary(operator, left, right) => {
                self.binary(*operator, left, right, span, frame)?
            }
            ExprNode::If(test, then, otherwise) => match self.bound_of(test, frame)?.truth() {
                Some(holds) => self.bound_of(if holds { then } else { otherwise }, frame)?,
                None => self.dearest_branch([then, otherwise], |planner, branch| {
                    planner.bound_of(branch, frame)
                })?,
            },
            ExprNode::Block(statements, value) => {
                self.statements(statements, frame)?;
                self.bound_of(value, frame)?
            }
            ExprNode::On(method, agents) => {
                let method = self.bound_of(method, frame)?;
                let agents = self.bound_of(agents, frame)?;
                self.run_method(&method, &agents, span)?
            }
            ExprNode::Through(method, exposure) => self.through(method, exposure, frame)?,
            ExprNode::Ask(ask) => self.ask(ask, frame)?,
            ExprNode::Repeat(repeat) => self.repeat(repeat, frame)?,
            ExprNode::Invalid | ExprNode::Key(..) | ExprNode::Aggregate(_) => Bound::Unknown,
        })
    }

    fn field(&mut self, base: &Bound, word: &Word) -> Bound {
        let name = &word.text;
        match base {
            Bound::Known(Value::Task(_)) if self.knows_task => {
                let value = self.context.field(name);
                if self.result.read.iter().all(|(read, _)| read != name) {
                    self.result.read.push((name.clone(), value.clone()));
                }
                value.map_or(Bound::Unknown, Bound::Known)
            }
            Bound::Known(Value::None) => {
                self.fail(format!("`none` has no field `{name}`"), word.span)
            }
            Bound::Message(_) if matches!(&**name, "saw" | "knew_from") => {
                Bound::list(self.totals.messages, self.any_message_as_seen())
            }
            Bound::Message(_) if &**name == "stands_for" => self.any_message(),
            Bound::Message(made) if self.is_in_fit() && &**name != "agent" => {
                fits::field_of_reply(made, name)
            }
            _ => base.field(name),
        }
    }

    fn any_message(&self) -> Bound {
        self.made_before.clone().or(self.made.clone())
    }

    /// Any message so far, as a reader may have got it.
    fn any_message_as_seen(&self) -> Bound {
        match self.any_message() {
            Bound::Message(any) => {
                Bound::Message(MessageBound { may_be_copy: true, ..(*any).clone() }.into())
            }
            other => other,
        }
    }

    /// Adds up to `count` such messages to the transcript.
    fn add_messages(&mut self, count: f64, is_exact: bool, made: MessageBound) -> Bound {
        let message = if count > 0.0 { Bound::Message(Arc::new(made)) } else { Bound::Never };
        self.totals.messages += count;
        self.made = self.made.clone().or(message.clone());
        Bound::sized(count, is_exact, message)
    }

    /// Follows several branches of which one will be taken. The dearest counts.
    fn dearest_branch<T>(
        &mut self,
        branches: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut follow: impl FnMut(&mut Self, T) -> Planned,
    ) -> Planned {
        let before = self.totals;
        let mut worst = self.totals;
        let mut result = Bound::Never;
        let branches = branches.into_iter();
        let is_only_branch = branches.len() == 1;
        for branch in branches {
            self.totals = before;
            let value = if is_only_branch {
                follow(self, branch)?
            } else {
                // Only the dearest branch is paid for, so no other may count on the rewrites of this one.
                let planned_rewrites = self.planned_rewrites.clone();
                let value = self.in_optional_branch(|planner| follow(planner, branch))?;
                self.planned_rewrites = planned_rewrites;
                value
            };
            result = result.or(value);
            let RunningTotals { cost, exposed, rewrites, asks, messages, trials, results } =
                self.totals;
            worst = RunningTotals {
                cost: worst.cost.max(cost),
                exposed: worst.exposed.max(exposed),
                rewrites: worst.rewrites.max(rewrites),
                asks: worst.asks.max(asks),
                messages: worst.messages.max(messages),
                trials: worst.trials.max(trials),
                results: worst.results.max(results),
            };
        }
        self.totals = worst;
        Ok(result)
    }

    /// Counts `once` for each element that `list` may have.
    fn repeatedly(
        &mut self,
        list: &Bound,
        span: Span,
        once: impl FnOnce(&mut Self) -> Planned,
    ) -> Planned {
        let before = self.totals;
        let times = list.length();
        if times == 0.0 {
            return Ok(Bound::Never);
        }
        self.totals = RunningTotals { messages: before.messages, ..RunningTotals::default() };
        let result = self.conditionally(list.is_exact(), once)?;
        let RunningTotals { cost, exposed, rewrites, asks, messages, trials, results } =
            self.totals;
        let made = self.totals.messages - before.messages;
        if times == UNBOUNDED && made + results > 0.0 {
            return Err(unbounded(span));
        }
        let messages = if made > 0.0 { before.messages + made * times } else { messages };
        self.totals = RunningTotals {
            cost: before.cost + cost.times(times),
            exposed: before.exposed + exposed.times(times),
            rewrites: before.rewrites + rewrites.times(times),
            asks: before.asks + if made > 0.0 { asks * times } else { 0.0 },
            messages,
            trials: before.trials + trials.times(times),
            results: before.results + if results > 0.0 { results * times } else { 0.0 },
        };
        Ok(result)
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: &Expr,
        right: &Expr,
        span: Span,
        frame: &mut PlannerFrame,
    ) -> Planned {
        let left = self.bound_of(left, frame)?;
        let settles = |side: &Bound| match operator {
            Operator::And | Operator::Or => side.truth() == Some(operator == Operator::Or),
            _ => {
                operator == Operator::Fallback && side.known().is_some_and(|value| !value.is_none())
            }
        };
        if settles(&left) {
            return Ok(left);
        }
        let short_circuits = matches!(operator, Operator::And | Operator::Or | Operator::Fallback);
        let right = self.conditionally(!short_circuits || left.known().is_some(), |planner| {
            planner.bound_of(right, frame)
        })?;
        Ok(match operator {
            Operator::And | Operator::Or | Operator::Fallback if left.known().is_some() => right,
            Operator::Fallback => left.or(right),
            Operator::And | Operator::Or if settles(&right) => right,
            Operator::And | Operator::Or => Bound::Unknown,
            _ => {
                let operands = left.known().into_iter().chain(right.known());
                self.steps += operands.map(Value::steps_to_read).sum::<usize>();
                self.or_fail(left.operate(operator, &right), span)
            }
        })
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], frame: &mut PlannerFrame) -> Planned {
        let mut fields = Vec::<(Name, Bound)>::new();
        let mut is_open = false;
        for (name, value) in pairs {
            let value = self.bound_of(value, frame)?;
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
            return Ok(Bound::of_fields(fields));
        }
        // It may be a decision, which makes its answer canonical and may set its confidence to 0.
        fields.retain(|(name, _)| !matches!(&**name, "answer" | "confidence"));
        Ok(Bound::Record { fields: fields.into(), is_open })
    }

    /// Gives the most contributions that the `score` lines among them can make.
    fn statements(&mut self, statements: &[Statement], frame: &mut PlannerFrame) -> Planned<f64> {
        let mut scored = 0.0;
        for statement in statements {
            match statement {
                Statement::Let(slot, _, value) => frame[*slot] = self.bound_of(value, frame)?,
                Statement::Independent(messages) => {
                    self.result.independence_asserted.get_or_insert(messages.span);
                    let bound = if messages.asks {
                        self.bound_of(messages, frame)?
                    } else {
                        self.inspect(messages, frame)
                    };
                    self.require_independent(&bound, messages.span);
                }
                Statement::Assert(claim) => {
                    if self.bound_of(claim, frame)?.truth() == Some(false) {
                        let value_of = |side: &Expr| self.inspect(side, frame).known().cloned();
                        let cause = failed_assertion(claim, value_of);
                        self.fail(cause, claim.span);
                    }
                }
                Statement::Score(score) => {
                    let list = self.bound_of(&score.list, frame)?;
                    scored += list.length();
                    frame[score.item] = list.item();
                    if list.length() == 0.0 {
                        continue;
                    }
                    if let Some(filter) = &score.filter
                        && self.inspect(filter, frame).truth() == Some(false)
                    {
                        continue;
                    }
                    self.conditionally(score.filter.is_none(), |planner| {
                        planner.inspect(&score.points, frame)
                    });
                }
            }
        }
        Ok(scored)
    }

    fn apply(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
        frame: &mut PlannerFrame,
    ) -> Planned {
        let callee = self.bound_of(callee, frame)?;
        let given = arguments
            .iter()
            .map(|argument| self.bound_of(&argument.value, frame))
            .collect::<Planned<Vec<_>>>()?;
        let Some(mut bindings) = callee.bindings() else { return Ok(Bound::Unknown) };
        let program = &self.globals.program;
        for ClosureBound { item, arguments: closure_arguments, .. } in &mut bindings {
            let written =
                arguments.iter().map(|argument| (argument.name.as_ref(), argument.value.span));
            let positions = program
                .item(*item)
                .signature()
                .assign(|position| closure_arguments[position].is_some(), written);
            for (position, argument) in positions.into_iter().zip(&given) {
                closure_arguments[position?] = Some(argument.clone());
            }
        }
        if bindings.iter().any(|closure| matches!(program.item(closure.item).body, Body::Rule(_))) {
            return self
                .dearest_branch(&bindings, |planner, rule| planner.run(rule, Bound::Unknown));
        }
        Ok(self.one_of(bindings))
    }

    fn run_method(&mut self, method: &Bound, agents: &Bound, span: Span) -> Planned {
        if method.known().and_then(Value::as_recorded).is_some() {
            let error = Diagnostic::new(Code::Type, span, "recorded transcripts cannot be run");
            return Err(Box::new(error.help("list them as an entry of their own in `methods`")));
        }
        let agents = self.agent_list(agents, span)?;
        self.dearest_branch(
            &method.bindings().ok_or_else(|| unbounded(span))?,
            |planner, method| {
                let before = planner.totals.messages;
                let all_made = planner.any_message();
                let panel = std::mem::replace(&mut planner.panel, agents.clone());
                let made_before = std::mem::replace(&mut planner.made_before, all_made);
                let outer = std::mem::replace(&mut planner.made, Bound::Never);
                // An assertion speaks of its method's own run, so the caller's `until` counts only after it.
                let callers_until = planner.open_until.take();
                let sure_before = planner.sure_prompts.len();
                let decided = planner.run_within_exposures(method, &agents, span)?;
                planner.open_until = callers_until;
                if callers_until.is_some() {
                    planner.sure_prompts.truncate(sure_before);
                }
                let messages = Bound::list(planner.totals.messages - before, planner.made.clone());
                planner.panel = panel;
                planner.made_before = made_before;
                planner.made = outer.or(planner.made.clone());
                Ok(Bound::with_fields([
                    ("ranking", decided.field("ranking")),
                    ("notes", decided.field("notes")),
                    ("messages", messages),
                ]))
            },
        )
    }

    /// A frame that holds a declaration's arguments and defaults.
    fn enter(&mut self, closure: &ClosureBound) -> Planned<Vec<Bound>> {
        let item = self.globals.program.item(closure.item);
        let mut frame = vec![Bound::Unknown; item.slots];
        for (position, (argument, parameter)) in
            closure.arguments.iter().zip(&item.parameters).enumerate()
        {
            frame[position] = match (argument, &parameter.default) {
                (None, Some(default)) => self.bound_of(default, &mut frame)?,
                _ => argument.clone().unwrap_or(Bound::Never),
            };
        }
        Ok(frame)
    }

    /// Runs a function, a rule or, on `agents`, a method.
    fn run(&mut self, binding: &ClosureBound, agents: Bound) -> Planned {
        let item = self.globals.program.item(binding.item);
        let mut frame = self.enter(binding)?;
        frame[item.scope()] = agents;
        with_enough_stack(|| match &item.body {
            Body::Function(body) => self.bound_of(body, &mut frame),
            Body::Method(method) => self.bound_of(&method.body, &mut frame),
            Body::Rule(rule) => self.rule(rule, &mut frame),
            _ => Ok(Bound::Unknown),
        })
    }

    fn rule(&mut self, rule: &Rule, frame: &mut PlannerFrame) -> Planned {
        let candidates = self.statements(&rule.statements, frame)?;
        if candidates > 0.0 {
            for part in rule.adjust.iter().chain(&rule.confidence) {
                self.inspect(part, frame);
            }
        }
        Ok(decision(candidates))
    }
}

fn decision(candidates: f64) -> Bound {
    Bound::with_fields([
        ("ranking", Bound::list(candidates, Bound::Unknown)),
        ("messages", Bound::of_items(Vec::new())),
        ("notes", Bound::of_fields(Vec::new())),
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
            .help("limit a list with `take(list, 5)`, and choose among constants"),
    )
}
