//! The tree, as written.

use std::sync::Arc;

use crate::diagnostic::Span;

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Declaration {
    pub name: Word,
    pub span: Span,
    pub doc: String,
    pub parameters: Vec<Parameter>,
    pub form: Form,
}

impl Declaration {
    /// Stands for text that could not be parsed and may have declared anything.
    pub fn lost(span: Span) -> Self {
        let name = Word { text: "".into(), span };
        Self { name, span, doc: String::new(), parameters: Vec::new(), form: Form::Lost }
    }
}

#[derive(Debug, Clone)]
pub enum Form {
    Version(f64),
    /// The declaration's name is the module or the path.
    Import {
        is_file: bool,
        names: Vec<(Word, Option<Word>)>,
    },
    Constant {
        keyword: Keyword,
        annotation: Option<Annotation>,
        value: Expr,
    },
    Function(Expr),
    Panel(Vec<Group>),
    Prompt {
        shape: Option<Annotation>,
        template: Text,
    },
    Topology(Expr),
    Bodied(Keyword, Vec<Entry>),
    /// A declaration with a syntax error, and the names that it seems to bring in.
    Broken(Vec<Word>),
    Lost,
}

/// The word that opens a declaration.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    Param,
    Let,
    Model,
    Dataset,
    Fn,
    Agents,
    Prompt,
    Topology,
    Exposure,
    Rule,
    Method,
    Metric,
    Experiment,
}

impl Keyword {
    pub const ALL: [(&str, Keyword); 13] = [
        ("param", Self::Param),
        ("let", Self::Let),
        ("model", Self::Model),
        ("dataset", Self::Dataset),
        ("fn", Self::Fn),
        ("agents", Self::Agents),
        ("prompt", Self::Prompt),
        ("topology", Self::Topology),
        ("exposure", Self::Exposure),
        ("rule", Self::Rule),
        ("method", Self::Method),
        ("metric", Self::Metric),
        ("experiment", Self::Experiment),
    ];

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|(text, _)| *text == word).map(|(_, keyword)| *keyword)
    }

    pub fn word(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: Word,
    pub annotation: Option<Annotation>,
    pub default: Option<Expr>,
}

#[derive(Debug, Clone)]
pub struct Annotation {
    pub span: Span,
    pub optional: bool,
    pub kind: AnnotationKind,
}

#[derive(Debug, Clone)]
pub enum AnnotationKind {
    Named(Word),
    List(Box<Annotation>),
    Record(Vec<(Word, Annotation)>),
}

#[derive(Debug, Clone)]
pub struct Group {
    pub name: Word,
    pub size: GroupSize<Expr>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone)]
pub enum GroupSize<E> {
    One,
    Count(E),
    PerShard,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub span: Span,
    pub kind: EntryKind,
}

#[derive(Debug, Clone)]
pub enum EntryKind {
    Let(Word, Option<Annotation>, Expr),
    Score(Box<Score>),
    Assert(Expr),
    Decide(Expr),
    Rows(Vec<Row>),
    Field(Word, Expr),
    Value(Expr),
}

#[derive(Debug, Clone)]
pub struct Score {
    pub item: Word,
    pub list: Expr,
    pub filter: Option<Expr>,
    pub answer: Option<Expr>,
    pub points: Expr,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub method: Expr,
    pub deal: Option<Expr>,
    pub name: Option<Word>,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    None,
    Bool(bool),
    Number(f64),
    Text(Text),
    Name(Word),
    Grouped(Box<Expr>),
    List(Vec<Expr>),
    Comprehension(Box<Expr>, Vec<Clause>),
    /// A pair without a name is a spread.
    Record(Vec<(Option<Word>, Expr)>),
    Field(Box<Expr>, Word),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    Lambda(Word, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Block(Vec<Entry>),
    On(Box<Expr>, Box<Expr>),
    /// A claim and its margin.
    Within(Box<Expr>, Box<Expr>),
    Ask(Box<Ask>),
    Repeat(Box<Repeat>),
}

#[derive(Debug, Clone)]
pub enum Clause {
    For(Word, Expr),
    If(Expr),
}

#[derive(Debug, Clone)]
pub struct Argument {
    pub name: Option<Word>,
    pub value: Expr,
}

#[derive(Debug, Clone)]
pub struct Ask {
    pub agents: Expr,
    pub prompt: Expr,
    pub seeing: Option<Expr>,
    pub through: Option<Expr>,
    pub in_turn: bool,
    pub using: Option<Expr>,
    pub kind: Option<Word>,
    pub is_told: bool,
}

#[derive(Debug, Clone)]
pub struct Repeat {
    pub times: Expr,
    pub from: Option<Expr>,
    pub history: Word,
    pub body: Expr,
    pub until: Option<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Fallback,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub const ALL: [(&str, Operator); 16] = [
        ("or", Self::Or),
        ("and", Self::And),
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<", Self::Less),
        ("<=", Self::AtMost),
        (">", Self::Greater),
        (">=", Self::AtLeast),
        ("in", Self::In),
        ("not in", Self::NotIn),
        ("??", Self::Fallback),
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        ("%", Self::Remainder),
    ];

    pub fn symbol(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    pub fn compares(self) -> bool {
        (Self::Equal as u8..=Self::NotIn as u8).contains(&(self as u8))
    }
}

/// A string literal's value.
#[derive(Debug, Clone)]
pub struct Text {
    pub value: Arc<str>,
    pub span: Span,
    /// For each line of the value: where it starts there, and where in the source.
    pub lines: Vec<(usize, usize)>,
}

impl Text {
    /// Where a part of the value was written, or the whole literal if escapes hide that.
    pub fn locate(&self, range: std::ops::Range<usize>) -> Span {
        let source = |offset: usize| {
            let (start, written) =
                self.lines[..self.lines.partition_point(|(start, _)| *start <= offset)].last()?;
            Some(written + offset - start)
        };
        // The template engine may point at one byte of a longer character.
        let (start, end) =
            (self.value.floor_char_boundary(range.start), self.value.ceil_char_boundary(range.end));
        match (source(start), source(end)) {
            (Some(start), Some(end)) if start <= end => Span::new(self.span.file, start, end),
            _ => self.span,
        }
    }
}
