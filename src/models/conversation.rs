//! All that it takes to have a real model answer one question: its rounds of tools, its reply, and
//! a follow-up.

use std::io;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::asker::AskSources;
use super::broker::CallError;
use super::programs::{ExpectedReply, ProgramCall, ProgramWork};
use super::provider::Call;
use super::tools::ToolAnswer;
use super::unanswered::check_reply;
use super::{AskError, AskMode, repair, tools};
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext, follow_up, read_reply};
use crate::language::plan::Study;
use crate::language::value::{
    Behaviour, Content, Endpoint, ExternalProgram, Model, Omitted, Request, Tool, ToolFunction,
    ToolRound,
};
use crate::record::{CallKey, Finish, RecordedCall, Reply, ToolUse};
use crate::stats::Key;

pub struct Conversation<'a> {
    sources: AskSources<'a>,
    /// The replies and the results of programs so far. A finished message takes them.
    pub calls: Vec<RecordedCall>,
    /// How many of its replies were a model's.
    pub model_replies: usize,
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
    tool: &'a Tool,
}

impl<'a> Conversation<'a> {
    pub fn new(sources: AskSources<'a>) -> Self {
        Self { sources, calls: Vec::new(), model_replies: 0, last_call: None }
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
            reply = self.send(question, &request).await?.reply;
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
        let offers = self.offered_tools(usable).await?;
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
            let KeyedReply { key, reply } = self.send(question, &request).await?;
            if reply.tool_calls.is_empty() || reply.finish != Finish::Stop || request.must_answer {
                break reply;
            }
            let mut results = Vec::new();
            for (index, call) in reply.tool_calls.iter().enumerate() {
                let tool = offers
                    .iter()
                    .find(|offer| offer.function.name == call.name)
                    .map(|offer| offer.tool);
                let result = match tools::result(tool, call, key, index, self.sources.study) {
                    ToolAnswer::Known(result) => result,
                    ToolAnswer::ProgramCall(program_call) => {
                        tools::within_limit(&self.run(&program_call).await?.text)
                    }
                };
                let name = call.name.clone();
                let arguments = call.arguments.clone();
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
            content.add_cost(round.reply.usage(), round.reply.dollars(price));
        }
        Ok((content, reply))
    }

