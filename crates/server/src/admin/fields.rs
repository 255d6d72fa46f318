//! Reads a management request field by field, so that an omitted one differs from a null.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::app::App;
use crate::body::{self, Payload};
use crate::error::Error;
use crate::storage::storable;

/// Every replica holds every record in memory.
const LARGEST_BODY: usize = 64 << 10;

/// A JSON object whose fields are taken out one by one.
pub struct Fields(pub Map<String, Value>);

/// A query string. An empty value counts as none.
pub struct Params<T>(pub T);

pub fn bad_field(field: &str, reason: impl std::fmt::Display) -> Error {
    Error::BadRequest { message: format!("{field}: {reason}"), field: Some(field.to_owned()) }
}

impl Fields {
    /// `None` if the field is omitted. To let it be null, ask for an `Option`.
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>, Error> {
        let read = |value| T::deserialize(value).map_err(|error| bad_field(field, error));
        self.0.remove(field).map(read).transpose()
    }

    /// `None` if the field is omitted or null.
    pub fn given<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>, Error> {
        Ok(self.take::<Option<T>>(field)?.flatten())
    }

    pub fn require<T: DeserializeOwned>(&mut self, field: &str) -> Result<T, Error> {
        self.given(field)?.ok_or_else(|| bad_field(field, "this field is required"))
    }

    /// Changes `place` unless the field is omitted. A null gives it its default.
    pub fn set<T>(&mut self, field: &str, place: &mut T) -> Result<(), Error>
    where
        T: DeserializeOwned + Default,
    {
        if let Some(value) = self.take::<Option<T>>(field)? {
            *place = value.unwrap_or_default();
        }
        Ok(())
    }

    /// [`set`](Self::set) for an alias or an id.
    pub fn set_name(&mut self, field: &str, place: &mut Option<String>) -> Result<(), Error> {
        self.set(field, place)?;
        place.take_if(|name| name.is_empty());
        match place {
            Some(name) if storable(name) != *name => {
                Err(bad_field(field, "expected at most 256 bytes, and no control character"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses any field that is left and asks for something, since it would have no effect.
    pub fn finish(self) -> Result<(), Error> {
        let asks = |value: &Value| match value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        };
        let unknown = self.0.iter().find(|(_, value)| asks(value));
        unknown.map_or(Ok(()), |(field, _)| Err(bad_field(field, "Germane has no such field")))
    }
}

impl FromRequest<Arc<App>> for Fields {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Error> {
        let Payload(body) = Payload::from_request(request, app).await?;
        match body.len() {
            0 => Ok(Self(Map::new())),
            1..=LARGEST_BODY => body::parse(&body).map(Self),
            _ => Err(bad_field("body", format!("expected at most {LARGEST_BODY} bytes"))),
        }
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let query = pairs.filter(|pair| !pair.ends_with('=')).collect::<Vec<_>>().join("&");
        let uri = format!("/?{query}").parse().map_err(Error::bad_request)?;
        let Query(params) =
            Query::try_from_uri(&uri).map_err(|it| Error::bad_request(it.body_text()))?;
        Ok(Self(params))
    }
}
