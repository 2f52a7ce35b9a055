//! Answers the questions of one trial, a wave at a time.

use std::cell::RefCell;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;

use super::broker::{Allowance, Broker, CallError};
use super::conversation::Conversation;
use super::openings::{LaterCalls, SharedLater};
use super::programs::ProgramCall;
use super::provider::Call;
use super::simulated;
use super::simulated::{SimulatedReply, trace_judge};
use crate::answer::ReadingRules;
use crate::data::{Gold, ReplyReader, TaskRow};
use crate::diagnostic::file_name;
use crate::language::eval::{Deliberation, EvalError, Question, TaskContext, read_reply};
use crate::language::plan::{Arm, Cell, PlannedCost, Study};
use crate::language::value::{Behaviour, Content, Decision};
use crate::record::{CallKey, RecordedCall, Reply, StoredReplies};

pub struct Asker<'a> {
    sources: AskSources<'a>,
    /// Why it asks now, if not for the method itself.
    pub purpose: Option<&'static str>,
    /// All that it asked for another purpose, in order.
    pub side_work: Vec<SideWork>,
    /// How many replies of real models it has had.
    pub real_calls: usize,
    /// What a plan counts for those that came from servers.
    pub planned_cost: PlannedCost,
    /// How many questions simulated and scripted models have answered.
    pub local_calls: usize,
}

/// Where replies come from.
#[derive(Clone, Copy)]
pub struct AskSources<'a> {
    pub study: &'a Study,
    pub broker: &'a Broker,
    pub earlier: &'a EarlierReplies,
    pub mode: AskMode<'a>,
}

/// What is known of calls before the broker is asked.
#[derive(Default)]
pub struct EarlierReplies {
    pub stored: StoredReplies,
    /// Whether some were stored in an earlier format, by models with the headers that they have now.
    pub lack_headers_in_keys: bool,
    /// Whether they are being graded again, so that a grader whose code is not known is asked anew.
    pub are_regraded: bool,
    /// Calls that have failed for good in a batch of this process.
    pub refusals: HashMap<CallKey, CallError>,
    /// Only the migration sets this.
    pub conventions: Option<StoredConventions>,
}

/// How a run of an earlier format asked and read.
pub struct StoredConventions {
    pub rules: Arc<dyn ReadingRules>,
    pub reword: fn(&mut Question),
}

/// What was asked about a trial for one purpose, and is no part of its method.
pub struct SideWork {
    pub purpose: &'static str,
    pub questions: Vec<Question>,
    /// Those that belong to no message.
    pub calls: Vec<RecordedCall>,
}

/// The purpose of calls whose message never came to its end, such as a first round of tools.
pub const CUT_SHORT: &str = "cut short";

