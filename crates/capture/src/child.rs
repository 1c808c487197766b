//! Child processes that cannot hold Codex up. Codex waits for a hook's pipes to close, so no
//! child inherits them, and each runs in a process group of its own.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::pipe::{self, End};

const OUTPUT_LIMIT: usize = 4 << 20;

/// Starts a program that outlives this one.
pub fn detach(command: &mut Command) -> Result<()> {
    spawn(
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )
    .map(drop)
}

/// A running program. Dropping it kills its whole group.
pub struct Child(std::process::Child);

impl Child {
    pub fn start(command: &mut Command) -> Result<Self> {
        Self::start_with_stdout(command, Stdio::piped())
    }

    pub fn start_with_stdout(command: &mut Command, stdout: Stdio) -> Result<Self> {
        Self::start_as_is(
            command
                .stdin(Stdio::piped())
                .stdout(stdout)
                .stderr(Stdio::null()),
        )
    }

    /// The caller has redirected all three streams.
    pub fn start_as_is(command: &mut Command) -> Result<Self> {
        spawn(command).map(Self)
    }

    /// Sends all of its input. A child that does not read it shows in what it answers.
    pub fn send(&mut self, input: &[u8], deadline: Instant) {
        if let Some(stdin) = self.0.stdin.take() {
            let _ = pipe::write(stdin, input, deadline);
        }
    }

    /// All of its output.
    pub fn read(&mut self, deadline: Instant) -> Result<Vec<u8>> {
        self.read_until(deadline, |_| false)
    }

    /// Its output up to a line end, without waiting for it to exit.
    pub fn read_line(&mut self, deadline: Instant) -> Result<Vec<u8>> {
        self.read_until(deadline, |output| output.ends_with(b"\n"))
    }

    fn read_until(&mut self, deadline: Instant, is_whole: fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let stdout = self
            .0
            .stdout
            .take()
            .context("its output was already read")?;
        match pipe::read(stdout, OUTPUT_LIMIT, deadline, is_whole)? {
            (output, End::Closed) => Ok(output),
            (_, End::TimedOut) => bail!("it did not answer in time"),
            (_, End::TooLong) => bail!("it printed more than {} MB", OUTPUT_LIMIT >> 20),
        }
    }

    /// Kills it without waiting for its end, for a caller that is about to exit itself.
    pub fn abandon(mut self) {
        self.kill();
        std::mem::forget(self);
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.kill();
    }

    pub fn wait(&mut self, deadline: Instant) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(50);
        loop {
            match self.0.try_wait()? {
                Some(status) => return Ok(status),
                None if Instant::now() >= deadline => bail!("it did not finish in time"),
                None => std::thread::sleep(pause),
            }
            pause = (pause * 2).min(Duration::from_millis(5));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.wait();
    }
}

fn spawn(command: &mut Command) -> Result<std::process::Child> {
    isolate(command);
    command
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))
}

#[cfg(unix)]
fn isolate(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(windows)]
fn isolate(command: &mut Command) {
    use std::os::windows::io::{AsRawHandle, RawHandle};
    const HANDLE_FLAG_INHERIT: u32 = 1;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    unsafe extern "system" {
        fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }
    // Windows hands a child every inheritable handle, whatever its own stdio is.
    for handle in [
        std::io::stdin().as_raw_handle(),
        std::io::stdout().as_raw_handle(),
        std::io::stderr().as_raw_handle(),
    ] {
        // SAFETY: the call only clears a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    std::os::windows::process::CommandExt::creation_flags(
        command,
        CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW,
    );
}
