//! The `germane` binary.

fn main() -> std::process::ExitCode {
    germane_cli::run(std::env::args_os()).into()
}