#[derive(Clone, Copy)]
pub enum AskMode<'a> {
    Call,
    /// Calls for a trial that will be run again, so simulated replies are not charged yet.
    Prefetch,
    /// Calls also draw on this allowance.
    Within(&'a Allowance),
    /// Uses only the replies that are already there, and charges nothing.
    Look,
    /// Uses only these replies, and charges nothing.
    Recall(&'a [RecordedCall]),
}

impl AskMode<'_> {
    pub fn may_call(self) -> bool {
        !matches!(self, Self::Look | Self::Recall(_))
    }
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
        earlier: &'a EarlierReplies,
        mode: AskMode<'a>,
    ) -> Self {
        Self {
            sources: AskSources { study, broker, earlier, mode },
            purpose: None,
            side_work: Vec::new(),
            real_calls: 0,
            planned_cost: PlannedCost::default(),
            local_calls: 0,
        }
    }

    /// A method, ready to run on a task.
    pub fn begin(
        &self,
        cell: &Cell,
        arm: &Arm,
        row: &TaskRow,
        seed: u64,
    ) -> Result<Deliberation, EvalError> {
        let mut deliberation = arm.begin(&cell.globals, row, seed)?;
        let context = &mut deliberation.context;
        match &self.sources.earlier.conventions {
            Some(stored) => {
                context.reader = ReplyReader::with_rules(&row.task, stored.rules.clone());
                context.has_earlier_luck = true;
            }
            None => context.greedy_seed = cell.seeds[0],
        }
        Ok(deliberation)
    }

    /// Takes a method to its decision. Only simulated models are given `gold`.
    pub async fn deliberate(
        &mut self,
        deliberation: &mut Deliberation,
        gold: &Gold,
    ) -> Result<Arc<Decision>, AskError> {
        let shared_later = SharedLater::default();
        loop {
            if let Some(decision) = self.advance(deliberation, gold)? {
                return Ok(decision);
            }
            let later_calls = shared_later.of(deliberation);
            let wave = deliberation.waiting();
            self.answer_wave(&wave, &deliberation.context, gold, Some(&later_calls)).await?;
        }
    }

    /// Answers simulated and scripted models on the way, up to the first question that must wait.
    fn advance(
        &mut self,
        deliberation: &mut Deliberation,
        gold: &Gold,
    ) -> Result<Option<Arc<Decision>>, AskError> {
        // Such questions are noted or reworded, which only `answer` does.
        if self.purpose.is_some() || self.sources.earlier.conventions.is_some() {
            return Ok(deliberation.advance()?);
        }
        let asker = RefCell::new(self);
        let is_answering = RefCell::new(Ok::<_, AskError>(true));
        let answer_at_once = |question: &Question, context: &TaskContext| {
            let mut is_answering = is_answering.borrow_mut();
            if matches!(*is_answering, Ok(true)) {
                *is_answering = asker.borrow_mut().answer_locally(question, context, gold);
            }
        };
        let advanced = deliberation.advance_with(Some(&answer_at_once));
        is_answering.into_inner()?;
        Ok(advanced?)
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
                    // A kept message keeps its stand-ins too, which the other kept ones may have seen.
                    let rewrite = question.message.rewrite;
                    if rewrite.is_none_or(|rewrite| rewrite.original >= kept.len()) {
                        question.draw = draw;
                    }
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
        self.answer_wave(questions, context, gold, None).await
    }

    async fn answer_wave(
        &mut self,
        questions: &[Question],
        context: &TaskContext,
        gold: &Gold,
        later_calls: Option<&LaterCalls<'_>>,
    ) -> Result<(), AskError> {
        let mut questions = Cow::Borrowed(questions);
        if let Some(conventions) = &self.sources.earlier.conventions {
            questions.to_mut().iter_mut().for_each(conventions.reword);
        }
        let questions = &*questions;
        if let Some(purpose) = self.purpose.filter(|_| !questions.is_empty()) {
            self.side_work_for(purpose).questions.extend_from_slice(questions);
        }
        let mut to_real_models = Vec::new();
        for question in questions {
            if !self.answer_locally(question, context, gold)? {
                to_real_models.push(question);
            }
        }
        if to_real_models.is_empty() {
            return Ok(());
        }

        let sources = self.sources;
        let converse = |question| {
            let counted = sources.broker.demand.add_question();
            Box::pin(async move {
                let _counted = counted;
                let mut conversation = Conversation::new(sources, later_calls);
                let ended = conversation.answer(question, context).await;
                (conversation, ended)
            })
        };
        let mut gravest = None::<AskError>;
        // Every call is awaited, because one in flight is already paid for.
        for (conversation, ended) in join_all(to_real_models.into_iter().map(converse)).await {
            self.keep(conversation, CUT_SHORT);
            if let Err(error) = ended {
                gravest = Some(match gravest {
                    Some(earlier) => earlier.or(error),
                    None => error,
                });
            }
        }
        gravest.map_or(Ok(()), Err)
    }

    /// Whether an earlier run already had the reply to this question, or went on to its next draw. Such a
    /// reply can be passed over, whereas one that came in this run must stand for every row alike.
    pub async fn was_answered_before(
        &self,
        question: &Question,
        context: &TaskContext,
        gold: &Gold,
    ) -> bool {
        let calls =
            question.message.content.get().map_or(&[][..], |content| &content.recorded_calls);
        let Some(call) = calls.first() else { return false };
        let AskSources { study, broker, earlier, .. } = self.sources;
        let mut looker = Asker::new(study, broker, earlier, AskMode::Look);
        earlier.stored.has(&call.key)
            || !call.is_program && broker.can_ask_past(&call.key)
            || looker.answer(&[question.next_draw()], context, gold).await.is_ok()
    }

    /// `None` if the question is for a real model.
    fn local_reply(
        &self,
        question: &Question,
        context: &TaskContext,
        gold: &Gold,
    ) -> Result<Option<SimulatedReply>, AskError> {
        let reply = match &question.message.agent.model.behaviour {
            Behaviour::Remote(_) | Behaviour::Command(_) | Behaviour::Silent => return Ok(None),
            Behaviour::Scripted { path } => self.scripted(path, question, context)?.into(),
            Behaviour::Simulated(planted) => {
                match trace_judge::reply(planted, question, context, gold) {
                    Some(verdict) => verdict.into(),
                    None => simulated::reply(planted, question, context, gold),
                }
            }
            Behaviour::Adversary { confidence, style } => {
                simulated::mislead(*confidence, *style, question, context, gold)
            }
        };
        Ok(Some(reply))
    }

    /// Gives `false`, and does nothing, if the question is for a real model.
    fn answer_locally(
        &mut self,
        question: &Question,
        context: &TaskContext,
        gold: &Gold,
    ) -> Result<bool, AskError> {
        let Some(SimulatedReply { reply, reading }) = self.local_reply(question, context, gold)?
        else {
            return Ok(false);
        };
        let reading =
            reading.or_else(|| question.form.reading(&reply, &question.shape, &context.reader));
        let price = question.message.agent.model.price;
        let content = read_reply(&reply, reading, &question.shape, &context.reader, price);
        self.charge(&reply, content.usd)?;
        question.message.content.get_or_init(|| content);
        Ok(true)
    }

    /// The result of work for a program.
    pub async fn run(&mut self, program_call: &ProgramCall) -> Result<Arc<Reply>, AskError> {
        let mut conversation = Conversation::new(self.sources, None);
        let reply = conversation.run(program_call).await;
        self.keep(conversation, self.purpose.unwrap_or(CUT_SHORT));
        reply
    }

    /// Keeps, under `purpose`, the calls of the conversation that no message has taken.
    fn keep(&mut self, conversation: Conversation, purpose: &'static str) {
        self.real_calls += conversation.model_replies;
        self.planned_cost = self.planned_cost + conversation.planned_cost;
        if !conversation.calls.is_empty() {
            self.side_work_for(purpose).calls.extend(conversation.calls);
        }
    }

    pub fn side_work_for(&mut self, purpose: &'static str) -> &mut SideWork {
        let known = self.side_work.iter().position(|work| work.purpose == purpose);
        let position = known.unwrap_or_else(|| {
            self.side_work.push(SideWork { purpose, questions: Vec::new(), calls: Vec::new() });
            self.side_work.len() - 1
        });
        &mut self.side_work[position]
    }

    fn charge(&mut self, reply: &Reply, usd: Option<f64>) -> Result<(), CallError> {
        self.local_calls += 1;
        match self.sources.mode {
            AskMode::Call => self.sources.broker.charge_local(reply.usage(), usd),
            AskMode::Within(allowance) => allowance.charge_local(reply.usage(), usd),
            AskMode::Prefetch | AskMode::Look | AskMode::Recall(_) => Ok(()),
        }
    }

    fn scripted(
        &self,
        path: &str,
        question: &Question,
        context: &TaskContext,
    ) -> Result<Reply, AskError> {
        let task = &context.task;
        let agent = &question.message.agent;
        let turn = question.message.turn;
        let text =
            self.sources.study.scripts.get(path).and_then(|script| script.reply(task, agent, turn));
        let missing = || {
            let id = &task.id;
            let name = &agent.name;
            let message = format!(
                "{} has no line for task `{id}`, agent `{name}`, turn {turn}",
                file_name(path)
            );
            AskError::Unscripted(message)
        };
        Ok(Reply::estimated(text.ok_or_else(missing)?.to_owned(), &question.request))
    }
}
