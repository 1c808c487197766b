use std::path::Path;

use anyhow::Result;
use base::home::{Entry, Home};
use installer::{Site, uninstall};

use crate::out::Out;

/// Take the hooks out of Codex; memory stays
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex uninstall\n  hooks-codex uninstall --purge")]
pub struct Uninstall {
    /// Also delete all memory and settings, after asking
    #[arg(long)]
    purge: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Uninstall {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        uninstall::run(&Site::new(home)?)?
            .iter()
            .try_for_each(|note| out.say(note))?;
        if !self.purge {
            return out.say(format_args!(
                "Memory stays in {}; `hooks-codex uninstall --purge` deletes it.",
                home.data.display()
            ));
        }
        let top = |path: &Path| {
            Some(
                home.data
                    .join(path.strip_prefix(&home.data).ok()?.iter().next()?),
            )
        };
        let mut paths: Vec<_> = uninstall::purgeable(home)
            .into_iter()
            .map(|path| top(&path).unwrap_or(path))
            .collect();
        paths.dedup();
        paths.retain(|path| *path != home.path(Entry::Locks));
        if !paths.is_empty() && !self.yes {
            paths
                .iter()
                .try_for_each(|path| out.say(format_args!("  {}", path.display())))?;
            out.confirm("Delete these, and our files in these folders, for good?")?;
        }
        uninstall::purge(home)?;
        out.say(format_args!(
            "Deleted the memory in {}. Codex's own rollouts keep their copy.",
            home.data.display()
        ))
    }
}
