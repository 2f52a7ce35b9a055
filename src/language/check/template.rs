//! Checks the names and fields in a prompt's template. Each kind of node has its own arm, so a
//! new one in the template engine cannot slip through unchecked.

use minijinja::machinery::{self, ast};

use super::ask::task_id_in_prompt;
use super::fields::{hidden_by, hidden_field};
use super::inferred::{Inferred, InferredClosure, InferredType};
use super::slices::{Extent, ListUses};
use super::{Checker, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, did_you_mean, one_of, with_enough_stack};
use crate::language::compile::{READER_SCOPE, RUBRIC_SCOPE};
use crate::language::syntax::ast::{TextLiteral, Word};
use crate::language::value::{Name, Type};

const FILTERS: &str = "abs answered attr batch bool capitalize chain count d default dictsort first float format groupby indent \
    int items join last length lines list lower map max min reject rejectattr replace reverse round select selectattr \
    slice sort split string sum title trim unique upper zip";
const TESTS: &str = "boolean defined divisibleby endingwith eq equalto even false float ge greaterthan gt in int integer \
    iterable le lessthan lower lt mapping ne none number odd sameas sequence startingwith string true undefined upper";
/// What a template reads of the task at hand. A fit has none.
const TASK_NAMES: [&str; 2] = ["problem", "task"];
const LOOP: &str = "{index: Number, index0: Number, revindex: Number, revindex0: Number, first: Bool, last: Bool, \
    length: Number, previtem: Any, nextitem: Any}";

impl Checker<'_> {
    /// Checks a template with `bound`'s arguments, and `scope` as the reader's names.
    pub fn render(
        &mut self,
        bound: &InferredClosure,
        scope: &[Inferred],
        site: Span,
        phase: Phase,
    ) {
        let Some(prompt) = self.prompt_body(bound) else { return };
        let parameters = &self.program.item(bound.item).parameters;
        self.check_call(bound, scope, site, phase, |checker, frame| {
            for (parameter, (inferred, given)) in
                parameters.iter().zip(frame.slots.iter().zip(&bound.arguments))
            {
                if given.is_none()
                    && let Some(default) = &parameter.default
                {
                    checker.require_untainted(inferred, default.span, "this default");
                }
            }
            let names = parameters
                .iter()
                .map(|parameter| parameter.name.text.clone())
                .chain(READER_SCOPE.map(Name::from));
            let mut names: Vec<_> = names.zip(frame.slots.iter().cloned()).collect();
            names.insert(0, ("problem".into(), InferredType::Text.into()));
            if phase == Phase::Metric {
                names
                    .splice(..0, RUBRIC_SCOPE.map(|name| (name.into(), InferredType::Text.into())));
                names.insert(0, ("result".into(), super::scans::result_before_scans()));
            }
            names.push(("task".into(), InferredType::Task { has_gold: false }.into()));
            if phase.is_of_fit() {
                let is_parameter =
                    |name: &Name| parameters.iter().any(|own| own.name.text == *name);
                names.retain(|(name, _)| is_parameter(name) || !TASK_NAMES.contains(&&**name));
            }
            let mut template = TemplateChecker {
                checker,
                text: &prompt.template,
                names,
                aliases: Vec::new(),
                list_uses: ListUses::default(),
                is_captured: false,
                has_met_none: false,
            };
            match machinery::parse(&prompt.template.value, "prompt", Default::default()) {
                Ok(tree) => template.statement(&tree),
                Err(error) => template.syntax_error(&error),
            }
            let list_uses = template.list_uses;
            checker.usage.shown_by_templates.insert(bound.item, list_uses);
            Inferred::any()
        });
    }
}

struct TemplateChecker<'c, 'a> {
    checker: &'c mut Checker<'a>,
    text: &'a TextLiteral,
    names: Vec<(Name, Inferred)>,
    /// Each name that `set` made, and the list of which it is a copy, if any.
    aliases: Vec<(String, Option<String>)>,
    list_uses: ListUses,
    /// Whether the output goes to a `set` or a `filter`, as plain text.
    is_captured: bool,
    /// Whether a name that is `none` has been used, perhaps in a test that guards what follows.
    has_met_none: bool,
}

