//! The resolved program.

use std::collections::{BTreeMap, BTreeSet};

use super::{Expr, ExprNode, Mentions, MessageSlice, Slot, Statement};
use crate::diagnostic::{FileId, Sources, Span, beside};
use crate::language::builtin::Builtin;
use crate::language::syntax::ast::{GroupSize, Keyword, TextLiteral, Word};
use crate::language::value::{ItemId, Name, Shape, Type, Value};
use crate::record::{Relation, Side};
use crate::stats::Interval;

/// The file that the user named.
pub const ENTRY: FileId = FileId(0);

pub struct Program {
    pub sources: Sources,
    pub items: Vec<Item>,
    /// The names that the entry file declares or imports.
    pub scope: BTreeMap<Name, Option<ItemId>>,
    /// The standard library's `NAME_defaults`, by the name of the built-in.
    pub defaults: Vec<(Name, ItemId)>,
    /// Each use of a name, and what it names.
    pub references: Vec<(Span, NameTarget)>,
    /// Texts given by `--set`. As paths, they start from the working directory.
    pub typed_texts: Vec<String>,
    /// What each `json(path)` holds, by resolved path. The checker fills it.
    pub fitted: Vec<(String, Value)>,
    /// Each call of `json`, and the path that it reads.
    pub json_calls: Vec<(Span, String)>,
    /// The asks for plain text, without a label, whose answers a method uses. The checker fills it.
    pub answering_asks: Vec<Span>,
    /// By the ask and its prompt. The checker fills it.
    pub slices: BTreeMap<(Span, ItemId), MessageSlice>,
    /// By the ask. The checker fills it.
    pub known_values: BTreeMap<Span, KnownValues>,
    /// The type of each fit's value, as far as it is data. The checker fills it.
    pub fit_types: BTreeMap<ItemId, Type>,
    /// Whether it goes over a run of format 1 or 2. There a tie went to the answer scored first, and
    /// a grader was asked under each seed about the last spelling. Only the migration sets it.
    pub is_of_earlier_format: bool,
}

/// What the checker found out about the `knowing` of an ask.
#[derive(Debug, Clone)]
pub struct KnownValues {
    pub record_type: Type,
    pub depends_on_replies: bool,
    /// Whether its texts may be as long as a reply, whoever wrote that.
    pub may_quote_replies: bool,
    /// Where an experiment has it pass on text that another agent may have written, if one does.
    pub free_text: Option<Span>,
}

