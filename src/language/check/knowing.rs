//! Checks `knowing`. Of other agents' replies it may pass on only numbers, `Bool`s and declared
//! alternatives. Whether a text is another agent's, and whether its reader is a program, is left to the
//! planner, which knows the agents.

use super::ask::{places_of, task_id_in_prompt};
use super::independence::InfluenceRoute;
use super::inferred::{Inferred, InferredType};
use super::{Checker, CheckerFrame};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Expr, ExprNode, KnownValues, Slot};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::Type;

/// What an ask's `knowing` gives its prompt.
#[derive(Default)]
pub struct Knowledge {
    /// Each field's name, where its value is written, and that value.
    pub fields: Vec<(Word, Span, Inferred)>,
    pub influence: Option<InfluenceRoute>,
}

impl Checker<'_> {
    /// `None` if its fields are not known, which is reported.
    pub fn knowing(&mut self, ask: &Ask, frame: &mut CheckerFrame) -> Option<Knowledge> {
        let Some(written) = &ask.knowing else { return Some(Knowledge::default()) };
        let reported = self.diagnostics.len();
        self.is_in_knowing = true;
        let record = self.expression(written, frame);
        self.is_in_knowing = false;
        let (InferredType::Record(fields), false) = (&record.value_type, record.optional) else {
            if self.diagnostics.len() == reported {
                let hint = "write out its fields, as in `knowing { stock: lake.stock }`";
                self.mismatch(&record, written.span, "a record", "knowing", Some(hint));
            }
            return None;
        };
        let mut knowledge = Knowledge::default();
        let mut free_text = None;
        for (name, field) in fields.iter() {
            let field = field.clone().tainted(record.taint);
            let (name_span, span) = places_of(name, written);
            if holds_more_than_data(&field) {
                let message = format!("`knowing` passes on data and agents, but this is `{field}`");
                let help = "pass messages with `seeing`; to pass on what they say, pick their \
                    fields, as in `[m.reply.bid ?? 0 for m in bids]`";
                self.report(Diagnostic::new(Code::Unexposed, span, message).help(help));
                return None;
            }
            if field.deep_taint().task_id {
                self.report(task_id_in_prompt(span));
            }
            free_text = free_text.or(may_hold_free_text(&field).then_some(span));
            knowledge.fields.push((Word { text: name.clone(), span: name_span }, span, field));
        }
        let depends_on_replies = record.deep_taint().reply;
        knowledge.influence = depends_on_replies.then_some(InfluenceRoute::Known(written.span));

        let may_quote_replies = free_text.is_some() || record.deep_taint().own_text;
        let free_text = free_text.filter(|_| self.is_in_experiment);
        let earlier = self.known_values.get(&ask.span);
        let known = KnownValues {
            depends_on_replies: depends_on_replies
                || earlier.is_some_and(|known| known.depends_on_replies),
            may_quote_replies: may_quote_replies
                || earlier.is_some_and(|known| known.may_quote_replies),
            free_text: free_text.or(earlier.and_then(|known| known.free_text)),
            record_type: type_of(&record),
        };
        self.known_values.insert(ask.span, known);
        Some(knowledge)
    }
}

fn holds_more_than_data(value: &Inferred) -> bool {
    match value.value_type {
        InferredType::List(_) | InferredType::Record(_) => {
            value.parts().into_iter().any(holds_more_than_data)
        }
        InferredType::Agent { .. } | InferredType::Panel(_) => false,
        _ => !value.is_data(),
    }
}

fn may_hold_free_text(value: &Inferred) -> bool {
    match value.value_type {
        InferredType::List(_) | InferredType::Record(_) => {
            let mut parts = value.parts().into_iter();
            parts.any(|part| may_hold_free_text(&part.clone().tainted(value.taint)))
        }
        InferredType::Text | InferredType::Answer => value.taint.free_text,
        // A value whose type is not known may even be a message.
        InferredType::Any => value.taint.free_text || value.taint.message,
        _ => false,
    }
}

/// The type of some data, as far as the length of a prompt depends on it.
pub fn type_of(value: &Inferred) -> Type {
    match &value.value_type {
        InferredType::List(item) => Type::List(Box::new(type_of(item))),
        InferredType::Record(fields) => Type::Record(
            fields.iter().map(|(name, field)| (name.clone(), type_of(field))).collect(),
        ),
        InferredType::Number => Type::Number,
        InferredType::Bool => Type::Bool,
        InferredType::Text | InferredType::Answer => Type::Text,
        _ => Type::Any,
    }
}

/// Notes which of a comprehension's `variables` hold only the reader's own messages once `test` holds, as
/// `m` does after `if m.agent == agent`.
pub fn keep_readers_own(test: &Expr, variables: &[Slot], frame: &mut CheckerFrame) {
    match &test.kind {
        ExprNode::Binary(Operator::And, left, right) => {
            keep_readers_own(left, variables, frame);
            keep_readers_own(right, variables, frame);
        }
        ExprNode::Binary(Operator::Equal, left, right) => {
            for (author, reader) in [(left, right), (right, left)] {
                if let ExprNode::Field(message, field) = &author.kind
                    && &*field.text == "agent"
                    && let ExprNode::Local(message) = message.kind
                    && variables.contains(&message)
                    && let ExprNode::Local(reader) = reader.kind
                    && frame.slots[reader].value_type == (InferredType::Agent { is_reader: true })
                    && let InferredType::Message(origin) = &mut frame.slots[message].value_type
                {
                    // One whose ask is not known may be a stand-in, which only bears the reader's name.
                    origin.is_readers_own = origin.fields.is_some();
                }
            }
        }
        _ => {}
    }
}
