//! What a run's results can be filtered by.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::data::{group_order, plain_text};
use crate::diagnostic::shortened;
use crate::record::StoredRun;
use crate::report::listed::scan_filters;

/// A menu with more is cut short. A link can still name any value.
const MAX_OPTIONS: usize = 500;
const LABEL_CHARS: usize = 60;
const MAX_BOUNDS: usize = 10;
/// Stands before `SCAN.FIELD` in the name of a link's parameter.
pub const SCAN_PREFIX: &str = "scan.";

#[derive(Serialize)]
pub struct FilterMenu {
    /// Its parameter in a link.
    name: String,
    options: Vec<MenuOption>,
}

#[derive(Serialize)]
struct MenuOption {
    value: String,
    label: String,
}

/// `field` is the field of the metadata that was chosen.
pub fn filter_menus(run: &StoredRun, field: Option<&str>) -> Vec<FilterMenu> {
    let setup = &run.setup;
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
        FilterMenu { name: "cell".into(), options: cells.collect() },
        menu("seed", seeds),
    ];
    menus.retain(|menu| menu.options.len() > 1);

    let fields: BTreeSet<_> = setup.all_tasks().flat_map(|row| row.gold.metadata.keys()).collect();
    let values: BTreeSet<_> =
        field.iter().flat_map(|field| setup.all_tasks().map(|row| row.group(field))).collect();
    let mut values = Vec::from_iter(values);
    values.sort_by(|one, other| group_order(one, other));
    menus.extend([menu("field", fields), menu("value", values)]);
    let scanned: BTreeSet<_> = setup.cells.iter().flat_map(|cell| scan_filters(cell)).collect();
    menus.extend(scanned.iter().map(|field| scan_menu(run, field)));
    menus.retain(|menu| !menu.options.is_empty());
    menus
}

/// The values that a field of a scan has taken. Numbers are offered as bounds.
fn scan_menu(run: &StoredRun, field: &str) -> FilterMenu {
    let name = format!("{SCAN_PREFIX}{field}");
    let mut found = run.outlines().filter_map(|outline| outline.scans.get(field)).peekable();
    let is_numeric = found.peek().is_some_and(|value| value.is_number());
    let mut values = Vec::from_iter(found.map(plain_text).collect::<BTreeSet<_>>());
    values.sort_by(|one, other| group_order(one, other));
    if !is_numeric {
        return menu(&name, values);
    }
    let bounds = values.iter().step_by(values.len().div_ceil(MAX_BOUNDS));
    let at_least = bounds.clone().map(|bound| format!(">={bound}"));
    menu(&name, at_least.chain(bounds.map(|bound| format!("<={bound}"))))
}

fn menu(name: &str, values: impl IntoIterator<Item = impl ToString>) -> FilterMenu {
    let values = values.into_iter().take(MAX_OPTIONS).map(|value| value.to_string());
    let options = values.map(|value| MenuOption { label: shortened(&value, LABEL_CHARS), value });
    FilterMenu { name: name.into(), options: options.collect() }
}
