//! All that it takes to have a real model answer one question: its rounds of tools, its reply, and
//! a follow-up.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::asker::AskSources;
use super::broker::CallError;
use super::openings::{LaterCalls, may_be_cached, opening_of};
use super::programs::{ExpectedReply, ProgramCall, ProgramWork};
use super::provider::{Call, is_default_for_tools};
use super::tools::ToolAnswer;
use super::unanswered::check_reply;
use super::{AskError, AskMode, repair, tools};
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext, follow_up, read_reply};
use crate::language::plan::{PlannedCost, Study};
use crate::language::value::{
    Api, Behaviour, Content, Endpoint, ExternalProgram, Model, Request, Tool, ToolFunction,
    ToolRound,
};
use crate::record::{CallKey, Finish, RecordedCall, Reply, ToolCall, ToolUse};
use crate::stats::Key;

pub struct Conversation<'a> {
    sources: AskSources<'a>,
    /// `None` if the question is no part of a method.
    later_calls: Option<&'a LaterCalls<'a>>,
    /// The replies and the results of programs so far. A finished message takes them.
    pub calls: Vec<RecordedCall>,
    /// How many of its replies were a model's.
    pub model_replies: usize,
    /// What a plan counts for the replies of servers so far.
    pub planned_cost: PlannedCost,
    /// The last request to a server.
    last_call: Option<Call>,
}

/// A model's reply, and the key of the request.
struct KeyedReply {
    key: CallKey,
    reply: Arc<Reply>,
}

/// A function that a model may call, and the tool behind it.
struct OfferedTool<'a> {
    function: ToolFunction,
    /// The function's name as the tool knows it.
    own_name: String,
    tool: &'a Tool,
}

impl<'a> Conversation<'a> {
    pub fn new(sources: AskSources<'a>, later_calls: Option<&'a LaterCalls<'a>>) -> Self {
        Self {
            sources,
            later_calls,
            calls: Vec::new(),
            model_replies: 0,
            planned_cost: PlannedCost::default(),
            last_call: None,
        }
    }

    /// Puts the reply in the question's message.
    pub async fn answer(
        &mut self,
        question: &Question,
        context: &TaskContext,
    ) -> Result<(), AskError> {
        let (mut content, mut reply) = self.reply_with_tools(question, context).await?;
        if repair::is_needed(question, &content, &context.reader) {
            let request =
                follow_up(&seeded_request(question, context), &content.text, &context.task.kind);
            reply = self.send(question, &request, context).await?.reply;
            content = repair::apply(question, content, &reply, &context.reader);
        }
        content.recorded_calls = std::mem::take(&mut self.calls);
        question.message.content.get_or_init(|| content);
        match (&self.last_call, self.sources.mode) {
            // A server's questions come one by one, and none says anything of the next.
            (None, _) | (_, AskMode::Within(_)) => Ok(()),
            (Some(call), _) => Ok(check_reply(self.sources.broker, question, call, &reply)?),
        }
    }

    /// The first reply that calls no tool, or the one after the last round allowed.
    async fn reply_with_tools(
        &mut self,
        question: &Question,
        context: &TaskContext,
    ) -> Result<(Content, Arc<Reply>), AskError> {
        let agent = &question.message.agent;
        let usable = if *question.shape == Shape::Embedding { &[] } else { agent.usable_tools() };
        let offers = self.offered_tools(usable, &agent.model).await?;
        let mut request = first_request(question, context);
        if !offers.is_empty() {
            // Servers refuse a schema beside tools, or let it rule out every call.
            request.schema = None;
            request.functions = offers.iter().map(|offer| offer.function.clone()).collect();
        }
        let mut tool_calls = Vec::new();
        let reply = loop {
            let round = request.rounds.len();
            request.must_answer = round == agent.tool_rounds();
            let KeyedReply { key, reply } = self.send(question, &request, context).await?;
            if reply.tool_calls.is_empty() || reply.finish != Finish::Stop || request.must_answer {
                break reply;
            }
            let mut results = Vec::new();
            for (index, call) in reply.tool_calls.iter().enumerate() {
                let offer = offers.iter().find(|offer| offer.function.name == call.name);
                let tool = offer.map(|offer| offer.tool);
                let name = offer.map_or(&call.name, |offer| &offer.own_name).clone();
                let call = ToolCall { name, ..call.clone() };
                let result = match tools::result(tool, &call, key, index, self.sources.study) {
                    ToolAnswer::Known(result) => result,
                    ToolAnswer::ProgramCall(program_call) => {
                        tools::within_limit(&self.run(&program_call).await?.text)
                    }
                };
                let ToolCall { name, arguments, .. } = call;
                tool_calls.push(ToolUse { name, arguments, result: result.clone(), round });
                results.push(result);
            }
            request.rounds.push(ToolRound { reply, results });
        };
        let reader = &context.reader;
        let price = agent.model.price;
        let reading = question.form.reading(&reply, &question.shape, reader);
        let mut content =
            Content { tool_calls, ..read_reply(&reply, reading, &question.shape, reader, price) };
        for round in &request.rounds {
            content.add_cost(&round.reply, price);
        }
        Ok((content, reply))
    }

