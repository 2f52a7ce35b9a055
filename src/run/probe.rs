//! One real call to each model of a study, and what it says about the whole run.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::Value as Json;

use super::Progress;
use crate::data::Gold;
use crate::diagnostic::{Error, ErrorMessage, count};
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext};
use crate::language::plan::Study;
use crate::language::value::{
    Agent, Behaviour, Content, Endpoint, ExternalProgram, Model, likely_tokens,
};
use crate::models::broker::{Allowance, Broker, Budget, CallError};
use crate::models::provider::Delivery;
use crate::models::simulated::rehearse;
use crate::models::{
    AskError, AskMode, Asker, EarlierReplies, call_for, program_request, why_no_answer,
};
use crate::record::Reply;
use crate::report::explain::titled_quote;

/// A model's part in the run, as rehearsals of each method on its first task show it.
struct ProbedModel<'a> {
    model: &'a Arc<Model>,
    target: ProbeTarget<'a>,
    sample: Option<(Question, TaskContext)>,
    calls: f64,
    /// By the rule of thumb, with stand-ins for the replies that the prompts quote.
    prompt_tokens: f64,
    quoted_replies: f64,
}

#[derive(Clone, Copy)]
enum ProbeTarget<'a> {
    Server(&'a Endpoint),
    Command(&'a ExternalProgram),
}

/// A request as it leaves, before any tools are added.
struct Sent {
    address: String,
    body: String,
}

struct Heard {
    content: Content,
    reply: Arc<Reply>,
    took: Duration,
}

#[derive(Default)]
struct Likely {
    calls: f64,
    tokens: f64,
    usd: Option<f64>,
    seconds: f64,
}

/// Uses no cache, since a stored reply says nothing of the server today.
pub fn probe(study: &Study, broker: &Broker, console: &impl Progress) -> Result<(), Error> {
    let parts = parts(study)?;
    if parts.is_empty() {
        return console
            .print("This experiment calls no real model, so there is nothing to probe.\n");
    }
    let answers = console.wait(join_all(parts.iter().map(|part| part.ask(study, broker))));
    let (mut problems, mut shares) = (Vec::new(), Vec::new());
    for (part, answer) in parts.iter().zip(answers) {
        let name = &part.model.name;
        let Some((question, context)) = &part.sample else { continue };
        let Sent { address, body } = part.target.sent(question, context);
        let shown =
            serde_json::from_str(&body).map_or(body.clone(), |json: Json| format!("{json:#}"));
        let tools = if question.message.agent.tool_rounds() > 0 { ", with its tools" } else { "" };
        let title = format!("sent to {address}{tools}");
        console.print(&format!("Model `{name}`\n{}", titled_quote(&title, &shown)))?;
        match answer {
            Ok(heard) => {
                console.print(&heard.describe())?;
                problems.extend(heard.problem(name, question));
                shares.push(part.likely(&body, &heard, broker));
            }
            Err(problem) => problems.push(problem),
        }
        console.print("\n")?;
    }
    if shares.len() == parts.len() {
        console.print(&outlook(study, &shares))?;
    }
    broker.warnings().iter().for_each(|warning| console.warning(warning));
    if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
}

fn parts(study: &Study) -> Result<Vec<ProbedModel<'_>>, Error> {
    let arms = || study.cells.iter().flat_map(|cell| &cell.arms);
    // A command that grades speaks another protocol.
    let takes_questions = |model: &&Arc<Model>| {
        model.program().is_none() || arms().any(|arm| arm.models.contains(model))
    };
    let mut parts = Vec::from_iter(
        study.models().into_iter().filter(takes_questions).filter_map(ProbedModel::new),
    );
    let (mut any_sample, mut seen) = (None, HashSet::new());
    for cell in &study.cells {
        let Some(row) = cell.tasks.first() else { continue };
        let trials = (study.planned_tasks(cell).len() * cell.seeds.len()) as f64;
        for arm in &cell.arms {
            let rehearsal = arm.begin(&cell.globals, row, cell.seeds[0]).and_then(rehearse);
            let rehearsal = rehearsal
                .map_err(|fault| Error::in_program(&study.program.sources, vec![*fault]))?;
            for question in &rehearsal.transcript.questions {
                any_sample.get_or_insert_with(|| (question.clone(), rehearsal.context.clone()));
                let model = &question.message.agent.model;
                let Some(part) = parts.iter_mut().find(|part| part.model == model) else {
                    continue;
                };
                let Sent { address, body } = part.target.sent(question, &rehearsal.context);

                if seen.insert((address, body.clone())) {
                    part.add(question, &rehearsal.context, &body, trials);
                }
            }
        }
    }
    // A grader, or a model that only a rare reply brings in, is asked another's question.
    for part in parts.iter_mut().filter(|part| part.sample.is_none()) {
        part.sample =
            any_sample.clone().map(|(question, context)| (put_to(part.model, &question), context));
    }
    Ok(parts)
}

