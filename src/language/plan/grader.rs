//! Who grades a decision, beyond the exact comparison with its gold.

use std::sync::Arc;

use super::cost::{cost_of_asking, output_limit, task_bytes, tokens_in};
use super::{PlannedCost, WorstCase};
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::TaskRow;
use crate::language::compile::{Body, Program, RUBRIC_SCOPE, Shape};
use crate::language::eval::Globals;
use crate::language::value;
use crate::language::value::{Agent, Closure, Model, SettingKind, Value};

/// A grader's prompt, apart from the task, the answer and a rubric.
const GRADING_TOKENS: f64 = 150.0;

pub enum Grader {
    Judge {
        model: Arc<Model>,
        /// The prompt that replaces the plain question of whether the answer is right.
        rubric: Option<Arc<Closure>>,
        /// Whether it is also asked of an answer that matches the gold.
        always: bool,
    },
    Command {
        model: Arc<Model>,
        program: value::ExternalProgram,
    },
    UnitTests {
        timeout: f64,
    },
}

impl Grader {
    pub fn of(value: &Value, globals: &Globals) -> Result<Option<Self>, String> {
        Ok(Some(match value {
            Value::Model(model) if let Some(program) = model.program() => {
                Self::Command { model: model.clone(), program: program.clone() }
            }
            Value::Model(model) => {
                return Err(format!(
                    "`{}` is a model, not a grader: write `judge(...)` around it",
                    model.name
                ));
            }
            Value::Setting(setting) => match (&setting.kind, setting.get("model")) {
                (SettingKind::Judge, Value::Model(model)) => {
                    let rubric = setting.get("with").as_closure().cloned();
                    if let Some(rubric) = &rubric {
                        check_rubric(rubric, globals)?;
                    }
                    // A rubric that skipped the right answers would give a biased mean.
                    let always = setting.get("always").as_bool().unwrap_or(rubric.is_some());
                    Self::Judge { model: model.clone(), rubric, always }
                }
                (SettingKind::UnitTests { timeout }, _) => Self::UnitTests { timeout: *timeout },
                _ => return Err(format!("`{value}` is not a grader")),
            },
            _ => return Ok(None),
        }))
    }

    pub fn model(&self) -> Option<&Arc<Model>> {
        match self {
            Self::Judge { model, .. } | Self::Command { model, .. } => Some(model),
            Self::UnitTests { .. } => None,
        }
    }

    /// Whether it says if an answer is right. A rubric does so only through a field `correct`.
    pub fn gives_verdicts(&self, program: &Program) -> bool {
        let Self::Judge { rubric: Some(rubric), .. } = self else { return true };
        let Body::Prompt(prompt) = &program.item(rubric.item).body else { return false };
        prompt.shape.fields().iter().any(|(name, _)| &**name == "correct")
    }

    /// The most that grading one answer can cost.
    pub(super) fn cost(&self, program: &Program, row: &TaskRow, method: &WorstCase) -> PlannedCost {
        let Some(model) = self.model() else { return PlannedCost::default() };
        let item = match self {
            Self::Judge { rubric: Some(rubric), .. } => Some(program.item(rubric.item)),
            _ => None,
        };
        let rubric = item.map_or(0, |item| program.sources.text(item.span).len());
        let wants_an_answer = item.is_some_and(
            |item| matches!(&item.body, Body::Prompt(prompt) if prompt.shape.answer_field().is_some()),
        );
        let is_long = row.task.kind == AnswerKind::Open(OpenAnswers::Long);
        // A long answer is a whole reply. A short one is covered by `GRADING_TOKENS`.
        let longest_reply = method.models.iter().map(|model| model.max_tokens).max().unwrap_or(0);
        let longest_reply = method.recorded_tokens.max(longest_reply.into());
        let answer_tokens = if is_long { longest_reply } else { 0.0 };
        let gold = row.gold.answer.as_ref().map_or(0, String::len);
        let texts = tokens_in(rubric + gold + task_bytes(&row.task));
        cost_of_asking(
            &Agent::plain("judge".into(), model.clone()),
            GRADING_TOKENS + texts + answer_tokens,
            output_limit(model, model.max_tokens.into()),
            wants_an_answer,
        )
    }

    /// Whether it can be asked about an answer to this task.
    pub fn applies_to(&self, row: &TaskRow) -> bool {
        match self {
            Self::Judge { rubric: None, always, .. } => {
                row.gold.answer.is_some() && (*always || row.task.kind.is_open())
            }
            _ => true,
        }
    }

    /// Why it cannot grade this task.
    pub fn refusal(&self, row: &TaskRow) -> Option<String> {
        let column = |name| row.gold.metadata.get(name);
        let text = |name| {
            column(name).and_then(|value| value.as_str()).filter(|text| !text.trim().is_empty())
        };
        let has_list = column("test_list")
            .and_then(|list| list.as_array())
            .is_some_and(|list| !list.is_empty());
        let lacking = match text("test") {
            _ if !matches!(self, Self::UnitTests { .. }) || has_list => return None,
            None => "no tests: neither `test` nor a list in `test_list`",
            Some(test) if test.contains("def check(") && text("entry_point").is_none() => {
                "no `entry_point` to give to `check`"
            }
            Some(_) => return None,
        };
        Some(format!("task `{}` has {lacking}", row.task.id))
    }
}

fn check_rubric(rubric: &Closure, globals: &Globals) -> Result<(), String> {
    let program = &globals.program;
    let reads_result = globals.templates.free_names(rubric.item, program).contains("result");
    let item = program.item(rubric.item);
    if matches!(&item.body, Body::Prompt(prompt) if prompt.has_default_shape || prompt.shape == Shape::Embedding)
    {
        let name = &rubric.name;
        return Err(format!(
            "rubric `{name}` must declare the fields of its reply, as in `prompt {name} -> {{ \
             score: Number }}`"
        ));
    }
    if let Body::Prompt(prompt) = &item.body
        && (prompt.mentions.seen || prompt.mentions.own || reads_result)
        && !program.is_of_earlier_format
    {
        return Err(format!(
            "rubric `{}` reads messages, but a rubric gets only the task, `gold` and `candidate`; \
             judging a transcript is a job for `scans`",
            rubric.name
        ));
    }
    if let Body::Prompt(prompt) = &item.body
        && !prompt.template.value.contains("candidate")
        && !program.is_of_earlier_format
    {
        let name = &rubric.name;
        return Err(format!(
            "rubric `{name}` never shows `candidate`, the answer that it is to grade"
        ));
    }
    for (parameter, argument) in item.parameters.iter().zip(&rubric.arguments) {
        let name = &*parameter.name.text;
        if argument.is_none() && parameter.default.is_none() && !RUBRIC_SCOPE.contains(&name) {
            return Err(format!("rubric `{}` needs a value for `{name}`", rubric.name));
        }
    }
    Ok(())
}