    async fn offered_tools<'t>(
        &mut self,
        tools: &'t [Tool],
        model: &Model,
    ) -> Result<Vec<OfferedTool<'t>>, AskError> {
        let mut offers: Vec<OfferedTool> = Vec::new();
        for tool in tools {
            let functions = match tools::functions(tool, self.sources.study) {
                ToolAnswer::Known(functions) => functions,
                ToolAnswer::ProgramCall(program_call) => {
                    serde_json::from_str(&self.run(&program_call).await?.text).map_err(|error| {
                        CallError::Failed(format!("a stored list of tools is damaged: {error}"))
                    })?
                }
            };
            for mut function in functions {
                let own_name = function.name.clone();
                if !self.is_migrating() {
                    function.name = tools::name_for_model(&own_name, model);
                }
                if offers.iter().any(|offer| offer.function.name == function.name) {
                    let message = format!("an agent has two tools named `{}`", function.name);
                    return Err(
                        CallError::Fatal { message, help: "remove or rename one".into() }.into()
                    );
                }
                offers.push(OfferedTool { function, own_name, tool });
            }
        }
        Ok(offers)
    }

    async fn send(
        &mut self,
        question: &Question,
        request: &Request,
        context: &TaskContext,
    ) -> Result<KeyedReply, AskError> {
        let model = &question.message.agent.model;
        match &model.behaviour {
            Behaviour::Remote(endpoint) => {
                let mut call = self.next_call(question, endpoint, request);
                if may_be_cached(request, model, endpoint) && self.will_send(&call)? {
                    call.opening =
                        opening_of(question, request, &call.endpoint, context, self.later_calls);
                }
                let keyed_reply = KeyedReply { key: call.key, reply: self.call(&call).await? };
                self.last_call = Some(call);
                Ok(keyed_reply)
            }
            Behaviour::Command(program) => {
                let program_call = exchange(
                    self.sources.study,
                    model,
                    program,
                    command_request(question, request),
                    ExpectedReply::Text,
                );
                Ok(KeyedReply { key: program_call.key, reply: self.run(&program_call).await? })
            }
            _ => Err(CallError::Failed(format!("model `{}` cannot be called", model.name)).into()),
        }
    }

    /// A conversation stays with the API that it began with. If the run has stored its beginning
    /// under the chat API, that is used and not paid for again.
    fn next_call(&self, question: &Question, endpoint: &Endpoint, request: &Request) -> Call {
        if let Some(last_call) = &self.last_call {
            return server_call(question, &last_call.endpoint, request);
        }
        // The keys of earlier formats hold no headers.
        if self.is_migrating() {
            let endpoint = Endpoint { headers: BTreeMap::new(), ..endpoint.clone() };
            return server_call(question, &endpoint, request);
        }
        if let Some(with_responses) = switched_to_responses(question, endpoint) {
            let by_chat = server_call(question, endpoint, request);
            if self.is_stored(&by_chat.key) {
                return by_chat;
            }
            return server_call(question, &with_responses, request);
        }
        server_call(question, endpoint, request)
    }

    /// A question that has an allowance of its own fails alone.
    fn stop_run(&self, error: CallError) -> CallError {
        match self.sources.mode {
            AskMode::Within(_) => error,
            _ => self.sources.broker.stop_all(error),
        }
    }

    fn will_send(&self, call: &Call) -> Result<bool, CallError> {
        let AskSources { broker, mode, .. } = self.sources;
        Ok(mode.may_call()
            && !call.is_embedding
            && !self.is_stored(&call.key)
            && broker.cached(&call.key)?.is_none())
    }

    fn is_migrating(&self) -> bool {
        self.sources.earlier.conventions.is_some()
    }

    fn is_stored(&self, key: &CallKey) -> bool {
        match self.sources.mode {
            AskMode::Recall(calls) => calls.iter().any(|call| call.key == *key),
            _ => self.sources.earlier.stored.has(key),
        }
    }

    async fn call(&mut self, call: &Call) -> Result<Arc<Reply>, AskError> {
        let AskSources { broker, mode, .. } = self.sources;
        let stored = self.stored_reply_to(call)?;
        let is_regraded = stored.is_some() && self.sources.earlier.are_regraded;
        let known = match stored {
            None if matches!(mode, AskMode::Look) => broker.cached(&call.key)?.map(Arc::new),
            stored => stored,
        };
        if known.is_some() && mode.may_call() {
            broker.count_reuse(call);
        }
        let reply = match (known, mode) {
            (Some(reply), _) => reply,
            (None, AskMode::Call | AskMode::Prefetch) => broker.call(call).await?,
            (None, AskMode::Within(allowance)) => broker.call_within(call, allowance).await?,
            (None, AskMode::Look | AskMode::Recall(_)) => {
                return Err(AskError::Missing(vec![call.clone()]));
            }
        };
        // Regrading is about the replies as they were, whatever the server has now.
        if mode.may_call() && !is_regraded {
            let checked = broker.check_still_served(call, &reply).await;
            checked.map_err(|error| self.stop_run(error))?;
        }
        // `serve` answers for months, over which a model may well be replaced.
        if matches!(mode, AskMode::Call | AskMode::Prefetch) {
            broker.check_one_model(call, &reply)?;
        }
        let usd = reply.dollars(call.model.price);
        self.calls.push(RecordedCall {
            key: call.key,
            reply: reply.clone(),
            is_program: false,
            usd,
        });
        self.model_replies += 1;
        self.planned_cost = self.planned_cost + call.planned_cost();
        // The migration takes every reply as it was stored.
        Ok(if self.is_migrating() { reply } else { call.with_checked_finish(reply) })
    }

    pub async fn run(&mut self, program_call: &ProgramCall) -> Result<Arc<Reply>, AskError> {
        let AskSources { broker, mode, .. } = self.sources;
        let stored = self.stored_reply(&program_call.key)?;
        let known = match stored.clone().filter(|reply| self.may_reuse(program_call, reply)) {
            None if matches!(mode, AskMode::Look) => {
                broker.cached_result(program_call)?.map(Arc::new)
            }
            stored => stored,
        };
        if let Some(reply) = known.as_ref().filter(|_| mode.may_call()) {
            broker.count_program_reuse(program_call);
            broker.note_stored_result(program_call, reply);
        }
        let reply = match (known, mode) {
            (Some(reply), _) => reply,
            (None, AskMode::Call | AskMode::Prefetch) => {
                broker.call_program(program_call, stored, None).await?
            }
            (None, AskMode::Within(allowance)) => {
                broker.call_program(program_call, stored, Some(allowance)).await?
            }
            (None, AskMode::Look | AskMode::Recall(_)) => {
                return Err(AskError::Missing(Vec::new()));
            }
        };
        self.calls.push(RecordedCall {
            key: program_call.key,
            reply: reply.clone(),
            is_program: true,
            usd: None,
        });
        if matches!(program_call.work, ProgramWork::Exchange { .. }) {
            self.model_replies += 1;
        }
        Ok(reply)
    }

    /// Whether a result that an earlier run stored still holds.
    fn may_reuse(&self, program_call: &ProgramCall, reply: &Reply) -> bool {
        let AskSources { broker, earlier, mode, .. } = self.sources;
        let is_grade =
            matches!(program_call.work, ProgramWork::Exchange { wants: ExpectedReply::Grade, .. });
        let may_be_mended = earlier.are_regraded && is_grade && !program_call.is_key_whole;
        matches!(mode, AskMode::Recall(_))
            || !may_be_mended && !broker.is_outdated(program_call, reply)
    }

    fn stored_reply_to(&self, call: &Call) -> Result<Option<Arc<Reply>>, CallError> {
        let stored = self.stored_reply(&call.key)?;
        match call.key_without_headers {
            Some(key) if stored.is_none() && self.sources.earlier.lack_headers_in_keys => {
                Ok(self.stored_reply(&key)?.filter(|reply| reply.origin.is_none()))
            }
            _ => Ok(stored),
        }
    }

    /// A reply that an earlier run, or a batch of this one, has settled.
    fn stored_reply(&self, key: &CallKey) -> Result<Option<Arc<Reply>>, CallError> {
        let AskSources { earlier, mode, .. } = self.sources;
        if let AskMode::Recall(calls) = mode {
            return Ok(calls.iter().find(|call| call.key == *key).map(|call| call.reply.clone()));
        }
        let unreadable = |error: io::Error| CallError::Fatal {
            message: format!("cannot read a stored reply: {error}"),
            help: "check the folder for temporary files".into(),
        };
        match (earlier.stored.get(key).map_err(unreadable)?, earlier.refusals.get(key)) {
            (None, Some(error)) => Err(error.clone()),
            (stored, _) => Ok(stored.map(Arc::new)),
        }
    }
}

