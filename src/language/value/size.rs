//! How large a value is when it is written out in full. A list may hold the same list many times, so
//! that can be far more than the memory that it takes.

use super::Value;
use crate::diagnostic::with_enough_stack;

/// The most that any value may hold.
const MAX_BYTES: usize = 256 << 20;
/// The most that a value may hold if the run keeps one like it for every result.
const MAX_KEPT_BYTES: usize = 2 << 20;
/// What an element or a field counts for, beside its text.
pub const PART_BYTES: usize = 16;
/// Looking at so many parts takes about as long as one step of evaluation.
const PARTS_PER_STEP: usize = 32;
/// The same for the bytes of a text.
const TEXT_BYTES_PER_STEP: usize = 256;
/// A new text of this length is paid for by its memory, so that steps bound that too.
const LONG_TEXT: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Size {
    /// Elements and fields, at every depth.
    pub parts: usize,
    text_bytes: usize,
}

impl Size {
    /// Counting stops soon after the limit.
    pub fn of(value: &Value) -> Self {
        let mut size = Self::default();
        size.add_content(value);
        size
    }

    pub fn bytes(self) -> usize {
        self.parts * PART_BYTES + self.text_bytes
    }

    /// As JSON, in which a part takes at least a digit and a comma.
    pub fn least_written_bytes(self) -> usize {
        self.parts * 2 + self.text_bytes
    }

    /// Counts one more element or field.
    pub fn add_part(&mut self, part: &Value) {
        self.parts += 1;
        self.add_content(part);
    }

    #[inline]
    fn add_content(&mut self, value: &Value) {
        match value {
            Value::Text(text) => self.text_bytes += text.len(),
            Value::List(items) => self.add_parts(items.iter()),
            Value::Record(fields) => self.add_parts(fields.iter().map(|(_, field)| field)),
            Value::Closure(closure) => {
                self.add_parts(closure.arguments.iter().flatten().chain(&closure.through))
            }
            Value::Setting(setting) => self.add_parts([&setting.arguments].into_iter()),
            Value::Decision(decision) => {
                let fields =
                    decision.notes.iter().chain(decision.outcome.iter().flat_map(|all| &all[..]));
                self.add_parts(fields.map(|(_, field)| field).chain(&decision.ranking[..]));
                self.parts += decision.terms.len() + size_of_val(&**decision) / PART_BYTES;
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn add_parts<'a>(&mut self, parts: impl Iterator<Item = &'a Value>) {
        with_enough_stack(|| {
            for part in parts {
                if self.bytes() > MAX_BYTES {
                    break;
                }
                self.add_part(part);
            }
        })
    }

    pub fn check(self) -> Result<(), String> {
        if self.bytes() <= MAX_BYTES {
            return Ok(());
        }
        Err(format!("a value may hold at most {} MiB, with all that is in it", MAX_BYTES >> 20))
    }

    /// For a value that the run keeps of each result. `what` names it.
    pub fn check_kept(self, what: &str) -> Result<(), String> {
        if self.bytes() <= MAX_KEPT_BYTES {
            return Ok(());
        }
        Err(format!("{what} may hold at most {} MiB for one result", MAX_KEPT_BYTES >> 20))
    }

    /// The steps that it takes to look at each part.
    pub fn steps(self) -> usize {
        self.parts / PARTS_PER_STEP
    }
}

impl Value {
    /// The steps that it takes to look through all of it.
    pub fn steps_to_read(&self) -> usize {
        match self {
            Self::Text(text) => text.len() / TEXT_BYTES_PER_STEP,
            other => Size::of(other).steps(),
        }
    }

    /// The steps that a value costs which was just made, unless it is too large.
    pub fn steps_to_make(&self) -> Result<usize, String> {
        match self {
            Self::None | Self::Bool(_) | Self::Number(_) => Ok(0),
            Self::Text(text) if text.len() >= LONG_TEXT => Ok(text.len() / PART_BYTES),
            other => {
                let size = Size::of(other);
                size.check()?;
                Ok(size.steps())
            }
        }
    }
}
