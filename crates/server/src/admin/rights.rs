//! Who may use the management routes. A route is protected by taking one of these as an argument.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::app::App;
use crate::caller::{Caller, KeyHash};
use crate::error::Error;
use crate::team::{Refusal, Team};
use crate::ui::session;

/// Any key, which may read about itself. No rate limit or budget stands in its way.
pub struct Member {
    pub team: Arc<Team>,
    pub key: KeyHash,
    pub is_admin: bool,
}

/// The master key, or a page that signed in with it.
pub struct Admin(pub Arc<Team>);

/// An admin, or anyone who can reach a server that has no master key.
pub struct Operator;

impl Member {
    /// The key that may be read about when `asked` is wanted. `None` stands for all.
    pub fn scope(&self, asked: Option<KeyHash>) -> Result<Option<KeyHash>, Refusal> {
        match asked {
            _ if self.is_admin => Ok(asked),
            Some(other) if other != self.key => Err(Refusal::NotAdmin),
            _ => Ok(Some(self.key)),
        }
    }
}

impl FromRequestParts<Arc<App>> for Member {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Error> {
        let (team, master) = app.team.clone().zip(app.master_key).ok_or(Refusal::NoMasterKey)?;
        let key = match Caller::identify(&parts.headers, app).await {
            Err(Error::MissingKey) => session::check(&parts.headers, app).await.map(|()| master)?,
            caller => caller?.key,
        };
        // What another replica has acknowledged is shown at once.
        if team.database.check().is_ok() {
            _ = team.catch_up().await;
        }
        Ok(Self { team, key, is_admin: key == master })
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Error> {
        let member = Member::from_request_parts(parts, app).await?;
        if member.is_admin { Ok(Self(member.team)) } else { Err(Refusal::NotAdmin.into()) }
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Error> {
        match Caller::identify(&parts.headers, app).await {
            Err(Error::MissingKey) => session::check(&parts.headers, app).await.map(|()| Self),
            Ok(caller) if app.master_key.is_none_or(|master| master == caller.key) => Ok(Self),
            Ok(_) => Err(Refusal::NotAdmin.into()),
            Err(error) => Err(error),
        }
    }
}
