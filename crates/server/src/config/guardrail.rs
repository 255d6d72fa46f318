//! `guardrails`: what is compressed in a request, and how.

use std::time::Duration;

use germane_wire::request::Roles;
use serde_json::{Map, Value};
use url::Url;

use super::section::{Section, Setting};
use super::service::{DEFAULT_BYTES_PER_CALL, cap};
use super::{Finding, Secret, address, masked};
use crate::compress::{MODEL_NAMES, is_known_model};
use crate::tuning::{Recipe, Tuning};

const DEFAULT_MODEL: &str = "latte_v2";
/// Shorter texts are left alone unless a setting says otherwise.
pub const DEFAULT_MIN_CHARS: usize = 500;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// These carry the texts, so `compression_params` may not set them.
const RESERVED_PARAMS: [&str; 3] = ["context", "query", "inputs"];

/// One compression guardrail.
#[derive(Debug, Clone, PartialEq)]
pub struct Guardrail {
    /// The name that keys and requests opt in with.
    pub name: String,
    /// Run on every request.
    pub default_on: bool,
    /// The compression model's name.
    pub model: String,
    /// The outside service that compresses. With none, the built-in engine does.
    pub remote: Option<Remote>,
    /// The options as stated, with `dynamic` always set.
    pub tuning: Tuning,
    /// Those options, checked.
    pub recipe: Recipe,
    /// Which messages are compressed.
    pub roles: Roles,
    /// Texts of fewer code points are skipped.
    pub min_chars_to_compress: usize,
    /// Add markers and the retrieval tool.
    pub enable_retrieval: bool,
    /// The most bytes of originals that one call may store; `usize::MAX` for no cap.
    pub max_bytes_per_call: usize,
    /// Honour `x-compresr-bypass`.
    pub allow_bypass_header: bool,
    /// Measure what would be saved, and forward the request unchanged.
    pub shadow: bool,
    /// `litellm_params` as written, with its secrets masked.
    pub masked_params: Value,
    /// `guardrail_info`: notes for people.
    pub info: Value,
}

/// A Compresr-compatible service.
#[derive(Debug, Clone, PartialEq)]
pub struct Remote {
    /// Its address.
    pub api_base: Url,
    /// Sent as `X-API-Key`.
    pub api_key: Option<Secret>,
    /// How long a call may take.
    pub timeout: Duration,
    /// What happens to a request when the service fails.
    pub fallback: Fallback,
    /// The fields of `compression_params` that are not in [`Tuning`], to be sent as they are.
    pub extra_params: Map<String, Value>,
}

/// What happens to a request when the outside service fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    /// It is refused.
    FailClosed,
    /// It goes on uncompressed.
    FailOpen,
}

impl Setting for Fallback {
    const EXPECTED: &str = "fail_closed or fail_open";

    fn read(value: &Value) -> Option<Self> {
        match value.as_str()? {
            "fail_closed" => Some(Self::FailClosed),
            "fail_open" => Some(Self::FailOpen),
            _ => None,
        }
    }
}

pub fn read_all(entries: Vec<Section>) -> Result<Vec<Guardrail>, Finding> {
    let mut guardrails: Vec<Guardrail> = Vec::new();
    for entry in entries {
        let kind = entry.peek("litellm_params").and_then(|params| params.get("guardrail"));
        if kind.is_some_and(|kind| kind == "headroom") {
            entry.ignore("litellm_params.guardrail", "to compress here, write germane");
            continue;
        }
        let duplicate = entry.finding("guardrail_name", "another guardrail has this name");
        let guardrail = Guardrail::read(entry)?;
        if guardrails.iter().any(|earlier| earlier.name == guardrail.name) {
            return Err(duplicate);
        }
        guardrails.push(guardrail);
    }
    Ok(guardrails)
}

