//! What differs between the set-ups of two studies, in words.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value as Json, json};

use super::{Cell, Grader, Study};
use crate::data::to_common_row;
use crate::diagnostic::count;
use crate::language::value::{Model, Value};
use crate::stats::Key;

/// The value of each setting. One that is too long to show has only a digest.
type Setup = BTreeMap<String, Entry>;

#[derive(PartialEq)]
struct Entry {
    shown: Option<String>,
    digest: String,
}

impl Entry {
    fn of(value: &Json) -> Self {
        Self { shown: Some(Cell::param_text(value)), digest: String::new() }
    }

    fn hidden(value: &Json) -> Self {
        Self { shown: None, digest: Key::new("setting").text(&value.to_string()).hex() }
    }
}

impl Study {
    /// Each change from `earlier`, such as "seeds: [42] → [1]".
    pub fn changes_from(&self, earlier: &Study) -> Vec<String> {
        let (old, new) = (earlier.setup(), self.setup());
        let change = |(name, new): (&String, &Entry)| {
            let old = old.get(name).filter(|old| *old != new)?;
            Some(match (&old.shown, &new.shown) {
                (Some(old), Some(new)) if old != new => format!("{name}: {old} → {new}"),
                _ => format!("{name} changed"),
            })
        };
        new.iter().filter_map(change).collect()
    }

    fn setup(&self) -> Setup {
        let mut setup = Setup::new();
        let labels: Vec<_> = self.cells.iter().map(Cell::label).collect();
        let shard = self.shard.map_or("none".into(), |shard| shard.to_string());
        setup.insert("sweep".into(), Entry::of(&json!(labels.join("; "))));
        setup.insert("shard".into(), Entry::of(&json!(shard)));
        let rows = self.datasets.iter().flat_map(|dataset| dataset.rows.iter());
        let shown = Some(count(rows.clone().count(), "task"));
        let digest = rows.fold(Key::new("tasks"), |key, row| {
            key.text(&json!([to_common_row(row), row.task.info]).to_string())
        });
        setup.insert("data".into(), Entry { shown, digest: digest.hex() });
        for (path, script) in &self.scripts {
            setup.insert(format!("the script {path}"), Entry::hidden(&json!(script.digest)));
        }
        for (path, value) in &self.program.fitted {
            setup.insert(format!("the file {path}"), Entry::hidden(&value.to_json()));
        }
        for (path, digest) in &self.fingerprints.files {
            setup.insert(format!("the file {path}"), Entry::hidden(&json!(digest)));
        }
        if let Some(cell) = self.cells.first() {
            self.add_cell(cell, &mut setup);
        }
        setup
    }

    fn add_cell(&self, cell: &Cell, setup: &mut Setup) {
        let names: Vec<_> = cell.arms.iter().map(|arm| &*arm.name).collect();
        let grader = cell.grading_model().map(|model| &model.name);
        let plain = json!({
            "methods": names.join(", "), "seeds": cell.seeds, "inject": cell.inject, "grader": grader,
            "stop": cell.sequence.as_ref().map(|_| "settled"),
        });
        add_fields("", &plain, setup);
        let mut named = Vec::new();
        if let Some(grader) = &cell.grader {
            grader.model().iter().for_each(|model| self.add_model("the grader's ", model, setup));
            let described = self.describe_grader(grader, &mut named);
            // A plain judge has only its model, whose settings are listed one by one.
            if !matches!(grader, Grader::Judge { rubric: None, always: false, .. }) {
                setup.insert("the grading".into(), Entry::hidden(&described));
            }
        }
        for arm in &cell.arms {
            let agents: Vec<_> = arm.agents.as_slice().iter().filter_map(Value::as_agent).collect();
            let row =
                json!({ "call": arm.method.to_json(), "agents": agents.len(), "deal": arm.deal });
            add_fields(&format!("{}'s ", arm.name), &row, setup);
            self.describe(&arm.method, &mut named);
            for agent in agents {
                // The agents of one group are mostly alike, so its first stands for all.
                let group = agent.name.split('.').next().unwrap_or(&agent.name);
                let prefix = format!("{group}'s ");
                if !setup.contains_key(&format!("{prefix}role")) {
                    self.add_model(&prefix, &agent.model, setup);
                    let own = json!({ "role": agent.role, "temperature": agent.temperature, "weight": agent.weight, "tools": agent.tools, "max_steps": agent.max_steps });
                    add_fields(&prefix, &own, setup);
                }
            }
        }
        let mut visited = HashSet::new();
        while let Some(id) = named.pop() {
            if visited.insert(id) {
                let described = self.describe_declaration(id, cell, &mut named);
                let is_plain = described.is_number() || described.is_boolean();
                let entry =
                    if is_plain { Entry::of(&described) } else { Entry::hidden(&described) };
                setup.insert(format!("`{}`", self.program.item(id).name.text), entry);
            }
        }
    }

    fn add_model(&self, prefix: &str, model: &Model, setup: &mut Setup) {
        let mut settings = json!(model);
        settings["model"] = settings["name"].take();
        add_fields(prefix, &settings, setup);
    }
}

/// Nested objects are flattened, since the names of settings are unique.
fn add_fields(prefix: &str, fields: &Json, setup: &mut Setup) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match value {
            Json::Object(_) if !["deal", "extra", "price", "headers"].contains(&name.as_str()) => {
                add_fields(prefix, value, setup);
            }
            Json::Null => drop(setup.insert(format!("{prefix}{name}"), Entry::of(&json!("none")))),
            _ => drop(setup.insert(format!("{prefix}{name}"), Entry::of(value))),
        }
    }
}
