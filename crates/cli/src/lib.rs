//! The `germane` command, as a library so that the Python package can offer it too.

mod child;
mod compress;
mod embedding;
mod eval;
mod explain;
mod history;
mod input;
mod mcp;
mod run;
mod serve;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

/// Cuts an LLM's input down to what the question needs, locally and in milliseconds.
#[derive(Parser)]
#[command(name = "germane", bin_name = "germane", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compress(compress::Arguments),
    History(history::Arguments),
    Eval(eval::Arguments),
    Serve(serve::Arguments),
    Run(run::Arguments),
    Mcp(mcp::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(germane completions bash)")]
    Completions {
        /// The shell to complete for
        shell: Shell,
    },
}

/// Runs a command line, program name first, and returns the exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(usage) => {
            _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    match execute(command).and_then(|code| Ok(io::stdout().flush().map(|()| code)?)) {
        Ok(code) => code,
        // The reader has what it wanted, as in `germane compress big.log | head`.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            _ = writeln!(io::stderr(), "germane: {error:#}");
            1
        }
    }
}

fn execute(command: Command) -> Result<u8> {
    let done = match command {
        Command::Run(arguments) => return run::run(&arguments),
        Command::Mcp(arguments) => return mcp::run(&arguments),
        Command::Compress(arguments) => compress::run(&arguments),
        Command::History(arguments) => history::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "germane", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    };
    done.map(|()| 0)
}

/// Prints a value as one line of JSON.
fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}
