//! Exposures around a method, and what the `rewrite` of any exposure can cost.

use std::sync::Arc;

use super::{Planned, Planner, PlannerFrame, RunningTotals, unbounded};
use crate::diagnostic::{Code, Diagnostic, Span, with_enough_stack};
use crate::language::compile::{Body, Exposure, Expr};
use crate::language::eval::not_one_message;
use crate::language::plan::bound::{Bound, ClosureBound, GoldCarrier, MessageBound};
use crate::language::value::{ItemId, Shape, Type, Value};

#[derive(Clone)]
pub(super) struct OuterExposure {
    exposure: Bound,
    panel: Bound,
    /// Whether an ask may have passed another agent's message through it.
    has_acted: bool,
}

/// How many messages have been planned for, of those that take one route. A message is rewritten only
/// once, however often it is shown.
#[derive(Clone)]
pub(super) struct PlannedRewrites {
    route: Route,
    count: f64,
}

/// The exposures that have changed a message so far, each with its arguments and its panel.
type Route = Vec<(ItemId, Vec<Option<Value>>, Value)>;

impl<'a> Planner<'a> {
    /// `method through exposure`.
    pub(super) fn through(
        &mut self,
        method: &Expr,
        exposure: &Expr,
        frame: &mut PlannerFrame,
    ) -> Planned {
        let method = self.bound_of(method, frame)?;
        let exposure = self.bound_of(exposure, frame)?;
        let Some(mut bindings) = method.bindings() else { return Ok(Bound::Unknown) };
        for binding in &mut bindings {
            binding.through.push(exposure.clone());
        }
        Ok(self.one_of(bindings))
    }

    /// Runs a method, which is named at `span`, within the exposures around it.
    pub(super) fn run_within_exposures(
        &mut self,
        method: &ClosureBound,
        agents: &Bound,
        span: Span,
    ) -> Planned {
        let outer_count = self.outer_exposures.len();
        for exposure in method.through.iter().rev() {
            let exposure = exposure.clone();
            self.outer_exposures.push(OuterExposure {
                exposure,
                panel: agents.clone(),
                has_acted: false,
            });
        }
        let decided = self.run(method, agents.clone())?;
        let own = self.outer_exposures.split_off(outer_count);
        if own.iter().any(|outer| !outer.has_acted) && self.is_sure {
            let name = &self.globals.program.item(method.item).name.text;
            let message = format!(
                "`{name}` shows no agent another's message, so `through` has nothing to act on"
            );
            let error = Diagnostic::new(Code::UnusedExposure, span, message)
                .label("this would be the same as without it")
                .help(
                    "an exposure acts on what `seeing` and `in turn` offer, and does not affect \
                     `knowing`; remove it, or give the method a round of talk",
                );
            let error = self.relocated(error);
            self.result.idle_exposures.push(error);
        }
        Ok(decided)
    }

    /// Follows up to `offered` messages like `given` through an ask's exposure and the outer ones, and gives
    /// what readers may get. `made_in_turn` of them are the ask's own, and so not yet counted.
    pub(super) fn pass_on(
        &mut self,
        through: &Bound,
        mut given: Arc<MessageBound>,
        offered: f64,
        made_in_turn: f64,
    ) -> Planned<Arc<MessageBound>> {
        let mut exposures = vec![(through.clone(), self.panel.clone())];
        for outer in self.outer_exposures.iter_mut().rev() {
            outer.has_acted = true;
            exposures.push((outer.exposure.clone(), outer.panel.clone()));
        }
        let existing = self.totals.messages + made_in_turn;
        // Copies are more than the method's messages, so each that is offered may have to be rewritten.
        let mut route = (!given.may_be_copy).then(Route::new);
        for (exposure, panel) in exposures {
            if exposure.known().is_some_and(Value::is_none) {
                continue;
            }
            let bindings = exposure.bindings().ok_or_else(|| unbounded(self.row))?;
            let mut stand_ins = given.clone();
            for binding in &bindings {
                let Some(fields) = self.exposure(binding) else { continue };
                if fields.fields.is_none() && fields.rewrite.is_none() {
                    continue;
                }
                route = route
                    .filter(|_| bindings.len() == 1)
                    .and_then(|route| extended(route, binding, &panel));
                let Some(rewrite) = &fields.rewrite else { continue };
                let count = self.new_rewrites(route.as_ref(), offered, existing);
                let stand_in =
                    self.rewrite(binding, rewrite, (&given, &panel), (count, existing))?;
                stand_ins = Arc::new(stand_ins.or(&stand_in));
            }
            given = stand_ins;
        }
        Ok(given)
    }

