//! The tasks that one `data` of an experiment gave, which a run stores as they were loaded.

use std::sync::Arc;

use crate::data::TaskRow;
use crate::diagnostic::Loader;
use crate::language::value::Value;

pub struct Dataset {
    /// Its `load(...)`s as text, which names it in a stored run.
    pub call: String,
    pub paths: Vec<String>,
    pub rows: Arc<[TaskRow]>,
}

impl Dataset {
    /// With no rows yet.
    pub fn named(data: &Value) -> Self {
        let loads = data.as_slice().iter().filter_map(Value::as_setting);
        let paths = loads.flat_map(|load| load.get("path").texts()).collect();
        Self { call: data.to_json().to_string(), paths, rows: Arc::default() }
    }

    /// `None` unless the loader is that of a run which stored them.
    pub fn stored_rows(&self, loader: &dyn Loader) -> Option<serde_json::Result<Vec<TaskRow>>> {
        let lines = loader.tasks(&self.call, &self.paths)?;
        Some(serde_json::Deserializer::from_slice(&lines).into_iter().collect())
    }
}
