//! Evaluates a checked program: expressions, exposures, rules, prompts and metrics. Never calls a
//! model. An ask leaves a question in the transcript; a method that needs the reply stops, and goes
//! on from there once the reply has come.

mod ask;
mod assertion;
mod builtins;
mod calls;
mod checkpoint;
mod deliberation;
mod exposure;
mod expression;
mod fields;
mod fit;
mod globals;
mod grades;
mod influence;
mod instruction;
mod knowing;
mod loops;
mod metric;
mod operators;
mod options;
mod poll;
mod question;
mod recorded;
mod rewrite;
mod rubric;
mod rule;
mod scan;
mod search;
mod shape;
mod spelling;
mod task_context;
mod template;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::HashSet;
use std::sync::Arc;

pub use ask::silent;
pub use assertion::failed_assertion;
pub use deliberation::Deliberation;
pub use fields::plain_field;
pub use fit::{FitHost, FittedValue, TrialRequest, TrialResult};
pub use globals::Globals;
pub use grades::AnswerGrades;
pub use instruction::{ReplyForm, follow_up};
pub use metric::{Overall, each};
pub use operators::{element, operate};
pub use question::PromptRecipe;
pub use recorded::stated_decision;
pub use rewrite::not_one_message;
pub use rubric::RubricInput;
pub use rule::is_tied;
pub use shape::{bound_answer, read_reply};
pub use task_context::TaskContext;
pub use transcript::{MAX_MESSAGES, Question, Transcript};

use super::compile::Program;
use super::value::{Agent, Message, Value};
use crate::diagnostic::{Code, Diagnostic, Span};

/// Calls, loop passes and list elements that one evaluation may take.
const MAX_STEPS: usize = 50_000_000;

/// An error in the user's program that only its values could show.
pub type EvalError = Box<Diagnostic>;

enum Interruption {
    /// A reply is needed that has not come yet.
    Pending,
    Fault(EvalError),
}

type Evaluated<T = Value> = Result<T, Interruption>;
/// The locals of one call, by slot.
type Locals = [Value];

/// Is shown each new question, and may put a reply in its message. Once it has left one without, it
/// must leave all later ones.
pub type AnswerAtOnce<'a> = &'a dyn Fn(&Question, &TaskContext);

struct Evaluator<'a> {
    globals: &'a Globals,
    program: &'a Program,
    context: Option<&'a TaskContext>,
    /// Only a metric has them.
    grades: Option<&'a AnswerGrades>,
    transcript: Transcript,
    answer_at_once: Option<AnswerAtOnce<'a>>,
    /// The answers that are never rewritten.
    verbatim: HashSet<Arc<str>>,
    /// The agents of the method being run.
    panel: Arc<[Value]>,
    /// Those around the methods being run. Messages pass through the last one first.
    outer_exposures: Vec<exposure::AppliedExposure>,
    /// Whether an agent's `index` is its position in `panel`, as it is in an exposure.
    is_exposing: bool,
    reader: Option<Arc<PromptReader>>,
    resample: Option<metric::ResampleState<'a>>,
    fit: Option<Box<fit::FitState<'a>>>,

    checkpoints: checkpoint::Checkpoints,
    influence: influence::InfluenceTracker,
    /// Whether it has read the confidence of an answer that stated none.
    has_imputed: std::cell::Cell<bool>,
    /// Whether it has read what a result does not know, such as the cost of another tool's transcript.
    has_read_unknown: std::cell::Cell<bool>,
    list_indexes: search::ListIndexCache,
    steps: usize,
}

/// The agent whose prompt is being made, and all that it may read.
#[derive(Debug)]
struct PromptReader {
    agent: Arc<Agent>,
    evidence: Value,
    shown: Vec<Arc<Message>>,
    /// The finished result that it is asked about, if it is a scan's judge. It may read all of that.
    scanned: Option<scan::ScannedResult>,
}

impl<'a> Evaluator<'a> {
    fn new(globals: &'a Globals, context: Option<&'a TaskContext>) -> Self {
        Self {
            globals,
            program: &globals.program,
            context,
            grades: None,
            transcript: Transcript::default(),
            answer_at_once: None,
            verbatim: HashSet::new(),
            panel: Arc::default(),
            outer_exposures: Vec::new(),
            is_exposing: false,
            reader: None,
            resample: None,
            fit: None,

            checkpoints: Default::default(),
            influence: Default::default(),
            has_imputed: false.into(),
            has_read_unknown: false.into(),
            list_indexes: Default::default(),
            steps: 0,
        }
    }

    fn context(&self, span: Span) -> Evaluated<&'a TaskContext> {
        self.context.ok_or_else(|| fault(span, "there is no task here"))
    }

    fn spend(&mut self, steps: usize, span: Span) -> Evaluated<()> {
        self.steps += steps;
        if self.steps <= MAX_STEPS {
            return Ok(());
        }
        let error =
            Diagnostic::new(Code::Limit, span, format!("this takes over {MAX_STEPS} steps"));
        Err(Interruption::Fault(Box::new(error.help("loop over shorter lists"))))
    }
}

fn fault(span: Span, message: impl Into<String>) -> Interruption {
    Interruption::Fault(Box::new(Diagnostic::new(Code::Value, span, message)))
}

fn too_large(span: Span, message: String) -> Interruption {
    let error = Diagnostic::new(Code::Limit, span, message);
    Interruption::Fault(Box::new(error.help("keep fewer or shorter values")))
}

fn mismatch(span: Span, wanted: &str, found: &Value) -> Interruption {
    fault(span, format!("this should be {wanted}, but it is {}", found.describe()))
}

/// The result of an evaluation in which every reply was already there.
fn settled<T>(result: Evaluated<T>, span: Span) -> Result<T, EvalError> {
    result.map_err(|stop| match stop {
        Interruption::Fault(fault) => fault,
        Interruption::Pending => {
            Box::new(Diagnostic::new(Code::Value, span, "this needs a reply that never came"))
        }
    })
}
