//! Turns source files into a resolved program: modules loaded, every name tied to what it names.
//! Knows no types; what cannot be resolved becomes an invalid node, so that checking goes on.

mod annotation;
mod arguments;
mod calls;
mod claim;
mod cycles;
mod experiment;
mod expression;
mod fit;
mod items;
mod keys;
mod modules;
mod overrides;
mod program;
mod prompt;
mod scope;
mod slice;
mod standard;
mod tree;

pub use super::value::Shape;
pub use experiment::COLUMNS;
pub use keys::refuse_keys;
pub use program::{
    AgentGroup, ArmDeclaration, Body, ClaimDeclaration, ENTRY, EXPERIMENT_FIELDS, EXPOSURE_FIELDS,
    EXPOSURE_SCOPE, Experiment, Exposure, Fit, Item, KnownValues, METHOD_FIELDS, METRIC_FIELDS,
    Method, Metric, NameTarget, Program, Prompt, RULE_FIELDS, RULE_SCOPE, Rule, ScanDeclaration,
    Sweep,
};
pub use slice::MessageSlice;
pub use standard::STANDARD;
pub use tree::{
    AggregateCall, Argument, Ask, Clause, Expr, ExprNode, Mentions, READER_SCOPE, RUBRIC_SCOPE,
    Repeat, Score, Slot, Statement,
};

use super::builtin::Builtin;
use crate::diagnostic::{Diagnostic, Loader};
use crate::record::Override;

pub fn compile(
    path: &str,
    overrides: &[Override],
    loader: &dyn Loader,
    builtins: &'static [Builtin],
    diagnostics: &mut Vec<Diagnostic>,
) -> Program {
    let mut modules = modules::Modules::load(path, loader, diagnostics);
    let (mut replaced, typed_texts) = overrides::parse(&mut modules, overrides, diagnostics);
    let mut references = std::mem::take(&mut modules.references);
    let mut items = Vec::new();
    for (position, declared) in modules.declared.iter().enumerate() {
        let resolver =
            scope::Resolver::new(&modules, builtins, declared.file, diagnostics, &mut references);
        items.push(resolver.item(declared, replaced.remove(&position)));
    }
    cycles::break_cycles(&mut items, diagnostics);
    let scope = modules.scopes.remove(&ENTRY).map(|scope| scope.names).unwrap_or_default();
    let mut program = Program {
        sources: modules.sources,
        items,
        scope,
        defaults: modules.defaults,
        references,
        typed_texts,
        fitted: Vec::new(),
        json_calls: Vec::new(),
        answering_asks: Vec::new(),
        slices: Default::default(),
        known_values: Default::default(),
        fit_types: Default::default(),
        is_of_earlier_format: false,
    };
    experiment::check_sweeps(&program, diagnostics);
    fit::check_uses_of_fits(&program, diagnostics);
    keys::refuse_keys(&mut program.sources, diagnostics);
    program
}
