//! Checks asks. A prompt may read only the messages that its record lists.

use super::calls::any_of;
use super::independence::InfluenceRoute;
use super::inferred::{Inferred, InferredClosure, InferredType, MessageOrigin, ShownFields, Taint};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::{Ask, Body, Expr, ExprNode, Prompt, Shape};
use crate::language::value::{Type, Value};

const USING: &str = "temperature: Number?, max_tokens: Count?, logprobs: Count?";

impl<'a> Checker<'a> {
    /// One agent or a list of them, as a list.
    pub fn agents(&mut self, agents: &Expr, subject: &str, frame: &mut CheckerFrame) -> Inferred {
        let found = self.expression(agents, frame);
        self.agent_list(found, agents, subject)
    }

    fn agent_list(&mut self, found: Inferred, agents: &Expr, subject: &str) -> Inferred {
        self.refuse_unsized_panel(&found, agents.span);
        let list = if matches!(found.value_type, InferredType::Agent { .. }) && !found.optional {
            Inferred::list(found)
        } else {
            found
        };
        let list = self.fit(list, agents.span, &Type::parse("[Agent]"), subject);

        Inferred::of(&Type::parse("[Agent]")).tainted(list.taint)
    }

    /// Refuses a value that would let a prompt read what the record does not show.
    pub fn require_untainted(&mut self, inferred: &Inferred, span: Span, subject: &str) {
        let taint = inferred.deep_taint();
        let error = if taint.message {
            Diagnostic::new(
                Code::Unexposed,
                span,
                format!("{subject} depends on messages that no exposure records"),
            )
            .label("this comes from earlier replies")
            .help(
                "offer the messages with `seeing`, and compute from `own`, `seen` or `shown` \
                     in the prompt's arguments; pass the state of a game with `knowing`",
            )
        } else if taint.task_id {
            task_id_in_prompt(span)
        } else {
            return;
        };
        self.report(error);
    }

