//! Virtual keys, teams and stored guardrails: who may do what.
//!
//! Every replica holds the whole [`Directory`] in memory and follows the database's revisions, so
//! a request with a known key waits for no query.

mod access;
mod directory;
mod meter;
mod records;
mod refusal;
mod sync;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64};

use arc_swap::ArcSwap;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use access::Access;
pub use directory::{Directory, LiveGuardrail};
pub use records::{Account, Group, Key, Record, Rules, StoredGuardrail};
pub use refusal::Refusal;

use crate::config::{Config, TeamSettings};
use crate::spend::Journal;
use crate::storage::{Database, OpenError};
use meter::Meters;

/// What a server with a master key has besides its config.
pub struct Team {
    pub database: Database,
    pub settings: TeamSettings,
    pub journal: Journal,
    pub meters: Meters,
    directory: ArcSwap<Directory>,
    /// Held while the directory catches up or changes.
    progress: tokio::sync::Mutex<sync::Progress>,
    /// When the directory was last known to be current, in microseconds since 1970.
    confirmed: AtomicI64,
    /// How many servers share the rate limits.
    replicas: AtomicU64,
    /// This server's name among them.
    replica_id: String,
    chores: TaskTracker,
    stopping: CancellationToken,
}

impl Team {
    /// With no master key there is no team, and no database.
    pub async fn open(config: &Config) -> Result<Option<Arc<Self>>, OpenError> {
        let Some(master_key) = &config.master_key else { return Ok(None) };
        let team = Arc::new(Self {
            database: Database::open(config, master_key).await?,
            settings: config.team.clone(),
            journal: Journal::default(),
            meters: Meters::default(),
            directory: ArcSwap::default(),
            progress: Default::default(),
            confirmed: 0.into(),
            replicas: 1.into(),
            replica_id: uuid::Uuid::new_v4().to_string(),
            chores: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        let unread = |error| OpenError::Connect("the stored keys".into(), format!("{error}"));
        team.catch_up().await.map_err(unread)?;
        team.start_chores();
        Ok(Some(team))
    }

    /// The keys, teams and guardrails as this replica knows them.
    pub fn directory(&self) -> Arc<Directory> {
        self.directory.load_full()
    }
}
