//! Keeps the tasks of an experiment out of its fits.

use std::collections::{BTreeMap, HashMap};

use super::{Resolved, StudyResolver};
use crate::data::{Task, TaskRow};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::language::compile::Body;
use crate::language::plan::Cell;

impl StudyResolver<'_> {
    pub(super) fn refuse_overlap(&mut self, cell: &Cell) -> Resolved<()> {
        for plan in cell.fits.iter().filter(|_| self.has_data) {
            let addresses = [&plan.cell.tasks, &cell.tasks].map(|tasks| tasks.as_ptr().addr());
            if !self.fits.disjoint.insert(addresses) {
                continue;
            }
            let shared = shared_tasks(&plan.cell.tasks, &cell.tasks);
            let Some([fitted, tested]) = shared.first() else { continue };
            let Body::Fit(fit) = &cell.globals.program.item(plan.item).body else { continue };
            let message = format!(
                "`{}` would be fitted on {} of the experiment",
                plan.name(),
                count(shared.len(), "task")
            );
            let label = format!(
                "its task `{}` of {} is the experiment's `{}` of {}",
                fitted.id, fitted.dataset, tested.id, tested.dataset
            );
            let error = Diagnostic::new(Code::FitOverlap, fit.data.span, message)
                .label(label)
                .related(self.data_span, "the experiment's tasks")
                .help("fit on other tasks; `cider data split` divides a file");
            return Err(Some(Box::new(error)));
        }
        Ok(())
    }
}

/// Each of the `tested` tasks that is also among the `fitted`, after its twin there.
fn shared_tasks<'a>(fitted: &'a [TaskRow], tested: &'a [TaskRow]) -> Vec<[&'a Task; 2]> {
    let mut by_content = HashMap::<_, BTreeMap<_, Vec<&Task>>>::new();
    for task in fitted.iter().map(|row| &*row.task) {
        let by_options = by_content.entry(content(task)).or_default();
        by_options.entry(plain(task.kind.choices())).or_default().push(task);
    }
    let mut shared = Vec::new();
    for task in tested.iter().map(|row| &*row.task) {
        let Some(by_options) = by_content.get(&content(task)) else { continue };
        // A question without its options still gives away the answer to the one with them.
        let options = plain(task.kind.choices());
        let alike: Vec<_> = if options.is_empty() {
            by_options.values().collect()
        } else {
            [options, Vec::new()].iter().filter_map(|options| by_options.get(options)).collect()
        };
        // Shown columns can make another task of one question, but only if both sides show them.
        let shows_the_same = |twin: &&&Task| {
            twin.info.iter().all(|(name, value)| task.info.get(name).is_none_or(|own| own == value))
        };
        shared.extend(alike.into_iter().flatten().find(shows_the_same).map(|twin| [*twin, task]));
    }
    shared
}

/// Its question, evidence and steps.
fn content(task: &Task) -> [Vec<String>; 3] {
    [
        plain([&task.question]),
        plain(task.evidence.iter().map(|unit| &unit.text)),
        plain(task.steps.iter().map(|step| &step.text)),
    ]
}

/// Without their spacing, their letter case and their order.
fn plain<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let folded =
        |text: &String| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let mut plain: Vec<_> = texts.into_iter().map(folded).collect();
    plain.sort_unstable();
    plain
}
