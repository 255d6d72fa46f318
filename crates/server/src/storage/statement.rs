//! Builds a statement whose shape varies. Values are always bound, never written into the text.

use std::fmt::Write;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, Executor};

const LONGEST_NAME: usize = 256;

/// A client's name for something, as a column can hold it: PostgreSQL refuses NUL and long keys.
pub fn storable(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)].replace(char::is_control, "\u{fffd}")
}

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Number(i64),
    Text(Option<&'a str>),
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a Option<String>> for Param<'a> {
    fn from(text: &'a Option<String>) -> Self {
        Self::Text(text.as_deref())
    }
}

/// sqlx's own builder writes `?` for a driver chosen at run time, which PostgreSQL does not take.
pub struct Statement<'a> {
    sql: String,
    params: Vec<Param<'a>>,
}

impl<'a> Statement<'a> {
    pub fn new(sql: &'static str) -> Self {
        Self { sql: sql.into(), params: Vec::new() }
    }

    pub fn sql(&mut self, sql: &'static str) -> &mut Self {
        self.sql.push_str(sql);
        self
    }

    pub fn bind(&mut self, param: impl Into<Param<'a>>) -> &mut Self {
        self.params.push(param.into());
        _ = write!(self.sql, "${}", self.params.len());
        self
    }

    /// Appends `(a, b, …)`.
    pub fn list(&mut self, params: impl IntoIterator<Item = Param<'a>>) -> &mut Self {
        self.sql("(");
        for (at, param) in params.into_iter().enumerate() {
            self.sql(if at == 0 { "" } else { ", " }).bind(param);
        }
        self.sql(")")
    }

    /// Appends one more row after `VALUES `.
    pub fn row(&mut self, params: impl IntoIterator<Item = Param<'a>>) -> &mut Self {
        self.sql(if self.params.is_empty() { "" } else { ", " }).list(params)
    }

    /// Returns the number of rows changed.
    pub async fn execute(&self, on: impl Executor<'_, Database = Any>) -> sqlx::Result<u64> {
        Ok(self.query().execute(on).await?.rows_affected())
    }

    pub async fn fetch(&self, on: impl Executor<'_, Database = Any>) -> sqlx::Result<Vec<AnyRow>> {
        self.query().fetch_all(on).await
    }

    fn query(&self) -> Query<'a, Any, AnyArguments> {
        let query = sqlx::query(AssertSqlSafe(self.sql.as_str()));
        self.params.iter().fold(query, |query, param| match *param {
            Param::Number(number) => query.bind(number),
            Param::Text(text) => query.bind(text),
        })
    }
}

/// Cuts rows into runs whose lengths are powers of two, so that few statements are ever prepared.
pub fn runs<T>(mut rows: &[T]) -> Vec<&[T]> {
    const LONGEST_RUN: usize = 32;
    let mut runs = Vec::new();
    while let Some(power) = rows.len().min(LONGEST_RUN).checked_ilog2() {
        runs.extend(rows.split_off(..1 << power));
    }
    runs
}
