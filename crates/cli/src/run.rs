//! `germane run`.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use germane_server::config::Url;
use germane_server::{Listen, Server, Totals};

use crate::child;
use crate::serve::{self, LogLevel, UpstreamFlags};

/// What clients read their base URL from, the most common first.
const OPENAI_VARIABLES: [&str; 2] = ["OPENAI_BASE_URL", "OPENAI_API_BASE"];
const ANTHROPIC_VARIABLES: [&str; 3] =
    ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"];

/// Run a program with its LLM calls going through a private gateway
///
/// The program is pointed at the gateway by its environment and arguments alone, and keeps its own
/// credentials. A base URL that is already set becomes the upstream. The net savings are printed
/// when it ends.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  germane run -- claude\n  germane run --shadow -- python agent.py"
)]
pub struct Arguments {
    /// A YAML file in LiteLLM's format
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    #[command(flatten)]
    upstreams: UpstreamFlags,
    /// The least severe events to log
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    log_level: LogLevel,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Returns the program's exit code.
pub fn run(arguments: &Arguments) -> Result<u8> {
    serve::start_logging(arguments.log_level);
    let mut config = serve::load(arguments.config.as_deref())?;
    arguments.upstreams.apply(&mut config);
    // The program knows no key of ours, and nothing of its run is meant to last.
    (config.master_key, config.database_url) = (None, None);
    let upstreams = &mut config.upstreams;
    inherit(&mut upstreams.openai, &OPENAI_VARIABLES)?;
    inherit(&mut upstreams.anthropic, &ANTHROPIC_VARIABLES)?;

    let runtime = tokio::runtime::Runtime::new()?;
    let listen = Listen { host: "127.0.0.1".into(), port: 0, tls: None };
    let server = runtime.block_on(Server::start(config, &listen))?;
    let (program, rest) = arguments.command.split_first().context("no program was named")?;
    let code = match child::run(pointed_at(&server.url(), program, rest)) {
        Ok(code) => code,
        Err(error) => return Ok(child::not_started(program, &error)),
    };
    _ = writeln!(io::stderr(), "germane: {}", summary(runtime.block_on(server.totals())));
    Ok(code)
}

/// Where no flag names an upstream, takes the first of `variables` that is set.
fn inherit(upstream: &mut Option<Url>, variables: &[&str]) -> Result<()> {
    let set = |name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?));
    if let Some((name, url)) = variables.iter().find_map(set).filter(|_| upstream.is_none()) {
        *upstream = Some(serve::address(&url).with_context(|| name.to_string())?);
    }
    Ok(())
}

fn pointed_at(url: &str, program: &OsString, arguments: &[OsString]) -> Command {
    let (mut command, openai) = (Command::new(program), format!("{url}/v1"));
    command
        .envs(OPENAI_VARIABLES.map(|name| (name, &openai)))
        .envs(ANTHROPIC_VARIABLES.map(|name| (name, url)));
    // A proxy for the outside world cannot reach this machine's loopback.
    let exempt = ["no_proxy", "NO_PROXY"].into_iter().find_map(|name| env::var(name).ok());
    let exempt = exempt.map_or("127.0.0.1".into(), |others| {
        if others == "*" { others } else { format!("{others},127.0.0.1") }
    });
    command.envs([("no_proxy", &exempt), ("NO_PROXY", &exempt)]);
    // Codex takes its base URL from its settings alone.
    if Path::new(program).file_stem().is_some_and(|name| name == "codex") {
        command.args(["-c", &format!("openai_base_url=\"{openai}\"")]);
    }
    command.args(arguments);
    command
}

fn summary(totals: Totals) -> String {
    let Totals { requests, client_tokens, retrievals, shadow_saved_tokens, .. } = totals;
    if requests == 0 {
        return "no request was answered through the gateway".into();
    }
    let (verb, saved) = match (totals.net_saved_tokens(), shadow_saved_tokens) {
        (0, shadow) if shadow != 0 => ("would have saved", shadow),
        (saved, _) => ("saved", saved),
    };
    let percent = 100.0 * saved as f64 / client_tokens.max(1) as f64;
    format!(
        "{verb} {saved} of {client_tokens} input tokens ({percent:.0}%, net, in o200k_base); \
         requests: {requests}, retrievals: {retrievals}"
    )
}
