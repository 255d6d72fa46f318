//! `/guardrails/*`. Those of the config file can be read, and stored ones changed too.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use serde_json::{Value, json};

use super::fields::Fields;
use super::rights::{Admin, Operator};
use crate::app::App;
use crate::clock::Moment;
use crate::config::{Config, Finding, masked, unmask};
use crate::error::Error;
use crate::scorers::Scorers;
use crate::team::{Directory, LiveGuardrail, Record, Refusal, StoredGuardrail, Team};

type Id = Result<Path<String>, PathRejection>;

const UNKNOWN: Refusal = Refusal::Unknown("guardrail");

pub async fn list<const STORED_TOO: bool>(_: Operator, State(app): State<Arc<App>>) -> Json<Value> {
    let directory = app.team.as_ref().filter(|_| STORED_TOO).map(|team| team.directory());
    let stored = directory.iter().flat_map(|it| &it.guardrails).map(|it| show(it));
    Json(json!({"guardrails": configured(&app).chain(stored).collect::<Value>()}))
}

pub async fn info(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    id: Id,
) -> Result<Json<Value>, Error> {
    let Path(id) = id.map_err(|_| UNKNOWN)?;
    let stored = team.directory().guardrail(&id).map(|it| show(it));
    Ok(Json(
        stored.or_else(|| configured(&app).find(|it| it["guardrail_id"] == id)).ok_or(UNKNOWN)?,
    ))
}

pub async fn create(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    fields: Fields,
) -> Result<Json<Value>, Error> {
    let (guardrail_id, created_at) = (uuid::Uuid::new_v4().to_string(), Moment::now());
    let new = StoredGuardrail { guardrail_id, created_at, ..StoredGuardrail::default() };
    let fields = unwrapped(fields)?;
    match team.change(|directory| edit(new, fields, false, &app, &team, directory)).await {
        Err(invalid @ Error::Invalid { .. }) => Err(Error::bad_request(invalid)),
        result => result.map(Json),
    }
}

pub async fn put(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    id: Id,
    fields: Fields,
) -> Result<Json<Value>, Error> {
    let fields = unwrapped(fields)?;
    let put = |all: &_| edit(existing(&app, all, id)?, fields, false, &app, &team, all);
    team.change(put).await.map(Json)
}

pub async fn patch(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    id: Id,
    fields: Fields,
) -> Result<Json<Value>, Error> {
    let patch = |all: &_| edit(existing(&app, all, id)?, fields, true, &app, &team, all);
    team.change(patch).await.map(Json)
}

pub async fn delete(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    id: Id,
) -> Result<Json<Value>, Error> {
    let id = team.change(|directory| {
        let guardrail_id = existing(&app, directory, id)?.guardrail_id;
        let deleted_at = Some(Moment::now());
        let gone = StoredGuardrail { guardrail_id, deleted_at, ..StoredGuardrail::default() };
        Ok((vec![Record::Guardrail(gone.clone())], gone.guardrail_id))
    });
    Ok(Json(json!({"message": format!("Guardrail {} deleted successfully", id.await?)})))
}

/// The fields of a whole guardrail, less those that reading one adds.
fn unwrapped(mut fields: Fields) -> Result<Fields, Error> {
    const READ_ONLY: [&str; 6] = [
        "guardrail_id",
        "created_at",
        "updated_at",
        "guardrail_definition_location",
        "problem",
        "notices",
    ];
    let mut guardrail = Fields(fields.require("guardrail")?);
    guardrail.0.retain(|field, _| !READ_ONLY.contains(&field.as_str()));
    guardrail.0.entry("guardrail_info").or_insert(Value::Null);
    fields.finish().map(|()| guardrail)
}

