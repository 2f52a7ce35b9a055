//! Checks fits. A fit may read gold and replies, and its value is then a constant like any other.

use std::rc::Rc;

use super::builtins::BuiltinCall;
use super::inferred::{Inferred, InferredClosure, InferredType, Taint};
use super::knowing::type_of;
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Body, Fit};
use crate::language::value::{ItemId, Name, Type};

impl Checker<'_> {
    pub fn fitted_value(&mut self, id: ItemId, fit: &Fit) -> Inferred {
        let item = self.program.item(id);
        let frame = &mut CheckerFrame::new(item.slots, Phase::Constant);
        self.one_or_more(&fit.data, Type::Dataset, "on", frame);
        frame.phase = Phase::Fit;
        frame.slots[0] = Inferred::of(&Type::parse("[Task]"));

        // A method may be the first to name the fit, and nothing of that method applies here.
        let made_messages = std::mem::take(&mut self.made_messages);
        let called_under = self.called_under.take();
        let is_in_rewrite = std::mem::take(&mut self.is_in_rewrite);
        let is_in_knowing = std::mem::take(&mut self.is_in_knowing);
        // A trial gives a method its real arguments, as an experiment does.
        let is_in_experiment = std::mem::replace(&mut self.is_in_experiment, true);
        if !self.known_values.is_empty() {
            self.checked_calls.clear();
        }
        let value = self.expression(&fit.body, frame);
        self.made_messages = made_messages;
        self.called_under = called_under;
        self.is_in_rewrite = is_in_rewrite;
        self.is_in_knowing = is_in_knowing;
        self.is_in_experiment = is_in_experiment;

        let value = self.as_constant(&value, item.name.span, "a fit's value");
        self.fit_types.insert(id, type_of(&value));
        value
    }

    /// Whether a function calls `trial` or `figure`, itself or through other functions.
    pub fn leads_to_trial(&self, function: ItemId) -> bool {
        let program = self.program;
        if !program.items.iter().any(|item| item.needs_fit) {
            return false;
        }
        let mut functions = vec![function];
        let mut next = 0;
        while let Some(id) = functions.get(next) {
            let item = program.item(*id);
            if item.needs_fit {
                return true;
            }
            for (used, _) in &item.uses {
                let is_function = matches!(program.item(*used).body, Body::Function(_));
                if is_function && !functions.contains(used) {
                    functions.push(*used);
                }
            }
            next += 1;
        }
        false
    }

    pub fn refuse_in_fit(&mut self, what: &str, span: Span) -> Inferred {
        let message = format!("{what} needs one task, and a fit has many");
        let help = "run a method on `tasks` with `trial`, and measure its results with `figure`";
        self.report(Diagnostic::new(Code::Misplaced, span, message).help(help))
    }

    pub fn trial(&mut self, call: &BuiltinCall, phase: Phase) -> Inferred {
        let name = call.builtin.name;
        if phase == Phase::PromptOfFit {
            let message = format!("`{name}` would run again for each agent that is asked");
            let help = "run it in a `let` before the ask, and pass the results";
            return self.report(Diagnostic::new(Code::Misplaced, call.span, message).help(help));
        }
        if phase != Phase::Fit {
            return self.refuse_outside_fit(call);
        }
        let method = self.as_constant(&call.argument(0), call.span_of(0), "the method of a trial");
        self.run_method(&method, &Inferred::of(&Type::parse("[Agent]")), call.span_of(0));
        call.declared_result()
    }

    pub fn figure(&mut self, call: &BuiltinCall, phase: Phase) -> Inferred {
        if !phase.is_of_fit() {
            return self.refuse_outside_fit(call);
        }
        let scan_replies = self.scan_replies.replace(Inferred::record([]));
        self.is_in_figure = true;
        let is_series = self.measure(&call.argument(0), call.span_of(0)).has_series;
        self.is_in_figure = false;
        self.scan_replies = scan_replies;
        Inferred::of(&Type::parse(if is_series { "[Number?]" } else { "Number" }))
    }

    pub fn direction(&mut self, call: &BuiltinCall) -> Inferred {
        if let InferredType::Closure(_, metrics) = &call.argument(0).value_type {
            for metric in metrics.iter().map(|metric| self.program.item(metric.item)) {
                if matches!(&metric.body, Body::Metric(body) if body.higher_is_better.is_none()) {
                    let message =
                        format!("`{}` does not say which way is better", metric.name.text);
                    let help = "use a metric that has `better: higher` or `better: lower`";
                    self.report(Diagnostic::new(Code::MissingField, call.span, message).help(help));
                }
            }
        }
        call.declared_result()
    }

    fn refuse_outside_fit(&mut self, call: &BuiltinCall) -> Inferred {
        let message = format!("only a fit may call `{}`", call.builtin.name);
        let help = "write `fit NAME on DATA { ... }`, and use NAME as a constant";
        self.report(Diagnostic::new(Code::Misplaced, call.span, message).help(help))
    }

    /// The value as a method gets it. A message has a meaning only in its own transcript.
    fn as_constant(&mut self, value: &Inferred, span: Span, subject: &str) -> Inferred {
        if holds_message(value) {
            let message = format!("{subject} cannot hold a message or a result");
            let help = "keep the fields that you need, as in `first(replies).text`";
            return self.report(Diagnostic::new(Code::Type, span, message).help(help));
        }
        without_taint(value)
    }
}

fn holds_message(value: &Inferred) -> bool {
    matches!(value.value_type, InferredType::Message(_) | InferredType::Decision { .. })
        || value.parts().into_iter().any(holds_message)
}

fn without_taint(value: &Inferred) -> Inferred {
    let value_type = match &value.value_type {
        InferredType::List(item) => InferredType::List(Rc::new(without_taint(item))),
        InferredType::Record(fields) => {
            let field = |(name, field): &(Name, Inferred)| (name.clone(), without_taint(field));
            InferredType::Record(fields.iter().map(field).collect())
        }
        InferredType::Closure(keyword, closures) => {
            InferredType::Closure(*keyword, closures.iter().map(closure_without_taint).collect())
        }
        other => other.clone(),
    };
    Inferred { value_type, taint: Taint::default(), ..value.clone() }
}

fn closure_without_taint(closure: &InferredClosure) -> InferredClosure {
    let mut closure = closure.clone();
    for (argument, _) in closure.arguments.iter_mut().flatten() {
        *argument = without_taint(argument);
    }
    closure
}
