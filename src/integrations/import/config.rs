//! A YAML document that remembers which keys were read, so that the others can be reported.

use std::cell::RefCell;
use std::collections::HashSet;

use serde_json::Value;

use crate::data::{decode, quoted};
use crate::diagnostic::{ErrorMessage, one_of};

/// Larger whole numbers lose digits as numbers of the language.
const MAX_COUNT: u64 = 1 << 53;

pub struct YamlConfig {
    text: String,
    root: Value,
    read: RefCell<HashSet<Vec<PathSegment>>>,
    warnings: RefCell<Vec<String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum PathSegment {
    Name(String),
    Index(usize),
}

/// A place in the document, which may hold nothing.
#[derive(Clone)]
pub struct ConfigKey<'a> {
    config: &'a YamlConfig,
    path: Vec<PathSegment>,
    value: Option<&'a Value>,
}

impl YamlConfig {
    pub fn parse(bytes: &[u8]) -> Result<Self, ErrorMessage> {
        let text = decode(bytes)?.into_owned();
        let invalid = |error: serde_yaml::Error| ErrorMessage {
            line: error.location().map(|location| location.line()),
            ..ErrorMessage::new(format!("invalid YAML: {error}"))
        };
        let mut yaml: serde_yaml::Value = serde_yaml::from_str(&text).map_err(invalid)?;
        yaml.apply_merge().map_err(invalid)?;
        let root =
            serde_json::to_value(yaml).map_err(|error| ErrorMessage::new(error.to_string()))?;
        Ok(Self { text, root, read: RefCell::default(), warnings: RefCell::default() })
    }

    pub fn root(&self) -> ConfigKey<'_> {
        ConfigKey { config: self, path: Vec::new(), value: Some(&self.root) }
    }

    /// Every warning so far, and one for each key that nothing has read.
    pub fn warnings(&self) -> Vec<String> {
        self.root().report_unread();
        self.warnings.take()
    }
}

impl<'a> ConfigKey<'a> {
    pub fn get(&self, name: &str) -> Self {
        self.child(PathSegment::Name(name.into()), self.value.and_then(|value| value.get(name)))
    }

    fn child(&self, step: PathSegment, value: Option<&'a Value>) -> Self {
        Self { config: self.config, path: [&self.path[..], &[step]].concat(), value }
    }

    /// This key if it has a value, and otherwise the other.
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub fn is_set(&self) -> bool {
        self.value.is_some_and(|value| !value.is_null())
    }

    /// Whether it is written, but as null.
    pub fn is_null(&self) -> bool {
        self.value.is_some_and(Value::is_null)
    }

    pub fn is_map(&self) -> bool {
        self.value.is_some_and(Value::is_object)
    }

