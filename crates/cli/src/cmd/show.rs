use anyhow::{Result, ensure};
use base::home::Home;
use memory::frame::{Frame, is_saved_session};
use memory::store::Named;

use crate::here::Here;
use crate::out::{Out, RETIRED};

/// Print a frame (one prompt, reply, command or edit) or a whole session
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex show 3f9c2a71d04be856\n  hooks-codex show 01a2d732-21b3-7161-958c-53e0f509506f"
)]
pub struct Show {
    /// The id of a frame, a rule or a session, of any project; its start is enough
    id: String,
    /// Print JSON: the frame, or an array of the session's frames
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let store = Here::open(home)?.store;
        let id = store.whole_id(
            &self.id,
            &[Named::Session, Named::Frame, Named::Statement],
            None,
        )?;
        let frames = store.resolve(&id)?;
        ensure!(
            !frames.is_empty(),
            "no frame, rule or session has the id {}",
            self.id
        );
        match &frames[..] {
            [frame] if self.json && frame.session != id => {
                return out.json(&frame.with_summary());
            }
            _ if self.json => {
                return out.json(&frames.iter().map(Frame::with_summary).collect::<Vec<_>>());
            }
            [first, ..] if is_saved_session(&first.session) => {
                out.say(format_args!("Saved in {}", first.project))?
            }
            _ => out.say(format_args!(
                "Session {} of {}",
                frames[0].session, frames[0].project
            ))?,
        }
        for frame in frames {
            let exit = frame.details.exit_code.map(|code| format!("exit {code}"));
            let retired = store.holds_retired(&frame)?.then(|| RETIRED.to_owned());
            out.heading(&frame, &exit.or(retired).unwrap_or_default())?;
            out.quote(&frame.text)?;
        }
        Ok(())
    }
}
