//! Which model gave a reply. It is stored with the reply, so it travels through caches, runs and bundles.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplyOrigin {
    /// The name by which it was asked for.
    pub model: String,
    /// The model's `id`, or else its host. Empty for a program.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub server: String,
    /// Equal for models that share their replies. Empty for a program.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// What a self-hosted server said that it served, such as the `digest` of the weights.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, String>,
}

impl ReplyOrigin {
    /// The names of the facts that say where the weights lie, and what is there.
    pub const PATH: &str = "path";
    pub const CONTENT: &str = "file of weights";

    /// The name of the first fact that both know, and in which they differ.
    pub fn changed_fact(&self, other: &Self) -> Option<&str> {
        // The path only stands in for the content, so weights that can be read may move.
        let is_content_known =
            [self, other].iter().all(|origin| origin.facts.contains_key(Self::CONTENT));
        let differs = |(name, value): &(&String, &String)| {
            other.facts.get(*name).is_some_and(|other_value| other_value != *value)
                && !(is_content_known && *name == Self::PATH)
        };
        self.facts.iter().find(differs).map(|(name, _)| name.as_str())
    }
}