    /// The entries of a list. A single value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.value {
            Some(Value::Array(items)) if !items.is_empty() => {
                let item = |(index, item)| self.child(PathSegment::Index(index), Some(item));
                items.iter().enumerate().map(item).collect()
            }
            None | Some(Value::Null | Value::Array(_)) => {
                self.take();
                Vec::new()
            }
            Some(_) => vec![self.clone()],
        }
    }

    /// The entry for position `index` of a list that repeats.
    pub fn cycled(&self, index: usize) -> Self {
        let items = self.items();
        let item = index.checked_rem(items.len()).and_then(|at| items.get(at)).cloned();
        item.unwrap_or_else(|| self.child(PathSegment::Index(index), None))
    }

    /// The value, which now counts as carried over.
    pub fn take(&self) -> Option<&'a Value> {
        self.config.read.borrow_mut().insert(self.path.clone());
        self.value.filter(|value| !value.is_null())
    }

    fn read<T>(
        &self,
        kind: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, ErrorMessage> {
        let checked =
            |value| convert(value).ok_or_else(|| self.problem(&format!("must be {kind}")));
        self.take().map(checked).transpose()
    }

    pub fn text(&self) -> Result<Option<&'a str>, ErrorMessage> {
        self.read("text", Value::as_str)
    }

    pub fn number(&self) -> Result<Option<f64>, ErrorMessage> {
        // YAML 1.1 readers leave `1e-3` as text, so users may have quoted numbers too.
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let is_valid = |number: &f64| number.is_finite() && *number >= 0.0;
        self.read("a number from 0", |value| number(value).filter(is_valid))
    }

    pub fn probability(&self) -> Result<Option<f64>, ErrorMessage> {
        match self.number() {
            Ok(number) if number.is_none_or(|number| number <= 1.0) => Ok(number),
            _ => Err(self.problem("must be a number from 0 to 1")),
        }
    }

    pub fn count(&self) -> Result<Option<u64>, ErrorMessage> {
        self.read("a whole number from 0", |value| {
            value.as_u64().filter(|count| *count <= MAX_COUNT)
        })
    }

    pub fn integer(&self) -> Result<Option<i64>, ErrorMessage> {
        self.read("a whole number", Value::as_i64)
    }

    /// Also in the spellings of YAML 1.1, which both tools read.
    pub fn flag(&self) -> Result<Option<bool>, ErrorMessage> {
        self.read("true or false", |value| {
            value.as_bool().or_else(|| match value.as_str()?.to_lowercase().as_str() {
                "yes" | "on" => Some(true),
                "no" | "off" => Some(false),
                _ => None,
            })
        })
    }

    /// One of `known`, in any letter case.
    pub fn choice<'k>(&self, known: &[&'k str]) -> Result<Option<&'k str>, ErrorMessage> {
        let find = |name: &str| {
            known.iter().copied().find(|option| option.eq_ignore_ascii_case(name)).ok_or_else(
                || self.problem(&format!("cannot be {}", quoted(name))).help(one_of(name, known)),
            )
        };
        self.text()?.map(find).transpose()
    }

    /// `cause` continues a sentence that starts with the key's name.
    pub fn problem(&self, cause: &str) -> ErrorMessage {
        ErrorMessage {
            line: self.line(),
            ..ErrorMessage::new(format!("`{}` {cause}", self.name()))
        }
    }

    /// `remark` continues a sentence that starts with the key's name.
    pub fn warn(&self, remark: &str) {
        let warning = format!("`{}` {remark}", self.name());
        let mut all = self.config.warnings.borrow_mut();
        if !all.contains(&warning) {
            all.push(warning);
        }
    }

    /// Reports the key, if it is set, but never its value, which may be a secret.
    pub fn leave_out(&self, reason: &str) {
        if self.take().is_some() {
            self.warn(&format!("is not carried over: {reason}"));
        }
    }

    fn report_unread(&self) {
        match self.value {
            _ if self.config.read.borrow().contains(&self.path) => {}
            Some(Value::Object(fields)) if !fields.is_empty() => {
                for name in fields.keys() {
                    self.get(name).report_unread();
                }
            }
            Some(Value::Array(items)) if !items.is_empty() => {
                for item in self.items() {
                    item.report_unread();
                }
            }
            _ => {
                let remark = format!(
                    "`{}` is not carried over: nothing in this experiment uses it",
                    self.name()
                );
                self.config.warnings.borrow_mut().push(remark);
            }
        }
    }

    fn name(&self) -> String {
        let step = |step: &PathSegment| match step {
            PathSegment::Name(name) => format!(".{}", name.replace(char::is_control, " ")),
            PathSegment::Index(index) => format!("[{index}]"),
        };
        self.path.iter().map(step).collect::<String>().trim_start_matches('.').into()
    }

    /// The line of the nearest enclosing key outside any list. The parser keeps no positions.
    fn line(&self) -> Option<usize> {
        let mut lines = (1..).zip(self.config.text.lines());
        let find = |step: &PathSegment| {
            let PathSegment::Name(name) = step else { return None };
            let opens = |line: &str| {
                line.trim_start()
                    .strip_prefix(name.as_str())
                    .is_some_and(|rest| rest.starts_with(':'))
            };
            lines.find(|(_, line)| opens(line)).map(|(number, _)| number)
        };
        self.path.iter().map_while(find).last()
    }
}
