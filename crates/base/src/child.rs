//! Child processes that cannot hold Codex up. Codex waits for a hook's pipes to close, so no
//! child inherits them, and each runs in a process group of its own.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::pipe::{self, End};

const OUTPUT_LIMIT: usize = 16 << 20;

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
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self::start_as_is(command.stderr(Stdio::null()))
    }

    /// The caller has redirected all three streams.
    pub fn start_as_is(command: &mut Command) -> Result<Self> {
        spawn(command).map(Self)
    }

    /// Sends all of its input. A child that does not read it shows in what it answers.
    pub fn send(&mut self, input: &[u8], deadline: Instant) {
        if let Some(stdin) = self.0.stdin.take() {
            let _ = pipe::write(&stdin, input, deadline);
        }
    }

    /// Sends some input, and keeps the pipe open for more.
    pub fn send_more(&mut self, input: &[u8], deadline: Instant) -> Result<()> {
        let stdin = self.0.stdin.as_ref().context("its input is closed")?;
        Ok(pipe::write(stdin, input, deadline)?)
    }

    /// Its output from here on, to be read under a deadline.
    pub fn output(&mut self) -> Result<Output> {
        let stdout = self
            .0
            .stdout
            .take()
            .context("its output was already read")?;
        Ok(Output(pipe::Reader::new(stdout, OUTPUT_LIMIT)))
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

/// A child's stdout.
pub struct Output(pipe::Reader<std::process::ChildStdout>);

impl Output {
    /// Everything up to its end.
    pub fn all(mut self, deadline: Instant) -> Result<Vec<u8>> {
        self.until(deadline, |_| false)
    }

    /// One or more whole lines, or what is left at its end.
    pub fn lines(&mut self, deadline: Instant) -> Result<Vec<u8>> {
        self.until(deadline, |output| output.ends_with(b"\n"))
    }

    fn until(&mut self, deadline: Instant, is_whole: fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        match self.0.read(deadline, is_whole)? {
            End::Whole => Ok(std::mem::take(&mut self.0.bytes)),
            End::TimedOut => Err(TimedOut.into()),
            End::TooLong => bail!("it printed more than {} MB", OUTPUT_LIMIT >> 20),
        }
    }
}

/// The error after which a caller may choose to wait longer.
#[derive(Debug)]
pub struct TimedOut;

impl std::fmt::Display for TimedOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("it did not answer in time")
    }
}

impl std::error::Error for TimedOut {}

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
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::CommandExt;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

    // Windows hands a child every inheritable handle, whatever its own stdio is.
    let own_streams = [
        std::io::stdin().as_raw_handle(),
        std::io::stdout().as_raw_handle(),
        std::io::stderr().as_raw_handle(),
    ];
    for handle in own_streams {
        // SAFETY: the call only clears a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}
