//! Counts the replies and decisions that went wrong without failing their task.

use std::sync::{Mutex, PoisonError};

use super::Outcome;
use crate::data::ReplyReader;
use crate::language::eval::{Question, is_tied};
use crate::language::plan::Study;
use crate::models::repair;

/// What can go wrong, and what to do about it.
pub struct Trouble {
    pub name: &'static str,
    pub remedy: &'static str,
}

pub const TROUBLES: [Trouble; 6] = [
    Trouble {
        name: "unreadable",
        remedy: "No answer could be read, so the reply has no vote. Give the model `repair: true` \
                 or `replies: \"json\"`; `cider explain` shows the replies.",
    },
    Trouble {
        name: "cut off",
        remedy: "The reply ran into its limit. Raise the model's `max_tokens`.",
    },
    Trouble {
        name: "refused",
        remedy: "The model, or a filter, declined. Reword the prompt or the role, or use another model.",
    },
    Trouble {
        name: "abstentions",
        remedy: "The method gave no answer, which counts as wrong. Mend any unreadable replies first.",
    },
    Trouble {
        name: "ties",
        remedy: "The answer scored first won, which favours the first agents. Use an odd number of \
                 agents, or a rule with weights such as `confidence_weighted`.",
    },
    Trouble {
        name: "unreadable verdicts",
        remedy: "The grader's reply could not be read, so exact grading stands. Raise its \
                 `max_tokens`, or use another grader.",
    },
];

#[derive(Clone, Copy, Default)]
pub struct Troubles {
    pub replies: usize,
    pub repaired: usize,
    pub results: usize,
    /// In the order of [`TROUBLES`].
    pub counts: [usize; TROUBLES.len()],
}

impl Troubles {
    pub fn of(outcome: &Outcome) -> Self {
        let (Some(decided), Some(deliberation)) = (outcome.decided(), &outcome.deliberation) else {
            return Self::default();
        };
        let abstained = decided.decision.answer.is_none().into();
        let (tied, ungraded) =
            (is_tied(&decided.decision).into(), (decided.verdict == Some(None)).into());
        let counts = [0, 0, 0, abstained, tied, ungraded];
        let mut troubles = Self { results: 1, counts, ..Self::default() };
        for question in &deliberation.transcript.questions {
            troubles.add(Self::of_reply(question, &outcome.reader));
        }
        troubles
    }

    pub fn of_reply(question: &Question, reader: &ReplyReader) -> Self {
        let Some(content) = question.message.content.get() else { return Self::default() };
        let is_lost =
            if question.wants_an_answer() { content.answer.is_none() } else { !content.valid };
        let is_refusal = is_lost && repair::is_refusal(content, reader);
        // A reply of one token is wanted for its probabilities.
        let is_cut_off = content.finish == "length" && question.request.logprobs.is_none();
        Self {
            replies: 1,
            repaired: usize::from(content.repair.is_some() && !is_lost),
            results: 0,
            counts: [
                (is_lost && !is_refusal).into(),
                is_cut_off.into(),
                is_refusal.into(),
                0,
                0,
                0,
            ],
        }
    }

    pub fn add(&mut self, other: Self) {
        self.replies += other.replies;
        self.repaired += other.repaired;
        self.results += other.results;
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
    }

    /// Each kind that occurred, with its count.
    pub fn found(&self) -> impl Iterator<Item = (&'static Trouble, usize)> {
        TROUBLES.iter().zip(self.counts).filter(|(_, count)| *count > 0)
    }
}

/// The troubles so far of each method, over all cells.
#[derive(Default)]
pub struct TroubleWatch(Mutex<Vec<Troubles>>);

impl TroubleWatch {
    pub fn add(&self, outcome: &Outcome) {
        let (troubles, arm) = (Troubles::of(outcome), outcome.trial.arm);
        if troubles.found().next().is_some() {
            let mut methods = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let known = methods.len();
            methods.resize(known.max(arm + 1), Troubles::default());
            methods[arm].add(troubles);
        }
    }

    /// A line for each method that has had any, and one for the remedy of the gravest.
    pub fn lines(&self, study: &Study) -> Vec<String> {
        let methods = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let arms = study.cells.iter().take(1).flat_map(|cell| &cell.arms);
        let (mut lines, mut all) = (Vec::new(), Troubles::default());
        for (arm, troubles) in arms.zip(methods) {
            let found = troubles.found().map(|(kind, count)| format!("{} {count}", kind.name));
            let found = found.collect::<Vec<_>>().join(", ");
            lines.extend((!found.is_empty()).then(|| format!("{}: {found}", arm.name)));
            all.add(troubles);
        }
        // Replies that are cut off are mostly unreadable too, and the limit is the cause.
        let gravest = all.found().find(|(kind, _)| kind.name == "cut off").or(all.found().next());
        lines.extend(gravest.map(|(kind, _)| format!("{}: {}", kind.name, kind.remedy)));
        lines
    }
}
