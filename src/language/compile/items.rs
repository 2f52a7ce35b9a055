//! Resolves declarations.

use super::modules::FileDeclaration;
use super::program::Parameter;
use super::scope::Resolver;
use super::{
    AgentGroup, Body, EXPOSURE_SCOPE, Exposure, Expr, ExprNode, Item, Method, Metric, RULE_SCOPE,
    Rule, Score, Slot, Statement,
};
use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::builtin::Aggregate;
use crate::language::syntax::ast;
use crate::language::syntax::ast::{
    BodyEntryKind, DeclarationForm, GroupSize, Keyword, ParsedExprKind, Word,
};
use crate::language::value::{Agent, Name, Type};
use crate::stats::Interval;

const FIDELITIES: [&str; 5] = ["exact", "adapted", "style", "official_adapter", "proposed"];

impl Resolver<'_> {
    pub fn item(
        mut self,
        declared: &FileDeclaration,
        replacement: Option<ast::ParsedExpr>,
    ) -> Item {
        let keyword = declared.keyword();
        let declaration = &declared.declaration;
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
            DeclarationForm::Constant { annotation, value, .. } => Body::Constant {
                annotation: annotation.as_ref().map(|annotation| self.annotation(annotation)),
                value: self.expression(value),
                replacement: self.optional(replacement.as_ref()),
            },
            DeclarationForm::Function(body) => Body::Function(self.expression(body)),
            DeclarationForm::Panel(groups) => self.panel(groups),
            DeclarationForm::Prompt { shape, template } => {
                self.prompt(&parameters, shape.as_ref(), template)
            }
            DeclarationForm::Topology(condition) => {
                self.provide(&EXPOSURE_SCOPE[..4], scope);
                Body::Exposure(Box::new(Exposure {
                    condition: Some(self.expression(condition)),
                    ..Exposure::default()
                }))
            }
            DeclarationForm::Fit { data, body } => self.fit(data, body),
            DeclarationForm::Bodied(Keyword::Exposure, entries) => self.exposure(entries, scope),
            DeclarationForm::Bodied(Keyword::Rule, entries) => self.rule(name, entries, scope),
            DeclarationForm::Bodied(Keyword::Method, entries) => self.method(name, entries),
            DeclarationForm::Bodied(Keyword::Metric, entries) => self.metric(name, entries, scope),
            DeclarationForm::Bodied(_, entries) => self.experiment(declaration, entries),
            _ => Body::Broken,
        };
        self.refuse_assignments();
        let span = declaration.span;
        let doc = declaration.doc.clone();
        Item {
            keyword,
            name: name.clone(),
            span,
            doc,
            parameters,
            slots: self.slots,
            body,
            uses: self.uses,
            needs_fit: self.needs_fit,
        }
    }

    fn parameter(&mut self, parameter: &ast::ParsedParameter) -> Parameter {
        let name = parameter.name.clone();
        let mut annotation =
            parameter.annotation.as_ref().map(|annotation| self.annotation(annotation));
        if annotation.is_none() && parameter.default.is_none() {
            let message = format!("parameter `{}` needs a type or a default", name.text);
            let help = format!("write, say, `{0}: [Message]` or `{0} = 1`", name.text);
            self.report(Diagnostic::new(Code::Argument, name.span, message).help(help));
            annotation = Some(Type::Any);
        }
        Parameter { name, annotation, default: self.optional(parameter.default.as_ref()) }
    }

    /// The values of the fields `names` among `entries`, and the entries that are not fields.
    pub fn fields<'e, const N: usize>(
        &mut self,
        owner: &str,
        entries: &'e [ast::BodyEntry],
        names: [&str; N],
    ) -> ([Option<&'e ast::ParsedExpr>; N], Vec<&'e ast::BodyEntry>) {
        let mut values = [None; N];
        let mut written = Vec::new();
        let mut rest = Vec::new();
        for entry in entries {
            let BodyEntryKind::Field(name, value) = &entry.kind else {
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
            let one_edit_away =
                || names.iter().position(|known| strsim::osa_distance(known, &name.text) == 1);
            if let Some(position) = exact.or_else(one_edit_away) {
                values[position] = Some(value);
            }
        }
        self.distinct(written.into_iter(), "field");
        (values, rest)
    }

    pub fn only_fields(&mut self, owner: &str, rest: &[&ast::BodyEntry]) {
        for entry in rest {
            let error =
                Diagnostic::new(Code::Misplaced, entry.span, format!("{owner} holds only fields"));
            self.report(error.help("write `name: value`; put a `let` at the top level"));
        }
    }

    pub fn required(
        &mut self,
        value: Option<&ast::ParsedExpr>,
        owner: &Word,
        example: &str,
    ) -> Expr {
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
    fn choice(
        &mut self,
        field: &str,
        value: Option<&ast::ParsedExpr>,
        words: &[&str],
    ) -> Option<Name> {
        let value = value?;
        let word = match &value.kind {
            ParsedExprKind::Name(name) => name.text.clone(),
            ParsedExprKind::Text(text) => text.value.clone(),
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

    fn literal(&mut self, field: &str, value: Option<&ast::ParsedExpr>) -> Option<Name> {
        let value = value?;
        if let ParsedExprKind::Text(text) = &value.kind {
            return Some(text.value.split_whitespace().collect::<Vec<_>>().join(" ").into());
        }
        let error = Diagnostic::new(Code::Type, value.span, format!("`{field}` is plain text"));
        self.report(error.help("write it in double quotes"));
        None
    }

    fn panel(&mut self, groups: &[ast::ParsedGroup]) -> Body {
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
        let group = |group: &ast::ParsedGroup| {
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
            AgentGroup { name: group.name.clone(), size, settings }
        };
        Body::Panel(groups.iter().map(group).collect())
    }

    fn exposure(&mut self, entries: &[ast::BodyEntry], scope: usize) -> Body {
        let (written, rest) = self.fields("an exposure", entries, super::EXPOSURE_FIELDS);
        let [
            topology,
            condition,
            prefer,
            chance,
            max_messages,
            max_tokens,
            shuffled,
            fields,
            rewrite,
        ] = written;
        self.only_fields("an exposure", &rest);
        let mut exposure = Exposure::default();
        // These are evaluated once for each reader, so `message` and `admitted` are not in scope.
        self.nested(|resolver| {
            resolver.provide(&EXPOSURE_SCOPE[..1], scope);
            resolver.provide(&EXPOSURE_SCOPE[2..6], scope + 2);
            exposure.topology = resolver.optional(topology);
            exposure.max_messages = resolver.optional(max_messages);
            exposure.max_tokens = resolver.optional(max_tokens);
            exposure.shuffled = resolver.optional(shuffled);
        });
        // These are the same for all readers, so that a message is rewritten only once.
        self.nested(|resolver| {
            resolver.provide(&EXPOSURE_SCOPE[1..3], scope + 1);
            exposure.fields = resolver.optional(fields);
            resolver.may_ask = true;
            exposure.rewrite = resolver.optional(rewrite);
            resolver.may_ask = false;
        });
        self.provide(&EXPOSURE_SCOPE[..6], scope);
        exposure.chance = self.optional(chance);
        self.provide(&EXPOSURE_SCOPE, scope);
        exposure.condition = self.optional(condition);
        exposure.prefer = self.optional(prefer);
        let admitted_slot = scope + EXPOSURE_SCOPE.len() - 1;
        exposure.is_adaptive = self.reads.contains(&admitted_slot);
        Body::Exposure(Box::new(exposure))
    }

    fn rule(&mut self, name: &Word, entries: &[ast::BodyEntry], scope: usize) -> Body {
        let ([adjust, confidence], rest) = self.fields("a rule", entries, super::RULE_FIELDS);
        let statement = |entry: &&ast::BodyEntry| match &entry.kind {
            BodyEntryKind::Score(score) => Some(vec![Statement::Score(self.score(score))]),
            _ => self.statement(entry, "a rule"),
        };
        let statements: Vec<_> = rest.iter().filter_map(statement).flatten().collect();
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

    fn score(&mut self, score: &ast::ParsedScore) -> Score {
        let list = self.expression(&score.list);
        self.nested(|resolver| {
            let item = resolver.declare(&score.item);
            let span = score.item.span;
            let node = |kind| Expr { span, asks: false, kind };
            let own_answer = || {
                node(ExprNode::Field(
                    Box::new(node(ExprNode::Local(item))),
                    Word { text: "answer".into(), span },
                ))
            };
            let filter = resolver.optional(score.filter.as_ref());
            let answer = resolver.optional(score.answer.as_ref()).unwrap_or_else(own_answer);
            Score { item, list, filter, answer, points: resolver.expression(&score.points) }
        })
    }

    fn method(&mut self, name: &Word, entries: &[ast::BodyEntry]) -> Body {
        let ([fidelity, source, deviations], mut rest) =
            self.fields("a method", entries, super::METHOD_FIELDS);
        let decision = rest.pop_if(|last| matches!(last.kind, BodyEntryKind::Decide(_)));
        self.may_ask = true;
        let body = self.node(name.span, |resolver| {
            let statements: Vec<_> =
                rest.iter().filter_map(|entry| resolver.statement(entry, "a method")).collect();
            let decision = match decision.map(|entry| &entry.kind) {
                Some(BodyEntryKind::Decide(decision)) => resolver.decision(decision),
                _ if statements.len() < rest.len() => Self::invalid(name.span),
                _ => resolver.missing(name, "decide majority(messages)"),
            };
            ExprNode::Block(statements.into_iter().flatten().collect(), Box::new(decision))
        });
        Body::Method(Method {
            fidelity: self.choice("fidelity", fidelity, &FIDELITIES),
            source: self.literal("source", source),
            deviations: self.literal("deviations", deviations),
            body,
        })
    }

    /// Where a decision is due, a rule's bare name runs it.
    fn decision(&mut self, decision: &ast::ParsedExpr) -> Expr {
        let resolved = self.expression(decision);
        match resolved.kind {
            ExprNode::Item(item) if self.keyword(item) == Keyword::Rule => {
                self.node(decision.span, |resolver| resolver.call_item(item, &[], decision.span))
            }
            _ => resolved,
        }
    }

    fn metric(&mut self, name: &Word, entries: &[ast::BodyEntry], scope: usize) -> Body {
        let ([each, overall, better, range], rest) =
            self.fields("a metric", entries, super::METRIC_FIELDS);
        let (statements, each) = self.nested(|resolver| {
            resolver.provide(&["result"], scope);
            let statements = rest
                .iter()
                .filter_map(|entry| resolver.statement(entry, "a metric"))
                .flatten()
                .collect();
            (statements, resolver.required(each, name, "each: result.correct"))
        });
        let values = scope + 1;
        self.provide(&["values"], values);
        self.values = Some((values, 0));
        // `overall: mean(values)` is the default. Dropping it keeps the exact intervals and tests that
        // only a plain mean gets.
        let overall = self.optional(overall).filter(|overall| !is_mean_of(values, overall));
        let reads_of_values = self.reads.iter().filter(|slot| **slot == values).count();
        let reads_only_aggregates = self.values == Some((values, reads_of_values));
        let higher_is_better =
            self.choice("better", better, &["higher", "lower"]).map(|word| &*word == "higher");
        let range = range.and_then(|range| self.range(range));
        let metric =
            Metric { statements, each, overall, reads_only_aggregates, higher_is_better, range };
        Body::Metric(Box::new(metric))
    }

    fn range(&mut self, written: &ast::ParsedExpr) -> Option<Interval> {
        let number = |end: &ast::ParsedExpr| match &end.kind {
            ParsedExprKind::Number(number) => Some(*number),
            ParsedExprKind::Negate(end) => match end.kind {
                ParsedExprKind::Number(number) => Some(-number),
                _ => None,
            },
            _ => None,
        };
        if let ParsedExprKind::List(ends) = &written.kind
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
    let ExprNode::Aggregate(tally) = &overall.kind else { return false };
    let ExprNode::Builtin(builtin, arguments) = &tally.call.kind else { return false };
    let is_values =
        |argument: &Expr| matches!(argument.kind, ExprNode::Local(slot) if slot == values);
    builtin.aggregate() == Some(Aggregate::Mean) && arguments.iter().flatten().all(is_values)
}
