//! The value of one of a model's `headers`, which is sent to its server and written nowhere.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::stats::Key;

/// Opens the text that stands for a value in a run's copy of a source. The digest follows.
const PLACEHOLDER_PREFIX: &str = "hidden-header:";

/// A value and its placeholder are equal, and both serialize as the placeholder. So a stored run,
/// which has only placeholders, gives the cache keys that its real source gave.
#[derive(Clone)]
pub struct HeaderValue {
    /// `None` if only the placeholder is known.
    text: Option<String>,
    placeholder: String,
}

impl HeaderValue {
    /// What to send; `None` if only the placeholder is known.
    pub fn reveal(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// A digest of the value, for keys and for outputs.
    pub fn placeholder(&self) -> &str {
        &self.placeholder
    }
}

impl From<&str> for HeaderValue {
    fn from(written: &str) -> Self {
        if written.starts_with(PLACEHOLDER_PREFIX) {
            return Self { text: None, placeholder: written.into() };
        }
        let digest = Key::new("header").text(written).hex();
        let placeholder = format!("{PLACEHOLDER_PREFIX}{}", &digest[..32]);
        Self { text: Some(written.into()), placeholder }
    }
}

impl PartialEq for HeaderValue {
    fn eq(&self, other: &Self) -> bool {
        self.placeholder == other.placeholder
    }
}

impl Eq for HeaderValue {}

impl std::hash::Hash for HeaderValue {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.placeholder.hash(state);
    }
}

impl fmt::Debug for HeaderValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.placeholder)
    }
}

impl Serialize for HeaderValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.placeholder)
    }
}
