//! Checks asks, exposures and repeats: that the record is the truth.

use super::calls::any_of;
use super::fact::{Bound, Fact, Origin, Taint, Ty};
use super::independence::Influence;
use super::{Checker, Frame, Place};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::builtin::Typing;
use crate::language::compile::{
    Ask, Body, Exposure, Expr, Kind, READER_SCOPE, Repeat, Shape, Slot,
};
use crate::language::syntax::ast::Keyword;
use crate::language::value::{Type, Value};

const USING: &str = "temperature: Number?, max_tokens: Count?, logprobs: Count?";
/// What a `repeat` knows of its history only grows, and settles within a few passes.
const MAX_WIDENINGS: usize = 6;

impl<'a> Checker<'a> {
    /// One agent or a list of them, as a list.
    pub fn agents(&mut self, agents: &Expr, what: &str, frame: &mut Frame) -> Fact {
        let found = self.expression(agents, frame);
        self.refuse_readers(&found, agents.span);
        let list = if matches!(found.ty, Ty::Agent { .. }) && !found.optional {
            Fact::list(found)
        } else {
            found
        };
        let list = self.fit(list, agents.span, &Type::parse("[Agent]"), what);

        Fact::of(&Type::parse("[Agent]")).tainted(list.taint)
    }

    /// Refuses a value that would let a prompt read what the record does not show.
    pub fn require_clean(&mut self, fact: &Fact, span: Span, what: &str) {
        let taint = fact.deep_taint();
        let error = if taint.message {
            Diagnostic::new(Code::Unexposed, span, format!("{what} depends on messages that no exposure records"))
                .label("this comes from earlier replies")
                .help("offer the messages with `seeing`, and compute from `own`, `seen` or `shown` in the prompt's arguments")
        } else if taint.task_id {
            task_id_in_prompt(span)
        } else {
            return;
        };
        self.report(error);
    }

    pub fn ask(&mut self, ask: &Ask, frame: &mut Frame) -> Fact {
        let agents = self.agents(&ask.agents, ask.word(), frame);
        let prompt = self.expect(&ask.prompt, &Type::Prompt, "with", frame);
        self.require_clean(&prompt, ask.prompt.span, "this prompt");
        let prompts = if let Ty::Closure(_, prompts) = &prompt.ty { &prompts[..] } else { &[] };
        let bodies: Vec<_> = prompts.iter().filter_map(|it| self.prompt_body(it)).collect();
        let is_known = !bodies.is_empty() && bodies.len() == prompts.len();
        let fields =
            is_known.then(|| bodies.iter().flat_map(|body| reply_fields(&body.shape)).collect());
        let is_note =
            ask.kind.is_none() && bodies.iter().all(|body| body.shape.answer_field().is_none());
        let only_notes = (is_known && is_note).then_some(ask.span);
        let mut origin = Origin { fields, influence: None, only_notes };

        let seeing =
            self.expect_optional(ask.seeing.as_ref(), &Type::parse("[Message]"), "seeing", frame);
        let offered = seeing
            .iter()
            .filter_map(Fact::item)
            .chain(ask.in_turn.then(|| Ty::Message(origin.clone()).into()));
        let offered = any_of(offered.chain([Ty::Never.into()]));
        let exposure =
            self.expect_optional(ask.through.as_ref(), &Type::Exposure, "through", frame);
        let exposure = exposure.as_ref().zip(ask.through.as_ref());
        let is_closed = exposure
            .is_some_and(|(exposure, through)| self.expose(exposure, &offered, through.span));
        self.using(ask.using.as_ref(), frame);

        // What a reader is given is on the record, so it taints nothing.
        let given = if offered.is_vague() { Fact::of(&Type::Message) } else { offered.clone() };
        let given = Fact::list(Fact { taint: Taint::default(), ..given });
        let scope = [Ty::Agent { is_reader: true }.into(), given.clone(), given.clone(), given];
        frame.slots[ask.scope..][..scope.len()].clone_from_slice(&scope);
        let argument = |argument: &crate::language::compile::Argument| {
            let fact = self.expression(&argument.value, frame);
            self.require_clean(&fact, argument.value.span, "this argument of a prompt");
            if let Some(list) = taken_from(&argument.value, ask.scope) {
                self.report(sliced(list, argument.value.span));
            }
            fact
        };
        let facts: Vec<_> = ask.arguments.iter().map(argument).collect();
        for bound in self.bind(prompts, &ask.arguments, &facts) {
            self.render(&bound, &scope, ask.prompt.span, Place::Method);
        }

        let mentions = bodies.iter().fold(ask.mentions, |all, body| all.and(body.mentions));
        if is_known
            && !mentions.seen
            && (ask.through.is_some() && !is_closed
                || ask.through.is_none() && offered.ty != Ty::Never)
        {
            self.warn_of_unused_seen(ask);
        }
        let shows_messages = (mentions.own || mentions.seen) && offered.ty != Ty::Never;
        let seeing = seeing.as_ref().zip(ask.seeing.as_ref());
        let clauses = seeing.into_iter().chain(exposure).filter(|_| mentions.own || mentions.seen);
        let own = seeing
            .filter(|_| mentions.own)
            .and_then(|(offered, written)| Influence::on(offered, written.span));
        let influences = [
            (mentions.seen && shows_messages && !is_closed).then_some(Influence::Shown(ask.span)),
            Influence::of_choice(&agents, ask.agents.span),
            clauses.filter_map(|(fact, written)| Influence::of_choice(fact, written.span)).max(),
            own.map(|_| Influence::Inherited(ask.span)),
            frame.way.pass(ask, shows_messages),
        ];
        origin.influence = influences.into_iter().flatten().max();
        let shaped = Taint { reply: agents.taint.reply, ..Taint::MESSAGE };
        self.made.push(Fact::list(Ty::Never.into()).tainted(shaped));
        self.made(origin, frame).tainted(shaped)
    }

