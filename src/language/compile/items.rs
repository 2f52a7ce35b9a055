//! Resolves declarations.

use super::modules::Declared;
use super::scope::Resolver;
use super::{
    Body, EXPOSURE_SCOPE, Exposure, Expr, Group, Item, Kind, Method, Metric, Parameter, RULE_SCOPE,
    Rule, Score, Slot, Statement,
};
use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::builtin::Aggregate;
use crate::language::syntax::ast::{self, EntryKind, ExprKind, Form, GroupSize, Keyword, Word};
use crate::language::value::{Agent, Name};
use crate::stats::Interval;

const FIDELITIES: [&str; 5] = ["exact", "adapted", "style", "official_adapter", "proposed"];

impl Resolver<'_> {
    pub fn item(mut self, declared: &Declared, replacement: Option<ast::Expr>) -> Item {
        let (keyword, declaration) = (declared.keyword(), &declared.declaration);
        self.reserve(declaration.parameters.len() + EXPOSURE_SCOPE.len());
        self.distinct(declaration.parameters.iter().map(|parameter| &parameter.name), "parameter");
        // Defaults see only top-level names, so `chance = chance` can name a `param`.
        let parameters: Vec<_> =
            declaration.parameters.iter().map(|parameter| self.parameter(parameter)).collect();
        let scope = parameters.len();
        if keyword == Keyword::Method {
            self.provide(&["agents"], scope);
        }
        for (slot, parameter) in parameters.iter().enumerate() {
            self.declare_at(&parameter.name, slot);
        }
        let name = &declaration.name;
        let body = match &declaration.form {
            Form::Constant { annotation, value, .. } => Body::Constant {
                annotation: annotation.as_ref().map(|annotation| self.annotation(annotation)),
                value: self.expression(value),
                replacement: self.optional(replacement.as_ref()),
            },
            Form::Function(body) => Body::Function(self.expression(body)),
            Form::Panel(groups) => self.panel(groups),
            Form::Prompt { shape, template } => self.prompt(&parameters, shape.as_ref(), template),
            Form::Topology(condition) => {
                self.provide(&EXPOSURE_SCOPE[..4], scope);
                Body::Exposure(Box::new(Exposure {
                    condition: Some(self.expression(condition)),
                    ..Exposure::default()
                }))
            }
            Form::Bodied(Keyword::Exposure, entries) => self.exposure(entries, scope),
            Form::Bodied(Keyword::Rule, entries) => self.rule(name, entries, scope),
            Form::Bodied(Keyword::Method, entries) => self.method(name, entries),
            Form::Bodied(Keyword::Metric, entries) => self.metric(name, entries, scope),
            Form::Bodied(_, entries) => self.experiment(declaration, entries),
            _ => Body::Broken,
        };
        let (span, doc) = (declaration.span, declaration.doc.clone());
        Item {
            keyword,
            name: name.clone(),
            span,
            doc,
            parameters,
            slots: self.slots,
            body,
            uses: self.uses,
        }
    }

    fn parameter(&mut self, parameter: &ast::Parameter) -> Parameter {
        let name = parameter.name.clone();
        let mut annotation =
            parameter.annotation.as_ref().map(|annotation| self.annotation(annotation));
        if annotation.is_none() && parameter.default.is_none() {
            let message = format!("parameter `{}` needs a type or a default", name.text);
            let help = format!("write, say, `{0}: [Message]` or `{0} = 1`", name.text);
            self.report(Diagnostic::new(Code::Argument, name.span, message).help(help));
            annotation = Some(crate::language::value::Type::Any);
        }
        Parameter { name, annotation, default: self.optional(parameter.default.as_ref()) }
    }

    /// The values of the fields `names` among `entries`, and the entries that are not fields.
    pub fn fields<'e, const N: usize>(
        &mut self,
        owner: &str,
        entries: &'e [ast::Entry],
        names: [&str; N],
    ) -> ([Option<&'e ast::Expr>; N], Vec<&'e ast::Entry>) {
        let (mut values, mut written, mut rest) = ([None; N], Vec::new(), Vec::new());
        for entry in entries {
            let EntryKind::Field(name, value) = &entry.kind else {
                rest.push(entry);
                continue;
            };
            written.push(name);
            let exact = names.iter().position(|known| **known == *name.text);
            if exact.is_none() {
                let message = format!("{owner} has no field `{}`", name.text);
                self.report(
                    Diagnostic::new(Code::UnknownField, name.span, message)
                        .help(one_of(&name.text, names)),
                );
            }
            // A misspelt field still counts as given, so that one slip makes one error.
            let near =
                || names.iter().position(|known| strsim::osa_distance(known, &name.text) == 1);
            if let Some(position) = exact.or_else(near) {
                values[position] = Some(value);
            }
        }
        self.distinct(written.into_iter(), "field");
        (values, rest)
    }

    pub fn only_fields(&mut self, owner: &str, rest: &[&ast::Entry]) {
        for entry in rest {
            let error =
                Diagnostic::new(Code::Misplaced, entry.span, format!("{owner} holds only fields"));
            self.report(error.help("write `name: value`; a `let` can stand at the top level"));
        }
    }

    pub fn required(&mut self, value: Option<&ast::Expr>, owner: &Word, example: &str) -> Expr {
        self.optional(value).unwrap_or_else(|| self.missing(owner, example))
    }

    pub fn missing(&mut self, owner: &Word, example: &str) -> Expr {
        let part = example.split([':', ' ']).next().unwrap_or_default();
        let error = Diagnostic::new(
            Code::MissingField,
            owner.span,
            format!("`{}` has no `{part}`", owner.text),
        );
        self.report(error.help(format!("add a line such as `{example}`")));
        Self::invalid(owner.span)
    }

    /// One of a few fixed words, bare or quoted.
    fn choice(&mut self, field: &str, value: Option<&ast::Expr>, words: &[&str]) -> Option<Name> {
        let value = value?;
        let word = match &value.kind {
            ExprKind::Name(name) => name.text.clone(),
            ExprKind::Text(text) => text.value.clone(),
            _ => "".into(),
        };
        if !words.contains(&&*word) {
            let error = Diagnostic::new(
                Code::Value,
                value.span,
                format!("this is not a value of `{field}`"),
            );
            self.report(error.help(one_of(&word, words)));
        }
        Some(word)
    }

    fn literal(&mut self, field: &str, value: Option<&ast::Expr>) -> Option<Name> {
        let value = value?;
        if let ExprKind::Text(text) = &value.kind {
            return Some(text.value.split_whitespace().collect::<Vec<_>>().join(" ").into());
        }
        let error = Diagnostic::new(Code::Type, value.span, format!("`{field}` is plain text"));
        self.report(error.help("write it in double quotes"));
        None
    }

    fn panel(&mut self, groups: &[ast::Group]) -> Body {
        self.distinct(groups.iter().map(|group| &group.name), "group");
        if let Some(second) =
            groups.iter().filter(|group| matches!(group.size, GroupSize::PerShard)).nth(1)
        {
            let error = Diagnostic::new(
                Code::Duplicate,
                second.name.span,
                "only one group can hold the shards",
            );
            self.report(error.help("give this group a number in place of `*`"));
        }
        let group = |group: &ast::Group| {
            let size = match &group.size {
                GroupSize::One => GroupSize::One,
                GroupSize::PerShard => GroupSize::PerShard,
                GroupSize::Count(count) => GroupSize::Count(self.expression(count)),
            };
            let (values, rest) = self.fields("an agent", &group.entries, Agent::SETTINGS);
            self.only_fields("an agent", &rest);
            let settings = self.nested(|resolver| {
                resolver.provide(&["index"], 0);
                values.map(|value| resolver.optional(value))
            });
            Group { name: group.name.clone(), size, settings }
        };
        Body::Panel(groups.iter().map(group).collect())
    }

    fn exposure(&mut self, entries: &[ast::Entry], scope: usize) -> Body {
        let ([topology, condition, prefer, limits @ ..], rest) =
            self.fields("an exposure", entries, super::EXPOSURE_FIELDS);
        self.only_fields("an exposure", &rest);
        // The budgets are per reader, so they see everything but a single message.
        let (topology, [chance, max_messages, max_tokens, shuffled]) = self.nested(|resolver| {
            resolver.provide(&EXPOSURE_SCOPE[..1], scope);
            resolver.provide(&EXPOSURE_SCOPE[2..6], scope + 2);
            (resolver.optional(topology), limits.map(|limit| resolver.optional(limit)))
        });
        self.provide(&EXPOSURE_SCOPE, scope);
        let (condition, prefer) = (self.optional(condition), self.optional(prefer));
        let is_adaptive = self.reads.contains(&(scope + EXPOSURE_SCOPE.len() - 1));
        Body::Exposure(Box::new(Exposure {
            topology,
            condition,
            prefer,
            is_adaptive,
            chance,
            max_messages,
            max_tokens,
            shuffled,
        }))
    }

    fn rule(&mut self, name: &Word, entries: &[ast::Entry], scope: usize) -> Body {
        let ([adjust, confidence], rest) = self.fields("a rule", entries, super::RULE_FIELDS);
        let statement = |entry: &&ast::Entry| match &entry.kind {
            EntryKind::Score(score) => Some(Statement::Score(self.score(score))),
            _ => self.statement(entry, "a rule"),
        };
        let statements: Vec<_> = rest.iter().filter_map(statement).collect();
        if !statements.iter().any(|statement| matches!(statement, Statement::Score(_))) {
            self.missing(name, "score m in messages: m.confidence");
        }
        let adjust = self.nested(|resolver| {
            resolver.provide(&RULE_SCOPE[..3], scope);
            resolver.optional(adjust)
        });
        self.provide(&RULE_SCOPE[3..], scope + 3);
        Body::Rule(Box::new(Rule { statements, adjust, confidence: self.optional(confidence) }))
    }

    fn score(&mut self, score: &ast::Score) -> Score {
        let list = self.expression(&score.list);
        self.nested(|resolver| {
            let (item, span) = (resolver.declare(&score.item), score.item.span);
            let node = |kind| Expr { span, asks: false, kind };
            let own_answer = || {
                node(Kind::Field(
                    Box::new(node(Kind::Local(item))),
                    Word { text: "answer".into(), span },
                ))
            };
            let filter = resolver.optional(score.filter.as_ref());
            let answer = resolver.optional(score.answer.as_ref()).unwrap_or_else(own_answer);
            Score { item, list, filter, answer, points: resolver.expression(&score.points) }
        })
    }

    fn method(&mut self, name: &Word, entries: &[ast::Entry]) -> Body {
        let ([fidelity, source, deviations], mut rest) =
            self.fields("a method", entries, super::METHOD_FIELDS);
        let decision = rest.pop_if(|last| matches!(last.kind, EntryKind::Decide(_)));
        self.may_ask = true;
        let body = self.node(name.span, |resolver| {
            let statements: Vec<_> =
                rest.iter().filter_map(|entry| resolver.statement(entry, "a method")).collect();
            let decision = match decision.map(|entry| &entry.kind) {
                Some(EntryKind::Decide(decision)) => resolver.decision(decision),
                _ if statements.len() < rest.len() => Self::invalid(name.span),
                _ => resolver.missing(name, "decide majority(messages)"),
            };
            Kind::Block(statements, Box::new(decision))
        });
        Body::Method(Method {
            fidelity: self.choice("fidelity", fidelity, &FIDELITIES),
            source: self.literal("source", source),
            deviations: self.literal("deviations", deviations),
            body,
        })
    }

    /// Where a decision is due, a rule's bare name runs it.
    fn decision(&mut self, decision: &ast::Expr) -> Expr {
        let resolved = self.expression(decision);
        match resolved.kind {
            Kind::Item(item) if self.keyword(item) == Keyword::Rule => {
                self.node(decision.span, |resolver| resolver.call_item(item, &[], decision.span))
            }
            _ => resolved,
        }
    }

    fn metric(&mut self, name: &Word, entries: &[ast::Entry], scope: usize) -> Body {
        let ([each, overall, better, range], rest) =
            self.fields("a metric", entries, super::METRIC_FIELDS);
        let (statements, each) = self.nested(|resolver| {
            resolver.provide(&["result"], scope);
            let statements =
                rest.iter().filter_map(|entry| resolver.statement(entry, "a metric")).collect();
            (statements, resolver.required(each, name, "each: result.correct"))
        });
        let values = scope + 1;
        self.provide(&["values"], values);
        self.values = Some((values, 0));
        // Spelling the default out must not cost a metric its exact intervals and tests.
        let overall = self.optional(overall).filter(|overall| !is_mean_of(values, overall));
        let is_tallied = self.values
            == Some((values, self.reads.iter().filter(|slot| **slot == values).count()));
        let higher_is_better =
            self.choice("better", better, &["higher", "lower"]).map(|word| &*word == "higher");
        let range = range.and_then(|range| self.range(range));
        let metric = Metric { statements, each, overall, is_tallied, higher_is_better, range };
        Body::Metric(Box::new(metric))
    }

    fn range(&mut self, written: &ast::Expr) -> Option<Interval> {
        let number = |end: &ast::Expr| match &end.kind {
            ExprKind::Number(number) => Some(*number),
            ExprKind::Negate(end) => match end.kind {
                ExprKind::Number(number) => Some(-number),
                _ => None,
            },
            _ => None,
        };
        if let ExprKind::List(ends) = &written.kind
            && let [Some(low), Some(high)] = ends.iter().map(number).collect::<Vec<_>>()[..]
            && low < high
        {
            return Some(Interval { low, high });
        }
        let message = "`range` is two numbers written out, the lower first";
        self.report(
            Diagnostic::new(Code::Type, written.span, message).help("write `range: [0, 1]`"),
        );
        None
    }
}

fn is_mean_of(values: Slot, overall: &Expr) -> bool {
    let Kind::Tally(tally) = &overall.kind else { return false };
    let Kind::Builtin(builtin, arguments) = &tally.call.kind else { return false };
    let is_values = |it: &Expr| matches!(it.kind, Kind::Local(slot) if slot == values);
    builtin.aggregate() == Some(Aggregate::Mean) && arguments.iter().flatten().all(is_values)
}
