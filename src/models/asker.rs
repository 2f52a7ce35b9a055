//! Answers the questions of one trial, a wave at a time.

use std::sync::Arc;

use futures_util::future::join_all;

use super::broker::{Allowance, Broker, CallError};
use super::conversation::{Conversation, ReplySources};
use super::programs::ProgramCall;
use super::provider::Call;
use super::simulated;
use super::simulated::{SimulatedReply, trace_judge};
use crate::data::{Gold, ReplyReader, TaskRow};
use crate::diagnostic::file_name;
use crate::language::eval::{Deliberation, EvalError, Question, TaskContext, read_reply};
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::{Behaviour, Content, Decision};
use crate::record::{CallKey, Reply};
use crate::run::Charge;
use crate::run::stored::Replies;

pub struct Asker<'a> {
    sources: ReplySources<'a>,
    /// The replies of real models and the results of programs so far.
    pub replies: Vec<(CallKey, Arc<Reply>)>,
    pub charges: Vec<Charge>,
    /// How many of those are a model's.
    pub real_calls: usize,
    /// How many questions simulated and scripted models have answered.
    pub local_calls: usize,
    /// Holds the notes of all that the trial read.
    pub reader: ReplyReader,
}

#[derive(Clone, Copy)]
pub enum AskMode<'a> {
    Call,
    /// Calls also draw on this allowance.
    Within(&'a Allowance),
    /// Uses only the replies that are already there, and charges nothing.
    Look,
    /// Uses only these replies, and charges nothing.
    Recall(&'a [(CallKey, Arc<Reply>)]),
}

/// Why a trial cannot go on.
pub enum AskError {
    Fault(EvalError),
    /// A scripted model has no line for a question.
    Unscripted(String),
    Call(CallError),
    /// A look lacks a reply. These are the calls to servers among what it lacks.
    Missing(Vec<Call>),
}

impl From<EvalError> for AskError {
    fn from(fault: EvalError) -> Self {
        Self::Fault(fault)
    }
}

impl From<CallError> for AskError {
    fn from(error: CallError) -> Self {
        Self::Call(error)
    }
}

impl AskError {
    /// What stops a wave: the gravest of what stopped its questions.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Missing(mut calls), Self::Missing(more)) => {
                calls.extend(more);
                Self::Missing(calls)
            }
            (fatal @ Self::Call(CallError::Fatal { .. }), _) => fatal,
            (_, graver @ Self::Call(CallError::Fatal { .. })) | (Self::Missing(_), graver) => {
                graver
            }
            (first, _) => first,
        }
    }
}

impl<'a> Asker<'a> {
    pub fn new(
        study: &'a Study,
        broker: &'a Broker,
        stored: &'a Replies,
        mode: AskMode<'a>,
    ) -> Self {
        let reader = ReplyReader::new(&Arc::default(), stored.readings.clone());
        let sources = ReplySources { study, broker, stored, mode };
        Self {
            sources,
            replies: Vec::new(),
            charges: Vec::new(),
            real_calls: 0,
            local_calls: 0,
            reader,
        }
    }

    /// A method, ready to run on a task and to read as this run does.
    pub fn begin(
        &self,
        cell: &Cell,
        arm: &Arm,
        row: &TaskRow,
        seed: u64,
    ) -> Result<Deliberation, EvalError> {
        let mut deliberation = arm.begin(&cell.globals, row, seed)?;
        deliberation.context.reader = self.reader.about(&row.task);
        Ok(deliberation)
    }

    /// Takes a method to its decision. Only simulated models are given `gold`.
    pub async fn deliberate(
        &mut self,
        deliberation: &mut Deliberation,
        gold: &Gold,
    ) -> Result<Arc<Decision>, AskError> {
        loop {
            if let Some(decision) = deliberation.advance()? {
                return Ok(decision);
            }
            self.answer(deliberation.waiting(), &deliberation.context, gold).await?;
        }
    }

