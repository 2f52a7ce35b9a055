//! Checks expressions and statements. Calls, asks, fields and operators have files of their own.

use super::independence::InfluenceRoute;
use super::inferred::{Inferred, InferredType, MAX_TYPE_SIZE, Taint};
use super::knowing::keep_readers_own;
use super::narrowing::{assuming, narrow, path};
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, one_of, with_enough_stack};
use crate::language::compile::{Body, Clause, Expr, ExprNode, Statement};
use crate::language::syntax::ast::{GroupSize, Word};
use crate::language::value::{Name, Type, Value};

impl Checker<'_> {
    pub fn expression(&mut self, expression: &Expr, frame: &mut CheckerFrame) -> Inferred {
        if !self.count_work(expression.span) {
            return Inferred::any();
        }
        let mut inferred = with_enough_stack(|| self.infer(expression, frame));
        if matches!(inferred.value_type, InferredType::Number | InferredType::Bool) {
            inferred.taint.free_text = false;
            inferred.taint.own_text = false;
        }
        let can_grow_type = matches!(
            expression.kind,
            ExprNode::List(_)
                | ExprNode::Record(_)
                | ExprNode::Comprehension(..)
                | ExprNode::Apply(..)
                | ExprNode::If(..)
        );
        if can_grow_type && inferred.is_too_large() {
            let message = format!("the type of this value has over {MAX_TYPE_SIZE} parts");
            return self.report(
                Diagnostic::new(Code::Limit, expression.span, message).help("nest it less deeply"),
            );
        }
        let is_present = inferred.optional
            && !frame.present.is_empty()
            && path(expression).is_some_and(|path| frame.present.contains(&path));
        let inferred = if is_present { inferred.present() } else { inferred };
        if matches!(expression.kind, ExprNode::Local(_) | ExprNode::Task | ExprNode::Field(..)) {
            self.note_type(expression.span, &inferred);
        }
        inferred
    }

    fn infer(&mut self, expression: &Expr, frame: &mut CheckerFrame) -> Inferred {
        let span = expression.span;
        match &expression.kind {
            ExprNode::Invalid => Inferred::any(),
            ExprNode::Constant(value) => Inferred::constant(value, span),
            ExprNode::Local(slot) => frame.slots[*slot].clone(),
            ExprNode::Task => self.task(span, frame),
            ExprNode::Item(item) => self.global(*item),
            ExprNode::List(items) => self.list(items, span, frame),
            ExprNode::Comprehension(item, clauses) => self.comprehension(item, clauses, frame),
            ExprNode::Record(pairs) => self.record(pairs, span, frame),
            ExprNode::Field(base, name) => {
                if is_task_info(base) {
                    self.usage.info_read.push(name.clone());
                }
                let holder = match &base.kind {
                    ExprNode::Field(_, holder) => &*holder.text,
                    _ => "",
                };
                let base = self.expression(base, frame);
                if holder == "scans"
                    && let Some(error) = self.unknown_scan(&base, name)
                {
                    return self.report(error);
                }
                if base.value_type == InferredType::Any && frame.phase == Phase::Metric {
                    match holder {
                        "notes" => self.usage.notes_read.push(name.clone()),
                        "outcome" => self.usage.outcomes_read.push(name.clone()),
                        _ => {}
                    }
                }
                if &*name.text == "answer" {
                    self.take_as_answers(&base);
                }
                self.usage.reads_kind |= &*name.text == "kind"
                    && frame.phase == Phase::Method
                    && !self.program.sources.get(span.file).is_standard;
                let field = self.field(&base, name, span);
                if holder == "reply" { self.as_declared_anywhere(field, &name.text) } else { field }
            }
            ExprNode::Index(list, index) => {
                let (element, _) = self.element_and_list(list, "indexing with `[ ]`", frame);
                let index = self.expect(index, &Type::Number, "an index", frame);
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
                element.tainted(index.taint)
            }
            ExprNode::Call(item, arguments) => self.call(*item, arguments, span, frame),
            ExprNode::Apply(callee, arguments) => self.apply(callee, arguments, span, frame),
            ExprNode::Builtin(builtin, arguments) => self.builtin(builtin, arguments, span, frame),
            ExprNode::Key(_, body) => self.expression(body, frame),
            ExprNode::Not(operand) => Inferred::from(InferredType::Bool)
                .tainted(self.expect(operand, &Type::Bool, "not", frame).taint),
            ExprNode::Negate(operand) => {
                let operand = self.expect(operand, &Type::Number, "-", frame);
                let constant = operand
                    .value()
                    .and_then(Value::as_number)
                    .map(|number| (Value::Number(-number), span));
                Inferred { constant, ..Inferred::from(InferredType::Number).tainted(operand.taint) }
            }
            ExprNode::Binary(operator, left, right) => {
                self.binary(*operator, left, right, span, frame)
            }
            ExprNode::If(test, then, otherwise) => self.conditional(test, then, otherwise, frame),
            ExprNode::Block(statements, value) => {
                self.statements(statements, frame);
                self.expression(value, frame)
            }
            ExprNode::On(method, agents) => self.run_on(method, agents, frame),
            ExprNode::Through(method, exposure) => self.through(method, exposure, frame),
            ExprNode::Ask(ask) => self.ask(ask, frame),
            ExprNode::Repeat(repeat) => self.repeat(repeat, frame),
            ExprNode::Aggregate(tally) => self.expression(&tally.call, frame),
        }
    }

    pub fn task(&mut self, span: Span, frame: &CheckerFrame) -> Inferred {
        if matches!(frame.phase, Phase::Method | Phase::Metric) {
            return InferredType::Task { has_gold: false }.into();
        }
        if frame.phase.is_of_fit() {
            return self.refuse_in_fit("this", span);
        }
        let error = Diagnostic::new(Code::Misplaced, span, "there is no task here")
            .label("this needs a task");
        self.report(
            error.help("a task exists in methods, rules, exposures, prompts and a metric's `each`"),
        )
    }

    /// An element of a list, and the list.
    pub fn element_and_list(
        &mut self,
        list: &Expr,
        subject: &str,
        frame: &mut CheckerFrame,
    ) -> (Inferred, Inferred) {
        let found = self.expression(list, frame);
        self.refuse_unsized_panel(&found, list.span);
        match found.item() {
            Some(item) if !found.optional => (item, found),
            _ => {
                let hint =
                    found.item().map(|_| "it may be `none`: give a fallback, as in `list ?? []`");
                (self.mismatch(&found, list.span, "a list", subject, hint), Inferred::any())
            }
        }
    }

    /// A panel with a `[*]` group has no size until a task's evidence is dealt.
    pub fn refuse_unsized_panel(&mut self, panel: &Inferred, span: Span) {
        if let InferredType::Panel(item) = panel.value_type
            && let Body::Panel(groups) = &self.program.item(item).body
            && groups.iter().any(|group| matches!(group.size, GroupSize::PerShard))
        {
            let error = Diagnostic::new(
                Code::Misplaced,
                span,
                "a panel with `[*]` has no size until the evidence is divided among agents",
            );
            self.report(error.help("name it in an experiment, as `agents:` or after a row's `on`"));
        }
    }

    /// Joins `next` to `all`, or reports that it is of another type.
    pub fn join_or_report(
        &mut self,
        all: &Inferred,
        next: &Inferred,
        span: Span,
        subject: &str,
    ) -> Inferred {
        all.join(next).unwrap_or_else(|| {
            self.mismatch(next, span, &format!("`{all}`"), subject, Some("give both the same type"))
        })
    }

    fn list(&mut self, items: &[Expr], span: Span, frame: &mut CheckerFrame) -> Inferred {
        let mut element = Inferred::from(InferredType::Never);
        let mut constants = Vec::new();
        for item in items {
            let inferred = self.expression(item, frame);
            element =
                self.join_or_report(&element, &inferred, item.span, "each element of this list");
            constants.push(inferred.value().cloned());
        }
        let constant: Option<Value> = constants.into_iter().collect();
        Inferred { constant: constant.map(|list| (list, span)), ..Inferred::list(element) }
    }

    fn comprehension(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let known = frame.present.len();
        let mut taint = Taint::default();
        let mut variables = Vec::new();
        let outer = frame.path_condition.clone();
        for clause in clauses {
            match clause {
                Clause::For(slot, list) => {
                    let (element, source) = self.element_and_list(list, "for", frame);
                    frame.path_condition.steer(InfluenceRoute::of_choice(&source, list.span));
                    taint = taint.and(source.taint);
                    frame.slots[*slot] = element;
                    variables.push(*slot);
                }
                Clause::If(test) => {
                    let filter = self.expect(test, &Type::Bool, "if", frame);
                    frame.path_condition.steer(InfluenceRoute::of_choice(&filter, test.span));
                    let filter = filter.taint;
                    // Which elements get through says as much as the test that chose them.
                    for slot in &variables {
                        frame.slots[*slot].taint = frame.slots[*slot].taint.and(filter);
                    }
                    taint = taint.and(filter);
                    narrow(test, true, frame);
                    keep_readers_own(test, &variables, frame);
                }
            }
        }
        let item = self.expression(item, frame);
        frame.present.truncate(known);
        // What a loop asks is sure to have been asked, unless a reply or a filter may skip it.
        if taint.reply || clauses.iter().any(|clause| matches!(clause, Clause::If(_))) {
            frame.path_condition = outer;
        }
        Inferred::list(item).tainted(taint)
    }

    fn record(
        &mut self,
        pairs: &[(Option<Word>, Expr)],
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let mut fields = Vec::<(Name, Inferred)>::new();
        let mut taint = Taint::default();
        let mut is_known = true;
        for (position, (name, value)) in pairs.iter().enumerate() {
            let inferred = self.expression(value, frame);
            let added = match (name, &inferred.value_type) {
                (Some(name), _) => vec![(name.text.clone(), inferred)],
                (None, InferredType::Decision { .. }) if position == 0 && !inferred.optional => {
                    return self.amend_decision(inferred, &pairs[1..], frame);
                }
                (None, InferredType::Record(spread)) if !inferred.optional => spread
                    .iter()
                    .map(|(name, field)| (name.clone(), field.clone().tainted(inferred.taint)))
                    .collect(),
                (None, _) => {
                    if !inferred.is_vague() {
                        let hint = "a message or an agent cannot be changed; copy the fields that you need";
                        self.mismatch(
                            &inferred,
                            value.span,
                            "a record, or a `Decision` in first place",
                            "..",
                            Some(hint),
                        );
                    }
                    taint = taint.and(inferred.deep_taint());
                    is_known = false;
                    Vec::new()
                }
            };
            for (name, inferred) in added {
                fields.retain(|(earlier, _)| *earlier != name);
                fields.push((name, inferred));
            }
            if fields.len() > MAX_TYPE_SIZE {
                break;
            }
        }
        let values: Option<_> = fields
            .iter()
            .map(|(name, inferred)| Some((name.clone(), inferred.value()?.clone())))
            .collect();
        let record = Inferred {
            constant: values.map(|values| (Value::Record(values), span)),
            ..Inferred::record(fields)
        };
        if is_known { record } else { Inferred::any().tainted(taint.and(record.deep_taint())) }
    }

    fn amend_decision(
        &mut self,
        mut decision: Inferred,
        pairs: &[(Option<Word>, Expr)],
        frame: &mut CheckerFrame,
    ) -> Inferred {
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
            let inferred = self.expect(value, &wanted, name, frame);
            decision.taint = decision.taint.and(inferred.deep_taint());
            if name == "notes"
                && let InferredType::Decision { notes, .. } = &mut decision.value_type
            {
                self.usage.note_written(&inferred, value);
                *notes = inferred.into();
            }
        }
        decision
    }

    fn conditional(
        &mut self,
        test: &Expr,
        then: &Expr,
        otherwise: &Expr,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let choice = self.expect(test, &Type::Bool, "if", frame);
        let mut check_branch = |branch: &Expr, holds: bool| {
            self.chosen_by(&choice, test.span, frame, |checker, frame| {
                assuming(test, holds, frame, |frame| checker.expression(branch, frame))
            })
        };
        let if_true = check_branch(then, true);
        let if_false = check_branch(otherwise, false);
        self.join_or_report(&if_true, &if_false, otherwise.span, "the `else` branch")
            .tainted(choice.taint)
    }

    /// Gives the taint of all that the statements score.
    pub fn statements(&mut self, statements: &[Statement], frame: &mut CheckerFrame) -> Inferred {
        let mut scored = Inferred::any();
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
                Statement::Assert(claim) => {
                    self.expect(claim, &Type::Bool, "assert", frame);
                }
                Statement::Score(score) => {
                    let known = frame.present.len();
                    let (item, list) = self.element_and_list(&score.list, "score", frame);
                    self.note_votes(&item);
                    frame.slots[score.item] = item;
                    let filter =
                        self.expect_optional(score.filter.as_ref(), &Type::Bool, "if", frame);
                    if let Some(test) = &score.filter {
                        narrow(test, true, frame);
                    }
                    let answer = self.expect(&score.answer, &Type::Answer, "what is scored", frame);
                    frame.present.extend(path(&score.answer));
                    let points = self.expect(&score.points, &Type::Number, "a score", frame);
                    frame.present.truncate(known);

                    for part in [list, answer, points].iter().chain(&filter) {
                        scored = scored.tainted(part.taint);
                    }
                }
            }
        }
        scored
    }
}

fn is_task_info(expression: &Expr) -> bool {
    let ExprNode::Field(task, name) = &expression.kind else { return false };
    matches!(task.kind, ExprNode::Task) && &*name.text == "info"
}
