//! Keeps chains in the database, for another replica or for after a restart.

use std::sync::Arc;
use std::time::Duration;

use germane_wire::excerpt::Hash;

use super::chain::Chain;
use crate::app::App;
use crate::caller::KeyHash;
use crate::error::Error;
use crate::shared;
use crate::storage::held::Held;

/// As long as OpenAI stores a response.
pub const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// The rows of a chain: all of it, which lives as long as an original, and its outline.
fn rows(id: &str) -> [String; 2] {
    let id = KeyHash::of(id.as_bytes());
    [format!("chain.1/{id}"), format!("outline.1/{id}")]
}

/// `known` is what this replica remembers, which another may have continued since.
pub async fn find(
    app: &App,
    owner: KeyHash,
    id: &str,
    known: Option<Arc<Chain>>,
) -> Option<Arc<Chain>> {
    let Some(team) = app.team.as_ref().filter(|team| team.database.is_shared || known.is_none())
    else {
        return known;
    };
    let stored = async {
        let found = Held::of(&team.database, owner).ok()?.get(&rows(id)).await.ok()?;
        let (_, json) = found.into_iter().min()?;
        serde_json::from_str::<Chain>(&json).ok()
    };
    let chain = match (stored.await, known) {
        (Some(stored), Some(known)) if stored.response_id == known.response_id => known,
        (Some(stored), _) => stored.into(),
        (None, known) => known?,
    };
    _ = shared::recall(app, owner, &hashes(&chain)).await;
    Some(chain)
}

pub async fn keep(app: &Arc<App>, owner: KeyHash, ids: &[&str], chain: Arc<Chain>) {
    let (own_app, ids): (_, Vec<_>) = (app.clone(), ids.iter().map(|&id| id.to_owned()).collect());
    write(app, async move { save(&own_app, owner, &ids, &chain).await }).await;
}

/// Runs a write if there is a database, and waits for it only if another replica may need it next.
pub async fn write(app: &App, saving: impl Future<Output = Result<(), Error>> + Send + 'static) {
    let Some(team) = &app.team else { return };
    let saving = app.gateway.recording.spawn(saving);
    if team.database.is_shared {
        _ = saving.await;
    }
}

async fn save(app: &App, owner: KeyHash, ids: &[String], chain: &Chain) -> Result<(), Error> {
    let Some(team) = &app.team else { return Ok(()) };
    let json = |chain| serde_json::to_string(chain).map_err(|_| Error::Internal);
    // Ids and hashes, with no word of the conversation.
    let Chain { response_id, route, issued, .. } = chain.clone();
    let outline = Chain { response_id, route, issued, ..Chain::default() };
    let (whole, outline) = (json(chain)?, json(&outline)?);
    let (rows, mut texts): (Vec<_>, _) = (ids.iter().map(|id| rows(id)).collect(), Vec::new());
    for [whole_id, outline_id] in &rows {
        texts.push((&**outline_id, &*outline, LIFETIME));
        if shared::place_for_text(app, owner).is_some() {
            texts.push((whole_id, &whole, app.config.limits.store_lifetime));
        }
    }
    Held::of(&team.database, owner)?.put(&texts).await?;
    shared::publish(app, owner, &hashes(chain)).await
}

fn hashes(chain: &Chain) -> Vec<Hash> {
    chain.issued.iter().chain(chain.stubs.iter().map(|(_, hash)| hash)).copied().collect()
}
