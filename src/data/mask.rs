//! Golds that mark each choice as right or wrong, as `[1, 0, 1]` does. Such a mask looks like a list
//! of positions, and would name other choices if it were read as one.

use serde_json::Value;

use super::cell::{Cells, is_blank};
use super::{choices, plain_text, quoted};
use crate::diagnostic::ErrorMessage;

/// A list in which every item is 0, 1, true or false.
pub struct Mask {
    pub marks: Vec<bool>,
    /// Only `[0, 1]` and `[1, 0]` may, since a position is a number and is never repeated.
    pub may_be_positions: bool,
}

impl Mask {
    /// Reads a JSON list, or a table's text such as `1,0,1` or `[True False]`.
    pub fn parse(gold: &Value) -> Option<Self> {
        let text = plain_text(gold).to_lowercase();
        let is_separator = |letter: char| letter.is_whitespace() || "[](),;|'\"".contains(letter);
        let mut marks = Vec::new();
        let mut has_words = false;
        for item in text.split(is_separator).filter(|item| !item.is_empty()) {
            match item {
                "1" | "1.0" | "true" => marks.push(true),
                "0" | "0.0" | "false" => marks.push(false),
                _ => return None,
            }
            has_words |= item.starts_with(char::is_alphabetic);
        }
        let may_be_positions = !has_words && matches!(marks[..], [one, other] if one != other);
        (marks.len() > 1).then_some(Self { marks, may_be_positions })
    }

    /// The gold as a mask, unless these choices show that it is something else.
    pub fn over(gold: &Value, choices: &[String]) -> Option<Self> {
        let mask = Self::parse(gold)?;
        let is_positions = mask.may_be_positions && choices.len() > 2;
        // In a question about bits, `1, 0, 1` is the text of a choice.
        let mut lists = choices.iter().filter_map(|choice| Self::parse(&choice.as_str().into()));
        let is_text = lists.any(|choice| choice.marks == mask.marks);
        (!choices.is_empty() && !is_positions && !is_text).then_some(mask)
    }

    /// The positions of the right ones among `count` choices.
    pub fn positions(&self, count: usize) -> Result<Vec<usize>, ErrorMessage> {
        if self.marks.len() != count {
            let marks = self.marks.len();
            let message = format!("the answer has {marks} marks, but there are {count} choices");
            return Err(ErrorMessage::new(message)
                .help("give each choice a 0 or a 1, or list each right position once"));
        }
        let right: Vec<usize> = (0..count).filter(|index| self.marks[*index]).collect();
        if right.is_empty() {
            return Err(ErrorMessage::new("the answer marks no choice as right")
                .help("add a choice such as \"None of these\", or leave the answer empty"));
        }
        Ok(right)
    }
}

/// The field that says which choices are right, and what it holds.
pub fn gold_cell(cells: &Cells) -> Option<(&'static str, &Value)> {
    let filled = |field| Some((field, cells.0.get(field).filter(|it| !is_blank(it))?));
    filled("answer_index").or_else(|| filled("answer"))
}

/// How a file's rows write their golds. That settles `[0, 1]` beside two choices.
#[derive(Clone, Copy, Default)]
pub struct GoldStyles {
    has_masks: bool,
    has_positions: bool,
    has_zero_one: bool,
    has_one_zero: bool,
}

impl GoldStyles {
    pub fn note(&mut self, gold: &Value, choices: &[String]) {
        match Mask::over(gold, choices) {
            Some(mask) if !mask.may_be_positions => self.has_masks = true,
            Some(mask) if mask.marks == [false, true] => self.has_zero_one = true,
            Some(_) => self.has_one_zero = true,
            None if choices.is_empty() => {}
            None => self.has_positions |= choices::positions(gold, "answer").is_ok(),
        }
    }

    /// Whether a gold that has both readings is a mask.
    pub fn is_mask(self, gold: &Value) -> Result<bool, ErrorMessage> {
        // As positions, the two orders would be two spellings of "every choice is right".
        let has_both_orders = self.has_zero_one && self.has_one_zero;
        match (self.has_masks, self.has_positions) {
            (false, true) => Ok(false),
            (true, false) => Ok(true),
            (false, false) if has_both_orders => Ok(true),
            _ => {
                let gold = quoted(&plain_text(gold));
                let message = format!(
                    "the answer {gold} may mark one choice as right, or give the positions of both"
                );
                Err(ErrorMessage::new(message).help(
                    "the other rows do not settle it; write marks as `true` and `false`, or write labels such as `A, B` under `answer`",
                ))
            }
        }
    }
}
