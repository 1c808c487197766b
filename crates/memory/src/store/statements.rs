//! Rules and notes, and the rows that change them.

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::Store;
use super::error::DAMAGED;
use super::key::{FrameKey, SessionKey};
use crate::frame::{Frame, GLOBAL, Id, Kind};
use crate::rule::{About, Reason, Sort, Statement, scope};

const STATEMENTS: &str = "SELECT scope, sort, at, id, text, retired, about FROM statements";

impl Store {
    /// The latest rules or notes that stand in a scope, newest first.
    pub fn standing(&self, scope: Id, sort: Sort, limit: usize) -> Result<Vec<Statement>> {
        let sql = format!(
            "{STATEMENTS} WHERE scope = ? AND sort = ? AND retired IS NULL ORDER BY at DESC LIMIT ?"
        );
        self.all(
            &sql,
            (scope.0, sort as u8, limit.try_into().unwrap_or(-1i64)),
            |row| self.statement_in(row),
        )
    }

    /// The rules that stand, in every scope.
    pub(crate) fn all_standing_rules(&self) -> Result<Vec<Statement>> {
        let sql = format!("{STATEMENTS} WHERE sort = ? AND retired IS NULL");
        self.all(&sql, [Sort::Rule as u8], |row| self.statement_in(row))
    }

    /// All rows of a scope, oldest first.
    pub fn statements(&self, scope: Id) -> Result<Vec<Statement>> {
        let sql = format!("{STATEMENTS} WHERE scope = ? ORDER BY at, sort");
        self.all(&sql, [scope.0], |row| self.statement_in(row))
    }

    /// The rules or notes that were stated at one moment, as all of one frame's are.
    fn stated_at(&self, scope: Id, sort: Sort, at: i64) -> Result<Vec<Statement>> {
        let sql = format!("{STATEMENTS} WHERE scope = ? AND sort = ? AND at = ?");
        self.all(&sql, (scope.0, sort as u8, at), |row| {
            self.statement_in(row)
        })
    }

    /// The rules or notes whose words a frame holds.
    pub fn stated_in(&self, frame: &Frame, sort: Sort) -> Result<Vec<Statement>> {
        let mut rows = self.stated_at(scope(&frame.project), sort, frame.at)?;
        rows.extend(self.stated_at(scope(GLOBAL), sort, frame.at)?);
        rows.retain(|row| row.about.frame == frame.id);
        Ok(rows)
    }

    /// Whether a frame states a rule or a note that has been taken back since.
    pub fn holds_retired(&self, frame: &Frame) -> Result<bool> {
        let sort = match frame.kind {
            Kind::Rule | Kind::Prompt => Sort::Rule,
            Kind::Note => Sort::Note,
            _ => return Ok(false),
        };
        let was_taken_back = |row: &Statement| {
            row.retired
                .as_ref()
                .is_some_and(|end| end.reason != Reason::Restated)
        };
        Ok(self.stated_in(frame, sort)?.iter().any(was_taken_back))
    }

    /// The rules or notes of other scopes that a command has retired, and that have the same words.
    pub(crate) fn left_by_moving(&self, moved: &Statement) -> Result<Vec<Statement>> {
        let sql = format!(
            "{STATEMENTS} WHERE scope != ? AND sort = ? AND text = ? AND retired ->> 'reason' = 'by_command'"
        );
        self.all(
            &sql,
            (moved.scope.0, moved.sort as u8, &moved.text),
            |row| self.statement_in(row),
        )
    }

    /// A rule or a note, of any scope.
    pub fn statement(&self, id: Id) -> Result<Option<Statement>> {
        let sql = format!("{STATEMENTS} WHERE id = ? AND sort <= ?");
        Ok(self
            .all(&sql, (id.0, Sort::Note as u8), |row| self.statement_in(row))?
            .pop())
    }

    pub(crate) fn put_statement(&self, session: SessionKey, statement: &Statement) -> Result<()> {
        let Statement {
            scope,
            sort,
            at,
            id,
            text,
            about,
            ..
        } = statement;
        let row = params![
            scope.0,
            *sort as u8,
            at,
            id.0,
            session.0,
            text,
            serde_json::to_string(about)?
        ];
        self.run(
            "REPLACE INTO statements VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
            row,
        )
    }

    pub(crate) fn save_retirement(&self, statement: &Statement) -> Result<()> {
        let Statement {
            scope,
            sort,
            at,
            id,
            retired,
            ..
        } = statement;
        let retired = retired.as_ref().map(serde_json::to_string).transpose()?;
        let sql =
            "UPDATE statements SET retired = ? WHERE scope = ? AND sort = ? AND at = ? AND id = ?";
        self.run(sql, (retired, scope.0, *sort as u8, at, id.0))
    }

    /// Deletes what was derived from a session in a scope. False if there was nothing.
    pub(crate) fn delete_statements(&self, scope: Id, sessions: &[SessionKey]) -> Result<bool> {
        let keys: Vec<_> = sessions.iter().map(|session| session.0).collect();
        let sql = "DELETE FROM statements WHERE scope = ? AND session IN (SELECT value FROM json_each(?))";
        self.run(sql, (scope.0, serde_json::to_string(&keys)?))?;
        Ok(self.db.changes() > 0)
    }

    /// Takes the first release's rules out of its table, each with the key of its frame.
    pub(crate) fn take_first_release_rules(&self) -> Result<Vec<(FrameKey, String)>> {
        let sql = "SELECT frame, text FROM highlights WHERE is_rule AND text != '' ORDER BY frame";
        let rules = self.all(sql, [], |row| Ok((FrameKey(row.get(0)?), row.get(1)?)))?;
        self.run("DROP TABLE highlights", [])?;
        Ok(rules)
    }

    fn statement_in(&self, row: &Row) -> Result<Statement> {
        let mut text = row.get(4)?;
        let mut about: About = serde_json::from_str(row.get_ref(6)?.as_str()?).context(DAMAGED)?;
        for text in about.occasion.iter_mut().chain([&mut text]) {
            self.masks.mask(text);
        }
        let retired = row.get_ref(5)?.as_str_or_null()?.map(serde_json::from_str);
        Ok(Statement {
            scope: Id(row.get(0)?),
            sort: *Sort::ALL
                .get(usize::from(row.get::<_, u8>(1)?))
                .context(DAMAGED)?,
            at: row.get(2)?,
            id: Id(row.get(3)?),
            text,
            retired: retired.transpose().context(DAMAGED)?,
            about,
        })
    }
}
