//! `/key/*`.

use std::cmp::Reverse;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{Fields, Params, bad_field};
use super::rights::{Admin, Member};
use super::rules;
use crate::app::App;
use crate::caller::KeyHash;
use crate::clock::Moment;
use crate::error::Error;
use crate::storage::random_token;
use crate::team::{Directory, Key, Record, Refusal, Rules, Team};

/// The Compresr SDK takes no key without the second.
const PREFIXES: [&str; 2] = ["sk-", "cmp_"];
const SHORTEST_KEY: usize = 16;
const DEFAULT_PAGE: usize = 10;

pub async fn generate(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    mut fields: Fields,
) -> Result<Json<Value>, Error> {
    let (secret, key_name) = secret(&mut fields)?;
    let (token, duration) = (KeyHash::of(secret.as_bytes()), fields.0.get("duration").cloned());
    let (account, rules) = (random_token()?, Rules::new());
    let key =
        Key { token, key_name, key_alias: None, user_id: None, team_id: None, account, rules };
    let key = team.change(|directory| {
        if directory.keys.contains_key(&token) || app.master_key == Some(token) {
            return Err(bad_field("key", "this key exists or has existed"));
        }
        edit(key, fields, &app, directory)
    });
    let mut shown = show(&key.await?, &team);
    (shown["key"], shown["duration"]) = (secret.into(), duration.into());
    Ok(Json(shown))
}

/// The admin's own key or a random one, and the name that stands for it.
fn secret(fields: &mut Fields) -> Result<(String, String), Error> {
    let prefix: String = fields.given("key_prefix")?.unwrap_or_else(|| PREFIXES[0].into());
    if !PREFIXES.contains(&&*prefix) {
        return Err(bad_field("key_prefix", "expected sk- or cmp_"));
    }
    let secret: String = fields.given("key")?.unwrap_or(prefix + &random_token()?);
    let is_usable = secret.len() >= SHORTEST_KEY && secret.bytes().all(|it| it.is_ascii_graphic());
    let prefix = PREFIXES.iter().find(|prefix| is_usable && secret.starts_with(**prefix));
    let expected = format!("expected sk- or cmp_, and {SHORTEST_KEY} or more printable characters");
    let prefix = prefix.ok_or_else(|| bad_field("key", expected))?;
    let name = format!("{prefix}...{}", &secret[secret.len() - 4..]);
    Ok((secret, name))
}

pub async fn update(
    Admin(team): Admin,
    State(app): State<Arc<App>>,
    mut fields: Fields,
) -> Result<Json<Value>, Error> {
    let named: Option<String> = fields.given("key")?;
    let key = team.change(|directory| {
        let key = match &named {
            Some(named) => existing(directory, named)?,
            None => by_alias(directory, &fields.require::<String>("key_alias")?)?,
        };
        edit(key, fields, &app, directory)
    });
    let key = key.await?;
    let mut shown = show(&key, &team);
    shown["key"] = named.unwrap_or_else(|| key.token.to_string()).into();
    Ok(Json(shown))
}

pub async fn set_blocked<const BLOCKED: bool>(
    admin: Admin,
    app: State<Arc<App>>,
    mut fields: Fields,
) -> Result<Json<Value>, Error> {
    fields.0.insert("blocked".into(), BLOCKED.into());
    update(admin, app, fields).await
}

fn edit(
    mut key: Key,
    mut fields: Fields,
    app: &App,
    directory: &Directory,
) -> Result<(Vec<Record>, Key), Error> {
    fields.set_name("key_alias", &mut key.key_alias)?;
    fields.set_name("user_id", &mut key.user_id)?;
    fields.set_name("team_id", &mut key.team_id)?;
    rules::edit(&mut key.rules, &mut fields, app, directory)?;
    fields.finish()?;
    let namesake = key.key_alias.as_ref().and_then(|alias| directory.key_by_alias(alias));
    if namesake.is_some_and(|other| other.token != key.token) {
        return Err(bad_field("key_alias", "another key has this alias"));
    }
    if key.team_id.as_ref().is_some_and(|id| directory.existing_group(id).is_none()) {
        return Err(bad_field("team_id", "there is no such team"));
    }
    Ok((vec![Record::Key(key.clone())], key))
}

