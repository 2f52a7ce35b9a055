//! What rolling back repaired and cost, beside a restart from scratch.

use crate::diagnostic::count;
use crate::record::{Block, Cost, Estimate, Section, Table, TableCell};
use crate::report::document::Document;
use crate::stats::{mcnemar, mean, paired_proportions, wilson};

/// One failed task, tried again both ways.
pub struct RetriedTask {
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

impl RetriedTask {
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
        let mut strategies = Vec::new();
        let mut comparisons = Vec::new();
        for (method, repairs) in &groups {
            strategies.push(strategy_row(method, "rollback", repairs, |repair| repair.rollback));
            strategies.push(strategy_row(method, "restart", repairs, |repair| repair.restart));
            comparisons.push(comparison_row(method, repairs));
        }
        let table = |name: &str, caption: &str, columns: &[&str], rows| Table {
            name: name.into(),
            caption: caption.into(),
            columns: columns.iter().map(|column| column.to_string()).collect(),
            rows,
            ..Table::default()
        };
        let caption = "The failed tasks were tried again. Calls, tokens and dollars are totals over the \
             redone steps.";
        let columns = [
            "method",
            "strategy",
            "tasks",
            "repaired",
            "repair_rate",
            "error_undone",
            "steps_redone",
            "calls",
            "tokens",
            "usd",
        ];
        let summary = table("summary", caption, &columns, strategies);
        let caption = "The difference is the repair rate of rollback minus that of restart. The \
            test is McNemar's exact test.";
        let columns = ["method", "only_rollback", "only_restart", "difference", "p"];
        [summary, table("comparison", caption, &columns, comparisons)]
    }

    pub fn report(
        all: &[Self],
        setting: &str,
        notices: Vec<String>,
        is_simulated: bool,
    ) -> Document {
        let explanation = "A rollback keeps every step before the predicted set, and a restart \
            keeps none. The column error_undone is the share of labelled traces whose error was \
            among the redone steps. The 95% confidence intervals assume that the traces are \
            independent.";
        let mut blocks = vec![Block::Paragraph(explanation.into())];
        blocks.extend(Self::tables(all).map(Block::Table));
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

fn strategy_row(
    method: &str,
    strategy: &str,
    repairs: &[&RetriedTask],
    attempt_of: fn(&RetriedTask) -> RetryAttempt,
) -> Vec<TableCell> {
    let mut repaired = 0_usize;
    let mut error_undone = Vec::new();
    let mut share_redone = Vec::new();
    let mut calls = 0_u64;
    let mut tokens = 0_u64;
    for repair in repairs {
        let RetryAttempt { from, is_repaired, spent } = attempt_of(repair);
        repaired += usize::from(is_repaired);
        if let Some(mistake) = repair.mistake {
            error_undone.push(f64::from(from <= mistake));
        }
        share_redone.push(1.0 - from as f64 / repair.steps as f64);
        calls = calls.saturating_add(spent.calls);
        tokens = tokens.saturating_add(spent.input_tokens).saturating_add(spent.output_tokens);
    }
    let usd: Option<f64> = repairs.iter().map(|repair| attempt_of(repair).spent.usd).sum();
    let tasks = repairs.len();
    let interval = wilson(repaired as f64, tasks as f64);
    vec![
        method.into(),
        strategy.into(),
        tasks.into(),
        repaired.into(),
        Estimate::new(repaired as f64 / tasks as f64, interval.low, interval.high).into(),
        mean(&error_undone).into(),
        mean(&share_redone).into(),
        (calls as usize).into(),
        (tokens as usize).into(),
        usd.into(),
    ]
}

fn comparison_row(method: &str, repairs: &[&RetriedTask]) -> Vec<TableCell> {
    let mut only_rollback = 0_usize;
    let mut only_restart = 0_usize;
    for repair in repairs {
        match (repair.rollback.is_repaired, repair.restart.is_repaired) {
            (true, false) => only_rollback += 1,
            (false, true) => only_restart += 1,
            _ => {}
        }
    }
    let tasks = repairs.len() as f64;
    let interval = paired_proportions(only_rollback as f64, only_restart as f64, tasks);
    let difference = (only_rollback as f64 - only_restart as f64) / tasks;
    vec![
        method.into(),
        only_rollback.into(),
        only_restart.into(),
        Estimate::new(difference, interval.low, interval.high).into(),
        TableCell::PValue(mcnemar(only_rollback, only_restart)),
    ]
}