impl TemplateChecker<'_, '_> {
    fn span(&self, span: machinery::Span) -> Span {
        self.text.locate(span.start_offset as usize..span.end_offset as usize)
    }

    fn refuse(&mut self, span: Span, message: String, help: impl Into<String>) -> Inferred {
        self.checker.report(Diagnostic::new(Code::Template, span, message).help(help))
    }

    fn syntax_error(&mut self, error: &minijinja::Error) {
        let span = error.range().map_or(self.text.span, |range| self.text.locate(range));
        let detail = error.detail().unwrap_or("it cannot be read");
        let help = match detail {
            _ if detail.starts_with("unknown statement") => {
                "a template has `for`, `if`, `set`, `with` and `filter`, and no includes or macros"
            }
            _ if detail.contains("character") && self.text.value.contains("??") => {
                "a template has no `??`; write `{{ value if value is not none else 0 }}`"
            }
            _ if detail.contains("end of input") => {
                "close each tag, and each `for` and `if` with `endfor` and `endif`"
            }
            _ => "a value goes in `{{ }}`, a statement in `{% %}`; plain braces go in `{% raw %}`",
        };
        self.refuse(span, format!("this template is malformed: {detail}"), help);
    }

    fn block(&mut self, statements: &[ast::Stmt]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn captured(&mut self, statements: &[ast::Stmt]) {
        let was_captured = std::mem::replace(&mut self.is_captured, true);
        self.block(statements);
        self.is_captured = was_captured;
    }

    fn scoped(&mut self, check: impl FnOnce(&mut Self)) {
        let outer = self.names.len();
        check(self);
        self.names.truncate(outer);
    }

    fn statement(&mut self, statement: &ast::Stmt) {
        with_enough_stack(|| match statement {
            ast::Stmt::Template(template) => self.block(&template.children),
            ast::Stmt::EmitRaw(_) => {}
            ast::Stmt::EmitExpr(emit) => match &emit.expr {
                ast::Expr::Call(call) if matches!(&call.expr, ast::Expr::Var(name) if name.id == "turn") => {
                    self.turn(call)
                }
                ast::Expr::GetAttr(access) if !self.has_met_none && self.is_none(&access.expr) => {
                    let span = self.span(access.expr.span()).to(self.span(access.span()));
                    self.checker.field(
                        &Inferred::from(InferredType::Never).or_none(true),
                        &Word { text: access.name.into(), span },
                        span,
                    );
                }
                other => {
                    self.note_use(other, Extent::Whole, self.span(other.span()));
                    self.expression(other);
                }
            },
            ast::Stmt::ForLoop(each) => self.for_loop(each),
            ast::Stmt::IfCond(branch) => {
                self.expression(&branch.expr);
                self.block(&branch.true_body);
                self.block(&branch.false_body);
            }
            ast::Stmt::WithBlock(with) => self.scoped(|template| {
                for (target, value) in &with.assignments {
                    let value = template.expression(value);
                    template.assign(target, value);
                }
                template.block(&with.body);
            }),
            ast::Stmt::Set(set) => {
                let value = self.expression(&set.expr);
                if let ast::Expr::Var(name) = &set.target {
                    self.aliases.push((name.id.into(), self.copied_variable(&set.expr)));
                }
                self.assign(&set.target, value);
            }
            ast::Stmt::SetBlock(set) => {
                self.optional(set.filter.as_ref());
                self.captured(&set.body);
                self.assign(&set.target, Inferred::any());
            }
            ast::Stmt::FilterBlock(filtered) => {
                self.expression(&filtered.filter);
                self.captured(&filtered.body);
            }
            ast::Stmt::AutoEscape(escape) => self.unsupported(escape.span(), "`autoescape`"),
            ast::Stmt::Do(action) => self.unsupported(action.span(), "`do`"),
        });
    }

    fn is_none(&self, expression: &ast::Expr) -> bool {
        let ast::Expr::Var(name) = expression else { return false };
        let known = self.names.iter().rfind(|(known, _)| &**known == name.id);
        known.is_some_and(|(_, inferred)| {
            inferred.value_type == InferredType::Never && inferred.optional
        })
    }

    fn unsupported(&mut self, span: machinery::Span, subject: &str) {
        let help = "compute it in the language, and pass it as an argument of the prompt";
        self.refuse(self.span(span), format!("a template cannot use {subject}"), help);
    }

    fn turn(&mut self, call: &ast::Spanned<ast::Call>) {
        let role =
            if let [ast::CallArg::Pos(role)] = &call.args[..] { role.as_const() } else { None };
        let role = role.as_ref().and_then(minijinja::Value::as_str);
        let callee_span = call.expr.span();
        if role == Some("system") {
            let (before, after) = self.text.value.split_at(callee_span.start_offset as usize);
            if !matches!(before.trim(), "{{" | "{{-") {
                let message = "a system prompt must come first in its template".into();
                self.refuse(self.span(callee_span), message, "move it to the start");
            } else if after.matches("turn(").count() < 2 {
                let message = "nothing follows this system turn".into();
                self.refuse(self.span(callee_span), message, "end it with `{{ turn(\"user\") }}`");
            }
        } else if !matches!(role, Some("user" | "assistant")) {
            let help = "write `{{ turn(\"assistant\") }}` or `{{ turn(\"user\") }}`";
            self.refuse(
                self.span(call.expr.span()),
                "`turn` takes the role that speaks next".into(),
                help,
            );
        } else if self.is_captured {
            let message = "a turn cannot start inside `set` or `filter`".into();
            self.refuse(self.span(call.expr.span()), message, "end the block before it");
        }
    }

    fn for_loop(&mut self, each: &ast::Spanned<ast::ForLoop>) {
        if each.recursive {
            self.unsupported(each.span(), "a recursive loop");
        }
        self.note_use(&each.iter, Extent::Whole, self.span(each.iter.span()));
        let list = self.expression(&each.iter);
        if matches!(
            list.value_type,
            InferredType::Number | InferredType::Bool | InferredType::Message(_)
        ) {
            self.checker.mismatch(&list, self.span(each.iter.span()), "a list", "for", None);
        }
        self.scoped(|template| {
            template.assign(&each.target, list.item().unwrap_or_else(Inferred::any));
            template.optional(each.filter_expr.as_ref());
            template.names.push(("loop".into(), Inferred::of(&Type::parse(LOOP))));
            template.block(&each.body);
        });
        self.block(&each.else_body);
    }

    fn assign(&mut self, target: &ast::Expr, value: Inferred) {
        match target {
            ast::Expr::Var(name) => self.names.push((name.id.into(), value)),
            ast::Expr::List(list) => {
                for item in &list.items {
                    self.assign(item, Inferred::any());
                }
            }
            ast::Expr::Tuple(tuple) => {
                for item in &tuple.items {
                    self.assign(item, Inferred::any());
                }
            }
            other => self.unsupported(other.span(), "assignment to a field"),
        }
    }

    fn optional(&mut self, expression: Option<&ast::Expr>) -> Inferred {
        expression.map_or_else(Inferred::any, |expression| self.expression(expression))
    }

    fn check_all<'e, 's: 'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e ast::Expr<'s>>,
    ) -> Inferred {
        for expression in expressions {
            self.expression(expression);
        }
        Inferred::any()
    }

