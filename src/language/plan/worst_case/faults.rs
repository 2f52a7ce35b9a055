//! Finds what would fail a task, before a call is paid for.

use super::{Frame, Planner};
use crate::diagnostic::{Code, Diagnostic, Place, Span};
use crate::language::compile::Expr;
use crate::language::plan::bound::Guess;

impl Planner<'_> {
    /// Notes that evaluation fails here.
    pub(super) fn fail(&mut self, cause: String, span: Span) -> Guess {
        self.foresee(
            Diagnostic::new(Code::Value, span, cause).help("mend it, or guard it with an `if`"),
        );
        Guess::Never
    }

    /// It is only a warning where replies may lead elsewhere.
    pub(super) fn foresee(&mut self, fault: Diagnostic) {
        self.find(match self.is_sure {
            true => fault.label("a task would fail here"),
            false => fault.label("a task would fail, if the replies lead here").into_warning(),
        });
    }

    pub(super) fn or_fail(&mut self, result: Result<Guess, String>, span: Span) -> Guess {
        result.unwrap_or_else(|cause| self.fail(cause, span))
    }

    /// Keeps a finding, at a place where the user can mend it.
    pub(super) fn find(&mut self, finding: Diagnostic) {
        let finding = self.relocated(finding);
        let findings = &mut self.found.findings;
        match findings.iter_mut().find(|known| known.place == finding.place) {
            Some(known) if finding.is_error() && !known.is_error() => *known = finding,
            Some(_) => {}
            None => findings.push(finding),
        }
    }

    pub(super) fn relocated(&self, mut finding: Diagnostic) -> Diagnostic {
        let sources = &self.globals.program.sources;
        if let Some(span) = finding.span().filter(|span| sources.get(span.file).is_standard) {
            let label = std::mem::replace(&mut finding.label, "in this method".into());
            finding.place = Place::Source(self.row);
            finding.related.push((span, label));
        }
        finding
    }

    /// Follows code that, unless `is_sure`, only some replies lead to.
    pub(super) fn reached<T>(&mut self, is_sure: bool, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_sure;
        self.is_sure &= is_sure;
        let result = follow(self);
        self.is_sure = outer;
        result
    }

    /// As [`Self::look_over`], but on the task at hand, for a value that no bound is built on.
    pub(super) fn look_closely(&mut self, expression: &Expr, frame: &mut Frame) -> Guess {
        let (read, is_drawn) = (self.found.read.len(), self.found.is_drawn);
        let guess = self.look(expression, frame);
        self.found.read.truncate(read);
        self.found.is_drawn = is_drawn;
        guess
    }

    /// Follows code that has no part in the cost, for its faults. It is not told the task, so that
    /// one plan still serves many.
    pub(super) fn look_over(&mut self, expression: &Expr, frame: &mut Frame) -> Guess {
        let knows_task = std::mem::take(&mut self.knows_task);
        let guess = self.look(expression, frame);
        self.knows_task = knows_task;
        guess
    }

    /// Looking has an allowance of its own, and what cannot be followed is left to the run.
    fn look(&mut self, expression: &Expr, frame: &mut Frame) -> Guess {
        let (spent, steps) = (self.spent, self.steps);
        self.steps = self.steps_looking;
        let result = self.guess(expression, frame);
        self.steps_looking = self.steps_looking.max(self.steps);
        (self.spent, self.steps) = (spent, steps);
        result.unwrap_or_default()
    }
}
