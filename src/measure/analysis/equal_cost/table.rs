//! The tables and the plot of methods against their votes.

use super::comparison::VoteComparison;
use crate::language::plan::{Cell, Study};
use crate::measure::CellVotes;
use crate::measure::analysis::Listing;
use crate::measure::same_cost::{CostUnit, VoteSummary};
use crate::measure::task_sample::TaskSample;
use crate::record::{
    Block, CellSetup, Findings, LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Section,
    Series, Setup, Side, TableCell,
};
use crate::report::SweepTable;
use crate::report::document::{changes_sentence, in_words};
use crate::stats::are_close;

const EXPLANATION: &str = "Each method is compared with a majority vote of its own agents, which \
    are asked in rotation with the prompt named here. The column vote_size is the number of \
    answers that cost as much as the method does on average, in the unit under cost_in. A \
    fractional size mixes the two nearest whole sizes. The difference is the method's accuracy \
    minus the vote's, paired on the tasks that all methods finished. The column copies is the \
    share of the vote's replies that repeat an earlier reply word for word. The confidence \
    intervals are not corrected for the number of methods. A method is on the frontier if no \
    method or vote beats it at the same cost or less. The plot marks the frontier with rings, \
    and the frontier takes no account of the confidence intervals.";

const COLUMNS: [&str; 9] = [
    "n",
    "failed",
    "tokens",
    "dollars",
    "vote_size",
    "accuracy",
    "vote_accuracy",
    "difference",
    "frontier",
];

/// What the cells add up to.
struct Tables {
    methods: SweepTable,
    /// For the terminal.
    brief: SweepTable,
    sizes: SweepTable,
    plots: Vec<Block>,
    warnings: Vec<String>,
    /// Each row's gain over its vote, unless a claim has a verdict on that.
    gains: Vec<LabelledEstimate>,
    /// The titles of the rows that are on the frontier.
    efficient: Vec<String>,
}

pub fn report(study: &Study, listings: &[Listing<bool>]) -> Findings {
    let caption = "Each method is compared with a majority vote of the same cost.";
    let columns = COLUMNS.into_iter().chain(VoteSummary::COLUMNS);
    let methods = SweepTable::new(&study.setup, "equal_cost", caption, &["method"], columns);
    let columns = ["n", "vote_size", "accuracy", "vote_accuracy", "difference", "frontier"];
    let brief = SweepTable::new(&study.setup, "equal_cost", caption, &["method"], columns);
    let caption = "This table has a majority vote of each size, listed under the most expensive \
        method that uses it.";
    let columns = ["tokens", "dollars", "accuracy"];
    let sizes = SweepTable::new(
        &study.setup,
        "equal_cost_vote",
        caption,
        &["method", "vote_size"],
        columns,
    );
    let mut tables = Tables {
        methods,
        brief,
        sizes,
        plots: Vec::new(),
        warnings: Vec::new(),
        gains: Vec::new(),
        efficient: Vec::new(),
    };
    for listing in listings {
        tables.add(listing);
    }
    let sentences = tables.sentences(&study.setup);
    let mut blocks =
        vec![Block::Paragraph(EXPLANATION.into()), Block::Table(tables.methods.table())];
    blocks.extend(tables.plots);
    blocks.push(Block::Table(tables.sizes.file()));
    let sections = vec![Section { title: "At equal cost".into(), blocks }];
    Findings {
        sentences,
        sections,
        headlines: vec![tables.brief.table()],
        warnings: tables.warnings,
        ..Findings::default()
    }
}

impl Tables {
    fn sentences(&self, setup: &Setup) -> Vec<String> {
        if self.plots.is_empty() {
            return vec!["Nothing is compared at equal cost, since no task is graded.".into()];
        }
        let opening = "Compared with a majority vote that costs as much, accuracy changes by";
        let frontier = match &self.efficient[..] {
            [] => "For every method, a majority vote scored as well for less, or better.".into(),
            rows => {
                format!("For the same cost or less, nothing scored higher than {}.", in_words(rows))
            }
        };
        let frontier = Some(frontier).filter(|_| !setup.has_uneven_rows());
        changes_sentence(opening, &self.gains).into_iter().chain(frontier).collect()
    }

