//! Plots as data, laid out once into shapes that both the SVG and the PDF show.

mod axis;
mod canvas;
mod frame;
mod heat_map;
mod intervals;
mod lines;
mod pen;
mod scatter;

use super::Methods;
use super::drawing::{Drawing, Ink, TextStyle};
use super::font::Font;
use crate::record::{Plot, PlotKind};
use canvas::Canvas;

const TITLE: TextStyle = TextStyle::new(Font::bold(14.0), Ink::Text);
const LABEL: TextStyle = TextStyle::new(Font::regular(12.0), Ink::Text);
const SMALL: TextStyle = TextStyle::new(Font::regular(11.0), Ink::Muted);
const NAME: TextStyle = TextStyle::new(SMALL.font, Ink::Text);

impl Plot {
    /// For a screen or a whole page.
    pub(super) fn wide(&self, methods: &Methods) -> Drawing {
        self.draw(&Canvas::wide(self, methods), &methods.label(&self.title))
    }

    /// For a column of a paper, or a phone. A caption gives the title.
    pub(super) fn narrow(&self, methods: &Methods) -> Drawing {
        self.draw(&Canvas::narrow(self, methods), "")
    }

    fn draw(&self, canvas: &Canvas, title: &str) -> Drawing {
        let body = match &self.kind {
            PlotKind::Intervals { rows, reference } => intervals::draw(canvas, rows, *reference),
            PlotKind::Scatter { points } => scatter::draw(canvas, points, &[], &[]),
            PlotKind::Frontier { points, curves, frontier } => {
                scatter::draw(canvas, points, curves, frontier)
            }
            PlotKind::Lines { series, categories, diagonal } => {
                lines::draw(canvas, series, categories, *diagonal)
            }
            PlotKind::HeatMap { rows, columns, values } => {
                heat_map::draw(canvas, rows, columns, values)
            }
        };
        let Canvas { width, margin, .. } = *canvas;
        let mut drawing = Drawing { width, height: margin, shapes: Vec::new() };
        for (text, style) in [(title, TITLE), (&self.note, SMALL)] {
            for line in style.font.wrap(text, width - 2.0 * margin) {
                drawing.text((margin, drawing.height + style.font.size / 2.0), line, style);
                drawing.height += style.font.line_height();
            }
        }
        let top = drawing.height + 0.7 * margin;
        drawing.height = top + body.height + margin / 2.0;
        drawing.place(body, (0.0, top), 1.0);
        drawing
    }
}
