//! The built-in functions. Each is defined in one place: its signature, description and example, how
//! it is evaluated, and its rules for the checker and the planner. No other code matches its name,
//! and none belongs to a particular method.

mod calculate;
mod deals;
mod fitting;
mod header_literals;
mod header_sources;
mod lists;
mod messages;
mod models;
mod numbers;
mod programs;
mod rules;
mod scores;
mod settings;
#[cfg(test)]
mod tests;
mod texts;

use std::sync::Arc;

pub use calculate::calculate;
pub use deals::deal;
pub use header_literals::{header_literals, without_header_literals};
pub use header_sources::possible_header_values;
pub use rules::{Aggregate, Bounding, Contextual, Feature, Implementation, Typing};
pub use texts::pattern;

use super::value::{MAX_LIST, MAX_TEXT, Name, Setting, SettingKind, Type, Value};
use crate::data::ReplyReader;
use crate::diagnostic::Span;

/// A built-in as it is written down.
#[derive(Clone, Copy)]
pub struct Definition {
    /// As in `take(list: [T], n: Count) -> [T]`. `name?:` marks an optional parameter.
    pub signature: &'static str,
    pub doc: &'static str,
    /// A true statement if the result depends on the arguments alone; otherwise a use.
    pub example: &'static str,
    pub implementation: Implementation,
    pub typing: Typing,
    pub bounding: Bounding,
    pub features: &'static [Feature],
}

/// A [`Definition`] with its signature parsed.
pub struct Builtin {
    pub name: &'static str,
    pub signature: &'static str,
    pub parameters: Vec<BuiltinParameter>,
    pub gives: Type,
    pub doc: &'static str,
    pub example: &'static str,
    pub implementation: Implementation,
    pub typing: Typing,
    pub bounding: Bounding,
    features: &'static [Feature],
}

pub struct BuiltinParameter {
    pub name: Name,
    pub takes: Type,
    pub optional: bool,
}

/// The value of a call, or why it has none.
pub type CallResult = Result<Value, String>;

/// The language's own built-ins, followed by `more`. The analyses, which it does not know, come so.
pub fn builtins_with(more: &[Definition]) -> Vec<Builtin> {
    let tables = [
        lists::DEFINITIONS,
        numbers::DEFINITIONS,
        texts::DEFINITIONS,
        scores::DEFINITIONS,
        messages::DEFINITIONS,
        fitting::DEFINITIONS,
        models::DEFINITIONS,
        programs::DEFINITIONS,
        settings::DEFINITIONS,
        deals::DEFINITIONS,
        more,
    ];
    tables.into_iter().flatten().map(Builtin::new).collect()
}

pub fn named(builtins: &'static [Builtin], name: &str) -> Option<&'static Builtin> {
    builtins.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    fn new(definition: &Definition) -> Self {
        let Definition { signature, doc, example, implementation, typing, bounding, features } =
            *definition;
        let (name, rest) = signature.split_once('(').unwrap_or_default();
        let (written_parameters, gives) = rest.split_once(") -> ").unwrap_or_default();
        let mut parameters = Vec::new();
        for (name, takes) in Type::parse_fields(written_parameters) {
            parameters.push(BuiltinParameter {
                optional: name.ends_with('?'),
                name: name.trim_end_matches('?').into(),
                takes,
            });
        }
        let gives = Type::parse(gives);
        Self {
            name,
            signature,
            parameters,
            gives,
            doc,
            example,
            implementation,
            typing,
            bounding,
            features,
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The steps that it takes to read these arguments.
    pub fn steps_to_read(&self, arguments: &[Value]) -> usize {
        let is_skipped =
            |argument: &Value| argument.as_list().is_some() && self.has(Feature::SkipsElements);
        arguments.iter().filter(|argument| !is_skipped(argument)).map(Value::steps_to_read).sum()
    }

    pub fn aggregate(&self) -> Option<Aggregate> {
        self.features.iter().find_map(|feature| match feature {
            Feature::Aggregates(aggregate) => Some(*aggregate),
            _ => None,
        })
    }

    /// Whether it works only while a fit is worked out.
    pub fn needs_fit(&self) -> bool {
        matches!(self.typing, Typing::Trial | Typing::Figure)
    }

    /// Whether a call adds to the transcript, as an ask does.
    pub fn makes_messages(&self) -> bool {
        matches!(
            self.implementation,
            Implementation::Contextual(Contextual::Disclose | Contextual::Split)
        )
    }
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name)
    }
}

/// One value per parameter; `none` where an optional one was left out.
pub struct CallArguments<'a> {
    pub builtin: &'static Builtin,
    pub values: &'a [Value],
    pub span: Span,
    /// The file that makes the call.
    pub source: &'a str,
    /// `None` where there is no task.
    pub reader: Option<&'a ReplyReader>,
}

