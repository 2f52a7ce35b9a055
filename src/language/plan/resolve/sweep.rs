//! The cells of a sweep, and how results name their values.

use super::{Resolved, StudyResolver, refuse};
use crate::data::plain_text;
use crate::diagnostic::Code;
use crate::language::builtin::without_header_literals;
use crate::language::compile::{Body, Sweep};
use crate::language::eval::Globals;
use crate::language::value::{ItemId, Value};

const MAX_CELLS: usize = 10_000;

/// A `param`, one of its values, and how results name that value.
pub type SweepChoice = (ItemId, Value, serde_json::Value);

impl StudyResolver<'_> {
    /// A choice of each swept `param`, for each cell. The last `param` changes fastest.
    pub(super) fn combinations(&self, globals: &Globals) -> Resolved<Vec<Vec<SweepChoice>>> {
        let sweeps = if self.has_data { &self.experiment.sweep[..] } else { &[] };
        // Each choice goes with the place of its sweep, and its own place in that.
        let mut combinations: Vec<Vec<([usize; 2], SweepChoice)>> = vec![Vec::new()];
        for (place, is_dependent) in self.in_order_of_need(sweeps, globals)? {
            let sweep = &sweeps[place];
            let mut extended = Vec::new();
            let mut choices = Vec::new();
            for chosen in combinations {
                if is_dependent || choices.is_empty() {
                    let so_far =
                        chosen.iter().map(|(_, (param, value, _))| (*param, value.clone()));
                    choices = self.choices(sweep, &globals.with(&so_far.collect::<Vec<_>>()))?;
                }
                for (position, choice) in choices.iter().enumerate() {
                    let mut longer = chosen.clone();
                    longer.push(([place, position], choice.clone()));
                    extended.push(longer);
                }
                if extended.len() > MAX_CELLS {
                    let message = format!("a sweep may have at most {MAX_CELLS} cells");
                    return refuse(Code::Limit, sweep.name.span, message, "sweep fewer values");
                }
            }
            combinations = extended;
        }
        // Back from the order of need to the order in which the sweeps are written.
        for chosen in &mut combinations {
            chosen.sort_by_key(|(places, _)| *places);
        }
        combinations
            .sort_by_cached_key(|chosen| Vec::from_iter(chosen.iter().map(|(places, _)| *places)));
        let choices =
            |chosen: Vec<(_, SweepChoice)>| chosen.into_iter().map(|(_, choice)| choice).collect();
        Ok(combinations.into_iter().map(choices).collect())
    }

    /// The places of the sweeps, each after those whose `param` its values use, and whether there
    /// are any such. A swept panel may, for one, hold a swept model.
    fn in_order_of_need(
        &self,
        sweeps: &[Sweep],
        globals: &Globals,
    ) -> Resolved<Vec<(usize, bool)>> {
        let program = &globals.program;
        let needs = |sweep: &Sweep| {
            let used = match program.item(sweep.param).body {
                Body::Constant { replacement: Some(_), .. } => program.reachable([sweep.param]),
                _ => program.reachable(program.item(self.id).uses_within(sweep.values.span)),
            };
            let is_needed =
                |other: &Sweep| other.param != sweep.param && used.contains(&other.param);
            (0..sweeps.len()).filter(|place| is_needed(&sweeps[*place])).collect::<Vec<_>>()
        };
        let mut waiting: Vec<_> = sweeps.iter().map(needs).enumerate().collect();
        let mut ordered: Vec<(usize, bool)> = Vec::new();
        while let Some((first, _)) = waiting.first() {
            let is_met = |need: &usize| ordered.iter().any(|(place, _)| place == need);
            let Some(ready) = waiting.iter().position(|(_, needs)| needs.iter().all(is_met)) else {
                let message = "the values of these swept params depend on each other".into();
                return refuse(
                    Code::Recursion,
                    sweeps[*first].values.span,
                    message,
                    "write one of them out",
                );
            };
            let (place, needs) = waiting.remove(ready);
            ordered.push((place, !needs.is_empty()));
        }
        Ok(ordered)
    }

    fn choices(&self, sweep: &Sweep, globals: &Globals) -> Resolved<Vec<SweepChoice>> {
        // `--set` pins a swept `param` to one value.
        let (values, labels) = match &globals.program.item(sweep.param).body {
            Body::Constant { replacement: Some(set), .. } => {
                let written = without_header_literals(globals.program.sources.text(set.span));
                let value = globals.get(sweep.param)?;
                // A model that is written out goes by its name, as it does in a sweep's own list.
                // Its address would travel with every table.
                let is_model = |part: &Value| matches!(part, Value::Model(_));
                let spells_out_a_model = written.contains('(')
                    && (is_model(&value) || value.as_slice().iter().any(is_model))
                    && !globals.program.is_of_earlier_format;
                let label = (!spells_out_a_model).then(|| written.into());
                (vec![value].into(), vec![label])
            }
            _ => (globals.evaluate(self.id, &sweep.values)?, sweep.labels.clone()),
        };
        let mut choices: Vec<SweepChoice> = Vec::new();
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
            let mut label = match labels.get(position) {
                Some(Some(name)) if !is_data => name.to_string().into(),
                _ => value.to_json(),
            };
            if choices.iter().any(|(.., earlier)| *earlier == label) {
                label = format!("{} #{}", plain_text(&label), position + 1).into();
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