fn put_to(model: &Arc<Model>, question: &Question) -> Question {
    let agent = Agent { model: model.clone(), ..Agent::clone(&question.message.agent) };
    let mut request = question.request.clone();
    (request.temperature, request.max_tokens) = (model.temperature, model.max_tokens);
    Question::aside(agent, Shape::clone(&question.shape), request)
}

impl ProbeTarget<'_> {
    fn sent(self, question: &Question, context: &TaskContext) -> Sent {
        match self {
            Self::Server(endpoint) => {
                let call = call_for(question, endpoint, context);
                let (address, body) =
                    call.delivered(Delivery { streams: call.is_long(), ..Delivery::USUAL });
                Sent { address, body }
            }
            Self::Command(program) => {
                let body = program_request(question, context).to_string();
                Sent { address: format!("`{program}`"), body }
            }
        }
    }
}

impl<'a> ProbedModel<'a> {
    fn new(model: &'a Arc<Model>) -> Option<Self> {
        let target = match &model.behaviour {
            Behaviour::Remote(endpoint) => ProbeTarget::Server(endpoint),
            _ => ProbeTarget::Command(model.program()?),
        };
        Some(Self {
            model,
            target,
            sample: None,
            calls: 0.0,
            prompt_tokens: 0.0,
            quoted_replies: 0.0,
        })
    }

    fn add(&mut self, question: &Question, context: &TaskContext, body: &str, trials: f64) {
        self.calls += trials;
        self.prompt_tokens += trials * likely_tokens(body) as f64;
        self.quoted_replies += trials * question.shown.len() as f64;
        // The sample should have the settings that a server is likeliest to refuse.
        let risk = |question: &Question| {
            (question.request.temperature.is_some(), question.request.logprobs.is_some())
        };
        if self.sample.as_ref().is_none_or(|(sample, _)| risk(question) > risk(sample)) {
            let mut sample = question.clone();
            sample.message = Arc::new(question.message.unanswered());
            self.sample = Some((sample, context.clone()));
        }
    }

    async fn ask(&self, study: &Study, broker: &Broker) -> Result<Heard, ErrorMessage> {
        let unasked =
            || ErrorMessage::new(format!("model `{}` has no question to answer", self.model.name));
        let (question, context) = self.sample.as_ref().ok_or_else(unasked)?;
        // With an allowance of its own, one model's failure stops no other.
        let (allowance, stored, began) =
            (Allowance::new(Budget::default()), EarlierReplies::default(), Instant::now());
        let mut asker = Asker::new(study, broker, &stored, AskMode::Within(&allowance));
        match asker.answer(std::slice::from_ref(question), context, &Gold::default()).await {
            Err(AskError::Call(CallError::Fatal { message, help })) => {
                Err(ErrorMessage::new(message).help(help))
            }
            Err(AskError::Call(error)) => Err(ErrorMessage::new(error.to_string())),
            _ => {
                let content = question.message.content.get().ok_or_else(unasked)?;
                // Tool lists, rounds of tools and a follow-up are among the replies too.
                let mut replies = content.recorded_calls.iter().map(|call| call.reply.clone());
                let reply =
                    replies.rfind(|reply| reply.text == *content.text).ok_or_else(unasked)?;
                Ok(Heard { content: content.clone(), reply, took: began.elapsed() })
            }
        }
    }

