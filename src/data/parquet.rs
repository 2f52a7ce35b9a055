//! Rows from a Parquet file.

use std::io::{BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use serde_json::{Map, Value};

use super::cell::{RecordResult, column_name};
use super::source::FileBytes;
use super::{Columns, plain_text};
use crate::diagnostic::ErrorMessage;

/// A few bytes can declare any number of rows.
const MAX_ROWS: usize = 100_000_000;
/// Rows that are decoded at once. The library's own 1,024 would take much memory for long rows.
const BATCH_ROWS: usize = 32;

/// The rows, numbered from 1.
pub fn rows(
    source: &FileBytes,
    columns: &Columns,
) -> Result<impl Iterator<Item = RecordResult> + use<>, ErrorMessage> {
    let file = catching_panics(|| SerializedFileReader::new(source.clone()))?;
    let gold_classes = GoldClasses::of(&file, columns);
    let mut rows = Some(RowIter::from_file_into(Box::new(file)).with_batch_size(BATCH_ROWS));
    Ok((1..).map_while(move |number| {
        let reader = rows.as_mut()?;
        let row = catching_panics(|| match reader.next().transpose()? {
            Some(_) if number > MAX_ROWS => {
                Err(ParquetError::General(format!("it has more than {MAX_ROWS} rows")))
            }
            row => Ok(row.as_ref().map(object)),
        });
        match row {
            Ok(Some(mut fields)) => {
                if let Some(gold_classes) = &gold_classes {
                    gold_classes.spell_out(&mut fields);
                }
                Some(Ok((number, fields)))
            }
            Ok(None) => None,
            Err(problem) => {
                rows = None;
                Some(Err(problem))
            }
        }
    }))
}

fn object(row: &Row) -> Map<String, Value> {
    row.get_column_iter().map(|(name, field)| (name.clone(), value(field))).collect()
}

/// Some writers store text as plain bytes, which the library would give in base64.
fn value(field: &Field) -> Value {
    match field {
        Field::Bytes(bytes) if let Ok(text) = bytes.as_utf8() => text.into(),
        Field::Group(row) => Value::Object(object(row)),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        Field::MapInternal(map) => {
            let entries = map.entries().iter();
            entries.map(|(key, field)| (plain_text(&value(key)), value(field))).collect()
        }
        _ => field.to_json_value(),
    }
}

/// The names of the classes of a gold that Hugging Face's `datasets` stored as a `ClassLabel`. The
/// column holds only their positions, which no model would give as its answer.
struct GoldClasses {
    column: String,
    names: Vec<Value>,
}

impl GoldClasses {
    /// `None` also for a column that is mapped as a position.
    fn of(file: &impl FileReader, columns: &Columns) -> Option<Self> {
        let wanted = match columns.paths_of("answer") {
            [path] => column_name(path),
            _ if columns.maps_gold() => return None,
            _ => "answer".into(),
        };
        let mut pairs = file.metadata().file_metadata().key_value_metadata()?.iter();
        let described = pairs.find(|pair| pair.key == "huggingface")?.value.as_ref()?;
        let described: Value = serde_json::from_str(described).ok()?;
        let mut features = described["info"]["features"].as_object()?.iter();
        let (column, feature) = features.find(|(name, _)| column_name(name) == wanted)?;
        // A column that holds several classes is a list of that feature.
        let mut candidates = [feature, &feature["feature"], &feature[0]].into_iter();
        let class_label = candidates.find(|feature| feature["_type"] == "ClassLabel")?;
        Some(Self { column: column.clone(), names: class_label["names"].as_array()?.clone() })
    }

    fn spell_out(&self, fields: &mut Map<String, Value>) {
        let positions = match fields.get_mut(&self.column) {
            Some(Value::Array(positions)) => positions.as_mut_slice(),
            Some(position) => std::slice::from_mut(position),
            None => return,
        };
        for position in positions.iter_mut().filter(|position| position.is_i64()) {
            // A split whose labels are kept secret has -1.
            let name = position.as_u64().and_then(|index| self.names.get(index as usize));
            *position = name.map(number_if_digits).unwrap_or_default();
        }
    }
}

/// As a number, a name such as "2" is refused where it could also be a choice's position.
fn number_if_digits(name: &Value) -> Value {
    match name.as_str().map(|text| (text, text.parse::<u64>())) {
        Some((text, Ok(number))) if number.to_string() == text => number.into(),
        _ => name.clone(),
    }
}

/// The library's record reader panics on some damaged files.
fn catching_panics<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ErrorMessage> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its columns do not match its schema".to_owned(),
    };
    Err(ErrorMessage::new(format!("this Parquet file cannot be read: {cause}"))
        .help("it may be damaged or only partly downloaded; Snappy, Zstandard and gzip are read"))
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.from(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a part of it lies beyond its end".into()));
        }
        let mut bytes = vec![0; length];
        self.from(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
