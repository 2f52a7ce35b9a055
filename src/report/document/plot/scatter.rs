//! Points with error bars, each labelled where there is room, or else in a legend.

use std::collections::HashSet;

use super::NAME;
use super::axis::Axis;
use super::canvas::Canvas;
use super::frame::PlotFrame;
use crate::record::{LabelledPoint, Point, Series};
use crate::report::document::drawing::{Drawing, Ink, Position};

const MAX_LABEL_WIDTH: f64 = 230.0;
const LABEL_HEIGHT: f64 = 13.0;
/// More labels than this could not be read, and placing them takes quadratic time.
const MAX_LABELS: usize = 60;
/// No method has this colour.
const FRONTIER: Ink = Ink::Text;

pub fn draw(
    canvas: &Canvas,
    points: &[LabelledPoint],
    curves: &[Series],
    frontier: &[Point],
) -> Drawing {
    let is_finite = |point: &&LabelledPoint| point.x.is_finite() && point.y.value.is_finite();
    let points: Vec<_> = points.iter().filter(is_finite).collect();
    let curve_points: Vec<_> = curves.iter().flat_map(|curve| &curve.points).collect();
    let x_values =
        points.iter().map(|point| point.x).chain(curve_points.iter().map(|point| point.x));
    let y_values =
        points.iter().map(|point| point.y).chain(curve_points.iter().map(|point| point.y));
    let x_axis = Axis::horizontal(&x_values.collect::<Vec<_>>());
    let y_axis = Axis::linear(y_values.flat_map(|estimate| estimate.extent()));
    let frame = PlotFrame::new(canvas, x_axis, y_axis);
    let mut drawing = frame.background(canvas);

    let at = |point: &Point| frame.at(point.x, point.y.value);
    for step in curves.iter().flat_map(|curve| curve.points.windows(2)) {
        drawing.line(at(&step[0]), at(&step[1]), Ink::Muted, 1.5);
    }
    for step in frontier.windows(2) {
        drawing.dashed_line(at(&step[0]), at(&step[1]), FRONTIER);
    }
    for point in frontier {
        drawing.disc(at(point), 6.8, FRONTIER);
        drawing.disc(at(point), 5.7, Ink::Paper);
    }
    for point in curve_points {
        drawing.disc(at(point), 2.5, Ink::Muted);
    }

    let centres: Vec<_> = points.iter().map(|point| frame.at(point.x, point.y.value)).collect();
    let pens = points
        .iter()
        .enumerate()
        .map(|(place, point)| (&point.label, canvas.pen(&point.label, place)));
    let pens: Vec<_> = pens.collect();
    for ((point, centre), (_, pen)) in points.iter().zip(&centres).zip(&pens) {
        frame.error_bar(&mut drawing, centre.0, point.y, pen.ink());
    }
    // A method has the same pen in every cell, and a legend is of use only if all pens differ.
    let has_legend = canvas.is_narrow
        && pens.iter().map(|(_, pen)| pen.0).collect::<HashSet<_>>().len() == pens.len();
    if has_legend {
        canvas.legend(&mut drawing, &pens[..pens.len().min(MAX_LABELS)], false);
    }
    let mut taken: Vec<_> =
        centres.iter().map(|&(x, y)| LabelArea { x: x - 4.0, y, width: 8.0 }).collect();
    let rings = frontier.iter().map(at);
    taken.extend(rings.map(|(x, y)| LabelArea { x: x - 4.0, y, width: 8.0 }));
    let mut labels = Vec::new();
    let named = points.iter().map(|point| &point.label).zip(centres.iter().copied());
    let ends = curves.iter().filter_map(|curve| Some((&curve.label, at(curve.points.last()?))));
    for (label, centre) in named.take(if has_legend { 0 } else { MAX_LABELS }).chain(ends) {
        let label = NAME.font.fit(&canvas.label(label), MAX_LABEL_WIDTH);
        let area = free_area(centre, NAME.font.width(&label), &frame, &taken);
        if area.y != centre.1 && !label.is_empty() {
            let edge = if area.x > centre.0 { area.x - 2.0 } else { area.x + area.width + 2.0 };
            drawing.line(centre, (edge, area.y), Ink::Muted, 0.6);
        }
        labels.push((area, label));
        taken.push(area);
    }
    for (area, label) in labels {
        // Hides the bars and grid lines that would strike through the label.
        drawing.rectangle((area.x - 1.0, area.y - 5.5), area.width + 1.0, 11.0, Ink::Paper);
        drawing.text((area.x, area.y), label, NAME);
    }
    for (centre, (_, pen)) in centres.into_iter().zip(pens) {
        pen.mark(&mut drawing, centre);
    }
    drawing
}

/// One line of text, by its left end and its vertical middle.
#[derive(Clone, Copy)]
struct LabelArea {
    x: f64,
    y: f64,
    width: f64,
}

impl LabelArea {
    fn overlaps(self, other: Self) -> bool {
        (self.y - other.y).abs() < LABEL_HEIGHT - 1.0
            && self.x < other.x + other.width + 3.0
            && other.x < self.x + self.width + 3.0
    }
}

/// The nearest free place beside a point: right before left, then further up or down.
fn free_area((x, y): Position, width: f64, frame: &PlotFrame, taken: &[LabelArea]) -> LabelArea {
    let candidates = (0..120).flat_map(|step: i32| {
        let direction = if step % 2 == 0 { 1.0 } else { -1.0 };
        let y = y + direction * f64::from((step + 1) / 2) * LABEL_HEIGHT / 2.0;
        let gap = if step == 0 { 8.0 } else { 16.0 };
        [LabelArea { x: x + gap, y, width }, LabelArea { x: x - gap - width, y, width }]
    });
    let mut inside = candidates.filter(|area| {
        area.x > frame.left
            && area.x + width < frame.right + 4.0
            && (4.0..frame.bottom - 6.0).contains(&area.y)
    });
    let free = inside.find(|area| !taken.iter().any(|other| area.overlaps(*other)));
    free.unwrap_or(LabelArea { x: (x + 8.0).min(frame.right + 4.0 - width), y, width })
}
