//! Checks types and the guarantees by abstract interpretation: it follows every call with what is
//! known of its arguments. Runs nothing of the program but its constant constructors, and reads no
//! dataset.

mod answers;
mod ask;
mod builtins;
mod calls;
mod declarations;
mod experiment;
mod exposure;
mod expression;
mod fields;
mod fit;
mod independence;
mod inferred;
mod knowing;
mod narrowing;
mod operators;
mod repeat;
mod scans;
mod slices;
mod template;
#[cfg(test)]
pub mod tests;

use std::collections::{BTreeMap, HashMap};

use super::builtin::{Builtin, pattern};
use super::compile::{Body, ENTRY, Expr, KnownValues, Program, compile};
use super::syntax::ast::Keyword;
use super::value::{ItemId, Name, Type, Value};
use crate::diagnostic::{Code, Diagnostic, Loader, Place, Span, sort_and_dedup};
use crate::record::Override;
use independence::{InfluenceRoute, PathCondition};
use inferred::{Inferred, InferredType};

/// Expressions visited, over all calls, before checking gives up.
const MAX_WORK: usize = 3_000_000;
/// How deeply calls may nest.
pub const MAX_CALL_DEPTH: usize = 200;

/// The program in `path`, and all that is wrong with it, in the order of the text.
pub fn load(
    path: &str,
    overrides: &[Override],
    loader: &dyn Loader,
    builtins: &'static [Builtin],
) -> (Program, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let mut program = compile(path, overrides, loader, builtins, &mut diagnostics);
    check(&mut program, loader, &mut diagnostics);
    sort_and_dedup(&mut diagnostics);
    (program, diagnostics)
}

pub fn check(program: &mut Program, loader: &dyn Loader, diagnostics: &mut Vec<Diagnostic>) {
    let mut checker = Checker::new(program, loader, diagnostics);
    for id in program.ids() {
        // A standard declaration is checked where it is used, with the arguments that it gets there.
        if !program.sources.get(program.item(id).span.file).is_standard {
            checker.is_in_experiment = matches!(program.item(id).body, Body::Experiment(_));
            if checker.is_in_experiment && !checker.known_values.is_empty() {
                // What a `knowing` passes on is noted only now, when every argument is a real one.
                checker.checked_calls.clear();
            }
            checker.declaration(id);
        }
    }

    #[cfg(test)]
    if crate::has_other_rules() {
        let experiments = program.experiments().map(|(id, _)| program.item(id));
        for item in experiments.filter(|item| &*item.name.text == "main") {
            checker.report(Diagnostic::new(
                Code::Value,
                item.name.span,
                "this name is no longer allowed",
            ));
        }
    }
    checker.refuse_gold_in_files();
    checker.settle_voting_texts();
    checker.refuse_unshown_info();
    checker.refuse_unwritten_notes();
    checker.refuse_unwritten_outcomes();
    let known_values = checker.known_values;
    let fit_types = checker.fit_types;
    let slices = checker.usage.slices;
    let json_calls = checker.usage.json_calls;
    let answering_asks = checker.usage.answering_asks;
    program.fitted =
        checker.usage.fitted.into_iter().map(|(path, _, value)| (path, value)).collect();
    program.json_calls = json_calls;
    program.slices = slices;
    program.known_values = known_values;
    program.fit_types = fit_types;
    program.answering_asks = answering_asks.into_iter().collect();
}

/// The innermost name or field at an offset of the entry file, and its type.
pub fn type_at(program: &Program, loader: &dyn Loader, offset: usize) -> Option<(Span, String)> {
    probe(program, loader, offset)?.type_name
}

/// The fields, with their types, that could stand where a field is named at an offset.
pub fn fields_at(
    program: &Program,
    loader: &dyn Loader,
    offset: usize,
) -> Option<Vec<(Name, String)>> {
    probe(program, loader, offset)?.fields
}

fn probe(program: &Program, loader: &dyn Loader, offset: usize) -> Option<EditorAnswer> {
    let mut diagnostics = Vec::new();
    let mut checker = Checker::new(program, loader, &mut diagnostics);
    checker.probe = Some(offset);
    checker.declaration(program.ids().find(|id| checker.is_probed(program.item(*id).span))?);
    Some(checker.probed)
}

/// What an editor is told about one offset of the entry file.
#[derive(Default)]
struct EditorAnswer {
    type_name: Option<(Span, String)>,
    fields: Option<Vec<(Name, String)>>,
}

