//! The built-in functions. Each one's signature, description and example stand here once, and
//! feed the checker, the evaluator, the reference and a test. None belongs to a particular method.

mod calculate;
mod deals;
mod lists;
mod models;
mod numbers;
mod programs;
mod run;
mod scores;
mod settings;
mod studies;
mod texts;

use std::sync::{Arc, LazyLock};

pub use calculate::calculate;
pub use deals::deal;
pub use texts::pattern;

use super::value::{MAX_LIST, MAX_TEXT, Name, Type, Value};
use crate::data::ReplyReader;
use crate::diagnostic::Span;

pub struct Builtin {
    pub name: &'static str,
    pub signature: &'static str,
    pub parameters: Vec<Parameter>,
    pub gives: Type,
    pub doc: &'static str,
    /// A true statement for a pure function; otherwise a use.
    pub example: &'static str,
    pub run: Run,
}

pub struct Parameter {
    pub name: Name,
    pub takes: Type,
    pub optional: bool,
}

pub type Outcome = Result<Value, String>;

#[derive(Clone, Copy)]
pub enum Run {
    Pure(fn(&Arguments) -> Outcome),
    /// Pure, and run by the checker too when its arguments are constant, to refuse bad ones early.
    Constructor(fn(&Arguments) -> Outcome),
    Contextual(Contextual),
}

/// The built-ins that need more than their arguments, which the evaluator supplies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contextual {
    Correct,
    Decision,
    Disclose,
    Independent,
    Json,
    Shuffle,
    Split,
    Verbatim,
}

/// Signature, description, example and behaviour. `name?:` marks an optional parameter.
type Entry = (&'static str, &'static str, &'static str, Run);

pub fn all() -> &'static [Builtin] {
    static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
        let tables = [
            lists::TABLE,
            numbers::TABLE,
            texts::TABLE,
            scores::TABLE,
            run::TABLE,
            models::TABLE,
            programs::TABLE,
            settings::TABLE,
            deals::TABLE,
            studies::TABLE,
        ];
        tables.into_iter().flatten().map(Builtin::new).collect()
    });
    &ALL
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    all().iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    fn new(&(signature, doc, example, run): &Entry) -> Self {
        let (name, rest) = signature.split_once('(').unwrap_or_default();
        let (parameters, gives) = rest.split_once(") -> ").unwrap_or_default();
        let parameter = |(name, takes): (Name, Type)| Parameter {
            optional: name.ends_with('?'),
            name: name.trim_end_matches('?').into(),
            takes,
        };
        let parameters = Type::parse_fields(parameters).into_iter().map(parameter).collect();
        Self { name, signature, parameters, gives: Type::parse(gives), doc, example, run }
    }

    pub fn is(&self, contextual: Contextual) -> bool {
        matches!(self.run, Run::Contextual(own) if own == contextual)
    }
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name)
    }
}

/// One value per parameter; `none` where an optional one was left out.
pub struct Arguments<'a> {
    pub builtin: &'static Builtin,
    pub values: &'a [Value],
    pub span: Span,
    /// The file that makes the call.
    pub source: &'a str,
    /// `None` where there is no task.
    pub reader: Option<&'a ReplyReader>,
}

impl<'a> Arguments<'a> {
    pub fn at(&self, position: usize) -> &'a Value {
        self.values.get(position).unwrap_or(&Value::None)
    }

    pub fn named(&self, name: &str) -> &'a Value {
        let position =
            self.builtin.parameters.iter().position(|parameter| *parameter.name == *name);
        self.at(position.unwrap_or(usize::MAX))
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

    fn finite(&self, number: f64) -> Outcome {
        if number.is_finite() {
            return Ok(Value::Number(number));
        }
        let given: Vec<_> =
            self.values.iter().filter(|value| !value.is_none()).map(Value::to_string).collect();
        Err(format!("`{}({:.60})` is not a finite number", self.builtin.name, given.join(", ")))
    }

    fn empty(&self) -> String {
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