    fn expression(&mut self, expression: &ast::Expr) -> Inferred {
        let span = self.span(expression.span());
        with_enough_stack(|| match expression {
            ast::Expr::Const(_) => Inferred::any(),
            ast::Expr::Var(name) => {
                self.has_met_none |= self.is_none(expression);
                self.name(name.id, span)
            }
            ast::Expr::GetAttr(access) => {
                let base = self.expression(&access.expr);
                let end = access.span().end_offset as usize;
                let name = self.text.locate(end.saturating_sub(access.name.len())..end);
                if is_task_info(&access.expr) {
                    self.checker
                        .usage
                        .info_read
                        .push(Word { text: access.name.into(), span: name });
                }
                self.field(&base, access.name, name, self.span(access.expr.span()).to(name))
            }
            ast::Expr::GetItem(access) => {
                let base = self.expression(&access.expr);
                self.expression(&access.subscript_expr);
                self.note_use(&access.expr, Extent::of_subscript(&access.subscript_expr), span);
                match access.subscript_expr.as_const().as_ref().and_then(minijinja::Value::as_str) {
                    Some(name) => {
                        self.field(&base, name, self.span(access.subscript_expr.span()), span)
                    }
                    None => base.item().unwrap_or_else(Inferred::any),
                }
            }
            ast::Expr::Slice(slice) => {
                self.note_use(&slice.expr, Extent::of_slice(slice), span);
                self.check_all([&slice.start, &slice.stop, &slice.step].into_iter().flatten());
                self.expression(&slice.expr)
            }
            ast::Expr::Filter(filter) => self.filter(filter, span),
            ast::Expr::Test(test) => {
                self.require_known("test", test.name, TESTS, span);
                self.check_all([&test.expr].into_iter().chain(test.args.iter().map(argument)))
            }
            ast::Expr::Call(call) => self.call(call, span),
            ast::Expr::UnaryOp(operation) => self.check_all([&operation.expr]),
            ast::Expr::BinOp(operation) => self.check_all([&operation.left, &operation.right]),
            ast::Expr::Compare(chain) => self.check_all(
                [&chain.expr].into_iter().chain(chain.ops.iter().map(|operation| &operation.expr)),
            ),
            ast::Expr::IfExpr(choice) => self.check_all(
                [&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr),
            ),
            ast::Expr::List(list) => self.check_all(&list.items),
            ast::Expr::Tuple(tuple) => self.check_all(&tuple.items),
            ast::Expr::Map(map) => self.check_all(map.keys.iter().chain(&map.values)),
        })
    }

