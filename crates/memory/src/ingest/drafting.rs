//! Puts a rollout's entry through the gate, and makes the draft of a frame from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::home::Home;
use base::paths::normalised;
use base::settings::Lifecycle;
use base::text;
use capture::echoes::SessionSecrets;
use capture::extension::{self, Call};
use capture::gate::{Gate, Refusal};
use capture::project::Project;
use capture::tool::{self, Outcome, errors, purpose};
use codex::rollout::{Command, Entry, Header, Item, Role};
use codex::wrappers::{self, Writer as Author};
use serde_json::{Value, json};

use crate::frame::{Frame, Id, Kind, Source, Speaker};

pub const COMMAND_BYTES: usize = 400;

/// A frame on its way into the store.
pub struct Draft {
    pub frame: Frame,
    pub source: Source,
    /// The text before the gate, and the id of its tool call. The first release made its ids from them.
    pub raw: String,
    pub call: Option<String>,
    /// The first release has read this, and would have stored it.
    pub was_read_before: bool,
}

impl Draft {
    pub fn new(frame: Frame, raw: String, source: Source) -> Self {
        Self {
            frame,
            source,
            raw,
            call: None,
            was_read_before: false,
        }
    }
}

/// What observers learn from the rollout alone. The rest comes with frames and hooks.
pub struct Observation {
    pub event: Lifecycle,
    pub session: String,
    pub project: String,
    pub fields: Value,
}

pub struct Drafter {
    home: Home,
    gate: Arc<Gate>,
    session: String,
    role: Role,
    pub secrets: SessionSecrets,
    /// The folder of the turn at hand, and its project.
    pub cwd: PathBuf,
    pub project: Project,
}

impl Drafter {
    pub fn new(home: &Home, gate: &Arc<Gate>, header: &Header, secrets: SessionSecrets) -> Self {
        Self {
            home: home.clone(),
            gate: gate.clone(),
            session: header.session.clone(),
            role: header.role,
            secrets,
            cwd: PathBuf::new(),
            project: Project::default(),
        }
    }

    /// Why an entry stays out of memory, if it does.
    pub fn refusal(&mut self, entry: &Entry) -> Option<Refusal> {
        let is_excluded = match &entry.item {
            Item::Command(command) => self
                .gate
                .excludes_command(&command.line, &self.workdir(command)),
            Item::Edit { files } => files
                .iter()
                .all(|file| self.gate.excludes(&normalised(&self.cwd.join(file)))),
            _ => false,
        };
        let refusal = self.gate.refusal(entry.at, &self.cwd, &self.project);
        // A secret that was typed during a pause can be repeated after it.
        if let (Some(Refusal::Paused), Item::Prompt(prompt, _)) = (refusal, &entry.item) {
            self.secrets.notice(prompt);
        }
        refusal.or(is_excluded.then_some(Refusal::Excluded))
    }

    pub fn draft(&mut self, entry: Entry, branch: Option<String>, source: Source) -> Option<Draft> {
        let mut author = None;
        let mut folder = self.cwd.clone();
        let mut exit_code = None;
        let (kind, text, raw) = match entry.item {
            Item::Edit { files } => {
                let files = self.files(&files);
                (Kind::Edit, files.clone(), files)
            }
            Item::Command(command) => {
                let (kind, text, code) = self.command(&command)?;
                folder = self.command_folder(&command);
                exit_code = code;
                (kind, text, command.line)
            }
            // Of a subagent only the work counts: Codex wrote its prompts, and its parent reports for it.
            _ if self.role == Role::Subagent => return None,
            Item::Prompt(prompt, writer) => {
                author = Some(writer);
                (Kind::Prompt, self.clean(wrappers::typed(&prompt)), prompt)
            }
            Item::Goal(goal, writer) => {
                author = Some(writer);
                (Kind::Goal, self.clean(&goal), goal)
            }
            Item::Answer { question, answer } => {
                author = (self.role == Role::Scripted).then_some(Author::Script);
                let both = format!(
                    "{}\n{}",
                    text::one_line(&question),
                    answer.replace("user_note: ", "")
                );
                (Kind::Answer, self.clean(&both), both)
            }
            Item::Reply(reply) => (
                Kind::Reply,
                self.clean(&wrappers::without_directives(&reply)),
                reply,
            ),
            Item::Plan(plan) => (Kind::Plan, self.clean(&plan), plan),
            Item::Review(findings) => (Kind::Review, self.clean(&findings), findings),
            Item::Interrupted => (
                Kind::Interruption,
                "The turn was interrupted.".to_owned(),
                String::new(),
            ),
            Item::Failed(error) => {
                let text = format!("The turn failed: {}", text::clip(&self.clean(&error), 200));
                (Kind::Interruption, text, error)
            }
            Item::Tool { .. }
            | Item::Subagent(_)
            | Item::Reverted { .. }
            | Item::Compacted
            | Item::Completed => return None,
        };
        let id = Id::in_turn(&self.session, &entry.turn, &entry.slot);
        let mut frame = Frame::new(id, &self.project.id, &self.session, kind, entry.at, text);
        place(&mut frame, &self.project, &folder, branch);
        frame.details.turn = Some(entry.turn);
        frame.details.exit_code = exit_code;
        frame.details.aside = self.role == Role::SideChat;
        if let Some(author) = author {
            frame.set_speaker(speaker(author));
        }
        let is_call = matches!(kind, Kind::Edit | Kind::Command | Kind::Failure);
        Some(Draft {
            call: is_call.then_some(entry.slot),
            ..Draft::new(frame, raw, source)
        })
    }

