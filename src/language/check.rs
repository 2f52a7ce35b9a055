//! Checks types and the guarantees, by following every call with what is known of its arguments.
//! Runs nothing of the program but its constant constructors, and reads no dataset.

mod ask;
mod builtins;
mod calls;
mod declarations;
mod experiment;
mod expression;
mod fact;
mod fields;
mod independence;
mod narrowing;
mod operators;
mod template;
#[cfg(test)]
pub mod tests;

use std::collections::HashMap;

pub use declarations::RESULT;

use super::compile::{ENTRY, Expr, Program, compile};
use super::syntax::ast::Keyword;
use super::value::{ItemId, Name, Type, Value};
use crate::diagnostic::{Code, Diagnostic, Loader, Span, tidy};
use crate::record::Override;
use fact::Fact;
use independence::{Influence, Way};

/// Expressions visited, over all expansions, before checking gives up.
const MAX_WORK: usize = 3_000_000;
/// How deeply calls may nest.
pub const MAX_CALL_DEPTH: usize = 200;

/// The program in `path`, and all that is wrong with it, in the order of the text.
pub fn load(path: &str, overrides: &[Override], loader: &dyn Loader) -> (Program, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let mut program = compile(path, overrides, loader, &mut diagnostics);
    check(&mut program, loader, &mut diagnostics);
    tidy(&mut diagnostics);
    (program, diagnostics)
}

pub fn check(program: &mut Program, loader: &dyn Loader, diagnostics: &mut Vec<Diagnostic>) {
    let mut checker = Checker::new(program, loader, diagnostics);
    let written = |id: &ItemId| !program.sources.get(program.item(*id).span.file).is_standard;
    program.ids().filter(written).for_each(|id| checker.declaration(id));
    checker.refuse_gold_in_files();
    checker.refuse_unshown_info();
    checker.refuse_unwritten_notes();
    let json_calls = checker.files.json_calls;
    program.fitted =
        checker.files.fitted.into_iter().map(|(path, _, value)| (path, value)).collect();
    program.json_calls = json_calls;
}

/// The innermost name or field at an offset of the entry file, and its type.
pub fn type_at(program: &Program, loader: &dyn Loader, offset: usize) -> Option<(Span, String)> {
    probe(program, loader, offset)?.kind
}

/// The fields, with their types, that could stand where a field is named at an offset.
pub fn fields_at(
    program: &Program,
    loader: &dyn Loader,
    offset: usize,
) -> Option<Vec<(Name, String)>> {
    probe(program, loader, offset)?.fields
}

fn probe(program: &Program, loader: &dyn Loader, offset: usize) -> Option<Probed> {
    let mut diagnostics = Vec::new();
    let mut checker = Checker::new(program, loader, &mut diagnostics);
    checker.probe = Some(offset);
    checker.declaration(program.ids().find(|id| checker.is_probed(program.item(*id).span))?);
    Some(checker.probed)
}

#[derive(Default)]
struct Probed {
    kind: Option<(Span, String)>,
    fields: Option<Vec<(Name, String)>>,
}

struct Checker<'a> {
    program: &'a Program,
    loader: &'a dyn Loader,
    diagnostics: &'a mut Vec<Diagnostic>,
    globals: HashMap<ItemId, Fact>,
    /// Expansions that found nothing wrong, and what they gave.
    expanded: HashMap<ItemId, Vec<calls::Expansion>>,
    /// The calls that led here, outermost first.
    calls: Vec<(Span, ItemId)>,
    /// The lists of messages that the methods being checked have made so far.
    made: Vec<Fact>,
    /// What chose to run the method being checked.
    called_under: Option<Influence>,
    work: usize,
    files: builtins::Files,
    /// The offset whose type an editor asks for, and what was found there.
    probe: Option<usize>,
    probed: Probed,
}

/// On whose behalf code runs, which decides what it may read.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    /// Before there is a task.
    Constant,
    /// While agents deliberate: a task, and no gold.
    Method,
    /// After the decision, or in a function whose caller is not known.
    Metric,
    /// Over all results: no single task.
    Overall,
}

struct Frame {
    slots: Vec<Fact>,
    /// The paths of the expressions that are known not to be `none` here.
    present: Vec<String>,
    place: Place,
    is_method: bool,
    way: Way,
}

impl Frame {
    fn new(slots: usize, place: Place) -> Self {
        Self {
            slots: vec![Fact::any(); slots],
            present: Vec::new(),
            place,
            is_method: false,
            way: Way::default(),
        }
    }
}

impl<'a> Checker<'a> {
    fn new(
        program: &'a Program,
        loader: &'a dyn Loader,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let (globals, expanded, calls, made, files) = Default::default();
        let (work, probe, probed) = (0, None, Probed::default());
        Self {
            program,
            loader,
            diagnostics,
            globals,
            expanded,
            calls,
            made,
            called_under: None,
            work,
            files,
            probe,
            probed,
        }
    }

    fn is_probed(&self, span: Span) -> bool {
        self.probe.is_some_and(|offset| span.file == ENTRY && span.range().contains(&offset))
    }

    /// Notes the type of a name or field. Inner ones come first, and a later pass knows more.
    fn note_type(&mut self, span: Span, fact: &Fact) {
        if self.is_probed(span) && self.probed.kind.as_ref().is_none_or(|(noted, _)| *noted == span)
        {
            self.probed.kind = Some((span, fact.to_string()));
        }
    }

