//! The configuration file: LiteLLM's YAML, checked into types.

mod address;
mod embedding;
mod foreign;
mod guardrail;
mod interception;
mod masking;
mod models;
mod price;
mod routers;
mod section;
mod service;
mod team;
#[cfg(test)]
mod tests;
mod yaml;

use std::fmt;

use serde_json::{Value, json};

pub use address::check as check_address;
pub use embedding::Embedding;
pub use germane_wire::request::Roles;
pub use guardrail::{DEFAULT_MIN_CHARS, Fallback, Guardrail, Remote};
pub use interception::Interception;
pub(crate) use masking::{masked, unmask};
pub use models::{Deployment, Provider, Upstreams};
pub use price::Price;
pub use routers::{Classifier, Hop, Method, Router, TIERS, Topic};
use section::{Reader, Section};
pub use service::{ApiDefaults, Limits};
pub use team::TeamSettings;
pub use url::Url;

const SHORTEST_MASTER_KEY: usize = 16;

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Everything that a configuration sets.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    /// `model_list`, in the file's order.
    pub models: Vec<Deployment>,
    /// The entries of `model_list` that choose among the others.
    pub routers: Vec<Router>,
    /// Whether there is a `model_list`. With none, requests pass through to their own provider.
    pub lists_models: bool,
    /// Where they go then.
    pub upstreams: Upstreams,
    /// The compression guardrails, with distinct names.
    pub guardrails: Vec<Guardrail>,
    /// The `compression_interception` callback, if it is on.
    pub interception: Option<Interception>,
    /// The key that every caller must present. With none, only this machine is served.
    pub master_key: Option<Secret>,
    /// A PostgreSQL URL.
    pub database_url: Option<Secret>,
    /// Keys, spend logs and their storage.
    pub team: TeamSettings,
    /// What the compression API does where a request does not say.
    pub api: ApiDefaults,
    /// Bounds on time and memory.
    pub limits: Limits,
}

/// Something to say about one setting: a mistake, or that it is ignored.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Finding {
    /// Where the setting is, if it came from a file.
    pub line: Option<u64>,
    /// The setting's full name, such as `guardrails[0].litellm_params.mode`.
    pub key: String,
    /// What is the matter. It never quotes a secret.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = self.line {
            write!(formatter, "line {line}: ")?;
        }
        if !self.key.is_empty() {
            write!(formatter, "{}: ", self.key)?;
        }
        formatter.write_str(&self.message)
    }
}

/// A key or a password, which debug output does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// The secret itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        Self(secret)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

impl Config {
    /// Reads a file's bytes; an empty file gives the defaults. Also lists the ignored settings.
    pub fn from_yaml(yaml: &[u8], env: Environment) -> Result<(Self, Vec<Finding>), Finding> {
        let (value, lines) = yaml::parse(yaml)?;
        let reader = Reader::new(env, lines);
        let config = Self::read(reader.root(value)?)?;
        Ok((config, reader.into_notices()))
    }

    /// A config that says nothing about the gateway compresses every request.
    pub fn implied_guardrail(&self) -> Option<Guardrail> {
        let silent =
            !self.lists_models && self.guardrails.is_empty() && self.interception.is_none();
        silent.then(Guardrail::built_in)
    }

    /// The names that `model_list` offers, in order and each once.
    pub fn aliases(&self) -> Vec<&str> {
        let models = self.models.iter().map(|model| &*model.alias);
        let mut seen = std::collections::HashSet::new();
        let all = models.chain(self.routers.iter().map(|router| &*router.alias));
        all.filter(|alias| seen.insert(*alias)).collect()
    }

    /// Every embedding model that is in use.
    pub fn embeddings(&self) -> impl Iterator<Item = &Embedding> {
        let tunings = self.guardrails.iter().map(|it| &it.tuning).chain([&self.api.tuning]);
        let history = self.interception.iter().map(|it| &it.embedding);
        let routers = self.routers.iter().filter_map(Router::embedding);
        tunings.map(|it| &it.embedding).chain(history).flatten().chain(routers)
    }

    /// Makes every guardrail only measure, and turns the compaction of history off.
    pub fn only_measure(&mut self) {
        self.guardrails.extend(self.implied_guardrail());
        self.guardrails.iter_mut().for_each(|guardrail| guardrail.shadow = true);
        self.interception = None;
    }

    fn read(mut root: Section) -> Result<Self, Finding> {
        let mut settings = root.section("litellm_settings")?;
        let entries = root.sections("model_list")?;
        let lists_models = !entries.is_empty();
        let (models, routers) =
            models::read(entries, settings.take("drop_params")?.unwrap_or(false))?;
        let mut config = Self {
            models,
            routers,
            lists_models,
            guardrails: guardrail::read_all(root.sections("guardrails")?)?,
            interception: interception::read(settings)?,
            ..Self::default()
        };
        let mut general = root.section("general_settings")?;
        config.master_key = master_key(&mut general)?;
        config.database_url = database_url(&mut general)?;
        let mut ours = root.section("germane_settings")?;
        config.api = ApiDefaults::read(ours.section("compression_api")?)?;
        config.limits = Limits::read(&mut general, &mut ours)?;
        config.team = TeamSettings::read(&mut general, &mut ours)?;
        ours.finish()?;
        general.finish_foreign()?;
        root.section("router_settings")?.finish_foreign()?;
        root.finish_foreign()?;
        Ok(config)
    }
}

impl Guardrail {
    /// The guardrail of a gateway that has no config: every default, on every request.
    fn built_in() -> Self {
        let params = json!({"guardrail": "germane", "mode": "pre_call", "default_on": true});
        let entry = json!({"guardrail_name": "germane", "litellm_params": params});
        Self::from_json(entry, &|_| None).expect("the defaults are valid").0
    }

    /// Reads `{"guardrail_name": …, "litellm_params": …}` by the same rules as a file's entry.
    pub fn from_json(entry: Value, env: Environment) -> Result<(Self, Vec<Finding>), Finding> {
        let reader = Reader::new(env, yaml::Lines::new());
        let guardrail = Self::read(reader.root(entry)?)?;
        Ok((guardrail, reader.into_notices()))
    }
}

fn master_key(general: &mut Section) -> Result<Option<Secret>, Finding> {
    let permits_weak = general.take("dangerously_permit_weak_or_unset_master_key")? == Some(true);
    let key = general.take_or_env("master_key", &["GERMANE_MASTER_KEY", "LITELLM_MASTER_KEY"])?;
    let problem = match &key {
        Some(key) if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            "expected printable ASCII with no spaces, as it is sent in a header".to_owned()
        }
        Some(key) if key.len() < SHORTEST_MASTER_KEY && !permits_weak => format!(
            "the key is easy to guess: use {SHORTEST_MASTER_KEY} or more characters, such as \
             cmp_$(openssl rand -hex 24)"
        ),
        _ => return Ok(key.map(Secret)),
    };
    Err(general.finding("master_key", problem))
}

fn database_url(general: &mut Section) -> Result<Option<Secret>, Finding> {
    // DATABASE_URL is a common name, and may well be meant for another program.
    let is_postgres =
        |url: &String| matches!(url.split_once("://"), Some(("postgres" | "postgresql", _)));
    match general.take::<String>("database_url")? {
        Some(url) if !is_postgres(&url) => {
            Err(general.finding("database_url", "expected a postgresql:// URL"))
        }
        url => Ok(url.or_else(|| general.env("DATABASE_URL").filter(is_postgres)).map(Secret)),
    }
}
