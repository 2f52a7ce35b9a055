//! Parses text into a tree. Knows no names or types, and carries on after a broken declaration.

pub mod ast;
mod declaration;
mod expected;
mod expression;
mod format;
mod pairs;
mod scan;
mod text;

use std::num::NonZeroUsize;

use grammar::{Grammar, Rule};
use pest::Parser;

pub use format::format;
pub use scan::{Token, TokenKind, tokens};

use crate::diagnostic::{Code, Diagnostic, FileId, Span};
use pairs::TreeBuilder;

pub const MAX_SOURCE_BYTES: usize = 2 << 20;
/// How deeply brackets and constructs may nest.
pub const MAX_NESTING: usize = 100;
/// How many operators, calls and fields one expression may chain.
pub const MAX_CHAIN: usize = 500;
/// Steps that the parser may take on one declaration; backtracking can be exponential.
const MAX_STEPS: usize = 20_000_000;
const PARSER_STACK: usize = 64 << 20;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "../grammar/cider.pest"]
    pub struct Grammar;
}

/// The declarations of a file. A broken one keeps its name, so that its uses stay quiet.
pub fn parse(file: FileId, text: &str, diagnostics: &mut Vec<Diagnostic>) -> Vec<ast::Declaration> {
    let declaration_texts = match scan::declaration_texts(file, text) {
        Ok(declaration_texts) => declaration_texts,
        Err(error) => {
            diagnostics.push(*error);
            return vec![ast::Declaration::lost(Span::new(file, 0, 0))];
        }
    };
    stacker::maybe_grow(PARSER_STACK / 2, PARSER_STACK, || {
        let mut declarations = Vec::new();
        for source in &declaration_texts {
            let mut builder = TreeBuilder::new(source);
            match run(Rule::declaration, source).and_then(|pair| builder.declaration(pair)) {
                Ok(declaration) => declarations.push(declaration),
                Err(error) if error.code == Code::Limit => {
                    diagnostics.push(*error);
                    return vec![ast::Declaration::lost(source.span())];
                }
                Err(error) => {
                    diagnostics.push(*error);
                    declarations.push(source.broken());
                }
            }
        }
        declarations
    })
}

/// One expression, such as the value of a `--set`.
pub fn parse_expression(file: FileId, text: &str) -> Result<ast::ParsedExpr, Box<Diagnostic>> {
    let source = scan::whole(file, text)?;
    stacker::maybe_grow(PARSER_STACK / 2, PARSER_STACK, || {
        TreeBuilder::new(&source).expression(run(Rule::lone_expression, &source)?)
    })
}

fn run(rule: Rule, source: &scan::DeclarationText) -> pairs::ParseResult<pairs::PestPair<'_>> {
    pest::set_call_limit(NonZeroUsize::new(MAX_STEPS));
    let mut pairs =
        Grammar::parse(rule, &source.text).map_err(|error| expected::explain(&error, source))?;
    pairs.next().ok_or_else(|| {
        Box::new(Diagnostic::new(Code::Syntax, source.span(), "expected a declaration"))
    })
}
