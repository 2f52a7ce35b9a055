//! Follows calls into the declarations that they name.

use super::independence::{InfluenceRoute, influenced};
use super::inferred::{Inferred, InferredClosure, InferredType, Taint};
use super::{Checker, CheckerFrame, MAX_CALL_DEPTH, Phase};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Argument, Body, Expr, ExprNode, Rule};
use crate::language::syntax::ast::{Keyword, Word};
use crate::language::value::{ItemId, Type};

/// Checked calls remembered for each declaration. With more, searching them would itself be slow.
const CHECKED_CALLS_KEPT: usize = 32;

/// One check of a declaration's body that found nothing wrong.
pub struct CheckedCall {
    inputs: Vec<Inferred>,
    phase: Phase,
    called_under: Option<InfluenceRoute>,
    result: Inferred,
}

impl Checker<'_> {
    /// What a top-level name stands for.
    pub fn global(&mut self, id: ItemId) -> Inferred {
        if let Some(inferred) = self.globals.get(&id) {
            return inferred.clone();
        }
        let item = self.program.item(id);
        // A constant is the same for every caller, so its errors name none.
        let calls = std::mem::take(&mut self.calls);
        let inferred = match &item.body {
            Body::Broken | Body::Experiment(_) => Inferred::any(),
            Body::Constant { annotation, value, replacement } => {
                self.constant(item, annotation.as_ref(), value, replacement.as_ref())
            }
            Body::Panel(groups) => self.panel(id, groups),
            Body::Fit(fit) => self.fitted_value(id, fit),
            _ => {
                let unbound =
                    InferredClosure { item: id, arguments: vec![None; item.parameters.len()] };
                InferredType::Closure(item.keyword, [unbound].into()).into()
            }
        };
        self.calls = calls;
        self.globals.insert(id, inferred.clone());
        inferred
    }

    pub fn call(
        &mut self,
        item: ItemId,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let mut bound = InferredClosure { item, arguments: vec![None; arguments.len()] };
        for (position, argument) in arguments.iter().enumerate() {
            let Some(argument) = argument else { continue };
            let found = self.expression(argument, frame);
            let fitted = self.fit_parameter(item, position, found, argument.span);
            bound.arguments[position] = Some((fitted, argument.span));
        }
        self.run(&bound, span, frame.phase)
    }

    pub fn apply(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let found = self.expression(callee, frame);
        let inferred_arguments: Vec<_> =
            arguments.iter().map(|argument| self.expression(&argument.value, frame)).collect();
        let mut taint = found.taint;
        for argument in &inferred_arguments {
            taint = taint.and(argument.deep_taint());
        }
        match &found.value_type {
            InferredType::Closure(Keyword::Rule, rules) if !found.optional => {
                let mut decisions = Vec::new();
                for rule in self.bind(rules, arguments, &inferred_arguments) {
                    decisions.push(self.run(&rule, span, frame.phase));
                }
                if rules.is_empty() {
                    decisions.push(Inferred::of(&Type::Decision));
                }
                any_of(decisions).tainted(taint)
            }
            InferredType::Closure(keyword, closures) if !found.optional => {
                let bound = self.bind(closures, arguments, &inferred_arguments);
                Inferred::from(InferredType::Closure(*keyword, bound.into())).tainted(found.taint)
            }
            _ if found.is_vague() => Inferred::any().tainted(taint),
            _ => {
                let hint = "only functions, rules, prompts, topologies, exposures, methods and metrics take arguments";
                self.mismatch(&found, callee.span, "a declaration", "a call", Some(hint))
            }
        }
    }

    /// Each closure with `arguments` bound too. One that they do not suit is reported and left out.
    pub fn bind(
        &mut self,
        closures: &[InferredClosure],
        arguments: &[Argument],
        inferred_arguments: &[Inferred],
    ) -> Vec<InferredClosure> {
        let written: Vec<_> = arguments
            .iter()
            .map(|argument| (argument.name.as_ref(), argument.value.span))
            .collect();
        self.bind_written(closures, &written, inferred_arguments)
    }

    /// The same, for arguments that are given by their names, if they have any, and their places.
    pub fn bind_written(
        &mut self,
        closures: &[InferredClosure],
        written: &[(Option<&Word>, Span)],
        inferred_arguments: &[Inferred],
    ) -> Vec<InferredClosure> {
        let mut suited = Vec::new();
        for closure in closures {
            let mut closure = closure.clone();
            let signature = self.program.item(closure.item).signature();
            let positions = signature
                .assign(|position| closure.arguments[position].is_some(), written.iter().copied());
            let is_suited = positions.iter().all(Result::is_ok);
            for ((position, &(_, span)), inferred) in
                positions.into_iter().zip(written).zip(inferred_arguments)
            {
                match position {
                    Ok(position) => {
                        let fitted =
                            self.fit_parameter(closure.item, position, inferred.clone(), span);
                        closure.arguments[position] = Some((fitted, span));
                    }
                    Err(error) => {
                        self.report(*error);
                    }
                }
            }
            if is_suited {
                suited.push(closure);
            }
        }
        suited
    }

    fn fit_parameter(
        &mut self,
        id: ItemId,
        position: usize,
        inferred: Inferred,
        span: Span,
    ) -> Inferred {
        let item = self.program.item(id);
        let parameter = &item.parameters[position];
        let subject = format!("`{}` of `{}`", parameter.name.text, item.name.text);
        match (&parameter.annotation, &parameter.default) {
            (Some(annotation), _) => self.fit(inferred, span, annotation, &subject),
            (None, Some(default)) => {
                let default =
                    self.expression(default, &mut CheckerFrame::new(item.slots, Phase::Method));
                self.fit_default(inferred, span, &default, &subject)
            }
            (None, None) => inferred,
        }
    }

    /// Checks a value against the type that a default implies.
    pub fn fit_default(
        &mut self,
        inferred: Inferred,
        span: Span,
        default: &Inferred,
        subject: &str,
    ) -> Inferred {
        let is_number_for_bool =
            default.value_type == InferredType::Bool && inferred.value_type == InferredType::Number;
        let is_wrongly_optional = inferred.optional && !default.optional && !default.is_vague();
        if default.join(&inferred).is_none() || is_number_for_bool || is_wrongly_optional {
            return self.mismatch(&inferred, span, &format!("`{default}`"), subject, None);
        }
        inferred
    }

    /// Checks the body of a declaration with `bound`'s arguments, and `scope` in the slots after them.
    pub fn check_call(
        &mut self,
        bound: &InferredClosure,
        scope: &[Inferred],
        site: Span,
        phase: Phase,
        body: impl FnOnce(&mut Self, &mut CheckerFrame) -> Inferred,
    ) -> Inferred {
        let item = self.program.item(bound.item);
        if matches!(item.body, Body::Broken) {
            return Inferred::any();
        }
        if let Some(error) =
            item.signature().missing(|position| bound.arguments[position].is_some(), site)
        {
            return self.report(error);
        }
        if self.calls.len() >= MAX_CALL_DEPTH {
            return self.too_deep(bound.item);
        }
        let mut frame = CheckerFrame {
            is_method: item.keyword == Keyword::Method,
            ..CheckerFrame::new(item.slots, phase)
        };
        for (slot, (parameter, argument)) in
            item.parameters.iter().zip(&bound.arguments).enumerate()
        {
            frame.slots[slot] = match (argument, &parameter.default) {
                (Some((inferred, _)), _) => inferred.clone(),
                (None, Some(default)) => {
                    let wanted = parameter.annotation.as_ref().unwrap_or(&Type::Any);
                    self.expect(default, wanted, &parameter.name.text, &mut frame)
                }
                (None, None) => Inferred::any(),
            };
        }
        frame.slots[item.scope()..][..scope.len()].clone_from_slice(scope);
        let inputs = frame.slots[..item.scope() + scope.len()].to_vec();
        let mut earlier = self.checked_calls.get(&bound.item).into_iter().flatten();
        let called_under = if frame.is_method { self.called_under } else { None };
        if let Some(same) = earlier.find(|earlier| {
            earlier.phase == phase
                && earlier.called_under == called_under
                && earlier.inputs == inputs
        }) {
            return same.result.clone();
        }
        let reported = self.diagnostics.len();
        let is_call = site != item.name.span;
        if is_call {
            self.calls.push((site, bound.item));
        }
        let result = body(self, &mut frame);
        if is_call {
            self.calls.pop();
        }
        let kept = self.checked_calls.entry(bound.item).or_default();
        if self.diagnostics.len() == reported && kept.len() < CHECKED_CALLS_KEPT {
            kept.push(CheckedCall { inputs, phase, called_under, result: result.clone() });
        }
        result
    }

    fn too_deep(&mut self, item: ItemId) -> Inferred {
        let name = &self.program.item(item).name;
        let site = self.calls.last().map_or(name.span, |(site, _)| *site);
        let error = match self.calls.iter().filter(|(_, called)| *called == item).count() {
            0 => Diagnostic::new(
                Code::Limit,
                site,
                format!("calls may nest at most {MAX_CALL_DEPTH} deep"),
            ),
            _ => Diagnostic::new(
                Code::Recursion,
                site,
                format!("`{}` is passed to itself, and never ends", name.text),
            ),
        };
        // Its other branches would be endless too, so checking stops here.
        self.work = self.work.max(super::MAX_WORK);
        self.report(error.help(
            "there is no recursion, so that the cost is known before the run; use `repeat` or a \
             comprehension",
        ))
    }

    /// Checks a function or a rule, and gives its result.
    pub fn run(&mut self, bound: &InferredClosure, site: Span, phase: Phase) -> Inferred {
        let program = self.program;
        match &program.item(bound.item).body {
            Body::Function(body) => self.check_call(bound, &[], site, phase, |checker, frame| {
                checker.expression(body, frame)
            }),
            Body::Rule(_) if phase.is_of_fit() => self.refuse_in_fit("a rule", site),
            Body::Rule(rule) => {
                let scope = program.item(bound.item).scope();
                // A rule may not read gold, even if a metric calls it.
                let phase = if phase == Phase::Metric { Phase::Method } else { phase };
                self.check_call(bound, &[], site, phase, |checker, frame| {
                    checker.rule(rule, scope, frame)
                })
            }
            _ => Inferred::any(),
        }
    }

    fn rule(&mut self, rule: &Rule, scope: usize, frame: &mut CheckerFrame) -> Inferred {
        let scored = self.statements(&rule.statements, frame);
        let mut decision =
            Inferred::decision(Inferred::record([]), Inferred::list(InferredType::Never.into()))
                .tainted(scored.taint);

        let ranking = Type::Decision.fields().iter().find(|(name, _)| &**name == "ranking");
        let ranking = ranking.map_or_else(Inferred::any, |(_, kind)| Inferred::of(kind));
        let locals = [
            InferredType::Answer.into(),
            InferredType::Number.into(),
            InferredType::Number.into(),
            ranking,
        ];
        for (offset, local) in locals.into_iter().enumerate() {
            frame.slots[scope + offset] = local.tainted(scored.taint);
        }
        let adjusted = self.expect_optional(rule.adjust.as_ref(), &Type::Number, "adjust", frame);
        let confidence =
            self.expect_optional(rule.confidence.as_ref(), &Type::Probability, "confidence", frame);
        for part in adjusted.iter().chain(&confidence) {
            decision = decision.tainted(part.taint);
        }
        decision
    }

    /// `method on agents`.
    pub fn run_on(&mut self, method: &Expr, agents: &Expr, frame: &mut CheckerFrame) -> Inferred {
        if frame.phase.is_of_fit() {
            return self.refuse_in_fit("`on`", method.span);
        }
        let found = self.expect(method, &Type::Method, "on", frame);
        let panel = self.agents(agents, "on", frame);
        let influence = InfluenceRoute::of_choice(&found, method.span)
            .max(InfluenceRoute::of_choice(&panel, agents.span))
            .max(frame.path_condition.influence());
        let outer = self.called_under;
        self.called_under = outer.or(influence);
        let panel = Inferred { taint: Taint { reply: false, ..panel.taint }, ..panel };
        let mut decision = self.run_method(&found, &panel, method.span);
        self.called_under = outer;
        if let InferredType::Decision { messages, .. } = &mut decision.value_type {
            let list_taint = Taint { reply: influence.is_some(), ..Taint::MESSAGE };
            *messages = influenced(messages, influence).tainted(list_taint).into();
            self.made_messages.push((**messages).clone());
        }
        decision
    }

    pub fn run_method(&mut self, method: &Inferred, agents: &Inferred, site: Span) -> Inferred {
        let InferredType::Closure(_, closures) = &method.value_type else { return Inferred::any() };
        let program = self.program;
        let scope = std::slice::from_ref(agents);
        let mut decisions = Vec::new();
        for closure in closures.iter() {
            decisions.push(match &program.item(closure.item).body {
                Body::Method(declared) => {
                    self.check_call(closure, scope, site, Phase::Method, |checker, frame| {
                        checker.method_body(&declared.body, site, frame)
                    })
                }
                _ => Inferred::any(),
            });
        }
        if closures.is_empty() {
            decisions.push(Inferred::of(&Type::Decision));
        }
        let mut decision = any_of(decisions);
        // Holding a decision reveals no reply. Reading one of its fields does, and is tainted there.
        decision.taint.reply = false;
        decision.tainted(Taint::MESSAGE.and(method.taint).and(agents.taint))
    }

    /// The decision of a method, whose `messages` are all that its body makes.
    fn method_body(&mut self, body: &Expr, site: Span, frame: &mut CheckerFrame) -> Inferred {
        let first_ask = self.made_messages.len();
        let decide_span = if let ExprNode::Block(_, last) = &body.kind { last.span } else { site };
        let found = self.expression(body, frame);
        let mut decision = self.fit(found, decide_span, &Type::Decision, "decide");
        let made_messages = any_of(
            self.made_messages
                .drain(first_ask..)
                .chain([Inferred::list(InferredType::Never.into())]),
        );
        if let InferredType::Decision { messages, .. } = &mut decision.value_type {
            *messages = made_messages.into();
        }
        decision
    }
}

/// What holds of a value that is any one of `alternatives`.
pub fn any_of(alternatives: impl IntoIterator<Item = Inferred>) -> Inferred {
    let mut alternatives = alternatives.into_iter();
    let mut joined = alternatives.next().unwrap_or_else(Inferred::any);
    for alternative in alternatives {
        joined = joined.join(&alternative).unwrap_or_else(Inferred::any);
    }
    joined
}
