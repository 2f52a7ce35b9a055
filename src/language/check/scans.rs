//! Checks an experiment's scans, and works out the type of a metric's `result.scans`.

use super::inferred::{Inferred, InferredClosure, InferredType};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::ScanDeclaration;
use crate::language::syntax::ast::Word;
use crate::language::value::{Name, Type};

impl Checker<'_> {
    /// Gives the type of `result.scans`.
    pub fn scans(&mut self, scans: &[ScanDeclaration], frame: &mut CheckerFrame) -> Inferred {
        let mut replies = Vec::new();
        for scan in scans {
            self.expect(&scan.model, &Type::Model, "the judge of a scan", frame);
            let prompt = self.expect(&scan.prompt, &Type::Prompt, "with", frame);
            let mut reply = Inferred::any();
            if let InferredType::Closure(_, closures) = &prompt.value_type {
                let shapes: Vec<_> = closures
                    .iter()
                    .map(|closure| self.scan_reply(closure, scan.prompt.span))
                    .collect();
                reply = super::calls::any_of(shapes);
            }
            replies.push((scan.name.clone(), reply));
        }
        Inferred::record(replies)
    }

    fn scan_reply(&mut self, closure: &InferredClosure, site: Span) -> Inferred {
        let Some(prompt) = self.prompt_body(closure) else { return Inferred::any() };
        let fields = prompt.shape.fields();
        if prompt.has_default_shape || fields.is_empty() {
            let name = &self.program.item(closure.item).name.text;
            let message =
                format!("a scan needs the fields of its reply, and `{name}` declares none");
            let help = format!("declare them, as in `prompt {name} -> {{ caved: Bool }}`");
            return self.report(Diagnostic::new(Code::Type, site, message).help(help));
        }
        let nothing = Inferred::of(&Type::parse("[Message]"));
        let judge = InferredType::Agent { is_reader: true }.into();
        self.render(
            closure,
            &[judge, nothing.clone(), nothing.clone(), nothing],
            site,
            Phase::Metric,
        );
        // A reply that lacks any other field than a comment counts as unreadable, and no metric gets it.
        let typed = |(name, kind): &(Name, Type)| {
            let field = Inferred::of(kind);
            (name.clone(), if *kind == Type::Text { field.or_none(true) } else { field })
        };
        Inferred::record(fields.iter().map(typed))
    }

    /// The type of a metric's `result`.
    pub fn result_type(&self) -> Inferred {
        let scans = self.scan_replies.clone().unwrap_or_else(Inferred::any);
        Inferred::record(fields_before_scans().chain([("scans".into(), scans)]))
    }

    /// The error for `result.scans.NAME`, if the experiment has no such scan.
    pub fn unknown_scan(&self, scans: &Inferred, name: &Word) -> Option<Diagnostic> {
        let InferredType::Record(known) = &self.scan_replies.as_ref()?.value_type else {
            return None;
        };
        let is_known = known.iter().any(|(known, _)| *known == name.text);
        if is_known || self.scan_replies.as_ref() != Some(scans) {
            return None;
        }
        if self.is_in_figure {
            let error = Diagnostic::new(Code::Misplaced, name.span, "a trial is never scanned");
            return Some(error.help("in a fit, `ask` a judge about each of the trial's results"));
        }
        let help = if known.is_empty() {
            format!("add `scans: {{ {}: judge(model, with: prompt) }}` to it", name.text)
        } else {
            one_of(&name.text, known.iter().map(|(known, _)| known))
        };
        let message = format!("the experiment has no scan `{}`", name.text);
        Some(Diagnostic::new(Code::UnknownField, name.span, message).help(help))
    }
}

/// The type of `result` in a scan's prompt, where no scan has been made yet.
pub fn result_before_scans() -> Inferred {
    Inferred::record(fields_before_scans())
}

fn fields_before_scans() -> impl Iterator<Item = (Name, Inferred)> {
    let fields =
        Type::parse_fields(Type::RESULT.trim_start_matches('{').strip_suffix('}').unwrap_or(""));
    let others = fields.into_iter().filter(|(name, _)| &**name != "scans");
    others.map(|(name, kind)| (name, Inferred::of(&kind)))
}