pub async fn delete(Admin(team): Admin, mut fields: Fields) -> Result<Json<Value>, Error> {
    let keys: Vec<String> = fields.given("keys")?.unwrap_or_default();
    let aliases: Vec<String> = fields.given("key_aliases")?.unwrap_or_default();
    fields.finish()?;
    if keys.is_empty() && aliases.is_empty() {
        return Err(bad_field("keys", "expected a list of keys, or key_aliases"));
    }
    let deletion = team.change(|directory| {
        let named = keys.iter().map(|key| existing(directory, key));
        let named = named.chain(aliases.iter().map(|alias| by_alias(directory, alias)));
        Ok((named.map(|key| key.map(deleted)).collect::<Result<_, _>>()?, ()))
    });
    deletion.await?;
    Ok(Json(json!({"deleted_keys": ([keys, aliases].concat())})))
}

pub fn deleted(mut key: Key) -> Record {
    key.rules.deleted_at = Some(Moment::now());
    Record::Key(key)
}

#[derive(Deserialize)]
pub struct Named {
    key: Option<String>,
}

pub async fn info(member: Member, Params(named): Params<Named>) -> Result<Json<Value>, Error> {
    let token = member.scope(named.key.as_deref().map(KeyHash::named))?.unwrap_or(member.key);
    let key = member.team.access(token).key.ok_or(Refusal::Unknown("key"))?;
    let named = named.key.unwrap_or_else(|| token.to_string());
    Ok(Json(json!({"key": named, "info": show(&key, &member.team)})))
}

#[derive(Deserialize)]
pub struct Listing {
    page: Option<std::num::NonZero<usize>>,
    size: Option<std::num::NonZero<usize>>,
    user_id: Option<String>,
    team_id: Option<String>,
    key_alias: Option<String>,
    return_full_object: Option<bool>,
}

pub async fn list(Admin(team): Admin, Params(listing): Params<Listing>) -> Json<Value> {
    let directory = team.directory();
    let is_wanted = |key: &&Arc<Key>| {
        let (wanted, own) = (
            [&listing.user_id, &listing.team_id, &listing.key_alias],
            [&key.user_id, &key.team_id, &key.key_alias],
        );
        wanted.into_iter().zip(own).all(|(wanted, own)| wanted.is_none() || wanted == own)
    };
    let mut keys: Vec<_> = directory.existing_keys().filter(is_wanted).collect();
    keys.sort_by_key(|key| (Reverse(key.rules.created_at), &key.account));
    let (page, size) =
        (listing.page.map_or(1, Into::into), listing.size.map_or(DEFAULT_PAGE, Into::into));
    let shown = keys.chunks(size).nth(page - 1).unwrap_or_default().iter().map(|key| {
        if listing.return_full_object == Some(true) { show(key, &team) } else { json!(key.token) }
    });
    Json(json!({
        "keys": shown.collect::<Value>(), "total_count": keys.len(),
        "current_page": page, "total_pages": keys.len().div_ceil(size),
    }))
}

pub fn show(key: &Key, team: &Team) -> Value {
    let mut shown = rules::show(key, key.account(), team);
    shown["token_id"] = json!(key.token);
    shown
}

fn existing(directory: &Directory, key_or_hash: &str) -> Result<Key, Error> {
    let key = directory.keys.get(&KeyHash::named(key_or_hash)).filter(|key| key.rules.exists());
    Ok(Key::clone(key.ok_or(Refusal::Unknown("key"))?))
}

fn by_alias(directory: &Directory, alias: &str) -> Result<Key, Error> {
    Ok(Key::clone(directory.key_by_alias(alias).ok_or(Refusal::Unknown("key"))?))
}
