//! The rectangle in which data is drawn, with its grid and labels.

use super::axis::Axis;
use super::canvas::Canvas;
use super::{LABEL, SMALL};
use crate::record::Estimate;
use crate::report::document::drawing::{Anchor, Drawing, Ink, Position};

const MAX_TICK_LINES: usize = 3;
const TOP: f64 = 8.0;
/// Keeps marks at the ends of the range off the frame's edge.
const INSET: f64 = 12.0;

pub struct PlotFrame {
    pub left: f64,
    pub right: f64,
    pub bottom: f64,
    x_axis: Axis,
    y_axis: Axis,
}

impl PlotFrame {
    pub fn new(canvas: &Canvas, x_axis: Axis, y_axis: Axis) -> Self {
        let ticks_width = SMALL.font.widest(y_axis.ticks.iter().map(|(_, label)| label));
        let left = canvas.margin + 26.0 + ticks_width;
        let right = canvas.right() - 6.0;
        Self { left, right, bottom: TOP + canvas.frame_height, x_axis, y_axis }
    }

    pub fn at(&self, x: f64, y: f64) -> Position {
        (self.x(x), self.y(y))
    }

    fn x(&self, value: f64) -> f64 {
        self.left + INSET + self.x_axis.share(value) * (self.right - self.left - 2.0 * INSET)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom - self.y_axis.share(value) * (self.bottom - TOP)
    }

    /// The grid and labels, on which the data is then drawn.
    pub fn background(&self, canvas: &Canvas) -> Drawing {
        let plot = canvas.plot;
        let mut drawing = Drawing::default();
        for (value, label) in &self.y_axis.ticks {
            let y = self.y(*value);
            drawing.line((self.left, y), (self.right, y), Ink::Grid, 1.0);
            drawing.text((self.left - 7.0, y), label, SMALL.anchored(Anchor::End));
        }
        let edges = (self.left, self.right, TOP, self.bottom);
        draw_x_axis(&mut drawing, &self.x_axis, &plot.x_label, edges, |value| self.x(value));
        draw_y_title(&mut drawing, canvas, TOP, self.bottom);
        drawing
    }

    pub fn error_bar(&self, drawing: &mut Drawing, x: f64, y: Estimate, ink: Ink) {
        if let Some((low, high)) = y.bounds() {
            drawing.line((x, self.y(low)), (x, self.y(high)), ink, 0.8);
        }
    }
}

/// Sets the height of the drawing.
pub fn draw_x_axis(
    drawing: &mut Drawing,
    axis: &Axis,
    title: &str,
    (left, right, top, bottom): (f64, f64, f64, f64),
    x_of: impl Fn(f64) -> f64,
) {
    // A number is left out rather than cut, and a name is wrapped.
    let widest = SMALL.font.widest(axis.ticks.iter().map(|(_, label)| label)).min(44.0);
    let most = ((right - left) / (widest + 4.0)).max(1.0) as usize;
    let stride = axis.ticks.len().div_ceil(most).max(1);
    let room = (right - left) / axis.ticks.len().div_ceil(stride).max(1) as f64 - 3.0;
    let mut lowest = bottom + 12.0;
    for (value, label) in axis.ticks.iter().step_by(stride) {
        let x = x_of(*value);
        drawing.line((x, top), (x, bottom), Ink::Grid, 1.0);
        let mut lines = SMALL.font.wrap(label, room);
        if lines.len() > MAX_TICK_LINES {
            lines = vec![SMALL.font.fit(label, room)];
        }
        for (place, line) in lines.into_iter().enumerate() {
            let y = bottom + 12.0 * (place + 1) as f64;
            drawing.text((x, y), line, SMALL.anchored(Anchor::Middle));
            lowest = lowest.max(y);
        }
    }
    drawing.line((left, bottom), (right, bottom), Ink::Muted, 1.0);
    let title = if axis.is_log { format!("{title} (log scale)") } else { title.into() };
    let title = LABEL.font.fit(&title, right - left);
    drawing.text(((left + right) / 2.0, lowest + 18.0), title, LABEL.anchored(Anchor::Middle));
    drawing.height = lowest + 29.0;
}

pub fn draw_y_title(drawing: &mut Drawing, canvas: &Canvas, top: f64, bottom: f64) {
    let title = LABEL.font.fit(&canvas.plot.y_label, bottom - top + 20.0);
    let at = (canvas.margin + 10.0, (top + bottom) / 2.0);
    drawing.turned_text(at, title, LABEL.anchored(Anchor::Middle), -90.0);
}
