//! Finds gold leaks that the checker cannot see: a shown column, a JSON file, or a simulated or
//! scripted agent.

use std::collections::HashMap;

use super::StudyResolver;
use crate::data::{TaskRow, file_leaks_gold, leaking_columns, replies_leak_gold};
use crate::diagnostic::{Code, Diagnostic, Span, file_name};
use crate::language::compile::Program;
use crate::language::plan::datasets::Script;
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::Behaviour;

/// A column or a file that gives the right answers away.
struct DataLeak {
    span: Span,
    source: String,
    remedy: &'static str,
}

impl StudyResolver<'_> {
    pub(super) fn name_simulated_source(&mut self, cell: &mut Cell, row: &Arm, ask: Span) {
        // A question from elsewhere has no gold either, but its experiment is held to the same rule.
        if self.has_data && !cell.has_gold() {
            return;
        }
        let leak = format!("in `{}`, a real model sees a simulated agent", row.name);
        let error = Diagnostic::new(Code::Gold, row.span, &leak)
            .label("a simulated agent is told the right answer")
            .related(ask, "shown here");
        self.report_leak(cell, leak, error, "give these agents real models");
    }

    pub(super) fn watch_for_gold_in_data(&mut self, study: &mut Study) {
        if !self.has_data {
            return;
        }
        let files = self.files_of_methods(&study.program);
        // The cells of a sweep often share their tasks, which are then searched once.
        let mut leaks_by_tasks = HashMap::new();
        for cell in &mut study.cells {
            let leaks = leaks_by_tasks
                .entry(cell.tasks.as_ptr())
                .or_insert_with(|| self.leaks_in_data(&cell.tasks, &files, &study.program));
            for DataLeak { span, source, remedy } in leaks {
                let leak = format!("{source} gives the right answers away");
                let error = Diagnostic::new(Code::Gold, *span, &leak).label("a method can read it");
                self.report_leak(cell, leak, error, remedy);
            }
            self.watch_for_gold_in_scripts(cell, &study.scripts);
        }
    }

    fn watch_for_gold_in_scripts(&mut self, cell: &mut Cell, scripts: &HashMap<String, Script>) {
        let mut leaks = Vec::new();
        for row in &cell.arms {
            for (agent, ask) in &row.scripted_seen {
                let Behaviour::Scripted { path } = &agent.model.behaviour else { continue };
                let Some(script) = scripts.get(path) else { continue };
                let leaks_in_turn = |turn| {
                    let tasks = cell.tasks.iter();
                    replies_leak_gold(
                        tasks.filter_map(|row| Some((row, script.reply(&row.task, agent, turn)?))),
                    )
                };
                if script.turns().into_iter().any(leaks_in_turn) {
                    let leak = format!(
                        "in `{}`, a real model sees `{}`, whose script gives the right answers away",
                        row.name, agent.name
                    );
                    let error =
                        Diagnostic::new(Code::Gold, row.span, &leak).related(*ask, "shown here");
                    leaks.push((leak, error));
                }
            }
        }
        for (leak, error) in leaks {
            self.report_leak(cell, leak, error, "keep the tasks' answers out of the script");
        }
    }

    fn leaks_in_data(
        &self,
        tasks: &[TaskRow],
        files: &[(Span, String)],
        program: &Program,
    ) -> Vec<DataLeak> {
        let mut leaks = Vec::new();
        for column in leaking_columns(tasks) {
            leaks.push(DataLeak {
                span: self.data_span,
                source: format!("the shown column `{column}`"),
                remedy: "take it out of `show`",
            });
        }
        for (span, path) in files {
            let gives_away = program
                .fitted
                .iter()
                .any(|(read, content)| read == path && file_leaks_gold(&content.to_json(), tasks));
            if gives_away {
                leaks.push(DataLeak {
                    span: *span,
                    source: format!("the file `{}`", file_name(path)),
                    remedy: "keep the tasks' answers out of it",
                });
            }
        }
        leaks
    }

    /// The calls of `json` that the rows and their agents lead to. A metric may read what it likes.
    fn files_of_methods(&self, program: &Program) -> Vec<(Span, String)> {
        let rows =
            self.experiment.rows.iter().flat_map(|row| row.agents.iter().chain([&row.method]));
        let swept = self.experiment.sweep.iter().map(|sweep| &sweep.values);
        let mut spans: Vec<_> = rows
            .chain(swept)
            .chain([&self.experiment.agents])
            .map(|written| written.span)
            .collect();
        let named = spans.iter().flat_map(|span| program.item(self.id).uses_within(*span));
        let reached = program.reachable(named);
        spans.extend(reached.into_iter().map(|id| program.item(id).span));
        let is_reached = |(call, _): &&(Span, String)| {
            spans
                .iter()
                .any(|code| code.file == call.file && code.range().contains(&call.range().start))
        };
        let mut calls: Vec<_> = program.json_calls.iter().filter(is_reached).cloned().collect();
        calls.sort();
        calls.dedup();
        calls
    }

    /// Records a leak for the report. It is an error unless the experiment has `shows_gold`.
    fn report_leak(&mut self, cell: &mut Cell, leak: String, error: Diagnostic, remedy: &str) {
        if cell.shows_gold.is_none() {
            let help = format!(
                "{remedy}; if this is intended, say why in its experiment: `shows_gold: \"...\"`"
            );
            self.diagnostics.push(error.help(help));
        }
        if !cell.gold_leaks.contains(&leak) {
            cell.gold_leaks.push(leak);
        }
    }
}
