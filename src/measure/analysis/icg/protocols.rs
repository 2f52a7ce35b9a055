//! Reports what each protocol recovers and sends, the ablation, and the bottleneck boards.

use super::{DealtResult, DealtResults};
use crate::data::{Board, Spread};
use crate::language::plan::{Arm, Study};
use crate::measure::task_sample::TaskSample;
use crate::record::{Block, Estimate, Findings, LabelledPoint, Plot, PlotKind, Section, TableCell};
use crate::report::SweepTable;
use crate::stats::{Interval, mean};

const PROTOCOLS: &str = "Accuracy is the mean score of a row's own answers. Messages and tokens sent \
    are those that reached another agent, per task; all_tokens counts every call. Utility is \
    accuracy less 0.0001 per token sent. Coverage is the share of the supporting units that share \
    enough words with something sent. Recovery is the part of the way from the floor to the ceiling \
    that a row goes. It is not clipped, is empty unless the ceiling is above the floor, and has an \
    interval only if that is clear and ten tasks show it. All is on the tasks that every row finished.";
const BOTTLENECK: &str = "One reader gets a board of all supporting units, a distractor and a copy of \
    the last supporting unit, less what a row takes off. Change is against the whole board, on the \
    same tasks.";

/// One row's results, each with its seed and its task's place.
type Results<'a> = Vec<(usize, usize, &'a DealtResult)>;

/// The rows of one cell.
struct Field<'a> {
    attempts: &'a DealtResults<'a>,
    scope: TaskSample,
    arms: &'a [Arm],
    floor: usize,
    ceiling: usize,
}

pub fn report(study: &Study, cells: &[DealtResults], findings: &mut Findings) {
    let fields: Vec<_> = cells.iter().filter_map(Field::new).collect();
    if let Some(first) = fields.iter().find(|field| field.protocols().count() > 2) {
        let [floor, ceiling] = [first.floor, first.ceiling].map(|row| first.name(row));
        let caption = format!("Protocols, with recovery from {floor} (0) to {ceiling} (1).");
        let table = protocols(study, &fields, &caption).table();
        findings.headlines.push(table.clone());
        let mut blocks = vec![Block::Paragraph(PROTOCOLS.into()), Block::Table(table)];
        blocks.push(Block::Plot(plot(&fields)));
        let ablation = ablation(study, &fields).table();
        if !ablation.rows.is_empty() {
            findings.headlines.push(ablation.clone());
            blocks.push(Block::Table(ablation));
        }
        findings.sections.push(Section { title: "Recovering the gap".into(), blocks });
    }
    let table = bottleneck(study, &fields).table();
    if !table.rows.is_empty() {
        findings.headlines.push(table.clone());
        let blocks = vec![Block::Paragraph(BOTTLENECK.into()), Block::Table(table)];
        findings.sections.push(Section { title: "Critical evidence".into(), blocks });
    }
}

fn protocols(study: &Study, fields: &[Field], caption: &str) -> SweepTable {
    let columns = "n accuracy recovery messages_sent tokens_sent all_tokens utility coverage";
    let mut rows =
        SweepTable::new(&study.setup, "icg_protocols", caption, &["method"], columns.split(' '));
    for field in fields {
        for row in field.protocols() {
            let results = field.results(row);
            let figures = [
                results.len().into(),
                field.accuracy(&results).into(),
                field.recovery(&results).into(),
                average(&results, |it| it.number("messages_sent")),
                average(&results, |it| it.number("tokens_sent")),
                average(&results, |it| Some(it.tokens)),
                average(&results, |it| it.number("utility")),
                average(&results, |it| it.number("coverage")),
            ];
            rows.push(&field.attempts.listing.cell.params, [field.name(row)], figures);
        }
    }
    rows
}

fn ablation(study: &Study, fields: &[Field]) -> SweepTable {
    let caption = "Ablation. Change is against the first row, on the same tasks. The last row has \
        only the tasks on which the first scores 0 and the ceiling more.";
    let columns = "n accuracy change tokens_sent coverage recovery failed";
    let mut rows =
        SweepTable::new(&study.setup, "icg_ablation", caption, &["method"], columns.split(' '));
    for field in fields {
        let (cell, names) =
            (field.attempts.listing.cell, field.attempts.listing.setting.get("ablation"));
        let listed: Vec<_> = names.texts().iter().filter_map(|it| cell.arm_named(it)).collect();
        let Some(&full) = listed.first() else { continue };
        let mut failures = field.results(full);
        failures.retain(|(seed, place, it)| {
            it.score() == Some(0.0) && field.score(*seed, field.ceiling, *place) > Some(0.0)
        });
        let variant =
            |row: &usize| (field.name(*row).to_owned(), field.results(*row), field.failed(*row));
        let last = (format!("{} failures", field.name(full)), failures, 0);
        for (name, results, failed) in listed.iter().map(variant).chain([last]) {
            let figures = [
                results.len().into(),
                field.accuracy(&results).into(),
                field.change(&results, full).into(),
                average(&results, |it| it.number("tokens_sent")),
                average(&results, |it| it.number("coverage")),
                field.recovery(&results).into(),
                failed.into(),
            ];
            rows.push(&cell.params, [name], figures);
        }
    }
    rows
}

