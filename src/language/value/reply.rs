//! What a reply costs.

use super::{Price, Request};
use crate::record::Reply;

impl Reply {
    /// A reply that no server counted.
    pub fn estimated(text: String, request: &Request) -> Self {
        let prompt = request.system.iter().chain(request.turns.iter().map(|turn| &turn.text));
        let input_tokens = prompt.map(|text| likely_tokens(text)).sum();
        Self { input_tokens, output_tokens: likely_tokens(&text), text, ..Self::default() }
    }

    /// The provider's own charge if it states one, or else the cost at `price`.
    pub fn dollars(&self, price: Option<Price>) -> Option<f64> {
        self.usd.or(price.map(|price| price.of_reply(self)))
    }

    /// What methods are compared by. See [`Price::list_cost`].
    pub fn list_dollars(&self, price: Option<Price>) -> Option<f64> {
        price.map(|price| price.list_cost(self.input_tokens, self.output_tokens))
    }
}

pub fn likely_tokens(text: &str) -> u64 {
    (text.len() as u64).div_ceil(4)
}
