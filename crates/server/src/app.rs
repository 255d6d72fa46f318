//! What all requests share, and the table of routes.

use std::num::NonZero;
use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa::OpenApi;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use crate::body::Buffers;
use crate::caller::KeyHash;
use crate::config::Config;
use crate::error::Error;
use crate::gateway::{self, Gateway};
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::scorers::Scorers;
use crate::server::StartError;
use crate::store::Store;
use crate::team::Team;
use crate::{admin, api, front, status, ui};

pub struct App {
    pub config: Config,
    pub master_key: Option<KeyHash>,
    pub buffers: Arc<Buffers>,
    pub pool: Pool,
    pub scorers: Scorers,
    pub store: Store,
    pub metrics: Metrics,
    pub gateway: Gateway,
    /// There is one whenever there is a master key.
    pub team: Option<Arc<Team>>,
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Germane",
        description = "The compression service. The gateway's routes are OpenAI's and Anthropic's \
                       and the management routes are LiteLLM's; neither is described here."
    ),
    security(("api_key" = []), ("bearer" = []))
)]
struct Description;

impl App {
    pub fn new(config: Config, team: Option<Arc<Team>>) -> Result<Self, StartError> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            master_key: config.master_key.as_ref().map(|key| KeyHash::of(key.expose().as_bytes())),
            buffers: Arc::new(Buffers::new(config.limits)),
            pool: Pool::new(cores, &config.limits)?,
            scorers: Scorers::new(&config)?,
            store: Store::new(&config.limits),
            metrics: Metrics::new(),
            gateway: Gateway::new(&config),
            team,
            config,
        })
    }

    pub fn router(self: Arc<Self>) -> Router {
        let (router, mut description) = OpenApiRouter::with_openapi(Description::openapi())
            .merge(status::routes())
            .merge(api::routes())
            .split_for_parts();
        description.components.get_or_insert_default().add_security_schemes_from_iter([
            ("api_key", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("X-API-Key")))),
            ("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer))),
        ]);
        router
            .merge(gateway::routes())
            .merge(admin::routes())
            .merge(ui::routes())
            .route("/openapi.json", get(Json(description)))
            .fallback(async || Error::NoRoute)
            .method_not_allowed_fallback(async || Error::WrongMethod)
            .layer(middleware::from_fn_with_state(self.clone(), front::handle))
            .with_state(self)
    }
}
