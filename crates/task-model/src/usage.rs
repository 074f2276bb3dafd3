//! Tokens and what they cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    pub calls: u64,
    pub tokens: Tokens,
    /// Of the calls whose model has a price. `None` when none has.
    pub cost_usd: Option<f64>,
}

impl Tally {
    pub(crate) fn add(&mut self, tokens: Tokens, cost_usd: Option<f64>) {
        self.calls += 1;
        self.tokens.input = self.tokens.input.saturating_add(tokens.input);
        self.tokens.output = self.tokens.output.saturating_add(tokens.output);
        if let Some(cost) = cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ledger {
    pub total: Tally,
    pub by_model: BTreeMap<String, Tally>,
    /// `leaves`, `planning`, `foreman`, `chat`, `explore` or `summary`.
    pub by_role: BTreeMap<String, Tally>,
}

impl Ledger {
    pub(crate) fn add(&mut self, model: &str, role: &str, tokens: Tokens, cost_usd: Option<f64>) {
        self.total.add(tokens, cost_usd);
        self.by_role.entry(role.to_owned()).or_default().add(tokens, cost_usd);
        self.by_model.entry(model.to_owned()).or_default().add(tokens, cost_usd);
    }
}

/// Dollars a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> f64 {
        (tokens.input as f64 * self.input + tokens.output as f64 * self.output) / 1e6
    }
}

/// The makers' list prices: model, input, output.
const BUILT_IN: &[(&str, f64, f64)] = &[
    ("gpt-4o", 2.5, 10.0),
    ("gpt-4o-mini", 0.15, 0.6),
    ("gpt-4.1", 2.0, 8.0),
    ("gpt-4.1-mini", 0.4, 1.6),
    ("gpt-4.1-nano", 0.1, 0.4),
    ("gpt-5-mini", 0.25, 2.0),
    ("gpt-5-nano", 0.05, 0.4),
    ("claude-haiku-4-5", 1.0, 5.0),
    ("gemini-2.5-flash", 0.3, 2.5),
    ("gemini-2.5-flash-lite", 0.1, 0.4),
];

/// The built-in price table, under the user's own.
#[derive(Debug, Clone, PartialEq)]
pub struct Prices(BTreeMap<String, Price>);

impl Default for Prices {
    fn default() -> Self {
        Self(
            BUILT_IN
                .iter()
                .map(|&(name, input, output)| (name.to_owned(), Price { input, output }))
                .collect(),
        )
    }
}

impl Prices {
    pub fn set(&mut self, model: &str, price: Price) {
        self.0.insert(model.trim().to_lowercase(), price);
    }

    /// By the longest name that is part of `model`, which is the exact name if there is one.
    pub fn find(&self, model: &str) -> Option<Price> {
        let model = model.to_lowercase();
        let matching = self.0.iter().filter(|(name, _)| model.contains(name.as_str()));
        matching.max_by_key(|(name, _)| name.len()).map(|(_, price)| *price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_prices_a_model_and_none_means_no_estimate() {
        let mut prices = Prices::default();
        prices.set("Qwen", Price { input: 1.0, output: 2.0 });
        let input = |model| prices.find(model).map(|price| price.input);
        assert_eq!(input("gpt-4o"), Some(2.5));
        assert_eq!(input("openai/gpt-4o-mini-2024-07-18"), Some(0.15));
        assert_eq!(input("qwen3:8b"), Some(1.0));
        assert_eq!(input("smol"), None);
        assert_eq!(prices.find("qwen").unwrap().of(Tokens { input: 500_000, output: 250_000 }), 1.0);
    }
}
