//! Resolves a claim: its two sides, its metric and its margin.

use super::experiment::bare_name;
use super::scope::Resolver;
use super::{ArmDeclaration, ClaimDeclaration};
use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::syntax::ast;
use crate::language::syntax::ast::{Operator, ParsedExprKind, Word};
use crate::record::{Relation, SAME_COST_VOTE, Side};

/// `ROW`, `same_cost_vote(ROW)` or `same_cost_vote(ROW, samples: N)`.
struct WrittenSide<'a> {
    row: &'a Word,
    is_vote: bool,
    samples: Option<&'a ast::ParsedExpr>,
}

impl Resolver<'_> {
    pub(super) fn claim(
        &mut self,
        name: &Word,
        written: &ast::ParsedExpr,
        rows: &[ArmDeclaration],
    ) -> Option<ClaimDeclaration> {
        let (claim, margin) = match &written.kind {
            ParsedExprKind::Within(claim, margin) => (&**claim, Some(&**margin)),
            _ => (written, None),
        };
        let mut refuse = |message: &str, help: &str| {
            self.report(Diagnostic::new(Code::Type, written.span, message).help(help));
            None
        };
        let Some((relation, [larger, smaller], metric)) = compared(claim) else {
            let help = "write `METHOD > METHOD on METRIC`, or use `>=` or `==` with `within \
                MARGIN`; a side may be `same_cost_vote(METHOD)`";
            return refuse("a claim compares two different methods on a metric", help);
        };
        match (relation, margin) {
            (Relation::Exceeds, Some(_)) => {
                let help = "to claim that a method is no worse, write `>=` or `<=`";
                return refuse("a claim that one method is ahead has no margin", help);
            }
            (Relation::AtLeast | Relation::Alike, None) => {
                let help = "say how large a difference would matter, as in `within 0.03`";
                return refuse("this claim needs a margin", help);
            }
            _ => {}
        }
        let metric = self.expression(metric);
        let margin = self.optional(margin);
        let samples = self.optional(larger.samples.or(smaller.samples));
        let larger = self.find_side(&larger, rows);
        let smaller = self.find_side(&smaller, rows);
        Some(ClaimDeclaration {
            name: name.text.clone(),
            span: written.span,
            samples,
            larger: larger?,
            smaller: smaller?,
            metric,
            relation,
            margin,
        })
    }

    fn find_side(&mut self, side: &WrittenSide, rows: &[ArmDeclaration]) -> Option<Side> {
        let name = side.row;
        let position = rows.iter().position(|row| row.name.text == name.text);
        if position.is_none() && !rows.is_empty() {
            let error = Diagnostic::new(
                Code::UnknownName,
                name.span,
                format!("there is no method `{}` in this experiment", name.text),
            );
            self.report(error.help(one_of(&name.text, rows.iter().map(|row| &row.name.text))));
        }
        position.map(if side.is_vote { Side::SameCostVote } else { Side::Row })
    }
}

/// What a claim says, of which sides, with the one said to be larger first, and on what metric.
fn compared(claim: &ast::ParsedExpr) -> Option<(Relation, [WrittenSide<'_>; 2], &ast::ParsedExpr)> {
    let ParsedExprKind::On(comparison, metric) = &claim.kind else { return None };
    let ParsedExprKind::Binary(operator, left, right) = &comparison.kind else { return None };
    let left = written_side(left)?;
    let right = written_side(right)?;
    let (relation, rows) = match operator {
        _ if left.row.text == right.row.text && left.is_vote == right.is_vote => return None,
        Operator::Greater => (Relation::Exceeds, [left, right]),
        Operator::Less => (Relation::Exceeds, [right, left]),
        Operator::AtLeast => (Relation::AtLeast, [left, right]),
        Operator::AtMost => (Relation::AtLeast, [right, left]),
        Operator::Equal => (Relation::Alike, [left, right]),
        _ => return None,
    };
    Some((relation, rows, metric))
}

fn written_side(side: &ast::ParsedExpr) -> Option<WrittenSide<'_>> {
    let ParsedExprKind::Call(callee, arguments) = &side.kind else {
        return Some(WrittenSide { row: bare_name(side)?, is_vote: false, samples: None });
    };
    if *bare_name(callee)?.text != *SAME_COST_VOTE {
        return None;
    }
    let (row, samples) = match &arguments[..] {
        [row] => (row, None),
        [row, samples] if &*samples.name.as_ref()?.text == "samples" => (row, Some(&samples.value)),
        _ => return None,
    };
    Some(WrittenSide { row: bare_name(&row.value)?, is_vote: true, samples })
}
