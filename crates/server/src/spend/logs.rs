//! The table of log rows.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use sqlx::{AnyConnection, Row as _};

use crate::clock::Moment;
use crate::error::Error;
use crate::storage::{Database, Statement, runs};

pub struct Row {
    pub id: String,
    pub started: Moment,
    pub api_key: String,
    pub user_id: Option<String>,
    pub team_id: Option<String>,
    pub model: String,
    pub outcome: &'static str,
    pub response_id: Option<String>,
    pub document: String,
    /// The client's body and the one sent, as a sealed pair of JSON strings.
    pub prompts: Option<String>,
}

impl Row {
    /// About what it takes in memory.
    pub fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.document.len() + self.prompts.as_ref().map_or(0, String::len)
    }
}

pub(super) async fn insert(connection: &mut AnyConnection, rows: &[Row]) -> sqlx::Result<()> {
    for run in runs(rows) {
        let mut insert = Statement::new(
            "INSERT INTO germane_logs (id, started, api_key, user_id, team_id, model, outcome, \
             response_id, document, prompts) VALUES ",
        );
        for row in run {
            insert.row([
                (&row.id).into(),
                row.started.0.into(),
                (&row.api_key).into(),
                (&row.user_id).into(),
                (&row.team_id).into(),
                (&row.model).into(),
                row.outcome.into(),
                (&row.response_id).into(),
                (&row.document).into(),
                (&row.prompts).into(),
            ]);
        }
        insert.execute(&mut *connection).await?;
    }
    Ok(())
}

/// Which rows are wanted.
pub struct Filter {
    /// A call's id or the provider's id for its reply. Only then are prompts read.
    pub request_id: Option<String>,
    /// Columns and their values, the most selective first.
    pub equal: Vec<(&'static str, String)>,
    pub from: Moment,
    pub until: Moment,
    /// The id of the row that the previous page ended with.
    pub after: Option<String>,
    pub limit: i64,
}

/// The matching rows, newest first.
pub async fn find(database: &Database, filter: &Filter) -> Result<Vec<Box<RawValue>>, Error> {
    let mut select = Statement::new("SELECT id, document, ");
    select.sql(if filter.request_id.is_some() { "prompts" } else { "CAST(NULL AS TEXT)" });
    select.sql(" FROM germane_logs WHERE ");
    // SQLite has no statistics to choose an index by. A `+` keeps it from using a column's.
    let unindexed = if database.is_shared { "" } else { "+" };
    let mut prefix = "";
    if let Some(id) = &filter.request_id {
        select.sql("(id = ").bind(id).sql(" OR response_id = ").bind(id).sql(") AND ");
        prefix = unindexed;
    }
    let started = if filter.request_id.is_some() { "+started" } else { "started" };
    for (column, value) in &filter.equal {
        select.sql(prefix).sql(column).sql(" = ").bind(value).sql(" AND ");
        prefix = unindexed;
    }
    select.sql(started).sql(" >= ").bind(filter.from.0).sql(" AND ").sql(started);
    if let Some(id) = &filter.after {
        let its_start = "(SELECT started FROM germane_logs WHERE id = ";
        select.sql(" <= ").sql(its_start).bind(id).sql(") AND (id < ").bind(id);
        select.sql(" OR +started < ").sql(its_start).bind(id).sql(")) AND +started");
    }
    select.sql(" < ").bind(filter.until.0);
    select.sql(" ORDER BY ").sql(started).sql(" DESC, id DESC LIMIT ").bind(filter.limit);

    let rows = database.attempt(select.fetch(&database.pool)).await?;
    let document = |row: &sqlx::any::AnyRow| {
        let (id, mut document): (&str, String) = (row.try_get(0).ok()?, row.try_get(1).ok()?);
        let sealed = row.try_get::<Option<&str>, _>(2).ok()?;
        if let Some(prompts) = sealed.and_then(|sealed| database.seal.open(id, sealed)) {
            document = with_prompts(&document, &prompts).unwrap_or(document);
        }
        RawValue::from_string(document).ok()
    };
    rows.iter().map(|row| document(row).ok_or(Error::Internal)).collect()
}

fn with_prompts(document: &str, prompts: &str) -> Option<String> {
    let bodies: [String; 2] = serde_json::from_str(prompts).ok()?;
    let mut document: Value = serde_json::from_str(document).ok()?;
    for (field, body) in ["proxy_server_request", "upstream_request"].into_iter().zip(bodies) {
        document[field] = serde_json::from_str(&body).unwrap_or_else(|_| json!(body));
    }
    Some(document.to_string())
}