struct Checker<'a> {
    program: &'a Program,
    loader: &'a dyn Loader,
    diagnostics: &'a mut Vec<Diagnostic>,
    globals: HashMap<ItemId, Inferred>,
    /// Calls that were found to be right, so that an equal call need not be checked again.
    checked_calls: HashMap<ItemId, Vec<calls::CheckedCall>>,
    /// The calls that led here, outermost first.
    calls: Vec<(Span, ItemId)>,
    /// The lists of messages that the methods being checked have made so far.
    made_messages: Vec<Inferred>,
    /// How replies decided that the method being checked is run at all, if they did.
    called_under: Option<InfluenceRoute>,
    /// Whether the calls being followed start from an experiment, and not from a declaration by itself.
    is_in_experiment: bool,
    /// The type of `result.scans`, while an experiment is checked.
    scan_replies: Option<Inferred>,
    /// Whether a metric is being checked for the results of a trial.
    is_in_figure: bool,
    is_in_rewrite: bool,
    is_in_knowing: bool,
    /// By the ask.
    known_values: BTreeMap<Span, KnownValues>,
    fit_types: BTreeMap<ItemId, Type>,
    /// The expressions visited so far.
    work: usize,
    usage: builtins::NameUsage,
    /// The offset whose type an editor asks for, and what was found there.
    probe: Option<usize>,
    probed: EditorAnswer,
}

/// The phase of a run in which code is evaluated, which decides what it may read.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    /// Before there is a task.
    Constant,
    /// While agents deliberate: a task, and no gold.
    Method,
    /// After the decision, or in a function whose caller is not known.
    Metric,
    /// Over all results: no single task.
    Overall,
    /// In a fit: no single task, but tasks with their gold.
    Fit,
    /// In what a fit evaluates once for each agent that it asks.
    PromptOfFit,
}

impl Phase {
    fn is_of_fit(self) -> bool {
        matches!(self, Self::Fit | Self::PromptOfFit)
    }
}

/// What is known inside one call.
struct CheckerFrame {
    slots: Vec<Inferred>,
    /// The paths of the expressions that are known not to be `none` here.
    present: Vec<String>,
    phase: Phase,
    is_method: bool,
    path_condition: PathCondition,
}

impl CheckerFrame {
    fn new(slots: usize, phase: Phase) -> Self {
        Self {
            slots: vec![Inferred::any(); slots],
            present: Vec::new(),
            phase,
            is_method: false,
            path_condition: PathCondition::default(),
        }
    }
}

