//! A document as the files of a report.

use std::collections::HashSet;

use rayon::prelude::*;

use super::{Document, html, latex, markdown, pdf, svg};
use crate::record::{Block, Browser, Table, TableCell};

pub const SIMULATED: &str = "simulated";
pub const DESCRIPTIVE: &str = "descriptive";
const MAX_STEM_CHARS: usize = 80;

#[derive(Debug, thiserror::Error)]
#[error("cannot write a PDF: {0}")]
pub struct RenderError(pub(super) String);

impl Document {
    /// Each file's relative path and content. The same document always gives the same bytes.
    pub fn files(&self) -> Result<Vec<(String, Vec<u8>)>, RenderError> {
        let mut document = self.with_safe_names();
        let blocks: Vec<_> = document.sections.iter().flat_map(|section| &section.blocks).collect();
        let parts = blocks.into_par_iter().map(|block| document.files_of(block));
        let mut parts: Vec<_> =
            parts.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        // Labels replace the methods' names only after the CSV files are made, since scripts read
        // those.
        for block in document.sections.iter_mut().flat_map(|section| &mut section.blocks) {
            if let Block::Table(table) | Block::Browser(Browser { excerpt: table, .. }) = block {
                *table = self.methods.labelled(table);
            }
        }
        let (pdf, page) = rayon::join(|| pdf::render(&document), || html::page(&document, &parts));
        let mut files = vec![
            ("report.html".into(), page.into_bytes()),
            ("report.md".into(), markdown::page(&document).into_bytes()),
        ];
        files.append(&mut parts);
        files.push(("report.pdf".into(), pdf?));
        Ok(files)
    }

    fn files_of(&self, block: &Block) -> Result<Vec<(String, Vec<u8>)>, RenderError> {
        Ok(match block {
            Block::Table(table) => {
                let tex = latex::table(&self.methods.labelled(table), &self.notices);
                let csv = self.with_marks(table).csv();
                vec![
                    (format!("tables/{}.csv", table.name), csv.into_bytes()),
                    (format!("tables/{}.tex", table.name), tex.into_bytes()),
                ]
            }
            Block::Plot(plot) => {
                // A plot's file may be shared without its report, so it repeats the notices.
                let mut plot = plot.clone();
                plot.note = format!("{} {}", plot.note, self.notices.join(" ")).trim().into();
                let picture = svg::picture(&plot.title, &plot.wide(&self.methods));
                // The PDF has no title to name its cell.
                if !plot.cell.is_empty() {
                    plot.note = format!("{}. {}", plot.cell, plot.note).trim().into();
                }
                let figure = pdf::figure(&plot.title, plot.narrow(&self.methods))?;
                vec![
                    (format!("plots/{}.svg", plot.name), picture.into_bytes()),
                    (format!("plots/{}.pdf", plot.name), figure),
                ]
            }
            Block::Paragraph(_) | Block::List(_) | Block::Browser(_) => Vec::new(),
        })
    }

    /// With a column for each notice that a reader of its CSV file must not miss.
    fn with_marks(&self, table: &Table) -> Table {
        let is_inference =
            |cell: &TableCell| matches!(cell, TableCell::Estimate(_) | TableCell::PValue(_));
        let is_descriptive = self.sequential_tables.as_ref().is_some_and(|sequential| {
            !sequential.contains(&table.name) && table.rows.iter().flatten().any(is_inference)
        });
        let mut table = table.clone();
        for (mark, applies) in [(SIMULATED, self.is_simulated), (DESCRIPTIVE, is_descriptive)] {
            if !applies {
                continue;
            }
            for row in &mut table.rows {
                row.resize(table.columns.len(), TableCell::Empty);
                row.push("true".into());
            }
            table.columns.push(mark.into());
        }
        table
    }

    /// Gives every table and plot a safe, unique name. The renderers put names in paths, links and
    /// labels without escaping them.
    fn with_safe_names(&self) -> Self {
        let mut document = self.clone();
        let mut tables = HashSet::new();
        let mut plots = HashSet::new();
        for block in document.sections.iter_mut().flat_map(|section| &mut section.blocks) {
            match block {
                Block::Table(table) => table.name = unique_stem(&table.name, &mut tables),
                Block::Plot(plot) => plot.name = unique_stem(&plot.name, &mut plots),
                Block::Paragraph(_) | Block::List(_) | Block::Browser(_) => {}
            }
        }
        document
    }
}

/// A safe file name that is not yet in `taken`. It is in lower case, because some file systems do
/// not tell cases apart.
pub fn unique_stem(name: &str, taken: &mut HashSet<String>) -> String {
    let safe = |letter: char| match letter {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '-' => letter.to_ascii_lowercase(),
        _ => '_',
    };
    let stem: String = name.chars().take(MAX_STEM_CHARS).map(safe).collect();
    let stem = match stem.trim_matches(['_', '-']) {
        "" => "unnamed",
        trimmed => trimmed,
    };
    let mut candidate = stem.to_owned();
    let mut copy = 1;
    while !taken.insert(candidate.clone()) {
        copy += 1;
        candidate = format!("{stem}_{copy}");
    }
    candidate
}
