//! Every value that a run of format 3 stored is still read. A field that was renamed or dropped
//! would otherwise be skipped without an error.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::open_run;
use crate::record::{FIGURES, INPUTS, MANIFEST, RECORDS};

/// Each number, text and `true` in `value`, with the path to it.
fn add_leaves(path: &str, value: &Value, leaves: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                add_leaves(&format!("{path}.{name}"), field, leaves);
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                add_leaves(&format!("{path}[{index}]"), element, leaves);
            }
        }
        Value::Null | Value::Bool(false) => {}
        _ => drop(leaves.insert(format!("{path} = {value}"))),
    }
}

fn assert_was_read(place: &Path, stored: &[u8], read: &impl Serialize) {
    let leaves = |json: &[u8]| {
        let mut leaves = BTreeSet::new();
        add_leaves("", &serde_json::from_slice(json).unwrap(), &mut leaves);
        leaves
    };
    let stored = leaves(stored);
    let read = leaves(&serde_json::to_vec(read).unwrap());
    let lost: Vec<_> = stored.difference(&read).collect();
    assert!(!stored.is_empty() && lost.is_empty(), "{} lost {lost:?}", place.display());
}

#[test]
fn every_stored_value_of_format_3_is_read() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/3");
    let mut finished_runs = 0;
    for fixture in fs::read_dir(fixtures).unwrap() {
        let directory = fixture.unwrap().path().join("run");
        if !directory.join(MANIFEST).exists() {
            continue;
        }
        let run = open_run(&directory).unwrap();
        let file = |name: &str| fs::read(directory.join(name)).unwrap();
        let setup = file(&format!("{INPUTS}/{}", run.manifest.setup));
        assert_was_read(&directory, &file(MANIFEST), &run.manifest);
        assert_was_read(&directory, &setup, &run.setup);
        assert_was_read(&directory, &file(FIGURES), &run.figures);

        let stored_records = zstd::decode_all(&file(RECORDS)[..]).unwrap();
        let lines: Vec<_> = stored_records.split_inclusive(|byte| *byte == b'\n').collect();
        let records = run.records(run.outlines().map(|outline| outline.trial)).unwrap();
        assert_eq!(lines.len(), records.len());
        for (line, record) in lines.iter().zip(&records) {
            assert_was_read(&directory, line, record);
        }
        finished_runs += 1;
    }
    assert_eq!(finished_runs, 11);
}
