//! Wall time, CPU and peak memory of a process.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub struct Sample {
    pub ms: f64,

    pub stdout: String,
}

/// Times a command as Codex does: from the spawn until it has exited and its pipes are closed.
pub fn time(command: &mut Command, stdin: &str) -> Result<Sample> {
    let started = Instant::now();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let _ = child
        .stdin
        .take()
        .context("no stdin")?
        .write_all(stdin.as_bytes());
    let mut stdout = String::new();
    child
        .stdout
        .take()
        .context("no stdout")?
        .read_to_string(&mut stdout)?;
    let (status, _) = reap(child.id() as i32).context("no child")?;
    ensure!(
        status == 0 || command.get_args().any(|argument| argument == "verify"),
        "{command:?} failed"
    );
    Ok(Sample {
        ms: started.elapsed().as_secs_f64() * 1e3,
        stdout,
    })
}

/// The peak memory of a command, in MB. GNU time measures it,
/// because a child of this process would inherit our own peak.
pub fn peak_mb(command: &Command, stdin: &str) -> Result<f64> {
    let report = tempfile::NamedTempFile::new()?;
    let mut timed = Command::new("/usr/bin/time");
    timed
        .args(["-f", "%M", "-o"])
        .arg(report.path())
        .arg(command.get_program())
        .args(command.get_args());
    timed
        .envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(command.get_current_dir().context("no folder")?);
    time(&mut timed, stdin).context("peak memory needs GNU time")?;
    Ok(std::fs::read_to_string(report.path())?
        .trim()
        .parse::<f64>()?
        / 1024.0)
}

/// Makes detached processes our children, so that their CPU can be counted.
pub fn adopt_orphans() {
    // SAFETY: it only sets a flag of this process.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
    }
}

#[derive(Default)]
pub struct Usage {
    pub cpu_ms: f64,
    pub peak_mb: f64,
}

/// Waits for what a hook left behind: ingest, or the memory CLI on its way out.
pub fn detached() -> Usage {
    let add = |sum: Usage, (_, one): (i32, Usage)| Usage {
        cpu_ms: sum.cpu_ms + one.cpu_ms,
        peak_mb: sum.peak_mb.max(one.peak_mb),
    };
    std::iter::from_fn(|| reap(-1)).fold(Usage::default(), add)
}

fn reap(pid: i32) -> Option<(i32, Usage)> {
    // SAFETY: zero is a valid `rusage`, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        (libc::wait4(pid, &mut status, 0, &mut usage) > 0).then_some((status, usage))?
    };
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    Some((
        status,
        Usage {
            cpu_ms: ms(usage.ru_utime) + ms(usage.ru_stime),
            peak_mb: usage.ru_maxrss as f64 / 1024.0,
        },
    ))
}

pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
        .get(sorted.len() * percent / 100)
        .copied()
        .unwrap_or(f64::NAN)
}
