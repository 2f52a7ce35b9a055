//! The rules that a built-in declares about itself. They are data: the checker interprets
//! [`Typing`], the planner [`Bounding`] and the evaluator [`Implementation`], and none of them asks for a
//! built-in's name.

use super::{CallArguments, CallResult};

/// How the evaluator computes a call.
#[derive(Clone, Copy)]
pub enum Implementation {
    /// From the arguments alone. The checker and the planner may run it too, if they know them all.
    Direct(fn(&CallArguments) -> CallResult),
    Contextual(Contextual),
}

/// An operation that needs the task, the transcript or a file, which only the evaluator has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contextual {
    Correct,
    Decision,
    Disclose,
    Figure,
    HigherIsBetter,
    Independent,
    Json,
    Outcome,
    Random,
    Shuffle,
    Split,
    Trial,
    Verbatim,
}

/// What the checker requires and concludes, beyond the types in the signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// Nothing more. A `T` in the result is the element type of the first argument.
    FromSignature,
    /// The argument is a list or a text.
    Length,
    /// The argument is something that JSON could hold.
    PlainData,
    /// The keys in the second argument, or else the elements, are numbers or texts.
    Ordered,
    /// The result holds the elements of the inner lists.
    Flatten,
    /// The result is the start of a list, so a prompt that takes it reads less than its record shows.
    Prefix,
    /// The result holds only the answers among the given messages, so they may not all be notes.
    AnswersOnly,
    /// No argument may depend on a reply. If all are constant the call is made, to refuse bad ones early.
    Constructor,
    /// A constructor whose first argument names files with gold, and whose `show` names metadata.
    Dataset,
    /// It may be called only where there is a task.
    NeedsTask,
    /// It may be called only after the decision.
    NeedsGold,
    /// The result depends on replies. After `assert`, the checker must prove it.
    Independence,
    /// The result is a decision with no notes and no messages.
    Decision,
    /// The result is a decision that holds the given record of plain data.
    Outcome,
    /// It makes messages that no reply has a part in.
    Disclosure,
    /// It makes messages from a list field of the given ones.
    Parts,
    /// The result has the type of the file that its constant path names.
    JsonFile,
    /// It runs the given method, which only a fit may do.
    Trial,
    /// It gives what the given metric does, a number or a series. Only a fit may call it.
    Figure,
    /// The given metric must say which way is better.
    Direction,
}

/// What the planner can tell of the result when it knows only bounds on the arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bounding {
    /// A `T` is an element of the first argument, and a `[T]` is no longer than it. Any other
    /// result is unknown.
    FromSignature,
    /// The result sets a price, so the method has no bound unless every argument is known.
    NeedsKnownArguments,
    /// The length of the first argument.
    Length,
    /// At most the first argument, rounded up.
    Rounded,
    AtMostLastArgument,
    AtMostOne,
    /// An element of the first argument. Of a list that is written out, it is at most each element.
    Minimum,
    /// The whole numbers between two ends.
    Range,
    /// No longer than the first argument, nor than the second says.
    Prefix,
    /// Just as long as the first argument.
    Reordered,
    /// As [`Self::Reordered`], in an order that follows from the task and the seed.
    Shuffled,
    /// As long as the second argument says.
    Cycle,
    /// As long as all the inner lists together.
    Flatten,
    /// At most one message for each author.
    OnePerAuthor,
    /// A decision with at most one candidate.
    Decision,
    /// A new message for each unit of evidence that the given agents hold.
    Disclosure,
    /// For each given message, as many new ones as the last argument says.
    Parts,
    /// The content of the file, which the checker has read.
    JsonFile,
    /// A result for each given task, at the cost of the dearest method that may be given.
    Trial,
}

/// What sets a built-in apart when a call of it is compiled or evaluated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// `f(a, b)` stands for `f([a, b])`.
    GathersArguments,
    /// The language provides a local of the same name in some places. A call still means the built-in.
    CallableDespiteLocal,
    /// Over a metric's `values`, it can be computed from one term for each group of values.
    Aggregates(Aggregate),
    /// It looks at no element of a list but those that it gives, so a long list costs it no steps.
    SkipsElements,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Length,
    Mean,
    Distinct,
}
