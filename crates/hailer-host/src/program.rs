//! hailer's own program file, which an upgrade may replace while this process runs.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// The path at which hailer is installed. After an upgrade, it leads to the new program.
pub fn own() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux adds this to the path of a program that has been replaced.
    let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(replaced.map_or_else(|| path.clone(), |path| OsStr::from_bytes(path).into()))
}

/// Tells one program file from the next at that path; `None` while there is none.
pub fn edition() -> Option<(u64, i64)> {
    own().and_then(std::fs::metadata).ok().map(|file| (file.ino(), file.mtime()))
}
