//! Remembers what a pure function gave for short texts. A task's gold, its options and its few
//! answers are read again for every reply and every comparison.

use std::cell::RefCell;
use std::collections::HashMap;

/// A longer text is a sentence, which seldom comes again.
const MAX_TEXT_BYTES: usize = 200;
/// Enough for the tasks that one thread has under way. A full memo starts afresh.
const MAX_ENTRIES: usize = 1024;

/// For one thread. `Setting` is whatever else the function depends on.
pub struct Memo<Setting, Output>(RefCell<HashMap<Box<str>, Outputs<Setting, Output>>>);

/// What one text gave under each setting.
type Outputs<Setting, Output> = Vec<(Setting, Output)>;

impl<Setting: PartialEq, Output: Clone> Memo<Setting, Output> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    /// `work_out` may use this memo too.
    pub fn get(&self, text: &str, setting: Setting, work_out: impl FnOnce() -> Output) -> Output {
        if text.len() > MAX_TEXT_BYTES {
            return work_out();
        }
        if let Some(outputs) = self.0.borrow().get(text)
            && let Some((_, output)) = outputs.iter().find(|(known, _)| *known == setting)
        {
            return output.clone();
        }
        let output = work_out();
        let mut entries = self.0.borrow_mut();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.entry(text.into()).or_default().push((setting, output.clone()));
        output
    }
}
