//! The files that a study was made from, and the header values that they give.

use std::collections::BTreeSet;

use super::Study;
use crate::language::compile::Body;
use crate::language::value::{Behaviour, Value};

impl Study {
    /// Its sources, its data, and all else that was read for it.
    pub fn files_read(&self) -> BTreeSet<&str> {
        let mut files = self.files_for_prompts();
        files.extend(self.fingerprints.files.keys().map(String::as_str));
        files
    }

    /// Those whose text can reach a request. A program's own files are only hashed.
    pub fn files_for_prompts(&self) -> BTreeSet<&str> {
        let program = &self.program;
        let sources = program.sources.iter().filter(|source| source.is_file());
        let mut files: BTreeSet<_> = sources.map(|source| source.name.as_str()).collect();
        files.extend(program.fitted.iter().map(|(path, _)| path.as_str()));
        files.extend(self.recordings().map(|recording| recording.path.as_str()));
        files.extend(self.scripts.keys().map(String::as_str));
        files.extend(self.datasets.iter().flat_map(|dataset| &dataset.paths).map(String::as_str));
        files
    }

    /// Those of its models, and of any other model that its sources declare.
    pub fn header_values(&self) -> BTreeSet<String> {
        let mut models: Vec<_> = self.models().into_iter().cloned().collect();
        for id in self.program.ids() {
            if matches!(self.program.item(id).body, Body::Constant { .. })
                && let Ok(Value::Model(model)) = self.cells[0].globals.get(id)
            {
                models.push(model);
            }
        }
        let mut values = BTreeSet::new();
        for model in &models {
            if let Behaviour::Remote(endpoint) = &model.behaviour {
                let known = endpoint.headers.values().filter_map(|value| value.reveal());
                values.extend(known.map(String::from));
            }
        }
        values
    }
}
