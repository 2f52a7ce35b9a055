//! One table, written as its rows come, in Parquet or CSV.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type as SchemaType;
use serde_json::{Value as Json, json};

use crate::data::plain_text;
use crate::diagnostic::{Error, cannot};
use crate::record::OutputFolder;
use crate::report::document::csv_field;

/// Rows wait in memory until they hold about this much.
const GROUP_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum TableFormat {
    Parquet,
    Csv,
}

impl TableFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnType {
    Bool,
    Integer,
    Number,
    /// Anything other than text is written as JSON.
    Text,
}

#[derive(Clone)]
pub struct ColumnHeading {
    pub name: String,
    pub holds: ColumnType,
}

pub type ExportRow = Vec<Json>;

pub struct TableFile {
    path: PathBuf,
    headings: Vec<ColumnHeading>,
    writer: TableWriter,
    waiting: Vec<ExportRow>,
    waiting_bytes: usize,
}

enum TableWriter {
    Parquet(Box<SerializedFileWriter<File>>),
    Csv(BufWriter<File>),
}

impl TableFile {
    pub fn create(
        outputs: &mut OutputFolder,
        name: &str,
        headings: Vec<ColumnHeading>,
        format: TableFormat,
    ) -> Result<Self, Error> {
        let path = outputs.path_of(name);
        let file = outputs.create(name)?;
        let mut waiting = Vec::new();
        let writer = match format {
            TableFormat::Parquet => TableWriter::Parquet(
                parquet_writer(file, &headings).map_err(unwritable(&path))?.into(),
            ),
            TableFormat::Csv => {
                waiting.push(headings.iter().map(|heading| json!(heading.name)).collect());
                TableWriter::Csv(BufWriter::with_capacity(1 << 17, file))
            }
        };
        Ok(Self { path, headings, writer, waiting, waiting_bytes: 0 })
    }

    pub fn add(&mut self, rows: Vec<ExportRow>) -> Result<(), Error> {
        let bytes = |value: &Json| size_of::<Json>() + value.as_str().map_or(0, str::len);
        self.waiting_bytes += rows.iter().flatten().map(bytes).sum::<usize>();
        self.waiting.extend(rows);
        if self.waiting_bytes >= GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    /// Gives the file's path.
    pub fn close(mut self) -> Result<PathBuf, Error> {
        self.flush()?;
        match self.writer {
            TableWriter::Parquet(writer) => {
                writer.close().map(drop).map_err(unwritable(&self.path))?
            }
            TableWriter::Csv(mut file) => file.flush().map_err(cannot("write", &self.path))?,
        }
        Ok(self.path)
    }

    fn flush(&mut self) -> Result<(), Error> {
        let rows = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        if rows.is_empty() {
            return Ok(());
        }
        match &mut self.writer {
            TableWriter::Parquet(writer) => {
                write_group(writer, &self.headings, rows).map_err(unwritable(&self.path))
            }
            TableWriter::Csv(file) => {
                write_csv_rows(file, rows).map_err(cannot("write", &self.path))
            }
        }
    }
}

fn unwritable(path: &Path) -> impl Fn(ParquetError) -> Error {
    move |error| Error::wrong(format!("cannot write {}: {error}", path.display()))
}

fn into_text(value: Json) -> Option<String> {
    match value {
        Json::Null => None,
        Json::String(text) => Some(text),
        other => Some(plain_text(&other)),
    }
}

fn write_csv_rows(file: &mut impl Write, rows: Vec<ExportRow>) -> io::Result<()> {
    for row in rows {
        for (column, value) in row.into_iter().enumerate() {
            let separator = if column == 0 { "" } else { "," };
            write!(file, "{separator}{}", csv_field(&into_text(value).unwrap_or_default()))?;
        }
        writeln!(file)?;
    }
    Ok(())
}

fn parquet_writer(
    file: File,
    headings: &[ColumnHeading],
) -> Result<SerializedFileWriter<File>, ParquetError> {
    let mut fields = Vec::new();
    for ColumnHeading { name, holds } in headings {
        let physical = match holds {
            ColumnType::Bool => PhysicalType::BOOLEAN,
            ColumnType::Integer => PhysicalType::INT64,
            ColumnType::Number => PhysicalType::DOUBLE,
            ColumnType::Text => PhysicalType::BYTE_ARRAY,
        };
        let logical = (*holds == ColumnType::Text).then_some(LogicalType::String);
        let field = SchemaType::primitive_type_builder(name, physical).with_logical_type(logical);
        fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
    }
    let schema = SchemaType::group_type_builder("schema").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    SerializedFileWriter::new(file, schema.into(), properties.into())
}

fn write_group(
    writer: &mut SerializedFileWriter<File>,
    headings: &[ColumnHeading],
    mut rows: Vec<ExportRow>,
) -> Result<(), ParquetError> {
    let mut group = writer.next_row_group()?;
    for (index, heading) in headings.iter().enumerate() {
        let Some(column) = group.next_column()? else { break };
        let values = rows.iter().map(|row| &row[index]);
        match heading.holds {
            ColumnType::Bool => write_column::<BoolType>(column, values.map(Json::as_bool))?,
            ColumnType::Integer => write_column::<Int64Type>(column, values.map(Json::as_i64))?,
            ColumnType::Number => write_column::<DoubleType>(column, values.map(Json::as_f64))?,
            ColumnType::Text => {
                let texts = rows.iter_mut().map(|row| into_text(row[index].take()));
                let bytes = texts.map(|text| Some(text?.into_bytes().into()));
                write_column::<ByteArrayType>(column, bytes)?;
            }
        }
    }
    group.close().map(drop)
}

fn write_column<T: DataType>(
    mut column: SerializedColumnWriter,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<(), ParquetError> {
    let mut present = Vec::new();
    // Parquet's definition levels: 1 where there is a value, and 0 where it is null.
    let mut levels = Vec::new();
    for value in values {
        levels.push(i16::from(value.is_some()));
        present.extend(value);
    }
    column.typed::<T>().write_batch(&present, Some(&levels), None)?;
    column.close()
}
