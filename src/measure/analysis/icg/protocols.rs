//! Reports what each protocol recovers and sends, the ablation, and the bottleneck boards.

use super::recovery::{ArmResults, ProtocolScores};
use super::{DealtResult, DealtResults};
use crate::data::Board;
use crate::language::plan::Study;
use crate::record::{Block, Findings, LabelledPoint, Plot, PlotKind, Section};
use crate::report::SweepTable;
use crate::report::document::{changes_sentence, figures_sentence};
use crate::stats::mean;

const PROTOCOLS: &str = "Accuracy is the mean score of a method's own answers. Messages and \
    tokens sent are those that reached another agent, per task; all_tokens counts every call. \
    Utility is accuracy minus 0.0001 per token sent. Coverage is the share of the supporting \
    units that share enough words with something sent. Recovery is the part of the way from the \
    floor to the ceiling that a method goes. It is not clipped, and it is empty unless the \
    ceiling is above the floor. It has a confidence interval only if the ceiling is clearly \
    above the floor and ten tasks show that. All figures are on the tasks that every method \
    finished.";
const BOTTLENECK: &str = "One reader gets a board of all supporting units, a distractor and a \
    copy of the last supporting unit, minus what the method takes off. Change is against the \
    whole board, on the same tasks.";

pub fn report(study: &Study, dealt: &[DealtResults], findings: &mut Findings) {
    let cells: Vec<_> = dealt.iter().filter_map(ProtocolScores::new).collect();
    if let Some(first) = cells.iter().find(|scores| scores.protocols().count() > 2) {
        let floor = first.name(first.floor);
        let ceiling = first.name(first.ceiling);
        let caption = format!(
            "Recovery is how much of the gap from {floor} (0) to {ceiling} (1) each protocol closes."
        );
        findings.sentences.extend(recoveries(&cells, first));
        let table = protocols(study, &cells, &caption).table();
        findings.headlines.push(table.clone());
        let mut blocks = vec![Block::Paragraph(PROTOCOLS.into()), Block::Table(table)];
        blocks.push(Block::Plot(plot(&cells)));
        let ablation = ablation(study, &cells).table();
        if !ablation.rows.is_empty() {
            findings.headlines.push(ablation.clone());
            blocks.push(Block::Table(ablation));
        }
        findings.sections.push(Section { title: "Recovering the gap".into(), blocks });
    }
    let table = bottleneck(study, &cells).table();
    if !table.rows.is_empty() {
        findings.sentences.extend(losses_of_evidence(&cells));
        findings.headlines.push(table.clone());
        let blocks = vec![Block::Paragraph(BOTTLENECK.into()), Block::Table(table)];
        findings.sections.push(Section { title: "Critical evidence".into(), blocks });
    }
}

/// `first` names the floor and the ceiling.
fn recoveries(cells: &[ProtocolScores], first: &ProtocolScores) -> Option<String> {
    let mut shares = Vec::new();
    for scores in cells {
        for row in scores.protocols().filter(|row| ![scores.floor, scores.ceiling].contains(row)) {
            let recovery = scores.recovery(&scores.results(row));
            shares.extend(recovery.map(|share| scores.dealt.listing.of_row(row, share)));
        }
    }
    let arms = &first.dealt.listing.sheet.cell.arms;
    let [floor, ceiling] = [first.floor, first.ceiling].map(|row| arms[row].title());
    figures_sentence(
        &format!("The part of the way from {floor} (0) to {ceiling} (1) that a method goes is"),
        &shares,
    )
}

fn losses_of_evidence(cells: &[ProtocolScores]) -> Option<String> {
    let mut changes = Vec::new();
    for scores in cells {
        let Some((whole, _)) = boards(scores).find(|(_, board)| *board == Board::Whole) else {
            continue;
        };
        for (row, _) in boards(scores).filter(|(row, _)| *row != whole) {
            changes
                .push(scores.dealt.listing.of_row(row, scores.change(&scores.results(row), whole)));
        }
    }
    changes_sentence("Taking evidence away from a reader changes its score by", &changes)
}

/// The rows that are dealt a board, each with its own.
fn boards(scores: &ProtocolScores) -> impl Iterator<Item = (usize, Board)> {
    (0..scores.cell().arms.len()).filter_map(|row| Some((row, scores.board(row)?)))
}

