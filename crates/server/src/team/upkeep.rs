//! The work in the background: follow the database, write the logs, prune, and stop cleanly.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sqlx::Row;

use super::Team;
use crate::clock::{DAY, Moment, SECOND};
use crate::error::Error;

/// Bounds how long a revoked key still works on another replica.
const FOLLOW_INTERVAL: Duration = Duration::from_secs(1);
const WRITE_INTERVAL: Duration = Duration::from_millis(500);
const PRUNE_INTERVAL: Duration = Duration::from_secs(60);
/// A replica that has been silent for this long no longer has a share of the rate limits.
const SILENCE: i64 = 10 * SECOND;
const HOURLY_SUMS_KEPT: i64 = 8 * DAY;
const DAILY_SUMS_KEPT: i64 = 400 * DAY;

impl Team {
    pub(super) fn start_chores(self: &Arc<Self>) {
        self.repeat(FOLLOW_INTERVAL, |team| async move {
            team.catch_up().await?;
            team.announce(Moment::now()).await
        });
        self.repeat(WRITE_INTERVAL, |team| async move { team.write_logs().await });
        self.repeat(PRUNE_INTERVAL, |team| async move { team.prune().await });
    }

    /// Writes what is still in memory, and hands this replica's share of the rate limits back.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.chores.close();
        self.chores.wait().await;
        if self.write_logs().await.is_err() {
            let requests = self.journal.waiting();
            tracing::error!(requests, "stopping with logs that the database did not take");
            return;
        }
        _ = self.announce(Moment(Moment::now().0 - SILENCE)).await;
        _ = tokio::time::timeout(FOLLOW_INTERVAL, self.database.pool.close()).await;
    }

    pub async fn write_logs(&self) -> Result<(), Error> {
        self.journal.write(&self.database, &self.replica_id).await
    }

    /// A failure has been logged, and the next round tries again.
    fn repeat<F>(self: &Arc<Self>, interval: Duration, chore: fn(Arc<Self>) -> F)
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let team = self.clone();
        let rounds = async move {
            loop {
                _ = chore(team.clone()).await;
                tokio::time::sleep(interval).await;
            }
        };
        self.chores.spawn(self.stopping.clone().run_until_cancelled_owned(rounds));
    }

    /// Says when this replica was last alive, and counts those that are.
    async fn announce(&self, seen: Moment) -> Result<(), Error> {
        if !self.database.is_shared {
            return Ok(());
        }
        let operation = async {
            let mut connection = self.database.pool.acquire().await?;
            let alive = "INSERT INTO germane_replicas (id, seen, batch) VALUES ($1, $2, 0) \
                         ON CONFLICT (id) DO UPDATE SET seen = excluded.seen";
            let alive = sqlx::query(alive).bind(self.replica_id.as_str()).bind(seen.0);
            alive.execute(&mut *connection).await?;
            let count = sqlx::query("SELECT COUNT(*) FROM germane_replicas WHERE seen > $1");
            count.bind(seen.0 - SILENCE).fetch_one(&mut *connection).await?.try_get::<i64, _>(0)
        };
        let replicas = self.database.attempt(operation).await?;
        self.replicas.store(replicas.max(1) as u64, Ordering::Relaxed);
        Ok(())
    }

    pub fn replicas(&self) -> u64 {
        self.replicas.load(Ordering::Relaxed)
    }

    async fn prune(&self) -> Result<(), Error> {
        // Logs go a few at a time, so that no writer waits for long.
        let logs = "DELETE FROM germane_logs WHERE id IN \
                    (SELECT id FROM germane_logs WHERE started < $1 ORDER BY started LIMIT 1000)";
        for (delete, age) in [
            ("DELETE FROM germane_held WHERE expires < $1", 0),
            ("DELETE FROM germane_spend WHERE resets < $1", DAY),
            ("DELETE FROM germane_replicas WHERE seen < $1", 30 * DAY),
            ("DELETE FROM germane_usage WHERE span = 'hour' AND start < $1", HOURLY_SUMS_KEPT),
            ("DELETE FROM germane_usage WHERE start < $1", DAILY_SUMS_KEPT),
            (logs, self.settings.log_retention.as_micros() as i64),
        ] {
            let before = Moment::now().0 - age;
            let round = || sqlx::query(delete).bind(before).execute(&self.database.pool);
            while self.database.attempt(round()).await?.rows_affected() > 0 {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        Ok(())
    }
}
