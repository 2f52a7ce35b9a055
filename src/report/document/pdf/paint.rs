//! Writes laid-out pages with krilla.

use std::sync::LazyLock;

use krilla::color::rgb;
use krilla::destination::XyzDestination;
use krilla::geom::{Path, PathBuilder, Point, Transform};
use krilla::metadata::Metadata;
use krilla::outline::{Outline, OutlineNode};
use krilla::page::PageSettings;
use krilla::paint::{Fill, LineJoin, Paint, Stroke, StrokeDash};
use krilla::surface::Surface;
use krilla::text::{Font, GlyphId, KrillaGlyph};

use super::flow::Bookmark;
use crate::report::document::drawing::{Anchor, Drawing, Ink, Position, Primitive, TextStyle};
use crate::report::document::files::RenderError;
use crate::report::document::font::font_file;
use crate::report::document::text::one_line;

/// The corners of the polygon that stands for a small disc.
const DISC_CORNERS: u32 = 16;

/// Regular and bold. Loading one hashes its whole file.
static FONTS: LazyLock<Option<[Font; 2]>> = LazyLock::new(|| {
    let load = |is_bold| Font::new(font_file(is_bold).into(), 0);
    Some([load(false)?, load(true)?])
});

pub fn paint(
    title: &str,
    (width, height): (f64, f64),
    pages: &[Drawing],
    bookmarks: &[Bookmark],
) -> Result<Vec<u8>, RenderError> {
    let fonts =
        FONTS.as_ref().ok_or_else(|| RenderError("the built-in font is unreadable".into()))?;
    let settings = PageSettings::from_wh(width as f32, height as f32).unwrap_or_default();
    let mut pdf = krilla::Document::new();
    for drawing in pages {
        let mut page = pdf.start_page_with(settings.clone());
        let mut surface = page.surface();
        for shape in &drawing.shapes {
            paint_shape(&mut surface, shape, fonts);
        }
    }
    let mut outline = Outline::new();
    for Bookmark { title, page, y } in bookmarks {
        outline.push_child(OutlineNode::new(
            title.clone(),
            XyzDestination::new(*page, point((0.0, *y))),
        ));
    }
    pdf.set_outline(outline);
    pdf.set_metadata(Metadata::new().title(one_line(title)).creator("cider".into()));
    pdf.finish().map_err(|error| RenderError(format!("{error:?}")))
}

fn paint_shape(surface: &mut Surface, shape: &Primitive, fonts: &[Font; 2]) {
    let outline = match shape {
        Primitive::Line { points, ink, width, is_dashed } => {
            surface.set_fill(None);
            surface.set_stroke(Some(Stroke {
                paint: colour(*ink),
                width: *width as f32,
                line_join: LineJoin::Round,
                dash: is_dashed.then(|| StrokeDash { array: vec![3.3, 2.0], offset: 0.0 }),
                ..Stroke::default()
            }));
            path(points.iter().copied())
        }
        Primitive::Polygon { points, ink } => {
            fill_with(surface, *ink);
            path(points.iter().copied())
        }
        Primitive::Disc { centre: (x, y), radius, ink } => {
            fill_with(surface, *ink);
            let angle =
                |corner| f64::from(corner) * std::f64::consts::TAU / f64::from(DISC_CORNERS);
            let angles = (0..DISC_CORNERS).map(angle);
            path(angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin())))
        }
        Primitive::Text { at, text, style, degrees } => {
            let font = fonts[usize::from(style.font.is_bold)].clone();
            return paint_text(surface, *at, text, *style, *degrees, font);
        }
    };
    if let Some(outline) = outline {
        surface.draw_path(&outline);
    }
}

/// A glyph per character, unshaped, so that the text is exactly as wide as it was measured.
fn paint_text(
    surface: &mut Surface,
    at: Position,
    text: &str,
    style: TextStyle,
    degrees: f64,
    font: Font,
) {
    let place = |(start, letter): (usize, char)| {
        let glyph = style.font.glyph(letter);
        let id = GlyphId::new(glyph.id.into());
        let bytes = start..start + letter.len_utf8();
        KrillaGlyph::new(id, glyph.advance as f32, 0.0, 0.0, 0.0, bytes, None)
    };
    let glyphs: Vec<_> = text.char_indices().map(place).collect();
    let shift = match style.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => style.font.width(text) / 2.0,
        Anchor::End => style.font.width(text),
    };
    fill_with(surface, style.ink);
    surface.push_transform(&Transform::from_rotate_at(degrees as f32, at.0 as f32, at.1 as f32));
    surface.draw_glyphs(
        point((at.0 - shift, at.1)),
        &glyphs,
        font,
        text,
        style.font.size as f32,
        false,
    );
    surface.pop();
}

fn fill_with(surface: &mut Surface, ink: Ink) {
    surface.set_stroke(None);
    surface.set_fill(Some(Fill { paint: colour(ink), ..Fill::default() }));
}

fn colour(ink: Ink) -> Paint {
    let [red, green, blue] = ink.rgb();
    rgb::Color::new(red, green, blue).into()
}

fn point((x, y): Position) -> Point {
    Point::from_xy(x as f32, y as f32)
}

fn path(points: impl Iterator<Item = Position>) -> Option<Path> {
    let mut points = points.map(point);
    let first = points.next()?;
    let mut builder = PathBuilder::new();
    builder.move_to(first.x, first.y);
    for next in points {
        builder.line_to(next.x, next.y);
    }
    builder.finish()
}
