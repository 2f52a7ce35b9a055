//! The abstract values of the planner: what can be said of a value before any model has replied.

use std::collections::HashMap;
use std::sync::Arc;

use super::cost::task_bytes;
use crate::diagnostic::Span;
use crate::language::eval::{element, operate, plain_field};
use crate::language::syntax::ast::Operator;
use crate::language::value::{Agent, Behaviour, Closure, ItemId, Name, Type, Value};

pub const UNBOUNDED: f64 = f64::INFINITY;

/// An upper bound on a value. Whatever is replied, the real value lies within it.
#[derive(Debug, Clone, Default)]
pub enum Bound {
    /// Evaluation does not get here: the task fails first, or the list is empty.
    Never,
    Known(Value),
    AtMost(f64),
    List(Arc<ListBound>),
    Record {
        fields: Arc<[(Name, Bound)]>,
        /// Whether it may have other fields too.
        is_open: bool,
    },
    /// One of these.
    Agent(AgentSet),
    Message(Arc<MessageBound>),
    /// One of these declarations.
    Closures(Arc<[ClosureBound]>),
    /// Unknown, but about as large as this. It only serves to estimate the length of prompts.
    Like(Value),
    #[default]
    Unknown,
}

/// A declaration, and bounds on the arguments that it has been given so far.
#[derive(Debug, Clone)]
pub struct ClosureBound {
    pub item: ItemId,
    pub name: Name,
    pub arguments: Vec<Option<Bound>>,
    /// The exposures around a method.
    pub through: Vec<Bound>,
}

impl ClosureBound {
    /// Whether each argument that it has been given is known.
    pub fn is_known(&self) -> bool {
        self.arguments.iter().flatten().all(|argument| argument.known().is_some())
    }

    /// The declaration with an example of each argument.
    pub fn example(&self) -> Value {
        let arguments = self.arguments.iter().map(|argument| argument.as_ref().map(Bound::example));
        Value::Closure(Arc::new(Closure {
            item: self.item,
            name: self.name.clone(),
            arguments: arguments.collect(),
            through: self.through.iter().map(Bound::example).collect(),
        }))
    }
}

pub type AgentSet = Arc<[Arc<Agent>]>;

#[derive(Debug)]
pub struct ListBound {
    most: f64,
    /// Whether there are just `most`, whatever is replied.
    is_exact: bool,
    item: Bound,
}

/// What is known of a message before it is written.
#[derive(Debug, Clone, Default)]
pub struct MessageBound {
    pub authors: AgentSet,
    /// Its greatest length.
    pub tokens: f64,
    /// The fields that its reply may declare.
    pub fields: Vec<(Name, Type)>,
    /// Whether a simulated agent, which is told the gold, may have made it up.
    pub is_made_up: bool,
    pub quoting_authors: Vec<GoldCarrier>,
    /// A way by which another agent may reach it, of those that the checker cannot see.
    pub influence: Option<Influence>,
    /// Whether it has passed a filter, which may have left far fewer than its list's bound.
    pub is_filtered: bool,
    /// Whether it may be a stand-in, or a copy with fewer fields, which a method gets from a `saw`.
    pub may_be_copy: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Influence {
    pub span: Span,
    pub cause: &'static str,
}

/// An author whose told message may quote a reply that was made up from the gold.
#[derive(Debug, Clone, PartialEq)]
pub struct GoldCarrier {
    pub author: Arc<Agent>,
    pub is_of_adversary: bool,
}

impl MessageBound {
    /// The authors through whom a made-up reply may come, as their own or quoted.
    pub fn carriers(&self) -> impl Iterator<Item = GoldCarrier> {
        let inventors =
            self.authors.iter().filter(|author| self.is_made_up && author.model.is_simulated());
        let inventors = inventors.map(|author| GoldCarrier {
            author: author.clone(),
            is_of_adversary: matches!(author.model.behaviour, Behaviour::Adversary { .. }),
        });
        inventors.chain(self.quoting_authors.iter().cloned())
    }

