//! What form a task's answer takes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnswerKind {
    /// One of these, named by its label.
    Choice(Vec<String>),
    /// One or more of these, named by their labels and graded as a set.
    Several(Vec<String>),
    Open(OpenAnswers),
}

/// When two open answers are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenAnswers {
    #[default]
    Auto,
    Number,
    Math,
    Text,
    Exact,
    Long,
    /// As `Auto`, for a task whose replies write 2.5 as `2,5` and 1500 as `1.500`.
    #[serde(rename = "decimal_comma")]
    DecimalComma,
}

impl OpenAnswers {
    pub const NAMES: [&str; 6] = ["auto", "number", "math", "text", "exact", "long"];

    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    /// Answers that have been read, and golds, have decimal points.
    pub(super) fn once_read(self) -> Self {
        if self == Self::DecimalComma { Self::Auto } else { self }
    }
}

impl Default for AnswerKind {
    fn default() -> Self {
        Self::Open(OpenAnswers::Auto)
    }
}

impl AnswerKind {
    /// Multiple choice, unless there is nothing to choose from.
    pub fn of(mut choices: Vec<String>) -> Self {
        // A list that was read from JSON has room for three times its content.
        choices.shrink_to_fit();
        if choices.is_empty() { Self::default() } else { Self::Choice(choices) }
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open(_))
    }

    /// Empty for an open task.
    pub fn choices(&self) -> &[String] {
        match self {
            Self::Choice(choices) | Self::Several(choices) => choices,
            Self::Open(_) => &[],
        }
    }

    /// The same whatever their order.
    pub fn sorted_choices(&self) -> Vec<&String> {
        let mut choices: Vec<_> = self.choices().iter().collect();
        choices.sort_unstable();
        choices
    }

    /// Each choice with its label.
    pub fn options(&self) -> impl Iterator<Item = (String, &String)> {
        self.choices().iter().enumerate().map(|(index, text)| (label(index), text))
    }
}

/// The label of a choice: A to Z, then AA, AB and so on.
pub fn label(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{}{letter}", label(index / 26 - 1)) }
}
