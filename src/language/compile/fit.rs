//! Resolves a `fit`, and keeps its value from what must be known before any call.

use super::scope::Resolver;
use super::{Body, Fit, Program};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::syntax::ast::{Keyword, ParsedExpr};
use crate::language::value::ItemId;

impl Resolver<'_> {
    pub fn fit(&mut self, data: &ParsedExpr, body: &ParsedExpr) -> Body {
        let data = self.expression(data);
        self.provide(&["tasks"], 0);
        self.may_ask = true;
        Body::Fit(Box::new(Fit { data, body: self.expression(body) }))
    }
}

impl Program {
    pub fn has_fits(&self) -> bool {
        self.items.iter().any(|item| item.keyword == Keyword::Fit)
    }

    /// The fits that `roots` lead to.
    pub fn fits_behind(&self, roots: impl IntoIterator<Item = ItemId>) -> Vec<ItemId> {
        let is_fit = |id: &ItemId| matches!(self.item(*id).body, Body::Fit(_));
        self.reachable(roots).into_iter().filter(is_fit).collect()
    }

    /// The fits that an experiment leads to, and the constants that use them. Each comes after those
    /// that it uses.
    pub fn fitted_items(&self, experiment: ItemId) -> Vec<ItemId> {
        if !self.has_fits() {
            return Vec::new();
        }
        let mut items = Vec::new();
        for id in self.reachable([experiment]) {
            let is_constant = matches!(self.item(id).body, Body::Constant { .. } | Body::Fit(_));
            if is_constant && !self.fits_behind([id]).is_empty() {
                items.push(id);
            }
        }
        // A declaration leads to more than any that it uses does.
        items.sort_by_cached_key(|id| self.reachable([*id]).len());
        items
    }
}

/// A fitted value may go only into the methods and metrics of an experiment. All else decides which
/// results there are, or how the fit itself is graded.
pub fn check_uses_of_fits(program: &Program, diagnostics: &mut Vec<Diagnostic>) {
    if !program.has_fits() {
        return;
    }
    for item in &program.items {
        let allowed: Vec<Span> = match &item.body {
            Body::Fit(fit) => vec![fit.body.span],
            Body::Experiment(experiment) => {
                let methods = experiment.rows.iter().map(|row| row.method.span);
                let claimed = experiment.claims.iter().map(|claim| claim.metric.span);
                methods.chain(claimed).chain([experiment.metrics.span]).collect()
            }
            _ => continue,
        };
        for (used, place) in &item.uses {
            if allowed.iter().any(|span| span.range().contains(&place.range().start)) {
                continue;
            }
            let Some(fit) = program.fits_behind([*used]).pop() else { continue };
            let name = &program.item(fit).name;
            let message = format!("this must be known before `{}` is fitted", name.text);
            let error = Diagnostic::new(Code::Misplaced, *place, message)
                .label("it depends on a fit")
                .related(name.span, "fitted here")
                .help("a fit may set the arguments of methods and metrics, but no data, agents, sweep or other field");
            diagnostics.push(error);
        }
    }
}
