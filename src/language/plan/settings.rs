//! Lists a study's settings by name, so that two runs can say how they differ.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value as Json, json};

use super::{Arm, Cell, Grader, Study};
use crate::data::plain_text;
use crate::language::value::{ItemId, Model, Value};
use crate::record::{CellSetup, STANDARD_SETTING, SettingSummary, Setup};
use crate::stats::Key;

type SettingsByName = BTreeMap<String, SettingSummary>;

/// Objects that are one setting each. Any other is a group of settings.
const WHOLE_OBJECTS: [&str; 3] = ["deal", "extra", "price"];

impl Study {
    pub(super) fn settings(&self) -> SettingsByName {
        let mut settings = SettingsByName::new();
        for (path, script) in &self.scripts {
            settings.insert(format!("the script {path}"), digest_of(&json!(script.digest)));
        }
        for recording in self.recordings() {
            let digest = digest_of(&json!(recording.digest));
            settings.insert(format!("the file {}", recording.path), digest);
        }
        for (path, value) in &self.program.fitted {
            settings.insert(format!("the file {path}"), digest_of(&value.to_json()));
        }
        for (path, digest) in &self.fingerprints.files {
            settings.insert(format!("the file {path}"), digest_of(&json!(digest)));
        }
        let cell = &self.cells[0];
        let own = json!({
            "inject": cell.inject,
            "shuffle_options": !cell.tasks_by_seed.is_empty(),
            "grader": cell.grading_model().map(|model| &model.name),
            "stop": cell.blocks.as_ref().map(|blocks| blocks.rule),
        });
        add_fields("", &own, &mut settings);

        let mut named = Vec::new();
        if let Some(grader) = &cell.grader {
            self.add_grader(grader, &mut named, &mut settings);
        }
        for arm in &cell.arms {
            let described = self.describe_method(arm, &mut named);
            add_arm(arm, &mut settings);
            if arm.awaits_fit() {
                settings.insert(format!("{}'s call", arm.name), digest_of(&described));
            }
        }
        self.add_declarations(cell, named, &mut settings);
        settings
    }

    /// The standard library's part is left out, since it differs between releases.
    pub(super) fn metric_digests(&self, first_cell: &CellSetup) -> SettingsByName {
        let cell = &self.cells[0];
        let mut digests = SettingsByName::new();
        for (metric, setup) in cell.metrics.iter().zip(&first_cell.metrics) {
            if !setup.is_listed {
                continue;
            }
            let mut named = Vec::new();
            let call = self.describe(&Value::Closure(metric.closure.clone()), &mut named);
            let mut used = SettingsByName::new();
            self.add_declarations(cell, named, &mut used);
            used.retain(|name, _| !name.starts_with(STANDARD_SETTING));
            digests.insert(setup.name.clone(), digest_of(&json!([call, used])));
        }
        digests
    }

    /// What its methods, graders, scans and metrics are given and made of, in every cell. Unlike its
    /// identity, this leaves out the fields of a `json` file that nothing reads.
    pub fn behaviour(&self) -> Json {
        let mut cells = Vec::new();
        for cell in &self.cells {
            let mut named = Vec::new();
            let metrics = cell.metrics.iter().map(|metric| Value::Closure(metric.closure.clone()));
            let arms = cell.arms.iter().flat_map(|arm| [arm.method.clone(), arm.agents.clone()]);
            let scans = cell.scans.iter().flat_map(|scan| {
                [Value::Model(scan.model.clone()), Value::Closure(scan.prompt.clone())]
            });
            let values: Vec<_> = arms
                .chain(metrics)
                .chain(scans)
                .map(|value| self.describe(&value, &mut named))
                .collect();
            named.extend(cell.fits.iter().map(|fit| fit.item));
            let mut settings = SettingsByName::new();
            if let Some(grader) = &cell.grader {
                self.add_grader(grader, &mut named, &mut settings);
            }
            self.add_declarations(cell, named, &mut settings);
            cells.push(json!([values, settings]));
        }
        let data: Vec<_> = self.datasets.iter().map(|dataset| &dataset.call).collect();
        let Setup { cells: outlines, models, notices, .. } = &self.setup;
        json!([cells, data, outlines, models, notices])
    }

    fn add_grader(&self, grader: &Grader, named: &mut Vec<ItemId>, settings: &mut SettingsByName) {
        if let Some(model) = grader.model() {
            add_model("the grader's ", model, settings);
        }
        let described = self.describe_grader(grader, named);
        // A plain judge has only its model, whose settings are listed one by one.
        if !matches!(grader, Grader::Judge { rubric: None, always: false, .. }) {
            settings.insert("the grading".into(), digest_of(&described));
        }
    }

    /// Those in `named`, and all that they use.
    fn add_declarations(&self, cell: &Cell, mut named: Vec<ItemId>, settings: &mut SettingsByName) {
        let mut visited = HashSet::new();
        while let Some(id) = named.pop() {
            if !visited.insert(id) {
                continue;
            }
            let described = self.describe_declaration(id, cell, &mut named);
            let is_short = described.is_number() || described.is_boolean();
            let summary = if is_short { shown(&described) } else { digest_of(&described) };
            let item = self.program.item(id);
            let is_standard = self.program.sources.get(item.span.file).is_standard;
            let owner = if is_standard { STANDARD_SETTING } else { "" };
            settings.insert(format!("{owner}`{}`", item.name.text), summary);
        }
    }
}

fn add_arm(arm: &Arm, settings: &mut SettingsByName) {
    let agents: Vec<_> = arm.agents.as_slice().iter().filter_map(Value::as_agent).collect();
    let own = json!({ "call": arm.method.to_json(), "agents": agents.len(), "deal": arm.deal });
    add_fields(&format!("{}'s ", arm.name), &own, settings);
    for agent in agents {
        // The agents of one group are mostly alike, so its first stands for all.
        let group = agent.name.split('.').next().unwrap_or(&agent.name);
        let prefix = format!("{group}'s ");
        if settings.contains_key(&format!("{prefix}role")) {
            continue;
        }
        add_model(&prefix, &agent.model, settings);
        let own = json!({
            "role": agent.role,
            "temperature": agent.temperature,
            "weight": agent.weight,
            "tools": agent.tools,
            "max_steps": agent.max_steps,
        });
        add_fields(&prefix, &own, settings);
    }
}

fn add_model(prefix: &str, model: &Model, settings: &mut SettingsByName) {
    let mut fields = json!(model);
    fields["model"] = fields["name"].take();
    // A server that has moved is the same server.
    if let Some(Json::Object(server)) = fields.pointer_mut("/behaviour/remote")
        && let Some(id) = server.shift_remove("id")
    {
        server.insert("url".into(), id);
    }
    add_fields(prefix, &fields, settings);
}

/// Nested objects are flattened, since the names of settings are unique.
fn add_fields(prefix: &str, fields: &Json, settings: &mut SettingsByName) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        let summary = match value {
            _ if name == "headers" => digest_of(value),
            Json::Object(_) if !WHOLE_OBJECTS.contains(&name.as_str()) => {
                add_fields(prefix, value, settings);
                continue;
            }
            Json::Null => SettingSummary::Shown("none".into()),
            _ => shown(value),
        };
        settings.insert(format!("{prefix}{name}"), summary);
    }
}

fn shown(value: &Json) -> SettingSummary {
    SettingSummary::Shown(plain_text(value))
}

fn digest_of(value: &Json) -> SettingSummary {
    SettingSummary::Digest(Key::new("setting").text(&value.to_string()).hex())
}
