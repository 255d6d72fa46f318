//! All keys, teams and stored guardrails at one revision.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Group, Key, Record, StoredGuardrail};
use crate::caller::KeyHash;
use crate::config::{Finding, Guardrail};
use crate::gateway::Guard;
use crate::storage::Seal;

const UNREADABLE: &str = "its secrets were encrypted with another salt key or master key: \
                          restore that key, or enter them again";

#[derive(Clone, Default)]
pub struct Directory {
    /// Deleted ones too, as logs still name them.
    pub keys: HashMap<KeyHash, Arc<Key>>,
    pub groups: HashMap<String, Arc<Group>>,
    /// Oldest first, which is the order in which they run.
    pub guardrails: Vec<Arc<LiveGuardrail>>,
}

pub struct LiveGuardrail {
    pub stored: StoredGuardrail,
    /// Or why this replica cannot run it.
    pub guard: Result<Arc<Guard>, String>,
}

impl Directory {
    pub fn apply(&mut self, record: Record, seal: &Seal) {
        match record {
            Record::Key(key) => _ = self.keys.insert(key.token, key.into()),
            Record::Group(group) => _ = self.groups.insert(group.team_id.clone(), group.into()),
            Record::Guardrail(stored) => {
                self.guardrails.retain(|it| it.stored.guardrail_id != stored.guardrail_id);
                if stored.deleted_at.is_none() {
                    self.guardrails.push(LiveGuardrail::new(stored, seal).into());
                    self.guardrails.sort_by_key(|it| it.stored.created_at);
                }
            }
        }
    }

    pub fn existing_keys(&self) -> impl Iterator<Item = &Arc<Key>> {
        self.keys.values().filter(|key| key.rules.exists())
    }

    pub fn key_by_alias(&self, alias: &str) -> Option<&Arc<Key>> {
        self.existing_keys().find(|key| key.key_alias.as_deref() == Some(alias))
    }

    pub fn existing_group(&self, id: &str) -> Option<&Arc<Group>> {
        self.groups.get(id).filter(|group| group.rules.exists())
    }

    pub fn guardrail(&self, id: &str) -> Option<&Arc<LiveGuardrail>> {
        self.guardrails.iter().find(|it| it.stored.guardrail_id == id)
    }
}

impl LiveGuardrail {
    fn new(stored: StoredGuardrail, seal: &Seal) -> Self {
        let params = stored.params(seal).ok_or_else(|| UNREADABLE.to_owned());
        let checked = params.and_then(|params| stored.check(&params).map_err(|it| it.to_string()));
        if let Err(problem) = &checked {
            let guardrail = &stored.guardrail_name;
            tracing::error!(guardrail, problem, "a stored guardrail cannot run");
        }
        Self { stored, guard: checked.map(|(settings, _)| Guard::new(settings)) }
    }
}

impl StoredGuardrail {
    /// Its settings with their secrets, unless those cannot be decrypted.
    pub fn params(&self, seal: &Seal) -> Option<Value> {
        match &self.sealed_params {
            Some(sealed) => serde_json::from_str(&seal.open(&self.guardrail_id, sealed)?).ok(),
            None => Some(self.litellm_params.clone()),
        }
    }

    /// Reads settings by the config file's rules.
    pub fn check(&self, params: &Value) -> Result<(Guardrail, Vec<Finding>), Finding> {
        let entry = json!({"guardrail_name": self.guardrail_name, "litellm_params": params});
        Guardrail::from_json(entry, &|name| std::env::var(name).ok())
    }
}
