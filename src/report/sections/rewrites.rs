//! What the `rewrite` of exposures did, and what it cost apart from the rows.

use super::ReportInput;
use crate::record::{Table, TableCell};
use crate::report::SweepTable;

/// `None` if no message was rewritten.
pub fn table(input: &ReportInput) -> Option<Table> {
    let caption = format!(
        "Rewrites per {}. Their cost counts towards the run's total, but not towards any method's \
         cost.",
        input.setup.case_noun()
    );
    let titles = ["rewritten", "calls", "tokens", "dollars"];
    let mut table = SweepTable::new(input.setup, "rewrites", &caption, &["method"], titles);
    for (cell, figures) in input.cells() {
        for (arm, tally) in cell.arms.iter().zip(&figures.tallies) {
            let Some(rewrites) = tally.rewrites else { continue };
            let totals = [
                Some(rewrites.stand_ins as f64),
                Some(rewrites.cost.calls as f64),
                Some(rewrites.cost.tokens() as f64),
                rewrites.cost.usd,
            ];
            let results = tally.troubles.results.max(1) as f64;
            let means = totals.map(|total| TableCell::from(total.map(|total| total / results)));
            table.push(&cell.params, [arm.name.as_str()], means);
        }
    }
    Some(table.table()).filter(|table| !table.rows.is_empty())
}
