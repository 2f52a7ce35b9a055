//! Follows calls into the declarations that they name.

use super::fact::{Bound, Fact, Taint, Ty};
use super::independence::{Influence, influenced};
use super::{Checker, Frame, MAX_CALL_DEPTH, Place};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Argument, Body, Expr, Rule};
use crate::language::syntax::ast::Keyword;
use crate::language::value::{ItemId, Type};

/// Expansions remembered per declaration. More would make the search itself slow.
const EXPANSIONS_KEPT: usize = 32;

/// One check of a declaration's body that found nothing wrong.
pub struct Expansion {
    inputs: Vec<Fact>,
    place: Place,
    called_under: Option<Influence>,
    result: Fact,
}

impl Checker<'_> {
    /// What a top-level name stands for.
    pub fn global(&mut self, id: ItemId) -> Fact {
        if let Some(fact) = self.globals.get(&id) {
            return fact.clone();
        }
        let item = self.program.item(id);
        let calls = std::mem::take(&mut self.calls);
        let fact = match &item.body {
            Body::Broken | Body::Experiment(_) => Fact::any(),
            Body::Constant { annotation, value, replacement } => {
                self.constant(item, annotation.as_ref(), value, replacement.as_ref())
            }
            Body::Panel(groups) => self.panel(id, groups),
            _ => Ty::Closure(
                item.keyword,
                [Bound { item: id, arguments: vec![None; item.parameters.len()] }].into(),
            )
            .into(),
        };
        self.calls = calls;
        self.globals.insert(id, fact.clone());
        fact
    }

    pub fn call(
        &mut self,
        item: ItemId,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut Frame,
    ) -> Fact {
        let argument = |(position, argument): (usize, &Option<Expr>)| {
            let argument = argument.as_ref()?;
            let fact = self.expression(argument, frame);
            Some((self.fit_parameter(item, position, fact, argument.span), argument.span))
        };
        let bound = Bound { item, arguments: arguments.iter().enumerate().map(argument).collect() };
        self.run(&bound, span, frame.place)
    }

    pub fn apply(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
        span: Span,
        frame: &mut Frame,
    ) -> Fact {
        let found = self.expression(callee, frame);
        let facts: Vec<_> =
            arguments.iter().map(|argument| self.expression(&argument.value, frame)).collect();
        let taint = facts.iter().fold(found.taint, |taint, fact| taint.and(fact.deep_taint()));
        match &found.ty {
            Ty::Closure(Keyword::Rule, rules) if !found.optional => {
                let unknown = rules.is_empty().then(|| Fact::of(&Type::Decision));
                let decisions: Vec<_> = self.bind(rules, arguments, &facts);
                let decisions: Vec<_> =
                    decisions.iter().map(|rule| self.run(rule, span, frame.place)).collect();
                any_of(decisions.into_iter().chain(unknown)).tainted(taint)
            }
            Ty::Closure(keyword, closures) if !found.optional => {
                Fact::from(Ty::Closure(*keyword, self.bind(closures, arguments, &facts).into()))
                    .tainted(found.taint)
            }
            _ if found.is_vague() => Fact::any().tainted(taint),
            _ => {
                let hint = "only functions, rules, prompts, topologies, exposures, methods and metrics take arguments";
                self.mismatch(&found, callee.span, "a declaration", "a call", Some(hint))
            }
        }
    }

    /// Each closure with `arguments` bound too. One that they do not suit is reported and left out.
    pub fn bind(
        &mut self,
        closures: &[Bound],
        arguments: &[Argument],
        facts: &[Fact],
    ) -> Vec<Bound> {
        let bind = |closure: &Bound| {
            let (mut closure, mut is_sound) = (closure.clone(), true);
            let written =
                arguments.iter().map(|argument| (argument.name.as_ref(), argument.value.span));
            let positions = self
                .program
                .item(closure.item)
                .signature()
                .assign(|at| closure.arguments[at].is_some(), written);
            for ((position, argument), fact) in positions.into_iter().zip(arguments).zip(facts) {
                let span = argument.value.span;
                match position {
                    Ok(at) => {
                        closure.arguments[at] =
                            Some((self.fit_parameter(closure.item, at, fact.clone(), span), span))
                    }
                    Err(error) => {
                        self.report(*error);
                        is_sound = false;
                    }
                }
            }
            is_sound.then_some(closure)
        };
        closures.iter().filter_map(bind).collect()
    }

    fn fit_parameter(&mut self, id: ItemId, position: usize, fact: Fact, span: Span) -> Fact {
        let item = self.program.item(id);
        let parameter = &item.parameters[position];
        let what = format!("`{}` of `{}`", parameter.name.text, item.name.text);
        match (&parameter.annotation, &parameter.default) {
            (Some(annotation), _) => self.fit(fact, span, annotation, &what),
            (None, Some(default)) => {
                let default = self.expression(default, &mut Frame::new(item.slots, Place::Method));
                self.fit_default(fact, span, &default, &what)
            }
            (None, None) => fact,
        }
    }

    /// Checks a value against the type that a default implies.
    pub fn fit_default(&mut self, fact: Fact, span: Span, default: &Fact, what: &str) -> Fact {
        let narrower = default.ty == Ty::Bool && fact.ty == Ty::Number;
        if default.join(&fact).is_none()
            || narrower
            || fact.optional && !default.optional && !default.is_vague()
        {
            return self.mismatch(&fact, span, &format!("`{default}`"), what, None);
        }
        fact
    }

    /// Checks the body of a declaration with `bound`'s arguments, and `scope` in the slots after them.
    pub fn expand(
        &mut self,
        bound: &Bound,
        scope: &[Fact],
        (site, place): (Span, Place),
        body: impl FnOnce(&mut Self, &mut Frame) -> Fact,
    ) -> Fact {
        let item = self.program.item(bound.item);
        if matches!(item.body, Body::Broken) {
            return Fact::any();
        }
        if let Some(error) = item.signature().missing(|at| bound.arguments[at].is_some(), site) {
            return self.report(error);
        }
        if self.calls.len() >= MAX_CALL_DEPTH {
            return self.too_deep(bound.item);
        }
        let mut frame =
            Frame { is_method: item.keyword == Keyword::Method, ..Frame::new(item.slots, place) };
        for (slot, (parameter, argument)) in
            item.parameters.iter().zip(&bound.arguments).enumerate()
        {
            frame.slots[slot] = match (argument, &parameter.default) {
                (Some((fact, _)), _) => fact.clone(),
                (None, Some(default)) => {
                    let wanted = parameter.annotation.as_ref().unwrap_or(&Type::Any);
                    self.expect(default, wanted, &parameter.name.text, &mut frame)
                }
                (None, None) => Fact::any(),
            };
        }
        frame.slots[item.scope()..][..scope.len()].clone_from_slice(scope);
        let inputs = frame.slots[..item.scope() + scope.len()].to_vec();
        let mut earlier = self.expanded.get(&bound.item).into_iter().flatten();
        let called_under = self.called_under.filter(|_| item.keyword == Keyword::Method);
        if let Some(same) = earlier.find(|earlier| {
            earlier.place == place
                && earlier.called_under == called_under
                && earlier.inputs == inputs
        }) {
            return same.result.clone();
        }
        let (reported, is_call) = (self.diagnostics.len(), site != item.name.span);
        self.calls.extend(is_call.then_some((site, bound.item)));
        let result = body(self, &mut frame);
        self.calls.pop_if(|_| is_call);
        let kept = self.expanded.entry(bound.item).or_default();
        if self.diagnostics.len() == reported && kept.len() < EXPANSIONS_KEPT {
            kept.push(Expansion { inputs, place, called_under, result: result.clone() });
        }
        result
    }

    fn too_deep(&mut self, item: ItemId) -> Fact {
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
        // Nothing is gained by trying the other branches of an endless expansion.
        self.work = self.work.max(super::MAX_WORK);
        self.report(error.help(
            "there is no recursion, so that cost is known first; use `repeat` or a comprehension",
        ))
    }

    /// Checks a function or a rule, and gives its result.
    pub fn run(&mut self, bound: &Bound, site: Span, place: Place) -> Fact {
        let program = self.program;
        match &program.item(bound.item).body {
            Body::Function(body) => self.expand(bound, &[], (site, place), |checker, frame| {
                checker.expression(body, frame)
            }),
            Body::Rule(rule) => {
                let scope = program.item(bound.item).scope();
                let place = if place == Place::Metric { Place::Method } else { place };
                self.expand(bound, &[], (site, place), |checker, frame| {
                    checker.rule(rule, scope, frame)
                })
            }
            _ => Fact::any(),
        }
    }

    fn rule(&mut self, rule: &Rule, scope: usize, frame: &mut Frame) -> Fact {
        let scored = self.statements(&rule.statements, frame);
        let decision =
            Fact::decision(Fact::record([]), Fact::list(Ty::Never.into())).tainted(scored.taint);

        let ranking = Type::Decision.fields().iter().find(|(name, _)| &**name == "ranking");
        let ranking = ranking.map_or_else(Fact::any, |(_, kind)| Fact::of(kind));
        let locals = [Ty::Answer.into(), Ty::Number.into(), Ty::Number.into(), ranking];
        frame.slots[scope..][..locals.len()]
            .clone_from_slice(&locals.map(|local| local.tainted(scored.taint)));
        let adjusted = self.expect_optional(rule.adjust.as_ref(), &Type::Number, "adjust", frame);
        let confidence =
            self.expect_optional(rule.confidence.as_ref(), &Type::Probability, "confidence", frame);
        adjusted
            .iter()
            .chain(&confidence)
            .fold(decision, |decision, part| decision.tainted(part.taint))
    }

    /// `method on agents`.
    pub fn run_on(&mut self, method: &Expr, agents: &Expr, frame: &mut Frame) -> Fact {
        let found = self.expect(method, &Type::Method, "on", frame);
        let panel = self.agents(agents, "on", frame);
        let choices =
            [Influence::of_choice(&found, method.span), Influence::of_choice(&panel, agents.span)];
        let influence = choices.into_iter().flatten().max().max(frame.way.influence());
        let outer = self.called_under;
        self.called_under = outer.or(influence);
        let panel = Fact { taint: Taint { reply: false, ..panel.taint }, ..panel };
        let mut decision = self.run_method(&found, &panel, method.span);
        self.called_under = outer;
        if let Ty::Decision { messages, .. } = &mut decision.ty {
            let shaped = Taint { reply: influence.is_some(), ..Taint::MESSAGE };
            *messages = influenced(messages, influence).tainted(shaped).into();
            self.made.push((**messages).clone());
        }
        decision
    }

    pub fn run_method(&mut self, method: &Fact, agents: &Fact, site: Span) -> Fact {
        let Ty::Closure(_, closures) = &method.ty else { return Fact::any() };
        let program = self.program;
        let decisions = closures.iter().map(|closure| {
            let Body::Method(method) = &program.item(closure.item).body else { return Fact::any() };
            self.expand(
                closure,
                std::slice::from_ref(agents),
                (site, Place::Method),
                |checker, frame| {
                    let first_ask = checker.made.len();
                    let span =
                        if let crate::language::compile::Kind::Block(_, last) = &method.body.kind {
                            last.span
                        } else {
                            site
                        };
                    let decision = checker.expression(&method.body, frame);
                    let mut decision = checker.fit(decision, span, &Type::Decision, "decide");
                    let made = any_of(
                        checker.made.drain(first_ask..).chain([Fact::list(Ty::Never.into())]),
                    );
                    if let Ty::Decision { messages, .. } = &mut decision.ty {
                        *messages = made.into();
                    }
                    decision
                },
            )
        });
        let decisions: Vec<_> = decisions.collect();
        let decision = any_of(
            decisions.into_iter().chain(closures.is_empty().then(|| Fact::of(&Type::Decision))),
        );
        // Its replies are read with its fields, and `messages` has a taint of its own.
        let decision = Fact { taint: Taint { reply: false, ..decision.taint }, ..decision };
        decision.tainted(Taint::MESSAGE.and(method.taint).and(agents.taint))
    }
}

/// What holds of whichever of `facts` applies.
pub fn any_of(facts: impl Iterator<Item = Fact>) -> Fact {
    facts.reduce(|all, next| all.join(&next).unwrap_or_else(Fact::any)).unwrap_or_else(Fact::any)
}
