//! The parts of an experiment file, and their spelling in the language.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde_json::Value;

const WIDTH: usize = 100;

#[derive(Default)]
pub struct ExperimentDraft {
    pub tool: &'static str,
    pub name: String,
    pub dataset: String,
    pub agents: Vec<ArgumentList>,
    pub methods: Vec<String>,
    pub seed: Option<u64>,
    pub inline_data: Option<(String, String)>,
    metrics: Vec<&'static str>,
    imports: BTreeMap<&'static str, BTreeSet<String>>,
    models: Vec<String>,
}

/// Named values, as in a call or in an agent's braces.
#[derive(Default)]
pub struct ArgumentList(Vec<String>);

impl ArgumentList {
    pub fn of(positional: String) -> Self {
        Self(vec![positional])
    }

    /// Adds `name: value` if there is a value.
    pub fn with(mut self, name: &str, value: Option<impl Display>) -> Self {
        if let Some(value) = value {
            self.0.push(format!("{name}: {value}"));
        }
        self
    }

    pub fn call(&self, name: &str) -> String {
        if self.0.is_empty() { name.into() } else { self.enclosed(&format!("{name}("), "", ")") }
    }

    /// On one line if that is short enough, and otherwise a line each.
    fn enclosed(&self, open: &str, padding: &str, close: &str) -> String {
        let line = format!("{open}{padding}{}{padding}{close}", self.0.join(", "));
        if line.len() + 16 <= WIDTH && !line.contains('\n') {
            return line;
        }
        let lines: String = self.0.iter().map(|entry| indented(&format!("{entry},"))).collect();
        format!("{open}\n{lines}{close}")
    }
}

/// A string literal.
pub fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

impl ExperimentDraft {
    pub fn new(tool: &'static str, name: &str, metrics: &[&'static str]) -> Self {
        let mut source =
            Self { tool, name: identifier(name), metrics: metrics.into(), ..Self::default() };
        for metric in metrics {
            source.import("metrics", metric);
        }
        source
    }

    /// Brings a name of the standard library into scope.
    pub fn import<'a>(&mut self, module: &'static str, name: &'a str) -> &'a str {
        self.imports.entry(module).or_default().insert(name.into());
        name
    }

    /// The name of the model with this constructor, which is declared once.
    pub fn model(&mut self, constructor: String) -> String {
        let known = self.models.iter().position(|model| *model == constructor);
        let index = known.unwrap_or_else(|| {
            self.models.push(constructor);
            self.models.len() - 1
        });
        format!("model_{index}")
    }

    pub fn write(&self, warnings: &[String]) -> String {
        let mut text = format!("# Converted from a {} configuration.\n", self.tool);
        text.extend(warnings.iter().map(|warning| format!("# - {warning}\n")));
        text += "\n";
        for (module, names) in &self.imports {
            let names = ArgumentList(names.iter().cloned().collect());
            text += &(names.enclosed(&format!("use std.{module} {{"), " ", "}") + "\n");
        }
        text += "\n";
        for (index, constructor) in self.models.iter().enumerate() {
            text += &format!("model model_{index} = {constructor}\n");
        }
        text += &format!("dataset tasks = {}\n\nagents panel {{\n", self.dataset);
        for (index, fields) in self.agents.iter().enumerate() {
            text += &indented(&fields.enclosed(&format!("agent_{index} {{"), " ", "}"));
        }
        text +=
            &format!("}}\n\nexperiment {} {{\n  data: tasks\n  agents: panel\n", self.free_name());
        text += &indented(&ArgumentList(self.methods.clone()).enclosed("methods: [", "", "]"));
        text += &format!("  metrics: [{}]\n", self.metrics.join(", "));
        if let Some(seed) = self.seed {
            text += &format!("  seeds: [{seed}]\n");
        }
        text + "}\n"
    }

    /// The experiment's name, changed if the file or the language already gives it a meaning.
    fn free_name(&self) -> String {
        let reserved = "and or not in if else for let ask repeat true false none tasks panel";
        let is_taken = reserved.split(' ').any(|word| word == self.name)
            || self.name.starts_with("model_")
            || !self.name.starts_with(|letter: char| letter.is_ascii_alphabetic())
            || self.imports.values().any(|names| names.contains(&self.name));
        if is_taken { format!("imported_{}", self.name) } else { self.name.clone() }
    }
}

fn identifier(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}
