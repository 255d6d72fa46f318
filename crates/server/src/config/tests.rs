use germane::Target;
use serde_json::json;

use super::*;

const GUIDE: &str = "\
model_list:
  - model_name: claude-sonnet-5
    litellm_params: {model: anthropic/claude-sonnet-5, api_key: os.environ/ANTHROPIC_API_KEY}
guardrails:
  - guardrail_name: compresr-compression
    litellm_params:
      guardrail: compresr
      mode: pre_call
      api_key: os.environ/COMPRESR_API_KEY
";

fn env(name: &str) -> Option<String> {
    let value = match name {
        "ANTHROPIC_API_KEY" => "sk-ant-canary",
        "RATIO" => "4",
        _ => return None,
    };
    Some(value.to_owned())
}

fn read(yaml: &str) -> (Config, Vec<String>) {
    let (config, notices) = Config::from_yaml(yaml.as_bytes(), &env).unwrap();
    (config, notices.iter().map(Finding::to_string).collect())
}

fn mistake(yaml: &str) -> String {
    Config::from_yaml(yaml.as_bytes(), &env).unwrap_err().to_string()
}

/// The guide's config, with more lines in its guardrail from line 10 on.
fn guide_with(lines: &[&str]) -> String {
    lines.iter().fold(GUIDE.to_owned(), |yaml, line| format!("{yaml}      {line}\n"))
}

#[test]
fn an_empty_file_gives_the_defaults() {
    for yaml in ["", "# nothing yet\n", "---\n", "guardrails:\ngeneral_settings: {}\n"] {
        assert_eq!(read(yaml), (Config::default(), Vec::new()));
    }
}

#[test]
fn litellms_example_needs_no_service_key_and_has_its_defaults() {
    let (config, notices) = read(GUIDE);
    let (model, guardrail) = (&config.models[0], &config.guardrails[0]);
    assert_eq!(notices, [""; 0]);
    assert_eq!((model.provider, model.model.as_str()), (Provider::Anthropic, "claude-sonnet-5"));
    assert_eq!(model.api_key.as_ref().unwrap().expose(), "sk-ant-canary");
    assert_eq!(guardrail.recipe.options, germane::Options::default());
    let roles = Roles { tool_outputs: true, system: false, history: false, last_user: false };
    assert_eq!((guardrail.roles, guardrail.min_chars_to_compress), (roles, 500));
    assert_eq!(guardrail.max_bytes_per_call, 10_485_760);
    assert!(guardrail.remote.is_none() && guardrail.enable_retrieval && !guardrail.default_on);
    assert!(!format!("{config:?}").contains("canary"));
}

#[test]
fn nested_options_win_over_direct_ones_and_those_over_compression_params() {
    let (config, _) = read(&guide_with(&[
        "dynamic: false",
        "target_compression_ratio: 0.5",
        "min_chars_to_compress: 9",
        "compression_params: {dynamic: true, disable_placeholders: true}",
        "optional_params:",
        "  target_compression_ratio: os.environ/RATIO",
        "  min_chars_to_compress: 7",
        "  max_bytes_per_call: 0",
    ]));
    let guardrail = &config.guardrails[0];
    assert_eq!(guardrail.recipe.options.target, Target::Ratio(4.0));
    assert!(!guardrail.recipe.options.markers);
    assert_eq!((guardrail.min_chars_to_compress, guardrail.max_bytes_per_call), (7, usize::MAX));
}

#[test]
fn json_gives_the_same_guardrail_as_yaml() {
    let params = json!({
        "guardrail": "germane", "mode": ["pre_call"], "api_base": "http://127.0.0.1:9",
        "api_key": "k", "unreachable_fallback": "fail_open", "timeout": 1.5, "shadow": true,
        "exclude_tools": ["crm_*"], "compression_params": {"query": "x", "tier": 2},
    });
    let entry = json!({"guardrail_name": "g", "litellm_params": params});
    let (guardrail, notices) = Guardrail::from_json(entry.clone(), &env).unwrap();
    assert_eq!(read(&format!("guardrails: [{entry}]")).0.guardrails[0], guardrail);
    assert_eq!(notices[0].key, "litellm_params.compression_params.query");
    assert!(guardrail.shadow && guardrail.recipe.policy.exclude_tools.matches("crm_find"));
    let remote = guardrail.remote.unwrap();
    assert_eq!((remote.fallback, remote.timeout.as_millis()), (Fallback::FailOpen, 1500));
    assert_eq!(Value::from(remote.extra_params), json!({"tier": 2}));
}

