//! Makes messages: asks, and the parts and disclosures that take no call. What a prompt is given
//! and what the transcript records are one list, so they cannot differ.

use std::sync::Arc;

use super::options::check_labels;
use super::template::RenderedPrompt;
use super::{
    EvalError, Evaluated, Evaluator, Globals, Interruption, Locals, PromptReader, Question,
    ReplyForm, TaskContext, mismatch, read_reply, settled,
};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Expr, Shape};
use crate::language::value::{Agent, Content, Contributors, Message, Request, Value};
use crate::record::{Reply, Role, Turn};

/// The alternatives per token that `logprobs: true` asks for.
const DEFAULT_ALTERNATIVES: u32 = 5;

/// What it takes to write an ask's prompt, for any reader and any messages.
pub struct PromptRecipe {
    pub ask: Arc<Ask>,
    pub prompt: Value,
    pub using: Value,
    pub frame: Vec<Value>,
}

impl Globals {
    /// The request that `ask` would send for `draft`, were it shown these messages.
    pub fn request_for(
        &self,
        context: &TaskContext,
        recipe: PromptRecipe,
        draft: Message,
        shown: Vec<Arc<Message>>,
    ) -> Result<Request, EvalError> {
        let span = recipe.ask.span;
        let question =
            Evaluator::new(self, Some(context)).question(&Arc::new(recipe), draft, shown);
        Ok(settled(question, span)?.request)
    }
}

