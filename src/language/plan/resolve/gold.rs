//! Names the side doors by which the right answers can reach a method.

use std::collections::HashMap;

use super::StudyResolver;
use crate::data::{file_gives_away, shown_giveaways};
use crate::diagnostic::{Code, Diagnostic, Span, file_name};
use crate::language::compile::Program;
use crate::language::plan::{Arm, Cell, Study};

impl StudyResolver<'_> {
    pub(super) fn name_simulated_source(&mut self, cell: &mut Cell, row: &Arm, ask: Span) {
        let door = format!("in `{}`, a real model sees a simulated agent", row.name);
        let error = Diagnostic::new(Code::Gold, row.span, &door)
            .label("a simulated agent is told the right answer")
            .related(ask, "shown here");
        self.name_door(cell, door, error, "give these agents real models");
    }

    pub(super) fn watch_for_gold_in_data(&mut self, study: &mut Study) {
        let (files, data) = (self.files_of_methods(&study.program), self.experiment.data.span);
        let mut found = HashMap::new();
        for cell in study.cells.iter_mut().filter(|_| self.has_data).collect::<Vec<_>>() {
            let (tasks, fitted) = (cell.tasks.clone(), &study.program.fitted);
            let doors = found.entry(tasks.as_ptr()).or_insert_with(|| {
                let columns = shown_giveaways(&tasks).into_iter().map(|column| {
                    (data, format!("the shown column `{column}`"), "take it out of `show`")
                });
                let telling = files.iter().filter(|(_, path)| {
                    fitted.iter().any(|(read, content)| {
                        read == path && file_gives_away(&content.to_json(), &tasks)
                    })
                });
                let files = telling.map(|(span, path)| {
                    (
                        *span,
                        format!("the file `{}`", file_name(path)),
                        "keep the tasks' answers out of it",
                    )
                });
                columns.chain(files).collect::<Vec<_>>()
            });
            for (span, source, remedy) in doors {
                let door = format!("{source} gives the right answers away");
                let error = Diagnostic::new(Code::Gold, *span, &door).label("a method can read it");
                self.name_door(cell, door, error, remedy);
            }
        }
    }

    /// The calls of `json` that the rows and their agents lead to. A metric may read what it likes.
    fn files_of_methods(&self, program: &Program) -> Vec<(Span, String)> {
        let rows =
            self.experiment.rows.iter().flat_map(|row| row.agents.iter().chain([&row.method]));
        let swept = self.experiment.sweep.iter().map(|sweep| &sweep.values);
        let mut places: Vec<_> = rows
            .chain(swept)
            .chain([&self.experiment.agents])
            .map(|written| written.span)
            .collect();
        let named = places.iter().flat_map(|span| program.item(self.id).uses_within(*span));
        let reached = program.reachable(named);
        places.extend(reached.into_iter().map(|id| program.item(id).span));
        let is_reached = |(call, _): &&(Span, String)| {
            places
                .iter()
                .any(|place| place.file == call.file && place.range().contains(&call.range().start))
        };
        let mut calls: Vec<_> = program.json_calls.iter().filter(is_reached).cloned().collect();
        calls.sort();
        calls.dedup();
        calls
    }

    fn name_door(&mut self, cell: &mut Cell, door: String, error: Diagnostic, remedy: &str) {
        if cell.shows_gold.is_none() {
            let help = format!(
                "{remedy}; if the study means this, say why in its experiment: `shows_gold: \"...\"`"
            );
            self.diagnostics.push(error.help(help));
        }
        if !cell.gold_leaks.contains(&door) {
            cell.gold_leaks.push(door);
        }
    }
}
