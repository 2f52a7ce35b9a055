//! Writes the prompt for one reader. What a prompt is given and what the transcript records are one
//! list, so they cannot differ.

use std::sync::Arc;

use super::options::check_labels;
use super::template::RenderedPrompt;
use super::{
    EvalError, Evaluated, Evaluator, Globals, Interruption, PromptReader, Question, ReplyForm,
    TaskContext, mismatch, settled,
};
use crate::language::compile::Ask;
use crate::language::value::{Agent, Contributors, Message, Request, Shape, Value};
use crate::record::{Role, Turn};

/// The alternatives per token that `logprobs: true` asks for.
const DEFAULT_ALTERNATIVES: u32 = 5;

/// What it takes to write an ask's prompt, for any reader and any messages.
pub struct PromptRecipe {
    pub ask: Arc<Ask>,
    pub prompt: Value,
    pub using: Value,
    /// In a rewrite, the shape that is asked for in place of the usual one.
    pub imitated_shape: Option<Arc<Shape>>,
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
        let mut message = having_seen(draft, &shown);

        let unit = |(title, text): (&str, &str)| {
            Value::record([("title", title.into()), ("text", text.into())])
        };
        let evidence = context.evidence(&agent).map(unit).collect();
        let reader = Arc::new(PromptReader {
            agent: agent.clone(),
            evidence,
            shown: shown.clone(),
            scanned: None,
        });
        let mut frame = recipe.frame.clone();
        for (local, value) in frame.iter_mut().skip(ask.scope).zip(&scope) {
            *local = value.clone();
        }
        self.reader = Some(reader.clone());
        let entered = self
            .bind(&recipe.prompt, &ask.arguments, ask.span, &mut frame)
            .and_then(|closure| self.bind_knowledge(closure, &message.knew, ask.span))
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
        let shape = recipe.imitated_shape.as_ref().unwrap_or(&template.shape).clone();
        let mut form = if template.has_default_shape && recipe.imitated_shape.is_none() {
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
                let asks_for_label = shape.answer_field().is_some();
                check_labels(&rendered.turns, &context.task.kind, asks_for_label, item.name.span)
                    .map_err(Interruption::Fault)?;
            }
            form.instruct(&shape, &context.task.kind, &mut rendered.turns);
        }
        let request = request_of(rendered, &agent, using);
        message.shape = Some(shape.clone());
        let message = Arc::new(message);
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
}

/// Records in `draft` what it is shown, and what that means for its independence.
fn having_seen(draft: Message, shown: &[Arc<Message>]) -> Message {
    let speaker = draft.speaker;
    let is_anothers = |message: &&Arc<Message>| message.speaker != speaker;
    let is_wholly_own =
        |message: &Arc<Message>| Contributors::of(message) == Contributors::Only(speaker);
    let load = shown.iter().filter(is_anothers).count();
    let with_its_fields =
        |message: &Arc<Message>| Some((message.id, message.shown_fields.clone()?));
    let mut saw_fields: Vec<_> = shown.iter().filter_map(with_its_fields).collect();
    saw_fields.sort_by_key(|(id, _)| *id);
    let knows_of_others = !draft.independent && !draft.knew_from.is_empty();
    Message {
        saw: shown.iter().map(|message| message.id).collect(),
        saw_fields,
        load,
        independent: !draft.steered && !knows_of_others && shown.iter().all(is_wholly_own),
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
