//! What a built-in gives when only bounds on its arguments are known, by its bounding rule.

use super::{Planned, Planner, PlannerFrame, decision, unbounded};
use crate::diagnostic::Span;
use crate::language::builtin::{Bounding, Builtin, CallArguments, Implementation};
use crate::language::compile::{Expr, ExprNode, Slot};
use crate::language::plan::bound::{Bound, MessageBound, UNBOUNDED};
use crate::language::plan::cost::tokens_in;
use crate::language::value::{Type, Value};

impl Planner<'_> {
    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut PlannerFrame,
    ) -> Planned {
        if builtin.bounding == Bounding::Minimum
            && let [Some(Expr { kind: ExprNode::List(items), .. }), None] = arguments
        {
            return self.minimum(builtin, items, span, frame);
        }
        let mut given: Vec<Bound> = Vec::new();
        for (argument, parameter) in arguments.iter().zip(&builtin.parameters) {
            let Some(argument) = argument else {
                given.push(Bound::Known(Value::None));
                continue;
            };
            let bound = if let ExprNode::Key(slot, key) = &argument.kind {
                let list = given.first().cloned().unwrap_or_default();
                self.keys(&list, *slot, key, span, frame)?
            } else {
                match self.bound_of(argument, frame)? {
                    Bound::Known(path) if parameter.takes == Type::Path => {
                        Bound::Known(self.globals.program.resolve_paths(span.file, &path))
                    }
                    other => other,
                }
            };
            if let Some(value) = bound.known()
                && let Some((_, cause)) = parameter.takes.refuses(&parameter.name, value)
            {
                return Ok(self.fail(cause, argument.span));
            }
            given.push(bound);
        }
        self.call_builtin(builtin, &given, span)
    }

    /// The value of `key` for each element of `list`, which it reads from `slot`.
    fn keys(
        &mut self,
        list: &Bound,
        slot: Slot,
        key: &Expr,
        span: Span,
        frame: &mut PlannerFrame,
    ) -> Planned {
        frame[slot] = list.item();
        let elements = match list.known() {
            Some(elements) if !key.asks => elements,
            _ => {
                self.repeatedly(list, span, |planner| planner.bound_of(key, frame))?;
                return Ok(Bound::Unknown);
            }
        };
        let mut keys = Vec::new();
        for element in elements.as_slice() {
            frame[slot] = Bound::Known(element.clone());
            keys.push(self.bound_of(key, frame)?);
        }
        Ok(Bound::of_items(keys))
    }

    /// `min(a, b)` is no more than either, so a ceiling on one of them is enough.
    fn minimum(
        &mut self,
        builtin: &'static Builtin,
        items: &[Expr],
        span: Span,
        frame: &mut PlannerFrame,
    ) -> Planned {
        let items =
            items.iter().map(|item| self.bound_of(item, frame)).collect::<Planned<Vec<_>>>()?;
        let ceiling = items.iter().map(Bound::ceiling).fold(UNBOUNDED, f64::min);
        let given = [Bound::of_items(items), Bound::Known(Value::None)];
        let minimum = self.call_builtin(builtin, &given, span)?;
        if minimum.known().is_none() && ceiling < minimum.ceiling() {
            return Ok(Bound::AtMost(ceiling));
        }
        Ok(minimum)
    }

    /// Evaluates the call if that needs nothing unknown, and bounds it otherwise.
    fn call_builtin(&mut self, builtin: &'static Builtin, given: &[Bound], span: Span) -> Planned {
        if given.iter().any(|argument| matches!(argument, Bound::Never)) {
            return Ok(Bound::Never);
        }
        let known: Option<Vec<Value>> =
            given.iter().map(|argument| argument.known().cloned()).collect();
        if let Implementation::Direct(evaluate) = builtin.implementation
            && let Some(values) = known
        {
            let source = &self.globals.program.sources.get(span.file).name;
            let result =
                evaluate(&CallArguments { builtin, values: &values, span, source, reader: None });
            self.steps += builtin.steps_to_read(&values);
            self.steps += result.as_ref().map_or(0, |value| value.as_slice().len());
            return Ok(self.or_fail(result.map(Bound::Known), span));
        }
        self.apply_bounding_rule(builtin, given, span)
    }

    fn apply_bounding_rule(&mut self, builtin: &Builtin, given: &[Bound], span: Span) -> Planned {
        let first = given.first().cloned().unwrap_or_default();
        let second = given.get(1).cloned().unwrap_or_default();
        let last_ceiling = given.last().map_or(UNBOUNDED, Bound::ceiling);
        let length = first.length();
        let item = first.item();
        Ok(match builtin.bounding {
            Bounding::FromSignature | Bounding::Minimum => match &builtin.gives {
                Type::Item => item,
                Type::List(element) if **element == Type::Item => Bound::list(length, item),
                Type::Text if matches!(first, Bound::Like(_)) || matches!(item, Bound::Like(_)) => {
                    Bound::Like(first.example().to_string().into())
                }
                _ => Bound::Unknown,
            },
            Bounding::Trial => self.trial(&first, &second, &given[2], span)?,
            Bounding::NeedsKnownArguments => return Err(unbounded(span)),
            Bounding::Length if first.is_exact() => Bound::Known(length.into()),
            Bounding::Length if first.is_list() => Bound::at_most(length),
            Bounding::Length => Bound::Unknown,
            Bounding::Rounded => Bound::at_most(first.ceiling().ceil()),
            Bounding::AtMostLastArgument => Bound::at_most(last_ceiling),
            Bounding::AtMostOne => Bound::AtMost(1.0),
            Bounding::Range => range(&first, &second),
            Bounding::Prefix => {
                let is_exact = first.is_exact() && second.known().is_some();
                Bound::sized(length.min(second.ceiling()), is_exact, item)
            }
            Bounding::Reordered => Bound::sized(length, first.is_exact(), item),
            Bounding::Shuffled => self.shuffled(&first, &second),
            Bounding::Cycle => Bound::list(second.ceiling(), item),
            Bounding::Flatten if item.length() == 0.0 => Bound::list(0.0, Bound::Never),
            Bounding::Flatten => {
                let is_exact = first.is_exact() && item.is_exact();
                Bound::sized(length * item.length(), is_exact, item.item())
            }
            Bounding::OnePerAuthor => {
                let authors =
                    item.field("agent").agents().map_or(UNBOUNDED, |authors| authors.len() as f64);
                Bound::list(length.min(authors).min(self.totals.messages), item)
            }
            Bounding::Decision => decision(1.0),
            Bounding::Disclosure => self.disclosures(&first, span)?,
            Bounding::Parts => self.parts(&first, last_ceiling, span)?,
            Bounding::JsonFile => {
                let path = first.known().and_then(Value::as_text);
                let file =
                    self.globals.program.fitted.iter().find(|(known, _)| Some(&**known) == path);
                file.map_or(Bound::Unknown, |(_, content)| Bound::Known(content.clone()))
            }
        })
    }

    fn shuffled(&mut self, list: &Bound, key: &Bound) -> Bound {
        // Every order of agents costs the same, but other values may end up in a prompt.
        let order_matters = self.knows_task && list.item().agents().is_none();
        if order_matters
            && let Some(items) = list.known()
            && let Some(key) = key.known()
        {
            self.result.depends_on_seed = true;
            return Bound::Known(self.context.shuffle(items, key));
        }
        Bound::sized(list.length(), list.is_exact(), list.item())
    }

    fn disclosures(&mut self, agents: &Bound, span: Span) -> Planned {
        let agents = self.agent_list(agents, span)?;
        let authors = self.members(&agents, span)?;
        let mut largest_shard = 0;
        let mut longest_unit = 0;
        for (_, shard) in &self.context.shards {
            largest_shard = largest_shard.max(shard.len());
            for position in shard {
                let (title, text) = self.context.task.unit(*position);
                longest_unit = longest_unit.max(title.len() + ": ".len() + text.len());
            }
        }
        let message =
            MessageBound { authors, tokens: tokens_in(longest_unit), ..MessageBound::default() };
        self.add_uncalled_messages(agents.length() * largest_shard as f64, message, span)
    }

    fn parts(&mut self, parents: &Bound, most_per_parent: f64, span: Span) -> Planned {
        let parent = match parents.item() {
            Bound::Unknown => self.any_message(),
            parent => parent,
        };
        let message = match parent {
            Bound::Message(message) => MessageBound::clone(&message),
            _ => MessageBound::default(),
        };
        // Zero times an unbounded number is zero here, and not NaN.
        let has_parts = most_per_parent > 0.0 && parents.length() > 0.0;
        let count = if has_parts { parents.length() * most_per_parent } else { 0.0 };
        self.add_uncalled_messages(count, message, span)
    }

    /// Adds up to `count` messages that take no call.
    fn add_uncalled_messages(&mut self, count: f64, message: MessageBound, span: Span) -> Planned {
        if count == UNBOUNDED {
            return Err(unbounded(span));
        }
        Ok(self.add_messages(count, false, message))
    }
}

/// `second` is `none` if the range starts at 0 and ends at `first`.
fn range(first: &Bound, second: &Bound) -> Bound {
    let (start, end) = match (first.known(), second.known()) {
        (_, Some(Value::None)) => (0.0, first.ceiling()),
        (Some(start), _) => (start.as_number().unwrap_or(0.0), second.ceiling()),
        _ => return Bound::list(UNBOUNDED, Bound::Unknown),
    };
    Bound::list(end - start, Bound::at_most(end - 1.0))
}
