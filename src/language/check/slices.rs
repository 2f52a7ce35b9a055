//! Finds prompts that show only a slice of `seen` or `shown`. The planner and the evaluator then make
//! sure that they are given no more than that.

use minijinja::machinery::ast;

use super::Checker;
use super::inferred::InferredClosure;
use super::narrowing::path_before;
use crate::diagnostic::Span;
use crate::language::builtin::Typing;
use crate::language::compile::{Ask, Expr, ExprNode, MessageSlice, READER_SCOPE, Slot};
use crate::language::value::{Type, Value};

/// Each use that a template makes of a list, with the list's name.
#[derive(Default, Clone)]
pub struct ListUses(Vec<(String, Extent, Span)>);

/// How a prompt uses the lists that hold other agents' messages.
#[derive(Default)]
struct MessageUses {
    /// Each different part that it takes, by how that is written.
    parts: Vec<(String, MessageSlice)>,
    /// Whether it goes through a whole list somewhere.
    has_whole: bool,
    /// Whether it takes all but a few, which another part may supply.
    has_rest: bool,
}

/// How much of a list an expression takes.
#[derive(Clone)]
pub enum Extent {
    Whole,
    /// As in `[1:]`.
    Rest,
    /// So many, at a place that is written so.
    Part(usize, String),
}

impl ListUses {
    pub fn add(&mut self, list: &str, extent: Extent, span: Span) {
        self.0.push((list.into(), extent, span));
    }
}

impl MessageUses {
    /// Any list but `seen` and `shown` is ignored.
    fn add(&mut self, list: &str, extent: Extent, span: Span) {
        if !matches!(list, "seen" | "shown") {
            return;
        }
        let (size, place) = match extent {
            Extent::Whole => return self.has_whole = true,
            Extent::Rest => {
                self.has_rest = true;
                (0, String::new())
            }
            Extent::Part(size, place) => (size, place),
        };
        let written = format!("{list}{place}");
        if self.parts.iter().all(|(known, _)| *known != written) {
            self.parts.push((written, MessageSlice { counts_own: list == "shown", size, span }));
        }
    }

    fn slice(&self) -> Option<MessageSlice> {
        if self.has_whole || self.has_rest && self.parts.len() > 1 {
            return None;
        }
        MessageSlice::together(self.parts.iter().map(|(_, slice)| *slice))
    }
}

impl Extent {
    /// The one element at `place`, which counts from the end if it is negative.
    pub fn one(place: impl std::fmt::Display) -> Self {
        Self::Part(1, format!("[{place}]"))
    }

    pub fn of_subscript(subscript: &ast::Expr) -> Self {
        match subscript {
            // It may be the variable of a loop over all places.
            ast::Expr::Var(_) | ast::Expr::GetAttr(_) => Self::Whole,
            _ => Self::one(subscript.as_const().unwrap_or_default()),
        }
    }

    pub fn of_slice(slice: &ast::Slice) -> Self {
        let number = |bound: &ast::Expr| bound.as_const()?.as_i64();
        let start = slice.start.as_ref().map_or(Some(0), number);
        let stop = slice.stop.as_ref().map(number);
        let step = slice.step.as_ref().map_or(Some(1), number);
        let size = match (start, stop, step) {
            (Some(0), None, Some(1 | -1)) => return Self::Whole,
            (Some(1..), None, _) | (Some(0..), Some(Some(..0)), _) => return Self::Rest,
            (Some(start @ ..0), None, Some(1)) => start.unsigned_abs(),
            (Some(start), Some(Some(stop)), Some(1)) => stop.abs_diff(start),
            _ => 1,
        };
        Self::Part(size as usize, format!("[{start:?}:{stop:?}]"))
    }
}

impl Checker<'_> {
    /// Its template must have been checked.
    pub fn note_slice(&mut self, ask: &Ask, prompt: &InferredClosure) {
        let in_template =
            self.usage.shown_by_templates.get(&prompt.item).cloned().unwrap_or_default().0;
        let mut uses = MessageUses::default();
        for (list, extent, span) in &in_template {
            uses.add(list, extent.clone(), *span);
        }
        let parameters = &self.program.item(prompt.item).parameters;
        for argument in ask.arguments.iter().map(|argument| &argument.value) {
            let is_it = |given: &Option<(_, Span)>| {
                given.as_ref().is_some_and(|(_, span)| *span == argument.span)
            };
            if let Some(list) = reader_list(argument, ask.scope)
                && let Some(position) = prompt.arguments.iter().position(is_it)
            {
                // The template takes of the list what it takes of the parameter.
                let name = &*parameters[position].name.text;
                for (_, extent, span) in in_template.iter().filter(|(used, ..)| used == name) {
                    uses.add(list, extent.clone(), *span);
                }
                continue;
            }
            match part_taken(argument, ask.scope) {
                Some((list, extent)) => uses.add(list, extent, argument.span),
                None if path_before(argument, ask.scope).is_some() => {}
                // It reads the reader's names in some other way.
                None => uses.has_whole |= ask.mentions.seen,
            }
        }
        if let Some(slice) = uses.slice() {
            self.usage.slices.insert((ask.span, prompt.item), slice);
        }
    }
}

/// The reader's list of which an argument takes a part, as `take(seen, 2)` and `seen[0].text` do.
fn part_taken(argument: &Expr, scope: Slot) -> Option<(&'static str, Extent)> {
    let (list, extent) = match &argument.kind {
        ExprNode::Field(base, _) => return part_taken(base, scope),
        ExprNode::Index(list, index) => (&**list, Extent::one(path_before(index, scope)?)),
        ExprNode::Builtin(builtin, arguments) if builtin.typing == Typing::Prefix => {
            let size = match &arguments.get(1)?.as_ref()?.kind {
                ExprNode::Constant(size) => Value::as_count(size),
                _ => None,
            };
            (arguments.first()?.as_ref()?, Extent::Part(size.unwrap_or(1), "[..]".into()))
        }
        ExprNode::Builtin(builtin, arguments) if builtin.gives == Type::Item => {
            (arguments.first()?.as_ref()?, Extent::one(builtin.name))
        }
        _ => return None,
    };
    Some((reader_list(list, scope)?, extent))
}

/// Its name, if the expression is just one of the reader's names.
fn reader_list(list: &Expr, scope: Slot) -> Option<&'static str> {
    let ExprNode::Local(slot) = list.kind else { return None };
    READER_SCOPE.get(slot.checked_sub(scope)?).copied()
}
