//! Agents and panels.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::{Behaviour, ExternalProgram, ItemId, Model, Name, Tool, Value};

/// Rounds of tool calls in one ask, unless the agent says.
const DEFAULT_MAX_STEPS: usize = 4;
const MOST_STEPS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Agent {
    pub name: Name,
    /// Its place in its panel.
    pub index: Option<usize>,
    pub model: Arc<Model>,
    pub role: Option<Arc<str>>,
    pub temperature: Option<f64>,
    pub weight: f64,
    pub tags: Vec<String>,
    pub tools: Vec<Tool>,
    pub max_steps: usize,
}

impl Agent {
    /// The settings of `agent(...)` and of a panel's group, in the order that [`Agent::new`] takes.
    pub const SETTINGS: [&str; 7] =
        ["model", "role", "temperature", "weight", "tags", "tools", "max_steps"];

    pub fn new(name: Name, index: Option<usize>, settings: &[Value]) -> Result<Self, String> {
        let setting = |place: usize| settings.get(place).unwrap_or(&Value::None);
        let [model, role, temperature, weight, tags, tools, max_steps] =
            std::array::from_fn(setting);
        let model = match model {
            Value::Model(model) => model.clone(),
            Value::None => Arc::new(Model::silent()),
            _ => return Err(format!("agent `{name}` needs a model")),
        };
        let max_steps = max_steps.as_count().unwrap_or(DEFAULT_MAX_STEPS);
        if !(1..=MOST_STEPS).contains(&max_steps) {
            return Err(format!("`max_steps` is from 1 to {MOST_STEPS}"));
        }

        Ok(Self {
            index,
            role: role.as_text().filter(|role| !role.is_empty()).map(Arc::from),
            temperature: temperature.as_number().or(model.temperature),
            weight: weight.as_number().unwrap_or(1.0),
            tags: tags.texts(),
            tools: tools.as_slice().iter().filter_map(Value::as_tool).cloned().collect(),
            max_steps,
            ..Self::plain(name, model)
        })
    }

    /// With no setting of its own.
    pub fn plain(name: Name, model: Arc<Model>) -> Self {
        Self {
            name,
            index: None,
            role: None,
            temperature: model.temperature,
            weight: 1.0,
            tags: Vec::new(),
            tools: Vec::new(),
            max_steps: DEFAULT_MAX_STEPS,
            model,
        }
    }

    /// Tools go through a provider's function calling, so no other model is offered any.
    pub fn usable_tools(&self) -> &[Tool] {
        if self.model.is_remote() { &self.tools } else { &[] }
    }

    /// The most rounds of tool calls in one ask.
    pub fn tool_rounds(&self) -> usize {
        if self.usable_tools().is_empty() { 0 } else { self.max_steps }
    }

    /// The user's programs that receive its prompts or its calls of tools.
    pub fn programs(&self) -> impl Iterator<Item = &ExternalProgram> {
        self.model.program().into_iter().chain(self.usable_tools().iter().filter_map(Tool::program))
    }

    pub fn field(&self, name: &str) -> Option<Value> {
        Some(match name {
            "name" => self.name.clone().into(),
            "index" => self.index.map_or(Value::Number(-1.0), Value::from),
            "model" => Value::Model(self.model.clone()),
            "role" => self.role.clone().unwrap_or_default().into(),
            "temperature" => self.temperature.into(),
            "weight" => self.weight.into(),
            "tags" => self.tags.iter().collect(),
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub struct Panel {
    pub item: ItemId,
    pub name: Name,
    pub agents: Arc<[Value]>,
    pub groups: Vec<(Name, Range<usize>)>,
    /// The group, if any, that has one agent per evidence shard.
    pub readers: Option<usize>,
}

impl Panel {
    pub const MAX_AGENTS: usize = 1_000;

    pub fn group(&self, name: &str) -> Option<Value> {
        let (_, places) = self.groups.iter().find(|(group, _)| **group == *name)?;
        Some(self.agents.get(places.clone())?.iter().cloned().collect())
    }
}

impl Model {
    pub fn field(&self, name: &str) -> Option<Value> {
        match name {
            "name" => Some((&self.name).into()),
            "tags" => Some(self.tags.iter().collect()),
            _ => None,
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.behaviour, Behaviour::Remote(_))
    }

    pub fn program(&self) -> Option<&ExternalProgram> {
        if let Behaviour::Command(program) = &self.behaviour { Some(program) } else { None }
    }

    /// Whether its replies come from outside, and so are cached and stored.
    pub fn is_real(&self) -> bool {
        self.is_remote() || self.program().is_some()
    }

    pub fn is_silent(&self) -> bool {
        self.behaviour == Behaviour::Silent
    }

    /// Whether its replies are made up with the help of the gold answer.
    pub fn is_simulated(&self) -> bool {
        matches!(self.behaviour, Behaviour::Simulated(_) | Behaviour::Adversary { .. })
    }
}
