//! The fields that every request may carry beside its texts.

use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::compress::is_known_model;
use crate::error::Error;
use crate::tuning::{Recipe, Tuning};
use crate::{body, spelling};

const MODEL_KEY: &str = "compression_model_name";
const LONGEST_NAME: usize = 64;
const MOST_PATTERN_BYTES: usize = 16 << 10;

/// The fields of a request that its route does not read itself.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Settings(Map<String, Value>);

/// The options of a request. Unknown fields are ignored, unless they look like a misspelt option.
#[derive(ToSchema)]
#[schema(as = Settings)]
#[expect(dead_code, reason = "it only describes `Settings` in the OpenAPI document")]
pub struct SettingsSchema {
    /// `germane`, or any `latte_*`, `toc_*` or `espresso_*` name: all mean the same engine.
    compression_model_name: Option<String>,
    /// The client's name for itself. It has no effect.
    source: Option<String>,
    #[serde(flatten)]
    tuning: Tuning,
}

impl Settings {
    /// Checks the fields, and fills those that are missing from `defaults`.
    pub fn recipe(&self, defaults: &Tuning) -> Result<Recipe, Error> {
        // LiteLLM passes on any field that its user wrote, so only a near miss is refused.
        let known = || Tuning::KEYS.iter().copied().chain([MODEL_KEY]);
        for key in self.0.keys().filter(|key| known().all(|known| known != *key)) {
            if let Some(meant) = spelling::meant(key, known()) {
                return Err(Error::invalid(key, format!("unknown field: did you mean {meant}?")));
            }
        }
        match self.0.get(MODEL_KEY) {
            None | Some(Value::Null) => {}
            Some(Value::String(name)) if is_known_model(name) => {}
            Some(Value::String(name)) => {
                return Err(Error::UnknownModel(name.chars().take(LONGEST_NAME).collect()));
            }
            Some(_) => return Err(Error::invalid(MODEL_KEY, "expected a string")),
        }
        let mut tuning: Tuning =
            serde_path_to_error::deserialize(&self.0).map_err(body::mistyped)?;
        for (key, patterns) in
            [("exclude_tools", &tuning.exclude_tools), ("include_tools", &tuning.include_tools)]
        {
            if patterns.iter().flatten().map(|it| it.len() + 1).sum::<usize>() > MOST_PATTERN_BYTES
            {
                return Err(Error::invalid(key, "the patterns are longer than 16 KiB in all"));
            }
        }
        // A caller who names a ratio means it, even if the server's default is dynamic mode.
        if tuning.target_compression_ratio.is_some() {
            tuning.dynamic.get_or_insert(false);
        }
        Ok(tuning.or(defaults).recipe()?)
    }
}
