//! Functions on numbers.

use super::{
    Aggregate, Bounding, CallArguments, CallResult, Definition, Feature, Implementation, Typing,
};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "sum(numbers: [Number]) -> Number",
        doc: "The total; 0 for an empty list.",
        example: "sum([1, 2, true]) == 4",
        implementation: Implementation::Direct(|arguments| arguments.finite(total(arguments)?)),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::Aggregates(Aggregate::Sum)],
    },
    Definition {
        signature: "mean(numbers: [Number]) -> Number",
        doc: "The average. An empty list is an error.",
        example: "mean([1, 2]) == 1.5",
        implementation: Implementation::Direct(mean),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::Aggregates(Aggregate::Mean)],
    },
    Definition {
        signature: "abs(x: Number) -> Number",
        doc: "`x` without its sign.",
        example: "abs(-2) == 2",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(arguments.number(0)?.abs())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "floor(x: Number) -> Number",
        doc: "Rounds down.",
        example: "floor(-1.5) == -2",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(arguments.number(0)?.floor())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::Rounded,
        features: &[],
    },
    Definition {
        signature: "ceil(x: Number) -> Number",
        doc: "Rounds up.",
        example: "ceil(1.2) == 2",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(arguments.number(0)?.ceil())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::Rounded,
        features: &[],
    },
    Definition {
        signature: "round(x: Number, digits?: Count) -> Number",
        doc: "Rounds to `digits` decimals, 0 by default. Halves go away from zero.",
        example: "round(0.256, 2) == 0.26",
        implementation: Implementation::Direct(|arguments| {
            let scale = 10f64.powf(arguments.at(1).as_number().unwrap_or(0.0));
            arguments.finite((arguments.number(0)? * scale).round() / scale)
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::Rounded,
        features: &[Feature::CallableDespiteLocal],
    },
    Definition {
        signature: "clamp(x: Number, low: Number, high: Number) -> Number",
        doc: "`x`, moved into the range.",
        example: "clamp(7, 0, 1) == 1",
        implementation: Implementation::Direct(|arguments| {
            arguments
                .finite(arguments.number(0)?.max(arguments.number(1)?).min(arguments.number(2)?))
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::AtMostLastArgument,
        features: &[],
    },
    Definition {
        signature: "sqrt(x: Number) -> Number",
        doc: "The square root.",
        example: "sqrt(9) == 3",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(arguments.number(0)?.sqrt())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "exp(x: Number) -> Number",
        doc: "e to the power `x`.",
        example: "exp(0) == 1",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(libm::exp(arguments.number(0)?))
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "ln(x: Number) -> Number",
        doc: "The natural logarithm.",
        example: "ln(1) == 0",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(libm::log(arguments.number(0)?))
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "pow(base: Number, exponent: Number) -> Number",
        doc: "`base` to the power `exponent`.",
        example: "pow(2, 3) == 8",
        implementation: Implementation::Direct(|arguments| {
            arguments.finite(libm::pow(arguments.number(0)?, arguments.number(1)?))
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
];

fn total(arguments: &CallArguments) -> Result<f64, String> {
    arguments.list(0)?.iter().try_fold(0.0, |total, item| Ok(total + arguments.number_in(item)?))
}

fn mean(arguments: &CallArguments) -> CallResult {
    match arguments.list(0)?.len() {
        0 => Err(arguments.empty_list_error()),
        length => arguments.finite(total(arguments)? / length as f64),
    }
}
