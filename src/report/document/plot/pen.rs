//! A colour and a mark. Together they tell 90 series apart, and the mark does so without colour.

use crate::report::document::drawing::{Drawing, Ink, Position, Primitive};

/// Mid-tones, which show on a light page and on a dark one.
const COLOURS: [u32; 18] = [
    0x2f7ed0, 0xe07b1a, 0x1f9e74, 0xd64550, 0x8e66cf, 0x9c6f50, 0xdb6cb4, 0xa3a322, 0x2cb1c9,
    0x4a56b8, 0xe3b505, 0x4c7d2b, 0xa8325e, 0x7f8fa6, 0xf08a7a, 0x17787f, 0xb59ce8, 0x6fc255,
];
const MARKS: [&[Position]; 5] = [
    &[],
    &[(-3.2, -3.2), (3.2, -3.2), (3.2, 3.2), (-3.2, 3.2)],
    &[(0.0, -4.5), (4.3, 3.2), (-4.3, 3.2)],
    &[(0.0, -4.6), (4.6, 0.0), (0.0, 4.6), (-4.6, 0.0)],
    &[(0.0, 4.5), (4.3, -3.2), (-4.3, -3.2)],
];

#[derive(Clone, Copy)]
pub struct Pen(pub usize);

impl Pen {
    pub fn ink(self) -> Ink {
        let [_, colour @ ..] = COLOURS[self.0 % COLOURS.len()].to_be_bytes();
        Ink::Rgb(colour)
    }

    pub fn line(self, drawing: &mut Drawing, points: Vec<Position>) {
        drawing.shapes.push(Primitive::Line {
            points,
            ink: self.ink(),
            width: 1.6,
            is_dashed: false,
        });
    }

    pub fn mark(self, drawing: &mut Drawing, (x, y): Position) {
        match MARKS[self.0 % MARKS.len()] {
            [] => drawing.disc((x, y), 3.6, self.ink()),
            corners => {
                let points = corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
                drawing.shapes.push(Primitive::Polygon { points, ink: self.ink() });
            }
        }
    }
}
