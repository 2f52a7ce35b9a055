//! Finds what would fail a task, before a call is paid for.

use super::{Planner, PlannerFrame};
use crate::diagnostic::{Code, Diagnostic, Place, Span};
use crate::language::compile::Expr;
use crate::language::plan::bound::Bound;

impl Planner<'_> {
    /// Notes that evaluation fails here.
    pub(super) fn fail(&mut self, cause: String, span: Span) -> Bound {
        self.note_fault(
            Diagnostic::new(Code::Value, span, cause).help("fix it, or guard it with an `if`"),
        );
        Bound::Never
    }

    /// Notes a fault. It is only a warning if some replies would avoid it.
    pub(super) fn note_fault(&mut self, fault: Diagnostic) {
        let finding = if self.is_sure {
            fault.label("a task would fail here")
        } else {
            fault.label("a task would fail, if the replies lead here").into_warning()
        };
        self.add_finding(finding);
    }
    pub(super) fn or_fail(&mut self, result: Result<Bound, String>, span: Span) -> Bound {
        result.unwrap_or_else(|cause| self.fail(cause, span))
    }

    /// Keeps a finding, at a place where the user can mend it.
    pub(super) fn add_finding(&mut self, finding: Diagnostic) {
        let finding = self.relocated(finding);
        let findings = &mut self.result.findings;
        match findings.iter_mut().find(|known| known.place == finding.place) {
            Some(known) if finding.is_error() && !known.is_error() => *known = finding,
            Some(_) => {}
            None => findings.push(finding),
        }
    }

    /// Moves a finding out of the standard library, to the row that led there.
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
    pub(super) fn conditionally<T>(
        &mut self,
        is_sure: bool,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.is_sure;
        self.is_sure &= is_sure;
        let sure_prompts = self.sure_prompts.len();
        let cold_prompts = self.cold_prompts.len();
        let result = follow(self);
        self.is_sure = outer;
        if !is_sure {
            self.cold_prompts.truncate(cold_prompts);
            self.sure_prompts.truncate(sure_prompts);
        }
        result
    }

    /// As [`Self::inspect`], but it reads the task at hand. No bound may be built on the result,
    /// since the worst case does not record what was read.
    pub(super) fn inspect_on_task(&mut self, expression: &Expr, frame: &mut PlannerFrame) -> Bound {
        let read = self.result.read.len();
        let depends_on_seed = self.result.depends_on_seed;
        let bound = self.follow_for_faults(expression, frame);
        self.result.read.truncate(read);
        self.result.depends_on_seed = depends_on_seed;
        bound
    }

    /// Follows code that has no part in the cost, for its faults. It is not told the task, so that
    /// one plan still serves many.
    pub(super) fn inspect(&mut self, expression: &Expr, frame: &mut PlannerFrame) -> Bound {
        let knows_task = std::mem::take(&mut self.knows_task);
        let bound = self.follow_for_faults(expression, frame);
        self.knows_task = knows_task;
        bound
    }

    /// Looking for faults has its own limit on steps. What it cannot follow is left for the run to find.
    fn follow_for_faults(&mut self, expression: &Expr, frame: &mut PlannerFrame) -> Bound {
        let totals = self.totals;
        let steps = self.steps;
        self.steps = self.inspection_steps;
        let result = self.bound_of(expression, frame);
        self.inspection_steps = self.inspection_steps.max(self.steps);
        self.totals = totals;
        self.steps = steps;
        result.unwrap_or_default()
    }
}