fn bottleneck(study: &Study, fields: &[Field]) -> SweepTable {
    let caption = "What taking evidence off the board costs.";
    let columns = ["n", "accuracy", "change", "support_present"];
    let mut rows =
        SweepTable::new(&study.setup, "icg_bottleneck", caption, &["method", "board"], columns);
    for field in fields {
        let boards = || (0..field.arms.len()).filter_map(|row| Some((row, field.board(row)?)));
        let whole = boards().find(|(_, board)| *board == Board::Whole);
        for (row, board) in boards() {
            let results = field.results(row);
            let figures = [
                results.len().into(),
                field.accuracy(&results).into(),
                whole.map(|(whole, _)| field.change(&results, whole)).into(),
                average(&results, |it| it.present),
            ];
            rows.push(
                &field.attempts.listing.cell.params,
                [field.name(row), board.name()],
                figures,
            );
        }
    }
    rows
}

fn plot(fields: &[Field]) -> Plot {
    let point = |field: &Field, row| {
        let results = field.results(row);
        let sent: Vec<_> = results.iter().filter_map(|it| it.2.number("tokens_sent")).collect();
        let label = field.attempts.listing.cell.qualify(field.name(row));
        Some(LabelledPoint { label, x: mean(&sent)?, y: field.accuracy(&results) })
    };
    let points = fields.iter().flat_map(|it| it.protocols().filter_map(move |row| point(it, row)));
    let kind = PlotKind::Scatter { points: points.collect() };
    Plot::new("icg_protocols", "What communication buys", ["tokens sent", "accuracy"], kind)
}

fn average(results: &Results, figure: fn(&DealtResult) -> Option<f64>) -> TableCell {
    mean(&results.iter().filter_map(|(.., it)| figure(it)).collect::<Vec<_>>()).into()
}

impl<'a> Field<'a> {
    fn new(attempts: &'a DealtResults<'a>) -> Option<Self> {
        Some(Self {
            scope: TaskSample::all(attempts.listing.sheet),
            arms: &attempts.listing.cell.arms,
            floor: attempts.row("floor").or(attempts.row("isolated"))?,
            ceiling: attempts.row("ceiling").or(attempts.row("centralized"))?,
            attempts,
        })
    }

    fn name(&self, row: usize) -> &'a str {
        &self.arms[row].name
    }

    fn board(&self, row: usize) -> Option<Board> {
        let Spread::Board(board) = self.arms[row].deal.as_ref()?.spread else { return None };
        Some(board)
    }

    fn protocols(&self) -> impl Iterator<Item = usize> {
        (0..self.arms.len()).filter(|row| self.board(*row).is_none())
    }

    /// On the tasks that all rows finished.
    fn results(&self, row: usize) -> Results<'a> {
        let common = self.attempts.listing.sheet.common();
        let observed = self.attempts.listing.observed.iter().filter(|it| it.trial.arm == row);
        let observed = observed.filter(|result| common[result.trial.seed][result.place]);
        observed.map(|it| (it.trial.seed, it.place, it.value)).collect()
    }

    fn failed(&self, row: usize) -> usize {
        let (attempts, listing) = (self.attempts, self.attempts.listing);
        let places = |seed| {
            (0..listing.sheet.tasks.len()).filter(move |it| attempts.has_failed(seed, row, *it))
        };
        (0..listing.cell.seeds.len()).flat_map(places).count()
    }

    fn score(&self, seed: usize, row: usize, place: usize) -> Option<f64> {
        self.attempts.get(seed, row, place)?.score()
    }

    fn accuracy(&self, results: &Results) -> Estimate {
        let terms = results.iter().filter_map(|(_, place, it)| Some((*place, it.score()?, 1.0)));
        self.scope.ratio(terms, Some(Interval::SHARE))
    }

    fn change(&self, results: &Results, from: usize) -> Estimate {
        let terms = results.iter().filter_map(|(seed, place, it)| {
            Some((*place, it.score()? - self.score(*seed, from, *place)?, 1.0))
        });
        self.scope.ratio(terms, Some(Interval::CHANGE))
    }

    fn recovery(&self, results: &Results) -> Option<Estimate> {
        let term = |(seed, place, it): &(usize, usize, &DealtResult)| {
            let [floor, ceiling] =
                [self.floor, self.ceiling].map(|row| self.score(*seed, row, *place));
            Some((*place, it.score()? - floor?, ceiling? - floor?))
        };
        let terms: Vec<_> = results.iter().filter_map(term).collect();
        let gaps = terms.iter().map(|(place, _, gap)| (*place, *gap, 1.0));
        let gap = self.scope.ratio(gaps, Some(Interval::CHANGE));
        let recovery = (gap.value > 1e-12).then(|| self.scope.ratio(terms, None))?;
        // A ratio has no bounded interval while its divisor may be 0.
        Some(if gap.low > Some(0.0) { recovery } else { recovery.value.into() })
    }
}
