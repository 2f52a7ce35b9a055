//! Measuring and wrapping text. The PDF embeds this font; its widths are close to Helvetica's and
//! Arial's, which the SVG asks for, so one layout serves both.

use std::sync::LazyLock;

use ttf_parser::Face;

use super::text::one_line;
use crate::diagnostic::shortened;

/// No label is wider than a page, so measuring stops here.
const MAX_LABEL_CHARS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Font {
    pub size: f64,
    pub is_bold: bool,
}

pub struct Glyph {
    pub id: u16,
    /// As a share of the font's size.
    pub advance: f64,
}

pub fn font_file(is_bold: bool) -> &'static [u8] {
    if is_bold { dejavu::sans_condensed::bold() } else { dejavu::sans_condensed::regular() }
}

static FACES: LazyLock<[Option<Face<'static>>; 2]> =
    LazyLock::new(|| [false, true].map(|is_bold| Face::parse(font_file(is_bold), 0).ok()));

impl Font {
    pub const fn regular(size: f64) -> Self {
        Self { size, is_bold: false }
    }

    pub const fn bold(size: f64) -> Self {
        Self { size, is_bold: true }
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.4
    }

    /// A character that the font lacks gets the replacement mark.
    pub fn glyph(self, letter: char) -> Glyph {
        let found = FACES[usize::from(self.is_bold)].as_ref().and_then(|face| {
            let id = face.glyph_index(letter).or_else(|| face.glyph_index('\u{fffd}'))?;
            let advance = f64::from(face.glyph_hor_advance(id)?) / f64::from(face.units_per_em());
            Some(Glyph { id: id.0, advance })
        });
        found.unwrap_or(Glyph { id: 0, advance: 1.0 })
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|letter| self.glyph(letter).advance).sum::<f64>() * self.size
    }

    pub fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    /// Shortens a text to `width` by cutting out its middle, since long names tend to differ at the
    /// ends.
    pub fn fit(self, text: &str, width: f64) -> String {
        let text = one_line(&shortened(text, MAX_LABEL_CHARS));
        if self.width(&text) <= width {
            return text;
        }
        let half = (width - self.width("…")) / 2.0;
        let start = &text[..self.fitting_bytes(&text, half)];
        let reversed: String = text.chars().rev().collect();
        format!("{start}…{}", &text[text.len() - self.fitting_bytes(&reversed, half)..])
    }

    /// Breaks after a space or an underscore if it can, and anywhere if it must.
    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let text = one_line(text);
        let mut rest = text.trim();
        let mut lines = Vec::new();
        while let Some(first) = rest.chars().next() {
            let mut end = self.fitting_bytes(rest, width).max(first.len_utf8());
            if end < rest.len() && !rest[end..].starts_with(' ') {
                let gap = rest[..end].rfind(' ').or_else(|| rest[..end].rfind(['_', '/', '-']));
                end = gap.map_or(end, |gap| gap + 1);
            }
            lines.push(rest[..end].trim_end().into());
            rest = rest[end..].trim_start();
        }
        lines
    }

    fn fitting_bytes(self, text: &str, width: f64) -> usize {
        // The extra 0.01 allows for rounding, when a text is given exactly its own width.
        let mut remaining = width + 0.01;
        for (index, letter) in text.char_indices() {
            remaining -= self.glyph(letter).advance * self.size;
            if remaining < 0.0 {
                return index;
            }
        }
        text.len()
    }
}
