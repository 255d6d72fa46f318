//! Edits and shows the rules that keys and teams have in common.

use serde::Serialize;
use serde_json::{Value, json};

use super::fields::{Fields, bad_field};
use crate::app::App;
use crate::clock::{Moment, Period};
use crate::error::Error;
use crate::team::{Account, Directory, Rules, Team};
use crate::wildcard;

/// LiteLLM takes these beside `metadata`, and keeps them inside it.
const KEPT_IN_METADATA: [&str; 2] = ["guardrails", "disable_global_guardrails"];

pub fn edit(
    rules: &mut Rules,
    fields: &mut Fields,
    app: &App,
    directory: &Directory,
) -> Result<(), Error> {
    let attached: Vec<String> = rules.guardrails().map(Into::into).collect();
    fields.set("models", &mut rules.models)?;
    fields.set("metadata", &mut rules.metadata)?;
    fields.set("max_budget", &mut rules.max_budget)?;
    fields.set("budget_duration", &mut rules.budget_duration)?;
    fields.set("rpm_limit", &mut rules.rpm_limit)?;
    fields.set("tpm_limit", &mut rules.tpm_limit)?;
    fields.set("blocked", &mut rules.blocked)?;
    rules.updated_at = Moment::now();
    if let Some(duration) = fields.take::<Option<String>>("duration")? {
        let period = duration.filter(|it| it != "-1").map(Period::try_from).transpose();
        let period = period.map_err(|why| bad_field("duration", why))?;
        rules.expires = period.map(|period| rules.updated_at.plus(period.duration()));
    }
    if rules.max_budget.is_some_and(|dollars| dollars < 0.0) {
        return Err(bad_field("max_budget", "expected dollars, 0 or more"));
    }
    if !rules.models.iter().all(|name| wildcard::is_valid(name)) {
        return Err(bad_field("models", "expected at most one * in a name"));
    }

    for name in KEPT_IN_METADATA {
        rules.metadata.extend(fields.given(name)?.map(|value| (name.to_owned(), value)));
    }
    let mut metadata = Fields(rules.metadata.clone());
    metadata.given::<bool>("disable_global_guardrails")?;
    // A guardrail that has gone since it was attached must not stand in the way of other changes.
    let is_known = |name: &String| {
        attached.contains(name)
            || app.gateway.guards.iter().any(|guard| guard.settings.name == *name)
            || directory.guardrails.iter().any(|it| it.stored.guardrail_name == *name)
    };
    let names: Vec<String> = metadata.given("guardrails")?.unwrap_or_default();
    let unknown = names.into_iter().find(|name| !is_known(name));
    unknown.map_or(Ok(()), |name| Err(Error::UnknownGuardrail(name)))
}

/// A key's or a team's stored fields, with those that follow from them.
pub fn show(record: &impl Serialize, account: Account, team: &Team) -> Value {
    let (mut shown, rules) = (json!(record), account.rules);
    shown.as_object_mut().map(|fields| fields.remove("account"));
    shown["guardrails"] = rules.guardrails().collect();
    shown["status"] = rules.status().into();
    shown["spend"] = team.meters.spend(account).into();
    shown["budget_reset_at"] =
        json!(Some(rules.resets(Moment::now())).filter(|it| *it != Moment::NEVER));
    shown
}