    fn add(&mut self, listing: &Listing<bool>) {
        let cell = listing.cell;
        let comparisons: Vec<_> =
            (0..cell.arms.len()).filter_map(|arm| VoteComparison::new(listing, arm)).collect();
        if comparisons.is_empty() {
            self.warnings
                .push(cell.qualify("`equal_cost` has no graded task that every method finished"));
            return;
        }
        let mut costs = CellVotes::new(cell);
        for comparison in &comparisons {
            comparison
                .results
                .iter()
                .for_each(|result| costs.add(comparison.arm, &result.vote.costs));
        }
        let unit = costs.common_unit();
        let sample = TaskSample::all(listing.sheet);

        let mut points = Vec::new();
        let mut curves = Vec::new();
        for comparison in &comparisons {
            let arm = comparison.arm;
            let label = cell.arms[arm].name.to_string();
            let x = costs.row_cost(arm, unit).unwrap_or(f64::NAN);
            points.push(LabelledPoint { label, x, y: comparison.accuracy(&sample) });
            if costs.curve_owner(arm) == arm {
                curves.push(self.add_curve(cell, comparison, &costs, &sample));
            }
        }
        if let [only] = &mut curves[..] {
            only.label = "majority vote".into();
        }
        let mut all: Vec<_> = points.iter().map(|point| Point { x: point.x, y: point.y }).collect();
        all.extend(curves.iter().flat_map(|curve| &curve.points));

        for (comparison, point) in comparisons.iter().zip(&points) {
            let is_on_frontier = !is_beaten(Point { x: point.x, y: point.y }, &all);
            self.add_method(listing, comparison, &costs, &sample, is_on_frontier);
        }
        let mut frontier: Vec<_> =
            all.iter().copied().filter(|point| !is_beaten(*point, &all)).collect();
        frontier.sort_by(|one, other| one.x.total_cmp(&other.x));
        let title = cell.qualify("Methods against a majority vote");
        let axes = [&format!("{} per task", unit.name()), "accuracy"];
        let kind = PlotKind::Frontier { points, curves, frontier };
        let mut plot = Plot::new("equal_cost", &title, axes, kind);
        plot.cell = cell.label();
        plot.note = "Rings mark the points that nothing beats at the same cost or less.".into();
        self.plots.push(Block::Plot(plot));
    }

    fn add_curve(
        &mut self,
        cell: &Cell,
        comparison: &VoteComparison,
        costs: &CellVotes,
        sample: &TaskSample,
    ) -> Series {
        let method = &cell.arms[comparison.arm].name;
        let curve_in = |unit| comparison.curve(&costs.sample_costs(comparison.arm, unit), sample);
        let in_tokens = curve_in(CostUnit::Tokens);
        let in_dollars = curve_in(CostUnit::Dollars);
        for (size, (tokens, dollars)) in (1_usize..).zip(in_tokens.iter().zip(&in_dollars)) {
            let keys = [TableCell::from(&**method), size.into()];
            self.sizes.push(
                &cell.params,
                keys,
                [tokens.x.into(), dollars.x.into(), tokens.y.into()],
            );
        }
        let points = if costs.common_unit() == CostUnit::Dollars { in_dollars } else { in_tokens };
        Series { label: format!("majority vote for {method}"), points }
    }

    fn add_method(
        &mut self,
        listing: &Listing<bool>,
        comparison: &VoteComparison,
        costs: &CellVotes,
        sample: &TaskSample,
        is_on_frontier: bool,
    ) {
        let cell = listing.cell;
        let arm = comparison.arm;
        let method = &*cell.arms[arm].name;
        if let Some(shortfall) = comparison.summary.shortfall() {
            self.warnings.push(format!("`equal_cost` for {}: {shortfall}", cell.qualify(method)));
        }
        let against_vote = comparison.against_vote(sample);
        if let Some((_, gain)) = against_vote.filter(|_| !is_claimed(&listing.sheet.cell, arm)) {
            self.gains.push(listing.of_row(arm, gain));
        }
        if is_on_frontier {
            self.efficient.push(listing.sheet.cell.row_title(arm));
        }
        let figures: [TableCell; COLUMNS.len()] = [
            comparison.results.len().into(),
            listing.failed(arm).into(),
            costs.row_cost(arm, CostUnit::Tokens).into(),
            costs.row_cost(arm, CostUnit::Dollars).into(),
            comparison.summary.size.into(),
            comparison.accuracy(sample).into(),
            against_vote.map(|(accuracy, _)| accuracy).into(),
            against_vote.map_or(f64::NAN.into(), |(_, difference)| difference).into(),
            if is_on_frontier { "yes" } else { "no" }.into(),
        ];
        let [results, _failed, _tokens, _dollars, compared @ ..] = figures.clone();
        self.brief.push(&cell.params, [method], [results].into_iter().chain(compared));
        self.methods.push(
            &cell.params,
            [method],
            figures.into_iter().chain(comparison.summary.cells()),
        );
    }
}

/// Whether a claim compares the accuracy of a row with that of its own vote.
fn is_claimed(cell: &CellSetup, arm: usize) -> bool {
    cell.claims.iter().any(|claim| {
        let sides = claim.sides();
        Some(claim.metric) == cell.report_metric("accuracy")
            && sides.contains(&Side::Row(arm))
            && sides.contains(&Side::SameCostVote(arm))
    })
}

/// Whether another point is as cheap and more accurate, or cheaper and as accurate.
fn is_beaten(point: Point, all: &[Point]) -> bool {
    all.iter().any(|other| {
        let costs_alike = are_close(other.x / point.x, 1.0);
        if are_close(other.y.value, point.y.value) {
            other.x < point.x && !costs_alike
        } else {
            other.y.value > point.y.value && (other.x < point.x || costs_alike)
        }
    })
}
