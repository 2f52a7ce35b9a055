//! Refuses a claim on the accuracy of a game, which could never be tested.
//!
//! Only what is plain from the source is refused. Any other claim without values says so in its verdict.

use super::{Resolved, refuse};
use crate::diagnostic::Code;
use crate::language::builtin::Typing;
use crate::language::compile::{Body, ClaimDeclaration, Expr, ExprNode, Item};
use crate::language::plan::Cell;

/// `metric` is the position of the claim's among the cell's.
pub(super) fn refuse_claim(claim: &ClaimDeclaration, metric: usize, cell: &Cell) -> Resolved<()> {
    let metric = &cell.metrics[metric];
    if !is_grade_of_decision(cell.globals.program.item(metric.closure.item)) {
        return Ok(());
    }
    // The vote of a row's cost gives answers, whatever the row decides.
    for side in [claim.larger, claim.smaller].into_iter().filter(|side| !side.is_vote()) {
        let Some(row) = cell.arms.get(side.arm()) else { continue };
        let Some((_, method)) = row.declaration(&cell.globals) else { continue };
        if is_always_an_outcome(&method.body) {
            let message = format!(
                "this claim can never be tested, since `{}` has no value of `{}`",
                row.name, metric.setup.name
            );
            let help = "an `outcome` is neither right nor wrong; claim a metric that reads \
                        `result.outcome`, or let the method decide an answer";
            return refuse(Code::Type, claim.span, message, help);
        }
    }
    Ok(())
}

/// Whether it is a metric whose `each` is `result.correct`.
fn is_grade_of_decision(item: &Item) -> bool {
    let Body::Metric(metric) = &item.body else { return false };
    let ExprNode::Field(base, field) = &metric.each.kind else { return false };
    let is_of_result = matches!(base.kind, ExprNode::Local(slot) if slot == item.scope());
    is_of_result && &*field.text == "correct"
}

fn is_always_an_outcome(decided: &Expr) -> bool {
    let mut branches = vec![decided];
    while let Some(branch) = branches.pop() {
        match &branch.kind {
            ExprNode::Block(_, value) => branches.push(value),
            ExprNode::If(_, then, otherwise) => branches.extend([&**then, &**otherwise]),
            ExprNode::Builtin(builtin, _) if builtin.typing == Typing::Outcome => {}
            _ => return false,
        }
    }
    true
}
