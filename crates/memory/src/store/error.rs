//! What SQLite's errors mean to the user.

use rusqlite::ErrorCode;

pub(crate) const DAMAGED: &str = "the store is damaged; run `hooks-codex repair`";

/// The store has another format than this program reads.
#[derive(Debug, PartialEq)]
pub enum OtherVersion {
    /// No repair may act on it.
    Newer,
    /// The next writer upgrades it.
    Older,
}

impl std::fmt::Display for OtherVersion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Newer => "a newer version of hooks-codex wrote the store; upgrade this one",
            Self::Older => "the store awaits an upgrade, which needs a disk that can be written",
        })
    }
}

pub fn awaits_upgrade(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&OtherVersion::Older)
}

/// Puts what happened and what to do in front of an error from SQLite.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    match code(&error) {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => error.context(DAMAGED),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            error.context("another program has locked the store")
        }
        Some(_) => error.context("cannot use the store"),
        None => error,
    }
}

/// Whether an error comes from the store, not from what was being put into it.
pub(crate) fn is_its_fault(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>() || error.downcast_ref() == Some(&DAMAGED)
}

/// Whether the file itself is at fault, and not a lock, the disk or its version.
pub(crate) fn is_damage(error: &anyhow::Error) -> bool {
    use ErrorCode::{
        CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, PermissionDenied, ReadOnly,
        SystemIoFailure,
    };
    let is_circumstance = matches!(
        code(error),
        Some(
            CannotOpen
                | DatabaseBusy
                | DatabaseLocked
                | DiskFull
                | PermissionDenied
                | ReadOnly
                | SystemIoFailure
        )
    );
    (is_its_fault(error) || error.is::<rusqlite::types::FromSqlError>()) && !is_circumstance
}

pub(super) fn is_unwritable(error: &anyhow::Error) -> bool {
    matches!(
        code(error),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
    )
}

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}
