//! What a run's calls to servers cost, each counted once however many methods share it.

use std::collections::HashSet;

use indicatif::HumanCount;

use crate::run::Charge;

#[derive(Default)]
pub struct Bill {
    /// Half of each call's key, which is as unique as the whole.
    calls: HashSet<[u8; 16]>,
    input_tokens: u64,
    output_tokens: u64,
    usd: f64,
    unpriced: usize,
}

impl Bill {
    pub fn add(&mut self, mut charges: Vec<Charge>) {
        // The last digit of a sum must not depend on which reply came first.
        charges.sort_by_key(|charge| charge.key.0);
        for Charge { key, usage, usd } in charges {
            if self.calls.insert(key.0.as_chunks().0[0]) {
                self.input_tokens = self.input_tokens.saturating_add(usage.input_tokens);
                self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
                self.usd += usd.unwrap_or(0.0);
                self.unpriced += usize::from(usd.is_none());
            }
        }
    }

    /// `None` if there was no call.
    pub fn sentence(&self) -> Option<String> {
        let Self { input_tokens, output_tokens, usd, unpriced, .. } = *self;
        let calls = Some(self.calls.len()).filter(|calls| *calls > 0)?;
        let [number, input, output] = [calls as u64, input_tokens, output_tokens].map(HumanCount);
        let noun = if calls == 1 { "call" } else { "distinct calls" };
        let work = format!("{number} {noun}, with {input} tokens in and {output} out");
        let usd = if usd < 1.0 { format!("${usd:.4}") } else { format!("${usd:.2}") };
        Some(match unpriced {
            0 => format!("{usd} for {work}, whether made now or cached."),
            _ if unpriced == calls => format!("{work}; no price is known."),
            _ => format!("At least {usd} for {work}; {unpriced} of them have no price."),
        })
    }
}
