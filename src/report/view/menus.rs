//! What a run's results can be filtered by.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::language::plan::{Cell, Study};
use crate::report::document::shortened;

/// A menu with more is cut short. A link can still name any value.
const MAX_OPTIONS: usize = 500;
const LABEL_CHARS: usize = 60;

#[derive(Serialize)]
pub struct Menu {
    /// Its parameter in a link.
    name: &'static str,
    options: Vec<Choice>,
}

#[derive(Serialize)]
struct Choice {
    value: String,
    label: String,
}

/// `field` is the field of the metadata that was chosen.
pub fn menus(study: &Study, field: Option<&str>) -> Vec<Menu> {
    let rows = || study.datasets.iter().flat_map(|dataset| dataset.rows.iter());
    let methods = study.cells.iter().take(1).flat_map(|cell| &cell.arms);
    let methods = || methods.clone().map(|arm| &*arm.name);
    let datasets: BTreeSet<_> = rows().map(|row| &row.task.dataset).collect();
    let seeds: BTreeSet<_> = study.cells.iter().flat_map(|cell| &cell.seeds).collect();
    let fields: BTreeSet<_> = rows().flat_map(|row| row.gold.metadata.keys()).collect();
    let values = field.iter().flat_map(|field| rows().map(|row| Cell::group_of(row, field)));
    let mut values = Vec::from_iter(values.collect::<BTreeSet<_>>());
    let number = |value: &String| value.parse().unwrap_or(f64::INFINITY);
    values.sort_by(|one, other| number(one).total_cmp(&number(other)));
    let cells = (1..).zip(&study.cells).map(|(number, cell): (usize, _)| Choice {
        value: number.to_string(),
        label: cell.label(),
    });
    let menus = [
        menu("method", methods()),
        menu("loses_to", methods()),
        menu("dataset", datasets),
        Menu { name: "cell", options: cells.take(MAX_OPTIONS).collect() },
        menu("seed", seeds),
        menu("field", fields),
        menu("value", values),
    ];
    let is_needed =
        |menu: &Menu| menu.options.len() > usize::from(!["field", "value"].contains(&menu.name));
    menus.into_iter().filter(is_needed).collect()
}

fn menu(name: &'static str, values: impl IntoIterator<Item = impl ToString>) -> Menu {
    let values = values.into_iter().take(MAX_OPTIONS).map(|value| value.to_string());
    let options = values.map(|value| Choice { label: shortened(&value, LABEL_CHARS), value });
    Menu { name, options: options.collect() }
}
