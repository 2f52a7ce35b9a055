//! Reads the CSV files in which formats 1 and 2 stored their figures.

use crate::data::plain_text;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use crate::diagnostic::Error;
use crate::record::{AGGREGATE, CellSetup, Estimate, Setup, Table, TableCell, damaged, files};
use crate::stats::are_close;

pub struct StoredTables {
    pub aggregate: CsvTable,
    /// Those of `tables/`, by their stems. A bundle has none.
    pub others: BTreeMap<String, CsvTable>,
}

pub struct CsvTable {
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct CsvRow<'a> {
    titles: &'a [String],
    fields: &'a [String],
}

/// Each key is one that [`row_key`] gives.
pub type RowsByKey<'a> = HashMap<Vec<String>, CsvRow<'a>>;

impl StoredTables {
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let read = |path: &Path| {
            CsvTable::parse(&files::read(path)?).map_err(|error| damaged(path, error))
        };
        let mut others = BTreeMap::new();
        for entry in fs::read_dir(directory.join("tables")).into_iter().flatten().flatten() {
            if let Some(stem) = entry.file_name().to_string_lossy().strip_suffix(".csv") {
                others.insert(stem.to_owned(), read(&entry.path())?);
            }
        }
        Ok(Self { aggregate: read(&directory.join(AGGREGATE))?, others })
    }

    pub fn get(&self, name: &str) -> Option<&CsvTable> {
        self.others.get(name)
    }

    /// Each result counts twice in the aggregate: for its dataset, and for all.
    pub fn result_count(&self) -> usize {
        let counts = self.aggregate.rows().flat_map(|row| [row.count("n"), row.count("failed")]);
        counts.flatten().fold(0, usize::saturating_add) / 2
    }
}

impl CsvTable {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        if !bytes.ends_with(b"\n") {
            return Err("it is cut short".into());
        }
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(bytes);
        let mut rows = Vec::new();
        for record in reader.records() {
            rows.push(record.map_err(|error| error.to_string())?.iter().map(unguarded).collect());
        }
        let mut rows = rows.into_iter();
        Ok(Self { titles: rows.next().unwrap_or_default(), rows: rows.collect() })
    }

    pub fn rows(&self) -> impl Iterator<Item = CsvRow<'_>> {
        self.rows.iter().map(|fields| CsvRow { titles: &self.titles, fields })
    }

    /// By the swept values of `setup`'s params, and then the texts in these columns.
    pub fn rows_by_key(&self, setup: &Setup, columns: &[&str]) -> RowsByKey<'_> {
        let key_of = |row: CsvRow| {
            let params = setup.first_cell().params.keys();
            let swept = params.map(|name| row.text(&format!("param_{name}")).or(row.text(name)));
            swept
                .chain(columns.iter().map(|column| row.text(column)))
                .map(|text| text.unwrap_or_default().to_owned())
                .collect()
        };
        self.rows().map(|row| (key_of(row), row)).collect()
    }

    /// The titles, without those of an interval's two ends.
    pub fn figure_titles(&self) -> impl Iterator<Item = &str> {
        let is_an_end = |title: &str| {
            let stem = title.strip_suffix("_low").or(title.strip_suffix("_high"));
            stem.is_some_and(|stem| self.has_interval(stem))
        };
        self.titles.iter().map(String::as_str).filter(move |title| !is_an_end(title))
    }

    fn has_interval(&self, title: &str) -> bool {
        ["", "_low", "_high"].iter().all(|end| self.titles.contains(&format!("{title}{end}")))
    }

    /// Whether it has all that `other` has, but for rounding.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same = |own: CsvRow, others: CsvRow, title: &str| match (
            own.number(title),
            others.number(title),
        ) {
            (Some(own), Some(others)) => are_close(own, others),
            _ => own.text(title) == others.text(title),
        };
        let rows_agree =
            |(own, others)| other.titles.iter().all(|title| is_same(own, others, title));
        self.rows.len() == other.rows.len() && self.rows().zip(other.rows()).all(rows_agree)
    }

    pub fn to_table(&self, name: &str, caption: &str) -> Table {
        let mut table = Table::new(name, caption, self.figure_titles());
        for row in self.rows() {
            let cell = |title| {
                if self.has_interval(title) { row.estimate(title).into() } else { row.cell(title) }
            };
            table.rows.push(self.figure_titles().map(cell).collect());
        }
        table
    }
}

/// The key of a row in [`CsvTable::rows_by_key`].
pub fn row_key(cell: &CellSetup, texts: &[&str]) -> Vec<String> {
    cell.params.values().map(plain_text).chain(texts.iter().map(|text| text.to_string())).collect()
}

/// Without the apostrophe that kept a spreadsheet from taking it for a formula.
fn unguarded(field: &str) -> String {
    let guarded =
        field.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@', '\t', '\r']));
    guarded.unwrap_or(field).to_owned()
}

impl<'a> CsvRow<'a> {
    pub fn has(self, title: &str) -> bool {
        self.titles.iter().any(|known| known == title)
    }

    /// `None` if it is empty, or there is no such column.
    pub fn text(self, title: &str) -> Option<&'a str> {
        let column = self.titles.iter().position(|known| known == title)?;
        Some(self.fields.get(column)?.as_str()).filter(|text| !text.is_empty())
    }

    pub fn number(self, title: &str) -> Option<f64> {
        self.text(title)?.parse().ok()
    }

    pub fn count(self, title: &str) -> Option<usize> {
        self.text(title)?.parse().ok()
    }

    /// Not a number if there is none.
    pub fn estimate(self, title: &str) -> Estimate {
        Estimate {
            value: self.number(title).unwrap_or(f64::NAN),
            low: self.number(&format!("{title}_low")),
            high: self.number(&format!("{title}_high")),
        }
    }

    fn cell(self, title: &str) -> TableCell {
        let Some(text) = self.text(title) else { return TableCell::Empty };
        let is_p_value = title.split('_').any(|word| word == "p");
        match (text.parse::<i64>(), text.parse::<f64>()) {
            (Ok(integer), _) if integer.to_string() == text => TableCell::Integer(integer),
            (Err(_), Ok(number)) if number.is_finite() && is_p_value => TableCell::PValue(number),
            (Err(_), Ok(number)) if number.is_finite() => TableCell::Number(number),
            _ => text.into(),
        }
    }
}
