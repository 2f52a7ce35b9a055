//! Resolves a prompt: its reply shape, and which messages its template mentions.

use minijinja::machinery::{Token, tokenize};

use super::program::Parameter;
use super::scope::Resolver;
use super::{Body, Mentions, Prompt, READER_SCOPE, Shape};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::syntax::ast::{Annotation, AnnotationKind, TextLiteral};
use crate::language::value::Type;

/// The template engine recurses on long chains, so they are refused before it parses them.
const MAX_TAG_TOKENS: usize = 200;
const MAX_BRANCHES: usize = 100;

impl Resolver<'_> {
    pub fn prompt(
        &mut self,
        parameters: &[Parameter],
        shape: Option<&Annotation>,
        template: &TextLiteral,
    ) -> Body {
        for parameter in parameters {
            let name = &*parameter.name.text;
            if READER_SCOPE.contains(&name) || matches!(name, "task" | "turn") {
                let message = format!("every template already has `{name}`");
                self.report(
                    Diagnostic::new(Code::Duplicate, parameter.name.span, message)
                        .help("rename the parameter"),
                );
            }
        }
        let has_default_shape = shape.is_none();
        let shape = shape.map_or_else(
            || Shape::Fields(Type::parse_fields(Type::DEFAULT_REPLY)),
            |annotation| self.shape(annotation),
        );
        let mut names = Vec::new();
        let mut tokens_in_tag = 0;
        let mut branches = 0;
        let mut after_dot = false;
        for (token, position) in
            tokenize(&template.value, false, Default::default()).map_while(Result::ok)
        {
            tokens_in_tag = if matches!(token, Token::VariableStart | Token::BlockStart) {
                0
            } else {
                tokens_in_tag + 1
            };
            branches += usize::from(matches!(token, Token::Ident("elif")));
            if tokens_in_tag > MAX_TAG_TOKENS || branches > MAX_BRANCHES {
                let message = format!(
                    "a template may have {MAX_TAG_TOKENS} tokens in a tag and {MAX_BRANCHES} `elif`s"
                );
                let error = Diagnostic::new(
                    Code::Limit,
                    template.locate(position.start_offset as _..position.end_offset as _),
                    message,
                );
                self.report(error.help("compute it outside, and pass it as an argument"));
                return Body::Broken;
            }
            if !after_dot && let Token::Ident(name) = &token {
                names.push(*name);
            }
            after_dot = matches!(token, Token::Dot);
        }
        let mentions = Mentions::of(|list| names.contains(&list));
        Body::Prompt(Prompt { template: template.clone(), shape, has_default_shape, mentions })
    }

    fn shape(&mut self, annotation: &Annotation) -> Shape {
        if matches!(&annotation.kind, AnnotationKind::Named(name) if &*name.text == "Embedding") {
            return Shape::Embedding;
        }
        match self.written_type(annotation) {
            Type::Text | Type::Any => Shape::Text,
            Type::Record(fields)
                if !fields.is_empty() && fields.iter().all(|(_, kind)| is_data(kind)) =>
            {
                Shape::Fields(fields)
            }
            bounded @ Type::Bounded(_) => {
                let message = "only a field of a reply can be bounded";
                let error = Diagnostic::new(Code::Type, annotation.span, message);
                self.report(error.help(format!("name the field: `{{ value: {bounded} }}`")));
                Shape::Text
            }
            _ => {
                let help = "write `Text`, `Embedding`, or a record of `Answer`, `Number`, `Bool`, `Text`, lists and records";
                self.report(
                    Diagnostic::new(
                        Code::Type,
                        annotation.span,
                        "a model cannot reply in this format",
                    )
                    .help(help),
                );
                Shape::Text
            }
        }
    }
}

fn is_data(kind: &Type) -> bool {
    match kind {
        Type::List(inner) | Type::Optional(inner) => is_data(inner),
        Type::Record(fields) => fields.iter().all(|(_, kind)| is_data(kind)),
        Type::Bounded(_) => true,
        plain => matches!(plain, Type::Answer | Type::Number | Type::Bool | Type::Text | Type::Any),
    }
}
