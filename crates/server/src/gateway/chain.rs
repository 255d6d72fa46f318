//! What a Responses request leaves out when it names an earlier response or a conversation.

use std::sync::Arc;

use germane_wire::Surface;
use germane_wire::excerpt::Hash;
use germane_wire::json::Node;
use germane_wire::request::{Chained, Request};
use serde::{Deserialize, Serialize};

use super::durable;
use super::memo::{Key, in_arc};
use crate::app::App;
use crate::caller::Caller;

/// What we know of a conversation that the provider stores.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Chain {
    /// The provider's id for the last round. A streaming client was given the first round's.
    pub response_id: Option<String>,
    /// The deployment that stores it.
    pub route: Option<u64>,
    pub chained: Chained,
    /// The hashes in its markers.
    pub issued: Vec<Hash>,
    /// The keys in its stubs with the hashes of their texts, and the tool that lists them.
    pub stubs: Vec<(String, Hash)>,
    pub stub_tool: Option<String>,
}

impl Chain {
    /// The chain that a request continues. It is empty if there is none, or if we have forgotten it.
    pub async fn of(app: &App, caller: &Caller, request: &Request<'_>) -> Arc<Self> {
        match link(request) {
            Some(id) => Self::find(app, caller, &id).await.unwrap_or_default(),
            None => Arc::default(),
        }
    }

    pub async fn find(app: &App, caller: &Caller, id: &str) -> Option<Arc<Self>> {
        let known = app.gateway.chains.get(Key::new(caller, id));
        Box::pin(durable::find(app, caller.key, id, known)).await
    }

    pub async fn save(self, app: &Arc<App>, caller: &Caller, ids: &[&str]) {
        // Its JSON is about as long as all the blocks that it points to.
        let bytes = in_arc::<Self>() + serde_json::to_vec(&self).map_or(0, |json| json.len());
        let chain = Arc::new(self);
        ids.iter()
            .for_each(|id| app.gateway.chains.put(Key::new(caller, id), chain.clone(), bytes));
        durable::keep(app, caller.key, ids, chain).await;
    }
}

/// The id under which the provider holds the earlier part of a request's conversation.
pub fn link(request: &Request) -> Option<String> {
    let previous = request.root.get("previous_response_id").and_then(Node::text);
    previous
        .map(Into::into)
        .or_else(|| conversation(request))
        .filter(|_| request.surface == Surface::Responses)
}

pub fn conversation(request: &Request) -> Option<String> {
    let conversation = request.root.get("conversation")?;
    conversation.get("id").unwrap_or(conversation).text().map(Into::into)
}

/// Whether a later request may continue this one without repeating it.
pub fn is_stored(request: &Request) -> bool {
    request.surface == Surface::Responses && request.root.get("store").is_none_or(Node::is_true)
}
