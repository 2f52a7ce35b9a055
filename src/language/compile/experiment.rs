//! Resolves an experiment: its rows, sweep and claims.

use super::modules::METRICS;
use super::program::Claim;
use super::scope::{Found, Resolver};
use super::{ArmDeclaration, Body, Experiment, Expr, Kind, Program, Relation, Sweep};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::syntax::ast;
use crate::language::syntax::ast::{EntryKind, ExprKind, Keyword, Operator, Word};
use crate::language::value::Name;

/// The columns of `aggregate_metrics.csv` that a metric or swept `param` may not share a name with.
pub const COLUMNS: [&str; 7] =
    ["method", "dataset", "seed", "n", "failed", "fidelity", "simulated"];

impl Resolver<'_> {
    pub fn experiment(&mut self, declaration: &ast::Declaration, entries: &[ast::Entry]) -> Body {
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
        ] = fields;
        let listed = rest
            .iter()
            .position(|entry| matches!(entry.kind, EntryKind::Rows(_)))
            .map(|at| rest.remove(at));
        self.only_fields("an experiment", &rest);
        let rows: Vec<ArmDeclaration> =
            match (listed.map(|entry| &entry.kind), methods.map(|methods| &methods.kind)) {
                (Some(EntryKind::Rows(rows)), _) if !rows.is_empty() => {
                    rows.iter().map(|row| self.row(row)).collect()
                }
                (_, Some(ExprKind::List(misspelt))) => {
                    let row = |method: &ast::Expr| ast::Row {
                        method: method.clone(),
                        deal: None,
                        name: None,
                    };
                    misspelt.iter().map(|method| self.row(&row(method))).collect()
                }
                _ => {
                    let span =
                        methods.map(|it| it.span).or(listed.map(|it| it.span)).unwrap_or(name.span);
                    let message = format!(
                        "`{}` needs `methods`, written as a list of one or more rows",
                        name.text
                    );
                    let help = "write `methods: [majority_vote, cider_full(chance: 0.5) as half]`";
                    self.report(Diagnostic::new(Code::MissingField, span, message).help(help));
                    Vec::new()
                }
            };
        self.distinct(rows.iter().map(|row| &row.name), "row");
        self.rows = rows.iter().map(|row| row.name.text.clone()).collect();
        let analyses = self.optional(analyses);
        self.rows.clear();
        let metric_names = metrics.map(written_names).unwrap_or_default();
        Body::Experiment(Box::new(Experiment {
            data: self.required(data, name, "data: load(\"questions.jsonl\")"),
            agents: self.required(agents, name, "agents: panel"),
            metrics: self
                .optional(metrics)
                .unwrap_or_else(|| self.standard(METRICS, "default_metrics", name.span)),
            report_metrics: self.standard(METRICS, "report_metrics", name.span),
            seeds: self.optional(seeds),
            grader: self.optional(grader),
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

    fn standard(&mut self, module: &str, name: &str, span: Span) -> Expr {
        let item = self.modules.exported(module, name);
        self.uses.extend(item.map(|item| (item, span)));
        Expr { span, asks: false, kind: item.map_or(Kind::Invalid, Kind::Item) }
    }

    fn row(&mut self, row: &ast::Row) -> ArmDeclaration {
        let (method, agents) = match &row.method.kind {
            ExprKind::On(method, agents) => (&**method, Some(&**agents)),
            _ => (&row.method, None),
        };
        let name = row.name.as_ref().or(head(method)).cloned().unwrap_or_else(|| {
            let error = Diagnostic::new(Code::MissingField, method.span, "this row has no name");
            self.report(error.help("add `as NAME` after it"));
            Word { text: method.span.start.to_string().into(), span: method.span }
        });
        // A row's name becomes a file's.
        let is_safe = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
        if name.text.is_empty() || name.text.len() > 100 || !name.text.chars().all(is_safe) {
            let error = Diagnostic::new(
                Code::Value,
                name.span,
                "a row's name is up to 100 letters, digits, `_` and `-`",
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
        value: Option<&'e ast::Expr>,
    ) -> impl Iterator<Item = (&'e Word, &'e ast::Expr)> + use<'e> {
        let pairs = match value.map(|value| (&value.kind, value.span)) {
            Some((ExprKind::Record(pairs), _)) if pairs.iter().all(|(name, _)| name.is_some()) => {
                &pairs[..]
            }
            Some((_, span)) => {
                let error = Diagnostic::new(
                    Code::Type,
                    span,
                    format!("`{field}` is written out as a record"),
                );
                self.report(error.help(match field {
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
        label: &ast::Expr,
        rows: &[ArmDeclaration],
    ) -> Option<(Name, Expr)> {
        let names = rows.iter().map(|row| &*row.name.text);
        if names.clone().any(|known| *known == *name.text) {
            return Some((name.text.clone(), self.expression(label)));
        }
        let message = format!("this experiment has no row `{}` to label", name.text);
        let error = Diagnostic::new(Code::UnknownName, name.span, message);
        self.report(error.help(one_of(&name.text, names)));
        None
    }

    fn sweep(&mut self, name: &Word, values: &ast::Expr) -> Option<Sweep> {
        let (code, message, help) = match self.find(name, false) {
            Found::Nothing => return None,
            _ if COLUMNS.contains(&&*name.text) => (
                Code::Duplicate,
                "is already a column of the results",
                "give the `param` another name",
            ),
            Found::Item(param) if self.keyword(param) == Keyword::Param => {
                let labels = match &values.kind {
                    ExprKind::List(items) => {
                        items.iter().map(|item| bare_name(item).map(|it| it.text.clone())).collect()
                    }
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

    fn claim(
        &mut self,
        name: &Word,
        written: &ast::Expr,
        rows: &[ArmDeclaration],
    ) -> Option<Claim> {
        let (claim, margin) = match &written.kind {
            ExprKind::Within(claim, margin) => (&**claim, Some(&**margin)),
            _ => (written, None),
        };
        let mut refuse = |message: &str, help: &str| {
            self.report(Diagnostic::new(Code::Type, written.span, message).help(help));
            None
        };
        let Some((relation, [larger, smaller], metric)) = compared(claim) else {
            let help = "write `ROW > ROW on METRIC`, or with `>=` or `==` and `within MARGIN`";
            return refuse("a claim compares two different rows on a metric", help);
        };
        match (relation, margin) {
            (Relation::Exceeds, Some(_)) => {
                let help = "for a row that is no worse, write `>=` or `<=`";
                return refuse("a claim that one row is ahead has no margin", help);
            }
            (Relation::AtLeast | Relation::Alike, None) => {
                let help = "say how large a difference would matter, as in `within 0.03`";
                return refuse("this claim needs a margin", help);
            }
            _ => {}
        }
        let (metric, margin) = (self.expression(metric), self.optional(margin));
        let [larger, smaller] = [larger, smaller].map(|row| self.find_row(row, rows));
        let (name, larger, smaller) = (name.text.clone(), larger?, smaller?);
        Some(Claim { name, larger, smaller, metric, relation, margin })
    }

    fn find_row(&mut self, name: &Word, rows: &[ArmDeclaration]) -> Option<usize> {
        let position = rows.iter().position(|row| row.name.text == name.text);
        if position.is_none() && !rows.is_empty() {
            let error = Diagnostic::new(
                Code::UnknownName,
                name.span,
                format!("there is no row `{}`", name.text),
            );
            self.report(error.help(one_of(&name.text, rows.iter().map(|row| &row.name.text))));
        }
        position
    }
}

fn bare_name(expression: &ast::Expr) -> Option<&Word> {
    if let ExprKind::Name(name) = &expression.kind { Some(name) } else { None }
}

/// The name that a chain of calls starts with.
fn head(expression: &ast::Expr) -> Option<&Word> {
    match &expression.kind {
        ExprKind::Call(inner, _) | ExprKind::Grouped(inner) => head(inner),
        _ => bare_name(expression),
    }
}

fn written_names(list: &ast::Expr) -> Vec<Option<Name>> {
    let ExprKind::List(items) = &list.kind else { return Vec::new() };
    items.iter().map(|item| head(item).map(|name| name.text.clone())).collect()
}

/// Refuses a sweep that would only repeat the same results.
pub fn check_sweeps(program: &Program, diagnostics: &mut Vec<Diagnostic>) {
    for (id, experiment) in program.experiments() {
        for sweep in &experiment.sweep {
            let uses = program.item(id).uses.iter();
            let own = |span: &Span| {
                *span == sweep.name.span || sweep.values.span.range().contains(&span.range().start)
            };
            if !program
                .reachable(uses.filter(|(_, span)| !own(span)).map(|(item, _)| *item))
                .contains(&sweep.param)
            {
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

/// What a claim says, of which rows, with the one said to be larger first, and on what metric.
fn compared(claim: &ast::Expr) -> Option<(Relation, [&Word; 2], &ast::Expr)> {
    let ExprKind::On(comparison, metric) = &claim.kind else { return None };
    let ExprKind::Binary(operator, left, right) = &comparison.kind else { return None };
    let (left, right) = (bare_name(left)?, bare_name(right)?);
    let (relation, rows) = match operator {
        _ if left.text == right.text => return None,
        Operator::Greater => (Relation::Exceeds, [left, right]),
        Operator::Less => (Relation::Exceeds, [right, left]),
        Operator::AtLeast => (Relation::AtLeast, [left, right]),
        Operator::AtMost => (Relation::AtLeast, [right, left]),
        Operator::Equal => (Relation::Alike, [left, right]),
        _ => return None,
    };
    Some((relation, rows, metric))
}
