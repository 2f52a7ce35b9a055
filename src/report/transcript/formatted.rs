//! A transcript together with the formatted form of its texts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::ShownTranscript;
use super::markdown::{format_reply, format_text};
use super::node::Node;

/// Formatting takes time, so it is done only for a transcript that is about to be shown.
#[derive(Serialize)]
pub struct FormattedTranscript<'a> {
    #[serde(flatten)]
    transcript: &'a ShownTranscript,
    /// By `question`, `option N`, `reply N` or `reasoning N`. A plain text has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    formatted: BTreeMap<String, Node>,
}

impl ShownTranscript {
    pub fn formatted(&self) -> FormattedTranscript<'_> {
        let mut formatted = BTreeMap::new();
        let mut add =
            |key: String, tree: Option<Node>| formatted.extend(tree.map(|tree| (key, tree)));
        add("question".into(), format_text(&self.question));
        for (place, option) in self.options.iter().enumerate() {
            add(format!("option {place}"), format_text(option));
        }
        for message in &self.messages {
            add(format!("reply {}", message.id), format_reply(&message.text));
            add(
                format!("reasoning {}", message.id),
                message.reasoning.as_deref().and_then(format_text),
            );
        }
        FormattedTranscript { transcript: self, formatted }
    }
}
