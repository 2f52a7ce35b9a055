//! An experiment's budget, held against its worst case.

use super::{Resolved, StudyResolver};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::Globals;
use crate::language::plan::{Study, StudyBudget};
use crate::language::value::Value;

impl StudyResolver<'_> {
    pub(super) fn budget(&self, globals: &Globals) -> Resolved<StudyBudget> {
        let limits = self.optional(&self.experiment.budget, globals)?;
        let limit = |name| limits.get(name).and_then(Value::as_number);
        Ok(StudyBudget {
            calls: limit("calls").map(|amount| amount as u64),
            tokens: limit("tokens").map(|amount| amount as u64),
            usd: limit("usd"),
        })
    }

    pub(super) fn check_budget(&mut self, study: &Study) {
        let Some(written) = &self.experiment.budget else { return };
        let worst = study.worst_case();
        let budget = study.budget;
        let unpriced =
            study.models().into_iter().find(|model| model.is_remote() && model.price.is_none());
        if budget.usd.is_some()
            && let Some(model) = unpriced
        {
            let error = Diagnostic::new(
                Code::MissingField,
                written.span,
                format!("a budget in `usd` needs a `price` for model `{}`", model.name),
            );
            self.diagnostics.push(
                error.help(
                    "add `price: { input: 0.15, output: 0.60 }`, in dollars per million tokens",
                ),
            );
        }
        let totals = [
            (budget.calls.map(|limit| limit as f64), worst.calls, format!("{} calls", worst.calls)),
            (
                budget.tokens.map(|limit| limit as f64),
                worst.tokens(),
                format!("about {} tokens", worst.tokens()),
            ),
            (
                budget.usd,
                worst.usd().unwrap_or(0.0),
                format!("about ${:.2}", worst.usd().unwrap_or(0.0)),
            ),
        ];
        if let Some((.., total)) =
            totals.iter().find(|(limit, worst, _)| limit.is_some_and(|limit| *worst > limit))
        {
            let warning = Diagnostic::new(
                Code::OverBudget,
                written.span,
                format!("the worst case, {total}, is above this budget"),
            );
            let help = "raise the budget or run fewer tasks; `cider plan` shows what sharing and the cache save";
            self.diagnostics.push(warning.label("the run may stop early").help(help));
        }
    }
}