impl<'a> CallArguments<'a> {
    pub fn at(&self, position: usize) -> &'a Value {
        self.values.get(position).unwrap_or(&Value::None)
    }

    /// The argument for the parameter of this name; `none` if there is no such parameter.
    pub fn named(&self, name: &str) -> &'a Value {
        match self.builtin.parameters.iter().position(|parameter| *parameter.name == *name) {
            Some(position) => self.at(position),
            None => &Value::None,
        }
    }

    pub fn number(&self, position: usize) -> Result<f64, String> {
        self.number_in(self.at(position))
    }

    pub fn count(&self, position: usize) -> Result<usize, String> {
        self.at(position)
            .as_count()
            .ok_or_else(|| self.expected("a whole number", self.at(position)))
    }

    pub fn text(&self, position: usize) -> Result<&'a str, String> {
        self.at(position).as_text().ok_or_else(|| self.expected("text", self.at(position)))
    }

    pub fn list(&self, position: usize) -> Result<&'a Arc<[Value]>, String> {
        self.at(position).as_list().ok_or_else(|| self.expected("a list", self.at(position)))
    }

    fn numbers(&self, position: usize) -> Result<Vec<f64>, String> {
        self.list(position)?.iter().map(|item| self.number_in(item)).collect()
    }

    fn number_in(&self, value: &Value) -> Result<f64, String> {
        value.as_number().ok_or_else(|| self.expected("a number", value))
    }

    fn expected(&self, wanted: &str, found: &Value) -> String {
        format!("`{}` needs {wanted}, but was given {}", self.builtin.name, found.describe())
    }

    /// The call as an opaque value, for a later stage to carry out.
    pub fn setting(&self, kind: SettingKind) -> Value {
        let names = self.builtin.parameters.iter().map(|parameter| parameter.name.clone());
        Value::Setting(Arc::new(Setting {
            constructor: self.builtin.name,
            kind,
            arguments: Value::Record(names.zip(self.values.iter().cloned()).collect()),
            span: self.span,
        }))
    }

    fn finite(&self, number: f64) -> CallResult {
        if number.is_finite() {
            return Ok(Value::Number(number));
        }
        let given: Vec<_> =
            self.values.iter().filter(|value| !value.is_none()).map(Value::to_string).collect();
        Err(format!("`{}({:.60})` is not a finite number", self.builtin.name, given.join(", ")))
    }

    fn empty_list_error(&self) -> String {
        format!("`{}` of an empty list has no value", self.builtin.name)
    }
}

pub fn within_list_limit(length: usize) -> Result<(), String> {
    if length > MAX_LIST {
        Err(format!("a list may hold at most {MAX_LIST} elements"))
    } else {
        Ok(())
    }
}

pub fn within_text_limit(length: usize) -> Result<(), String> {
    if length > MAX_TEXT {
        Err(format!("a text may hold at most {} MiB", MAX_TEXT >> 20))
    } else {
        Ok(())
    }
}
