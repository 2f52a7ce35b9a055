//! Renders prompts. A template's context holds only what its reader may read.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr};
use minijinja::{Environment, UndefinedBehavior, Value as JinjaValue};

use super::spelling::FilterInsertions;
use super::{Evaluated, Interruption, PromptReader, TaskContext, fault, spelling};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::builtin::within_text_limit;
use crate::language::compile::{Body, Item, Mentions, Program, READER_SCOPE, Shape};
use crate::language::syntax::ast::TextLiteral;
use crate::language::value::{ItemId, Message, Name, Value};
use crate::record::{NO_ANSWER, Role, Turn};

/// Instructions that one template may run.
const FUEL: u64 = 2_000_000;
/// Starts a turn. Only [`TurnStart`] prints it, so that no data can.
const MARK: char = '\0';

pub struct CompiledPrompts {
    environment: Environment<'static>,
    prompts: HashMap<ItemId, CompiledPrompt>,
}

pub struct CompiledPrompt {
    name: String,
    text: TextLiteral,
    insertions: FilterInsertions,
    pub shape: Arc<Shape>,
    pub has_default_shape: bool,
    pub mentions: Mentions,
    /// Whether it can list the task's options in another way than `problem` does.
    pub may_list_options: bool,
    /// The kind of its messages, unless the ask names one.
    pub kind: Name,
}

impl CompiledPrompts {
    pub fn new(program: &Program) -> Self {
        let mut environment = environment();
        let mut prompts = HashMap::new();
        for id in program.ids() {
            let Body::Prompt(prompt) = &program.item(id).body else { continue };
            let name = id.0.to_string();
            let text = prompt.template.clone();
            let insertions = FilterInsertions::for_template(&text.value);
            // The checker has reported a malformed one; rendering it fails.
            environment.add_template_owned(name.clone(), insertions.apply(&text.value)).ok();
            let kind = if prompt.shape.answer_field().is_some() { "answer" } else { "note" }.into();
            let may_list_options = !program.item(id).parameters.is_empty()
                || ["options", "choices"].iter().any(|field| text.value.contains(field));
            prompts.insert(
                id,
                CompiledPrompt {
                    name,
                    text,
                    insertions,
                    shape: Arc::new(prompt.shape.clone()),
                    has_default_shape: prompt.has_default_shape,
                    mentions: prompt.mentions,
                    may_list_options,
                    kind,
                },
            );
        }
        Self { environment, prompts }
    }

    pub fn of(&self, prompt: &Value) -> Option<&CompiledPrompt> {
        self.prompts.get(&prompt.as_closure()?.item)
    }

    /// The names that a prompt's template reads, other than its parameters and those that it sets.
    pub fn free_names(&self, prompt: ItemId, program: &Program) -> HashSet<String> {
        let template = self.environment.get_template(&prompt.0.to_string());
        let mut names =
            template.map(|template| template.undeclared_variables(false)).unwrap_or_default();
        for parameter in &program.item(prompt).parameters {
            names.remove(&*parameter.name.text);
        }
        names
    }