    /// The kind, text and exit code of a command's frame.
    fn command(&mut self, command: &Command) -> Option<(Kind, String, Option<i64>)> {
        // The model may repeat a secret that it has read from a file.
        self.secrets.notice(&command.output);
        if purpose::only_looks(&command.line) || command.was_stopped() {
            return None;
        }
        // A line end separates commands, and on one line a semicolon must do that.
        let cleaned = self.clean(&command.line).replace("\\\n", " ");
        let is_list = !cleaned.contains(['"', '\'', '<', '#']);
        let joined = if is_list {
            cleaned.replace('\n', "; ")
        } else {
            cleaned
        };
        let line = text::clip(&text::one_line(&joined), COMMAND_BYTES);
        Some(match tool::outcome(command) {
            Outcome::Passed => (Kind::Command, line, Some(0)),
            Outcome::Unknown => (Kind::Command, line, None),
            Outcome::Failed => {
                let output = self.reduced_output(&line, command);
                let lines = [vec![line], errors::telling_lines(&output)].concat();
                (Kind::Failure, lines.join("\n"), command.exit_code)
            }
        })
    }

    /// A command's output after the gate and the `tool_result` extensions. A broken one changes nothing.
    fn reduced_output(&mut self, line: &str, command: &Command) -> String {
        let mut output = self.clean(&command.output);
        for extension in self.gate.clone().settings.extensions(Lifecycle::ToolResult) {
            let fields = json!({"tool": "shell", "command": line, "exit_code": command.exit_code, "text": output});
            let message = extension::message(
                Lifecycle::ToolResult,
                &self.session,
                &self.project.id,
                fields,
            );
            let answer = Call::start(extension, &self.home, &message, None).answer(&self.home);
            if let Some(reduced) = answer.ok().and_then(|answer| answer.text) {
                output = self.clean(&reduced);
            }
        }
        output
    }

    pub fn observation(&mut self, entry: &Entry) -> Option<Observation> {
        if self.gate.settings.extension.is_empty() {
            return None;
        }
        let (event, fields) = match &entry.item {
            Item::Command(command) => {
                let line = self.clean(&command.line);
                let output = self.clean(&command.output);
                let success = command.exit_code == Some(0);
                (
                    Lifecycle::AfterToolCall,
                    json!({"tool": "shell", "success": success, "command": line, "exit_code": command.exit_code, "output": output}),
                )
            }
            Item::Edit { files } => {
                let files = self.files(files);
                let files: Vec<_> = files.lines().collect();
                (
                    Lifecycle::AfterToolCall,
                    json!({"tool": "apply_patch", "success": true, "files": files}),
                )
            }
            Item::Tool { name, failed } => (
                Lifecycle::AfterToolCall,
                json!({"tool": name, "success": !failed}),
            ),
            _ if self.role == Role::Subagent => return None,
            Item::Compacted => (Lifecycle::AfterCompaction, json!({"compacted_count": -1})),
            Item::Interrupted => (
                Lifecycle::AgentEnd,
                json!({"outcome": "interrupted", "success": false}),
            ),
            Item::Failed(error) => (
                Lifecycle::AgentEnd,
                json!({"outcome": "error", "success": false, "error": self.clean(error)}),
            ),
            _ => return None,
        };
        Some(Observation {
            event,
            session: self.session.clone(),
            project: self.project.id.clone(),
            fields,
        })
    }

    fn workdir(&self, command: &Command) -> PathBuf {
        normalised(
            &self
                .cwd
                .join(command.folder.as_deref().unwrap_or("".as_ref())),
        )
    }

    /// Where a command did its work, also after a leading `cd`.
    fn command_folder(&self, command: &Command) -> PathBuf {
        let workdir = self.workdir(command);
        match purpose::changed_folder(&command.line) {
            Some(folder) if !folder.contains(['$', '~']) => {
                normalised(&workdir.join(self.gate.clean(&folder)))
            }
            _ => workdir,
        }
    }

    /// One a line, relative to the project.
    fn files(&mut self, files: &[String]) -> String {
        let mut lines = Vec::new();
        for file in files {
            let path = normalised(&self.cwd.join(file));
            if !self.gate.excludes(&path) {
                let relative = path
                    .strip_prefix(&self.project.root)
                    .or(path.strip_prefix(&self.cwd));
                lines.push(text::one_line(&relative.unwrap_or(&path).to_string_lossy()));
            }
        }
        self.clean(&lines.join("\n"))
    }

    fn clean(&mut self, raw: &str) -> String {
        self.gate.clean_in(&mut self.secrets, raw)
    }
}

/// Notes where a frame was said or done.
pub fn place(frame: &mut Frame, project: &Project, folder: &Path, branch: Option<String>) {
    let names_worktree = branch.is_none()
        || matches!(
            frame.kind,
            Kind::Prompt | Kind::Goal | Kind::Rule | Kind::Note
        );
    let has_root = !project.root.as_os_str().is_empty();
    frame.details.worktree =
        (names_worktree && has_root).then(|| project.root.to_string_lossy().into_owned());
    frame.details.folder = project.folder_of(folder);
    frame.details.branch = branch;
}

pub fn speaker(author: Author) -> Speaker {
    match author {
        Author::Person => Speaker::Person,
        Author::Script => Speaker::Script,
        Author::Model => Speaker::Model,
    }
}
