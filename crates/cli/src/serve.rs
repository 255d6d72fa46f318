//! `germane serve`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, ValueHint};
use germane_server::config::{Config, Upstreams, Url, check_address};
use germane_server::{Listen, Server, Tls};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const EXAMPLES: &str = "\
Examples:
  germane serve
  germane serve --config config.yaml --check
  GERMANE_MASTER_KEY=cmp_... germane serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem";

/// Run the gateway and the compression service
///
/// OpenAI's and Anthropic's clients, the Compresr SDK and LiteLLM's compresr and headroom guardrails
/// can use it by changing their base URL. The URL is printed once it is ready; logs go to standard
/// error.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A YAML file in LiteLLM's format
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// The address to listen on; anything but loopback needs a master key
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on, or 0 for any free one
    #[arg(short, long, default_value_t = 4000)]
    port: u16,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key", value_hint = ValueHint::FilePath)]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", value_hint = ValueHint::FilePath)]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    upstreams: UpstreamFlags,
    /// The least severe events to log
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    /// Check the settings and exit
    #[arg(long)]
    check: bool,
}

/// The gateway's settings that `serve` and `run` share.
#[derive(Args)]
pub struct UpstreamFlags {
    /// Pass Chat and Responses requests through to this URL, which includes /v1 [default: OpenAI]
    #[arg(long, value_name = "URL", value_parser = address)]
    openai_url: Option<Url>,
    /// Pass Messages requests through to this URL [default: Anthropic]
    #[arg(long, value_name = "URL", value_parser = address)]
    anthropic_url: Option<Url>,
    /// Only measure what would be saved, and forward every request unchanged
    #[arg(long)]
    shadow: bool,
}

impl UpstreamFlags {
    pub fn apply(&self, config: &mut Config) {
        config.upstreams =
            Upstreams { openai: self.openai_url.clone(), anthropic: self.anthropic_url.clone() };
        if self.shadow {
            config.only_measure();
        }
    }
}

pub fn address(url: &str) -> Result<Url> {
    check_address(url).map_err(anyhow::Error::msg)
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    start_logging(arguments.log_level);
    let mut config = load(arguments.config.as_deref())?;
    arguments.upstreams.apply(&mut config);
    let tls = arguments.tls_cert.clone().zip(arguments.tls_key.clone());
    let listen = Listen {
        host: arguments.host.clone(),
        port: arguments.port,
        tls: tls.map(|(certificate, key)| Tls { certificate, key }),
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        if arguments.check {
            listen.check(&config).await?;
            return Ok(writeln!(io::stdout(), "the settings are valid")?);
        }
        let mut signals = StopSignals::new()?;
        let server = Server::start(config, &listen).await?;
        // The service is of use even if nobody reads this.
        _ = writeln!(io::stdout(), "germane is listening on {}", server.url());
        signals.next().await;
        tracing::info!("stopping once the requests under way are done");
        tokio::select! {
            stopped = server.stop() => Ok(stopped?),
            () = signals.next() => Ok(()),
        }
    })
}

/// Reads the config, and logs each setting that it ignores.
pub fn load(path: Option<&Path>) -> Result<Config> {
    let name = || path.map_or("the environment".into(), |path| path.display().to_string());
    let yaml = path.map(std::fs::read).transpose();
    let yaml = yaml.with_context(|| format!("cannot read {}", name()))?.unwrap_or_default();
    let (config, notices) =
        Config::from_yaml(&yaml, &|variable| std::env::var(variable).ok()).with_context(name)?;
    for notice in notices {
        tracing::warn!("{}: {notice}", name());
    }
    Ok(config)
}

/// Logs as text to a terminal, and as one JSON object a line to anything else.
pub fn start_logging(level: LogLevel) {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    // Below a warning, libraries dump whole messages, and those hold the user's text.
    let filter = Targets::new().with_default(level.min(Level::WARN)).with_target("germane", level);
    let logs = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(io::stderr);
    _ = if io::stderr().is_terminal() {
        logs.finish().with(filter).try_init()
    } else {
        logs.json().flatten_event(true).finish().with(filter).try_init()
    };
    // A panic's own message may quote the text that was being read.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "panic");
    }));
}

/// Ctrl-C, and on Unix also SIGTERM. They are caught from the moment this exists.
struct StopSignals {
    #[cfg(unix)]
    kinds: (tokio::signal::unix::Signal, tokio::signal::unix::Signal),
    #[cfg(windows)]
    kinds: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak),
}

impl StopSignals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { kinds: (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?) })
    }

    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self { kinds: (ctrl_c()?, ctrl_break()?) })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.kinds.0.recv() => {}
            _ = self.kinds.1.recv() => {}
        }
    }
}
