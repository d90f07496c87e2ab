//! What can go wrong with the store, and what to do about each.

use hailer_core::Refusal;
use rusqlite::ErrorCode;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store has format {found}, and this hailer knows only up to {known}")]
    Newer { found: usize, known: usize },
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let StoreError::Sqlite(sqlite) = &error else {
            return Refusal::new("store_newer", error.to_string())
                .hint("a newer hailer wrote it; update this one");
        };
        let (code, what, hint) = match sqlite.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => (
                "store_locked",
                "is locked by another process",
                "try again; if it lasts, close whatever has the store open (`hailer doctor` gives its path)",
            ),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => (
                "store_read_only",
                "cannot be written",
                "check the permissions of hailer's home; in a sandbox, run `hailer setup` outside it and restart the client",
            ),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                ("store_full", "is on a full or failing disk", "free some space and try again")
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                ("store_damaged", "is damaged", "`hailer doctor` says how to set it aside")
            }
            _ => ("store_failed", "failed", "run `hailer doctor`"),
        };
        Refusal::new(code, format!("the store {what} ({sqlite})")).hint(hint)
    }
}
