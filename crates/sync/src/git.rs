//! The user's own `git`, on a bare mirror in our data folder.

use std::collections::BTreeMap;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use base::child::Child;
use base::{files, text};

use crate::segment::{BRANCHES, Sealed};

const HASHES: [&str; 2] = ["sha1", "sha256"];
const BACKGROUND_WAIT: Duration = Duration::from_secs(120);
/// Set when we run inside a git hook; they would point git at the user's repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];

/// Each machine's branch, without the prefix, and its commit.
pub type Tips = BTreeMap<String, String>;

/// The remote answered, and would not move the branch.
#[derive(Debug)]
pub struct Rejected;

impl std::fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the remote refused the push")
    }
}

pub struct Git<'a> {
    folder: PathBuf,
    url: &'a str,
    pub in_background: bool,
}

pub fn mirror(folder: &Path) -> PathBuf {
    folder.join("mirror.git")
}

pub fn is_hash_mismatch(error: &anyhow::Error) -> bool {
    text::contains_any(
        &format!("{error:#}"),
        &["mismatched algorithms", "hash algorithm", "object format"],
    )
}

/// The address that git signs the user's commits with.
pub fn user_email() -> Option<String> {
    let output = Command::new("git")
        .args(["config", "user.email"])
        .output()
        .ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned()).filter(|email| !email.is_empty())
}

impl<'a> Git<'a> {
    pub fn open(folder: &Path, url: &'a str, in_background: bool) -> Result<Self> {
        let git = Self {
            folder: folder.to_owned(),
            url,
            in_background,
        };
        // A git that was killed leaves lock files. We hold the lock of sync, and the mirror is only a copy.
        let busy = folder.join("busy");
        if busy.exists() {
            files::remove(&mirror(folder))?;
        }
        files::append(&busy, b"")?;
        if !mirror(folder).exists() {
            git.create_mirror(HASHES[0])?;
        }
        Ok(git)
    }

    /// A mirror can exchange objects only with a remote that uses the same hash.
    fn create_mirror(&self, hash: &str) -> Result<()> {
        files::remove(&mirror(&self.folder))?;
        let format = format!("--object-format={hash}");
        self.run(
            &[
                "init",
                "--quiet",
                "--bare",
                "--template=",
                "--shared=0600",
                &format,
            ],
            b"",
        )
        .map(drop)
    }

    /// Git cannot be asked for an empty remote's hash, but says so when a push or fetch has the wrong one.
    pub fn switch_hash(&self) -> Result<()> {
        let current = self.run(&["rev-parse", "--show-object-format"], b"")?;
        self.create_mirror(HASHES[usize::from(current.trim_ascii() == HASHES[0].as_bytes())])
    }

    pub fn fetch(&self) -> Result<Tips> {
        let refs = format!("refs/heads/{BRANCHES}");
        self.run(
            &[
                "fetch",
                "--quiet",
                "--prune",
                "--no-tags",
                "--",
                self.url,
                &format!("+{refs}*:{refs}*"),
            ],
            b"",
        )?;
        let listing = String::from_utf8(self.run(
            &["for-each-ref", "--format=%(refname) %(objectname)", &refs],
            b"",
        )?)?;
        let tips = listing
            .lines()
            .filter_map(|line| line.strip_prefix(&refs)?.split_once(' '));
        Ok(tips
            .map(|(branch, commit)| (branch.to_owned(), commit.to_owned()))
            .collect())
    }

