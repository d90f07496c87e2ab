//! Finding programs: those on the `PATH`, and hailer's own, which an upgrade may replace while this process runs.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::fs::{Access, access};

/// The folders of the `PATH`. A relative one would mean another place to each process, and is left out.
pub fn path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The whole path of a program, given its name on the `PATH` or a path.
pub fn find(name: &str) -> Option<PathBuf> {
    find_in(name, path())
}

/// The same, with these folders for the `PATH`.
pub fn find_in(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let runs = |file: &PathBuf| file.is_file() && access(file, Access::EXEC_OK).is_ok();
    if name.contains('/') {
        return std::path::absolute(name).ok().filter(runs);
    }
    folders.into_iter().filter(|it| it.is_absolute()).map(|folder| folder.join(name)).find(runs)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_run_hides_no_program() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("sh"), "").unwrap();
        assert_eq!(find_in("sh", [folder.path().into(), "/bin".into()]), Some("/bin/sh".into()));
    }
}