    fn name(&mut self, name: &str, span: Span) -> Inferred {
        if let Some((_, inferred)) = self.names.iter().rfind(|(known, _)| &**known == name) {
            self.checker.note_type(span, inferred);
            return inferred.clone();
        }
        if TASK_NAMES.contains(&name) {
            let message = format!("a fit has no single task, so its prompt cannot read `{name}`");
            let help = "pass the prompt some of `tasks`, as in `prompt p(examples: [Task])`";
            return self.checker.report(Diagnostic::new(Code::Misplaced, span, message).help(help));
        }
        if name == "gold" {
            let error = Diagnostic::new(Code::Gold, span, "an agent's prompt cannot read `gold`");
            let help = "only a rubric may: name this prompt in `grader: judge(model, with: ...)`";
            return self.checker.report(error.label("the right answer").help(help));
        }
        if name == "result" {
            let error = Diagnostic::new(Code::Gold, span, "an agent's prompt cannot read `result`");
            let help =
                "only a scan may: name this prompt in `scans: { name: judge(model, with: ...) }`";
            return self.checker.report(error.label("it holds the right answer").help(help));
        }
        let guess = did_you_mean(name, self.names.iter().map(|(known, _)| known));
        let help = "a template sees `problem`, `task`, `agent`, `own`, `seen`, `shown` and its parameters; pass anything else as one";
        let error = Diagnostic::new(
            Code::UnknownName,
            span,
            format!("unknown name `{name}` in this template"),
        );
        self.checker.report(error.label("not in the template's scope").help(help).help_if(guess))
    }

    fn field(&mut self, base: &Inferred, name: &str, span: Span, whole: Span) -> Inferred {
        if matches!(base.value_type, InferredType::Task { .. }) && name == "id" {
            return self.checker.report(task_id_in_prompt(whole));
        }
        if name == "answer" {
            self.checker.take_as_answers(base);
        }
        let field =
            self.checker.field(&base.clone().present(), &Word { text: name.into(), span }, whole);
        self.checker.note_type(whole, &field);
        field
    }

    fn require_known(&mut self, subject: &str, name: &str, known: &str, span: Span) {
        if name.starts_with(char::is_alphabetic) && !known.split(' ').any(|known| known == name) {
            self.refuse(
                span,
                format!("there is no {subject} `{name}`"),
                one_of(name, known.split(' ')),
            );
        }
    }

