//! Follows a fit, and the methods that use its value before that is known.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Planned, Planner, WorstCase, unbounded};
use crate::diagnostic::Span;
use crate::language::compile::{Expr, Fit};
use crate::language::eval::{EvalError, Globals, TaskContext};
use crate::language::plan::PlannedCost;
use crate::language::plan::bound::{Bound, ClosureBound, MessageBound, UNBOUNDED};
use crate::language::value::{Agent, Content, ItemId, Message, Name, Type, Value};

/// What is known of each fit that has no value yet, and of each constant that uses one.
pub type FitBounds = HashMap<ItemId, Bound>;

pub(super) type PlanTrial<'a> = &'a dyn Fn(&TrialBound) -> Result<PlannedTrial, EvalError>;

/// The methods that a row or a trial may turn out to run.
pub struct Candidates {
    pub method: Bound,
    /// `None` if its agents are known.
    pub agents: Option<Bound>,
    pub fits: Arc<FitBounds>,
}

/// The arguments of one call of `trial`.
pub struct TrialBound<'a> {
    pub method: &'a Bound,
    pub agents: &'a Bound,
    pub tasks: &'a Bound,
    pub span: Span,
}

pub struct PlannedTrial {
    /// With its grading.
    pub cost: PlannedCost,
    /// The most in one result.
    pub messages: f64,
    pub reply_tokens: f64,
}

pub struct WorstCaseOfFit {
    /// That of its own asks.
    pub own: WorstCase,
    pub trials: PlannedCost,
    pub results: f64,
    pub value: Bound,
}

pub fn dearest_candidate(
    globals: &Globals,
    (candidates, agents, span): (&Candidates, &Value, Span),
    context: &TaskContext,
    knows_task: bool,
) -> Result<WorstCase, EvalError> {
    let agents = candidates.agents.clone().unwrap_or_else(|| Bound::Known(agents.clone()));
    let planner = Planner::new(globals, &candidates.fits, context, knows_task, span);
    planner.worst_case(&candidates.method, &agents)
}

/// Bounds a constant expression that stands in the declaration `owner`.
pub fn bound_of_constant(
    globals: &Globals,
    fits: &FitBounds,
    owner: ItemId,
    expression: &Expr,
) -> Result<Bound, EvalError> {
    let context = TaskContext::new(&Arc::default(), 0);
    let mut planner = Planner::new(globals, fits, &context, false, expression.span);
    let mut frame = vec![Bound::Unknown; globals.program.item(owner).slots];
    let bound = planner.bound_of(expression, &mut frame)?;
    match planner.result.findings.into_iter().find(|finding| finding.is_error()) {
        Some(error) => Err(Box::new(error)),
        None => Ok(bound),
    }
}

pub fn worst_case_of_fit(
    globals: &Globals,
    fits: &FitBounds,
    (id, fit, tasks): (ItemId, &Fit, Value),
    context: &TaskContext,
    plan_trial: PlanTrial,
) -> Result<WorstCaseOfFit, EvalError> {
    let item = globals.program.item(id);
    let mut planner = Planner::new(globals, fits, context, true, item.name.span);
    planner.plan_trial = Some(plan_trial);
    let mut frame = vec![Bound::Unknown; item.slots];
    frame[0] = Bound::Known(tasks);
    let value = planner.bound_of(&fit.body, &mut frame)?;
    let totals = planner.totals;
    let own = planner.into_worst_case()?;
    Ok(WorstCaseOfFit { own, trials: totals.trials, results: totals.results, value })
}