    pub fn ask(&mut self, ask: &Ask, frame: &mut CheckerFrame) -> Inferred {
        let agents = self.expression(&ask.agents, frame);
        let asks_one_agent = matches!(agents.value_type, InferredType::Agent { .. })
            || matches!(&ask.agents.kind, ExprNode::List(listed) if listed.len() == 1);
        let agents = self.agent_list(agents, &ask.agents, ask.word());
        let prompt = self.expect(&ask.prompt, &Type::Prompt, "with", frame);
        // The prompt of a fit is no part of a result, so it may be given anything.
        let is_of_fit = frame.phase.is_of_fit();
        if !is_of_fit {
            self.require_untainted(&prompt, ask.prompt.span, "this prompt");
        }
        let prompts = if let InferredType::Closure(_, prompts) = &prompt.value_type {
            &prompts[..]
        } else {
            &[]
        };
        let bodies: Vec<_> = prompts.iter().filter_map(|prompt| self.prompt_body(prompt)).collect();
        let knows_prompts = !bodies.is_empty() && bodies.len() == prompts.len();
        let mut origin =
            MessageOrigin { is_asked_alone: asks_one_agent, ..MessageOrigin::default() };
        if knows_prompts {
            origin.fields =
                Some(bodies.iter().flat_map(|body| body.shape.reply_fields()).collect());
            origin.may_be_plain_text = bodies.iter().any(|body| body.shape == Shape::Text);
            self.find_kind(ask, &bodies, &mut origin);
        }
        if self.is_in_rewrite && bodies.iter().any(|body| body.has_default_shape) {
            // It is asked for the shape of whatever message is rewritten.
            origin.fields = None;
        }

        // Any one of the messages on offer.
        let seeing =
            self.expect_optional(ask.seeing.as_ref(), &Type::parse("[Message]"), "seeing", frame);
        let mut candidates = Vec::from_iter(seeing.as_ref().and_then(Inferred::item));
        if ask.in_turn {
            candidates.push(InferredType::Message(origin.clone()).into());
        }
        candidates.push(InferredType::Never.into());
        let offered = any_of(candidates);
        let has_offer = offered.value_type != InferredType::Never;

        let exposure =
            self.expect_optional(ask.through.as_ref(), &Type::Exposure, "through", frame);
        let exposure = exposure.as_ref().zip(ask.through.as_ref());
        let effect =
            exposure.map(|(exposure, through)| self.expose(exposure, &offered, through.span));
        let admits_nothing = effect.as_ref().is_some_and(|effect| effect.admits_nothing);
        let shown_fields = effect.and_then(|effect| effect.shown_fields).zip(exposure);
        let shown_fields =
            shown_fields.map(|(names, (_, through))| ShownFields { names, exposure: through.span });
        self.using(ask.using.as_ref(), frame);
        let phase = frame.phase;
        frame.phase = if is_of_fit { Phase::PromptOfFit } else { phase };
        let knowing_influence = self.prompts_of_ask(ask, prompts, &offered, shown_fields, frame);
        frame.phase = phase;

        let mut mentions = ask.mentions;
        for body in &bodies {
            mentions = mentions.and(body.mentions);
        }
        let means_to_show_others = if ask.through.is_some() { !admits_nothing } else { has_offer };
        if knows_prompts && means_to_show_others && !mentions.seen {
            self.report_unused_seen(ask, mentions.own);
        }

        // Of all the ways in which another agent may reach these messages, the most direct is kept.
        let mentions_messages = mentions.own || mentions.seen;
        let seeing = seeing.as_ref().zip(ask.seeing.as_ref());
        let mut influence =
            InfluenceRoute::of_choice(&agents, ask.agents.span).max(knowing_influence);
        // Only the planner can tell whether two single agents are the same.
        let may_be_all_own = asks_one_agent
            && matches!(&offered.value_type, InferredType::Message(earlier) if earlier.is_asked_alone);
        let shows_offer = mentions.seen && has_offer && !admits_nothing;
        if shows_offer && !may_be_all_own {
            influence = influence.max(Some(InfluenceRoute::Shown(ask.span)));
        }
        if mentions_messages {
            for (clause, written) in seeing.into_iter().chain(exposure) {
                influence = influence.max(InfluenceRoute::of_choice(clause, written.span));
            }
        }
        if (mentions.own || shows_offer)
            && let Some((offered, written)) = seeing
            && InfluenceRoute::on(offered, written.span).is_some()
        {
            influence = influence.max(Some(InfluenceRoute::Inherited(ask.span)));
        }
        origin.influence = influence
            .max(frame.path_condition.influence_on_ask(ask, mentions_messages && has_offer));

        let list_taint = Taint { reply: agents.taint.reply, ..Taint::MESSAGE };
        self.made_messages.push(Inferred::list(InferredType::Never.into()).tainted(list_taint));
        self.note_new_messages(origin, frame).tainted(list_taint)
    }

    /// Checks the arguments of an ask's prompt, and the template of each prompt that it may send.
    /// Gives the influence of its `knowing`.
    fn prompts_of_ask(
        &mut self,
        ask: &Ask,
        prompts: &[InferredClosure],
        offered: &Inferred,
        shown_fields: Option<ShownFields>,
        frame: &mut CheckerFrame,
    ) -> Option<InfluenceRoute> {
        // The record lists what a reader is given, so reading that taints nothing.
        let message =
            if offered.is_vague() { Inferred::of(&Type::Message) } else { offered.clone() };
        let own = Inferred { taint: Taint::default(), ..message };
        let mut seen = own.clone();
        if let InferredType::Message(origin) = &mut seen.value_type {
            origin.shown_fields = shown_fields;
        }
        let seen = Inferred::list(seen);
        let reader = InferredType::Agent { is_reader: true }.into();
        let scope = [reader, Inferred::list(own), seen.clone(), seen];
        frame.slots[ask.scope..][..scope.len()].clone_from_slice(&scope);

        let mut written = Vec::new();
        let mut inferred_arguments = Vec::new();
        for argument in &ask.arguments {
            let inferred = self.expression(&argument.value, frame);
            if !frame.phase.is_of_fit() {
                self.require_untainted(&inferred, argument.value.span, "this argument of a prompt");
            }
            written.push((argument.name.as_ref(), argument.value.span));
            inferred_arguments.push(inferred);
        }
        let known = self.knowing(ask, frame)?;
        for (name, span, inferred) in &known.fields {
            written.push((Some(name), *span));
            inferred_arguments.push(inferred.clone());
        }
        for bound in self.bind_written(prompts, &written, &inferred_arguments) {
            let phase = if frame.phase.is_of_fit() { Phase::PromptOfFit } else { Phase::Method };
            self.render(&bound, &scope, ask.prompt.span, phase);
            self.note_slice(ask, &bound);
        }
        known.influence
    }

