//! The names in scope while one declaration is resolved.

use std::collections::HashSet;

use super::modules::{Modules, standard_home};
use super::{Expr, ExprNode, NameTarget, Slot};
use crate::diagnostic::{Code, Diagnostic, FileId, Span, did_you_mean};
use crate::language::builtin;
use crate::language::builtin::{Builtin, Feature};
use crate::language::syntax::ast::{Keyword, Word};
use crate::language::value::{ItemId, Name};

/// Each guess at a misspelt name reads every name, so guessing stops after this many problems.
const MOST_GUESSES: usize = 100;

struct Local {
    name: Name,
    slot: Slot,
    /// `None` for one that the language brings into scope.
    declared: Option<Span>,
}

/// A `let` whose name an enclosing block or the file has too.
struct HidingLet {
    name: Word,
    slot: Slot,
    /// `None` for a name that the language brings into scope.
    hidden: Option<Span>,
    /// Whether it stands in a `repeat`, and is computed from a name that is declared outside that.
    is_update: bool,
}

/// What a name stands for.
pub enum Resolution {
    Local(Slot),
    Task,
    Item(ItemId),
    Builtin(&'static Builtin),
    /// Already reported.
    Nothing,
}

pub struct Resolver<'a> {
    pub modules: &'a Modules,
    builtins: &'static [Builtin],
    pub file: FileId,
    diagnostics: &'a mut Vec<Diagnostic>,
    references: &'a mut Vec<(Span, NameTarget)>,
    locals: Vec<Local>,
    /// How many of `locals` belong to the blocks around the innermost one.
    outer_locals: usize,
    /// How many of `locals` are declared outside the innermost `repeat`; `None` outside any.
    locals_outside_repeat: Option<usize>,
    hiding_lets: Vec<HidingLet>,
    pub slots: usize,
    pub uses: Vec<(ItemId, Span)>,
    /// Every read of a local so far, in order.
    pub reads: Vec<Slot>,
    /// How many asks have been met so far.
    pub asks: usize,
    pub may_ask: bool,
    pub needs_fit: bool,
    /// In a metric's `overall`: the slot of `values`, and how many aggregates have read it.
    pub values: Option<(Slot, usize)>,
    /// In an experiment's `analyses`: the rows, which stand for their own names.
    pub rows: Vec<Name>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        modules: &'a Modules,
        builtins: &'static [Builtin],
        file: FileId,
        diagnostics: &'a mut Vec<Diagnostic>,
        references: &'a mut Vec<(Span, NameTarget)>,
    ) -> Self {
        Self {
            modules,
            builtins,
            file,
            diagnostics,
            references,
            locals: Vec::new(),
            outer_locals: 0,
            locals_outside_repeat: None,
            hiding_lets: Vec::new(),
            slots: 0,
            uses: Vec::new(),
            reads: Vec::new(),
            asks: 0,
            may_ask: false,
            needs_fit: false,
            values: None,
            rows: Vec::new(),
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) -> ExprNode {
        self.diagnostics.push(diagnostic);
        ExprNode::Invalid
    }

    pub fn invalid(span: Span) -> Expr {
        Expr { span, asks: false, kind: ExprNode::Invalid }
    }

    /// Runs `resolve`, then forgets the names that it declared.
    pub fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let enclosing = std::mem::replace(&mut self.outer_locals, outer);
        let resolved = resolve(self);
        self.locals.truncate(outer);
        self.outer_locals = enclosing;
        resolved
    }

    pub fn reserve(&mut self, count: usize) -> Slot {
        self.slots += count;
        self.slots - count
    }

    pub fn declare(&mut self, name: &Word) -> Slot {
        let slot = self.reserve(1);
        self.declare_at(name, slot);
        slot
    }

    /// Runs `resolve` on the block and the `until` of a `repeat`.
    pub fn within_repeat<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals_outside_repeat.replace(self.locals.len());
        let resolved = self.nested(resolve);
        self.locals_outside_repeat = outer;
        resolved
    }

    /// Declares the name of a `let` whose `value` has just been resolved.
    pub fn declare_let(&mut self, name: &Word, value: Span) -> Slot {
        let position = self.locals.iter().rposition(|local| local.name == name.text);
        let hidden = match position {
            Some(position) if position < self.outer_locals => Some(self.locals[position].declared),
            Some(_) => None,
            None => self.constant_named(&name.text).map(Some),
        };
        let hides_outside_repeat = self
            .locals_outside_repeat
            .is_some_and(|outside| position.is_none_or(|position| position < outside));
        let is_update = hides_outside_repeat
            && hidden.flatten().is_some_and(|hidden| self.names_within(value, hidden));
        let slot = self.declare(name);
        // A name such as `_` says that the value is not wanted.
        if let Some(hidden) = hidden.filter(|_| !name.text.starts_with('_')) {
            self.hiding_lets.push(HidingLet { name: name.clone(), slot, hidden, is_update });
        }
        slot
    }

    /// Whether the expression that was resolved last, at `span`, names what is declared at `declared`.
    fn names_within(&self, span: Span, declared: Span) -> bool {
        let is_within =
            |used: &Span| used.file == span.file && span.range().contains(&used.range().start);
        let mut within = self.references.iter().rev().take_while(|(used, _)| is_within(used));
        within.any(|(_, target)| match target {
            NameTarget::Local(own) => *own == declared,
            NameTarget::Item(item) => {
                self.modules.declared[item.0].declaration.name.span == declared
            }
            NameTarget::Builtin(_) => false,
        })
    }

    /// Where the file's `let` or `param` of this name is declared.
    fn constant_named(&self, name: &Name) -> Option<Span> {
        let item = (*self.modules.scopes.get(&self.file)?.names.get(name)?)?;
        let is_constant = matches!(self.keyword(item), Keyword::Let | Keyword::Param);
        is_constant.then(|| self.modules.declared[item.0].declaration.name.span)
    }

    /// Such a `let` was meant as an assignment, and its value would be dropped without a word.
    pub fn refuse_assignments(&mut self) {
        if self.hiding_lets.is_empty() {
            return;
        }
        let read: HashSet<Slot> = self.reads.iter().copied().collect();
        for HidingLet { name, slot, hidden, is_update } in std::mem::take(&mut self.hiding_lets) {
            let message = if !read.contains(&slot) {
                format!("this `let` hides the outer `{}`, and is never read", name.text)
            } else if is_update {
                format!(
                    "this `let` does not change the outer `{}`, so each pass starts from the same value",
                    name.text
                )
            } else {
                continue;
            };
            let mut error = Diagnostic::new(Code::UnusedLet, name.span, message)
                .label("a new name, which ends with its block")
                .help("a `let` changes nothing outside its block; to keep a value from pass to pass, write `repeat N carrying FIRST as NAME { ... }`");
            if let Some(hidden) = hidden {
                error = error.related(hidden, "this one keeps its value");
            }
            self.report(error);
        }
    }

    pub fn declare_at(&mut self, name: &Word, slot: Slot) {
        self.locals.push(Local { name: name.text.clone(), slot, declared: Some(name.span) });
    }

    /// Brings the language's own `names` into scope, in the slots from `first`.
    pub fn provide(&mut self, names: &[&str], first: Slot) {
        for (name, slot) in names.iter().zip(first..) {
            self.locals.push(Local { name: (*name).into(), slot, declared: None });
        }
    }

    pub fn keyword(&self, item: ItemId) -> Keyword {
        self.modules.declared[item.0].keyword()
    }

    pub fn find(&mut self, name: &Word, is_called: bool) -> Resolution {
        let stays_callable = is_called
            && builtin::named(self.builtins, &name.text)
                .is_some_and(|builtin| builtin.has(Feature::CallableDespiteLocal));
        if let Some(local) =
            self.locals.iter().rfind(|local| local.name == name.text && !stays_callable)
        {
            if let Some(declared) = local.declared {
                self.references.push((name.span, NameTarget::Local(declared)));
            }
            self.reads.push(local.slot);
            return Resolution::Local(local.slot);
        }
        let scope = self.modules.scopes.get(&self.file);
        match (
            scope.and_then(|scope| scope.names.get(&name.text)),
            builtin::named(self.builtins, &name.text),
        ) {
            (Some(None), _) => Resolution::Nothing,
            (Some(Some(item)), builtin)
                if builtin.is_none() || !is_called || self.is_callable(*item) =>
            {
                self.references.push((name.span, NameTarget::Item(*item)));
                self.uses.push((*item, name.span));
                Resolution::Item(*item)
            }
            (_, Some(builtin)) => {
                self.references.push((name.span, NameTarget::Builtin(builtin)));
                Resolution::Builtin(builtin)
            }
            _ if &*name.text == "task" => Resolution::Task,
            _ => {
                if !scope.is_some_and(|scope| scope.is_partial) {
                    self.report(self.unknown(name));
                }
                Resolution::Nothing
            }
        }
    }

    /// Only what can be called hides a built-in in a call, so `judge(judge)` works beside `model judge`.
    fn is_callable(&self, item: ItemId) -> bool {
        !matches!(
            self.keyword(item),
            Keyword::Model | Keyword::Dataset | Keyword::Agents | Keyword::Param
        )
    }

    fn unknown(&self, name: &Word) -> Diagnostic {
        let guess =
            if self.diagnostics.len() < MOST_GUESSES { self.guess(&name.text) } else { None };
        Diagnostic::new(Code::UnknownName, name.span, format!("unknown name `{}`", name.text))
            .label("not declared or imported")
            .help("declare it, or import it with `use`")
            .help_if(guess)
    }

    /// What an unknown name may have meant.
    fn guess(&self, name: &str) -> Option<String> {
        let globals =
            self.modules.scopes.get(&self.file).into_iter().flat_map(|scope| scope.names.keys());
        let known = self.locals.iter().map(|local| &local.name).chain(globals).map(|name| &**name);
        let known = known.chain(self.builtins.iter().map(|builtin| builtin.name));
        only_elsewhere(name)
            .map(|place| format!("`{name}` exists only {place}"))
            .or_else(|| standard_home(name).map(|home| format!("add `use {home} {{ {name} }}`")))
            .or_else(|| did_you_mean(name, known.chain(["task", "true", "false", "none"])))
    }

    /// Reports each of `names` that repeats an earlier one.
    pub fn distinct<'n>(&mut self, names: impl Iterator<Item = &'n Word>, noun: &str) {
        let mut earlier_spans = std::collections::HashMap::new();
        for name in names {
            if let Some(first) = earlier_spans.insert(&name.text, name.span) {
                let help = if noun == "row" {
                    "give one a name of its own with `as`"
                } else {
                    "rename or remove one"
                };
                let error = Diagnostic::new(
                    Code::Duplicate,
                    name.span,
                    format!("two {noun}s are named `{}`", name.text),
                );
                self.report(error.label("the second").related(first, "the first").help(help));
            }
        }
    }
}

/// Where a name that the language provides is in scope.
fn only_elsewhere(name: &str) -> Option<&'static str> {
    Some(match name {
        "agent" => "in a prompt, in its arguments after `with`, and after `knowing`",
        "seen" | "shown" => "in a prompt and in its arguments after `with`",
        "own" => "in a prompt, its arguments, and an exposure's `where` and `prefer`",
        "offered" | "admitted" => "in an exposure's `where` and `prefer`",
        "reader" => "in a topology, and in an exposure outside its `fields` and `rewrite`",
        "message" => {
            "in a topology, and in an exposure's `where`, `prefer`, `chance`, `fields` and `rewrite`"
        }
        "agents" => "in methods, topologies and exposures; pass it as an argument",
        "total" | "support" => "in a rule's `adjust`",
        "ranking" => "in a rule's `confidence`",
        "result" => "in a metric's `each`",
        "tasks" => "in a `fit`; pass it as an argument",
        "values" => "in a metric's `overall`",
        "pass" => "inside `repeat`",
        _ => return None,
    })
}
