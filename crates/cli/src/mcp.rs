//! `germane mcp`.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint, value_parser};
use germane::{Options, Target};
use germane_server::Recipe;
use germane_server::config::{DEFAULT_MIN_CHARS, Limits};
use germane_server::mcp::{self, FileReader, Originals, Wrapper};
use germane_wire::exempt::Policy;

use crate::serve::{self, LogLevel};
use crate::{child, input};

/// A process that the server left behind may hold its output open for ever.
const LAST_MESSAGES_WAIT: Duration = Duration::from_secs(5);
const LONGEST_PREFIX: usize = 32;

const EXAMPLES: &str = "\
Examples:
  germane mcp --root .
  germane mcp --prefix tickets -- python ticket_server.py";

/// Serve the Model Context Protocol on standard input and output
///
/// Alone, it offers a tool that compresses a text and one that fetches back what was cut. Given
/// another server's command, it passes that server through, cuts the long text results of its
/// tools down to what each call asks for, and adds the tool that fetches back.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Make each text at least N times smaller [default: choose for each text]
    #[arg(short, long, value_name = "N", conflicts_with_all = ["min_ratio", "max_ratio"])]
    ratio: Option<f64>,
    /// Dynamic mode: always cut at least this much [default: 1.5, unless all is needed]
    #[arg(long, value_name = "N")]
    min_ratio: Option<f64>,
    /// Dynamic mode: cut at most this much [default: 10]
    #[arg(long, value_name = "N")]
    max_ratio: Option<f64>,
    /// Start the names of the added tools with this
    #[arg(long, value_name = "NAME", default_value = "germane", value_parser = prefix)]
    prefix: String,
    /// Keep this many megabytes of originals in memory
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = (Limits::default().store_bytes >> 20) as u32)]
    store_size_mb: u32,
    /// Alone: let the compress tool read the files under this folder
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, conflicts_with = "command")]
    root: Option<PathBuf>,
    /// Wrapping: leave shorter texts alone
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MIN_CHARS, requires = "command")]
    min_chars: usize,
    /// Wrapping: compress source code and file reads too
    #[arg(long, requires = "command")]
    compress_code: bool,
    /// Wrapping: never compress the results of these tools; * and ? are wildcards
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', requires = "command")]
    exclude_tools: Vec<String>,
    /// Wrapping: compress the results of these tools whatever they look like
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', requires = "command")]
    include_tools: Vec<String>,
    /// The least severe events to log on standard error
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    /// The server to wrap, and its arguments
    #[arg(last = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn prefix(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    ensure!(
        (1..=LONGEST_PREFIX).contains(&name.len()) && name.chars().all(allowed),
        "expected 1 to {LONGEST_PREFIX} letters, digits, _ or -"
    );
    Ok(name.to_owned())
}

/// Returns the exit code, which is the wrapped server's if there is one.
pub fn run(arguments: &Arguments) -> Result<u8> {
    serve::start_logging(arguments.log_level);
    let options: Options =
        Target::from_settings(arguments.ratio, None, arguments.min_ratio, arguments.max_ratio)?
            .into();
    let store_bytes = (arguments.store_size_mb as usize).saturating_mul(1 << 20);
    let originals = Originals::new(&arguments.prefix, store_bytes);
    let Some((program, rest)) = arguments.command.split_first() else {
        let files = arguments.root.as_deref().map(files_under).transpose()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(mcp::serve(options, originals, files));
        // A read of standard input cannot be interrupted.
        runtime.shutdown_background();
        return served.map(|()| 0).context("cannot serve the client");
    };
    let policy = Policy {
        compress_code: arguments.compress_code,
        exclude_tools: arguments.exclude_tools.iter().collect(),
        include_tools: arguments.include_tools.iter().collect(),
        lifted: Vec::new(),
    };
    let recipe = Recipe { options, policy, target_ratio: arguments.ratio, embedding: None };
    let mut server = Command::new(program);
    server.args(rest);
    wrap(server, Wrapper::new(recipe, arguments.min_chars, originals))
}

/// When either end goes away its relay drops the pipe, which the other end sees as it would directly.
fn wrap(mut server: Command, wrapper: Wrapper) -> Result<u8> {
    let ((its_input, to_server), (from_server, its_output)) = (io::pipe()?, io::pipe()?);
    server.stdin(its_input).stdout(its_output);
    let inward = Arc::new(wrapper);
    let outward = inward.clone();
    let (done, relayed) = mpsc::channel();
    thread::spawn(move || inward.relay_client(io::stdin().lock(), to_server));
    thread::spawn(move || done.send(outward.relay_server(BufReader::new(from_server))));

    let program = server.get_program().to_owned();
    let code = child::run(server).unwrap_or_else(|error| child::not_started(&program, &error));
    _ = relayed.recv_timeout(LAST_MESSAGES_WAIT);
    Ok(code)
}

fn files_under(root: &Path) -> Result<FileReader> {
    let root = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
    ensure!(root.is_dir(), "--root {} is not a folder", root.display());
    Ok(Box::new(move |path| {
        // One message for both, so that a model cannot probe for what lies outside.
        let file = root.join(path).canonicalize().ok();
        let file = file.filter(|file| file.starts_with(&root) && file.is_file());
        let file = file.ok_or_else(|| format!("{path} is not a file under {}", root.display()))?;
        input::read(Some(&file)).map_err(|error| format!("{error:#}"))
    }))
}
