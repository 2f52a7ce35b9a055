//! Formatted text as a tree. The page makes each node by itself, and never parses markup.

use std::collections::BTreeMap;

use serde::Serialize;

/// Only names that stand in this program's source can be tags or attributes.
pub type Attributes = BTreeMap<&'static str, String>;

/// `Formatted` in `types.d.ts`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(
        &'static str,
        Vec<Node>,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")] Attributes,
    ),
}

/// A text or a formula that nests more deeply is shown as it was written.
pub const MAX_DEPTH: usize = 32;

impl Node {
    pub fn element(tag: &'static str, children: Vec<Self>) -> Self {
        Self::Element(tag, children, Attributes::new())
    }

    pub fn with_text(tag: &'static str, text: impl Into<String>) -> Self {
        Self::element(tag, vec![Self::Text(text.into())])
    }
}