#[test]
fn a_mistake_in_a_guardrail_names_its_line_and_key() {
    for (line, expected) in [
        ("compres_code: true", "compres_code: unknown setting: did you mean compress_code?"),
        ("optional_params: {colour: red}", "optional_params.colour: unknown setting"),
        ("target_compression_ratio: 201", "target_compression_ratio: 201.0 is out of range"),
        ("dynamic_min_ratio: 0.5", "dynamic_min_ratio: 0.5 is out of range"),
        ("max_bytes_per_call: -1", "max_bytes_per_call: expected a whole number"),
        ("unreachable_fallback: open", "unreachable_fallback: expected fail_closed or"),
        ("default_on: [1]", "default_on: expected true or false"),
        ("model: gpt-4o", "model: expected a compression model"),
        ("timeout: os.environ/WAIT", "timeout: the environment variable WAIT is not set"),
        ("api_base: ftp://files", "api_base: expected an http"),
    ] {
        let found = mistake(&guide_with(&[line]));
        let expected = format!("line 10: guardrails[0].litellm_params.{expected}");
        assert!(found.starts_with(&expected), "{found}");
    }
}

#[test]
fn other_mistakes_name_their_line_and_never_quote_a_key() {
    for (yaml, expected) in [
        ("\ngeneral_setings: {}", "line 2: general_setings: unknown setting: did you mean"),
        ("general_settings:\nmaster_key: canary", "line 2: master_key: this setting belongs"),
        ("general_settings:\n  master_key: canary", "line 2: general_settings.master_key: the key"),
        ("general_settings:\n  master_key: canary\n  master_key: x", "line 3: not valid YAML"),
        ("general_settings:\n  master_key: canary: x", "line 2: not valid YAML"),
        ("model_list:\n  - model_name: a", "line 2: model_list[0].litellm_params: this setting"),
        ("guardrails: {a: 1}", "line 1: guardrails: expected a list"),
        ("germane_settings:\n  store_size_mb: 0", "line 2: germane_settings.store_size_mb"),
        ("canary", "expected a mapping"),
    ] {
        let found = mistake(yaml);
        assert!(found.starts_with(expected) && !found.contains("canary"), "{found}");
    }
}

#[test]
fn settings_for_other_features_are_each_named_once() {
    let (config, notices) = read(
        "model_list:
  - {model_name: a, litellm_params: &shared {model: openai/a, rpm: 5}}
  - {model_name: b, litellm_params: {<<: *shared, model: vllm/b, api_base: 'http://gpu/v1'}}
  - {model_name: c, litellm_params: {model: bedrock/c, aws_region_name: os.environ/UNSET}}
router_settings: {allowed_fails: 3}
general_settings: {enable_jwt_auth: false}
litellm_settings:
  callbacks: [langfuse, compression_interception]
  compression_interception_params: {compression_trigger: 10000}
",
    );
    let keys: Vec<_> = notices.iter().map(|notice| notice.split(": ").nth(1).unwrap()).collect();
    let expected = [
        "model_list[0].litellm_params.rpm",
        "model_list[2].litellm_params.model",
        "router_settings.allowed_fails",
        "general_settings.enable_jwt_auth",
        "litellm_settings.callbacks",
    ];
    assert_eq!(keys, expected);
    let providers: Vec<_> = config.models.iter().map(|model| model.provider).collect();
    assert_eq!(providers, [Provider::OpenAi, Provider::Compatible]);
    assert_eq!(config.interception.unwrap().target, 7000);
}

#[test]
fn a_protection_that_germane_lacks_is_refused() {
    for yaml in [
        &GUIDE.replace("guardrail: compresr", "guardrail: presidio"),
        "general_settings: {custom_auth: hooks.check}",
        "general_settings: {allowed_ips: [10.0.0.1]}",
        "general_settings: {enable_jwt_auth: true}",
        "litellm_settings: {max_budget: 100}",
        "litellm_settings: {callbacks: [hide_secrets]}",
        "router_settings: {provider_budget_config: {openai: {budget_limit: 1}}}",
        "model_list: [{model_name: a, litellm_params: {model: openai/a, max_budget: 1}}]",
        "policies: {strict: {}}",
    ] {
        assert!(mistake(yaml).contains("would weaken protection"), "{yaml}");
    }
}
