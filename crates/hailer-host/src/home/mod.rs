//! hailer's home, and what lives where in it.
//!
//! `mail/` is the one folder that a client's sandbox is granted, so it holds mail and state only.
//! Whatever the daemon obeys or trusts lives beside it.

pub mod backup;
pub mod calls;
pub mod dialogs;
pub mod edits;
mod files;
mod links;
pub mod lock;
pub mod log;
pub mod marker;
mod notes;
mod patterns;
mod proof;
pub mod seal;
mod seen;
mod settings;
pub mod signal;
mod trusted;
pub mod worker;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use hailer_core::{Refusal, refusal};

use crate::path_variable;

#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
    config_file: PathBuf,
    chosen: bool,
    sync: bool,
}

impl Home {
    /// The home that the user chose: everything lives in this folder.
    pub fn at(root: &Path) -> Self {
        let root = std::path::absolute(root).unwrap_or_else(|_| root.to_owned());
        Self { config_file: root.join("config.toml"), root, chosen: true, sync: false }
    }

    /// `chosen`, else `HAILER_HOME`, else the platform's usual folders.
    pub fn find(chosen: Option<&Path>) -> Result<Self, Refusal> {
        if let Some(root) = chosen.map(Path::to_owned).or_else(|| path_variable("HAILER_HOME")) {
            return Ok(Self::at(&root));
        }
        let user = user_home()?;
        if std::env::consts::OS == "macos" {
            return Ok(Self {
                chosen: false,
                ..Self::at(&user.join("Library/Application Support/hailer"))
            });
        }
        let folder =
            |name, usual| path_variable(name).unwrap_or_else(|| user.join(usual)).join("hailer");
        Ok(Self {
            root: folder("XDG_STATE_HOME", ".local/state"),
            config_file: folder("XDG_CONFIG_HOME", ".config").join("config.toml"),
            chosen: false,
            sync: false,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root, if it is not the platform's usual one and so must be passed on to other processes.
    pub fn chosen(&self) -> Option<&Path> {
        self.chosen.then_some(&self.root)
    }

    pub fn config_file(&self) -> &Path {
        &self.config_file
    }

    pub fn mail_dir(&self) -> PathBuf {
        self.root.join("mail")
    }

    pub fn store_file(&self) -> PathBuf {
        self.mail_dir().join("store.db")
    }

    /// Creates the home if it is missing, closed to other users.
    pub fn create(&self) -> Result<(), Refusal> {
        let mail = self.mail_dir();
        if mail.is_dir() {
            return Ok(());
        }
        make_folder(&mail)
            .and_then(|()| std::fs::set_permissions(&self.root, PermissionsExt::from_mode(0o700)))
            .and_then(|()| self.sync_folders_of(&self.root).and(self.sync_folders_of(&mail)))
            .map_err(|error| fault("create", &mail, &error))
    }

    /// Fails if the disk is full or the home cannot be written. A sandbox is granted only the mail folder.
    pub fn try_writing(&self, in_sandbox: bool) -> Result<(), Refusal> {
        const ROOM: usize = 32 << 10;
        let folders = [self.mail_dir(), self.root.clone()];
        folders[..if in_sandbox { 1 } else { 2 }].iter().filter(|it| it.is_dir()).try_for_each(
            |it| {
                let written = tempfile::tempfile_in(it).and_then(|mut it| it.write_all(&[0; ROOM]));
                // The error would name a scratch file, which is another each time.
                written.map_err(|error| fault("write in", it, &describe(&error)))
            },
        )
    }
}

fn describe(error: &io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::StorageFull => io::Error::new(error.kind(), "the disk is full"),
        kind => kind.into(),
    }
}

/// The user's own home folder.
pub fn user_home() -> Result<PathBuf, Refusal> {
    std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
        refusal!(NoHome, "the user's home folder is not known").hint("set HOME or HAILER_HOME")
    })
}

/// The refusal for a file of the home that cannot be used.
pub fn fault(doing: &str, path: &Path, error: &io::Error) -> Refusal {
    let hint = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            "free some space and try again"
        }
        _ => {
            "check the permissions there; in a sandbox, run `hailer setup` outside it and restart the client"
        }
    };
    refusal!(HomeUnusable, "cannot {doing} {}: {error}", path.display()).hint(hint)
}

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options for a private file. Links are not followed, because a sandboxed command can plant them.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Opens a private file to read and write, creating it and its folder, but never a home that is gone.
fn open_or_create(path: &Path) -> io::Result<File> {
    let open = || private().read(true).write(true).create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            make_one_folder(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

fn make_one_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}
