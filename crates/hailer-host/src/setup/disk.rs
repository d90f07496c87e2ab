//! Reads and replaces a file that belongs to the user, keeping its links, mode and owner.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::SetupError;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// A file's text, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, SetupError> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(SetupError::io("read", path)(error)),
    };
    let not_utf8 = |before: &[u8]| SetupError::NotUtf8 {
        path: path.to_owned(),
        line: before.split(|&byte| byte == b'\n').count(),
    };
    match std::str::from_utf8(&bytes) {
        Err(error) => Err(not_utf8(&bytes[..error.valid_up_to()])),
        // UTF-16 with no byte order mark is valid UTF-8, but for its zeros.
        Ok(text) => match text.find('\0') {
            Some(zero) => Err(not_utf8(&bytes[..zero])),
            None => Ok(Some(text.to_owned())),
        },
    }
}

/// Where a write to `path` lands. Unlike `canonicalize`, it follows links that dangle.
pub(super) fn target(path: &Path) -> Result<PathBuf, SetupError> {
    let mut current = path.to_owned();
    for _ in 0..MAX_LINKS {
        // A link to a folder that exists needs no help: the OS follows it.
        let link = current
            .ancestors()
            .find(|part| part.is_symlink() && (*part == current || !part.exists()));
        let Some(link) = link else { return Ok(current) };
        let points_to = fs::read_link(link).map_err(SetupError::io("follow", link))?;
        let mut next = folder(link).join(points_to);
        next.extend(current.components().skip(link.components().count()));
        current = next;
    }
    Err(SetupError::io("follow", path)(Errno::LOOP.into()))
}

/// A rename would replace even a read-only file, so its mode is checked here, for root too.
pub(super) fn check_writable(target: &Path) -> Result<(), SetupError> {
    let nearest_folder = target.ancestors().skip(1).find(|folder| folder.exists());
    for path in [Some(target), nearest_folder].into_iter().flatten() {
        let Ok(metadata) = fs::metadata(path) else { continue };
        if metadata.permissions().readonly() || access(path, Access::WRITE_OK).is_err() {
            return Err(SetupError::ReadOnly { path: path.to_owned() });
        }
    }
    Ok(())
}

/// Replaces `target` in one step, so that a running client never reads half of it.
pub(super) fn replace(target: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder(target))?;
    let old = fs::metadata(target).ok();
    let mut draft = tempfile::Builder::new()
        .prefix(".hailer-")
        .permissions(Permissions::from_mode(if old.is_some() { 0o600 } else { 0o644 }))
        .tempfile_in(folder(target))?;
    draft.write_all(text.as_bytes())?;
    if let Some(old) = old {
        let new = draft.as_file().metadata()?;
        if new.uid() != old.uid() {
            fchown(draft.as_file(), Some(old.uid()), None)?;
        }
        let mut mode = old.mode();
        if new.gid() != old.gid() && fchown(draft.as_file(), None, Some(old.gid())).is_err() {
            // The user is not in the file's group. Their own group gets only what everyone had.
            mode = (mode & !0o070) | ((mode & 0o007) << 3);
        }
        draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    }
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    Ok(())
}

/// Removes the folders between `file` and `root`, stopping at the first that is in use.
pub(super) fn remove_empty_folders(file: &Path, root: &Path) {
    let inside = |folder: &&Path| folder.starts_with(root) && *folder != root;
    for folder in file.ancestors().skip(1).take_while(inside) {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

pub(super) fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::chown;

    use super::*;

    #[test]
    #[allow(unsafe_code)]
    fn a_users_file_in_a_group_that_is_not_theirs_is_replaced() {
        const USER: u32 = 54_321;
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("settings.json");
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o664)).unwrap();
        if chown(&file, Some(USER), Some(USER + 1)).is_err() {
            return eprintln!("only root can make such a file");
        }
        chown(dir.path(), Some(USER), None).unwrap();
        let as_user = || {
            // SAFETY: the call takes no pointer, and changes this thread alone.
            unsafe { libc::setfsuid(USER) };
            replace(&file, "new")
        };
        std::thread::scope(|scope| scope.spawn(as_user).join().unwrap()).unwrap();
        let new = file.metadata().unwrap();
        assert_eq!((new.uid(), new.mode() & 0o777), (USER, 0o644));
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    }
}
