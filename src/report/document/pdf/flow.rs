//! Stacks strips of content down A4 pages. Lengths are in points.

use crate::report::document::drawing::{Drawing, Ink, TextStyle};
use crate::report::document::text::one_line;

pub const PAGE_WIDTH: f64 = 595.0;
pub const PAGE_HEIGHT: f64 = 842.0;
pub const MARGIN: f64 = 50.0;
pub const TEXT_WIDTH: f64 = PAGE_WIDTH - 2.0 * MARGIN;
const TEXT_HEIGHT: f64 = PAGE_HEIGHT - 2.0 * MARGIN;
const MAX_INTRODUCTION_LINES: usize = 8;
const MAX_PICTURE_HEIGHT: f64 = TEXT_HEIGHT - 60.0;

pub struct Bookmark {
    pub title: String,
    pub page: usize,
    pub y: f64,
}

#[derive(Default)]
pub struct PageFlow {
    finished: Vec<Drawing>,
    /// Its height is how much of the text area is filled.
    page: Drawing,
    /// A heading is held back until what follows it is placed, so that it never ends a page.
    heading: Option<(String, Drawing)>,
    bookmarks: Vec<Bookmark>,
}

impl PageFlow {
    pub fn heading(&mut self, title: &str, style: TextStyle) {
        self.make_room(0.0);
        let mut strip = Drawing::default();
        write_lines(&mut strip, 0.0, style.font.wrap(title, TEXT_WIDTH), style);
        strip.line((0.0, strip.height + 2.0), (TEXT_WIDTH, strip.height + 2.0), Ink::Grid, 0.8);
        strip.height += 10.0;
        self.skip(12.0);
        self.heading = Some((one_line(title), strip));
    }

    /// A paragraph that stays with the heading, if it is short enough to.
    pub fn introduction(&mut self, text: &str, style: TextStyle) {
        let lines = style.font.wrap(text, TEXT_WIDTH);
        match &mut self.heading {
            Some((_, strip)) if lines.len() <= MAX_INTRODUCTION_LINES => {
                write_lines(strip, 0.0, lines, style);
                strip.height += 6.0;
            }
            _ => self.paragraph(text, style),
        }
    }

    pub fn paragraph(&mut self, text: &str, style: TextStyle) {
        self.indented(text, style, 0.0);
        self.skip(6.0);
    }

    pub fn list_item(&mut self, text: &str, style: TextStyle) {
        self.make_room(style.font.line_height());
        let middle = MARGIN + self.page.height + style.font.line_height() / 2.0;
        self.page.disc((MARGIN + 5.0, middle), 1.4, Ink::Muted);
        self.indented(text, style, 14.0);
        self.skip(3.0);
    }

    fn indented(&mut self, text: &str, style: TextStyle, indent: f64) {
        for line in style.font.wrap(text, TEXT_WIDTH - indent) {
            let mut strip = Drawing::default();
            write_lines(&mut strip, indent, vec![line], style);
            self.add(strip);
        }
    }

    pub fn picture(&mut self, picture: Drawing) {
        let scale = (TEXT_WIDTH / picture.width).min(MAX_PICTURE_HEIGHT / picture.height);
        let mut strip = Drawing { height: picture.height * scale, ..Drawing::default() };
        strip.place(picture, (0.0, 0.0), scale);
        self.add(strip);
        self.skip(8.0);
    }

    pub fn add(&mut self, strip: Drawing) {
        self.make_room(strip.height);
        self.put(strip);
    }

    pub fn skip(&mut self, height: f64) {
        self.page.height += height;
    }

    /// Makes sure that `height` fits below what is there, and tells whether that took a new page.
    pub fn make_room(&mut self, height: f64) -> bool {
        let heading = self.heading.take();
        let needed = height + heading.as_ref().map_or(0.0, |(_, strip)| strip.height);
        let is_full = self.page.height + needed > TEXT_HEIGHT && !self.page.shapes.is_empty();
        if is_full {
            self.finished.push(std::mem::take(&mut self.page));
        }
        if let Some((title, strip)) = heading {
            let page = self.finished.len();
            let y = MARGIN + self.page.height;
            self.bookmarks.push(Bookmark { title, page, y });
            self.put(strip);
        }
        is_full
    }

    fn put(&mut self, strip: Drawing) {
        let top = MARGIN + self.page.height;
        self.page.height += strip.height;
        self.page.place(strip, (MARGIN, top), 1.0);
    }

    pub fn finish(mut self) -> (Vec<Drawing>, Vec<Bookmark>) {
        if self.heading.is_some() {
            self.make_room(0.0);
        }
        self.finished.push(self.page);
        (self.finished, self.bookmarks)
    }
}

/// Writes lines at the foot of a strip, which grows to hold them.
pub fn write_lines(strip: &mut Drawing, x: f64, lines: Vec<String>, style: TextStyle) {
    for line in lines {
        strip.text((x, strip.height + style.font.line_height() / 2.0), line, style);
        strip.height += style.font.line_height();
    }
}
