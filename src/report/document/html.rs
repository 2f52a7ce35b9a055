//! The report as one page that needs no other file.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::table::{DisplayCell, DisplayTable};
use super::text::xml;
use super::{Document, Page, svg, unique_stem};
use crate::record::{Block, Browser, Plot, Table};

const MAX_ROWS: usize = 2000;
/// A longer table scrolls in a box.
const MAX_OPEN_ROWS: usize = 100;
/// A larger file is only named.
const MAX_ATTACHED_BYTES: usize = 1 << 20;

struct HtmlWriter<'a> {
    document: &'a Document,
    files: HashMap<&'a str, &'a [u8]>,
}

/// `files` are those of its tables and plots, by path.
pub fn page(document: &Document, files: &[(String, Vec<u8>)]) -> String {
    let files = files.iter().map(|(path, content)| (&**path, &**content)).collect();
    let writer = HtmlWriter { document, files };
    let mut contents = String::new();
    let mut sections = Vec::new();
    let mut ids = HashSet::new();
    for section in &document.sections {
        let id = unique_stem(&section.title, &mut ids);
        let title = xml(&section.title);
        contents += &format!("<a href=\"#{id}\">{title}</a>\n");
        sections.push(format!("<section id=\"{id}\">\n<h2>{title}</h2>\n"));
        sections.extend(section.blocks.iter().map(|block| writer.block(block)));
        sections.push("</section>\n".into());
    }
    let opening = format!(
        "<header>\n{}</header>\n<nav aria-label=\"Contents\">\n{contents}</nav>\n<main>\n",
        heading(document)
    );
    let mut body = vec![opening.as_str()];
    body.extend(sections.iter().map(String::as_str));
    body.push("</main>\n");
    let style = include_str!("html/report.css");
    let modules = [
        include_str!("html/sample.js"),
        include_str!("html/cells.js"),
        include_str!("html/report.js"),
    ];
    Page { title: &document.title, style, modules: &modules, is_served: false, body: &body }.html()
}

fn heading(document: &Document) -> String {
    let title = xml(&document.title);
    let subtitle = xml(&document.subtitle);
    let mut html = format!("<h1>{title}</h1>\n<p class=\"muted\">{subtitle}</p>\n");
    for notice in &document.notices {
        html += &format!("<p class=\"notice\" role=\"note\">{}</p>\n", xml(notice));
    }
    let mut summary = String::new();
    for (heading, sentences) in &document.summary {
        let lines: String = sentences
            .iter()
            .map(|sentence| format!("<p>{}</p>", with_bold_answer(sentence)))
            .collect();
        summary += &format!("<dt>{}</dt><dd>{lines}</dd>\n", xml(heading));
    }
    if summary.is_empty() {
        html
    } else {
        format!("{html}<dl class=\"summary\">\n{summary}</dl>\n")
    }
}

/// If the text opens with a question, the words from there to a colon are its answer.
fn with_bold_answer(text: &str) -> String {
    let Some((question, rest)) = text.split_once("? ") else { return xml(text) };
    match rest.split_once(": ").filter(|(answer, _)| !answer.contains('.')) {
        Some((answer, reasons)) => {
            format!("{}? <b>{}:</b> {}", xml(question), xml(answer), xml(reasons))
        }
        None => xml(text),
    }
}