    /// The files of the commits up to `tip` and after `known`.
    pub fn files(&self, tip: &str, known: Option<&str>) -> Result<Vec<Sealed>> {
        let revisions = format!(
            "{tip}\n{}",
            known.map(|known| format!("^{known}\n")).unwrap_or_default()
        );
        let objects = self.run(
            &["rev-list", "--objects", "--ignore-missing", "--stdin"],
            revisions.as_bytes(),
        )?;
        let output = self.run(
            &["cat-file", "--batch=%(objecttype) %(objectsize) %(rest)"],
            &objects,
        )?;
        let (mut rest, mut files) = (&output[..], Vec::new());
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let header = String::from_utf8_lossy(&rest[..end]);
            let [kind, size, name] = header.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                anyhow::bail!("git lost an object: {header}")
            };
            let (bytes, after) = rest[end + 1..]
                .split_at_checked(size.parse::<usize>()? + 1)
                .context("git's output is cut off")?;
            files.extend((kind == "blob").then(|| Sealed {
                name: name.to_owned(),
                bytes: bytes[..bytes.len() - 1].to_vec(),
            }));
            rest = after;
        }
        Ok(files)
    }

    /// One commit on top of `parent` that holds only these files. It names no person and no time.
    pub fn commit(&self, parent: Option<&str>, files: &[Sealed]) -> Result<String> {
        let mut stream =
            b"commit refs/outgoing\nmark :1\ncommitter hooks-codex <> 0 +0000\ndata 0\n".to_vec();
        writeln!(
            stream,
            "{}deleteall",
            parent
                .map(|parent| format!("from {parent}\n"))
                .unwrap_or_default()
        )?;
        for Sealed { name, bytes } in files {
            writeln!(stream, "M 100644 inline {name}\ndata {}", bytes.len())?;
            stream.extend_from_slice(bytes);
        }
        stream.extend_from_slice(b"\nget-mark :1\n");
        Ok(String::from_utf8(
            self.run(&["fast-import", "--quiet", "--force", "--depth=0"], &stream)?,
        )?
        .trim()
        .to_owned())
    }

    /// Moves our branch, but only from where we left it.
    pub fn push(&self, branch: &str, commit: &str, expected: Option<&str>) -> Result<()> {
        let name = format!("refs/heads/{BRANCHES}{branch}");
        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        // On a remote that is a folder, a killed push of ours leaves its lock. Nobody else writes this branch.
        let folder = Path::new(self.url.trim_start_matches("file://"));
        if folder.is_absolute() {
            let _ = std::fs::remove_file(folder.join(format!("{name}.lock")));
        }
        self.run(
            &[
                "push",
                "--quiet",
                "--no-verify",
                &lease,
                "--",
                self.url,
                &format!("{commit}:{name}"),
            ],
            b"",
        )?;
        self.run(&["update-ref", &name, commit], b"").map(drop)
    }

    /// After a rewrite, also drops the old segments from the mirror.
    pub fn tidy(&self, rewritten: bool) -> Result<()> {
        self.run(
            &[
                "gc",
                "--quiet",
                if rewritten { "--prune=now" } else { "--auto" },
            ],
            b"",
        )
        .map(drop)
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        // Encrypted files do not compress.
        for setting in [
            "core.compression=0",
            "pack.window=0",
            "gc.autoDetach=false",
            "maintenance.auto=false",
            "safe.bareRepository=all",
        ] {
            command.args(["-c", setting]);
        }
        command
            .args(arguments)
            .env("GIT_DIR", mirror(&self.folder))
            .current_dir(&self.folder);
        // We look for words in what git says.
        command.env("LANGUAGE", "C").env("LC_ALL", "C");
        REPOSITORY_VARIABLES
            .iter()
            .for_each(|name| _ = command.env_remove(name));
        let scratch = || tempfile::tempfile_in(&self.folder);
        let (mut stdin, stdout, stderr) = (scratch()?, scratch()?, scratch()?);
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let status = if self.in_background {
            command.envs([
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_ASKPASS", "false"),
                ("GCM_INTERACTIVE", "never"),
            ]);
            command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
            Child::start_as_is(&mut command)?
                .wait(Instant::now() + BACKGROUND_WAIT)
                .with_context(|| format!("git {}", arguments[0]))?
        } else {
            command.status().context("cannot run git")?
        };
        let contents = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map(|_| bytes)
        };
        let complaint = text::one_line(&redact::redact(&String::from_utf8_lossy(&contents(
            stderr,
        )?)));
        if !status.success() {
            let error = anyhow!("git {} failed: {complaint}", arguments[0]);
            return Err(if complaint.contains("[remote rejected]") {
                error.context(Rejected)
            } else {
                error
            });
        }
        Ok(contents(stdout)?)
    }
}

impl Drop for Git<'_> {
    fn drop(&mut self) {
        let _ = files::remove(&self.folder.join("busy"));
    }
}