    /// Reports a problem where the user can mend it: never inside the standard library.
    fn report(&mut self, mut diagnostic: Diagnostic) -> Fact {
        let is_standard = |span: &Span| self.program.sources.get(span.file).is_standard;
        let call = self.calls.iter().rfind(|(site, _)| !is_standard(site));
        if let (Some(span), Some((site, callee))) = (diagnostic.span(), call) {
            let callee = self.program.item(*callee);
            if is_standard(&span) {
                let label = std::mem::replace(
                    &mut diagnostic.label,
                    format!("in this use of `{}`", callee.name.text),
                );
                diagnostic.place = crate::diagnostic::Place::Source(*site);
                diagnostic.related.insert(0, (span, label));
            } else if span.file != site.file || !site.range().contains(&span.range().start) {
                diagnostic
                    .related
                    .push((*site, format!("reached through `{}` here", callee.name.text)));
            }
        }
        self.diagnostics.push(diagnostic);
        Fact::any()
    }

    /// Whether there is work left to spend; says so once when there is not.
    fn spend(&mut self, span: Span) -> bool {
        self.work += 1;
        if self.work == MAX_WORK {
            let span = self.calls.first().map_or(span, |(site, _)| *site);
            let error = Diagnostic::new(
                Code::Limit,
                span,
                format!("this expands to over {MAX_WORK} expressions"),
            );
            self.diagnostics
                .push(error.help("every call is followed, so flatten the deepest chain of calls"));
        }
        self.work < MAX_WORK
    }

    /// Checks `expression` against `wanted`. `what` names the place that wants it.
    fn expect(&mut self, expression: &Expr, wanted: &Type, what: &str, frame: &mut Frame) -> Fact {
        let found = self.expression(expression, frame);
        self.fit(found, expression.span, wanted, what)
    }

    fn expect_optional(
        &mut self,
        value: Option<&Expr>,
        wanted: &Type,
        what: &str,
        frame: &mut Frame,
    ) -> Option<Fact> {
        value.map(|value| self.expect(value, wanted, what, frame))
    }

    fn fit(&mut self, found: Fact, span: Span, wanted: &Type, what: &str) -> Fact {
        if !found.fits(wanted) {
            self.mismatch(&found, span, &format!("`{wanted}`"), what, hint(&found, wanted));
            return Fact::any();
        }
        if let Some((value, written)) = &found.constant
            && let Some((code, message)) = refusal(wanted, what, value)
        {
            let (label, help) = match (code, wanted) {
                (Code::Probability, _) => ("out of range", "write a share, such as 0.25 for 25%"),
                (_, Type::Pattern) => {
                    ("in this pattern", "to match a mark such as `(` itself, write `[(]`")
                }
                _ => ("out of range", "change the value, or round it with `floor` or `ceil`"),
            };
            let mut error = Diagnostic::new(code, *written, message).label(label);
            if *written != span {
                error = error.related(span, format!("it is used as `{what}` here"));
            }
            self.report(error.help(help));
            return Fact { constant: None, ..found };
        }
        found.seen_as(wanted)
    }

    fn mismatch(
        &mut self,
        found: &Fact,
        span: Span,
        wanted: &str,
        what: &str,
        hint: Option<&str>,
    ) -> Fact {
        let what = if what.contains(' ') { what.to_owned() } else { format!("`{what}`") };
        let article = if wanted.starts_with('`') { "a value of type " } else { "" };
        let help = hint.map_or_else(|| format!("write {article}{wanted} here"), str::to_owned);
        let error = Diagnostic::new(
            Code::Type,
            span,
            format!("{what} needs {wanted}, but this is `{found}`"),
        );
        self.report(error.label(format!("this is `{found}`")).help(help))
    }
}

fn refusal(wanted: &Type, what: &str, value: &Value) -> Option<(Code, String)> {
    match (wanted, value) {
        (Type::Pattern, Value::Text(text)) => {
            crate::language::builtin::pattern(text).err().map(|cause| (Code::Value, cause))
        }
        _ => wanted.refuses(what, value),
    }
}

/// Advice for the usual ways in which `found` misses `wanted`.
fn hint(found: &Fact, wanted: &Type) -> Option<&'static str> {
    use fact::Ty;
    Some(match (&found.ty, wanted) {
        _ if found.optional && found.clone().present().fits(wanted) => {
            "it may be `none`: give a fallback with `??`, or test it with `!= none` first"
        }
        (_, Type::List(item)) if found.fits(item) => "put it in a list: `[...]`",
        (Ty::List(item), _) if matches!(item.ty, Ty::Message(_)) && *wanted == Type::Decision => {
            "a rule turns messages into a decision, as in `majority(messages)`"
        }
        (Ty::List(item), Type::List(_)) if matches!(item.ty, Ty::List(_)) => {
            "join the lists with `flatten(...)`"
        }
        (Ty::List(item), _) if item.fits(wanted) => "pick one element, as in `list[0]`",
        (Ty::Closure(Keyword::Method, _), Type::Decision) => {
            "run the method: `name(...) on agents`"
        }
        (Ty::Closure(Keyword::Rule, _), Type::Decision) => "call the rule with its arguments",
        (Ty::Closure(Keyword::Rule, _), Type::Method) => {
            "a rule does not ask; wrap it in a method that decides by it"
        }
        (Ty::Number, Type::Text) => "convert it with `text(...)`",
        (Ty::Text | Ty::Answer, Type::Number) => "convert it with `number(...) ?? 0`",
        (Ty::Number | Ty::List(_) | Ty::Text, Type::Bool) => {
            "compare it with something, as in `len(list) > 0`"
        }
        _ => return None,
    })
}
