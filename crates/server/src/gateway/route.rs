//! Finds the deployment for a model's name.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use germane_wire::Surface;

use super::memo::stable_hash;
use super::secrets::Secrets;
use crate::config::{Config, Deployment, Provider};
use crate::error::Error;
use crate::wildcard;

const OPENAI: &str = "https://api.openai.com/v1";
const ANTHROPIC: &str = "https://api.anthropic.com";

pub struct Route {
    pub deployment: Deployment,
    /// The same on every replica, and when other deployments come and go.
    pub id: u64,
    /// It is no entry of `model_list`, and takes the client's own credentials.
    pub passes_through: bool,
    pub secrets: Arc<Secrets>,
    /// It turned out to have no Responses API.
    pub only_chat: AtomicBool,
}

/// A deployment with the model's name there.
#[derive(Clone)]
pub struct Choice {
    pub route: Arc<Route>,
    pub model: String,
}

impl Route {
    /// The entries of `model_list`. With none, or where a flag names it, also each provider itself.
    pub fn all(config: &Config) -> Vec<Arc<Self>> {
        let providers = [
            (Provider::OpenAi, &config.upstreams.openai),
            (Provider::Anthropic, &config.upstreams.anthropic),
        ];
        let open = providers.into_iter().filter(|(_, url)| url.is_some() || !config.lists_models);
        let open = open.map(|(provider, url)| (Deployment::any_model(provider, url.clone()), true));
        let route = |(deployment, passes_through): (Deployment, bool)| {
            let key = deployment.api_key.as_ref().map_or("", |key| key.expose());
            let id = stable_hash(&[&deployment.alias, &deployment.model, base(&deployment), key]);
            let secrets =
                Secrets::new(deployment.api_key.as_ref(), deployment.api_base.as_ref()).into();
            Arc::new(Self { deployment, id, passes_through, secrets, only_chat: false.into() })
        };
        config.models.iter().map(|it| (it.clone(), false)).chain(open).map(route).collect()
    }

    /// The address that paths such as `/chat/completions` or `/v1/messages` follow.
    pub fn base(&self) -> &str {
        base(&self.deployment)
    }

    /// The name that goes upstream, and how much of the alias is fixed, if it matches.
    fn matches(&self, name: &str) -> Option<(usize, String)> {
        let Deployment { alias, model, .. } = &self.deployment;
        let middle = wildcard::capture(alias, name)?;
        let fixed = if alias.contains('*') { alias.len() } else { usize::MAX };
        Some((fixed, model.replacen('*', middle, 1)))
    }
}

fn base(deployment: &Deployment) -> &str {
    let default = if deployment.provider == Provider::Anthropic { ANTHROPIC } else { OPENAI };
    deployment.api_base.as_ref().map_or(default, |url| url.as_str())
}

/// The deployments that may serve a name: those of the exact alias, or of the closest wildcard.
pub fn candidates(
    routes: &[Arc<Route>],
    name: &str,
    surface: Surface,
) -> Result<Vec<Choice>, Error> {
    let listed = routes.iter().filter(|route| !route.passes_through);
    let matching: Vec<_> = listed.filter_map(|route| Some((route.matches(name)?, route))).collect();
    let closest = matching.iter().map(|((fixed, _), _)| *fixed).max();
    if closest.is_none() {
        let route =
            provider(routes, surface).ok_or_else(|| Error::UnknownAlias(name.to_owned()))?;
        return Ok(vec![Choice { route, model: name.to_owned() }]);
    }
    let closest = matching.into_iter().filter(|((fixed, _), _)| Some(*fixed) == closest);
    Ok(closest.map(|((_, model), route)| Choice { route: route.clone(), model }).collect())
}

/// The provider whose own API a surface is, if requests may pass through to it.
pub fn provider(routes: &[Arc<Route>], surface: Surface) -> Option<Arc<Route>> {
    let is_anthropic = |route: &Route| route.deployment.provider == Provider::Anthropic;
    let serves = |route: &&Arc<Route>| is_anthropic(route) == (surface == Surface::Messages);
    routes.iter().filter(|route| route.passes_through).find(serves).cloned()
}

/// Keeps a conversation on one deployment, whose cache and signatures it depends on.
pub fn pick(
    mut candidates: Vec<Choice>,
    pinned: Option<u64>,
    opening: impl FnOnce() -> String,
) -> Choice {
    if candidates.len() > 1 {
        let opening = opening();
        candidates.sort_by_cached_key(|choice| {
            let id = choice.route.id;
            (Some(id) != pinned, stable_hash(&[&id.to_string(), &opening]))
        });
    }
    candidates.swap_remove(0)
}
