//! Tables as LaTeX, for `\input` into a paper.

use super::table::{DisplayCell, DisplayTable};
use super::text::replacing;
use crate::record::Table;

const MAX_ROWS: usize = 2000;
/// What fits on a page, and on a line of one column of two.
const PAGE_ROWS: usize = 45;
const COLUMN_CHARS: usize = 70;

/// The table's name must already be safe, since it becomes the label.
pub fn table(table: &Table, notices: &[String]) -> String {
    let shown = table.shown(MAX_ROWS);
    let sentences = [&table.caption].into_iter().chain(notices).chain(&shown.omission);
    let caption = sentences.map(|sentence| escape(sentence)).collect::<Vec<_>>().join(" ");
    let caption = format!("\\caption{{{caption}}}\\label{{tab:{}}}", table.name);
    let alignment: String =
        shown.columns.iter().map(|column| if column.is_numeric { 'r' } else { 'l' }).collect();
    let titles =
        line(shown.columns.iter().map(|column| escape(&column.heading().replace('_', " "))));
    let head = format!("\\toprule\n{titles}\\midrule\n");
    let body: String = shown.rows.iter().map(|row| line(row.iter().map(cell))).collect();
    if shown.rows.len() > PAGE_ROWS {
        return format!(
            "% Needs \\usepackage{{booktabs,longtable}}\n{{\\scriptsize\n\
             \\begin{{longtable}}{{{alignment}}}\n{caption} \\\\\n{head}\\endfirsthead\n\
             {head}\\endhead\n{body}\\bottomrule\n\\end{{longtable}}}}\n"
        );
    }
    let tabular =
        format!("\\begin{{tabular}}{{{alignment}}}\n{head}{body}\\bottomrule\n\\end{{tabular}}");
    let float = if width_in_chars(&shown) > COLUMN_CHARS { "table*" } else { "table" };
    // This scales a wide table down to the line's width, and leaves a narrow one as it is.
    let width = "\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi";
    format!(
        "% Needs \\usepackage{{booktabs,graphicx}}\n\\begin{{{float}}}\n\\centering\\small\n\
         {caption}\n\\resizebox{{{width}}}{{!}}{{%\n{tabular}}}\n\\end{{{float}}}\n"
    )
}

fn width_in_chars(shown: &DisplayTable) -> usize {
    let width_of = |index: usize, title: &str| {
        let cells = shown.rows.iter().filter_map(|row| row.get(index));
        cells.map(|cell| cell.joined().len()).fold(title.len(), usize::max) + 2
    };
    shown.columns.iter().enumerate().map(|(index, column)| width_of(index, &column.title)).sum()
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(" & ") + " \\\\\n"
}

fn cell(cell: &DisplayCell) -> String {
    let figure = |text: &str| escape(text).replace('-', "$-$");
    let text = if cell.number.is_some() { figure(&cell.text) } else { escape(&cell.text) };
    let text = if cell.is_bold { format!("\\textbf{{{text}}}") } else { text };
    match &cell.interval {
        Some(interval) => format!("{text} {{\\scriptsize {}}}", figure(interval)),
        None => text,
    }
}

fn escape(text: &str) -> String {
    replacing(text, |letter| {
        Some(match letter {
            '\\' => "\\textbackslash{}",
            '{' => "\\{",
            '}' => "\\}",
            '$' => "\\$",
            '&' => "\\&",
            '#' => "\\#",
            '%' => "\\%",
            '_' => "\\_",
            '^' => "\\textasciicircum{}",
            '~' => "\\textasciitilde{}",
            '<' => "\\textless{}",
            '>' => "\\textgreater{}",
            '|' => "\\textbar{}",
            // At the start of a row, these would be read as arguments of the `\\` before it.
            '[' => "{[}",
            '*' => "{*}",
            '–' => "--",
            // pdfLaTeX knows these only in mathematics.
            '−' => "$-$",
            '≤' => "$\\leq$",
            '≥' => "$\\geq$",
            '≈' => "$\\approx$",
            '↑' => "$\\uparrow$",
            '↓' => "$\\downarrow$",
            'α' => "$\\alpha$",
            'Δ' => "$\\Delta$",
            _ => return None,
        })
    })
}