impl HtmlWriter<'_> {
    fn block(&self, block: &Block) -> String {
        match block {
            Block::Paragraph(text) => format!("<p>{}</p>\n", xml(text)),
            Block::List(items) => {
                let items: String =
                    items.iter().map(|item| format!("<li>{}</li>\n", xml(item))).collect();
                format!("<ul>\n{items}</ul>\n")
            }
            Block::Table(table) => self.table(table),
            Block::Plot(plot) => self.plot(plot),
            Block::Browser(content) => browser(content),
        }
    }

    /// A download link with the file's content embedded in it.
    fn attachment(&self, text: &str, folder: &str, name: &str) -> String {
        let path = format!("{folder}/{name}");
        match self.files.get(&*path).filter(|content| content.len() <= MAX_ATTACHED_BYTES) {
            Some(content) => format!(
                "<a class=\"file\" download=\"{name}\" \
                 href=\"data:application/octet-stream;base64,{}\">{text}</a>",
                BASE64_STANDARD.encode(content)
            ),
            None => format!("<small>({path}, in the run's directory)</small>"),
        }
    }

    /// The style sheet shows the picture that fits the screen.
    fn plot(&self, plot: &Plot) -> String {
        let methods = &self.document.methods;
        let wide = svg::picture(&plot.title, &plot.wide(methods));
        let narrow = svg::picture(&plot.title, &plot.narrow(methods));
        let place = self.document.cells.iter().position(|cell| *cell == plot.cell);
        let cell = place.map(|place| {
            format!(" data-cell=\"{}\" data-swept=\"{}\"", place + 1, xml(&plot.cell))
        });
        format!(
            "<figure class=\"plot\"{}>\n<figcaption>{}</figcaption>\n{wide}{narrow}{}</figure>\n",
            cell.unwrap_or_default(),
            xml(&methods.label(&plot.title)),
            self.attachment("PDF", "plots", &format!("{}.pdf", plot.name))
        )
    }

    fn table(&self, table: &Table) -> String {
        let csv = self.attachment("CSV", "tables", &format!("{}.csv", table.name));
        let tex = self.attachment("LaTeX", "tables", &format!("{}.tex", table.name));
        let caption = format!("{} {csv} {tex}", xml(&table.caption));
        if table.files_only {
            return format!("<p>{caption}</p>\n");
        }
        let DisplayTable { columns, rows, omission } = table.shown(MAX_ROWS);
        let class = |is_numeric| if is_numeric { " class=\"number\"" } else { "" };
        let (tall, footnote) = if rows.len() > MAX_OPEN_ROWS {
            (" tall", omission.or(Some(format!("{} rows; the table scrolls.", rows.len()))))
        } else {
            ("", None)
        };
        let mut html = format!(
            "<figure>\n<figcaption>{caption}</figcaption>\n<div class=\"scroll{tall}\" \
             tabindex=\"0\"><table class=\"sortable\">\n<thead><tr>"
        );
        for column in &columns {
            let class = class(column.is_numeric);
            let title = xml(&column.heading());
            html += &format!("<th scope=\"col\"{class}><button>{title}</button></th>");
        }
        html += "</tr></thead>\n<tbody>\n";
        for row in &rows {
            html += "<tr>";
            for (DisplayCell { text, interval, number, is_bold }, column) in
                row.iter().zip(&columns)
            {
                let value = number.map(|number| format!(" data-value=\"{number:?}\""));
                let interval =
                    interval.as_ref().map(|interval| format!(" <small>{interval}</small>"));
                let text = if *is_bold { format!("<b>{}</b>", xml(text)) } else { xml(text) };
                let value = value.unwrap_or_default();
                let interval = interval.unwrap_or_default();
                html += &format!("<td{}{value}>{text}{interval}</td>", class(column.is_numeric));
            }
            html += "</tr>\n";
        }
        let footnote = footnote.map(|text| format!("<p class=\"muted\">{text}</p>"));
        html + &format!("</tbody></table></div>{}\n</figure>\n", footnote.unwrap_or_default())
    }
}

/// The transcripts are embedded as JSON, and the script renders only the one that is in view.
fn browser(browser: &Browser) -> String {
    let mut html = String::with_capacity(2 * browser.transcripts.len());
    html += "<div class=\"browser\"><script type=\"application/json\">";
    // With no `<`, nothing in the data can end its element.
    for (position, piece) in browser.transcripts.split('<').enumerate() {
        if position > 0 {
            html += "\\u003c";
        }
        html += piece;
    }
    html + "</script><noscript>Reading the transcripts needs JavaScript.</noscript></div>\n"
}
