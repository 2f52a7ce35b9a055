//! Reads the files of recorded rows, and holds their lines against the experiment's tasks.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Resolved, StudyResolver, refuse};
use crate::data::{ForeignAnswer, ForeignTranscript, ReplyReader, Task, TaskRow};
use crate::diagnostic::{Code, Diagnostic, count, shortened};
use crate::language::compile::ArmDeclaration;
use crate::language::eval::{Globals, stated_decision};
use crate::language::plan::{Arm, Cell, Recording};
use crate::language::value::{Setting, Value};

/// So many right answers, and no wrong one, are more likely a copy of the gold.
const SUSPICIOUS_STREAK: usize = 10;

impl StudyResolver<'_> {
    pub(super) fn recorded_arm(
        &mut self,
        row: &ArmDeclaration,
        setting: &Arc<Setting>,
        globals: &Globals,
    ) -> Resolved<Arm> {
        if let Some(written) = row.agents.as_ref().or(row.deal.as_ref()) {
            let message =
                "a recorded method has the agents of its file, and is given no evidence".into();
            return refuse(Code::Value, written.span, message, "leave out `on` and `given`");
        }
        let recording = self.recording(setting, globals)?;
        let method = Value::Setting(setting.clone());
        let mut arm =
            Arm::new(row.name.text.clone(), row.span, method, recording.agents.clone(), None);
        arm.recording = Some(recording);
        Ok(arm)
    }

    fn recording(&mut self, setting: &Setting, globals: &Globals) -> Resolved<Arc<Recording>> {
        let path = setting.get("path").to_string();
        if let Some(known) = self.recordings.iter().find(|known| known.path == path) {
            return Ok(known.clone());
        }
        let mut all_defaults = globals.program.defaults.iter();
        let defaults = all_defaults.find(|(name, _)| **name == *setting.constructor);
        let defaults =
            defaults.map(|(_, item)| globals.get(*item)).transpose()?.unwrap_or_default();
        let Some(rule) = defaults.get("rule").and_then(Value::as_closure) else {
            let message = "a recorded method must be named in the experiment's own files".into();
            return refuse(Code::Value, setting.span, message, "give `--set` only its path");
        };
        match Recording::load(&path, rule.clone(), setting.span, self.loader) {
            Ok(recording) => {
                let recording = Arc::new(recording);
                self.recordings.push(recording.clone());
                Ok(recording)
            }
            Err(problems) => {
                self.diagnostics.extend(problems);
                Err(None)
            }
        }
    }

    /// Refuses what would give a recorded row a wrong figure.
    pub(super) fn check_recorded_rows(&self, cell: &Cell) -> Resolved<()> {
        if !self.has_data {
            return Ok(());
        }
        if let Some(inject) = self.experiment.inject.as_ref().filter(|_| cell.inject.is_some()) {
            cell.refuse_recorded_rows("`inject`", "to ask the agents again", inject.span)?;
        }
        if !cell.tasks_by_seed.is_empty() {
            let needs = "to show the agents the new order";
            cell.refuse_recorded_rows("`shuffle_options`", needs, self.data_span)?;
        }
        if cell.has_episodes {
            let subject = "an experiment on one scenario";
            cell.refuse_recorded_rows(subject, "a new episode for each seed", self.data_span)?;
        }
        for arm in &cell.arms {
            if let Some(recording) = &arm.recording {
                require_a_line_for_each_task(cell, arm, recording)?;
            }
        }
        Ok(())
    }

    pub(super) fn warn_of_recorded_lines(&mut self, cells: &[Cell]) {
        for recording in self.recordings.iter().filter(|_| self.has_data) {
            let is_its_row =
                |arm: &Arm| arm.recording.as_ref().is_some_and(|own| Arc::ptr_eq(own, recording));
            let readers = cells.iter().filter(|cell| cell.arms.iter().any(is_its_row));
            let mut tasks_by_transcript = HashMap::new();
            for row in readers.flat_map(|cell| cell.tasks.iter()) {
                if let Some(transcript) = recording.file.of_task(&row.task) {
                    tasks_by_transcript.insert(std::ptr::from_ref(transcript), row);
                }
            }
            // `--method` may have left its row out.
            if tasks_by_transcript.is_empty() {
                continue;
            }
            let task_of = |transcript| tasks_by_transcript.get(&std::ptr::from_ref(transcript));
            let lines: Vec<_> = recording
                .file
                .transcripts
                .iter()
                .map(|line| (line, task_of(line).copied()))
                .collect();
            self.diagnostics.extend(lines_without_a_task(&recording.path, &lines));
            self.diagnostics.extend(answers_that_are_the_gold(&recording.path, &lines));
        }
    }
}

