//! The report as a PDF: laid out as one drawing per page, then painted.

mod flow;
mod paint;
mod table;

use super::drawing::{Anchor, Drawing, Ink, TextStyle};
use super::files::RenderError;
use super::font::Font;
use super::{Document, Methods};
use crate::record::Block;
use flow::{MARGIN, PAGE_HEIGHT, PAGE_WIDTH, PageFlow, TEXT_WIDTH};

const TITLE: TextStyle = TextStyle::new(Font::bold(20.0), Ink::Text);
const HEADING: TextStyle = TextStyle::new(Font::bold(13.0), Ink::Text);
const BODY: TextStyle = TextStyle::new(Font::regular(9.5), Ink::Text);
const SUBTITLE: TextStyle = TextStyle::new(BODY.font, Ink::Muted);
const NOTE: TextStyle = TextStyle::new(Font::regular(7.5), Ink::Muted);
const NOTICE: TextStyle = TextStyle::new(Font::bold(9.5), Ink::Rgb([0x6b, 0x43, 0x00]));
const NOTICE_PAPER: Ink = Ink::Rgb([0xff, 0xf2, 0xd2]);
/// 3.25 inches.
const COLUMN_WIDTH: f64 = 234.0;

pub fn render(document: &Document) -> Result<Vec<u8>, RenderError> {
    let mut flow = PageFlow::default();
    flow.paragraph(&document.title, TITLE);
    flow.paragraph(&document.subtitle, SUBTITLE);
    for notice in &document.notices {
        let mut banner = Drawing { height: 6.0, ..Drawing::default() };
        let lines = NOTICE.font.wrap(notice, TEXT_WIDTH - 20.0);
        let height = lines.len() as f64 * NOTICE.font.line_height() + 12.0;
        banner.rectangle((0.0, 0.0), TEXT_WIDTH, height, NOTICE_PAPER);
        flow::write_lines(&mut banner, 10.0, lines, NOTICE);
        banner.height = height;
        flow.add(banner);
        flow.skip(6.0);
    }
    for (heading, sentences) in &document.summary {
        for (place, sentence) in sentences.iter().enumerate() {
            let opening = if place == 0 { format!("{heading}: ") } else { String::new() };
            flow.paragraph(&(opening + sentence), BODY);
        }
    }
    for section in &document.sections {
        flow.heading(&section.title, HEADING);
        let mut blocks = &section.blocks[..];
        if let [Block::Paragraph(introduction), rest @ ..] = blocks
            && !rest.is_empty()
        {
            flow.introduction(introduction, BODY);
            blocks = rest;
        }
        for block in blocks {
            lay_out(&mut flow, block, &document.methods);
        }
    }
    let (mut pages, bookmarks) = flow.finish();
    add_footers(&mut pages, document);
    paint::paint(&document.title, (PAGE_WIDTH, PAGE_HEIGHT), &pages, &bookmarks)
}

/// A picture alone, as wide as a column of a paper.
pub fn figure(title: &str, picture: Drawing) -> Result<Vec<u8>, RenderError> {
    let scale = COLUMN_WIDTH / picture.width;
    let mut page = Drawing::default();
    let size = (COLUMN_WIDTH, picture.height * scale);
    page.place(picture, (0.0, 0.0), scale);
    paint::paint(title, size, &[page], &[])
}

fn lay_out(flow: &mut PageFlow, block: &Block, methods: &Methods) {
    match block {
        Block::Paragraph(text) => flow.paragraph(text, BODY),
        Block::List(items) => {
            for item in items {
                flow.list_item(item, BODY);
            }
        }
        Block::Table(table) if table.files_only => {
            flow.paragraph(&format!("{} (tables/{}.csv)", table.caption, table.name), SUBTITLE);
        }
        Block::Table(table) => table::lay_out(flow, table),
        Block::Plot(plot) => flow.picture(plot.wide(methods)),
        Block::Browser(browser) => table::lay_out(flow, &browser.excerpt),
    }
}

/// The notices are repeated, since a page may be printed alone.
fn add_footers(pages: &mut [Drawing], document: &Document) {
    let parts: Vec<_> = [&document.title].into_iter().chain(&document.notices).cloned().collect();
    let footer = NOTE.font.fit(&parts.join("  ·  "), TEXT_WIDTH - 50.0);
    let count = pages.len();
    let y = PAGE_HEIGHT - MARGIN / 2.0 - 4.0;
    for (index, page) in pages.iter_mut().enumerate() {
        page.text((MARGIN, y), &footer, NOTE);
        let number = format!("{} / {count}", index + 1);
        page.text((PAGE_WIDTH - MARGIN, y), number, NOTE.anchored(Anchor::End));
    }
}
