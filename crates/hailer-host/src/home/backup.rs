//! Copies of the home's files: a backup, and the remains of a damaged store.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hailer_core::{Refusal, Timestamp};
use tempfile::TempDir;

use super::{Home, fault, make_folder};

/// What a backup leaves out: it is copied another way, says nothing that lasts, or can be fetched again.
const LEFT_OUT: [&str; 6] = ["runs", "mail", "logs", "calls", "damaged", "models"];

const ORIGINAL: &str = "backup-of";

/// A backup that is not whole yet, and so does not have its name.
pub struct Draft {
    folder: TempDir,
    target: PathBuf,
}

impl Draft {
    pub fn begin(home: &Home, target: &Path) -> Result<Self, Refusal> {
        let target = Home::at(target).root;
        let refuse = |why: &str| {
            Refusal::new("bad_folder", format!("{} {why}; nothing was written", target.display()))
                .hint("name a new folder outside hailer's home")
        };
        if target.exists() && !target.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(refuse("is in use"));
        }
        let real = |path: &Path| path.ancestors().find_map(|folder| folder.canonicalize().ok());
        if real(&target).zip(real(&home.root)).is_some_and(|(it, home)| it.starts_with(home)) {
            return Err(refuse("is inside the home"));
        }
        let parent = target.parent().unwrap_or(&target);
        let folder = fs::create_dir_all(parent)
            .and_then(|()| tempfile::Builder::new().prefix(".hailer-backup-").tempdir_in(parent))
            .map_err(|error| fault("write in", parent, &error))?;
        let draft = Self { folder, target };
        draft.home().create().map(|()| draft)
    }

    pub fn home(&self) -> Home {
        Home::at(self.folder.path())
    }

    /// Copies the config, and whatever else lies beside the mail: seals, grants, keys.
    pub fn copy_files(&self, home: &Home) -> Result<(), Refusal> {
        let config =
            home.config_file.parent().filter(|folder| folder.is_dir() && *folder != home.root);
        for folder in [home.root()].into_iter().chain(config) {
            copy_folder(folder, self.folder.path(), &LEFT_OUT)
                .map_err(|error| fault("copy", folder, &error))?;
        }
        self.home().write_note(ORIGINAL, &home.root.to_string_lossy())
    }

    pub fn finish(self) -> Result<PathBuf, Refusal> {
        File::open(self.home().store_file())
            .and_then(|store| store.sync_all())
            .and_then(|()| fs::rename(self.folder.path(), &self.target))
            .map_err(|error| fault("write", &self.target, &error))?;
        Ok(self.target)
    }
}

fn copy_folder(from: &Path, to: &Path, left_out: &[&str]) -> io::Result<()> {
    make_folder(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        if left_out.iter().any(|&it| name == it) || path.extension().is_some_and(|it| it == "lock")
        {
            continue;
        }
        let copied = if entry.file_type()?.is_dir() {
            copy_folder(&path, &to.join(name), &[])
        } else if path.is_file() {
            fs::copy(&path, to.join(name)).map(drop)
        } else {
            Ok(())
        };
        // The home is in use, so a file may go while it is listed.
        copied.or_else(|error| if path.exists() { Err(error) } else { Ok(()) })?;
    }
    Ok(())
}

impl Home {
    /// Refuses a backup whose original is still there. Its daemon would ring the same sessions, and take
    /// the original's mail from linked machines.
    pub fn refuse_backup(&self) -> Result<(), Refusal> {
        let original = self.read_note::<PathBuf>(ORIGINAL).and_then(|it| it.canonicalize().ok());
        match original.filter(|it| self.root.canonicalize().is_ok_and(|root| root != *it)) {
            Some(original) => Err(Refusal::new(
                "is_backup",
                format!("this home is a backup of {}", original.display()),
            )
            .hint("to go back to it, move it to that place")),
            None => Ok(()),
        }
    }

    /// Keeps the files in a new folder, and returns it. They are linked, which takes no space and,
    /// unlike reading them, keeps this process's locks on them.
    pub fn set_aside(&self, files: &[PathBuf], now: Timestamp) -> Result<PathBuf, Refusal> {
        let folder =
            self.root.join("damaged").join(now.strftime("%Y-%m-%d-%H%M%S%.3f").to_string());
        make_folder(&folder).map_err(|error| fault("create", &folder, &error))?;
        for file in files {
            fs::hard_link(file, folder.join(file.file_name().unwrap_or_default()))
                .map_err(|error| fault("set aside", file, &error))?;
        }
        Ok(folder)
    }
}
