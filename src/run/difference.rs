//! Where a stored file first differs from the one that a replay makes.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value as Json;

use crate::diagnostic::{Error, cannot};
use crate::report::document::shortened;

const QUOTED_CHARS: usize = 200;

/// In words that begin with the line; `None` if the files are the same.
pub fn first_difference(stored: &Path, replayed: &Path) -> Result<Option<String>, Error> {
    let open = |path| File::open(path).map(BufReader::new).map_err(cannot("read", path));
    let mut files = [(open(stored)?, stored), (open(replayed)?, replayed)];
    for number in 1.. {
        let [stored, replayed] = files.each_mut().map(|(file, path)| {
            let mut line = Vec::new();
            file.read_until(b'\n', &mut line).map(|_| line).map_err(cannot("read", path))
        });
        match (stored?, replayed?) {
            (stored, replayed) if stored != replayed => {
                return Ok(Some(format!("line {number}{}", describe(&stored, &replayed))));
            }
            (line, _) if line.is_empty() => break,
            _ => {}
        }
    }
    Ok(None)
}

/// As [`first_difference`], for two tables of figures without their intervals.
pub fn first_difference_in_values(stored: &Path, replayed: &Path) -> Result<Option<String>, Error> {
    let (stored, replayed) = (values(stored)?, values(replayed)?);
    let row = |rows: &[String], at: usize| rows.get(at).cloned().unwrap_or_default();
    let first =
        (0..stored.len().max(replayed.len())).find(|at| stored.get(*at) != replayed.get(*at));
    Ok(first.map(|at| {
        format!(
            "line {}{}",
            at + 1,
            describe(row(&stored, at).as_bytes(), row(&replayed, at).as_bytes())
        )
    }))
}

fn values(table: &Path) -> Result<Vec<String>, Error> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_path(table);
    let rows = reader.and_then(|reader| reader.into_records().collect::<Result<Vec<_>, _>>());
    let rows = rows.map_err(|error| format!("cannot read {}: {error}", table.display()))?;
    let is_value = |title: &str| !title.ends_with("_low") && !title.ends_with("_high");
    let without_bounds = |row: &csv::StringRecord| {
        let cells = row.iter().zip(&rows[0]).filter(|(_, title)| is_value(title));
        cells.map(|(cell, _)| cell).collect::<Vec<_>>().join(",")
    };
    Ok(rows.iter().map(without_bounds).collect())
}

fn describe(stored: &[u8], replayed: &[u8]) -> String {
    let contrast = |[stored, replayed]: [String; 2]| {
        let [stored, replayed] = [stored, replayed].map(|text| match text.trim() {
            "" => "nothing".into(),
            text => shortened(text, QUOTED_CHARS),
        });
        format!("holds {stored}, but the replay gives {replayed}")
    };
    let records = [stored, replayed].map(|line| serde_json::from_slice(line).unwrap_or_default());
    if let [Json::Object(stored), Json::Object(replayed)] = &records
        && let Some((name, value)) =
            replayed.iter().find(|(name, it)| stored.get(*name) != Some(it))
    {
        let (record, held) = (&records[1], stored.get(name).map(Json::to_string));
        let values = contrast([held.unwrap_or_default(), value.to_string()]);
        return format!(" (method {}, task {}): `{name}` {values}", record["method"], record["id"]);
    }
    format!(" {}", contrast([stored, replayed].map(|line| String::from_utf8_lossy(line).into())))
}
