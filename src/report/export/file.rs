//! One table, written as its rows come, in Parquet or CSV.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::Value as Json;

use crate::diagnostic::{Error, cannot};
use crate::record::files::Draft;
use crate::record::scratch::uninterrupted;
use crate::report::document::csv_field;

/// Rows wait in memory until they hold about this much.
const GROUP_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Parquet,
    Csv,
}

impl Format {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Integer,
    Number,
    /// Anything else than text is written as JSON.
    Text,
}

#[derive(Clone)]
pub struct Head {
    pub name: String,
    pub kind: Kind,
}

pub type Row = Vec<Json>;

pub struct TableFile {
    path: PathBuf,
    draft: Draft,
    heads: Vec<Head>,
    writer: Writer,
    waiting: Vec<Row>,
    waiting_bytes: usize,
}

enum Writer {
    Parquet(Box<SerializedFileWriter<File>>),
    Csv(BufWriter<File>),
}

impl TableFile {
    pub fn create(path: &Path, heads: Vec<Head>, format: Format) -> Result<Self, Error> {
        let (draft, file) = Draft::of(path).map_err(cannot("write", path))?;
        let (writer, waiting) = match format {
            Format::Parquet => {
                let writer = parquet_writer(file, &heads).map_err(unwritable(path))?;
                (Writer::Parquet(writer.into()), Vec::new())
            }
            Format::Csv => {
                let names = heads.iter().map(|head| head.name.clone().into()).collect();
                (Writer::Csv(BufWriter::new(file)), vec![names])
            }
        };
        Ok(Self { path: path.into(), draft, heads, writer, waiting, waiting_bytes: 0 })
    }

    pub fn add(&mut self, rows: Vec<Row>) -> Result<(), Error> {
        let bytes = |value: &Json| size_of::<Json>() + value.as_str().map_or(0, str::len);
        self.waiting_bytes += rows.iter().flatten().map(bytes).sum::<usize>();
        self.waiting.extend(rows);
        if self.waiting_bytes >= GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    /// Puts all in place together, so that Ctrl-C cannot leave tables of two runs side by side.
    pub fn finish_all(files: Vec<Self>) -> Result<(), Error> {
        let closed: Vec<_> = files.into_iter().map(Self::close).collect::<Result<_, _>>()?;
        let put_in_place =
            |(draft, path): &(Draft, PathBuf)| draft.put_in_place().map_err(cannot("write", path));
        uninterrupted(|| closed.iter().try_for_each(put_in_place))
    }

    fn close(mut self) -> Result<(Draft, PathBuf), Error> {
        self.flush()?;
        match self.writer {
            Writer::Parquet(writer) => writer.close().map(drop).map_err(unwritable(&self.path))?,
            Writer::Csv(mut file) => file.flush().map_err(cannot("write", &self.path))?,
        }
        Ok((self.draft, self.path))
    }

    fn flush(&mut self) -> Result<(), Error> {
        let rows = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        match &mut self.writer {
            _ if rows.is_empty() => Ok(()),
            Writer::Parquet(writer) => {
                write_group(writer, &self.heads, &rows).map_err(unwritable(&self.path))
            }
            Writer::Csv(file) => rows
                .iter()
                .try_for_each(|row| writeln!(file, "{}", csv_line(row)))
                .map_err(cannot("write", &self.path)),
        }
    }
}

fn unwritable(path: &Path) -> impl Fn(ParquetError) -> Error {
    move |error| Error::wrong(format!("cannot write {}: {error}", path.display()))
}

fn as_text(value: &Json) -> Option<String> {
    match value {
        Json::Null => None,
        Json::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn csv_line(row: &Row) -> String {
    let field = |value| csv_field(&as_text(value).unwrap_or_default());
    row.iter().map(field).collect::<Vec<_>>().join(",")
}

fn parquet_writer(file: File, heads: &[Head]) -> Result<SerializedFileWriter<File>, ParquetError> {
    let field = |Head { name, kind }: &Head| {
        let (physical, logical) = match kind {
            Kind::Bool => (Physical::BOOLEAN, None),
            Kind::Integer => (Physical::INT64, None),
            Kind::Number => (Physical::DOUBLE, None),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    };
    let fields = heads.iter().map(field).collect::<Result<_, _>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    SerializedFileWriter::new(file, schema.into(), properties.into())
}

fn write_group(
    writer: &mut SerializedFileWriter<File>,
    heads: &[Head],
    rows: &[Row],
) -> Result<(), ParquetError> {
    let mut group = writer.next_row_group()?;
    for (index, head) in heads.iter().enumerate() {
        let Some(column) = group.next_column()? else { break };
        let values = rows.iter().map(|row| &row[index]);
        match head.kind {
            Kind::Bool => write_column::<BoolType>(column, values.map(Json::as_bool)),
            Kind::Integer => write_column::<Int64Type>(column, values.map(Json::as_i64)),
            Kind::Number => write_column::<DoubleType>(column, values.map(Json::as_f64)),
            Kind::Text => {
                let bytes = |value| Some(as_text(value)?.into_bytes().into());
                write_column::<ByteArrayType>(column, values.map(bytes))
            }
        }?;
    }
    group.close().map(drop)
}

fn write_column<T: DataType>(
    mut column: SerializedColumnWriter,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<(), ParquetError> {
    let (mut present, mut levels) = (Vec::new(), Vec::new());
    for value in values {
        levels.push(i16::from(value.is_some()));
        present.extend(value);
    }
    column.typed::<T>().write_batch(&present, Some(&levels), None)?;
    column.close()
}
