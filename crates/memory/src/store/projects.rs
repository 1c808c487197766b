//! Projects, and the repositories on this machine that belong to them.

use anyhow::{Context, Result, ensure};
use capture::project::Birth;
use rusqlite::Row;

use super::Store;
use super::error::DAMAGED;
use super::key::{PROJECT_LIMIT, SessionKey};

const PROJECTS: &str = "SELECT id, number, frames, words, derived FROM projects";

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: String,
    pub number: i64,
    /// Searchable frames, and their words in all.
    pub frames: i64,
    pub words: i64,
    /// The version of what is derived from its frames.
    pub derived: u32,
}

/// A repository as the hooks last saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownRepository {
    pub local: String,
    pub project: String,
    pub birth: Birth,
}

impl Store {
    pub fn project(&self, id: &str) -> Result<Option<ProjectRow>> {
        Ok(self
            .all(&format!("{PROJECTS} WHERE id = ?"), [id], project)?
            .pop())
    }

    pub fn projects(&self) -> Result<Vec<ProjectRow>> {
        self.all(PROJECTS, [], project)
    }

    pub fn project_of(&self, session: SessionKey) -> Result<ProjectRow> {
        let mut found = self.all(
            &format!("{PROJECTS} WHERE number = ?"),
            [session.project()],
            project,
        )?;
        found.pop().context(DAMAGED)
    }

    pub(crate) fn create_project(&self, id: &str, derived: u32) -> Result<ProjectRow> {
        let number = self
            .value("SELECT max(number) + 1 FROM projects", [])?
            .unwrap_or(0);
        ensure!(
            number < PROJECT_LIMIT,
            "the store holds {PROJECT_LIMIT} projects and can take no more"
        );
        self.run(
            "INSERT INTO projects VALUES (?, ?, 0, 0, ?)",
            (id, number, derived),
        )?;
        Ok(ProjectRow {
            id: id.to_owned(),
            number,
            frames: 0,
            words: 0,
            derived,
        })
    }

    /// A project that has no sessions left is deleted.
    pub(crate) fn save_project(&self, project: &ProjectRow) -> Result<()> {
        let values = (project.frames, project.words, project.derived, &project.id);
        self.run(
            "UPDATE projects SET frames = ?, words = ?, derived = ? WHERE id = ?",
            values,
        )?;
        let if_unused = "DELETE FROM projects WHERE id = ? AND NOT EXISTS (SELECT 1 FROM sessions WHERE project = number)";
        self.run(if_unused, [&project.id])
    }

    pub(crate) fn repository_at(&self, local: &str) -> Result<Option<KnownRepository>> {
        Ok(self
            .all(
                "SELECT * FROM repositories WHERE local = ?",
                [local],
                repository,
            )?
            .pop())
    }

    pub(crate) fn repositories(&self) -> Result<Vec<KnownRepository>> {
        self.all("SELECT * FROM repositories", [], repository)
    }

    /// Also renames the clone in the sessions that were captured at its `former` place.
    pub(crate) fn save_repository(
        &self,
        known: &KnownRepository,
        former: Option<&str>,
    ) -> Result<()> {
        if let Some(former) = former.filter(|former| *former != known.local) {
            self.run("DELETE FROM repositories WHERE local = ?", [former])?;
            self.run(
                "UPDATE sessions SET clone = ? WHERE clone = ?",
                [&known.local, former],
            )?;
        }
        let values = (
            &known.local,
            &known.project,
            known.birth.created,
            known.birth.described,
        );
        self.run("REPLACE INTO repositories VALUES (?, ?, ?, ?)", values)
    }
}

fn project(row: &Row) -> Result<ProjectRow> {
    Ok(ProjectRow {
        id: row.get(0)?,
        number: row.get(1)?,
        frames: row.get(2)?,
        words: row.get(3)?,
        derived: row.get(4)?,
    })
}

fn repository(row: &Row) -> Result<KnownRepository> {
    let birth = Birth {
        created: row.get(2)?,
        described: row.get(3)?,
    };
    Ok(KnownRepository {
        local: row.get(0)?,
        project: row.get(1)?,
        birth,
    })
}
