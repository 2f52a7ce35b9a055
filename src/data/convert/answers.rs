//! Settles how a row's answer is read and compared, and objects to one that has two readings.

use std::sync::Arc;

use serde_json::Value;

use super::Converter;
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::benchmark::is_maths;
use crate::data::cell::Cells;
use crate::data::decimal::{self, DecimalMark};
use crate::data::settings::default_answers;
use crate::data::{AnswerSettings, TaskRow, quoted, review};
use crate::diagnostic::ErrorMessage;

impl Converter<'_> {
    /// The answer, if it is anything but a text. A list of one text becomes that text.
    pub(super) fn written_answer(&self, cells: &mut Cells) -> Option<Value> {
        if cells.has(&["answer_index"]) {
            return None;
        }
        let answer = cells.0.get_mut("answer")?;
        let kind = self.options.answers.open_answers();
        let may_be_list = matches!(kind, Some(OpenAnswers::Auto | OpenAnswers::Exact));
        if let Some([only @ Value::String(_)]) = answer.as_array().map(Vec::as_slice)
            && self.native == "common"
            && !may_be_list
        {
            *answer = only.clone();
        }
        (!answer.is_string()).then(|| answer.clone())
    }

    /// The settings of `load` hold over those of a row, and those over the defaults.
    pub(super) fn set_comparison(&self, row: &mut TaskRow, own: &AnswerSettings) {
        let given = &self.options.answers;
        let answers = given
            .open_answers()
            .or(own.open_answers())
            .or(self.layout.and_then(|layout| layout.answers))
            .unwrap_or_else(|| default_answers(&row.task.dataset));
        Arc::make_mut(&mut row.task).kind = AnswerKind::Open(answers);
        Arc::make_mut(&mut row.gold).tolerance = given.tolerance.or(own.tolerance);
    }

    /// Converts decimal commas, or objects to them if nothing says what they are.
    pub(super) fn settle_decimals(
        &mut self,
        row: &mut TaskRow,
        own: &AnswerSettings,
        names_dataset: bool,
        line: usize,
    ) {
        let gold = Arc::make_mut(&mut row.gold);
        let mut answers = gold.answer.iter_mut().chain(&mut gold.aliases);
        match self.options.answers.decimal.or(own.decimal) {
            Some(DecimalMark::Point) => return,
            Some(DecimalMark::Comma) => {
                return answers.for_each(|answer| *answer = decimal::with_points(answer));
            }
            None => {}
        }
        let compares_numbers = matches!(
            row.task.kind,
            AnswerKind::Open(OpenAnswers::Auto | OpenAnswers::Number | OpenAnswers::Math)
        );
        // Published maths has points, and lists such as `1,3`. The name of a file, or a `####` in
        // it, does not show that it is published.
        let is_published = self.layout.is_some_and(|it| it.answers == Some(OpenAnswers::Math))
            || names_dataset && is_maths(&row.task.dataset) && self.native != "gsm8k";
        if !compares_numbers
            || is_published && !self.has_semicolons
            || self.ambiguous_answer.is_some()
        {
            return;
        }
        let Some(answer) = answers.find(|it| decimal::has_comma(it, self.has_semicolons)) else {
            return;
        };
        let message = format!("the comma in the answer {} may be a decimal mark", quoted(answer));
        let help = format!(
            "if it means {}, add {}; if it separates a list or thousands, add {}",
            quoted(&decimal::with_points(answer)),
            self.options.dialect.setting("decimal", ","),
            self.options.dialect.setting("decimal", ".")
        );
        self.ambiguous_answer = Some(ErrorMessage::new(message).at(line).help(help));
    }

    pub(super) fn look_for_ambiguity(&mut self, answer: &Value, row: &TaskRow, line: usize) {
        // To name a kind of answers other than `text` says that a list or an object is the answer.
        let kind = self.options.answers.open_answers().filter(|_| row.task.kind.is_open());
        let is_settled =
            self.native != "common" || kind.is_some_and(|kind| kind != OpenAnswers::Text);
        if self.ambiguous_answer.is_none() && !is_settled {
            let objection = review::ambiguous_gold(&self.proposer(), answer, row);
            self.ambiguous_answer = objection.map(|objection| objection.at(line));
        }
    }
}
