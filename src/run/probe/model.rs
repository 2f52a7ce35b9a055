//! Finds each model's part in a run by rehearsing the methods, and asks it one sample question.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use super::reply::ProbeReply;
use super::target::{ProbeRequest, ProbeTarget};
use crate::data::Gold;
use crate::diagnostic::{Error, ErrorMessage};
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext};
use crate::language::plan::Study;
use crate::language::value::{Agent, Behaviour, Model, Request, likely_tokens};
use crate::models::broker::{Allowance, Broker, Budget, CallError};
use crate::models::simulated::rehearse;
use crate::models::{AskError, AskMode, Asker, EarlierReplies};
use crate::record::{Role, Turn};

/// A model's part in the run, as rehearsals of each method on its first task show it.
pub struct ProbedModel<'a> {
    pub model: &'a Arc<Model>,
    pub target: ProbeTarget<'a>,
    pub sample: Option<(Question, TaskContext)>,
    pub calls: f64,
    /// By the rule of thumb, with stand-ins for the replies that the prompts quote.
    pub prompt_tokens: f64,
    pub quoted_replies: f64,
}

pub fn probed_models(study: &Study) -> Result<Vec<ProbedModel<'_>>, Error> {
    let arms = || study.cells.iter().flat_map(|cell| &cell.arms);
    // A command that grades speaks another protocol.
    let takes_questions = |model: &&Arc<Model>| {
        let mut scans = study.cells.iter().flat_map(|cell| &cell.scans);
        model.program().is_none()
            || arms().any(|arm| arm.models.contains(model))
            || scans.any(|scan| scan.model == **model)
    };
    let mut models = Vec::from_iter(
        study.models().into_iter().filter(takes_questions).filter_map(ProbedModel::new),
    );
    let mut any_sample = None;
    let mut seen = HashSet::new();
    for cell in &study.cells {
        if cell.tasks.is_empty() {
            continue;
        }
        let row = cell.row(0, 0);
        let trials = cell.grid(study.setup.shard).size() as f64;
        for arm in &cell.arms {
            let rehearsal = arm.begin(&cell.globals, row, cell.seeds[0]).and_then(rehearse);
            // The stand-in for a fit may be no value that the method can take.
            if rehearsal.is_err() && arm.awaits_fit() {
                continue;
            }
            let rehearsal = rehearsal
                .map_err(|fault| Error::in_program(&study.program.sources, vec![*fault]))?;
            let transcript = &rehearsal.transcript;
            for question in transcript.questions.iter().chain(&transcript.rewrites.questions) {
                any_sample.get_or_insert_with(|| (question.clone(), rehearsal.context.clone()));
                let model = &question.message.agent.model;
                let Some(probed) = models.iter_mut().find(|probed| probed.model == model) else {
                    continue;
                };
                let ProbeRequest { address, body } =
                    probed.target.request(question, &rehearsal.context);

                if seen.insert((address, body.clone())) {
                    probed.add(question, &rehearsal.context, &body, trials);
                }
            }
        }
    }
    // A grader, or a model that only a rare reply brings in, is asked another's question.
    for probed in models.iter_mut().filter(|probed| probed.sample.is_none()) {
        probed.sample = any_sample
            .clone()
            .or_else(|| first_task_as_question(study, probed.model))
            .map(|(question, context)| (readdressed(probed.model, &question), context));
    }
    Ok(models)
}

/// For a study whose rows are all recorded, and so ask nothing.
fn first_task_as_question(study: &Study, model: &Arc<Model>) -> Option<(Question, TaskContext)> {
    let cell = study.cells.first()?;
    let task = &cell.tasks.first()?.task;
    let turns = vec![Turn { role: Role::User, text: task.question.clone() }];
    let judge = Agent::plain("judge".into(), model.clone());
    let question = Question::aside(judge, Shape::Text, Request { turns, ..Request::default() });
    Some((question, TaskContext::new(task, cell.seeds[0])))
}

fn readdressed(model: &Arc<Model>, question: &Question) -> Question {
    let agent = Agent { model: model.clone(), ..Agent::clone(&question.message.agent) };
    let mut request = question.request.clone();
    request.temperature = model.temperature;
    request.max_tokens = model.max_tokens;
    Question::aside(agent, Shape::clone(&question.shape), request)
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

    pub async fn ask(&self, study: &Study, broker: &Broker) -> Result<ProbeReply, ErrorMessage> {
        let no_question =
            || ErrorMessage::new(format!("model `{}` has no question to answer", self.model.name));
        let (question, context) = self.sample.as_ref().ok_or_else(no_question)?;
        // With an allowance of its own, one model's failure stops no other.
        let allowance = Allowance::new(Budget::default());
        let stored = EarlierReplies::default();
        let began = Instant::now();
        let mut asker = Asker::new(study, broker, &stored, AskMode::Within(&allowance));
        match asker.answer(std::slice::from_ref(question), context, &Gold::default()).await {
            Err(AskError::Call(CallError::Fatal { message, help })) => {
                Err(ErrorMessage::new(message).help(help))
            }
            Err(AskError::Call(error)) => Err(ErrorMessage::new(error.to_string())),
            _ => {
                let content = question.message.content.get().ok_or_else(no_question)?;
                // Tool lists, rounds of tools and a follow-up are among the replies too.
                let mut replies = content.recorded_calls.iter().map(|call| call.reply.clone());
                let reply =
                    replies.rfind(|reply| reply.text == *content.text).ok_or_else(no_question)?;
                Ok(ProbeReply { content: content.clone(), reply, took: began.elapsed() })
            }
        }
    }
}