    pub(super) fn render(
        &self,
        template: &CompiledPrompt,
        item: &Item,
        arguments: &[(Name, Value)],
        scope: [Value; 4],
        context: &TaskContext,
        reader: Arc<PromptReader>,
    ) -> Evaluated<RenderedPrompt> {
        let context = TemplateContext {
            task: context.readable().clone(),
            scope,
            arguments: arguments.to_vec(),
            reader,
        };
        let compiled = self.environment.get_template(&template.name);
        let text = compiled
            .and_then(|compiled| compiled.render(JinjaValue::from_object(context)))
            .map_err(|error| {
                let span = error.range().map_or(template.text.span, |range| {
                    template.text.locate(template.insertions.undo(range))
                });
                let (cause, help) = match error.kind() {
                    minijinja::ErrorKind::OutOfFuel => {
                        (format!("it takes over {FUEL} steps"), "loop over shorter lists")
                    }
                    kind => (
                        error.detail().map_or_else(|| kind.to_string(), str::to_owned),
                        "a list may be empty or a field absent: test it with `{% if %}` first",
                    ),
                };
                let message = format!("prompt `{}` cannot be written: {cause}", item.name.text);
                Interruption::Fault(Box::new(
                    Diagnostic::new(Code::Template, span, message).help(help),
                ))
            })?;
        within_text_limit(text.len()).map_err(|cause| fault(template.text.span, cause))?;
        Ok(RenderedPrompt::new(text))
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.set_debug(true);
    environment.remove_global("debug");
    environment.add_function("turn", |role: &str| {
        JinjaValue::from_object(TurnStart { initial: role.chars().next().unwrap_or('u') })
    });
    environment.add_filter("answered", answered);
    environment.add_filter("round", round);
    environment.add_filter(spelling::FILTER, spelling::spell_none);
    environment.set_formatter(|out, _, value| {
        let written = match value.downcast_object_ref::<TurnStart>() {
            Some(start) => write!(out, "{MARK}{}", start.initial),
            None if value.is_none() => out.write_str(NO_ANSWER),
            None => match value.as_str() {
                Some(text) if !text.contains(MARK) => out.write_str(text),
                _ => out.write_str(&value.to_string().replace(MARK, "\u{fffd}")),
            },
        };
        Ok(written?)
    });
    environment
}

/// "answered B", or words that say that a message has no answer.
fn answered(message: &JinjaValue) -> Result<String, minijinja::Error> {
    let Some(TemplateValue { value: Value::Message(message), .. }) = message.downcast_object_ref()
    else {
        let kind = minijinja::ErrorKind::InvalidOperation;
        return Err(minijinja::Error::new(kind, "`answered` takes a message"));
    };
    Ok(match message.answer() {
        Some(answer) => ["answered ", answer].concat(),
        None if message.hides("answer") => "spoke".into(),
        None => "gave no clear answer".into(),
    })
}

/// A hidden field prints as nothing. Otherwise its reader would be told of "no answer", or of a
/// confidence of 0.5 that nobody stated.
fn blank_if_hidden(message: &Message, name: &str, field: Value) -> Value {
    match (name, field) {
        ("answer" | "written" | "confidence" | "stated_confidence", _) if message.hides(name) => {
            "".into()
        }
        ("reply", Value::Record(fields)) => {
            let printed = |(name, value): &(Name, Value)| {
                let is_blank = value.is_none() && message.hides(name);
                (name.clone(), if is_blank { "".into() } else { value.clone() })
            };
            Value::Record(fields.iter().map(printed).collect())
        }
        (_, field) => field,
    }
}

/// The usual filter, which also takes a hidden number.
fn round(
    value: JinjaValue,
    precision: Option<i32>,
    method: Option<&str>,
    named: Kwargs,
) -> Result<JinjaValue, minijinja::Error> {
    if value.as_str() == Some("") {
        return Ok(value);
    }
    minijinja::filters::round(value, precision, method, named)
}

pub struct RenderedPrompt {
    /// What the template adds to its reader's role.
    pub system: Option<String>,
    pub turns: Vec<Turn>,
}

impl RenderedPrompt {
    fn new(text: String) -> Self {
        let Some((first, rest)) = text.split_once(MARK) else {
            return Self { system: None, turns: vec![Turn { role: Role::User, text }] };
        };
        let marked = rest.split(MARK).filter_map(|turn| turn.split_at_checked(1));
        let mut rendered = Self { system: None, turns: Vec::new() };
        for (initial, text) in [("u", first)].into_iter().chain(marked) {
            let text = text.trim().to_owned();
            match initial {
                _ if text.is_empty() => {}
                "s" => rendered.system = Some(text),
                "a" => rendered.turns.push(Turn { role: Role::Assistant, text }),
                _ => rendered.turns.push(Turn { role: Role::User, text }),
            }
        }
        rendered
    }
}

#[derive(Debug)]
struct TurnStart {
    /// That of the role.
    initial: char,
}

impl Object for TurnStart {}

#[derive(Debug)]
struct TemplateContext {
    task: Value,
    scope: [Value; 4],
    arguments: Vec<(Name, Value)>,
    reader: Arc<PromptReader>,
}

impl Object for TemplateContext {
    fn get_value(self: &Arc<Self>, key: &JinjaValue) -> Option<JinjaValue> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<JinjaValue> {
        let value = match READER_SCOPE.iter().position(|known| *known == name) {
            Some(position) => &self.scope[position],
            None if name == "task" => &self.task,
            None => match self.arguments.iter().find(|(known, _)| **known == *name) {
                Some((_, argument)) => argument,
                None => return (name == "problem").then(|| self.problem().into()),
            },
        };
        Some(self.show(value.clone()))
    }
}

impl TemplateContext {
    /// The reader's evidence, the question and the labelled options.
    fn problem(&self) -> String {
        fn text<'a>(record: &'a Value, field: &str) -> &'a str {
            record.get(field).and_then(Value::as_text).unwrap_or("")
        }
        let mut problem = String::with_capacity(text(&self.task, "question").len() + 256);
        for unit in self.reader.evidence.as_slice() {
            let title = text(unit, "title");
            problem.extend([
                title,
                if title.is_empty() { "" } else { ": " },
                text(unit, "text"),
                "\n",
            ]);
        }
        problem.extend(["Question: ", text(&self.task, "question")]);
        for option in self.task.get("options").map_or(&[][..], Value::as_slice) {
            problem.extend(["\n", text(option, "label"), ". ", text(option, "text")]);
        }
        problem
    }

    fn show(self: &Arc<Self>, value: Value) -> JinjaValue {
        match value {
            Value::None => JinjaValue::from(()),
            Value::Bool(flag) => flag.into(),
            Value::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                (number as i64).into()
            }
            Value::Number(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Task(_) if self.reader.scanned.is_none() => self.show(self.task.clone()),
            value => JinjaValue::from_object(TemplateValue { value, context: self.clone() }),
        }
    }
}

