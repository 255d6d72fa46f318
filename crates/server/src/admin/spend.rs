//! `/spend/*`: the log rows, and their sums.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{Params, bad_field};
use super::rights::{Admin, Member};
use crate::app::App;
use crate::caller::KeyHash;
use crate::clock::{DAY, Moment};
use crate::config::Price;
use crate::error::Error;
use crate::spend::dollars;
use crate::spend::logs::{self, Filter};
use crate::spend::sums::{Dimension, Range, Span, Sum};
use crate::storage::storable;
use crate::team::{Directory, Team};

const MOST_ROWS: u16 = 10_000;
const OUTCOMES: [&str; 4] = ["compressed", "retrieved", "unchanged", "failed"];
const MOST_DAYS: u16 = 400;
const MOST_DAYS_BY_HOUR: u16 = 2;

#[derive(Deserialize)]
pub struct Wanted {
    api_key: Option<String>,
    user_id: Option<String>,
    team_id: Option<String>,
    model: Option<String>,
    outcome: Option<String>,
    request_id: Option<String>,
    start_date: Option<Moment>,
    end_date: Option<Moment>,
    summarize: Option<bool>,
    limit: Option<u16>,
    after: Option<String>,
}

pub async fn logs(member: Member, Params(wanted): Params<Wanted>) -> Result<Response, Error> {
    let key = member.scope(wanted.api_key.as_deref().map(KeyHash::named))?.map(|it| it.to_string());
    if wanted.outcome.as_ref().is_some_and(|outcome| !OUTCOMES.contains(&outcome.as_str())) {
        return Err(bad_field("outcome", format!("expected one of {}", OUTCOMES.join(", "))));
    }
    // An end with no time of day includes that day.
    let until =
        wanted.end_date.map(|end| Moment(end.0 + if end.floor(DAY) == end { DAY } else { 0 }));
    let (team, request_id) = (&member.team, wanted.request_id.as_deref().map(storable));
    let equal = [
        ("api_key", &key),
        ("user_id", &wanted.user_id),
        ("team_id", &wanted.team_id),
        ("model", &wanted.model),
        ("outcome", &wanted.outcome),
    ];
    team.database.check()?;
    team.write_logs().await?;
    let can_sum =
        wanted.summarize != Some(false) && request_id.is_none() && wanted.outcome.is_none();
    if let Some((from, until)) = wanted.start_date.zip(until).filter(|_| can_sum) {
        let range = Range { span: Span::Day, from: from.floor(DAY), until };
        let sums = range.series(&team.database, Dimension::Use, None).await?;
        return Ok(Json(by_day(&sums, &equal.map(|(_, value)| value))).into_response());
    }
    let equal = equal.into_iter().filter_map(|(column, it)| Some((column, storable(it.as_ref()?))));
    let filter = Filter {
        request_id,
        equal: equal.collect(),
        from: wanted.start_date.unwrap_or_default(),
        until: until.unwrap_or(Moment::NEVER),
        after: wanted.after.as_deref().map(storable),
        limit: wanted.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS).into(),
    };
    Ok(Json(logs::find(&team.database, &filter).await?).into_response())
}

/// LiteLLM's summary. `wanted` is the key, the user, the team and the model, each if it is given.
fn by_day(sums: &[Sum], wanted: &[&Option<String>]) -> Vec<Value> {
    let mut days = BTreeMap::new();
    for sum in sums {
        let Ok(names) = serde_json::from_str::<[Option<String>; 4]>(&sum.name) else { continue };
        if wanted.iter().zip(&names).any(|(wanted, name)| wanted.is_some() && *wanted != name) {
            continue;
        }
        let empty =
            || json!({"startTime": sum.start.date(), "spend": 0, "users": {}, "models": {}});
        let day = days.entry(sum.start).or_insert_with(empty);
        let add = |total: &mut Value| {
            *total = (total.as_f64().unwrap_or(0.0) + dollars(sum.figures.spend_nanos)).into();
        };
        let [key, user, _, model] = names.map(Option::unwrap_or_default);
        add(&mut day["spend"]);
        add(&mut day[key]);
        add(&mut day["users"][user]);
        if !model.is_empty() {
            add(&mut day["models"][model]);
        }
        let unpriced = day["unpriced_requests"].as_i64().unwrap_or(0) + sum.figures.unpriced;
        day["unpriced_requests"] = unpriced.into();
    }
    days.into_values().collect()
}

#[derive(Deserialize)]
pub struct View {
    days: Option<u16>,
    by: Option<Dimension>,
    name: Option<String>,
}

/// The figures of the last days: over time, for all requests or for `name`, and for each name.
pub async fn overview(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    Params(view): Params<View>,
) -> Result<Json<Value>, Error> {
    let (days, by) = (view.days.unwrap_or(30), view.by.unwrap_or(Dimension::Key));
    let span = match days {
        1..=MOST_DAYS_BY_HOUR => Span::Hour,
        _ if (1..=MOST_DAYS).contains(&days) => Span::Day,
        _ => return Err(bad_field("days", format!("expected 1 to {MOST_DAYS}"))),
    };
    let until = Moment(Moment::now().floor(span.micros()).0 + span.micros());
    let range = Range { span, from: Moment(until.0 - i64::from(days) * DAY), until };
    let Team { database, .. } = &*team;
    database.check()?;
    team.write_logs().await?;
    let name = view.name.as_deref().map(storable);
    let dimension = if name.is_some() { by } else { Dimension::All };
    let (series, totals) = tokio::try_join!(
        range.series(database, dimension, name.as_deref()),
        range.totals(database, by)
    )?;
    let directory = team.directory();
    let labelled = |sum: &Sum| {
        let mut row = json!(sum);
        row["label"] = label(&app, &directory, by, &sum.name).unwrap_or(&sum.name).into();
        row
    };
    Ok(Json(json!({
        "span": span, "from": range.from, "until": until, "series": series,
        "totals": totals.iter().map(labelled).collect::<Value>(), "prices_dated": Price::list_date(),
    })))
}

fn label<'d>(app: &App, directory: &'d Directory, by: Dimension, name: &str) -> Option<&'d str> {
    match by {
        Dimension::Key if app.master_key == Some(KeyHash::named(name)) => Some("master key"),
        Dimension::Key => {
            let key = directory.keys.get(&KeyHash::named(name))?;
            Some(key.key_alias.as_ref().unwrap_or(&key.key_name))
        }
        Dimension::Team => directory.groups.get(name)?.team_alias.as_deref(),
        _ => None,
    }
}
