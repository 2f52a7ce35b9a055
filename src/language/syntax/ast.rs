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
    pub parameters: Vec<ParsedParameter>,
    pub form: DeclarationForm,
}

impl Declaration {
    /// Stands for text that could not be parsed and may have declared anything.
    pub fn lost(span: Span) -> Self {
        let name = Word { text: "".into(), span };
        Self { name, span, doc: String::new(), parameters: Vec::new(), form: DeclarationForm::Lost }
    }
}

#[derive(Debug, Clone)]
pub enum DeclarationForm {
    Version(f64),
    /// The declaration's name is the module or the path.
    Import {
        is_file: bool,
        names: Vec<(Word, Option<Word>)>,
    },
    Constant {
        keyword: Keyword,
        annotation: Option<Annotation>,
        value: ParsedExpr,
    },
    Function(ParsedExpr),
    Panel(Vec<ParsedGroup>),
    Prompt {
        shape: Option<Annotation>,
        template: TextLiteral,
    },
    Topology(ParsedExpr),
    Fit {
        data: ParsedExpr,
        body: ParsedExpr,
    },
    Bodied(Keyword, Vec<BodyEntry>),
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
    Fit,
    Experiment,
}

impl Keyword {
    pub const ALL: [(&str, Keyword); 14] = [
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
        ("fit", Self::Fit),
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
pub struct ParsedParameter {
    pub name: Word,
    pub annotation: Option<Annotation>,
    pub default: Option<ParsedExpr>,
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
    /// As in `Count(1, 5)`.
    Bounded {
        name: Word,
        low: f64,
        high: f64,
    },
    /// As in `"cooperate" | "defect"`.
    Alternatives(Vec<Word>),
    List(Box<Annotation>),
    Record(Vec<(Word, Annotation)>),
}

#[derive(Debug, Clone)]
pub struct ParsedGroup {
    pub name: Word,
    pub size: GroupSize<ParsedExpr>,
    pub entries: Vec<BodyEntry>,
}

#[derive(Debug, Clone)]
pub enum GroupSize<E> {
    One,
    Count(E),
    PerShard,
}

#[derive(Debug, Clone)]
pub struct BodyEntry {
    pub span: Span,
    pub kind: BodyEntryKind,
}

#[derive(Debug, Clone)]
pub enum BodyEntryKind {
    Let(Word, Option<Annotation>, ParsedExpr),
    Score(Box<ParsedScore>),
    Assert(ParsedExpr),
    Decide(ParsedExpr),
    Rows(Vec<ParsedRow>),
    Field(Word, ParsedExpr),
    Value(ParsedExpr),
}

#[derive(Debug, Clone)]
pub struct ParsedScore {
    pub item: Word,
    pub list: ParsedExpr,
    pub filter: Option<ParsedExpr>,
    pub answer: Option<ParsedExpr>,
    pub points: ParsedExpr,
}

#[derive(Debug, Clone)]
pub struct ParsedRow {
    pub method: ParsedExpr,
    pub deal: Option<ParsedExpr>,
    pub name: Option<Word>,
}

#[derive(Debug, Clone)]
pub struct ParsedExpr {
    pub span: Span,
    pub kind: ParsedExprKind,
}

#[derive(Debug, Clone)]
pub enum ParsedExprKind {
    None,
    Bool(bool),
    Number(f64),
    Text(TextLiteral),
    Name(Word),
    Grouped(Box<ParsedExpr>),
    List(Vec<ParsedExpr>),
    Comprehension(Box<ParsedExpr>, Vec<ParsedClause>),
    /// A pair without a name is a spread.
    Record(Vec<(Option<Word>, ParsedExpr)>),
    Field(Box<ParsedExpr>, Word),
    Index(Box<ParsedExpr>, Box<ParsedExpr>),
    Call(Box<ParsedExpr>, Vec<ParsedArgument>),
    Lambda(Word, Box<ParsedExpr>),
    Not(Box<ParsedExpr>),
    Negate(Box<ParsedExpr>),
    Binary(Operator, Box<ParsedExpr>, Box<ParsedExpr>),
    If(Box<ParsedExpr>, Box<ParsedExpr>, Box<ParsedExpr>),
    Block(Vec<BodyEntry>),
    On(Box<ParsedExpr>, Box<ParsedExpr>),
    /// A method, and an exposure around it.
    Through(Box<ParsedExpr>, Box<ParsedExpr>),
    /// A claim and its margin.
    Within(Box<ParsedExpr>, Box<ParsedExpr>),
    Ask(Box<ParsedAsk>),
    Repeat(Box<ParsedRepeat>),
}

#[derive(Debug, Clone)]
pub enum ParsedClause {
    For(Word, ParsedExpr),
    If(ParsedExpr),
}

#[derive(Debug, Clone)]
pub struct ParsedArgument {
    pub name: Option<Word>,
    pub value: ParsedExpr,
}

#[derive(Debug, Clone)]
pub struct ParsedAsk {
    pub agents: ParsedExpr,
    pub prompt: ParsedExpr,
    pub seeing: Option<ParsedExpr>,
    pub knowing: Option<ParsedExpr>,
    pub through: Option<ParsedExpr>,
    pub in_turn: bool,
    pub using: Option<ParsedExpr>,
    pub kind: Option<Word>,
    pub is_told: bool,
}

#[derive(Debug, Clone)]
pub struct ParsedRepeat {
    pub times: ParsedExpr,
    pub from: Option<ParsedExpr>,
    pub carrying: Option<ParsedExpr>,
    /// The name after `as`.
    pub state: Word,
    pub body: ParsedExpr,
    pub until: Option<ParsedExpr>,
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
pub struct TextLiteral {
    pub value: Arc<str>,
    pub span: Span,
    /// For each line of the value: where it starts there, and where in the source.
    pub lines: Vec<(usize, usize)>,
}

impl TextLiteral {
    /// Where a part of the value was written, or the whole literal if escapes hide that.
    pub fn locate(&self, range: std::ops::Range<usize>) -> Span {
        let source = |offset: usize| {
            let (start, written) =
                self.lines[..self.lines.partition_point(|(start, _)| *start <= offset)].last()?;
            Some(written + offset - start)
        };
        // The template engine may point at one byte of a longer character.
        let start = self.value.floor_char_boundary(range.start);
        let end = self.value.ceil_char_boundary(range.end);
        match (source(start), source(end)) {
            (Some(start), Some(end)) if start <= end => Span::new(self.span.file, start, end),
            _ => self.span,
        }
    }
}