/// A list or a value with fields, converted only as far as the template reads it.
struct TemplateValue {
    value: Value,
    context: Arc<TemplateContext>,
}

// Written by hand, because a derived one would print the context.
impl fmt::Debug for TemplateValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Message(message) => {
                out.write_str(message.content.get().map_or("", |content| &content.text))
            }
            Value::List(items) => out
                .debug_list()
                .entries(items.iter().map(|item| self.context.show(item.clone())))
                .finish(),
            value => write!(out, "{value}"),
        }
    }
}

impl Object for TemplateValue {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.value.as_list().is_some() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &JinjaValue) -> Option<JinjaValue> {
        match key.as_str() {
            Some(name) => self.get_value_by_str(name),
            None => Some(self.context.show(self.value.as_list()?.get(key.as_usize()?)?.clone())),
        }
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<JinjaValue> {
        let field = self.context.reader.field(&self.value, name)?;
        Some(self.context.show(match &self.value {
            Value::Message(message) if message.shown_fields.is_some() => {
                blank_if_hidden(message, name, field)
            }
            _ => field,
        }))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match (&self.value, self.value.as_list()) {
            (_, Some(items)) => Enumerator::Seq(items.len()),
            (Value::Record(fields), _) => {
                Enumerator::Values(fields.iter().map(|(name, _)| name.clone().into()).collect())
            }
            _ => Enumerator::NonEnumerable,
        }
    }

    fn custom_cmp(
        self: &Arc<Self>,
        other: &minijinja::value::DynObject,
    ) -> Option<std::cmp::Ordering> {
        match (&self.value, &other.downcast_ref::<Self>()?.value) {
            (Value::Message(one), Value::Message(other)) => Some(one.id.cmp(&other.id)),
            (Value::Agent(one), Value::Agent(other)) => Some(one.name.cmp(&other.name)),
            (Value::Model(one), Value::Model(other)) => Some(one.name.cmp(&other.name)),
            _ => None,
        }
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}
