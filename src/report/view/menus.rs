//! What a run's results can be filtered by.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::data::group_order;
use crate::diagnostic::shortened;
use crate::record::Setup;

/// A menu with more is cut short. A link can still name any value.
const MAX_OPTIONS: usize = 500;
const LABEL_CHARS: usize = 60;

#[derive(Serialize)]
pub struct FilterMenu {
    /// Its parameter in a link.
    name: &'static str,
    options: Vec<MenuOption>,
}

#[derive(Serialize)]
struct MenuOption {
    value: String,
    label: String,
}

/// `field` is the field of the metadata that was chosen.
pub fn filter_menus(setup: &Setup, field: Option<&str>) -> Vec<FilterMenu> {
    let methods: Vec<_> = setup.first_cell().arms.iter().map(|arm| &arm.name).collect();
    let datasets: BTreeSet<_> = setup.all_tasks().map(|row| &row.task.dataset).collect();
    let seeds: BTreeSet<_> = setup.cells.iter().flat_map(|cell| &cell.seeds).collect();
    let numbered_cells = setup.cells.iter().zip(1_usize..).take(MAX_OPTIONS);
    let cells = numbered_cells
        .map(|(cell, number)| MenuOption { value: number.to_string(), label: cell.label() });
    let mut menus = vec![
        menu("method", &methods),
        menu("loses_to", &methods),
        menu("dataset", datasets),
        FilterMenu { name: "cell", options: cells.collect() },
        menu("seed", seeds),
    ];
    menus.retain(|menu| menu.options.len() > 1);

    let fields: BTreeSet<_> = setup.all_tasks().flat_map(|row| row.gold.metadata.keys()).collect();
    let values: BTreeSet<_> =
        field.iter().flat_map(|field| setup.all_tasks().map(|row| row.group(field))).collect();
    let mut values = Vec::from_iter(values);
    values.sort_by(|one, other| group_order(one, other));
    menus.extend([menu("field", fields), menu("value", values)]);
    menus.retain(|menu| !menu.options.is_empty());
    menus
}

fn menu(name: &'static str, values: impl IntoIterator<Item = impl ToString>) -> FilterMenu {
    let values = values.into_iter().take(MAX_OPTIONS).map(|value| value.to_string());
    let options = values.map(|value| MenuOption { label: shortened(&value, LABEL_CHARS), value });
    FilterMenu { name, options: options.collect() }
}
