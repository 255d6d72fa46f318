//! Runs a program as if it had been started in our place.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::Command;

/// Says why a program could not be run, and returns the exit code that a shell would.
pub fn not_started(program: &OsStr, error: &io::Error) -> u8 {
    _ = writeln!(io::stderr(), "germane: cannot run {}: {error}", program.display());
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

/// Waits for the program, passing signals on, and returns its exit code as a shell would.
#[cfg(unix)]
pub fn run(mut command: Command) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals = SignalsInfo::<WithOrigin>::new([
        SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    ])?;
    #[cfg(target_os = "linux")]
    end_with_us(&mut command);
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(
                status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
            );
        }
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD) {
            // A terminal sends Ctrl-C to the program itself, and a second one would mean more.
            let from_terminal = origin.process.is_none() && origin.signal != SIGHUP;
            if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| !from_terminal) {
                _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// If we are killed, the program is told to stop and is not left pointing at a dead port.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the setting can only be made between fork and exec")]
fn end_with_us(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, set_parent_process_death_signal};

    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
}

/// Waits for the program and returns its exit code. The console sends it Ctrl-C itself.
#[cfg(not(unix))]
pub fn run(mut command: Command) -> io::Result<u8> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
