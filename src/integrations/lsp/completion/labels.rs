//! The names that may stand before a colon: a declaration's fields, a call's parameters, and those
//! of a prompt after `knowing`.

use crate::integrations::reference;
use crate::language::builtin;
use crate::language::compile::{
    EXPERIMENT_FIELDS, EXPOSURE_FIELDS, METHOD_FIELDS, METRIC_FIELDS, Program, RULE_FIELDS,
};
use crate::language::syntax::ast::Keyword;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::{Agent, Name};
use crate::measure::analysis::all_builtins;

#[derive(Default)]
pub struct Labels {
    pub names: Vec<Name>,
    /// Whether only a label may stand there, and no value.
    pub excludes_values: bool,
}

/// A bracket that is still open.
struct OpenBracket<'a> {
    bracket: &'a str,
    /// The token before it.
    follows: &'a str,
    named: Vec<&'a str>,
    commas: usize,
}

/// The labels not yet given, if a new entry or argument starts at the end of `declaration`.
pub fn at_end(program: &Program, declaration: &str) -> Labels {
    let mut open = Vec::<OpenBracket>::new();
    let mut last_token = "";
    let mut last_prompt = "";
    let mut starts_line = false;
    for token in tokens(declaration).filter(|token| token.kind != TokenKind::Comment) {
        let written = &declaration[token.range];
        match (written, open.last_mut()) {
            ("(" | "[" | "{", _) => {
                open.push(OpenBracket {
                    bracket: written,
                    follows: last_token,
                    named: Vec::new(),
                    commas: 0,
                });
            }
            (")" | "]" | "}", _) => drop(open.pop()),
            (":", Some(inner)) => inner.named.push(last_token),
            (",", Some(inner)) => inner.commas += 1,
            _ => {}
        }
        starts_line = token.kind == TokenKind::Newline;
        if !starts_line {
            if last_token == "with" {
                last_prompt = written;
            }
            last_token = written;
        }
    }
    let Some(inner) = open.last() else { return Labels::default() };
    let keyword = declaration.split_whitespace().next().and_then(Keyword::named);
    let is_new = last_token == inner.bracket || last_token == ",";
    let is_continued = last_token.ends_with([':', '+', '-', '*', '/', '%', '=', '<', '>', '?']);
    let starts_entry = is_new || starts_line && !is_continued;
    let mut labels = match inner.bracket {
        "(" if is_new => {
            let positional = inner.commas.saturating_sub(inner.named.len());
            let names = parameters(program, inner.follows).into_iter().skip(positional);
            Labels { names: names.collect(), excludes_values: false }
        }
        "{" if starts_entry && inner.follows == "knowing" => {
            Labels { names: parameters(program, last_prompt), excludes_values: true }
        }
        "{" if starts_entry => fields(keyword, open.len()),
        _ => Labels::default(),
    };
    labels.names.retain(|name| !inner.named.contains(&&**name));
    labels
}

fn fields(keyword: Option<Keyword>, depth: usize) -> Labels {
    let (names, excludes_values): (&[&str], _) = match (keyword, depth) {
        (Some(Keyword::Experiment), 1) => (&EXPERIMENT_FIELDS, true),
        (Some(Keyword::Exposure), 1) => (&EXPOSURE_FIELDS, true),
        (Some(Keyword::Agents), 2) => (&Agent::SETTINGS, true),
        (Some(Keyword::Rule), 1) => (&RULE_FIELDS, false),
        (Some(Keyword::Method), 1) => (&METHOD_FIELDS, false),
        (Some(Keyword::Metric), 1) => (&METRIC_FIELDS, false),
        _ => (&[], false),
    };
    Labels { names: names.iter().copied().map(Name::from).collect(), excludes_values }
}

fn parameters(program: &Program, callee: &str) -> Vec<Name> {
    if let Some(declared) = program.scope.get(callee) {
        let parameters = declared.iter().flat_map(|id| &program.item(*id).parameters);
        parameters.map(|parameter| parameter.name.text.clone()).collect()
    } else if let Some(builtin) = builtin::named(all_builtins(), callee) {
        builtin.parameters.iter().map(|parameter| parameter.name.clone()).collect()
    } else {
        let standard = reference::standard().iter().find(|entry| entry.name == callee);
        standard.map(|entry| entry.parameters.clone()).unwrap_or_default()
    }
}
