//! Checks `repeat`: the type of its state is widened until no pass changes it.

use super::inferred::{Inferred, InferredType, Taint};
use super::{Checker, CheckerFrame};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::{Expr, Repeat};
use crate::language::value::{Name, Type};

/// A history settles in a few passes. In a record, a reply may take a pass to get from field to field.
const MAX_WIDENINGS_OF_HISTORY: usize = 6;
const MAX_WIDENINGS_OF_STATE: usize = 40;

impl Checker<'_> {
    pub fn repeat(&mut self, repeat: &Repeat, frame: &mut CheckerFrame) -> Inferred {
        let times = self.expect(&repeat.times, &Type::Count, "repeat", frame);
        let state = match &repeat.first {
            Some(first) if repeat.is_carrying => self.carried(first, frame),
            Some(first) => self.plain_list(first, "from", frame),
            None => Inferred::list(InferredType::Never.into()),
        };
        frame.slots[repeat.pass] = InferredType::Number.into();
        let (state, until_taint) =
            self.chosen_by(&times, repeat.times.span, frame, |checker, frame| {
                frame.path_condition.enter_repeat(repeat.pass.min(repeat.state));
                checker.passes(repeat, state, frame)
            });
        state.tainted(times.taint).tainted(until_taint)
    }

    /// What holds of the state after any number of passes, and the taint of `until`.
    fn passes(
        &mut self,
        repeat: &Repeat,
        mut state: Inferred,
        frame: &mut CheckerFrame,
    ) -> (Inferred, Taint) {
        let most =
            if repeat.is_carrying { MAX_WIDENINGS_OF_STATE } else { MAX_WIDENINGS_OF_HISTORY };
        let mut until_taint = Taint::default();
        for _ in 0..most {
            let reported = self.diagnostics.len();
            frame.slots[repeat.state] = state.clone();
            if let Some(written) = &repeat.until {
                let until = self.expect(written, &Type::Bool, "until", frame);
                frame.path_condition.stop_by(&until, written.span);
                until_taint = until_taint.and(until.taint);
            }
            let Some(wider) = self.after_one_pass(repeat, &state, frame) else {
                return (Inferred::any(), until_taint);
            };
            if wider == state {
                return (wider, until_taint);
            }
            // The next pass knows a wider type, and reports again whatever is really wrong.
            self.diagnostics.truncate(reported);
            state = wider;
        }
        let (message, help) = if repeat.is_carrying {
            ("each pass gives a value of a new type", "give the same fields in every pass")
        } else {
            ("each pass adds elements of a new type", "give a list of messages")
        };
        (
            self.report(Diagnostic::new(Code::Type, repeat.body.span, message).help(help)),
            until_taint,
        )
    }

    /// What holds of the state before or after a pass. `None` if the two do not fit, which is reported.
    fn after_one_pass(
        &mut self,
        repeat: &Repeat,
        state: &Inferred,
        frame: &mut CheckerFrame,
    ) -> Option<Inferred> {
        let (next, subject, hint) = if repeat.is_carrying {
            let hint = "the block's value replaces the state, so give it the same fields; `{ ..state, stock: 5 }` changes one";
            (self.carried(&repeat.body, frame), "the block of `repeat`", hint)
        } else {
            let added = self.plain_list(&repeat.body, "the block of `repeat`", frame);
            (added, "what each pass adds", "give both the same type")
        };
        let wider = state.join(&next);
        if wider.is_none() {
            self.mismatch(&next, repeat.body.span, &format!("`{state}`"), subject, Some(hint));
        }
        wider
    }

    /// Checks a value for the state of `carrying`.
    fn carried(&mut self, value: &Expr, frame: &mut CheckerFrame) -> Inferred {
        let found = self.expression(value, frame);
        self.refuse_unsized_panel(&found, value.span);
        if holds_declaration(&found) {
            let message = "`carrying` cannot keep a prompt, an exposure, a rule or a method";
            let help = "carry a number or a text, and choose by it with `if`";
            return self.report(Diagnostic::new(Code::Type, value.span, message).help(help));
        }
        without_constants(found)
    }

    /// Checks that `list` is a list, and forgets whether it is a panel or a constant.
    fn plain_list(&mut self, list: &Expr, subject: &str, frame: &mut CheckerFrame) -> Inferred {
        let (element, list) = self.element_and_list(list, subject, frame);
        Inferred::list(element).tainted(list.taint)
    }
}

fn holds_declaration(inferred: &Inferred) -> bool {
    matches!(inferred.value_type, InferredType::Closure(..))
        || inferred.parts().into_iter().any(holds_declaration)
}

/// The first value of a state is a constant only for the first pass.
fn without_constants(inferred: Inferred) -> Inferred {
    let value_type = match inferred.value_type {
        InferredType::Record(fields) => {
            let field = |(name, field): &(_, Inferred)| {
                (Name::clone(name), without_constants(field.clone()))
            };
            InferredType::Record(fields.iter().map(field).collect())
        }
        other => other,
    };
    Inferred { value_type, constant: None, ..inferred }
}