/// A line of a file, with its task if the run has that.
type MatchedLine<'a> = (&'a ForeignTranscript, Option<&'a TaskRow>);

fn lines_without_a_task(path: &str, lines: &[MatchedLine]) -> Option<Diagnostic> {
    let unused: Vec<_> = lines.iter().filter(|(_, task)| task.is_none()).collect();
    let (first, _) = unused.first()?;
    let message = format!(
        "this run has no task for {} of {}, such as that of `{}`",
        unused.len(),
        count(lines.len(), "transcript"),
        first.id
    );
    let warning = Diagnostic::in_file(Code::DataNotice, path, Some(first.line), message);
    Some(warning.help("they are left out; check `data` if that is not meant"))
}

/// Many tools log the right answer under `answer`, which would pass for perfect accuracy.
fn answers_that_are_the_gold(path: &str, lines: &[MatchedLine]) -> Option<Diagnostic> {
    let mut compared = 0;
    for (transcript, row) in lines {
        let Some(row) = row.filter(|row| row.gold.answer.is_some()) else { continue };
        let ForeignAnswer::Stated(answer) = &transcript.answer else { return None };
        let reader = ReplyReader::new(&row.task);
        if reader.is_right(&reader.answer_field(answer)?, &row.gold) != Some(true) {
            return None;
        }
        compared += 1;
    }
    (compared >= SUSPICIOUS_STREAK).then(|| {
        let message = format!("`answer` is the right answer in all {compared} lines");
        Diagnostic::in_file(Code::DataNotice, path, None, message).help(
            "it must be what the other tool decided; if it is the correct answer, take it out",
        )
    })
}

/// Refuses a line whose task would count as wrong for a fault of the file.
fn check_against_task(
    transcript: &ForeignTranscript,
    task: &Arc<Task>,
    path: &str,
) -> Resolved<()> {
    let fault = |message: String, help: &str| {
        let error = Diagnostic::in_file(Code::Data, path, Some(transcript.line), message);
        Err(Some(Box::new(error.help(help))))
    };
    let is_question = |text: &str| text.split_whitespace().eq(task.question.split_whitespace());
    if transcript.messages.first().is_some_and(|first| is_question(&first.text)) {
        let message = "the first message is the task's question, and no reply".into();
        return fault(message, r#"take it out, or give it `"role": "system"`"#);
    }
    if let ForeignAnswer::Stated(text) = &transcript.answer
        && stated_decision(text, &ReplyReader::new(task)).answer.is_none()
    {
        let message = format!("`{}` is no answer to task `{}`", shortened(text, 40), task.id);
        return fault(message, "give an option's letter or text as `answer`, or `null` for none");
    }
    Ok(())
}

fn require_a_line_for_each_task(cell: &Cell, arm: &Arm, recording: &Recording) -> Resolved<()> {
    let file_name = recording.file_name();
    let mut datasets_by_transcript = HashMap::new();
    let mut lacking = Vec::new();
    for row in cell.tasks.iter() {
        let task = &row.task;
        let Some(transcript) = recording.file.of_task(task) else {
            lacking.push(task);
            continue;
        };
        check_against_task(transcript, task, &recording.path)?;
        if let Some(other) =
            datasets_by_transcript.insert(std::ptr::from_ref(transcript), &task.dataset)
        {
            let message = format!(
                "line {} of {file_name} fits the tasks `{}` of both `{other}` and `{}`",
                transcript.line, task.id, task.dataset
            );
            return refuse(Code::Data, arm.span, message, "give each line its `dataset`");
        }
    }
    let Some(first) = lacking.first() else { return Ok(()) };
    let message = format!(
        "{file_name} has no line for {} of {}, such as `{}` of the dataset `{}`",
        lacking.len(),
        count(cell.tasks.len(), "task"),
        first.id,
        first.dataset
    );
    let help = "a line needs its task's `id`, and its `dataset` or none; or take those tasks out of `data`";
    refuse(Code::Data, arm.span, message, help)
}
