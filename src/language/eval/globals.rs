//! A program's top-level values, once its swept `param`s are fixed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::template::CompiledPrompts;
use super::{EvalError, Evaluated, Evaluator, Interruption, MAX_STEPS, fault, settled};
use crate::diagnostic::{Code, Diagnostic, Span, with_enough_stack};
use crate::language::compile::{AgentGroup, Body, Expr, Program};
use crate::language::syntax::ast::GroupSize;
use crate::language::value::{Agent, Closure, ItemId, PART_BYTES, Panel, Size, Value};

/// What all the constants of a program may take together, in all the cells of a sweep.
const MAX_CONSTANT_BYTES: usize = 512 << 20;
const MAX_CONSTANT_STEPS: usize = 10 * MAX_STEPS;

pub struct Globals {
    pub program: Arc<Program>,
    pub templates: Arc<CompiledPrompts>,
    /// The values of swept `param`s and of fits.
    given: Vec<(ItemId, Value)>,
    values: Vec<OnceLock<Result<Value, EvalError>>>,
    /// Shared with every other cell.
    spent: Arc<SpentOnConstants>,
}

#[derive(Default)]
struct SpentOnConstants {
    bytes: AtomicUsize,
    steps: AtomicUsize,
    /// At the constant that went past a limit. All later ones give this same error.
    refusal: OnceLock<EvalError>,
}

impl SpentOnConstants {
    fn add(&self, value: Option<&Value>, steps: usize) {
        // A value that took few steps is mostly made of others, which were counted already.
        let bytes = value.map_or(0, |value| Size::of(value).bytes().min(steps * 4 * PART_BYTES));
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        self.steps.fetch_add(steps, Ordering::Relaxed);
    }

    fn check(&self, span: Span) -> Result<(), EvalError> {
        let limit = if self.bytes.load(Ordering::Relaxed) > MAX_CONSTANT_BYTES {
            format!("hold over {} MiB", MAX_CONSTANT_BYTES >> 20)
        } else if self.steps.load(Ordering::Relaxed) > MAX_CONSTANT_STEPS {
            format!("take over {MAX_CONSTANT_STEPS} steps")
        } else {
            return Ok(());
        };
        let error = Diagnostic::new(Code::Limit, span, format!("the constants {limit} together"));
        let help = "keep fewer or shorter values; each cell of a sweep has its own";
        Err(self.refusal.get_or_init(|| Box::new(error.help(help))).clone())
    }
}

impl Globals {
    pub fn new(program: Arc<Program>) -> Self {
        let templates = Arc::new(CompiledPrompts::new(&program));
        let values = program.ids().map(|_| OnceLock::new()).collect();
        Self { program, templates, given: Vec::new(), values, spent: Arc::default() }
    }

    /// The same with other values for some `param`s or fits.
    pub fn with(&self, replaced: &[(ItemId, Value)]) -> Self {
        let given = [replaced, &self.given].concat();
        let value = |id| match given.iter().find(|(item, _)| *item == id) {
            Some((_, value)) => OnceLock::from(Ok(value.clone())),
            None => OnceLock::new(),
        };
        let values = self.program.ids().map(value).collect();
        Self {
            program: self.program.clone(),
            templates: self.templates.clone(),
            given,
            values,
            spent: self.spent.clone(),
        }
    }

    pub fn get(&self, id: ItemId) -> Result<Value, EvalError> {
        self.values[id.0].get_or_init(|| with_enough_stack(|| self.compute(id))).clone()
    }

    /// A constant expression that stands in the declaration `owner`.
    pub fn evaluate(&self, owner: ItemId, expression: &Expr) -> Result<Value, EvalError> {
        let mut frame = vec![Value::None; self.program.item(owner).slots];
        settled(Evaluator::new(self, None).value(expression, &mut frame), expression.span)
    }

    fn constant(&self, id: ItemId, expression: &Expr) -> Result<Value, EvalError> {
        let item = self.program.item(id);
        if let Some(refusal) = self.spent.refusal.get() {
            return Err(refusal.clone());
        }
        let mut frame = vec![Value::None; item.slots];
        let mut evaluator = Evaluator::new(self, None);
        let value = settled(evaluator.value(expression, &mut frame), expression.span);
        self.spent.add(value.as_ref().ok(), evaluator.steps);
        self.spent.check(item.name.span)?;
        value
    }

    fn compute(&self, id: ItemId) -> Result<Value, EvalError> {
        let item = self.program.item(id);
        match &item.body {
            Body::Constant { value, replacement, .. } => {
                self.constant(id, replacement.as_ref().unwrap_or(value))
            }
            Body::Panel(_) => self.panel(id, 1),
            Body::Broken | Body::Experiment(_) => Ok(Value::None),
            Body::Fit(_) => {
                let message =
                    format!("`{}` has no value until an experiment fits it", item.name.text);
                Err(Box::new(Diagnostic::new(Code::Misplaced, item.name.span, message)))
            }
            _ => {
                let arguments = vec![None; item.parameters.len()];
                Ok(Value::Closure(Arc::new(Closure {
                    item: id,
                    name: item.name.text.clone(),
                    arguments,
                    through: Vec::new(),
                })))
            }
        }
    }

    /// `agents` for a task whose evidence comes in `shards` parts. Only a panel with `[*]` changes.
    pub fn seated(&self, agents: &Value, shards: usize) -> Result<Value, EvalError> {
        match agents {
            Value::Panel(panel) if panel.readers.is_some() => self.panel(panel.item, shards.max(1)),
            _ => Ok(agents.clone()),
        }
    }

    fn panel(&self, id: ItemId, shards: usize) -> Result<Value, EvalError> {
        let item = self.program.item(id);
        let groups = if let Body::Panel(groups) = &item.body { &groups[..] } else { &[] };
        let mut evaluator = Evaluator::new(self, None);
        let mut frame = vec![Value::None; item.slots];
        let mut agents = Vec::new();
        let mut places = Vec::new();
        for group in groups {
            let first = agents.len();
            settled(evaluator.add_group(group, shards, &mut agents, &mut frame), group.name.span)?;
            places.push((group.name.text.clone(), first..agents.len()));
        }
        let readers = groups.iter().position(|group| matches!(group.size, GroupSize::PerShard));
        let panel = Panel {
            item: id,
            name: item.name.text.clone(),
            agents: agents.into(),
            groups: places,
            readers,
        };
        Ok(Value::Panel(Arc::new(panel)))
    }
}

impl Evaluator<'_> {
    fn add_group(
        &mut self,
        group: &AgentGroup,
        shards: usize,
        agents: &mut Vec<Value>,
        frame: &mut [Value],
    ) -> Evaluated<()> {
        let size = match &group.size {
            GroupSize::One => 1,
            GroupSize::PerShard => shards,
            GroupSize::Count(count) => self.count(count, frame)?,
        };
        if size.saturating_add(agents.len()) > Panel::MAX_AGENTS {
            return Err(fault(
                group.name.span,
                format!("a panel may have at most {} agents", Panel::MAX_AGENTS),
            ));
        }
        for place in 0..size {
            frame[0] = place.into();
            let settings =
                group.settings.iter().map(|setting| self.optional(setting.as_ref(), frame));
            let settings = settings.collect::<Result<Vec<_>, Interruption>>()?;
            let name = match group.size {
                GroupSize::One => group.name.text.clone(),
                _ => format!("{}.{place}", group.name.text).into(),
            };
            let agent = Agent::new(name, Some(agents.len()), &settings)
                .map_err(|cause| fault(group.name.span, cause))?;
            agents.push(Value::Agent(Arc::new(agent)));
        }
        Ok(())
    }
}
