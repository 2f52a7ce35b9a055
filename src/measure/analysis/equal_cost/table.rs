//! The tables and the plot of methods against the plain vote.

use super::CostedResult;
use super::vote::{PlainVote, VoteComparison};
use crate::language::plan::{Cell, Study};
use crate::measure::analysis::Listing;
use crate::measure::task_sample::TaskSample;
use crate::record::{
    Block, Findings, LabelledPoint, Plot, PlotKind, Point, Section, Series, TableCell,
};
use crate::report::SweepTable;

const EXPLANATION: &str = "A pool of private answers was drawn for each task. A vote of k answers \
    scores its mean over all subsets of k of them, with ties drawn by lot, and costs k times the \
    tokens of one. vote_size is the k that spends a method's tokens; a fraction mixes the two sizes \
    next to it. The difference is the method's accuracy minus that vote's, paired by task, on the \
    tasks that all methods finished. Intervals are not corrected for the number of methods. The \
    frontier, in orange, is what nothing as cheap beats; it takes no account of the intervals.";

pub fn report(study: &Study, listings: &[Listing<CostedResult>]) -> Findings {
    let caption = "Each method against a plain vote with the same tokens.";
    let columns =
        ["n", "tokens", "vote_size", "accuracy", "vote_accuracy", "difference", "frontier", "note"];
    let mut methods = SweepTable::new(&study.setup, "equal_cost", caption, &["method"], columns);
    let caption = "A plain vote of each size.";
    let columns = ["tokens", "accuracy"];
    let mut sizes =
        SweepTable::new(&study.setup, "equal_cost_vote", caption, &["vote_size"], columns);
    let mut plots = Vec::new();
    let mut warnings = Vec::new();
    for listing in listings {
        let cell = listing.cell;
        let Some(vote) = PlainVote::new(listing) else {
            let warning = "`equal_cost` has no graded task that every method finished";
            warnings.push(cell.qualify(warning));
            continue;
        };
        let sample = TaskSample::all(listing.sheet);
        let curve = vote.curve(&sample);
        for (size, point) in (1_usize..).zip(&curve) {
            sizes.push(&cell.params, [size], [point.x.into(), point.y.into()]);
        }
        let comparisons: Vec<_> =
            (0..cell.arms.len()).filter_map(|arm| vote.compare(listing, &sample, arm)).collect();
        let mut points: Vec<_> = comparisons.iter().map(VoteComparison::point).collect();
        points.extend(&curve);
        let frontier = pareto_frontier(points);
        for comparison in &comparisons {
            let note = comparison.note(vote.pool_size);
            if let Some(note) = &note
                && comparison.matched.is_none()
            {
                let method = cell.qualify(comparison.method);
                warnings.push(format!("`equal_cost` for {method}: {note}"));
            }
            let is_on_frontier = frontier.contains(&comparison.point());
            methods.push(
                &cell.params,
                [comparison.method],
                figures(comparison, is_on_frontier, note),
            );
        }
        plots.push(Block::Plot(plot(cell, &comparisons, curve, frontier)));
    }
    let table = methods.table();
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(table.clone())];
    blocks.extend(plots);
    blocks.push(Block::Table(sizes.file()));
    let sections = vec![Section { title: "At equal cost".into(), blocks }];
    Findings { sections, headlines: vec![table], warnings, ..Findings::default() }
}

fn figures(
    comparison: &VoteComparison,
    is_on_frontier: bool,
    note: Option<String>,
) -> [TableCell; 8] {
    [
        comparison.result_count.into(),
        comparison.tokens.into(),
        comparison.vote_size.into(),
        comparison.accuracy.value.into(),
        comparison.matched.map(|vote| vote.accuracy).into(),
        comparison.matched.map_or(f64::NAN.into(), |vote| vote.difference).into(),
        if is_on_frontier { "yes" } else { "no" }.into(),
        note.unwrap_or_default().into(),
    ]
}

/// The points that are more accurate than all that cost no more, cheapest first.
fn pareto_frontier(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|one, other| {
        one.x.total_cmp(&other.x).then(other.y.value.total_cmp(&one.y.value))
    });
    let mut best = f64::NEG_INFINITY;
    points.retain(|point| {
        let is_better = point.y.value > best + 1e-9;
        best = best.max(point.y.value);
        is_better
    });
    points
}

fn plot(
    cell: &Cell,
    comparisons: &[VoteComparison],
    curve: Vec<Point>,
    frontier: Vec<Point>,
) -> Plot {
    let mut points = Vec::new();
    for comparison in comparisons {
        points.push(LabelledPoint {
            label: comparison.method.into(),
            x: comparison.tokens,
            y: comparison.accuracy,
        });
    }
    let curve = Series { label: "plain vote".into(), points: curve };
    let kind = PlotKind::Frontier { points, curve, frontier };
    let title = cell.qualify("Methods against a plain vote, with the frontier in orange");
    Plot::new("equal_cost", &title, ["tokens per task", "accuracy"], kind)
}
