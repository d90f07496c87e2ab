//! What can go wrong with the store, and what to do about each.

use hailer_core::{ErrorCode, Refusal};
use rusqlite::ErrorCode as Sqlite;

/// The next step with a damaged store.
pub const REPAIR: &str = "run `hailer repair`, which keeps the damaged file and saves what it can";

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store has format {found}, and this hailer knows only up to {known}")]
    Newer { found: usize, known: usize },
    #[error("the store was moved or deleted while it was open")]
    Moved,
    #[error("the store is in the middle of a repair")]
    MidRepair,
    #[error("the store is damaged (row {row} of its {table} cannot be read)")]
    Unreadable { table: &'static str, row: i64 },
    #[error("a file of the store cannot be changed ({0})")]
    File(#[from] std::io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let own = |code, hint| Refusal::new(code, error.to_string()).hint(hint);
        let sqlite = match &error {
            StoreError::Sqlite(sqlite) => sqlite,
            StoreError::Newer { .. } => {
                return own(
                    ErrorCode::StoreNewer,
                    "a newer hailer wrote it; update this one, or restart it if you just have",
                );
            }
            StoreError::Moved => return own(ErrorCode::StoreMoved, "try again"),
            StoreError::MidRepair | StoreError::Unreadable { .. } => {
                return own(ErrorCode::StoreDamaged, REPAIR);
            }
            StoreError::File(_) => {
                return own(ErrorCode::StoreFailed, "check the space and permissions there");
            }
        };
        let (code, what, hint) = match sqlite.sqlite_error_code() {
            Some(Sqlite::DatabaseBusy | Sqlite::DatabaseLocked) => (
                ErrorCode::StoreLocked,
                "is locked by another process",
                "try again; if it lasts, close whatever has the store open (`hailer doctor` gives its path)",
            ),
            Some(Sqlite::ReadOnly | Sqlite::CannotOpen | Sqlite::PermissionDenied) => (
                ErrorCode::StoreReadOnly,
                "cannot be written",
                "check the permissions of hailer's home; in a sandbox, run `hailer setup` outside it and restart the client",
            ),
            Some(Sqlite::DiskFull | Sqlite::SystemIoFailure) => (
                ErrorCode::StoreFull,
                "is on a full or failing disk",
                "free some space and try again",
            ),
            Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase) => {
                (ErrorCode::StoreDamaged, "is damaged", REPAIR)
            }
            _ => (ErrorCode::StoreFailed, "failed", "run `hailer doctor`"),
        };
        Refusal::new(code, format!("the store {what} ({sqlite})")).hint(hint)
    }
}
