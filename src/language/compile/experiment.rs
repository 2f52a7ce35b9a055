//! Resolves an experiment: its fields, rows and sweep.

use super::modules::METRICS;
use super::scope::{Resolution, Resolver};
use super::{ArmDeclaration, Body, Experiment, Expr, ExprNode, Program, ScanDeclaration, Sweep};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::syntax::ast;
use crate::language::syntax::ast::{BodyEntryKind, Keyword, ParsedExprKind, Word};
use crate::language::value::{Name, Type};

/// The columns of `aggregate_metrics.csv` that a metric or swept `param` may not share a name with.
pub const COLUMNS: [&str; 7] =
    ["method", "dataset", "seed", "n", "failed", "fidelity", "simulated"];

const SCAN_HELP: &str = "write `scans: { caving: judge(model, with: gave_in) }`";

impl Resolver<'_> {
    pub fn experiment(
        &mut self,
        declaration: &ast::Declaration,
        entries: &[ast::BodyEntry],
    ) -> Body {
        let name = &declaration.name;
        if let Some(parameter) = declaration.parameters.first() {
            let error = Diagnostic::new(
                Code::Misplaced,
                parameter.name.span,
                "an experiment has no parameters",
            );
            self.report(
                error.help("declare a `param` at the top level, and change it with `--set`"),
            );
        }
        let (fields, mut rest) = self.fields("an experiment", entries, super::EXPERIMENT_FIELDS);
        let [
            data,
            agents,
            methods,
            metrics,
            seeds,
            grader,
            cluster,
            sweep,
            budget,
            evidence,
            analyses,
            claims,
            inject,
            by,
            shows_gold,
            stop,
            labels,
            scans,
        ] = fields;
        let rows_position =
            rest.iter().position(|entry| matches!(entry.kind, BodyEntryKind::Rows(_)));
        let rows_entry = rows_position.map(|position| rest.remove(position));
        self.only_fields("an experiment", &rest);
        let rows = self.listed_rows(name, rows_entry, methods);
        self.distinct(rows.iter().map(|row| &row.name), "row");
        self.rows = rows.iter().map(|row| row.name.text.clone()).collect();
        let analyses = self.optional(analyses);
        self.rows.clear();
        let metric_names = metrics.map(written_names).unwrap_or_default();
        // Without data nothing is right or wrong.
        let default_metrics = if data.is_some() { "default_metrics" } else { "cost_metrics" };
        Body::Experiment(Box::new(Experiment {
            data: self.optional(data),
            agents: self.shared_agents(agents, name, &rows),
            metrics: self
                .optional(metrics)
                .unwrap_or_else(|| self.standard(METRICS, default_metrics, name.span)),
            report_metrics: self.standard(METRICS, "report_metrics", name.span),
            seeds: self.optional(seeds),
            grader: self.optional(grader),
            scans: self
                .pairs("scans", scans)
                .filter_map(|(name, judge)| self.scan(name, judge))
                .collect(),
            cluster: self.optional(cluster),
            by: self.optional(by),
            inject: self.optional(inject),
            stop: self.optional(stop),
            shows_gold: self.optional(shows_gold),
            labels: self
                .pairs("labels", labels)
                .filter_map(|(name, label)| self.label(name, label, &rows))
                .collect(),
            sweep: self
                .pairs("sweep", sweep)
                .filter_map(|(name, values)| self.sweep(name, values))
                .collect(),
            budget: self.optional(budget),
            evidence: self.optional(evidence),
            claims: self
                .pairs("claims", claims)
                .filter_map(|(name, claim)| self.claim(name, claim, &rows))
                .collect(),
            metric_names,
            analyses,
            rows,
        }))
    }

    /// Recorded rows bring their own agents, so an experiment that has no others needs none.
    fn shared_agents(
        &mut self,
        agents: Option<&ast::ParsedExpr>,
        experiment: &Word,
        rows: &[ArmDeclaration],
    ) -> Expr {
        let is_recorded = |row: &ArmDeclaration| matches!(&row.method.kind, ExprNode::Builtin(builtin, _) if builtin.gives == Type::Method);
        if agents.is_none() && !rows.is_empty() && rows.iter().all(is_recorded) {
            return Expr { span: experiment.span, asks: false, kind: ExprNode::List(Vec::new()) };
        }
        self.required(agents, experiment, "agents: panel")
    }

    fn scan(&mut self, name: &Word, judge: &ast::ParsedExpr) -> Option<ScanDeclaration> {
        match self.expression(judge).kind {
            ExprNode::Invalid => return None,
            ExprNode::Builtin(builtin, mut arguments) if builtin.gives == Type::Grader => {
                if let [model, prompt, None] = &mut arguments[..]
                    && let Some((model, prompt)) = model.take().zip(prompt.take())
                {
                    return Some(ScanDeclaration { name: name.text.clone(), model, prompt });
                }
            }
            _ => {}
        }
        let message = "a scan is written out as a judge with a model and a prompt";
        self.report(Diagnostic::new(Code::Type, judge.span, message).help(SCAN_HELP));
        None
    }

    /// `field` is set in place of `entry` if `methods` is misspelt, or is not a list of rows.
    fn listed_rows(
        &mut self,
        experiment: &Word,
        entry: Option<&ast::BodyEntry>,
        field: Option<&ast::ParsedExpr>,
    ) -> Vec<ArmDeclaration> {
        if let Some(ast::BodyEntry { kind: BodyEntryKind::Rows(rows), .. }) = entry
            && !rows.is_empty()
        {
            return rows.iter().map(|row| self.row(row)).collect();
        }
        if let Some(ast::ParsedExpr { kind: ParsedExprKind::List(methods), .. }) = field {
            let as_row = |method: &ast::ParsedExpr| ast::ParsedRow {
                method: method.clone(),
                deal: None,
                name: None,
            };
            return methods.iter().map(|method| self.row(&as_row(method))).collect();
        }
        let span = field
            .map(|field| field.span)
            .or(entry.map(|entry| entry.span))
            .unwrap_or(experiment.span);
        let message = format!(
            "`{}` needs `methods`, written as a list of one or more methods",
            experiment.text
        );
        let help = "write `methods: [majority_vote, cider_full(chance: 0.5) as half]`";
        self.report(Diagnostic::new(Code::MissingField, span, message).help(help));
        Vec::new()
    }

    /// A name of the standard library, whether or not the file imports it.
    fn standard(&mut self, module: &str, name: &str, span: Span) -> Expr {
        let item = self.modules.exported(module, name);
        if let Some(item) = item {
            self.uses.push((item, span));
        }
        Expr { span, asks: false, kind: item.map_or(ExprNode::Invalid, ExprNode::Item) }
    }

    fn row(&mut self, row: &ast::ParsedRow) -> ArmDeclaration {
        let (method, agents) = match &row.method.kind {
            ParsedExprKind::On(method, agents) => (&**method, Some(&**agents)),
            _ => (&row.method, None),
        };
        let name = row.name.as_ref().or(callee_name(method)).cloned().unwrap_or_else(|| {
            let error = Diagnostic::new(
                Code::MissingField,
                method.span,
                "this entry of `methods` has no name",
            );
            self.report(error.help("add `as NAME` after it"));
            Word { text: method.span.start.to_string().into(), span: method.span }
        });
        // A row's name becomes a file's.
        let is_safe = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
        if name.text.is_empty() || name.text.len() > 100 || !name.text.chars().all(is_safe) {
            let error = Diagnostic::new(
                Code::Value,
                name.span,
                "a name in `methods` is up to 100 letters, digits, `_` and `-`",
            );
            self.report(
                error.help("it names a file in `raw/`; choose a plainer one, and see `labels`"),
            );
        }
        let span = row.method.span.to(row.deal.as_ref().unwrap_or(&row.method).span);
        ArmDeclaration {
            name,
            span,
            method: self.expression(method),
            agents: self.optional(agents),
            deal: self.optional(row.deal.as_ref()),
        }
    }

    /// The pairs of a field that must be written out as a record.
    fn pairs<'e>(
        &mut self,
        field: &str,
        value: Option<&'e ast::ParsedExpr>,
    ) -> impl Iterator<Item = (&'e Word, &'e ast::ParsedExpr)> + use<'e> {
        let pairs = match value.map(|value| (&value.kind, value.span)) {
            Some((ParsedExprKind::Record(pairs), _))
                if pairs.iter().all(|(name, _)| name.is_some()) =>
            {
                &pairs[..]
            }
            Some((_, span)) => {
                let error = Diagnostic::new(
                    Code::Type,
                    span,
                    format!("`{field}` is written out as a record"),
                );
                self.report(error.help(match field {
                    "scans" => SCAN_HELP,
                    "labels" => r#"write `labels: { debate: "Debate (ours)" }`"#,
                    _ => "write `sweep: { p: [0, 0.5] }` or `claims: { wins: a > b on accuracy }`",
                }));
                &[]
            }
            None => &[],
        };
        self.distinct(pairs.iter().filter_map(|(name, _)| name.as_ref()), "field");
        pairs.iter().filter_map(|(name, value)| Some((name.as_ref()?, value)))
    }

    fn label(
        &mut self,
        name: &Word,
        label: &ast::ParsedExpr,
        rows: &[ArmDeclaration],
    ) -> Option<(Name, Expr)> {
        let names = rows.iter().map(|row| &*row.name.text);
        if names.clone().any(|known| *known == *name.text) {
            return Some((name.text.clone(), self.expression(label)));
        }
        let message = format!("this experiment has no method `{}` to label", name.text);
        let error = Diagnostic::new(Code::UnknownName, name.span, message);
        self.report(error.help(one_of(&name.text, names)));
        None
    }

    fn sweep(&mut self, name: &Word, values: &ast::ParsedExpr) -> Option<Sweep> {
        let (code, message, help) = match self.find(name, false) {
            Resolution::Nothing => return None,
            _ if COLUMNS.contains(&&*name.text) => (
                Code::Duplicate,
                "is already a column of the results",
                "give the `param` another name",
            ),
            Resolution::Item(param) if self.keyword(param) == Keyword::Param => {
                let labels = match &values.kind {
                    ParsedExprKind::List(items) => items
                        .iter()
                        .map(|item| bare_name(item).map(|name| name.text.clone()))
                        .collect(),
                    _ => Vec::new(),
                };
                return Some(Sweep {
                    name: name.clone(),
                    param,
                    values: self.expression(values),
                    labels,
                });
            }
            _ => (Code::Type, "is not a `param`, so it cannot be swept", "declare it with `param`"),
        };
        self.report(
            Diagnostic::new(code, name.span, format!("`{}` {message}", name.text)).help(help),
        );
        None
    }
}

