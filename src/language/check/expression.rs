//! Checks the forms of expression that need no other file's knowledge.

use super::fact::{Fact, MAX_TYPE_SIZE, Taint, Ty};
use super::independence::Influence;
use super::narrowing::{assuming, narrow, path};
use super::{Checker, Frame, Place};
use crate::diagnostic::{Code, Diagnostic, Span, deeper, one_of};
use crate::language::compile::{Body, Clause, Expr, Kind, Statement};
use crate::language::syntax::ast::{GroupSize, Word};
use crate::language::value::{Name, Type, Value};

impl Checker<'_> {
    pub fn expression(&mut self, expression: &Expr, frame: &mut Frame) -> Fact {
        if !self.spend(expression.span) {
            return Fact::any();
        }
        let fact = deeper(|| self.infer(expression, frame));
        let builds = matches!(
            expression.kind,
            Kind::List(_)
                | Kind::Record(_)
                | Kind::Comprehension(..)
                | Kind::Apply(..)
                | Kind::If(..)
        );
        if builds && fact.is_too_large() {
            let message = format!("the type of this value has over {MAX_TYPE_SIZE} parts");
            return self.report(
                Diagnostic::new(Code::Limit, expression.span, message).help("nest it less deeply"),
            );
        }
        let is_present = fact.optional
            && !frame.present.is_empty()
            && path(expression).is_some_and(|path| frame.present.contains(&path));
        let fact = if is_present { fact.present() } else { fact };
        if matches!(expression.kind, Kind::Local(_) | Kind::Task | Kind::Field(..)) {
            self.note_type(expression.span, &fact);
        }
        fact
    }

    fn infer(&mut self, expression: &Expr, frame: &mut Frame) -> Fact {
        let span = expression.span;
        match &expression.kind {
            Kind::Invalid => Fact::any(),
            Kind::Constant(value) => Fact::constant(value, span),
            Kind::Local(slot) => frame.slots[*slot].clone(),
            Kind::Task => self.task(span, frame),
            Kind::Item(item) => self.global(*item),
            Kind::List(items) => self.list(items, span, frame),
            Kind::Comprehension(item, clauses) => self.comprehension(item, clauses, frame),
            Kind::Record(pairs) => self.record(pairs, span, frame),
            Kind::Field(base, name) => {
                if is_task_info(base) {
                    self.files.info_read.push(name.clone());
                }
                let is_note =
                    matches!(&base.kind, Kind::Field(_, notes) if &*notes.text == "notes");
                let base = self.expression(base, frame);
                if is_note && base.ty == Ty::Any && frame.place == Place::Metric {
                    self.files.notes_read.push(name.clone());
                }
                self.field(&base, name, span)
            }
            Kind::Index(list, index) => {
                let (list, index) = (
                    self.items(list, "indexing with `[ ]`", frame),
                    self.expect(index, &Type::Number, "an index", frame),
                );
                if let Some(index) =
                    index.value().and_then(Value::as_number).filter(|index| index.fract() != 0.0)
                {
                    let error = Diagnostic::new(
                        Code::Value,
                        span,
                        format!("an index is a whole number, but this is {index}"),
                    );
                    self.report(error.help("round it with `floor` or `ceil`"));
                }
                list.0.tainted(index.taint)
            }
            Kind::Call(item, arguments) => self.call(*item, arguments, span, frame),
            Kind::Apply(callee, arguments) => self.apply(callee, arguments, span, frame),
            Kind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, span, frame),
            Kind::Key(_, body) => self.expression(body, frame),
            Kind::Not(operand) => {
                Fact::from(Ty::Bool).tainted(self.expect(operand, &Type::Bool, "not", frame).taint)
            }
            Kind::Negate(operand) => {
                let operand = self.expect(operand, &Type::Number, "-", frame);
                let constant = operand
                    .value()
                    .and_then(Value::as_number)
                    .map(|number| (Value::Number(-number), span));
                Fact { constant, ..Fact::from(Ty::Number).tainted(operand.taint) }
            }
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right, span, frame),
            Kind::If(test, then, otherwise) => self.conditional(test, then, otherwise, frame),
            Kind::Block(statements, value) => {
                self.statements(statements, frame);
                self.expression(value, frame)
            }
            Kind::On(method, agents) => self.run_on(method, agents, frame),
            Kind::Ask(ask) => self.ask(ask, frame),
            Kind::Repeat(repeat) => self.repeat(repeat, frame),
            Kind::Tally(tally) => self.expression(&tally.call, frame),
        }
    }

    pub fn task(&mut self, span: Span, frame: &Frame) -> Fact {
        if matches!(frame.place, Place::Method | Place::Metric) {
            return Ty::Task { has_gold: false }.into();
        }
        let error = Diagnostic::new(Code::Misplaced, span, "there is no task here")
            .label("this needs a task");
        self.report(
            error.help("a task exists in methods, rules, exposures, prompts and a metric's `each`"),
        )
    }

    /// An element of a list, and the list.
    pub fn items(&mut self, list: &Expr, what: &str, frame: &mut Frame) -> (Fact, Fact) {
        let found = self.expression(list, frame);
        self.refuse_readers(&found, list.span);
        match found.item().filter(|_| !found.optional) {
            Some(item) => (item, found),
            None => {
                let hint =
                    found.item().map(|_| "it may be `none`: give a fallback, as in `list ?? []`");
                (self.mismatch(&found, list.span, "a list", what, hint), Fact::any())
            }
        }
    }

    /// A panel with a `[*]` group has no size until a task's evidence is dealt.
    pub fn refuse_readers(&mut self, panel: &Fact, span: Span) {
        if let Ty::Panel(item) = panel.ty
            && let Body::Panel(groups) = &self.program.item(item).body
            && groups.iter().any(|group| matches!(group.size, GroupSize::PerShard))
        {
            let error = Diagnostic::new(
                Code::Misplaced,
                span,
                "a panel with `[*]` has no size until evidence is dealt",
            );
            self.report(error.help("name it in an experiment, as `agents:` or after a row's `on`"));
        }
    }

    /// Joins `next` to `all`, or reports that it is of another type.
    pub fn joined(&mut self, all: &Fact, next: &Fact, span: Span, what: &str) -> Fact {
        all.join(next).unwrap_or_else(|| {
            self.mismatch(next, span, &format!("`{all}`"), what, Some("give both the same type"))
        })
    }

    fn list(&mut self, items: &[Expr], span: Span, frame: &mut Frame) -> Fact {
        let (mut all, mut values) = (Fact::from(Ty::Never), Some(Vec::new()));
        for item in items {
            let fact = self.expression(item, frame);
            all = self.joined(&all, &fact, item.span, "each element of this list");
            values = values.zip(fact.value()).map(|(mut values, value)| {
                values.push(value.clone());
                values
            });
        }
        Fact { constant: values.map(|values| (values.into(), span)), ..Fact::list(all) }
    }

    fn comprehension(&mut self, item: &Expr, clauses: &[Clause], frame: &mut Frame) -> Fact {
        let known = frame.present.len();
        let (mut taint, mut variables, outer) = (Taint::default(), Vec::new(), frame.way.clone());
        for clause in clauses {
            match clause {
                Clause::For(slot, list) => {
                    let (element, source) = self.items(list, "for", frame);
                    frame.way.steer(Influence::of_choice(&source, list.span));
                    taint = taint.and(source.taint);
                    frame.slots[*slot] = element;
                    variables.push(*slot);
                }
                Clause::If(test) => {
                    let filter = self.expect(test, &Type::Bool, "if", frame);
                    frame.way.steer(Influence::of_choice(&filter, test.span));
                    let filter = filter.taint;
                    // Which elements get through says as much as the test that chose them.
                    variables.iter().for_each(|slot| {
                        frame.slots[*slot].taint = frame.slots[*slot].taint.and(filter)
                    });
                    taint = taint.and(filter);
                    narrow(test, true, frame);
                }
            }
        }
        let item = self.expression(item, frame);
        frame.present.truncate(known);
        // What a plain loop asks counts as asked.
        if taint.reply || clauses.iter().any(|clause| matches!(clause, Clause::If(_))) {
            frame.way = outer;
        }
        Fact::list(item).tainted(taint)
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], span: Span, frame: &mut Frame) -> Fact {
        let (mut fields, mut taint, mut is_known) =
            (Vec::<(Name, Fact)>::new(), Taint::default(), true);
        for (position, (name, value)) in pairs.iter().enumerate() {
            let fact = self.expression(value, frame);
            let added = match (name, &fact.ty) {
                (Some(name), _) => vec![(name.text.clone(), fact)],
                (None, Ty::Decision { .. }) if position == 0 && !fact.optional => {
                    return self.amend_decision(fact, &pairs[1..], frame);
                }
                (None, Ty::Record(spread)) if !fact.optional => spread
                    .iter()
                    .map(|(name, field)| (name.clone(), field.clone().tainted(fact.taint)))
                    .collect(),
                (None, _) => {
                    if !fact.is_vague() {
                        let hint = "a message or an agent cannot be changed; copy the fields that you need";
                        self.mismatch(
                            &fact,
                            value.span,
                            "a record, or a `Decision` in first place",
                            "..",
                            Some(hint),
                        );
                    }
                    (taint, is_known) = (taint.and(fact.deep_taint()), false);
                    Vec::new()
                }
            };
            for (name, fact) in added {
                fields.retain(|(earlier, _)| *earlier != name);
                fields.push((name, fact));
            }
            if fields.len() > MAX_TYPE_SIZE {
                break;
            }
        }
        let values: Option<_> =
            fields.iter().map(|(name, fact)| Some((name.clone(), fact.value()?.clone()))).collect();
        let record = Fact {
            constant: values.map(|values| (Value::Record(values), span)),
            ..Fact::record(fields)
        };
        if is_known { record } else { Fact::any().tainted(taint.and(record.deep_taint())) }
    }

    fn amend_decision(
        &mut self,
        mut decision: Fact,
        pairs: &[(Option<Word>, Expr)],
        frame: &mut Frame,
    ) -> Fact {
        for (name, value) in pairs {
            let (name, span) =
                name.as_ref().map_or(("..", value.span), |name| (&name.text, name.span));
            let wanted = match name {
                "answer" => Type::Answer,
                "confidence" => Type::Probability,
                "notes" => Type::Record(Vec::new()),
                _ => {
                    let error = Diagnostic::new(
                        Code::UnknownField,
                        span,
                        format!("a decision cannot be given `{name}`"),
                    );
                    self.report(error.help(one_of(name, ["answer", "confidence", "notes"])));
                    Type::Any
                }
            };
            let fact = self.expect(value, &wanted, name, frame);
            decision.taint = decision.taint.and(fact.deep_taint());
            if let ("notes", Ty::Decision { notes, .. }) = (name, &mut decision.ty) {
                self.files.note_written(&fact, value);
                *notes = fact.into();
            }
        }
        decision
    }

    fn conditional(
        &mut self,
        test: &Expr,
        then: &Expr,
        otherwise: &Expr,
        frame: &mut Frame,
    ) -> Fact {
        let choice = self.expect(test, &Type::Bool, "if", frame);
        let [first, second] = [(then, true), (otherwise, false)].map(|(branch, holds)| {
            self.chosen_by(&choice, test.span, frame, |checker, frame| {
                assuming(test, holds, frame, |frame| checker.expression(branch, frame))
            })
        });
        self.joined(&first, &second, otherwise.span, "the `else` branch").tainted(choice.taint)
    }

    /// Gives the taint of all that the statements score.
    pub fn statements(&mut self, statements: &[Statement], frame: &mut Frame) -> Fact {
        let mut scored = Fact::any();
        for statement in statements {
            match statement {
                Statement::Let(slot, annotation, value) => {
                    frame.slots[*slot] = self.expect(
                        value,
                        annotation.as_ref().unwrap_or(&Type::Any),
                        "this `let`",
                        frame,
                    );
                }
                Statement::Independent(messages) => self.prove_independent(messages, frame),
                Statement::Assert(claim) => drop(self.expect(claim, &Type::Bool, "assert", frame)),
                Statement::Score(score) => {
                    let known = frame.present.len();
                    let (item, list) = self.items(&score.list, "score", frame);
                    frame.slots[score.item] = item;
                    let filter =
                        self.expect_optional(score.filter.as_ref(), &Type::Bool, "if", frame);
                    score.filter.iter().for_each(|test| narrow(test, true, frame));
                    let answer = self.expect(&score.answer, &Type::Answer, "what is scored", frame);
                    frame.present.extend(path(&score.answer));
                    let points = self.expect(&score.points, &Type::Number, "a score", frame);
                    frame.present.truncate(known);

                    scored = [list, answer, points]
                        .iter()
                        .chain(&filter)
                        .fold(scored, |all, it| all.tainted(it.taint));
                }
            }
        }
        scored
    }
}

fn is_task_info(expression: &Expr) -> bool {
    matches!(&expression.kind, Kind::Field(task, name) if matches!(task.kind, Kind::Task) && &*name.text == "info")
}
