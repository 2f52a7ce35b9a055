//! A question that a model is asked about each finished result.

use std::sync::Arc;

use super::cost::{INSTRUCTION_TOKENS, cost_of_asking, output_limit, task_bytes, tokens_in};
use super::setup::without_ticks;
use super::{PlannedCost, WorstCase};
use crate::data::TaskRow;
use crate::language::compile::{Body, Program, RUBRIC_SCOPE};
use crate::language::eval::Globals;
use crate::language::value::{Agent, Bounds, Closure, Model, Name, Type};
use crate::record::{ScanField, ScanFieldKind, ScanSetup};

/// What a template may write around each message, such as its speaker and what it saw.
const TOKENS_AROUND_A_MESSAGE: f64 = 40.0;

pub struct Scan {
    pub name: Name,
    pub model: Arc<Model>,
    pub prompt: Arc<Closure>,
}

impl Scan {
    /// It bears the scan's name, by which a record and a script know it.
    pub fn judge(&self) -> Agent {
        Agent::plain(self.name.clone(), self.model.clone())
    }

    fn fields<'a>(&self, program: &'a Program) -> &'a [(Name, Type)] {
        match &program.item(self.prompt.item).body {
            Body::Prompt(prompt) => prompt.shape.fields(),
            _ => &[],
        }
    }

    /// Why its prompt cannot serve. A judge that is shown nothing would still give an answer.
    pub(super) fn refusal(&self, globals: &Globals) -> Option<String> {
        let read = globals.templates.free_names(self.prompt.item, &globals.program);
        let name = &self.prompt.name;
        let mut others = ["seen", "own", "shown"].into_iter().chain(RUBRIC_SCOPE);
        if let Some(other) = others.find(|other| read.contains(*other)) {
            return Some(format!("prompt `{name}` reads `{other}`, but a scan gets only `result`"));
        }
        if self.fields(&globals.program).is_empty() {
            return Some(format!("prompt `{name}` declares no fields for its reply"));
        }
        if !read.contains("result") {
            return Some(format!("prompt `{name}` never shows `result`, which it is to scan"));
        }
        None
    }

    /// The most that scanning one result can cost, if its prompt shows each message once.
    pub(super) fn cost(&self, program: &Program, row: &TaskRow, method: &WorstCase) -> PlannedCost {
        let template = program.sources.text(program.item(self.prompt.item).span).len();
        let arguments = self.prompt.arguments.iter().flatten();
        let arguments: usize = arguments.map(|argument| argument.to_string().len()).sum();
        let transcript = method.cost.output_tokens
            + method.rewrites.output_tokens
            + method.recorded_tokens
            + method.messages * TOKENS_AROUND_A_MESSAGE;
        let texts = tokens_in(template + arguments + task_bytes(&row.task));
        let is_an_answer =
            |(name, kind): &(Name, Type)| &**name == "answer" || *kind == Type::Answer;
        cost_of_asking(
            &self.judge(),
            INSTRUCTION_TOKENS + texts + transcript,
            output_limit(&self.model, self.model.max_tokens.into()),
            self.fields(program).iter().any(is_an_answer),
        )
    }

    pub(super) fn setup(&self, program: &Program) -> ScanSetup {
        let field = |(name, kind): &(Name, Type)| ScanField {
            name: name.to_string(),
            kind: field_kind(kind),
        };
        ScanSetup {
            name: self.name.to_string(),
            description: without_ticks(&program.item(self.prompt.item).doc),
            model: self.model.name.clone(),
            is_simulated: self.model.is_simulated(),
            fields: self.fields(program).iter().map(field).collect(),
        }
    }
}

fn field_kind(kind: &Type) -> ScanFieldKind {
    match (kind, kind.bounds()) {
        (Type::Optional(inner), _) => field_kind(inner),
        (Type::Bool, _) => ScanFieldKind::Bool,
        (Type::Number, _) | (_, Some(Bounds::Range { .. })) => ScanFieldKind::Number,
        (_, Some(Bounds::Alternatives(_))) => ScanFieldKind::Choice,
        (Type::Text | Type::Answer, _) => ScanFieldKind::Text,
        _ => ScanFieldKind::Nested,
    }
}
