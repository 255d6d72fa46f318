//! Takes typed values out of `embedding_model_params`.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

/// The entries of `embedding_model_params`.
pub type Params = Map<String, Value>;

/// Parameters that are taken out one by one. A null counts as unset.
pub(crate) struct Reader(pub Params);

impl Reader {
    pub fn take<T: DeserializeOwned>(
        &mut self,
        key: &str,
        expected: &str,
    ) -> Result<Option<T>, Error> {
        serde_json::from_value(self.0.remove(key).unwrap_or_default())
            .map_err(|_| invalid(key, format!("expected {expected}")))
    }

    pub fn text(&mut self, key: &str) -> Result<Option<String>, Error> {
        self.take(key, "text")
    }

    pub fn count(&mut self, key: &str) -> Result<Option<usize>, Error> {
        let count = self.take::<std::num::NonZeroUsize>(key, "a whole number above 0")?;
        Ok(count.map(usize::from))
    }
}

pub(crate) fn invalid(key: &str, reason: impl Into<String>) -> Error {
    Error::Param { key: key.to_owned(), reason: reason.into() }
}

/// A variable's value, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
