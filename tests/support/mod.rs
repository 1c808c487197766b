//! A private home, and sessions played through the real hook executables.

#[cfg(unix)]
pub mod browser;
mod session;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use ::capture::inbox;
use base::files;
use base::home::Home;
pub use codex::event::Event;
pub use serde_json::{Value, json};
use tempfile::TempDir;

/// Long enough for any loaded machine. No test asserts on speed.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Lab {
    pub root: PathBuf,
    pub home: Home,
    pub codex_home: PathBuf,
    /// A repository whose remote is `example.com/acme/api`.
    pub project: PathBuf,
    /// Where the executables are.
    pub bin: PathBuf,
    _folder: TempDir,
}

impl Lab {
    pub fn new() -> Self {
        Self::inside(&std::env::temp_dir())
    }

    pub fn inside(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = base::paths::resolved(folder.path());
        let bin = Path::new(env!("CARGO_BIN_EXE_hooks-codex"))
            .parent()
            .unwrap()
            .to_owned();
        let (home, codex_home) = (
            Home::at(&root.join("data")),
            root.join("home").join(".codex"),
        );
        let mut lab = Self {
            home,
            codex_home,
            project: PathBuf::new(),
            bin,
            root,
            _folder: folder,
        };
        fs::create_dir_all(&lab.codex_home).unwrap();
        fs::create_dir_all(lab.root.join("path")).unwrap();
        // Only these are on the lab's PATH, wherever this machine has Codex or hive-mind.
        #[cfg(unix)]
        {
            fs::create_dir(lab.root.join("tools")).unwrap();
            let tools = "sh bash cat cp dirname git grep head mkdir mount printenv rmdir sed sleep touch unshare yes"
                .split(' ');
            for tool in tools.filter_map(|name| which::which(name).ok()) {
                std::os::unix::fs::symlink(
                    &tool,
                    lab.root.join("tools").join(tool.file_name().unwrap()),
                )
                .unwrap();
            }
        }
        lab.configure("");
        lab.project = lab.repository("acme/api", Some("https://example.com/acme/api.git"));
        lab
    }

    /// Writes config.toml, with a deadline that a debug build on a busy machine meets.
    pub fn configure(&self, settings: &str) {
        files::replace(
            &self.home.config,
            format!("deadline_ms = 30000\n{settings}\n").as_bytes(),
        )
        .unwrap();
    }

    /// The files of a repository that we read, without needing git.
    pub fn repository(&self, path: &str, remote: Option<&str>) -> PathBuf {
        let root = self.root.join(path);
        write(&root.join(".git/HEAD"), "ref: refs/heads/main\n");
        write(
            &root.join(".git/config"),
            &remote
                .map(|url| format!("[remote \"origin\"]\n\turl = {url}\n"))
                .unwrap_or_default(),
        );
        root
    }

