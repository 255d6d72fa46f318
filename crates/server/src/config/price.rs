//! What a model's tokens cost: the built-in list, and a deployment's own prices.

use std::collections::HashMap;
use std::sync::LazyLock;

use germane_wire::Usage;
use serde::Deserialize;

use super::Finding;
use super::section::Section;

const MILLION: f64 = 1e6;

#[derive(Deserialize)]
struct List {
    date: String,
    models: HashMap<String, Price>,
}

static LIST: LazyLock<List> = LazyLock::new(|| {
    serde_json::from_str(include_str!("prices.json")).expect("the built-in list is valid")
});

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    long: Option<Surcharge>,
}

/// The factors on the prices of a call whose input is long.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
struct Surcharge {
    above: u64,
    input: f64,
    output: f64,
}

impl Price {
    /// The day on which the built-in list was compiled.
    pub fn list_date() -> &'static str {
        &LIST.date
    }

    /// The built-in price of a model, or of the model that it is a dated snapshot of.
    pub fn listed(model: &str) -> Option<Self> {
        let undated = ["-20261231", "-2026-12-31"].iter().find_map(|shape| {
            let (name, date) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
            let alike = |(a, b): (u8, u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
            date.bytes().zip(shape.bytes()).all(alike).then_some(name)
        });
        LIST.models.get(model).or_else(|| LIST.models.get(undated?)).copied()
    }

    /// The dollars that one call's input and its output cost.
    pub fn of(&self, usage: &Usage) -> (f64, f64) {
        let input = usage.uncached_tokens() as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input);
        let output = usage.output_tokens as f64 * self.output;
        let long = self.long.filter(|long| usage.input_tokens > long.above);
        let factors = long.map_or((1.0, 1.0), |long| (long.input, long.output));
        (input * factors.0 / MILLION, output * factors.1 / MILLION)
    }

    /// Takes LiteLLM's settings, which are in dollars a token.
    pub(super) fn read(section: &mut Section) -> Result<Option<Self>, Finding> {
        let mut take = |key| match section.take::<f64>(key)? {
            Some(dollars) if !(0.0..=1.0).contains(&dollars) => {
                Err(section.finding(key, "expected the dollars for one token, such as 0.000002"))
            }
            dollars => Ok(dollars.map(|dollars| dollars * MILLION)),
        };
        let (input, output) = (take("input_cost_per_token")?, take("output_cost_per_token")?);
        let cache_read = take("cache_read_input_token_cost")?;
        let cache_write = take("cache_creation_input_token_cost")?;
        match (input, output) {
            (None, None) if cache_read.or(cache_write).is_none() => Ok(None),
            (Some(input), Some(output)) => {
                Ok(Some(Self { input, output, cache_read, cache_write, long: None }))
            }
            (None, _) => Err(section.finding("input_cost_per_token", "a price needs this too")),
            (_, None) => Err(section.finding("output_cost_per_token", "a price needs this too")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_has_its_models_price_and_a_lookalike_has_none() {
        assert!(Price::listed("gpt-4o").is_some());
        assert_eq!(Price::listed("gpt-4o-2024-08-06"), Price::listed("gpt-4o"));
        assert_eq!(Price::listed("claude-haiku-4-5-20251001"), Price::listed("claude-haiku-4-5"));
        assert_eq!(["gpt-4o-homemade", "gpt-4o-7", "가나다라마", ""].map(Price::listed), [None; 4]);
    }

    #[test]
    fn cached_and_long_input_have_their_own_prices() {
        let long = Some(Surcharge { above: 3_000_000, input: 2.0, output: 1.5 });
        let price =
            Price { input: 2.0, output: 10.0, cache_read: Some(0.5), cache_write: Some(3.0), long };
        let usage = |millions: u64| Usage {
            input_tokens: millions * 1_000_000,
            cache_read_tokens: 1_000_000,
            cache_write_tokens: 1_000_000,
            output_tokens: 1_000_000,
        };
        assert_eq!(price.of(&usage(3)), (5.5, 10.0));
        assert_eq!(price.of(&usage(4)), (15.0, 15.0));
    }
}
