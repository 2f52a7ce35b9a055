//! Tells which values are equal, without comparing each with every other.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::Value;

/// Up to here, searching the values is quicker than hashing.
const SHORT: usize = 64;

/// The first of each value, in the order in which they came.
#[derive(Default)]
pub struct DistinctValues {
    values: Vec<Value>,
    /// The positions of the values after the first `SHORT`.
    positions_by_hash: HashMap<u64, Vec<usize>>,
    hasher: RandomState,
}

impl DistinctValues {
    /// The position of the first equal value. One that is new gets the next position.
    pub fn add(&mut self, value: &Value) -> usize {
        let next = self.values.len();
        if let Some(position) = self.values.iter().take(SHORT).position(|known| known == value) {
            return position;
        }
        if next >= SHORT {
            let candidates = self.positions_by_hash.entry(hash(value, &self.hasher)).or_default();
            if let Some(position) = candidates.iter().find(|known| self.values[**known] == *value) {
                return *position;
            }
            candidates.push(next);
        }
        self.values.push(value.clone());
        next
    }

    pub fn into_values(self) -> Vec<Value> {
        self.values
    }
}

/// Equal values have equal hashes: `true`, `1` and `"1"` do, and so do records whose fields differ in order.
fn hash(value: &Value, hasher: &RandomState) -> u64 {
    let chained = |so_far: u64, part: &Value| hasher.hash_one((so_far, hash(part, hasher)));
    match value {
        Value::Text(text) => hasher.hash_one(&**text),
        Value::Number(_) => hasher.hash_one(value.to_string()),
        Value::Bool(flag) => hash(&f64::from(*flag).into(), hasher),
        Value::List(_) | Value::Panel(_) => value.as_slice().iter().fold(0, chained),
        Value::Record(fields) => {
            let hashes = fields.iter().map(|(name, field)| chained(hasher.hash_one(name), field));
            hashes.fold(0, u64::wrapping_add)
        }
        Value::Closure(closure) => closure.arguments.iter().flatten().fold(0, chained),
        Value::Message(message) => hasher.hash_one(message.id),
        Value::Agent(agent) => hasher.hash_one(&agent.name),
        Value::Decision(decision) => hasher.hash_one(&decision.answer),
        Value::Task(task) => hasher.hash_one(&task.id),
        Value::Graded(row) => hasher.hash_one(&row.task.id),
        Value::None | Value::Model(_) | Value::Setting(_) => 0,
    }
}
