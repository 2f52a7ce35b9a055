//! Settles how a row's answer is read and compared, and objects to one that has two readings.

use std::sync::Arc;

use serde_json::Value;

use super::Converter;
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::benchmark::is_maths;
use crate::data::cell::Cells;
use crate::data::decimal::{self, DecimalMark};
use crate::data::mask::{self, GoldStyles, Mask};
use crate::data::settings::default_answers;
use crate::data::several::DECIDING_ROWS;
use crate::data::{AnswerSettings, TaskRow, choices, quoted, records, review};
use crate::diagnostic::ErrorMessage;

impl Converter<'_> {
    /// Replaces a gold that is a mask by the positions of the right choices.
    pub(super) fn read_mask(
        &mut self,
        cells: &mut Cells,
        choices: &[String],
    ) -> Result<(), ErrorMessage> {
        if choices.is_empty() {
            return Ok(());
        }
        let Some((field, gold)) = mask::gold_cell(cells) else { return Ok(()) };
        let Some(mask) = Mask::over(gold, choices) else { return Ok(()) };
        if mask.may_be_positions && !self.gold_styles()?.is_mask(gold)? {
            return Ok(());
        }
        let positions = mask.positions(choices.len())?;
        cells.take(field);
        cells.set("answer_index", positions);
        Ok(())
    }

    /// How the file's first rows write their golds. Their faults are left for the reading proper.
    fn gold_styles(&mut self) -> Result<GoldStyles, ErrorMessage> {
        if let Some(styles) = self.gold_styles {
            return Ok(styles);
        }
        let file = records::open(self.source, self.container.as_deref(), &self.options.columns)?;
        let mut styles = GoldStyles::default();
        for (_, mut cells) in file.records.take(DECIDING_ROWS).flatten() {
            if self.map(&mut cells).is_ok()
                && let Ok(choices) = choices::read(&mut cells)
                && let Some((_, gold)) = mask::gold_cell(&cells)
            {
                styles.note(gold, &choices);
            }
        }
        self.gold_styles = Some(styles);
        Ok(styles)
    }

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
        let mut answers = given
            .open_answers()
            .or(own.open_answers())
            .or(self.layout.and_then(|layout| layout.answers))
            .unwrap_or_else(|| default_answers(&row.task.dataset));
        // The gold has no say in this, or else a task's kind would give its gold away.
        if given.decimal.or(own.decimal) == Some(DecimalMark::Comma) && compares_numbers(answers) {
            answers = OpenAnswers::DecimalComma;
        }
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
        // Texts are compared as they are written, commas and all.
        if !matches!(row.task.kind, AnswerKind::Open(kind) if compares_numbers(kind)) {
            return;
        }
        let gold = Arc::make_mut(&mut row.gold);
        let mut answers = gold.answer.iter_mut().chain(&mut gold.aliases);
        // `import` writes this kind beside a gold that it has converted already.
        let is_converted = own.open_answers() == Some(OpenAnswers::DecimalComma);
        let given = self.options.answers.decimal;
        let given = given.filter(|mark| !is_converted || *mark == DecimalMark::Point);
        match given.or(own.decimal) {
            Some(DecimalMark::Point) => return,
            Some(DecimalMark::Comma) => {
                return answers.for_each(|answer| *answer = decimal::with_points(answer));
            }
            None => {}
        }
        // Published maths has points, and lists such as `1,3`. The name of a file, or a `####` in
        // it, does not show that it is published.
        let is_published = self.layout.is_some_and(|it| it.answers == Some(OpenAnswers::Math))
            || names_dataset && is_maths(&row.task.dataset) && self.native != "gsm8k";
        if is_published && !self.has_semicolons || self.ambiguous_answer.is_some() {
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

fn compares_numbers(answers: OpenAnswers) -> bool {
    use OpenAnswers::{Auto, DecimalComma, Math, Number};
    matches!(answers, Auto | Number | Math | DecimalComma)
}
