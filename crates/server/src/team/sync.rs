//! Keeps the directory and the database in step, in both directions.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use sqlx::{AnyConnection, Row};

use super::{Directory, Record, Team};
use crate::clock::Moment;
use crate::error::Error;

#[derive(Default)]
pub struct Progress {
    /// Everything up to this revision has been read.
    revision: i64,
    /// When the last successful reading began.
    began: Option<Instant>,
}

impl Team {
    /// Learns of every change that was committed before this call. Callers share one query.
    pub async fn catch_up(&self) -> Result<(), Error> {
        let asked = Instant::now();
        let operation = async {
            let mut connection = None;
            let mut progress = self.progress.lock().await;
            if progress.began.is_none_or(|began| began < asked) {
                let began = Instant::now();
                let connection = connection.insert(self.database.pool.acquire().await?);
                let latest = sqlx::query("SELECT revision FROM germane_revision");
                let latest = latest.fetch_one(&mut **connection).await?.try_get(0)?;
                self.read(connection, &mut progress, latest).await?;
                progress.began = Some(began);
            }
            Ok(())
        };
        self.database.attempt(operation).await
    }

    /// Stores the records that `decide` makes of the current directory, while no other writer on
    /// any replica can change it. They are on disk and in force here when this returns.
    pub async fn change<T>(
        &self,
        decide: impl FnOnce(&Directory) -> Result<(Vec<Record>, T), Error>,
    ) -> Result<T, Error> {
        let operation = async {
            let mut progress = self.progress.lock().await;
            let (mut transaction, revision) = self.database.revise().await?;
            self.read(&mut transaction, &mut progress, revision - 1).await?;
            let (records, result) = match decide(&self.directory()) {
                Ok(decided) => decided,
                Err(refused) => return transaction.rollback().await.map(|()| Err(refused)),
            };
            for record in &records {
                let upsert = "INSERT INTO germane_records (kind, id, revision, document) \
                              VALUES ($1, $2, $3, $4) ON CONFLICT (kind, id) DO UPDATE \
                              SET revision = excluded.revision, document = excluded.document";
                let (kind, id) = record.place();
                let document = serde_json::to_string(record).map_err(sqlx::Error::decode)?;
                let upsert = sqlx::query(upsert).bind(kind).bind(id).bind(revision).bind(document);
                upsert.execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            self.apply(records);
            progress.revision = revision;
            Ok(Ok(result))
        };
        self.database.attempt(operation).await?
    }

    async fn read(
        &self,
        connection: &mut AnyConnection,
        progress: &mut Progress,
        latest: i64,
    ) -> sqlx::Result<()> {
        // The database was restored from a backup, or failed over to a copy that lagged.
        let went_back = latest < progress.revision;
        let known = if went_back { 0 } else { progress.revision };
        if latest > known || went_back {
            let changed = sqlx::query("SELECT document FROM germane_records WHERE revision > $1");
            let mut records = Vec::new();
            for row in changed.bind(known).fetch_all(&mut *connection).await? {
                records.push(serde_json::from_str(row.try_get(0)?).map_err(sqlx::Error::decode)?);
            }
            let spent = "SELECT account, resets, spend FROM germane_spend WHERE revision > $1";
            for row in sqlx::query(spent).bind(known).fetch_all(connection).await? {
                self.meters.learn(row.try_get(0)?, Moment(row.try_get(1)?), row.try_get(2)?);
            }
            if went_back {
                self.directory.store(Arc::default());
            }
            self.apply(records);
        }
        progress.revision = latest;
        self.confirmed.store(Moment::now().0, Ordering::Relaxed);
        Ok(())
    }

    fn apply(&self, records: Vec<Record>) {
        if !records.is_empty() {
            let mut directory = Directory::clone(&self.directory());
            records.into_iter().for_each(|record| directory.apply(record, &self.database.seal));
            self.directory.store(directory.into());
        }
    }
}
