//! One task under one seed: what a method may know of it, and the source of its randomness.

use std::sync::Arc;

use crate::data::{ReplyReader, Task};
use crate::language::value::{Agent, Name, Value};
use crate::stats::Key;

#[derive(Clone)]
pub struct TaskContext {
    pub task: Arc<Task>,
    pub seed: u64,
    /// The seed under which a server is asked at temperature 0, where seeds would only pay for copies.
    pub greedy_seed: u64,
    /// Whether simulated agents draw as they did in runs of format 1 or 2. Only the migration sets it.
    pub has_earlier_luck: bool,
    /// Each holder's shard, as positions in the task's evidence.
    pub shards: Vec<(Name, Vec<usize>)>,
    /// Whether a unit of evidence shows its title.
    pub titles: bool,
    pub reader: ReplyReader,
    key: Key,
    fields: Value,
}

impl TaskContext {
    pub fn new(task: &Arc<Task>, seed: u64) -> Self {
        let options = task
            .kind
            .options()
            .map(|(label, text)| Value::record([("label", label.into()), ("text", text.into())]));
        let steps = task.steps.iter().map(|step| {
            Value::record([("speaker", (&step.speaker).into()), ("text", (&step.text).into())])
        });
        let fields = Value::record([
            ("question", (&task.question).into()),
            ("choices", task.kind.choices().iter().collect()),
            ("options", options.collect()),
            ("dataset", (&task.dataset).into()),
            ("steps", steps.collect()),
            ("has_evidence", (!task.evidence.is_empty()).into()),
            ("info", Value::from_object(&task.info)),
        ]);
        let key = key_of(task, seed);
        let reader = ReplyReader::new(task);
        Self {
            task: task.clone(),
            seed,
            greedy_seed: seed,
            has_earlier_luck: false,
            shards: Vec::new(),
            titles: true,
            reader,
            key,
            fields,
        }
    }

    /// The same task, with the draws of another seed.
    pub fn under_seed(&self, seed: u64) -> Self {
        Self { seed, greedy_seed: seed, key: key_of(&self.task, seed), ..self.clone() }
    }

    /// The key of this task's draws for one purpose.
    pub fn key(&self, purpose: &str) -> Key {
        self.key.clone().text(purpose)
    }

    /// The items in an order that depends only on the seed, the task and `key`.
    pub fn shuffle(&self, items: &Value, key: &Value) -> Value {
        let mut items = items.as_slice().to_vec();
        self.key("shuffle").text(&key.to_string()).draws().shuffle(&mut items);
        items.into()
    }

    /// A number from 0 up to 1 that depends only on the seed, the task and `key`.
    pub fn random(&self, key: &Value) -> f64 {
        self.key("random").text(&key.to_string()).draws().uniform()
    }

    /// What a prompt may read: everything public but the id.
    pub fn readable(&self) -> &Value {
        &self.fields
    }

    pub fn field(&self, name: &str) -> Option<Value> {
        if name == "id" { Some((&self.task.id).into()) } else { self.fields.get(name).cloned() }
    }

    pub fn shard(&self, agent: &Agent) -> &[usize] {
        self.shards.iter().find(|(holder, _)| *holder == agent.name).map_or(&[], |(_, shard)| shard)
    }

    /// The title and text of each unit that an agent holds.
    pub fn evidence(&self, agent: &Agent) -> impl Iterator<Item = (&str, &str)> {
        let units = self.shard(agent).iter().map(|position| self.task.unit(*position));
        units.map(|(title, text)| (if self.titles { title } else { "" }, text))
    }
}

fn key_of(task: &Task, seed: u64) -> Key {
    Key::new("task").number(seed).text(&task.dataset).text(&task.id)
}
