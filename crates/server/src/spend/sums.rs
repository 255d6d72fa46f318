//! Sums of the logs by hour and by day, kept up as rows are written.

use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, Row};

use crate::clock::{DAY, HOUR, Moment};
use crate::error::Error;
use crate::storage::{Database, Param, Statement, runs};

/// Names the columns once, for the struct and for every statement.
macro_rules! figures {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {
        #[derive(Debug, Clone, Copy, Default, Serialize)]
        pub struct Figures {
            $($(#[$doc])* pub $name: i64),+
        }

        const COLUMNS: &[&str] = &[$(stringify!($name)),+];

        impl Figures {
            fn each(&mut self) -> [&mut i64; COLUMNS.len()] {
                [$(&mut self.$name),+]
            }
        }
    };
}

figures! {
    requests,
    failed,
    compressed,
    /// Requests in which the model fetched something back.
    retrieved,
    /// Requests whose price is unknown, and which the sums of money leave out.
    unpriced,
    client_tokens,
    net_saved_tokens,
    shadow_saved_tokens,
    /// As the provider billed them.
    input_tokens,
    cache_read_tokens,
    spend_nanos,
    saved_nanos,
    /// Requests that went out, and so have an added latency.
    timed,
    added_micros,
}

impl Figures {
    pub fn add(&mut self, mut other: Self) {
        for (ours, theirs) in self.each().into_iter().zip(other.each()) {
            *ours = ours.saturating_add(*theirs);
        }
    }

    /// A request's figures for one of its tools, which is credited with its share of the savings.
    pub fn for_tool(self, share: f64) -> Self {
        let part = |whole: i64| (whole as f64 * share).round() as i64;
        Self {
            compressed: if share > 0.0 { self.compressed } else { 0 },
            retrieved: if share > 0.0 { self.retrieved } else { 0 },
            net_saved_tokens: part(self.net_saved_tokens),
            saved_nanos: part(self.saved_nanos),
            ..self
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Span {
    Hour,
    Day,
}

impl Span {
    pub fn micros(self) -> i64 {
        if self == Self::Hour { HOUR } else { DAY }
    }

    fn name(self) -> &'static str {
        if self == Self::Hour { "hour" } else { "day" }
    }
}

/// What requests are summed by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dimension {
    All,
    Key,
    Team,
    Model,
    Tool,
    /// A key, its user and its team with a model, as a JSON array. It is kept by day alone.
    #[serde(skip)]
    Use,
}

impl Dimension {
    fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Key => "key",
            Self::Team => "team",
            Self::Model => "model",
            Self::Tool => "tool",
            Self::Use => "use",
        }
    }
}

/// Names one row of sums.
#[derive(PartialEq, Eq, Hash)]
pub struct Bucket {
    pub span: Span,
    pub dimension: Dimension,
    pub start: Moment,
    pub name: String,
}

pub(super) async fn add(
    connection: &mut AnyConnection,
    sums: &[(Bucket, Figures)],
) -> sqlx::Result<()> {
    for run in runs(sums) {
        let mut upsert = Statement::new("INSERT INTO germane_usage (span, dimension, start, name");
        COLUMNS.iter().for_each(|column| _ = upsert.sql(", ").sql(column));
        upsert.sql(") VALUES ");
        for (Bucket { span, dimension, start, name }, figures) in run {
            let place = [span.name().into(), dimension.name().into(), start.0.into(), name.into()];
            let figures = { *figures }.each().map(|figure| Param::Number(*figure));
            upsert.row(place.into_iter().chain(figures));
        }
        upsert.sql(" ON CONFLICT (span, dimension, start, name) DO UPDATE SET ");
        for (at, column) in COLUMNS.iter().enumerate() {
            upsert.sql(if at == 0 { "" } else { ", " }).sql(column).sql(" = germane_usage.");
            upsert.sql(column).sql(" + excluded.").sql(column);
        }
        upsert.execute(&mut *connection).await?;
    }
    Ok(())
}

/// A stretch of time, in whole spans.
#[derive(Clone, Copy)]
pub struct Range {
    pub span: Span,
    pub from: Moment,
    pub until: Moment,
}

#[derive(Serialize)]
pub struct Sum {
    pub start: Moment,
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
}

impl Range {
    /// Each span's figures in order, for one name or for each.
    pub async fn series(
        self,
        database: &Database,
        dimension: Dimension,
        name: Option<&str>,
    ) -> Result<Vec<Sum>, Error> {
        let mut select = Statement::new("SELECT start, name");
        COLUMNS.iter().for_each(|column| _ = select.sql(", ").sql(column));
        self.narrow(&mut select, dimension);
        if let Some(name) = name {
            select.sql(" AND name = ").bind(name);
        }
        read(database, select.sql(" ORDER BY start")).await
    }

    /// The figures over the whole range, for the names with the most requests.
    pub async fn totals(
        self,
        database: &Database,
        dimension: Dimension,
    ) -> Result<Vec<Sum>, Error> {
        let mut select = Statement::new("SELECT MIN(start), name");
        for column in COLUMNS {
            select.sql(", CAST(SUM(").sql(column).sql(") AS BIGINT)");
        }
        self.narrow(&mut select, dimension);
        read(database, select.sql(" GROUP BY name ORDER BY 3 DESC, name LIMIT 500")).await
    }

    fn narrow(self, select: &mut Statement, dimension: Dimension) {
        select.sql(" FROM germane_usage WHERE span = ").bind(self.span.name());
        select.sql(" AND dimension = ").bind(dimension.name());
        select.sql(" AND start >= ").bind(self.from.0).sql(" AND start < ").bind(self.until.0);
    }
}

async fn read(database: &Database, select: &Statement<'_>) -> Result<Vec<Sum>, Error> {
    let operation = async {
        let mut sums = Vec::new();
        for row in select.fetch(&database.pool).await? {
            let mut figures = Figures::default();
            for (at, figure) in figures.each().into_iter().enumerate() {
                *figure = row.try_get(at + 2)?;
            }
            sums.push(Sum { start: Moment(row.try_get(0)?), name: row.try_get(1)?, figures });
        }
        Ok(sums)
    };
    database.attempt(operation).await
}