    /// Takes every reply to be like this one.
    fn likely(
        &self,
        body: &str,
        Heard { content, reply, took }: &Heard,
        broker: &Broker,
    ) -> Likely {
        let scale = content.input_tokens as f64 / likely_tokens(body) as f64;
        let input = self.prompt_tokens * scale
            + self.quoted_replies * likely_tokens(&content.rationale) as f64;
        let output = self.calls * content.output_tokens as f64;
        let (calls, tokens) = (self.calls * content.calls() as f64, input + output);
        let charged = reply.usd.map(|usd| usd * tokens / reply.usage().total().max(1) as f64);
        let priced = self.model.price.map(|price| price.of(input as u64, output as u64));
        let at_most = |amount: f64, per_minute: Option<f64>| {
            per_minute.map_or(0.0, |limit| 60.0 * amount / limit)
        };
        let (slots, paced) = match self.target {
            ProbeTarget::Server(endpoint) => (
                broker.concurrency_for(endpoint),
                at_most(calls, endpoint.rpm).max(at_most(tokens, endpoint.tpm)),
            ),
            ProbeTarget::Command(program) => (program.concurrency, 0.0),
        };
        let seconds = paced.max(self.calls * took.as_secs_f64() / slots as f64);
        Likely { calls, tokens, usd: charged.or(priced), seconds }
    }
}

impl Heard {
    fn describe(&self) -> String {
        let Self { content, reply, took } = self;
        let served = reply.served.as_ref().filter(|served| served.model.is_some());
        let served = served.map_or(String::new(), |served| format!(" from {served}"));
        let mut text =
            titled_quote(&format!("came back{served} in {:.1} s", took.as_secs_f64()), &reply.text);
        if !reply.reasoning.is_empty() {
            text += &titled_quote("its reasoning", &reply.reasoning);
        }
        for used in &content.tool_calls {
            text += &titled_quote(
                &format!("it called {}({})", used.name, used.arguments),
                &used.result,
            );
        }
        if let Some(repair) = &content.repair {
            text += &titled_quote("its reply to a second call, for the answer alone", repair);
        }
        let reasoning = reply
            .reasoning_tokens
            .map_or(String::new(), |tokens| format!(", of which {tokens} reasoning"));
        let estimated = if reply.is_estimated { " (estimated)" } else { "" };
        let usd = content.usd.map_or("price unknown".into(), |usd| format!("${usd:.6}"));
        let reading = match &content.fields[..] {
            [] => format!(
                "answer {}, confidence {}",
                content.answer.as_deref().unwrap_or("none"),
                content
                    .stated_confidence
                    .map_or("not stated".into(), |confidence| confidence.to_string()),
            ),
            fields => {
                Vec::from_iter(fields.iter().map(|(name, value)| format!("{name} {value:.200}")))
                    .join(", ")
            }
        };
        let (input, output, finish) =
            (content.input_tokens, content.output_tokens, content.finish.name());
        format!(
            "{text}  finish: {finish}\n  tokens: {input} in, {output} out{reasoning}{estimated}; {usd}\n  read as: {reading}\n"
        )
    }

    fn problem(&self, name: &str, question: &Question) -> Option<ErrorMessage> {
        let (cause, remedy) = why_no_answer(&self.reply, question.request.max_tokens);
        let problem =
            ErrorMessage::new(format!("the reply of model `{name}` holds no answer: {cause}"));
        (!self.content.valid).then(|| problem.help(remedy))
    }
}

fn outlook(study: &Study, shares: &[Likely]) -> String {
    let sum = |amount: fn(&Likely) -> f64| shares.iter().map(amount).sum::<f64>();
    let usd: Option<f64> = shares.iter().map(|share| share.usd).sum();
    let usd = usd.map_or("price unknown".into(), |usd| format!("${usd:.4}"));
    // The models work side by side.
    let seconds = shares.iter().map(|share| share.seconds).fold(1.0, f64::max);
    let time = humantime::format_duration(Duration::from_secs(seconds.min(1e9) as u64));
    let extra: f64 =
        study.cells.iter().flat_map(|cell| &cell.arms).map(|arm| arm.worst_extra.calls).sum();
    let extra = match extra as usize {
        0 => String::new(),
        calls => format!("Grading and analyses add up to {}.\n", count(calls, "call")),
    };
    format!(
        "The run's likely cost and time: {}, {:.0} tokens, {usd}, {time}.\n{extra}\
         That is with no cache, every task like the first, and every reply like these. \
         `cider plan` gives the bound.\n",
        count(sum(|share| share.calls) as usize, "call"),
        sum(|share| share.tokens),
    )
}