    /// A debate in which nobody sees anything would pass for one that changes no mind.
    fn report_unused_seen(&mut self, ask: &Ask, shows_own: bool) {
        let span = ask.seeing.as_ref().map_or(ask.span, |seeing| seeing.span);
        let is_standard = self.program.sources.get(ask.span.file).is_standard;
        let is_revision_alone =
            shows_own && ask.through.is_none() && !is_standard && !self.is_in_rewrite;
        let message = "the prompt never mentions `seen`, so nobody sees these";
        let finding = Diagnostic::new(Code::UnusedSeen, span, message)
            .label("offered, but not shown or recorded")
            .related(ask.prompt.span, "this prompt")
            .help("loop over `seen` or `shown` in the template; to show only `own`, ask `through isolated`");
        self.report(finding.warning_if(is_revision_alone));
    }

    fn using(&mut self, using: Option<&Expr>, frame: &mut CheckerFrame) {
        let Some(using) = using else { return };
        let settings = self.expect(using, &Type::Record(Vec::new()), "using", frame);
        self.require_untainted(&settings, using.span, "`using`");
        self.settings(&settings, using, "`using`", USING);
        let InferredType::Record(fields) = &settings.value_type else { return };
        for (name, least) in [("temperature", 0.0), ("max_tokens", 1.0)] {
            let given = fields.iter().find(|(own, _)| &**own == name);
            if let Some((Value::Number(number), span)) =
                given.and_then(|(_, field)| field.constant.as_ref())
                && *number < least
            {
                let message = format!("`{name}` is at least {least}, but this is {number}");
                self.report(Diagnostic::new(Code::Value, *span, message).help("raise it"));
            }
        }
    }

    /// Checks a record whose fields are all optional, and all among `known`.
    pub fn settings(&mut self, record: &Inferred, written: &Expr, owner: &str, known: &str) {
        let InferredType::Record(fields) = &record.value_type else { return };
        let known = Type::parse_fields(known);
        for (name, inferred) in fields.iter() {
            let (key_span, value_span) = places_of(name, written);
            match known.iter().find(|(own, _)| own == name) {
                Some(_) if &**name == "logprobs" && inferred.value_type == InferredType::Bool => {}
                Some((_, wanted)) => {
                    self.fit(inferred.clone(), value_span, wanted, name);
                }
                None => {
                    let error = Diagnostic::new(
                        Code::UnknownField,
                        key_span,
                        format!("{owner} has no field `{name}`"),
                    );
                    self.report(error.help(one_of(name, known.iter().map(|(own, _)| own))));
                }
            }
        }
    }

    pub fn prompt_body(&self, bound: &InferredClosure) -> Option<&'a Prompt> {
        if let Body::Prompt(prompt) = &self.program.item(bound.item).body {
            Some(prompt)
        } else {
            None
        }
    }
}

/// Where the name and the value of a field stand. A record that is not written out is blamed as a whole.
pub fn places_of(field: &str, record: &Expr) -> (Span, Span) {
    let pairs = if let ExprNode::Record(pairs) = &record.kind { &pairs[..] } else { &[] };
    for (name, value) in pairs {
        if let Some(name) = name.as_ref().filter(|name| *name.text == *field) {
            return (name.span, value.span);
        }
    }
    (record.span, record.span)
}

pub fn task_id_in_prompt(span: Span) -> Diagnostic {
    Diagnostic::new(Code::TaskId, span, "a prompt cannot read `task.id`")
        .label("in some datasets, ids reveal the form of the answer")
        .help("use `task.question`, or `task.dataset`")
}