    pub(super) fn exposure(&self, binding: &ClosureBound) -> Option<&'a Exposure> {
        match &self.globals.program.item(binding.item).body {
            Body::Exposure(fields) => Some(fields),
            _ => None,
        }
    }

    /// How many of `offered` messages may be rewritten for the first time, when the method has made
    /// `existing`. The route is `None` if replies decide it.
    fn new_rewrites(&mut self, route: Option<&Route>, offered: f64, existing: f64) -> f64 {
        let Some(route) = route else { return offered };
        let known = self.planned_rewrites.iter().position(|planned| planned.route == *route);
        let position = known.unwrap_or_else(|| {
            self.planned_rewrites.push(PlannedRewrites { route: route.clone(), count: 0.0 });
            self.planned_rewrites.len() - 1
        });
        let planned = &mut self.planned_rewrites[position];
        let count = offered.min(existing - planned.count).max(0.0);
        planned.count += count;
        count
    }

    /// Adds the cost of rewriting `count` messages, and gives a bound on their stand-ins.
    fn rewrite(
        &mut self,
        binding: &ClosureBound,
        rewrite: &Expr,
        (given, panel): (&MessageBound, &Bound),
        (count, existing): (f64, f64),
    ) -> Planned<MessageBound> {
        // What is planned now may be spent on any message so far, when a later ask lets that through.
        let message = match self.any_message() {
            Bound::Message(any) => given.or(&any),
            _ => given.clone(),
        };
        let scope = self.globals.program.item(binding.item).scope();
        let mut frame = self.enter(binding)?;
        frame[scope + 1] = Bound::Message(message.clone().into());
        frame[scope + 2] = panel.clone();

        let before = self.totals;
        self.totals = RunningTotals { messages: existing, ..RunningTotals::default() };
        let result = self
            .apart_from_method(&message, panel, |planner| planner.bound_of(rewrite, &mut frame))?;
        let RunningTotals { cost, rewrites, asks, .. } =
            std::mem::replace(&mut self.totals, before);
        self.totals.rewrites = before.rewrites + (cost + rewrites).times(count);
        self.totals.asks += asks * count;

        if result.is_list()
            && (result.length() == 0.0 || result.is_exact() && result.length() > 1.0)
        {
            self.fail(not_one_message(result.length() as usize), rewrite.span);
        }
        let result = if result.is_list() { result.item() } else { result };
        let Bound::Message(result) = result else { return Ok(given.clone()) };
        // A stand-in comes under the name of the original's author, with whatever was made up in it.
        let mut stand_in = MessageBound { tokens: result.tokens, ..given.clone() };
        for carrier in result.carriers().filter(|carrier| !given.authors.contains(&carrier.author))
        {
            for author in given.authors.iter() {
                let quoting = GoldCarrier { author: author.clone(), ..carrier };
                if !stand_in.quoting_authors.contains(&quoting) {
                    stand_in.quoting_authors.push(quoting);
                }
            }
        }
        Ok(stand_in)
    }

    /// Follows a rewrite of a message like `message`, and leaves no trace in the method but its models.
    fn apart_from_method(
        &mut self,
        message: &MessageBound,
        panel: &Bound,
        follow: impl FnOnce(&mut Self) -> Planned,
    ) -> Planned {
        let mut fields = Type::parse_fields(Type::DEFAULT_REPLY);
        fields.extend(message.fields.iter().cloned());
        let shape = (!message.fields.is_empty()).then(|| Arc::new(Shape::Fields(fields)));
        let imitated_shape = std::mem::replace(&mut self.imitated_shape, shape);
        let outer_exposures = std::mem::take(&mut self.outer_exposures);
        let planned_rewrites = std::mem::take(&mut self.planned_rewrites);
        let outer_panel = std::mem::replace(&mut self.panel, panel.clone());
        let made = std::mem::replace(&mut self.made, Bound::Message(message.clone().into()));
        let was_in_rewrite = std::mem::replace(&mut self.is_in_rewrite, true);
        let opening = self.result.opening.take();
        let unlabelled_opening = self.result.unlabelled_opening;
        let result = with_enough_stack(|| self.conditionally(false, follow));
        self.result.unlabelled_opening = unlabelled_opening;
        self.result.opening = opening;
        self.is_in_rewrite = was_in_rewrite;
        self.made = made;
        self.panel = outer_panel;
        self.planned_rewrites = planned_rewrites;
        self.outer_exposures = outer_exposures;
        self.imitated_shape = imitated_shape;
        result
    }
}

/// `None` if a reply has a say in the exposure or its panel.
fn extended(mut route: Route, exposure: &ClosureBound, panel: &Bound) -> Option<Route> {
    let mut arguments = Vec::new();
    for argument in &exposure.arguments {
        arguments.push(match argument {
            Some(argument) => Some(argument.known()?.clone()),
            None => None,
        });
    }
    route.push((exposure.item, arguments, panel.known()?.clone()));
    Some(route)
}