    /// As [`Self::deliberate`], but the first messages say what `kept` does, with no call, and the
    /// others are the samples numbered `draw`.
    pub async fn resume(
        &mut self,
        deliberation: &mut Deliberation,
        kept: &[Content],
        draw: u64,
        gold: &Gold,
    ) -> Result<Arc<Decision>, AskError> {
        loop {
            if let Some(decision) = deliberation.advance()? {
                return Ok(decision);
            }
            let mut asked = Vec::new();
            for mut question in deliberation.waiting().iter().cloned() {
                if let Some(content) = kept.get(question.message.id) {
                    question.message.content.get_or_init(|| content.clone());
                } else {
                    question.draw = draw;
                    asked.push(question);
                }
            }
            self.answer(&asked, &deliberation.context, gold).await?;
        }
    }

    /// Puts a reply in each question's message.
    pub async fn answer(
        &mut self,
        questions: &[Question],
        context: &TaskContext,
        gold: &Gold,
    ) -> Result<(), AskError> {
        let mut real = Vec::new();
        for question in questions {
            let SimulatedReply { reply, reading } = match &question.message.agent.model.behaviour {
                Behaviour::Remote(_) | Behaviour::Command(_) | Behaviour::Silent => {
                    real.push(question);
                    continue;
                }
                Behaviour::Scripted { path } => self.scripted(path, question, context)?.into(),
                Behaviour::Simulated(planted) => {
                    trace_judge::reply(planted, question, context, gold).map_or_else(
                        || simulated::reply(planted, question, context, gold),
                        SimulatedReply::from,
                    )
                }
                Behaviour::Adversary { confidence, style } => {
                    simulated::mislead(*confidence, *style, question, context, gold)
                }
            };
            let content = question.message.content.get_or_init(|| {
                let reading = reading.or_else(|| question.form.reading(&reply, &context.reader));
                let price = question.message.agent.model.price;
                read_reply(&reply, reading, &question.shape, &context.reader, price)
            });
            self.charge(&reply, content.usd)?;
        }
        let sources = self.sources;
        let mut conversations: Vec<_> = real.iter().map(|_| Conversation::new(sources)).collect();
        let mut answers = Vec::new();
        for (conversation, question) in conversations.iter_mut().zip(real) {
            answers.push(Box::pin(conversation.answer(question, context)));
        }
        // Every call is awaited, because one in flight is already paid for.
        let ended = join_all(answers).await;
        conversations.into_iter().for_each(|conversation| self.keep(conversation));
        ended.into_iter().filter_map(Result::err).reduce(AskError::or).map_or(Ok(()), Err)
    }

    /// The result of work for a program.
    pub async fn run(&mut self, program_call: &ProgramCall) -> Result<Arc<Reply>, AskError> {
        let mut conversation = Conversation::new(self.sources);
        let reply = conversation.run(program_call).await;
        self.keep(conversation);
        reply
    }

    fn keep(&mut self, conversation: Conversation) {
        self.replies.extend(conversation.used);
        self.charges.extend(conversation.charges);
        self.real_calls += conversation.calls;
    }

    fn charge(&mut self, reply: &Reply, usd: Option<f64>) -> Result<(), CallError> {
        self.local_calls += 1;
        match self.sources.mode {
            AskMode::Call => self.sources.broker.charge_local(reply.usage(), usd),
            AskMode::Within(allowance) => allowance.charge_local(reply.usage(), usd),
            AskMode::Look | AskMode::Recall(_) => Ok(()),
        }
    }

    fn scripted(
        &self,
        path: &str,
        question: &Question,
        context: &TaskContext,
    ) -> Result<Reply, AskError> {
        let (task, agent, turn) = (&context.task, &question.message.agent, question.message.turn);
        let text =
            self.sources.study.scripts.get(path).and_then(|script| script.reply(task, agent, turn));
        let missing = || {
            let (id, name) = (&task.id, &agent.name);
            let message = format!(
                "{} has no line for task `{id}`, agent `{name}`, turn {turn}",
                file_name(path)
            );
            AskError::Unscripted(message)
        };
        Ok(Reply::estimated(text.ok_or_else(missing)?.to_owned(), &question.request))
    }
}