pub(super) fn bare_name(expression: &ast::ParsedExpr) -> Option<&Word> {
    if let ParsedExprKind::Name(name) = &expression.kind { Some(name) } else { None }
}

/// The name that a chain of calls starts with.
fn callee_name(expression: &ast::ParsedExpr) -> Option<&Word> {
    match &expression.kind {
        ParsedExprKind::Call(inner, _)
        | ParsedExprKind::Through(inner, _)
        | ParsedExprKind::Grouped(inner) => callee_name(inner),
        _ => bare_name(expression),
    }
}

fn written_names(list: &ast::ParsedExpr) -> Vec<Option<Name>> {
    let ParsedExprKind::List(items) = &list.kind else { return Vec::new() };
    items.iter().map(|item| callee_name(item).map(|name| name.text.clone())).collect()
}

/// Refuses a sweep that would only repeat the same results.
pub fn check_sweeps(program: &Program, diagnostics: &mut Vec<Diagnostic>) {
    for (id, experiment) in program.experiments() {
        for sweep in &experiment.sweep {
            let uses = program.item(id).uses.iter();
            let is_in_sweep = |span: &Span| {
                *span == sweep.name.span || sweep.values.span.range().contains(&span.range().start)
            };
            let used_elsewhere = uses.filter(|(_, span)| !is_in_sweep(span)).map(|(item, _)| *item);
            if !program.reachable(used_elsewhere).contains(&sweep.param) {
                let message = format!("nothing in this experiment uses `{}`", sweep.name.text);
                let help = format!(
                    "pass it to a method or model, as in `cider_full(chance: {})`",
                    sweep.name.text
                );
                let mut error = Diagnostic::new(Code::UnusedSweep, sweep.name.span, message);
                for item in &program.items {
                    if let Body::Constant { replacement: Some(set), .. } = &item.body
                        && item.uses.iter().any(|(used, _)| *used == sweep.param)
                    {
                        error = error.related(set.span, "this replaces a value that used it");
                    }
                }
                diagnostics.push(error.label("every cell would be the same").help(help));
            }
        }
    }
}
