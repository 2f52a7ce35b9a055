//! The report as GitHub-flavoured Markdown.

use super::Document;
use super::text::one_line;
use crate::record::{Block, Browser, Table};

const MAX_ROWS: usize = 200;

pub fn page(document: &Document) -> String {
    let mut parts = vec![format!("# {}", escape(&document.title)), paragraph(&document.subtitle)];
    parts.extend(document.notices.iter().map(|notice| format!("> **{}**", escape(notice))));
    for (heading, sentences) in &document.summary {
        let lines: Vec<_> = sentences.iter().map(|sentence| paragraph(sentence)).collect();
        parts.push(format!("**{}:** {}", escape(heading), lines.join("  \n")));
    }
    for section in &document.sections {
        parts.push(format!("## {}", escape(&section.title)));
        parts.extend(section.blocks.iter().map(block));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(text) => paragraph(text),
        Block::List(items) => {
            items.iter().map(|item| format!("- {}", paragraph(item))).collect::<Vec<_>>().join("\n")
        }
        Block::Table(table) => {
            let caption = paragraph(&table.caption);
            let name = &table.name;
            let caption =
                format!("{caption} ([CSV](tables/{name}.csv), [LaTeX](tables/{name}.tex))");
            if table.files_only { caption } else { format!("{caption}\n\n{}", grid(table)) }
        }
        Block::Plot(plot) => format!("![{}](plots/{}.svg)", escape(&plot.title), plot.name),
        Block::Browser(Browser { excerpt, .. }) if excerpt.rows.is_empty() => {
            paragraph(&excerpt.caption)
        }
        Block::Browser(Browser { excerpt, .. }) => {
            format!("{}\n\n{}", paragraph(&excerpt.caption), grid(excerpt))
        }
    }
}

fn grid(table: &Table) -> String {
    let shown = table.shown(MAX_ROWS);
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = |is_numeric| String::from(if is_numeric { "--:" } else { ":--" });
    let mut lines = vec![
        line(shown.columns.iter().map(|column| escape(&column.heading())).collect()),
        line(shown.columns.iter().map(|column| rule(column.is_numeric)).collect()),
    ];
    for row in &shown.rows {
        let cells = row.iter().map(|cell| {
            let stars = if cell.is_bold { "**" } else { "" };
            let interval = cell.interval.as_ref().map(|interval| format!(" {interval}"));
            format!("{stars}{}{stars}{}", escape(&cell.text), interval.unwrap_or_default())
        });
        lines.push(line(cells.collect()));
    }
    if let Some(omission) = shown.omission {
        lines.push(format!("\n{omission}"));
    }
    lines.join("\n")
}

/// Escapes the text, and also whatever would start a list or a rule at the beginning of a line.
pub(super) fn paragraph(text: &str) -> String {
    let mut text = escape(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &text[digits..];
    let starts_list = digits > 0 && (rest.starts_with(". ") || rest.starts_with(") "));
    if starts_list || text.starts_with(['-', '+', '=']) {
        text.insert(digits, '\\');
    }
    text
}

pub(super) fn escape(text: &str) -> String {
    let letters: Vec<char> = one_line(text).trim().chars().collect();
    let mut escaped = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let (before, after) = letters.split_at(index);
        let in_word =
            |neighbour: Option<&char>| neighbour.is_some_and(|letter| letter.is_alphanumeric());
        match letter {
            // Inside a word an underscore means nothing, and names stay searchable.
            '_' if in_word(before.last()) && in_word(after.get(1)) => {}
            '<' => {
                escaped.push_str("&lt;");
                continue;
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '#' | '~' | '&' | '$' => {
                escaped.push('\\')
            }
            // A bare address would become a link.
            ':' if after.starts_with(&[':', '/', '/']) => escaped.push('\\'),
            '.' if before.ends_with(&['w'; 3]) => escaped.push('\\'),
            _ => {}
        }
        escaped.push(letter);
    }
    escaped
}