impl Planner<'_> {
    pub(super) fn is_in_fit(&self) -> bool {
        self.plan_trial.is_some()
    }

    /// In a fit, a list of methods whose arguments are known stays known, so each trial has its own cost.
    pub(super) fn one_of(&self, closures: Vec<ClosureBound>) -> Bound {
        let is_known = |closure: &ClosureBound| {
            closure.is_known() && closure.through.iter().all(|exposure| exposure.known().is_some())
        };
        match &closures[..] {
            [only] if self.is_in_fit() && is_known(only) => Bound::Known(only.example()),
            _ => Bound::Closures(closures.into()),
        }
    }

    pub(super) fn trial(
        &mut self,
        method: &Bound,
        agents: &Bound,
        tasks: &Bound,
        span: Span,
    ) -> Planned {
        let Some(plan_trial) = self.plan_trial else { return Ok(Bound::Unknown) };
        if tasks.length() == UNBOUNDED {
            return Err(Box::new(self.relocated(*unbounded(span))));
        }
        let members = self.members(agents, span)?;
        let Some(speaker) = members.first() else {
            return Ok(self.fail("this trial has no agent".into(), span));
        };
        // A fault in the standard library is shown at the fit.
        let is_standard = self.globals.program.sources.get(span.file).is_standard;
        let span = if is_standard { self.row } else { span };
        let planned = plan_trial(&TrialBound { method, agents, tasks, span })?;
        self.totals.trials = self.totals.trials + planned.cost;
        self.totals.results += tasks.length();

        let message = Bound::Like(example_message(speaker, planned.reply_tokens));
        let result = Bound::with_fields([
            ("task", tasks.item()),
            ("messages", Bound::list(planned.messages, message)),
            ("ranking", Bound::list(planned.messages + 1.0, Bound::Unknown)),
        ]);
        let result = stand_in_for_fit(&result, &Type::parse(Type::RESULT), 0.0);
        Ok(Bound::sized(tasks.length(), tasks.is_exact(), result))
    }
}

/// A field of a reply to one of a fit's own asks.
pub(super) fn field_of_reply(made: &MessageBound, name: &str) -> Bound {
    match name {
        "text" | "rationale" => Bound::Like(example_text(made.tokens)),
        "reply" => {
            stand_in_for_fit(&Bound::Unknown, &Type::Record(made.fields.clone()), made.tokens)
        }
        _ => Bound::Unknown,
    }
}

/// The same bound, with an example wherever `kind` says more than it does. A text that nothing is
/// known of has `text_tokens`.
pub fn stand_in_for_fit(bound: &Bound, kind: &Type, text_tokens: f64) -> Bound {
    match (bound, kind) {
        (Bound::Unknown, _) => Bound::Like(example_of(kind, text_tokens)),
        (Bound::List(_), Type::List(item)) => {
            let item = stand_in_for_fit(&bound.item(), item, text_tokens);
            Bound::sized(bound.length(), bound.is_exact(), item)
        }
        (Bound::Record { is_open, .. }, Type::Record(fields)) => {
            let field = |(name, kind): &(Name, Type)| {
                (name.clone(), stand_in_for_fit(&bound.field(name), kind, text_tokens))
            };
            Bound::Record { fields: fields.iter().map(field).collect(), is_open: *is_open }
        }
        _ => bound.clone(),
    }
}

fn example_of(kind: &Type, text_tokens: f64) -> Value {
    match kind {
        Type::Number => 1.0.into(),
        Type::Bool => false.into(),
        Type::Text | Type::Answer => example_text(text_tokens),
        Type::Bounded(bounds) => example_of(&bounds.base_type(), 0.0),
        Type::Optional(inner) => example_of(inner, text_tokens),
        Type::List(item) => vec![example_of(item, text_tokens)].into(),
        Type::Record(fields) => {
            let field = |(name, kind): &(Name, Type)| (name.clone(), example_of(kind, text_tokens));
            Value::Record(fields.iter().map(field).collect())
        }
        _ => Value::None,
    }
}

fn example_text(tokens: f64) -> Value {
    const TEXT: &str = "(not fitted yet)";
    const MAX_BYTES: f64 = 1e6;
    let bytes = (4.0 * tokens).min(MAX_BYTES) as usize;
    (TEXT.to_owned() + &" ".repeat(bytes.saturating_sub(TEXT.len()))).into()
}

fn example_message(speaker: &Arc<Agent>, tokens: f64) -> Value {
    let text: Arc<str> = example_text(tokens).to_string().into();
    let content = Content { rationale: text.clone(), text, called: true, ..Content::default() };
    Value::Message(Arc::new(Message {
        content: content.into(),
        ..Message::blank(speaker.clone(), "answer")
    }))
}