fn protocols(study: &Study, cells: &[ProtocolScores], caption: &str) -> SweepTable {
    let columns = [
        "n",
        "accuracy",
        "recovery",
        "messages_sent",
        "tokens_sent",
        "all_tokens",
        "utility",
        "coverage",
    ];
    let mut rows = SweepTable::new(&study.setup, "icg_protocols", caption, &["method"], columns);
    for scores in cells {
        for row in scores.protocols() {
            let results = scores.results(row);
            let figures = [
                results.len().into(),
                scores.accuracy(&results).into(),
                scores.recovery(&results).into(),
                mean_of(&results, |result| result.number("messages_sent")).into(),
                mean_of(&results, |result| result.number("tokens_sent")).into(),
                mean_of(&results, |result| Some(result.tokens)).into(),
                mean_of(&results, |result| result.number("utility")).into(),
                mean_of(&results, |result| result.number("coverage")).into(),
            ];
            rows.push(&scores.cell().params, [scores.name(row)], figures);
        }
    }
    rows
}

fn ablation(study: &Study, cells: &[ProtocolScores]) -> SweepTable {
    let caption = "Ablation. Each change is measured against the first row, on the same tasks. \
        The last row covers only the tasks on which the first row scores 0 and the ceiling \
        scores more.";
    let columns = ["n", "accuracy", "change", "tokens_sent", "coverage", "recovery", "failed"];
    let mut rows = SweepTable::new(&study.setup, "icg_ablation", caption, &["method"], columns);
    for scores in cells {
        let cell = scores.cell();
        let names = scores.dealt.listing.setting.get("ablation").texts();
        let listed: Vec<_> = names.iter().filter_map(|name| cell.arm_named(name)).collect();
        let Some(&full) = listed.first() else { continue };
        let mut push_row = |name: &str, results: ArmResults, failed: usize| {
            let figures = [
                results.len().into(),
                scores.accuracy(&results).into(),
                scores.change(&results, full).into(),
                mean_of(&results, |result| result.number("tokens_sent")).into(),
                mean_of(&results, |result| result.number("coverage")).into(),
                scores.recovery(&results).into(),
                failed.into(),
            ];
            rows.push(&cell.params, [name], figures);
        };
        for &row in &listed {
            push_row(scores.name(row), scores.results(row), scores.failed(row));
        }
        let mut failures = scores.results(full);
        failures.retain(|result| {
            result.value.score() == Some(0.0) && scores.score_of(scores.ceiling, result) > Some(0.0)
        });
        push_row(&format!("{} failures", scores.name(full)), failures, 0);
    }
    rows
}

fn bottleneck(study: &Study, cells: &[ProtocolScores]) -> SweepTable {
    let caption = "This is how the score changes when evidence is taken off the board.";
    let columns = ["n", "accuracy", "change", "support_present"];
    let mut rows =
        SweepTable::new(&study.setup, "icg_bottleneck", caption, &["method", "board"], columns);
    for scores in cells {
        let whole = boards(scores).find(|(_, board)| *board == Board::Whole);
        for (row, board) in boards(scores) {
            let results = scores.results(row);
            let figures = [
                results.len().into(),
                scores.accuracy(&results).into(),
                whole.map(|(whole, _)| scores.change(&results, whole)).into(),
                mean_of(&results, |result| result.present).into(),
            ];
            rows.push(&scores.cell().params, [scores.name(row), board.name()], figures);
        }
    }
    rows
}

fn plot(cells: &[ProtocolScores]) -> Plot {
    let mut points = Vec::new();
    for scores in cells {
        for row in scores.protocols() {
            let results = scores.results(row);
            let Some(tokens_sent) = mean_of(&results, |result| result.number("tokens_sent")) else {
                continue;
            };
            let label = scores.cell().qualify(scores.name(row));
            points.push(LabelledPoint { label, x: tokens_sent, y: scores.accuracy(&results) });
        }
    }
    let kind = PlotKind::Scatter { points };
    Plot::new("icg_protocols", "What communication buys", ["tokens sent", "accuracy"], kind)
}

fn mean_of(results: &ArmResults, figure: fn(&DealtResult) -> Option<f64>) -> Option<f64> {
    let figures: Vec<_> = results.iter().filter_map(|result| figure(result.value)).collect();
    mean(&figures)
}
