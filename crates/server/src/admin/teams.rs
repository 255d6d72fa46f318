//! `/team/*`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{Fields, Params, bad_field};
use super::rights::Admin;
use super::{keys, rules};
use crate::app::App;
use crate::clock::Moment;
use crate::error::Error;
use crate::storage::random_token;
use crate::team::{Directory, Group, Key, Record, Refusal, Rules, Team};

pub async fn new(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    mut fields: Fields,
) -> Result<Json<Value>, Error> {
    let mut team_id = None;
    fields.set_name("team_id", &mut team_id)?;
    let team_id = team_id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let group = Group { team_id, team_alias: None, account: random_token()?, rules: Rules::new() };
    let group = team.change(|directory| match directory.existing_group(&group.team_id) {
        Some(_) => Err(bad_field("team_id", "another team has this id")),
        None => edit(group, fields, &app, directory),
    });
    Ok(Json(show(&group.await?, &team)))
}

pub async fn update(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    mut fields: Fields,
) -> Result<Json<Value>, Error> {
    let id: String = fields.require("team_id")?;
    let group = team.change(|directory| edit(existing(directory, &id)?, fields, &app, directory));
    Ok(Json(json!({"team_id": id, "data": show(&group.await?, &team)})))
}

fn edit(
    mut group: Group,
    mut fields: Fields,
    app: &App,
    directory: &Directory,
) -> Result<(Vec<Record>, Group), Error> {
    fields.set_name("team_alias", &mut group.team_alias)?;
    rules::edit(&mut group.rules, &mut fields, app, directory)?;
    fields.finish().map(|()| (vec![Record::Group(group.clone())], group))
}

/// A team's keys go with it, or they would be left without its limits.
pub async fn delete(Admin(team): Admin, mut fields: Fields) -> Result<Json<Value>, Error> {
    let ids: Vec<String> = fields.require("team_ids")?;
    fields.finish()?;
    let deletion = team.change(|directory| {
        let mut records = Vec::new();
        for id in &ids {
            let mut group = existing(directory, id)?;
            group.rules.deleted_at = Some(Moment::now());
            records.push(Record::Group(group));
            records.extend(members(directory, id).cloned().map(keys::deleted));
        }
        Ok((records, ()))
    });
    deletion.await.map(|()| Json(json!({"deleted_teams": ids})))
}

#[derive(Deserialize)]
pub struct Named {
    team_id: String,
}

pub async fn info(Admin(team): Admin, Params(named): Params<Named>) -> Result<Json<Value>, Error> {
    let (directory, id) = (team.directory(), named.team_id);
    let group = show(&existing(&directory, &id)?, &team);
    let keys: Value = members(&directory, &id).map(|key| keys::show(key, &team)).collect();
    Ok(Json(json!({"team_id": id, "team_info": group, "keys": keys})))
}

pub async fn list(Admin(team): Admin) -> Json<Value> {
    let directory = team.directory();
    let mut groups: Vec<_> = directory.groups.values().filter(|it| it.rules.exists()).collect();
    groups.sort_by_key(|group| (group.rules.created_at, &group.team_id));
    Json(groups.into_iter().map(|group| show(group, &team)).collect())
}

fn show(group: &Group, team: &Team) -> Value {
    rules::show(group, group.account(), team)
}

fn existing(directory: &Directory, id: &str) -> Result<Group, Error> {
    Ok(Group::clone(directory.existing_group(id).ok_or(Refusal::Unknown("team"))?))
}

fn members<'d>(directory: &'d Directory, id: &str) -> impl Iterator<Item = &'d Key> {
    directory.existing_keys().map(Arc::as_ref).filter(move |key| key.team_id.as_deref() == Some(id))
}
