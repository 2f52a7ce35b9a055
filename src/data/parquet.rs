//! Rows from a Parquet file.

use std::io::{BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length, SerializedFileReader};
use parquet::record::reader::RowIter;
use serde_json::Value;

use super::cell::RecordResult;
use super::source::FileBytes;
use crate::diagnostic::ErrorMessage;

/// A few bytes can declare any number of rows.
const MAX_ROWS: usize = 100_000_000;
/// Rows that are decoded at once. The library's own 1,024 would take much memory for long rows.
const BATCH_ROWS: usize = 32;

/// The rows, numbered from 1.
pub fn rows(
    source: &FileBytes,
) -> Result<impl Iterator<Item = RecordResult> + use<>, ErrorMessage> {
    let file = catching_panics(|| SerializedFileReader::new(source.clone()))?;
    let mut rows = Some(RowIter::from_file_into(Box::new(file)).with_batch_size(BATCH_ROWS));
    Ok((1..).map_while(move |number| {
        let reader = rows.as_mut()?;
        let row = catching_panics(|| match reader.next().transpose()? {
            Some(_) if number > MAX_ROWS => {
                Err(ParquetError::General(format!("it has more than {MAX_ROWS} rows")))
            }
            row => Ok(row.map(|row| row.to_json_value())),
        });
        match row {
            Ok(Some(Value::Object(fields))) => Some(Ok((number, fields))),
            Ok(_) => None,
            Err(problem) => {
                rows = None;
                Some(Err(problem))
            }
        }
    }))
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
