//! The database: one implementation for SQLite and PostgreSQL.

pub mod held;
mod seal;
mod statement;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{Any, AnyPool, ConnectOptions, Connection, Row, SqlSafeStr, Transaction};
use url::Url;

pub use seal::{Seal, random_token};
pub use statement::{Param, Statement, runs, storable};

use crate::config::{Config, Secret};
use crate::error::Error;
use crate::team::Refusal;

const MIGRATIONS: [(&str, &str); 1] = [("team", include_str!("migrations/0001_team.sql"))];
const CONNECTIONS: u32 = 6;
const CONNECTING: Duration = Duration::from_secs(3);
const LONGEST_OPERATION: Duration = Duration::from_secs(15);

const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// A replica that vanishes inside a transaction must not keep the others from writing.
const POSTGRES_SETUP: &str =
    "SET idle_in_transaction_session_timeout = '10s'; SET client_min_messages = warning";

/// Why the database cannot be opened. It never quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The SQLite file cannot be made.
    #[error("cannot create {0}: choose another place with germane_settings.database_file")]
    File(String, #[source] io::Error),
    /// The database refuses or does not answer.
    #[error("cannot open {0}: {1}")]
    Connect(String, String),
    /// A later version has changed the tables.
    #[error("the database has migration {0}, which is from a later version of Germane: upgrade")]
    TooNew(i64),
}

pub struct Database {
    pub pool: AnyPool,
    pub seal: Seal,
    /// It is PostgreSQL, which other replicas may use too.
    pub is_shared: bool,
    is_down: AtomicBool,
}

impl Database {
    /// Connects, and brings the tables up to date.
    pub async fn open(config: &Config, master_key: &Secret) -> Result<Self, OpenError> {
        sqlx::any::install_default_drivers();
        let (file, is_shared) = (&config.team.database_file, config.database_url.is_some());
        let (url, name, setup) = match &config.database_url {
            Some(url) => (url.expose().into(), "the PostgreSQL database".into(), POSTGRES_SETUP),
            None => {
                let name = file.display().to_string();
                let url = create(file).map_err(|error| OpenError::File(name.clone(), error))?;
                (url, name, SQLITE_SETUP)
            }
        };
        let failed = |cause: &dyn ToString| OpenError::Connect(name.clone(), cause.to_string());
        let options: AnyConnectOptions = url.parse().map_err(|error| failed(&error))?;
        let options = options.disable_statement_logging();

        // A pool would report any failure to connect as a time-out.
        let first = tokio::time::timeout(LONGEST_OPERATION, options.connect()).await;
        let mut first = first.map_err(|_| failed(&"no answer"))?.map_err(|it| failed(&it))?;
        sqlx::raw_sql(setup).execute(&mut first).await.map_err(|error| failed(&error))?;
        migrator().run(&mut first).await.map_err(|error| match error {
            MigrateError::VersionMissing(version) => OpenError::TooNew(version),
            _ => failed(&error),
        })?;
        _ = first.close().await;

        let pool = AnyPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(CONNECTING)
            .after_connect(move |connection, _| {
                Box::pin(async move { sqlx::raw_sql(setup).execute(connection).await.map(drop) })
            })
            .connect_lazy_with(options);
        let seal = Seal::new(config.team.salt_key.as_ref().unwrap_or(master_key));
        Ok(Self { pool, seal, is_shared, is_down: false.into() })
    }

    /// Runs an operation under a deadline, and logs the start and the end of an outage.
    pub async fn attempt<T>(
        &self,
        operation: impl Future<Output = sqlx::Result<T>>,
    ) -> Result<T, Error> {
        let result = tokio::time::timeout(LONGEST_OPERATION, operation).await;
        let result =
            result.unwrap_or_else(|_| Err(io::Error::from(io::ErrorKind::TimedOut).into()));
        match (&result, self.is_down.swap(result.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::error!(cause = %error, "the database failed"),
            (Ok(_), true) => tracing::info!("the database is back"),
            _ => {}
        }
        result.map_err(|_| Refusal::NoDatabase.into())
    }

    /// Fails at once if the last operation did, so that no request waits on an outage.
    pub fn check(&self) -> Result<(), Error> {
        if self.is_down.load(Ordering::Relaxed) { Err(Refusal::NoDatabase.into()) } else { Ok(()) }
    }

    /// Starts a transaction with the next revision. Other writers wait until it ends.
    pub async fn revise(&self) -> sqlx::Result<(Transaction<'static, Any>, i64)> {
        let mut transaction = self.pool.begin().await?;
        let next = "UPDATE germane_revision SET revision = revision + 1 RETURNING revision";
        let revision = sqlx::query(next).fetch_one(&mut *transaction).await?.try_get(0)?;
        Ok((transaction, revision))
    }
}

fn migrator() -> Migrator {
    let migration = |(version, (name, sql)): (i64, (&'static str, &'static str))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    let mut migrator = Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect());
    // Another program may keep its migrations in the same database.
    migrator.dangerous_set_table_name("germane_migrations");
    migrator
}

/// Makes the file for its owner alone, a mode that SQLite gives its side files too. Returns its URL.
fn create(file: &Path) -> io::Result<String> {
    let file = std::path::absolute(file)?;
    let (mut folders, mut options) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    folders.recursive(true).create(file.parent().unwrap_or(&file))?;
    options.append(true).create(true).open(&file)?;
    let url = Url::from_file_path(&file).map_err(|()| io::ErrorKind::InvalidFilename)?;
    Ok(format!("sqlite://{}", url.path()))
}