    /// The variable of which `list` has one element for each, in whatever order.
    fn copied_variable(&self, mut list: &ast::Expr) -> Option<String> {
        while let ast::Expr::Filter(filter) = list
            && matches!(filter.name, "sort" | "reverse" | "list" | "map")
        {
            list = filter.expr.as_ref()?;
        }
        let ast::Expr::Var(name) = list else { return None };
        let alias = self.aliases.iter().rfind(|(alias, _)| alias == name.id);
        alias.map_or(Some(name.id.into()), |(_, whole)| whole.clone())
    }

    /// Notes that the expression at `span` takes so much of `list`.
    fn note_use(&mut self, list: &ast::Expr, extent: Extent, span: Span) {
        if let Some(name) = self.copied_variable(list) {
            let span = self.span(list.span()).to(span);
            self.list_uses.add(&name, extent, span);
        }
    }

    fn filter(&mut self, filter: &ast::Filter, span: Span) -> Inferred {
        let extent = match filter.name {
            "first" | "min" => Some(Extent::one(0)),
            "last" | "max" => Some(Extent::one(-1)),
            // These show no message, or leave that to what follows.
            "length" | "count" | "sort" | "reverse" | "list" | "map" => None,
            _ => Some(Extent::Whole),
        };
        if let Some((list, extent)) = filter.expr.as_ref().zip(extent) {
            self.note_use(list, extent, span);
        }
        self.require_known("filter", filter.name, FILTERS, span);
        let input = self.optional(filter.expr.as_ref());
        if filter.name == "answered" {
            self.checker.take_as_answers(&input);
            if let InferredType::Message(origin) = &input.value_type
                && let Some(exposure) = hidden_by(origin, "answer")
            {
                self.checker.report(hidden_field(span, "answer", exposure));
            }
        }
        let item = input.item().unwrap_or_else(Inferred::any);
        self.check_all(filter.args.iter().map(argument));
        let attribute = filter.args.iter().enumerate().find_map(|(position, given)| match given {
            ast::CallArg::Kwarg("attribute", name) => Some(name),
            ast::CallArg::Pos(name)
                if position == 0 && (filter.name.ends_with("attr") || filter.name == "groupby") =>
            {
                Some(name)
            }
            _ => None,
        });
        let field = attribute.and_then(|attribute| {
            let path = attribute.as_const()?;
            let span = self.span(attribute.span());
            let mut value = if filter.name == "attr" { input.clone() } else { item.clone() };
            for name in path.as_str()?.split('.') {
                value = self.field(&value, name, span, span);
            }
            Some(value)
        });
        match (filter.name, field) {
            ("attr", Some(field)) => field,
            ("map", Some(field)) => Inferred::list(field),
            ("first" | "last" | "min" | "max", _) => item,
            (
                "sort" | "reverse" | "list" | "unique" | "select" | "reject" | "selectattr"
                | "rejectattr",
                _,
            ) => input,
            _ => Inferred::any(),
        }
    }

    fn call(&mut self, call: &ast::Call, span: Span) -> Inferred {
        self.check_all(call.args.iter().map(argument));
        match &call.expr {
            ast::Expr::Var(name) if name.id == "range" => {
                Inferred::list(InferredType::Number.into())
            }
            ast::Expr::Var(name) if name.id == "turn" => self.refuse(
                span,
                "`turn` must be alone in its tag".into(),
                "write `{{ turn(\"user\") }}`",
            ),
            ast::Expr::Var(name) => {
                let help =
                    "use a filter such as `| length`, or compute it in an argument of the prompt";
                self.refuse(
                    self.span(name.span()),
                    format!("a template cannot call `{}`", name.id),
                    help,
                )
            }
            _ => self.refuse(
                span,
                "a template cannot call methods".into(),
                "use a filter, as in `text | upper`",
            ),
        }
    }
}

fn argument<'e, 's>(argument: &'e ast::CallArg<'s>) -> &'e ast::Expr<'s> {
    match argument {
        ast::CallArg::Pos(value) | ast::CallArg::Kwarg(_, value) => value,
        ast::CallArg::PosSplat(value) | ast::CallArg::KwargSplat(value) => value,
    }
}

fn is_task_info(expression: &ast::Expr) -> bool {
    let ast::Expr::GetAttr(access) = expression else { return false };
    access.name == "info" && matches!(&access.expr, ast::Expr::Var(task) if task.id == "task")
}