    pub fn or(&self, other: &Self) -> Self {
        let new = other.fields.iter().filter(|field| !self.fields.contains(field));
        let quoting_authors =
            other.quoting_authors.iter().filter(|carrier| !self.quoting_authors.contains(carrier));
        Self {
            authors: distinct(self.authors.iter().chain(&*other.authors)),
            tokens: self.tokens.max(other.tokens),
            fields: self.fields.iter().chain(new).cloned().collect(),
            is_made_up: self.is_made_up || other.is_made_up,
            quoting_authors: self.quoting_authors.iter().chain(quoting_authors).cloned().collect(),
            influence: self.influence.or(other.influence),
            is_filtered: self.is_filtered || other.is_filtered,
            may_be_copy: self.may_be_copy || other.may_be_copy,
        }
    }
}

/// Each agent once. Two different agents of one name are both kept.
pub fn distinct<'a>(agents: impl Iterator<Item = &'a Arc<Agent>>) -> AgentSet {
    let mut by_name = HashMap::new();
    let is_new = |agent: &&'a Arc<Agent>| {
        by_name
            .insert(&agent.name, *agent)
            .is_none_or(|namesake| !Arc::ptr_eq(namesake, agent) && namesake != *agent)
    };
    agents.filter(is_new).cloned().collect()
}

impl Bound {
    pub fn list(most: f64, item: Bound) -> Self {
        Self::sized(most, false, item)
    }

    pub fn sized(most: f64, is_exact: bool, item: Bound) -> Self {
        if most <= 0.0 {
            Self::Known(Vec::new().into())
        } else {
            Self::List(Arc::new(ListBound { most: most.ceil(), is_exact, item }))
        }
    }

    pub fn of_items(items: Vec<Bound>) -> Self {
        match items.iter().map(|item| item.known().cloned()).collect::<Option<Value>>() {
            Some(list) => Self::Known(list),
            None => Self::sized(items.len() as f64, true, Self::any_of(items)),
        }
    }

    pub fn of_fields(fields: Vec<(Name, Bound)>) -> Self {
        let known = fields
            .iter()
            .map(|(name, field)| Some((name.clone(), field.known()?.clone())))
            .collect();
        match known {
            Some(known) => Self::Known(Value::Record(known)),
            None => Self::Record { fields: fields.into(), is_open: false },
        }
    }

