//! The table of Shapley values, with a row for each agent of each method.

use super::VotesByAgent;
use super::values::shapley_values;
use crate::language::plan::Study;
use crate::measure::analysis::panel::chosen_arms;
use crate::measure::analysis::{Listing, one_table};
use crate::measure::task_sample::TaskSample;
use crate::record::{Findings, LabelledEstimate};
use crate::report::SweepTable;
use crate::report::document::figures_sentence;

const EXPLANATION: &str = "An agent's value is what it adds, on average over the orders in which \
    the agents could join, to the accuracy of a plurality of private answers; a tie counts as \
    its share of right answers. The values sum to the accuracy of all together. They do not \
    measure deliberation. The confidence interval is over tasks. Above six agents the orders are \
    sampled, and sampling_error is 1.96 standard errors over them.";
const DEFAULT_ORDERS: usize = 512;

pub fn report(study: &Study, listings: &[Listing<VotesByAgent>]) -> Findings {
    let caption = "This is each agent's contribution to the accuracy of a vote on private answers.";
    let columns = ["shapley", "orders", "sampling_error", "n"];
    let mut rows = SweepTable::new(&study.setup, "shapley", caption, &["method", "agent"], columns);
    let mut shares = Vec::new();
    for Listing { setting, cell, sheet, observed } in listings {
        let sample = TaskSample::all(sheet);
        let order_count = setting.get("orders").as_count().unwrap_or(DEFAULT_ORDERS);
        for arm in chosen_arms(setting, cell) {
            let method = &*cell.arms[arm].name;
            let results: Vec<_> =
                observed.iter().filter(|result| result.trial.arm == arm).collect();
            let values = shapley_values(&results, &sample, order_count);
            if values.is_empty() {
                rows.push(&cell.params, [method, "(no graded private answers)"], []);
            }
            for value in values {
                let label = format!("{} in {}", value.agent, sheet.cell.row_title(arm));
                shares.push(LabelledEstimate { label, estimate: value.estimate });
                let orders = match value.sampled_orders {
                    Some(count) => count.to_string(),
                    None => "all".to_owned(),
                };
                let figures = [
                    value.estimate.into(),
                    orders.into(),
                    value.sampling_error.into(),
                    results.len().into(),
                ];
                rows.push(&cell.params, [method, value.agent], figures);
            }
        }
    }
    let opening =
        "An agent's share of the accuracy of a vote on private answers (its Shapley value) is";
    let sentence = figures_sentence(opening, &shares).unwrap_or_else(|| {
        "No Shapley value is measured, since no private answer is graded.".into()
    });
    one_table("Shapley values", EXPLANATION, rows.table(), vec![sentence])
}