    fn warn_of_unused_seen(&mut self, ask: &Ask) {
        let span = ask.seeing.as_ref().map_or(ask.span, |seeing| seeing.span);
        let warning = Diagnostic::new(
            Code::UnusedSeen,
            span,
            "the prompt never mentions `seen`, so nobody sees these",
        );
        let warning = warning
            .label("offered, but not shown or recorded")
            .related(ask.prompt.span, "this prompt");
        self.report(warning.help("loop over `seen` or `shown` in the template; to show only `own`, ask `through isolated`"));
    }

    fn using(&mut self, using: Option<&Expr>, frame: &mut Frame) {
        let Some(using) = using else { return };
        let settings = self.expect(using, &Type::Record(Vec::new()), "using", frame);
        self.require_clean(&settings, using.span, "`using`");
        self.settings(&settings, using, "`using`", USING);
        let Ty::Record(fields) = &settings.ty else { return };
        for (name, least) in [("temperature", 0.0), ("max_tokens", 1.0)] {
            let given = fields.iter().find(|(own, _)| &**own == name);
            if let Some((Value::Number(number), span)) = given.and_then(|it| it.1.constant.as_ref())
                && *number < least
            {
                let message = format!("`{name}` is at least {least}, but this is {number}");
                self.report(Diagnostic::new(Code::Value, *span, message).help("raise it"));
            }
        }
    }

    /// Checks a record whose fields are all optional, and all among `known`.
    pub fn settings(&mut self, record: &Fact, written: &Expr, owner: &str, known: &str) {
        let (Ty::Record(fields), known) = (&record.ty, Type::parse_fields(known)) else { return };
        for (name, fact) in fields.iter() {
            let pairs = if let Kind::Record(pairs) = &written.kind { &pairs[..] } else { &[] };
            let pair = pairs.iter().find_map(|(key, value)| {
                Some((key.as_ref().filter(|key| key.text == *name)?.span, value.span))
            });
            let (key, value) = pair.unwrap_or((written.span, written.span));
            match known.iter().find(|(own, _)| own == name) {
                Some(_) if &**name == "logprobs" && fact.ty == Ty::Bool => {}
                Some((_, wanted)) => drop(self.fit(fact.clone(), value, wanted, name)),
                None => {
                    let error = Diagnostic::new(
                        Code::UnknownField,
                        key,
                        format!("{owner} has no field `{name}`"),
                    );
                    self.report(error.help(one_of(name, known.iter().map(|(own, _)| own))));
                }
            }
        }
    }

    /// Checks an exposure on messages like `offered`, and says whether it is sure to admit none.
    pub fn expose(&mut self, exposure: &Fact, offered: &Fact, site: Span) -> bool {
        let Ty::Closure(_, closures) = &exposure.ty else { return false };
        let message = if offered.is_vague() {
            Fact::of(&Type::Message)
        } else {
            offered.clone().tainted(Taint::MESSAGE)
        };
        let (reader, list) = (Fact::of(&Type::Agent), Fact::list(message.clone()));
        let scope = [
            reader.clone(),
            message,
            Fact::list(reader),
            Ty::Number.into(),
            list.clone(),
            list.clone(),
            list,
        ];
        let program = self.program;
        let mut is_closed = |closure: &Bound| {
            let Body::Exposure(fields) = &program.item(closure.item).body else { return false };
            let keyword = program.item(closure.item).keyword;
            let closed = self.expand(closure, &scope, (site, Place::Method), |checker, frame| {
                Fact::constant(&checker.exposure(fields, keyword, &scope[1], frame).into(), site)
            });
            closed.value() == Some(&Value::Bool(true))
        };
        closures.iter().filter(|closure| is_closed(closure)).count() == closures.len().max(1)
    }

