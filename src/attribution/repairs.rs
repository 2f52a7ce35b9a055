//! What rolling back repaired and cost, beside a restart from scratch.

use crate::diagnostic::count;
use crate::record::{Block, Cost, Estimate, Section, Table, TableCell};
use crate::report::document::Document;
use crate::stats::{mcnemar, mean, paired_proportions, wilson};

/// One failed task, tried again both ways.
pub struct Repair {
    /// The method that had failed, with its cell.
    pub method: String,
    pub steps: usize,
    pub mistake: Option<usize>,
    pub rollback: RetryAttempt,
    pub restart: RetryAttempt,
}

#[derive(Clone, Copy)]
pub struct RetryAttempt {
    /// The first step that was made again.
    pub from: usize,
    pub is_repaired: bool,
    /// On those steps alone.
    pub spent: Cost,
}

impl Repair {
    /// The summary, and the paired comparison of the two strategies.
    pub fn tables(all: &[Self]) -> [Table; 2] {
        let mut groups: Vec<(&str, Vec<&Self>)> = Vec::new();
        for repair in all {
            match groups.iter_mut().find(|(method, _)| *method == repair.method) {
                Some((_, repairs)) => repairs.push(repair),
                None => groups.push((&repair.method, vec![repair])),
            }
        }
        if groups.len() > 1 {
            groups.push(("all", all.iter().collect()));
        }
        let strategies = groups.iter().flat_map(|(method, repairs)| {
            let rollback = strategy([method, "rollback"], repairs, |it| it.rollback);
            [rollback, strategy([method, "restart"], repairs, |it| it.restart)]
        });
        let table = |name: &str, caption: &str, columns: &str, rows| Table {
            name: name.into(),
            caption: caption.into(),
            columns: columns.split(' ').map(String::from).collect(),
            rows,
            ..Table::default()
        };
        [
            table(
                "summary",
                "Failed tasks tried again. Calls, tokens and dollars are totals over redone steps.",
                "method strategy tasks repaired repair_rate error_undone steps_redone calls tokens usd",
                strategies.collect(),
            ),
            table(
                "comparison",
                "Rollback's repair rate less restart's, with McNemar's exact test.",
                "method only_rollback only_restart difference p",
                groups.iter().map(|(method, repairs)| comparison(method, repairs)).collect(),
            ),
        ]
    }

    pub fn report(
        all: &[Self],
        setting: &str,
        notices: Vec<String>,
        is_simulated: bool,
    ) -> Document {
        let terms = "A rollback keeps every step before the predicted set, and a restart keeps \
            none. The column error_undone is the share of labelled traces whose error was among the redone \
            steps. Intervals are at 95%, and take the traces to be independent.";
        let tables = Self::tables(all).map(Block::Table);
        let blocks = [Block::Paragraph(terms.into())].into_iter().chain(tables).collect();
        Document {
            title: "Rollback".into(),
            subtitle: format!("{}; {setting}", count(all.len(), "failed task")),
            notices,
            is_simulated,
            sections: vec![Section { title: "Repairs and their cost".into(), blocks }],
            ..Document::default()
        }
    }
}

fn strategy(
    names: [&str; 2],
    repairs: &[&Repair],
    of: fn(&Repair) -> RetryAttempt,
) -> Vec<TableCell> {
    let attempts = || repairs.iter().map(|repair| of(repair));
    let (tasks, repaired) = (repairs.len(), attempts().filter(|it| it.is_repaired).count());
    let rate = wilson(repaired as f64, tasks as f64);
    let undone = repairs.iter().filter_map(|it| Some(f64::from(of(it).from <= it.mistake?)));
    let redone = repairs.iter().map(|it| 1.0 - of(it).from as f64 / it.steps as f64);
    let total = |part: fn(Cost) -> u64| {
        attempts().fold(0u64, |sum, it| sum.saturating_add(part(it.spent))) as usize
    };
    let figures = [
        tasks.into(),
        repaired.into(),
        Estimate::new(repaired as f64 / tasks as f64, rate.low, rate.high).into(),
        mean(&undone.collect::<Vec<_>>()).into(),
        mean(&redone.collect::<Vec<_>>()).into(),
        total(|spent| spent.calls).into(),
        total(|spent| spent.input_tokens.saturating_add(spent.output_tokens)).into(),
        attempts().map(|it| it.spent.usd).sum::<Option<f64>>().into(),
    ];
    names.map(TableCell::from).into_iter().chain(figures).collect()
}

fn comparison(method: &str, repairs: &[&Repair]) -> Vec<TableCell> {
    let only = |by| {
        repairs.iter().filter(|it| (it.rollback.is_repaired, it.restart.is_repaired) == by).count()
    };
    let (rollback, restart, tasks) =
        (only((true, false)), only((false, true)), repairs.len() as f64);
    let interval = paired_proportions(rollback as f64, restart as f64, tasks);
    let difference = (rollback as f64 - restart as f64) / tasks;
    vec![
        method.into(),
        rollback.into(),
        restart.into(),
        Estimate::new(difference, interval.low, interval.high).into(),
        TableCell::PValue(mcnemar(rollback, restart)),
    ]
}
