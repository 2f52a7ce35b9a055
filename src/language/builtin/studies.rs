//! The constructors of analyses.

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing};
use crate::language::value::SettingKind;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "counterfactual(unrelated?: Bool) -> Analysis",
        doc: "Asks each exposed agent again, with the exposure removed and with it kept, to measure how much agreement \
         the exposure caused. `unrelated: true` also asks with rationales from another task.",
        example: "analyses: [counterfactual(unrelated: true)]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "equal_cost(samples?: Count) -> Analysis",
        doc: "Draws `samples` (16) private answers for each task, cycling through the experiment's agents, and compares each \
         method with a plain vote that spends the same tokens.",
        example: "analyses: [equal_cost(samples: 16)]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "lift(rows?: [Text]) -> Analysis",
        doc: "Each method's accuracy minus that of a plain majority of its own private round, with no further call.",
        example: "analyses: [lift(rows: [council])]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "shapley(rows?: [Text], orders?: Count) -> Analysis",
        doc: "Each agent's contribution to the accuracy of a plurality of private answers, with no further call. It \
         is exact for up to six agents, and samples `orders` (512) above that.",
        example: "analyses: [shapley(rows: [council])]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "aipw(treated: Text, control: Text, metric?: Text) -> Analysis",
        doc: "The doubly robust estimate of what the row `treated` gains over the row `control`, with each dataset \
         as a stratum. `metric` names one of the experiment's metrics that is a plain mean (`\"accuracy\"`).",
        example: "analyses: [aipw(council, majority_vote)]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "icg(isolated?: Text, centralized?: Text, floor?: Text, ceiling?: Text, ablation?: [Text]) \
         -> Analysis",
        doc: "Relates each task's communication gap to what the row `centralized` gains over the row \
         `isolated` (`local`). Every other row is a protocol, whose recovery runs from `floor` \
         (`single_local`) to `ceiling` (`full_sharing`); without such rows, from the first two. \
         `ablation` lists rows to compare with the first of them. Rows that are dealt a `board` make \
         the bottleneck table.",
        example: "analyses: [icg(isolated: alone, ablation: [relay, relay_random])]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "decorrelation(rows?: [Text], min_answers?: Count, humble_below?: Probability, \
         min_gap?: Probability) -> Analysis",
        doc: "Compares the agents' private answers, with no further call: their distances, whether those \
         tagged with one `lab:` or `bloc:` are closer, how often all are wrong, and their styles of \
         confidence. It takes one row for each roster, or those in `rows`. A style needs `min_answers` \
         (5); it is humble if confidence when right is under `humble_below` (0.7), and assertive if \
         confidence when wrong is within `min_gap` (0.1) of that.",
        example: "analyses: [decorrelation(rows: [majority_vote])]",
        implementation: Implementation::Direct(analysis),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
];

fn analysis(arguments: &CallArguments) -> CallResult {
    Ok(arguments.setting(SettingKind::Analysis))
}
