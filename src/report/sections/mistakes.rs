//! How methods went wrong: a taxonomy of their losses.

use super::ReportInput;
use crate::record::{Block, LossKind, Section, TableCell};
use crate::report::SweepTable;

const EXPLANATION: &str = "A loss is a result that one method got wrong and another got right, on \
    the same task and seed. \"Never found\" means that no agent gave the correct answer. \
    \"Abandoned\" means that an agent gave it, but no agent ended on it. \"Outvoted\" means that \
    an agent ended on it, but the rule chose another answer. \"Abstained\" means that the method \
    gave no answer.";
const UNKNOWN: &str =
    " \"Unknown\" means that the kind of loss depends on answers that the grader never saw.";

pub fn taxonomy(input: &ReportInput) -> Section {
    let mut kinds = vec![
        ("never_found", LossKind::NeverFound),
        ("abandoned", LossKind::Abandoned),
        ("outvoted", LossKind::Outvoted),
        ("abstained", LossKind::Abstained),
    ];
    let mut explanation = EXPLANATION.to_owned();
    if input.setup.cells.iter().any(|cell| cell.has_grader) {
        kinds.push(("unknown", LossKind::Unknown));
        explanation += UNKNOWN;
    }
    let new_table = |name, caption| {
        let titles = ["losses"].into_iter().chain(kinds.iter().map(|(title, _)| *title));
        SweepTable::new(input.setup, name, caption, &["method", "loses_to"], titles)
    };
    let mut every = new_table(
        "error_taxonomy",
        "This table counts the losses of each method to each other method.",
    );
    let mut worst = new_table(
        "worst_losses",
        "Each method is compared with the method that it loses to most often.",
    );
    for (cell, figures) in input.cells() {
        for (loser, tally) in cell.arms.iter().zip(&figures.tallies) {
            let mut most_lost = 0;
            let mut worst_row = None;
            for (winner, losses) in
                cell.arms.iter().zip(&tally.losses).filter(|(arm, _)| arm.name != loser.name)
            {
                let counts: Vec<_> = kinds.iter().map(|(_, kind)| losses[*kind as usize]).collect();
                let lost: usize = counts.iter().sum();
                let keys = [loser.name.as_str(), &winner.name];
                let values: Vec<_> =
                    [lost].into_iter().chain(counts).map(TableCell::from).collect();
                every.push(&cell.params, keys, values.clone());
                if lost > most_lost {
                    most_lost = lost;
                    worst_row = Some((keys, values));
                }
            }
            if let Some((keys, values)) = worst_row {
                worst.push(&cell.params, keys, values);
            }
        }
    }
    let worst = worst.table();
    let blocks = if worst.rows.is_empty() {
        Vec::new()
    } else {
        vec![Block::Table(worst), Block::Table(every.file())]
    };
    Section::new("Where methods lose", &explanation, blocks)
}
