//! Makes messages: asks, and the parts and disclosures that take no call.

use std::sync::Arc;

use super::exposure::Shown;
use super::{
    EvalError, Evaluated, Evaluator, Interruption, Locals, PromptRecipe, Question, TaskContext,
    mismatch, read_reply,
};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Expr, Mentions};
use crate::language::value::{Agent, Content, Contributors, Message, Name, Shape, Value};
use crate::record::Reply;

/// What the clauses of an ask gave, which is the same for all its readers.
struct AskClauses<'a> {
    ask: &'a Arc<Ask>,
    prompt: Value,
    exposure: Value,
    using: Value,
    mentions: Mentions,
    kind: Name,
    round: usize,
    imitated_shape: Option<Arc<Shape>>,
    /// Whose replies chose the agents.
    chose_agents: Contributors,
    /// Whose replies chose the messages on offer, or the exposure.
    chose_messages: Contributors,
    /// Made for the first new question.
    recipe: Option<Arc<PromptRecipe>>,
}

impl Evaluator<'_> {
    pub fn ask(&mut self, ask: &Arc<Ask>, frame: &mut Locals) -> Evaluated {
        let (agents, agents_sources) =
            self.with_sources(|evaluator| evaluator.value(&ask.agents, frame))?;
        let agents = self.agents(agents)?;
        self.influence.note_shaping(&agents_sources);
        let prompt = self.value(&ask.prompt, frame)?;
        let (mut offered, offer_sources) =
            self.with_sources_apart(|evaluator| evaluator.offer(ask.seeing.as_ref(), frame))?;
        let (exposure, exposure_sources) =
            self.with_sources_apart(|evaluator| evaluator.optional(ask.through.as_ref(), frame))?;
        let using = self.optional(ask.using.as_ref(), frame)?;
        let Some(template) = self.globals.templates.of(&prompt) else {
            return Err(mismatch(ask.prompt.span, "a prompt", &prompt));
        };
        let is_used_as_answer =
            *template.shape == Shape::Text && self.program.answering_asks.contains(&ask.span);
        let imitated = self.shape_to_imitate().filter(|_| template.has_default_shape);
        let (imitated_shape, imitated_kind) = imitated.unzip();
        let inferred_kind = is_used_as_answer.then(|| "answer".into()).or(imitated_kind);
        let mut clauses = AskClauses {
            ask,
            mentions: template.mentions.and(ask.mentions),
            kind: ask.kind.clone().or(inferred_kind).unwrap_or_else(|| template.kind.clone()),
            round: offered.iter().map(|message| message.round + 1).max().unwrap_or(0),
            prompt,
            exposure,
            using,
            imitated_shape,
            chose_agents: agents_sources.authors,
            chose_messages: offer_sources.authors.and(exposure_sources.authors),
            recipe: None,
        };

        let mut made = Vec::with_capacity(agents.len());
        for (position, agent) in agents.iter().enumerate() {
            let message = match self.transcript.replayed() {
                Some(message) => message,
                None => match self.ask_one(&mut clauses, agent, &offered, frame) {
                    Err(Interruption::Pending) if !ask.in_turn => {
                        self.begin_rewrites(&clauses, &agents[position..], &offered)?;
                        return Err(Interruption::Pending);
                    }
                    asked => asked?,
                },
            };
            made.push(Value::from(&message));
            if ask.in_turn {
                offered.push(message);
            }
        }
        Ok(made.into())
    }

    fn ask_one(
        &mut self,
        clauses: &mut AskClauses,
        agent: &Value,
        offered: &[Arc<Message>],
        frame: &mut Locals,
    ) -> Evaluated<Arc<Message>> {
        let AskClauses { ask, mentions, .. } = *clauses;
        let draft = self.draft_for(clauses, agent)?;
        let (Shown { messages: shown, trimmed_by }, admission_sources) =
            self.with_sources_apart(|evaluator| {
                evaluator.show(&draft, offered, mentions, &clauses.exposure, ask.span)
            })?;
        let prompt = clauses.prompt.as_closure().map(|prompt| prompt.item);
        if let Some(slice) = prompt.and_then(|prompt| self.program.slices.get(&(ask.span, prompt)))
        {
            let own = shown.iter().filter(|message| message.speaker == draft.speaker).count();
            slice.check(shown.len() - own, own, ask.span).map_err(Interruption::Fault)?;
        }
        // The choice of messages matters only to a prompt that mentions them.
        let chose_messages = if mentions.own || mentions.seen {
            clauses.chose_messages.and(admission_sources.authors)
        } else {
            Contributors::Nobody
        };
        let exposed =
            self.influence.steering.and(clauses.chose_agents).has_other_than(draft.speaker);
        let steered = exposed || chose_messages.has_other_than(draft.speaker);
        // Within a rewrite, another rewrite may have taken the draft's id since.
        let draft =
            if self.transcript.is_rewriting() { self.draft_for(clauses, agent)? } else { draft };
        let draft = self.with_knowledge(ask, Message { steered, exposed, ..draft }, frame)?;

        let recipe = self.recipe(clauses, frame);
        let (mut question, _) =
            self.with_sources_apart(|evaluator| evaluator.question(&recipe, draft, shown))?;
        self.note_trimming(&recipe, &question, &trimmed_by);
        self.mark_if_prolonged(&mut question);
        if ask.is_told {
            return Ok(self.transcript.add(told(question, self.context(ask.span)?)));
        }
        if question.message.agent.model.is_silent() {
            return Err(Interruption::Fault(silent(&question.message.agent, ask.span)));
        }
        self.transcript.keep_to_plan(ask.span)?;
        if let Some(answer) = self.answer_at_once {
            answer(&question, self.context(ask.span)?);
        }
        Ok(self.transcript.add_question(question))
    }

    /// Counts the exposures at these depths as active, if the prompt would differ with whole messages.
    fn note_trimming(&mut self, recipe: &Arc<PromptRecipe>, question: &Question, depths: &[usize]) {
        if depths.iter().all(|depth| self.transcript.active_exposures.contains(depth)) {
            return;
        }
        let whole = question.shown.iter().filter_map(|shown| self.transcript.message(shown.id));
        let whole = whole.cloned().collect();
        let draft = question.message.unanswered();
        let untrimmed =
            self.with_sources_apart(|evaluator| evaluator.question(recipe, draft, whole));
        if !untrimmed.is_ok_and(|(untrimmed, _)| untrimmed.request == question.request) {
            self.transcript.active_exposures.extend(depths);
        }
    }

    fn draft_for(&mut self, clauses: &AskClauses, agent: &Value) -> Evaluated<Message> {
        let ask = clauses.ask;
        let agent = agent.as_agent().ok_or_else(|| mismatch(ask.agents.span, "an agent", agent))?;
        Ok(Message {
            round: clauses.round,
            ..self.transcript.draft(agent, &clauses.kind, ask.span)?
        })
    }

    /// The first of `readers` waits. The rewrites that the others need are begun now, so that their
    /// calls go out together.
    fn begin_rewrites(
        &mut self,
        clauses: &AskClauses,
        readers: &[Value],
        offered: &[Arc<Message>],
    ) -> Evaluated<()> {
        if self.transcript.rewrites.questions.is_empty() {
            return Ok(());
        }
        for (position, agent) in readers.iter().enumerate().skip(1) {
            // An agent that is asked twice has another turn by then, and so other draws.
            if readers[..position].contains(agent) {
                continue;
            }
            let draft = self.draft_for(clauses, agent)?;
            let span = clauses.ask.span;
            let shown = self.show(&draft, offered, clauses.mentions, &clauses.exposure, span);
            if let Err(fault @ Interruption::Fault(_)) = shown {
                return Err(fault);
            }
        }
        Ok(())
    }

    /// A question keeps its recipe, so this holds no more of the frame than may be read again.
    fn recipe(&self, clauses: &mut AskClauses, frame: &Locals) -> Arc<PromptRecipe> {
        let ask = clauses.ask;
        let recipe = clauses.recipe.get_or_insert_with(|| {
            // A vote of the same cost puts the opening question to other agents, with their own `knowing`.
            let mut asked = self.transcript.questions.iter();
            let is_opening = asked.next().is_none_or(|first| first.message.content.get().is_none());
            let mut kept = Vec::new();
            if ask.knowing.is_some() && is_opening {
                kept = frame.to_vec();
            } else if !ask.arguments.is_empty() {
                kept.resize(frame.len(), Value::None);
                for slot in &ask.captured {
                    kept[*slot] = frame[*slot].clone();
                }
            }
            Arc::new(PromptRecipe {
                ask: ask.clone(),
                prompt: clauses.prompt.clone(),
                using: clauses.using.clone(),
                imitated_shape: clauses.imitated_shape.clone(),
                frame: kept,
            })
        });
        recipe.clone()
    }

    /// Marks a question as steered if other agents' replies made a `repeat` go on to it. One that only
    /// repeats an independent question, role and evidence included, is another sample of that, and stays
    /// independent.
    fn mark_if_prolonged(&self, question: &mut Question) {
        if !self.influence.stopping.has_other_than(question.message.speaker) {
            return;
        }
        let prompt =
            |question: &Question| Some(question.origin.as_ref()?.prompt.as_closure()?.item);
        let agent = &question.message.agent;
        let reads_the_same = |earlier: &Question| {
            let other = &earlier.message.agent;
            // The instruction at the end of a prompt differs with the style of reply.
            let has_same_turns = earlier.request.turns == question.request.turns
                || other.model.replies != agent.model.replies;
            let has_same_evidence =
                self.context.is_none_or(|context| context.shard(other) == context.shard(agent));
            other.role == agent.role && has_same_turns && has_same_evidence
        };
        let is_repeated = |earlier: &Question| {
            earlier.message.independent
                && earlier.shown.is_empty()
                && prompt(earlier) == prompt(question)
                && earlier.arguments == question.arguments
                && reads_the_same(earlier)
        };
        let is_another_sample = question.shown.is_empty()
            && question.message.knew_from.is_empty()
            && self.transcript.questions.iter().any(is_repeated);
        if !is_another_sample {
            question.message = Arc::new(Message {
                steered: true,
                independent: false,
                exposed: true,
                ..question.message.unanswered()
            });
        }
    }

    /// The messages on offer, each once, in transcript order.
    fn offer(&mut self, seeing: Option<&Expr>, frame: &mut Locals) -> Evaluated<Vec<Arc<Message>>> {
        let Some(seeing) = seeing else { return Ok(Vec::new()) };
        let message = |item: &Value| {
            item.as_message().cloned().ok_or_else(|| mismatch(seeing.span, "messages", item))
        };
        let mut offered =
            self.list(seeing, frame)?.iter().map(message).collect::<Evaluated<Vec<_>>>()?;
        self.refuse_messages_of_trials(&offered, seeing.span)?;
        offered.sort_by_key(|message| (message.place(), message.id));
        // Of a message and its stand-in, the first stays.
        offered.dedup_by_key(|message| message.place());
        Ok(offered)
    }

    pub fn disclose(&mut self, agents: Value, span: Span) -> Evaluated {
        let context = self.context(span)?;
        let kind = "evidence".into();
        let mut made = Vec::new();
        for agent in self.agents(agents)?.iter().filter_map(Value::as_agent) {
            for (title, text) in context.evidence(agent) {
                let text =
                    if title.is_empty() { text.to_owned() } else { format!("{title}: {text}") };
                made.push(self.add_uncalled_message(text, |evaluator| {
                    evaluator.transcript.draft(agent, &kind, span)
                })?);
            }
        }
        Ok(made.into())
    }

    pub fn split(&mut self, messages: &[Value], field: &str, most: usize, span: Span) -> Evaluated {
        let kind = "part".into();
        let mut made = Vec::new();
        for parent in messages.iter().filter_map(Value::as_message) {
            self.refuse_messages_of_trials(std::slice::from_ref(parent), span)?;
            let sources = self.influence.sources_of(parent);
            self.influence.add_sources(&sources);
            self.influence.note_shaping(&sources);
            let fields = &parent.content.get().ok_or(Interruption::Pending)?.fields;
            let elements = fields
                .iter()
                .find(|(name, _)| **name == *field)
                .map_or(&[][..], |(_, list)| list.as_slice());
            for element in elements.iter().take(most) {
                made.push(self.add_uncalled_message(element.to_string(), |evaluator| {
                    let draft = evaluator.transcript.draft(&parent.agent, &kind, span)?;
                    Ok(Message {
                        round: parent.round,
                        turn: parent.turn,
                        parent: Some(parent.id),
                        independent: parent.independent,
                        exposed: parent.exposed,
                        ..draft
                    })
                })?);
            }
        }
        Ok(made.into())
    }

    /// Adds a message whose text is known at once.
    fn add_uncalled_message(
        &mut self,
        text: String,
        draft: impl FnOnce(&mut Self) -> Evaluated<Message>,
    ) -> Evaluated {
        if let Some(message) = self.transcript.replayed() {
            return Ok(Value::Message(message));
        }
        let content = Content { text: text.into(), valid: true, ..Content::default() };
        let draft = draft(self)?;
        let steered =
            self.influence.steering.and(self.influence.stopping).has_other_than(draft.speaker);
        let message = Message {
            content: content.into(),
            steered,
            independent: draft.independent && !steered,
            exposed: draft.exposed || steered,
            ..draft
        };
        Ok(Value::Message(self.transcript.add(Arc::new(message))))
    }
}

/// The message of a `tell`: its prompt, read as a reply is.
fn told(question: Question, context: &TaskContext) -> Arc<Message> {
    let turns: Vec<_> = question.request.turns.iter().map(|turn| turn.text.trim()).collect();
    let reply = Reply { text: turns.join("\n\n"), ..Reply::default() };
    let reading = question.form.reading(&reply, &question.shape, &context.reader);
    let content = read_reply(&reply, reading, &question.shape, &context.reader, None);
    question.message.content.get_or_init(|| Content { called: false, ..content });
    question.message
}

/// The fault of asking an agent that has no model.
pub fn silent(agent: &Agent, ask: Span) -> EvalError {
    let message = format!("agent `{}` has no model, so it cannot be asked", agent.name);
    let help = "give it a `model`, or write its message with `tell`";
    Box::new(Diagnostic::new(Code::MissingField, ask, message).help(help))
}