    fn exposure(
        &mut self,
        exposure: &Exposure,
        keyword: Keyword,
        message: &Fact,
        frame: &mut Frame,
    ) -> bool {
        let inner = exposure.topology.as_ref().is_some_and(|topology| {
            let found = self.expect(topology, &Type::Topology, "topology", frame);
            self.expose(&found, message, topology.span)
        });
        self.expect_optional(exposure.prefer.as_ref(), &Type::Number, "prefer", frame);
        self.expect_optional(exposure.shuffled.as_ref(), &Type::Bool, "shuffled", frame);
        let gates = [
            (
                &exposure.condition,
                "Bool",
                if keyword == Keyword::Topology { "a topology" } else { "where" },
            ),
            (&exposure.chance, "Probability?", "chance"),
            (&exposure.max_messages, "Count?", "max_messages"),
            (&exposure.max_tokens, "Count?", "max_tokens"),
        ];
        let gates = gates.map(|(gate, wanted, what)| {
            self.expect_optional(gate.as_ref(), &Type::parse(wanted), what, frame)
        });
        inner
            || gates
                .iter()
                .flatten()
                .any(|gate| gate.value().and_then(Value::as_number) == Some(0.0))
    }

    pub fn repeat(&mut self, repeat: &Repeat, frame: &mut Frame) -> Fact {
        let times = self.expect(&repeat.times, &Type::Count, "repeat", frame);
        let history = match &repeat.from {
            Some(from) => as_list(self.items(from, "from", frame)),
            None => Fact::list(Ty::Never.into()),
        };
        frame.slots[repeat.pass] = Ty::Number.into();
        let (history, stop) = self.chosen_by(&times, repeat.times.span, frame, |checker, frame| {
            frame.way.enter_repeat(repeat.pass.min(repeat.history));
            checker.passes(repeat, history, frame)
        });
        history.tainted(times.taint).tainted(stop)
    }

    /// What holds of the history after any number of passes, and the taint of `until`.
    fn passes(&mut self, repeat: &Repeat, mut history: Fact, frame: &mut Frame) -> (Fact, Taint) {
        let mut stop = Taint::default();
        for widening in 1..=MAX_WIDENINGS {
            let reported = self.diagnostics.len();
            frame.slots[repeat.history] = history.clone();
            let until = self.expect_optional(repeat.until.as_ref(), &Type::Bool, "until", frame);
            for (until, written) in until.iter().zip(&repeat.until) {
                frame.way.stop_by(until, written.span);
                stop = stop.and(until.taint);
            }
            let added = as_list(self.items(&repeat.body, "the block of `repeat`", frame));
            let wider = self.joined(&history, &added, repeat.body.span, "what each pass adds");

            if wider == history || wider.ty == Ty::Any {
                return (wider, stop);
            }
            if widening == MAX_WIDENINGS {
                let error = Diagnostic::new(
                    Code::Type,
                    repeat.body.span,
                    "each pass adds elements of a new type",
                );
                return (self.report(error.help("give a list of messages")), stop);
            }
            // An early pass knows too little to blame anything.
            self.diagnostics.truncate(reported);
            history = wider;
        }
        (history, stop)
    }

    pub fn prompt_body(&self, bound: &Bound) -> Option<&'a crate::language::compile::Prompt> {
        if let Body::Prompt(prompt) = &self.program.item(bound.item).body {
            Some(prompt)
        } else {
            None
        }
    }
}

fn as_list((item, list): (Fact, Fact)) -> Fact {
    Fact::list(item).tainted(list.taint)
}

fn reply_fields(shape: &Shape) -> Vec<(crate::language::value::Name, Type)> {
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

pub fn sliced(list: &str, span: Span) -> Diagnostic {
    let message = format!("the record will show all of `{list}`, but the model reads a slice");
    Diagnostic::new(Code::SlicedSeen, span, message)
        .help("budgets belong in exposures: set `max_messages`")
}

/// The list of others' messages that a prompt's argument takes only the first of.
fn taken_from(argument: &Expr, scope: Slot) -> Option<&'static str> {
    let Kind::Builtin(builtin, arguments) = &argument.kind else { return None };
    let Kind::Local(slot) = arguments.first()?.as_ref()?.kind else { return None };
    let name = *READER_SCOPE.get(slot.checked_sub(scope)?)?;
    (builtin.typing == Typing::Prefix && name != "own").then_some(name)
}
