//! A report as plain data, and its renderings: HTML, Markdown, PDF, SVG, CSV and LaTeX. Knows
//! nothing of runs, never touches the disk or the clock, and never lets text become markup.

mod content;
mod csv;
mod drawing;
mod files;
mod font;
mod grid;
mod html;
mod latex;
mod markdown;
mod methods;
mod number;
mod page;
mod pdf;
mod plain_titles;
mod plot;
mod records;
mod svg;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod words;

pub use content::Document;
pub use csv::csv_field;
pub use files::{DESCRIPTIVE, SIMULATED, unique_stem};
pub use grid::{Grid, GridCell, GridColumn, Rounding};
pub use methods::{DescribedMethod, METHOD_COLUMNS, Methods};
pub use page::Page;
pub use terminal::sentences_in_lines;
pub use words::{MAX_NAMED, changes_sentence, dollars, figures_sentence, in_words};
