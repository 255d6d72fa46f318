//! Keys, teams and guardrails as they are stored.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::caller::KeyHash;
use crate::clock::{Moment, Period};
use crate::wildcard;

/// A row of `germane_records`. Its `kind` carries the version of the format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Record {
    #[serde(rename = "key.1")]
    Key(Key),
    #[serde(rename = "team.1")]
    Group(Group),
    #[serde(rename = "guardrail.1")]
    Guardrail(StoredGuardrail),
}

impl Record {
    /// Its kind and its id.
    pub fn place(&self) -> (&'static str, String) {
        match self {
            Self::Key(key) => ("key", key.token.to_string()),
            Self::Group(group) => ("team", group.team_id.clone()),
            Self::Guardrail(guardrail) => ("guardrail", guardrail.guardrail_id.clone()),
        }
    }
}

/// What keys and teams have in common. A request must satisfy both its key's and its team's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    /// Names, each with at most one `*`. Empty allows all.
    pub models: Vec<String>,
    /// The admin's own notes, with `guardrails` and `disable_global_guardrails`.
    pub metadata: Map<String, Value>,
    pub max_budget: Option<f64>,
    pub budget_duration: Option<Period>,
    pub rpm_limit: Option<u64>,
    pub tpm_limit: Option<u64>,
    pub blocked: bool,
    pub expires: Option<Moment>,
    pub created_at: Moment,
    pub updated_at: Moment,
    pub deleted_at: Option<Moment>,
}

impl Rules {
    pub fn new() -> Self {
        let now = Moment::now();
        Self { created_at: now, updated_at: now, ..Self::default() }
    }

    pub fn exists(&self) -> bool {
        self.deleted_at.is_none()
    }

    pub fn has_expired(&self, now: Moment) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    pub fn status(&self) -> &'static str {
        match self {
            _ if !self.exists() => "deleted",
            _ if self.blocked => "revoked",
            _ if self.has_expired(Moment::now()) => "expired",
            _ => "active",
        }
    }

    pub fn guardrails(&self) -> impl Iterator<Item = &str> {
        let names = self.metadata.get("guardrails").and_then(Value::as_array);
        names.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn disables_global_guardrails(&self) -> bool {
        self.metadata.get("disable_global_guardrails") == Some(&Value::Bool(true))
    }

    pub fn allows(&self, model: &str) -> bool {
        let matches = |pattern: &String| {
            wildcard::matches(pattern, model)
                || matches!(&**pattern, "all-proxy-models" | "all-team-models")
        };
        self.models.is_empty() || self.models.iter().any(matches)
    }

    /// When the budget period that holds `now` ends.
    pub fn resets(&self, now: Moment) -> Moment {
        let period = self.budget_duration.as_ref();
        period.map_or(Moment::NEVER, |period| period.next_end(self.created_at, now))
    }
}

/// A key or a team, as something that spends.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    /// `key` or `team`.
    pub holder: &'static str,
    /// Never used twice, so a team that is made again under its old id starts at nothing.
    pub id: &'a str,
    pub rules: &'a Rules,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Key {
    pub token: KeyHash,
    /// Its prefix and its last four characters.
    pub key_name: String,
    pub key_alias: Option<String>,
    pub user_id: Option<String>,
    pub team_id: Option<String>,
    pub account: String,
    #[serde(flatten)]
    pub rules: Rules,
}

impl Key {
    pub fn account(&self) -> Account<'_> {
        Account { holder: "key", id: &self.account, rules: &self.rules }
    }
}

/// One of the API's teams: a group of keys with rules and a budget in common.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group {
    pub team_id: String,
    pub team_alias: Option<String>,
    pub account: String,
    #[serde(flatten)]
    pub rules: Rules,
}

impl Group {
    pub fn account(&self) -> Account<'_> {
        Account { holder: "team", id: &self.account, rules: &self.rules }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StoredGuardrail {
    pub guardrail_id: String,
    pub guardrail_name: String,
    /// With its secrets masked.
    pub litellm_params: Value,
    /// The same with its secrets, encrypted, if it has any.
    pub sealed_params: Option<String>,
    pub guardrail_info: Value,
    pub created_at: Moment,
    pub updated_at: Moment,
    pub deleted_at: Option<Moment>,
}
