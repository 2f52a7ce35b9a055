//! A leaderboard: a mark and whiskers per row.

use super::axis::Axis;
use super::canvas::Canvas;
use super::frame::draw_x_axis;
use super::{LABEL, SMALL};
use crate::record::LabelledEstimate;
use crate::report::document::drawing::{Anchor, Drawing, Ink};
use crate::report::document::number::{decimals_for, interval, rounded};

const ROW_HEIGHT: f64 = 22.0;
/// The share of the width that labels may take beside their rows.
const LABEL_SHARE: f64 = 0.42;

pub fn draw(canvas: &Canvas, rows: &[LabelledEstimate], reference: Option<f64>) -> Drawing {
    let axis = Axis::linear(rows.iter().flat_map(|row| row.estimate.extent()).chain(reference));
    let decimals = decimals_for(rows.iter().map(|row| row.estimate.value));
    let figure = |row: &LabelledEstimate| {
        let interval = interval(row.estimate, decimals).unwrap_or_default();
        format!("{} {interval}", rounded(row.estimate.value, decimals))
    };
    let label =
        |row: &LabelledEstimate| LABEL.font.fit(&canvas.label(&row.label), canvas.width - 30.0);
    let widest = LABEL.font.widest(rows.iter().map(label));
    // Long labels stand above their rows instead.
    let is_stacked = widest > LABEL_SHARE * canvas.width;
    let (indent, height) = if is_stacked { (0.0, 1.4 * ROW_HEIGHT) } else { (widest, ROW_HEIGHT) };
    let figures = if canvas.is_narrow { 0.0 } else { SMALL.font.widest(rows.iter().map(figure)) };
    let left = canvas.margin + indent + 14.0;
    let right = canvas.right() - figures - 18.0;
    let bottom = rows.len().max(1) as f64 * height + 4.0;
    let x = |value| left + axis.share(value) * (right - left);

    let mut drawing = Drawing::default();
    draw_x_axis(&mut drawing, &axis, &canvas.plot.x_label, (left, right, 0.0, bottom), x);
    if let Some(reference) = reference {
        drawing.dashed_line((x(reference), 0.0), (x(reference), bottom), Ink::Muted);
    }
    for (index, row) in rows.iter().enumerate() {
        let pen = canvas.pen(&row.label, 0);
        let y = (index + 1) as f64 * height - if is_stacked { 8.0 } else { height / 2.0 };
        if is_stacked {
            drawing.text((left + 3.0, y - 13.0), label(row), LABEL)
        } else {
            drawing.text((left - 12.0, y), label(row), LABEL.anchored(Anchor::End))
        }
        if !canvas.is_narrow {
            drawing.text((right + 16.0, y), figure(row), SMALL);
        }
        if let Some((low, high)) = row.estimate.bounds() {
            pen.line(&mut drawing, vec![(x(low), y), (x(high), y)]);
            for end in [x(low), x(high)] {
                drawing.line((end, y - 3.5), (end, y + 3.5), pen.ink(), 1.2);
            }
        }
        if row.estimate.value.is_finite() {
            pen.mark(&mut drawing, (x(row.estimate.value), y));
        }
    }
    drawing
}
