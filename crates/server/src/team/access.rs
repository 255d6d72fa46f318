//! Enforces the rules of a key and its team.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Account, Group, Key, Refusal, Team};
use crate::app::App;
use crate::caller::{Caller, KeyHash};
use crate::clock::Moment;
use crate::config::Price;
use crate::error::Error;

/// A caller's key and team. The master key has neither, and so no limits.
#[derive(Clone, Default)]
pub struct Access {
    pub key: Option<Arc<Key>>,
    pub group: Option<Arc<Group>>,
}

impl Access {
    pub fn of(app: &App, caller: &Caller) -> Self {
        app.team.as_ref().map(|team| team.access(caller.key)).unwrap_or_default()
    }

    pub fn accounts(&self) -> impl Iterator<Item = Account<'_>> + Clone {
        let key = self.key.iter().map(|key| key.account());
        key.chain(self.group.iter().map(|group| group.account()))
    }

    pub fn allows(&self, model: &str) -> bool {
        self.accounts().all(|account| account.rules.allows(model))
    }

    /// Checks that a model may be named.
    pub fn permit(&self, model: &str) -> Result<(), Refusal> {
        self.accounts().find(|account| !account.rules.allows(model)).map_or(Ok(()), |account| {
            let (holder, allowed) = (account.holder, account.rules.models.clone());
            Err(Refusal::Model { holder, model: model.to_owned(), allowed })
        })
    }

    /// Checks that every budget has money left.
    pub fn afford(&self, app: &App) -> Result<(), Refusal> {
        for account in self.accounts() {
            if let Some((team, budget)) = app.team.as_ref().zip(account.rules.max_budget)
                && let spend = team.meters.spend(account)
                && spend >= budget
            {
                return Err(Refusal::Budget { holder: account.holder, spend, budget });
            }
        }
        Ok(())
    }

    /// Checks that a call could be counted against the budgets, which it would otherwise escape.
    pub fn require_price(&self, model: &str, price: Option<Price>) -> Result<(), Refusal> {
        let has_budget = self.accounts().any(|account| account.rules.max_budget.is_some());
        if has_budget && price.is_none() { Err(Refusal::Unpriced(model.into())) } else { Ok(()) }
    }

    /// Checks that a call whose usage we never learn would escape no limit.
    pub fn permit_uncounted(&self) -> Result<(), Refusal> {
        let counts = |it: Account| it.rules.max_budget.is_some() || it.rules.tpm_limit.is_some();
        if self.accounts().any(counts) { Err(Refusal::Uncounted) } else { Ok(()) }
    }

    /// The same for a call whose model we do not read either.
    pub fn permit_unread(&self) -> Result<(), Refusal> {
        let lists_models = self.accounts().any(|account| !account.rules.models.is_empty());
        if lists_models { Err(Refusal::Unread) } else { self.permit_uncounted() }
    }

    pub fn attaches(&self, guardrail: &str) -> bool {
        self.accounts().any(|account| account.rules.guardrails().any(|name| name == guardrail))
    }

    pub fn disables_global_guardrails(&self) -> bool {
        self.accounts().any(|account| account.rules.disables_global_guardrails())
    }
}

impl Team {
    pub fn access(&self, hash: KeyHash) -> Access {
        let directory = self.directory.load();
        let key = directory.keys.get(&hash).cloned();
        let group = key.as_ref().and_then(|key| directory.groups.get(key.team_id.as_ref()?));
        Access { group: group.cloned(), key }
    }

    /// The first of `presented` that is a key of ours, if that key is in force.
    pub async fn authenticate(&self, presented: &[KeyHash]) -> Result<KeyHash, Error> {
        let find = || {
            let exists = |access: &Access| access.key.as_ref().is_some_and(|it| it.rules.exists());
            presented.iter().map(|&hash| (hash, self.access(hash))).find(|(_, it)| exists(it))
        };
        let now = Moment::now();
        let confirmed = Moment(self.confirmed.load(Ordering::Relaxed));
        let mut found = find().filter(|_| now < confirmed.plus(self.settings.outage_grace));
        if found.is_none() {
            // Another replica may have made it just now.
            self.database.check()?;
            Box::pin(self.catch_up()).await?;
            found = find();
        }
        let (hash, access) = found.ok_or(Error::WrongKey)?;
        for Account { holder, rules, .. } in access.accounts() {
            if rules.blocked {
                return Err(Refusal::Blocked(holder).into());
            }
            if rules.has_expired(now) {
                return Err(Refusal::Expired(holder).into());
            }
        }
        Ok(hash)
    }

    /// Counts a request against the rate limits.
    pub fn admit(&self, hash: KeyHash) -> Result<(), Refusal> {
        let replicas = self.replicas.load(Ordering::Relaxed);
        self.meters.admit(self.access(hash).accounts(), replicas, Moment::now())
    }
}