/// One line to a `command`.
pub fn exchange(
    study: &Study,
    model: &Arc<Model>,
    program: &ExternalProgram,
    request: Json,
    wants: ExpectedReply,
) -> ProgramCall {
    let key = Key::new("command").text(&study.fingerprints.of(program)).text(&request.to_string());
    let work =
        ProgramWork::Exchange { model: model.clone(), program: program.clone(), request, wants };
    ProgramCall::new(key, work, study)
}

/// A question's first call, without its agent's tools.
pub fn call_for(question: &Question, endpoint: &Endpoint, context: &TaskContext) -> Call {
    let switched = switched_to_responses(question, endpoint);
    server_call(question, switched.as_ref().unwrap_or(endpoint), &first_request(question, context))
}

/// The endpoint for an agent whose tools need the Responses API.
fn switched_to_responses(question: &Question, endpoint: &Endpoint) -> Option<Endpoint> {
    let has_tools = !question.message.agent.usable_tools().is_empty();
    (has_tools && is_default_for_tools(endpoint))
        .then(|| Endpoint { api: Some(Api::Responses), ..endpoint.clone() })
}

/// The same for a `command`.
pub fn program_request(question: &Question, context: &TaskContext) -> serde_json::Value {
    command_request(question, &first_request(question, context))
}

