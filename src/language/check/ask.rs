//! Checks asks, exposures and repeats. A prompt may read only the messages that its record lists.

use super::calls::any_of;
use super::independence::InfluenceRoute;
use super::inferred::{Inferred, InferredClosure, InferredType, MessageOrigin, Taint};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::{Ask, Body, Exposure, Expr, ExprNode, Prompt, Repeat, Shape};
use crate::language::syntax::ast::Keyword;
use crate::language::value::{Name, Type, Value};

const USING: &str = "temperature: Number?, max_tokens: Count?, logprobs: Count?";
/// The type of a `repeat`'s history is widened until it stops changing, which takes only a few passes.
const MAX_WIDENINGS: usize = 6;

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
            Diagnostic::new(Code::Unexposed, span, format!("{subject} depends on messages that no exposure records"))
                .label("this comes from earlier replies")
                .help("offer the messages with `seeing`, and compute from `own`, `seen` or `shown` in the prompt's arguments")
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
        self.require_untainted(&prompt, ask.prompt.span, "this prompt");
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
                Some(bodies.iter().flat_map(|body| reply_fields(&body.shape)).collect());
            self.find_kind(ask, &bodies, &mut origin);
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
        let admits_nothing = exposure
            .is_some_and(|(exposure, through)| self.expose(exposure, &offered, through.span));
        self.using(ask.using.as_ref(), frame);
        self.prompts_of_ask(ask, prompts, &offered, frame);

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
        let mut influence = InfluenceRoute::of_choice(&agents, ask.agents.span);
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
    fn prompts_of_ask(
        &mut self,
        ask: &Ask,
        prompts: &[InferredClosure],
        offered: &Inferred,
        frame: &mut CheckerFrame,
    ) {
        // The record lists what a reader is given, so reading that taints nothing.
        let message =
            if offered.is_vague() { Inferred::of(&Type::Message) } else { offered.clone() };
        let given = Inferred::list(Inferred { taint: Taint::default(), ..message });
        let scope =
            [InferredType::Agent { is_reader: true }.into(), given.clone(), given.clone(), given];
        frame.slots[ask.scope..][..scope.len()].clone_from_slice(&scope);

        let mut inferred_arguments = Vec::new();
        for argument in &ask.arguments {
            let inferred = self.expression(&argument.value, frame);
            self.require_untainted(&inferred, argument.value.span, "this argument of a prompt");
            inferred_arguments.push(inferred);
        }
        for bound in self.bind(prompts, &ask.arguments, &inferred_arguments) {
            self.render(&bound, &scope, ask.prompt.span, Phase::Method);
            self.note_slice(ask, &bound);
        }
    }

    /// A debate in which nobody sees anything would pass for one that changes no mind.
    fn report_unused_seen(&mut self, ask: &Ask, shows_own: bool) {
        let span = ask.seeing.as_ref().map_or(ask.span, |seeing| seeing.span);
        let is_standard = self.program.sources.get(ask.span.file).is_standard;
        let is_revision_alone = shows_own && ask.through.is_none() && !is_standard;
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
            let pairs = if let ExprNode::Record(pairs) = &written.kind { &pairs[..] } else { &[] };
            // A record that is not written out here is blamed as a whole.
            let pair =
                pairs.iter().find(|(key, _)| key.as_ref().is_some_and(|key| key.text == *name));
            let (key_span, value_span) = match pair {
                Some((Some(key), value)) => (key.span, value.span),
                _ => (written.span, written.span),
            };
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

    /// Checks an exposure on messages like `offered`, and says whether it is sure to admit none.
    pub fn expose(&mut self, exposure: &Inferred, offered: &Inferred, site: Span) -> bool {
        let InferredType::Closure(_, closures) = &exposure.value_type else { return false };
        let message = if offered.is_vague() {
            Inferred::of(&Type::Message)
        } else {
            offered.clone().tainted(Taint::MESSAGE)
        };
        let reader = Inferred::of(&Type::Agent);
        let list = Inferred::list(message.clone());
        let scope = [
            reader.clone(),
            message,
            Inferred::list(reader),
            InferredType::Number.into(),
            list.clone(),
            list.clone(),
            list,
        ];
        let program = self.program;
        let mut all_admit_nothing = !closures.is_empty();
        for closure in closures.iter() {
            let item = program.item(closure.item);
            let Body::Exposure(fields) = &item.body else {
                all_admit_nothing = false;
                continue;
            };
            // The answer is passed as a constant, so that it is remembered with the checked call.
            let answer = self.check_call(closure, &scope, site, Phase::Method, |checker, frame| {
                let admits_nothing = checker.exposure(fields, item.keyword, &scope[1], frame);
                Inferred::constant(&admits_nothing.into(), site)
            });
            all_admit_nothing &= answer.value() == Some(&Value::Bool(true));
        }
        all_admit_nothing
    }

    /// Checks the fields of an exposure, and says whether it is sure to admit no message.
    fn exposure(
        &mut self,
        exposure: &Exposure,
        keyword: Keyword,
        message: &Inferred,
        frame: &mut CheckerFrame,
    ) -> bool {
        let mut admits_nothing = false;
        if let Some(topology) = &exposure.topology {
            let found = self.expect(topology, &Type::Topology, "topology", frame);
            admits_nothing = self.expose(&found, message, topology.span);
        }
        self.expect_optional(exposure.prefer.as_ref(), &Type::Number, "prefer", frame);
        self.expect_optional(exposure.shuffled.as_ref(), &Type::Bool, "shuffled", frame);
        let condition_name = if keyword == Keyword::Topology { "a topology" } else { "where" };
        let limits = [
            (&exposure.condition, "Bool", condition_name),
            (&exposure.chance, "Probability?", "chance"),
            (&exposure.max_messages, "Count?", "max_messages"),
            (&exposure.max_tokens, "Count?", "max_tokens"),
        ];
        for (limit, wanted, name) in limits {
            let Some(limit) = limit else { continue };
            let found = self.expect(limit, &Type::parse(wanted), name, frame);
            // As a number, `false` is 0 too.
            admits_nothing |= found.value().and_then(Value::as_number) == Some(0.0);
        }
        admits_nothing
    }

    pub fn repeat(&mut self, repeat: &Repeat, frame: &mut CheckerFrame) -> Inferred {
        let times = self.expect(&repeat.times, &Type::Count, "repeat", frame);
        let history = match &repeat.from {
            Some(from) => self.plain_list(from, "from", frame),
            None => Inferred::list(InferredType::Never.into()),
        };
        frame.slots[repeat.pass] = InferredType::Number.into();
        let (history, until_taint) =
            self.chosen_by(&times, repeat.times.span, frame, |checker, frame| {
                frame.path_condition.enter_repeat(repeat.pass.min(repeat.history));
                checker.passes(repeat, history, frame)
            });
        history.tainted(times.taint).tainted(until_taint)
    }

    /// What holds of the history after any number of passes, and the taint of `until`.
    fn passes(
        &mut self,
        repeat: &Repeat,
        mut history: Inferred,
        frame: &mut CheckerFrame,
    ) -> (Inferred, Taint) {
        let mut until_taint = Taint::default();
        for widening in 1..=MAX_WIDENINGS {
            let reported = self.diagnostics.len();
            frame.slots[repeat.history] = history.clone();
            if let Some(written) = &repeat.until {
                let until = self.expect(written, &Type::Bool, "until", frame);
                frame.path_condition.stop_by(&until, written.span);
                until_taint = until_taint.and(until.taint);
            }
            let added = self.plain_list(&repeat.body, "the block of `repeat`", frame);
            let wider =
                self.join_or_report(&history, &added, repeat.body.span, "what each pass adds");

            if wider == history || wider.value_type == InferredType::Any {
                return (wider, until_taint);
            }
            if widening == MAX_WIDENINGS {
                let error = Diagnostic::new(
                    Code::Type,
                    repeat.body.span,
                    "each pass adds elements of a new type",
                );
                return (self.report(error.help("give a list of messages")), until_taint);
            }
            // The next pass knows a wider type, and reports again whatever is really wrong.
            self.diagnostics.truncate(reported);
            history = wider;
        }
        (history, until_taint)
    }

    /// Checks that `list` is a list, and forgets whether it is a panel or a constant.
    fn plain_list(&mut self, list: &Expr, subject: &str, frame: &mut CheckerFrame) -> Inferred {
        let (element, list) = self.element_and_list(list, subject, frame);
        Inferred::list(element).tainted(list.taint)
    }

    pub fn prompt_body(&self, bound: &InferredClosure) -> Option<&'a Prompt> {
        if let Body::Prompt(prompt) = &self.program.item(bound.item).body {
            Some(prompt)
        } else {
            None
        }
    }
}

fn reply_fields(shape: &Shape) -> Vec<(Name, Type)> {
    match shape {
        Shape::Embedding => Type::parse_fields("vector: [Number]"),
        _ => shape.fields().to_vec(),
    }
}

pub fn task_id_in_prompt(span: Span) -> Diagnostic {
    Diagnostic::new(Code::TaskId, span, "a prompt cannot read `task.id`")
        .label("some ids give the answer's shape away")
        .help("use `task.question`, or `task.dataset`")
}