    pub fn git(&self, folder: &Path, arguments: &[&str]) -> String {
        let mut git = self.command(&which::which("git").unwrap());
        git.env("PATH", std::env::var_os("PATH").unwrap());
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]);
        succeeded(git.args(arguments).current_dir(folder).output().unwrap())
    }

    /// A program that sees only this lab's home, and no Codex unless a test puts one in `path`.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let system = if cfg!(windows) {
            PathBuf::from(r"C:\Windows\System32")
        } else {
            self.root.join("tools")
        };
        let path = std::env::join_paths([self.root.join("path"), system]).unwrap();
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.eq_ignore_ascii_case("SystemRoot")));
        command
            .env("PATH", path)
            .env("TZ", "UTC")
            .env("HOME", self.root.join("home"))
            .env("CODEX_HOME", &self.codex_home);
        command
            .env("HOOKS_CODEX_HOME", &self.home.data)
            .envs(["TMPDIR", "TMP"].map(|name| (name, std::env::temp_dir())));
        command.current_dir(if self.project.exists() {
            &self.project
        } else {
            &self.root
        });
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.bin.join(base::home::cli_file_name()));
        command.args(arguments);
        command
    }

    /// The stdout of a command that must succeed.
    pub fn run(&self, arguments: &[&str]) -> String {
        self.run_in(&self.project, arguments)
    }

    pub fn run_in(&self, folder: &Path, arguments: &[&str]) -> String {
        succeeded(feed(self.cli(arguments).current_dir(folder), b""))
    }

    /// What a command that must succeed says to the person, apart from its data.
    pub fn remarks(&self, arguments: &[&str]) -> String {
        let output = feed(&mut self.cli(arguments), b"");
        assert!(output.status.success(), "{output:?}");
        text(&output.stderr)
    }

    /// The id of the first frame that a command prints as JSON.
    pub fn first_id(&self, arguments: &[&str]) -> String {
        self.json(arguments)[0]["id"].as_str().unwrap().to_owned()
    }

    /// All the output of a command that must fail.
    pub fn refused(&self, arguments: &[&str]) -> String {
        let output = feed(&mut self.cli(arguments), b"");
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        text(&[output.stdout, output.stderr].concat())
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[&arguments[..1], &["--json"], &arguments[1..]].concat()))
            .unwrap()
    }

    /// The texts of the frames that a command prints as JSON.
    pub fn found(&self, arguments: &[&str]) -> Vec<String> {
        texts(self.json(arguments).as_array().unwrap())
    }

    /// The frames of every project.
    pub fn frames(&self) -> Vec<Value> {
        self.run(&["export", "--all-projects"])
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            // Forgets and pauses have no text.
            .filter(|frame| frame["text"] != "")
            .collect()
    }

    pub fn texts(&self) -> Vec<String> {
        texts(&self.frames())
    }

    pub fn hook_command(&self, event: Event) -> Command {
        self.command(&event.program_in(&self.bin))
    }

    /// Runs a hook, and holds it to the contract.
    pub fn hook(&self, event: Event, stdin: impl AsRef<[u8]>) -> Told {
        Told::checked(event, feed(&mut self.hook_command(event), stdin.as_ref()))
    }

    /// Copies the executables into a folder of the lab, and uses them from then on.
    pub fn relocate(&mut self, folder: &str) {
        let new = self.root.join(folder);
        fs::create_dir_all(&new).unwrap();
        for program in Event::MAIN
            .map(|event| event.program_in(&self.bin))
            .into_iter()
            .chain([self.bin.join(base::home::cli_file_name())])
        {
            copy_program(&program, &new.join(program.file_name().unwrap()));
        }
        self.bin = new;
    }

    /// Waits until ingest has emptied the inbox and let go of the store.
    pub fn settle(&self) {
        eventually("the inbox empties", || {
            inbox::pending(&self.home).unwrap().is_empty()
        });
        files::lock(&inbox::writer_lock(&self.home), PATIENCE)
            .unwrap()
            .unwrap();
    }

    /// Our files that hold `needle`, in any letter case.
    pub fn files_holding(&self, needle: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| {
            fs::read(path)
                .is_ok_and(|bytes| text(&bytes).to_lowercase().contains(&needle.to_lowercase()))
        };
        tree(&self.home.data).into_iter().filter(holds).collect()
    }

    pub fn join_sync(&self, remote: &Path, key: &Path, options: &[&str]) {
        let [remote, key] = [remote, key].map(|path| path.to_str().unwrap());
        self.run(&[&["sync", "setup", remote, "--key-file", key], options].concat());
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(&self.home.store_files()[0]).unwrap()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // A detached ingest that starts after the folder is gone would create it again.
        let deadline = Instant::now() + Duration::from_millis(300);
        while inbox::pending(&self.home).is_ok_and(|pending| !pending.is_empty())
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// What a hook said.
#[derive(Debug, Default)]
pub struct Told {
    pub context: String,
    pub notice: String,
    pub stderr: String,
}

impl Told {
    /// Exit 0, and stdout that is empty or exactly what Codex accepts for the event.
    pub fn checked(event: Event, output: Output) -> Self {
        assert_eq!(output.status.code(), Some(0), "{event:?}: {output:?}");
        let mut told = Self {
            stderr: text(&output.stderr),
            ..Self::default()
        };
        if output.stdout.is_empty() {
            return told;
        }
        let mut printed: serde_json::Map<_, _> = serde_json::from_slice(&output.stdout).unwrap();
        if let Some(specific) = printed.remove("hookSpecificOutput") {
            told.context = specific["additionalContext"].as_str().unwrap().to_owned();
            assert_eq!(
                specific,
                json!({"hookEventName": event.name(), "additionalContext": told.context})
            );
            assert!(!told.context.is_empty() && event.takes_context());
        }
        told.notice = printed
            .remove("systemMessage")
            .map(|notice| notice.as_str().unwrap().to_owned())
            .unwrap_or_default();
        assert!(printed.is_empty(), "{printed:?}");
        told
    }
}

pub fn feed(command: &mut Command, stdin: &[u8]) -> Output {
    let owned = std::mem::replace(command, Command::new(""));
    assert_cmd::Command::from_std(owned)
        .write_stdin(stdin)
        .timeout(PATIENCE)
        .output()
        .unwrap()
}

pub fn succeeded(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}\n{}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
    text(&output.stdout)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn texts(frames: &[Value]) -> Vec<String> {
    frames
        .iter()
        .map(|frame| frame["text"].as_str().unwrap().to_owned())
        .collect()
}

pub fn write(path: &Path, contents: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// Through `cp` on Unix: a file that one of our threads has open for writing cannot be run while
/// another thread's child still holds the descriptor.
fn copy_program(from: &Path, to: &Path) {
    if cfg!(unix) {
        succeeded(Command::new("cp").args([from, to]).output().unwrap());
    } else {
        fs::copy(from, to).unwrap();
    }
}

#[cfg(unix)]
pub fn script(path: &Path, body: &str) {
    let source = path.with_extension("source");
    write(&source, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&source, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    files::remove(path).unwrap();
    copy_program(&source, path);
    fs::remove_file(source).unwrap();
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

/// Every file below a folder.
pub fn tree(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
}
