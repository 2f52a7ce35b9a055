//! How methods went wrong: a taxonomy of their losses.

use super::results::Results;
use super::section;
use crate::language::plan::Study;
use crate::language::value::Message;
use crate::measure::Grading;
use crate::record::{Block, Section};
use crate::report::SweepTable;
use crate::run::Outcome;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Right,
    /// Failed, or without gold.
    Ungraded,
    Abstained,
    NeverFound,
    Abandoned,
    Outvoted,
    /// Which of those three it is depends on answers that the grader never saw.
    Unknown,
}

const LOSSES: [(&str, Ending); 5] = [
    ("never_found", Ending::NeverFound),
    ("abandoned", Ending::Abandoned),
    ("outvoted", Ending::Outvoted),
    ("abstained", Ending::Abstained),
    ("unknown", Ending::Unknown),
];

impl Ending {
    pub fn of(study: &Study, outcome: &Outcome) -> Self {
        let Some(decided) = outcome.decided() else { return Self::Ungraded };
        match decided.correct {
            None => Self::Ungraded,
            Some(true) => Self::Right,
            Some(false) if decided.decision.answer.is_none() => Self::Abstained,
            Some(false) => Self::of_a_wrong_answer(&Grading::of(study, outcome), outcome),
        }
    }

    fn of_a_wrong_answer(grading: &Grading, outcome: &Outcome) -> Self {
        let answers = || outcome.messages().iter().filter(|message| message.answer().is_some());
        let is_last = |own: &Message| {
            !answers().rev().any(|later| later.speaker == own.speaker && later.id > own.id)
        };
        let with = |grade| answers().filter(move |message| grading.message(message) == grade);
        let is_found = with(Some(true)).next().is_some();
        if with(Some(true)).any(|message| is_last(message)) {
            Self::Outvoted
        } else if with(None).any(|message| !is_found || is_last(message)) {
            Self::Unknown
        } else if is_found {
            Self::Abandoned
        } else {
            Self::NeverFound
        }
    }

    pub fn is_wrong(self) -> bool {
        !matches!(self, Self::Right | Self::Ungraded)
    }
}

pub fn taxonomy(results: &Results) -> Section {
    let has_grader = results.study.cells.iter().any(|cell| cell.grader.is_some());
    let kinds: Vec<_> =
        LOSSES.into_iter().filter(|(_, kind)| has_grader || *kind != Ending::Unknown).collect();
    let rows = |heading| {
        let titles = ["losses"].into_iter().chain(kinds.iter().map(|(title, _)| *title));
        SweepTable::new(results.study, heading, &["method", "loses_to"], titles)
    };
    let mut every = rows(("error_taxonomy", "The losses of each method to each other."));
    let mut worst = rows(("worst_losses", "Each method against the one that it loses to most."));
    for (cell, methods) in results.study.cells.iter().zip(&results.details.methods) {
        for (loser, lost) in cell.arms.iter().zip(methods) {
            let rivals = cell.arms.iter().zip(methods).filter(|(it, _)| it.name != loser.name);
            let losses = rivals.map(|(winner, won)| {
                let both = || lost.endings.iter().zip(&won.endings);
                let count = |kind| both().filter(|it| it == &(&kind, &Ending::Right)).count();
                let counts: Vec<usize> = kinds.iter().map(|(_, kind)| count(*kind)).collect();
                (&*winner.name, [&[counts.iter().sum()], &counts[..]].concat())
            });
            let losses: Vec<(_, Vec<usize>)> = losses.collect();
            let add = |rows: &mut SweepTable, (winner, counts): &(&str, Vec<usize>)| {
                rows.push(cell, [&*loser.name, winner], counts.iter().map(|it| (*it).into()));
            };
            losses.iter().for_each(|loss| add(&mut every, loss));
            let most = losses.iter().rev().max_by_key(|(_, counts)| counts[0]);
            most.into_iter().filter(|it| it.1[0] > 0).for_each(|loss| add(&mut worst, loss));
        }
    }
    let tables = Some([worst.table(), every.file()]).filter(|[worst, _]| !worst.rows.is_empty());
    let unknown = " Unknown: it depends on answers that the grader never saw.";
    let unknown = if has_grader { unknown } else { "" };
    section(
        "Where methods lose",
        &format!(
            "A loss is a result that one method got wrong and another right, on the same task and \
         seed. Never found: no agent gave the right answer. Abandoned: one did, but none ended on \
         it. Outvoted: one ended on it, and the rule chose another. Abstained: there was no answer.{unknown}"
        ),
        tables.into_iter().flatten().map(Block::Table).collect(),
    )
}
