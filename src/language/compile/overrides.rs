//! Reads each `--set name=value` as a replacement for a `param`'s default.

use std::collections::HashMap;

use super::ENTRY;
use super::modules::Modules;
use crate::diagnostic::{Code, Diagnostic, SourceFile, Span, one_of};
use crate::language::syntax::ast::{
    Annotation, AnnotationKind, Expr, ExprKind, Form, Keyword, Text,
};
use crate::language::syntax::parse_expression;
use crate::record::Override;

/// The replacements by declaration, and the texts in them.
pub fn parse(
    modules: &mut Modules,
    overrides: &[Override],
    diagnostics: &mut Vec<Diagnostic>,
) -> (HashMap<usize, Expr>, Vec<String>) {
    let (mut replaced, mut texts) = (HashMap::new(), Vec::new());
    for (name, value) in overrides {
        let source =
            SourceFile { name: format!("--set {name}"), text: value.clone(), is_standard: false };
        let file = modules.sources.add(source);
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
            diagnostics.push(error.help(one_of(name, known)));
            continue;
        };
        let span = Span::new(file, 0, value.len());
        let plain = || Expr {
            span,
            kind: ExprKind::Text(Text { value: value.as_str().into(), span, lines: vec![] }),
        };
        let expression = match parse_expression(file, value) {
            Ok(quoted @ Expr { kind: ExprKind::Text(_), .. }) => quoted,
            Ok(none @ Expr { kind: ExprKind::None, .. })
                if is_optional(&param.declaration.form) =>
            {
                none
            }
            _ if holds_text(&param.declaration.form) => plain(),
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

fn is_optional(param: &Form) -> bool {
    matches!(param, Form::Constant { annotation: Some(Annotation { optional: true, .. }), .. })
}

fn holds_text(param: &Form) -> bool {
    fn is_text(default: &Expr) -> bool {
        match &default.kind {
            ExprKind::Binary(crate::language::syntax::ast::Operator::Add, left, right) => {
                is_text(left) || is_text(right)
            }
            kind => matches!(kind, ExprKind::Text(_)),
        }
    }
    match param {
        Form::Constant { annotation: Some(annotation), .. } => {
            matches!(&annotation.kind, AnnotationKind::Named(name) if &*name.text == "Text")
        }
        Form::Constant { value, .. } => is_text(value),
        _ => false,
    }
}

fn collect_texts(expression: &Expr, texts: &mut Vec<String>) {
    match &expression.kind {
        ExprKind::Text(text) => texts.push(text.value.to_string()),
        ExprKind::List(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        ExprKind::Call(_, arguments) => {
            arguments.iter().for_each(|argument| collect_texts(&argument.value, texts))
        }
        _ => {}
    }
}
