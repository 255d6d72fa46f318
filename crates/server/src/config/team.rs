//! The settings of keys, spend logs and their storage.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::section::{Section, Setting};
use super::{Finding, Secret};
use crate::clock::Period;
use crate::wildcard;

const FILE_NAME: &str = "germane.db";

/// What a server with a master key stores, where, and for how long.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TeamSettings {
    /// The SQLite file, which is used unless there is a `database_url`.
    pub database_file: PathBuf,
    /// Encrypts what is secret in the database. With none, the master key does.
    pub salt_key: Option<Secret>,
    /// How long known keys are still accepted when the database cannot be read.
    pub outage_grace: Duration,
    /// Whether each request gets a log row. Budgets and sums are kept either way.
    pub keep_logs: bool,
    /// Whether those rows hold the request.
    pub keep_prompts: bool,
    /// How long a row is kept.
    pub log_retention: Duration,
    /// The ids of what providers store that every key may name, each with at most one `*`.
    pub shared_provider_ids: Vec<String>,
}

impl Default for TeamSettings {
    fn default() -> Self {
        Self {
            database_file: FILE_NAME.into(),
            salt_key: None,
            outage_grace: Duration::from_secs(3600),
            keep_logs: true,
            keep_prompts: false,
            log_retention: Duration::from_secs(30 * 24 * 3600),
            shared_provider_ids: Vec::new(),
        }
    }
}

impl Setting for Period {
    const EXPECTED: &str = Self::EXPECTED;

    fn read(value: &Value) -> Option<Self> {
        String::read(value)?.try_into().ok()
    }
}

impl TeamSettings {
    pub(super) fn read(general: &mut Section, ours: &mut Section) -> Result<Self, Finding> {
        let default = Self::default();
        let file = ours.take_or_env("database_file", &["GERMANE_DATABASE_FILE"])?;
        let salt_key = ours.take_or_env("salt_key", &["GERMANE_SALT_KEY", "LITELLM_SALT_KEY"])?;
        let retention = general.take::<Period>("maximum_spend_logs_retention_period")?;
        let shared_provider_ids: Vec<String> =
            ours.take("shared_provider_ids")?.unwrap_or_default();
        if !shared_provider_ids.iter().all(|id| wildcard::is_valid(id)) {
            return Err(ours.finding("shared_provider_ids", "expected at most one * in an id"));
        }
        Ok(Self {
            shared_provider_ids,
            database_file: file.map_or_else(|| data_folder(ours).join(FILE_NAME), Into::into),
            salt_key: salt_key.map(Secret),
            outage_grace: ours.take("database_outage_grace")?.unwrap_or(default.outage_grace),
            keep_logs: general.take("disable_spend_logs")? != Some(true),
            keep_prompts: general.take("store_prompts_in_spend_logs")? == Some(true),
            log_retention: retention.map_or(default.log_retention, |period| period.duration()),
        })
    }
}

/// The user's own, so that the keys do not depend on where the server is started.
fn data_folder(section: &Section) -> PathBuf {
    let variable = |name| section.env(name).map(PathBuf::from);
    let folder = variable("XDG_DATA_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(variable("HOME")?.join(".local/share")));
    folder.map(|folder| folder.join("germane")).unwrap_or_default()
}
