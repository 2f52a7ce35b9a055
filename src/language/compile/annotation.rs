//! Resolves a written type.

use super::scope::Resolver;
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::syntax::ast::{Annotation, AnnotationKind, Word};
use crate::language::value::{Bounds, Type};

/// Beyond this, a 64-bit float no longer holds every whole number.
const MAX_BOUND: f64 = 1e15;

impl Resolver<'_> {
    /// The type of a parameter or a constant, which cannot have bounds.
    pub fn annotation(&mut self, annotation: &Annotation) -> Type {
        let written = self.written_type(annotation);
        if !written.has_bounds() {
            return written;
        }
        let message = "only a field of a prompt's reply can be bounded";
        let help = "write `Number` or `Text` here, and test the value with `assert`";
        self.report(Diagnostic::new(Code::Misplaced, annotation.span, message).help(help));
        Type::Any
    }

    pub fn written_type(&mut self, annotation: &Annotation) -> Type {
        let base = match &annotation.kind {
            AnnotationKind::Named(name) => self.named_type(name),
            AnnotationKind::Bounded { name, low, high } => {
                self.bounded_number(name, *low, *high, annotation.span)
            }
            AnnotationKind::Alternatives(texts) => self.alternatives(texts),
            AnnotationKind::List(item) => Type::List(Box::new(self.written_type(item))),
            AnnotationKind::Record(fields) => {
                self.distinct(fields.iter().map(|(name, _)| name), "field");
                let fields =
                    fields.iter().map(|(name, kind)| (name.text.clone(), self.written_type(kind)));
                Type::Record(fields.collect())
            }
        };
        if annotation.optional && base != Type::Answer {
            Type::Optional(Box::new(base))
        } else {
            base
        }
    }

    fn named_type(&mut self, name: &Word) -> Type {
        if let Some(named) = Type::named(&name.text) {
            return named;
        }
        // The names that other languages have for these types.
        let help = match &*name.text.to_lowercase() {
            "string" | "str" => "did you mean `Text`?".into(),
            "int" | "integer" | "float" => "did you mean `Number`?".into(),
            "boolean" => "did you mean `Bool`?".into(),
            "count" => "write `Number`, or in a reply give the bounds, as in `Count(1, 5)`".into(),
            _ => one_of(&name.text, Type::names()),
        };
        let message = format!("unknown type `{}`", name.text);
        self.report(Diagnostic::new(Code::UnknownName, name.span, message).help(help));
        Type::Any
    }

    fn bounded_number(&mut self, name: &Word, low: f64, high: f64, span: Span) -> Type {
        let is_whole = &*name.text == "Count";
        let error = if !is_whole && &*name.text != "Number" {
            Diagnostic::new(Code::Type, span, format!("`{}` takes no bounds", name.text))
                .help("write `Number(0, 100)`, or `Count(1, 5)` for whole numbers")
        } else if low >= high {
            let message = format!("the lower bound, {low}, is not below the upper, {high}");
            Diagnostic::new(Code::Value, span, message).help("write the lower bound first")
        } else if low < -MAX_BOUND || high > MAX_BOUND {
            Diagnostic::new(Code::Limit, span, "a bound lies between -1e15 and 1e15")
                .help("write a plain `Number` for a field without bounds")
        } else if is_whole && (low.fract() != 0.0 || high.fract() != 0.0) {
            Diagnostic::new(Code::Value, span, "the bounds of a `Count` are whole numbers")
                .help(format!("to allow fractions, write `Number({low}, {high})`"))
        } else {
            return Type::Bounded(Bounds::Range { low, high, is_whole });
        };
        self.report(error);
        Type::Any
    }

    fn alternatives(&mut self, texts: &[Word]) -> Type {
        self.distinct(texts.iter(), "alternative");
        for blank in texts.iter().filter(|text| text.text.trim().is_empty()) {
            let error = Diagnostic::new(Code::Value, blank.span, "an alternative cannot be blank");
            self.report(error.help("to let the model give none of them, end the type with `?`"));
        }
        Type::Bounded(Bounds::Alternatives(texts.iter().map(|text| text.text.clone()).collect()))
    }
}
