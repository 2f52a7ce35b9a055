//! The cells of a sweep, and how results name their values.

use super::{Resolved, Resolver, refuse};
use crate::compile::{Body, Sweep};
use crate::diagnostic::Code;
use crate::eval::Globals;
use crate::plan::Cell;
use crate::value::{ItemId, Value};

const MAX_CELLS: usize = 10_000;

/// A `param`, one of its values, and how results name that value.
pub type Choice = (ItemId, Value, serde_json::Value);

impl Resolver<'_> {
    /// A choice of each swept `param`, for each cell.
    pub(super) fn combinations(&self, globals: &Globals) -> Resolved<Vec<Vec<Choice>>> {
        let mut combinations = vec![Vec::new()];
        for sweep in self.experiment.sweep.iter().filter(|_| self.has_data) {
            let choices = self.choices(sweep, globals)?;
            if combinations.len() * choices.len() > MAX_CELLS {
                return refuse(
                    Code::Limit,
                    sweep.name.span,
                    format!("a sweep may have at most {MAX_CELLS} cells"),
                    "sweep fewer values",
                );
            }
            let extended = |chosen: Vec<Choice>| {
                choices
                    .iter()
                    .map(move |choice| [&chosen[..], std::slice::from_ref(choice)].concat())
            };
            combinations = combinations.into_iter().flat_map(extended).collect();
        }
        Ok(combinations)
    }

    fn choices(&self, sweep: &Sweep, globals: &Globals) -> Resolved<Vec<Choice>> {
        // `--set` pins a swept `param` to one value.
        let (values, labels) = match globals.program.item(sweep.param).body {
            Body::Constant { replacement: Some(_), .. } => {
                (vec![globals.get(sweep.param)?].into(), &[][..])
            }
            _ => (globals.evaluate(self.id, &sweep.values)?, &sweep.labels[..]),
        };
        let mut choices: Vec<Choice> = Vec::new();
        for (position, value) in values.as_slice().iter().enumerate().take(MAX_CELLS + 1) {
            if choices.iter().any(|(_, earlier, _)| earlier == value) {
                return refuse(
                    Code::Duplicate,
                    sweep.values.span,
                    format!("this sweep has `{value}` twice"),
                    "remove one",
                );
            }
            let is_data =
                matches!(value, Value::None | Value::Bool(_) | Value::Number(_) | Value::Text(_));
            let written = labels.get(position).cloned().flatten().filter(|_| !is_data);
            let mut label = written.map_or_else(|| value.to_json(), |name| name.to_string().into());
            if choices.iter().any(|(.., earlier)| *earlier == label) {
                label = format!("{} #{}", Cell::param_text(&label), position + 1).into();
            }
            choices.push((sweep.param, value.clone(), label));
        }
        if choices.is_empty() {
            return refuse(
                Code::Value,
                sweep.values.span,
                "this sweep has no values".into(),
                "list at least one",
            );
        }
        Ok(choices)
    }
}
