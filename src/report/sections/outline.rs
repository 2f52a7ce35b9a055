//! What happened in a result, in a few bytes: enough to list it and to filter by.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::mistakes::Ending;
use crate::language::plan::Study;
use crate::language::value::Message;
use crate::measure::Grading;
use crate::record::Trial;
use crate::report::document::shortened;
use crate::run::{Outcome, Troubles};

const PREDICTION_CHARS: usize = 60;
const COURSE_MARKS: usize = 48;

/// The names are stored in a run's index, and stand in links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Right,
    Wrong,
    Failed,
    RightToWrong,
    WrongToRight,
    Outvoted,
    Abandoned,
    NeverFound,
    Abstained,
    Tied,
    Unreadable,
    CutOff,
    Refused,
    UnreadableVerdict,
    Repaired,
    UsedTools,
}

/// In the order of `TROUBLES`.
const TROUBLE_EVENTS: [Event; crate::run::TROUBLES.len()] = [
    Event::Unreadable,
    Event::CutOff,
    Event::Refused,
    Event::Abstained,
    Event::Tied,
    Event::UnreadableVerdict,
];

impl Event {
    pub(super) fn among(troubles: Troubles) -> impl Iterator<Item = Self> {
        let counted = TROUBLE_EVENTS.into_iter().zip(troubles.counts);
        let counted = counted.chain([(Self::Repaired, troubles.repaired)]);
        counted.filter(|(_, count)| *count > 0).map(|(event, _)| event)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    pub trial: Trial,
    pub prediction: Option<String>,
    pub happened: Vec<Event>,
    /// The first answers, a word for each round: `+` right, `-` wrong, `?` none, `.` not graded.
    pub course: String,
}

/// How one message's answer fared.
#[derive(Clone, Copy)]
pub struct Mark {
    pub correct: Option<bool>,
    /// Against its agent's last answer of an earlier round.
    pub change: Option<Event>,
}

impl Outline {
    pub fn of(study: &Study, outcome: &Outcome) -> Self {
        let (decided, messages) = (outcome.decided(), outcome.messages());
        let (marks, troubles) = (marks(study, outcome), Troubles::of(outcome));
        let mut happened: Vec<_> = marks.iter().filter_map(|mark| mark.change).collect();
        happened.extend(match Ending::of(study, outcome) {
            Ending::Right => &[Event::Right][..],
            Ending::Ungraded if decided.is_none() => &[Event::Failed],
            Ending::Ungraded => &[],
            Ending::Abstained | Ending::Unknown => &[Event::Wrong],
            Ending::NeverFound => &[Event::Wrong, Event::NeverFound],
            Ending::Abandoned => &[Event::Wrong, Event::Abandoned],
            Ending::Outvoted => &[Event::Wrong, Event::Outvoted],
        });
        happened.extend(Event::among(troubles));
        let mut content = messages.iter().filter_map(|message| message.content.get());
        happened.extend(
            content.any(|content| !content.tool_calls.is_empty()).then_some(Event::UsedTools),
        );
        happened.sort();
        happened.dedup();
        let answer = decided.and_then(|decided| decided.decision.answer.as_ref());
        Self {
            trial: outcome.trial,
            prediction: answer.map(|answer| shortened(answer, PREDICTION_CHARS)),
            happened,
            course: course(messages, &marks),
        }
    }

    pub fn has(&self, event: Event) -> bool {
        self.happened.contains(&event)
    }
}

/// One for each message.
pub fn marks(study: &Study, outcome: &Outcome) -> Vec<Mark> {
    let (messages, mut marks) = (outcome.messages(), Vec::<Mark>::new());
    let grading = Grading::of(study, outcome);
    let mut answers_by_speaker: Vec<Vec<&Arc<Message>>> = Vec::new();
    for message in messages {
        let correct = grading.answer_in(message);
        let mut change = None;
        if message.is_answer() && message.answer().is_some() && message.parent.is_none() {
            let speakers = answers_by_speaker.len().max(message.speaker + 1);
            answers_by_speaker.resize(speakers, Vec::new());
            let own = &mut answers_by_speaker[message.speaker];
            let may_be_earlier = if message.round == 0 { &[] } else { &own[..] };
            let earlier = may_be_earlier.iter().rfind(|earlier| earlier.round < message.round);
            change = match (earlier.and_then(|earlier| marks[earlier.id].correct), correct) {
                (Some(true), Some(false)) => Some(Event::RightToWrong),
                (Some(false), Some(true)) => Some(Event::WrongToRight),
                _ => None,
            };
            own.push(message);
        }
        marks.push(Mark { correct, change });
    }
    marks
}

fn course(messages: &[Arc<Message>], marks: &[Mark]) -> String {
    let mut answers: Vec<_> = messages.iter().filter(|message| message.is_answer()).collect();
    answers.sort_by_key(|message| message.round);
    let (mut course, mut round) = (String::new(), None);
    for message in answers.iter().take(COURSE_MARKS) {
        if round.replace(message.round).is_some_and(|last| last != message.round) {
            course.push(' ');
        }
        course.push(match marks[message.id].correct {
            Some(true) => '+',
            Some(false) => '-',
            None if message.answer().is_none() => '?',
            None => '.',
        });
    }
    course.extend((answers.len() > COURSE_MARKS).then_some('…'));
    course
}
