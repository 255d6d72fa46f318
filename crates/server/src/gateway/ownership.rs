//! Keeps virtual keys apart inside the provider's account that they share.
//!
//! The provider would let any of them name what it stores for another. So a key may name only the
//! ids that came in its own replies, and those that the admin shares.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use germane_wire::request::Request;
use germane_wire::stored::{self, Keeping, Reference};

use super::chain::{self, Chain};
use super::durable::{self, LIFETIME};
use super::memo::Key;
use super::sized;
use super::upstream::Upstream;
use crate::app::App;
use crate::caller::{Caller, KeyHash};
use crate::error::Error;
use crate::storage::held::Held;
use crate::team::{Access, Team};
use crate::wildcard;

/// The database is asked about this many ids at once, so that a foreign one soon ends the search.
const IDS_PER_QUERY: usize = 32;

/// The ids that one upstream has given to one key.
#[derive(Clone)]
pub struct Ledger {
    app: Arc<App>,
    team: Arc<Team>,
    caller: Caller,
    /// Another upstream could be made to issue any id.
    address: String,
}

/// Whether a virtual key calls `upstream` under an account that other keys use too.
pub fn shares_account(app: &App, caller: &Caller, upstream: &Upstream) -> bool {
    Access::of(app, caller).key.is_some() && !upstream.has_clients_account()
}

/// Which ids of the reply to a request are worth keeping.
pub fn keeping(request: &Request) -> Keeping {
    Keeping { items: chain::is_stored(request), thread: request.root.get("thread").is_some() }
}

impl Ledger {
    /// `None` if the key has the account to itself, or if translation refuses every id anyway.
    pub fn of(app: &Arc<App>, caller: &Caller, upstream: &Upstream) -> Option<Self> {
        let team = app.team.as_ref()?;
        (shares_account(app, caller, upstream) && upstream.may_speak_clients_api()).then(|| Self {
            app: app.clone(),
            team: team.clone(),
            caller: *caller,
            address: upstream.route.base().to_owned(),
        })
    }

    /// Fails if a request names anything that is neither the key's nor shared.
    pub async fn check(&self, request: &Request<'_>, chain: &Chain) -> Result<(), Error> {
        let (memo, shared) = (&self.app.gateway.issued, &self.team.settings.shared_provider_ids);
        let is_known = |id: &str| {
            chain.response_id.as_deref() == Some(id)
                || shared.iter().any(|pattern| wildcard::matches(pattern, id))
                || memo.get(self.key(id)).is_some()
        };
        let unknown: Vec<Reference> = sized(request.text.len(), || {
            stored::names(&request.root).into_iter().filter(|it| !is_known(&it.id)).collect()
        });
        for references in unknown.chunks(IDS_PER_QUERY) {
            let rows: Vec<String> = references.iter().map(|it| self.row(&it.id)).collect();
            let found = Held::of(&self.team.database, self.caller.key)?.get(&rows).await?;
            let found: HashSet<String> = found.into_iter().map(|(row, _)| row).collect();
            for (reference, row) in references.iter().zip(&rows) {
                if !found.contains(row) {
                    return Err(Error::NotIssued(reference.field.to_string()));
                }
                memo.put(self.key(&reference.id), (), 0);
            }
        }
        Ok(())
    }

    /// Notes ids that came in a reply to the key.
    pub async fn keep(&self, ids: BTreeSet<String>) {
        if ids.is_empty() {
            return;
        }
        ids.iter().for_each(|id| self.app.gateway.issued.put(self.key(id), (), 0));
        let ledger = self.clone();
        let saving = async move {
            let rows: Vec<String> = ids.iter().map(|id| ledger.row(id)).collect();
            let rows: Vec<_> = rows.iter().map(|row| (&**row, "", LIFETIME)).collect();
            Held::of(&ledger.team.database, ledger.caller.key)?.put(&rows).await
        };
        durable::write(&self.app, saving).await;
    }

    fn key(&self, id: &str) -> Key {
        Key::new(&self.caller, (&self.address, id))
    }

    fn row(&self, id: &str) -> String {
        format!("issued.1/{}", KeyHash::of(format!("{} {id}", self.address).as_bytes()))
    }
}
