//! The name under which a run stores the tasks of one `data`.

use std::sync::Arc;

use crate::diagnostic::DataNotes;
use crate::language::value::Value;
use crate::record::Dataset;

/// With no rows yet.
pub fn dataset_named(data: &Value) -> Dataset {
    let loads = data.as_slice().iter().filter_map(Value::as_setting);
    let paths = loads.flat_map(|load| load.get("path").texts()).collect();
    Dataset {
        call: data.to_json().to_string(),
        paths,
        rows: Arc::default(),
        notes: DataNotes::default(),
    }
}
