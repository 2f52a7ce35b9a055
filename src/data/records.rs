//! A file's records, from any container: JSON, JSON lines, a table or Parquet.

use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::cell::{Cells, RecordResult};
use super::nesting::{Nesting, object_or_list};
use super::source::{FileBytes, TextBuffer};
use super::text::line_breaks;
use super::{Columns, json, parquet, table};
use crate::diagnostic::ErrorMessage;

const GZIP: &[u8] = b"\x1f\x8b";
const MAX_LINES_ABOVE_FENCE: usize = 20;

/// Each record, and the line that it starts on.
pub type RecordStream = Box<dyn Iterator<Item = Result<(usize, Cells), ErrorMessage>>>;

pub struct Container {
    pub records: RecordStream,
    /// Whether it is a table whose cells are separated by `;`.
    pub has_semicolons: bool,
}

/// A file's name without `.gz`.
pub fn plain_name(name: &str) -> &Path {
    let is_gzipped = Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
    Path::new(if is_gzipped { &name[..name.len() - ".gz".len()] } else { name })
}

/// `format` names the container, or else is the file's extension.
pub fn open(
    source: &FileBytes,
    format: Option<&str>,
    columns: &Columns,
) -> Result<Container, ErrorMessage> {
    let named = |objects: Box<dyn Iterator<Item = RecordResult>>, has_semicolons| {
        let name = |object: RecordResult| {
            let (line, fields) = object?;
            Ok((line, Cells::new(fields).map_err(|problem| problem.at(line))?))
        };
        Ok(Container { records: Box::new(objects.map(name)), has_semicolons })
    };
    let nesting = Nesting::new(columns);
    if source.has_at(0, b"PK\x03\x04") || source.has_at(0, b"\xD0\xCF\x11\xE0") {
        let problem = ErrorMessage::new("this is a workbook or an archive, not a text file");
        return Err(problem.help("save the sheet as \"CSV UTF-8\""));
    }
    let is_gzipped = source.has_at(0, GZIP);
    if format == Some("parquet") && is_gzipped {
        return Err(ErrorMessage::new("a Parquet file cannot be read inside `.gz`")
            .help("unpack it with `gunzip`"));
    }
    if format == Some("parquet")
        || source.has_at(0, b"PAR1") && source.has_at(source.length.saturating_sub(4), b"PAR1")
    {
        return named(Box::new(nesting.rows(parquet::rows(source, columns)?)), false);
    }
    let bytes: Box<dyn Read> = if is_gzipped {
        Box::new(MultiGzDecoder::new(source.from(0)))
    } else {
        Box::new(source.from(0))
    };
    let mut text = TextBuffer::new(bytes);
    text.look_ahead(|start| !start.trim().is_empty());
    refuse_code_fence(text.rest())?;
    let is_json = match format {
        _ if text.rest().trim().is_empty() => {
            return Err(text
                .take_error()
                .unwrap_or_else(|| ErrorMessage::new("the file is empty")));
        }
        Some("json" | "jsonl" | "ndjson") => true,
        Some("csv" | "tsv") => false,
        _ => text.rest().trim_start().starts_with(['{', '[']),
    };
    if is_json {
        let start = text.rest().trim_start();
        if start.starts_with(['#', '/']) {
            let line = 1 + line_breaks(&text.rest()[..text.rest().len() - start.len()]);
            let problem = ErrorMessage::new("the file opens with a comment, and JSON has none");
            return Err(problem.at(line).help("remove the comment"));
        }
        return named(Box::new(nesting.rows(json::objects(text, object_or_list))), false);
    }
    let table = table::TableReader::open(text, columns)?;
    let has_semicolons = table.separator == b';';
    named(Box::new(table), has_semicolons)
}

/// A file that was pasted from a chat may still be inside its fence, perhaps below a line of prose.
fn refuse_code_fence(start: &str) -> Result<(), ErrorMessage> {
    // After a quotation mark, a fence could be part of a question.
    let opening = start.split('"').next().unwrap_or(start);
    let mut offset = 0;
    for line in opening.split_inclusive(['\n', '\r']).take(MAX_LINES_ABOVE_FENCE) {
        let language = line.trim().strip_prefix("```");
        if language.is_some_and(|language| language.chars().all(char::is_alphanumeric)) {
            return Err(ErrorMessage::new("the data is inside a Markdown code fence")
                .at(1 + line_breaks(&opening[..offset]))
                .help("remove the two lines with ```, and any text outside them"));
        }
        offset += line.len();
    }
    Ok(())
}
