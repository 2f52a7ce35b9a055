//! A grid of values: blue above zero, red below.

use super::axis::range;
use super::canvas::Canvas;
use super::frame::draw_y_title;
use super::{LABEL, NAME, SMALL};
use crate::report::document::drawing::{Anchor, Drawing, Ink, Position, TextStyle};
use crate::report::document::number::{decimals_for, rounded};

const MAX_CELL: (f64, f64) = (110.0, 34.0);
const MAX_GRID_HEIGHT: f64 = 560.0;
const LEGEND_WIDTH: f64 = 62.0;
const LEGEND_STEPS: u32 = 24;

pub fn draw(
    canvas: &Canvas,
    rows: &[String],
    columns: &[String],
    values: &[Vec<Option<f64>>],
) -> Drawing {
    let (low, high) = range(values.iter().flatten().flatten().copied()).unwrap_or((0.0, 1.0));
    let low = low.min(0.0);
    let high = high.max(0.0);
    let scale = ColourScale {
        low,
        high,
        decimals: decimals_for([low, high].into_iter()).saturating_sub(1),
    };
    let fit = |label: &String| NAME.font.fit(&canvas.label(label), 0.32 * canvas.width);
    let left = canvas.margin + 24.0 + NAME.font.widest(rows.iter().map(fit));
    let width =
        ((canvas.right() - LEGEND_WIDTH - left) / columns.len().max(1) as f64).min(MAX_CELL.0);
    let height = (MAX_GRID_HEIGHT / rows.len().max(1) as f64).min(MAX_CELL.1).min(width.max(18.0));
    let right = left + width * columns.len() as f64;
    let bottom = height * rows.len() as f64;

    let mut drawing = Drawing::default();
    for (row, cells) in values.iter().take(rows.len()).enumerate() {
        for (column, value) in cells.iter().take(columns.len()).enumerate() {
            let corner = (left + column as f64 * width, row as f64 * height);
            scale.draw_cell(
                &mut drawing,
                corner,
                (width, height),
                value.filter(|value| value.is_finite()),
            );
        }
    }
    // In a dense grid, only every few rows and columns are named.
    let stride = |size: f64| (12.0 / size).ceil().max(1.0) as usize;
    for (row, label) in rows.iter().enumerate().step_by(stride(height)) {
        drawing.text(
            (left - 6.0, (row as f64 + 0.5) * height),
            fit(label),
            NAME.anchored(Anchor::End),
        );
    }
    let widest = NAME.font.widest(columns.iter().map(fit));
    let is_upright = widest < width - 4.0;
    for (column, label) in columns.iter().enumerate().step_by(stride(width * 0.8)) {
        let x = left + (column as f64 + 0.5) * width;
        if is_upright {
            drawing.text((x, bottom + 11.0), fit(label), NAME.anchored(Anchor::Middle));
        } else {
            let label = NAME.font.fit(&fit(label), x * 1.35);
            drawing.turned_text((x + 3.0, bottom + 10.0), label, NAME.anchored(Anchor::End), -45.0);
        }
    }
    let title_y = bottom + if is_upright { 32.0 } else { 28.0 + widest * 0.71 };
    let title = LABEL.font.fit(&canvas.plot.x_label, (right + left).min(canvas.width / 2.0));
    drawing.text(((left + right) / 2.0, title_y), title, LABEL.anchored(Anchor::Middle));
    draw_y_title(&mut drawing, canvas, 0.0, bottom);
    scale.draw_legend(&mut drawing, right + 14.0, bottom.clamp(30.0, 160.0));
    drawing.height = title_y + 12.0;
    drawing
}

struct ColourScale {
    low: f64,
    high: f64,
    decimals: usize,
}

impl ColourScale {
    fn strength(&self, value: f64) -> f64 {
        (value.abs() / self.high.max(-self.low).max(f64::MIN_POSITIVE)).min(1.0)
    }

    fn colour(&self, value: f64) -> Ink {
        let full: [f64; 3] = if value < 0.0 { [178.0, 40.0, 45.0] } else { [22.0, 82.0, 160.0] };
        Ink::Rgb(full.map(|channel| (243.0 + (channel - 243.0) * self.strength(value)) as u8))
    }

    fn draw_cell(
        &self,
        drawing: &mut Drawing,
        corner: Position,
        size: Position,
        value: Option<f64>,
    ) {
        let (width, height) = size;
        let centre = (corner.0 + width / 2.0, corner.1 + height / 2.0);
        let Some(value) = value else { return drawing.disc(centre, 1.5, Ink::Grid) };
        let gap = if width.min(height) > 6.0 { 1.0 } else { 0.0 };
        drawing.rectangle(corner, width - gap, height - gap, self.colour(value));
        let figure = rounded(value, self.decimals);
        if height >= 13.0 && NAME.font.width(&figure) < width - 3.0 {
            let ink = Ink::Rgb(if self.strength(value) > 0.6 { [255; 3] } else { [20; 3] });
            drawing.text(centre, figure, TextStyle::new(NAME.font, ink).anchored(Anchor::Middle));
        }
    }

    fn draw_legend(&self, drawing: &mut Drawing, left: f64, height: f64) {
        let steps = f64::from(LEGEND_STEPS);
        for step in (0..LEGEND_STEPS).map(f64::from) {
            let value = self.high - (self.high - self.low) * step / (steps - 1.0);
            drawing.rectangle(
                (left, height * step / steps),
                10.0,
                height / steps + 0.5,
                self.colour(value),
            );
        }
        for (y, value) in [(5.0, self.high), (height - 5.0, self.low)] {
            drawing.text((left + 15.0, y), rounded(value, self.decimals), SMALL);
        }
    }
}
