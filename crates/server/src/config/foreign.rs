//! Judges LiteLLM's settings for features that Germane lacks.
//!
//! LiteLLM has hundreds and keeps adding more, so they are judged by the words in their names.

use serde_json::Value;

pub const LACKING: &str = "Germane does not have this feature";
pub const REFUSAL: &str = "Germane does not have this feature, and ignoring it would weaken \
                           protection: remove it, or enforce it in a proxy in front";

const PROTECTIVE_WORDS: &[&str] = &[
    "auth",
    "jwtauth",
    "oauth2",
    "sso",
    "rbac",
    "permissions",
    "access",
    "admin",
    "allowed",
    "blocked",
    "banned",
    "deny",
    "reject",
    "require",
    "required",
    "enforce",
    "enforced",
    "enforcement",
    "budget",
    "upperbound",
    "guardrail",
    "guardrails",
    "guard",
    "policy",
    "policies",
    "moderation",
    "moderations",
    "presidio",
    "pii",
    "secrets",
    "injection",
    "kms",
    "vault",
];
const PROTECTIVE_PARTS: &[&str] = &[
    "max_parallel_requests",
    "key_management",
    "key_generat",
    "custom_key",
    "rate_limit",
    "max_response_size",
];
/// Settings that loosen a rule, or only sound protective.
const HARMLESS_OPENINGS: &[&str] =
    &["allow_", "forward_", "allowed_fails", "allowed_openai_params"];

/// Whether a setting or a callback of this name restricts who may do what.
pub fn protects(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let protective = name.split(['_', '.', '-']).any(|word| PROTECTIVE_WORDS.contains(&word))
        || PROTECTIVE_PARTS.iter().any(|part| name.contains(part));
    protective && !HARMLESS_OPENINGS.iter().any(|opening| name.starts_with(opening))
}

pub fn is_on(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}
