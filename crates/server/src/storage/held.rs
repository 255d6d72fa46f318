//! Texts that the database holds for a while: encrypted, and kept apart by owner.

use std::time::Duration;

use sqlx::Row;

use super::{Database, Param, Statement, runs};
use crate::caller::KeyHash;
use crate::clock::Moment;
use crate::error::Error;

/// One owner's texts.
pub struct Held<'a> {
    database: &'a Database,
    owner: String,
}

impl<'a> Held<'a> {
    /// Fails during an outage.
    pub fn of(database: &'a Database, owner: KeyHash) -> Result<Self, Error> {
        database.check().map(|()| Self { database, owner: owner.to_string() })
    }

    /// Stores each `(id, text, lifetime)`. The ids must differ.
    pub async fn put(&self, texts: &[(&str, &str, Duration)]) -> Result<(), Error> {
        for run in runs(texts) {
            let mut sealed = Vec::new();
            for (id, text, _) in run {
                sealed.push(self.database.seal.close(&self.place(id), text)?);
            }
            let mut insert =
                Statement::new("INSERT INTO germane_held (owner, id, expires, sealed) VALUES ");
            for ((id, _, lifetime), sealed) in run.iter().zip(&sealed) {
                let expires = Moment::now().plus(*lifetime).0;
                insert.row([(&self.owner).into(), (*id).into(), expires.into(), sealed.into()]);
            }
            insert.sql(
                " ON CONFLICT (owner, id) DO UPDATE \
                 SET expires = excluded.expires, sealed = excluded.sealed",
            );
            self.database.attempt(insert.execute(&self.database.pool)).await?;
        }
        Ok(())
    }

    /// The id and the text of each that is there and has not expired.
    pub async fn get(&self, ids: &[String]) -> Result<Vec<(String, String)>, Error> {
        let mut found = Vec::new();
        for run in runs(ids) {
            let mut select = Statement::new("SELECT id, sealed FROM germane_held");
            self.narrow(&mut select, run);
            let rows = self.database.attempt(select.fetch(&self.database.pool)).await?;
            found.extend(rows.iter().filter_map(|row| {
                let id: String = row.try_get(0).ok()?;
                let text = self.database.seal.open(&self.place(&id), row.try_get(1).ok()?)?;
                Some((id, text))
            }));
        }
        Ok(found)
    }

    /// Gives texts a new lifetime, which may be none. Returns the ids of those that were there.
    pub async fn renew(&self, ids: &[String], lifetime: Duration) -> Result<Vec<String>, Error> {
        let mut renewed = Vec::new();
        for run in runs(ids) {
            let mut update = Statement::new("UPDATE germane_held SET expires = ");
            self.narrow(update.bind(Moment::now().plus(lifetime).0), run);
            update.sql(" RETURNING id");
            let rows = self.database.attempt(update.fetch(&self.database.pool)).await?;
            renewed.extend(rows.iter().filter_map(|row| row.try_get::<String, _>(0).ok()));
        }
        Ok(renewed)
    }

    fn narrow<'s>(&'s self, statement: &mut Statement<'s>, ids: &'s [String]) {
        statement.sql(" WHERE owner = ").bind(&self.owner);
        statement.sql(" AND expires > ").bind(Moment::now().0);
        statement.sql(" AND id IN ").list(ids.iter().map(Param::from));
    }

    fn place(&self, id: &str) -> String {
        format!("{}/{id}", self.owner)
    }
}
