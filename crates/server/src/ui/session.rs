//! Signing in to the admin pages.
//!
//! The browser holds a random token in a cookie that scripts cannot read, and never the master key.
//! The database holds the token's hash, so a session works, and ends, on every replica.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::app::App;
use crate::caller::{Caller, KeyHash};
use crate::error::Error;
use crate::storage::held::Held;
use crate::storage::random_token;
use crate::team::Refusal;

const NAME: &str = "germane_session";
const LIFETIME: Duration = Duration::from_secs(12 * 3600);

struct Session<'a> {
    held: Held<'a>,
    id: [String; 1],
    /// Each call repeats it in a header, which a page of another origin can neither learn nor set.
    csrf_token: String,
}

impl<'a> Session<'a> {
    async fn find(headers: &HeaderMap, app: &'a App) -> Result<Self, Error> {
        let cookies = headers.get_all(COOKIE).into_iter().filter_map(|value| value.to_str().ok());
        let token = cookies
            .flat_map(|cookies| cookies.split(';'))
            .find_map(|cookie| cookie.trim().strip_prefix(NAME)?.strip_prefix('='));
        let (id, held) = ([id(token.ok_or(Error::MissingKey)?)], held(app)?);
        let (_, csrf_token) = held.get(&id).await?.pop().ok_or(Refusal::NoSession)?;
        Ok(Self { held, id, csrf_token })
    }

    fn verify(self, headers: &HeaderMap) -> Result<Self, Error> {
        // Hashes are compared, so that the time taken says nothing about the token.
        let sent = headers.get("x-csrf-token").map(|token| KeyHash::of(token.as_bytes()));
        let is_ours = sent == Some(KeyHash::of(self.csrf_token.as_bytes()));
        if is_ours { Ok(self) } else { Err(Refusal::Forged.into()) }
    }
}

/// Sessions belong to the master key, so a new one ends them all.
fn held(app: &App) -> Result<Held<'_>, Error> {
    let (team, master) = app.team.as_ref().zip(app.master_key).ok_or(Refusal::NoMasterKey)?;
    Held::of(&team.database, master)
}

fn id(token: &str) -> String {
    format!("session.1/{}", KeyHash::of(token.as_bytes()))
}

/// Checks that a request comes from a page that has signed in.
pub async fn check(headers: &HeaderMap, app: &App) -> Result<(), Error> {
    Session::find(headers, app).await?.verify(headers).map(drop)
}

/// Exchanges the master key for a cookie.
pub async fn begin(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Error> {
    if Some(Caller::identify(&headers, &app).await?.key) != app.master_key {
        return Err(Refusal::NotAdmin.into());
    }
    let (token, csrf_token) = (random_token()?, random_token()?);
    held(&app)?.put(&[(&id(&token), &csrf_token, LIFETIME)]).await?;
    Ok(([(SET_COOKIE, cookie(&token, LIFETIME, &headers))], context(&app, Some(csrf_token))))
}

/// Tells a page that has just loaded whether it is signed in.
pub async fn resume(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Json<Value>, Error> {
    match Session::find(&headers, &app).await {
        _ if app.team.is_none() => Ok(context(&app, None)),
        Ok(session) => Ok(context(&app, Some(session.csrf_token))),
        Err(Error::MissingKey | Error::Refused(Refusal::NoSession)) => {
            Ok(Json(json!({"signed_in": false})))
        }
        Err(error) => Err(error),
    }
}

pub async fn end(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Error> {
    let session = Session::find(&headers, &app).await?.verify(&headers)?;
    session.held.renew(&session.id, Duration::ZERO).await?;
    Ok(([(SET_COOKIE, cookie("", Duration::ZERO, &headers))], Json(json!({"signed_in": false}))))
}

fn cookie(token: &str, lifetime: Duration, headers: &HeaderMap) -> String {
    // TLS may end at a proxy, so only the page knows its scheme.
    let is_https = headers.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let (seconds, secure) = (lifetime.as_secs(), if is_https { "; Secure" } else { "" });
    format!("{NAME}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// What the pages need to know of this server.
fn context(app: &App, csrf_token: Option<String>) -> Json<Value> {
    let mut models = app.config.aliases();
    models.sort_unstable();
    let storage = app.team.as_ref().map(|team| {
        let database = if team.database.is_shared { "PostgreSQL" } else { "SQLite" };
        json!({"database": database, "replicas": team.replicas(), "keeps_logs": team.settings.keep_logs})
    });
    Json(json!({
        "signed_in": true, "csrf_token": csrf_token, "models": models, "storage": storage,
        "version": env!("CARGO_PKG_VERSION"),
    }))
}
