//! Curves with error bars, told apart by colour and mark.

use super::axis::{Axis, range};
use super::canvas::Canvas;
use super::frame::PlotFrame;
use crate::record::{Point, Series};
use crate::report::document::drawing::{Drawing, Ink, Position};

const MAX_SHIFTED_POINTS: usize = 10;
/// Lines nearer to each other than this would show as one.
const OVERLAP: f64 = 1.5;
const STRIPE: f64 = 7.0;

pub fn draw(canvas: &Canvas, series: &[Series], categories: &[String], diagonal: bool) -> Drawing {
    let points = || series.iter().flat_map(|series| &series.points).filter(is_finite);
    let x_values: Vec<_> = points().map(|point| point.x).collect();
    let y_values = || points().flat_map(|point| point.y.extent());
    let shared = range(y_values().chain(x_values.iter().copied())).filter(|_| diagonal);
    let (x_axis, y_axis) = match shared {
        Some((low, high)) => {
            (Axis::linear([low, high].into_iter()), Axis::linear([low, high].into_iter()))
        }
        None if categories.is_empty() => (Axis::horizontal(&x_values), Axis::linear(y_values())),
        None => (Axis::categorical(categories), Axis::linear(y_values())),
    };
    let ends = x_axis.ticks.first().zip(x_axis.ticks.last()).map(|(first, last)| (first.0, last.0));
    let frame = PlotFrame::new(canvas, x_axis, y_axis);
    let mut drawing = frame.background(canvas);
    if let Some((low, high)) = ends.filter(|_| diagonal) {
        drawing.dashed_line(frame.at(low, low), frame.at(high, high), Ink::Muted);
    }

    let path = |one: &Series| {
        let points = one.points.iter().filter(is_finite);
        let mut path: Vec<_> = points.map(|point| frame.at(point.x, point.y.value)).collect();
        path.sort_by(|one, other| one.0.total_cmp(&other.0));
        path
    };
    let paths: Vec<_> = series.iter().map(path).collect();
    // Series sit a little apart, or their error bars would hide each other. Dense curves are
    // compared by where they run, which a shift would falsify.
    let is_dense = series.iter().any(|series| series.points.len() > MAX_SHIFTED_POINTS);
    let spacing = if diagonal || is_dense { 0.0 } else { (22.0 / series.len() as f64).min(4.0) };
    let mut legend = Vec::new();
    for (place, one) in series.iter().enumerate() {
        let pen = canvas.pen(&one.label, place);
        let offset = (place as f64 - (series.len() - 1) as f64 / 2.0) * spacing;
        for step in paths[place].windows(2) {
            let sharing: Vec<_> =
                (0..paths.len()).filter(|other| runs_along(&paths[*other], step)).collect();
            let turn = sharing.iter().position(|other| *other == place).unwrap_or(0);
            let from = (step[0].0 + offset, step[0].1);
            let to = (step[1].0 + offset, step[1].1);
            for stripe in stripes(from, to, turn, sharing.len()) {
                pen.line(&mut drawing, stripe.into());
            }
        }
        for point in one.points.iter().filter(is_finite) {
            let (x, y) = frame.at(point.x, point.y.value);
            frame.error_bar(&mut drawing, x + offset, point.y, pen.ink());
            pen.mark(&mut drawing, (x + offset, y));
        }
        legend.push((&one.label, pen));
    }
    canvas.legend(&mut drawing, &legend, true);
    drawing
}

fn is_finite(point: &&Point) -> bool {
    point.x.is_finite() && point.y.value.is_finite()
}

fn runs_along(path: &[Position], step: &[Position]) -> bool {
    let is_near = |(one, other): (&Position, &Position)| {
        (one.0 - other.0).abs() < OVERLAP && (one.1 - other.1).abs() < OVERLAP
    };
    path.windows(2).any(|own| own.iter().zip(step).all(is_near))
}

/// Where several series run along the same line, it is drawn in stripes of each in turn. Gives the
/// stripes of the series whose `turn` this is.
fn stripes(from: Position, to: Position, turn: usize, sharing: usize) -> Vec<[Position; 2]> {
    if sharing < 2 || to.0 - from.0 < STRIPE * sharing as f64 {
        return vec![[from, to]];
    }
    let start_of = |stripe: usize| {
        let x = (stripe as f64 * STRIPE).clamp(from.0, to.0);
        (x, from.1 + (to.1 - from.1) * (x - from.0) / (to.0 - from.0))
    };
    let all = (from.0 / STRIPE) as usize..=(to.0 / STRIPE) as usize;
    all.filter(|stripe| stripe % sharing == turn)
        .map(|stripe| [start_of(stripe), start_of(stripe + 1)])
        .collect()
}
