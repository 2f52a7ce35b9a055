//! Expressions with their names resolved.

use std::sync::Arc;

use crate::diagnostic::Span;
use crate::language::builtin::Builtin;
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{ItemId, Name, Type, Value};

/// A local's place in its declaration's frame. Parameters come first.
pub type Slot = usize;

#[derive(Debug)]
pub struct Expr {
    pub span: Span,
    /// Whether evaluating it can add to the transcript.
    pub asks: bool,
    pub kind: ExprNode,
}

#[derive(Debug)]
pub enum ExprNode {
    /// Already reported.
    Invalid,
    Constant(Value),
    Local(Slot),
    Task,
    /// A top-level value, or a declaration with no argument bound.
    Item(ItemId),
    List(Vec<Expr>),
    Comprehension(Box<Expr>, Vec<Clause>),
    /// A pair without a name is a spread.
    Record(Vec<(Option<Word>, Expr)>),
    Field(Box<Expr>, Word),
    Index(Box<Expr>, Box<Expr>),
    /// Runs a function or a rule, with one place per parameter.
    Call(ItemId, Vec<Option<Expr>>),
    /// Binds arguments to a value, and runs it if it is a rule.
    Apply(Box<Expr>, Vec<Argument>),
    Builtin(&'static Builtin, Vec<Option<Expr>>),
    /// `x => value`.
    Key(Slot, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Block(Vec<Statement>, Box<Expr>),
    On(Box<Expr>, Box<Expr>),
    /// A method, and an exposure around it.
    Through(Box<Expr>, Box<Expr>),
    Ask(Arc<Ask>),
    Repeat(Box<Repeat>),
    Aggregate(Box<AggregateCall>),
}

impl Operator {
    /// The result of an arithmetic operator, or why there is none.
    pub fn calculate(self, left: f64, right: f64) -> Result<f64, &'static str> {
        let result = match self {
            Self::Divide | Self::Remainder if right == 0.0 => return Err("division by zero"),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            _ => left.rem_euclid(right),
        };
        if result.is_finite() { Ok(result) } else { Err("the result is too large for a number") }
    }
}

#[derive(Debug)]
pub enum Clause {
    For(Slot, Expr),
    If(Expr),
}

impl Clause {
    pub fn asks(&self) -> bool {
        let (Self::For(_, expression) | Self::If(expression)) = self;
        expression.asks
    }
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Word>,
    pub value: Expr,
}

#[derive(Debug)]
pub enum Statement {
    Let(Slot, Option<Type>, Expr),
    /// `assert independent(messages)`: proved by the checker.
    Independent(Expr),
    /// Any other `assert`: tested when the program runs.
    Assert(Expr),
    Score(Score),
}

#[derive(Debug)]
pub struct Score {
    pub item: Slot,
    pub list: Expr,
    pub filter: Option<Expr>,
    pub answer: Expr,
    pub points: Expr,
}

/// What a prompt and its arguments see besides `task`, in the order of their slots.
pub const READER_SCOPE: [&str; 4] = ["agent", "own", "seen", "shown"];
/// What a rubric sees besides.
pub const RUBRIC_SCOPE: [&str; 2] = ["gold", "candidate"];

#[derive(Debug)]
pub struct Ask {
    pub span: Span,
    pub agents: Expr,
    pub prompt: Expr,
    /// Evaluated once per reader.
    pub arguments: Vec<Argument>,
    /// The first slot of [`READER_SCOPE`].
    pub scope: Slot,
    /// What the arguments mention.
    pub mentions: Mentions,
    /// The locals that the arguments read.
    pub captured: Vec<Slot>,
    pub seeing: Option<Expr>,
    /// Evaluated once per reader, who is in the first slot of `scope`.
    pub knowing: Option<Expr>,
    pub through: Option<Expr>,
    pub in_turn: bool,
    pub using: Option<Expr>,
    pub kind: Option<Name>,
    /// Whether it is a `tell`, whose prompt is the message and takes no call.
    pub is_told: bool,
}

impl Ask {
    pub fn word(&self) -> &'static str {
        if self.is_told { "tell" } else { "ask" }
    }
}

/// Which lists of messages a prompt is given.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mentions {
    pub own: bool,
    pub seen: bool,
}

impl Mentions {
    pub fn of(mentioned: impl Fn(&str) -> bool) -> Self {
        let shown = mentioned("shown");
        Self { own: shown || mentioned("own"), seen: shown || mentioned("seen") }
    }

    pub fn and(self, other: Self) -> Self {
        Self { own: self.own || other.own, seen: self.seen || other.seen }
    }
}

#[derive(Debug)]
pub struct Repeat {
    pub times: Expr,
    /// The value after `from` or `carrying`.
    pub first: Option<Expr>,
    /// Whether the block's value replaces the state. Otherwise it is appended to it.
    pub is_carrying: bool,
    pub state: Slot,
    pub pass: Slot,
    pub body: Expr,
    pub until: Option<Expr>,
}

/// A call of an aggregate, such as `sum`, in a metric's `overall` that takes `values` one at a time.
/// A bootstrap can weigh its terms instead of evaluating them again for every resample.
#[derive(Debug)]
pub struct AggregateCall {
    pub call: Expr,
    /// The other locals that it reads.
    pub free: Vec<Slot>,
}

impl ExprNode {
    /// Whether its value may be larger than any of those that it is made from.
    pub fn makes_a_value(&self) -> bool {
        matches!(
            self,
            Self::List(_)
                | Self::Comprehension(..)
                | Self::Record(_)
                | Self::Apply(..)
                | Self::Builtin(..)
                | Self::Binary(Operator::Add, ..)
                | Self::Through(..)
                | Self::Repeat(_)
        )
    }
}
