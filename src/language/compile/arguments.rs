//! Matches the arguments of a call to parameters.

use super::Item;
use crate::diagnostic::{Code, Diagnostic, Span, count, one_of, quoted_list};
use crate::language::syntax::ast::Word;

pub struct Signature<'a> {
    pub name: &'a str,
    /// Each parameter's name, and whether it must be given.
    pub parameters: Vec<(&'a str, bool)>,
}

impl Item {
    pub fn signature(&self) -> Signature<'_> {
        let parameters =
            self.parameters.iter().map(|it| (&*it.name.text, it.default.is_none())).collect();
        Signature { name: &self.name.text, parameters }
    }
}

impl Signature<'_> {
    /// The parameter of each argument. Positional ones fill, in order, those not `bound` earlier.
    pub fn assign<'w>(
        &self,
        bound: impl Fn(usize) -> bool,
        arguments: impl Iterator<Item = (Option<&'w Word>, Span)>,
    ) -> Vec<Result<usize, Box<Diagnostic>>> {
        let mut free = (0..self.parameters.len()).filter(|position| !bound(*position));
        let (mut given, mut named) = (Vec::new(), false);
        let mut assign = |(name, span): (Option<&Word>, Span)| {
            let refuse = |span, message: String, help: String| {
                Diagnostic::new(Code::Argument, span, message).help(help)
            };
            named |= name.is_some();
            let position = match name {
                Some(name) => {
                    self.parameters.iter().position(|(known, _)| **known == *name.text).ok_or_else(
                        || {
                            let help =
                                one_of(&name.text, self.parameters.iter().map(|(known, _)| known));
                            refuse(
                                name.span,
                                format!("`{}` has no parameter `{}`", self.name, name.text),
                                help,
                            )
                        },
                    )
                }
                None if named => Err(refuse(
                    span,
                    "a positional argument follows a named one".into(),
                    "name this one too".into(),
                )),
                None => free.next().ok_or_else(|| {
                    let takes = count(given.len(), "argument");
                    refuse(
                        span,
                        format!("`{}` takes {takes} here, and this is one more", self.name),
                        self.usage(),
                    )
                }),
            }?;
            if given.contains(&position) {
                let message = format!("`{}` is given twice", self.parameters[position].0);
                return Err(Box::new(refuse(span, message, "keep one of them".into())));
            }
            given.push(position);
            Ok(position)
        };
        arguments.map(&mut assign).collect()
    }

    /// The error for required parameters that are not `bound`, if there are any.
    pub fn missing(&self, bound: impl Fn(usize) -> bool, span: Span) -> Option<Diagnostic> {
        let unbound = self
            .parameters
            .iter()
            .enumerate()
            .filter(|(at, (_, required))| *required && !bound(*at));
        let names: Vec<_> = unbound.map(|(_, (name, _))| name).collect();
        (!names.is_empty()).then(|| {
            let message = format!("`{}` needs {}", self.name, quoted_list(names, "and"));
            Diagnostic::new(Code::Argument, span, message).label("missing here").help(self.usage())
        })
    }

    fn usage(&self) -> String {
        let required: Vec<_> = self
            .parameters
            .iter()
            .filter(|(_, required)| *required)
            .map(|(name, _)| *name)
            .collect();
        let optional: Vec<_> = self
            .parameters
            .iter()
            .filter(|(_, required)| !required)
            .map(|(name, _)| name)
            .collect();
        let call = format!("write `{}({})`", self.name, required.join(", "));
        if optional.is_empty() {
            call
        } else {
            format!("{call}, optionally with {}", quoted_list(optional, "or"))
        }
    }
}