impl Evaluator<'_> {
    pub fn ask(&mut self, ask: &Arc<Ask>, frame: &mut Locals) -> Evaluated {
        let (agents, agents_sources) =
            self.with_sources(|evaluator| evaluator.value(&ask.agents, frame))?;
        let agents = self.agents(agents)?;
        self.influence.note_shaping(agents_sources);
        let prompt = self.value(&ask.prompt, frame)?;
        let (mut offered, offer_sources) =
            self.with_sources_apart(|evaluator| evaluator.offer(ask.seeing.as_ref(), frame))?;
        let (exposure, exposure_sources) =
            self.with_sources_apart(|evaluator| evaluator.optional(ask.through.as_ref(), frame))?;
        let using = self.optional(ask.using.as_ref(), frame)?;
        let Some(template) = self.globals.templates.of(&prompt) else {
            return Err(mismatch(ask.prompt.span, "a prompt", &prompt));
        };
        let mentions = template.mentions.and(ask.mentions);
        let is_used_as_answer =
            *template.shape == Shape::Text && self.program.answering_asks.contains(&ask.span);
        let inferred_kind = is_used_as_answer.then(|| "answer".into());
        let kind = ask.kind.as_ref().or(inferred_kind.as_ref()).unwrap_or(&template.kind);
        let round = offered.iter().map(|message| message.round + 1).max().unwrap_or(0);
        let slice = prompt
            .as_closure()
            .and_then(|prompt| self.program.slices.get(&(ask.span, prompt.item)));

        // Made for the first new question only, since it copies the frame.
        let mut recipe = None;
        let mut made = Vec::with_capacity(agents.len());
        for agent in agents.iter() {
            let message = if let Some(message) = self.transcript.replayed() {
                message
            } else {
                let agent =
                    agent.as_agent().ok_or_else(|| mismatch(ask.agents.span, "an agent", agent))?;
                let draft = Message { round, ..self.transcript.draft(agent, kind, ask.span)? };
                let (shown, admission_sources) = self.with_sources_apart(|evaluator| {
                    evaluator.show(&draft, &offered, mentions, &exposure, ask.span)
                })?;
                if let Some(slice) = slice {
                    let own =
                        shown.iter().filter(|message| message.speaker == draft.speaker).count();
                    slice.check(shown.len() - own, own, ask.span).map_err(Interruption::Fault)?;
                }
                // The choice of messages matters only to a prompt that mentions them.
                let selection_sources = if mentions.own || mentions.seen {
                    offer_sources.and(exposure_sources).and(admission_sources)
                } else {
                    Contributors::Nobody
                };
                let exposed =
                    self.influence.steering.and(agents_sources).has_other_than(draft.speaker);
                let steered = exposed || selection_sources.has_other_than(draft.speaker);
                let recipe = recipe.get_or_insert_with(|| {
                    let frame = if ask.arguments.is_empty() { Vec::new() } else { frame.to_vec() };
                    Arc::new(PromptRecipe {
                        ask: ask.clone(),
                        prompt: prompt.clone(),
                        using: using.clone(),
                        frame,
                    })
                });
                let draft = Message { steered, exposed, ..draft };
                let (mut question, _) =
                    self.with_sources_apart(|evaluator| evaluator.question(recipe, draft, shown))?;
                self.mark_if_prolonged(&mut question);
                if ask.is_told {
                    self.transcript.add(told(question, self.context(ask.span)?))
                } else if agent.model.is_silent() {
                    return Err(Interruption::Fault(silent(agent, ask.span)));
                } else {
                    self.transcript.keep_to_plan(ask.span)?;
                    if let Some(answer) = self.answer_at_once {
                        answer(&question, self.context(ask.span)?);
                    }
                    self.transcript.add_question(question)
                }
            };
            made.push(Value::from(&message));
            if ask.in_turn {
                offered.push(message);
            }
        }
        Ok(made.into())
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
        let is_another_sample =
            question.shown.is_empty() && self.transcript.questions.iter().any(is_repeated);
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
        offered.sort_by_key(|message| message.id);
        offered.dedup_by_key(|message| message.id);
        Ok(offered)
    }

    /// Writes the prompt for `draft` from exactly the messages `shown`, and records them in it.
    pub fn question(
        &mut self,
        recipe: &Arc<PromptRecipe>,
        draft: Message,
        shown: Vec<Arc<Message>>,
    ) -> Evaluated<Question> {
        if shown.iter().any(|message| message.content.get().is_none()) {
            return Err(Interruption::Pending);
        }
        let PromptRecipe { ask, using, .. } = &**recipe;
        let agent = draft.agent.clone();
        let context = self.context(ask.span)?;
        let is_own = |message: &&Arc<Message>| message.speaker == draft.speaker;
        let others = || shown.iter().filter(|message| !is_own(message));
        let mut own: Vec<_> = shown.iter().filter(is_own).collect();
        own.sort_by_key(|message| message.id);
        let scope = [
            Value::Agent(agent.clone()),
            own.into_iter().collect(),
            others().collect(),
            shown.iter().collect(),
        ];
        let message = having_seen(draft, &shown);

        let unit = |(title, text): (&str, &str)| {
            Value::record([("title", title.into()), ("text", text.into())])
        };
        let evidence = context.evidence(&agent).map(unit).collect();
        let reader =
            Arc::new(PromptReader { agent: agent.clone(), evidence, shown: shown.clone() });
        let mut frame = recipe.frame.clone();
        for (local, value) in frame.iter_mut().skip(ask.scope).zip(&scope) {
            *local = value.clone();
        }
        self.reader = Some(reader.clone());
        let entered = self
            .bind(&recipe.prompt, &ask.arguments, ask.span, &mut frame)
            .and_then(|closure| self.enter(&closure, ask.span));
        self.reader = None;
        let (item, values) = entered?;
        let names = item.parameters.iter().map(|parameter| parameter.name.text.clone());
        let arguments: Vec<_> = names.zip(values).collect();

        let templates = &self.globals.templates;
        let template = templates
            .of(&recipe.prompt)
            .ok_or_else(|| mismatch(ask.span, "a prompt", &recipe.prompt))?;
        let mut rendered = templates.render(template, item, &arguments, scope, context, reader)?;
        let mut form = if template.has_default_shape {
            ReplyForm::usual(agent.model.replies, &context.task.kind)
        } else {
            ReplyForm::Declared
        };
        if !self.program.is_of_earlier_format {
            form = form.accepted_by(&agent.model);
        }
        if ask.is_told {
            let opening = rendered.system.take().map(|text| Turn { role: Role::User, text });
            rendered.turns.splice(..0, opening);
        } else {
            if template.may_list_options && !self.program.is_of_earlier_format {
                let asks_for_label = template.shape.answer_field().is_some();
                check_labels(&rendered.turns, &context.task.kind, asks_for_label, item.name.span)
                    .map_err(Interruption::Fault)?;
            }
            form.instruct(&template.shape, &context.task.kind, &mut rendered.turns);
        }
        let request = request_of(rendered, &agent, using);
        let message = Arc::new(message);
        let shape = template.shape.clone();
        Ok(Question {
            message,
            shape,
            form,
            request,
            shown,
            arguments,
            draw: 0,
            origin: Some(recipe.clone()),
        })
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
            self.influence.add_sources(Contributors::of(parent));
            self.influence.note_shaping(Contributors::of(parent));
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

/// Records in `draft` what it is shown, and what that means for its independence.
fn having_seen(draft: Message, shown: &[Arc<Message>]) -> Message {
    let speaker = draft.speaker;
    let is_anothers = |message: &&Arc<Message>| message.speaker != speaker;
    let is_wholly_own =
        |message: &Arc<Message>| Contributors::of(message) == Contributors::Only(speaker);
    let load = shown.iter().filter(is_anothers).count();
    Message {
        saw: shown.iter().map(|message| message.id).collect(),
        load,
        independent: !draft.steered && shown.iter().all(is_wholly_own),
        exposed: draft.exposed || load > 0 || shown.iter().any(|message| message.exposed),
        ..draft
    }
}

/// Adds the agent's role, and the settings of `using` or else the agent's own.
fn request_of(prompt: RenderedPrompt, agent: &Agent, using: &Value) -> Request {
    let system = match (agent.role.as_deref(), prompt.system) {
        (Some(role), Some(added)) => Some(format!("{role}\n\n{added}")),
        (role, added) => added.or(role.map(str::to_owned)),
    };
    let setting = |name| using.get(name).unwrap_or(&Value::None);
    let count = |name| setting(name).as_count().map(|count| count.min(1 << 30) as u32);
    let logprobs = match setting("logprobs").as_bool() {
        Some(true) => Some(DEFAULT_ALTERNATIVES),
        Some(false) => None,
        None => count("logprobs"),
    };
    Request {
        system,
        turns: prompt.turns,
        temperature: setting("temperature").as_number().or(agent.temperature),
        max_tokens: count("max_tokens").unwrap_or(agent.model.max_tokens).max(1),
        logprobs,
        ..Request::default()
    }
}