#[derive(Debug, Clone, Copy)]
pub enum NameTarget {
    Item(ItemId),
    Local(Span),
    Builtin(&'static Builtin),
}

#[derive(Debug)]
pub struct Item {
    pub keyword: Keyword,
    pub name: Word,
    pub span: Span,
    pub doc: String,
    pub parameters: Vec<Parameter>,
    /// How many locals it has, with its parameters.
    pub slots: usize,
    pub body: Body,
    /// The declarations that it names, and where.
    pub uses: Vec<(ItemId, Span)>,
    /// Whether it calls a built-in that only a fit may lead to.
    pub needs_fit: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Word,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub enum Body {
    /// Already reported.
    Broken,
    Constant {
        annotation: Option<Type>,
        value: Expr,
        replacement: Option<Expr>,
    },
    Function(Expr),
    Panel(Vec<AgentGroup>),
    Prompt(Prompt),
    /// A topology is an exposure with only a condition.
    Exposure(Box<Exposure>),
    Rule(Box<Rule>),
    Method(Method),
    Metric(Box<Metric>),
    Fit(Box<Fit>),
    Experiment(Box<Experiment>),
}

#[derive(Debug)]
pub struct AgentGroup {
    pub name: Word,
    pub size: GroupSize<Expr>,
    /// In the order of `Agent::SETTINGS`. Slot 0 holds `index`, the place in the group.
    pub settings: [Option<Expr>; 7],
}

#[derive(Debug)]
pub struct Prompt {
    pub template: TextLiteral,
    pub shape: Shape,
    /// Whether it declares no shape, and so leaves the form of a reply to the model's `replies`.
    pub has_default_shape: bool,
    pub mentions: Mentions,
}

pub const EXPERIMENT_FIELDS: [&str; 18] = [
    "data",
    "agents",
    "methods",
    "metrics",
    "seeds",
    "grader",
    "cluster",
    "sweep",
    "budget",
    "evidence",
    "analyses",
    "claims",
    "inject",
    "by",
    "shows_gold",
    "stop",
    "labels",
    "scans",
];
pub const EXPOSURE_FIELDS: [&str; 9] = [
    "topology",
    "where",
    "prefer",
    "chance",
    "max_messages",
    "max_tokens",
    "shuffled",
    "fields",
    "rewrite",
];
pub const RULE_FIELDS: [&str; 2] = ["adjust", "confidence"];
pub const METHOD_FIELDS: [&str; 3] = ["fidelity", "source", "deviations"];
pub const METRIC_FIELDS: [&str; 4] = ["each", "overall", "better", "range"];

/// The locals after the parameters of an exposure. A topology has the first four.
pub const EXPOSURE_SCOPE: [&str; 7] =
    ["reader", "message", "agents", "round", "own", "offered", "admitted"];
/// The locals after the parameters of a rule.
pub const RULE_SCOPE: [&str; 4] = ["answer", "total", "support", "ranking"];

#[derive(Debug, Default)]
pub struct Exposure {
    pub topology: Option<Expr>,
    pub condition: Option<Expr>,
    pub prefer: Option<Expr>,
    /// Whether `where` or `prefer` mentions `admitted`.
    pub is_adaptive: bool,
    pub chance: Option<Expr>,
    pub max_messages: Option<Expr>,
    pub max_tokens: Option<Expr>,
    pub shuffled: Option<Expr>,
    pub fields: Option<Expr>,
    pub rewrite: Option<Expr>,
}

impl Exposure {
    /// Whether it is the topology `true`, which there is no need to ask about each message.
    pub fn admits_all(&self) -> bool {
        matches!(
            self,
            Self {
                condition: Some(Expr { kind: ExprNode::Constant(Value::Bool(true)), .. }),
                topology: None,
                prefer: None,
                is_adaptive: false,
                chance: None,
                max_messages: None,
                max_tokens: None,
                shuffled: None,
                fields: None,
                rewrite: None,
            }
        )
    }
}

#[derive(Debug)]
pub struct Rule {
    pub statements: Vec<Statement>,
    pub adjust: Option<Expr>,
    pub confidence: Option<Expr>,
}

/// The local after the parameters is `agents`.
#[derive(Debug)]
pub struct Method {
    pub fidelity: Option<Name>,
    pub source: Option<Name>,
    pub deviations: Option<Name>,
    pub body: Expr,
}

/// The locals after the parameters are `result` and `values`.
#[derive(Debug)]
pub struct Metric {
    pub statements: Vec<Statement>,
    pub each: Expr,
    pub overall: Option<Expr>,
    /// Whether `overall` reads `values` only through [`ExprNode::Tally`] nodes.
    pub reads_only_aggregates: bool,
    pub higher_is_better: Option<bool>,
    /// Where the figure can lie.
    pub range: Option<Interval>,
}

/// Its first local is `tasks`.
#[derive(Debug)]
pub struct Fit {
    pub data: Expr,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Experiment {
    /// Without it, each seed is an episode of one scenario.
    pub data: Option<Expr>,
    pub agents: Expr,
    pub rows: Vec<ArmDeclaration>,
    pub metrics: Expr,
    /// The metrics' names as written, if they were written as a list.
    pub metric_names: Vec<Option<Name>>,
    /// What every report shows, whichever metrics were asked for.
    pub report_metrics: Expr,
    pub seeds: Option<Expr>,
    pub grader: Option<Expr>,
    pub scans: Vec<ScanDeclaration>,
    pub cluster: Option<Expr>,
    pub by: Option<Expr>,
    pub inject: Option<Expr>,
    /// Why its agents are meant to get at the right answers.
    pub shows_gold: Option<Expr>,
    /// How a report calls some of its rows, by their names.
    pub labels: Vec<(Name, Expr)>,
    pub sweep: Vec<Sweep>,
    pub budget: Option<Expr>,
    pub evidence: Option<Expr>,
    pub analyses: Option<Expr>,
    pub claims: Vec<ClaimDeclaration>,
    pub stop: Option<Expr>,
}

#[derive(Debug)]
pub struct ArmDeclaration {
    pub name: Word,
    pub span: Span,
    pub method: Expr,
    pub agents: Option<Expr>,
    pub deal: Option<Expr>,
}

/// `name: judge(model, with: prompt)`.
#[derive(Debug)]
pub struct ScanDeclaration {
    pub name: Name,
    pub model: Expr,
    pub prompt: Expr,
}

#[derive(Debug)]
pub struct Sweep {
    pub name: Word,
    pub param: ItemId,
    pub values: Expr,
    /// The values' names, where they were written as names.
    pub labels: Vec<Option<Name>>,
}

/// The side `larger` is claimed to stand in `relation` to the side `smaller`.
#[derive(Debug)]
pub struct ClaimDeclaration {
    pub name: Name,
    pub span: Span,
    pub larger: Side,
    pub smaller: Side,
    /// The most answers that a vote among its sides may draw.
    pub samples: Option<Expr>,
    pub metric: Expr,
    pub relation: Relation,
    pub margin: Option<Expr>,
}

impl Item {
    /// The slot of the first local that the language brings into scope.
    pub fn scope(&self) -> Slot {
        self.parameters.len()
    }

