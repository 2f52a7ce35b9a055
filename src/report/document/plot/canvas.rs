//! The room that a plot has, and the pen of each thing in it.

use super::NAME;
use super::pen::Pen;
use crate::record::Plot;
use crate::report::document::Methods;
use crate::report::document::drawing::Drawing;

const LEGEND_ROW: f64 = 16.0;
const LEGEND_KEY: f64 = 24.0;

pub struct Canvas<'a> {
    pub plot: &'a Plot,
    methods: &'a Methods,
    pub is_narrow: bool,
    pub width: f64,
    pub margin: f64,
    /// The height of the rectangle that holds curves or points.
    pub frame_height: f64,
}

impl<'a> Canvas<'a> {
    pub fn wide(plot: &'a Plot, methods: &'a Methods) -> Self {
        Self { plot, methods, is_narrow: false, width: 760.0, margin: 14.0, frame_height: 350.0 }
    }

    /// In a column of a paper, the smallest text then has 7.8 points.
    pub fn narrow(plot: &'a Plot, methods: &'a Methods) -> Self {
        Self { plot, methods, is_narrow: true, width: 330.0, margin: 3.0, frame_height: 190.0 }
    }

    pub fn right(&self) -> f64 {
        self.width - self.margin
    }

    pub fn label(&self, text: &str) -> String {
        self.methods.label(text)
    }

    /// A method has the same pen in every plot. Anything else gets one by its `place` in this plot.
    pub fn pen(&self, label: &str, place: usize) -> Pen {
        Pen(self.methods.place(label).unwrap_or(self.methods.0.len() + place))
    }

    /// Adds a legend at the foot of the drawing, in as many lines as it takes.
    pub fn legend(&self, drawing: &mut Drawing, entries: &[(&String, Pen)], has_lines: bool) {
        let key = if has_lines { LEGEND_KEY } else { LEGEND_KEY / 2.0 };
        let mut left = f64::INFINITY;
        for (label, pen) in entries {
            let label = NAME.font.fit(&self.label(label), self.right() - self.margin - key - 4.0);
            let width = key + 4.0 + NAME.font.width(&label);
            if left + width > self.right() {
                left = self.margin;
                drawing.height += LEGEND_ROW;
            }
            let y = drawing.height - LEGEND_ROW / 2.0;
            if has_lines {
                pen.line(drawing, vec![(left, y), (left + key, y)]);
            }
            pen.mark(drawing, (left + key / 2.0, y));
            drawing.text((left + key + 4.0, y), label, NAME);
            left += width + 12.0;
        }
    }
}
