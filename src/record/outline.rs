//! A result in a few bytes: enough to list it, to filter by, and to compare methods on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{Record, RecordedMessage, Trial, is_default, params_label};
use crate::diagnostic::shortened;

const PREDICTION_CHARS: usize = 60;
const SCAN_TEXT_BYTES: usize = 100;
const COURSE_MARKS: usize = 48;

/// Something that happened in a result. The names are stored in a run's index, and stand in links.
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
    ToolError,
}

/// How a wrong result came about.
#[derive(Clone, Copy, PartialEq)]
pub enum LossKind {
    /// No agent gave the right answer.
    NeverFound,
    /// One did, but none ended on it.
    Abandoned,
    /// One ended on it, and the rule chose another.
    Outvoted,
    Abstained,
    /// Which of the first three it is depends on answers that the grader never saw.
    Unknown,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub trial: Trial,
    /// The answer, or the outcome of a game. Shortened.
    pub prediction: Option<String>,
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_imputed: bool,
    pub calls: u64,
    pub usd: Option<f64>,
    pub happened: Vec<Event>,
    /// The first answers, a word for each round: `+` right, `-` wrong, `?` none, `.` not graded.
    pub course: String,
    /// The flags, numbers and short texts that its scans gave, by `SCAN.FIELD`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub scans: Map<String, Json>,
    /// [`Record::summary`], if the whole record is long. It spares a reader the transcript.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<Box<Record>>,
}

impl Outline {
    pub fn of(record: &Record) -> Self {
        let decision = record.decision();
        let answer = decision.and_then(|decision| decision.answer.as_ref());
        let outcome = decision.and_then(|decision| decision.outcome.as_ref());
        let prediction = answer.map(|answer| answer.to_string()).or(outcome.map(params_label));
        let answering = decision.filter(|decision| !decision.is_of_a_game());
        let cost = record.cost.unwrap_or_default();
        Self {
            trial: record.trial,
            prediction: prediction.map(|text| shortened(&text, PREDICTION_CHARS)),
            confidence: answering.map(|decision| decision.confidence),
            is_imputed: decision.is_some_and(|decision| decision.is_imputed),
            calls: cost.calls,
            usd: cost.usd,
            happened: events(record),
            course: course(&record.messages),
            scans: short_scan_values(record),
            summary: None,
        }
    }

    pub fn has(&self, event: Event) -> bool {
        self.happened.contains(&event)
    }

    /// `None` if it failed, or has no grade.
    pub fn correct(&self) -> Option<bool> {
        let is_graded = self.has(Event::Right) || self.has(Event::Wrong);
        is_graded.then(|| self.has(Event::Right))
    }

    /// `None` unless it is wrong.
    pub fn loss_kind(&self) -> Option<LossKind> {
        if !self.has(Event::Wrong) {
            return None;
        }
        let kinds = [
            (Event::Abstained, LossKind::Abstained),
            (Event::NeverFound, LossKind::NeverFound),
            (Event::Abandoned, LossKind::Abandoned),
            (Event::Outvoted, LossKind::Outvoted),
        ];
        let known = kinds.into_iter().find(|(event, _)| self.has(*event));
        Some(known.map_or(LossKind::Unknown, |(_, kind)| kind))
    }
}

fn short_scan_values(record: &Record) -> Map<String, Json> {
    let mut values = Map::new();
    for (scan, fields) in &record.scans {
        for (field, value) in fields.as_object().into_iter().flatten() {
            let is_short_text = value.as_str().is_some_and(|text| text.len() <= SCAN_TEXT_BYTES);
            if value.is_boolean() || value.is_number() || is_short_text {
                values.insert(format!("{scan}.{field}"), value.clone());
            }
        }
    }
    values
}

fn events(record: &Record) -> Vec<Event> {
    let mut events: Vec<_> = changes_of_grade(&record.messages).into_iter().flatten().collect();
    match (record.decision(), record.correct()) {
        (None, _) => events.push(Event::Failed),
        (Some(_), None) => {}
        (Some(_), Some(true)) => events.push(Event::Right),
        (Some(decision), Some(false)) => {
            events.push(Event::Wrong);
            if decision.answer.is_some() {
                events.extend(fate_of_the_right_answer(&record.messages));
            }
        }
    }
    events.extend(record.troubles());
    if record.messages.iter().any(|message| !message.tool_calls.is_empty()) {
        events.push(Event::UsedTools);
    }
    events.sort();
    events.dedup();
    events
}

/// In a wrong result. `None` if that depends on answers that have no grade.
fn fate_of_the_right_answer(messages: &[RecordedMessage]) -> Option<Event> {
    let answers: Vec<_> = messages.iter().filter(|message| message.answer().is_some()).collect();
    let mut last_grades = BTreeMap::new();
    for message in &answers {
        last_grades.insert(message.speaker, message.correct);
    }
    let ended_on = |grade| last_grades.values().any(|last| *last == grade);
    let gave = |grade| answers.iter().any(|message| message.correct == grade);
    if ended_on(Some(true)) {
        Some(Event::Outvoted)
    } else if gave(Some(true)) {
        (!ended_on(None)).then_some(Event::Abandoned)
    } else {
        (!gave(None)).then_some(Event::NeverFound)
    }
}

/// For each message, how its grade differs from that of its agent's last answer of an earlier round.
pub fn changes_of_grade(messages: &[RecordedMessage]) -> Vec<Option<Event>> {
    let mut answers_by_speaker = BTreeMap::<usize, Vec<&RecordedMessage>>::new();
    let mut changes = vec![None; messages.len()];
    for (message, change) in messages.iter().zip(&mut changes) {
        if !message.is_answer() || message.answer().is_none() || message.parent.is_some() {
            continue;
        }
        let own_answers = answers_by_speaker.entry(message.speaker).or_default();
        if message.round > 0 {
            let earlier = own_answers.iter().rfind(|earlier| earlier.round < message.round);
            *change = match (earlier.and_then(|earlier| earlier.correct), message.correct) {
                (Some(true), Some(false)) => Some(Event::RightToWrong),
                (Some(false), Some(true)) => Some(Event::WrongToRight),
                _ => None,
            };
        }
        own_answers.push(message);
    }
    changes
}

fn course(messages: &[RecordedMessage]) -> String {
    let mut answers: Vec<_> = messages.iter().filter(|message| message.is_answer()).collect();
    answers.sort_by_key(|message| message.round);
    let mut course = String::new();
    let mut last_round = None;
    for message in answers.iter().take(COURSE_MARKS) {
        if last_round.is_some_and(|round| round != message.round) {
            course.push(' ');
        }
        last_round = Some(message.round);
        course.push(match message.correct {
            _ if message.answer().is_none() => '?',
            Some(true) => '+',
            Some(false) => '-',
            None => '.',
        });
    }
    if answers.len() > COURSE_MARKS {
        course.push('…');
    }
    course
}