    /// The declarations that it names within `span`.
    pub fn uses_within(&self, span: Span) -> impl Iterator<Item = ItemId> {
        let within = move |used: &Span| {
            used.file == span.file && span.range().contains(&(used.start as usize))
        };
        self.uses.iter().filter(move |(_, used)| within(used)).map(|(item, _)| *item)
    }
}

impl Program {
    pub fn item(&self, id: ItemId) -> &Item {
        &self.items[id.0]
    }

    pub fn ids(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.len()).map(ItemId)
    }

    /// The experiments of the entry file.
    pub fn experiments(&self) -> impl Iterator<Item = (ItemId, &Experiment)> {
        self.ids().filter_map(|id| match &self.item(id).body {
            Body::Experiment(experiment) if self.item(id).span.file == ENTRY => {
                Some((id, &**experiment))
            }
            _ => None,
        })
    }

    /// `roots`, and all that they name, directly or not. A default that `--set` replaced names nothing.
    pub fn reachable(&self, roots: impl IntoIterator<Item = ItemId>) -> BTreeSet<ItemId> {
        let mut reached = BTreeSet::new();
        let mut waiting = Vec::from_iter(roots);
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                let item = self.item(id);
                match &item.body {
                    Body::Constant { replacement: Some(set), .. } => {
                        waiting.extend(item.uses_within(set.span))
                    }
                    _ => waiting.extend(item.uses.iter().map(|(used, _)| *used)),
                }
            }
        }
        reached
    }

    /// A path, or each of a list, as the file that names it means it.
    pub fn resolve_paths(&self, file: FileId, paths: &Value) -> Value {
        match paths {
            Value::Text(path) if self.typed_texts.iter().any(|typed| **typed == **path) => {
                beside("", path).into()
            }
            Value::Text(path) => beside(&self.sources.get(file).name, path).into(),
            Value::List(paths) => paths.iter().map(|path| self.resolve_paths(file, path)).collect(),
            other => other.clone(),
        }
    }
}
