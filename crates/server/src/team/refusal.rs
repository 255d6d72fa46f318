//! Why a key or an admin is turned away.

use axum::http::StatusCode;

/// A message names the key or the team at fault as `key` or `team`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the {0} has expired")]
    Expired(&'static str),
    #[error("the {0} is blocked")]
    Blocked(&'static str),
    #[error("the {holder} may not use the model {model:?}: it may use {}", .allowed.join(", "))]
    Model { holder: &'static str, model: String, allowed: Vec<String> },
    #[error("the {holder} has spent ${spend:.4} of its budget of ${budget}")]
    Budget { holder: &'static str, spend: f64, budget: f64 },
    #[error(
        "a budget applies, but the price of {0:?} is unknown: an admin can set \
         input_cost_per_token and output_cost_per_token for it in model_list"
    )]
    Unpriced(String),
    #[error("a budget or a token limit applies, but the usage of this call could not be counted")]
    Uncounted,
    #[error("a list of models applies, but this route could use any")]
    Unread,
    #[error("the {holder} has reached its {limit}: try again in {wait} s")]
    Rate { holder: &'static str, limit: &'static str, wait: u32 },
    #[error("only the master key may do this")]
    NotAdmin,
    #[error("the page's session has ended: sign in again")]
    NoSession,
    #[error("the X-CSRF-Token header is missing or wrong")]
    Forged,
    #[error("keys, teams, stored guardrails and logs need a master key: set GERMANE_MASTER_KEY")]
    NoMasterKey,
    #[error("there is no such {0}")]
    Unknown(&'static str),
    #[error("the database cannot be reached: try again shortly")]
    NoDatabase,
}

impl Refusal {
    /// The HTTP status, and LiteLLM's name for the failure where it has one.
    pub fn class(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Expired(_) => (StatusCode::UNAUTHORIZED, "expired_key"),
            Self::Blocked(_) | Self::NoSession => (StatusCode::UNAUTHORIZED, "auth_error"),
            Self::Model { holder: "key", .. } => (StatusCode::FORBIDDEN, "key_model_access_denied"),
            Self::Model { .. } => (StatusCode::FORBIDDEN, "team_model_access_denied"),
            Self::Budget { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "budget_exceeded"),
            Self::Unpriced(_) => (StatusCode::FORBIDDEN, "unknown_price"),
            Self::Rate { .. } => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_error"),
            Self::Uncounted | Self::Unread | Self::NotAdmin | Self::Forged | Self::NoMasterKey => {
                (StatusCode::FORBIDDEN, "permission_error")
            }
            Self::Unknown(_) => (StatusCode::NOT_FOUND, "not_found_error"),
            Self::NoDatabase => (StatusCode::SERVICE_UNAVAILABLE, "no_db_connection"),
        }
    }

    /// The seconds after which it is worth trying again.
    pub fn retry_after(&self) -> Option<u32> {
        match self {
            Self::Rate { wait, .. } => Some(*wait),
            Self::NoDatabase => Some(1),
            _ => None,
        }
    }
}
