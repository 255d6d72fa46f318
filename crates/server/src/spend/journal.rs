//! Holds logs in memory until the database has them, and writes each exactly once.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use serde_json::json;

use super::Call;
use super::logs::{self, Row};
use super::sums::{self, Bucket, Dimension, Figures, Span};
use crate::clock::Moment;
use crate::error::Error;
use crate::storage::{Database, Statement, runs, storable};
use crate::team::Access;

/// Beyond this, which only an outage reaches, rows are dropped. Their sums and charges are not.
const MOST_WAITING_BYTES: usize = 128 << 20;
/// Keeps a transaction short, as other writers wait for it.
const BATCH_BYTES: usize = 4 << 20;
/// Bounds the rows of sums that one request can make.
const MOST_TOOLS: usize = 128;

#[derive(Default)]
pub struct Journal {
    pending: Mutex<Pending>,
    /// The batch being written. After a failure it is tried again unchanged.
    batch: tokio::sync::Mutex<Batch>,
}

#[derive(Default)]
struct Pending {
    rows: VecDeque<Row>,
    bytes: usize,
    dropped: usize,
    sums: HashMap<Bucket, Figures>,
    /// By account and the end of its budget period.
    charges: HashMap<(String, Moment), i64>,
    /// The requests that the database does not have yet.
    requests: usize,
}

#[derive(Default)]
struct Batch {
    number: i64,
    rows: Vec<Row>,
    sums: Vec<(Bucket, Figures)>,
    charges: Vec<((String, Moment), i64)>,
}

impl Journal {
    pub(super) fn add(
        &self,
        call: &Call,
        access: &Access,
        figures: Figures,
        row: Option<Row>,
        now: Moment,
    ) {
        let buckets = buckets(call, access, figures);
        let mut pending = self.pending.lock();
        for (bucket, figures) in buckets {
            pending.sums.entry(bucket).or_default().add(figures);
        }
        for account in access.accounts().filter(|_| figures.spend_nanos != 0) {
            let place = (account.id.to_owned(), account.rules.resets(now));
            *pending.charges.entry(place).or_default() += figures.spend_nanos;
        }
        match row {
            Some(row) if pending.bytes < MOST_WAITING_BYTES => {
                pending.bytes += row.bytes();
                pending.requests += 1;
                pending.rows.push_back(row);
            }
            Some(_) => pending.dropped += 1,
            None => {}
        }
    }

    /// How many rows the database does not have yet.
    pub fn waiting(&self) -> usize {
        self.pending.lock().requests
    }

    /// Returns once all that was added before is in the database.
    pub async fn write(&self, database: &Database, replica: &str) -> Result<(), Error> {
        let mut batch = self.batch.lock().await;
        let mut more = true;
        loop {
            if !batch.is_empty() {
                database.attempt(batch.write(database, replica)).await?;
                self.pending.lock().requests -= batch.rows.len();
                *batch = Batch { number: batch.number, ..Batch::default() };
            }
            if !more {
                return Ok(());
            }
            more = self.pending.lock().fill(&mut batch);
        }
    }
}

fn buckets(call: &Call, access: &Access, figures: Figures) -> Vec<(Bucket, Figures)> {
    // A refused request may name any model or tool, and would make a row for each.
    let model = call.upstream.map(|_| storable(call.alias));
    let tools = call.shares_by_tool().filter(|_| call.savings.totals.requests > 0);
    let key = call.key.to_string();
    let (user, team) = access.key.as_ref().map(|it| (&it.user_id, &it.team_id)).unzip();
    let mut buckets = Vec::new();
    let mut add = |spans: &[Span], dimension, name: &str, figures| {
        for &span in spans {
            let start = call.started.floor(span.micros());
            buckets.push((Bucket { span, dimension, start, name: name.to_owned() }, figures));
        }
    };
    add(&[Span::Day], Dimension::Use, &json!([key, user, team, model]).to_string(), figures);
    let both = &[Span::Hour, Span::Day];
    add(both, Dimension::All, "", figures);
    add(both, Dimension::Key, &key, figures);
    team.into_iter().flatten().for_each(|team| add(both, Dimension::Team, team, figures));
    model.iter().for_each(|model| add(both, Dimension::Model, model, figures));
    for (tool, share) in tools.take(MOST_TOOLS) {
        add(both, Dimension::Tool, tool, figures.for_tool(share));
    }
    buckets
}

impl Pending {
    /// Moves the next batch out, and says whether rows are left.
    fn fill(&mut self, batch: &mut Batch) -> bool {
        if self.dropped > 0 {
            let rows = std::mem::take(&mut self.dropped);
            tracing::error!(rows, "log rows were dropped while the database was away");
        }
        batch.number += 1;
        batch.sums.extend(self.sums.drain());
        batch.charges.extend(self.charges.drain());
        let floor = self.bytes.saturating_sub(BATCH_BYTES);
        while self.bytes > floor
            && let Some(row) = self.rows.pop_front()
        {
            self.bytes -= row.bytes();
            batch.rows.push(row);
        }
        !self.rows.is_empty()
    }
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.sums.is_empty()
    }

    async fn write(&self, database: &Database, replica: &str) -> sqlx::Result<()> {
        let (mut transaction, revision) = database.revise().await?;
        // An earlier try may have been committed without our hearing of it.
        let claim = "INSERT INTO germane_replicas (id, seen, batch) VALUES ($1, $2, $3) \
                     ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, batch = excluded.batch \
                     WHERE germane_replicas.batch < excluded.batch";
        let claim = sqlx::query(claim).bind(replica).bind(Moment::now().0).bind(self.number);
        if claim.execute(&mut *transaction).await?.rows_affected() == 0 {
            return transaction.rollback().await;
        }
        logs::insert(&mut transaction, &self.rows).await?;
        sums::add(&mut transaction, &self.sums).await?;
        for run in runs(&self.charges) {
            let mut upsert = Statement::new(
                "INSERT INTO germane_spend (account, resets, revision, spend) VALUES ",
            );
            for ((account, resets), nanos) in run {
                upsert.row([account.into(), resets.0.into(), revision.into(), (*nanos).into()]);
            }
            upsert.sql(
                " ON CONFLICT (account, resets) DO UPDATE \
                 SET revision = excluded.revision, spend = germane_spend.spend + excluded.spend",
            );
            upsert.execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}
