use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base::home::Home;
use base::settings::{Remote, Settings};
use base::text::count;
use capture::health;
use installer::toml_file;
use toml_edit::{ArrayOfTables, Table, value};

use crate::here::{self, Here};
use crate::out::{self, Out};

/// Push and pull memory through the git remotes that were set up
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex sync setup git@example.com:me/memory.git --key-file ~/memory.key\n  hooks-codex sync"
)]
pub struct Sync {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print what moved as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Join a remote
    Setup {
        /// Any git URL; best an empty repository of its own
        url: String,
        /// The age key that all machines share; created if absent
        #[arg(long, value_name = "FILE")]
        key_file: PathBuf,
        /// Share only this project, as a team does
        #[arg(long)]
        project: bool,
        /// Who you are on a team's remote; the same on all your machines [default: git's user.email]
        #[arg(long, requires = "project")]
        author: Option<String>,
    },
    /// Leave a remote; memory stays here, and what was sent stays there
    Off {
        /// Which one [default: this project's, else your own]
        url: Option<String>,
    },
}

impl Sync {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let settings = Settings::load(home)?;
        match self.action {
            Some(Action::Setup {
                url,
                key_file,
                project,
                author,
            }) => {
                let place = here::project()?;
                ensure!(
                    !project || place.id != place.local,
                    "this project has no git remote, so other machines cannot tell that it is theirs"
                );
                let remote = Remote {
                    url: absolute(url),
                    key_file: base::paths::absolute(&key_file)?,
                    project: project.then_some(place.id),
                };
                return setup(home, &settings, remote, author, out);
            }
            Some(Action::Off { url }) => return leave(home, &settings, url, out),
            None => ensure!(
                !settings.sync.remote.is_empty(),
                "no remote is set up; run `hooks-codex sync setup`"
            ),
        }
        drop(Here::open(home)?);
        // One remote's outage does not keep the others from their turn.
        let (done, failed): (Vec<_>, Vec<_>) = settings
            .sync
            .remote
            .iter()
            .map(|remote| sync::run(home, &settings, remote, false))
            .partition(Result::is_ok);
        let done: Vec<_> = done.into_iter().flatten().collect();
        if self.json {
            out.json(&done)?;
        }
        for moved in done.iter().filter(|_| !self.json) {
            let (frames, forgets) = (
                |number| count(number, "frame"),
                |number| count(number, "forget"),
            );
            let received = format!(
                "received {} and {}",
                frames(moved.frames_received),
                forgets(moved.forgets_received)
            );
            let sent = format!(
                "sent {} and {}",
                frames(moved.frames_sent),
                forgets(moved.forgets_sent)
            );
            let rewritten = (moved.segments_rewritten > 0)
                .then(|| format!(", rewrote {}", count(moved.segments_rewritten, "segment")));
            out.say(format_args!(
                "{}: {received}, {sent}{}",
                moved.remote,
                rewritten.unwrap_or_default()
            ))?;
        }
        for branch in done.iter().flat_map(|moved| &moved.rewrite_refused) {
            out::remark(&format!(
                "The remote refuses force pushes, so branch {branch} still holds the forgotten \
                 text, encrypted. No machine will read it again. To remove it, allow force \
                 pushes to that branch and sync."
            ));
        }
        for (branch, machine) in done.iter().flat_map(|moved| &moved.still_held) {
            out::remark(&format!(
                "Branch {branch} holds forgotten text until {machine:?} syncs. If that machine is gone, or its data folder was restored since, delete the branch."
            ));
        }
        failed
            .into_iter()
            .try_for_each(|failure| failure.map(drop))?;
        health::clear(home, sync::PART);
        Ok(())
    }
}

/// Git runs in another folder, so a path on this machine is made absolute.
fn absolute(url: String) -> String {
    base::paths::absolute(url.as_ref())
        .ok()
        .filter(|path| path.exists())
        .map_or(url, |path| path.display().to_string())
}

fn setup(
    home: &Home,
    settings: &Settings,
    remote: Remote,
    author: Option<String>,
    out: &mut Out,
) -> Result<()> {
    let only_this = remote.project.is_some();
    let created_key = sync::join(home, settings, &remote)?;
    let author = author
        .or(settings.sync.author.clone())
        .or_else(sync::user_email)
        .unwrap_or_else(|| format!("author-{}", base::time::now()));
    let others = settings.sync.remote.iter().filter(|other| {
        other.url != remote.url
            || (only_this && other.project.is_some() && other.project != remote.project)
    });
    save(home, others.chain([&remote]), only_this.then_some(&author))?;
    let (key, scope) = (
        remote.key_file.display(),
        remote
            .project
            .as_deref()
            .unwrap_or("every project that has a remote, and the global rules"),
    );
    out.say(format_args!("Joined {} for {scope}.", sync::shown(&remote)))?;
    if created_key {
        out.say(format_args!(
            "Created the key {key}. Copy it to the next machine by a private way, such as scp or a password manager,"
        ))?;
        out.say(
            "and run the same setup there. Never commit it. Without it the remote cannot be read.",
        )?;
    }
    if only_this {
        out.say(format_args!(
            "Your frames carry the author {author:?}. Give your other machines the same --author before they sync."
        ))?;
    }
    out.say("Run `hooks-codex sync` to push and pull.")
}

fn leave(home: &Home, settings: &Settings, url: Option<String>, out: &mut Out) -> Result<()> {
    let (remotes, project) = (&settings.sync.remote, here::project()?.id);
    let find = |wanted: &dyn Fn(&Remote) -> bool| remotes.iter().find(|remote| wanted(remote));
    let left = match url.map(absolute) {
        Some(url) => find(&|remote| remote.url == url),
        None => find(&|remote| remote.project.as_ref() == Some(&project))
            .or(find(&|remote| remote.project.is_none())),
    };
    let left = left.context("no such remote is set up; `hooks-codex status` lists them")?;
    save(
        home,
        remotes.iter().filter(|remote| !std::ptr::eq(*remote, left)),
        None,
    )?;
    sync::leave(home, left)?;
    health::clear(home, sync::PART);
    out.say(format_args!(
        "Left {}. Memory stays here, and what was sent stays there.",
        sync::shown(left)
    ))
}

fn save<'a>(
    home: &Home,
    remotes: impl Iterator<Item = &'a Remote>,
    author: Option<&String>,
) -> Result<()> {
    let table = |remote: &Remote| {
        let fields = [
            ("url", Some(remote.url.clone())),
            ("key_file", Some(remote.key_file.display().to_string())),
            ("project", remote.project.clone()),
        ];
        Table::from_iter(
            fields
                .into_iter()
                .filter_map(|(key, text)| Some((key, value(text?)))),
        )
    };
    let remotes = ArrayOfTables::from_iter(remotes.map(table));
    let edit = |config: &mut toml_edit::DocumentMut| {
        let sync = toml_file::table(config.as_table_mut(), &["sync"])?;
        author.map(|author| sync.insert("author", value(author)));
        sync.insert("remote", remotes.into());
        Ok(())
    };
    toml_file::edit(&home.config, edit).map(drop)
}
