//! How answers are written and compared. `load` sets that for a file, and a row's own cells for it.

use super::benchmark::is_maths;
use super::cell::{Cells, wrong_type};
use super::decimal::DecimalMark;
use crate::answer::OpenAnswers;
use crate::diagnostic::{ErrorMessage, one_of};

/// What `answers` may say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answers {
    /// For the tasks without choices.
    Open(OpenAnswers),
    /// For the tasks with choices.
    Several,
}

impl Answers {
    pub fn names() -> impl Iterator<Item = &'static str> {
        OpenAnswers::NAMES.into_iter().chain(["several"])
    }

    fn named(name: &str) -> Option<Self> {
        if name == "several" {
            Some(Self::Several)
        } else {
            OpenAnswers::named(name).map(Self::Open)
        }
    }
}

/// How a dataset's open answers are compared, if nothing else says.
pub fn default_answers(dataset: &str) -> OpenAnswers {
    if is_maths(dataset) { OpenAnswers::Math } else { OpenAnswers::Auto }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AnswerSettings {
    answers: Option<Answers>,
    pub tolerance: Option<f64>,
    pub decimal: Option<DecimalMark>,
}

impl AnswerSettings {
    /// From the arguments of `load`, or from flags.
    pub fn new(
        answers: Option<&str>,
        tolerance: Option<f64>,
        decimal: Option<&str>,
    ) -> Result<Self, ErrorMessage> {
        let kind = |name| {
            Answers::named(name).ok_or_else(|| {
                ErrorMessage::new(format!("there are no answers of the kind `{name}`"))
                    .help(one_of(name, Answers::names()))
            })
        };
        let mark = |name| {
            DecimalMark::named(name).ok_or_else(|| {
                ErrorMessage::new(format!("`{name}` is not a decimal mark"))
                    .help(r#"write `","` for answers such as `2,5`, or `"."` for `2.5`"#)
            })
        };
        Ok(Self {
            answers: answers.map(kind).transpose()?,
            tolerance: tolerance.map(checked_tolerance).transpose()?,
            decimal: decimal.map(mark).transpose()?,
        })
    }

    /// Takes a row's own settings out of its cells. An `answers` or a `decimal` that names no
    /// setting is some other column.
    pub fn of_row(cells: &mut Cells) -> Result<Self, ErrorMessage> {
        let text = |name: &str| cells.0.get(name)?.as_str().map(str::trim);
        let answers = text("answers").and_then(Answers::named);
        let decimal = text("decimal").and_then(DecimalMark::named);
        if answers.is_some() {
            cells.take("answers");
        }
        if decimal.is_some() {
            cells.take("decimal");
        }
        let tolerance = cells.take("tolerance").map(|value| {
            // Below 1, a comma can only be a decimal mark.
            let number =
                value.as_f64().or_else(|| value.as_str()?.trim().replace(',', ".").parse().ok());
            let not_a_number = || wrong_type("tolerance", "a number", &value).help(TOLERANCE_HELP);
            checked_tolerance(number.ok_or_else(not_a_number)?)
        });
        Ok(Self { answers, tolerance: tolerance.transpose()?, decimal })
    }

    pub fn open_answers(&self) -> Option<OpenAnswers> {
        match self.answers {
            Some(Answers::Open(answers)) => Some(answers),
            _ => None,
        }
    }

    pub fn allows_several(&self) -> bool {
        self.answers == Some(Answers::Several)
    }
}

const TOLERANCE_HELP: &str = "it is a share of the answer: write 0.01 for 1%";

fn checked_tolerance(tolerance: f64) -> Result<f64, ErrorMessage> {
    if (0.0..1.0).contains(&tolerance) {
        return Ok(tolerance);
    }
    let message = format!("`tolerance` is {tolerance}, but must be at least 0 and below 1");
    Err(ErrorMessage::new(message).help(TOLERANCE_HELP))
}