fn command_request(question: &Question, request: &Request) -> serde_json::Value {
    let mut line = json!({ "messages": request.messages(), "seed": request.seed, "temperature": request.temperature });
    // The whole line is in the call's key, so an ask without the clause must not gain a field.
    if !question.message.knew.is_none() {
        line["knowing"] = question.message.knew.to_json();
    }
    line
}

fn server_call(question: &Question, endpoint: &Endpoint, request: &Request) -> Call {
    let model = &question.message.agent.model;
    if *question.shape == Shape::Embedding {
        let turns: Vec<_> = request.turns.iter().map(|turn| &*turn.text).collect();
        return Call::embedding(model, endpoint, &turns.join("\n"));
    }
    Call::chat(model, endpoint, request)
}

pub(super) fn first_request(question: &Question, context: &TaskContext) -> Request {
    let schema = question.form.schema(&question.shape, &context.task.kind).map(Arc::new);
    Request { schema, ..seeded_request(question, context) }
}

fn seeded_request(question: &Question, context: &TaskContext) -> Request {
    let model = &question.message.agent.model;
    let asked = question.request.temperature;
    let is_greedy = matches!(model.behaviour, Behaviour::Remote(_))
        && asked == Some(0.0)
        && model.temperature_in_effect(asked) == asked;
    let digest = if is_greedy {
        question.sampling_key(&context.under_seed(context.greedy_seed)).digest()
    } else {
        question.sampling_key(context).digest()
    };
    let seed = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1;
    Request { seed, ..question.request.clone() }
}