/// With `merges`, the settings that are omitted stay.
fn edit(
    mut stored: StoredGuardrail,
    mut fields: Fields,
    merges: bool,
    app: &App,
    team: &Team,
    directory: &Directory,
) -> Result<(Vec<Record>, Value), Error> {
    let seal = &team.database.seal;
    let earlier = stored.params(seal);
    let mut params = if merges { stored.litellm_params.clone() } else { json!({}) };
    merge(&mut params, Value::Object(fields.given("litellm_params")?.unwrap_or_default()));
    match &earlier {
        Some(earlier) => unmask(&mut params, earlier),
        None if params.to_string().contains("****") => {
            return Err(Error::invalid("litellm_params", "its secrets must be entered again"));
        }
        None => {}
    }
    fields.set("guardrail_name", &mut stored.guardrail_name)?;
    fields.set("guardrail_info", &mut stored.guardrail_info)?;
    fields.finish()?;

    let invalid = |Finding { key, message, .. }| Error::invalid(key, message);
    let (settings, notices) = stored.check(&params).map_err(invalid)?;
    let others = directory.guardrails.iter().map(|it| &it.stored);
    let others = others.filter(|it| it.guardrail_id != stored.guardrail_id);
    let configured = app.gateway.guards.iter().map(|guard| &guard.settings.name);
    if others.map(|it| &it.guardrail_name).chain(configured).any(|name| *name == settings.name) {
        return Err(Error::invalid("guardrail_name", "another guardrail has this name"));
    }
    if settings.name != stored.guardrail_name {
        return Err(Error::invalid("guardrail_name", "expected the name itself, not a variable"));
    }

    let (models, guardrails) = (app.config.models.clone(), vec![settings]);
    Scorers::check(&Config { models, guardrails, ..Config::default() })
        .map_err(|error| Error::invalid("litellm_params.embedding_model", error.to_string()))?;

    stored.litellm_params = masked(&params);
    let has_secrets = stored.litellm_params != params;
    stored.sealed_params =
        has_secrets.then(|| seal.close(&stored.guardrail_id, &params.to_string())).transpose()?;
    stored.updated_at = Moment::now();
    let mut shown = show_stored(&stored);
    shown["notices"] = notices.iter().map(ToString::to_string).collect();
    Ok((vec![Record::Guardrail(stored)], shown))
}

/// As a JSON merge patch: objects are merged, and a null removes a setting.
fn merge(settings: &mut Value, patch: Value) {
    match (settings, patch) {
        (Value::Object(settings), Value::Object(patch)) => {
            for (name, value) in patch {
                merge(settings.entry(name).or_insert(Value::Null), value);
            }
            settings.retain(|_, value| !value.is_null());
        }
        (setting, value) => *setting = value,
    }
}

fn existing(app: &App, directory: &Directory, id: Id) -> Result<StoredGuardrail, Error> {
    let Path(id) = id.map_err(|_| UNKNOWN)?;
    match directory.guardrail(&id) {
        Some(live) => Ok(live.stored.clone()),
        None if configured(app).any(|it| it["guardrail_id"] == id) => {
            Err(Error::bad_request("this guardrail is in the config file: change it there"))
        }
        None => Err(UNKNOWN.into()),
    }
}

/// The config file's guardrails. Each has its name as its id.
fn configured(app: &App) -> impl Iterator<Item = Value> {
    app.gateway.guards.iter().map(|guard| {
        let settings = &guard.settings;
        json!({
            "guardrail_id": settings.name, "guardrail_name": settings.name,
            "litellm_params": settings.masked_params, "guardrail_info": settings.info,
            "created_at": null, "updated_at": null, "guardrail_definition_location": "config",
        })
    })
}

fn show(live: &LiveGuardrail) -> Value {
    let mut shown = show_stored(&live.stored);
    if let Err(problem) = &live.guard {
        shown["problem"] = json!(problem);
    }
    shown
}

fn show_stored(stored: &StoredGuardrail) -> Value {
    json!({
        "guardrail_id": stored.guardrail_id, "guardrail_name": stored.guardrail_name,
        "litellm_params": stored.litellm_params, "guardrail_info": stored.guardrail_info,
        "created_at": stored.created_at, "updated_at": stored.updated_at,
        "guardrail_definition_location": "db",
    })
}
