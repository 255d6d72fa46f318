//! Takes the store's originals through the database, for requests that come to another replica.

use std::sync::Arc;

use germane_wire::excerpt::Hash;

use crate::app::App;
use crate::caller::KeyHash;
use crate::error::Error;
use crate::storage::held::Held;

const ORIGINAL: &str = "original.1/";

/// An owner's part of the database, if clients' text may go there and it can be reached.
///
/// One server needs no copy of what it has in memory, so SQLite gets text only if the admin asks.
pub fn place_for_text(app: &App, owner: KeyHash) -> Option<Held<'_>> {
    let team = app.team.as_ref().filter(|it| it.database.is_shared || it.settings.keep_prompts)?;
    Held::of(&team.database, owner).ok()
}

/// Copies originals from this replica's store, or renews the copies.
pub async fn publish(app: &App, owner: KeyHash, hashes: &[Hash]) -> Result<(), Error> {
    let Some(held) = place_for_text(app, owner) else { return Ok(()) };
    let lifetime = app.config.limits.store_lifetime;
    let stored = |hash: &Hash| Some((id(hash), app.store.get(owner, *hash)?));
    let mut originals: std::collections::BTreeMap<String, Arc<str>> =
        hashes.iter().filter_map(stored).collect();
    for id in held.renew(&originals.keys().cloned().collect::<Vec<_>>(), lifetime).await? {
        originals.remove(&id);
    }
    let new: Vec<_> = originals.iter().map(|(id, text)| (&**id, &**text, lifetime)).collect();
    held.put(&new).await
}

/// Brings the originals that this replica lacks into its store.
pub async fn recall(app: &App, owner: KeyHash, hashes: &[Hash]) -> Result<(), Error> {
    let Some(held) = place_for_text(app, owner) else { return Ok(()) };
    let lacking = hashes.iter().filter(|hash| app.store.get(owner, **hash).is_none());
    let found = held.get(&lacking.map(id).collect::<Vec<_>>()).await?;
    let mut deposit = app.store.deposit(owner, usize::MAX);
    for (_, original) in found {
        _ = deposit.put(Hash::of(&original), &original);
    }
    Ok(())
}

fn id(hash: &Hash) -> String {
    format!("{ORIGINAL}{hash}")
}
