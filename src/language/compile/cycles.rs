//! Refuses declarations that need themselves, so that every program ends.

use super::{Body, Item};
use crate::diagnostic::{Code, Diagnostic, with_enough_stack};
use crate::language::value::ItemId;

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    New,
    /// On the path that the depth-first search is following.
    Open,
    Done,
}

pub fn break_cycles(items: &mut [Item], diagnostics: &mut Vec<Diagnostic>) {
    let mut states = vec![VisitState::New; items.len()];
    for start in 0..items.len() {
        visit(start, items, &mut states, &mut Vec::new(), diagnostics);
    }
}

fn visit(
    current: usize,
    items: &mut [Item],
    states: &mut [VisitState],
    path: &mut Vec<usize>,
    errors: &mut Vec<Diagnostic>,
) {
    if states[current] != VisitState::New {
        return;
    }
    states[current] = VisitState::Open;
    path.push(current);
    let mut closes_cycle = false;
    for (ItemId(used), span) in items[current].uses.clone() {
        if states[used] != VisitState::Open {
            with_enough_stack(|| visit(used, items, states, path, errors));
        } else if !closes_cycle {
            closes_cycle = true;
            let cycle = path.iter().skip_while(|step| **step != used).chain([&used]);
            let names: Vec<_> = cycle.map(|step| &*items[*step].name.text).collect();
            let message =
                format!("`{}` needs itself: {}", items[used].name.text, names.join(" → "));
            let help = "there is no recursion, so that the cost is known before the run; use \
                `repeat` or a comprehension";
            errors.push(
                Diagnostic::new(Code::Recursion, span, message)
                    .label("the cycle closes here")
                    .help(help),
            );
        }
    }
    if closes_cycle {
        items[current].body = Body::Broken;
    }
    path.pop();
    states[current] = VisitState::Done;
}
