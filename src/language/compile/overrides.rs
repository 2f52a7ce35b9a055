//! Reads each `--set name=value` as a replacement for a `param`'s default.

use std::collections::HashMap;

use super::ENTRY;
use super::modules::Modules;
use crate::diagnostic::{Code, Diagnostic, SourceFile, Span, one_of};
use crate::language::syntax::ast::{
    Annotation, AnnotationKind, DeclarationForm, Keyword, Operator, ParsedExpr, ParsedExprKind,
    TextLiteral,
};
use crate::language::syntax::parse_expression;
use crate::record::Override;

/// The replacements by declaration, and the texts in them.
pub fn parse(
    modules: &mut Modules,
    overrides: &[Override],
    diagnostics: &mut Vec<Diagnostic>,
) -> (HashMap<usize, ParsedExpr>, Vec<String>) {
    let mut replaced = HashMap::new();
    let mut texts = Vec::new();
    for (name, value) in overrides {
        let file = modules.sources.add(SourceFile::of_override(name, value));
        let params = modules
            .declared
            .iter()
            .enumerate()
            .filter(|(_, item)| item.keyword() == Keyword::Param);
        let named = params.clone().filter(|(_, item)| *item.declaration.name.text == **name);
        let Some((position, param)) = named.min_by_key(|(_, item)| item.file != ENTRY) else {
            let known = params.map(|(_, item)| &item.declaration.name.text);
            let message = format!("`--set {name}` names no `param`");
            let error = Diagnostic::in_file(
                Code::UnknownName,
                &modules.sources.get(ENTRY).name,
                None,
                message,
            );
            let known: Vec<_> = known.collect();
            let help = if known.is_empty() {
                format!(
                    "the file has no `param`; declare `param {name} = ...`, and use it in the file"
                )
            } else {
                one_of(name, known)
            };
            diagnostics.push(error.help(help));
            continue;
        };
        let span = Span::new(file, 0, value.len());
        let as_text = || ParsedExpr {
            span,
            kind: ParsedExprKind::Text(TextLiteral {
                value: value.as_str().into(),
                span,
                lines: vec![],
            }),
        };
        let expression = match parse_expression(file, value) {
            Ok(quoted @ ParsedExpr { kind: ParsedExprKind::Text(_), .. }) => quoted,
            Ok(none @ ParsedExpr { kind: ParsedExprKind::None, .. })
                if is_optional(&param.declaration.form) =>
            {
                none
            }
            _ if holds_text(&param.declaration.form) => as_text(),
            Ok(expression) => expression,
            Err(error) => {
                diagnostics.push(*error);
                continue;
            }
        };
        collect_texts(&expression, &mut texts);
        replaced.insert(position, expression);
    }
    (replaced, texts)
}

fn is_optional(param: &DeclarationForm) -> bool {
    matches!(
        param,
        DeclarationForm::Constant { annotation: Some(Annotation { optional: true, .. }), .. }
    )
}

fn holds_text(param: &DeclarationForm) -> bool {
    fn is_text(default: &ParsedExpr) -> bool {
        match &default.kind {
            ParsedExprKind::Binary(Operator::Add, left, right) => is_text(left) || is_text(right),
            kind => matches!(kind, ParsedExprKind::Text(_)),
        }
    }
    match param {
        DeclarationForm::Constant { annotation: Some(annotation), .. } => {
            matches!(&annotation.kind, AnnotationKind::Named(name) if &*name.text == "Text")
        }
        DeclarationForm::Constant { value, .. } => is_text(value),
        _ => false,
    }
}

fn collect_texts(expression: &ParsedExpr, texts: &mut Vec<String>) {
    match &expression.kind {
        ParsedExprKind::Text(text) => texts.push(text.value.to_string()),
        ParsedExprKind::List(items) => {
            for item in items {
                collect_texts(item, texts);
            }
        }
        ParsedExprKind::Call(_, arguments) => {
            for argument in arguments {
                collect_texts(&argument.value, texts);
            }
        }
        _ => {}
    }
}
