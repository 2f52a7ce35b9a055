//! Functions for a `fit`.

use super::{Bounding, CallArguments, CallResult, Contextual, Definition, Implementation, Typing};
use crate::language::value::Value;
use crate::stats;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "trial(method: Method, agents: [Agent], tasks: [Task]) -> [Result]",
        doc: "Runs a method on some tasks of a `fit`, and gives each result as a metric sees it. \
             Only a fit may call it.",
        example: "trial(majority_vote, panel, take(tasks, 20))",
        implementation: Implementation::Contextual(Contextual::Trial),
        typing: Typing::Trial,
        bounding: Bounding::Trial,
        features: &[],
    },
    Definition {
        signature: "figure(metric: Metric, results: [Result]) -> Number",
        doc: "The value of a metric over the results of a `trial`. If the metric is a series, the \
             value is a list. It is an error if no result has a value. Only a fit may call it.",
        example: "figure(accuracy, trial(majority_vote, panel, tasks))",
        implementation: Implementation::Contextual(Contextual::Figure),
        typing: Typing::Figure,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "higher_is_better(metric: Metric) -> Bool",
        doc: "Whether a metric says `better: higher`. It is an error if the metric has no `better`.",
        example: "higher_is_better(accuracy)",
        implementation: Implementation::Contextual(Contextual::HigherIsBetter),
        typing: Typing::Direction,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "isotonic(points: [{x: Number, y: Number}]) -> [{x: Number, y: Number}]",
        doc: "Isotonic regression: the rising step function that is nearest to the points. It is \
             given as the first point of each step.",
        example: "isotonic([{ x: 1, y: 1 }, { x: 2, y: 0 }, { x: 3, y: 1 }]) == [{ x: 1, y: 0.5 }, { x: 3, y: 1 }]",
        implementation: Implementation::Direct(isotonic),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
];

fn isotonic(arguments: &CallArguments) -> CallResult {
    let mut points = Vec::new();
    for point in arguments.list(0)?.iter() {
        let coordinate = |name| arguments.number_in(point.get(name).unwrap_or(&Value::None));
        points.push((coordinate("x")?, coordinate("y")?));
    }
    let steps = stats::isotonic(&points);
    Ok(steps.into_iter().map(|(x, y)| Value::record([("x", x.into()), ("y", y.into())])).collect())
}
