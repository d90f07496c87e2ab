//! Copies of the home's files: a backup, and the remains of a damaged store.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hailer_core::text::list;
use hailer_core::{Refusal, Timestamp, refusal};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Home, fault, make_folder};
use crate::environment::{Environment, locating};

/// What a backup leaves out: it is copied another way, says nothing that lasts, or can be fetched again.
const LEFT_OUT: [&str; 10] =
    ["edits", "refused", "runs", "mail", "logs", "calls", "damaged", "models", "checks", "workers"];

const ORIGINAL: &str = "backup-of";

/// Marks a command whose environment a backup has left out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lost {
    /// The variables among those that its text uses.
    used: Vec<String>,
}

impl Lost {
    /// Leaves only the variables that locate files. `None` if there were no others.
    pub(crate) fn take(env: &mut Environment, command: &str) -> Option<Self> {
        let whole = std::mem::take(env);
        *env = locating(whole.clone());
        let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let named: Vec<_> = (command.split('$').skip(1))
            .filter_map(|rest| rest.trim_start_matches('{').split(is_end).next())
            .collect();
        let mut gone: Vec<_> = whole.into_keys().filter(|name| !env.contains_key(name)).collect();
        (!gone.is_empty()).then(|| {
            gone.retain(|name| named.contains(&name.as_str()));
            Self { used: gone }
        })
    }

    /// Why it must not be run: with an empty value in its text it would do something else.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let used = list(self.used.iter().map(|name| format!("${name}")));
        (!self.used.is_empty()).then(|| {
            format!("it uses {used}, and was restored from a backup, which holds no variables")
        })
    }
}

/// A lock, or a file that may hold an environment: a launch that is under way, the way to a desktop, and any write that
/// was cut short.
fn is_passing(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "lock" || it == "ticket" || it == "prompt")
        || path.ends_with("human/desks.json")
        || path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".tmp"))
}

/// A backup that is not whole yet, and so does not have its name.
pub struct Draft {
    folder: TempDir,
    target: PathBuf,
}

impl Draft {
    pub fn begin(home: &Home, target: &Path) -> Result<Self, Refusal> {
        let target = Home::at(target).root;
        let refuse = |why: &str| {
            refusal!(BadFolder, "{} {why}; nothing was written", target.display())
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

    /// Copies the config, and whatever else lies beside the mail: seals, grants, keys. No environment is copied.
    pub fn copy_files(&self, home: &Home) -> Result<(), Refusal> {
        let config =
            home.config_file.parent().filter(|folder| folder.is_dir() && *folder != home.root);
        for folder in [home.root()].into_iter().chain(config) {
            copy_folder(folder, self.folder.path(), &LEFT_OUT)
                .map_err(|error| fault("copy", folder, &error))?;
        }
        home.back_up_checks(&self.home())?;
        home.back_up_workers(&self.home())?;
        self.home().write_note(ORIGINAL, &home.root.to_string_lossy())
    }

    pub fn finish(self) -> Result<PathBuf, Refusal> {
        sync_tree(self.folder.path())
            .and_then(|()| fs::rename(self.folder.path(), &self.target))
            .and_then(|()| File::open(self.target.parent().unwrap_or(&self.target))?.sync_all())
            .map_err(|error| fault("write", &self.target, &error))?;
        Ok(self.target)
    }
}

/// A backup that has its name must survive a power cut whole.
fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync_tree(&entry?.path()))?;
    }
    File::open(path)?.sync_all()
}

fn copy_folder(from: &Path, to: &Path, left_out: &[&str]) -> io::Result<()> {
    make_folder(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        if left_out.iter().any(|&it| name == it) || is_passing(&path) {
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
    /// The names of the notes in one of its folders.
    pub(crate) fn notes_in(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        files
            .filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.into()))
            .collect()
    }

    /// Refuses a backup whose original is still there. Its daemon would ring the same sessions, and take
    /// the original's mail from linked machines.
    pub fn refuse_backup(&self) -> Result<(), Refusal> {
        let original = self.read_note::<PathBuf>(ORIGINAL).and_then(|it| it.canonicalize().ok());
        match original.filter(|it| self.root.canonicalize().is_ok_and(|root| root != *it)) {
            Some(original) => {
                Err(refusal!(IsBackup, "this home is a backup of {}", original.display())
                    .hint("to go back to it, move it to that place"))
            }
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
