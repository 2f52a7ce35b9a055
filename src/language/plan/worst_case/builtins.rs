//! What a built-in gives when only bounds on its arguments are known.

use super::{Frame, Planned, Planner, decision, unbounded};
use crate::diagnostic::Span;
use crate::language::builtin::{Arguments, Builtin, Contextual, Run};
use crate::language::compile::{Expr, Kind};
use crate::language::plan::bound::{Guess, Made, UNBOUNDED};
use crate::language::plan::cost::tokens_in;
use crate::language::value::{Type, Value};

impl Planner<'_> {
    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut Frame,
    ) -> Planned {
        if let ("min", [Some(Expr { kind: Kind::List(items), .. }), None]) =
            (builtin.name, arguments)
        {
            return self.least(builtin, items, span, frame);
        }
        let mut given: Vec<Guess> = Vec::new();
        for (argument, parameter) in arguments.iter().zip(&builtin.parameters) {
            given.push(match argument.as_ref().map(|argument| (argument, &argument.kind)) {
                None => Guess::Known(Value::None),
                Some((_, Kind::Key(slot, key))) => {
                    let list = given.first().cloned().unwrap_or_default();
                    frame[*slot] = list.item();
                    match list.known().filter(|_| !key.asks) {
                        Some(elements) => {
                            let keys = elements.as_slice().iter().map(|element| {
                                frame[*slot] = Guess::Known(element.clone());
                                self.guess(key, frame)
                            });
                            Guess::of_items(keys.collect::<Planned<_>>()?)
                        }
                        None => {
                            self.repeatedly(&list, span, |planner| planner.guess(key, frame))?;
                            Guess::Unknown
                        }
                    }
                }
                Some((argument, _)) => match self.guess(argument, frame)? {
                    Guess::Known(path) if parameter.takes == Type::Path => {
                        Guess::Known(self.globals.program.resolve_paths(span.file, &path))
                    }
                    other => other,
                },
            });
            let refusal = given
                .last()
                .and_then(Guess::known)
                .and_then(|value| parameter.takes.refuses(&parameter.name, value));
            if let (Some((_, cause)), Some(argument)) = (refusal, argument) {
                return Ok(self.fail(cause, argument.span));
            }
        }
        self.call_builtin(builtin, &given, span)
    }

    /// `min(a, b)` is no more than either, so one ceiling is enough.
    fn least(
        &mut self,
        builtin: &'static Builtin,
        items: &[Expr],
        span: Span,
        frame: &mut Frame,
    ) -> Planned {
        let items =
            items.iter().map(|item| self.guess(item, frame)).collect::<Planned<Vec<_>>>()?;
        let ceiling = items.iter().map(Guess::ceiling).fold(UNBOUNDED, f64::min);
        let least =
            self.call_builtin(builtin, &[Guess::of_items(items), Guess::Known(Value::None)], span)?;
        Ok(if least.known().is_none() && ceiling < least.ceiling() {
            Guess::AtMost(ceiling)
        } else {
            least
        })
    }

    fn call_builtin(&mut self, builtin: &'static Builtin, given: &[Guess], span: Span) -> Planned {
        let known: Option<Vec<Value>> =
            given.iter().map(|argument| argument.known().cloned()).collect();
        match (builtin.run, known) {
            _ if given.iter().any(|argument| matches!(argument, Guess::Never)) => Ok(Guess::Never),
            (Run::Contextual(which), _) => self.contextual(which, given, span),
            (Run::Pure(run) | Run::Constructor(run), Some(values)) => {
                let source = &self.globals.program.sources.get(span.file).name;
                let result =
                    run(&Arguments { builtin, values: &values, span, source, reader: None });
                self.steps += result.as_ref().map_or(0, |value| value.as_slice().len());
                Ok(self.or_fail(result.map(Guess::Known), span))
            }
            // An agent or a model that is not known has no known price.
            (Run::Constructor(_), None) => Err(unbounded(span)),
            (Run::Pure(_), None) => Ok(self.bounded(builtin, given)),
        }
    }

    fn bounded(&self, builtin: &Builtin, given: &[Guess]) -> Guess {
        let [first, second] =
            [0, 1].map(|position| given.get(position).cloned().unwrap_or_default());
        let (length, item) = (first.length(), first.item());
        match (builtin.name, &builtin.gives) {
            ("len", _) if first.is_exact() => Guess::Known(length.into()),
            ("len", _) if first.is_list() => Guess::at_most(length),
            ("floor" | "ceil" | "round", _) => Guess::at_most(first.ceiling().ceil()),
            ("clamp", _) => {
                given.last().map_or(Guess::Unknown, |high| Guess::at_most(high.ceiling()))
            }
            ("range", _) => {
                let (start, end) = match (first.known(), second.known()) {
                    (_, Some(Value::None)) => (0.0, first.ceiling()),
                    (Some(start), _) => (start.as_number().unwrap_or(0.0), second.ceiling()),
                    _ => (-UNBOUNDED, 0.0),
                };
                Guess::list(
                    end - start,
                    if start.is_finite() { Guess::at_most(end - 1.0) } else { Guess::Unknown },
                )
            }
            ("take", _) => Guess::sized(
                length.min(second.ceiling()),
                first.is_exact() && second.known().is_some(),
                item,
            ),
            ("reverse" | "sort", _) => Guess::sized(length, first.is_exact(), item),
            ("cycle", _) => Guess::list(second.ceiling(), item),
            ("flatten", _) if item.length() == 0.0 => Guess::list(0.0, Guess::Never),
            ("flatten", _) => Guess::sized(
                length * item.length(),
                first.is_exact() && item.is_exact(),
                item.item(),
            ),
            ("latest" | "earliest", _) => {
                let authors =
                    item.field("agent").agents().map_or(UNBOUNDED, |authors| authors.len() as f64);
                Guess::list(length.min(authors).min(self.spent.messages), item)
            }
            (_, Type::Item) => item,
            (_, Type::List(of)) if **of == Type::Item => Guess::list(length, item),
            _ => Guess::Unknown,
        }
    }

    fn contextual(&mut self, which: Contextual, given: &[Guess], span: Span) -> Planned {
        let first = given.first().cloned().unwrap_or_default();
        let (count, made) = match which {
            Contextual::Correct | Contextual::Independent | Contextual::Verbatim => {
                return Ok(Guess::Unknown);
            }
            Contextual::Decision => return Ok(decision(1.0)),
            Contextual::Shuffle => {
                // Any order of agents has one bound, but other values may end up in a prompt.
                let is_drawn = self.knows_task && first.item().agents().is_none();
                return Ok(match (first.known(), given.get(1).and_then(Guess::known)) {
                    (Some(items), Some(key)) if is_drawn => {
                        self.found.is_drawn = true;
                        Guess::Known(self.context.shuffle(items, key))
                    }
                    _ => Guess::sized(first.length(), first.is_exact(), first.item()),
                });
            }
            Contextual::Json => {
                let path = first.known().and_then(Value::as_text);
                let fitted =
                    self.globals.program.fitted.iter().find(|(known, _)| Some(&**known) == path);
                return Ok(fitted.map_or(Guess::Unknown, |(_, value)| Guess::Known(value.clone())));
            }
            Contextual::Disclose => {
                let agents = self.agent_list(&first, span)?;
                let authors = self.members(&agents, span)?;
                let holders = self.context.shards.iter();
                let largest = holders.clone().map(|(_, shard)| shard.len()).max().unwrap_or(0);
                let units =
                    holders.flat_map(|(_, shard)| shard).map(|unit| self.context.task.unit(*unit));
                let longest =
                    units.map(|(title, text)| title.len() + ": ".len() + text.len()).max();
                let made =
                    Made { authors, tokens: tokens_in(longest.unwrap_or(0)), ..Made::default() };
                (agents.length() * largest as f64, made)
            }
            Contextual::Split => {
                let parent = match first.item() {
                    Guess::Unknown => self.any_message(),
                    parent => parent,
                };
                let made = if let Guess::Message(made) = parent {
                    Made::clone(&made)
                } else {
                    Made::default()
                };
                match given.last().map_or(UNBOUNDED, Guess::ceiling) {
                    most if most > 0.0 && first.length() > 0.0 => (first.length() * most, made),
                    _ => (0.0, made),
                }
            }
        };
        if count == UNBOUNDED {
            return Err(unbounded(span));
        }
        Ok(self.make(count, false, made))
    }
}