    /// A value of which only these fields are known.
    pub fn with_fields<'a>(fields: impl IntoIterator<Item = (&'a str, Bound)>) -> Self {
        let fields = fields.into_iter().map(|(name, field)| (name.into(), field)).collect();
        Self::Record { fields, is_open: true }
    }

    pub fn of_agents(agents: AgentSet) -> Self {
        match &*agents {
            [] => Self::Never,
            [only] => Self::Known(Value::Agent(only.clone())),
            _ => Self::Agent(agents),
        }
    }

    /// The agents that it may be, if it is one.
    pub fn agents(&self) -> Option<AgentSet> {
        match self {
            Self::Never => Some(AgentSet::default()),
            Self::Known(Value::Agent(agent)) => Some([agent.clone()].into()),
            Self::Agent(agents) => Some(agents.clone()),
            _ => None,
        }
    }

    /// Whether it is a list whose length no reply decides.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::List(items) => items.is_exact,
            _ => self.is_list(),
        }
    }

    /// A value that it may be, as large as is known; `none` if nothing is.
    pub fn example(&self) -> Value {
        const LONGEST: f64 = 5_000.0;
        match self {
            Self::Known(value) | Self::Like(value) => value.clone(),
            Self::Closures(closures) => closures.first().map(ClosureBound::example).into(),
            Self::AtMost(most) => most.floor().into(),
            Self::List(items) => match items.item.example() {
                Value::None => Value::None,
                item => vec![item; items.most.min(LONGEST) as usize].into(),
            },
            Self::Record { fields, .. } => Value::Record(
                fields.iter().map(|(name, field)| (name.clone(), field.example())).collect(),
            ),
            Self::Agent(agents) => {
                let longest = agents.iter().max_by_key(|agent| agent.role.as_deref().map(str::len));
                longest.cloned().map(Value::Agent).into()
            }
            _ => Value::None,
        }
    }

    /// The same, with only the length of each long list of known data. Joining such a list in every pass
    /// of a game would take time in the square of its length.
    pub fn without_long_lists(&self) -> Bound {
        const LONGEST_KEPT: usize = 200;
        match (self, self.fields()) {
            (Self::Known(Value::List(items)), _)
                if items.len() > LONGEST_KEPT && items[0].as_agent().is_none() =>
            {
                Self::list(items.len() as f64, Self::Unknown)
            }
            (_, Some(fields)) if !self.is_open() => {
                let shortened = |(name, field): (Name, Bound)| (name, field.without_long_lists());
                Self::of_fields(fields.into_iter().map(shortened).collect())
            }
            _ => self.clone(),
        }
    }

    /// Of a known list, it looks at the `last` elements only, which is where a loop adds to it.
    pub fn nests_deeper_than(&self, depth: usize, last: usize) -> bool {
        let parts = match self {
            Self::List(items) => vec![items.item.clone()],
            Self::Known(Value::List(items)) => {
                items.iter().rev().take(last).cloned().map(Self::Known).collect()
            }
            _ => self.fields().into_iter().flatten().map(|(_, field)| field).collect(),
        };
        parts.iter().any(|part| depth == 0 || part.nests_deeper_than(depth - 1, last))
    }

    pub fn any_of(bounds: impl IntoIterator<Item = Bound>) -> Self {
        bounds.into_iter().fold(Self::Never, Self::or)
    }

    pub fn known(&self) -> Option<&Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        self.known()?.as_bool()
    }

    /// The most that it can be as a number.
    pub fn ceiling(&self) -> f64 {
        match self {
            Self::Never => 0.0,
            Self::Known(value) => value.as_number().unwrap_or(UNBOUNDED),
            Self::AtMost(most) => *most,
            _ => UNBOUNDED,
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(..))
            || self.known().is_some_and(|value| value.as_list().is_some())
    }

    /// The most elements that it can have as a list.
    pub fn length(&self) -> f64 {
        match self {
            Self::Never => 0.0,
            Self::Known(value) => value.as_slice().len() as f64,
            Self::List(items) => items.most,
            _ => UNBOUNDED,
        }
    }

    pub fn item(&self) -> Bound {
        match self {
            Self::Never => Self::Never,
            Self::Known(value) if matches!(value.as_slice(), [Value::Agent(_), ..]) => {
                Self::of_agents(distinct(value.as_slice().iter().filter_map(Value::as_agent)))
            }
            Self::Known(value) => Self::any_of(value.as_slice().iter().cloned().map(Self::Known)),
            Self::List(items) => items.item.clone(),
            Self::Like(Value::List(items)) => {
                items.first().cloned().map_or(Self::Unknown, Self::Like)
            }
            _ => Self::Unknown,
        }
    }

    pub fn fields(&self) -> Option<Vec<(Name, Bound)>> {
        match self {
            Self::Record { fields, .. } => Some(fields.to_vec()),
            Self::Known(Value::Record(fields)) => Some(
                fields
                    .iter()
                    .map(|(name, value)| (name.clone(), Self::Known(value.clone())))
                    .collect(),
            ),
            _ => None,
        }
    }

    /// Whether it may have fields beyond [`Self::fields`].
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::Record { is_open: false, .. } | Self::Known(Value::Record(_)))
    }

    pub fn field(&self, name: &str) -> Bound {
        let absent = || if self.is_open() { Self::Unknown } else { Self::Known(Value::None) };
        match self {
            Self::Never => Self::Never,
            Self::Known(value) => plain_field(value, name).map_or_else(absent, Self::Known),
            Self::Record { fields, .. } => {
                let found = fields.iter().find(|(known, _)| **known == *name);
                found.map_or_else(absent, |(_, field)| field.clone())
            }
            Self::Agent(agents) => Self::any_of(
                agents.iter().map(|agent| agent.field(name).map_or(Self::Unknown, Self::Known)),
            ),
            Self::Like(value) => plain_field(value, name).map_or(Self::Unknown, Self::Like),
            Self::Message(made) if name == "agent" => Self::of_agents(made.authors.clone()),
            _ => Self::Unknown,
        }
    }

    /// An error says why there is none, whatever is replied.
    pub fn element(&self, index: &Bound) -> Result<Bound, String> {
        Ok(match (self, index.known()) {
            (Self::Never, _) => Self::Never,
            (Self::Known(base), Some(index)) => Self::Known(element(base, index)?),
            (Self::List(items), Some(Value::Number(index)))
                if *index >= items.most || *index < -items.most =>
            {
                let at_most = if items.is_exact { "" } else { "at most " };
                return Err(format!(
                    "index {index} is out of range for a list of {at_most}{}",
                    items.most
                ));
            }
            _ if self.is_list() => self.item(),
            (_, Some(Value::Text(name))) => self.field(name),
            _ => match self.fields() {
                Some(fields) if !self.is_open() => {
                    Self::any_of(fields.into_iter().map(|(_, field)| field))
                        .or(Self::Known(Value::None))
                }
                _ => Self::Unknown,
            },
        })
    }

    /// The declarations that it may be, if that is known.
    pub fn bindings(&self) -> Option<Vec<ClosureBound>> {
        let binding = |closure: &Closure| {
            let arguments =
                closure.arguments.iter().map(|argument| argument.clone().map(Self::Known));
            let through = closure.through.iter().cloned().map(Self::Known).collect();
            let name = closure.name.clone();
            ClosureBound { item: closure.item, name, arguments: arguments.collect(), through }
        };
        match self {
            Self::Never => Some(Vec::new()),
            Self::Closures(bindings) => Some(bindings.to_vec()),
            Self::Known(Value::Closure(closure)) => Some(vec![binding(closure)]),
            _ => None,
        }
    }

    /// What holds of a value that is either of two.
    pub fn or(self, other: Bound) -> Bound {
        match (&self, &other) {
            (Self::Never, _) => other,
            (_, Self::Never) => self,
            _ if let Some((one, another)) = self.agents().zip(other.agents()) => {
                Self::of_agents(distinct(one.iter().chain(&*another)))
            }
            (Self::Known(one), Self::Known(another)) if is_same(one, another) => self,
            (Self::Message(one), Self::Message(another)) if Arc::ptr_eq(one, another) => self,
            (Self::Message(one), Self::Message(another)) => {
                Self::Message(Arc::new(one.or(another)))
            }
            _ if self.is_list() && other.is_list() => {
                let is_exact =
                    self.is_exact() && other.is_exact() && self.length() == other.length();
                Self::sized(
                    self.length().max(other.length()),
                    is_exact,
                    self.item().or(other.item()),
                )
            }
            _ if let Some((one, another)) = self.bindings().zip(other.bindings()) => {
                Self::Closures([one, another].concat().into())
            }
            _ if let Some((one, another)) = self.fields().zip(other.fields()) => {
                // A field of only one side may be absent, which a spread must not take for `none`.
                let is_shared = |name: &Name| another.iter().any(|(known, _)| known == name);
                let shared = one.iter().filter(|(name, _)| is_shared(name)).count();
                let is_open =
                    self.is_open() || other.is_open() || shared < one.len().max(another.len());
                let new =
                    another.iter().filter(|(name, _)| one.iter().all(|(known, _)| known != name));
                let either = |(name, _): &(Name, Bound)| {
                    (name.clone(), self.field(name).or(other.field(name)))
                };
                Self::Record { fields: one.iter().chain(new).map(either).collect(), is_open }
            }
            _ if let Some(larger) = larger_example(&self, &other) => Self::Like(larger),
            // `none` leads to no ask, so the bounds of the other side hold for both.
            (Self::Known(Value::None), present) | (present, Self::Known(Value::None)) => {
                present.loosened()
            }
            _ => Self::at_most(self.ceiling().max(other.ceiling())),
        }
    }

    /// The same bounds, without the claim to know the value.
    fn loosened(&self) -> Bound {
        match self {
            Self::Known(_) if self.is_list() => Self::List(Arc::new(ListBound {
                most: self.length(),
                is_exact: false,
                item: self.item(),
            })),
            Self::Known(Value::Agent(agent)) => Self::Agent([agent.clone()].into()),
            Self::Known(_) if let Some(bindings) = self.bindings() => {
                Self::Closures(bindings.into())
            }
            Self::Known(_) if let Some(fields) = self.fields() => {
                Self::Record { fields: fields.into(), is_open: false }
            }
            Self::Known(_) => Self::at_most(self.ceiling()),
            _ => self.clone(),
        }
    }

    pub fn at_most(most: f64) -> Bound {
        if most.is_finite() { Self::AtMost(most) } else { Self::Unknown }
    }

    /// Any operator but those that short-circuit. An error is sure to occur, whatever is replied.
    pub fn operate(&self, operator: Operator, right: &Bound) -> Result<Bound, String> {
        let constant = right.known().and_then(Value::as_number);
        Ok(match (operator, self, right) {
            (_, Self::Never, _) | (_, _, Self::Never) => Self::Never,
            (_, Self::Known(left), Self::Known(right)) => {
                Self::Known(operate(operator, left, right)?)
            }
            (Operator::Add, ..) if self.is_list() || right.is_list() => Self::sized(
                self.length() + right.length(),
                self.is_exact() && right.is_exact(),
                self.item().or(right.item()),
            ),
            (Operator::Add, Self::Like(Value::Text(_)), _)
            | (Operator::Add, _, Self::Like(Value::Text(_))) => {
                operate(operator, &self.example(), &right.example())
                    .map_or(Self::Unknown, Self::Like)
            }
            (Operator::Add, ..) => Self::at_most(self.ceiling() + right.ceiling()),
            (Operator::Subtract, ..) if let Some(constant) = constant => {
                Self::at_most(self.ceiling() - constant)
            }
            (Operator::Divide | Operator::Remainder, ..) if constant == Some(0.0) => {
                return Err("division by zero".into());
            }
            (Operator::Greater, ..) if constant.is_some_and(|least| self.ceiling() <= least) => {
                Self::Known(false.into())
            }
            (Operator::AtLeast, ..) if constant.is_some_and(|least| self.ceiling() < least) => {
                Self::Known(false.into())
            }
            (Operator::Multiply, Self::Known(_), _) => right.operate(operator, self)?,
            (Operator::Multiply | Operator::Divide, ..)
                if let Some(constant) = constant.filter(|constant| *constant > 0.0) =>
            {
                operator.calculate(self.ceiling(), constant).map_or(Self::Unknown, Self::AtMost)
            }
            (Operator::Remainder, ..) if let Some(constant) = constant => {
                Self::AtMost(constant.abs())
            }
            _ => Self::Unknown,
        })
    }
}

/// The larger of the two, counting only examples and tasks. `None` if neither is one.
fn larger_example(one: &Bound, other: &Bound) -> Option<Value> {
    let sized = |bound: &Bound| match bound {
        Bound::Known(value @ Value::Graded(row)) | Bound::Like(value @ Value::Graded(row)) => {
            Some((task_bytes(&row.task), value.clone()))
        }
        Bound::Like(value @ Value::Text(text)) => Some((text.len(), value.clone())),
        Bound::Like(value) => Some((0, value.clone())),
        _ => None,
    };
    let examples = sized(one).into_iter().chain(sized(other));
    examples.max_by_key(|(size, _)| *size).map(|(_, value)| value)
}

/// Stricter than `==`, which compares agents by name alone: two of one name can cost differently.
fn is_same(one: &Value, other: &Value) -> bool {
    let agents = |list: &'_ Value| {
        list.as_slice().iter().filter_map(Value::as_agent).cloned().collect::<Vec<_>>()
    };
    one == other && agents(one) == agents(other)
}
