//! Plans methods that no experiment runs, on a panel and a task that stand in for real ones.

use std::sync::Arc;

use super::WorstCase;
use super::worst_case::worst_case;
use crate::answer::AnswerKind;
use crate::data::Task;
use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::{ENTRY, Program};
use crate::language::eval::{EvalError, Globals, TaskContext};
use crate::language::syntax::ast::Keyword;
use crate::language::value::{
    Agent, Behaviour, DEFAULT_MAX_TOKENS, ItemId, Model, ReplyStyle, Value,
};

const USUAL_SIZE: usize = 5;

/// A method with its default arguments, on `size` agents. `None` if it needs an argument.
pub fn on_stand_ins(
    globals: &Globals,
    method: ItemId,
    size: usize,
    knows_task: bool,
) -> Option<Result<WorstCase, EvalError>> {
    let item = globals.program.item(method);
    if item.parameters.iter().any(|parameter| parameter.default.is_none()) {
        return None;
    }
    let model = Arc::new(Model {
        name: String::new(),
        behaviour: Behaviour::Scripted { path: String::new() },
        temperature: None,
        max_tokens: DEFAULT_MAX_TOKENS,
        price: None,
        tags: Vec::new(),
        replies: ReplyStyle::default(),
        repair: false,
    });
    let mut settings = Agent::SETTINGS.map(|_| Value::None);
    settings[0] = Value::Model(model);
    let agent = |index: usize| {
        let agent = Agent::new(index.to_string().into(), Some(index), &settings).ok()?;
        Some(Value::Agent(Arc::new(agent)))
    };
    let agents: Value = (0..size).map(agent).collect::<Option<_>>()?;
    let task = Task {
        kind: AnswerKind::of(["north", "east", "south", "west"].map(String::from).into()),
        ..Task::default()
    };
    let method = globals.get(method).ok()?;
    let context = TaskContext::new(&Arc::new(task), 0);
    Some(worst_case(globals, (&method, &agents, item.name.span), &context, knows_task))
}

/// What would be wrong with each method of a checked file in most experiments.
pub fn faults_of_methods(
    program: &Arc<Program>,
    except: impl Fn(ItemId) -> bool,
) -> Vec<Diagnostic> {
    let globals = Globals::new(program.clone());
    let is_own_method = |id: &ItemId| {
        (program.item(*id).keyword, program.item(*id).span.file) == (Keyword::Method, ENTRY)
    };
    let mut faults = Vec::new();
    for method in program.ids().filter(is_own_method).filter(|id| !except(*id)) {
        match on_stand_ins(&globals, method, USUAL_SIZE, true) {
            Some(Ok(case)) => faults.extend(case.findings),
            Some(Err(fault)) => faults.push(*fault),
            None => {}
        }
    }
    faults.retain(|fault| {
        use Code::{NotIndependent, RelabelledOptions, SlicedSeen, Unbounded};
        matches!(fault.code, Unbounded | NotIndependent | RelabelledOptions | SlicedSeen)
    });
    faults
}
