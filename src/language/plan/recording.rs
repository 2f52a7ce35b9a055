//! A row whose transcripts were made by another tool.

use std::sync::Arc;

use super::cost::tokens_in;
use super::datasets::{located, unreadable};
use super::{Cell, WorstCase};
use crate::data::{ForeignTranscripts, Task, TranscriptLimits};
use crate::diagnostic::{Code, Diagnostic, Loader, Span, count, file_name};
use crate::language::eval::{Deliberation, EvalError, MAX_MESSAGES};
use crate::language::value::{Agent, Closure, Model, Panel, Value};
use crate::stats::Key;

pub struct Recording {
    pub path: String,
    pub digest: String,
    pub file: ForeignTranscripts,
    /// All that speak in the file.
    pub agents: Value,
    /// How the last round votes.
    rule: Arc<Closure>,
}

impl Recording {
    pub(super) fn load(
        path: &str,
        rule: Arc<Closure>,
        span: Span,
        loader: &dyn Loader,
    ) -> Result<Self, Vec<Diagnostic>> {
        let bytes = loader.read(path).map_err(|cause| vec![unreadable(path, span, &cause)])?;
        let limits = TranscriptLimits { agents: Panel::MAX_AGENTS, messages: MAX_MESSAGES };
        let file = ForeignTranscripts::read(&bytes, limits).map_err(|problems| {
            Vec::from_iter(problems.into_iter().map(|problem| located(Code::Data, path, problem)))
        })?;
        let model = Arc::new(Model::silent());
        let agent = |(index, name): (usize, &String)| {
            let agent = Agent::plain(name.as_str().into(), model.clone());
            Value::Agent(Arc::new(Agent { index: Some(index), ..agent }))
        };
        Ok(Self {
            path: path.into(),
            digest: Key::new("recording").bytes(&bytes).hex(),
            agents: file.agents.iter().enumerate().map(agent).collect(),
            file,
            rule,
        })
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    /// Fills a deliberation that has just begun with the transcript of its task.
    pub(super) fn replay(
        &self,
        begun: Deliberation,
        span: Span,
    ) -> Result<Deliberation, EvalError> {
        let Some(transcript) = self.file.of_task(&begun.context.task) else {
            let message = format!("{} has no transcript of this question", self.file_name());
            let error = Diagnostic::new(Code::Data, span, message);
            return Err(Box::new(error.help("a recorded method cannot answer new questions")));
        };
        begun.recorded(transcript, &self.rule)
    }

    /// It costs nothing, but graders and scans read its messages.
    pub(super) fn worst_case(&self, task: &Task) -> WorstCase {
        let transcript = self.file.of_task(task);
        WorstCase {
            messages: transcript.map_or(0.0, |transcript| transcript.messages.len() as f64),
            recorded_tokens: transcript
                .map_or(0.0, |transcript| tokens_in(transcript.text_bytes())),
            depends_on_seed: true,
            ..WorstCase::default()
        }
    }

    /// What a reader of the row's figures must know.
    pub(super) fn notice(&self, row: &str, seed_count: usize) -> String {
        let mut notice = format!(
            "The transcripts of {row} were made by another tool, and read from {}. What they cost is not known.",
            self.file_name()
        );
        if seed_count > 1 {
            notice += " They are the same under every seed.";
        }
        if self.file.non_replies > 0 {
            let left_out = count(self.file.non_replies, "message");
            notice += &format!(" Prompts and the like are left out: {left_out}.");
        }
        let all = &self.file.transcripts;
        let unknown = all.iter().filter(|transcript| !transcript.is_exposure_known()).count();
        if unknown > 0 {
            notice += &format!(
                " In {unknown} of {}, the file does not say who saw what: metrics of exposure leave \
                 those out, and analyses take their first round to be private.",
                all.len()
            );
        }
        notice
    }
}

impl Cell {
    /// Fails if it has a recorded row. `subject` stands at `span`, and `needs` what no transcript has.
    pub fn refuse_recorded_rows(
        &self,
        subject: &str,
        needs: &str,
        span: Span,
    ) -> Result<(), EvalError> {
        let Some(arm) = self.arms.iter().find(|arm| arm.recording.is_some()) else { return Ok(()) };
        let message = format!("{subject} needs {needs}, but the method `{}` is recorded", arm.name);
        let error = Diagnostic::new(Code::Value, span, message)
            .related(arm.span, "this method only reads transcripts")
            .help("give the recorded method an experiment of its own");
        Err(Box::new(error))
    }
}