    async fn offered_tools<'t>(
        &mut self,
        tools: &'t [Tool],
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
            for function in functions {
                if offers.iter().any(|offer| offer.function.name == function.name) {
                    let message = format!("an agent has two tools named `{}`", function.name);
                    return Err(
                        CallError::Fatal { message, help: "remove or rename one".into() }.into()
                    );
                }
                offers.push(OfferedTool { function, tool });
            }
        }
        Ok(offers)
    }

    async fn send(
        &mut self,
        question: &Question,
        request: &Request,
    ) -> Result<KeyedReply, AskError> {
        let model = &question.message.agent.model;
        match &model.behaviour {
            Behaviour::Remote(endpoint) => {
                let call = server_call(question, endpoint, request);
                let keyed_reply = KeyedReply { key: call.key, reply: self.call(&call).await? };
                self.last_call = Some(call);
                Ok(keyed_reply)
            }
            Behaviour::Command(program) => {
                let program_call = exchange(
                    self.sources.study,
                    model,
                    program,
                    command_request(request),
                    ExpectedReply::Text,
                );
                Ok(KeyedReply { key: program_call.key, reply: self.run(&program_call).await? })
            }
            _ => Err(CallError::Failed(format!("model `{}` cannot be called", model.name)).into()),
        }
    }

    async fn call(&mut self, call: &Call) -> Result<Arc<Reply>, AskError> {
        let AskSources { broker, mode, .. } = self.sources;
        let known = self.known_reply(&call.key, || broker.count_reuse(call))?;
        let reply = match (known, mode) {
            (Some(reply), _) => reply,
            (None, AskMode::Call | AskMode::Prefetch) => broker.call(call).await?,
            (None, AskMode::Within(allowance)) => broker.call_within(call, allowance).await?,
            (None, AskMode::Look | AskMode::Recall(_)) => {
                return Err(AskError::Missing(vec![call.clone()]));
            }
        };
        let usd = reply.dollars(call.model.price);
        self.calls.push(RecordedCall {
            key: call.key,
            reply: reply.clone(),
            is_program: false,
            usd,
        });
        self.model_replies += 1;
        Ok(reply)
    }

    pub async fn run(&mut self, program_call: &ProgramCall) -> Result<Arc<Reply>, AskError> {
        let AskSources { broker, mode, .. } = self.sources;
        let known =
            self.known_reply(&program_call.key, || broker.count_program_reuse(program_call))?;
        let known = known.filter(|reply| !broker.is_outdated(program_call, reply));
        let reply = match (known, mode) {
            (Some(reply), _) => reply,
            (None, AskMode::Call | AskMode::Prefetch) => {
                broker.call_program(program_call, None).await?
            }
            (None, AskMode::Within(allowance)) => {
                broker.call_program(program_call, Some(allowance)).await?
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

    /// A reply that the broker need not fetch.
    fn known_reply(
        &self,
        key: &CallKey,
        count_reuse: impl FnOnce(),
    ) -> Result<Option<Arc<Reply>>, CallError> {
        let AskSources { broker, earlier, mode, .. } = self.sources;
        if let AskMode::Recall(calls) = mode {
            return Ok(calls.iter().find(|call| call.key == *key).map(|call| call.reply.clone()));
        }
        let is_look = matches!(mode, AskMode::Look);
        let unreadable = |error: io::Error| CallError::Fatal {
            message: format!("cannot read a stored reply: {error}"),
            help: "check the folder for temporary files".into(),
        };
        if let Some(reply) = earlier.stored.get(key).map_err(unreadable)? {
            if !is_look {
                count_reuse();
            }
            return Ok(Some(Arc::new(reply)));
        }
        match earlier.refusals.get(key) {
            Some(error) => Err(error.clone()),
            None if is_look => Ok(broker.cached(key)?.map(Arc::new)),
            None => Ok(None),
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
    ProgramCall { key: CallKey(key.digest()), work }
}

/// A question's first call, without its agent's tools.
pub fn call_for(question: &Question, endpoint: &Endpoint, context: &TaskContext) -> Call {
    server_call(question, endpoint, &first_request(question, context))
}

/// The same for a `command`.
pub fn program_request(question: &Question, context: &TaskContext) -> serde_json::Value {
    command_request(&first_request(question, context))
}

fn command_request(request: &Request) -> serde_json::Value {
    json!({ "messages": request.messages(), "seed": request.seed, "temperature": request.temperature })
}

fn server_call(question: &Question, endpoint: &Endpoint, request: &Request) -> Call {
    let model = &question.message.agent.model;
    if *question.shape == Shape::Embedding {
        let turns: Vec<_> = request.turns.iter().map(|turn| &*turn.text).collect();
        return Call::embedding(model, endpoint, &turns.join("\n"));
    }
    Call::chat(model, endpoint, request)
}

fn first_request(question: &Question, context: &TaskContext) -> Request {
    let schema = question.form.schema(&question.shape, &context.task.kind).map(Arc::new);
    Request { schema, ..seeded_request(question, context) }
}

fn seeded_request(question: &Question, context: &TaskContext) -> Request {
    let sends_temperature = matches!(&question.message.agent.model.behaviour, Behaviour::Remote(server) if server.sends(Omitted::Temperature));
    let is_greedy = sends_temperature && question.request.temperature == Some(0.0);
    let digest = if is_greedy {
        question.sampling_key(&context.under_seed(context.greedy_seed)).digest()
    } else {
        question.sampling_key(context).digest()
    };
    let seed = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1;
    Request { seed, ..question.request.clone() }
}
