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
        let parameters = self
            .parameters
            .iter()
            .map(|parameter| (&*parameter.name.text, parameter.default.is_none()))
            .collect();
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
        let mut given = Vec::new();
        let mut follows_named = false;
        let mut positions = Vec::new();
        for (name, span) in arguments {
            follows_named |= name.is_some();
            let position = match name {
                Some(name) => self.position_of(name),
                None if follows_named => Err(bad_argument(
                    span,
                    "a positional argument follows a named one",
                    "name this one too",
                )),
                None => free.next().ok_or_else(|| self.one_too_many(given.len(), span)),
            };
            positions.push(match position {
                Ok(position) if given.contains(&position) => {
                    let (name, _) = self.parameters[position];
                    Err(bad_argument(span, &format!("`{name}` is given twice"), "keep one of them"))
                }
                Ok(position) => {
                    given.push(position);
                    Ok(position)
                }
                Err(error) => Err(error),
            });
        }
        positions
    }

    fn position_of(&self, name: &Word) -> Result<usize, Box<Diagnostic>> {
        let names = || self.parameters.iter().map(|(known, _)| *known);
        names().position(|known| *known == *name.text).ok_or_else(|| {
            let message = format!("`{}` has no parameter `{}`", self.name, name.text);
            bad_argument(name.span, &message, &one_of(&name.text, names()))
        })
    }

    fn one_too_many(&self, taken: usize, span: Span) -> Box<Diagnostic> {
        let takes = count(taken, "argument");
        let message = format!("`{}` takes {takes} here, and this is one more", self.name);
        bad_argument(span, &message, &self.usage())
    }

    /// The error for required parameters that are not `bound`, if there are any.
    pub fn missing(&self, bound: impl Fn(usize) -> bool, span: Span) -> Option<Diagnostic> {
        let mut names = Vec::new();
        for (position, (name, is_required)) in self.parameters.iter().enumerate() {
            if *is_required && !bound(position) {
                names.push(name);
            }
        }
        if names.is_empty() {
            return None;
        }
        let message = format!("`{}` needs {}", self.name, quoted_list(names, "and"));
        Some(
            Diagnostic::new(Code::Argument, span, message).label("missing here").help(self.usage()),
        )
    }

    fn usage(&self) -> String {
        let mut required = Vec::new();
        let mut optional = Vec::new();
        for (name, is_required) in &self.parameters {
            if *is_required {
                required.push(*name);
            } else {
                optional.push(*name);
            }
        }
        let call = format!("write `{}({})`", self.name, required.join(", "));
        if optional.is_empty() {
            call
        } else {
            format!("{call}, optionally with {}", quoted_list(optional, "or"))
        }
    }
}

fn bad_argument(span: Span, message: &str, help: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(Code::Argument, span, message).help(help))
}
