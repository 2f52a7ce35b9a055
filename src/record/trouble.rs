//! Counts the replies and decisions that went wrong without failing their task.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Event, GraderVerdict, LostReply, Record, RecordedMessage};

/// Something that can go wrong, and what to do about it.
pub struct TroubleKind {
    pub name: &'static str,
    pub event: Event,
    pub remedy: &'static str,
}

pub const TROUBLE_KINDS: [TroubleKind; 7] = [
    TroubleKind {
        name: "unreadable",
        event: Event::Unreadable,
        remedy: "No answer could be read, so the reply has no vote. `cider explain` shows the \
                 replies. What helps is `repair: true`, `replies: \"json\"` or a stronger model.",
    },
    TroubleKind {
        name: "cut off",
        event: Event::CutOff,
        remedy: "The reply reached its token limit. Raise the model's `max_tokens`.",
    },
    TroubleKind {
        name: "refused",
        event: Event::Refused,
        remedy: "The model, or a content filter, declined to answer. Reword the prompt or the \
            role, or use another model.",
    },
    TroubleKind {
        name: "abstentions",
        event: Event::Abstained,
        remedy: "The method gave no answer, which counts as wrong. Fix any unreadable replies first.",
    },
    TroubleKind {
        name: "ties",
        event: Event::Tied,
        remedy: "The top answers had equal scores, so one was picked at random (seeded). More \
            agents, or a weighted rule such as `confidence_weighted`, make ties rarer.",
    },
    TroubleKind {
        name: "unreadable verdicts",
        event: Event::UnreadableVerdict,
        remedy: "The grader's reply could not be read, and the release that made this run kept the \
                 exact grade. `cider regrade` asks the grader again.",
    },
    TroubleKind {
        name: "tool errors",
        event: Event::ToolError,
        remedy: "A tool gave the model an error in place of a result; `cider explain` shows it. \
            If the error is in the tool, fix it and run again with `--allow-commands`.",
    },
];

/// Over the results that were decided.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TroubleCounts {
    pub results: usize,
    pub replies: usize,
    /// How often each kind of trouble occurred, and how many replies were repaired.
    events: BTreeMap<Event, usize>,
}

impl TroubleCounts {
    pub fn add_result(&mut self, record: &Record) {
        if record.decision().is_none() {
            return;
        }
        self.results += 1;
        self.replies += record.transcript().iter().filter(|message| !message.is_unasked).count();
        self.add_events(record.troubles());
    }

    pub fn add_reply(&mut self, message: &RecordedMessage) {
        self.replies += usize::from(!message.is_unasked);
        self.add_events(message.troubles());
    }

    fn add_events(&mut self, events: impl Iterator<Item = Event>) {
        for event in events {
            *self.events.entry(event).or_default() += 1;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.results += other.results;
        self.replies += other.replies;
        for (event, times) in &other.events {
            *self.events.entry(*event).or_default() += times;
        }
    }

    pub fn times(&self, event: Event) -> usize {
        self.events.get(&event).copied().unwrap_or(0)
    }

    /// Each kind that occurred, with its count.
    pub fn found(&self) -> impl Iterator<Item = (&'static TroubleKind, usize)> {
        let counted = TROUBLE_KINDS.iter().map(|kind| (kind, self.times(kind.event)));
        counted.filter(|(_, times)| *times > 0)
    }
}

impl RecordedMessage {
    /// What went wrong with its reply, and whether a follow-up mended that.
    pub fn troubles(&self) -> impl Iterator<Item = Event> {
        let lost = self.reading.lost;
        let candidates = [
            (Event::Unreadable, lost == Some(LostReply::Unreadable)),
            (Event::CutOff, self.reading.is_cut_off),
            (Event::Refused, lost == Some(LostReply::Refused)),
            (Event::Repaired, self.repair.is_some() && lost.is_none()),
        ];
        let tool_errors = self.tool_calls.iter().filter(|used| used.is_error());
        those_that_happened(candidates).chain(tool_errors.map(|_| Event::ToolError))
    }
}

impl Record {
    /// Those of its messages and of its decision, each as often as it occurred.
    pub fn troubles(&self) -> impl Iterator<Item = Event> {
        let of_decision = self.decision().into_iter().flat_map(|decision| {
            those_that_happened([
                (Event::Abstained, decision.answer.is_none() && !decision.is_of_a_game()),
                (Event::Tied, decision.is_tied),
                (
                    Event::UnreadableVerdict,
                    decision.grade.verdict == Some(GraderVerdict::Unreadable),
                ),
            ])
        });
        self.transcript().without_copies().flat_map(RecordedMessage::troubles).chain(of_decision)
    }
}

fn those_that_happened<const N: usize>(
    candidates: [(Event, bool); N],
) -> impl Iterator<Item = Event> {
    candidates.into_iter().filter(|(_, has_happened)| *has_happened).map(|(event, _)| event)
}
