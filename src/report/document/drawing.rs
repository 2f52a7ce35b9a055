//! The few shapes that plots and PDF pages are made of. The origin is at the top left.

use super::font::Font;

pub type Position = (f64, f64);

#[derive(Debug, Clone, Default)]
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub shapes: Vec<Primitive>,
}

#[derive(Debug, Clone)]
pub enum Primitive {
    Line {
        points: Vec<Position>,
        ink: Ink,
        width: f64,
        is_dashed: bool,
    },
    Polygon {
        points: Vec<Position>,
        ink: Ink,
    },
    Disc {
        centre: Position,
        radius: f64,
        ink: Ink,
    },
    /// `at` is on the baseline; `degrees` turns the text clockwise about it.
    Text {
        at: Position,
        text: String,
        style: TextStyle,
        degrees: f64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct TextStyle {
    pub font: Font,
    pub ink: Ink,
    pub anchor: Anchor,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// The named inks follow the page into dark mode.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ink {
    Text,
    Muted,
    Grid,
    Paper,
    Rgb([u8; 3]),
}

impl Ink {
    pub fn rgb(self) -> [u8; 3] {
        match self {
            Self::Text => [0x1c, 0x23, 0x30],
            Self::Muted => [0x62, 0x6c, 0x7c],
            Self::Grid => [0xe2, 0xe6, 0xec],
            Self::Paper => [0xff; 3],
            Self::Rgb(rgb) => rgb,
        }
    }
}

impl TextStyle {
    pub const fn new(font: Font, ink: Ink) -> Self {
        Self { font, ink, anchor: Anchor::Start }
    }

    pub const fn anchored(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }
}

impl Drawing {
    pub fn line(&mut self, from: Position, to: Position, ink: Ink, width: f64) {
        self.shapes.push(Primitive::Line { points: vec![from, to], ink, width, is_dashed: false });
    }

    pub fn dashed_line(&mut self, from: Position, to: Position, ink: Ink) {
        self.shapes.push(Primitive::Line {
            points: vec![from, to],
            ink,
            width: 1.0,
            is_dashed: true,
        });
    }

    pub fn rectangle(&mut self, (x, y): Position, width: f64, height: f64, ink: Ink) {
        let points = vec![(x, y), (x + width, y), (x + width, y + height), (x, y + height)];
        self.shapes.push(Primitive::Polygon { points, ink });
    }

    pub fn disc(&mut self, centre: Position, radius: f64, ink: Ink) {
        self.shapes.push(Primitive::Disc { centre, radius, ink });
    }

    /// Text whose vertical middle is at `y`.
    pub fn text(&mut self, (x, y): Position, text: impl Into<String>, style: TextStyle) {
        self.turned_text((x, y + style.font.size * 0.35), text, style, 0.0);
    }

    pub fn turned_text(
        &mut self,
        at: Position,
        text: impl Into<String>,
        style: TextStyle,
        degrees: f64,
    ) {
        let text = text.into();
        if !text.is_empty() {
            self.shapes.push(Primitive::Text { at, text, style, degrees });
        }
    }

    /// Adds another drawing, scaled, with its top left corner at `corner`.
    pub fn place(&mut self, other: Self, corner: Position, scale: f64) {
        let shift = |point: &mut Position| {
            *point = (corner.0 + point.0 * scale, corner.1 + point.1 * scale);
        };
        for mut shape in other.shapes {
            match &mut shape {
                Primitive::Line { points, width, .. } => {
                    for point in points {
                        shift(point);
                    }
                    *width *= scale;
                }
                Primitive::Polygon { points, .. } => {
                    for point in points {
                        shift(point);
                    }
                }
                Primitive::Disc { centre, radius, .. } => {
                    shift(centre);
                    *radius *= scale;
                }
                Primitive::Text { at, style, .. } => {
                    shift(at);
                    style.font.size *= scale;
                }
            }
            self.shapes.push(shape);
        }
    }
}
