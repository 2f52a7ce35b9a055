//! The most that a study's fits can cost.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::describe_cost;
use crate::diagnostic::count;
use crate::language::plan::{PlannedCost, Study};

/// A line for each fit, summed over the cells of a sweep.
pub fn summary(study: &Study) -> Vec<String> {
    let mut by_item = BTreeMap::<_, Vec<_>>::new();
    for fit in &study.fits {
        by_item.entry(fit.item).or_default().push(fit);
    }
    let mut lines = Vec::new();
    for plans in by_item.values() {
        let cost = plans.iter().fold(PlannedCost::default(), |sum, fit| sum + fit.worst());
        let tasks = count(plans[0].cell.tasks.len(), "task");
        let times =
            if plans.len() > 1 { format!(", {} times", plans.len()) } else { String::new() };
        lines.push(format!(
            "Fitting {} on {tasks}{times}: {}",
            plans[0].name(),
            describe_cost(cost)
        ));
    }
    if study.arms().any(|arm| arm.awaits_fit()) {
        lines.push(
            "A method that uses a fit is counted at the highest cost that the fit could give it."
                .into(),
        );
    }
    if study.setup.shard.is_some() && !study.fits.is_empty() {
        lines.push(
            "A shard takes the fits from the cache, so they are not counted in its total.".into(),
        );
    }
    lines
}

pub fn as_json(study: &Study) -> Json {
    let fits = study.fits.iter().map(|fit| {
        let worst = fit.worst();
        json!({
            "fit": fit.name(),
            "tasks": fit.cell.tasks.len(),
            "max_calls": worst.calls as u64,
            "input_tokens": worst.input_tokens as u64,
            "output_tokens": worst.output_tokens as u64,
            "usd": worst.usd(),
        })
    });
    fits.collect()
}