impl<'a> Checker<'a> {
    fn new(
        program: &'a Program,
        loader: &'a dyn Loader,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        Self {
            program,
            loader,
            diagnostics,
            globals: HashMap::new(),
            checked_calls: HashMap::new(),
            calls: Vec::new(),
            made_messages: Vec::new(),
            called_under: None,
            is_in_experiment: false,
            scan_replies: None,
            is_in_figure: false,
            is_in_rewrite: false,
            is_in_knowing: false,
            known_values: BTreeMap::new(),
            fit_types: BTreeMap::new(),
            work: 0,
            usage: builtins::NameUsage::default(),
            probe: None,
            probed: EditorAnswer::default(),
        }
    }

    fn is_probed(&self, span: Span) -> bool {
        self.probe.is_some_and(|offset| span.file == ENTRY && span.range().contains(&offset))
    }

    /// Notes the type of a name or field. Inner ones come first, and a later pass knows more.
    fn note_type(&mut self, span: Span, inferred: &Inferred) {
        if self.is_probed(span)
            && self.probed.type_name.as_ref().is_none_or(|(noted, _)| *noted == span)
        {
            self.probed.type_name = Some((span, inferred.to_string()));
        }
    }

    /// Reports a problem where the user can mend it: never inside the standard library.
    fn report(&mut self, mut diagnostic: Diagnostic) -> Inferred {
        let is_standard = |span: &Span| self.program.sources.get(span.file).is_standard;
        let call = self.calls.iter().rfind(|(site, _)| !is_standard(site));
        if let Some(span) = diagnostic.span()
            && let Some((site, callee)) = call
        {
            let callee = self.program.item(*callee);
            if is_standard(&span) {
                let label = std::mem::replace(
                    &mut diagnostic.label,
                    format!("in this use of `{}`", callee.name.text),
                );
                diagnostic.place = Place::Source(*site);
                diagnostic.related.insert(0, (span, label));
            } else if span.file != site.file || !site.range().contains(&span.range().start) {
                diagnostic
                    .related
                    .push((*site, format!("reached through `{}` here", callee.name.text)));
            }
        }
        self.diagnostics.push(diagnostic);
        Inferred::any()
    }

    /// Counts one visited expression, and says whether checking may go on. Reports the limit once.
    fn count_work(&mut self, span: Span) -> bool {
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

    /// Checks `expression` against `wanted`. `subject` names the place that wants it.
    fn expect(
        &mut self,
        expression: &Expr,
        wanted: &Type,
        subject: &str,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let found = self.expression(expression, frame);
        self.fit(found, expression.span, wanted, subject)
    }

    fn expect_optional(
        &mut self,
        value: Option<&Expr>,
        wanted: &Type,
        subject: &str,
        frame: &mut CheckerFrame,
    ) -> Option<Inferred> {
        value.map(|value| self.expect(value, wanted, subject, frame))
    }

    /// Reports it if `found` is not of the type `wanted`, or is a constant out of that type's range.
    fn fit(&mut self, found: Inferred, span: Span, wanted: &Type, subject: &str) -> Inferred {
        if !found.fits(wanted) {
            self.mismatch(&found, span, &format!("`{wanted}`"), subject, hint(&found, wanted));
            return Inferred::any();
        }
        if let Some((value, written)) = &found.constant
            && let Some((code, message)) = refusal(wanted, subject, value)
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
                error = error.related(span, format!("it is used as `{subject}` here"));
            }
            self.report(error.help(help));
            return Inferred { constant: None, ..found };
        }
        found.seen_as(wanted)
    }

    fn mismatch(
        &mut self,
        found: &Inferred,
        span: Span,
        wanted: &str,
        subject: &str,
        hint: Option<&str>,
    ) -> Inferred {
        let subject =
            if subject.contains(' ') { subject.to_owned() } else { format!("`{subject}`") };
        let article = if wanted.starts_with('`') { "a value of type " } else { "" };
        let help = hint.map_or_else(|| format!("write {article}{wanted} here"), str::to_owned);
        let error = Diagnostic::new(
            Code::Type,
            span,
            format!("{subject} needs {wanted}, but this is `{found}`"),
        );
        self.report(error.label(format!("this is `{found}`")).help(help))
    }
}

/// Why a constant is not a value of `wanted`, although it has the right type.
fn refusal(wanted: &Type, subject: &str, value: &Value) -> Option<(Code, String)> {
    match (wanted, value) {
        (Type::Pattern, Value::Text(text)) => pattern(text).err().map(|cause| (Code::Value, cause)),
        _ => wanted.refuses(subject, value),
    }
}

/// Advice for the usual ways in which `found` misses `wanted`.
fn hint(found: &Inferred, wanted: &Type) -> Option<&'static str> {
    Some(match (&found.value_type, wanted) {
        _ if found.optional && found.clone().present().fits(wanted) => {
            "it may be `none`: give a fallback with `??`, or test it with `!= none` first"
        }
        (_, Type::List(item)) if found.fits(item) => "put it in a list: `[...]`",
        (InferredType::List(item), _)
            if matches!(item.value_type, InferredType::Message(_)) && *wanted == Type::Decision =>
        {
            "a rule turns messages into a decision, as in `majority(messages)`"
        }
        (InferredType::List(item), Type::List(_))
            if matches!(item.value_type, InferredType::List(_)) =>
        {
            "join the lists with `flatten(...)`"
        }
        (InferredType::List(item), _) if item.fits(wanted) => "pick one element, as in `list[0]`",
        (InferredType::Closure(Keyword::Method, _), Type::Decision) => {
            "run the method: `name(...) on agents`"
        }
        (InferredType::Closure(Keyword::Rule, _), Type::Decision) => {
            "call the rule with its arguments"
        }
        (InferredType::Closure(Keyword::Rule, _), Type::Method) => {
            "a rule calls no model; wrap it in a method that asks the agents and decides with \
             this rule"
        }
        (InferredType::Number, Type::Text) => "convert it with `text(...)`",
        (InferredType::Text | InferredType::Answer, Type::Number) => {
            "convert it with `number(...) ?? 0`"
        }
        (InferredType::Number | InferredType::List(_) | InferredType::Text, Type::Bool) => {
            "compare it with something, as in `len(list) > 0`"
        }
        _ => return None,
    })
}
