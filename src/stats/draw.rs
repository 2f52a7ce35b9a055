//! Randomness that depends only on a key, so that scheduling cannot change a draw.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

/// A hash of length-prefixed fields, the same on every platform. It must never change,
/// since cache keys and random draws are made from it.
#[derive(Clone)]
pub struct Key(Sha256);

impl Key {
    pub fn new(purpose: &str) -> Self {
        Self(Sha256::new()).text(purpose)
    }

    pub fn text(self, field: &str) -> Self {
        self.bytes(field.as_bytes())
    }

    pub fn bytes(self, field: &[u8]) -> Self {
        let mut key = self.number(field.len() as u64);
        key.0.update(field);
        key
    }

    pub fn number(mut self, field: u64) -> Self {
        self.0.update(field.to_le_bytes());
        self
    }

    pub fn digest(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub fn hex(self) -> String {
        hex(&self.digest())
    }

    pub fn draws(self) -> Draws {
        Draws(ChaCha8Rng::from_seed(self.digest()))
    }
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Draws made from ChaCha's raw stream, because `rand`'s algorithms may change between versions.
pub struct Draws(ChaCha8Rng);

impl Draws {
    /// Uniform in [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform() < probability
    }

    /// Uniform in `0..bound`, or 0 if that is empty.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
