//! The value of every parameter of each row's method.

use crate::record::{Block, Section, Setup};
use crate::report::SweepTable;
use crate::report::document::in_words;

/// Empty if no method has a parameter.
pub fn section(setup: &Setup) -> Section {
    let caption = "This table has every argument of every method.";
    let mut table =
        SweepTable::new(setup, "arguments", caption, &["method"], ["argument", "value"]);
    for cell in &setup.cells {
        for arm in &cell.arms {
            for (name, value) in &arm.arguments {
                table.push(
                    &cell.params,
                    [&*arm.name],
                    [name.as_str().into(), value.as_str().into()],
                );
            }
        }
    }
    let table = table.file();
    if table.rows.is_empty() {
        return Section::default();
    }
    let lines = (0..setup.first_cell().arms.len()).map(|arm| line(setup, arm)).collect();
    let introduction = "These are the arguments that each method was given, including defaults.";
    Section::new("Arguments", introduction, vec![Block::List(lines), Block::Table(table)])
}

/// A parameter that the sweep changes has each of its values.
fn line(setup: &Setup, arm: usize) -> String {
    let mut values_by_name: Vec<(&str, Vec<String>)> = Vec::new();
    // Several exposures around one method all have the name `through`.
    let arguments = setup.cells.iter().map(|cell| &cell.arms[arm].arguments);
    for of_one_name in arguments.flat_map(|own| own.chunk_by(|one, next| one.0 == next.0)) {
        let name = &of_one_name[0].0;
        let parts: Vec<_> = of_one_name.iter().map(|(_, value)| value.as_str()).collect();
        let value = parts.join(", then ");
        match values_by_name.iter_mut().find(|(known, _)| known == name) {
            Some((_, values)) if values.contains(&value) => {}
            Some((_, values)) => values.push(value),
            None => values_by_name.push((name, vec![value])),
        }
    }
    let argument = |(name, values): (&str, Vec<String>)| match &values[..] {
        [only] => format!("{name} = {only}"),
        _ => format!("{name} = {}, by setting", in_words(values)),
    };
    let arguments: Vec<_> = values_by_name.into_iter().map(argument).collect();
    let title = setup.first_cell().arms[arm].title();
    if arguments.is_empty() {
        format!("{title} has no parameters.")
    } else {
        format!("{title}: {}.", arguments.join("; "))
    }
}
