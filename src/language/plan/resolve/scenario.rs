//! An experiment without `data`. It has one blank task, and each seed is an episode.

use std::sync::Arc;

use super::{Resolved, StudyResolver};
use crate::data::{Task, TaskRow};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::Program;
use crate::language::plan::{Arm, Cell};

/// The id and the dataset of the blank task.
const SCENARIO: &str = "scenario";
/// The ways in which a prompt shows the question.
const QUESTION_NAMES: [&str; 2] = ["task.question", "{{ problem"];
/// Long enough to show in an estimate of tokens.
const TRIAL_QUESTION_BYTES: usize = 4000;

pub(super) fn scenario_task() -> TaskRow {
    scenario_asking(String::new())
}

fn scenario_asking(question: String) -> TaskRow {
    let task = Task { dataset: SCENARIO.into(), id: SCENARIO.into(), question, ..Task::default() };
    TaskRow { task: Arc::new(task), gold: Arc::default() }
}

impl StudyResolver<'_> {
    /// Models would be paid to answer an empty question.
    pub(super) fn refuse_missing_question(&self, cell: &Cell) -> Resolved<()> {
        if self.experiment.data.is_some() || !self.has_data {
            return Ok(());
        }
        for arm in &cell.arms {
            if self.may_need_question(&cell.globals.program, arm) && shows_question(cell, arm) {
                let message =
                    format!("`{}` shows the question, but the experiment has no `data`", arm.name);
                let help = "add `data: load(\"questions.jsonl\")`; a prompt that can do without a \
                            question says so with `{% if task.question %}`";
                return Err(Some(Box::new(
                    Diagnostic::new(Code::Data, arm.span, message).help(help),
                )));
            }
        }
        Ok(())
    }

    /// Whether a row leads to a declaration that names the question, and never tests that there is one.
    fn may_need_question(&self, program: &Program, arm: &Arm) -> bool {
        let named = program.item(self.id).uses_within(arm.span);
        program.reachable(named).into_iter().any(|item| {
            let source = program.sources.text(program.item(item).span);
            QUESTION_NAMES.iter().any(|name| source.contains(name))
                && !source.contains("if task.question")
        })
    }
}

/// Found by trying, since a row may replace a default prompt: whether a question lengthens its prompts.
fn shows_question(cell: &Cell, arm: &Arm) -> bool {
    let tokens_with = |question: String| {
        let planned = arm.plan(cell, &scenario_asking(question), cell.seeds[0], true);
        planned.map(|worst| worst.cost.input_tokens).ok()
    };
    tokens_with("?".repeat(TRIAL_QUESTION_BYTES)) > tokens_with(String::new())
}
