//! Where a provider is, and what is sent to it beside the texts.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};

use crate::Error;
use crate::params::{Params, Reader, invalid, variable};

const OPENAI: &str = "https://api.openai.com/v1";
const OPENAI_BATCH: usize = 2048;
/// The smallest limit among the hosted providers in common use.
const COMPATIBLE_BATCH: usize = 96;
const DEFAULT_RETRIES: usize = 2;
const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

#[derive(Clone, PartialEq)]
pub(crate) struct Settings {
    pub(super) model: String,
    pub(super) url: Uri,
    pub(super) api_key: Option<String>,
    pub(super) headers: HeaderMap,
    /// The request's other fields, such as `dimensions`.
    pub(super) fields: Params,
    pub(super) batch_size: usize,
    pub(super) retries: usize,
    pub(super) timeout: Duration,
}

impl Settings {
    pub fn new(model: &str, mut params: Reader) -> Result<Self, Error> {
        let (stated, api_key) = (params.text("api_base")?, params.text("api_key")?);
        // A key from the environment goes only to OpenAI, or where the environment says.
        let api_key = api_key.or_else(|| variable("OPENAI_API_KEY").filter(|_| stated.is_none()));
        let base =
            stated.or_else(|| variable("OPENAI_BASE_URL")).or_else(|| variable("OPENAI_API_BASE"));
        if base.is_none() && api_key.is_none() {
            let reason = format!("OpenAI needs a key for {model}: set this or OPENAI_API_KEY");
            return Err(invalid("api_key", reason));
        }
        let url = url(base.as_deref().unwrap_or(OPENAI))?;
        let usual_batch =
            if url.host() == Some("api.openai.com") { OPENAI_BATCH } else { COMPATIBLE_BATCH };
        let seconds = params.take("timeout", "seconds")?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        if !(seconds > 0.0 && seconds <= LONGEST_TIMEOUT_SECONDS) {
            return Err(invalid("timeout", "expected seconds, above 0 and at most a day"));
        }
        let mut retries = |key| params.take(key, "a whole number");
        let retries = retries("num_retries")?.or(retries("max_retries")?);
        let extra_body: Option<Params> = params.take("extra_body", "a mapping")?;
        Ok(Self {
            model: model.to_owned(),
            url,
            headers: headers(&mut params, api_key.as_deref())?,
            api_key,
            batch_size: params.count("batch_size")?.unwrap_or(usual_batch),
            retries: retries.unwrap_or(DEFAULT_RETRIES),
            timeout: Duration::from_secs_f64(seconds),
            fields: params.0.into_iter().chain(extra_body.into_iter().flatten()).collect(),
        })
    }

    pub fn destination(&self) -> (String, String) {
        (self.model.clone(), self.url.to_string().replacen("/embeddings", "", 1))
    }
}

impl fmt::Debug for Settings {
    /// Any of the other fields may hold a secret.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Settings").field("model", &self.model).finish_non_exhaustive()
    }
}

fn url(base: &str) -> Result<Uri, Error> {
    let (path, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let url = format!("{}/embeddings{query}", path.trim_end_matches('/')).parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| invalid("api_base", "expected an http:// or https:// URL"))
}

fn headers(params: &mut Reader, api_key: Option<&str>) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    if let Some(key) = api_key {
        let value = HeaderValue::try_from(format!("Bearer {key}"));
        headers.insert(AUTHORIZATION, value.map_err(|_| invalid("api_key", "expected one line"))?);
    }
    let expected = "a mapping of header names to text";
    let extra: Option<BTreeMap<String, String>> = params.take("extra_headers", expected)?;
    for (name, value) in extra.into_iter().flatten() {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) =
            header.ok_or_else(|| invalid("extra_headers", format!("expected {expected}")))?;
        headers.insert(name, value);
    }
    Ok(headers)
}