impl Guardrail {
    pub(super) fn read(mut entry: Section) -> Result<Self, Finding> {
        let name = entry.require("guardrail_name")?;
        if name.contains(|c: char| c == ',' || c.is_control()) {
            let why = "expected no comma or control character, as names are listed in a header";
            return Err(entry.finding("guardrail_name", why));
        }
        let masked_params = entry.peek("litellm_params").map(masked).unwrap_or_default();
        let mut params = entry.require_section("litellm_params")?;
        let info = entry.remove("guardrail_info");
        entry.remove("guardrail_id");
        entry.finish()?;
        check_kind(&mut params)?;

        let mut remote = remote(&mut params)?;
        let model = params.take("model")?.unwrap_or_else(|| DEFAULT_MODEL.to_owned());
        if remote.is_none() && !is_known_model(&model) {
            let expected = format!("expected a compression model: {}", MODEL_NAMES.join(", "));
            return Err(params.finding("model", expected));
        }
        let default_on = params.take("default_on")?.unwrap_or(false);

        let mut options = Layers { nested: params.section("optional_params")?, direct: params };
        let tuning = options.tuning(remote.as_mut())?;
        let guardrail = Self {
            name,
            default_on,
            model,
            remote,
            recipe: options.direct.recipe(&tuning)?,
            tuning,
            roles: Roles {
                tool_outputs: options.take("compress_tool_outputs", true)?,
                system: options.take("compress_system", false)?,
                history: options.take("compress_history", false)?,
                last_user: options.take("compress_last_user", false)?,
            },
            min_chars_to_compress: options.take("min_chars_to_compress", DEFAULT_MIN_CHARS)?,
            enable_retrieval: options.take("enable_retrieval", true)?,
            max_bytes_per_call: cap(options.take("max_bytes_per_call", DEFAULT_BYTES_PER_CALL)?),
            allow_bypass_header: options.take("allow_bypass_header", false)?,
            shadow: options.take("shadow", false)?,
            masked_params,
            info,
        };
        options.nested.finish()?;
        options.direct.finish().map(|()| guardrail)
    }
}

fn check_kind(params: &mut Section) -> Result<(), Finding> {
    let kind = params.require("guardrail")?;
    if !matches!(kind.as_str(), "compresr" | "germane") {
        let why = format!(
            "expected germane or compresr: Germane cannot run {kind}, and ignoring it would \
             weaken protection"
        );
        return Err(params.finding("guardrail", why));
    }
    match params.take::<Vec<String>>("mode")? {
        Some(modes) if modes == ["pre_call"] => Ok(()),
        _ => Err(params.finding("mode", "expected pre_call")),
    }
}

fn remote(params: &mut Section) -> Result<Option<Remote>, Finding> {
    let timeout = params.take("timeout")?.unwrap_or(DEFAULT_TIMEOUT);
    let fallback = params.take("unreachable_fallback")?.unwrap_or(Fallback::FailClosed);
    let Some(api_base) = address::take(params, &["COMPRESR_API_BASE"])? else {
        // A config written for the hosted service names a variable that need not be set here.
        params.remove("api_key");
        return Ok(None);
    };
    let api_key = params.take_or_env("api_key", &["COMPRESR_API_KEY"])?.map(Secret);
    Ok(Some(Remote { api_base, api_key, timeout, fallback, extra_params: Map::new() }))
}

/// The two places where an option may stand. The nested one wins.
struct Layers<'a> {
    nested: Section<'a>,
    direct: Section<'a>,
}

impl Layers<'_> {
    fn take<T: Setting>(&mut self, key: &'static str, default: T) -> Result<T, Finding> {
        Ok(self.nested.take(key)?.or(self.direct.take(key)?).unwrap_or(default))
    }

    /// The named options, then those in `compression_params`, whose other fields go to `remote`.
    fn tuning(&mut self, remote: Option<&mut Remote>) -> Result<Tuning, Finding> {
        let key = "compression_params";
        let (nested, direct) = (self.nested.peek(key).is_some(), self.direct.section(key)?);
        let mut extra = self.nested.section(key).map(|own| if nested { own } else { direct })?;
        for reserved in RESERVED_PARAMS {
            if !extra.remove(reserved).is_null() {
                extra.ignore(reserved, "this field is filled from the request");
            }
        }
        let ratio = "target_compression_ratio";
        let ratio_is_nested = self.nested.peek(ratio).is_some();
        let mut tuning = self.nested.tuning()?.or(&self.direct.tuning()?).or(&extra.tuning()?);
        if *tuning.dynamic.get_or_insert(true) && tuning.target_compression_ratio.is_some() {
            let section = if ratio_is_nested { &self.nested } else { &self.direct };
            section.ignore(ratio, "set dynamic to false to pin a ratio");
        }
        if remote.is_some() && tuning.embedding.take().is_some() {
            self.direct.ignore("embedding_model", "the service at api_base does the scoring");
        }
        match remote {
            Some(remote) => remote.extra_params = extra.into_rest()?,
            None => extra.finish_foreign()?,
        }
        Ok(tuning)
    }
}
